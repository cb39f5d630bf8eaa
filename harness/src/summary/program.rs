//! What tells one `external:` engine from another.

use std::fs;
use std::path::Path;

use md5::{Digest, Md5};
use serde::{Deserialize, Serialize};

/// A larger file is taken to be data, and is known by its name.
const MOST_BYTES: u64 = 64 << 20;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Program {
    /// Without any password.
    pub command: String,
    /// Of the command's words, with each file's contents in place of its path.
    digest: String,
}

impl Program {
    pub fn new(command: &str) -> Self {
        let mut digest = Md5::new();
        for word in shlex::split(command).unwrap_or_else(|| vec![command.to_owned()]) {
            let path = Path::new(&word);
            let is_small = path.metadata().is_ok_and(|m| m.is_file() && m.len() <= MOST_BYTES);
            digest.update(is_small.then(|| fs::read(path).ok()).flatten().unwrap_or(word.into()));
            digest.update([0]);
        }
        let digest = digest.finalize().iter().map(|byte| format!("{byte:02x}")).collect();
        Self { command: command.to_owned(), digest }
    }

    /// Shards may keep one program in different places, or each build their own in one place.
    pub fn is_same(&self, other: &Self) -> bool {
        self.command == other.command || self.digest == other.digest
    }
}
