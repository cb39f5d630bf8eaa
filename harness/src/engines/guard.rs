//! Keeps a bug in our own engine from ending a run.

use std::panic::{AssertUnwindSafe, catch_unwind};

use recount_engine::ErrorKind;

use super::Failure;

/// Runs a part of our engine, so that a bug in it ends one case and not the run.
pub(crate) fn guarded<T>(work: impl FnOnce() -> recount_engine::Result<T>) -> Result<T, Failure> {
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(error)) if error.kind() == ErrorKind::Internal => Err(Failure::internal(error)),
        Ok(Err(error)) => Err(Failure::refused(error)),
        Err(panic) => Err(Failure::from_panic(&*panic)),
    }
}
