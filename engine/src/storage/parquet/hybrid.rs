//! Parquet's mix of repeated and bit-packed runs, in which levels and dictionary codes are written.
//!
//! The parquet crate decodes these from front to back. Here any value can be had without those
//! before it, so a row that a filter has dropped costs nothing. `None` means malformed bytes.

use std::ops::Range;

use super::thrift::Cursor;

/// Lets a whole word be loaded wherever a group of eight values starts.
const PADDING: usize = 40;

#[derive(Clone, Copy)]
struct Run {
    /// How many values there are up to its end.
    end: u32,
    is_packed: bool,
    /// Where its bytes start.
    offset: u32,
}

/// Shows `visit` each run of the first `count` values, with its length.
#[inline]
fn runs(bytes: &[u8], width: usize, count: usize, mut visit: impl FnMut(Run, usize)) -> Option<()> {
    let (mut cursor, mut end) = (Cursor { rest: bytes }, 0);
    while end < count {
        let header = u32::try_from(cursor.varint()?).ok()? as usize;
        let is_packed = header & 1 == 1;
        let length = (header >> 1 << (3 * (header & 1))).min(count - end);
        let offset = u32::try_from(bytes.len() - cursor.rest.len()).ok()?;
        cursor.take((if is_packed { length * width } else { width }).div_ceil(8) as u64)?;
        end += length;
        visit(Run { end: end as u32, is_packed, offset }, length);
    }
    Some(())
}

fn padded(bytes: &[u8]) -> Vec<u8> {
    [bytes, &[0; PADDING]].concat()
}

#[inline]
fn word_at(bytes: &[u8], at: usize) -> u64 {
    bytes[at..].first_chunk().map_or(0, |word| u64::from_le_bytes(*word))
}

#[inline]
fn low_bits(count: usize) -> u64 {
    (1 << count) - 1
}

/// Which rows of a page have a value.
pub struct Presence {
    /// A bit for each row, and how many are set in the words before.
    words: Vec<(u64, u32)>,
}

impl Presence {
    /// Reads definition levels of one bit.
    pub fn new(levels: &[u8], rows: usize) -> Option<Presence> {
        const STEP: usize = 56;
        let (bytes, mut words) = (padded(levels), Vec::with_capacity(rows / 64 + 1));
        let (mut word, mut filled, mut set) = (0u64, 0, 0);
        runs(levels, 1, rows, |run, mut left| {
            let mut at = run.offset as usize;
            let repeated = u64::from(bytes[at] & 1).wrapping_neg();
            while left > 0 {
                let count = left.min(STEP);
                let bits = if run.is_packed { word_at(&bytes, at) } else { repeated };
                let bits = bits & low_bits(count);
                word |= bits << filled;
                filled += count;
                if filled >= 64 {
                    words.push((word, set));
                    set += word.count_ones();
                    filled -= 64;
                    word = bits >> (count - filled);
                }
                (left, at) = (left - count, at + STEP / 8);
            }
        })?;
        words.push((word, set));
        Some(Presence { words })
    }

    #[inline]
    pub fn has(&self, row: usize) -> bool {
        self.words[row / 64].0 >> (row % 64) & 1 == 1
    }

    /// How many rows before that one have a value.
    #[inline]
    pub fn before(&self, row: usize) -> usize {
        let (word, earlier) = self.words[row / 64];
        (earlier + (word & low_bits(row % 64)).count_ones()) as usize
    }

    /// Gives each of those rows the next of the values, or else all ones. One value is to spare.
    pub fn spread(&self, rows: Range<usize>, values: &[u32], out: &mut Vec<u32>) {
        let (mut row, mut next) = (rows.start, 0);
        while row < rows.end {
            let count = (64 - row % 64).min(rows.end - row);
            let mut bits = self.words[row / 64].0 >> (row % 64);
            out.extend((0..count).map(|_| {
                let (bit, value) = ((bits & 1) as u32, values[next]);
                (bits, next) = (bits >> 1, next + bit as usize);
                value | bit.wrapping_sub(1)
            }));
            row += count;
        }
    }
}

/// The dictionary codes of a page's values.
pub struct Codes {
    bytes: Vec<u8>,
    width: usize,
    runs: Vec<Run>,
}

impl Codes {
    pub fn new(bytes: &[u8], count: usize) -> Option<Codes> {
        // A page of NULLs alone may end with its levels.
        let (width, bytes) = bytes.split_first().unwrap_or((&0, &[]));
        let width = Some(usize::from(*width)).filter(|width| *width <= 32 || count == 0)?;
        let mut all = Vec::new();
        runs(bytes, width, count, |run, length| all.extend((length > 0).then_some(run)))?;
        Some(Codes { bytes: padded(bytes), width, runs: all })
    }

    /// The run that holds a position, and where that run starts.
    fn run_of(&self, position: usize) -> (usize, usize) {
        let run = self.runs.partition_point(|run| run.end as usize <= position);
        (run, run.checked_sub(1).map_or(0, |last| self.runs[last].end as usize))
    }

    #[inline]
    fn within(&self, run: Run, position: usize) -> u32 {
        let bit = position * self.width * usize::from(run.is_packed);
        let word = word_at(&self.bytes, run.offset as usize + bit / 8);
        (word >> (bit % 8) & low_bits(self.width)) as u32
    }

    /// Something that gives the codes at rising positions, none of them before `first`.
    pub fn picker(&self, first: usize) -> impl FnMut(usize) -> u32 {
        let (mut run, mut start) = self.run_of(first);
        move |position| {
            while self.runs[run].end as usize <= position {
                (start, run) = (self.runs[run].end as usize, run + 1);
            }
            self.within(self.runs[run], position - start)
        }
    }

    /// Writes the codes from a position on.
    pub fn unpack(&self, mut position: usize, mut out: &mut [u32]) {
        let (first, mut start) = self.run_of(position);
        for &run in &self.runs[first..] {
            let (from, count) = (position - start, out.len().min(run.end as usize - position));
            let here;
            (here, out) = out.split_at_mut(count);
            if run.is_packed {
                self.unpack_run(run, from, here);
            } else {
                here.fill(self.within(run, 0));
            }
            if out.is_empty() {
                return;
            }
            (start, position) = (run.end as usize, run.end as usize);
        }
    }

    fn unpack_run(&self, run: Run, from: usize, out: &mut [u32]) {
        let (head, rest) = out.split_at_mut((from.next_multiple_of(8) - from).min(out.len()));
        let aligned = from + head.len();
        let (groups, tail) = rest.as_chunks_mut::<8>();
        let bytes = &self.bytes[run.offset as usize + aligned / 8 * self.width..];
        macro_rules! by_width {
            ($($width:literal)+) => {
                match self.width {
                    $($width => unpack_groups::<$width>(bytes, groups),)+
                    _ => groups.fill([0; 8]),
                }
            };
        }
        by_width!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32);
        let odd = (from..).zip(head).chain((aligned + 8 * groups.len()..).zip(tail));
        odd.for_each(|(position, code)| *code = self.within(run, position));
    }
}

fn unpack_groups<const WIDTH: usize>(bytes: &[u8], groups: &mut [[u32; 8]]) {
    for (number, group) in groups.iter_mut().enumerate() {
        let bytes = &bytes[number * WIDTH..][..WIDTH + 8];
        *group = std::array::from_fn(|at| {
            (word_at(bytes, at * WIDTH / 8) >> (at * WIDTH % 8) & low_bits(WIDTH)) as u32
        });
    }
}
