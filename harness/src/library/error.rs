//! The library's one error.

use std::fmt;

/// Why a test of an engine did not pass.
///
/// `Debug` prints the same report as `Display`, since that is what `unwrap` and a test's `?` show.
#[derive(Clone, thiserror::Error)]
#[error("{report}")]
pub struct Error {
    report: String,
    findings: usize,
}

impl Error {
    pub(super) fn new(report: String) -> Self {
        Self::with_findings(report, 0)
    }

    pub(super) fn with_findings(report: String, findings: usize) -> Self {
        Self { report, findings }
    }

    pub(super) fn unusable(error: anyhow::Error) -> Self {
        Self::new(format!("{error:#}"))
    }

    /// How many new findings [`Fuzz::run`](crate::Fuzz::run) made. It is 0 for any other error.
    pub fn findings(&self) -> usize {
        self.findings
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{self}")
    }
}
