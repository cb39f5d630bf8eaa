//! Tells whether a target has a mutant's whole bug, or only gives its answer now and then.
//!
//! DataFusion 55 reads `1 NOT IN (…)` as an anti join, and `a NOT IN (…)` rightly. A mutant that
//! gets both wrong explains the first, but must not stand for every other fault in NOT IN.

use anyhow::Result;

use super::tester::{Failing, Tester};
use crate::generate::STRETCH;
use crate::mutants::Mutant;

/// The same for every run, so that the verdict hangs on the target alone.
const SEED: u64 = u64::MAX;
/// On how many generated cases that the mutant gets wrong the target has to follow it.
const WITNESSES: usize = 12;
/// How many are enough if the search for them ends first.
const LEAST_WITNESSES: usize = 2;
const MOST_CASES: u64 = 3000;
const MOST_REFUSALS: usize = 40;

impl Tester {
    pub(super) fn has_whole_bug_of(&mut self, mutant: &Mutant) -> Result<bool> {
        if let Some(&verdict) = self.whole_bugs.get(mutant.name) {
            return Ok(verdict);
        }
        let verdict = self.follows_on_witnesses(mutant)?;
        self.whole_bugs.insert(mutant.name, verdict);
        Ok(verdict)
    }

    fn follows_on_witnesses(&mut self, mutant: &Mutant) -> Result<bool> {
        let stretches = (0..MOST_CASES / STRETCH).map(|index| mutant.profile.stretch(SEED, index));
        let (mut followed, mut refused) = (0, 0);
        for case in stretches.flat_map(|stretch| stretch.cases()).flatten() {
            if followed == WITNESSES || refused == MOST_REFUSALS || crate::interrupt::requested() {
                break;
            }
            let Some(expected) = self.oracle.decide(&case) else { continue };
            if !self.mutants.is_wrong(mutant, &case, &expected)? {
                continue;
            }
            let reply = self.target.ask(&case, &expected)?;
            if reply.is_err() {
                refused += 1;
            } else if self.mutants.agrees(mutant, &Failing { case, expected, reply })? {
                followed += 1;
            } else {
                return Ok(false);
            }
        }
        Ok(followed >= LEAST_WITNESSES)
    }
}
