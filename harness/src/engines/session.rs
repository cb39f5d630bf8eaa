//! A connection that outlives crashes and hands out empty databases.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use itertools::Itertools;
use tempfile::TempDir;

use super::confinement::WorkingFolder;
use super::credentials::without_those_of;
use super::description::Off;
use super::error_classes::Classifier;
use super::staging::Staged;
use super::tables::{ParquetTable, with_database_file};
use super::{
    Answer, Arrangement, Engine, EngineSpec, Failure, Reply, SECOND, parameters,
    without_credentials,
};
use crate::model::case::DATABASE_FILE;

/// One thread's connection to an engine.
pub struct Session {
    spec: EngineSpec,
    /// It is let go first, since it may hold locks in this one's database.
    pub(super) second: Option<Box<Session>>,
    /// `None` from a crash or a hang until the next fresh database.
    engine: Option<Box<dyn Engine>>,
    /// The engine's current folder, if it is confined.
    folder: Option<WorkingFolder>,
    /// Whether the database has seen a statement beyond the initial ones.
    pub(super) used: bool,
    base_dir: Option<PathBuf>,
    /// The folders that stand for this database's Parquet locations.
    links: Vec<TempDir>,
    staged: Staged,
    /// The folder of the file that this database is kept in, if it is.
    on_disk: Option<TempDir>,
    version: Option<String>,
    classifier: Option<Classifier>,
    /// `None` until they are first asked for.
    switches: Option<Vec<String>>,
    switched_off: Vec<String>,
    /// What a fresh database gets in place of the spec's initial statements.
    init_instead: Option<Vec<String>>,
    /// Why the engine would not turn those off.
    switch_failure: Option<Failure>,
}

impl Session {
    pub(super) fn open(spec: &EngineSpec) -> Result<Self> {
        let mut session = Self {
            spec: spec.clone(),
            second: None,
            engine: None,
            folder: spec.confinement().map(WorkingFolder::new).transpose()?,
            used: true,
            base_dir: None,
            links: Vec::new(),
            staged: Staged::default(),
            on_disk: None,
            version: None,
            classifier: spec.description().errors.as_ref().map(Classifier::new),
            switches: None,
            switched_off: Vec::new(),
            init_instead: None,
            switch_failure: None,
        };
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
        self.second.take_if(|second| second.fresh().is_err());
        let emptied = self.engine.take().and_then(|mut e| e.reset().then_some(e));
        self.folder.iter().try_for_each(WorkingFolder::empty)?;
        let mut engine = match emptied {
            Some(engine) => engine,
            None => self.spec.start(self.folder())?,
        };
        if let Some(dir) = &self.base_dir {
            engine.set_base_dir(dir);
        }
        engine.set_time_limit(self.spec.time_limit());
        for sql in self.init_instead.as_deref().unwrap_or(self.spec.init()) {
            self.folder.iter().for_each(|folder| folder.prepare_for(sql));
            engine.run(sql).map_err(|failure| discreet(failure, sql)).with_context(|| {
                format!("{} failed on --init {}", self.spec, without_credentials(sql))
            })?;
        }
        self.links.clear();
        self.staged = Staged::default();
        self.on_disk = None;
        self.classifier.iter_mut().for_each(Classifier::forget_sent);
        self.switch_failure = self.apply_switches(&mut *engine).err().map(|failure| {
            Failure::refused(format!("cannot turn off {}: {failure}", self.switched_off.join(", ")))
        });
        if self.folder.is_some() {
            engine.confine().with_context(|| format!("cannot confine {}", self.spec))?;
        }
        self.engine = Some(engine);
        self.used = false;
        Ok(())
    }

    /// Has the engine [confined](EngineSpec::confined), or as its spec says, from the next fresh
    /// database on.
    pub fn set_confined(&mut self, is_confined: bool) -> Result<()> {
        if self.spec.confinement().is_none() && is_confined != self.folder.is_some() {
            (self.second, self.engine, self.used) = (None, None, true);
            self.folder = is_confined.then(|| WorkingFolder::new(&[])).transpose()?;
        }
        Ok(())
    }

    /// The current folder of a confined engine, which each fresh database finds empty.
    pub fn folder(&self) -> Option<&Path> {
        self.folder.as_ref().map(WorkingFolder::path)
    }

