//! A test file or a SQL script as statements and queries, for those who do not run it as it is.

use std::path::Path;

use anyhow::{Context, Result};
use recount_engine::split_statements;

use super::read::Script;
use super::record::{Action, Record, StatementExpect};
use super::{is_test_file, read_for};
use crate::support::{files, interrupt};

pub enum Step<'a> {
    /// One that has to succeed.
    Statement(&'a str),
    /// One that may or may not succeed.
    Attempt(&'a str),
    /// `sql` is the last statement of its record, if it has one.
    Query { sql: &'a str, record: Option<&'a Record> },
    /// A query that is not to be run, or that is no query, and why.
    PassedOver(&'a str, &'a Record),
    /// From here on the database is not what the statements make it, for this reason.
    Obstacle(&'a str),
    /// A directive.
    Other(&'a Action),
}

/// `labels` decide `skipif` and `onlyif`.
pub fn for_each_step(path: &Path, labels: &[String], mut visit: impl FnMut(Step)) -> Result<()> {
    if !is_test_file(path) {
        let statements = split_statements(&files::read_text(path)?);
        for statement in statements.with_context(|| path.display().to_string())? {
            visit(match statement.is_query {
                true => Step::Query { sql: &statement.sql, record: None },
                false => Step::Statement(&statement.sql),
            });
        }
        return Ok(());
    }
    for_each_record(read_for(path, labels)?, labels, visit);
    Ok(())
}

pub fn for_each_record(script: Script, labels: &[String], mut visit: impl FnMut(Step)) {
    let mut halted = false;
    for record in script.into_iter().take_while(|_| !interrupt::requested()) {
        let is_query = matches!(record.action, Action::Query { .. });
        if halted || !record.applies_to(labels) {
            if is_query {
                visit(Step::PassedOver("the file leaves it out", &record));
            }
            continue;
        }
        if record.connection.is_some() {
            visit(Step::Obstacle("the file uses several connections"));
        }
        match &record.action {
            Action::Query { .. } if record.action.error().is_some() => {
                visit(Step::PassedOver("it expects an error", &record));
            }
            Action::Statement { expected: StatementExpect::Error(_), .. } => {}
            Action::Statement { sql, expected: StatementExpect::Maybe(_) } => {
                visit(Step::Attempt(sql));
            }
            Action::Statement { sql, .. } | Action::Query { sql, .. } => {
                // What cannot be split is passed on whole, to fail where it is parsed.
                let mut parts = split_statements(sql).unwrap_or_default();
                let query = parts.pop_if(|last| last.is_query && is_query);
                parts
                    .iter()
                    .filter(|part| !part.is_query)
                    .for_each(|p| visit(Step::Statement(&p.sql)));
                match query {
                    Some(query) => visit(Step::Query { sql: &query.sql, record: Some(&record) }),
                    None if is_query => visit(Step::PassedOver("it is no SELECT", &record)),
                    None if parts.is_empty() => visit(Step::Statement(sql)),
                    None => {}
                }
            }
            Action::Halt => halted = true,
            Action::Load { .. } | Action::Restart | Action::Reconnect => {
                visit(Step::Obstacle("the file opens its database anew"));
            }
            Action::System { .. } => visit(Step::Obstacle("the file runs a shell command")),
            Action::Unrunnable(reason) => visit(Step::Obstacle(reason)),
            other => visit(Step::Other(other)),
        }
    }
}
