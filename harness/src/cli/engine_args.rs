//! The flags that choose an engine.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use crate::engines::{self, EngineOptions, EngineSpec};

#[derive(clap::Args)]
#[command(next_help_heading = "Engine")]
pub struct EngineArgs {
    #[arg(short, long, default_value = "recount", help = engines::forms())]
    engine: String,

    /// The interpreter for an engine that is a Python package [default: python3]
    #[arg(long, value_name = "PATH")]
    python: Option<PathBuf>,

    /// The folder in which an external engine's command runs [default: the current one]
    #[arg(long, value_name = "DIR")]
    engine_dir: Option<PathBuf>,

    /// Turn off a rule of recount's optimizer (may be repeated)
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    disable_rule: Vec<String>,

    /// How long one statement may take before it counts as a hang
    #[arg(long, value_name = "TIME", value_parser = super::parse_duration)]
    timeout: Option<Duration>,

    /// A statement to send to each fresh database (may be repeated)
    #[arg(long, value_name = "SQL")]
    init: Vec<String>,
}

impl EngineArgs {
    pub fn spec(&self) -> Result<EngineSpec> {
        EngineSpec::parse(&self.engine, self.options())
    }

    /// The releases of `--engine NAME@FIRST..LAST`, oldest first.
    pub fn releases(&self) -> Result<Vec<EngineSpec>> {
        EngineSpec::releases(&self.engine, self.options())
    }

    fn options(&self) -> EngineOptions {
        EngineOptions {
            python: self.python.clone(),
            dir: self.engine_dir.clone(),
            disabled_rules: self.disable_rule.clone(),
            time_limit: self.timeout,
            init: self.init.clone(),
        }
    }
}
