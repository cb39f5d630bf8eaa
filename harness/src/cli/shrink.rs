//! `recount shrink`

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;

use super::{EngineArgs, Status, fuzz};
use crate::campaign::{Campaign, Event};
use crate::support::interrupt;

const EXAMPLES: &str = "\
Examples:
  recount shrink suspicious.sql --engine duckdb
  recount shrink regression.slt --engine turso@0.8.4 --out small";

/// Check the queries of your own file, and shrink those that an engine gets wrong
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A .sql script (statements, then a query) or a .slt file
    file: PathBuf,

    /// A folder of .slt files with bugs that are not to fail the run
    #[arg(long, value_name = "DIR")]
    known: Option<PathBuf>,

    /// Where to write the findings, summary.json and report.html
    #[arg(long, value_name = "DIR", default_value = fuzz::DEFAULT_OUT)]
    out: PathBuf,

    #[command(flatten)]
    engine: EngineArgs,
}

pub fn run(args: Args) -> Result<Status> {
    let campaign =
        Campaign { known: args.known, out: Some(args.out), ..Campaign::new(args.engine.spec()?) };
    interrupt::defer();
    let outcome = campaign.run_script(&args.file, &|event| {
        if let Event::Note(note) = event {
            _ = writeln!(io::stderr(), "{note}");
        }
    })?;
    fuzz::finish(&outcome)
}