    /// Ends the use of this database. A failure means that the engine gave more replies than it
    /// had requests, so that none of its answers can be trusted.
    pub fn finish(&mut self) -> Result<(), Failure> {
        self.used = true;
        let outcome = self.engine.as_mut().map_or(Ok(()), |engine| engine.finish());
        outcome.inspect_err(|_| self.engine = None)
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
        self.switch_failure.clone().map_or(Ok(()), Err)?;
        if let Some(sql) = sql.strip_prefix(SECOND).filter(|sql| !sql.starts_with(SECOND)) {
            let sql = with_database_file(sql, &mut self.on_disk).map_err(Failure::refused)?;
            return self.run_on_second(&sql);
        }
        let Some(engine) = &mut self.engine else {
            let message = "the database was lost in an earlier crash or hang";
            return Err(Failure::crash(message));
        };
        let sql = &*with_database_file(sql, &mut self.on_disk).map_err(Failure::refused)?;
        self.folder.iter().for_each(|folder| folder.prepare_for(sql));
        let base_dir = self.base_dir.as_deref().unwrap_or(Path::new("."));
        let table = (!self.spec.is_ours()).then(|| ParquetTable::declared_by(sql, base_dir));
        let reads_parquet = self.spec.dialect().parquet;
        let outcome = match (table.flatten(), &self.spec.description().spelling) {
            (Some(table), _) if !reads_parquet && self.staged.declare(&table) => {
                Ok(Answer::default())
            }
            (Some(_), _) if !reads_parquet => Err(Failure::refused(format!(
                "{} cannot read Parquet files; give it the table as CSV, as JSON lines or with \
                 --database, or choose an engine such as duckdb",
                self.spec.name()
            ))),
            (Some(mut table), _) => {
                self.links.extend(table.narrow_to_our_files().map_err(Failure::refused)?);
                engine.run(&table.to_sql())
            }
            _ if let Some(outcome) = self.staged.run(sql, &mut **engine, &self.spec) => outcome,
            _ if let Some((sql, values)) = parameters::split(sql) => engine.run_with(sql, &values),
            (None, Some(spelling)) => engine.run(&spelling.definition(sql)),
            (None, None) => engine.run(sql),
        };
        self.noted(sql, outcome)
    }

    /// Runs the first few of these statements in one round trip, if the engine has a way to, and
    /// no more after one that fails. After an error it is not known on which the engine went down.
    pub(crate) fn run_together(&mut self, statements: &[&str]) -> Result<Vec<Reply>, Failure> {
        let is_plain = |sql: &&&str| {
            !sql.starts_with("/*") && !sql.contains(DATABASE_FILE) && !sql.contains("EXTERNAL")
        };
        let is_ready =
            self.switch_failure.is_none() && self.folder.is_none() && self.staged.is_empty();
        let Some(engine) = self.engine.as_mut().filter(|_| is_ready) else { return Ok(Vec::new()) };
        let spelling = &self.spec.description().spelling;
        let respelled = statements.iter().take_while(is_plain).map(|&sql| match spelling {
            Some(spelling) => spelling.definition(sql),
            None => sql.into(),
        });
        let respelled = respelled.collect_vec();
        self.used = true;
        let replies = engine.run_together(&respelled.iter().map(|sql| &**sql).collect_vec());
        let replies = replies.inspect_err(|_| (self.second, self.engine) = (None, None))?;
        Ok(statements.iter().zip(replies).map(|(sql, reply)| self.noted(sql, reply)).collect())
    }

    fn noted(&mut self, sql: &str, mut outcome: Reply) -> Reply {
        if let Some(classifier) = &mut self.classifier {
            classifier.note_sent(sql);
            outcome.as_mut().err().into_iter().for_each(|failure| classifier.classify(failure));
        }
        if outcome.as_ref().is_err_and(Failure::is_fatal) {
            self.second = None;
            self.engine = None;
        }
        outcome.map_err(|failure| discreet(failure, sql))
    }

    /// Does what a test file asks for beside SQL. `None` if the engine has no way to.
    pub fn arrange(&mut self, step: Arrangement) -> Option<Result<(), Failure>> {
        let outcome = self.engine.as_mut()?.arrange(step)?;
        self.used = true;
        self.engine.take_if(|_| outcome.as_ref().is_err_and(Failure::is_fatal));
        Some(outcome)
    }

    /// The engine's own plan for a query on the current database, if it offers one.
    pub fn explain(&mut self, query: &str) -> Option<String> {
        let prefix = self.spec.dialect().explain?;
        let answer = self.run(&format!("{prefix} {query}")).ok()?;
        // Engines put labels and node numbers first, and the plan's text last.
        let mut lines = answer.rows.iter().filter_map(|row| row.last());
        Some(lines.join("\n").trim_end().to_owned())
    }

    /// The names of the parts of the engine's optimizer that can be turned off. The first call
    /// may move to a fresh database. An error means that the engine will not start.
    pub fn switches(&mut self) -> Result<Vec<String>> {
        if self.switches.is_none() {
            let switched_off = std::mem::take(&mut self.switched_off);
            self.used = true;
            let listed = self.list_switches();
            (self.switched_off, self.used) = (switched_off, true);
            self.switches = Some(listed?);
        }
        Ok(self.switches.clone().unwrap_or_default())
    }

