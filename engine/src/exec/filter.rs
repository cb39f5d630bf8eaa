//! Keeps the rows that satisfy some conditions.

use super::scalar::Predicate;
use super::sieve::Sieves;
use super::stream::{Rows, through};
use super::{Node, Operator, Run, list};
use crate::error::Result;
use crate::plan::{Column, ColumnSet, Expr, Names, Tree};
use crate::types::arrays::Batch;

pub fn node(input: Node, conditions: &[Expr], needed: &ColumnSet) -> Result<Node> {
    let predicate = Predicate::compile(conditions, &input.columns)?;
    let (kept, columns) = needed_of(&input.columns, needed);
    Ok(Node::new(columns, Filter { input, conditions: conditions.to_vec(), predicate, kept }))
}

/// The columns of a layout that are needed, and their positions in it.
pub fn needed_of(layout: &[Column], needed: &ColumnSet) -> (Vec<usize>, Vec<Column>) {
    layout.iter().copied().enumerate().filter(|(_, column)| needed.contains(*column)).unzip()
}

struct Filter {
    input: Node,
    conditions: Vec<Expr>,
    predicate: Predicate,
    kept: Vec<usize>,
}

impl Operator for Filter {
    fn open<'a>(&'a self, run: &'a Run, sieves: &Sieves) -> Result<Rows<'a>> {
        let input = self.input.open_sieved(run, sieves)?;
        let size = input.size().div_ceil(3);
        let filter = |batch: Batch| batch.pick(&self.kept).filter(&self.predicate.select(&batch)?);
        Ok(through(input, size, filter))
    }

    fn tree(&self, names: &Names) -> Tree {
        let conditions = list(&self.conditions, |condition| names.show_expr(condition));
        self.input.under(format!("Filter {conditions}"), names)
    }
}
