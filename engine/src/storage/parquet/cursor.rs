//! Reads chosen rows of one column chunk. A page without any is skipped, and dictionary codes stay
//! codes until their values are asked for. The parquet crate decodes everything but those codes.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, UInt32Array};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::compute::{concat, take};
use parquet::basic::Encoding;
use parquet::column::page::{Page, PageReader};

use super::fault::Cause;
use super::file::DataFile;
use super::hybrid::{Codes, Presence};
use super::pages::{Listed, levels_and_values};
use super::scan::{ColumnReader, Flat, Opened, in_column};
use crate::error::Result;
use crate::types::arrays::Batch;

/// The code of a NULL.
pub const NULL_CODE: u32 = u32::MAX;

/// A longer page is left to the crate, which holds only a batch of it at a time.
const MAX_CODED_ROWS: usize = 1 << 24;

const SHORT: &str = "its pages do not have the rows that the footer counts";

/// Some rows of a row group, at least one.
#[derive(Clone)]
pub struct Chosen<'a> {
    pub range: Range<usize>,
    /// Their distances from the start of the range, rising, unless all are chosen.
    pub offsets: Option<&'a [u32]>,
}

/// What some rows hold, for the cursor that read them.
#[derive(Clone)]
pub enum Cells {
    /// Positions in the dictionary, or [`NULL_CODE`].
    Codes(Vec<u32>),
    Stored(ArrayRef),
}

pub struct ColumnCursor {
    file: Arc<DataFile>,
    name: Arc<str>,
    /// Absent for a column whose `decoder` gives all its rows, in their SQL type.
    paged: Option<(Flat, Box<dyn PageReader>)>,
    dictionary: Option<(Page, ArrayRef)>,
    /// What is being decoded by the crate, and how many rows it has left.
    decoder: Option<(ColumnReader, usize)>,
    pieces: VecDeque<(Range<usize>, Piece)>,
    /// The row after the last piece.
    end: usize,
}

enum Piece {
    Coded(Option<Presence>, Codes),
    Decoded(ArrayRef),
}

impl ColumnCursor {
    pub(super) fn new(file: Arc<DataFile>, name: Arc<str>, opened: Opened, rows: usize) -> Self {
        let (paged, decoder) = match opened {
            Opened::Flat(flat, pages) => (Some((flat, pages)), None),
            Opened::Other(reader) => (None, Some((reader, rows))),
        };
        let pieces = VecDeque::new();
        ColumnCursor { file, name, paged, dictionary: None, decoder, pieces, end: 0 }
    }

    /// Reads rows, whose range must not start before that of the last read.
    pub fn read(&mut self, chosen: &Chosen) -> Result<Cells> {
        let (file, name) = (self.file.clone(), self.name.clone());
        in_column(&file, &name, || {
            self.load(&chosen.range)?;
            self.cells(chosen)
        })
    }

    /// The cells as values of the column's type.
    pub fn values(&self, cells: Cells) -> Result<ArrayRef> {
        in_column(&self.file, &self.name, || self.converted(self.stored(cells)?))
    }

    pub fn dictionary_len(&self) -> usize {
        self.dictionary.as_ref().map_or(0, |(_, entries)| entries.len())
    }

    /// The value of each code, unless one is bad. That is an error only if a row has it.
    pub fn dictionary(&self) -> Option<ArrayRef> {
        self.values(Cells::Stored(self.dictionary.as_ref()?.1.clone())).ok()
    }

    fn converted(&self, array: ArrayRef) -> Result<ArrayRef, Cause> {
        match &self.paged {
            Some((flat, _)) => flat.converted(array),
            None => Ok(array),
        }
    }

    fn stored(&self, cells: Cells) -> Result<ArrayRef, Cause> {
        let codes = match cells {
            Cells::Stored(array) => return Ok(array),
            Cells::Codes(codes) => codes,
        };
        let (_, entries) = self.dictionary.as_ref().ok_or("its dictionary is missing")?;
        let present = || BooleanBuffer::collect_bool(codes.len(), |at| codes[at] != NULL_CODE);
        let nulls = codes.contains(&NULL_CODE).then(|| NullBuffer::new(present()));
        Ok(take(entries, &UInt32Array::new(codes.into(), nulls), None)?)
    }

    /// Makes the pieces cover those rows.
    fn load(&mut self, rows: &Range<usize>) -> Result<(), Cause> {
        loop {
            while self.pieces.pop_front_if(|(own, _)| own.end <= rows.start).is_some() {}
            if self.end >= rows.end {
                return Ok(());
            }
            match self.decoder.take() {
                Some((_, left)) if self.end + left <= rows.start => self.end += left,
                Some((mut reader, left)) => {
                    let count = left.min(Batch::ROWS);
                    let array = Some(reader(count)?).filter(|array| array.len() == count);
                    self.push(count, Piece::Decoded(array.ok_or(SHORT)?));
                    self.decoder = (count < left).then_some((reader, left - count));
                }
                None => self.next_page(rows.start)?,
            }
        }
    }

    fn push(&mut self, rows: usize, piece: Piece) {
        self.pieces.push_back((self.end..self.end + rows, piece));
        self.end += rows;
    }

