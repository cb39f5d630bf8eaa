//! UPDATE and DELETE.

use std::slice;

use itertools::Itertools;
use sqlparser::ast::{
    self, FromTable, SelectItem, TableFactor, TableWithJoins, UpdateTableFromKind,
};

use super::{Action, Change, Stage, Target, unnamed};
use crate::bind::scope::Named;
use crate::bind::{Binder, refuse};
use crate::catalog::Catalog;
use crate::error::{Error, Result};
use crate::plan::{Column, Comparison, Expr, JoinKind};
use crate::types::Value;

/// An UPDATE or a DELETE.
pub struct Modify {
    /// Over the table's rows and their ids. For each match of a chosen row it gives the row as it
    /// will be (nothing, for DELETE), its id, and what is returned.
    pub rows: Stage,
    /// The positions of the columns that UPDATE sets. `None` for DELETE.
    pub assigned: Option<Vec<usize>>,
    /// By position, the only values that a chosen row can have in some columns.
    pub pinned: Vec<(usize, Vec<Value>)>,
    /// Whether a subquery in RETURNING reads the table.
    pub returning_reads_target: bool,
    /// Whether `RETURNING *` takes in the columns of other tables.
    pub returns_all_joined: bool,
}

/// The clauses that the two statements share.
struct Clauses<'a> {
    with: Option<&'a ast::With>,
    table: &'a [TableWithJoins],
    assignments: Option<&'a [ast::Assignment]>,
    /// FROM or USING.
    others: &'a [TableWithJoins],
    selection: Option<&'a ast::Expr>,
    returning: &'a [SelectItem],
}

pub fn bind_update(
    catalog: &Catalog,
    with: Option<&ast::With>,
    update: &ast::Update,
) -> Result<Change> {
    refuse([
        (update.output.is_some(), "OUTPUT"),
        (update.or.is_some(), "conflict clauses in UPDATE"),
        (update.limit.is_some() || !update.order_by.is_empty(), "ORDER BY and LIMIT in UPDATE"),
        (update.on_cluster.is_some() || update.settings.is_some(), "ON CLUSTER and SETTINGS"),
    ])?;
    let others = match &update.from {
        Some(UpdateTableFromKind::AfterSet(tables)) => tables.as_slice(),
        Some(UpdateTableFromKind::BeforeSet(_)) => {
            return Err(Error::unsupported("FROM before SET"));
        }
        None => &[],
    };
    let clauses = Clauses {
        with,
        table: slice::from_ref(&update.table),
        assignments: Some(&update.assignments),
        others,
        selection: update.selection.as_ref(),
        returning: update.returning.as_deref().unwrap_or_default(),
    };
    bind(catalog, clauses)
}

pub fn bind_delete(
    catalog: &Catalog,
    with: Option<&ast::With>,
    delete: &ast::Delete,
) -> Result<Change> {
    refuse([
        (!delete.tables.is_empty(), "tables between DELETE and FROM"),
        (delete.output.is_some(), "OUTPUT"),
        (delete.limit.is_some() || !delete.order_by.is_empty(), "ORDER BY and LIMIT in DELETE"),
        (delete.on_cluster.is_some() || delete.settings.is_some(), "ON CLUSTER and SETTINGS"),
    ])?;
    let (FromTable::WithFromKeyword(table) | FromTable::WithoutKeyword(table)) = &delete.from;
    let clauses = Clauses {
        with,
        table,
        assignments: None,
        others: delete.using.as_deref().unwrap_or_default(),
        selection: delete.selection.as_ref(),
        returning: delete.returning.as_deref().unwrap_or_default(),
    };
    bind(catalog, clauses)
}

fn bind(catalog: &Catalog, clauses: Clauses) -> Result<Change> {
    let target = match clauses.table {
        [TableWithJoins { relation: TableFactor::Table { name, .. }, joins }]
            if joins.is_empty() =>
        {
            Target::named(catalog, name)?
        }
        _ => return Err(Error::unsupported("changing anything but one table")),
    };
    let mut binder = Binder::new(catalog);
    // Before the CTEs, of which none can be the target.
    let (_, mut in_sight) = binder.from(clauses.table)?;
    let own = in_sight.iter().map(|named| named.column).collect_vec();
    let id = binder.row_id();
    let (mut plan, input) = binder.stage_input(&target, own.clone(), Some(id));

    let (conditions, assignments, returned, new) = binder.with_ctes(clauses.with, |binder| {
        if !clauses.others.is_empty() {
            let (others, columns) = binder.from(clauses.others)?;
            plan = plan.join(JoinKind::Inner, &others, Vec::new());
            in_sight.extend(columns);
        }
        let conditions = binder.chosen(&in_sight, clauses.selection)?;
        let assignments =
            binder.assignments(&target, &in_sight, clauses.assignments.unwrap_or_default())?;
        // RETURNING sees the row as it will be.
        for (at, _) in &assignments {
            let Named { column, .. } = &mut in_sight[*at];
            *column = binder.names.copy(*column);
        }
        let new = in_sight[..own.len()].iter().map(|named| named.column).collect_vec();
        Ok((conditions, assignments, binder.returning(in_sight, clauses.returning)?, new))
    })?;

    let pinned = conditions.iter().filter_map(|condition| pinned(condition, &own)).collect();
    let reads_target = target.is_read_by(assignments.iter().map(|(_, value)| value));
    let returning_reads_target = target.is_read_by(returned.iter().map(|(_, value)| value));
    let assigned = clauses.assignments.map(|_| assignments.iter().map(|(at, _)| *at).collect());
    let values = assignments.into_iter().map(|(at, value)| (new[at], value)).collect();
    let plan = plan.filter(conditions).extend(values);
    let written = new.into_iter().filter(|_| assigned.is_some());
    let items = written.chain([id]).map(unnamed).chain(returned).collect();
    let rows = Stage { query: binder.giving(plan, items)?, input, reads_target };
    let returns_all_joined = !clauses.others.is_empty()
        && clauses.returning.iter().any(|item| matches!(item, SelectItem::Wildcard(_)));
    let modify = Modify { rows, assigned, pinned, returning_reads_target, returns_all_joined };
    Ok(Change { target, action: Action::Modify(Box::new(modify)) })
}

/// The position among `own` of a column that the condition equates with constants, and those.
fn pinned(condition: &Expr, own: &[Column]) -> Option<(usize, Vec<Value>)> {
    let (column, constants) = match condition {
        Expr::Compare(Comparison::Equal, a, b) if a.as_column().is_some() => {
            (a, slice::from_ref(&**b))
        }
        Expr::Compare(Comparison::Equal, a, b) => (b, slice::from_ref(&**a)),
        Expr::InList(operand, list) => (operand, &list[..]),
        _ => return None,
    };
    let at = own.iter().position(|own| Some(*own) == column.as_column())?;
    let value = |constant: &Expr| constant.clone().folded().as_value().cloned();
    Some((at, constants.iter().map(value).collect::<Option<_>>()?))
}
