//! The SQLite that rusqlite bundles.

use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, Instant};

use anyhow::Result;
use recount_engine::Value;
use regex::{Captures, Regex};
use rusqlite::fallible_iterator::FallibleIterator;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::types::ValueRef;
use rusqlite::{Batch, Connection, ErrorCode, Statement, ffi, params_from_iter};

use crate::engines::answer::{MOST_BYTES, Rows};
use crate::engines::description::Launcher;
use crate::engines::tables::quoted;
use crate::engines::{Answer, Engine, EngineSpec, Failure, Reason};
use crate::support::{interrupt, scratch};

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
        Ok(Box::new(Sqlite::open(spec.time_limit(), None)?))
    }

    fn start_confined(&self, spec: &EngineSpec, folder: &Path) -> Result<Box<dyn Engine>> {
        Ok(Box::new(Sqlite::open(spec.time_limit(), Some(folder.to_owned()))?))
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
    /// Where its files go once it is confined.
    folder: Option<PathBuf>,
    is_confined: bool,
}

impl Sqlite {
    fn open(time_limit: Duration, folder: Option<PathBuf>) -> rusqlite::Result<Self> {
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
        Ok(Self { connection, time_limit, started, folder, is_confined: false })
    }

    fn run_one(&self, mut statement: Statement, parameters: &[i64]) -> Result<Answer, Failure> {
        let failure = |error| self.failure(error, Reason::Data);
        let before = self.connection.total_changes();
        let names: Vec<String> = statement.column_names().map(String::from).collect();
        let mut rows = Rows::default();
        let mut cursor = statement.query(params_from_iter(parameters)).map_err(failure)?;
        while let Some(row) = cursor.next().map_err(failure)? {
            rows.push((0..names.len()).map(|index| value(row.get_ref_unwrap(index))).collect())?;
        }
        // The total has what triggers changed too, and the other count outlasts its statement.
        let has_changed = self.connection.total_changes() > before;
        let changed = names.is_empty().then(|| self.connection.changes() * u64::from(has_changed));
        Ok(Answer { names, changed, ..rows.into() })
    }

    /// SQLite has one code for most errors, so their reason is the stage at which they arose.
    fn failure(&self, error: rusqlite::Error, reason: Reason) -> Failure {
        match (error.sqlite_error_code(), error) {
            (Some(ErrorCode::OperationInterrupted), _) => Failure::hang(self.time_limit),
            (Some(ErrorCode::InternalMalfunction | ErrorCode::DatabaseCorrupt), error) => {
                Failure::internal(error)
            }
            (Some(ErrorCode::AuthorizationForStatementDenied), _) => Failure::refused(
                "not run, since it could reach your own data: a script may open only new files, \
                 by a relative path; give a database of yours with --database",
            ),
            (Some(ErrorCode::DiskFull), _) => {
                Failure::refused("the database is past the limit of 1 GiB")
            }
            (Some(ErrorCode::TooBig | ErrorCode::OutOfMemory), error) => Failure::refused(error),
            (_, rusqlite::Error::SqlInputError { msg, .. }) => Failure::because(reason, msg),
            (_, error) => Failure::because(reason, error),
        }
    }
}

/// `ATTACH`, which `VACUUM INTO` uses too, is the only way from SQL to a file.
fn authorize(context: AuthContext) -> Authorization {
    let is_allowed = match context.action {
        AuthAction::Attach { filename: "" | ":memory:" } => true,
        AuthAction::Attach { filename } => {
            let file = Path::new(filename);
            scratch::holds(file)
                && !file.is_symlink()
                && file.components().all(|part| part != Component::ParentDir)
        }
        // Its file's name is still to be computed.
        AuthAction::Unknown { code, .. } => code != ffi::SQLITE_ATTACH,
        // These hold for the whole process.
        AuthAction::Pragma { pragma_name, .. } => !["_directory", "_heap_limit"]
            .iter()
            .any(|end| pragma_name.to_lowercase().ends_with(end)),
        _ => true,
    };
    if is_allowed { Authorization::Allow } else { Authorization::Deny }
}

/// The statements with their relative paths taken from a folder, as ours is the whole process's.
fn with_paths_in(folder: &Path, sql: &str) -> String {
    static OPENING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)'[^']*'|\b((?:ATTACH(?:\s+DATABASE)?|VACUUM(?:\s+\w+)?\s+INTO)\s*)'([^/:'][^:']*)'")
            .expect("the pattern is valid")
    });
    let moved = |found: &Captures| match found.get(2) {
        Some(path) => format!("{}{}", &found[1], quoted(&folder.join(path.as_str()))),
        None => found[0].to_owned(),
    };
    OPENING.replace_all(sql, moved).into_owned()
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
        self.run_with(sql, &[])
    }

    fn run_with(&mut self, sql: &str, parameters: &[i64]) -> Result<Answer, Failure> {
        if let Ok(mut started) = self.started.lock() {
            *started = Instant::now();
        }
        let mut answer = Answer::default();
        let moved = self.folder.as_ref().filter(|_| self.is_confined);
        let moved = moved.map(|folder| with_paths_in(folder, sql));
        let mut statements = Batch::new(&self.connection, moved.as_deref().unwrap_or(sql));
        let failure = |error| self.failure(error, Reason::Unsupported);
        while let Some(statement) = statements.next().map_err(failure)? {
            answer = self.run_one(statement, parameters)?;
        }
        Ok(answer)
    }

    fn confine(&mut self) -> Result<(), Failure> {
        self.is_confined = true;
        self.connection.authorizer(Some(authorize)).map_err(Failure::refused)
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
