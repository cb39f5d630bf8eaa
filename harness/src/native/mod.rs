//! The native profile: an engine's own types, functions and forms of query, judged without knowing
//! what they mean.
//!
//! What is learnt from the engine is learnt when a stretch first needs it, and never depends on
//! which that is. So a case depends on the seed, its number and the engine alone.

mod facts;
mod functions;
mod promise;
mod stand_ins;
mod trips;
mod types;
mod wordings;

use std::sync::{Arc, OnceLock};

use anyhow::{Result, bail};
use itertools::Itertools;

use self::facts::Facts;
use self::functions::Caller;
use self::functions::catalog::{self, Function};
pub(crate) use self::promise::promised;
use self::stand_ins::{Ladder, StandIns};
use self::types::KnownType;
use self::wordings::Reworded;
use crate::check::oracle::Verdict;
use crate::check::target::Target;
use crate::check::tester::Tester;
use crate::check::{Check, Side, Trial};
use crate::engines::EngineSpec;
use crate::generate::{Profile, STRETCH};
use crate::laws;
use crate::model::case::{Case, Setup};
use crate::model::sql::Grammar;
use crate::probe::{self, Probe, Word};
use crate::summary::Catalog;
use crate::support::{Dice, interrupt};

/// Under `all`, one stretch in so many is native.
const RARITY: u64 = 6;
/// What the stretches do in turn.
#[rustfmt::skip]
const TURNS: [Turn; 10] = {
    use Turn::*;
    [Type, Calls, Type, Calls, Results, Type, Calls, Type, Calls, Wording]
};
/// A stretch of calls begins with so many functions whose turn it is, and so a run reaches all.
const FUNCTIONS_IN_TURN: u64 = 5;
/// The percentage of calls that become an argument of another function, if that takes them.
const NESTED: usize = 35;
/// So many draws that give nothing end a stretch.
const MOST_DRAWS: u64 = 20;

#[derive(Clone, Copy, PartialEq)]
enum Turn {
    /// Stand-ins of one type.
    Type,
    /// Stand-ins that are the results of a function.
    Results,
    Calls,
    Wording,
}

/// What the jobs of a run have learnt of its engine.
pub(crate) struct Native {
    facts: &'static Facts,
    types: OnceLock<Vec<KnownType>>,
    functions: OnceLock<Vec<Function>>,
}

/// The drawing of one stretch.
struct Draw<'a> {
    native: &'a Native,
    probe: &'a Probe,
    target: &'a mut Target,
    dice: Dice,
    seed: u64,
    index: u64,
    /// How many stretches of its turn have come before it.
    round: u64,
    /// The places of the types, functions or wordings that are in focus, if any is.
    only: Vec<usize>,
}

impl Native {
    /// `None` for an engine whose dialect is not known. The engine is asked nothing yet.
    pub fn of(spec: &EngineSpec) -> Option<Self> {
        Some(Self { facts: Facts::of(spec)?, types: OnceLock::new(), functions: OnceLock::new() })
    }

    /// The trials of a profile's stretch, if it is a native one.
    pub fn stretch(
        &self,
        probe: &Probe,
        target: &mut Target,
        profile: Profile,
        seed: u64,
        index: u64,
    ) -> Result<Option<Vec<Trial>>> {
        let goal = probe.aim(index).goal;
        let ordinal = match profile {
            _ if profile == Profile::Native || goal.native.is_some() => index,
            Profile::All if goal.is_empty() && index % RARITY == RARITY - 1 => index / RARITY,
            _ => return Ok(None),
        };
        let (cycles, at) = (ordinal / TURNS.len() as u64, ordinal as usize % TURNS.len());
        let alike = |turns: &[Turn]| turns.iter().filter(|it| **it == TURNS[at]).count() as u64;
        let round = cycles * alike(&TURNS) + alike(&TURNS[..at]);
        let dice = Dice::new(seed, "native", index);
        let (turn, only) = match &goal.native {
            Some(word) => self.meant_by(word, target)?.unzip(),
            None => ((!goal.is_empty()).then_some(Turn::Type), None),
        };
        let (turn, only) = (turn.unwrap_or(TURNS[at]), only.unwrap_or_default());
        let mut draw = Draw { native: self, probe, target, dice, seed, index, round, only };
        let mut trials = draw.turn(turn)?;
        for _ in 0..MOST_DRAWS {
            if trials.len() >= STRETCH as usize || interrupt::requested() {
                break;
            }
            draw.round = draw.dice.below(1 << 20) as u64;
            let has_none = trials.is_empty() && draw.only.is_empty();
            trials.extend(draw.turn(if has_none { Turn::Type } else { turn })?);
        }
        if let (Some(word), true) = (&goal.native, trials.is_empty() && !interrupt::requested()) {
            bail!("cannot focus on '{word}', since {} takes no case with it", draw.target.spec());
        }
        Ok(Some(trials))
    }

