//! Decodes a footer. The field ids are those of parquet.thrift in the Parquet format.

use std::ops::Range;
use std::sync::Arc;

use super::fault::Cause;
use super::layout::{Layout, Layouts};
use super::thrift::{BINARY, Cursor, FALSE, I32, I64, LIST, STRUCT, TRUE};
use super::trust::{Order, Statistics, WrittenBound};

const MALFORMED: &str = "its footer is corrupt";
pub const ENCRYPTED: &str = "it is encrypted, which is not supported";

/// The most levels of nesting in a schema, which the parquet crate follows by recursion.
const MAX_NESTING: usize = 200;

/// `PLAIN_DICTIONARY` and `RLE_DICTIONARY`.
const DICTIONARY_ENCODINGS: [i64; 2] = [2, 8];

/// What every query needs of a footer, and where to find the rest.
pub struct Footer {
    pub layout: Arc<Layout>,
    /// The row groups that have rows.
    pub groups: Vec<Group>,
    /// The `created_by` text.
    pub writer: Box<str>,
    orders: Vec<Order>,
}

pub struct Group {
    pub rows: u64,
    /// Where in the footer its column chunks are described.
    pub chunks: Range<usize>,
}

/// One leaf column of one row group.
#[derive(Default)]
pub struct Chunk<'a> {
    pub codec: i64,
    /// Where in the file its pages are.
    pub pages: Range<u64>,
    pub statistics: Statistics<'a>,
    /// Whether the pages are in another file, as in a `_metadata` summary.
    elsewhere: bool,
}

impl Footer {
    /// Checks the whole footer of a file whose pages end at `data_end`.
    pub fn parse(bytes: &[u8], data_end: u64, layouts: &Layouts) -> Result<Footer, Cause> {
        let (mut layout, mut groups) = (None, None);
        let (mut writer, mut orders) = (&b""[..], Vec::new());
        let mut cause: Option<Cause> = None;
        let parsed = Cursor { rest: bytes }.fields(|cursor, id, kind| {
            let mut fail = |error| cause = Some(error);
            match (id, kind) {
                (2, LIST) => {
                    layout = Some(read_layout(cursor, bytes, layouts).map_err(fail).ok()?);
                }
                (4, LIST) => {
                    let read = read_groups(cursor, bytes.len(), layout.as_deref()?, data_end);
                    groups = Some(read.map_err(fail).ok()?);
                }
                (6, BINARY) => writer = cursor.binary()?,
                (7, LIST) => orders = read_orders(cursor)?,
                (8, STRUCT) => {
                    fail(ENCRYPTED.into());
                    return None;
                }
                _ => cursor.skip(kind)?,
            }
            Some(())
        });
        let (Some(()), Some(layout), Some(groups)) = (parsed, layout, groups) else {
            return Err(cause.unwrap_or_else(|| MALFORMED.into()));
        };
        if !orders.is_empty() && orders.len() != layout.schema.num_columns() {
            orders = vec![Order::Unknown; layout.schema.num_columns()];
        }
        Ok(Footer { layout, groups, writer: String::from_utf8_lossy(writer).into(), orders })
    }

    pub fn order(&self, leaf: usize) -> Order {
        self.orders.get(leaf).copied().unwrap_or(Order::Missing)
    }
}

fn read_layout(
    cursor: &mut Cursor,
    footer: &[u8],
    layouts: &Layouts,
) -> Result<Arc<Layout>, Cause> {
    let start = *cursor;
    cursor.skip(LIST).ok_or(MALFORMED)?;
    let schema = &start.rest[..start.rest.len() - cursor.rest.len()];
    layouts.get_or_decode(schema, || match nesting(start).ok_or(MALFORMED)? {
        ..=MAX_NESTING => Layout::decode(footer),
        _ => Err(format!("its schema is nested more than {MAX_NESTING} deep").into()),
    })
}

/// The depth of a schema, if each of its groups has as many children as it says.
fn nesting(mut cursor: Cursor) -> Option<usize> {
    let (mut awaited, mut depth) = (vec![1], 0);
    for _ in 0..cursor.list(STRUCT)? {
        let mut children = 0;
        cursor.fields(|cursor, id, kind| match (id, kind) {
            (5, I32) => u32::try_from(cursor.integer()?).ok().map(|count| children = count),
            _ => cursor.skip(kind),
        })?;
        *awaited.last_mut()? -= 1;
        awaited.push(children);
        depth = depth.max(awaited.len() - 1);
        while awaited.pop_if(|left| *left == 0).is_some() {}
    }
    awaited.is_empty().then_some(depth)
}

fn read_orders(cursor: &mut Cursor) -> Option<Vec<Order>> {
    let length = cursor.list(STRUCT)?;
    let read = |_| {
        let mut order = Order::Unknown;
        cursor.fields(|cursor, id, kind| {
            order = match id {
                1 => Order::OfType,
                2 => Order::FloatTotal,
                _ => Order::Unknown,
            };
            cursor.skip(kind)
        })?;
        Some(order)
    };
    (0..length).map(read).collect()
}

