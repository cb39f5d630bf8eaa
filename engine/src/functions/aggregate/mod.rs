//! The aggregate functions. To add one, put its definition in the `ALL` of the file that fits.

mod accumulator;
mod basic;
mod gathered;
mod slide;
mod states;
mod statistics;

pub use accumulator::{Accumulator, Shape, same_kind};
pub use basic::{COUNT, FIRST, MAX, MIN, SUM};

use super::{Fails, Portable, Signature};
use crate::doubt::Doubts;
use crate::error::Result;
use crate::types::{Type, Value};

/// A function of the rows of a group or of a window's frame.
pub struct Aggregate {
    /// The first is the one that most engines know.
    pub names: &'static [&'static str],
    /// What it gives, for the docs.
    pub summary: &'static str,
    /// In the order in which they are tried. One without parameters is written with `*`.
    pub signatures: &'static [Signature],
    /// Whether a row with a NULL argument is left out.
    pub skips_nulls: bool,
    pub on_no_rows: OnNoRows,
    /// Whether a row that comes twice can change the result.
    pub counts_duplicates: bool,
    pub order: Order,
    pub can_fail: Fails,
    pub portable: Portable,
    /// The statistic that gives it, where a file has that of a column.
    pub statistic: Option<Statistic>,
    /// For the reference interpreter: the result for at least one row.
    pub rows: fn(Group, &mut Doubts) -> Result<Value>,
    /// For the optimizing engine: the state of all groups.
    pub batch: fn(&Shape) -> Box<dyn Accumulator>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum OnNoRows {
    Null,
    Zero,
}

/// What the order of its rows means to an aggregate.
#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    Ignored,
    /// An ORDER BY among the arguments may state it.
    Heeded,
    /// It is written `WITHIN GROUP (ORDER BY key)`, and the key is its first argument.
    WithinGroup,
}

/// What a file's footer may state about a column.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Statistic {
    Count,
    Min,
    Max,
}

/// The arguments in each row that counts, in order, and the type of the result.
#[derive(Clone, Copy)]
pub struct Group<'a> {
    pub rows: &'a [Vec<Value>],
    pub ty: Type,
}

pub fn all() -> impl Iterator<Item = &'static Aggregate> + Clone {
    [basic::ALL, statistics::ALL, gathered::ALL].into_iter().flatten().copied()
}

pub fn find(name: &str) -> Option<&'static Aggregate> {
    all().find(|function| function.is_named(name))
}

super::known_by_name!(Aggregate);

impl Aggregate {
    /// The result as the reference interpreter has it, with its doubts.
    pub fn of(&self, group: Group, doubts: &mut Doubts) -> Result<Value> {
        if group.rows.is_empty() {
            return Ok(self.on_no_rows.value());
        }
        let result = (self.rows)(group, doubts)?;
        if let Portable::Except(_) = self.portable {
            let values: Vec<Value> = group.values().cloned().collect();
            self.portable.note(self.names[0], &values, &result, doubts);
        }
        Ok(result)
    }
}

impl OnNoRows {
    pub fn value(self) -> Value {
        match self {
            OnNoRows::Null => Value::Null,
            OnNoRows::Zero => Value::Integer(0),
        }
    }
}

impl<'a> Group<'a> {
    /// The first argument in each row.
    fn values(self) -> impl DoubleEndedIterator<Item = &'a Value> + Clone {
        self.rows.iter().filter_map(|row| row.first())
    }

    /// That argument in each row, if it is a float.
    fn floats(self, at: usize) -> impl Iterator<Item = f64> + Clone {
        let float =
            move |row: &Vec<Value>| if let Value::Double(x) = row[at] { Some(x) } else { None };
        self.rows.iter().filter_map(float)
    }
}
