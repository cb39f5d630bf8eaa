//! Whole queries: WITH, set operations, VALUES, ORDER BY and LIMIT.

use std::sync::Arc;

use itertools::Itertools;
use sqlparser::ast::{self, LimitClause, OrderByKind, OrderBySort, SetExpr, SetQuantifier};

use super::coerce::{self, cast};
use super::scope::Scope;
use super::select::ordinal;
use super::{Binder, Computed, Output, literal, name, refuse, unsupported};
use crate::error::{Error, Result};
use crate::limits;
use crate::plan::{Column, Expr, Op, Plan, SetOperator, SharedSource, SortKey};
use crate::types::{Type, Value};

/// A common table expression.
#[derive(Clone)]
pub struct Cte {
    pub name: Arc<str>,
    output: Output,
    /// The id under which its rows are shared, if it refers to no outer query.
    shared: Option<u32>,
}

/// ORDER BY, OFFSET and LIMIT.
#[derive(Default)]
pub struct Tail<'a> {
    pub order: &'a [ast::OrderByExpr],
    offset: u64,
    count: Option<u64>,
}

impl<'a> Tail<'a> {
    fn of(query: &'a ast::Query) -> Result<Self> {
        let order = match &query.order_by {
            None => &[][..],
            Some(ast::OrderBy { kind: OrderByKind::Expressions(keys), interpolate: None }) => keys,
            Some(other) => return Err(unsupported("the clause", other)),
        };
        let (offset, limit) = match &query.limit_clause {
            None => (None, None),
            Some(LimitClause::OffsetCommaLimit { offset, limit }) => (Some(offset), Some(limit)),
            Some(LimitClause::LimitOffset { limit, offset, limit_by }) => {
                refuse([(!limit_by.is_empty(), "LIMIT BY")])?;
                (offset.as_ref().map(|offset| &offset.value), limit.as_ref())
            }
        };
        let number = |expr: Option<&ast::Expr>, clause| {
            expr.map_or(Ok(None), |expr| literal::count(expr, clause))
        };
        let mut count = number(limit, "LIMIT")?;
        if let Some(fetch) = &query.fetch {
            refuse([
                (fetch.with_ties, "WITH TIES"),
                (fetch.percent, "FETCH … PERCENT"),
                (limit.is_some(), "LIMIT with FETCH"),
            ])?;
            count = if fetch.quantity.is_some() {
                number(fetch.quantity.as_ref(), "FETCH")?
            } else {
                Some(1)
            };
        }
        Ok(Tail { order, offset: number(offset, "OFFSET")?.unwrap_or(0), count })
    }

    pub fn apply(&self, input: Plan, order: Vec<SortKey>) -> Plan {
        match (self.offset, self.count) {
            (0, None) if order.is_empty() => input,
            (0, None) => Plan::new(Op::Sort { input, order }),
            (offset, count) => Plan::new(Op::Limit { input, order, offset, count }),
        }
    }
}

/// ASC or DESC, and where NULLs go.
#[derive(Clone, Copy, PartialEq)]
pub struct Direction {
    descending: bool,
    nulls_first: Option<bool>,
}

impl Direction {
    pub fn of(key: &ast::OrderByExpr) -> Result<Self> {
        let sort = &key.options.sort;
        refuse([
            (key.with_fill.is_some(), "WITH FILL"),
            (matches!(sort, Some(OrderBySort::Using(_))), "ORDER BY … USING"),
        ])?;
        Ok(Direction {
            descending: *sort == Some(OrderBySort::Desc),
            nulls_first: key.options.nulls_first,
        })
    }

    pub fn on(self, column: Column) -> SortKey {
        SortKey { column, descending: self.descending, stated_nulls_first: self.nulls_first }
    }
}

