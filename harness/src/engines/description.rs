//! Everything that recount knows of one engine.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use recount_engine::optimizer::Optimizer;

use super::adapters::python::Package;
use super::error_classes::ErrorClasses;
use super::spelling::Spelling;
use super::tables::ParquetTable;
use super::{Dialect, Engine, EngineOptions, EngineSpec, Snapshot};

#[derive(Clone, Copy)]
pub(super) struct Description {
    /// Its name in findings, and its label in `skipif` and `onlyif`.
    pub name: &'static str,
    /// The other labels that hold for it.
    pub labels: &'static [&'static str],
    /// The forms of `--engine` that select it. The first that fits is taken.
    pub starts: &'static [Start],
    /// Whether our own semantics bind it.
    pub is_ours: bool,
    /// Whether its own processes talk over sockets, which confinement then has to leave it.
    pub uses_sockets: bool,
    /// The time allowed for one statement, unless the user says otherwise.
    pub time_limit: Duration,
    pub preset: Preset,
    /// The statements that make it follow the standard where it can. Findings show them.
    pub standard_mode: &'static [&'static str],
    /// Those that take it back for a user's script, which is written for the engine as it comes.
    pub own_mode: &'static [&'static str],
    pub dialect: Dialect,
    /// `None` if it takes our statements as they are.
    pub spelling: Option<Spelling>,
    /// `None` if its adapter tells each error's class from a type or a code.
    pub errors: Option<ErrorClasses>,
    pub switches: Option<Switches>,
    pub client: Option<Client>,
}

impl Description {
    /// An engine of which nothing is known.
    pub const UNKNOWN: Self = Self {
        name: "unknown",
        labels: &[],
        starts: &[],
        is_ours: false,
        uses_sockets: false,
        time_limit: Duration::from_secs(10),
        preset: Preset { of_queries: &[], of_upkeep: &[] },
        standard_mode: &[],
        own_mode: &[],
        dialect: Dialect::UNKNOWN,
        spelling: None,
        errors: Some(ErrorClasses::COMMON),
        switches: None,
        client: None,
    };
}

/// A setting's name and value.
pub(super) type Setting = (&'static str, &'static str);

/// What the adapter sets before any statement is sent, as far as the release has it.
#[derive(Clone, Copy)]
pub(super) struct Preset {
    /// These bear on plans or answers, so a script for the engine's own shell begins with them.
    pub of_queries: &'static [Setting],
    /// Logs, limits, the form in which values travel, and what SQL cannot set.
    pub of_upkeep: &'static [Setting],
}

impl Preset {
    pub fn all(self) -> impl Iterator<Item = Setting> {
        self.of_queries.iter().chain(self.of_upkeep).copied()
    }

    pub fn statement((name, value): Setting) -> String {
        format!("SET {name} = {value}")
    }
}

/// Reads an `--engine` argument, without starting anything.
type Read = fn(&str, &EngineOptions) -> Result<Arc<dyn Launcher>>;

pub(super) enum Start {
    /// The engine's name alone.
    Named(Read),
    /// `NAME` or `NAME@VERSION`, for a Python package.
    Package(Package),
    /// This very argument.
    Exactly(&'static str, Read),
    /// Any argument that begins as one of these forms does, up to the colon. Help shows the first.
    Prefixed(&'static [&'static str], Read),
}

/// Starts one engine, as often as it is asked.
pub(super) trait Launcher: Send + Sync {
    fn start(&self, spec: &EngineSpec) -> Result<Box<dyn Engine>>;

    /// Starts it so that SQL can change nothing but its own database and temporary files, with
    /// this as its current folder. Ours can change nothing else anyway, and a user's is trusted.
    fn start_confined(&self, spec: &EngineSpec, _folder: &Path) -> Result<Box<dyn Engine>> {
        self.start(spec)
    }

    /// Connects to the database that a server's URL names.
    fn snapshot(&self) -> Option<Result<Box<dyn Snapshot>>> {
        None
    }

    /// The `--engine` argument, without any password.
    fn shown(&self) -> &str;

    /// Whether it runs behind one of our Python drivers, which take several statements at once.
    fn has_a_driver(&self) -> bool {
        false
    }

    /// The other flags that it heeds, with values that hold in any folder.
    fn flags(&self) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    /// Its name, where one description serves many engines.
    fn name(&self) -> Option<&str> {
        None
    }

    /// The release that was asked for.
    fn release(&self) -> Option<&str> {
        None
    }

    /// The rules of our optimizing engine or of a mutant.
    fn optimizer(&self) -> Option<&Optimizer> {
        None
    }

    /// What the engine said of itself when it first started.
    fn introduction(&self) -> Option<&Introduction> {
        None
    }
}

pub(super) struct Introduction {
    pub description: &'static Description,
    pub switches: Vec<DeclaredSwitch>,
}

/// The engine's own shell, for which a finding gives a script.
#[derive(Clone, Copy)]
pub(super) struct Client {
    pub name: &'static str,
    /// The statement with which it reads a Parquet table.
    pub parquet: fn(&ParquetTable) -> String,
}

impl Client {
    pub const fn named(name: &'static str) -> Option<Self> {
        Some(Self { name, parquet: ParquetTable::to_sql })
    }
}

/// The parts of an optimizer that can be turned off one by one.
#[derive(Clone, Copy)]
pub(super) struct Switches {
    /// The query that lists their names, if the adapter does not.
    pub query: Option<&'static str>,
    pub off: Off,
}

/// How a set of switches is turned off.
#[derive(Clone, Copy)]
pub(super) enum Off {
    Statements(fn(&[String]) -> Vec<String>),
    /// The adapter does it. This tells a maintainer how to do the same.
    ByAdapter(fn(&[String]) -> String),
}

/// A switch that an engine's own developer has told us of.
#[derive(Clone, Debug, serde::Deserialize)]
pub struct DeclaredSwitch {
    pub name: String,
    /// The statement that turns it off.
    pub off: String,
}
