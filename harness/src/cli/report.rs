//! `recount report`

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;

use super::Status;
use crate::report;
use crate::summary::Summary;

const EXAMPLES: &str = "\
Examples:
  recount report found   Write found/report.html from found/summary.json";

/// Write a run's findings and coverage as one HTML page
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The --out folder of fuzz, shrink or merge
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

pub fn run(args: Args) -> Result<Status> {
    let path = report::write(&Summary::read(&args.folder)?, &args.folder)?;
    writeln!(io::stdout(), "{}", path.display())?;
    Ok(Status::Success)
}
