//! Runs INSERT, UPDATE and DELETE.

mod insert;
mod modify;

use arrow::array::{AsArray, UInt64Array};
use arrow::compute::take_arrays;
use arrow::datatypes::Int64Type;

use super::{Database, Executor, Output};
use crate::bind::change::{Action, Change, Target};
use crate::doubt::Doubts;
use crate::error::Result;
use crate::limits;
use crate::plan::Analyzed;
use crate::storage::memory::{MemoryTable, Place, RowId};
use crate::types::arrays::Batch;

/// A change under way. The database stays as it was until all of it has succeeded.
struct Changing<'a> {
    database: &'a mut Database,
    executor: Executor,
    target: &'a Target,
    /// The table as it will be.
    table: MemoryTable,
    doubts: Doubts,
}

impl Database {
    pub(super) fn change(
        &mut self,
        Change { target, action }: Change,
        executor: Executor,
    ) -> Result<Output> {
        let table = target.memory().clone();
        let mut changing = Changing {
            database: self,
            executor,
            target: &target,
            table,
            doubts: Doubts::default(),
        };
        // The plans are dropped in here too, since that recurses as deep as they are.
        let mut output = limits::with_stack(action.stack_levels(), || match action {
            Action::Insert(insert) => changing.insert(*insert),
            Action::Modify(modify) => changing.modify(modify),
        })?;
        changing.allow(changing.table.bytes())?;
        changing.database.catalog.put_rows(target.table(), changing.table);
        changing
            .database
            .catalog
            .annotate(&target.table().name, |table| table.doubts.add(&changing.doubts));
        output.doubts = changing.doubts;
        Ok(output)
    }
}

impl Changing<'_> {
    fn run(&mut self, query: Analyzed) -> Result<Output> {
        let output = self.database.run(query, self.executor)?;
        self.doubts.add(&output.doubts);
        Ok(output)
    }

    /// Refuses to let the table grow to that size, if the database may not.
    fn allow(&self, bytes: usize) -> Result<()> {
        self.database.allow_growth(bytes.saturating_sub(self.target.memory().bytes()))
    }

    /// Refuses to change that many rows if their old and new forms do not fit side by side.
    fn allow_rewriting(&self, rows: usize, values: usize) -> Result<()> {
        const BYTES_PER_VALUE: usize = 24;
        let keys: usize = self.table.keys().iter().map(|key| key.bytes_for(rows)).sum();
        let lists = rows * (size_of::<(RowId, Place)>() + values * BYTES_PER_VALUE);
        self.database.budget()?.reserve(keys + lists).map(drop)
    }
}

fn places(batches: &[Batch]) -> impl Iterator<Item = Place> {
    batches.iter().enumerate().flat_map(|(at, batch)| (0..batch.rows).map(move |row| (at, row)))
}

fn count(batches: &[Batch]) -> usize {
    batches.iter().map(|batch| batch.rows).sum()
}

/// The rows at those places, which are in order.
fn pick(batches: &[Batch], places: &[Place]) -> Result<Vec<Batch>> {
    let pick = |places: &[Place]| {
        let batch = &batches[places[0].0];
        if places.len() == batch.rows {
            return Ok(batch.clone());
        }
        let rows = UInt64Array::from_iter_values(places.iter().map(|(_, row)| *row as u64));
        Ok(Batch { arrays: take_arrays(&batch.arrays, &rows, None)?, rows: rows.len() })
    };
    places.chunk_by(|a, b| a.0 == b.0).map(pick).collect()
}

/// The integer in that column of the row at a place.
fn number(batches: &[Batch], column: usize, (at, row): Place) -> i64 {
    batches[at].arrays[column].as_primitive::<Int64Type>().value(row)
}
