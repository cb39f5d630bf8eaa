//! Operators that make rows by repetition.

use super::{Column, Plan};
use crate::error::{Error, Result};
use crate::limits::{RECURSION_ROWS, RECURSION_STEPS};

/// A recursive CTE: the rows of `start`, and then those of `step` again and again until it gives
/// none. Each term lists its columns for `columns`.
#[derive(Debug, Clone, PartialEq)]
pub struct Recursive {
    /// By this an [`Op::LastStep`](super::Op::LastStep) in `step` reads the latest rows.
    pub id: u32,
    /// Without it, a row that has been given before is dropped at once.
    pub all: bool,
    pub start: (Plan, Vec<Column>),
    pub step: (Plan, Vec<Column>),
    pub columns: Vec<Column>,
}

/// Refuses a recursion that has taken so many steps, which made or read so many rows.
pub fn allow_recursion(steps: usize, rows: u64) -> Result<()> {
    let excess = match (steps > RECURSION_STEPS, rows > RECURSION_ROWS) {
        (true, _) => format!("{RECURSION_STEPS} steps"),
        (_, true) => format!("{RECURSION_ROWS} rows made or read"),
        _ => return Ok(()),
    };
    Err(Error::limit(format!("a recursive CTE goes past the limit of {excess}; does it ever end?")))
}

/// Evenly spaced integers.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Series {
    pub column: Column,
    pub first: i64,
    pub step: i64,
    pub rows: usize,
}

impl Series {
    /// Those from `first` that do not pass `last`. The step is not zero.
    pub fn through(column: Column, first: i64, last: i128, step: i64) -> Result<Series> {
        let distance = (last - i128::from(first)) * i128::from(step.signum());
        let rows = if distance < 0 { 0 } else { distance / i128::from(step).abs() + 1 };
        if rows > RECURSION_ROWS.into() {
            return Err(Error::limit(format!(
                "a series is longer than the limit of {RECURSION_ROWS} rows"
            )));
        }
        Ok(Series { column, first, step, rows: rows as usize })
    }

    /// The number at that position, from 0.
    pub fn at(&self, position: usize) -> i64 {
        // The result is in range, even where the product alone is not.
        self.first.wrapping_add(self.step.wrapping_mul(position as i64))
    }
}
