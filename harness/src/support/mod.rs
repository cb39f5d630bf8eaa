//! What every layer needs: files, interruption and seeded chance.

mod dice;
pub(crate) mod files;
pub(crate) mod interrupt;

pub(crate) use dice::Dice;
