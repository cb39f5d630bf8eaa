//! What a table's column holds, roughly. These figures choose between plans, and prove nothing.

use arrow::array::{ArrayRef, AsArray};
use arrow::compute::{max, min};
use arrow::datatypes::{Date32Type, Int64Type};
use itertools::Itertools;

use crate::catalog::{Source, Table};
use crate::storage::parquet::Trust;
use crate::storage::parquet::trust::Facts;
use crate::types::{Type, Value};

/// How many of a table's row groups or batches are looked at.
const SAMPLES: usize = 8;

/// Any plan will do for a table in memory with fewer rows.
const FEW_ROWS: usize = 200;

/// The least and the greatest value of a column, as numbers.
#[derive(Clone, Copy)]
pub struct Span {
    pub low: f64,
    pub high: f64,
    /// Whether its values are whole numbers.
    pub is_whole: bool,
}

impl Span {
    pub fn of(table: &Table, position: usize) -> Option<Span> {
        let ty = table.fields[position].ty;
        let bounds: Vec<f64> = match &table.source {
            Source::Parquet(files) => {
                let groups = files.row_groups().collect_vec();
                let facts =
                    sample(&groups).map(|at| files.facts(*at, &[position], Trust::default()));
                let both = |facts: Facts| {
                    [facts.min.value().and_then(number), facts.max.value().and_then(number)]
                };
                facts.flatten().flatten().flat_map(both).flatten().collect()
            }
            Source::Memory(memory) if memory.rows() >= FEW_ROWS => {
                let batches = memory.batches();
                let arrays = sample(&batches).map(|batch| &batch.arrays[position]);
                let both = |array: &ArrayRef| match ty {
                    Type::Integer => [min, max]
                        .map(|end| end(array.as_primitive::<Int64Type>()).map(|it| it as f64)),
                    Type::Date => {
                        [min, max].map(|end| end(array.as_primitive::<Date32Type>()).map(f64::from))
                    }
                    _ => [None, None],
                };
                arrays.flat_map(both).flatten().collect()
            }
            Source::Memory(_) => return None,
        };
        let (low, high) = bounds.into_iter().minmax().into_option()?;
        Some(Span { low, high, is_whole: matches!(ty, Type::Integer | Type::Date) })
    }

    /// How many values it has room for.
    pub fn values(self) -> Option<f64> {
        self.is_whole.then_some(self.high - self.low + 1.0)
    }

    /// The share of it that lies between two values.
    pub fn share(self, low: f64, high: f64) -> f64 {
        let one = if self.is_whole { 1.0 } else { (self.high - self.low).max(1e-9) / 1000.0 };
        let within = (high.min(self.high) - low.max(self.low)).max(0.0);
        (within + one) / (self.high - self.low + one)
    }
}

/// Evenly spaced items, with the first and the last.
fn sample<T>(items: &[T]) -> impl Iterator<Item = &T> {
    let count = items.len().min(SAMPLES);
    (0..count).map(move |at| &items[at * (items.len() - 1) / (count - 1).max(1)])
}

pub fn number(value: &Value) -> Option<f64> {
    let number = match *value {
        Value::Integer(whole) | Value::Timestamp(whole) => whole as f64,
        Value::Date(day) => day.into(),
        Value::Decimal(decimal) => decimal.to_f64(),
        Value::Double(double) => double,
        _ => return None,
    };
    (number.abs() < 1e100).then_some(number)
}
