//! `recount merge`

use std::path::PathBuf;

use anyhow::Result;

use super::Status;

const EXAMPLES: &str = "\
Examples:
  recount fuzz --seed 7 --cases 100000 --shard 0/2 --out shards/0
  recount fuzz --seed 7 --cases 100000 --shard 1/2 --out shards/1
  recount merge shards/* --out found";

/// Merge the shards of a campaign into the result of one run
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The --out folder of every shard
    #[arg(value_name = "DIR", required = true)]
    shards: Vec<PathBuf>,

    /// The folder for the findings, summary.json and report.html
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

pub fn run(args: Args) -> Result<Status> {
    super::fuzz::finish(&crate::merge::merge(&args.shards, &args.out)?)
}
