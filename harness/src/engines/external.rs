//! Any program that speaks sqllogictest's external protocol. A new process is an empty database.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, bail};
use serde_json::Value as Json;

use super::child::Child;
use super::protocol::{Reply, Request};
use super::tables::ParquetTable;
use super::{Answer, Engine, Failure};

/// The least time that a program is given to start.
const START_TIME: Duration = Duration::from_secs(10);
/// How long a program is given to end by itself once its input is closed.
const EXIT_TIME: Duration = Duration::from_millis(250);

pub(super) struct External {
    child: Child,
    time_limit: Duration,
    base_dir: PathBuf,
}

impl External {
    pub(super) fn start(command: &str, time_limit: Duration) -> Result<Self> {
        let mut child = Child::spawn(Command::new("/bin/sh").args(["-c", command]))?;
        // The protocol has no greeting. Any reply to this, even an error, shows that the
        // program is up, so that a failure to start is not taken for a crash on a query.
        let request = Request { sql: "SELECT 1".to_owned() };
        if let Err(failure) = child.ask::<Reply>(&request, time_limit.max(START_TIME)) {
            bail!("asked for `{}`: {failure}", request.sql);
        }
        Ok(Self { child, time_limit, base_dir: PathBuf::from(".") })
    }
}

impl Engine for External {
    fn run(&mut self, sql: &str) -> Result<Answer, Failure> {
        let table = ParquetTable::declared_by(sql, &self.base_dir);
        let sql = table.map_or_else(|| sql.to_owned(), |table| table.to_sql());
        match self.child.ask(&Request { sql }, self.time_limit)? {
            Reply::Failed { err, internal: true } => Err(Failure::internal(err)),
            Reply::Failed { err, .. } => Err(Failure::from_message(err)),
            Reply::Rows { result, names } => {
                let rows = result.into_iter().map(|row| row.into_iter().map(text).collect());
                Ok(Answer { names, ..Answer::from_text(rows.collect()) })
            }
        }
    }

    fn set_base_dir(&mut self, dir: &Path) {
        self.base_dir = dir.to_owned();
    }
}

impl Drop for External {
    fn drop(&mut self) {
        self.child.hang_up(EXIT_TIME);
    }
}

fn text(cell: Json) -> String {
    match cell {
        Json::String(text) => text,
        Json::Null => "NULL".to_owned(),
        other => other.to_string(),
    }
}
