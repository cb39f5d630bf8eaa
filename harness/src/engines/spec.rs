//! Which engine to test, and how to start it.

use std::borrow::Cow;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use recount_engine::optimizer::Optimizer;

use super::adapters::linked::Linked;
use super::description::{DeclaredSwitch, Description, Launcher, Preset};
use super::tables::ParquetTable;
use super::{Dialect, Engine, Session, Snapshot, known, without_credentials};

/// Everything beside `--engine` that shapes an engine.
#[derive(Clone, Debug, Default)]
pub struct EngineOptions {
    /// The interpreter for an engine that is a Python package.
    pub python: Option<PathBuf>,
    /// The folder in which an external engine's command or a Python module runs.
    pub dir: Option<PathBuf>,
    /// The rules to take out of our optimizer.
    pub disabled_rules: Vec<String>,
    /// The time allowed for one statement, if not the engine's default.
    pub time_limit: Option<Duration>,
    /// The statements sent to each fresh database.
    pub init: Vec<String>,
}

impl EngineOptions {
    pub(super) fn absolute_dir(&self) -> Result<PathBuf> {
        let dir = std::path::absolute(self.dir.as_deref().unwrap_or(".".as_ref()))?;
        ensure!(dir.is_dir(), "--engine-dir {} is no folder", dir.display());
        Ok(dir)
    }
}

/// An engine that can be started any number of times, from any thread. It prints as its
/// `--engine` argument, without any password.
#[derive(Clone)]
pub struct EngineSpec {
    description: &'static Description,
    launcher: Arc<dyn Launcher>,
    options: EngineOptions,
    /// The statements of the engine's standard mode, and then the user's.
    init: Vec<String>,
    /// The time allowed for one statement where the user names none, if not the engine's own.
    patience: Option<Duration>,
    /// Those that a user of the library has declared.
    switches: Vec<DeclaredSwitch>,
    /// If it is confined, the folders in which a relative path is looked for.
    confinement: Option<Vec<PathBuf>>,
}

impl EngineSpec {
    /// Reads an `--engine` argument. Nothing is installed or started yet.
    pub fn parse(text: &str, options: EngineOptions) -> Result<Self> {
        let (description, launcher) = known::find(text, &options)?;
        let heeded = launcher.flags();
        for (flag, is_given, users) in [
            ("--python", options.python.is_some(), "an engine that is a Python package"),
            (
                "--engine-dir",
                options.dir.is_some(),
                "an engine of your own, in a program or a module",
            ),
            ("--disable-rule", !options.disabled_rules.is_empty(), "recount and its mutants"),
        ] {
            let is_heeded = heeded.iter().any(|(name, _)| *name == flag);
            ensure!(is_heeded || !is_given, "{flag} works only with {users}");
        }
        let standard = description.standard_mode.iter().map(ToString::to_string);
        let init = standard.chain(options.init.clone()).collect();
        let (patience, switches, confinement) = Default::default();
        Ok(Self { description, launcher, options, init, patience, switches, confinement })
    }

    /// The releases of `NAME@FIRST..LAST` that the package index has, oldest first and with both
    /// ends. None is installed yet.
    pub fn releases(text: &str, options: EngineOptions) -> Result<Vec<Self>> {
        let range = text
            .split_once('@')
            .and_then(|(name, range)| Some((known::package(name)?, name, range.split_once("..")?)));
        let (package, name, (first, last)) = range.context(
            "name a Python package's releases as NAME@FIRST..LAST, as in duckdb@1.0.0..2.0.1",
        )?;
        let releases = package.releases(first, last, options.python.as_deref())?;
        let spec = |release| Self::parse(&format!("{name}@{release}"), options.clone());
        releases.iter().map(spec).collect()
    }

