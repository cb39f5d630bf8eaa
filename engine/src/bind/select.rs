//! One SELECT, clause by clause.

use std::sync::Arc;

use itertools::Itertools;
use sqlparser::ast::{
    self, SelectItem, SelectItemQualifiedWildcardKind, WildcardAdditionalOptions,
};

use super::query::{Direction, Tail};
use super::scope::Scope;
use super::{Binder, Computed, Output, coerce, name, refuse, unsupported};
use crate::error::{Error, Result};
use crate::plan::{Expr, Plan};

/// One column of the select list.
pub struct Item<'a> {
    pub name: Arc<str>,
    pub expr: Expr,
    /// As written; absent for a column of `*`.
    written: Option<&'a ast::Expr>,
}

/// A key of ORDER BY.
enum OrderKey {
    /// That column of the select list.
    Item(usize),
    Other(Expr),
}

impl Binder<'_> {
    pub(super) fn select(&mut self, select: &ast::Select, tail: &Tail) -> Result<Output> {
        refuse_extensions(select)?;
        let (input, columns) = self.from(&select.from)?;
        let mut scope = Scope::new(columns, "WHERE");
        scope.named_windows = select.named_window.clone();
        let ((filter, mut items, group_by, mut having, mut order), mut scope) =
            self.inside(scope, |binder| {
                let filter = select
                    .selection
                    .as_ref()
                    .map(|filter| binder.condition(filter, "WHERE"))
                    .transpose()?;
                binder.scope().enter("GROUP BY");
                binder.bind_keys_once(&select.group_by)?;
                binder.scope().enter("SELECT");
                let items = binder.select_list(&select.projection)?;
                binder.scope().enter("GROUP BY");
                let group_by = binder.group_by(&select.group_by, &items)?;
                binder.scope().enter("HAVING");
                let having = select
                    .having
                    .as_ref()
                    .map(|having| binder.condition(having, "HAVING"))
                    .transpose()?;
                binder.scope().enter("ORDER BY");
                let order: Vec<_> = tail
                    .order
                    .iter()
                    .map(|key| binder.order_key(&key.expr, &items))
                    .try_collect()?;
                Ok((filter, items, group_by, having, order))
            })?;

        let mut plan = input.filter(filter.map_or(Vec::new(), Expr::into_conjuncts));
        if group_by.is_some()
            || having.is_some()
            || !scope.aggregates.is_empty()
            || !scope.groupings.is_empty()
        {
            let ordering = order
                .iter_mut()
                .filter_map(|key| if let OrderKey::Other(expr) = key { Some(expr) } else { None });
            let above =
                items.iter_mut().map(|item| &mut item.expr).chain(&mut having).chain(ordering);
            plan = self.aggregate(plan, group_by, &mut scope, above.collect())?;
            plan = plan.filter(having.map_or(Vec::new(), Expr::into_conjuncts));
        }
        plan = self.windows(plan, scope.windows)?;
        let distinct = select.distinct == Some(ast::Distinct::Distinct);
        self.project(plan, items, order, distinct, tail)
    }

    /// The select list, DISTINCT, ORDER BY and LIMIT.
    fn project(
        &mut self,
        input: Plan,
        items: Vec<Item>,
        order: Vec<OrderKey>,
        distinct: bool,
        tail: &Tail,
    ) -> Result<Output> {
        let mut computed = Computed::over(input);
        let mut columns = Vec::new();
        for Item { name, expr, .. } in items {
            let is_word = name.len() <= 40 && name.chars().all(|c| c.is_alphanumeric() || c == '_');
            let column =
                computed.column(expr, if is_word { &name } else { "value" }, &mut self.names);
            columns.push((name, column));
        }
        let visible = columns.iter().map(|(_, column)| *column).unique().collect_vec();
        let mut keys = Vec::new();
        for (key, written) in order.into_iter().zip(tail.order) {
            let column = match key {
                OrderKey::Item(at) => columns[at].1,
                OrderKey::Other(expr) => computed.column(expr, "key", &mut self.names),
            };
            coerce::comparable(column.ty)?;
            keys.push(Direction::of(written)?.on(column));
        }
        let hidden = keys
            .iter()
            .map(|key| key.column)
            .filter(|key| !visible.contains(key))
            .unique()
            .collect_vec();
        let mut plan = computed.project(visible.iter().chain(&hidden).copied());
        if distinct {
            if !hidden.is_empty() {
                return Err(Error::invalid(
                    "with SELECT DISTINCT, each key of ORDER BY must be in the select list",
                ));
            }
            visible.iter().try_for_each(|column| coerce::comparable(column.ty))?;
            plan = plan.distinct(visible.clone());
        }
        plan = tail.apply(plan, keys);
        Ok(Output { plan: if hidden.is_empty() { plan } else { plan.keep(visible) }, columns })
    }

    pub(super) fn select_list<'s>(&mut self, list: &'s [SelectItem]) -> Result<Vec<Item<'s>>> {
        let mut items = Vec::new();
        for item in list {
            let (written, alias) = match item {
                SelectItem::UnnamedExpr(expr) => (expr, None),
                SelectItem::ExprWithAlias { expr, alias } => (expr, Some(alias)),
                SelectItem::Wildcard(options) if is_plain(options) => {
                    self.expand_star(None, &mut items)?;
                    continue;
                }
                SelectItem::QualifiedWildcard(
                    SelectItemQualifiedWildcardKind::ObjectName(table),
                    options,
                ) if is_plain(options) => {
                    self.expand_star(Some(name::simple(table)?), &mut items)?;
                    continue;
                }
                _ => return Err(unsupported("the select item", item)),
            };
            let expr = self.expr(written)?;
            let name = match (alias, written) {
                (Some(alias), _) => alias.value.as_str().into(),
                (None, ast::Expr::Identifier(ident)) => {
                    self.resolve(std::slice::from_ref(ident))?.name.clone()
                }
                (None, ast::Expr::CompoundIdentifier(path)) => self.resolve(path)?.name.clone(),
                // Nobody sees the names of a subquery in an expression.
                _ if self.expr_depth > 0 => "value".into(),
                _ => written.to_string().into(),
            };
            items.push(Item { name, expr, written: Some(written) });
        }
        Ok(items)
    }

    fn expand_star(&mut self, table: Option<&ast::Ident>, items: &mut Vec<Item>) -> Result<()> {
        let before = items.len();
        // `t.*` may name a table of an outer query; a bare `*` never does.
        for scope in self.scopes.iter().rev().take(if table.is_some() { usize::MAX } else { 1 }) {
            let chosen = scope
                .columns
                .iter()
                .filter(|named| table.map_or(!named.merged, |table| named.is_of(table)));
            items.extend(chosen.map(|named| Item {
                name: named.name.clone(),
                expr: named.column.into(),
                written: None,
            }));
            if items.len() > crate::limits::COLUMNS {
                return Err(super::too_many_columns());
            }
            if items.len() > before {
                return Ok(());
            }
        }
        Err(table.map_or_else(
            || Error::invalid("SELECT * has no columns to select"),
            |table| name::missing("table", table),
        ))
    }

    fn order_key(&mut self, key: &ast::Expr, items: &[Item]) -> Result<OrderKey> {
        if let Some(at) = ordinal(key, items.len(), "ORDER BY")? {
            return Ok(OrderKey::Item(at));
        }
        if let ast::Expr::Identifier(ident) = key {
            let named =
                items.iter().positions(|item| name::matches(ident, &item.name)).collect_vec();
            if !named.iter().map(|at| &items[*at].expr).all_equal() {
                return Err(Error::invalid(format!("ambiguous name in ORDER BY: {ident}"))
                    .at(ident.span.start));
            }
            if let Some(at) = named.first() {
                return Ok(OrderKey::Item(*at));
            }
        }
        match written_like(key, items) {
            Some(at) => Ok(OrderKey::Item(at)),
            None => self.expr(key).map(OrderKey::Other),
        }
    }
}

