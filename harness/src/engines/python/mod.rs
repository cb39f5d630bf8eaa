//! Engines that run in a Python child process. `drivers/protocol.py` is the other side.

mod drivers;

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use recount_engine::Value;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use self::drivers::{DRIVERS, Driver};
use super::child::Child;
use super::environments::{self, NO_PYTHON};
use super::tables::ParquetTable;
use super::{Answer, Engine, Failure, parse_number};

const PROTOCOL: &str = include_str!("../../../drivers/protocol.py");

/// Spark can take minutes to start on a busy machine.
const START_TIME: Duration = Duration::from_secs(300);

/// A Python package, at a pinned release or at the one that the interpreter has.
pub(super) struct Package {
    pub driver: &'static Driver,
    release: Option<String>,
    python: PathBuf,
}

/// Reads `NAME` or `NAME@VERSION`, if there is a driver of that name.
pub(super) fn find(text: &str, python: Option<&Path>) -> Result<Option<Package>> {
    let (name, release) = match text.split_once('@') {
        Some((name, release)) => (name, Some(release)),
        None => (text, None),
    };
    let Some(driver) = DRIVERS.iter().find(|driver| driver.name == name) else {
        return Ok(None);
    };
    if let Some(release) = release {
        ensure!(
            release.starts_with(|c: char| c.is_ascii_digit())
                && release.chars().all(|c| c.is_ascii_alphanumeric() || ".+".contains(c)),
            "`{release}` is no version; write it like {name}@1.2.3"
        );
    }
    Ok(Some(Package {
        driver,
        release: release.map(String::from),
        python: python.unwrap_or(Path::new("python3")).to_owned(),
    }))
}

impl Package {
    fn interpreter(&self) -> Result<PathBuf> {
        let Some(release) = &self.release else {
            return Ok(self.python.clone());
        };
        let Driver { name, package, .. } = self.driver;
        // A release of apsw is SQLite's version and one more number.
        let wildcard = if *package == "apsw" { ".*" } else { "" };
        let requirement = format!("{package}=={release}{wildcard}");
        environments::with_package(&format!("{name}-{release}"), &requirement, &self.python)
    }

    pub(super) fn start(&self, time_limit: Duration) -> Result<Python> {
        let interpreter = self.interpreter()?;
        let scratch = TempDir::with_prefix("recount-")?;
        let script = scratch.path().join("driver.py");
        std::fs::write(&script, self.driver.source)?;
        std::fs::write(scratch.path().join("protocol.py"), PROTOCOL)?;

        let mut command = Command::new(&interpreter);
        // A backtrace takes longer than a hundred queries, and crowds the panic out of a report.
        command.arg(script).env("RUST_BACKTRACE", "0");
        if self.release.is_some() {
            // Each of these could put another release in place of the pinned one.
            command.env_remove("PYTHONPATH").env_remove("SPARK_HOME");
        }
        let child = match Child::spawn(&mut command) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                bail!("{} was not found: {NO_PYTHON}", interpreter.display())
            }
            spawned => spawned?,
        };
        let mut engine = Python {
            child,
            driver: self.driver,
            version: String::new(),
            time_limit,
            _scratch: scratch,
        };
        let Driver { name, package, .. } = self.driver;
        match engine.child.ask(&Request::Start, START_TIME)? {
            Reply::Ready { version } => engine.version = version,
            Reply::Missing { message } => bail!(
                "{message} in {0}: run `{0} -m pip install {package}`, or let recount install \
                 a release with --engine {name}@VERSION",
                interpreter.display()
            ),
            Reply::Failed { message, .. } => bail!(message),
            _ => bail!("its driver did not introduce itself"),
        }
        Ok(engine)
    }
}

#[derive(Serialize)]
#[serde(tag = "do", rename_all = "snake_case")]
enum Request<'a> {
    Start,
    Run { sql: &'a str },
    Parquet { name: &'a str, location: &'a Path },
    Reset,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Reply {
    Ready {
        version: String,
    },
    /// The engine's package cannot be imported.
    Missing {
        message: String,
    },
    Rows {
        names: Vec<String>,
        rows: Vec<Vec<Cell>>,
        changed: Option<u64>,
    },
    Failed {
        message: String,
        kind: Blame,
    },
    /// The process has grown so large that a new one should take its place.
    Spent {},
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Blame {
    /// Only the message can tell.
    Error,
    Internal,
    Crash,
}

/// What JSON cannot hold exactly comes as tagged text.
#[derive(Deserialize)]
#[serde(untagged)]
enum Cell {
    Null,
    Boolean(bool),
    Integer(i64),
    Text(String),
    Double { double: String },
    Exact { exact: String },
    Date { date: i32 },
}

impl From<Cell> for Value {
    fn from(cell: Cell) -> Self {
        let number = |parsed: Option<Self>, text: String| parsed.unwrap_or(Self::Text(text.into()));
        match cell {
            Cell::Null => Self::Null,
            Cell::Boolean(boolean) => Self::Boolean(boolean),
            Cell::Integer(integer) => Self::Integer(integer),
            Cell::Text(text) => Self::Text(text.into()),
            Cell::Double { double } => number(double.parse().map(Self::Double).ok(), double),
            Cell::Exact { exact } => number(parse_number(&exact), exact),
            Cell::Date { date } => Self::Date(date),
        }
    }
}

pub(super) struct Python {
    child: Child,
    driver: &'static Driver,
    version: String,
    time_limit: Duration,
    /// Holds the driver and whatever the engine writes. Removed after the child has ended.
    _scratch: TempDir,
}

impl Engine for Python {
    fn run(&mut self, sql: &str) -> Result<Answer, Failure> {
        let table = ParquetTable::declared_by(sql, Path::new("."));
        let request = match &table {
            Some(ParquetTable { name, location }) => Request::Parquet { name, location },
            None => Request::Run { sql: &(self.driver.translate)(sql) },
        };
        match self.child.ask(&request, self.time_limit)? {
            Reply::Rows { names, rows, changed } => {
                let row = |cells: Vec<Cell>| cells.into_iter().map(Value::from).collect();
                let rows = rows.into_iter().map(row).collect();
                Ok(Answer { names, rows, changed, untyped: false })
            }
            Reply::Failed { message, kind: Blame::Error } => Err(Failure::from_message(message)),
            Reply::Failed { message, kind: Blame::Internal } => Err(Failure::internal(message)),
            Reply::Failed { message, kind: Blame::Crash } => Err(Failure::crash(message)),
            _ => Err(Failure::crash("its driver broke the protocol")),
        }
    }

    fn reset(&mut self) -> bool {
        let reply = self.child.ask(&Request::Reset, self.time_limit.max(self.driver.time_limit));
        matches!(reply, Ok(Reply::Ready { .. }))
    }

    fn set_time_limit(&mut self, limit: Duration) {
        self.time_limit = limit;
    }

    fn version(&self) -> Option<String> {
        Some(self.version.clone())
    }
}
