//! The window functions. To add one, put its definition in [`ALL`]. Aggregates over a window are
//! in [`super::aggregate`].

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Float64Array, Int64Array, UInt32Array};
use arrow::compute::{concat, take};
use arrow::datatypes::Int64Type;

use super::Parameter::{Alike, Count};
use super::{Exception, Portable, Returns, Signature};
use crate::doubt::{Doubt, Hazard};
use crate::error::{Error, Result};
use crate::types::{Type, Value};

/// A function of a row's place among others.
pub struct Window {
    pub names: &'static [&'static str],
    /// What it gives, for the docs.
    pub summary: &'static str,
    pub signatures: &'static [Signature],
    pub reads: Reads,
    /// Whether it may be told to IGNORE NULLS of its first argument.
    pub can_ignore_nulls: bool,
    pub can_fail: bool,
    /// Judged on the arguments in each row.
    pub portable: Portable,
    /// The reference's result for one row.
    pub row: fn(&Seat) -> Result<Value>,
    /// The optimizing engine's results for all rows, in their order.
    pub batch: fn(&Seats) -> Result<ArrayRef>,
}

/// What a window function's result depends on.
#[derive(Clone, Copy, PartialEq)]
pub enum Reads {
    /// Where the row's peers stand, so that their order among themselves is of no account.
    Peers,
    /// Where the row itself stands in its partition. The frame means nothing.
    Position,
    /// The rows of the frame, in order.
    Frame,
}

/// The rows of a frame, in order: those before what it excludes, the row itself if it is spared,
/// and those after.
pub type Pieces<T> = [Range<T>; 3];

/// One row in its partition. Positions count from the partition's first row.
pub struct Seat<'a> {
    /// The arguments in each row of the partition.
    pub arguments: &'a [Vec<Value>],
    pub at: usize,
    pub peers: Range<usize>,
    /// How many sets of peers come before.
    pub earlier_sets: usize,
    pub frame: Pieces<usize>,
    pub ignore_nulls: bool,
}

/// All rows, partition by partition and in order within each.
pub struct Seats<'a> {
    pub arguments: &'a [ArrayRef],
    pub places: &'a [Place],
    /// Empty unless the function reads the frame.
    pub frames: &'a [Pieces<u32>],
    pub ignore_nulls: bool,
}

/// Where a row stands among [`Seats`]. Positions count from the first row of all.
#[derive(Clone)]
pub struct Place {
    pub partition: Range<u32>,
    pub peers: Range<u32>,
    /// How many sets of peers come before in the partition.
    pub earlier_sets: u32,
}

pub static ALL: &[&Window] = &[
    &ROW_NUMBER,
    &RANK,
    &DENSE_RANK,
    &PERCENT_RANK,
    &CUME_DIST,
    &NTILE,
    &LAG,
    &LEAD,
    &FIRST_VALUE,
    &LAST_VALUE,
    &NTH_VALUE,
];

pub fn find(name: &str) -> Option<&'static Window> {
    ALL.iter().copied().find(|function| function.is_named(name))
}

super::known_by_name!(Window);

const COUNTS: &[Signature] = &[Signature::new(&[], Type::Integer)];
const SHARES: &[Signature] = &[Signature::new(&[], Type::Double)];
const PICKS: &[Signature] = &[Signature::returning(&[Alike], Returns::First)];
const SHIFTS: &[Signature] = &[
    Signature::returning(&[Alike], Returns::First),
    Signature::returning(&[Alike, Count], Returns::First),
    Signature::returning(&[Alike, Count, Alike], Returns::First),
];

pub static ROW_NUMBER: Window = Window {
    names: &["ROW_NUMBER"],
    summary: "the row's position, from 1",
    signatures: COUNTS,
    reads: Reads::Position,
    can_ignore_nulls: false,
    can_fail: false,
    portable: RANKS,
    row: |seat| Ok(from_one(seat.at)),
    batch: |seats| seats.counts(|at, place| at - place.partition.start),
};

