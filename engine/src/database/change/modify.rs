//! UPDATE and DELETE.

use itertools::Itertools;

use super::{Changing, count, number, pick, places};
use crate::bind::change::Modify;
use crate::database::{Executor, Output};
use crate::error::Result;
use crate::storage::memory::{Key, RowId};
use crate::types::Value;
use crate::types::arrays::Batch;

impl Changing<'_> {
    pub(super) fn modify(&mut self, modify: &Modify) -> Result<Output> {
        let fields = self.target.fields();
        let output = self.run(modify.rows.over(self.candidates(&modify.pinned)))?;
        let matches = &output.batches;
        let id_column = if modify.assigned.is_some() { fields.len() } else { 0 };
        self.allow_rewriting(count(matches), id_column)?;
        let mut changes =
            places(matches).map(|place| (number(matches, id_column, place), place)).collect_vec();
        changes.sort_unstable();
        if self.notes_doubts() {
            self.note_matches(modify, (output.fields(), matches), &changes);
        }
        // A row that has several matches in FROM changes once.
        changes.dedup_by_key(|(id, _)| *id);
        let stored = match &modify.assigned {
            Some(assigned) => self.table.update(fields, assigned, &changes, matches),
            None => self.table.delete(fields, &changes.iter().map(|(id, _)| *id).collect_vec()),
        };
        self.checked(stored)?;

        let returned = id_column + 1..output.fields().len();
        if returned.is_empty() {
            return Ok(Output::changed(changes.len()));
        }
        let chosen = changes.iter().map(|(_, place)| *place).sorted_unstable().collect_vec();
        let rows = matches.iter().map(|batch| batch.select(returned.clone())).collect_vec();
        let fields = output.fields()[returned].to_vec();
        Ok(Output::of(fields, pick(&rows, &chosen)?).having_changed(changes.len()))
    }

    /// The rows that WHERE may choose, with their ids. The reference interpreter uses no key.
    fn candidates(&self, pinned: &[(usize, Vec<Value>)]) -> Vec<Batch> {
        let keys = self.table.keys().iter().filter(|_| self.executor == Executor::Optimized);
        match keys.into_iter().find_map(|key| look_up(key, pinned)) {
            Some(ids) => ids.into_iter().map(|id| self.table.with_id(id)).collect(),
            None => self.table.with_ids(),
        }
    }
}

/// The rows that have those values, if the key can tell in a few steps.
fn look_up(key: &Key, pinned: &[(usize, Vec<Value>)]) -> Option<Vec<RowId>> {
    const MOST_STEPS: usize = 1_000;
    let values = |at: &usize| pinned.iter().find(|(column, _)| column == at).map(|(_, all)| all);
    let choices: Vec<_> = key.positions.iter().map(values).collect::<Option<_>>()?;
    let steps = choices.iter().try_fold(1_usize, |steps, all| steps.checked_mul(all.len()))?;
    let tuples = choices.into_iter().map(|all| all.iter().cloned()).multi_cartesian_product();
    (steps <= MOST_STEPS)
        .then(|| tuples.filter_map(|tuple| key.find(&tuple)).sorted().dedup().collect())
}
