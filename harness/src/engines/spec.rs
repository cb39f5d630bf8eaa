//! Which engine to test, and how to start it.

use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use recount_engine::internals::{Executor, Optimizer};
use regex::Regex;

use super::external::External;
use super::ours::{self, Ours};
use super::postgres::{self, Server};
use super::python::{self, Package};
use super::sqlite::{self, Sqlite};
use super::threaded::{Factory, Threaded};
use super::{Dialect, Engine, Session};
use crate::mutants;

const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(10);

/// Everything beside `--engine` that shapes an engine.
#[derive(Clone, Debug, Default)]
pub struct EngineOptions {
    /// The interpreter for an engine that is a Python package.
    pub python: Option<PathBuf>,
    /// The rules to take out of our optimizer.
    pub disabled_rules: Vec<String>,
    /// The time allowed for one statement, if not the engine's default.
    pub time_limit: Option<Duration>,
    /// The statements sent to each fresh database.
    pub init: Vec<String>,
}

/// An engine that can be started any number of times, from any thread. It prints as its
/// `--engine` argument, without any password.
#[derive(Clone)]
pub struct EngineSpec {
    shown: String,
    kind: Kind,
    options: EngineOptions,
    /// The time allowed for one statement where the user names none, if not the engine's own.
    patience: Option<Duration>,
}

#[derive(Clone)]
enum Kind {
    /// Our optimizing engine, or a mutant of it.
    Optimizing(Optimizer),
    Reference,
    Sqlite,
    Postgres(Arc<Server>),
    Python(Arc<Package>),
    /// A program and its arguments, as a shell command.
    External(String),
    /// An engine linked into this process by a user of the library.
    Linked(Factory),
}

impl EngineSpec {
    /// Reads an `--engine` argument. Nothing is installed or started yet.
    pub fn parse(text: &str, options: EngineOptions) -> Result<Self> {
        let mut kind = Kind::parse(text, &options)?;
        for rule in &options.disabled_rules {
            let Kind::Optimizing(optimizer) = &mut kind else {
                bail!("--disable-rule works only with recount and its mutants");
            };
            optimizer.remove(rule)?;
        }
        ensure!(
            options.python.is_none() || matches!(kind, Kind::Python(_)),
            "--python works only with duckdb, datafusion, spark, turso and sqlite@VERSION"
        );
        let shown = without_password(text);
        Ok(Self { shown, kind, options, patience: None })
    }

    /// An engine in this process. Each connection is made, used and dropped on a thread of
    /// its own, so that a panic or a hang is survived.
    pub fn from_factory<E: Engine + 'static>(
        name: &str,
        connect: impl Fn() -> Result<E> + Send + Sync + 'static,
    ) -> Self {
        Self {
            shown: name.to_owned(),
            kind: Kind::Linked(Arc::new(move || Ok(Box::new(connect()?)))),
            options: EngineOptions::default(),
            patience: None,
        }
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
        self.options.time_limit.or(self.patience).unwrap_or(match &self.kind {
            Kind::Python(package) => package.driver.time_limit,
            _ => DEFAULT_TIME_LIMIT,
        })
    }

    /// Adds a statement to those sent to each fresh database.
    pub fn add_init(&mut self, sql: String) {
        self.options.init.push(sql);
    }

    /// The engine without its release or address: `duckdb`, `postgres`, `mutant:NAME`.
    pub fn name(&self) -> &str {
        match &self.kind {
            Kind::Postgres(_) => "postgres",
            Kind::Python(package) => package.driver.name,
            Kind::External(_) => "external",
            _ => &self.shown,
        }
    }

    /// The labels that hold in `skipif` and `onlyif`.
    pub fn labels(&self) -> Vec<String> {
        let aliases: &[&str] = match &self.kind {
            Kind::Optimizing(_) => &["recount"],
            Kind::Postgres(_) => &["postgresql"],
            Kind::Python(_) => &[&self.shown],
            _ => &[],
        };
        let labels = aliases.iter().copied().chain([self.name()]);
        labels.unique().map(String::from).collect()
    }

    pub fn dialect(&self) -> &'static Dialect {
        match &self.kind {
            Kind::Optimizing(_) | Kind::Reference => &ours::DIALECT,
            Kind::Sqlite => &sqlite::DIALECT,
            Kind::Postgres(_) => &postgres::DIALECT,
            Kind::Python(package) => &package.driver.dialect,
            Kind::External(_) | Kind::Linked(_) => &Dialect::UNKNOWN,
        }
    }

    /// The statements sent to each fresh database.
    pub fn init(&self) -> &[String] {
        &self.options.init
    }

    /// The flags that select this engine again, unquoted and without any password.
    pub fn arguments(&self) -> Vec<String> {
        let options = &self.options;
        let mut flags = vec![("--engine", self.shown.clone())];
        flags.extend(options.python.iter().map(|path| ("--python", path.display().to_string())));
        flags.extend(options.disabled_rules.iter().map(|rule| ("--disable-rule", rule.clone())));
        flags.extend(
            options.time_limit.map(|limit| ("--timeout", format!("{}ms", limit.as_millis()))),
        );
        flags.extend(options.init.iter().map(|sql| ("--init", sql.clone())));
        flags.into_iter().flat_map(|(flag, value)| [flag.to_owned(), value]).collect()
    }

    /// The rules of our optimizing engine or of a mutant.
    pub fn optimizer(&self) -> Option<Optimizer> {
        match &self.kind {
            Kind::Optimizing(optimizer) => Some(optimizer.clone()),
            _ => None,
        }
    }

    /// Whether our own semantics bind this engine.
    pub fn is_ours(&self) -> bool {
        matches!(self.kind, Kind::Optimizing(_) | Kind::Reference)
    }

    /// Whether this is some release of SQLite, which then has no vote.
    pub fn is_sqlite(&self) -> bool {
        self.name() == "sqlite"
    }

    /// Whether it lives in a library user's process, where no command line can reach it.
    pub fn is_linked(&self) -> bool {
        matches!(self.kind, Kind::Linked(_))
    }

    /// Starts the engine, installing it first if need be.
    pub fn connect(&self) -> Result<Session> {
        Session::open(self)
    }

    pub(super) fn start(&self) -> Result<Box<dyn Engine>> {
        let started = self.start_kind();
        started.with_context(|| format!("{self} would not start"))
    }

    fn start_kind(&self) -> Result<Box<dyn Engine>> {
        let limit = self.time_limit();
        Ok(match &self.kind {
            Kind::Optimizing(rules) => self.start_ours(Executor::Optimized, rules.clone())?,
            Kind::Reference => self.start_ours(Executor::Reference, Optimizer::default())?,
            Kind::Sqlite => Box::new(Sqlite::open(limit)?),
            Kind::Postgres(server) => Box::new(server.connect(limit)?),
            Kind::Python(package) => Box::new(package.start(limit)?),
            Kind::External(command) => Box::new(External::start(command, limit)?),
            Kind::Linked(factory) => Box::new(Threaded::start(factory.clone(), limit)?),
        })
    }

    /// A time limit needs a second thread, which would cost more than most queries do.
    fn start_ours(&self, executor: Executor, rules: Optimizer) -> Result<Box<dyn Engine>> {
        let open = move || Ok(Box::new(Ours::new(executor, rules.clone())) as _);
        match self.options.time_limit {
            Some(limit) => Ok(Box::new(Threaded::start(Arc::new(open), limit)?)),
            None => open(),
        }
    }
}

