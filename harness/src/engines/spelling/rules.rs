//! Respellings that a dialect's description can choose from. Each keeps the meaning.

use itertools::Itertools;
use recount_engine::sql;
use sqlparser::ast::{
    DataType, Expr, Function, FunctionArg, FunctionArgExpr, FunctionArguments, GroupByExpr, Ident,
    Query, Select, SelectItem, SetExpr, Statement, TableAlias, TableFactor, TableWithJoins, Value,
};

use crate::model::syntax;
pub(crate) use crate::model::syntax::verbatim;

/// A rule sees a node after its children, and after the rules before it.
#[derive(Clone, Copy)]
pub enum Rule {
    /// Prints an expression so that it can stand wherever it stood.
    Expr(fn(&Expr) -> Option<String>),
    Call(fn(&mut Function)),
    /// Our name of a function, and the dialect's.
    Rename(&'static str, &'static str),
    Query(fn(&mut Query)),
    Table(fn(&mut TableFactor)),
    /// Words before `JOIN` that the dialect lacks, and would take for a table's alias.
    LacksJoins(&'static [&'static str]),
}

/// A type that is printed as it is.
pub fn custom_type(name: impl Into<String>) -> DataType {
    DataType::Custom(Ident::new(name).into(), Vec::new())
}

/// The text of each argument.
pub fn arguments(call: &Function) -> Vec<String> {
    match &call.args {
        FunctionArguments::List(list) => list.args.iter().map(ToString::to_string).collect(),
        _ => Vec::new(),
    }
}

/// Puts this text in place of the first argument, or of none.
pub fn set_first_argument(call: &mut Function, sql: String) {
    if let FunctionArguments::List(list) = &mut call.args {
        let first = ..list.args.len().min(1);
        list.args.splice(first, [FunctionArg::Unnamed(verbatim(sql).into())]);
    }
}

/// `SELECT` and then text that is printed as it is.
fn select_verbatim(rest: String) -> Option<SetExpr> {
    let Ok(Statement::Query(mut query)) = sql::parse("SELECT 1") else { return None };
    let SetExpr::Select(select) = &mut *query.body else { return None };
    select.projection = vec![SelectItem::UnnamedExpr(verbatim(rest))];
    Some(*query.body)
}

pub fn is_named(call: &Function, name: &str) -> bool {
    call.name.to_string().eq_ignore_ascii_case(name)
}

/// Gives each table an alias if one of these joins follows, so that the engine refuses the join
/// and does not answer another query.
pub(super) fn shield_joins(from: &mut TableWithJoins, words: &[&str]) {
    let is_lacking = |join: String| words.iter().any(|word| join.starts_with(word));
    if !from.joins.iter().map(ToString::to_string).any(is_lacking) {
        return;
    }
    for table in from.joins.iter_mut().map(|join| &mut join.relation).chain([&mut from.relation]) {
        if let TableFactor::Table { name, alias: alias @ None, .. } = table {
            let own = name.0.last().and_then(|part| part.as_ident().cloned());
            *alias =
                own.map(|name| TableAlias { explicit: true, name, columns: Vec::new(), at: None });
        }
    }
}

/// The SELECT that names a query's columns.
pub fn first_select(body: &mut SetExpr) -> Option<&mut Select> {
    match body {
        SetExpr::Select(select) => Some(select),
        SetExpr::Query(query) => first_select(&mut query.body),
        SetExpr::SetOperation { left, .. } => first_select(left),
        _ => None,
    }
}

/// The name of an item's column, unless it is left to the engine.
pub fn name_of(item: &SelectItem) -> Option<&Ident> {
    match item {
        SelectItem::ExprWithAlias { alias: name, .. }
        | SelectItem::UnnamedExpr(Expr::Identifier(name)) => Some(name),
        SelectItem::UnnamedExpr(Expr::CompoundIdentifier(parts)) => parts.last(),
        _ => None,
    }
}

/// Gives the item at this index a name that no other has.
pub fn name_by_position(item: &mut SelectItem, index: usize) {
    if let SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAlias { expr, .. } = item {
        let alias = Ident::new(format!("column_{}", index + 1));
        *item = SelectItem::ExprWithAlias { expr: expr.clone(), alias };
    }
}

/// The index of the item that an ORDER BY key refers to by its position or its name.
pub fn item_meant_by(key: &Expr, select: &Select) -> Option<usize> {
    let is_star = |item: &SelectItem| {
        matches!(item, SelectItem::Wildcard(_) | SelectItem::QualifiedWildcard(..))
    };
    let items = Some(&select.projection).filter(|items| !items.iter().any(is_star))?;
    match key {
        Expr::Nested(inner) => item_meant_by(inner, select),
        Expr::Value(value) => match &value.value {
            Value::Number(digits, _) => digits.parse::<usize>().ok()?.checked_sub(1),
            _ => None,
        },
        Expr::Identifier(name) => items.iter().position(|item| {
            name_of(item).is_some_and(|own| own.value.eq_ignore_ascii_case(&name.value))
        }),
        _ => None,
    }
    .filter(|index| *index < items.len())
}

