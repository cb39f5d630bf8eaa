//! The pages of one column chunk.
//!
//! The parquet crate's decoders allocate by the counts that a page states, and a failed allocation
//! ends the process. So those counts are checked first.

use std::fs::File;
use std::sync::Arc;

use bytes::Bytes;
use parquet::basic::{Compression, Encoding};
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::schema::types::ColumnDescPtr;

use super::fault::Cause;
use super::file::read_range;
use super::footer::Chunk;
use super::thrift::Cursor;

pub fn read_pages(
    file: &File,
    leaf: &ColumnDescPtr,
    chunk: &Chunk,
    rows: u64,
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
    let bytes = Bytes::from(read_range(file, chunk.pages.clone())?);
    let metadata = ColumnChunkMetaData::builder(leaf.clone())
        .set_compression(compression)
        .set_total_compressed_size(bytes.len() as i64)
        .build()?;
    let pages = SerializedPageReader::new(Arc::new(bytes), &metadata, rows as usize, None)?;
    Ok(Box::new(Checked { pages, leaf: leaf.clone(), values: chunk.statistics.values }))
}

struct Checked {
    pages: SerializedPageReader<Bytes>,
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
        let mut cursor = self.after_levels(page)?;
        // A page of NULLs alone may end with its levels.
        if cursor.rest.is_empty() {
            return Some(());
        }
        if length_lists == 2 {
            skip_deltas(&mut cursor, count)?;
        }
        delta_header(&mut cursor, count).map(drop)
    }

    fn after_levels<'a>(&self, page: &'a Page) -> Option<Cursor<'a>> {
        let mut cursor = Cursor { rest: page.buffer() };
        match *page {
            Page::DataPageV2 { rep_levels_byte_len, def_levels_byte_len, .. } => {
                cursor.take(u64::from(rep_levels_byte_len) + u64::from(def_levels_byte_len))?;
            }
            Page::DataPage { rep_level_encoding, def_level_encoding, num_values, .. } => {
                let most = [self.leaf.max_rep_level(), self.leaf.max_def_level()];
                for (most, encoding) in
                    most.into_iter().zip([rep_level_encoding, def_level_encoding])
                {
                    let length = match (most, encoding) {
                        (..=0, _) => 0,
                        (_, Encoding::RLE) => {
                            u32::from_le_bytes(*cursor.take(4)?.first_chunk()?).into()
                        }
                        _ => (u64::from(num_values) * u64::from(most.ilog2() + 1)).div_ceil(8),
                    };
                    cursor.take(length)?;
                }
            }
            Page::DictionaryPage { .. } => {}
        }
        Some(cursor)
    }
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
