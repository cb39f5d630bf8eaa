//! The harness.

mod cli;
mod engines;
mod files;
mod interrupt;
mod mutants;
mod slt;

#[doc(hidden)]
pub use cli::main;
