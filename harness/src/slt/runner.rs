//! Runs one file's records on one database.

use std::collections::HashMap;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use sqllogictest::{ExpectedError, QueryExpect, SortMode, StatementExpect};

use super::cells::{Convention, Typing};
use super::expected::Printed;
use super::outcome::{FileOutcome, Mismatch, RecordFailure};
use super::read::{Action, Place, Record};
use super::rewrite::{self, NewResult};
use crate::engines::{Answer, Failure, FailureKind, Session};
use crate::support::{files, interrupt};

#[derive(Clone, Debug, Default)]
pub struct RunOptions {
    /// Labels that hold in `skipif` and `onlyif`, beside the engine's own.
    pub labels: Vec<String>,
    /// Whether `system` records may run their shell commands.
    pub allow_system: bool,
    /// Whether to rewrite wrong results rather than report them.
    pub override_results: bool,
    /// Whether to stop at the first failure.
    pub fail_fast: bool,
}

/// Refuses a file that would run a shell command without leave, before any of it runs.
pub(super) fn check_permitted(records: &[Record], options: &RunOptions) -> Result<()> {
    let system = records.iter().find(|record| matches!(record.action, Action::System { .. }));
    if let (Some(record), false) = (system, options.allow_system) {
        bail!("{}: `system` runs a shell command; pass --allow-system to permit it", record.place);
    }
    Ok(())
}

/// Runs a file on a fresh database. An error means that the engine will not start.
pub(super) fn run(
    records: &[Record],
    session: &mut Session,
    options: &RunOptions,
    outcome: &mut FileOutcome,
) -> Result<()> {
    let labels = [session.spec().labels(), options.labels.clone()].concat();
    let mut runner = Runner::new(session)?;
    let mut new_results = Vec::new();
    let mut halted = false;
    for record in records {
        let is_test = record.action.text().is_some();
        if halted || !record.applies_to(&labels) {
            outcome.tally.skipped += usize::from(is_test);
            continue;
        }
        halted = matches!(record.action, Action::Halt);
        let verdict = runner.attempt(record)?;
        if interrupt::requested() {
            return Ok(());
        }
        // An included file is rewritten only when it is run by itself.
        let may_rewrite = options.override_results && *record.place.file == *outcome.path;
        match verdict {
            Ok(()) => outcome.tally.passed += usize::from(is_test),
            Err(Mismatch { lines: Some((_, lines)), .. }) if may_rewrite => {
                new_results.push(NewResult { record_line: record.place.line, lines });
                outcome.tally.passed += 1;
            }
            Err(mismatch) => {
                let sql = record.action.text().unwrap_or_default().to_owned();
                outcome.failures.push(RecordFailure { place: record.place.clone(), sql, mismatch });
                outcome.tally.failed += 1;
                halted = options.fail_fast;
                // What follows a failed statement ran on the wrong data, and is no new truth.
                if options.override_results && !matches!(record.action, Action::Query { .. }) {
                    halted = true;
                }
            }
        }
    }
    match rewrite::replace_results(&outcome.path, &new_results) {
        Ok(()) => outcome.rewritten = new_results.len(),
        Err(error) => outcome.error = Some(format!("{error:#}")),
    }
    Ok(())
}

type Verdict = Result<(), Mismatch>;

struct Runner<'a> {
    session: &'a mut Session,
    /// The folder that the session takes Parquet locations from.
    folder: &'a Path,
    /// The statements that built the database, to build it again after a crash.
    history: Vec<&'a Record>,
    spoilt: bool,
    /// The first result under each label.
    labelled: HashMap<&'a str, (&'a Place, String)>,
    sort_mode: SortMode,
    hash_threshold: usize,
}

impl<'a> Runner<'a> {
    fn new(session: &'a mut Session) -> Result<Self> {
        session.fresh()?;
        Ok(Self {
            session,
            folder: Path::new(""),
            history: Vec::new(),
            spoilt: false,
            labelled: HashMap::new(),
            sort_mode: SortMode::NoSort,
            hash_threshold: 0,
        })
    }

    fn attempt(&mut self, record: &'a Record) -> Result<Verdict> {
        let mut attempts = 1;
        loop {
            self.recover()?;
            match (self.step(record), &record.retry) {
                (Err(_), Some(retry)) if attempts < retry.attempts && !interrupt::requested() => {
                    sleep(retry.backoff);
                    attempts += 1;
                }
                (verdict, _) => return Ok(verdict),
            }
        }
    }

    fn recover(&mut self) -> Result<()> {
        if self.spoilt {
            self.session.fresh()?;
            for record in std::mem::take(&mut self.history) {
                _ = self.send(record);
            }
            self.spoilt = false;
        }
        Ok(())
    }