pub static RANK: Window = Window {
    names: &["RANK"],
    summary: "the position of the row's first peer",
    signatures: COUNTS,
    reads: Reads::Peers,
    can_ignore_nulls: false,
    can_fail: false,
    portable: RANKS,
    row: |seat| Ok(from_one(seat.peers.start)),
    batch: |seats| seats.counts(|_, place| place.peers.start - place.partition.start),
};

pub static DENSE_RANK: Window = Window {
    names: &["DENSE_RANK"],
    summary: "the number of the row's set of peers",
    signatures: COUNTS,
    reads: Reads::Peers,
    can_ignore_nulls: false,
    can_fail: false,
    portable: RANKS,
    row: |seat| Ok(from_one(seat.earlier_sets)),
    batch: |seats| seats.counts(|_, place| place.earlier_sets),
};

pub static PERCENT_RANK: Window = Window {
    names: &["PERCENT_RANK"],
    summary: "the share of the other rows that come before its peers",
    signatures: SHARES,
    reads: Reads::Peers,
    can_ignore_nulls: false,
    can_fail: false,
    portable: Portable::Always,
    row: |seat| Ok((seat.peers.start as f64 / (seat.arguments.len() - 1).max(1) as f64).into()),
    batch: |seats| {
        seats.shares(|own| (own.peers.start - own.partition.start, own.partition.len() - 1))
    },
};

pub static CUME_DIST: Window = Window {
    names: &["CUME_DIST"],
    summary: "the share of the rows up to its last peer",
    signatures: SHARES,
    reads: Reads::Peers,
    can_ignore_nulls: false,
    can_fail: false,
    portable: Portable::Always,
    row: |seat| Ok((seat.peers.end as f64 / seat.arguments.len() as f64).into()),
    batch: |seats| seats.shares(|own| (own.peers.end - own.partition.start, own.partition.len())),
};

pub static NTILE: Window = Window {
    names: &["NTILE"],
    summary: "the number of the row's bucket, of so many; the larger come first",
    signatures: &[Signature::new(&[Count], Type::Integer)],
    reads: Reads::Position,
    can_ignore_nulls: false,
    can_fail: true,
    portable: Portable::Except(&[
        Exception::Holds(Hazard::LooseInteger),
        Exception::If(|args| !is_positive(&args[0]), Doubt::WindowOffset),
    ]),
    row: |seat| {
        let Some(buckets) = seat.count(0, 0).map(ordinal).transpose()? else {
            return Ok(Value::Null);
        };
        let (size, larger) = (seat.arguments.len() / buckets, seat.arguments.len() % buckets);
        let in_larger = seat.at < larger * (size + 1);
        Ok(from_one(if in_larger { seat.at / (size + 1) } else { (seat.at - larger) / size }))
    },
    batch: |seats| {
        let bucket = |(at, place): (usize, &Place)| {
            let first = place.partition.start as usize;
            let Some(buckets) = seats.count(0, first).map(ordinal).transpose()? else {
                return Ok(None);
            };
            // Counted from the end, the smaller buckets come first.
            let (rows, after) = (place.partition.len(), place.partition.end as usize - 1 - at);
            let (size, smaller) = (rows / buckets, buckets - rows % buckets);
            let bucket = match after < smaller * size {
                true => buckets - after / size,
                false => (at - first) / (size + 1) + 1,
            };
            Ok(Some(bucket as i64))
        };
        Ok(Arc::new(seats.places.iter().enumerate().map(bucket).collect::<Result<Int64Array>>()?))
    },
};

pub static LAG: Window = Window {
    names: &["LAG"],
    summary: "the value so many rows earlier (one if left out), or else the default",
    signatures: SHIFTS,
    reads: Reads::Position,
    can_ignore_nulls: true,
    can_fail: false,
    portable: BY_OFFSET,
    row: |seat| Ok(seat.shifted(false)),
    batch: |seats| seats.shifted(-1),
};