    /// Takes in a page, or skips it if it ends before the row that is `wanted`.
    fn next_page(&mut self, wanted: usize) -> Result<(), Cause> {
        let (flat, pages) = self.paged.as_mut().ok_or(SHORT)?;
        if self.end < wanted
            && let Some(rows) = pages.peek_next_page()?.ok_or(SHORT)?.num_levels
            && rows <= wanted - self.end
        {
            self.end += rows;
            return Ok(pages.skip_next_page()?);
        }
        let page = pages.get_next_page()?.ok_or(SHORT)?;
        let rows = page.num_values() as usize;
        if page.is_dictionary_page() {
            if self.dictionary.is_some() {
                return Err("it has two dictionaries".into());
            }
            let entries = flat.entries(&page)?;
            self.dictionary = Some((page, entries));
            return Ok(());
        }
        let is_coded =
            matches!(page.encoding(), Encoding::RLE_DICTIONARY | Encoding::PLAIN_DICTIONARY);
        let dictionary = self.dictionary.as_ref().filter(|_| is_coded);
        match dictionary.and_then(|_| Piece::coded(&page, flat)) {
            _ if rows == 0 => {}
            Some(piece) => self.push(rows, piece),
            None => {
                let all = dictionary.map(|(page, _)| page.clone()).into_iter().chain([page]);
                let pages = Box::new(Listed(all.collect()));
                self.decoder = Some((flat.stored_values(pages, rows.min(Batch::ROWS))?, rows));
            }
        }
        Ok(())
    }

    fn cells(&self, Chosen { range, offsets }: &Chosen) -> Result<Cells, Cause> {
        let (mut codes, mut arrays) = (Vec::new(), Vec::new());
        let (mut rest, entries) = (*offsets, self.dictionary_len() as u32);
        for (own, piece) in &self.pieces {
            let (start, end) = (own.start.max(range.start), own.end.min(range.end));
            let here = rest.as_mut().and_then(|rest| {
                let count = rest.partition_point(|at| range.start + (*at as usize) < end);
                rest.split_off(..count)
            });
            if start >= end || here.is_some_and(<[u32]>::is_empty) {
                continue;
            }
            let rows = start - own.start..end - own.start;
            let before = (start - range.start) as u32;
            let here = here.map(|here| here.iter().map(move |at| at - before));
            match piece {
                Piece::Coded(presence, all) => {
                    codes.reserve(offsets.map_or(range.len(), <[u32]>::len) - codes.len());
                    if !add_codes(presence.as_ref(), all, rows, here, entries, &mut codes) {
                        return Err("a value is not in its dictionary".into());
                    }
                }
                Piece::Decoded(array) => {
                    if !codes.is_empty() {
                        arrays.push(self.stored(Cells::Codes(std::mem::take(&mut codes)))?);
                    }
                    let array = array.slice(rows.start, rows.len());
                    arrays.push(match here {
                        Some(here) => take(&array, &UInt32Array::from_iter_values(here), None)?,
                        None => array,
                    });
                }
            }
        }
        if arrays.is_empty() {
            return Ok(Cells::Codes(codes));
        } else if !codes.is_empty() {
            arrays.push(self.stored(Cells::Codes(codes))?);
        }
        Ok(Cells::Stored(concat(&arrays.iter().map(|array| &**array).collect::<Vec<_>>())?))
    }
}

impl Piece {
    /// `None` for a page that is unusual or corrupt, which the crate then judges.
    fn coded(page: &Page, flat: &Flat) -> Option<Piece> {
        let rows = Some(page.num_values() as usize).filter(|rows| *rows <= MAX_CODED_ROWS)?;
        let (levels, values) = levels_and_values(page, &flat.leaf)?;
        let presence = match (page, flat.leaf.max_def_level()) {
            (_, 0) => None,
            (
                Page::DataPageV2 { .. } | Page::DataPage { def_level_encoding: Encoding::RLE, .. },
                1,
            ) => Some(Presence::new(levels, rows)?),
            _ => return None,
        };
        let count = presence.as_ref().map_or(rows, |presence| presence.before(rows));
        Some(Piece::Coded(presence.filter(|_| count < rows), Codes::new(values, count)?))
    }
}

/// Adds the codes of a page's `rows`, or of those at some `offsets` among them. Says whether all
/// are among the dictionary's `entries`.
fn add_codes(
    presence: Option<&Presence>,
    codes: &Codes,
    rows: Range<usize>,
    offsets: Option<impl ExactSizeIterator<Item = u32>>,
    entries: u32,
    out: &mut Vec<u32>,
) -> bool {
    let before = |row| presence.map_or(row, |presence| presence.before(row));
    let (first, mut is_sound) = (before(rows.start), true);
    match offsets {
        Some(offsets) if offsets.len() < rows.len() / 4 => {
            let mut pick = codes.picker(first);
            out.extend(offsets.map(|offset| rows.start + offset as usize).map(|row| {
                if presence.is_some_and(|presence| !presence.has(row)) {
                    return NULL_CODE;
                }
                let code = pick(before(row));
                is_sound &= code < entries;
                code
            }));
        }
        Some(offsets) => {
            let (mut all, none) = (Vec::with_capacity(rows.len()), None::<std::iter::Empty<u32>>);
            is_sound = add_codes(presence, codes, rows, none, entries, &mut all);
            out.extend(offsets.map(|offset| all[offset as usize]));
        }
        None => {
            let mut unpack = |values: &mut [u32]| {
                codes.unpack(first, values);
                is_sound = values.iter().fold(true, |sound, code| sound & (*code < entries));
            };
            if let Some(presence) = presence {
                let count = before(rows.end) - first;
                let mut values = vec![0; count + 1];
                unpack(&mut values[..count]);
                presence.spread(rows, &values, out);
            } else {
                let start = out.len();
                out.resize(start + rows.len(), 0);
                unpack(&mut out[start..]);
            }
        }
    }
    is_sound
}