impl Binder<'_> {
    pub(super) fn query(&mut self, query: &ast::Query) -> Result<Output> {
        refuse([
            (!query.locks.is_empty(), "FOR UPDATE and FOR SHARE"),
            (query.for_clause.is_some(), "FOR XML and FOR JSON"),
            (query.settings.is_some(), "SETTINGS"),
            (query.format_clause.is_some(), "FORMAT"),
            (!query.pipe_operators.is_empty(), "pipe operators"),
        ])?;
        if self.query_depth > limits::NESTING {
            return Err(Error::limit(format!(
                "queries and views nest deeper than the limit of {}",
                limits::NESTING
            )));
        }
        self.query_depth += 1;
        let output = limits::with_stack(0, || {
            self.with_ctes(query.with.as_ref(), |binder| {
                binder.body(&query.body, &Tail::of(query)?)
            })
        })?;
        self.query_depth -= 1;
        Ok(Output { plan: self.within_limits(output.plan)?, ..output })
    }

    /// Runs `bind` with those CTEs in sight.
    pub(super) fn with_ctes<T>(
        &mut self,
        with: Option<&ast::With>,
        bind: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        refuse([(with.is_some_and(|with| with.recursive), "WITH RECURSIVE")])?;
        let visible = self.ctes.len();
        for cte in with.iter().flat_map(|with| &with.cte_tables) {
            self.define_cte(cte, visible)?;
        }
        let bound = bind(self);
        self.ctes.truncate(visible);
        bound
    }

    fn define_cte(&mut self, cte: &ast::Cte, first_sibling: usize) -> Result<()> {
        let ident = &cte.alias.name;
        refuse([(cte.from.is_some(), "FROM after a CTE")])?;
        if self.ctes[first_sibling..].iter().any(|sibling| name::matches(ident, &sibling.name)) {
            return Err(Error::invalid(format!("WITH defines {ident} twice")).at(ident.span.start));
        }
        let mut output = self.query(&cte.query)?;
        super::from::rename(output.columns.iter_mut().map(|(name, _)| name), &cte.alias)?;
        let shared = output.plan.outer().is_empty().then(|| self.names.shared(&ident.value));
        self.shared.extend(shared.map(|id| (id, output.plan.clone())));
        self.ctes.push(Cte { name: ident.value.as_str().into(), output, shared });
        Ok(())
    }

    /// One use of a CTE, with column ids of its own.
    pub(super) fn use_cte(&mut self, Cte { output, shared, .. }: Cte) -> Result<Output> {
        let originals = output.columns.iter().map(|(_, column)| *column).collect_vec();
        let (plan, copies) = match shared {
            Some(id) => {
                let copies = originals.iter().map(|column| self.names.copy(*column)).collect_vec();
                let columns = originals.into_iter().zip(copies.iter().copied()).collect();
                let source = SharedSource { can_fail: output.plan.can_fail() };
                (Plan::new(Op::Shared { id, columns, source }), copies)
            }
            None => output.plan.with_new_ids(&originals, &mut self.names),
        };
        let columns = output.columns.into_iter().map(|(name, _)| name).zip(copies).collect();
        Ok(Output { plan: self.within_limits(plan)?, columns })
    }

    fn body(&mut self, body: &SetExpr, tail: &Tail) -> Result<Output> {
        let output = match body {
            SetExpr::Select(select) => {
                let place = select.select_token.0.span.start;
                return self.select(select, tail).map_err(|error| error.at(place));
            }
            SetExpr::Query(query) => self.query(query)?,
            SetExpr::SetOperation { .. } => self.set_operations(body)?,
            SetExpr::Values(values) => {
                let rows = self.value_rows(values, |binder, _, expr| binder.expr(expr))?;
                self.values(rows)?
            }
            _ => return Err(unsupported("the query", body)),
        };
        let mut keys = Vec::new();
        for key in tail.order {
            let by_name = || match &key.expr {
                ast::Expr::Identifier(ident) => name::find(
                    ident,
                    output.columns.iter().enumerate().map(|(at, (name, _))| (&**name, at)),
                ),
                _ => None,
            };
            let at = ordinal(&key.expr, output.columns.len(), "ORDER BY")?.or_else(by_name);
            let at = at.ok_or_else(|| {
                Error::invalid(format!("ORDER BY {} is not a column of the result", key.expr))
            })?;
            coerce::comparable(output.columns[at].1.ty)?;
            keys.push(Direction::of(key)?.on(output.columns[at].1));
        }
        Ok(Output { plan: tail.apply(output.plan, keys), columns: output.columns })
    }

    /// A chain of set operations, with one operator for each run of the same kind.
    fn set_operations(&mut self, mut first: &SetExpr) -> Result<Output> {
        let mut steps = Vec::new();
        while let SetExpr::SetOperation { left, op, set_quantifier, right } = first {
            let op = match op {
                ast::SetOperator::Union => SetOperator::Union,
                ast::SetOperator::Intersect => SetOperator::Intersect,
                ast::SetOperator::Except | ast::SetOperator::Minus => SetOperator::Except,
            };
            refuse([(
                !matches!(
                    set_quantifier,
                    SetQuantifier::All | SetQuantifier::Distinct | SetQuantifier::None
                ),
                "BY NAME",
            )])?;
            steps.push(((op, *set_quantifier == SetQuantifier::All), right));
            first = left;
        }
        let mut result = self.body(first, &Tail::default())?;
        for ((op, all), run) in &steps.into_iter().rev().chunk_by(|(kind, _)| *kind) {
            let mut arms = vec![result];
            for (_, arm) in run {
                let arm = self.body(arm, &Tail::default())?;
                arms.push(Output { plan: self.within_limits(arm.plan)?, ..arm });
            }
            result = self.combine(op, all, arms)?;
        }
        Ok(result)
    }

    fn combine(&mut self, op: SetOperator, all: bool, arms: Vec<Output>) -> Result<Output> {
        if !arms.iter().map(|arm| arm.columns.len()).all_equal() {
            return Err(Error::invalid(
                "the arms of a set operation differ in their number of columns",
            ));
        }
        let mut named = Vec::new();
        for (at, (name, first)) in arms[0].columns.iter().enumerate() {
            let ty =
                coerce::common_of(arms.iter().map(|arm| arm.columns[at].1.ty), "a set operation")?;
            if (op, all) != (SetOperator::Union, true) {
                coerce::comparable(ty)?;
            }
            named.push((name.clone(), Column { ty, ..self.names.copy(*first) }));
        }
        let columns = named.iter().map(|(_, column)| *column).collect_vec();
        let convert = |arm: Output| {
            let mut computed = Computed::over(arm.plan);
            let pairs = arm.columns.iter().zip(&columns);
            let own = pairs.map(|((_, own), common)| {
                computed.column(cast((*own).into(), common.ty), "value", &mut self.names)
            });
            let own = own.collect();
            (computed.finish(), own)
        };
        let arms = arms.into_iter().map(convert).collect();
        let plan = self.within_limits(Plan::new(Op::SetOperation { op, all, arms, columns }))?;
        Ok(Output { plan, columns: named })
    }

    /// Binds each expression of VALUES with `bind`, which is given its position in the row.
    pub(super) fn value_rows(
        &mut self,
        values: &ast::Values,
        mut bind: impl FnMut(&mut Self, usize, &ast::Expr) -> Result<Expr>,
    ) -> Result<Vec<Vec<Expr>>> {
        if !values.rows.iter().map(|row| row.content.len()).all_equal() {
            return Err(Error::invalid("the rows of VALUES differ in length"));
        }
        let rows = self.inside(Scope::new(Vec::new(), "VALUES"), |binder| {
            let row = |row: &ast::Parens<Vec<ast::Expr>>| {
                row.content.iter().enumerate().map(|(at, expr)| bind(binder, at, expr)).collect()
            };
            values.rows.iter().map(row).collect()
        });
        Ok(rows?.0)
    }

    /// Runs of constant rows as they are, and each other row as a SELECT without FROM.
    pub(super) fn values(&mut self, rows: Vec<Vec<Expr>>) -> Result<Output> {
        let width = rows.first().map_or(0, Vec::len);
        let types: Vec<Type> = (0..width)
            .map(|at| coerce::common_type(rows.iter().map(|row| &row[at]), "VALUES"))
            .try_collect()?;
        let rows = rows.into_iter().map(|row| {
            let fold = |(expr, ty): (Expr, &Type)| {
                coerce::convert(expr, *ty).folded_noting(&mut self.doubts)
            };
            row.into_iter().zip(&types).map(fold).collect_vec()
        });
        let rows = rows.collect_vec().into_iter();
        let constant = |row: &Vec<Expr>| row.iter().all(|expr| expr.as_value().is_some());
        let mut arms = Vec::new();
        let mut add = |binder: &mut Self, plan: &dyn Fn(Vec<Column>) -> Plan| {
            let name = |at: usize| Arc::<str>::from(format!("column{}", at + 1));
            let column = |(at, ty): (usize, &Type)| (name(at), binder.names.column(name(at), *ty));
            let columns = types.iter().enumerate().map(column).collect_vec();
            let plan =
                binder.within_limits(plan(columns.iter().map(|(_, column)| *column).collect()))?;
            arms.push(Output { plan, columns });
            Ok::<_, Error>(())
        };
        for (constant, run) in &rows.chunk_by(constant) {
            if constant {
                let rows: Arc<[Vec<Value>]> = run
                    .map(|row| row.iter().filter_map(Expr::as_value).cloned().collect())
                    .collect();
                add(self, &|columns| Plan::new(Op::Values { columns, rows: rows.clone() }))?;
            } else {
                for row in run {
                    add(self, &|columns| {
                        Plan::one_row().project(columns.into_iter().zip(row.clone()).collect())
                    })?;
                }
            }
        }
        match <[Output; 1]>::try_from(arms) {
            Ok([only]) => Ok(only),
            Err(arms) => self.combine(SetOperator::Union, true, arms),
        }
    }
}
