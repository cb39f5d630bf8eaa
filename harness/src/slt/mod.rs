//! sqllogictest files: reading them, running them strictly, and writing them.

mod cells;
mod expected;
mod junit;
mod outcome;
mod read;
mod rewrite;
mod runner;
mod suite;
mod writer;

pub use cells::{cell, plain};
pub use junit::junit;
pub use outcome::{FileOutcome, Tally};
pub use read::{Action, read};
pub use runner::RunOptions;
pub use suite::{find_files, is_test_file, run_files};
pub use writer::Writer;
