//! Puts cases to the engine under test.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use itertools::Itertools;
use recount_engine::doubt::Doubt;
use recount_engine::optimizer::Optimizer;
use recount_engine::stages;
use tempfile::TempDir;

use super::pace::Pace;
use crate::check::change;
use crate::check::{Basis, Expected, Side, witness};
pub(crate) use crate::engines::Reply;
use crate::engines::{Answer, EngineSpec, Failure, FailureKind, Reason, Session, guarded};
use crate::model::case::{Case, Setup, Storage, Table};
use crate::model::sql::{Grammar, Sql};
use crate::summary::Cause;
use crate::support::{interrupt, scratch};

/// What a statement costs on a slow engine, and one that ends in a crash or a hang on any.
const SLOW_COST: u64 = 40;
const CRASH_COST: u64 = 300;
const HANG_COST: u64 = 2000;
/// A statement costs one more for so many rows that recipes make.
const ROWS_FOR_A_COST: usize = 500;

const BROKEN_KEY: &str = "the set-up breaks a key or a NOT NULL";
const TOO_SLOW: &str = "the engine takes longer than --timeout, on a case that may need it";

/// The pauses after which an engine that has started before is given another chance to.
const PAUSES: [Duration; 3] =
    [Duration::from_millis(50), Duration::from_millis(500), Duration::from_secs(2)];

/// How a reply compares with the one that was due.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Grade {
    Right,
    Refused,
    Wrong,
}

pub(crate) struct Target {
    session: Session,
    /// Our own engine's rules, which can run a query that the oracle has already bound.
    optimizer: Option<Optimizer>,
    loaded: Option<Loaded>,
    switches: Option<Vec<String>>,
    /// For each wording of a refusal that has been examined.
    pub(super) is_a_fault: BTreeMap<Cause, bool>,
    pub pace: Pace,
    /// How many rows the recipes of the current database make.
    recipe_rows: usize,
    /// Whether a database may be made out of the last by dropping its tables. That spares an
    /// engine without a reset a new process for each step of shrinking.
    pub recycles: bool,
    /// What its replies have cost so far, in statements on an engine in this process.
    pub cost: u64,
    /// What there is to tell of the engine since the caller last took it.
    pub diary: Diary,
}

#[derive(Default)]
pub(crate) struct Diary {
    /// Why each start failed that a later one made good.
    pub failed_starts: Vec<String>,
    /// The time that fresh databases took.
    pub starting: Duration,
}

struct Loaded {
    setup: Arc<Setup>,
    failure: Option<Failure>,
    _parquet_files: Option<TempDir>,
}

impl Target {
    pub fn connect(spec: &EngineSpec) -> Result<Self> {
        let optimizer = spec.optimizer().filter(|_| spec.init().is_empty());
        Ok(Self {
            session: spec.connect()?,
            optimizer,
            loaded: None,
            switches: None,
            is_a_fault: BTreeMap::new(),
            pace: Pace::default(),
            recipe_rows: 0,
            recycles: false,
            cost: 0,
            diary: Diary::default(),
        })
    }

    pub fn spec(&self) -> &EngineSpec {
        self.session.spec()
    }

    /// Confines an engine whose spec does not, or ends that.
    pub fn set_confined(&mut self, is_confined: bool) -> Result<()> {
        self.loaded = None;
        self.session.set_confined(is_confined)
    }

    pub(super) fn forget_database(&mut self) {
        self.loaded = None;
    }

    pub fn version(&self) -> &str {
        self.session.version()
    }

    /// The engine's name and release.
    pub fn title(&self) -> String {
        format!("{} {}", self.spec().name(), self.version())
    }

    pub fn cost_of_a_statement(&self) -> u64 {
        if self.spec().dialect().slow { SLOW_COST } else { 1 }
    }

