//! Computes columns.

use super::scalar::Scalar;
use super::sieve::{Sieves, passed_on};
use super::stream::{Rows, through};
use super::{Node, Operator, Run, list};
use crate::error::Result;
use crate::plan::{Column, Expr, Names, Tree};
use crate::types::arrays::Batch;

pub fn node(input: Node, items: &[(Column, Expr)]) -> Result<Node> {
    let scalars = Scalar::compile_all(items.iter().map(|(_, expr)| expr), &input.columns)?;
    let columns = items.iter().map(|(column, _)| *column).collect();
    Ok(Node::new(columns, Project { input, items: items.to_vec(), scalars }))
}

struct Project {
    input: Node,
    items: Vec<(Column, Expr)>,
    scalars: Vec<Scalar>,
}

impl Operator for Project {
    fn open<'a>(&'a self, run: &'a Run, sieves: &Sieves) -> Result<Rows<'a>> {
        let source = |column| self.items.iter().find(|(own, _)| *own == column)?.1.as_column();
        let input = self.input.open_sieved(run, &passed_on(sieves, source))?;
        let size = input.size();
        Ok(through(input, size, |batch: Batch| Scalar::evaluate_all(&self.scalars, &batch)))
    }

    fn tree(&self, names: &Names) -> Tree {
        let items = list(&self.items, |(column, expr)| match expr.as_column() {
            Some(passed) if passed == *column => names.show_column(passed),
            _ => format!("{} AS {}", names.show_expr(expr), names.show_column(*column)),
        });
        self.input.under(format!("Project {items}"), names)
    }
}
