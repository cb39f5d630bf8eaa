//! The code that starts engines and talks to them.

mod child;
mod environments;
pub(super) mod external;
pub(super) mod linked;
pub(super) mod ours;
pub(super) mod postgres;
pub(super) mod python;
pub(super) mod sqlite;
mod threaded;
