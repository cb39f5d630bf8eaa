//! Engines that run in a Python child process. `drivers/protocol.py` is the other side.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::cells::Table;
use super::child::Child;
use super::confined::{self, Confined};
use super::environments::{self, NO_PYTHON};
use crate::engines::description::Launcher;
use crate::engines::tables::ParquetTable;
use crate::engines::{self, Answer, Arrangement, Engine, EngineOptions, EngineSpec, Failure};
use crate::support::scratch;

const PROTOCOL: &str = include_str!("../../../drivers/protocol.py");
const VALUES: &str = include_str!("../../../drivers/values.py");
const BROKEN_PROTOCOL: &str = "its driver broke the protocol";
const DEFAULT_PYTHON: &str = "python3";

/// Spark can take minutes to start on a busy machine.
const START_TIME: Duration = Duration::from_secs(300);
const CLOSING_TIME: Duration = Duration::from_secs(2);

/// An engine that pip can install.
pub struct Package {
    /// What pip calls it.
    pub name: &'static str,
    /// The source of the Python program that runs it.
    pub driver: &'static str,
    pub releases: Releases,
}

/// Which of a package's versions are the engine's releases.
#[derive(PartialEq)]
pub enum Releases {
    /// Those that need not be compiled.
    Wheels,
    /// The same, where the package adds a number of its own to the engine's version.
    WheelsWithOneMoreNumber,
    /// The same, where a second package holds the engine and any later version of it would do.
    /// It is pinned to this one, or to what follows a `+` in the release.
    WheelsAround { core: &'static str, version: &'static str },
    /// All, since nothing is compiled.
    Sources,
}

impl Package {
    /// Without a release, it is the one that the interpreter has.
    pub fn launcher(
        &'static self,
        engine: &'static str,
        release: Option<&str>,
        options: &EngineOptions,
    ) -> Result<Arc<dyn Launcher>> {
        if let Some(release) = release {
            ensure!(
                release.starts_with(|c: char| c.is_ascii_digit())
                    && !release.contains("..")
                    && release.chars().all(|c| c.is_ascii_alphanumeric() || ".+".contains(c)),
                "`{release}` is no version; write it like {engine}@1.2.3"
            );
        }
        let shown = [engine].into_iter().chain(release).join("@");
        let source = Source::Package { package: self, engine, release: release.map(String::from) };
        Installation::launcher(shown, self.driver, source, options)
    }

    /// The final releases from `first` to `last`, oldest first.
    pub fn releases(&self, first: &str, last: &str, python: Option<&Path>) -> Result<Vec<String>> {
        let python = python.unwrap_or(DEFAULT_PYTHON.as_ref());
        let only_wheels = self.releases != Releases::Sources;
        self.releases_among(&environments::versions(self.name, only_wheels, python)?, first, last)
    }

    fn releases_among(&self, versions: &[String], first: &str, last: &str) -> Result<Vec<String>> {
        let numbers = |text: &str| text.split('.').map(str::parse).collect::<Result<Vec<u32>, _>>();
        let own_numbers = usize::from(self.releases == Releases::WheelsWithOneMoreNumber);
        let all = versions.iter().filter_map(|version| numbers(version).ok());
        let all = all.update(|numbers| numbers.truncate(numbers.len() - own_numbers));
        let all = all.sorted().dedup().map(|numbers| numbers.iter().join(".")).collect_vec();
        let place = |release: &str| {
            all.iter().position(|own| own == release).with_context(|| {
                format!("{} has no release `{release}`; it has {}", self.name, all.join(", "))
            })
        };
        let (from, to) = (place(first)?, place(last)?);
        ensure!(from < to, "{first} has to be an older release than {last}");
        Ok(all[from..=to].to_vec())
    }
}

