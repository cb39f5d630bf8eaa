//! A connection that outlives crashes and hands out empty databases.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use itertools::Itertools;

use super::tables::ParquetTable;
use super::{Answer, Engine, EngineSpec, Failure};

/// One thread's connection to an engine.
pub struct Session {
    spec: EngineSpec,
    /// `None` from a crash or a hang until the next fresh database.
    engine: Option<Box<dyn Engine>>,
    /// Whether the database has seen a statement beyond the initial ones.
    used: bool,
    base_dir: Option<PathBuf>,
    version: Option<String>,
}

impl Session {
    pub(super) fn open(spec: &EngineSpec) -> Result<Self> {
        let mut session =
            Self { spec: spec.clone(), engine: None, used: true, base_dir: None, version: None };
        session.fresh()?;
        session.version = session.engine.as_ref().and_then(|engine| engine.version());
        Ok(session)
    }

    pub fn spec(&self) -> &EngineSpec {
        &self.spec
    }

    /// The engine's release, or `unknown`.
    pub fn version(&self) -> &str {
        self.version.as_deref().unwrap_or("unknown")
    }

    /// Moves to an empty database that has seen only the `--init` statements, restarting the
    /// engine if need be. An error means that the engine will not start.
    pub fn fresh(&mut self) -> Result<()> {
        if !self.used {
            return Ok(());
        }
        let emptied = self.engine.take().and_then(|mut e| e.reset().then_some(e));
        let mut engine = match emptied {
            Some(engine) => engine,
            None => self.spec.start()?,
        };
        if let Some(dir) = &self.base_dir {
            engine.set_base_dir(dir);
        }
        engine.set_time_limit(self.spec.time_limit());
        for sql in self.spec.init() {
            engine.run(sql).with_context(|| format!("{} failed on --init {sql}", self.spec))?;
        }
        self.engine = Some(engine);
        self.used = false;
        Ok(())
    }

    /// Sets the folder from which a relative Parquet `LOCATION` is taken, from now on.
    pub fn set_base_dir(&mut self, dir: &Path) {
        if let Some(engine) = &mut self.engine {
            engine.set_base_dir(dir);
        }
        self.base_dir = Some(dir.to_owned());
    }

    /// Sets the time allowed for a statement, until the next fresh database. Only an engine
    /// in a child process heeds it.
    pub fn set_time_limit(&mut self, limit: Duration) {
        self.engine.iter_mut().for_each(|engine| engine.set_time_limit(limit));
    }

    /// Runs one statement. After a crash or a hang every statement fails until
    /// [`fresh`](Self::fresh) is called. An internal error may have spoilt the database too.
    pub fn run(&mut self, sql: &str) -> Result<Answer, Failure> {
        self.used = true;
        let Some(engine) = &mut self.engine else {
            let message = "the database was lost in an earlier crash or hang";
            return Err(Failure::crash(message));
        };
        let base_dir = self.base_dir.as_deref().unwrap_or(Path::new("."));
        let table = (!self.spec.is_ours()).then(|| ParquetTable::declared_by(sql, base_dir));
        let outcome = match table.flatten() {
            Some(table) => engine.run(&table.to_sql()),
            None => engine.run(sql),
        };
        if outcome.as_ref().is_err_and(Failure::is_fatal) {
            self.engine = None;
        }
        outcome
    }

    /// The engine's own plan for a query on the current database, if it offers one.
    pub fn explain(&mut self, query: &str) -> Option<String> {
        let prefix = self.spec.dialect().explain?;
        let answer = self.run(&format!("{prefix} {query}")).ok()?;
        // Engines put labels and node numbers first, and the plan's text last.
        let mut lines = answer.rows.iter().filter_map(|row| row.last());
        Some(lines.join("\n").trim_end().to_owned())
    }
}
