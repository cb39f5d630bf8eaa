//! Reads Parquet tables: each row group is skipped, answered from its footer, or scanned.

mod aggregate;
mod answer;
mod proof;
mod report;
mod scan;
mod select;

use std::sync::Arc;

use rayon::prelude::*;

use self::proof::Known;
use super::{Node, list};
use crate::error::Result;
use crate::plan::{Column, ColumnSet, Expr, Footers, Names, Op, Plan, Selection};
use crate::storage::parquet::{PARALLEL_FOOTERS, ParquetTable, RowGroupId, Trust};

pub fn scan(selection: &Selection, needed: &ColumnSet) -> Node {
    scan::node(Input::new(selection), needed)
}

/// The one operator for a Parquet scan and the filter or aggregate above it, if the plan is that.
pub fn node(plan: &Plan, needed: &ColumnSet) -> Option<Node> {
    let (input, keys, calls) = match plan.op() {
        Op::ScalarAggregate { input, calls } => (input, None, calls),
        Op::Aggregate { input, keys, calls } => (input, Some(&keys[..]), calls),
        Op::Filter { .. } => return Some(scan(&plan.as_selection()?, needed)),
        _ => return None,
    };
    let selection = input.as_selection()?;
    let Footers::Answer(trust) = selection.scan.footers else { return None };
    Some(aggregate::node(&selection, keys, calls, trust))
}

/// A Parquet table, and the conditions on its rows.
struct Input {
    name: Arc<str>,
    table: ParquetTable,
    /// Each column with its position in the table.
    columns: Vec<(usize, Column)>,
    conditions: Vec<Expr>,
    /// `None` if no statistic may be used.
    trust: Option<Trust>,
}

impl Input {
    fn new(Selection { table, scan, conditions, .. }: &Selection) -> Input {
        Input {
            name: scan.table.name.clone(),
            table: ParquetTable::clone(table),
            columns: scan.columns.clone(),
            conditions: conditions.to_vec(),
            trust: match scan.footers {
                Footers::Unused => None,
                Footers::Skip(trust) | Footers::Answer(trust) => Some(trust),
            },
        }
    }

    /// The columns in that set, and their positions in the table.
    fn among(&self, wanted: &ColumnSet) -> (Vec<usize>, Vec<Column>) {
        self.columns.iter().copied().filter(|(_, column)| wanted.contains(*column)).unzip()
    }

    /// Shows `decide` what each row group's footer proves about those columns.
    fn survey<T: Send>(
        &self,
        wanted: &ColumnSet,
        trust: Trust,
        decide: impl Fn(&Known) -> T + Sync,
    ) -> Result<Vec<(RowGroupId, T)>> {
        let (positions, columns) = self.among(wanted);
        let one = |&group: &RowGroupId| {
            let facts = self.table.facts(group, &positions, trust)?;
            let known = Known { rows: self.table.rows_in(group), columns: &columns, facts, trust };
            Ok((group, decide(&known)))
        };
        let groups: Vec<_> = self.table.row_groups().collect();
        if groups.len() <= 2 * PARALLEL_FOOTERS {
            return groups.iter().map(one).collect();
        }
        // Collected in two steps so that, of several bad files, the first is always the one named.
        let decided: Vec<_> = groups.par_iter().with_min_len(PARALLEL_FOOTERS).map(one).collect();
        decided.into_iter().collect()
    }

    /// ` filter=[…]`, or nothing.
    fn show_filter(&self, names: &Names) -> String {
        match &self.conditions[..] {
            [] => String::new(),
            all => format!(" filter={}", list(all, |condition| names.show_expr(condition))),
        }
    }
}

fn columns_of<'a>(exprs: impl IntoIterator<Item = &'a Expr>) -> ColumnSet {
    let mut columns = ColumnSet::default();
    exprs.into_iter().for_each(|expr| expr.add_columns_to(&mut columns));
    columns
}
