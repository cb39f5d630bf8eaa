//! Reads Parquet tables, a row group to a morsel.

use std::sync::Arc;

use super::stream::{Flow, Rows, Sink, Stream};
use super::{Node, Operator, Run, list};
use crate::error::Result;
use crate::plan::{Column, Names, Tree};
use crate::storage::parquet::{ParquetTable, RowGroupId};

pub fn scan(
    name: Arc<str>,
    table: &ParquetTable,
    positions: Vec<usize>,
    columns: Vec<Column>,
) -> Node {
    let (table, groups) = (table.clone(), table.row_groups().collect());
    Node::new(columns.clone(), ParquetScan { name, table, groups, positions, columns })
}

struct ParquetScan {
    name: Arc<str>,
    table: ParquetTable,
    groups: Vec<RowGroupId>,
    positions: Vec<usize>,
    columns: Vec<Column>,
}

impl Operator for ParquetScan {
    fn open<'a>(&'a self, _: &'a Run) -> Result<Rows<'a>> {
        Ok(Box::new(self))
    }

    fn tree(&self, names: &Names) -> Tree {
        let columns = list(&self.columns, |column| names.show_column(*column));
        Tree { label: format!("ParquetScan {} {columns}", self.name), children: Vec::new() }
    }
}

impl Stream for &ParquetScan {
    fn morsels(&self) -> usize {
        self.groups.len()
    }

    fn size(&self) -> usize {
        self.table.rows() as usize
    }

    fn read(&self, morsel: usize, sink: &mut Sink) -> Flow {
        self.table.scan(self.groups[morsel], &self.positions)?.try_for_each(|batch| sink(batch?))
    }
}
