//! The tables, views and indexes of a database.

use std::collections::BTreeMap;
use std::sync::Arc;

use sqlparser::ast;

use crate::error::Result;
use crate::storage::memory::MemoryTable;
use crate::storage::parquet::ParquetTable;
use crate::types::Field;

/// A table.
#[derive(Debug, Clone)]
pub struct Table {
    pub name: Arc<str>,
    pub fields: Vec<Field>,
    pub source: Source,
}

impl Table {
    /// The positions of the primary key's columns. Empty if there is none.
    pub fn primary_key(&self) -> &[usize] {
        match &self.source {
            Source::Memory(memory) => &memory.primary_key,
            Source::Parquet(_) => &[],
        }
    }
}

/// Where a table's rows are.
#[derive(Debug, Clone)]
pub enum Source {
    Memory(MemoryTable),
    Parquet(ParquetTable),
}

impl Table {
    pub fn parquet(name: Arc<str>, files: ParquetTable) -> Table {
        Table { name, fields: files.fields(), source: Source::Parquet(files) }
    }

    /// The table as a statement that starts now must see it: files come, go and change.
    pub fn current(self: &Arc<Self>) -> Result<Arc<Table>> {
        Ok(match &self.source {
            Source::Memory(_) => self.clone(),
            Source::Parquet(files) => Arc::new(Table::parquet(self.name.clone(), files.reopen()?)),
        })
    }
}

/// A named query, bound anew at each use.
#[derive(Debug)]
pub struct View {
    pub columns: Vec<Arc<str>>,
    /// Absent only while the view is dropped, which takes a deep stack too.
    pub query: Option<ast::Query>,
    /// A bound on the depth of the query's syntax tree.
    pub stack_levels: usize,
}

impl Drop for View {
    fn drop(&mut self) {
        crate::limits::with_stack(self.stack_levels, || drop(self.query.take()));
    }
}

/// Something that FROM can name.
#[derive(Debug, Clone)]
pub enum Relation {
    Table(Arc<Table>),
    View(Arc<View>),
}

/// Everything that a database has, by name.
#[derive(Debug, Default)]
pub struct Catalog {
    pub relations: BTreeMap<Arc<str>, Relation>,
    /// Each index's table. An index speeds nothing up; a unique one is also a key of the table.
    pub indexes: BTreeMap<Arc<str>, Arc<str>>,
}
