//! The SQLite that rusqlite bundles.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Result;
use recount_engine::Value;
use rusqlite::fallible_iterator::FallibleIterator;
use rusqlite::types::ValueRef;
use rusqlite::{Batch, Connection, ErrorCode, Statement, ffi};

use crate::engines::answer::{MOST_BYTES, Rows};
use crate::engines::description::Launcher;
use crate::engines::{Answer, Engine, EngineSpec, Failure, Reason};
use crate::support::interrupt;

/// The optimizations of the bundled release, as `sqliteInt.h` names its bits from the lowest.
#[rustfmt::skip]
const OPTIMIZATIONS: [&str; 34] = [
    "QueryFlattener", "WindowFunc", "GroupByOrder", "JoinMiss", "DistinctOpt",
    "CoverIdxScan", "OrderByIdxJoin", "Transitive", "OmitNoopJoin", "CountOfView",
    "CursorHints", "Stat4", "PushDown", "SimplifyJoin", "SkipScan",
    "PropagateConst", "MinMaxOpt", "SeekScan", "OmitOrderBy", "BloomFilter",
    "DevTest", "BalancedMerge", "ReleaseReg", "FlttnUnionAll", "IndexedExpr",
    "Coroutines", "NullUnusedCols", "OnePass", "OrderBySubq", "StarQuery",
    "ExistsToJoin", "UnionLimit", "HavingToWhere", "OmitStmtJrnl",
];

/// A database is in memory, so it may not grow without end. This is 1 GiB.
const MOST_PAGES: &str = "PRAGMA max_page_count = 262144";

/// How many of SQLite's instructions pass between two looks at the clock.
const CLOCK_INTERVAL: i32 = 100_000;

pub struct Bundled;

impl Launcher for Bundled {
    fn start(&self, spec: &EngineSpec) -> Result<Box<dyn Engine>> {
        Ok(Box::new(Sqlite::open(spec.time_limit())?))
    }

    fn shown(&self) -> &str {
        "sqlite"
    }
}

/// The bits that turn these optimizations off, if there are such.
pub fn mask_of(names: &[String]) -> Option<u64> {
    let bit = |name: &String| Some(1 << OPTIMIZATIONS.iter().position(|own| own == name)?);
    names.iter().try_fold(0, |mask, name| Some(mask | bit(name)?))
}

struct Sqlite {
    connection: Connection,
    time_limit: Duration,
    /// When the running statement began.
    started: Arc<Mutex<Instant>>,
}

impl Sqlite {
    fn open(time_limit: Duration) -> rusqlite::Result<Self> {
        let mut connection = Connection::open_in_memory()?;
        connection.execute_batch(MOST_PAGES)?;
        // SAFETY: the handle is open, and the call only sets a number.
        unsafe {
            ffi::sqlite3_limit(connection.handle(), ffi::SQLITE_LIMIT_LENGTH, MOST_BYTES as i32);
        }
        let started = Arc::new(Mutex::new(Instant::now()));
        let clock = started.clone();
        let overdue = move || {
            interrupt::requested()
                || clock.lock().is_ok_and(|started| started.elapsed() > time_limit)
        };
        connection.progress_handler(CLOCK_INTERVAL, Some(overdue))?;
        Ok(Self { connection, time_limit, started })
    }

    fn run_one(&self, mut statement: Statement) -> Result<Answer, Failure> {
        let failure = |error| self.failure(error, Reason::Data);
        let before = self.connection.total_changes();
        let names: Vec<String> = statement.column_names().map(String::from).collect();
        let mut rows = Rows::default();
        let mut cursor = statement.query([]).map_err(failure)?;
        while let Some(row) = cursor.next().map_err(failure)? {
            rows.push((0..names.len()).map(|index| value(row.get_ref_unwrap(index))).collect())?;
        }
        let changed = names.is_empty().then(|| self.connection.total_changes() - before);
        Ok(Answer { names, changed, ..rows.into() })
    }

    /// SQLite has one code for most errors, so their reason is the stage at which they arose.
    fn failure(&self, error: rusqlite::Error, reason: Reason) -> Failure {
        match (error.sqlite_error_code(), error) {
            (Some(ErrorCode::OperationInterrupted), _) => Failure::hang(self.time_limit),
            (Some(ErrorCode::InternalMalfunction | ErrorCode::DatabaseCorrupt), error) => {
                Failure::internal(error)
            }
            (Some(ErrorCode::DiskFull), _) => {
                Failure::refused("the database is past the limit of 1 GiB")
            }
            (Some(ErrorCode::TooBig | ErrorCode::OutOfMemory), error) => Failure::refused(error),
            (_, rusqlite::Error::SqlInputError { msg, .. }) => Failure::because(reason, msg),
            (_, error) => Failure::because(reason, error),
        }
    }
}

fn value(value: ValueRef) -> Value {
    match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(integer) => Value::Integer(integer),
        ValueRef::Real(real) => Value::Double(real),
        ValueRef::Text(bytes) => Value::Text(String::from_utf8_lossy(bytes).into()),
        ValueRef::Blob(bytes) => Value::Binary(bytes.into()),
    }
}

impl Engine for Sqlite {
    fn run(&mut self, sql: &str) -> Result<Answer, Failure> {
        if let Ok(mut started) = self.started.lock() {
            *started = Instant::now();
        }
        let mut answer = Answer::default();
        let mut statements = Batch::new(&self.connection, sql);
        let failure = |error| self.failure(error, Reason::Unsupported);
        while let Some(statement) = statements.next().map_err(failure)? {
            answer = self.run_one(statement)?;
        }
        Ok(answer)
    }

    fn switches(&mut self) -> Vec<String> {
        OPTIMIZATIONS.map(String::from).into()
    }

    fn switch_off(&mut self, names: &[String]) -> Result<(), Failure> {
        let mask = mask_of(names).ok_or_else(|| Failure::refused("no such optimization"))?;
        // SAFETY: this control takes an open handle and a 64-bit mask.
        unsafe {
            let handle = self.connection.handle();
            ffi::sqlite3_test_control(ffi::SQLITE_TESTCTRL_OPTIMIZATIONS, handle, mask);
        }
        Ok(())
    }

    fn version(&self) -> Option<String> {
        Some(rusqlite::version().to_owned())
    }
}
