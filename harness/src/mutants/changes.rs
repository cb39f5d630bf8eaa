//! Mutants that each run a change of data as another, slightly different one.

use itertools::Itertools;
use sqlparser::ast::{AssignmentTarget, Expr, Ident, SetExpr, Statement};

use super::Mutant;
use crate::model::{change, syntax};
use crate::shrink::for_each_expr;

pub(super) const MUTANTS: &[Mutant] = &[
    Mutant::of_statement(
        "change-lost-filter",
        "UPDATE and DELETE lost a WHERE that has a subquery",
        lose_filter,
    ),
    Mutant::of_statement(
        "delete-unknown",
        "DELETE kept only the rows for which WHERE is false",
        delete_unknown,
    ),
    Mutant::of_statement(
        "update-sees-new-values",
        "each assignment saw the values of those before it",
        chain_assignments,
    ),
    Mutant::of_statement("upsert-lost-filter", "DO UPDATE had no WHERE", |statement| {
        change::upsert(statement).into_iter().for_each(|update| update.selection = None)
    }),
    Mutant::of_statement(
        "upsert-excluded",
        "`excluded` were the row in the table",
        exclude_the_old_row,
    ),
    Mutant::of_statement(
        "insert-first-arm",
        "INSERT took each arm of a set operation from the first",
        repeat_first_arm,
    ),
    Mutant::of_statement("rollback-keeps", "ROLLBACK undid nothing", |statement| {
        if let Statement::Rollback { .. } = statement {
            *statement = Statement::Commit { chain: false, end: false, modifier: None };
        }
    }),
];

fn lose_filter(statement: &mut Statement) {
    let has_subquery = |condition: &mut Expr| {
        let mut found = false;
        for_each_expr(condition, |expr| found |= syntax::subquery(expr).is_some());
        found
    };
    if change::insert(statement).is_none() {
        change::selection(statement).map(|selection| selection.take_if(has_subquery));
    }
}

fn delete_unknown(statement: &mut Statement) {
    if let Statement::Delete(delete) = change::unwrapped_mut(statement) {
        let not_false = |condition| Expr::IsNotFalse(Box::new(Expr::Nested(Box::new(condition))));
        delete.selection = delete.selection.take().map(not_false);
    }
}

fn chain_assignments(statement: &mut Statement) {
    let Some(table) = called(statement) else { return };
    let Some(assignments) = change::assignments(statement) else { return };
    for (earlier, later) in (0..assignments.len()).tuple_combinations() {
        let AssignmentTarget::ColumnName(column) = &assignments[earlier].target else { continue };
        let spellings = [column.to_string(), format!("{table}.{column}")];
        let value = Expr::Nested(Box::new(assignments[earlier].value.clone()));
        for_each_expr(&mut assignments[later].value, |expr| {
            if spellings.contains(&expr.to_string()) {
                *expr = value.clone();
            }
        });
    }
}

fn exclude_the_old_row(statement: &mut Statement) {
    let Some((table, update)) = called(statement).zip(change::upsert(statement)) else { return };
    let values = update.assignments.iter_mut().map(|assignment| &mut assignment.value);
    for value in values.chain(&mut update.selection) {
        for_each_expr(value, |expr| {
            if let Expr::CompoundIdentifier(path) = expr
                && path[0].value.eq_ignore_ascii_case("excluded")
            {
                path[0] = table.clone();
            }
        });
    }
}

fn repeat_first_arm(statement: &mut Statement) {
    let source = change::insert(statement).and_then(|insert| insert.source.as_mut());
    if let Some(SetExpr::SetOperation { left, right, .. }) = source.map(|query| &mut *query.body) {
        *right = left.clone();
    }
}

/// The name by which a change's expressions know its table.
fn called(statement: &Statement) -> Option<Ident> {
    change::of(statement).map(|change| change.alias.unwrap_or(change.table).clone())
}
