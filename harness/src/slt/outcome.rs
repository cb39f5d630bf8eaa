//! What running a file came to.

use std::fmt;
use std::ops::AddAssign;
use std::path::PathBuf;
use std::time::Duration;

use console::style;
use similar::{ChangeTag, TextDiff};

use super::read::Place;

/// The most lines that one failure prints of its diff.
const MAX_DIFF_LINES: usize = 60;

/// Counts of records. It prints as `N passed, N failed, N skipped`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tally {
    /// Records that gave what they expect.
    pub passed: usize,
    /// Records that did not.
    pub failed: usize,
    /// Records left out by `skipif`, `onlyif` or `halt`.
    pub skipped: usize,
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.passed += other.passed;
        self.failed += other.failed;
        self.skipped += other.skipped;
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { passed, failed, skipped } = self;
        write!(f, "{passed} passed, {failed} failed, {skipped} skipped")
    }
}

#[derive(Debug, Default)]
pub struct FileOutcome {
    pub path: PathBuf,
    pub tally: Tally,
    pub failures: Vec<RecordFailure>,
    /// Why the file could not be read, run or rewritten.
    pub error: Option<String>,
    /// How many results `--override` rewrote.
    pub rewritten: usize,
    pub time: Duration,
}

/// A record that failed. It prints as its place, the cause, its SQL and a diff.
#[derive(Debug)]
pub struct RecordFailure {
    pub(super) place: Place,
    pub(super) sql: String,
    pub(super) mismatch: Mismatch,
}

#[derive(Debug)]
pub(super) struct Mismatch {
    pub cause: String,
    /// The expected lines and the actual ones, where the rows are all that is wrong.
    pub lines: Option<(Vec<String>, Vec<String>)>,
}

impl From<String> for Mismatch {
    fn from(cause: String) -> Self {
        Self { cause, lines: None }
    }
}

impl fmt::Display for RecordFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}: {}", style(&self.place).bold(), self.mismatch.cause)?;
        for line in self.sql.lines() {
            writeln!(f, "    {line}")?;
        }
        match &self.mismatch.lines {
            Some((expected, actual)) => write_diff(f, expected, actual),
            None => Ok(()),
        }
    }
}

fn write_diff(f: &mut fmt::Formatter<'_>, expected: &[String], actual: &[String]) -> fmt::Result {
    let [expected, actual] =
        [expected, actual].map(|lines| lines.iter().map(String::as_str).collect::<Vec<_>>());
    let diff =
        TextDiff::configure().timeout(Duration::from_secs(1)).diff_slices(&expected, &actual);
    writeln!(f, "  {} {}", style("- expected").red(), style("+ got").green())?;
    let hunks = diff.grouped_ops(3);
    let mut changes = hunks.iter().flatten().flat_map(|op| diff.iter_changes(op));
    for change in changes.by_ref().take(MAX_DIFF_LINES) {
        let line = style(format!("{} {}", change.tag(), change.value()));
        match change.tag() {
            ChangeTag::Delete => writeln!(f, "  {}", line.red())?,
            ChangeTag::Insert => writeln!(f, "  {}", line.green())?,
            ChangeTag::Equal => writeln!(f, "  {line}")?,
        }
    }
    match changes.count() {
        0 => Ok(()),
        more => writeln!(f, "  … and {more} more lines"),
    }
}