    fn list_switches(&mut self) -> Result<Vec<String>> {
        let Some(switches) = self.spec.description().switches else {
            return Ok(self.spec.declared_switches().iter().map(|s| s.name.clone()).collect());
        };
        self.fresh()?;
        Ok(match switches.query {
            // An old release may have no such list.
            Some(query) => {
                let rows = self.run(query).unwrap_or_default().rows;
                rows.iter().flatten().map(ToString::to_string).collect()
            }
            None => self.engine.as_mut().map(|engine| engine.switches()).unwrap_or_default(),
        })
    }

    /// Has exactly these switches off, from the next fresh database on. If the engine will not
    /// have that, it refuses each statement.
    pub fn switch_off(&mut self, names: &[String]) {
        self.used |= names != self.switched_off;
        self.switched_off = names.to_vec();
    }

    /// From the next fresh database on, has only these of the standard mode's settings, or all.
    pub fn keep_settings(&mut self, kept: Option<&[String]>) {
        let own = &self.spec.init()[self.spec.standard_mode().len()..];
        (self.init_instead, self.used) = (kept.map(|kept| [kept, own].concat()), true);
    }

    /// What a maintainer would write to turn these switches off.
    pub fn how_to_switch_off(&self, names: &[String]) -> String {
        match self.spec.description().switches.map(|switches| switches.off) {
            Some(Off::ByAdapter(how)) => how(names),
            _ => self.statements_to_switch_off(names).join("; "),
        }
    }

    fn statements_to_switch_off(&self, names: &[String]) -> Vec<String> {
        match self.spec.description().switches.map(|switches| switches.off) {
            Some(Off::Statements(statements)) => statements(names),
            _ => {
                let declared = self.spec.declared_switches().iter();
                declared.filter(|s| names.contains(&s.name)).map(|s| s.off.clone()).collect()
            }
        }
    }

    fn apply_switches(&self, engine: &mut dyn Engine) -> Result<(), Failure> {
        let names = &self.switched_off;
        if names.is_empty() {
            return Ok(());
        }
        match self.statements_to_switch_off(names).as_slice() {
            [] => engine.switch_off(names),
            statements => statements.iter().try_for_each(|sql| engine.run(sql).map(drop)),
        }
    }
}

fn discreet(failure: Failure, sql: &str) -> Failure {
    Failure { message: without_those_of(sql, &failure.message), ..failure }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engines::{EngineOptions, Reason};

    fn connect(engine: &str) -> Session {
        EngineSpec::parse(engine, EngineOptions::default()).unwrap().connect().unwrap()
    }

    #[test]
    fn a_switch_changes_the_plan_until_it_is_on_again() {
        let mut session = connect("sqlite");
        let flattener = ["QueryFlattener".to_owned()];
        assert!(session.switches().unwrap().contains(&flattener[0]));
        let mut plan = |off: &[String]| {
            session.switch_off(off);
            session.fresh().unwrap();
            session.run("CREATE TABLE t (a INTEGER)").unwrap();
            session.explain("SELECT a FROM (SELECT a FROM t) AS d").unwrap()
        };
        assert!(plan(&flattener).contains("SCAN d"));
        assert_eq!(plan(&[]), "SCAN t");
    }

    #[test]
    fn our_own_rules_are_switches() {
        let mut session = connect("recount");
        let rules = session.switches().unwrap();
        session.switch_off(&rules);
        session.fresh().unwrap();
        assert!(session.run("SELECT 1").is_ok());
        assert!(session.run("SELECT (SELECT t.a) FROM (VALUES (1)) AS t (a)").is_err());
        session.switch_off(&["no such rule".to_owned()]);
        session.fresh().unwrap();
        assert!(session.run("SELECT 1").unwrap_err().message.starts_with("cannot turn off"));
    }

    #[test]
    fn a_refusal_tells_its_reason() {
        for engine in ["recount", "sqlite"] {
            let reason = |sql| connect(engine).run(sql).unwrap_err().reason();
            assert_eq!(reason("SELECT nonsense(1)"), Reason::Unsupported);
            assert_eq!(reason("SELECT ABS(-9223372036854775807 - 1)"), Reason::Data);
        }
        let failure = connect("recount").run("SELECT (VALUES (1), (2))").unwrap_err();
        assert_eq!(failure.reason(), Reason::SecondRow);
    }

    #[test]
    fn endless_recursion_on_sqlite_is_refused() {
        for step in ["x", "x || x"] {
            let sql = format!(
                "WITH RECURSIVE c (x) AS (SELECT hex(zeroblob(50000)) UNION ALL \
                 SELECT {step} FROM c) SELECT x FROM c"
            );
            let failure = connect("sqlite").run(&sql).unwrap_err();
            assert!(failure.message.contains("limit") || failure.message.contains("too big"));
        }
    }
}
