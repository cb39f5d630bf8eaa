//! The names that an expression can see, query by query.

use std::sync::Arc;

use itertools::Itertools;
use sqlparser::ast::{self, Ident};

use super::aggregate::PendingAggregate;
use super::window::PendingWindow;
use super::{Binder, name};
use crate::error::{Error, Result};
use crate::plan::{Column, ColumnSet, Expr};

/// A column as FROM offers it.
#[derive(Clone)]
pub struct Named {
    pub table: Option<Arc<str>>,
    pub name: Arc<str>,
    pub column: Column,
    /// USING has merged it with its twin, so that it takes its table's name to reach it.
    pub merged: bool,
}

/// One query level: its columns, and the calls found in its clauses so far.
#[derive(Default)]
pub struct Scope {
    pub columns: Vec<Named>,
    /// The clause being bound.
    pub clause: &'static str,
    pub allows_aggregates: bool,
    pub allows_windows: bool,
    pub aggregates: Vec<PendingAggregate>,
    /// Each call of GROUPING: the column that stands for it, and its arguments.
    pub groupings: Vec<(Column, Vec<Expr>)>,
    pub windows: Vec<PendingWindow>,
    pub named_windows: Vec<ast::NamedWindowDefinition>,
    /// Grouping keys that would get other column ids if they were bound a second time.
    pub bound_keys: Vec<(ast::Expr, Expr)>,
}

impl Scope {
    pub fn new(columns: Vec<Named>, clause: &'static str) -> Self {
        Scope { columns, clause, ..Scope::default() }
    }

    pub fn enter(&mut self, clause: &'static str) {
        self.clause = clause;
        self.allows_windows = matches!(clause, "SELECT" | "ORDER BY");
        self.allows_aggregates = self.allows_windows || clause == "HAVING";
    }

    /// Whether any of `columns` is the result of one of this level's aggregates or windows.
    pub fn computes_any(&self, columns: &ColumnSet) -> bool {
        let aggregates = self.aggregates.iter().map(|call| call.output);
        let groupings = self.groupings.iter().map(|(column, _)| *column);
        let windows = self.windows.iter().map(|call| call.output);
        aggregates.chain(groupings).chain(windows).any(|column| columns.contains(column))
    }
}

/// The one column among `columns` with that name, if any has it.
pub fn lookup<'a>(
    columns: &'a [Named],
    table: Option<&Ident>,
    ident: &Ident,
) -> Result<Option<&'a Named>> {
    let candidates = || {
        columns.iter().filter(|named| name::matches(ident, &named.name)).filter(|named| match table
        {
            Some(table) => named.is_of(table),
            None => !named.merged,
        })
    };
    if let Ok(found) = candidates().at_most_one() {
        return Ok(found);
    }
    // A table may have names that differ in letter case alone. Two tables never settle it so.
    let exact = candidates().filter(|named| *named.name == ident.value).exactly_one().ok();
    match exact.filter(|_| candidates().map(|named| &named.table).all_equal()) {
        Some(found) => Ok(Some(found)),
        None => Err(Error::invalid(format!("ambiguous column name: {ident}")).at(ident.span.start)),
    }
}

impl Named {
    pub fn is_of(&self, table: &Ident) -> bool {
        self.table.as_ref().is_some_and(|own| name::matches(table, own))
    }
}

impl Binder<'_> {
    /// The innermost query level.
    pub(super) fn scope(&mut self) -> &mut Scope {
        self.scopes.last_mut().expect("an expression is bound inside a scope")
    }

    /// Runs `bind` one query level further in, and gives that level back.
    pub(super) fn inside<T>(
        &mut self,
        scope: Scope,
        bind: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(T, Scope)> {
        self.scopes.push(scope);
        let bound = bind(self);
        let scope = self.scopes.pop().unwrap_or_default();
        Ok((bound?, scope))
    }

    /// Finds `column` or `table.column`, in the innermost query that has it.
    pub(super) fn resolve(&self, path: &[Ident]) -> Result<&Named> {
        let (table, ident) = match path {
            [ident] => (None, ident),
            [table, ident] => (Some(table), ident),
            _ => {
                return Err(Error::unsupported(format!(
                    "the qualified name {}",
                    path.iter().join(".")
                )));
            }
        };
        for scope in self.scopes.iter().rev() {
            if let Some(found) = lookup(&scope.columns, table, ident)? {
                return Ok(found);
            }
            if table.is_some_and(|table| scope.columns.iter().any(|named| named.is_of(table))) {
                break;
            }
        }
        Err(Error::invalid(format!("no such column: {}", path.iter().join(".")))
            .at(path[0].span.start))
    }
}
