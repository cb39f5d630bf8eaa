//! Runs INSERT, UPDATE and DELETE.

mod doubts;
mod insert;
mod modify;

use arrow::array::{AsArray, UInt64Array};
use arrow::compute::take_arrays;
use arrow::datatypes::Int64Type;
use sqlparser::ast;

use super::{Database, Executor, Output, interpret};
use crate::bind::change::{Action, Change, Target, bind_wrapped};
use crate::doubt::{Doubt, Doubts};
use crate::error::{Error, Result};
use crate::limits;
use crate::plan::Analyzed;
use crate::reference::Interpretation;
use crate::storage::memory::{MemoryTable, Place, RowId};
use crate::types::arrays::{Batch, value_at};

/// What the reference interpreter makes of a change.
pub struct InterpretedChange {
    pub outcome: Result<Output>,
    pub doubts: Doubts,
    /// The query that chose or made its rows.
    pub query: Analyzed,
}

/// A change under way. The database stays as it was until all of it has succeeded.
struct Changing<'a> {
    database: &'a Database,
    executor: Executor,
    /// How many rows the reference interpreter may look at in each of its queries.
    row_budget: u64,
    target: &'a Target,
    /// The table as it will be.
    table: MemoryTable,
    doubts: Doubts,
    /// Those that bear on the count and the returned rows, and not on the table.
    output_doubts: Doubts,
}

impl Database {
    pub(super) fn change(
        &mut self,
        Change { target, action }: Change,
        executor: Executor,
    ) -> Result<Output> {
        let mut changing = Changing::new(self, executor, &target);
        let mut output = changing.perform(action)?;
        let Changing { table, doubts, .. } = changing;
        self.catalog.put_rows(target.table(), table);
        self.catalog.annotate(&target.table().name, |table| table.doubts.add(&doubts));
        output.doubts = doubts;
        Ok(output)
    }
}

/// Works out what the change in a query's body would do, and does none of it. The reference
/// interpreter looks at no more than `row_budget` rows at a time.
pub fn interpret_change(
    database: &Database,
    change: &ast::Query,
    row_budget: u64,
) -> Result<InterpretedChange> {
    let bound = bind_wrapped(&database.catalog, change);
    let Change { target, action } = bound.ok_or_else(|| Error::invalid("that is no change"))??;
    let query = match &action {
        Action::Insert(insert) => insert.rows.clone(),
        Action::Modify(modify) => limits::with_stack(action.stack_levels(), || {
            modify.rows.over(target.memory().with_ids())
        }),
    };
    let mut changing =
        Changing { row_budget, ..Changing::new(database, Executor::Reference, &target) };
    let outcome = changing.perform(action);
    let Changing { table, mut doubts, output_doubts, .. } = changing;
    doubts.add(&output_doubts);
    // An engine that holds any of the table's values otherwise may find other keys equal.
    doubts.add(&target.table().doubts);
    for batch in table.batches() {
        let columns = batch.arrays.iter().zip(target.fields()).zip(&target.table().caveats);
        for ((array, field), caveat) in columns {
            let Some(caveat) = caveat else { continue };
            (0..batch.rows).for_each(|row| doubts.hold(*caveat, &value_at(array, field.ty, row)));
        }
    }
    Ok(InterpretedChange { outcome, doubts, query })
}

impl<'a> Changing<'a> {
    fn new(database: &'a Database, executor: Executor, target: &'a Target) -> Self {
        let (table, (doubts, output_doubts)) = (target.memory().clone(), Default::default());
        Changing { database, executor, row_budget: u64::MAX, target, table, doubts, output_doubts }
    }

    fn perform(&mut self, action: Action) -> Result<Output> {
        // The plans are dropped in here too, since that recurses as deep as they are.
        let output = limits::with_stack(action.stack_levels(), || match action {
            Action::Insert(insert) => self.insert(&insert),
            Action::Modify(modify) => self.modify(&modify),
        })?;
        self.allow(self.table.bytes()).map(|()| output)
    }

    fn notes_doubts(&self) -> bool {
        self.executor == Executor::Reference
    }

    fn run(&mut self, query: Analyzed) -> Result<Output> {
        let output = match self.executor {
            Executor::Optimized => self.database.run(query, self.executor),
            Executor::Reference => {
                let Interpretation { rows, doubts, .. } = interpret(&query, self.row_budget);
                self.doubts.add(&doubts);
                rows.map(|rows| Output::of_rows(query.fields, &rows))
            }
        };
        // Whether an engine gets as far depends on how it goes through the rows.
        output.inspect_err(|_| self.doubts.blame(Doubt::OwnWay, "an error in a change's values"))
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
