//! `recount generate`

use std::io::{self, Write};
use std::num::NonZero;
use std::path::PathBuf;

use anyhow::Result;

use super::{Status, fuzz};
use crate::generate::{self, Profile};

const EXAMPLES: &str = "\
Examples:
  recount generate --seed 1 --cases 500 --out tests/generated";

/// Write generated cases, with their answers, as .slt files for any runner
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The family of cases to generate
    #[arg(long, value_enum, default_value_t)]
    profile: Profile,

    /// The seed that decides the cases [default: a random one]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,

    /// How many cases to write
    #[arg(long, value_name = "N", default_value = "1000")]
    cases: NonZero<u64>,

    /// Where to write them
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

pub fn run(Args { profile, seed, cases, out }: Args) -> Result<Status> {
    let seed = seed.unwrap_or_else(fuzz::random_seed);
    let files = generate::files::write(profile, seed, cases.get(), &out)?;
    writeln!(
        io::stdout(),
        "{cases} cases of seed {seed} are in {files} files in {}",
        out.display()
    )?;
    Ok(Status::Success)
}
