//! The statements and queries of a `.sql` script or `.slt` file.

use std::path::Path;

use anyhow::{Context, Result};
use recount_engine::split_statements;

use crate::slt::{self, Action, StatementExpect};
use crate::support::files;

/// A statement or query of a file, and where it stands.
pub(super) struct Step {
    pub sql: String,
    pub place: String,
    pub role: Role,
}

#[derive(PartialEq)]
pub(super) enum Role {
    Query,
    Statement,
    /// `SET`, `PRAGMA`, or a statement under a condition that leaves our own engines out.
    Setting,
}

/// `labels` decide `skipif` and `onlyif`.
pub(super) fn read(path: &Path, labels: &[String]) -> Result<Vec<Step>> {
    if !slt::is_test_file(path) {
        let statements = split_statements(&files::read_text(path)?);
        let statements = statements.with_context(|| path.display().to_string())?;
        let step = |statement: recount_engine::ScriptStatement| Step {
            place: format!("{}:{}", path.display(), statement.line),
            role: if statement.is_query { Role::Query } else { role_of(&statement.sql) },
            sql: statement.sql,
        };
        return Ok(statements.into_iter().map(step).collect());
    }
    let ours = ["recount".to_owned(), "reference".to_owned()];
    let mut steps: Vec<Step> = Vec::new();
    let mut follows_one_for_the_target = false;
    for record in slt::read(path)? {
        let for_us = record.applies_to(&ours[..1]) || record.applies_to(&ours[1..]);
        let for_target = record.applies_to(labels);
        let (sql, is_query) = match record.action {
            Action::Halt if for_target => break,
            Action::Query { sql, .. } => (sql, true),
            Action::Statement { expected: StatementExpect::Error(_), .. } => continue,
            Action::Statement { sql, .. } => (sql, false),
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
        let role = match (is_query, for_us) {
            (true, _) => Role::Query,
            (false, true) => role_of(&sql),
            (false, false) => Role::Setting,
        };
        steps.push(Step { sql, place: record.place.to_string(), role });
    }
    Ok(steps)
}

fn role_of(statement: &str) -> Role {
    let keyword = statement.split_whitespace().next().unwrap_or_default().to_uppercase();
    if ["SET", "PRAGMA"].contains(&keyword.as_str()) { Role::Setting } else { Role::Statement }
}
