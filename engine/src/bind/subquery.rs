//! Subqueries in expressions.

use sqlparser::ast;

use super::expr::{Once, not_if};
use super::{Binder, Output, operator, signature, unnested, unsupported};
use crate::error::{Error, Result};
use crate::functions::scalar::composite::ANY_OF;
use crate::limits;
use crate::plan::{Comparison, Expr, Op, Plan, Subquery};

impl Binder<'_> {
    fn subquery(&mut self, query: &ast::Query) -> Result<Output> {
        self.subqueries += 1;
        if self.subqueries > limits::SUBQUERIES {
            let most = limits::SUBQUERIES;
            return Err(Error::limit(format!(
                "the query has more than the limit of {most} subqueries"
            )));
        }
        self.query(query)
    }

    pub(super) fn scalar_subquery(&mut self, query: &ast::Query) -> Result<Expr> {
        let Output { plan, columns } = self.subquery(query)?;
        self.last_scalar_name = columns.first().map(|(name, _)| name.clone());
        match columns[..] {
            [(_, column)] => Ok(Expr::Subquery(Subquery::Scalar(column), plan)),
            _ => Err(Error::invalid(format!(
                "a scalar subquery needs one column, not {}",
                columns.len()
            ))),
        }
    }

    /// `(a, b) < (SELECT x, y …)`, which is NULL if there is no row.
    pub(super) fn compare_with_only_row(
        &mut self,
        op: Comparison,
        fields: Vec<Expr>,
        query: &ast::Query,
    ) -> Result<Expr> {
        let mut once = Once::default();
        let fields =
            fields.into_iter().map(|field| self.evaluated_once(field, &mut once)).collect();
        let Output { plan, columns } = self.subquery(query)?;
        let row = columns.into_iter().map(|(_, column)| column.into()).collect();
        let row = self.compared(row);
        let test = self.compare_rows(op, fields, row)?;
        let result = self.names.column("test", test.ty());
        Ok(once
            .around(Expr::Subquery(Subquery::Scalar(result), plan.project(vec![(result, test)]))))
    }

    pub(super) fn exists(&mut self, query: &ast::Query) -> Result<Expr> {
        Ok(Expr::Subquery(Subquery::Exists, without_select_list(&self.subquery(query)?.plan)))
    }

    /// `left op ANY (query)`, or with `all`, NOT of ANY with the opposite operator.
    pub(super) fn quantified(
        &mut self,
        left: &ast::Expr,
        op: &ast::BinaryOperator,
        right: &ast::Expr,
        all: bool,
    ) -> Result<Expr> {
        let op = operator::comparison(op).ok_or_else(|| unsupported("ANY and ALL with", op))?;
        let op = if all { op.negated() } else { op };
        let any = match unnested(right) {
            ast::Expr::Subquery(query) => self.any(left, op, query)?,
            array => {
                let (value, array) = (self.expr(left)?, self.expr(array)?);
                signature::call(&ANY_OF, vec![array, value, Expr::literal(op.symbol())])?
            }
        };
        Ok(not_if(all, any))
    }

    pub(super) fn any(
        &mut self,
        left: &ast::Expr,
        op: Comparison,
        query: &ast::Query,
    ) -> Result<Expr> {
        let mut once = Once::default();
        let mut fields = Vec::new();
        for field in self.row(left)? {
            // The test is evaluated for each row of the subquery, and becomes a join condition.
            let costly = field.can_fail() || field.has_subquery();
            fields.push(if costly { self.evaluated_once(field, &mut once) } else { field });
        }
        let Output { plan, columns } = self.subquery(query)?;
        let row = columns.into_iter().map(|(_, column)| column.into()).collect();
        // IN is three-valued everywhere.
        let [fields, row] =
            [fields, row].map(|row| if op == Comparison::Equal { row } else { self.compared(row) });
        let test = self.compare_rows(op, fields, row)?;
        Ok(once.around(Expr::Subquery(Subquery::Any(Box::new(test)), plan)))
    }
}

/// EXISTS evaluates neither the select list nor ORDER BY, which change no row's being there.
fn without_select_list(plan: &Plan) -> Plan {
    match plan.op() {
        Op::Project { input, .. } | Op::Sort { input, .. } => without_select_list(input),
        &Op::Limit { ref input, offset, count, .. } => Plan::new(Op::Limit {
            input: without_select_list(input),
            order: Vec::new(),
            offset,
            count,
        }),
        _ => plan.clone(),
    }
}
