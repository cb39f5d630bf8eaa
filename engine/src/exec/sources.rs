//! The leaves of a plan: tables in memory, constant rows and series.

use std::sync::Arc;

use arrow::array::Int64Array;

use super::sieve::{Sieves, sifted};
use super::stream::{Flow, Rows, Sink, Stream, held};
use super::{Node, Operator, Run, list, parquet};
use crate::catalog::Source;
use crate::error::Result;
use crate::plan::{Column, ColumnSet, Names, Scan, Selection, Series, Tree};
use crate::types::Value;
use crate::types::arrays::Batch;

pub fn scan(scan: &Scan, needed: &ColumnSet) -> Result<Node> {
    let (positions, columns): (Vec<usize>, Vec<Column>) =
        scan.columns.iter().copied().filter(|(_, column)| needed.contains(*column)).unzip();
    match &scan.table.source {
        Source::Memory(table) => {
            let batches = table.batches().iter().map(|batch| batch.pick(&positions)).collect();
            Ok(Constant::node(Some(scan.table.name.clone()), columns, batches))
        }
        Source::Parquet(table) => {
            Ok(parquet::scan(&Selection { table, scan, conditions: &[], items: &[] }, needed))
        }
    }
}

pub fn values(columns: &[Column], rows: &[Vec<Value>]) -> Node {
    let batch = Batch::from_rows(columns.iter().map(|column| column.ty), rows);
    Constant::node(None, columns.to_vec(), vec![batch])
}

/// Rows that are in memory before the query runs.
struct Constant {
    table: Option<Arc<str>>,
    columns: Vec<Column>,
    batches: Vec<Batch>,
}

impl Constant {
    fn node(table: Option<Arc<str>>, columns: Vec<Column>, batches: Vec<Batch>) -> Node {
        Node::new(columns.clone(), Constant { table, columns, batches })
    }
}

impl Operator for Constant {
    fn open<'a>(&'a self, _: &'a Run, sieves: &Sieves) -> Result<Rows<'a>> {
        Ok(sifted(held(self.batches.iter().cloned()), &self.columns, sieves))
    }

    fn tree(&self, names: &Names) -> Tree {
        let columns = list(&self.columns, |column| names.show_column(*column));
        let label = match &self.table {
            Some(table) => format!("MemoryScan {table} {columns}"),
            None => {
                let rows: usize = self.batches.iter().map(|batch| batch.rows).sum();
                format!("Values {columns} rows={rows}")
            }
        };
        Tree { label, children: Vec::new() }
    }
}

pub fn series(series: Series) -> Node {
    Node::new(vec![series.column], series)
}

impl Operator for Series {
    fn open<'a>(&'a self, _: &'a Run, _: &Sieves) -> Result<Rows<'a>> {
        Ok(Box::new(*self))
    }

    fn tree(&self, names: &Names) -> Tree {
        Tree::new(names.show_series(self), Vec::new())
    }
}

impl Stream for Series {
    fn morsels(&self) -> usize {
        self.rows.div_ceil(Batch::ROWS)
    }

    fn size(&self) -> usize {
        self.rows
    }

    fn read(&self, morsel: usize, sink: &mut Sink) -> Flow {
        let positions = morsel * Batch::ROWS..self.rows.min((morsel + 1) * Batch::ROWS);
        let numbers = Int64Array::from_iter_values(positions.clone().map(|at| self.at(at)));
        sink(Batch { arrays: vec![Arc::new(numbers)], rows: positions.len() })
    }

    fn is_known_empty(&self) -> bool {
        self.rows == 0
    }
}
