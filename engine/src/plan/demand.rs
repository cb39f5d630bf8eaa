//! Which of a query's expressions every engine has to evaluate, so that their errors are due.
//!
//! Anywhere else an engine may prove that no value would matter, as DuckDB does from its
//! statistics, and never run the expression. Or it may run it for a row that we drop first.

use super::{Column, ColumnSet, Expr, Op, Plan, Subquery};

#[derive(Default)]
pub struct Demand<'a> {
    /// The expressions that give a column of the result.
    results: Vec<&'a Expr>,
    /// The only condition on the only table.
    filter: Option<&'a Expr>,
}

impl<'a> Demand<'a> {
    pub fn of(mut plan: &'a Plan, output: &[Column]) -> Self {
        let mut needed: ColumnSet = output.iter().copied().collect();
        let mut demand = Demand::default();
        loop {
            plan = match plan.op() {
                Op::Sort { input, .. } => input,
                Op::Project { input, items } => {
                    let used = items.iter().filter(|(column, _)| needed.contains(*column));
                    let exprs: Vec<&Expr> = used.map(|(_, expr)| expr).collect();
                    needed = exprs.iter().filter_map(|expr| expr.as_column()).collect();
                    demand.results.extend(exprs);
                    input
                }
                Op::Filter { input, conditions } if matches!(input.op(), Op::Scan(_)) => {
                    demand.filter = conditions.first().filter(|_| conditions.len() == 1);
                    return demand;
                }
                _ => return demand,
            }
        }
    }

    /// Whether our own engine has to evaluate this expression of an operator.
    pub fn binds_us(&self, expr: &Expr) -> bool {
        self.binds_all(expr) || self.filter.is_some_and(|filter| std::ptr::eq(filter, expr))
    }

    /// Whether every engine has to evaluate this very expression, be it a part of a larger one.
    pub fn binds_all(&self, expr: &Expr) -> bool {
        self.results.iter().any(|result| std::ptr::eq(*result, expr))
    }

    /// Whether engines may differ, on some data, on whether a scalar subquery meets a second row.
    pub fn leaves_a_second_row_open(&self, query: &Plan) -> bool {
        let is_open = |expr: &Expr| match expr {
            Expr::Subquery(Subquery::Scalar(_), rows) => {
                !self.binds_all(expr) && !rows.matches_at_most_once(&[])
            }
            _ => false,
        };
        query.contains(&mut |plan| {
            let mut open = false;
            plan.for_each_expr(|expr| open |= expr.contains(&mut |part| is_open(part)));
            open
        })
    }
}
