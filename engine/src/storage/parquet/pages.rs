//! The pages of one column chunk.
//!
//! The parquet crate's decoders allocate by the counts that a page states, and a failed allocation
//! ends the process. So those counts are checked first.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use bytes::Bytes;
use parquet::basic::{Compression, Encoding};
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::schema::types::ColumnDescPtr;

use super::fault::Cause;
use super::file::read_range;
use super::footer::Chunk;
use super::thrift::Cursor;

/// A larger chunk is read page by page, so that skipped pages are not read and memory stays small.
const WHOLE_CHUNK_BYTES: u64 = 256 << 10;

pub fn read_pages(
    file: &Arc<File>,
    leaf: &ColumnDescPtr,
    chunk: &Chunk,
    rows: usize,
) -> Result<Box<dyn PageReader>, Cause> {
    let compression = match chunk.codec {
        0 => Compression::UNCOMPRESSED,
        1 => Compression::SNAPPY,
        2 => Compression::GZIP(Default::default()),
        3 => return Err("LZO compression is not supported".into()),
        4 => Compression::BROTLI(Default::default()),
        5 => Compression::LZ4,
        6 => Compression::ZSTD(Default::default()),
        7 => Compression::LZ4_RAW,
        other => return Err(format!("unknown compression codec {other}").into()),
    };
    let size = chunk.pages.end - chunk.pages.start;
    let metadata = ColumnChunkMetaData::builder(leaf.clone())
        .set_compression(compression)
        .set_total_compressed_size(size as i64)
        .build()?;
    let pages: Box<dyn PageReader> = if size <= WHOLE_CHUNK_BYTES {
        let bytes = Bytes::from(read_range(file, chunk.pages.clone())?);
        Box::new(SerializedPageReader::new(Arc::new(bytes), &metadata, rows, None)?)
    } else {
        let part = Part { file: file.clone(), range: chunk.pages.clone() };
        Box::new(SerializedPageReader::new(Arc::new(part), &metadata, rows, None)?)
    };
    Ok(Box::new(Checked { pages, leaf: leaf.clone(), values: chunk.statistics.values }))
}

/// Some bytes of a file, which the readers on one thread can share.
struct Part {
    file: Arc<File>,
    range: Range<u64>,
}

impl Read for Part {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let most = buffer.len().min(Length::len(self) as usize);
        let count = self.file.read_at(&mut buffer[..most], self.range.start)?;
        self.range.start += count as u64;
        Ok(count)
    }
}

impl Length for Part {
    fn len(&self) -> u64 {
        self.range.end.saturating_sub(self.range.start)
    }
}

impl ChunkReader for Part {
    type T = BufReader<Part>;

    fn get_read(&self, start: u64) -> ParquetResult<Self::T> {
        const HEADER_BYTES: usize = 256;
        let rest =
            Part { file: self.file.clone(), range: self.range.start + start..self.range.end };
        Ok(BufReader::with_capacity(HEADER_BYTES, rest))
    }

    fn get_bytes(&self, start: u64, length: usize) -> ParquetResult<Bytes> {
        let start = self.range.start + start;
        let bytes = read_range(&self.file, start..start + length as u64);
        bytes.map(Bytes::from).map_err(ParquetError::External)
    }
}

/// Pages that have been read already.
pub struct Listed(pub VecDeque<Page>);

impl PageReader for Listed {
    fn get_next_page(&mut self) -> ParquetResult<Option<Page>> {
        Ok(self.0.pop_front())
    }

    fn peek_next_page(&mut self) -> ParquetResult<Option<PageMetadata>> {
        Ok(self.0.front().map(|page| PageMetadata {
            num_rows: None,
            num_levels: page.is_data_page().then(|| page.num_values() as usize),
            is_dict: page.is_dictionary_page(),
        }))
    }

    fn skip_next_page(&mut self) -> ParquetResult<()> {
        self.get_next_page().map(drop)
    }
}

impl Iterator for Listed {
    type Item = ParquetResult<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.pop_front().map(Ok)
    }
}