    /// The reply to a case, in the quickest way. An error means that the engine will not start.
    pub fn ask(&mut self, case: &Case, expected: &Expected) -> Result<Reply> {
        if let Some(reply) = &expected.reply {
            return Ok(reply.clone());
        }
        let is_quick = expected.is_plain() && !case.setup.reads_parquet() && !case.has_changes();
        match self.optimizer.as_ref().zip(expected.analyzed.as_ref()).filter(|_| is_quick) {
            Some((optimizer, query)) => {
                self.cost += 1 + (case.setup.recipe_rows() / ROWS_FOR_A_COST) as u64;
                let output = guarded(|| stages::run(query, optimizer));
                Ok(output.map(|output| Answer::from_rows(output.rows().collect())))
            }
            None => self.ask_session(case, expected),
        }
    }

    /// The replies to the first few of these cases, or to none, in one round trip. They are plain
    /// queries on one small database.
    pub fn ask_together(&mut self, cases: &[(&Case, &Expected)]) -> Result<Vec<Reply>> {
        let Some((Case { setup, .. }, _)) = cases.first().filter(|_| self.spec().has_a_driver())
        else {
            return Ok(Vec::new());
        };
        self.recipe_rows = 0;
        if self.load(setup)?.is_some() {
            return Ok(Vec::new());
        }
        let queries = cases.iter().map(|(case, _)| as_sent(self.spec(), setup, case.query()));
        let replies = self.run_together(&queries.collect_vec());
        let is_sound =
            |reply: &Reply| !reply.as_ref().is_err_and(|it| it.kind != FailureKind::Refused);
        self.loaded.take_if(|_| !replies.as_ref().is_some_and(|all| all.iter().all(is_sound)));
        let replies = cases.iter().zip(replies.unwrap_or_default());
        replies.map(|((case, expected), reply)| self.as_compared(case, expected, reply)).collect()
    }

    /// The reply on a fresh database and within the full time limit, as a finding's file would get it.
    pub fn ask_afresh(&mut self, case: &Case, expected: &Expected) -> Result<Reply> {
        self.loaded = None;
        let earlier = std::mem::take(&mut self.pace);
        let reply = self.ask_session(case, expected);
        self.pace.join(earlier);
        reply
    }

    /// The names of the engine's optimizer rules. Ours are blamed by their trace instead.
    pub fn switches(&mut self) -> Result<Vec<String>> {
        if self.switches.is_none() && !self.spec().is_ours() {
            self.loaded = None;
            self.switches = Some(self.diary.persist(|| self.session.switches())?);
        }
        Ok(self.switches.clone().unwrap_or_default())
    }

    pub fn how_to_switch_off(&self, rules: &[String]) -> String {
        self.session.how_to_switch_off(rules)
    }

    /// Has exactly these rules switched off, on a fresh database and from now on.
    pub fn switch_off(&mut self, rules: &[String]) {
        self.loaded = None;
        self.session.switch_off(rules);
    }

    /// Has only these of the standard mode's settings from now on, or all of them.
    pub fn keep_settings(&mut self, kept: Option<&[String]>) {
        self.loaded = None;
        self.session.keep_settings(kept);
    }

    fn ask_session(&mut self, case: &Case, expected: &Expected) -> Result<Reply> {
        let side =
            &*expected.asked.as_ref().map_or_else(|| Cow::Owned(Side::of(case)), Cow::Borrowed);
        // A side may make large tables in the engine's own words, and must not set the pace either.
        let pace = case.setup.has_recipes().then(|| std::mem::take(&mut self.pace));
        let reply = match expected.follows_a_violation {
            true => self.run_after_a_violation(side)?,
            false => self.run_side(side)?,
        };
        if let Some(pace) = pace {
            self.pace = pace;
        }
        if case.is_change()
            && let Some(loaded) = self.loaded.take_if(|loaded| loaded.failure.is_none())
        {
            // After an error it is not known what the engine has left behind.
            let is_known = reply.is_ok() && side.before.is_empty();
            let mut setup = Setup::clone(&side.setup);
            setup.statements.push(Sql::read(&side.query, setup.grammar));
            self.loaded = is_known.then(|| Loaded { setup: setup.into(), ..loaded });
        }
        self.as_compared(case, expected, reply)
    }

