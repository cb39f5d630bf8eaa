//! Keeps a bug in our own engine from ending a run.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::Failure;

/// Runs a part of our engine, so that a bug in it ends one case and not the run.
pub(crate) fn guarded<T>(work: impl FnOnce() -> recount_engine::Result<T>) -> Result<T, Failure> {
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(outcome) => outcome.map_err(Failure::from_ours),
        Err(panic) => Err(Failure::from_panic(&*panic)),
    }
}