/// Reads `python:MODULE`. The driver is given the module's name.
pub fn module_launcher(
    text: &str,
    driver: &'static str,
    options: &EngineOptions,
) -> Result<Arc<dyn Launcher>> {
    let (prefix, name) = text.split_once(':').unwrap_or_default();
    ensure!(
        !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_.".contains(c)),
        "`{prefix}:` needs the name of a module after it, as in {prefix}:sqlite3"
    );
    let source = Source::Module { name: name.to_owned(), dir: options.absolute_dir()? };
    Installation::launcher(text.to_owned(), driver, source, options)
}

struct Installation {
    shown: String,
    driver: &'static str,
    source: Source,
    python: Option<PathBuf>,
    /// Set once `--init` has had its chance to make files.
    rehearsed: OnceLock<()>,
}

enum Source {
    Package {
        package: &'static Package,
        engine: &'static str,
        release: Option<String>,
    },
    /// It may be a file in this folder.
    Module {
        name: String,
        dir: PathBuf,
    },
}

impl Installation {
    fn launcher(
        shown: String,
        driver: &'static str,
        source: Source,
        options: &EngineOptions,
    ) -> Result<Arc<dyn Launcher>> {
        // A bare name is looked for on the path.
        let python = match &options.python {
            Some(python) if python.components().count() > 1 => Some(std::path::absolute(python)?),
            python => python.clone(),
        };
        Ok(Arc::new(Self { shown, driver, source, python, rehearsed: OnceLock::new() }))
    }

    fn interpreter(&self) -> Result<PathBuf> {
        let python = self.python.as_deref().unwrap_or(DEFAULT_PYTHON.as_ref());
        let Source::Package { package, engine, release: Some(release) } = &self.source else {
            return Ok(python.to_owned());
        };
        let Package { name, releases, .. } = package;
        if let Releases::WheelsAround { core, version } = releases {
            let (own, version) = release.split_once('+').unwrap_or((release, version));
            let (requirement, pin) = (format!("{name}=={own}"), format!("{core}=={version}"));
            let home = format!("{engine}-{own}+{version}");
            return environments::with_package(&home, &requirement, &pin, python);
        }
        let wildcard = if *releases == Releases::WheelsWithOneMoreNumber { ".*" } else { "" };
        let requirement = format!("{name}=={release}{wildcard}");
        environments::with_package(&format!("{engine}-{release}"), &requirement, "", python)
    }

    fn how_to_get_it(&self, interpreter: &Path) -> String {
        match &self.source {
            Source::Package { package, engine, .. } => format!(
                "run `{} -m pip install {}`, or let recount install a release with --engine \
                 {engine}@VERSION",
                interpreter.display(),
                package.name
            ),
            Source::Module { .. } => "install it, or name another interpreter with --python".into(),
        }
    }

    /// It is confined if it is given a folder to work in.
    fn launch(&self, spec: &EngineSpec, folder: Option<&Path>) -> Result<Box<dyn Engine>> {
        let interpreter = self.interpreter()?;
        let scratch = scratch::folder()?;
        let script = scratch.path().join("driver.py");
        std::fs::write(&script, self.driver)?;
        std::fs::write(scratch.path().join("protocol.py"), PROTOCOL)?;
        std::fs::write(scratch.path().join("values.py"), VALUES)?;

        let mut command = Command::new(&interpreter);
        // A backtrace takes longer than a hundred queries, and crowds the panic out of a report.
        command.arg(script).env("RUST_BACKTRACE", "0").env("TMPDIR", scratch.path());
        let preset: BTreeMap<_, _> = spec.description().preset.all().collect();
        command.env("RECOUNT_PRESET", serde_json::to_string(&preset)?);
        if let Source::Module { name, dir } = &self.source {
            command.arg(name).current_dir(dir);
        }
        if self.release().is_some() {
            // Each of these could put another release in place of the pinned one.
            command.env_remove("PYTHONPATH").env_remove("SPARK_HOME");
        }
        let spawned = match folder {
            Some(folder) => Confined::spawn(&mut command, spec, folder).map(|(a, b)| (a, Some(b))),
            None => Child::spawn(&mut command).map(|child| (child, None)),
        };
        let (child, confined) = match spawned {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                bail!("{} was not found: {NO_PYTHON}", interpreter.display())
            }
            spawned => spawned?,
        };
        let mut engine = Python {
            child,
            confined,
            version: String::new(),
            time_limit: spec.time_limit(),
            upkeep_limit: spec.time_limit().max(spec.description().time_limit),
            needs_closing: matches!(self.source, Source::Module { .. }),
            _scratch: scratch,
        };
        match engine.child.ask(&Request::Start, START_TIME)? {
            Reply::Ready { version } => engine.version = version,
            Reply::Missing { message } => {
                bail!(
                    "{message} in {}: {}",
                    interpreter.display(),
                    self.how_to_get_it(&interpreter)
                )
            }
            Reply::Failed { message, .. } => bail!(message),
            _ => bail!("its driver did not introduce itself"),
        }
        Ok(Box::new(engine))
    }
}

