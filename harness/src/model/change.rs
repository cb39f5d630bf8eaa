//! Small questions about the syntax tree of INSERT, UPDATE and DELETE.

use sqlparser::ast::{
    Assignment, DoUpdate, Expr, FromTable, Ident, Insert, OnConflictAction, OnInsert, Query,
    SelectItem, SetExpr, Statement, TableFactor, TableObject,
};

use super::syntax::last_part;

/// What INSERT, UPDATE and DELETE have in common.
pub(crate) struct Change<'s> {
    pub table: &'s Ident,
    pub alias: Option<&'s Ident>,
    pub returning: Option<&'s [SelectItem]>,
}

/// The statement as a change of one table, if it is one.
pub(crate) fn of(statement: &Statement) -> Option<Change<'_>> {
    let (relation, returning) = match statement {
        Statement::Query(query) => return of(inside(query)?),
        Statement::Insert(insert) => {
            let TableObject::TableName(name) = &insert.table else { return None };
            let alias = insert.table_alias.as_ref().map(|alias| &alias.alias);
            let returning = insert.returning.as_deref();
            return Some(Change { table: last_part(name)?, alias, returning });
        }
        Statement::Update(update) => (&update.table.relation, update.returning.as_deref()),
        Statement::Delete(delete) => {
            let (FromTable::WithFromKeyword(from) | FromTable::WithoutKeyword(from)) = &delete.from;
            (&from.first()?.relation, delete.returning.as_deref())
        }
        _ => return None,
    };
    let TableFactor::Table { name, alias, .. } = relation else { return None };
    let alias = alias.as_ref().map(|alias| &alias.name);
    Some(Change { table: last_part(name)?, alias, returning })
}

/// The change that is a query's body.
pub(crate) fn inside(query: &Query) -> Option<&Statement> {
    match &*query.body {
        SetExpr::Insert(change) | SetExpr::Update(change) | SetExpr::Delete(change) => Some(change),
        _ => None,
    }
}

/// A change without the WITH before it. Any other statement as it is.
pub(crate) fn unwrapped_mut(statement: &mut Statement) -> &mut Statement {
    if !matches!(statement, Statement::Query(query) if inside(query).is_some()) {
        return statement;
    }
    match statement {
        Statement::Query(query) => match &mut *query.body {
            SetExpr::Insert(change) | SetExpr::Update(change) | SetExpr::Delete(change) => change,
            _ => unreachable!("the body is a change"),
        },
        other => other,
    }
}

/// A query, or a change in the form that it has after WITH, which prints the same.
pub(crate) fn as_query(statement: Statement) -> Option<Query> {
    let body = Box::new(match statement {
        Statement::Query(query) => return Some(*query),
        Statement::Insert(_) => SetExpr::Insert(statement),
        Statement::Update(_) => SetExpr::Update(statement),
        Statement::Delete(_) => SetExpr::Delete(statement),
        _ => return None,
    });
    let (order_by, limit_clause, fetch, locks, for_clause, settings, format_clause, pipe_operators) =
        Default::default();
    Some(Query {
        with: None,
        body,
        order_by,
        limit_clause,
        fetch,
        locks,
        for_clause,
        settings,
        format_clause,
        pipe_operators,
    })
}

pub(crate) fn insert(statement: &mut Statement) -> Option<&mut Insert> {
    if let Statement::Insert(insert) = unwrapped_mut(statement) { Some(insert) } else { None }
}

pub(crate) fn action(statement: &mut Statement) -> Option<&mut OnConflictAction> {
    let OnInsert::OnConflict(on) = insert(statement)?.on.as_mut()? else { return None };
    Some(&mut on.action)
}

pub(crate) fn upsert(statement: &mut Statement) -> Option<&mut DoUpdate> {
    if let OnConflictAction::DoUpdate(update) = action(statement)? { Some(update) } else { None }
}

pub(crate) fn returning(statement: &mut Statement) -> Option<&mut Option<Vec<SelectItem>>> {
    match unwrapped_mut(statement) {
        Statement::Insert(insert) => Some(&mut insert.returning),
        Statement::Update(update) => Some(&mut update.returning),
        Statement::Delete(delete) => Some(&mut delete.returning),
        _ => None,
    }
}

/// The WHERE of an UPDATE, a DELETE, a DO UPDATE or an index.
pub(crate) fn selection(statement: &mut Statement) -> Option<&mut Option<Expr>> {
    match unwrapped_mut(statement) {
        Statement::Update(update) => Some(&mut update.selection),
        Statement::Delete(delete) => Some(&mut delete.selection),
        Statement::CreateIndex(index) => Some(&mut index.predicate),
        other => Some(&mut upsert(other)?.selection),
    }
}

pub(crate) fn assignments(statement: &mut Statement) -> Option<&mut Vec<Assignment>> {
    match unwrapped_mut(statement) {
        Statement::Update(update) => Some(&mut update.assignments),
        other => Some(&mut upsert(other)?.assignments),
    }
}