pub static LEAD: Window = Window {
    names: &["LEAD"],
    summary: "the value so many rows later (one if left out), or else the default",
    signatures: SHIFTS,
    reads: Reads::Position,
    can_ignore_nulls: true,
    can_fail: false,
    portable: BY_OFFSET,
    row: |seat| Ok(seat.shifted(true)),
    batch: |seats| seats.shifted(1),
};

pub static FIRST_VALUE: Window = Window {
    names: &["FIRST_VALUE"],
    summary: "the value in the frame's first row",
    signatures: PICKS,
    reads: Reads::Frame,
    can_ignore_nulls: true,
    can_fail: false,
    portable: Portable::Always,
    row: |seat| Ok(seat.nth(seat.framed(), 1).unwrap_or(Value::Null)),
    batch: |seats| seats.picked(|_, _| Ok(Some(0))),
};

pub static LAST_VALUE: Window = Window {
    names: &["LAST_VALUE"],
    summary: "the value in the frame's last row",
    signatures: PICKS,
    reads: Reads::Frame,
    can_ignore_nulls: true,
    can_fail: false,
    portable: Portable::Always,
    row: |seat| Ok(seat.nth(seat.framed().rev(), 1).unwrap_or(Value::Null)),
    batch: |seats| seats.picked(|_, rows| Ok(rows.checked_sub(1))),
};

pub static NTH_VALUE: Window = Window {
    names: &["NTH_VALUE"],
    summary: "the value in that row of the frame, from 1",
    signatures: &[Signature::returning(&[Alike, Count], Returns::First)],
    reads: Reads::Frame,
    can_ignore_nulls: true,
    can_fail: true,
    portable: Portable::Except(&[Exception::If(
        |args| !is_positive(&args[1]),
        Doubt::WindowOffset,
    )]),
    row: |seat| {
        let nth = seat.count(1, seat.at).map(ordinal).transpose()?;
        Ok(nth.and_then(|nth| seat.nth(seat.framed(), nth)).unwrap_or(Value::Null))
    },
    batch: |seats| {
        seats.picked(|at, _| seats.count(1, at).map(|nth| Ok(ordinal(nth)? - 1)).transpose())
    },
};

/// A rank is unsigned in DataFusion, and a decimal beside an integer.
const RANKS: Portable = Portable::Except(&[Exception::Holds(Hazard::LooseInteger)]);

/// An offset that is NULL or negative is an error in some engines, and gives the default in others.
const BY_OFFSET: Portable = Portable::Except(&[Exception::If(
    |args| !matches!(args.get(1), None | Some(Value::Integer(0..=0x7fff_ffff))),
    Doubt::WindowOffset,
)]);

fn is_positive(count: &Value) -> bool {
    matches!(count, Value::Integer(1..=0x7fff_ffff))
}

fn ordinal(count: i64) -> Result<usize> {
    let positive = usize::try_from(count).ok().filter(|count| *count > 0);
    positive.ok_or_else(|| Error::data("NTILE and NTH_VALUE count from 1"))
}

fn from_one(position: usize) -> Value {
    Value::Integer(position as i64 + 1)
}

impl Seat<'_> {
    /// An integer argument in that row, unless it is NULL.
    fn count(&self, argument: usize, row: usize) -> Option<i64> {
        if let Value::Integer(count) = self.arguments[row][argument] { Some(count) } else { None }
    }

    fn framed(&self) -> impl DoubleEndedIterator<Item = usize> {
        let [before, own, after] = self.frame.clone();
        before.chain(own).chain(after)
    }

    /// The first argument in the `nth` of those rows that count, from 1.
    fn nth(&self, mut rows: impl Iterator<Item = usize>, nth: usize) -> Option<Value> {
        let value = |row: usize| &self.arguments[row][0];
        let row = match self.ignore_nulls {
            true => rows.filter(|row| !value(*row).is_null()).nth(nth - 1),
            false => rows.nth(nth - 1),
        };
        row.map(value).cloned()
    }

    fn shifted(&self, forward: bool) -> Value {
        let own = &self.arguments[self.at];
        let offset = if own.len() > 1 { self.count(1, self.at) } else { Some(1) };
        let Some(offset) = offset else { return Value::Null };
        let distance = offset.unsigned_abs() as usize;
        let found = match offset {
            0 => Some(own[0].clone()),
            _ if (offset > 0) == forward => self.nth(self.at + 1..self.arguments.len(), distance),
            _ => self.nth((0..self.at).rev(), distance),
        };
        found.or_else(|| own.get(2).cloned()).unwrap_or(Value::Null)
    }
}

