//! Our optimizing engine, its mutants and the reference interpreter.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use enumset::EnumSet;
use recount_engine::internals::{self, Executor, Optimizer};
use recount_engine::{Database, ErrorKind, Output, split_statements};

use super::{Answer, Dialect, Engine, Failure};

pub(super) const DIALECT: Dialect = Dialect {
    differs: EnumSet::empty(),
    documented: true,
    merges_schemas: true,
    slow: false,
    ..Dialect::UNKNOWN
};

pub(super) struct Ours {
    database: Database,
    executor: Executor,
}

impl Ours {
    pub(super) fn new(executor: Executor, optimizer: Optimizer) -> Self {
        let mut database = Database::new();
        internals::set_optimizer(&mut database, optimizer);
        Self { database, executor }
    }

    /// A sqllogictest record may hold several statements. The last one gives its answer.
    fn execute(&mut self, sql: &str) -> recount_engine::Result<Output> {
        if sql.trim_end().trim_end_matches(';').contains(';')
            && let [earlier @ .., last] = split_statements(sql)?.as_slice()
            && !earlier.is_empty()
        {
            for statement in earlier {
                internals::execute(&mut self.database, &statement.sql, self.executor)?;
            }
            return internals::execute(&mut self.database, &last.sql, self.executor);
        }
        internals::execute(&mut self.database, sql, self.executor)
    }
}

impl Engine for Ours {
    fn run(&mut self, sql: &str) -> Result<Answer, Failure> {
        match catch_unwind(AssertUnwindSafe(|| self.execute(sql))) {
            Ok(Ok(output)) => Ok(Answer {
                names: output.fields().iter().map(|field| field.name.to_string()).collect(),
                rows: internals::rows(&output).map_err(Failure::refused)?,
                changed: output.changed_rows(),
                untyped: false,
            }),
            Ok(Err(error)) if error.kind() == ErrorKind::Internal => Err(Failure::internal(error)),
            Ok(Err(error)) => Err(Failure::refused(error)),
            Err(panic) => Err(Failure::from_panic(&*panic)),
        }
    }

    fn set_base_dir(&mut self, dir: &Path) {
        self.database.set_base_dir(dir.to_owned());
    }

    fn version(&self) -> Option<String> {
        Some(env!("CARGO_PKG_VERSION").to_owned())
    }
}
