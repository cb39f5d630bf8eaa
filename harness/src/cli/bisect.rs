//! `recount bisect`

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::{EngineArgs, Status};
use crate::findings::replay::Fares;
use crate::run::bisect::{self, Lifetime};
use crate::summary::Kind;
use crate::support::interrupt;

const EXAMPLES: &str = "\
Examples:
  recount bisect found/1a2b3c4d.slt --engine duckdb@0.8.1..2.0.1";

/// Find the first release of an engine that has a finding's bug, and the first that has it fixed
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A finding, or any .slt file or .sql script. Give the releases as --engine NAME@FIRST..LAST
    finding: PathBuf,

    #[command(flatten)]
    engine: EngineArgs,
}

pub fn run(args: Args) -> Result<Status> {
    let releases = args.engine.releases()?;
    interrupt::defer();
    let (mut judged, mut is_wrong) = (0, false);
    let lifetime = bisect::bisect(&args.finding, &releases, |release, standing| {
        judged += usize::from(!matches!(standing, Fares::Unjudged(_)));
        is_wrong |= matches!(standing, Fares::Wrong(kind) if *kind != Kind::Changed);
        _ = match standing {
            Fares::Right => writeln!(io::stderr(), "{release}: right"),
            Fares::Wrong(kind) => writeln!(io::stderr(), "{release}: {kind}"),
            Fares::Unjudged(reason) => {
                writeln!(io::stderr(), "{release}: passed over: {}", super::discreet(reason))
            }
        };
    })?;
    ensure!(judged > 0, "no release in the range could be judged");
    let mut out = io::stdout();
    let Some(Lifetime { last_right, first_wrong, last_wrong, first_fixed }) = lifetime else {
        writeln!(
            out,
            "It is right at both ends of the range. For a bug that came and went, end the range at a release that has it."
        )?;
        return Ok(Status::Success);
    };
    let caveat =
        |neighbour: Option<usize>, index: usize| match index - neighbour.map_or(0, |n| n + 1) {
            0 if neighbour.is_none() => " (the first in the range)".to_owned(),
            0 => String::new(),
            count => format!(" (the {count} before it could not be judged)"),
        };
    // A change of behaviour need not be a bug.
    let (wrong, fixed) = if is_wrong { ("wrong", "fixed") } else { ("changed", "undone") };
    writeln!(out, "First {wrong}: {}{}", releases[first_wrong], caveat(last_right, first_wrong))?;
    match first_fixed {
        Some(at) => {
            writeln!(out, "First {fixed}: {}{}", releases[at], caveat(Some(last_wrong), at))?;
        }
        None => writeln!(out, "Not {fixed}: it is still {wrong} on {}", releases[last_wrong])?,
    }
    Ok(Status::Success)
}