struct Checked {
    pages: Box<dyn PageReader>,
    leaf: ColumnDescPtr,
    /// In the whole chunk.
    values: u64,
}

impl Checked {
    /// `None` if the page states more values than it can have.
    fn check(&self, page: &Page) -> Option<()> {
        let count = u64::from(page.num_values());
        if !page.is_data_page() {
            return (count <= page.buffer().len().max(1) as u64).then_some(());
        }
        let length_lists = match page.encoding() {
            _ if count > self.values => return None,
            Encoding::DELTA_LENGTH_BYTE_ARRAY => 1,
            Encoding::DELTA_BYTE_ARRAY => 2,
            _ => return Some(()),
        };
        let mut cursor = Cursor { rest: levels_and_values(page, &self.leaf)?.1 };
        // A page of NULLs alone may end with its levels.
        if cursor.rest.is_empty() {
            return Some(());
        }
        if length_lists == 2 {
            skip_deltas(&mut cursor, count)?;
        }
        delta_header(&mut cursor, count).map(drop)
    }
}

/// The bytes of a page's definition levels, and those of its values.
pub fn levels_and_values<'a>(page: &'a Page, leaf: &ColumnDescPtr) -> Option<(&'a [u8], &'a [u8])> {
    let (mut cursor, mut levels) = (Cursor { rest: page.buffer() }, &[][..]);
    match *page {
        Page::DataPageV2 { rep_levels_byte_len, def_levels_byte_len, .. } => {
            cursor.take(rep_levels_byte_len.into())?;
            levels = cursor.take(def_levels_byte_len.into())?;
        }
        Page::DataPage { rep_level_encoding, def_level_encoding, num_values, .. } => {
            let most = [leaf.max_rep_level(), leaf.max_def_level()];
            for (most, encoding) in most.into_iter().zip([rep_level_encoding, def_level_encoding]) {
                let length = match (most, encoding) {
                    (..=0, _) => 0,
                    (_, Encoding::RLE) => {
                        u32::from_le_bytes(*cursor.take(4)?.first_chunk()?).into()
                    }
                    _ => (u64::from(num_values) * u64::from(most.ilog2() + 1)).div_ceil(8),
                };
                levels = cursor.take(length)?;
            }
        }
        Page::DictionaryPage { .. } => {}
    }
    Some((levels, cursor.rest))
}

/// The values in a block, its miniblocks and all the values, of a DELTA_BINARY_PACKED list.
fn delta_header(cursor: &mut Cursor, most: u64) -> Option<(u64, u64, u64)> {
    let (block, miniblocks, count) = (cursor.varint()?, cursor.varint()?, cursor.varint()?);
    cursor.varint()?;
    (count <= most).then_some((block, miniblocks, count))
}

fn skip_deltas(cursor: &mut Cursor, most: u64) -> Option<()> {
    let (block, miniblocks, count) = delta_header(cursor, most)?;
    let miniblock = block.checked_div(miniblocks)?;
    // The first value is in the header.
    let mut left = count.saturating_sub(1);
    while left > 0 {
        cursor.varint()?;
        for bits in cursor.take(miniblocks)? {
            if left > 0 {
                cursor.take(miniblock.checked_mul((*bits).into())? / 8)?;
                left = left.saturating_sub(miniblock);
            }
        }
    }
    Some(())
}

impl PageReader for Checked {
    fn get_next_page(&mut self) -> ParquetResult<Option<Page>> {
        let corrupt = || ParquetError::General("a page states more values than it can have".into());
        match self.pages.get_next_page()? {
            Some(page) if self.check(&page).is_none() => Err(corrupt()),
            page => Ok(page),
        }
    }

    fn peek_next_page(&mut self) -> ParquetResult<Option<PageMetadata>> {
        self.pages.peek_next_page()
    }

    fn skip_next_page(&mut self) -> ParquetResult<()> {
        self.pages.skip_next_page()
    }

    fn at_record_boundary(&mut self) -> ParquetResult<bool> {
        self.pages.at_record_boundary()
    }
}

impl Iterator for Checked {
    type Item = ParquetResult<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}