/// The position of the first item that is written as this key of GROUP BY or ORDER BY is.
pub fn written_like(key: &ast::Expr, items: &[Item]) -> Option<usize> {
    items.iter().position(|item| item.written == Some(key))
}

/// The position, from 0, that a bare number in GROUP BY or ORDER BY stands for.
pub fn ordinal(key: &ast::Expr, columns: usize, clause: &str) -> Result<Option<usize>> {
    let ast::Expr::Value(ast::ValueWithSpan { value: ast::Value::Number(digits, _), span }) = key
    else {
        return Ok(None);
    };
    match digits.parse::<usize>() {
        Ok(number) if (1..=columns).contains(&number) => Ok(Some(number - 1)),
        _ => {
            Err(Error::invalid(format!("{clause} {digits} is not in the select list"))
                .at(span.start))
        }
    }
}

fn is_plain(options: &WildcardAdditionalOptions) -> bool {
    *options == WildcardAdditionalOptions::default()
}

fn refuse_extensions(select: &ast::Select) -> Result<()> {
    refuse([
        (matches!(select.distinct, Some(ast::Distinct::On(_))), "DISTINCT ON"),
        (select.select_modifiers.is_some(), "SELECT modifiers"),
        (select.top.is_some(), "TOP"),
        (select.exclude.is_some(), "EXCLUDE"),
        (select.into.is_some(), "SELECT INTO"),
        (!select.lateral_views.is_empty(), "LATERAL VIEW"),
        (select.prewhere.is_some(), "PREWHERE"),
        (!select.connect_by.is_empty(), "CONNECT BY"),
        (!select.cluster_by.is_empty(), "CLUSTER BY"),
        (!select.distribute_by.is_empty(), "DISTRIBUTE BY"),
        (!select.sort_by.is_empty(), "SORT BY"),
        (select.qualify.is_some(), "QUALIFY"),
        (select.value_table_mode.is_some(), "SELECT AS VALUE"),
        (select.flavor != ast::SelectFlavor::Standard, "FROM before SELECT"),
        (select.projection.is_empty(), "an empty select list"),
    ])
    .map_err(|error| error.at(select.select_token.0.span.start))
}