/// The rows that count: all, or those whose first argument is not NULL.
struct Counted {
    rows: Vec<u32>,
    /// For each position, and for the end, how many of them come before it.
    before: Vec<u32>,
}

impl Counted {
    fn within(&self, positions: Range<u32>) -> &[u32] {
        let number = |position: u32| self.before[position as usize] as usize;
        &self.rows[number(positions.start)..number(positions.end.max(positions.start))]
    }
}

impl Seats<'_> {
    fn counts(&self, from_zero: impl Fn(u32, &Place) -> u32) -> Result<ArrayRef> {
        let counts = (0..).zip(self.places).map(|(at, place)| i64::from(from_zero(at, place)) + 1);
        Ok(Arc::new(Int64Array::from(counts.collect::<Vec<_>>())))
    }

    fn shares(&self, part_of_whole: impl Fn(&Place) -> (u32, usize)) -> Result<ArrayRef> {
        let share = |(part, whole): (u32, usize)| f64::from(part) / whole.max(1) as f64;
        Ok(Arc::new(Float64Array::from_iter_values(
            self.places.iter().map(part_of_whole).map(share),
        )))
    }

    fn count(&self, argument: usize, row: usize) -> Option<i64> {
        let counts = self.arguments[argument].as_primitive::<Int64Type>();
        counts.is_valid(row).then(|| counts.value(row))
    }

    fn counted(&self) -> Counted {
        let mut counted = Counted { rows: Vec::new(), before: vec![0] };
        for row in 0..self.places.len() {
            if !self.ignore_nulls || self.arguments[0].is_valid(row) {
                counted.rows.push(row as u32);
            }
            counted.before.push(counted.rows.len() as u32);
        }
        counted
    }

    /// The value in one row of each frame. Given a position and how many of its frame's rows count,
    /// `choose` says which, from 0.
    fn picked(&self, choose: impl Fn(usize, usize) -> Result<Option<usize>>) -> Result<ArrayRef> {
        let counted = self.counted();
        let pick = |(at, frame): (usize, &Pieces<u32>)| {
            let [a, b, c] = frame.clone().map(|piece| counted.within(piece));
            let chosen = choose(at, a.len() + b.len() + c.len())?;
            Ok(chosen.and_then(|nth| a.iter().chain(b).chain(c).nth(nth).copied()))
        };
        let rows: Result<UInt32Array> = self.frames.iter().enumerate().map(pick).collect();
        values_in(&self.arguments[0], &rows?)
    }

    fn shifted(&self, direction: i128) -> Result<ArrayRef> {
        let (counted, defaults) = (self.counted(), self.arguments.get(2));
        let source = |(at, place): (u32, &Place)| {
            let offset = if self.arguments.len() > 1 { self.count(1, at as usize)? } else { 1 };
            let skipped = (offset.unsigned_abs() as usize).wrapping_sub(1);
            let found = match i128::from(offset) * direction {
                0 => Some(&at),
                1.. => counted.within(at + 1..place.partition.end).get(skipped),
                _ => counted.within(place.partition.start..at).iter().nth_back(skipped),
            };
            found.copied().or(defaults.map(|_| self.places.len() as u32 + at))
        };
        let rows: UInt32Array = (0..).zip(self.places).map(source).collect();
        match defaults {
            Some(defaults) => values_in(&concat(&[&self.arguments[0], defaults])?, &rows),
            None => values_in(&self.arguments[0], &rows),
        }
    }
}

fn values_in(values: &ArrayRef, rows: &UInt32Array) -> Result<ArrayRef> {
    Ok(take(values, rows, None)?)
}
