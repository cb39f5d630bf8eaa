//! Puts an engine's own SQL in our words, for the oracle alone. What has no equal here is left for
//! our engine to refuse.

mod clickhouse;
mod duckdb;
mod habits;
mod mysql;

use itertools::Itertools;
use recount_engine::sql;
use sqlparser::ast::{
    ColumnOption, CreateTable, Ident, ObjectName, Statement, TableAlias, TableConstraint,
    TableFactor, TableObject,
};

pub(crate) use habits::Habits;

use crate::model::sql::Grammar;
use crate::shrink::walk::{Step, walk};

/// The schemas that a name without one is in.
pub(crate) const USUAL_SCHEMAS: [&str; 3] = ["public", "main", "default"];

/// Our statement for one in this grammar, after the settings that it implies.
pub(crate) fn in_our_words(grammar: Grammar, text: &str) -> Vec<String> {
    if grammar == Grammar::Ours {
        return vec![text.to_owned()];
    }
    sql::with_stack_for(text, || {
        // ClickHouse's `values(…)` is read as a row.
        let plain =
            (grammar == Grammar::ClickHouse).then(|| Grammar::Generic.parse(text)).flatten();
        // Our parser takes a few standard forms that sqlparser lacks.
        let Some(mut tree) =
            plain.or_else(|| grammar.parse(text)).or_else(|| Grammar::Ours.parse(text))
        else {
            return vec![text.to_owned()];
        };
        let mut statements = reword(grammar, &mut tree);
        walk(&mut tree, leave_schemas);
        statements.push(tree.to_string());
        statements
    })
}

/// Changes the words that mean something else to us, and returns the settings that they imply.
pub(crate) fn reword(grammar: Grammar, statement: &mut Statement) -> Vec<String> {
    let mut settings = Vec::new();
    if let Statement::CreateTable(table) = statement {
        drop_checks(table);
    }
    walk(statement, |step| match grammar {
        Grammar::DuckDb => duckdb::read(step),
        Grammar::ClickHouse => settings.extend(clickhouse::read(step)),
        Grammar::MySql => mysql::read(step),
        _ => {}
    });
    settings
}

/// The engine shows which changes these refuse.
fn drop_checks(table: &mut CreateTable) {
    use TableConstraint::{Check, ForeignKey};
    table.constraints.retain(|constraint| !matches!(constraint, Check(_) | ForeignKey(_)));
    for column in &mut table.columns {
        column.options.retain(|given| {
            !matches!(given.option, ColumnOption::Check(_) | ColumnOption::ForeignKey(_))
        });
    }
}

/// A table's name with its schema's as a part of it.
pub(crate) fn without_schema(name: &ObjectName) -> ObjectName {
    let parts = name.0.iter().filter_map(|part| part.as_ident()).collect_vec();
    match parts[..] {
        [.., schema, table] if USUAL_SCHEMAS.contains(&&*schema.value) => table.clone().into(),
        [.., schema, table] => {
            let value = format!("{}_{}", schema.value, table.value);
            Ident { value, quote_style: table.quote_style.or(schema.quote_style), ..table.clone() }
                .into()
        }
        _ => name.clone(),
    }
}

fn leave_schemas(step: Step) {
    let leave = |name: &mut ObjectName| *name = without_schema(name);
    match step {
        Step::Statement(Statement::CreateTable(table)) => leave(&mut table.name),
        Step::Statement(Statement::CreateView(view)) => leave(&mut view.name),
        Step::Statement(Statement::CreateIndex(index)) => leave(&mut index.table_name),
        Step::Statement(Statement::Drop { names, .. }) => names.iter_mut().for_each(leave),
        Step::Statement(Statement::Insert(insert)) => {
            if let TableObject::TableName(name) = &mut insert.table {
                leave(name);
            }
        }
        Step::AfterRelation(TableFactor::Table { name, alias, args: None, .. }) => {
            let own = name.0.last().cloned();
            leave(name);
            if let Some(own) = own.filter(|own| name.0.last() != Some(own))
                && let Some(name) = own.as_ident().cloned()
            {
                alias.get_or_insert(TableAlias { explicit: true, name, columns: vec![], at: None });
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::Grammar::*;
    use super::in_our_words;

    #[test]
    fn each_dialect_is_read_in_its_own_way() {
        for (grammar, theirs, ours) in [
            (DuckDb, "select 7 // 2, 1::HUGEINT, from t", "SELECT 7 / 2, 1::BIGINT FROM t"),
            (Postgres, "SELECT 1 FROM d.raw.t, public.u", "SELECT 1 FROM raw_t AS t, u"),
            (MySql, "SELECT LENGTH(`a`) FROM `t`", r#"SELECT octet_length("a") FROM "t""#),
            (MySql, r#"SELECT "a", 'it\'s' FROM DUAL"#, "SELECT 'a', 'it''s'"),
            (
                ClickHouse,
                "CREATE TABLE t (a UInt32, s LowCardinality(Nullable(String))) ENGINE = MergeTree() ORDER BY a",
                "SET default_table_engine = 'MergeTree'; CREATE TABLE t (a BIGINT NOT NULL, s TEXT)",
            ),
            (
                ClickHouse,
                "SELECT count() FROM t SETTINGS max_threads = 2",
                "SET max_threads = 2; SELECT count(*) FROM t",
            ),
            (
                ClickHouse,
                "SELECT 1 FROM numbers(2), values('k UInt8, f UInt8', (1, 0)) AS v",
                "SELECT 1 FROM (VALUES (0), (1)) AS numbers (number), (VALUES (1, 0)) AS v (k, f)",
            ),
            (
                ClickHouse,
                "CREATE TABLE t (a INT) ENGINE = Null",
                "CREATE TABLE t (a INT) ENGINE = Null",
            ),
        ] {
            assert_eq!(in_our_words(grammar, theirs).join("; "), ours);
        }
    }
}
