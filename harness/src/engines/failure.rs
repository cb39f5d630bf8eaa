//! Why a statement gave no answer.

use std::sync::LazyLock;
use std::time::Duration;

use recount_engine::ErrorKind;
use regex::Regex;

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
    /// The error itself, if it is our own engine's.
    pub(crate) ours: Option<recount_engine::Error>,
    /// `None` until the session has held the message against the engine's error classes.
    pub(super) reason: Option<Reason>,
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

/// Why an engine refused a statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reason {
    /// It lacks a construct, or can make no sense of the statement.
    Unsupported,
    /// A scalar subquery gave a second row.
    SecondRow,
    /// The values are at fault: an overflow, a bad cast, a broken constraint.
    Data,
    /// The set-up broke a key or a NOT NULL, so the statement was never sent.
    BrokenSetup,
    /// It overran the time limit, on a case that may need the time.
    TooSlow,
    /// A limit, a file, or a cause that the engine does not tell.
    Other,
}

impl Failure {
    /// A failure of the given kind.
    pub fn new(kind: FailureKind, message: impl ToString) -> Self {
        let message = message.to_string();
        Self { kind, message, sql_state: None, ours: None, reason: Some(Reason::Other) }
    }

    /// An honest error, which is never a finding by itself.
    pub fn refused(message: impl ToString) -> Self {
        Self::new(FailureKind::Refused, message)
    }

    /// An internal error, which is a finding.
    pub fn internal(message: impl ToString) -> Self {
        Self::new(FailureKind::Internal, message)
    }

    /// For an engine that reports errors as text alone. Its error classes decide the rest.
    pub(super) fn from_message(message: impl ToString) -> Self {
        Self { reason: None, ..Self::refused(message) }
    }

    pub(crate) fn because(reason: Reason, message: impl ToString) -> Self {
        Self { reason: Some(reason), ..Self::refused(message) }
    }

    pub(crate) fn from_ours(error: recount_engine::Error) -> Self {
        let reason = match error.kind() {
            ErrorKind::Internal => return Self::internal(error),
            ErrorKind::Syntax | ErrorKind::Invalid | ErrorKind::Unsupported => Reason::Unsupported,
            ErrorKind::Data => Reason::Data,
            _ => Reason::Other,
        };
        Self { ours: Some(error.clone()), ..Self::because(reason, error) }
    }

    /// The reason for a refusal: what the adapter says, or else what the SQLSTATE does.
    pub(crate) fn reason(&self) -> Reason {
        static SECOND_ROW: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new("(?i)more than (one|1) row|(multiple|too.many).rows|no or a single value")
                .expect("the pattern is valid")
        });
        let state = self.sql_state.as_deref().unwrap_or_default();
        if state == "21000" || SECOND_ROW.is_match(&self.message) {
            return Reason::SecondRow;
        }
        match (self.reason, state.get(..2)) {
            (Some(told), _) if told != Reason::Other => told,
            (_, Some("22" | "23")) => Reason::Data,
            (_, Some("0A" | "42")) => Reason::Unsupported,
            _ => Reason::Other,
        }
    }

    /// Whether the engine says that a key or a NOT NULL is violated.
    pub(crate) fn is_a_violation(&self) -> bool {
        static VIOLATION: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new("(?i)constraint (failed|violat)|violates .*constraint|duplicate key")
                .expect("the pattern is valid")
        });
        self.kind == FailureKind::Refused && VIOLATION.is_match(&self.message)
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
