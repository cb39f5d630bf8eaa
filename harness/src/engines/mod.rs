//! The engines under test, behind one small trait.
//!
//! An [`EngineSpec`] says which engine and how to start it. It opens [`Session`]s, one for
//! each thread, which run statements and hand out empty databases.

mod adapter;
mod answer;
mod child;
mod dialect;
mod environments;
mod external;
mod guard;
mod linked;
mod ours;
mod postgres;
pub(crate) mod protocol;
mod python;
mod session;
mod spec;
mod sqlite;
pub(crate) mod tables;
mod threaded;

pub use adapter::{Engine, Failure, FailureKind};
pub use answer::Answer;
pub(crate) use answer::{parse_boolean, parse_number};
pub use dialect::Dialect;
pub(crate) use guard::guarded;
pub use linked::{from_async_db, from_db};
pub use session::Session;
pub use spec::{EngineOptions, EngineSpec};
