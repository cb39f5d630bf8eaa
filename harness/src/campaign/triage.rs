//! Finds the cause of a failing case, and shrinks it.
//!
//! Every failing case is shrunk just far enough to tell its cause, and only one that is to be
//! shown is shrunk in full. Neither step depends on any other case.

use anyhow::Result;
use recount_engine::internals;

use super::target::Grade;
use super::tester::{Failing, Tester};
use crate::case::Case;
use crate::features::Feature;
use crate::interrupt;
use crate::oracle::guarded;
use crate::shrink::{self, Extent, Shrinker};
use crate::summary::{Cause, Kind};

/// What one round of shrinking may cost the target: 500 statements on a slow one, or 4 hangs.
const BUDGET: u64 = 20_000;
/// With more rows than this, the nested loops of the oracle make steps on the query slow.
const MANY_ROWS: usize = 100;

impl Tester {
    pub(super) fn find_cause(&mut self, mut failing: Failing) -> Result<(Failing, Cause)> {
        if failing.case.setup.tables.iter().map(|table| table.rows.len()).sum::<usize>() > MANY_ROWS
        {
            failing = self.shrink(failing, Extent::Rows, None)?;
        }
        if let Some(cause) = failing.message_cause() {
            return Ok((failing, cause));
        }
        for extent in [Extent::Query, Extent::Whole] {
            failing = self.shrink(failing, extent, None)?;
            let mutants = self.diagnose(&failing)?;
            if !mutants.is_empty() {
                return Ok((failing, Cause::Mutants(mutants)));
            }
        }
        let cause = self.features_of(&failing);
        Ok((failing, cause))
    }

    /// The cause of a wrong result that no mutant explains.
    pub(super) fn features_of(&self, failing: &Failing) -> Cause {
        let case = &failing.case;
        // Whether a table may be empty hangs on the rest of the query, and not on the bug.
        let used = case.features().all - Feature::EmptyTable;
        let features = used.iter().map(Feature::name);
        // Engines plan the two apart, so a bug in the one explains nothing about the other.
        let has_subquery = Feature::KINDS.iter().any(|&kind| used.contains(kind));
        let uncorrelated =
            (has_subquery && !used.contains(Feature::Correlated)).then_some("uncorrelated");
        let marks = features.chain(case.setup.file_traits()).chain(self.blame(failing));
        let error_due = failing.expected.rows.is_none().then_some("an error is due");
        Cause::Features(marks.chain(uncorrelated).chain(error_due).map(String::from).collect())
    }

    /// Shrinks a case in full, within its cause.
    pub(super) fn minimize(&mut self, failing: Failing, cause: &Cause) -> Result<Failing> {
        let mutant = match cause {
            Cause::Mutants(names) => names.first().map(String::as_str),
            _ => None,
        };
        let shrunk = match cause {
            Cause::Features(_) => failing,
            _ => self.shrink(failing, Extent::Whole, mutant)?,
        };
        let plain = shrink::with_plain_results(&shrunk.case, &shrunk.expected.types);
        let plain = plain.map(|case| self.try_candidate(case, &shrunk, mutant)).transpose()?;
        Ok(plain.flatten().unwrap_or(shrunk))
    }

    /// The first rule of our own optimizer that changes the answer, if that is the target.
    pub(super) fn blame(&self, failing: &Failing) -> Option<&'static str> {
        let optimizer = self.target.spec().optimizer()?;
        guarded(|| Ok(internals::blame(&failing.expected.analyzed, &optimizer))).ok()?
    }

    fn shrink(
        &mut self,
        original: Failing,
        extent: Extent,
        mutant: Option<&str>,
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
        Ok(match smaller {
            // Steps on the query shared a database, and the file has to do without their traces.
            Some(smaller) if smaller.kind() == Kind::WrongResult && !interrupt::requested() => {
                self.confirm(&smaller.case, smaller.expected)?.unwrap_or(original)
            }
            other => other.unwrap_or(original),
        })
    }

    /// The candidate's failure, if it is of the same kind and no less certain.
    fn try_candidate(
        &mut self,
        case: Case,
        best: &Failing,
        mutant: Option<&str>,
    ) -> Result<Option<Failing>> {
        let Some(expected) = self.oracle.decide(&case) else { return Ok(None) };
        let less_certain = !expected.doubts.is_subset(best.expected.doubts)
            || (best.expected.seconded && !expected.seconded);
        if less_certain {
            return Ok(None);
        }
        // Asking the mutant first keeps the diagnosis true, and spares the target.
        if let Some(name) = mutant
            && !self.mutants.is_wrong(name, &case, &expected)?
        {
            return Ok(None);
        }
        let reply = self.target.ask(&case, &expected)?;
        let wrong = self.target.grade(&reply, &expected) == Grade::Wrong;
        let failing = Failing { case, expected, reply };
        let explained = match mutant {
            Some(name) if wrong => self.mutants.agrees(name, &failing)?,
            _ => wrong,
        };
        Ok((explained && failing.message_cause() == best.message_cause()).then_some(failing))
    }
}

impl Failing {
    /// The cause of any failure but a wrong result.
    fn message_cause(&self) -> Option<Cause> {
        let failure = self.reply.as_ref().err()?;
        Some(Cause::of_message(self.kind(), &failure.message))
    }

    /// Lower for a case that is smaller, and for one that SQLite can vouch for.
    pub(super) fn rank(&self, number: u64) -> (u64, u64) {
        let size = shrink::size(&self.case) as u64;
        (if self.expected.seconded { size } else { 2 * size }, number)
    }
}
