//! Tables in memory, and their constraints.

mod chunk;
mod key;

use std::sync::Arc;

use arrow::array::{Array, AsArray};
use arrow::compute::interleave;
use itertools::Itertools;

use self::chunk::Chunk;
pub use self::key::Key;
use crate::error::{Error, Result};
use crate::types::arrays::Batch;
use crate::types::{Field, Value};

/// What tells a row from the others of its table, for as long as it is there.
pub type RowId = i64;

/// Where a row is among some batches: which batch, and which row of it.
pub type Place = (usize, usize);

/// The rows of a table. A clone shares them, so a change is made to a clone, which is dropped if
/// the change fails.
#[derive(Debug, Clone, Default)]
pub struct MemoryTable {
    /// In the order of their ids, and none empty.
    chunks: Vec<Arc<Chunk>>,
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

impl MemoryTable {
    /// A table without constraints that is only read.
    pub fn of(batches: Vec<Batch>) -> MemoryTable {
        let chunks = batches.into_iter().map(|batch| Arc::new(Chunk::borrowed(batch))).collect();
        MemoryTable { chunks, ..MemoryTable::default() }
    }

    pub fn batches(&self) -> Vec<&Batch> {
        self.chunks.iter().map(|chunk| &chunk.batch).collect()
    }

    pub fn rows(&self) -> usize {
        self.chunks.iter().map(|chunk| chunk.batch.rows).sum()
    }

    /// Roughly what the rows and the keys take.
    pub fn bytes(&self) -> usize {
        let keys = self.keys.iter().map(Key::bytes);
        self.chunks.iter().map(|chunk| chunk.bytes).chain(keys).sum()
    }

    /// All the rows, with their ids as one more column.
    pub fn with_ids(&self) -> Vec<Batch> {
        self.chunks.iter().map(|chunk| chunk.with_ids(0..chunk.batch.rows)).collect()
    }

    /// One row, with its id as one more column.
    pub fn with_id(&self, id: RowId) -> Batch {
        let (chunk, row) = self.place(id);
        self.chunks[chunk].with_ids(row..row + 1)
    }

    pub fn row(&self, fields: &[Field], id: RowId) -> Vec<Value> {
        let (chunk, row) = self.place(id);
        self.chunks[chunk].batch.row(fields.iter().map(|field| field.ty), row)
    }

    fn place(&self, id: RowId) -> Place {
        let chunk = self.chunks.partition_point(|chunk| chunk.end() <= id);
        (chunk, self.chunks[chunk].position(id))
    }

    pub fn keys(&self) -> &[Key] {
        &self.keys
    }

    /// Makes the columns of that empty key unique.
    pub fn add_key(&mut self, fields: &[Field], mut key: Key) -> Result<()> {
        for chunk in &self.chunks {
            for row in 0..chunk.batch.rows {
                key.add(fields, &chunk.batch, row, chunk.id(row))?;
            }
        }
        self.keys.push(key);
        Ok(())
    }

    pub fn drop_index(&mut self, index: &str) {
        self.keys.retain(|key| key.index.as_deref() != Some(index));
    }

    pub fn insert(&mut self, fields: &[Field], batch: Batch) -> Result<()> {
        if batch.rows == 0 {
            return Ok(());
        }
        self.check_values(fields, &batch)?;
        let first = self.chunks.last().map_or(0, |last| last.end());
        for key in &mut self.keys {
            (0..batch.rows)
                .zip(first..)
                .try_for_each(|(row, id)| key.add(fields, &batch, row, id))?;
        }
        for start in (0..batch.rows).step_by(Batch::ROWS) {
            let rows = start..batch.rows.min(start + Batch::ROWS);
            let mut chunk = Chunk::new(first + start as RowId, chunk::slice(&batch, rows));
            // So that inserting rows one by one copies each a logarithmic number of times.
            while let Some(last) = self.chunks.pop_if(|last| last.is_worth_joining(&chunk)) {
                chunk = last.joined(&chunk)?;
            }
            self.chunks.push(Arc::new(chunk));
        }
        Ok(())
    }

    /// Gives each row of `changes`, which are in order and name no row twice, the values at its
    /// place in `new`. Only the `assigned` columns differ. Keys are checked when all have moved.
    pub fn update(
        &mut self,
        fields: &[Field],
        assigned: &[usize],
        changes: &[(RowId, Place)],
        new: &[Batch],
    ) -> Result<()> {
        let is_assigned = |key: &Key| key.has_any(assigned);
        self.release_keys(fields, changes.iter().map(|(id, _)| *id), is_assigned);
        for key in self.keys.iter_mut().filter(|key| is_assigned(key)) {
            changes.iter().try_for_each(|&(id, (at, row))| key.add(fields, &new[at], row, id))?;
        }
        let mut rest = changes;
        while let Some(&(id, _)) = rest.first() {
            let at = self.place(id).0;
            let chunk = &self.chunks[at];
            let here;
            (here, rest) = rest.split_at(rest.partition_point(|(id, _)| *id < chunk.end()));
            let (ids, places): (Vec<RowId>, Vec<Place>) = here.iter().copied().unzip();
            let column = |column: usize| {
                interleave(&new.iter().map(|batch| &*batch.arrays[column]).collect_vec(), &places)
            };
            let rows =
                Batch { arrays: (0..fields.len()).map(column).try_collect()?, rows: ids.len() };
            self.check_values(fields, &rows)?;
            self.chunks[at] = Arc::new(chunk.updated(&ids, assigned, &rows)?);
        }
        Ok(())
    }

    /// Removes those rows, which are in order.
    pub fn delete(&mut self, fields: &[Field], ids: &[RowId]) -> Result<()> {
        self.release_keys(fields, ids.iter().copied(), |_| true);
        let mut rest = ids;
        for chunk in &mut self.chunks {
            let here;
            (here, rest) = rest.split_at(rest.partition_point(|id| *id < chunk.end()));
            if !here.is_empty() {
                *chunk = Arc::new(chunk.without(here)?);
            }
        }
        self.chunks.retain(|chunk| chunk.batch.rows > 0);
        Ok(())
    }

    fn release_keys(
        &mut self,
        fields: &[Field],
        ids: impl Iterator<Item = RowId> + Clone,
        is_chosen: impl Fn(&Key) -> bool,
    ) {
        let mut keys = std::mem::take(&mut self.keys);
        for key in keys.iter_mut().filter(|key| is_chosen(key)) {
            for (chunk, row) in ids.clone().map(|id| self.place(id)) {
                key.remove(fields, &self.chunks[chunk].batch, row);
            }
        }
        self.keys = keys;
    }

    /// Checks the constraints that concern each row by itself.
    pub fn check_values(&self, fields: &[Field], batch: &Batch) -> Result<()> {
        if let Some(at) = self.not_null.iter().find(|at| batch.arrays[**at].null_count() > 0) {
            let name = &fields[*at].name;
            return Err(Error::data(format!("NULL violates the NOT NULL constraint of {name}")));
        }
        for (at, most) in &self.max_lengths {
            let texts = batch.arrays[*at].as_string_view();
            if texts.iter().flatten().any(|text| text.chars().count() as u64 > *most) {
                let name = &fields[*at].name;
                return Err(Error::data(format!("a value is too long for {name} VARCHAR({most})")));
            }
        }
        Ok(())
    }
}