    /// Which of the catalog's functions have been called with success, if it has been read.
    pub fn catalog(&self) -> Option<Catalog> {
        let listed = self.functions.get()?.iter().filter(|function| function.is_listed);
        let (called, not_called) = listed.partition_map(|it| match it.has_been_called() {
            true => itertools::Either::Left(it.name.clone()),
            false => itertools::Either::Right(it.name.clone()),
        });
        Some(Catalog { called, not_called }).filter(|it| *it != Catalog::default())
    }

    /// Each function, type and wording: its turn, its place among those, and its name.
    fn subjects(&self, target: &mut Target) -> Result<Vec<(Turn, usize, String)>> {
        let functions = self.functions(target)?.iter().map(|it| it.name.clone()).collect_vec();
        let types = self.types(target)?.iter().map(|it| it.own.name()).collect();
        let wordings = self.facts.wordings.iter().map(|it| it.name.to_owned()).collect();
        let all = [(Turn::Calls, functions), (Turn::Type, types), (Turn::Wording, wordings)];
        let numbered = |(turn, names): (Turn, Vec<String>)| {
            (0..).zip(names).map(move |(at, it)| (turn, at, it))
        };
        Ok(all.into_iter().flat_map(numbered).collect())
    }

    fn meant_by(&self, word: &str, target: &mut Target) -> Result<Option<(Turn, Vec<usize>)>> {
        let mut subjects = self.subjects(target)?;
        subjects.retain(|(.., name)| name == word);
        let places = |turn| subjects.iter().filter(|it| it.0 == turn).map(|it| it.1).collect();
        Ok(subjects.first().map(|it| (it.0, places(it.0))))
    }

    fn types(&self, target: &mut Target) -> Result<&[KnownType]> {
        learnt(&self.types, || types::read(self.facts, target)).map(Vec::as_slice)
    }

    fn functions(&self, target: &mut Target) -> Result<&[Function]> {
        learnt(&self.functions, || catalog::read(self.facts, target)).map(Vec::as_slice)
    }
}

impl Draw<'_> {
    fn turn(&mut self, turn: Turn) -> Result<Vec<Trial>> {
        let facts = self.native.facts;
        let ladder = match turn {
            Turn::Calls => return self.calls(),
            // Trips are too few for a turn of their own.
            Turn::Wording
                if self.only.is_empty() && !facts.trips.is_empty() && self.dice.chance(30) =>
            {
                return Ok((0..STRETCH)
                    .filter_map(|_| trips::trial(facts, &mut self.dice))
                    .collect());
            }
            Turn::Wording => {
                let Some(at) = self.in_turn(self.round, facts.wordings.len()) else {
                    return Ok(Vec::new());
                };
                let check = Reworded::new(facts, &facts.wordings[at]);
                return Ok(self.generated(Profile::Subquery, check, Reworded::fitted));
            }
            Turn::Type => {
                let types = self.native.types(self.target)?;
                let Some(at) = self.in_turn(self.round, types.len()) else {
                    return Ok(Vec::new());
                };
                let confirm = || Ladder::unconfirmed(facts, types[at].own).confirmed(self.target);
                let ladder = learnt(&types[at].ladder, confirm)?.clone();
                // Engines have few bugs in comparing such values, so it often gives way to another.
                let gives_way = ladder.is_plain() && self.only.is_empty() && self.dice.chance(60);
                (!gives_way).then_some(ladder)
            }
            Turn::Results => self.results()?,
        };
        let changes = if ladder.as_ref().is_some_and(|it| it.through.is_some()) { 0 } else { 15 };
        let Some(check) = ladder.and_then(|it| StandIns::new(&mut self.dice, it)) else {
            return Ok(Vec::new());
        };
        let parts = [(35, Profile::Subquery), (50, Profile::Query), (changes, Profile::Change)];
        let goal = self.probe.aim(self.index).goal;
        let is_free = goal.is_empty() || goal.native.is_some();
        if is_free && self.dice.chance(50) {
            let setup = self.probe.stretch(Profile::Subquery, self.seed, self.index).setup;
            let cases = check.drill(&mut self.dice, self.probe, setup.settings.clone());
            return Ok(under(cases, check));
        }
        let part = if is_free { self.dice.weighted(&parts) } else { Profile::Query };
        Ok(self.generated(part, check, StandIns::fitted))
    }

    /// The `number`th of so many things, which a run takes in an order of its own.
    fn in_turn(&self, number: u64, count: usize) -> Option<usize> {
        /// A prime above any count.
        const STRIDE: u64 = 100_003;
        let first = Dice::new(self.seed, "native order", 0).below(1 << 20) as u64;
        let focused = (number as usize).checked_rem(self.only.len()).map(|at| self.only[at]);
        focused.or(Some((first + number.checked_rem(count as u64)? * STRIDE) as usize % count))
    }

    fn calls(&mut self) -> Result<Vec<Trial>> {
        let functions = self.native.functions(self.target)?;
        let numbers = (0..FUNCTIONS_IN_TURN).map(|at| self.round * FUNCTIONS_IN_TURN + at);
        let chosen = numbers.filter_map(|it| self.in_turn(it, functions.len())).collect_vec();
        let promise = promised(self.target.spec());
        let mut caller = Caller::new(self.native.facts, self.target);
        let trials = |at: usize| {
            let around =
                self.dice.chance(NESTED).then(|| &functions[self.dice.below(functions.len())]);
            caller.trials(&mut self.dice, &functions[at], around, promise.as_ref())
        };
        chosen.into_iter().map(trials).flatten_ok().collect()
    }

    fn results(&mut self) -> Result<Option<Ladder>> {
        let functions = self.native.functions(self.target)?;
        for _ in 0..FUNCTIONS_IN_TURN {
            let Some(function) = self.dice.choose(functions.iter()) else { break };
            let ladder =
                Caller::new(self.native.facts, self.target).ladder(&mut self.dice, function)?;
            if let Some(ladder) = ladder.map(|it| it.confirmed(self.target)).transpose()?
                && ladder.rungs.len() > 2
            {
                return Ok(Some(ladder));
            }
        }
        Ok(None)
    }

    /// Another profile's cases under a check, on databases that are fitted to it.
    fn generated<C: Check + 'static>(
        &self,
        part: Profile,
        check: C,
        fit: fn(&C, &Setup) -> Setup,
    ) -> Vec<Trial> {
        let cases = self.probe.stretch(part, self.seed, self.index).cases().flatten().collect_vec();
        let mut fitted = Vec::new();
        for alike in cases.chunk_by(|a, b| Arc::ptr_eq(&a.setup, &b.setup)) {
            let setup = Arc::new(fit(&check, &alike[0].setup));
            fitted.extend(alike.iter().map(|case| case.on(setup.clone())));
        }
        under(fitted, check)
    }
}

