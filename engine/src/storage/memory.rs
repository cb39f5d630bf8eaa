//! Tables in memory, and their constraints.

use std::sync::Arc;

use arrow::array::Array;
use arrow::compute::concat;
use hashbrown::HashSet;
use itertools::Itertools;

use crate::error::{Error, Result};
use crate::types::arrays::{Batch, value_at};
use crate::types::{Field, Value};

/// The rows of a table, as batches. A change that breaks a constraint changes nothing.
#[derive(Debug, Clone, Default)]
pub struct MemoryTable {
    batches: Vec<Batch>,
    /// The positions of the NOT NULL columns.
    pub not_null: Vec<usize>,
    /// The positions of the primary key's columns, if there is one.
    pub primary_key: Vec<usize>,
    /// The most characters that each `VARCHAR(n)` column takes, by position.
    pub max_lengths: Vec<(usize, u64)>,
    /// The value of each column that has a DEFAULT, by position.
    pub defaults: Vec<(usize, Value)>,
    keys: Vec<Key>,
}

/// Columns in which no two rows are equal. A row with a NULL in them equals none.
#[derive(Debug, Clone)]
struct Key {
    index: Option<Arc<str>>,
    positions: Vec<usize>,
    taken: HashSet<Vec<Value>>,
}

impl Key {
    /// The values that `batches` add, or an error if one is there twice.
    fn additions(&self, fields: &[Field], batches: &[Batch]) -> Result<HashSet<Vec<Value>>> {
        let mut added = HashSet::new();
        for batch in batches {
            for row in 0..batch.rows {
                let value = |at: &usize| value_at(&batch.arrays[*at], fields[*at].ty, row);
                let key: Vec<Value> = self.positions.iter().map(value).collect();
                if key.iter().any(Value::is_null) {
                    continue;
                }
                if self.taken.contains(&key) || added.contains(&key) {
                    let names = self.positions.iter().map(|at| &fields[*at].name).join(", ");
                    let key = key.iter().join(", ");
                    return Err(Error::data(format!(
                        "duplicate key violates a UNIQUE constraint: ({names}) = ({key})"
                    )));
                }
                added.insert(key);
            }
        }
        Ok(added)
    }
}

impl MemoryTable {
    pub fn batches(&self) -> &[Batch] {
        &self.batches
    }

    pub fn rows(&self) -> usize {
        self.batches.iter().map(|batch| batch.rows).sum()
    }

    /// Makes those columns unique, for a constraint or for the named index.
    pub fn add_key(
        &mut self,
        fields: &[Field],
        positions: Vec<usize>,
        index: Option<Arc<str>>,
    ) -> Result<()> {
        let mut key = Key { index, positions, taken: HashSet::new() };
        key.taken = key.additions(fields, &self.batches)?;
        self.keys.push(key);
        Ok(())
    }

    pub fn drop_index(&mut self, index: &str) {
        self.keys.retain(|key| key.index.as_deref() != Some(index));
    }

    pub fn insert(&mut self, fields: &[Field], batches: Vec<Batch>) -> Result<()> {
        batches.iter().try_for_each(|batch| self.check_values(fields, batch))?;
        let additions: Vec<_> =
            self.keys.iter().map(|key| key.additions(fields, &batches)).try_collect()?;
        self.keys.iter_mut().zip(additions).for_each(|(key, added)| key.taken.extend(added));
        batches.into_iter().filter(|batch| batch.rows > 0).try_for_each(|batch| self.append(batch))
    }

    /// Puts other rows in the place of all the table's.
    pub fn replace(&mut self, fields: &[Field], batches: Vec<Batch>) -> Result<()> {
        let mut replacement = self.clone();
        replacement.batches.clear();
        replacement.keys.iter_mut().for_each(|key| key.taken.clear());
        replacement.insert(fields, batches)?;
        *self = replacement;
        Ok(())
    }

    fn check_values(&self, fields: &[Field], batch: &Batch) -> Result<()> {
        if let Some(at) = self.not_null.iter().find(|at| batch.arrays[**at].null_count() > 0) {
            let name = &fields[*at].name;
            return Err(Error::data(format!("NULL violates the NOT NULL constraint of {name}")));
        }
        for (at, most) in &self.max_lengths {
            let texts = arrow::array::AsArray::as_string_view(&batch.arrays[*at]);
            if texts.iter().flatten().any(|text| text.chars().count() as u64 > *most) {
                let name = &fields[*at].name;
                return Err(Error::data(format!("a value is too long for {name} VARCHAR({most})")));
            }
        }
        Ok(())
    }

    /// Merges with the last batches while they are no larger, so that inserting rows one by one
    /// copies each a logarithmic number of times.
    fn append(&mut self, mut batch: Batch) -> Result<()> {
        while let Some(last) = self
            .batches
            .pop_if(|last| last.rows <= batch.rows && last.rows + batch.rows <= Batch::ROWS)
        {
            let pairs = last.arrays.iter().zip(&batch.arrays);
            let arrays = pairs.map(|(old, new)| concat(&[old, new])).try_collect()?;
            batch = Batch { arrays, rows: last.rows + batch.rows };
        }
        self.batches.push(batch);
        Ok(())
    }
}
