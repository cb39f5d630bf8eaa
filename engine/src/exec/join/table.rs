//! The hash table of a join. Without keys it has one bucket, and the join is a nested loop.

use arrow::array::{Array, make_comparator};
use arrow::buffer::NullBuffer;
use itertools::Itertools;

use super::condition::Method;
use super::{RIGHT, Side};
use crate::error::Result;
use crate::exec::Run;
use crate::exec::batch::{NONE, comparable};
use crate::exec::budget::Reservation;
use crate::exec::keys::{Buckets, KeyTable};
use crate::exec::scalar::Scalar;
use crate::types::arrays::Batch;

pub struct Table {
    keys: KeyTable,
    /// Absent if each row has a key of its own, whose number is then the row's, or if the keys
    /// alone matter.
    buckets: Option<Buckets>,
    _memory: Reservation,
}

/// A probing row, and the places in the table of the rows that it has yet to try.
#[derive(Clone, Copy)]
pub struct Cursor {
    pub row: u32,
    pub next: u32,
    pub end: u32,
}

impl Table {
    /// Holds the rows of `batch` that can have a match, for about `probes` searches.
    pub fn build(
        method: &Method,
        side: Side,
        batch: &Batch,
        probes: usize,
        run: &Run,
    ) -> Result<Table> {
        let mut memory = run.budget.reserve(8 * batch.rows)?;
        let mut keys =
            KeyTable::new(method.key_kinds.iter().map(|(ty, _)| *ty), batch.rows.max(probes / 4));
        let filter = &method.filters[side];
        let mut usable =
            (!filter.is_empty()).then(|| filter.select(batch)).transpose()?.map(NullBuffer::new);
        if batch.rows == usable.as_ref().map_or(0, NullBuffer::null_count) {
            return Ok(Table { keys, buckets: None, _memory: memory });
        }
        let values = Scalar::evaluate_all(&method.keys[side], batch)?;
        for (array, _) in
            values.arrays.iter().zip(&method.key_kinds).filter(|(_, (_, null_safe))| !null_safe)
        {
            usable = NullBuffer::union(usable.as_ref(), array.nulls());
        }
        let mut numbers = keys.insert_all(&values, &mut memory)?;
        let unusable =
            usable.filter(|usable| usable.null_count() > 0).map(|usable| !usable.inner());
        unusable.iter().flat_map(|rows| rows.set_indices()).for_each(|row| numbers[row] = NONE);
        let lists_rows = keys.len() < batch.rows && !(method.key_suffices && side == RIGHT);
        let mut buckets =
            (unusable.is_some() || lists_rows).then(|| Buckets::new(&numbers, keys.len()));
        let bound = method.residual.as_ref().and_then(|residual| residual.bound.as_ref());
        if let (Some(buckets), Some(bound), RIGHT) = (&mut buckets, bound, side) {
            *buckets = extremes(buckets, bound, batch)?;
        }
        Ok(Table { keys, buckets, _memory: memory })
    }

    pub fn is_empty(&self) -> bool {
        self.keys.len() == 0
    }

    /// Whether a cursor has one place, which is the number of its row.
    pub fn has_unique_keys(&self) -> bool {
        self.buckets.is_none()
    }

    /// The mean number of rows that have a key.
    pub fn rows_per_key(&self) -> usize {
        self.buckets
            .as_ref()
            .map_or(1, |buckets| buckets.rows.len().div_ceil(self.keys.len().max(1)))
    }

    /// How many other rows have the key of the mean row.
    pub fn further_rows(&self) -> usize {
        let Some(buckets) = &self.buckets else { return 0 };
        let pairs: usize = buckets.spans().map(|span| span.len() * span.len()).sum();
        (pairs / buckets.rows.len().max(1)).saturating_sub(1)
    }

    /// A cursor for each row whose key is in the table.
    pub fn search(&self, keys: &Batch) -> Vec<Cursor> {
        let numbers = self.keys.find(keys);
        let mut cursors = vec![Cursor { row: 0, next: 0, end: 0 }; numbers.len()];
        let mut found = 0;
        // Without a branch, since a hit is often as likely as a miss.
        for (row, number) in numbers.into_iter().enumerate() {
            cursors[found] = Cursor { row: row as u32, next: number, end: number.wrapping_add(1) };
            found += usize::from(number != NONE);
        }
        cursors.truncate(found);
        if let Some(buckets) = &self.buckets {
            for cursor in &mut cursors {
                let span = buckets.span(cursor.next);
                (cursor.next, cursor.end) = (span.start, span.end);
            }
            cursors.retain(|cursor| cursor.next < cursor.end);
        }
        cursors
    }

    /// The row at a place of a cursor.
    pub fn row(&self, place: u32) -> u32 {
        self.buckets.as_ref().map_or(place, |buckets| buckets.rows[place as usize])
    }
}

/// Leaves each key the rows with the least and the greatest `bound`.
fn extremes(buckets: &Buckets, bound: &Scalar, batch: &Batch) -> Result<Buckets> {
    let values = comparable(&bound.evaluate(batch)?);
    let compare = make_comparator(&values, &values, Default::default())?;
    Ok(buckets.thinned(|rows, kept| {
        let present = rows.iter().copied().filter(|row| values.is_valid(*row as usize));
        let range = present.minmax_by(|a, b| compare(*a as usize, *b as usize)).into_option();
        kept.extend(range.into_iter().flat_map(|(least, greatest)| [least, greatest]).dedup());
    }))
}
