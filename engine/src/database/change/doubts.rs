//! What the outcome of a change depends on, where engines take its rows in different orders.
//!
//! Only the reference interpreter notes these.

use hashbrown::HashMap;
use itertools::Itertools;

use super::{Changing, number, places};
use crate::bind::change::{Insert, Modify, OnConflict};
use crate::doubt::Doubt;
use crate::error::Result;
use crate::storage::memory::{Key, Place, RowId};
use crate::types::arrays::Batch;
use crate::types::{Field, Value};

impl Changing<'_> {
    /// `matches` has each chosen row's matches, which are at their places in `rows`, in order.
    pub(super) fn note_matches(
        &mut self,
        modify: &Modify,
        (fields, rows): (&[Field], &[Batch]),
        matches: &[(RowId, Place)],
    ) {
        let row = |(_, place): &(RowId, Place)| row_at(fields, rows, *place);
        if matches.chunk_by(|a, b| a.0 == b.0).any(|of_one| !of_one.iter().map(row).all_equal()) {
            self.doubts.blame(Doubt::OpenOutcome, "a row with unequal matches in FROM or USING");
        }
        if modify.returns_all_joined {
            self.output_doubts.blame(Doubt::PostgresWay, "RETURNING * with FROM or USING");
        }
        self.doubts.note(Doubt::ReadsChangedTable, modify.rows.reads_target && matches.len() > 1);
        self.output_doubts
            .note(Doubt::ReadsChangedTable, modify.returning_reads_target && !matches.is_empty());

        let Some(assigned) = &modify.assigned else { return };
        self.output_doubts
            .note(Doubt::RepeatedMatch, matches.windows(2).any(|pair| pair[0].0 == pair[1].0));
        self.note_values(rows);
        let target = self.target;
        for key in target.memory().keys().iter().filter(|key| key.has_any(assigned)) {
            let takes_anothers = |&(id, (at, row)): &(RowId, Place)| {
                let values = key.of(target.fields(), &rows[at], row);
                let holder = values.and_then(|values| key.find(&values));
                let moves = |holder| matches.binary_search_by_key(&holder, |(id, _)| *id).is_ok();
                holder.is_some_and(|holder| holder != id && moves(holder))
            };
            self.doubts.note(Doubt::MidwayConflict, matches.iter().any(takes_anothers));
        }
    }

    pub(super) fn note_proposed(&mut self, insert: &Insert, proposed: &[Batch]) {
        self.note_values(proposed);
        let returning = insert.returning.as_ref().filter(|_| !proposed.is_empty());
        self.output_doubts
            .note(Doubt::ReadsChangedTable, returning.is_some_and(|stage| stage.reads_target));
        let Some(on) = &insert.on_conflict else { return };
        let (fields, keys) = (self.target.fields(), self.target.memory().keys());
        let holder = |key: &Key, (at, row): Place| key.find(&key.of(fields, &proposed[at], row)?);
        for other in (0..keys.len()).filter(|at| !on.keys.contains(at)).map(|at| &keys[at]) {
            let has_two_rivals = |place| {
                let rivals = holder(&keys[on.keys[0]], place).zip(holder(other, place));
                rivals.is_some_and(|(named, other)| named != other)
            };
            let mut values =
                places(proposed).filter_map(|(at, row)| other.of(fields, &proposed[at], row));
            let conflicts = places(proposed).any(has_two_rivals) || !values.all_unique();
            self.doubts.note(Doubt::SecondConflict, conflicts);
        }
        for key in on.keys.iter().map(|at| &keys[*at]) {
            let keyed = |(at, row)| Some((key.of(fields, &proposed[at], row)?, (at, row)));
            let groups = places(proposed).filter_map(keyed).into_group_map();
            for rivals in groups.values().filter(|rivals| rivals.len() > 1) {
                self.doubts.note(Doubt::RowHitTwice, on.update.is_some());
                if !rivals.iter().map(|place| row_at(fields, proposed, *place)).all_equal() {
                    self.note_order(on);
                }
            }
        }
    }

    /// `updated` has what DO UPDATE makes of some proposed rows' rivals, and those rows' turns.
    pub(super) fn note_updated(&mut self, on: &OnConflict, proposed: &[Batch], updated: &[Batch]) {
        let Some(upsert) = &on.update else { return };
        self.note_values(updated);
        let turns = places(proposed).collect_vec();
        self.doubts.note(Doubt::ReadsChangedTable, upsert.rows.reads_target && turns.len() > 1);
        let (fields, memory) = (self.target.fields(), self.target.memory());
        let watched = &memory.keys()[on.keys[0]];
        // Two turns get in each other's way if one takes or leaves a value that the other has.
        let interferes = |key: &Key| {
            let mut turn_of = HashMap::new();
            let mut is_anothers = |turn: usize, batch: &Batch, row| {
                let values = key.of(fields, batch, row);
                values.is_some_and(|values| *turn_of.entry(values).or_insert(turn) != turn)
            };
            for (turn, &(at, row)) in turns.iter().enumerate() {
                is_anothers(turn, &proposed[at], row);
            }
            places(updated).any(|(at, row)| {
                let turn = number(updated, fields.len(), (at, row)) as usize;
                let values = watched.of(fields, &proposed[turns[turn].0], turns[turn].1);
                let old =
                    values.and_then(|values| watched.find(&values)).map(|id| memory.with_id(id));
                is_anothers(turn, &updated[at], row)
                    || old.is_some_and(|old| is_anothers(turn, &old, 0))
            })
        };
        if memory.keys().iter().filter(|key| key.has_any(&upsert.assigned)).any(interferes) {
            self.doubts.note(Doubt::RowHitTwice, true);
            self.doubts.blame(Doubt::OpenOutcome, "keys that DO UPDATE moves past each other");
        }
    }

    fn note_order(&mut self, on: &OnConflict) {
        match on.rows_are_listed {
            true => self.doubts.note(Doubt::ValuesOrder, true),
            false => self.doubts.blame(Doubt::OpenOutcome, "ON CONFLICT among unequal new rows"),
        }
    }

    /// The first columns of these rows are about to be stored.
    fn note_values(&mut self, rows: &[Batch]) {
        let mut primary = self.target.memory().primary_key.iter().cartesian_product(rows);
        // SQLite stores it, or a number of its own choice.
        if primary.any(|(at, batch)| batch.arrays[*at].null_count() > 0) {
            self.doubts.blame(Doubt::PostgresWay, "a NULL in a primary key");
        }
    }

    /// Passes on the result of holding rows against the table's constraints.
    pub(super) fn checked<T>(&mut self, result: Result<T>) -> Result<T> {
        if result.is_err() {
            self.doubts.note(Doubt::Constraint, true);
            if !self.table.max_lengths.is_empty() {
                self.doubts.blame(Doubt::OwnWay, "a text too long for its column");
            }
        }
        result
    }
}

fn row_at(fields: &[Field], rows: &[Batch], (at, row): Place) -> Vec<Value> {
    rows[at].row(fields.iter().map(|field| field.ty), row)
}
