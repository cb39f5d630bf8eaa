//! ORDER BY, LIMIT and DISTINCT ON, and the names and positions in their keys.

use itertools::Itertools;
use sqlparser::ast::{self, LimitClause, OrderByKind, OrderBySort, UnaryOperator};

use super::scope::ambiguous;
use super::select::{Item, Listed};
use super::{Binder, Doubt, Label, Output, coerce, literal, refuse, unnested, unsupported};
use crate::error::{Error, Result};
use crate::functions::window::{RANK, ROW_NUMBER};
use crate::plan::{Column, Comparison, Expr, Op, Plan, SortKey, WindowCall};
use crate::types::Type;

/// ORDER BY, OFFSET and LIMIT.
#[derive(Default)]
pub struct Tail<'a> {
    pub order: &'a [ast::OrderByExpr],
    /// ORDER BY ALL: every column of the result, in that direction.
    pub by_all: Option<Direction>,
    offset: u64,
    count: Option<u64>,
}

impl<'a> Tail<'a> {
    pub fn of(query: &'a ast::Query) -> Result<Self> {
        let mut by_all = None;
        let order = match &query.order_by {
            None => &[][..],
            Some(ast::OrderBy { kind: OrderByKind::Expressions(keys), interpolate: None }) => keys,
            Some(ast::OrderBy { kind: OrderByKind::All(options), interpolate: None }) => {
                by_all = Some(Direction::stated(options)?);
                &[]
            }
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
        Ok(Tail { order, by_all, offset: number(offset, "OFFSET")?.unwrap_or(0), count })
    }

    pub fn is_empty(&self) -> bool {
        self.order.is_empty() && self.by_all.is_none() && self.offset == 0 && self.count.is_none()
    }

    /// The keys of ORDER BY, given their columns.
    pub fn sort_keys(&self, columns: &[Column]) -> Result<Vec<SortKey>> {
        if let Some(direction) = self.by_all {
            return Ok(columns.iter().map(|column| direction.on(*column)).collect());
        }
        let keys = self.order.iter().zip(columns);
        keys.map(|(written, column)| Ok(Direction::of(written)?.on(*column))).collect()
    }

    /// These clauses around a query in parentheses, and its `inner` ones, if they make one tail.
    pub fn merged_with(&self, inner: Tail<'a>) -> Option<Tail<'a>> {
        match (self.order, inner.offset, inner.count) {
            _ if self.is_empty() => Some(inner),
            ([], 0, None) if self.by_all.is_none() => {
                Some(Tail { order: inner.order, by_all: inner.by_all, ..*self })
            }
            _ => inner.is_empty().then_some(Tail { ..*self }),
        }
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
    pub descending: bool,
    nulls_first: Option<bool>,
}

impl Direction {
    pub fn of(key: &ast::OrderByExpr) -> Result<Self> {
        refuse([(key.with_fill.is_some(), "WITH FILL")])?;
        Direction::stated(&key.options)
    }

    fn stated(ast::OrderByOptions { sort, nulls_first }: &ast::OrderByOptions) -> Result<Self> {
        refuse([(matches!(sort, Some(OrderBySort::Using(_))), "ORDER BY … USING")])?;
        Ok(Direction { descending: *sort == Some(OrderBySort::Desc), nulls_first: *nulls_first })
    }

    pub fn on(self, column: Column) -> SortKey {
        SortKey { column, descending: self.descending, stated_nulls_first: self.nulls_first }
    }
}

/// A key of ORDER BY or DISTINCT ON.
pub enum OrderKey {
    /// That column of the select list.
    Item(usize),
    Other(Expr),
}

impl OrderKey {
    pub fn expr_mut(&mut self) -> Option<&mut Expr> {
        if let OrderKey::Other(expr) = self { Some(expr) } else { None }
    }
}

impl Binder<'_> {
    /// A position, a name of the select list, or an expression, in that order of preference.
    pub(super) fn order_key(
        &mut self,
        key: &ast::Expr,
        list: &[Listed],
        items: &[Item],
    ) -> Result<OrderKey> {
        let names = items.iter().map(|item| &item.name);
        let are_same =
            |a: usize, b: usize| value_of(&items[a].expr).is_same_as(value_of(&items[b].expr));
        if let Some(at) = self.named_column(key, names, are_same)? {
            // SQLite prefers only an alias to an input column, such as one that USING has merged.
            let is_qualified = matches!(
                list[at],
                Listed::Written(ast::Expr::CompoundIdentifier(_), None) | Listed::Starred(_)
            );
            if is_qualified
                && matches!(key, ast::Expr::Identifier(_))
                && let Ok(input) = self.expr(key)
            {
                self.doubts.note(Doubt::NameScope, !input.is_same_as(&items[at].expr));
            }
            return Ok(OrderKey::Item(at));
        }
        let written_alike = list.iter().position(|item| item.written() == Some(unnested(key)));
        let expr = written_alike.map_or_else(|| self.expr(key), |at| Ok(items[at].expr.clone()))?;
        self.doubt_aliases_in(&expr);
        let equal = || items.iter().position(|item| item.expr.is_same_as(&expr));
        Ok(written_alike.or_else(equal).map_or(OrderKey::Other(expr), OrderKey::Item))
    }

    /// Orders and limits the result of a set operation, of VALUES or of a query in parentheses.
    pub(super) fn ordered(&mut self, output: Output, tail: &Tail) -> Result<Output> {
        let Output { plan, columns } = output;
        let column = |key: &ast::OrderByExpr| {
            let names = columns.iter().map(|(name, _)| name);
            let at = self.named_column(&key.expr, names, |a, b| columns[a].1 == columns[b].1)?;
            let at = at.ok_or_else(|| {
                Error::invalid(format!("ORDER BY {} is not a column of the result", key.expr))
            })?;
            Ok::<_, Error>(columns[at].1)
        };
        let mut keys: Vec<_> = tail.order.iter().map(column).try_collect()?;
        keys.extend(tail.by_all.iter().flat_map(|_| &columns).map(|(_, column)| *column));
        keys.iter().try_for_each(|key| coerce::comparable(key.ty))?;
        Ok(Output { plan: tail.apply(plan, tail.sort_keys(&keys)?), columns })
    }

    /// The column of the result that a key gives by position or by name.
    fn named_column<'l>(
        &mut self,
        key: &ast::Expr,
        names: impl ExactSizeIterator<Item = &'l Label>,
        are_same: impl Fn(usize, usize) -> bool,
    ) -> Result<Option<usize>> {
        if let Some(at) = self.position(key, names.len(), "ORDER BY")? {
            return Ok(Some(at));
        }
        let ast::Expr::Identifier(ident) = unnested(key) else { return Ok(None) };
        let is_column = self.sees(ident);
        let named = self.labelled(ident, names, !is_column);
        if !named.iter().tuple_windows().all(|(a, b)| are_same(*a, *b)) {
            return Err(ambiguous("name in ORDER BY", ident));
        }
        // To some dialects parentheses make it an expression, whose names are the input's.
        let is_nested = matches!(key, ast::Expr::Nested(_));
        self.doubts.note(Doubt::NameScope, is_nested && is_column && !named.is_empty());
        Ok(named.first().copied())
    }

    /// The position, from 0, that a number in GROUP BY or ORDER BY stands for. Parentheses and minus
    /// signs leave it one, and a plus sign makes it an expression.
    pub(super) fn position(
        &mut self,
        key: &ast::Expr,
        columns: usize,
        clause: &str,
    ) -> Result<Option<usize>> {
        let (mut inner, mut is_negative, mut has_plus) = (unnested(key), false, false);
        while let ast::Expr::UnaryOp {
            op: op @ (UnaryOperator::Minus | UnaryOperator::Plus),
            expr,
        } = inner
        {
            is_negative ^= *op == UnaryOperator::Minus;
            has_plus |= *op == UnaryOperator::Plus;
            inner = unnested(expr);
        }
        let ast::Expr::Value(constant) = inner else { return Ok(None) };
        let (ast::Value::Number(digits, _), false) = (&constant.value, has_plus) else {
            self.doubts.note(Doubt::KeyPosition, true);
            return Ok(None);
        };
        self.doubts.note(Doubt::KeyPosition, !std::ptr::eq(inner, key));
        match digits.parse::<usize>() {
            Ok(number) if !is_negative && (1..=columns).contains(&number) => Ok(Some(number - 1)),
            _ => Err(Error::invalid(format!("{clause} {key} is not in the select list"))
                .at(constant.span.start)),
        }
    }

    /// Keeps the first row, in that order, of those with the same keys.
    pub(super) fn distinct_on(
        &mut self,
        mut plan: Plan,
        keys: Vec<Column>,
        order: &[SortKey],
    ) -> Result<Plan> {
        let partition = keys.into_iter().unique().collect_vec();
        let leading = order.iter().map(|key| key.column).take_while(|key| partition.contains(key));
        let rest =
            order.iter().copied().filter(|key| !partition.contains(&key.column)).collect_vec();
        if !rest.is_empty() && leading.unique().count() < partition.len() {
            return Err(Error::invalid("the keys of DISTINCT ON must come first in ORDER BY"));
        }
        // In two steps, so that rows that tie leave the answer open only if they tie for first.
        let columns = plan.columns().to_vec();
        let by_rank = (!rest.is_empty()).then_some((&RANK, rest));
        for (function, order) in by_rank.into_iter().chain([(&ROW_NUMBER, Vec::new())]) {
            let place = self.names.column(function.names[0], Type::Integer);
            let (partition, calls) = (partition.clone(), vec![WindowCall::plain(function, place)]);
            let is_first = Expr::compare(Comparison::Equal, place, Expr::literal(1));
            plan = Plan::new(Op::Window { input: plan, partition, order, calls })
                .filter(vec![is_first]);
        }
        Ok(plan.keep(columns))
    }
}

/// The expression without casts that change no value.
fn value_of(mut expr: &Expr) -> &Expr {
    while let Expr::Held(inner, _) = expr {
        expr = inner;
    }
    expr
}
