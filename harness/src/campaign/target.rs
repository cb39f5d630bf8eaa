//! Puts cases to the engine under test.

use std::sync::{Arc, LazyLock};

use anyhow::Result;
use recount_engine::internals::{self, Optimizer};
use regex::Regex;
use tempfile::TempDir;

use super::pace::Pace;
use crate::engines::{Answer, EngineSpec, Failure, FailureKind, Session, guarded};
use crate::judge::oracle::Expected;
use crate::model::case::{Case, Setup, Storage};
use crate::support::interrupt;

/// What a statement costs on a slow engine, and one that ends in a crash or a hang on any.
const SLOW_COST: u64 = 40;
const CRASH_COST: u64 = 300;
const HANG_COST: u64 = 2000;

pub(super) type Reply = Result<Answer, Failure>;

/// How a reply compares with the one that was due.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Grade {
    Right,
    Refused,
    Wrong,
}

pub(super) struct Target {
    session: Session,
    /// Our own engine's rules, which can run a query that the oracle has already bound.
    optimizer: Option<Optimizer>,
    loaded: Option<Loaded>,
    pub pace: Pace,
    /// What its replies have cost so far, in statements on an engine in this process.
    pub cost: u64,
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
            pace: Pace::default(),
            cost: 0,
        })
    }

    pub fn spec(&self) -> &EngineSpec {
        self.session.spec()
    }

    pub fn version(&self) -> &str {
        self.session.version()
    }

    /// The reply to a case, in the quickest way. An error means that the engine will not start.
    pub fn ask(&mut self, case: &Case, expected: &Expected) -> Result<Reply> {
        match &self.optimizer {
            Some(optimizer) if !case.setup.reads_parquet() => {
                self.cost += 1;
                let output = guarded(|| internals::run(&expected.analyzed, optimizer));
                Ok(output.map(|output| Answer::from_rows(output.rows().collect())))
            }
            _ => self.ask_session(case, expected),
        }
    }

    /// The reply on a fresh database and within the full time limit, as a finding's file would get it.
    pub fn ask_afresh(&mut self, case: &Case, expected: &Expected) -> Result<Reply> {
        self.loaded = None;
        self.pace.is_patient = true;
        let reply = self.ask_session(case, expected);
        self.pace.is_patient = false;
        reply
    }

    fn ask_session(&mut self, case: &Case, expected: &Expected) -> Result<Reply> {
        let mut reply = self.run_on(&case.setup, case.query())?;
        if let Ok(answer) = &mut reply {
            answer.read_as(&expected.types);
        }
        Ok(reply)
    }

    /// Runs a statement on a database, which is built unless it is the current one.
    pub fn run_on(&mut self, setup: &Arc<Setup>, sql: &str) -> Result<Reply> {
        let reply = match self.load(setup) {
            _ if interrupt::requested() => return Ok(Err(Failure::refused("interrupted"))),
            Ok(None) => self.run(sql),
            Ok(Some(failure)) => Err(failure),
            Err(error) => return Err(error),
        };
        if reply.as_ref().is_err_and(|failure| failure.kind != FailureKind::Refused) {
            self.loaded = None;
        }
        Ok(if interrupt::requested() { Err(Failure::refused("interrupted")) } else { reply })
    }

    /// The engine's own plan for the case, if it offers one.
    pub fn explain(&mut self, case: &Case) -> Option<String> {
        self.spec().dialect().explain?;
        let ready = !interrupt::requested() && matches!(self.load(&case.setup), Ok(None));
        let plan = ready.then(|| self.session.explain(case.query()));
        self.loaded = None;
        plan?
    }

    pub fn grade(&self, reply: &Reply, expected: &Expected) -> Grade {
        let failure = match reply {
            Ok(answer) if expected.accepts(answer) => return Grade::Right,
            Err(failure) if failure.kind == FailureKind::Refused => failure,
            _ => return Grade::Wrong,
        };
        let ours = self.spec().is_ours() && !interrupt::requested();
        match expected.rows {
            // Two errors agree only if they are the same one.
            None if tells_of_a_second_row(failure) => Grade::Right,
            None if ours && !failure.message.starts_with("not supported") => Grade::Right,
            // Our own engine has no excuse for refusing what the reference runs.
            _ if ours => Grade::Wrong,
            _ => Grade::Refused,
        }
    }

    fn run(&mut self, sql: &str) -> Reply {
        let reply = self.pace.run(&mut self.session, sql);
        self.cost += match reply.as_ref().map_err(|failure| failure.kind) {
            Err(FailureKind::Hang) => HANG_COST,
            Err(FailureKind::Crash) => CRASH_COST,
            _ if self.spec().dialect().slow => SLOW_COST,
            _ => 1,
        };
        reply
    }

    /// Returns the failure of the first statement that fails.
    fn load(&mut self, setup: &Arc<Setup>) -> Result<Option<Failure>> {
        if let Some(loaded) =
            self.loaded.as_ref().filter(|loaded| Arc::ptr_eq(&loaded.setup, setup))
        {
            return Ok(loaded.failure.clone());
        }
        self.session.fresh()?;
        let mut files = None;
        if setup.has_files() {
            setup.write_files(files.insert(TempDir::with_prefix("recount-")?).path())?;
        }
        let folder = files.as_ref().map(|folder| folder.path().to_string_lossy());
        let statements = setup.sql(folder.as_deref().map_or(Storage::Memory, Storage::Folder));
        let failure = setup.settings.iter().chain(&statements).find_map(|sql| self.run(sql).err());
        self.loaded =
            Some(Loaded { setup: setup.clone(), failure: failure.clone(), _parquet_files: files });
        Ok(failure)
    }
}

fn tells_of_a_second_row(failure: &Failure) -> bool {
    const CARDINALITY_VIOLATION: &str = "21000";
    static WORDS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new("(?i)more than (one|1) row|(multiple|too.many).rows")
            .expect("the pattern is valid")
    });
    failure.sql_state.as_deref() == Some(CARDINALITY_VIOLATION) || WORDS.is_match(&failure.message)
}
