//! What an engine has to do for the harness.

use std::path::Path;
use std::time::Duration;

use super::{Answer, Failure};

pub(crate) type Reply = Result<Answer, Failure>;

/// What a file of an engine's own test suite asks for, beside SQL. It lasts until a reset.
#[derive(Clone, Copy, serde::Serialize)]
#[serde(tag = "step", rename_all = "snake_case")]
pub enum Arrangement<'a> {
    /// Values come as the suite's own runner prints them, and files stay in this folder.
    Suite { folder: &'a Path },
    /// Statements go to the connection of this name, or to the first.
    Connection { name: Option<&'a str> },
    /// Moves to the database in this file, or to a new one in memory.
    Load { file: Option<&'a str>, read_only: bool, version: Option<&'a str> },
    /// Closes the database and opens it again.
    Restart,
    /// Replaces the first connection.
    Reconnect,
}

/// A connection to a database that starts out empty.
pub trait Engine {
    /// Runs one statement.
    fn run(&mut self, sql: &str) -> Result<Answer, Failure>;

    /// For our adapters of engines that take parameters through their API alone.
    #[doc(hidden)]
    fn run_with(&mut self, _sql: &str, _parameters: &[i64]) -> Result<Answer, Failure> {
        Err(Failure::refused("recount cannot give this engine parameters"))
    }

    /// For our adapters with a costly round trip. Runs the first few of these, or none, and no more
    /// after one that fails. If the engine goes down, it is not known on which.
    #[doc(hidden)]
    fn run_together(&mut self, _statements: &[&str]) -> Result<Vec<Reply>, Failure> {
        Ok(Vec::new())
    }

    /// Empties the database and undoes its settings, where that is cheaper than connecting
    /// again. After `false` the connection is dropped and a new one is made.
    fn reset(&mut self) -> bool {
        false
    }

    /// For our adapters, once a confined engine has had its trusted statements. It lasts until a
    /// reset.
    #[doc(hidden)]
    fn confine(&mut self) -> Result<(), Failure> {
        Ok(())
    }

    /// For our own engine, which resolves Parquet locations itself. Others get absolute ones.
    #[doc(hidden)]
    fn set_base_dir(&mut self, _dir: &Path) {}

    /// For our adapters of engines in a child process, which can be ended at any time.
    #[doc(hidden)]
    fn set_time_limit(&mut self, _limit: Duration) {}

    /// For our adapters that list an engine's optimizer switches themselves.
    #[doc(hidden)]
    fn switches(&mut self) -> Vec<String> {
        Vec::new()
    }

    /// For our adapters of engines whose switches SQL cannot reach. It lasts until a reset.
    #[doc(hidden)]
    fn switch_off(&mut self, _names: &[String]) -> Result<(), Failure> {
        Err(Failure::refused("the engine has no switches"))
    }

    /// For our adapters that can tell only at the end whether each reply went with its request.
    #[doc(hidden)]
    fn finish(&mut self) -> Result<(), Failure> {
        Ok(())
    }

    /// For our adapters of engines with test suites of their own. `None` if it cannot be done.
    #[doc(hidden)]
    fn arrange(&mut self, _step: Arrangement) -> Option<Result<(), Failure>> {
        None
    }

    /// The engine's release, if it can tell.
    fn version(&self) -> Option<String> {
        None
    }
}

/// Takes the values of one row, as text.
pub(crate) type RowVisitor<'a> = &'a mut dyn FnMut(&[Option<&str>]) -> anyhow::Result<()>;

/// A connection to the user's own database, which only recount's own queries may be sent to.
pub(crate) trait Snapshot {
    /// It keeps no row, so an answer may be of any size.
    fn for_each_row(&mut self, sql: &str, visit: RowVisitor) -> anyhow::Result<()>;
}
