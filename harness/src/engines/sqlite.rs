//! The SQLite that rusqlite bundles.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use recount_engine::Value;
use rusqlite::fallible_iterator::FallibleIterator;
use rusqlite::types::ValueRef;
use rusqlite::{Batch, Connection, ErrorCode, Statement};

use super::{Answer, Dialect, Engine, Failure};
use crate::support::interrupt;

pub(super) const DIALECT: Dialect = Dialect {
    slow: false,
    settings: &["PRAGMA automatic_index = OFF", "PRAGMA reverse_unordered_selects = ON"],
    ..Dialect::SQLITE_FAMILY
};

/// How many of SQLite's instructions pass between two looks at the clock.
const CLOCK_INTERVAL: i32 = 100_000;

pub(super) struct Sqlite {
    connection: Connection,
    time_limit: Duration,
    /// When the running statement began.
    started: Arc<Mutex<Instant>>,
}

impl Sqlite {
    pub(super) fn open(time_limit: Duration) -> rusqlite::Result<Self> {
        let mut connection = Connection::open_in_memory()?;
        let started = Arc::new(Mutex::new(Instant::now()));
        let clock = started.clone();
        let overdue = move || {
            interrupt::requested()
                || clock.lock().is_ok_and(|started| started.elapsed() > time_limit)
        };
        connection.progress_handler(CLOCK_INTERVAL, Some(overdue))?;
        Ok(Self { connection, time_limit, started })
    }

    fn run_all(&self, sql: &str) -> rusqlite::Result<Answer> {
        let mut answer = Answer::default();
        let mut statements = Batch::new(&self.connection, sql);
        while let Some(statement) = statements.next()? {
            answer = self.run_one(statement)?;
        }
        Ok(answer)
    }

    fn run_one(&self, mut statement: Statement) -> rusqlite::Result<Answer> {
        let before = self.connection.total_changes();
        let names: Vec<String> = statement.column_names().map(String::from).collect();
        let rows = statement
            .query([])?
            .map(|row| (0..names.len()).map(|i| row.get_ref(i).map(value)).collect())
            .collect()?;
        Ok(Answer {
            changed: names.is_empty().then(|| self.connection.total_changes() - before),
            names,
            rows,
            untyped: false,
        })
    }
}

fn value(value: ValueRef) -> Value {
    match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(integer) => Value::Integer(integer),
        ValueRef::Real(real) => Value::Double(real),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => {
            Value::Text(String::from_utf8_lossy(bytes).into())
        }
    }
}

impl Engine for Sqlite {
    fn run(&mut self, sql: &str) -> Result<Answer, Failure> {
        if let Ok(mut started) = self.started.lock() {
            *started = Instant::now();
        }
        self.run_all(sql).map_err(|error| match error.sqlite_error_code() {
            Some(ErrorCode::OperationInterrupted) => Failure::hang(self.time_limit),
            Some(ErrorCode::InternalMalfunction | ErrorCode::DatabaseCorrupt) => {
                Failure::internal(error)
            }
            _ => match error {
                rusqlite::Error::SqlInputError { msg, .. } => Failure::refused(msg),
                other => Failure::refused(other),
            },
        })
    }

    fn version(&self) -> Option<String> {
        Some(rusqlite::version().to_owned())
    }
}
