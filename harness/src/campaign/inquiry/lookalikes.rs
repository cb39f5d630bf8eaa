//! Explains a wrong result by the mutants that give it too.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use anyhow::Result;

use crate::campaign::target::{Grade, Reply, Target};
use crate::campaign::tester::{Failing, Tester};
use crate::engines::{EngineOptions, EngineSpec};
use crate::generate::{self, Profile, STRETCH};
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

/// The same for every run, so that the verdict of the witnesses hangs on the target alone.
const SEED: u64 = u64::MAX;
/// On how many generated cases the target has to answer as the mutant does: of those that the
/// mutant gets wrong, and of those that it gets right.
const WRONG_WITNESSES: usize = 10;
const RIGHT_WITNESSES: usize = 300;
/// How many are enough if the search for them ends first.
const LEAST_WITNESSES: usize = 2;
const MOST_CASES: u64 = 3000;

/// The mutants that answer as the target does, on a case and on variations of its data.
#[derive(Default)]
pub(super) struct Diagnosis {
    /// The narrowest first.
    pub suspects: Vec<&'static Mutant>,
    /// Whether they went wrong on a variation too, so that the likeness is no chance.
    pub is_telling: bool,
}

#[derive(Default)]
pub(in crate::campaign) struct Mutants {
    /// To the mutants and to the engine that they are made from, by `--engine` name.
    connections: BTreeMap<String, Target>,
    /// For each mutant that has come up, whether the target passes for it.
    doubles: BTreeMap<&'static str, bool>,
}

impl Mutants {
    fn ask(&mut self, engine: String, case: &Case, expected: &Expected) -> Result<(Grade, Reply)> {
        let target = match self.connections.entry(engine) {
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

    pub(super) fn diagnose(&mut self, tester: &mut Tester, failing: &Failing) -> Result<Diagnosis> {
        let Failing { case, expected, .. } = failing;
        if !self.original_is_right(case, expected)? {
            return Ok(Diagnosis::default());
        }
        let fits = |m: &&Mutant| m.profile == Profile::Subquery || case.setup.reads_parquet();
        let mut suspects = self.keep_agreeing(mutants::all().iter().filter(fits), failing)?;
        let mut dice = Dice::new(0, "diagnosis", 0);
        let (mut harmless, mut telling) = (0, 0);
        for draw in 0..DRAWS {
            let Some(&first) = suspects.first().filter(|_| harmless + telling < VARIATIONS) else {
                break;
            };
            let vary = if draw < DRAWS / 2 { generate::vary } else { generate::nudge };
            let case = case.on(vary(&mut dice, &case.setup));
            let Some(expected) = tester.oracle.decide(&case) else { continue };
            let tells = self.is_wrong(first, &case, &expected)?;
            if !tells && harmless == HARMLESS_VARIATIONS {
                continue;
            }
            let reply = tester.target.ask(&case, &expected)?;
            if reply.is_ok() {
                suspects = self.keep_agreeing(suspects, &Failing { case, expected, reply })?;
                *(if tells { &mut telling } else { &mut harmless }) += 1;
            }
        }
        Ok(Diagnosis { suspects, is_telling: telling > 0 })
    }

    /// Whether the target is, to all appearances, this mutant. Then its failures are one bug,
    /// however unlike they look. Less evidence will not do: DataFusion 50 follows `in-never-null`
    /// wherever that goes wrong, through bugs that were fixed apart.
    pub(super) fn passes_for(&mut self, tester: &mut Tester, mutant: &Mutant) -> Result<bool> {
        if let Some(&verdict) = self.doubles.get(mutant.name) {
            return Ok(verdict);
        }
        let verdict = self.follows(tester, mutant, true, WRONG_WITNESSES)?
            && self.follows(tester, mutant, false, RIGHT_WITNESSES)?;
        self.doubles.insert(mutant.name, verdict);
        Ok(verdict)
    }

    /// Whether the target gives the mutant's rows, where it gives any, on `count` cases that the
    /// mutant gets `wrong`, or right.
    fn follows(
        &mut self,
        tester: &mut Tester,
        mutant: &Mutant,
        wrong: bool,
        count: usize,
    ) -> Result<bool> {
        let stretches = (0..MOST_CASES / STRETCH).map(|index| mutant.profile.stretch(SEED, index));
        let (mut asked, mut followed) = (0, 0);
        for case in stretches.flat_map(|stretch| stretch.cases()).flatten() {
            if followed == count || asked == 4 * count || tester.must_stop() {
                break;
            }
            let Some(expected) = tester.oracle.decide(&case) else { continue };
            if self.is_wrong(mutant, &case, &expected)? != wrong {
                continue;
            }
            let reply = tester.target.ask(&case, &expected)?;
            asked += 1;
            if reply.is_ok() {
                if !self.agrees(mutant, &Failing { case, expected, reply })? {
                    return Ok(false);
                }
                followed += 1;
            }
        }
        Ok(followed >= LEAST_WITNESSES)
    }
}