/// Every word that `--focus` takes for this target. Of two with one name, the first is meant.
pub(crate) fn words(target: &mut Target, profile: Profile) -> Result<Vec<Word>> {
    let subjects = Native::of(target.spec()).map(|it| it.subjects(target)).transpose()?;
    let word = |(turn, _, name): (Turn, usize, String)| match turn {
        Turn::Calls => Word::native("function", &name),
        Turn::Type => Word::native("type", &name),
        _ => Word::native("feature", &name),
    };
    let (own, common) = (subjects.into_iter().flatten().map(word).collect(), probe::words(target)?);
    let all: [Vec<_>; 2] = if profile == Profile::Native { [own, common] } else { [common, own] };
    Ok(all.into_iter().flatten().unique_by(|it| (it.kind, it.name.to_lowercase())).collect())
}

/// A check for a generated query to which the oracle knows no one answer.
pub(crate) fn law_for(case: &Case, spec: &EngineSpec, number: u64) -> Option<Arc<dyn Check>> {
    let setup = &case.setup;
    if spec.is_ours() || setup.grammar != Grammar::Ours || setup.has_recipes() || case.has_changes()
    {
        return None;
    }
    let binding = laws::ON_QUERIES.iter().filter(|law| !(law.sides)(case, spec).is_empty());
    promised(spec).or_else(|| Some(Dice::new(0, "law", number).choose(binding)?.check()))
}

fn under(cases: Vec<Case>, check: impl Check + 'static) -> Vec<Trial> {
    let check: Arc<dyn Check> = Arc::new(check);
    cases.into_iter().map(|case| Trial { case, check: check.clone() }).collect()
}

fn learnt<T>(known: &OnceLock<T>, learn: impl FnOnce() -> Result<T>) -> Result<&T> {
    match known.get() {
        Some(known) => Ok(known),
        None => learn().map(|new| known.get_or_init(|| new)),
    }
}

/// The oracle's verdict on a case, for an engine that is asked the same in other words.
fn judged_as(tester: &mut Tester, case: &Case, asked: Side) -> Verdict {
    match tester.oracle.judge(case) {
        Verdict::Decided(mut expected) if expected.rows.is_some() || case.is_change() => {
            expected.asked = Some(asked);
            Verdict::Decided(expected)
        }
        Verdict::Ambiguous(reason, _) => Verdict::Open(reason),
        // Fitting may have taken away what the case needs.
        _ => Verdict::Inapplicable,
    }
}