    /// An engine in this process. Each connection is made, used and dropped on a thread of
    /// its own, so that a panic or a hang is survived.
    pub fn from_factory<E: Engine + 'static>(
        name: &str,
        connect: impl Fn() -> Result<E> + Send + Sync + 'static,
    ) -> Self {
        let factory = Arc::new(move || Ok(Box::new(connect()?) as _));
        Self {
            description: &Description::UNKNOWN,
            launcher: Arc::new(Linked { name: name.to_owned(), factory }),
            options: EngineOptions::default(),
            init: Vec::new(),
            patience: None,
            switches: Vec::new(),
            confinement: None,
        }
    }

    /// The engine for SQL that a user wrote, and that we replay, reorder or cut. Whatever that
    /// says, it changes only its own database and temporary files. It may read files, and a
    /// relative path is looked for in `folders` and then in the current one. `--init` is trusted.
    pub fn confined(mut self, folders: &[PathBuf]) -> Self {
        self.confinement.get_or_insert_default().extend_from_slice(folders);
        self
    }

    /// Raises the default time limit, for users' own queries.
    pub fn allowing(self, patience: Duration) -> Self {
        Self { patience: Some(patience), ..self }
    }

    /// Sets the time allowed for one statement.
    pub fn set_time_limit(&mut self, limit: Duration) {
        self.options.time_limit = Some(limit);
    }

    /// The time allowed for one statement.
    pub fn time_limit(&self) -> Duration {
        self.options.time_limit.or(self.patience).unwrap_or(self.description.time_limit)
    }

    /// Adds a statement to those sent to each fresh database.
    pub fn add_init(&mut self, sql: String) {
        self.init.push(sql);
    }

    /// Declares a part of the engine's optimizer, and the statement that turns it off.
    pub fn add_switch(&mut self, name: String, off: String) {
        self.switches.push(DeclaredSwitch { name, off });
    }

    /// The engine without its release or address: `duckdb`, `postgres`, `mutant:NAME`. An external
    /// engine may give itself another name, and a dialect, when it first starts.
    pub fn name(&self) -> &str {
        self.launcher.name().unwrap_or(self.description().name)
    }

    /// The `VERSION` of `NAME@VERSION`.
    pub fn release(&self) -> Option<&str> {
        self.launcher.release()
    }

    /// The labels that hold in `skipif` and `onlyif`.
    pub fn labels(&self) -> Vec<String> {
        let others = self.description().labels.iter().copied();
        let labels = others.chain(self.release().map(|_| self.launcher.shown()));
        labels.chain([self.name()]).unique().map(String::from).collect()
    }

    pub fn dialect(&self) -> &'static Dialect {
        &self.description().dialect
    }

    /// A statement of ours in the engine's dialect, which a session then sends unchanged.
    pub fn respell<'s>(&self, sql: &'s str) -> Cow<'s, str> {
        match &self.description().spelling {
            Some(spelling) => spelling.statement(sql),
            None => sql.into(),
        }
    }

    pub(crate) fn has_a_driver(&self) -> bool {
        self.launcher.has_a_driver()
    }

    /// The name of the engine's own shell, and these respelled statements as it takes them.
    pub fn client_script(&self, statements: &[String]) -> Option<(&'static str, Vec<String>)> {
        let client = self.description.client?;
        let translated = |sql: &String| match ParquetTable::written_in(sql) {
            Some(table) => (client.parquet)(&table),
            None => sql.clone(),
        };
        let preset = self.description.preset.of_queries.iter().copied().map(Preset::statement);
        Some((client.name, preset.chain(statements.iter().map(translated)).collect()))
    }

    /// What the engine is set to before any statement is sent, each as `NAME = VALUE`.
    pub fn preset(&self) -> Vec<String> {
        self.description.preset.all().map(|(name, value)| format!("{name} = {value}")).collect()
    }

    /// Whether a backslash in a quoted constant escapes what follows it.
    pub fn has_backslash_escapes(&self) -> bool {
        self.description().spelling.is_some_and(|spelling| spelling.backslash_escapes)
    }

    /// The statements that take back the standard mode, but for what `--init` sets.
    pub(crate) fn own_mode(&self) -> Vec<&'static str> {
        let init = self.users_init().join(" ").to_lowercase();
        let is_free = |sql: &&str| {
            sql.split(' ').nth(1).is_none_or(|name| !init.contains(&name.to_lowercase()))
        };
        self.description.own_mode.iter().copied().filter(is_free).collect()
    }

    /// The statements sent to each fresh database.
    pub fn init(&self) -> &[String] {
        &self.init
    }

    /// The first of them, which make the engine follow the standard.
    pub fn standard_mode(&self) -> &[String] {
        &self.init[..self.description.standard_mode.len()]
    }

    /// Those of them that the user gave.
    pub fn users_init(&self) -> &[String] {
        &self.options.init
    }

    /// The flags that select this engine again from any folder, unquoted and without any password.
    pub fn arguments(&self) -> Vec<String> {
        let options = &self.options;
        let mut flags = vec![("--engine", self.to_string())];
        flags.extend(self.launcher.flags());
        flags.extend(
            options.time_limit.map(|limit| ("--timeout", format!("{}ms", limit.as_millis()))),
        );
        flags.extend(options.init.iter().map(|sql| ("--init", without_credentials(sql).into())));
        flags.into_iter().flat_map(|(flag, value)| [flag.to_owned(), value]).collect()
    }

    /// The rules of our optimizing engine or of a mutant.
    pub fn optimizer(&self) -> Option<Optimizer> {
        self.launcher.optimizer().cloned()
    }

    /// Whether our own semantics bind this engine.
    pub fn is_ours(&self) -> bool {
        self.description.is_ours
    }

    /// Whether this is some release of SQLite, which then has no vote.
    pub fn is_sqlite(&self) -> bool {
        let sqlite = known::sqlite::SQLITE.name;
        self.name() == sqlite || self.description.labels.contains(&sqlite)
    }

    /// Whether it lives in a library user's process, where no command line can reach it.
    pub fn is_linked(&self) -> bool {
        self.description.starts.is_empty()
    }

    /// Starts the engine, installing it first if need be.
    pub fn connect(&self) -> Result<Session> {
        Session::open(self)
    }

    /// Connects to the user's own database, if this is a server.
    pub(crate) fn snapshot(&self) -> Option<Result<Box<dyn Snapshot>>> {
        self.launcher.snapshot()
    }

    /// It is confined if it is given a folder to work in.
    pub(super) fn start(&self, folder: Option<&Path>) -> Result<Box<dyn Engine>> {
        let started = match folder {
            Some(folder) => self.launcher.start_confined(self, folder),
            None => self.launcher.start(self),
        };
        started.with_context(|| format!("{self} would not start"))
    }

    pub(super) fn confinement(&self) -> Option<&[PathBuf]> {
        self.confinement.as_deref()
    }

    pub(super) fn options(&self) -> &EngineOptions {
        &self.options
    }

    pub(super) fn description(&self) -> &'static Description {
        self.launcher.introduction().map_or(self.description, |own| own.description)
    }

    pub(super) fn declared_switches(&self) -> &[DeclaredSwitch] {
        self.launcher.introduction().map_or(&self.switches, |own| &own.switches)
    }
}

impl fmt::Display for EngineSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.launcher.shown())
    }
}
