//! What running a file came to.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::AddAssign;
use std::path::PathBuf;
use std::time::Duration;

use console::style;
use itertools::Itertools;
use similar::{ChangeTag, TextDiff};

use super::record::{Action, Place, QueryExpect, Record};

/// The most lines that one failure prints of its diff.
const MAX_DIFF_LINES: usize = 60;
/// The most lines of each side that go into a diff, from where the two first differ.
const MAX_COMPARED_LINES: usize = 10_000;
/// The most failures of one file that are shown. The rest are counted.
const MAX_FAILURES: usize = 1000;

/// Counts of records. It prints as `N passed, N failed, N skipped`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tally {
    /// Records that gave what they expect.
    pub passed: usize,
    /// Records that did not.
    pub failed: usize,
    /// Records left out by `skipif`, `onlyif` or `halt`, or that could not be run.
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
    /// How many records were skipped for each reason, beside their conditions and `halt`.
    pub skips: BTreeMap<String, usize>,
    pub ending: Ending,
    pub time: Duration,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ending {
    #[default]
    Finished,
    /// The rest of the file needs something that is not to be had.
    Abandoned,
    Interrupted,
}

impl FileOutcome {
    pub(super) fn fail(&mut self, failure: RecordFailure) {
        self.tally.failed += 1;
        if self.failures.len() < MAX_FAILURES {
            self.failures.push(failure);
        }
    }

    /// Whether it has run to its end, tested something, and found nothing wrong.
    pub fn passes(&self) -> bool {
        matches!(self.tally, Tally { passed: 1.., failed: 0, .. })
            && self.ending == Ending::Finished
    }

    /// The reasons for its skips, with their counts.
    pub fn why_skipped(&self) -> String {
        self.skips.iter().map(|(reason, count)| format!("{count} skipped: {reason}")).join("; ")
    }
}

/// A record that failed. It prints as its place, the cause, its SQL and a diff.
#[derive(Debug)]
pub struct RecordFailure {
    place: Place,
    sql: String,
    cause: String,
    diff: Option<Diff>,
}

#[derive(Debug)]
pub struct Mismatch {
    pub cause: String,
    /// The lines that the engine gave, where the rows are all that is wrong.
    pub lines: Option<Vec<String>>,
}

impl From<String> for Mismatch {
    fn from(cause: String) -> Self {
        Self { cause, lines: None }
    }
}

impl RecordFailure {
    pub fn new(record: &Record, mismatch: Mismatch) -> Self {
        let expected = match &record.action {
            Action::Query { expected: QueryExpect::Results(results), .. } => &results.text,
            _ => "",
        };
        Self {
            place: record.place.clone(),
            sql: record.action.text().unwrap_or_default().to_owned(),
            cause: mismatch.cause,
            diff: mismatch.lines.map(|actual| Diff::new(expected, &actual)),
        }
    }
}

impl fmt::Display for RecordFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}: {}", style(&self.place).bold(), self.cause)?;
        for line in self.sql.lines() {
            writeln!(f, "    {line}")?;
        }
        self.diff.iter().try_for_each(|diff| diff.fmt(f))
    }
}

/// The first lines in which two results differ.
#[derive(Debug)]
struct Diff {
    shown: Vec<(ChangeTag, String)>,
    has_more: bool,
}

impl Diff {
    fn new(expected: &str, actual: &[String]) -> Self {
        const CONTEXT: usize = 3;
        let alike = expected.lines().zip(actual).take_while(|(a, b)| a == b).count();
        let start = alike.saturating_sub(CONTEXT);
        let expected = expected.lines().skip(start).take(MAX_COMPARED_LINES).collect_vec();
        let actual = actual[start..].iter().take(MAX_COMPARED_LINES).map(|s| &**s).collect_vec();
        let diff =
            TextDiff::configure().timeout(Duration::from_secs(1)).diff_slices(&expected, &actual);
        let hunks = diff.grouped_ops(CONTEXT);
        let mut changes = hunks.iter().flatten().flat_map(|op| diff.iter_changes(op));
        let shown = changes.by_ref().take(MAX_DIFF_LINES);
        let shown = shown.map(|change| (change.tag(), change.value().to_string())).collect();
        Self { shown, has_more: changes.next().is_some() }
    }
}

impl fmt::Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "  {} {}", style("- expected").red(), style("+ got").green())?;
        for (tag, text) in &self.shown {
            let line = style(format!("{tag} {text}"));
            match tag {
                ChangeTag::Delete => writeln!(f, "  {}", line.red())?,
                ChangeTag::Insert => writeln!(f, "  {}", line.green())?,
                ChangeTag::Equal => writeln!(f, "  {line}")?,
            }
        }
        if self.has_more { writeln!(f, "  … and more") } else { Ok(()) }
    }
}
