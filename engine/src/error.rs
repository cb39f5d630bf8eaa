//! The one error type of the engine.

use std::fmt;

/// The result of anything the engine does.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a statement failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The text is not SQL.
    Syntax,
    /// The SQL has no meaning: an unknown name, or types that do not fit.
    Invalid,
    /// The SQL uses a construct that the engine lacks.
    Unsupported,
    /// The data caused it: an overflow, a bad cast, a broken constraint, a second row.
    Data,
    /// The statement is past a stated limit on size, nesting or memory.
    Limit,
    /// A file is missing, unreadable or corrupt.
    File,
    /// A bug in the engine.
    Internal,
}

/// A failed statement: the kind of failure, its cause and, where known, its place in the SQL.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Debug, Clone, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    message: String,
    place: Option<(u64, u64)>,
}

impl Error {
    /// The kind of failure.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The cause, without the place.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The line and column in the SQL, both from 1.
    pub fn place(&self) -> Option<(u64, u64)> {
        self.0.place
    }

    /// The same error in a script, in which the statement starts at that line and column.
    #[must_use]
    pub fn in_script(mut self, (first_line, first_column): (u64, u64)) -> Self {
        self.0.place = self.0.place.map(|(line, column)| match line {
            1 => (first_line, first_column + column - 1),
            _ => (first_line + line - 1, column),
        });
        self
    }

    pub(crate) fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self(Box::new(Details { kind, message: message.to_string(), place: None }))
    }

    pub(crate) fn invalid(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    pub(crate) fn unsupported(construct: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Unsupported, format!("not supported: {construct}"))
    }

    pub(crate) fn data(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Data, message)
    }

    pub(crate) fn limit(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Limit, message)
    }

    pub(crate) fn internal(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Internal, format!("internal error: {message}"))
    }

    pub(crate) fn overflow(ty: impl fmt::Display) -> Self {
        Self::data(format!("overflow: value out of range for {ty}"))
    }

    pub(crate) fn more_than_one_row() -> Self {
        Self::data("more than one row returned by a subquery used as an expression")
    }

    /// Replaces the place, for an error that arose in other text: that of a view.
    pub(crate) fn instead_at(mut self, location: sqlparser::tokenizer::Location) -> Self {
        self.0.place = None;
        self.at(location)
    }

    /// Adds a place unless the error has a closer one. Line 0 is the parser's "unknown".
    pub(crate) fn at(mut self, location: sqlparser::tokenizer::Location) -> Self {
        if self.0.place.is_none() && location.line > 0 {
            self.0.place = Some((location.line, location.column));
        }
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())?;
        match self.place() {
            Some((line, column)) => write!(f, " at line {line}, column {column}"),
            None => Ok(()),
        }
    }
}

impl std::error::Error for Error {}

impl From<arrow::error::ArrowError> for Error {
    fn from(error: arrow::error::ArrowError) -> Self {
        Self::internal(error)
    }
}
