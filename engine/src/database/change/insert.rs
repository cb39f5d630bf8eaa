//! INSERT, with ON CONFLICT and RETURNING.

use hashbrown::{HashMap, HashSet};
use itertools::Itertools;

use super::{Changing, count, number, pick, places};
use crate::bind::change::{Insert, OnConflict, Upsert};
use crate::database::Output;
use crate::error::{Error, Result};
use crate::storage::memory::{Key, Place, RowId};
use crate::types::arrays::Batch;
use crate::types::{Field, Type, Value};

/// The keys that ON CONFLICT watches, each with the values that the statement has written to it.
struct Watch<'a> {
    fields: &'a [Field],
    keys: Vec<(&'a Key, HashSet<Box<[Value]>>)>,
}

impl Watch<'_> {
    /// A row that was in the table before the statement, and conflicts with this one.
    fn rival(&self, batch: &Batch, row: usize) -> Option<RowId> {
        self.keys.iter().find_map(|(key, _)| key.find(&key.of(self.fields, batch, row)?))
    }

    fn conflicts_with_written(&self, batch: &Batch, row: usize) -> bool {
        self.keys.iter().any(|(key, written)| {
            key.of(self.fields, batch, row).is_some_and(|values| written.contains(&values))
        })
    }

    fn write(&mut self, batch: &Batch, row: usize) {
        for (key, written) in &mut self.keys {
            written.extend(key.of(self.fields, batch, row));
        }
    }
}

impl Changing<'_> {
    pub(super) fn insert(&mut self, insert: &Insert) -> Result<Output> {
        let proposed = self.run(insert.rows.clone())?.batches;
        if self.notes_doubts() {
            self.note_proposed(insert, &proposed);
        }
        let (mut written, new) = match &insert.on_conflict {
            Some(on_conflict) => self.resolve(on_conflict, &proposed)?,
            None => (Vec::new(), proposed),
        };
        for batch in new {
            let stored = self.table.insert(self.target.fields(), batch.clone());
            self.checked(stored)?;
            self.allow(self.table.bytes())?;
            written.push(batch);
        }
        let changed = count(&written);
        match &insert.returning {
            Some(returning) => Ok(self.run(returning.over(written))?.having_changed(changed)),
            None => Ok(Output::changed(changed)),
        }
    }

    /// Takes the proposed rows one by one, as PostgreSQL does, and updates the rows that they
    /// conflict with. Gives those as they now are, and the rows that are left to insert.
    fn resolve(&mut self, on: &OnConflict, proposed: &[Batch]) -> Result<(Vec<Batch>, Vec<Batch>)> {
        let (fields, keys) = (self.target.fields(), self.target.memory().keys());
        self.checked(proposed.iter().try_for_each(|batch| self.table.check_values(fields, batch)))?;
        self.allow_rewriting(count(proposed), fields.len())?;
        let keys = on.keys.iter().map(|at| (&keys[*at], HashSet::new())).collect();
        let mut watch = Watch { fields, keys };
        let updated = match &on.update {
            Some(upsert) => self.updated_rivals(upsert, &watch, proposed)?,
            None => Vec::new(),
        };
        if self.notes_doubts() {
            self.note_updated(on, proposed, &updated);
        }
        let updated_by: HashMap<i64, Place> =
            places(&updated).map(|place| (number(&updated, fields.len(), place), place)).collect();

        let (mut changes, mut new) = (HashMap::new(), Vec::new());
        for (turn, (at, row)) in (0..).zip(places(proposed)) {
            if watch.conflicts_with_written(&proposed[at], row) {
                if on.update.is_some() {
                    return Err(Error::data("ON CONFLICT DO UPDATE reaches a row a second time"));
                }
                continue;
            }
            // A rival that was updated and is not met among the written rows has left its key.
            match watch.rival(&proposed[at], row).filter(|id| !changes.contains_key(id)) {
                None => {
                    watch.write(&proposed[at], row);
                    new.push((at, row));
                }
                Some(id) => {
                    if let Some(&(at, row)) = updated_by.get(&turn) {
                        watch.write(&updated[at], row);
                        changes.insert(id, (at, row));
                    }
                }
            }
        }

        let changes = changes.into_iter().sorted_unstable().collect_vec();
        if let Some(upsert) = &on.update {
            let stored = self.table.update(fields, &upsert.assigned, &changes, &updated);
            self.checked(stored)?;
        }
        let chosen = changes.iter().map(|(_, place)| *place).sorted_unstable().collect_vec();
        let updated = updated.iter().map(|batch| batch.select(0..fields.len())).collect_vec();
        Ok((pick(&updated, &chosen)?, pick(proposed, &new)?))
    }

    /// What DO UPDATE makes of each proposed row's rival, with that row's turn as one more column.
    fn updated_rivals(
        &mut self,
        upsert: &Upsert,
        watch: &Watch,
        proposed: &[Batch],
    ) -> Result<Vec<Batch>> {
        let types = || watch.fields.iter().map(|field| field.ty);
        let pair = |(turn, (at, row)): (i64, Place)| {
            let rival = self.table.row(watch.fields, watch.rival(&proposed[at], row)?);
            Some([rival, proposed[at].row(types(), row), vec![Value::Integer(turn)]].concat())
        };
        let batch = |pairs: Vec<Vec<Value>>| {
            Batch::from_rows(types().chain(types()).chain([Type::Integer]), &pairs)
        };
        let pairs = (0..).zip(places(proposed)).filter_map(pair).chunks(Batch::ROWS);
        let batches = pairs.into_iter().map(|pairs| batch(pairs.collect())).collect();
        drop(pairs);
        Ok(self.run(upsert.rows.over(batches))?.batches)
    }
}
