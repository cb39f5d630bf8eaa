//! Where SQLite and MariaDB answer with any one of several rows, which other engines refuse to do.

use sqlparser::ast::{Expr, GroupByExpr, Select, SelectItem, Statement};

use crate::model::case::Case;
use crate::model::sql::Grammar;
use crate::model::syntax;
use crate::shrink::walk::{Step, walk};

/// Both take a bare column of a group from any one row, and SQLite a scalar subquery's value too.
pub(super) fn takes_any_row(case: &Case) -> bool {
    let grammar = case.setup.grammar;
    if ![Grammar::Sqlite, Grammar::MySql].contains(&grammar) {
        return false;
    }
    let is_aggregate = |expr: &Expr| {
        let own = [
            "total",
            "group_concat",
            "json_group_array",
            "json_group_object",
            "json_arrayagg",
            "json_objectagg",
        ];
        matches!(expr, Expr::Function(call)
            if syntax::is_aggregate(call) || call.over.is_none() && syntax::is_named(call, &own))
    };
    fn has(expr: &Expr, wanted: &dyn Fn(&Expr) -> bool, stops: &dyn Fn(&Expr) -> bool) -> bool {
        let mut found = !stops(expr) && wanted(expr);
        if !stops(expr) {
            syntax::for_each_operand(expr, &mut |operand| found |= has(operand, wanted, stops));
        }
        found
    }
    let aggregates = |select: &Select| {
        let items = select.projection.iter().filter_map(syntax::item_expr);
        items.chain(&select.having).any(|item| has(item, &is_aggregate, &|_| false))
    };
    let mut found = false;
    let mut visit = |step: Step| match step {
        Step::Expr(Expr::Subquery(query)) if grammar == Grammar::Sqlite => {
            found |= query.body.as_select().is_none_or(|it| !it.from.is_empty() && !aggregates(it));
        }
        Step::Select(select) => {
            let GroupByExpr::Expressions(keys, _) = &select.group_by else { return };
            let is_key = |name: &dyn ToString| {
                keys.iter().any(|key| key.to_string().eq_ignore_ascii_case(&name.to_string()))
            };
            let is_column =
                |it: &Expr| matches!(it, Expr::Identifier(_) | Expr::CompoundIdentifier(_));
            let is_bare = |it: &Expr| has(it, &is_column, &|it| is_aggregate(it) || is_key(it));
            let shows_bare = |(at, item): (usize, &SelectItem)| match item {
                _ if is_key(&(at + 1)) => false,
                SelectItem::ExprWithAlias { alias, .. } if is_key(alias) => false,
                _ => syntax::item_expr(item).is_none_or(is_bare),
            };
            found |= (!keys.is_empty() || aggregates(select))
                && (select.projection.iter().enumerate().any(shows_bare)
                    || select.having.as_ref().is_some_and(is_bare));
        }
        _ => {}
    };
    walk(&mut case.tree().cloned(), &mut visit);
    let views = case.setup.trees().filter(|it| matches!(it, Statement::CreateView(_)));
    walk(&mut views.cloned().collect::<Vec<_>>(), &mut visit);
    found
}
