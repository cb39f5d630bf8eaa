//! Explains a wrong result by the mutants that give it too.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use anyhow::Result;

use super::target::{Grade, Reply, Target};
use super::tester::{Failing, Tester};
use crate::engines::{EngineOptions, EngineSpec};
use crate::generate::{self, Profile};
use crate::judge::compare::same_answer;
use crate::judge::oracle::Expected;
use crate::model::case::Case;
use crate::mutants::{self, Mutant};
use crate::support::Dice;

/// On how many variations of the data a mutant has to give the target's answer.
const VARIATIONS: usize = 5;
/// How many of those may be ones on which the mutant is right.
const HARMLESS_VARIATIONS: usize = 1;
/// How many variations are drawn to find them. The first half have new rows throughout.
const DRAWS: usize = 48;

/// The mutants that answer as the target does, on a case and on variations of its data.
#[derive(Default)]
pub(super) struct Diagnosis {
    /// The narrowest first.
    pub suspects: Vec<&'static Mutant>,
    /// Whether they went wrong on a variation too, so that the likeness is no chance.
    pub is_telling: bool,
}

/// Connections to the mutants and to the engine that they are made from, by `--engine` name.
#[derive(Default)]
pub(super) struct Mutants(BTreeMap<String, Target>);

impl Mutants {
    fn ask(&mut self, engine: String, case: &Case, expected: &Expected) -> Result<(Grade, Reply)> {
        let target = match self.0.entry(engine) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let spec = EngineSpec::parse(entry.key(), EngineOptions::default())?;
                entry.insert(Target::connect(&spec)?)
            }
        };
        // Settings are the real target's own.
        let reply = target.ask(&case.without_settings(), expected)?;
        Ok((target.grade(&reply, expected), reply))
    }

    /// Whether our engine is right on the case, so that a mutant's mistake is the planted one.
    pub fn original_is_right(&mut self, case: &Case, expected: &Expected) -> Result<bool> {
        Ok(self.ask("recount".to_owned(), case, expected)?.0 == Grade::Right)
    }

    pub fn is_wrong(&mut self, mutant: &Mutant, case: &Case, expected: &Expected) -> Result<bool> {
        Ok(matches!(self.ask(mutant.engine(), case, expected)?, (Grade::Wrong, Ok(_))))
    }

    /// Whether the mutant gives the rows that the target gave.
    pub fn agrees(&mut self, mutant: &Mutant, target: &Failing) -> Result<bool> {
        let Failing { case, expected, reply } = target;
        Ok(match (self.ask(mutant.engine(), case, expected)?.1, reply) {
            (Ok(own), Ok(answer)) => same_answer(&own.rows, answer, expected.ordered),
            _ => false,
        })
    }

    fn keep_agreeing(
        &mut self,
        mutants: impl IntoIterator<Item = &'static Mutant>,
        target: &Failing,
    ) -> Result<Vec<&'static Mutant>> {
        let agreeing =
            |mutant| self.agrees(mutant, target).map(|agrees| agrees.then_some(mutant)).transpose();
        mutants.into_iter().filter_map(agreeing).collect()
    }
}

impl Tester {
    pub(super) fn diagnose(&mut self, failing: &Failing) -> Result<Diagnosis> {
        let Failing { case, expected, .. } = failing;
        if !self.mutants.original_is_right(case, expected)? {
            return Ok(Diagnosis::default());
        }
        let fits = |m: &&Mutant| m.profile == Profile::Subquery || case.setup.reads_parquet();
        let mut suspects =
            self.mutants.keep_agreeing(mutants::all().iter().filter(fits), failing)?;
        let mut dice = Dice::new(0, "diagnosis", 0);
        let (mut harmless, mut telling) = (0, 0);
        for draw in 0..DRAWS {
            let Some(&first) = suspects.first().filter(|_| harmless + telling < VARIATIONS) else {
                break;
            };
            let vary = if draw < DRAWS / 2 { generate::vary } else { generate::nudge };
            let case = case.on(vary(&mut dice, &case.setup));
            let Some(expected) = self.oracle.decide(&case) else { continue };
            let tells = self.mutants.is_wrong(first, &case, &expected)?;
            if !tells && harmless == HARMLESS_VARIATIONS {
                continue;
            }
            let reply = self.target.ask(&case, &expected)?;
            if reply.is_ok() {
                suspects =
                    self.mutants.keep_agreeing(suspects, &Failing { case, expected, reply })?;
                *(if tells { &mut telling } else { &mut harmless }) += 1;
            }
        }
        Ok(Diagnosis { suspects, is_telling: telling > 0 })
    }
}
