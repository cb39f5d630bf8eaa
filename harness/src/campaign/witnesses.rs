//! Tells whether a target is, to all appearances, one of the mutants.
//!
//! Then its failures are one bug, however unlike they look. Less evidence will not do: DataFusion
//! 50 follows `in-never-null` wherever that goes wrong, through bugs that were fixed apart.

use anyhow::Result;

use super::tester::{Failing, Tester};
use crate::generate::STRETCH;
use crate::mutants::Mutant;
use crate::support::interrupt;

/// The same for every run, so that the verdict hangs on the target alone.
const SEED: u64 = u64::MAX;
/// On how many generated cases the target has to answer as the mutant does: of those that the
/// mutant gets wrong, and of those that it gets right.
const WRONG_WITNESSES: usize = 10;
const RIGHT_WITNESSES: usize = 300;
/// How many are enough if the search for them ends first.
const LEAST_WITNESSES: usize = 2;
const MOST_CASES: u64 = 3000;

impl Tester {
    pub(super) fn passes_for(&mut self, mutant: &Mutant) -> Result<bool> {
        if let Some(&verdict) = self.likenesses.get(mutant.name) {
            return Ok(verdict);
        }
        let verdict = self.follows(mutant, true, WRONG_WITNESSES)?
            && self.follows(mutant, false, RIGHT_WITNESSES)?;
        self.likenesses.insert(mutant.name, verdict);
        Ok(verdict)
    }

    /// Whether the target gives the mutant's rows, where it gives any, on `count` cases that the
    /// mutant gets `wrong`, or right.
    fn follows(&mut self, mutant: &Mutant, wrong: bool, count: usize) -> Result<bool> {
        let stretches = (0..MOST_CASES / STRETCH).map(|index| mutant.profile.stretch(SEED, index));
        let (mut asked, mut followed) = (0, 0);
        for case in stretches.flat_map(|stretch| stretch.cases()).flatten() {
            if followed == count || asked == 4 * count || interrupt::requested() {
                break;
            }
            let Some(expected) = self.oracle.decide(&case) else { continue };
            if self.mutants.is_wrong(mutant, &case, &expected)? != wrong {
                continue;
            }
            let reply = self.target.ask(&case, &expected)?;
            asked += 1;
            if reply.is_ok() {
                if !self.mutants.agrees(mutant, &Failing { case, expected, reply })? {
                    return Ok(false);
                }
                followed += 1;
            }
        }
        Ok(followed >= LEAST_WITNESSES)
    }
}
