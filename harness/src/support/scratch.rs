//! The run's one temporary folder, inside which all others are made.

use std::io;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use tempfile::TempDir;

use super::process::Keeper;

/// A child that is being killed may still add a file during the first attempt.
const REMOVE: &str = r#"rm -rf -- "$1" || { sleep 1; rm -rf -- "$1"; }"#;

static ROOT: Mutex<Option<(PathBuf, Keeper)>> = Mutex::new(None);

/// A new, empty folder. It is removed when it is dropped, or else when we end, however we do.
pub fn folder() -> io::Result<TempDir> {
    let mut root = ROOT.lock().unwrap_or_else(PoisonError::into_inner);
    let (path, _) = match &mut *root {
        Some(root) => root,
        none => {
            let folder = TempDir::with_prefix("recount-")?;
            let keeper = Keeper::start(REMOVE, folder.path().as_os_str())?;
            none.insert((folder.keep(), keeper))
        }
    };
    TempDir::with_prefix_in("", path)
}

/// Removes every folder now, rather than a moment after we have ended.
pub fn remove_all() {
    ROOT.lock().unwrap_or_else(PoisonError::into_inner).take();
}
