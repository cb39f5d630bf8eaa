//! What CREATE TABLE and CREATE INDEX declare.

use itertools::Itertools;
use sqlparser::ast::helpers::stmt_create_table::CreateTableBuilder;
use sqlparser::ast::{self, ColumnOption, NullsDistinctOption, TableConstraint};

use super::change::Target;
use super::scope::Scope;
use super::{Binder, Computed, Output, coerce, literal, name, refuse, unsupported};
use crate::catalog::Catalog;
use crate::doubt::{Caveat, Doubts};
use crate::error::{Error, Result};
use crate::plan::{Analyzed, Expr};
use crate::storage::memory::{Key, MemoryTable};
use crate::types::{Field, Type, Value};

/// Refuses every clause of CREATE TABLE but those that we implement.
pub fn refuse_extensions(create: &ast::CreateTable) -> Result<()> {
    let mut plain = CreateTableBuilder::new(create.name.clone())
        .or_replace(create.or_replace)
        .temporary(create.temporary)
        .if_not_exists(create.if_not_exists);
    if create.external {
        let only = |formats: &ast::HiveFormat| ast::HiveFormat {
            row_format: None,
            serde_properties: None,
            ..formats.clone()
        };
        let formats = create.hive_formats.as_ref().map(only);
        plain = plain
            .external(true)
            .file_format(create.file_format)
            .location(create.location.clone())
            .hive_formats(formats);
    } else if create.query.is_some() {
        plain = plain.query(create.query.clone());
    } else {
        plain = plain.columns(create.columns.clone()).constraints(create.constraints.clone());
    }
    let (plain, written) = (plain.build(), create.to_string());
    if plain == *create {
        return Ok(());
    }
    let same = plain.to_string().chars().zip(written.chars()).take_while(|(a, b)| a == b).count();
    Err(unsupported("in CREATE TABLE,", &written.chars().skip(same).collect::<String>().trim()))
}

/// The columns and constraints of a new, empty table.
pub fn bind_table(
    catalog: &Catalog,
    create: &ast::CreateTable,
) -> Result<(Vec<Field>, MemoryTable)> {
    let fields: Vec<Field> = create.columns.iter().map(field).collect::<Result<_>>()?;
    expect_distinct_names(&fields)?;
    refuse([(fields.is_empty(), "a table without columns")])?;
    let mut table = MemoryTable::default();
    let (mut primary, mut unique) = (Vec::new(), Vec::new());
    let enforced_at_once = |key: &ast::UniqueConstraint| {
        key.characteristics.is_none() && key.nulls_distinct != NullsDistinctOption::NotDistinct
    };
    for (at, column) in create.columns.iter().enumerate() {
        table.max_lengths.extend(literal::max_length(&column.data_type).map(|length| (at, length)));
        for option in &column.options {
            match &option.option {
                ColumnOption::Null => {}
                ColumnOption::NotNull => table.not_null.push(at),
                ColumnOption::PrimaryKey(key) if key.characteristics.is_none() => {
                    primary.push(vec![at])
                }
                ColumnOption::Unique(key) if enforced_at_once(key) => unique.push(vec![at]),
                ColumnOption::Default(value) => {
                    table.defaults.push((at, default(catalog, value, &fields[at])?.0))
                }
                other => {
                    return Err(unsupported("the column option", other).at(column.name.span.start));
                }
            }
        }
    }
    for constraint in &create.constraints {
        match constraint {
            TableConstraint::PrimaryKey(key) if key.characteristics.is_none() => {
                primary.push(key_columns(&fields, &key.columns)?)
            }
            TableConstraint::Unique(key) if enforced_at_once(key) => {
                unique.push(key_columns(&fields, &key.columns)?)
            }
            other => return Err(unsupported("the constraint", other)),
        }
    }
    let primary = primary
        .into_iter()
        .at_most_one()
        .map_err(|_| Error::invalid("a table has only one primary key"))?;
    table.primary_key = primary.clone().unwrap_or_default();
    table.not_null.extend(primary.iter().flatten());
    primary
        .into_iter()
        .chain(unique)
        .try_for_each(|key| table.add_key(&fields, Key::new(key, None)))?;
    Ok((fields, table))
}