/// `SUM(x) FILTER (WHERE p)` is `SUM(CASE WHEN p THEN x END)`, since an aggregate skips NULLs.
pub const FILTER_AS_CASE: Rule = Rule::Call(|call| {
    // The first row's value may be NULL.
    if !is_named(call, "FIRST")
        && let FunctionArguments::List(list) = &mut call.args
        && let [FunctionArg::Unnamed(argument)] = list.args.as_mut_slice()
        && let Some(filter) = call.filter.take()
    {
        let value = match &*argument {
            FunctionArgExpr::Expr(value) => value.to_string(),
            _ => "1".to_owned(),
        };
        *argument = FunctionArgExpr::Expr(verbatim(format!("CASE WHEN {filter} THEN {value} END")));
    }
});

/// `MATERIALIZED` is only a hint.
pub const WITHOUT_MATERIALIZED: Rule = Rule::Query(|query| {
    let ctes = query.with.iter_mut().flat_map(|with| &mut with.cte_tables);
    ctes.for_each(|cte| cte.materialized = None);
});

/// `(VALUES (1), (2)) AS d (v)` is `(SELECT 1 AS v UNION ALL SELECT 2 AS v) AS d`.
pub const VALUES_AS_UNION: Rule = Rule::Table(|table| {
    if let TableFactor::Derived { subquery, alias: Some(alias), .. } = table
        && let (SetExpr::Values(values), None) = (&*subquery.body, &subquery.order_by)
        && values.rows.iter().all(|row| row.len() == alias.columns.len())
    {
        let item = |(value, name): (&Expr, _)| format!("{value} AS {name}");
        let mut rows =
            values.rows.iter().map(|row| row.iter().zip(&alias.columns).map(item).join(", "));
        if let Some(union) = select_verbatim(rows.join(" UNION ALL SELECT ")) {
            *subquery.body = union;
            alias.columns.clear();
        }
    }
});

/// `a UNION b LIMIT 1` is `SELECT * FROM (a UNION b) LIMIT 1`, which leaves no doubt of whose
/// the clause is.
pub const CLAUSES_OUTSIDE_SET_OPERATIONS: Rule = Rule::Query(|query| {
    let has_clauses = query.order_by.is_some() || query.limit_clause.is_some();
    if has_clauses
        && !matches!(*query.body, SetExpr::Select(_))
        && let Some(outer) = select_verbatim(format!("* FROM ({})", query.body))
    {
        *query.body = outer;
    }
});

/// An item whose name an earlier one has gets another. Nothing can have referred to it by name.
pub const DISTINCT_COLUMN_NAMES: Rule = Rule::Query(|query| rename_repeats(&mut query.body));

fn rename_repeats(body: &mut SetExpr) {
    match body {
        SetExpr::Select(select) => {
            let mut seen = std::collections::HashSet::new();
            for (index, item) in select.projection.iter_mut().enumerate() {
                if name_of(item).is_some_and(|name| !seen.insert(name.value.to_lowercase())) {
                    name_by_position(item, index);
                }
            }
        }
        SetExpr::SetOperation { left, right, .. } => {
            rename_repeats(left);
            rename_repeats(right);
        }
        _ => {}
    }
}

/// Gives an aggregate to a `HAVING` without any, and without `GROUP BY`, so that all rows are one group.
pub const HAVING_AS_A_GROUP: Rule = Rule::Query(|query| having_as_a_group(&mut query.body));

fn having_as_a_group(body: &mut SetExpr) {
    match body {
        SetExpr::SetOperation { left, right, .. } => {
            [left, right].into_iter().for_each(|arm| having_as_a_group(arm))
        }
        SetExpr::Select(select) if matches!(&select.group_by, GroupByExpr::Expressions(keys, _) if keys.is_empty()) =>
        {
            let mut items =
                select.projection.iter().filter_map(syntax::item_expr).chain(&select.having);
            if let Some(condition) = select.having.as_ref().filter(|_| !items.any(has_an_aggregate))
            {
                select.having = Some(verbatim(format!("({condition}) AND COUNT(*) >= 0")));
            }
        }
        _ => {}
    }
}

fn has_an_aggregate(expr: &Expr) -> bool {
    let mut found = matches!(expr, Expr::Function(call) if syntax::is_aggregate(call));
    syntax::for_each_operand(expr, &mut |operand| found |= has_an_aggregate(operand));
    found
}
