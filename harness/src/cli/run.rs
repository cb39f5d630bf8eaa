//! `recount run`

use std::io::{self, Write};
use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use console::style;
use regex::Regex;

use super::{EngineArgs, Status};
use crate::slt::{self, FileOutcome, RunOptions, Tally};
use crate::support::{files, interrupt};

const TIME_LIMIT: Duration = Duration::from_secs(120);

const EXAMPLES: &str = "\
Examples:
  recount run slt
  recount run recount-out --engine duckdb@1.0.0
  recount run slt --engine sqlite --junit junit.xml --partition-id 0 --partition-count 4";

/// Run sqllogictest files on an engine
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Files, or folders and globs of .slt and .test files
    #[arg(default_value = "slt", value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// How many files to run at once [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZero<usize>>,

    /// Write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,

    /// Rewrite wrong results in the files with the engine's
    #[arg(long = "override")]
    override_results: bool,

    /// Stop at the first failure
    #[arg(long)]
    fail_fast: bool,

    /// One more label that holds in skipif and onlyif (may be repeated)
    #[arg(long = "label", value_name = "LABEL")]
    labels: Vec<String>,

    /// Leave out the files whose path matches (may be repeated)
    #[arg(long, value_name = "REGEX")]
    skip: Vec<Regex>,

    /// Run only this share of the files, counted from 0
    #[arg(long, value_name = "I", requires = "partition_count")]
    partition_id: Option<usize>,

    /// How many shares the files are divided into
    #[arg(long, value_name = "N", requires = "partition_id")]
    partition_count: Option<NonZero<usize>>,

    /// Let `system` records run their shell commands
    #[arg(long)]
    allow_system: bool,

    #[command(flatten)]
    engine: EngineArgs,
}

pub fn run(args: Args) -> Result<Status> {
    let spec = args.engine.spec()?.allowing(TIME_LIMIT);
    let paths = args.select_files()?;
    let jobs = args.jobs.map_or_else(super::default_jobs, usize::from);
    let options = RunOptions {
        labels: args.labels,
        allow_system: args.allow_system,
        override_results: args.override_results,
        fail_fast: args.fail_fast,
    };
    if !spec.is_ours() {
        interrupt::defer();
    }

    let (mut total, mut outcomes) = (Tally::default(), Vec::new());
    slt::run_files(&paths, &spec, &options, jobs, |outcome| {
        // The status must not depend on whether anyone still reads the output.
        _ = print(&outcome);
        total += outcome.tally;
        outcomes.push(outcome);
        Ok(())
    })?;
    _ = writeln!(io::stdout(), "{total}");
    if let Some(path) = &args.junit {
        files::write_atomically(path, slt::junit(spec.name(), &outcomes)?)?;
    }
    Ok(if outcomes.iter().any(|outcome| outcome.error.is_some()) {
        Status::Unusable
    } else if total.failed > 0 {
        Status::Failure
    } else if interrupt::requested() {
        Status::Interrupted
    } else {
        Status::Success
    })
}

impl Args {
    fn select_files(&self) -> Result<Vec<PathBuf>> {
        let id = self.partition_id.unwrap_or(0);
        let count = self.partition_count.map_or(1, usize::from);
        ensure!(id < count, "--partition-id counts from 0, so it must be under {count}");
        let mut paths = slt::find_files(&self.paths)?;
        paths.retain(|path| !self.skip.iter().any(|skip| skip.is_match(&path.to_string_lossy())));
        Ok(paths.into_iter().skip(id).step_by(count).collect())
    }
}

fn print(outcome: &FileOutcome) -> io::Result<()> {
    if let Some(error) = &outcome.error {
        super::print_error(error);
        return Ok(());
    }
    let mut out = io::stdout().lock();
    for failure in &outcome.failures {
        writeln!(out, "{failure}")?;
    }
    let verdict = match outcome.tally {
        Tally { failed: 1.., .. } => style("FAILED").red().bold(),
        _ if interrupt::requested() => return Ok(()),
        Tally { passed: 0, .. } => style("skipped").yellow(),
        _ => style("ok").green(),
    };
    write!(out, "{verdict:<7} {}", outcome.path.display())?;
    match outcome.rewritten {
        0 => writeln!(out),
        count => writeln!(out, " (results rewritten: {count})"),
    }
}
