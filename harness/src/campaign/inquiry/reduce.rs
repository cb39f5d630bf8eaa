//! Shrinks a failing case for as long as the target fails on it in the same way.

use anyhow::Result;

use super::lookalikes::Mutants;
use crate::campaign::target::Grade;
use crate::campaign::tester::{Failing, Tester};
use crate::model::case::Case;
use crate::mutants::Mutant;
use crate::shrink::{Extent, Shrinker};
use crate::summary::Kind;

/// What one round of shrinking may cost the target: 500 statements on a slow one, or 10 hangs.
const BUDGET: u64 = 20_000;

pub(super) struct Reducer<'a> {
    pub tester: &'a mut Tester,
    /// A mutant that has to go on explaining the case.
    pub mutant: Option<(&'static Mutant, &'a mut Mutants)>,
}

impl Reducer<'_> {
    /// One round of shrinking.
    pub fn shrink(&mut self, original: Failing, extent: Extent) -> Result<Failing> {
        let limit = self.tester.target.cost + BUDGET;
        let mut shrinker = Shrinker::new(original.case.clone(), extent);
        let mut smaller = None;
        while self.tester.target.cost < limit
            && !self.tester.must_stop()
            && let Some(candidate) = shrinker.propose()
        {
            let best = smaller.as_ref().unwrap_or(&original);
            let Some(failing) = self.try_candidate(candidate, best)? else { continue };
            shrinker.accept(failing.case.clone());
            smaller = Some(failing);
        }
        let Some(smaller) = smaller else { return Ok(original) };
        // Steps shared a database, whose traces the file lacks, and gave up on a hang early.
        match smaller.kind() {
            Kind::Hang if self.tester.must_stop() => return Ok(original),
            Kind::WrongResult | Kind::Hang => {}
            Kind::Crash | Kind::Error => return Ok(smaller),
        }
        let confirmed = self.tester.confirm(&smaller.case, smaller.expected)?;
        Ok(confirmed.filter(|failing| failing.kind() == original.kind()).unwrap_or(original))
    }

    /// The candidate's failure, if it is of the same kind and no less certain.
    pub fn try_candidate(&mut self, case: Case, best: &Failing) -> Result<Option<Failing>> {
        let Some(expected) = self.tester.oracle.decide(&case) else { return Ok(None) };
        let less_certain = !expected.doubts.is_subset(best.expected.doubts)
            || (best.expected.seconded && !expected.seconded);
        if less_certain {
            return Ok(None);
        }
        // Asking the mutant first keeps the diagnosis true, and spares the target.
        if let Some((mutant, mutants)) = &mut self.mutant
            && !mutants.is_wrong(mutant, &case, &expected)?
        {
            return Ok(None);
        }
        let reply = self.tester.target.ask(&case, &expected)?;
        let wrong = self.tester.target.grade(&reply, &expected) == Grade::Wrong;
        let failing = Failing { case, expected, reply };
        let explained = match &mut self.mutant {
            Some((mutant, mutants)) if wrong => mutants.agrees(mutant, &failing)?,
            _ => wrong,
        };
        Ok((explained && failing.message_cause() == best.message_cause()).then_some(failing))
    }
}