    fn as_compared(&mut self, case: &Case, expected: &Expected, reply: Reply) -> Result<Reply> {
        Ok(match (self.examined(case, expected, reply)?, &expected.basis) {
            (Ok(answer), Basis::Vote) => change::as_compared(answer, expected).ok_or_else(|| {
                Failure::refused("the engine does not count the rows that it changes")
            }),
            (Ok(answer), _) => Ok(witness::comparable(answer)),
            (Err(failure), Basis::Law(_) | Basis::None) if failure.kind == FailureKind::Hang => {
                Err(Failure::because(Reason::TooSlow, TOO_SLOW))
            }
            (Err(failure), _) => Err(excused(&case.setup, failure)),
        })
    }

    /// The reply to a side's query. The database is then as its set-up leaves it, or is built anew.
    pub fn run_side(&mut self, side: &Side) -> Result<Reply> {
        let Side { setup, before, query, undo } = side;
        let (mut reply, mut sent) = (Ok(Answer::default()), 0);
        for sql in before.iter().chain([query]) {
            if reply.is_ok() {
                (reply, sent) = (self.run_on(setup, sql)?, sent + 1);
            }
        }
        // If the first is refused nothing has happened, and half of them cannot be undone.
        match sent {
            1 if reply.is_err() => return Ok(reply),
            _ if sent <= before.len() => self.loaded = None,
            _ => {}
        }
        let mut undoes = |sql: &String| self.loaded.is_some() && self.run_in(setup, sql).is_ok();
        if !before.is_empty() && (undo.is_empty() || !undo.iter().all(&mut undoes)) {
            self.loaded = None;
        }
        Ok(reply)
    }

    fn run_after_a_violation(&mut self, side: &Side) -> Result<Reply> {
        let mut before = Setup::clone(&side.setup);
        let violation = before.statements.pop().map(|last| last.to_string()).unwrap_or_default();
        let reply = match self.run_on(&before.into(), &violation)? {
            Err(failure) if failure.is_a_violation() => self.run_in(&side.setup, &side.query),
            Err(failure) => Err(failure),
            // That is for the change's own case to report.
            Ok(_) => Err(Failure::refused("the engine takes a change that breaks a constraint")),
        };
        self.loaded = None;
        Ok(reply)
    }

    /// Runs a statement on a database, which is built unless it is the current one.
    pub fn run_on(&mut self, setup: &Arc<Setup>, sql: &str) -> Result<Reply> {
        // What a load costs depends on what came before, which a budget must not.
        let cost = self.cost;
        self.recipe_rows = setup.recipe_rows();
        let loaded = self.load(setup);
        if matches!(loaded, Ok(None)) {
            self.cost = cost;
        }
        let reply = match loaded {
            _ if interrupt::requested() => return Ok(Err(Failure::refused("interrupted"))),
            Ok(None) => self.run_in(setup, sql),
            // It must not pass for a violation by the statement itself.
            Ok(Some(failure)) if failure.is_a_violation() => {
                Err(Failure::because(Reason::BrokenSetup, BROKEN_KEY))
            }
            Ok(Some(failure)) => Err(failure),
            Err(error) => return Err(error),
        };
        if reply.as_ref().is_err_and(|failure| failure.kind != FailureKind::Refused) {
            self.loaded = None;
        }
        let reply = reply.map_err(|failure| excused(setup, failure));
        Ok(if interrupt::requested() { Err(Failure::refused("interrupted")) } else { reply })
    }

    /// The engine's own plan for a side's query, if it offers one.
    pub fn explain(&mut self, Side { setup, before, query, .. }: &Side) -> Option<String> {
        self.spec().dialect().explain?;
        let ready = !interrupt::requested()
            && matches!(self.load(setup), Ok(None))
            && before.iter().all(|sql| self.run_in(setup, sql).is_ok());
        let plan = ready.then(|| self.session.explain(&as_sent(self.spec(), setup, query)));
        self.loaded = None;
        plan?
    }

    /// The plan of each case, with these rules switched off.
    pub fn plans(&mut self, cases: &[Case], off: &[String]) -> Result<Vec<Option<String>>> {
        self.switch_off(off);
        let plan = |case: &Case| {
            let (is_ready, sql) =
                (self.load(&case.setup)?.is_none(), self.spec().respell(case.query()));
            let plan = is_ready.then(|| self.session.explain(&sql)).flatten();
            self.loaded.take_if(|_| is_ready && plan.is_none());
            Ok(plan)
        };
        let plans = cases.iter().map(plan).collect();
        self.switch_off(&[]);
        plans
    }

