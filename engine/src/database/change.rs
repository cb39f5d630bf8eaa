//! Stores the rows that INSERT, UPDATE and DELETE computed.

use std::sync::Arc;

use arrow::array::AsArray;

use super::{Database, Executor};
use crate::bind::change::{Change, ChangeKind};
use crate::catalog::{Relation, Source, Table};
use crate::error::{Error, Result};
use crate::storage::memory::MemoryTable;
use crate::types::Field;

impl Database {
    /// Gives the number of rows inserted, updated or deleted.
    pub(super) fn change(
        &mut self,
        Change { table, kind, rows }: Change,
        executor: Executor,
    ) -> Result<usize> {
        let mut batches = self.run(rows, executor)?.batches;
        let count: usize = batches.iter().map(|batch| batch.rows).sum();
        let (fields, memory) = self.memory_table(&table)?;
        match kind {
            ChangeKind::Insert => memory.insert(fields, batches).map(|()| count),
            ChangeKind::Delete => {
                let deleted = memory.rows() - count;
                memory.replace(fields, batches).map(|()| deleted)
            }
            ChangeKind::Update => {
                let chosen = batches.iter_mut().filter_map(|batch| batch.arrays.pop());
                let updated = chosen.map(|chosen| chosen.as_boolean().true_count()).sum();
                memory.replace(fields, batches).map(|()| updated)
            }
        }
    }

    /// A table that the binder found to be in memory. It is copied only if a plan still reads it.
    pub(super) fn memory_table(&mut self, name: &str) -> Result<(&[Field], &mut MemoryTable)> {
        if let Some(Relation::Table(table)) = self.catalog.relations.get_mut(name)
            && let Table { fields, source: Source::Memory(memory), .. } = Arc::make_mut(table)
        {
            return Ok((fields, memory));
        }
        Err(Error::internal(format!("{name} is not a table in memory")))
    }
}
