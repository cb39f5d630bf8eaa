//! The SQL engine behind recount: SQL in, Arrow batches out.
#![allow(dead_code, unused_imports)]

mod catalog;
mod error;
mod plan;
mod storage;
mod types;

pub use catalog::Field;
pub use error::{Error, ErrorKind, Result};
pub use types::{Decimal, Type, Value};
