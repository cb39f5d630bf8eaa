//! The harness.

mod campaign;
mod case;
mod cli;
mod compare;
mod engines;
mod features;
mod files;
mod generate;
mod interrupt;
mod mutants;
mod oracle;
mod shrink;
mod slt;
mod summary;
mod syntax;

pub use case::Case;
pub use generate::{Profile, cases};

#[doc(hidden)]
pub use cli::main;
