//! Engines that a user of the library links into this process.

use std::io;
use std::sync::LazyLock;

use anyhow::anyhow;
use sqllogictest::{AsyncDB, ColumnType, DB, DBOutput};
use tokio::runtime::Runtime;

use super::threaded::{Factory, Threaded};
use crate::engines::description::Launcher;
use crate::engines::{Answer, Engine, EngineSpec, Failure};

/// Shared and never dropped, since a pool that an engine keeps may outlive any connection.
static RUNTIME: LazyLock<io::Result<Runtime>> = LazyLock::new(Runtime::new);

pub struct Linked {
    pub name: String,
    pub factory: Factory,
}

impl Launcher for Linked {
    fn start(&self, spec: &EngineSpec) -> anyhow::Result<Box<dyn Engine>> {
        Ok(Box::new(Threaded::start(self.factory.clone(), spec.time_limit())?))
    }

    fn shown(&self) -> &str {
        &self.name
    }

    fn name(&self) -> Option<&str> {
        Some(&self.name)
    }
}

pub fn from_db<D: DB + 'static>(
    name: &str,
    connect: impl Fn() -> D + Send + Sync + 'static,
) -> EngineSpec {
    EngineSpec::from_factory(name, move || Ok(Blocking(connect())))
}

pub fn from_async_db<D: AsyncDB + 'static, F: Future<Output = Result<D, D::Error>>>(
    name: &str,
    connect: impl Fn() -> F + Send + Sync + 'static,
) -> EngineSpec {
    EngineSpec::from_factory(name, move || {
        let runtime = RUNTIME.as_ref().map_err(|error| anyhow!("no async runtime: {error}"))?;
        Ok(Awaited { database: runtime.block_on(async { connect().await })?, runtime })
    })
}

struct Blocking<D: DB>(D);

impl<D: DB> Engine for Blocking<D> {
    fn run(&mut self, sql: &str) -> Result<Answer, Failure> {
        self.0.run(sql).map(answer).map_err(|error| failure(&error, D::error_sql_state(&error)))
    }
}

impl<D: DB> Drop for Blocking<D> {
    fn drop(&mut self) {
        self.0.shutdown();
    }
}

struct Awaited<D: AsyncDB> {
    database: D,
    runtime: &'static Runtime,
}

impl<D: AsyncDB> Engine for Awaited<D> {
    fn run(&mut self, sql: &str) -> Result<Answer, Failure> {
        let output = self.runtime.block_on(self.database.run(sql));
        output.map(answer).map_err(|error| failure(&error, D::error_sql_state(&error)))
    }
}

impl<D: AsyncDB> Drop for Awaited<D> {
    fn drop(&mut self) {
        self.runtime.block_on(self.database.shutdown());
    }
}

fn answer<T: ColumnType>(output: DBOutput<T>) -> Answer {
    match output {
        DBOutput::Rows { rows, .. } => Answer::from_text(rows),
        DBOutput::StatementComplete(count) => {
            Answer { changed: Some(count), ..Answer::from_text(Vec::new()) }
        }
        _ => Answer::from_text(Vec::new()),
    }
}

fn failure(error: &impl ToString, sql_state: Option<String>) -> Failure {
    Failure { sql_state, ..Failure::from_message(error.to_string()) }
}
