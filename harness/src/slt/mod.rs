//! sqllogictest files: reading them, running them strictly, and writing them.

mod cells;
mod convention;
mod escapes;
mod expected;
mod junit;
mod outcome;
mod parse;
mod paths;
mod read;
mod record;
mod rewrite;
mod runner;
mod stage;
mod suite;
mod writer;

pub use cells::{cell, plain};
pub use convention::Convention;
pub use junit::Junit;
pub use outcome::{Ending, FileOutcome, Tally};
pub use read::{read, read_for};
pub use record::{Action, StatementExpect};
pub use runner::RunOptions;
pub use suite::{find_files, is_test_file, run_files};
pub use writer::Writer;
