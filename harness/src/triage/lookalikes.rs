//! Explains a wrong result by the mutants that give it too.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::time::Instant;

use anyhow::Result;

use crate::check::Expected;
use crate::check::compare::same_answer;
use crate::check::target::{Grade, Reply, Target};
use crate::check::tester::{Failing, Tester};
use crate::engines::{EngineOptions, EngineSpec};
use crate::generate::{self, Profile, STRETCH};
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
/// How many are enough once so many cases have been searched.
const LEAST_WITNESSES: usize = 2;
const CASES_FOR_ALL: usize = 3000;
/// The rarest mutants are wrong once in several thousand cases.
const MOST_CASES: u64 = 30_000;
/// A search that can only add a sentence to a finding gets one part in so many of the time left.
const SHARE_FOR_A_SENTENCE: u32 = 200;

/// The generated cases that a mutant gets right, or those that it gets wrong and are found in time.
#[derive(Clone, Copy, PartialEq)]
enum Witnesses {
    Right,
    Wrong { until: Option<Instant> },
}

#[derive(Default)]
pub(crate) struct Mutants {
    /// To the mutants and to the engine that they are made from, by `--engine` name.
    connections: BTreeMap<String, Target>,
    /// Whether the target follows a mutant on the witnesses that it gets wrong, or right.
    followed: BTreeMap<(&'static str, bool), bool>,
    /// Witnesses on which the target was not like some mutant. Most other mutants fall to them too.
    telling: Vec<(Profile, Failing)>,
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

    /// Those that give the target's wrong rows on a case, the narrowest first.
    pub fn suspects(&mut self, failing: &Failing) -> Result<Vec<&'static Mutant>> {
        let Failing { case, expected, reply } = failing;
        if reply.is_err() || !expected.is_plain() || !self.original_is_right(case, expected)? {
            return Ok(Vec::new());
        }
        let fits = |m: &&Mutant| m.concerns(case);
        self.keep_agreeing(mutants::all().iter().filter(fits), failing)
    }

    /// The mutants that give this wrong answer and that the target is, to all appearances. Then
    /// its failures are one bug, however unlike they look. Less evidence will not do: DataFusion
    /// 50 follows `in-never-null` wherever that goes wrong, through bugs that were fixed apart.
    pub fn doubles(
        &mut self,
        tester: &mut Tester,
        failing: &Failing,
    ) -> Result<Vec<&'static Mutant>> {
        let mut doubles = Vec::new();
        for suspect in self.suspects(failing)? {
            // Cases that a mutant gets right are far quicker to find.
            if self.follows(tester, suspect, Witnesses::Right)?
                && self.follows(tester, suspect, Witnesses::Wrong { until: None })?
            {
                doubles.push(suspect);
            }
        }
        Ok(doubles)
    }

    /// The mutant whose mistake the target makes: on this case, on variations of its data, and on
    /// unrelated queries that have nothing in common but that the mutant gets them wrong.
    pub fn explaining(
        &mut self,
        tester: &mut Tester,
        failing: &Failing,
    ) -> Result<Option<&'static Mutant>> {
        let (case, mut suspects) = (&failing.case, self.suspects(failing)?);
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
        for suspect in suspects.into_iter().filter(|_| telling > 0) {
            let (now, deadline) = (Instant::now(), tester.deadline);
            let left = deadline.map(|deadline| deadline.saturating_duration_since(now));
            let until = left.map(|left| now + left / SHARE_FOR_A_SENTENCE);
            if self.follows(tester, suspect, Witnesses::Wrong { until })? {
                return Ok(Some(suspect));
            }
        }
        Ok(None)
    }

    /// Whether the target gives the mutant's rows, where it gives any, on a fixed sample of them.
    fn follows(
        &mut self,
        tester: &mut Tester,
        mutant: &Mutant,
        witnesses: Witnesses,
    ) -> Result<bool> {
        let wrong = witnesses != Witnesses::Right;
        if let Some(&verdict) = self.followed.get(&(mutant.name, wrong)) {
            return Ok(verdict);
        }
        let verdict = self.ask_witnesses(tester, mutant, witnesses)? && !tester.must_stop();
        self.followed.insert((mutant.name, wrong), verdict);
        Ok(verdict)
    }

    fn is_right_where_the_target_was_not(&mut self, mutant: &Mutant) -> Result<bool> {
        let telling = std::mem::take(&mut self.telling);
        let mut own = telling.iter().filter(|(profile, _)| *profile == mutant.profile);
        let is_right = own.try_fold(false, |any, (_, Failing { case, expected, .. })| {
            Ok(any || !self.is_wrong(mutant, case, expected)?)
        });
        self.telling = telling;
        is_right
    }

    fn ask_witnesses(
        &mut self,
        tester: &mut Tester,
        mutant: &Mutant,
        witnesses: Witnesses,
    ) -> Result<bool> {
        let wrong = witnesses != Witnesses::Right;
        let is_late =
            || matches!(witnesses, Witnesses::Wrong { until: Some(end) } if Instant::now() > end);
        if !wrong && self.is_right_where_the_target_was_not(mutant)? {
            return Ok(false);
        }
        let count = if wrong { WRONG_WITNESSES } else { RIGHT_WITNESSES };
        // A case on large tables takes a hundred times as long.
        let count = if mutant.profile == generate::Profile::Large { count / 3 } else { count };
        let stretches = (0..MOST_CASES / STRETCH).map(|index| mutant.profile.stretch(SEED, index));
        let (mut asked, mut followed) = (0, 0);
        for (searched, case) in stretches.flat_map(|it| it.cases()).flatten().enumerate() {
            let enough = if searched < CASES_FOR_ALL { count } else { LEAST_WITNESSES };
            if followed >= enough || asked == 4 * count || tester.must_stop() || is_late() {
                break;
            }
            let Some(expected) = case.is_quick().then(|| tester.oracle.decide(&case)).flatten()
            else {
                continue;
            };
            if self.is_wrong(mutant, &case, &expected)? != wrong {
                continue;
            }
            let reply = tester.target.ask(&case, &expected)?;
            asked += 1;
            if reply.is_ok() {
                let witness = Failing { case, expected, reply };
                if !self.agrees(mutant, &witness)? {
                    self.telling.extend((!wrong).then_some((mutant.profile, witness)));
                    return Ok(false);
                }
                followed += 1;
            }
        }
        Ok(followed >= LEAST_WITNESSES)
    }
}
