//! What an engine has to do for the harness.

use std::path::Path;
use std::time::Duration;

use super::Answer;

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

    /// The engine's release, if it can tell.
    fn version(&self) -> Option<String> {
        None
    }
}

/// Why a statement gave no answer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct Failure {
    /// Whether the engine is at fault, and how.
    pub kind: FailureKind,
    /// The engine's own words.
    pub message: String,
    /// The standard's five-character code, if the engine gives one.
    pub sql_state: Option<String>,
}

/// The ways in which a statement can fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FailureKind {
    /// An honest error: the engine lacks the construct, or the data is at fault.
    Refused,
    /// The engine says that it broke one of its own rules.
    Internal,
    /// The engine died or talked nonsense. Its database is gone.
    Crash,
    /// The engine overran the time limit. Its database is gone.
    Hang,
}

impl Failure {
    /// A failure of the given kind.
    pub fn new(kind: FailureKind, message: impl ToString) -> Self {
        let message = message.to_string();
        Self { kind, message, sql_state: None }
    }

    /// An honest error, which is never a finding by itself.
    pub fn refused(message: impl ToString) -> Self {
        Self::new(FailureKind::Refused, message)
    }

    /// An internal error, which is a finding.
    pub fn internal(message: impl ToString) -> Self {
        Self::new(FailureKind::Internal, message)
    }

    /// For an engine that reports errors as text alone: internal if the words admit to it.
    pub(crate) fn from_message(message: impl ToString) -> Self {
        const ADMISSIONS: [&str; 6] = [
            "internal error",
            "internal_error",
            "internalerror",
            "panicked",
            "assertion failed",
            "entered unreachable code",
        ];
        let message = message.to_string();
        let lower = message.to_lowercase();
        if ADMISSIONS.iter().any(|words| lower.contains(words)) {
            Self::internal(message)
        } else {
            Self::refused(message)
        }
    }

    pub(crate) fn crash(message: impl ToString) -> Self {
        Self::new(FailureKind::Crash, message)
    }

    pub(crate) fn from_panic(payload: &(dyn std::any::Any + Send)) -> Self {
        let formatted = payload.downcast_ref::<String>().map(String::as_str);
        let message = formatted.or_else(|| payload.downcast_ref::<&str>().copied());
        Self::crash(format!("panicked: {}", message.unwrap_or("(no message)")))
    }

    pub(crate) fn hang(limit: Duration) -> Self {
        Self::new(FailureKind::Hang, format!("no answer within {limit:?}"))
    }

    /// Whether the database went down with the statement.
    pub(crate) fn is_fatal(&self) -> bool {
        matches!(self.kind, FailureKind::Crash | FailureKind::Hang)
    }
}
