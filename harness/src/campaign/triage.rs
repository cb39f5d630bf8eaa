//! Finds the cause of a failing case.
//!
//! Every failing case is shrunk just far enough to tell its cause, and only one that is to be
//! shown is shrunk in full. Neither step depends on any other case.

use std::collections::BTreeSet;

use anyhow::Result;
use enumset::{EnumSet, enum_set};
use recount_engine::internals;

use super::tester::{Failing, Tester};
use crate::engines::guarded;
use crate::model::features::Feature;
use crate::mutants::Mutant;
use crate::shrink::{self, Extent};
use crate::summary::{Cause, Kind};

/// With more rows than this, the nested loops of the oracle make steps on the query slow.
const MANY_ROWS: usize = 100;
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

impl Tester {
    pub(super) fn triage(&mut self, mut failing: Failing) -> Result<Triaged> {
        let tables = &failing.case.setup.tables;
        if tables.iter().map(|table| table.rows.len()).sum::<usize>() > MANY_ROWS {
            failing = self.shrink(failing, Extent::Rows, None)?;
        }
        if let Some(cause) = failing.message_cause() {
            return Ok(Triaged { failing, cause, mutant: None });
        }
        let mut mutant = None;
        for extent in [Extent::Shape, Extent::Whole] {
            failing = self.shrink(failing, extent, mutant)?;
            let diagnosis = self.diagnose(&failing)?;
            let mut doubles: Vec<&Mutant> = Vec::new();
            for &suspect in &diagnosis.suspects {
                doubles.extend(self.passes_for(suspect)?.then_some(suspect));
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
        let optimizer = self.target.spec().optimizer()?;
        guarded(|| Ok(internals::blame(&failing.expected.analyzed, &optimizer))).ok()?
    }
}

impl Failing {
    /// The cause of any failure but a wrong result.
    pub(super) fn message_cause(&self) -> Option<Cause> {
        let failure = self.reply.as_ref().err()?;
        Some(Cause::of_message(self.kind(), &failure.message))
    }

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