fn read_groups(
    cursor: &mut Cursor,
    footer_length: usize,
    layout: &Layout,
    data_end: u64,
) -> Result<Vec<Group>, Cause> {
    let leaves = layout.schema.columns();
    let (mut groups, mut chunks) = (Vec::new(), Vec::new());
    for _ in 0..cursor.list(STRUCT).ok_or(MALFORMED)? {
        let (mut rows, mut place) = (None, 0..0);
        chunks.clear();
        let read = cursor.fields(|cursor, id, kind| {
            match (id, kind) {
                (1, LIST) if chunks.is_empty() => {
                    let length = cursor.list(STRUCT).filter(|length| *length == leaves.len())?;
                    place.start = footer_length - cursor.rest.len();
                    for _ in 0..length {
                        let chunk = Chunk::read(cursor)?;
                        chunks.push((chunk.statistics.values, chunk.pages.end, chunk.elsewhere));
                    }
                    place.end = footer_length - cursor.rest.len();
                }
                (3, I64) => rows = u64::try_from(cursor.integer()?).ok(),
                _ => cursor.skip(kind)?,
            }
            Some(())
        });
        let rows = read.and(rows).filter(|_| chunks.len() == leaves.len()).ok_or(MALFORMED)?;
        for (&(values, end, elsewhere), leaf) in chunks.iter().zip(leaves) {
            if elsewhere {
                return Err("it only describes other files".into());
            }
            // A count is taken from `rows` unseen, so each column has to bear it out.
            if values < rows || values > rows && leaf.max_rep_level() == 0 {
                let counts = format!("{rows} rows, but {values} values of {}", leaf.path());
                return Err(format!("{MALFORMED}: a row group has {counts}").into());
            }
            if end > data_end && rows > 0 {
                return Err("it is truncated: its footer describes pages that it lacks".into());
            }
        }
        if rows > 0 {
            groups.push(Group { rows, chunks: place });
        }
    }
    Ok(groups)
}

/// The column chunks of one row group, each found and decoded only when asked for.
pub struct Chunks<'a> {
    starts: Vec<Cursor<'a>>,
}

impl<'a> Chunks<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Chunks { starts: vec![Cursor { rest: bytes }] }
    }

    pub fn get(&mut self, leaf: usize) -> Result<Chunk<'a>, Cause> {
        while self.starts.len() <= leaf {
            let mut next = self.starts[self.starts.len() - 1];
            next.skip(STRUCT).ok_or(MALFORMED)?;
            self.starts.push(next);
        }
        let mut start = self.starts[leaf];
        Ok(Chunk::read(&mut start).ok_or(MALFORMED)?)
    }
}

impl<'a> Chunk<'a> {
    fn read(cursor: &mut Cursor<'a>) -> Option<Chunk<'a>> {
        let mut chunk = Chunk::default();
        cursor.fields(|cursor, id, kind| match (id, kind) {
            (1, BINARY) => cursor.binary().map(|path| chunk.elsewhere = !path.is_empty()),
            (3, STRUCT) => chunk.read_metadata(cursor),
            _ => cursor.skip(kind),
        })?;
        Some(chunk)
    }

    fn read_metadata(&mut self, cursor: &mut Cursor<'a>) -> Option<()> {
        let (mut size, mut data, mut dictionary) = (None, None, 0);
        cursor.fields(|cursor, id, kind| {
            match (id, kind) {
                (2, LIST) => {
                    for _ in 0..cursor.list(I32)? {
                        let encoding = cursor.integer()?;
                        self.statistics.has_dictionary |= DICTIONARY_ENCODINGS.contains(&encoding);
                    }
                }
                (4, I32) => self.codec = cursor.integer()?,
                (5, I64) => self.statistics.values = cursor.integer()?.try_into().ok()?,
                (7, I64) => size = u64::try_from(cursor.integer()?).ok(),
                (9, I64) => data = u64::try_from(cursor.integer()?).ok(),
                (11, I64) => dictionary = cursor.integer()?.try_into().unwrap_or(0),
                (12, STRUCT) => read_statistics(cursor, &mut self.statistics)?,
                (16, STRUCT) => read_histogram(cursor, &mut self.statistics)?,
                _ => cursor.skip(kind)?,
            }
            Some(())
        })?;
        // Some writers say 0 for "no dictionary".
        let start = if (1..data?).contains(&dictionary) { dictionary } else { data? };
        self.pages = start..start + size?;
        Some(())
    }
}

fn read_statistics<'a>(cursor: &mut Cursor<'a>, statistics: &mut Statistics<'a>) -> Option<()> {
    let Statistics { min, max, nulls, nans, .. } = statistics;
    let mark = |bound: &mut WrittenBound, kind| bound.exact = Some(kind == TRUE);
    cursor.fields(|cursor, id, kind| {
        match (id, kind) {
            (1, BINARY) => max.deprecated = Some(cursor.binary()?),
            (2, BINARY) => min.deprecated = Some(cursor.binary()?),
            (3, I64) => *nulls = Some(cursor.integer()?),
            (5, BINARY) => max.value = Some(cursor.binary()?),
            (6, BINARY) => min.value = Some(cursor.binary()?),
            (7, TRUE | FALSE) => mark(max, kind),
            (8, TRUE | FALSE) => mark(min, kind),
            (9, I64) => *nans = Some(cursor.integer()?),
            _ => cursor.skip(kind)?,
        }
        Some(())
    })
}

/// Reads the definition levels' histogram in a `SizeStatistics`.
fn read_histogram(cursor: &mut Cursor, statistics: &mut Statistics) -> Option<()> {
    cursor.fields(|cursor, id, kind| {
        if (id, kind) != (3, LIST) {
            return cursor.skip(kind);
        }
        for level in 0..cursor.list(I64)? {
            let count = cursor.integer()?;
            if level == 0 {
                statistics.values_at_level_zero = Some(count);
            }
            statistics.values_at_any_level = statistics.values_at_any_level.saturating_add(count);
        }
        Some(())
    })
}
