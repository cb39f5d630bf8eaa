//! The SQL engine behind recount: SQL in, Arrow batches out.
//!
//! It turns every subquery into joins, and answers counts from Parquet footers where they prove
//! the answer. Start with [`Database`].

mod bind;
mod catalog;
mod database;
mod doubt;
mod error;
mod exec;
mod explain;
mod functions;
#[doc(hidden)]
pub mod internals;
mod limits;
mod parse;
mod plan;
mod reference;
mod rewrite;
mod storage;
mod types;

pub use database::{Database, Output};
pub use error::{Error, ErrorKind, Result};
pub use explain::ExplainOptions;
pub use parse::{ScriptStatement, split_statements};
pub use types::{Composite, Decimal, Field, Parts, Type, Value};
