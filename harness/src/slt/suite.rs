//! Finds test files, and runs many of them side by side.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use walkdir::WalkDir;

use super::outcome::FileOutcome;
use super::runner::{self, RunOptions};
use crate::engines::{EngineSpec, Session};
use crate::support::interrupt;

/// The stack of a main thread, rather than the smaller one that a spawned thread gets.
const STACK_SIZE: usize = 8 << 20;

/// The files named, and the `.slt` and `.test` files under the folders and globs named.
pub fn find_files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    find(paths, is_test_file, ".slt or .test")
}

/// Like [`find_files`], with `.sql` scripts too.
pub fn find_files_and_scripts(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let is_script = |path: &Path| path.extension().is_some_and(|e| e.eq_ignore_ascii_case("sql"));
    find(paths, |path| is_test_file(path) || is_script(path), ".slt, .test or .sql")
}

fn find(paths: &[PathBuf], is_wanted: impl Fn(&Path) -> bool, kinds: &str) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        let found = files.len();
        for root in expand(path)? {
            for entry in WalkDir::new(root).follow_links(true).sort_by_file_name() {
                let entry = entry.with_context(|| format!("cannot read {}", path.display()))?;
                let wanted = entry.path() == path || is_wanted(entry.path());
                if wanted && !entry.file_type().is_dir() {
                    files.push(entry.into_path());
                }
            }
        }
        ensure!(files.len() > found, "there is no {kinds} file in {}", path.display());
    }
    Ok(files.into_iter().unique().collect())
}

fn expand(path: &Path) -> Result<Vec<PathBuf>> {
    let pattern = path.to_string_lossy();
    match path.metadata() {
        Ok(_) => Ok(vec![path.to_owned()]),
        Err(_) if pattern.contains(['*', '?', '[']) => Ok(glob::glob(&pattern)?.try_collect()?),
        Err(error) => Err(error).with_context(|| format!("cannot read {pattern}")),
    }
}

pub fn is_test_file(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    ["slt", "test"].iter().any(|own| extension.eq_ignore_ascii_case(own))
}

/// Runs each file on a fresh database, and reports the outcomes in the files' order. An error
/// means that the engine will not start, or that `report` failed.
pub fn run_files(
    files: &[PathBuf],
    spec: &EngineSpec,
    options: &RunOptions,
    jobs: usize,
    mut report: impl FnMut(FileOutcome) -> Result<()>,
) -> Result<()> {
    let (next, stop) = (AtomicUsize::new(0), AtomicBool::new(false));
    let work = |outcomes: mpsc::Sender<_>| {
        let mut session = None;
        while !stop.load(Relaxed) && !interrupt::requested() {
            let index = next.fetch_add(1, Relaxed);
            let Some(path) = files.get(index) else { break };
            let outcome = run_file(path, spec, &mut session, options);
            let may_go_on = outcome.as_ref().is_ok_and(|outcome| {
                !options.fail_fast || (outcome.tally.failed == 0 && outcome.error.is_none())
            });
            if outcomes.send((index, outcome)).is_err() || !may_go_on {
                stop.store(true, Relaxed);
            }
        }
    };
    std::thread::scope(|scope| {
        let (sender, outcomes) = mpsc::channel();
        for sender in std::iter::repeat_n(sender, jobs.min(files.len())) {
            let worker = std::thread::Builder::new().stack_size(STACK_SIZE);
            worker.spawn_scoped(scope, || work(sender))?;
        }
        let (mut early, mut due) = (BTreeMap::new(), 0);
        for (index, outcome) in outcomes {
            early.insert(index, outcome);
            while let Some(outcome) = early.remove(&due) {
                report(outcome?)?;
                due += 1;
            }
        }
        Ok(())
    })
}

fn run_file(
    path: &Path,
    spec: &EngineSpec,
    session: &mut Option<Session>,
    options: &RunOptions,
) -> Result<FileOutcome> {
    let started = Instant::now();
    let mut outcome = FileOutcome { path: path.to_owned(), ..FileOutcome::default() };
    let script = super::read_for(path, &spec.labels());
    match script.and_then(|script| runner::check_permitted(&script, options).map(|()| script)) {
        Ok(script) => {
            let session = match session {
                Some(session) => session,
                None => session.insert(spec.connect()?),
            };
            runner::run(&script, session, options, &mut outcome)?;
        }
        Err(error) => outcome.error = Some(format!("{error:#}")),
    }
    outcome.time = started.elapsed();
    Ok(outcome)
}
