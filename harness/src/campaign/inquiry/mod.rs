//! Finds the cause of a failing case.
//!
//! Every failing case is shrunk just far enough to tell its cause, and only one that is to be
//! shown is shrunk in full. Neither step depends on any other case.

mod lookalikes;
mod reduce;

use std::collections::BTreeSet;

use anyhow::Result;
use enumset::{EnumSet, enum_set};
use recount_engine::internals;

use super::target::{Grade, Reply};
use super::tester::{Failing, Tester};
use crate::engines::guarded;
use crate::model::case::Setup;
use crate::model::features::Feature;
use crate::mutants::Mutant;
use crate::shrink::{self, Extent};
use crate::summary::{Cause, Kind};
use lookalikes::Mutants;
use reduce::Reducer;

/// The size of a few hundred rows, on which the oracle's nested loops make steps on the query slow.
const LARGE: usize = 15_000;
/// Features that shrinking brings in by taking something away, and that no bug can be said to need.
const LACKS: EnumSet<Feature> = enum_set!(Feature::EmptyTable | Feature::Unaggregated);
/// In a rank, a feature outweighs the rows that are yet to be shrunk away.
const FEATURE_SIZE: usize = 2000;

/// A failing case, and what is known of why it fails.
pub(super) struct Triaged {
    pub failing: Failing,
    pub cause: Cause,
    /// The mutant that explains it.
    pub mutant: Option<&'static Mutant>,
}

/// Experiments on one job's target.
pub(super) struct Inquiry {
    pub tester: Tester,
    pub mutants: Mutants,
}

impl Inquiry {
    pub fn new(tester: Tester) -> Self {
        Self { tester, mutants: Mutants::default() }
    }

    /// Shrinks a case in full, within its cause.
    pub fn minimize(&mut self, triaged: Triaged) -> Result<Triaged> {
        let Triaged { failing, cause, mutant } = triaged;
        let mut reducer = self.reducer(mutant);
        let shrunk = reducer.shrink(failing, Extent::Whole)?;
        let plain = match shrunk.kind() {
            Kind::Hang => None,
            _ => shrink::with_plain_results(&shrunk.case, &shrunk.expected.types),
        };
        let plain = plain.map(|case| reducer.try_candidate(case, &shrunk)).transpose()?;
        Ok(Triaged { failing: plain.flatten().unwrap_or(shrunk), cause, mutant })
    }

    fn reducer(&mut self, mutant: Option<&'static Mutant>) -> Reducer<'_> {
        Reducer { tester: &mut self.tester, mutant: mutant.zip(Some(&mut self.mutants)) }
    }

    pub fn triage(&mut self, mut failing: Failing) -> Result<Triaged> {
        if shrink::size(&failing.case) > LARGE {
            failing = self.reducer(None).shrink(failing, Extent::Rows)?;
        }
        if let Some(cause) = failing.message_cause() {
            return Ok(Triaged { failing, cause, mutant: None });
        }
        let mut mutant = None;
        for extent in [Extent::Shape, Extent::Whole] {
            failing = self.reducer(mutant).shrink(failing, extent)?;
            let diagnosis = self.mutants.diagnose(&mut self.tester, &failing)?;
            let mut doubles: Vec<&Mutant> = Vec::new();
            for &suspect in &diagnosis.suspects {
                doubles
                    .extend(self.mutants.passes_for(&mut self.tester, suspect)?.then_some(suspect));
            }
            if let Some(&first) = doubles.first() {
                let names = doubles.iter().map(|mutant| mutant.name.to_owned()).collect();
                return Ok(Triaged { failing, cause: Cause::Mutants(names), mutant: Some(first) });
            }
            mutant = diagnosis.suspects.first().copied().filter(|_| diagnosis.is_telling);
            // A bug that hangs on the data may need fewer features once that is shrunk too, and
            // only then does it show what is notable about Parquet files.
            if mutant.is_some() && !failing.case.setup.has_files() {
                break;
            }
        }
        let mut features = self.features_of(&failing);
        // A bug that no mutant explains may need very few features. These marks keep it from
        // hiding others that are plainly not the same.
        if mutant.is_none() {
            let stage = self.fails_unoptimized(&failing)?.map(|fails| match fails {
                true => "with the optimizer off too",
                false => "only with the optimizer",
            });
            features.extend(stage.into_iter().chain(["like no mutant"]).map(String::from));
        }
        Ok(Triaged { failing, cause: Cause::Features(features), mutant })
    }

    /// What a shrunk case needs in order to give its wrong result.
    pub(super) fn features_of(&self, failing: &Failing) -> BTreeSet<String> {
        let case = &failing.case;
        let mut used = case.features().all - LACKS;
        // Of one key the two are the same thing.
        if used.remove(Feature::Cube) {
            used |= Feature::Rollup;
        }
        let features = used.iter().map(Feature::name);
        // Engines plan the two apart, so a bug in the one explains nothing about the other.
        let has_subquery = Feature::KINDS.iter().any(|&kind| used.contains(kind));
        let uncorrelated =
            (has_subquery && !used.contains(Feature::Correlated)).then_some("uncorrelated");
        let marks = features.chain(case.setup.file_traits()).chain(self.blame(failing));
        let error_due = failing.expected.rows.is_none().then_some("an error is due");
        marks.chain(uncorrelated).chain(error_due).map(String::from).collect()
    }

    /// The first rule of our own optimizer that changes the answer, if that is the target.
    pub(super) fn blame(&self, failing: &Failing) -> Option<&'static str> {
        let optimizer = self.tester.target.spec().optimizer()?;
        guarded(|| Ok(internals::blame(&failing.expected.analyzed, &optimizer))).ok()?
    }

    /// `None` if the target cannot be asked, or then fails in another way.
    pub(super) fn fails_unoptimized(&mut self, failing: &Failing) -> Result<Option<bool>> {
        let Failing { case, expected, .. } = failing;
        let optimizer_off = self.tester.target.spec().dialect().optimizer_off;
        if optimizer_off.is_empty() {
            return Ok(None);
        }
        let mut setup = Setup::clone(&case.setup);
        setup.settings.extend(optimizer_off.iter().map(ToString::to_string));
        let reply = self.tester.target.ask_afresh(&case.on(setup), expected)?;
        let kind = |reply: &Reply| reply.as_ref().err().map(|failure| failure.kind);
        Ok(match self.tester.target.grade(&reply, expected) {
            Grade::Right => Some(false),
            Grade::Wrong if kind(&reply) == kind(&failing.reply) => Some(true),
            _ => None,
        })
    }
}

impl Failing {
    /// Lower for a case that is plainer or smaller, and for one that SQLite can vouch for.
    pub(super) fn rank(&self, number: u64) -> (u64, u64) {
        let features = self.case.features().all - LACKS;
        let size = (FEATURE_SIZE * features.len() + shrink::size(&self.case)) as u64;
        match self.kind() {
            // Shrinking a second one would not be worth the wait.
            Kind::Hang => (0, number),
            _ if self.expected.seconded => (size, number),
            _ => (2 * size, number),
        }
    }
}
