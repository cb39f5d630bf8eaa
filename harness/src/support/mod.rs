//! What every layer needs: files, child processes, interruption and seeded chance.

mod dice;
#[allow(dead_code)]
pub(crate) mod files;
pub(crate) mod interrupt;
#[allow(dead_code)]
pub(crate) mod process;
#[allow(dead_code)]
pub(crate) mod scratch;

pub(crate) use dice::Dice;
