//! Any program that speaks sqllogictest's external protocol. A new process is an empty database.

use std::process::Command;
use std::time::Duration;

use anyhow::{Result, bail};
use serde_json::Value as Json;

use super::child::Child;
use super::protocol::{Reply, Request};
use super::{Answer, Engine, Failure};

/// The least time that a program is given to start.
const START_TIME: Duration = Duration::from_secs(10);
/// How long a program is given to end by itself once its input is closed.
const EXIT_TIME: Duration = Duration::from_millis(250);

pub(super) struct External {
    child: Child,
    time_limit: Duration,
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
        Ok(Self { child, time_limit })
    }
}

impl Engine for External {
    fn run(&mut self, sql: &str) -> Result<Answer, Failure> {
        match self.child.ask(&Request { sql: sql.to_owned() }, self.time_limit)? {
            Reply::Failed { err, internal: true } => Err(Failure::internal(err)),
            Reply::Failed { err, .. } => Err(Failure::from_message(err)),
            Reply::Rows { result, names } => {
                let rows = result.into_iter().map(|row| row.into_iter().map(text).collect());
                Ok(Answer { names, ..Answer::from_text(rows.collect()) })
            }
        }
    }

    fn set_time_limit(&mut self, limit: Duration) {
        self.time_limit = limit;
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