impl Launcher for Installation {
    fn start(&self, spec: &EngineSpec) -> Result<Box<dyn Engine>> {
        self.launch(spec, None)
    }

    fn start_confined(&self, spec: &EngineSpec, folder: &Path) -> Result<Box<dyn Engine>> {
        if matches!(self.source, Source::Module { .. }) {
            return self.start(spec);
        }
        if confined::makes_files(spec.users_init()) && self.rehearsed.get().is_none() {
            let mut engine = self.start(spec)?;
            // The session tells of a failure when it meets it again.
            spec.init().iter().for_each(|sql| _ = engine.run(sql));
            engine.reset();
            _ = self.rehearsed.set(());
        }
        self.launch(spec, Some(folder))
    }

    fn shown(&self) -> &str {
        &self.shown
    }

    fn has_a_driver(&self) -> bool {
        true
    }

    fn flags(&self) -> Vec<(&'static str, String)> {
        let dir = match &self.source {
            Source::Module { dir, .. } => Some(dir),
            Source::Package { .. } => None,
        };
        let flags = [("--python", self.python.as_ref()), ("--engine-dir", dir)].into_iter();
        flags.filter_map(|(flag, path)| Some((flag, path?.display().to_string()))).collect()
    }

    fn name(&self) -> Option<&str> {
        matches!(self.source, Source::Module { .. }).then_some(&self.shown)
    }

    fn release(&self) -> Option<&str> {
        match &self.source {
            Source::Package { release, .. } => release.as_deref(),
            Source::Module { .. } => None,
        }
    }
}

