//! `recount completions`

use std::io::{self, Write};

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use super::{Cli, Status};

const EXAMPLES: &str = "\
Examples:
  recount completions bash > ~/.local/share/bash-completion/completions/recount
  recount completions zsh > ~/.zfunc/_recount
  recount completions fish > ~/.config/fish/completions/recount.fish";

/// Print a script that lets a shell complete recount's commands and flags
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    shell: Shell,
}

pub fn run(args: Args) -> Result<Status> {
    // The generator panics if it cannot write, as when `head` has left.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "recount", &mut script);
    io::stdout().write_all(&script)?;
    Ok(Status::Success)
}
