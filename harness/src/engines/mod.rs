//! The engines under test, behind one small trait.
//!
//! `known` has one description for each engine, and `adapters` the code that talks to them. An
//! [`EngineSpec`] says which engine and how to start it. It opens [`Session`]s, one for each
//! thread, which run statements and hand out empty databases.

mod adapter;
mod adapters;
mod answer;
mod confinement;
mod credentials;
mod description;
mod dialect;
mod error_classes;
mod failure;
mod guard;
mod known;
mod parameters;
mod parsing;
mod passwords;
pub(crate) mod protocol;
pub(crate) mod reading;
mod second_connection;
mod session;
mod spec;
mod spelling;
pub(crate) mod staging;
pub(crate) mod tables;
mod way;

pub use adapter::{Arrangement, Engine};
pub(crate) use adapter::{Reply, RowVisitor, Snapshot};
pub use adapters::linked::{from_async_db, from_db};
pub use answer::Answer;
pub(crate) use credentials::without_credentials;
pub use dialect::Dialect;
pub(crate) use failure::Reason;
pub use failure::{Failure, FailureKind};
pub(crate) use guard::guarded;
pub(crate) use known::{dialect_named, forms};
pub(crate) use parsing::{long_number, parse_boolean, parse_number};
pub(crate) use passwords::without_passwords_of;
pub(crate) use second_connection::SECOND;
pub use session::Session;
pub use spec::{EngineOptions, EngineSpec};
pub(crate) use spelling::rules::verbatim;
pub(crate) use way::{Statements, Way};
