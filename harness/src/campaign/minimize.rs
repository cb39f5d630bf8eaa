//! Shrinks a failing case for as long as the target fails on it in the same way.

use anyhow::Result;

use super::target::Grade;
use super::tester::{Failing, Tester};
use super::triage::Triaged;
use crate::model::case::Case;
use crate::mutants::Mutant;
use crate::shrink::{self, Extent, Shrinker};
use crate::summary::Kind;
use crate::support::interrupt;

/// What one round of shrinking may cost the target: 500 statements on a slow one, or 10 hangs.
const BUDGET: u64 = 20_000;

impl Tester {
    /// Shrinks a case in full, within its cause.
    pub(super) fn minimize(&mut self, triaged: Triaged) -> Result<Triaged> {
        let Triaged { failing, cause, mutant } = triaged;
        let shrunk = self.shrink(failing, Extent::Whole, mutant)?;
        let plain = match shrunk.kind() {
            Kind::Hang => None,
            _ => shrink::with_plain_results(&shrunk.case, &shrunk.expected.types),
        };
        let plain = plain.map(|case| self.try_candidate(case, &shrunk, mutant)).transpose()?;
        Ok(Triaged { failing: plain.flatten().unwrap_or(shrunk), cause, mutant })
    }

    /// One round of shrinking. A `mutant` has to go on explaining the case.
    pub(super) fn shrink(
        &mut self,
        original: Failing,
        extent: Extent,
        mutant: Option<&Mutant>,
    ) -> Result<Failing> {
        let limit = self.target.cost + BUDGET;
        let mut shrinker = Shrinker::new(original.case.clone(), extent);
        let mut smaller = None;
        while self.target.cost < limit
            && !interrupt::requested()
            && let Some(candidate) = shrinker.propose()
        {
            let best = smaller.as_ref().unwrap_or(&original);
            let Some(failing) = self.try_candidate(candidate, best, mutant)? else { continue };
            shrinker.accept(failing.case.clone());
            smaller = Some(failing);
        }
        let Some(smaller) = smaller else { return Ok(original) };
        // Steps shared a database, whose traces the file lacks, and gave up on a hang early.
        if !matches!(smaller.kind(), Kind::WrongResult | Kind::Hang) || interrupt::requested() {
            return Ok(smaller);
        }
        let confirmed = self.confirm(&smaller.case, smaller.expected)?;
        Ok(confirmed.filter(|failing| failing.kind() == original.kind()).unwrap_or(original))
    }

    /// The candidate's failure, if it is of the same kind and no less certain.
    fn try_candidate(
        &mut self,
        case: Case,
        best: &Failing,
        mutant: Option<&Mutant>,
    ) -> Result<Option<Failing>> {
        let Some(expected) = self.oracle.decide(&case) else { return Ok(None) };
        let less_certain = !expected.doubts.is_subset(best.expected.doubts)
            || (best.expected.seconded && !expected.seconded);
        if less_certain {
            return Ok(None);
        }
        // Asking the mutant first keeps the diagnosis true, and spares the target.
        if let Some(mutant) = mutant
            && !self.mutants.is_wrong(mutant, &case, &expected)?
        {
            return Ok(None);
        }
        let reply = self.target.ask(&case, &expected)?;
        let wrong = self.target.grade(&reply, &expected) == Grade::Wrong;
        let failing = Failing { case, expected, reply };
        let explained = match mutant {
            Some(mutant) if wrong => self.mutants.agrees(mutant, &failing)?,
            _ => wrong,
        };
        Ok((explained && failing.message_cause() == best.message_cause()).then_some(failing))
    }
}