    pub fn is_wrong(&self, reply: &Reply, expected: &Expected) -> bool {
        self.grade(reply, expected) == Grade::Wrong
    }

    pub fn grade(&self, reply: &Reply, expected: &Expected) -> Grade {
        let failure = match reply {
            Ok(answer) if expected.accepts(answer) => return Grade::Right,
            Err(failure) if failure.kind == FailureKind::Refused => failure,
            _ => return Grade::Wrong,
        };
        if expected.must_answer && !interrupt::requested() && failure.reason() != Reason::TooSlow {
            // Without the oracle there is no knowing that no row gives an error.
            let is_on_values = matches!(failure.reason(), Reason::Data | Reason::SecondRow);
            if !is_on_values || expected.minds_any_error || matches!(expected.basis, Basis::Vote) {
                return Grade::Wrong;
            }
        }
        if !matches!(expected.basis, Basis::Vote) {
            return Grade::Refused;
        }
        let ours = self.spec().is_ours() && expected.asked.is_none() && !interrupt::requested();
        let enforces = self.spec().dialect().settles.contains(Doubt::Constraint);
        match expected.rows {
            // Two errors agree only if they are the same one.
            None if failure.reason() == Reason::SecondRow => Grade::Right,
            None if enforces && failure.is_a_violation() => Grade::Right,
            Some(_) if enforces && failure.is_a_violation() => Grade::Wrong,
            None if ours && failure.reason() != Reason::Unsupported => Grade::Right,
            // Our own engine has no excuse for refusing what the reference runs.
            _ if ours => Grade::Wrong,
            _ => Grade::Refused,
        }
    }

    fn run_in(&mut self, setup: &Setup, sql: &str) -> Reply {
        self.run(&as_sent(self.spec(), setup, sql))
    }

    fn run(&mut self, sql: &str) -> Reply {
        // The time that large tables take says nothing of how long to wait for small ones.
        let reply = match self.recipe_rows {
            0 => self.pace.run(&mut self.session, |session| session.run(sql)),
            rows => {
                self.cost += (rows / ROWS_FOR_A_COST) as u64;
                self.session.set_time_limit(self.spec().time_limit());
                self.session.run(sql)
            }
        };
        self.cost += match reply.as_ref().map_err(|failure| failure.kind) {
            Err(FailureKind::Hang) => HANG_COST,
            Err(FailureKind::Crash) => CRASH_COST,
            _ => self.cost_of_a_statement(),
        };
        reply
    }

    /// The replies to the first few, or `None` if the engine went down on one.
    fn run_together(&mut self, statements: &[Cow<str>]) -> Option<Vec<Reply>> {
        let statements = statements.iter().map(|sql| &**sql).collect_vec();
        let replies = self.pace.run(&mut self.session, |it| it.run_together(&statements)).ok()?;
        self.cost += replies.len() as u64 * self.cost_of_a_statement();
        Some(replies)
    }

    /// Runs statements on a fresh database, and returns the failure of the first that fails.
    fn build(&mut self, statements: &[Cow<str>]) -> Result<Option<Failure>> {
        let mut done = 0;
        self.start_afresh()?;
        if self.recipe_rows == 0 && self.spec().has_a_driver() && !statements.is_empty() {
            match self.run_together(statements) {
                Some(mut replies) => {
                    done = replies.len();
                    if let Some(Err(failure)) = replies.pop() {
                        return Ok(Some(failure));
                    }
                }
                None => self.start_afresh()?,
            }
        }
        Ok(statements[done..].iter().find_map(|sql| self.run(sql).err()))
    }

    fn start_afresh(&mut self) -> Result<()> {
        let began = Instant::now();
        self.diary.persist(|| self.session.fresh())?;
        self.diary.starting += began.elapsed();
        Ok(())
    }