impl Kind {
    fn parse(text: &str, options: &EngineOptions) -> Result<Self> {
        Ok(match (text, text.split_once(':')) {
            ("recount", _) => Self::Optimizing(Optimizer::default()),
            ("reference", _) => Self::Reference,
            ("sqlite", _) => Self::Sqlite,
            (_, Some(("mutant", name))) => match mutants::find(name) {
                Some(mutant) => Self::Optimizing(mutant.optimizer()),
                None => {
                    let names = mutants::all().iter().map(|mutant| mutant.name).join(", ");
                    bail!("there is no mutant `{name}`; there are {names}")
                }
            },
            (_, Some(("postgres" | "postgresql", _))) => Self::Postgres(Server::parse(text)?),
            (_, Some(("external", command))) => {
                ensure!(!command.trim().is_empty(), "`external:` needs a command after it");
                Self::External(command.to_owned())
            }
            _ => match python::find(text, options.python.as_deref())? {
                Some(package) => Self::Python(Arc::new(package)),
                None => bail!(
                    "there is no engine `{}`; there are recount, reference, sqlite, duckdb, \
                     datafusion, spark, turso, NAME@VERSION, postgres://…, external:COMMAND \
                     and mutant:NAME",
                    without_password(text)
                ),
            },
        })
    }
}

impl fmt::Display for EngineSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.shown)
    }
}

/// Takes the password out of a URL or a connection string, also inside an external command.
fn without_password(text: &str) -> String {
    static PASSWORD: LazyLock<Regex> = LazyLock::new(|| {
        let in_url = r"(?<user>://[^:/\s]*):.*(?<at>@)";
        let as_parameter = r#"(?i)\b\w*password=('[^']*'|"[^"]*"|[^&\s]*)&?"#;
        Regex::new(&format!("{in_url}|{as_parameter}")).expect("the pattern is valid")
    });
    // A parameter goes first, since an `@` in it would look like the end of a URL's password.
    let (base, parameters) = text.split_at(text.find("password=").unwrap_or(text.len()));
    let clean = |part| PASSWORD.replace_all(part, "$user$at").into_owned();
    clean(base) + &clean(parameters)
}

#[cfg(test)]
mod tests {
    use super::without_password;

    #[test]
    fn passwords_are_removed() {
        for (given, shown) in [
            ("postgres://ann:secret@db:5432/x", "postgres://ann@db:5432/x"),
            ("postgres://ann:se@cr/et@db/x", "postgres://ann@db/x"),
            ("postgres://db:1/x?password=se@cret&user=ann", "postgres://db:1/x?user=ann"),
            ("external:PGPASSWORD='se cret' ./engine", "external: ./engine"),
            ("postgres://ann@db:5432/x", "postgres://ann@db:5432/x"),
            ("duckdb@1.0.0", "duckdb@1.0.0"),
        ] {
            assert_eq!(without_password(given), shown);
        }
    }
}
