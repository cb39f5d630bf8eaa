//! What every layer needs: files, child processes, interruption and seeded chance.

mod dice;
pub(crate) mod files;
pub(crate) mod interrupt;
pub(crate) mod process;
pub(crate) mod scratch;

pub(crate) use dice::Dice;