    /// Turns one database into another, and returns whether the engine went along.
    fn recycle(&mut self, old: &Setup, new: &Setup) -> bool {
        let has_files = |setup: &Setup| setup.reads_parquet() || setup.file.is_some();
        // What another grammar's statements leave behind is not known.
        let is_ours = old.grammar == Grammar::Ours && new.grammar == Grammar::Ours;
        if !is_ours || old.settings != new.settings || has_files(old) || has_files(new) {
            return false;
        }
        let (mut old, mut new) = (old.clone(), new.clone());
        if old.statements.is_empty() && new.statements.is_empty() {
            let script = |table: &Table| table.sql(Storage::Memory);
            let scripts = |setup: &Setup| setup.tables.iter().map(script).collect::<Vec<_>>();
            let (before, after) = (scripts(&old), scripts(&new));
            old.tables.retain(|table| !after.contains(&script(table)));
            new.tables.retain(|table| !before.contains(&script(table)));
        }
        let mut statements = old.teardown().into_iter().chain(new.sql(Storage::Memory));
        statements.all(|sql| self.run_in(&new, &sql).is_ok())
    }

    /// Returns the failure of the first statement that fails.
    fn load(&mut self, setup: &Arc<Setup>) -> Result<Option<Failure>> {
        if let Some(loaded) =
            self.loaded.as_ref().filter(|loaded| Arc::ptr_eq(&loaded.setup, setup))
        {
            return Ok(loaded.failure.clone());
        }
        if let Some(later) = self.loaded.as_ref().and_then(|old| setup.after(&old.setup)) {
            let mut failure = self.loaded.take().and_then(|old| old.failure);
            failure =
                failure.or_else(|| later.iter().find_map(|sql| self.run_in(setup, sql).err()));
            return Ok(self.keep(setup, failure, None));
        }
        let old = self.loaded.take().filter(|old| self.recycles && old.failure.is_none());
        if old.is_some_and(|old| self.recycle(&old.setup, setup)) {
            return Ok(self.keep(setup, None, None));
        }
        let mut files = None;
        if setup.has_files() {
            setup.write_files(files.insert(scratch::folder()?).path())?;
        }
        let folder = files.as_ref().map(|folder| folder.path().to_string_lossy());
        let statements = setup.script(folder.as_deref().map_or(Storage::Memory, Storage::Folder));
        let statements = statements.iter().map(|(sql, _)| as_sent(self.spec(), setup, sql));
        let failure =
            self.build(&setup.settings.iter().map(Cow::from).chain(statements).collect_vec())?;
        Ok(self.keep(setup, failure, files))
    }

    /// Notes which database the engine has now, and passes on why it could not be built.
    fn keep(
        &mut self,
        setup: &Arc<Setup>,
        failure: Option<Failure>,
        files: Option<TempDir>,
    ) -> Option<Failure> {
        let failure = failure.map(|failure| excused(setup, failure));
        self.loaded =
            Some(Loaded { setup: setup.clone(), failure: failure.clone(), _parquet_files: files });
        failure
    }
}

/// A statement on this set-up, as the engine gets it.
pub(crate) fn as_sent<'s>(spec: &EngineSpec, setup: &Setup, sql: &'s str) -> Cow<'s, str> {
    if setup.grammar == Grammar::Ours { spec.respell(sql) } else { sql.into() }
}

/// On large tables, nothing tells a hang from a slow plan.
fn excused(setup: &Setup, failure: Failure) -> Failure {
    match failure.kind == FailureKind::Hang && setup.has_recipes() {
        true => Failure::because(Reason::TooSlow, TOO_SLOW),
        false => failure,
    }
}

impl Diary {
    /// Starts an engine that is known to work, and does not give up at the first failure.
    pub fn persist<T>(&mut self, mut start: impl FnMut() -> Result<T>) -> Result<T> {
        let mut failures = Vec::new();
        loop {
            match (start(), PAUSES.get(failures.len())) {
                (Err(error), Some(&pause)) if !interrupt::requested() => {
                    failures.push(format!("{error:#}"));
                    thread::sleep(pause);
                }
                (started, _) => return started.inspect(|_| self.failed_starts.extend(failures)),
            }
        }
    }
}