fn field(column: &ast::ColumnDef) -> Result<Field> {
    let (ty, _) =
        literal::declared(&column.data_type).map_err(|error| error.at(column.name.span.start))?;
    let decimals = literal::second_decimals(&column.data_type);
    Ok(Field { decimals, ..name::Label::of(&column.name).field(ty) })
}

/// The caveat of each declared column's type, and the doubts that the defaults raise.
pub fn portability(
    catalog: &Catalog,
    create: &ast::CreateTable,
) -> Result<(Vec<Option<Caveat>>, Doubts)> {
    let (mut caveats, mut doubts) = (Vec::new(), Doubts::default());
    for column in &create.columns {
        let declared = literal::declared(&column.data_type);
        let (_, caveat) = declared.map_err(|error| error.at(column.name.span.start))?;
        caveats.push(caveat);
        for option in &column.options {
            if let ColumnOption::Default(value) = &option.option {
                doubts.add(&default(catalog, value, &field(column)?)?.1);
            }
        }
    }
    Ok((caveats, doubts))
}

/// The query of CREATE TABLE … AS. A column of bare NULLs becomes text, as in PostgreSQL.
pub fn bind_contents(catalog: &Catalog, query: &ast::Query) -> Result<Analyzed> {
    let mut binder = Binder::new(catalog);
    let Output { plan, mut columns } = binder.query(query)?.for_a_table();
    let mut computed = Computed::over(plan);
    for (name, column) in &mut columns {
        refuse([(column.ty == Type::Nested, "storing lists, maps and structs")])?;
        if column.ty == Type::Null {
            *column = computed.column(Expr::null(Type::Text), name, &mut binder.names);
        }
    }
    let contents = binder.finish(Output { plan: computed.finish(), columns })?;
    expect_distinct_names(&contents.fields).map(|()| contents)
}

pub fn expect_distinct_names(fields: &[Field]) -> Result<()> {
    match fields.iter().duplicates_by(|field| field.name.to_lowercase()).next() {
        Some(twice) => Err(Error::invalid(format!("column {} is given twice", twice.name))),
        None => Ok(()),
    }
}

/// The positions of the columns of a key or an index.
pub fn key_columns(fields: &[Field], columns: &[ast::IndexColumn]) -> Result<Vec<usize>> {
    let position = |column: &ast::IndexColumn| match (&column.column.expr, &column.operator_class) {
        (ast::Expr::Identifier(ident), None) => name::field(fields, ident),
        _ => Err(unsupported("a key or index on", column)),
    };
    columns.iter().map(position).collect()
}

/// Checks the expressions and the condition of an index, which nothing ever evaluates.
pub fn check_index(catalog: &Catalog, target: &Target, create: &ast::CreateIndex) -> Result<()> {
    let mut binder = Binder::new(catalog);
    let row = binder.row_of(target, name::simple(&create.table_name)?);
    let (bound, _) = binder.inside(Scope::new(row, "an index"), |binder| {
        let key = |column: &ast::IndexColumn| match column.operator_class {
            None => binder.expr(&column.column.expr),
            Some(_) => Err(unsupported("an index on", column)),
        };
        let mut bound: Vec<Expr> = create.columns.iter().map(key).try_collect()?;
        if let Some(condition) = &create.predicate {
            bound.push(binder.condition(condition, "WHERE")?);
        }
        Ok(bound)
    })?;
    if bound.iter().any(Expr::has_subquery) {
        return Err(Error::invalid("an index cannot have a subquery"));
    }
    create.include.iter().try_for_each(|column| name::field(target.fields(), column).map(drop))
}

fn default(catalog: &Catalog, value: &ast::Expr, column: &Field) -> Result<(Value, Doubts)> {
    let mut binder = Binder::new(catalog);
    let (bound, _) =
        binder.inside(Scope::new(Vec::new(), "DEFAULT"), |binder| binder.expr(value))?;
    let bound = coerce::store(bound, column)?.folded_noting(&mut binder.doubts);
    let constant = bound.as_value().cloned().map(|constant| (constant, binder.doubts));
    constant.ok_or_else(|| unsupported("a DEFAULT that is no valid constant:", value))
}
