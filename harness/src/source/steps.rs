//! The statements and queries of a `.sql` script or `.slt` file.

use std::path::Path;

use anyhow::Result;
use recount_engine::sql::{self, Backslash};

use super::{dump, files};
use crate::check::change::VIOLATION;
use crate::engines::EngineSpec;
use crate::engines::tables::ParquetTable;
use crate::model::change;
use crate::model::effect::{Effect, verb};
use crate::model::sql::Grammar;
use crate::slt::{self, Action, ExpectedError, QueryExpect, StatementExpect};
use crate::support::files::folder_of;

/// The words with which a query begins.
const QUERIES: [&str; 8] =
    ["select", "with", "values", "table", "from", "pivot", "unpivot", "explain"];

/// A statement or query of a file, and where it stands.
#[derive(Clone)]
pub(super) struct Step {
    pub sql: String,
    pub place: String,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// A query, or a change that is to fail.
    Query,
    /// A change whose count or rows the file asks for.
    Change,
    Statement,
    /// `SET`, `RESET`, `PRAGMA`, or a statement under a condition that leaves our own engines out.
    Setting,
}

impl Step {
    pub fn declaring(table: &ParquetTable, place: String) -> Self {
        Self { sql: table.to_sql(), place, role: Role::Statement }
    }

    pub fn is_asked(&self) -> bool {
        matches!(self.role, Role::Query | Role::Change)
    }
}

/// A step's place is the number of its line, after `prefix`. `tables` has the Parquet files that
/// queries have named so far.
pub(super) fn of_script(
    text: &str,
    prefix: &str,
    folder: &Path,
    spec: &EngineSpec,
    tables: &mut Vec<ParquetTable>,
) -> Result<Vec<Step>> {
    let grammar = if spec.is_ours() { Grammar::Ours } else { Grammar::of(&spec.labels()) };
    let backslash = match grammar {
        Grammar::MySql => Backslash::AsInMySql,
        _ if spec.has_backslash_escapes() => Backslash::Escapes,
        _ => Backslash::Plain,
    };
    let (mut steps, folder) = (Vec::new(), std::path::absolute(folder)?);
    for (sql, line) in dump::statements(text, backslash)? {
        let (place, known) = (format!("{prefix}{line}"), tables.len());
        let named =
            sql::with_stack_for(&sql, || files::name_tables(&sql, grammar, &folder, tables));
        let sql = located(named.unwrap_or(sql), &folder);
        steps.extend(tables[known..].iter().map(|table| Step::declaring(table, place.clone())));
        let may_return =
            || sql.as_bytes().windows(9).any(|it| it.eq_ignore_ascii_case(b"returning"));
        let role = if QUERIES.contains(&&*verb(&sql)) && Effect::of(&sql) == Effect::Nothing {
            Role::Query
        } else if may_return() && as_change(&sql, grammar) == Some(true) {
            Role::Change
        } else {
            role_of(&sql)
        };
        steps.push(Step { sql, place, role });
    }
    Ok(steps)
}

/// The statement with its Parquet `LOCATION`, if it has one, taken from this folder.
fn located(sql: String, folder: &Path) -> String {
    ParquetTable::declared_by(&sql, folder).map_or(sql, |table| table.to_sql())
}

/// `labels` decide `skipif` and `onlyif`.
pub(super) fn of_test_file(path: &Path, labels: &[String]) -> Result<Vec<Step>> {
    let ours = ["recount".to_owned(), "reference".to_owned()];
    let mut steps: Vec<Step> = Vec::new();
    let mut follows_one_for_the_target = false;
    for record in slt::read(path)? {
        let for_us = record.applies_to(&ours[..1]) || record.applies_to(&ours[1..]);
        let for_target = record.applies_to(labels);
        let (sql, asked) = match record.action {
            Action::Halt if for_target => break,
            Action::Query { sql, expected: QueryExpect::Results(_) }
            | Action::Statement { sql, expected: StatementExpect::Count(_) }
                if as_change(&sql, Grammar::Ours).is_some() =>
            {
                (sql, Some(Role::Change))
            }
            Action::Query { sql, .. } => (sql, Some(Role::Query)),
            // A finding's query may show that this change has left a trace.
            Action::Statement {
                sql,
                expected: StatementExpect::Error(ExpectedError::Matching(pattern)),
            } if pattern.as_str() == VIOLATION => (sql, None),
            Action::Statement { sql, expected: StatementExpect::Error(_) }
                if as_change(&sql, Grammar::Ours).is_some() =>
            {
                (sql, Some(Role::Query))
            }
            Action::Statement { expected: StatementExpect::Error(_), .. } => continue,
            Action::Statement { sql, .. } => (sql, None),
            _ => continue,
        };
        // A finding spells a record for its engine and then for all others. A case is the latter.
        let is_our_spelling = follows_one_for_the_target && for_us && !for_target;
        follows_one_for_the_target = for_target && !for_us;
        if is_our_spelling {
            steps.pop();
        } else if !for_target {
            continue;
        }
        let role = match (asked, for_us) {
            (Some(role), _) => role,
            (None, true) => role_of(&sql),
            (None, false) => Role::Setting,
        };
        steps.push(Step {
            sql: located(sql.trim_end().trim_end_matches(';').to_owned(), folder_of(path)),
            place: record.place.to_string(),
            role,
        });
    }
    Ok(steps)
}

/// If it is a change of data, whether it returns rows.
fn as_change(sql: &str, grammar: Grammar) -> Option<bool> {
    sql::with_stack_for(sql, || Some(change::of(&grammar.parse(sql)?)?.returning.is_some()))
}

pub(super) fn role_of(statement: &str) -> Role {
    let is_setting = ["set", "reset", "pragma"].contains(&&*verb(statement));
    if is_setting { Role::Setting } else { Role::Statement }
}
