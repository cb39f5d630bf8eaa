//! What an engine has to do for the harness.

use std::path::Path;
use std::time::Duration;

use super::{Answer, Failure};

/// A connection to a database that starts out empty.
pub trait Engine {
    /// Runs one statement.
    fn run(&mut self, sql: &str) -> Result<Answer, Failure>;

    /// Empties the database and undoes its settings, where that is cheaper than connecting
    /// again. After `false` the connection is dropped and a new one is made.
    fn reset(&mut self) -> bool {
        false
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

    /// The engine's release, if it can tell.
    fn version(&self) -> Option<String> {
        None
    }
}
