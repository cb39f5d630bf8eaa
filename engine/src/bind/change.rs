//! INSERT, UPDATE and DELETE, each as the query that gives the table's new rows.

use std::sync::Arc;

use itertools::Itertools;
use sqlparser::ast::{self, AssignmentTarget, FromTable, SetExpr, TableFactor, TableObject};

use super::scope::{Named, Scope};
use super::{Binder, Computed, Output, coerce, name, refuse, unsupported};
use crate::catalog::{Catalog, Relation, Source, Table};
use crate::error::{Error, Result};
use crate::plan::{Analyzed, Comparison, Expr, Plan};
use crate::storage::memory::MemoryTable;
use crate::types::{Type, Value};

/// A change to a table in memory.
pub struct Change {
    pub table: Arc<str>,
    pub kind: ChangeKind,
    pub rows: Analyzed,
}

/// What the rows of a [`Change`] are.
#[derive(Clone, Copy, PartialEq)]
pub enum ChangeKind {
    /// The rows to add.
    Insert,
    /// All rows as they will be, with one more column: whether the row was chosen.
    Update,
    /// The rows to keep.
    Delete,
}

/// The named table, which must be in memory.
pub fn writable<'a>(
    catalog: &'a Catalog,
    name: &ast::ObjectName,
) -> Result<(&'a Arc<Table>, &'a MemoryTable)> {
    let ident = name::simple(name)?;
    let (_, relation) =
        name::relation(catalog, ident).ok_or_else(|| name::missing("table", ident))?;
    if let Relation::Table(table) = relation
        && let Source::Memory(memory) = &table.source
    {
        return Ok((table, memory));
    }
    Err(Error::invalid(format!("{ident} is a view or a Parquet table, and cannot be changed"))
        .at(ident.span.start))
}

pub fn bind_insert(catalog: &Catalog, insert: &ast::Insert) -> Result<Change> {
    refuse([
        (
            insert.or.is_some() || insert.ignore || insert.replace_into || insert.on.is_some(),
            "conflict clauses in INSERT",
        ),
        (insert.returning.is_some() || insert.output.is_some(), "RETURNING"),
        (insert.overwrite, "INSERT OVERWRITE"),
        (insert.by_name, "BY NAME"),
        (insert.overriding.is_some(), "OVERRIDING"),
        (insert.partitioned.is_some() || !insert.after_columns.is_empty(), "PARTITION"),
        (!insert.assignments.is_empty(), "INSERT … SET"),
        (insert.settings.is_some() || insert.format_clause.is_some(), "SETTINGS and FORMAT"),
        (insert.multi_table_insert_type.is_some(), "INSERT into several tables"),
    ])?;
    let (TableObject::TableName(table), Some(source)) = (&insert.table, &insert.source) else {
        return Err(unsupported("the statement", insert));
    };
    let (table, memory) = writable(catalog, table)?;
    let listed =
        insert.columns.iter().map(|column| name::field(&table.fields, name::simple(column)?));
    let mut targets: Vec<usize> = listed.try_collect()?;
    if targets.is_empty() {
        targets.extend(0..table.fields.len());
    }
    expect_distinct(&targets, table)?;
    let mismatch = |given: usize| {
        Error::invalid(format!("INSERT has {given} values for {} columns", targets.len()))
    };

    let mut binder = Binder::new(catalog);
    let rows = match (&**source, &*source.body) {
        (
            ast::Query { with: None, order_by: None, limit_clause: None, fetch: None, .. },
            SetExpr::Values(values),
        ) => {
            // Each value converts to its own column's type, whatever the other rows have.
            let rows = binder.value_rows(values, |binder, at, expr| {
                let at = *targets.get(at).ok_or_else(|| mismatch(values.rows[0].content.len()))?;
                binder.stored(table, memory, at, expr)
            })?;
            binder.values(rows)?
        }
        (query, _) => binder.query(query)?,
    };
    if rows.columns.len() != targets.len() {
        return Err(mismatch(rows.columns.len()));
    }
    let mut values = Vec::new();
    for (at, field) in table.fields.iter().enumerate() {
        values.push(match targets.iter().position(|target| *target == at) {
            Some(given) => coerce::assign(rows.columns[given].1.into(), field.ty, &field.name)?,
            None => default(table, memory, at),
        });
    }
    binder.change(table, ChangeKind::Insert, rows.plan, values)
}

