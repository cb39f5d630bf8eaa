//! Turns whatever goes wrong with a file into an error that names it.

use std::cell::Cell;
use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::Once;

use crate::error::{Error, ErrorKind};

/// What is wrong with a file, without its name.
pub type Cause = Box<dyn std::error::Error + Send + Sync>;

pub fn at(path: &Path, cause: impl Display) -> Error {
    Error::new(ErrorKind::File, format!("cannot read {}: {cause}", path.display()))
}

/// Runs code of the parquet crate, whose decoders panic on some corrupt input. Such a panic
/// becomes an error and prints nothing.
pub fn contain<T>(decode: impl FnOnce() -> Result<T, Cause>) -> Result<T, Cause> {
    thread_local!(static DECODING: Cell<bool> = const { Cell::new(false) });
    static QUIET_HOOK: Once = Once::new();
    QUIET_HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !DECODING.get() {
                report(info);
            }
        }));
    });
    let outer = DECODING.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(decode));
    DECODING.set(outer);
    result.unwrap_or_else(|_| Err("its contents are corrupt".into()))
}
