//! Whose conventions a file follows.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::parse;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Convention {
    /// Our `.slt` files, where a value must be of its letter's type.
    Slt,
    /// SQLite's `.test` files, where a value is converted to its letter's type.
    Sqlite,
    /// DuckDB's `.test` files, which have a grammar of their own, and whose letters only count.
    DuckDb,
    /// DataFusion's `.slt` files, which print values and plans in a way of their own.
    DataFusion,
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// What only DuckDB's files have.
static DUCKDB: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?mR)^# *name: *\S+\.test(_\w+)?\s*$|^# *group: *\[|<!?REGEX>:"));

/// What DuckDB's files have, and a query or a message in another file might.
static LIKE_DUCKDB: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?mR)(\A|^(#.*|[ \t]*)\r?\n)",
        r"(require|loop|foreach|concurrent|mode|load|restart|reconnect|set|test-env|tags)",
        r"|^statement[ \t]+(maybe|ok[ \t]+[^r\s])",
        r"|^statement[ \t]+error.*\r?\n(.*\S.*\r?\n)+?----",
    ))
});

static DATAFUSION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?m)^# Licensed to the Apache Software Foundation",
        r"|^((query|statement) error )?DataFusion error|^[^#\n]*test_files/scratch/",
    ))
});

/// What DataFusion's files have, and those that recount writes never do.
static LIKE_DATAFUSION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?mR)^query[ \t]*($|[A-Z]*[BDP?])|<slt:ignore>",
        r"|^query.*\r?\n\s*(?i-u:INSERT|UPDATE|DELETE|COPY|EXPLAIN)",
    ))
});

impl Convention {
    /// As told by a file's name and form, and by the labels of the engine that it is meant for.
    pub(super) fn of(path: &Path, text: &str, labels: &[String]) -> Self {
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let is_for = |engine: &str| labels.iter().any(|label| label == engine);
        if extension.starts_with("test") {
            let is_duckdb = DUCKDB.is_match(text)
                || (LIKE_DUCKDB.is_match(text)
                    && (is_for("duckdb") || parse::only_as_duckdb(text)));
            if is_duckdb { Self::DuckDb } else { Self::Sqlite }
        } else if DATAFUSION.is_match(text)
            || (is_for("datafusion") && LIKE_DATAFUSION.is_match(text) && !is_written_by_us(text))
        {
            Self::DataFusion
        } else {
            Self::Slt
        }
    }

    /// The engine for which such a file is written.
    pub fn engine(self) -> Option<&'static str> {
        match self {
            Self::Slt => None,
            Self::Sqlite => Some("sqlite"),
            Self::DuckDb => Some("duckdb"),
            Self::DataFusion => Some("datafusion"),
        }
    }
}

/// A finding may be about the count or the rows of a change.
fn is_written_by_us(text: &str) -> bool {
    text.lines().next().is_some_and(|line| line.starts_with('#') && line.contains("by recount"))
}
