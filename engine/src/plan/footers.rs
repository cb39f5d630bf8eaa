//! The parts of a plan that Parquet footers can help with.

use std::fmt;

use super::{Column, Expr, Op, Plan, Scan};
use crate::catalog::Source;
use crate::storage::parquet::{ParquetTable, Trust};

/// How a Parquet scan may use statistics. This changes no result, so the reference interpreter
/// takes no notice of it.
#[derive(Debug, Clone, Copy)]
pub enum Footers {
    /// It reads every row group.
    Unused,
    /// It leaves out the row groups in which no row can pass the filter above it.
    Skip(Trust),
    /// As `Skip`, and the aggregate above it takes from the footers what they prove.
    Answer(Trust),
}

impl fmt::Display for Footers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Footers::Unused => "",
            Footers::Skip(_) => " skipping row groups",
            Footers::Answer(_) => " answering from footers",
        })
    }
}

/// A Parquet scan, with the filter and then the projection above it if there are any.
pub struct Selection<'a> {
    pub table: &'a ParquetTable,
    pub scan: &'a Scan,
    pub conditions: &'a [Expr],
    pub items: &'a [(Column, Expr)],
}

impl Plan {
    pub fn as_selection(&self) -> Option<Selection<'_>> {
        let (plan, items) = match self.op() {
            Op::Project { input, items } => (input, &items[..]),
            _ => (self, &[][..]),
        };
        let (plan, conditions) = match plan.op() {
            Op::Filter { input, conditions } => (input, &conditions[..]),
            _ => (plan, &[][..]),
        };
        let Op::Scan(scan) = plan.op() else { return None };
        let Source::Parquet(table) = &scan.table.source else { return None };
        (self.outer().is_empty() && !self.is_nested()).then_some(Selection {
            table,
            scan,
            conditions,
            items,
        })
    }
}

impl Selection<'_> {
    /// An output column in terms of the scan's.
    pub fn source_of(&self, column: Column) -> Expr {
        Expr::from(column).substituted(self.items)
    }
}