pub fn bind_update(catalog: &Catalog, update: &ast::Update) -> Result<Change> {
    refuse([
        (update.from.is_some(), "UPDATE … FROM"),
        (update.returning.is_some() || update.output.is_some(), "RETURNING"),
        (update.or.is_some(), "conflict clauses in UPDATE"),
        (update.limit.is_some() || !update.order_by.is_empty(), "ORDER BY and LIMIT in UPDATE"),
        (update.on_cluster.is_some() || update.settings.is_some(), "ON CLUSTER and SETTINGS"),
    ])?;
    let mut binder = Binder::new(catalog);
    let (table, memory) = target(catalog, std::slice::from_ref(&update.table))?;
    let (scan, columns, condition) =
        binder.chosen_rows(std::slice::from_ref(&update.table), &update.selection)?;
    let chosen = binder.names.column("chosen", Type::Boolean);
    let mut values = columns.iter().map(|named| Expr::from(named.column)).collect_vec();
    let mut targets = Vec::new();
    binder.inside(Scope::new(columns, "SET"), |binder| {
        for assignment in &update.assignments {
            let AssignmentTarget::ColumnName(column) = &assignment.target else {
                return Err(unsupported("the assignment", assignment));
            };
            let at = name::field(&table.fields, name::simple(column)?)?;
            let new = binder.stored(table, memory, at, &assignment.value)?;
            values[at] = Expr::if_else(chosen.into(), new, values[at].clone());
            targets.push(at);
        }
        Ok(())
    })?;
    expect_distinct(&targets, table)?;
    values.push(chosen.into());
    binder.change(table, ChangeKind::Update, scan.extend(vec![(chosen, condition)]), values)
}

pub fn bind_delete(catalog: &Catalog, delete: &ast::Delete) -> Result<Change> {
    refuse([
        (delete.using.is_some() || !delete.tables.is_empty(), "DELETE … USING"),
        (delete.returning.is_some() || delete.output.is_some(), "RETURNING"),
        (delete.limit.is_some() || !delete.order_by.is_empty(), "ORDER BY and LIMIT in DELETE"),
        (delete.on_cluster.is_some() || delete.settings.is_some(), "ON CLUSTER and SETTINGS"),
    ])?;
    let (FromTable::WithFromKeyword(from) | FromTable::WithoutKeyword(from)) = &delete.from;
    let mut binder = Binder::new(catalog);
    let (table, _) = target(catalog, from)?;
    let (scan, columns, condition) = binder.chosen_rows(from, &delete.selection)?;
    let values = columns.iter().map(|named| named.column.into()).collect();
    binder.change(table, ChangeKind::Delete, scan.filter(vec![!condition]), values)
}

fn target<'a>(
    catalog: &'a Catalog,
    from: &[ast::TableWithJoins],
) -> Result<(&'a Arc<Table>, &'a MemoryTable)> {
    match from {
        [ast::TableWithJoins { relation: TableFactor::Table { name, .. }, joins }]
            if joins.is_empty() =>
        {
            writable(catalog, name)
        }
        _ => Err(Error::unsupported("changing anything but one table")),
    }
}

fn expect_distinct(targets: &[usize], table: &Table) -> Result<()> {
    match targets.iter().duplicates().next() {
        Some(at) => {
            Err(Error::invalid(format!("column {} is given twice", table.fields[*at].name)))
        }
        None => Ok(()),
    }
}

fn default(table: &Table, memory: &MemoryTable, at: usize) -> Expr {
    let declared = memory.defaults.iter().find(|(column, _)| *column == at);
    Expr::typed(declared.map_or(Value::Null, |(_, value)| value.clone()), table.fields[at].ty)
}

impl Binder<'_> {
    /// The value that `expr` stores in the column at that position.
    fn stored(
        &mut self,
        table: &Table,
        memory: &MemoryTable,
        at: usize,
        expr: &ast::Expr,
    ) -> Result<Expr> {
        match expr {
            ast::Expr::Identifier(word)
                if word.quote_style.is_none() && name::matches(word, "default") =>
            {
                Ok(default(table, memory, at))
            }
            _ => coerce::assign(self.expr(expr)?, table.fields[at].ty, &table.fields[at].name)
                .map_err(|error| error.at(super::expr::start(expr))),
        }
    }

    /// The table's scan and columns, and a condition, never NULL, for the rows that WHERE chooses.
    fn chosen_rows(
        &mut self,
        from: &[ast::TableWithJoins],
        selection: &Option<ast::Expr>,
    ) -> Result<(Plan, Vec<Named>, Expr)> {
        let (scan, columns) = self.from(from)?;
        let (condition, scope) = self.inside(Scope::new(columns, "WHERE"), |binder| {
            selection
                .as_ref()
                .map_or(Ok(Expr::literal(true)), |selection| binder.condition(selection, "WHERE"))
        })?;
        Ok((
            scan,
            scope.columns,
            Expr::compare(Comparison::NotDistinct, condition, Expr::literal(true)),
        ))
    }

    fn change(
        mut self,
        table: &Table,
        kind: ChangeKind,
        input: Plan,
        values: Vec<Expr>,
    ) -> Result<Change> {
        let mut computed = Computed::over(input);
        let column = |value| (Arc::from("new"), computed.column(value, "new", &mut self.names));
        let columns = values.into_iter().map(column).collect();
        let rows = self.finish(Output { plan: computed.finish(), columns })?;
        Ok(Change { table: table.name.clone(), kind, rows })
    }
}
