//! The order of rows under some sort keys.

use std::cmp::Ordering;

use arrow::array::{Array, ArrayRef, AsArray, DynComparator, make_comparator};
use arrow::compute::SortOptions;
use arrow::datatypes::Decimal128Type;
use rayon::slice::ParallelSliceMut;

use super::batch::comparable;
use super::keys::{width, words_of};
use super::position;
use crate::error::Result;
use crate::plan::{Column, SortKey};
use crate::types::Type;
use crate::types::arrays::Batch;

/// The memory that sorting takes for each row.
pub const SORT_BYTES: usize = 28;

/// Sort keys, with the position of each in a batch.
pub struct Order {
    pub keys: Vec<SortKey>,
    positions: Vec<usize>,
}

impl Order {
    pub fn new(keys: &[SortKey], layout: &[Column]) -> Result<Order> {
        let positions =
            keys.iter().map(|key| position(layout, key.column)).collect::<Result<_>>()?;
        Ok(Order { keys: keys.to_vec(), positions })
    }

    pub fn of(&self, batch: &Batch) -> Result<RowOrder> {
        let keys = || self.keys.iter().zip(self.positions.iter().map(|at| &batch.arrays[*at]));
        let comparators = keys().map(|(key, array)| {
            let array = comparable(array);
            Ok(make_comparator(
                &array,
                &array,
                SortOptions::new(key.descending, key.nulls_first()),
            )?)
        });
        let prefixes =
            keys().next().map_or_else(|| vec![0; batch.rows], |(key, array)| prefixes(key, array));
        Ok(RowOrder { prefixes, comparators: comparators.collect::<Result<_>>()? })
    }
}

/// Compares the rows of one batch.
pub struct RowOrder {
    /// A word for each row. Where two differ, they are in the rows' order.
    prefixes: Vec<i64>,
    comparators: Vec<DynComparator>,
}

/// A row with its prefix, which spares most comparisons a look at the arrays.
type Entry = (i64, u32);

impl RowOrder {
    fn entry(&self, row: u32) -> Entry {
        (self.prefixes[row as usize], row)
    }

    fn compare(&self, a: &Entry, b: &Entry) -> Ordering {
        a.0.cmp(&b.0).then_with(|| {
            let mut orders =
                self.comparators.iter().map(|compare| compare(a.1 as usize, b.1 as usize));
            orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
        })
    }

    pub fn are_peers(&self, a: u32, b: u32) -> bool {
        self.compare(&self.entry(a), &self.entry(b)).is_eq()
    }

    /// Puts the first `count` of those rows at their start, in order. Peers stay in row order.
    pub fn sort(&self, rows: &mut [u32], count: usize) {
        if rows.len() < 2 || self.comparators.is_empty() {
            return;
        }
        let compare = |a: &Entry, b: &Entry| self.compare(a, b).then(a.1.cmp(&b.1));
        let mut entries: smallvec::SmallVec<[Entry; 32]> =
            rows.iter().map(|row| self.entry(*row)).collect();
        if count < entries.len() {
            entries.select_nth_unstable_by(count, compare);
            entries.truncate(count);
        }
        if entries.len() > 4 * Batch::ROWS {
            entries.par_sort_unstable_by(compare);
        } else {
            entries.sort_unstable_by(compare);
        }
        rows.iter_mut().zip(entries).for_each(|(row, entry)| *row = entry.1);
    }
}

fn prefixes(key: &SortKey, array: &ArrayRef) -> Vec<i64> {
    let of_bytes = |bytes: &[u8]| {
        let mut word = [0; 8];
        word.iter_mut().zip(bytes).for_each(|(to, from)| *to = *from);
        i64::from_be_bytes(word) ^ i64::MIN
    };
    let mut words: Vec<i64> = match key.column.ty {
        ty if width(ty) == 1 => words_of(array, ty).into_owned(),
        Type::Text => array.as_string_view().bytes_iter().map(of_bytes).collect(),
        Type::Binary | Type::Array(_) | Type::Struct(_) => {
            array.as_binary_view().bytes_iter().map(of_bytes).collect()
        }
        _ => {
            let clamp =
                |mantissa: &i128| (*mantissa).clamp(i64::MIN.into(), i64::MAX.into()) as i64;
            array.as_primitive::<Decimal128Type>().values().iter().map(clamp).collect()
        }
    };
    if key.descending {
        words.iter_mut().for_each(|word| *word = !*word);
    }
    if let Some(valid) = array.nulls() {
        let null = if key.nulls_first() { i64::MIN } else { i64::MAX };
        (!valid.inner()).set_indices().for_each(|row| words[row] = null);
    }
    words
}
