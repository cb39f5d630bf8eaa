//! The flags that choose an engine.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use crate::engines::{EngineOptions, EngineSpec};

#[derive(clap::Args)]
#[command(next_help_heading = "Engine")]
pub struct EngineArgs {
    /// recount, reference, sqlite, duckdb, datafusion, spark, turso, NAME@VERSION,
    /// postgres://…, external:COMMAND or mutant:NAME
    #[arg(short, long, default_value = "recount")]
    engine: String,

    /// The interpreter for an engine that is a Python package [default: python3]
    #[arg(long, value_name = "PATH")]
    python: Option<PathBuf>,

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
        let options = EngineOptions {
            python: self.python.clone(),
            disabled_rules: self.disable_rule.clone(),
            time_limit: self.timeout,
            init: self.init.clone(),
        };
        EngineSpec::parse(&self.engine, options)
    }
}