#[derive(Serialize)]
#[serde(tag = "do", rename_all = "snake_case")]
enum Request<'a> {
    Start,
    Run { sql: &'a str },
    RunWith { sql: &'a str, parameters: &'a [i64] },
    RunTogether { statements: &'a [&'a str] },
    Parquet { name: &'a str, location: &'a Path },
    Switches,
    SwitchOff { names: &'a [String] },
    Arrange(Arrangement<'a>),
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
    Rows(Table),
    /// One for each statement that was run.
    Each(Vec<Reply>),
    Failed {
        message: String,
        kind: Blame,
    },
    /// The process has grown so large that a new one should take its place.
    Spent {},
}

impl Reply {
    fn outcome(self) -> Result<Answer, Failure> {
        match self {
            Self::Rows(table) => Ok(table.into()),
            Self::Failed { message, kind: Blame::Error } => Err(Failure::from_message(message)),
            Self::Failed { message, kind: Blame::Internal } => Err(Failure::internal(message)),
            Self::Failed { message, kind: Blame::Crash } => Err(Failure::crash(message)),
            _ => Err(Failure::crash(BROKEN_PROTOCOL)),
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Blame {
    /// Only the message can tell.
    Error,
    Internal,
    Crash,
}

struct Python {
    child: Child,
    confined: Option<Confined>,
    version: String,
    time_limit: Duration,
    /// The time allowed for a request that is no statement.
    upkeep_limit: Duration,
    /// Whether its database may outlive a process that is killed.
    needs_closing: bool,
    /// Holds the driver and whatever the engine writes. Removed after the child has ended.
    _scratch: TempDir,
}

impl Python {
    fn ask_to_run(&mut self, sql: &str, request: &Request) -> Result<Answer, Failure> {
        let Some(confined) = &mut self.confined else { return self.ask(request, self.time_limit) };
        if let Request::Parquet { name, .. } = request {
            confined.protect(name);
        } else if let Some(outcome) = confined.intercept(sql) {
            return outcome;
        }
        self.ask(request, self.time_limit).map_err(confined::excused)
    }

    fn ask(&mut self, request: &Request, limit: Duration) -> Result<Answer, Failure> {
        self.child.ask::<Reply>(request, limit)?.outcome()
    }
}

impl Drop for Python {
    fn drop(&mut self) {
        if self.needs_closing {
            _ = self.child.hang_up(CLOSING_TIME);
        }
    }
}

impl Engine for Python {
    fn run(&mut self, sql: &str) -> Result<Answer, Failure> {
        let table = ParquetTable::written_in(sql);
        let request = match &table {
            Some(ParquetTable { name, location }) => Request::Parquet { name, location },
            None => Request::Run { sql },
        };
        self.ask_to_run(sql, &request)
    }

    fn run_with(&mut self, sql: &str, parameters: &[i64]) -> Result<Answer, Failure> {
        self.ask_to_run(sql, &Request::RunWith { sql, parameters })
    }

    fn run_together(&mut self, statements: &[&str]) -> Result<Vec<engines::Reply>, Failure> {
        if self.confined.is_some() {
            return Ok(Vec::new());
        }
        match self.child.ask(&Request::RunTogether { statements }, self.time_limit)? {
            Reply::Each(replies) => Ok(replies.into_iter().map(Reply::outcome).collect()),
            _ => Err(Failure::crash(BROKEN_PROTOCOL)),
        }
    }

    fn confine(&mut self) -> Result<(), Failure> {
        self.confined.iter_mut().for_each(|confined| confined.is_trusted = false);
        Ok(())
    }

    fn reset(&mut self) -> bool {
        self.confined.iter_mut().for_each(Confined::reset);
        matches!(self.child.ask(&Request::Reset, self.upkeep_limit), Ok(Reply::Ready { .. }))
    }

    fn switches(&mut self) -> Vec<String> {
        self.ask(&Request::Switches, self.upkeep_limit).unwrap_or_default().names
    }

    fn switch_off(&mut self, names: &[String]) -> Result<(), Failure> {
        self.ask(&Request::SwitchOff { names }, self.upkeep_limit).map(drop)
    }

    fn arrange(&mut self, step: Arrangement) -> Option<Result<(), Failure>> {
        let done = self.ask(&Request::Arrange(step), self.upkeep_limit);
        done.map(|answer| (answer.changed == Some(1)).then_some(())).transpose()
    }

    fn set_time_limit(&mut self, limit: Duration) {
        self.time_limit = limit;
    }

    fn version(&self) -> Option<String> {
        Some(self.version.clone())
    }
}

#[cfg(test)]
mod tests {
    use crate::engines::known::package;

    #[test]
    fn releases_come_in_order_of_their_numbers() {
        let between = |engine, listed: &str, first, last| {
            let versions: Vec<_> = listed.split(' ').map(String::from).collect();
            package(engine).unwrap().releases_among(&versions, first, last).map(|all| all.join(" "))
        };
        let duckdb = "1.1.0 1.0.0 1.0.0rc1 0.10.0 0.9.2 0.9.1";
        assert_eq!(between("duckdb", duckdb, "0.9.2", "1.0.0").unwrap(), "0.9.2 0.10.0 1.0.0");
        assert!(between("duckdb", duckdb, "1.0.0", "0.9.2").is_err());
        assert!(between("duckdb", duckdb, "0.9.3", "1.0.0").is_err());
        let apsw = "3.46.1.0 3.46.0.1 3.46.0.0";
        assert_eq!(between("sqlite", apsw, "3.46.0", "3.46.1").unwrap(), "3.46.0 3.46.1");
    }
}