    fn send(&mut self, record: &'a Record) -> Result<Answer, Failure> {
        let folder = files::folder_of(&record.place.file);
        if folder != self.folder {
            self.session.set_base_dir(folder);
            self.folder = folder;
        }
        let outcome = self.session.run(record.action.text().unwrap_or_default());
        match &outcome {
            Ok(_) if matches!(record.action, Action::Statement { .. }) => self.history.push(record),
            Err(failure) if failure.kind != FailureKind::Refused => self.spoilt = true,
            _ => {}
        }
        outcome
    }

    fn step(&mut self, record: &'a Record) -> Verdict {
        match &record.action {
            Action::Statement { expected: StatementExpect::Error(expected), .. }
            | Action::Query { expected: QueryExpect::Error(expected), .. } => {
                check_error(self.send(record), expected)?;
            }
            Action::Statement { expected, .. } => {
                let answer = self.send(record).map_err(unexpected)?;
                let count = answer.changed.unwrap_or(answer.rows.len() as u64);
                if let StatementExpect::Count(expected) = expected
                    && count != *expected
                {
                    return Err(format!("wrong count: expected {expected}, got {count}").into());
                }
            }
            Action::Query {
                expected: QueryExpect::Results { types, sort_mode, label, results, .. },
                ..
            } => {
                let answer = self.send(record).map_err(unexpected)?;
                let typing = match (answer.untyped, self.session.spec().is_ours()) {
                    (true, _) => Typing::None,
                    (false, true) => Typing::Ours,
                    (false, false) => Typing::Foreign,
                };
                let sort = sort_mode.unwrap_or(self.sort_mode);
                let convention = Convention::of(&record.place.file);
                let printed = Printed::new(&answer, types, sort, convention, typing)?;
                let by_label =
                    label.as_ref().map(|label| self.check_label(label, &record.place, &printed));
                // The label comes first, since no rewriting of this result can mend it.
                by_label.unwrap_or(Ok(()))?;
                if !printed.matches(results) {
                    let actual = printed.lines_like(results, self.hash_threshold);
                    let lines = Some((results.clone(), actual));
                    return Err(Mismatch { cause: "wrong result".to_owned(), lines });
                }
            }
            Action::System { command, stdout } => run_system(command, stdout.as_deref())?,
            Action::Sleep(duration) => sleep(*duration),
            Action::SortMode(mode) => self.sort_mode = *mode,
            Action::HashThreshold(threshold) => self.hash_threshold = *threshold,
            Action::Halt => {}
        }
        Ok(())
    }

    fn check_label(
        &mut self,
        label: &'a str,
        place: &'a Place,
        printed: &Printed,
    ) -> Result<(), String> {
        let hash = printed.hash();
        let (first, first_hash) = self.labelled.entry(label).or_insert((place, hash.clone()));
        if std::ptr::eq(*first, place) || *first_hash == hash {
            *first_hash = hash;
            return Ok(());
        }
        Err(format!(
            "wrong result: it differs from that at {first}, which has the same label `{label}`"
        ))
    }
}

fn unexpected(failure: Failure) -> String {
    let what = match failure.kind {
        FailureKind::Refused => "unexpected error",
        FailureKind::Internal => "internal error",
        FailureKind::Crash => "the engine crashed",
        FailureKind::Hang => "the engine hung",
    };
    format!("{what}: {failure}")
}

/// A crash is never the error that was expected, and an internal error only if it is named.
fn check_error(outcome: Result<Answer, Failure>, expected: &ExpectedError) -> Result<(), String> {
    let Err(failure) = outcome else {
        return Err("expected an error, but it succeeded".to_owned());
    };
    let unnamed = matches!(expected, ExpectedError::Empty);
    if failure.is_fatal() || (failure.kind == FailureKind::Internal && unnamed) {
        return Err(unexpected(failure));
    }
    match expected.is_match(&failure.message, failure.sql_state.as_deref()) {
        true => Ok(()),
        false => Err(format!("wrong error: expected {expected}, got {failure}")),
    }
}

fn run_system(command: &str, expected: Option<&str>) -> Result<(), String> {
    let output = Command::new("/bin/sh").args(["-c", command]).stdin(Stdio::null()).output();
    let output = output.map_err(|error| format!("cannot run the command: {error}"))?;
    let [stdout, stderr] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    match expected {
        _ if !output.status.success() => {
            Err(format!("the command failed ({}): {}", output.status, stderr.trim()))
        }
        Some(expected) if expected != stdout.trim() => {
            Err(format!("wrong output: expected {expected:?}, got {:?}", stdout.trim()))
        }
        _ => Ok(()),
    }
}

fn sleep(duration: Duration) {
    let started = Instant::now();
    while started.elapsed() < duration && !interrupt::requested() {
        std::thread::sleep(duration.min(Duration::from_millis(20)));
    }
}
