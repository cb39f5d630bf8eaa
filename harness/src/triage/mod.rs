//! Finds the cause of a failing case, by experiments on the target.
//!
//! The cause depends on that case, the target and `--known` alone, and never on what else a run
//! has found. That is why jobs and shards change no group.

mod disguise;
mod effect;
mod lookalikes;
mod reduce;
mod rewording;
mod switches;

use std::rc::Rc;

use anyhow::Result;
use recount_engine::optimizer;

use crate::check::Expected;
use crate::check::tester::{Failing, Tester};
use crate::engines::guarded;
use crate::model::case::Setup;
use crate::model::features::Feature;
use crate::mutants::Mutant;
use crate::shrink::{self, Constructs, Extent, constructs};
use crate::summary::{Cause, Kind, Needs, Switches};
use effect::Effect;
use lookalikes::Mutants;
use reduce::{Guard, Reducer};
use rewording::Reworded;
pub(crate) use rewording::traits;
use switches::Switchboard;

/// The size of a few hundred rows, on which the oracle's nested loops make steps on the query slow.
const LARGE: usize = 15_000;
/// In a rank, a construct outweighs the rows that are yet to be shrunk away.
const CONSTRUCT_SIZE: usize = 2000;

/// Constructs that give no fewer rows from more.
const MONOTONE: [&str; 11] = [
    "AND",
    "OR",
    "DISTINCT",
    "GROUP BY",
    "HAVING",
    "JOIN",
    "ON",
    "ORDER BY",
    "UNION",
    "UNION ALL",
    "WITH",
];

/// A failing case, shrunk far enough to tell why it fails.
pub(crate) struct Triaged {
    pub failing: Rc<Failing>,
    pub cause: Cause,
    /// The mutant that the target passes for.
    pub mutant: Option<&'static Mutant>,
}

/// Experiments on one job's target.
pub(crate) struct Inquiry {
    pub tester: Tester,
    pub mutants: Mutants,
    switchboard: Switchboard,
}

impl Inquiry {
    pub fn new(tester: Tester) -> Self {
        Self { tester, mutants: Mutants::default(), switchboard: Switchboard::default() }
    }

    /// The bug that a case shows, or two if the first does not account for the case. The last is
    /// the surest to be the case's own.
    pub fn triage(&mut self, failing: &Rc<Failing>, known: &[&Cause]) -> Result<Vec<Triaged>> {
        let mut original = failing.clone();
        if shrink::size(&original.case) > LARGE {
            original = self.pruner().shrink(&original, Extent::Rows)?;
        }
        let must_stop = self.tester.must_stop();
        if let Some(cause) =
            original.message_cause().filter(|cause| must_stop || cause.names_its_bug())
        {
            return Ok(vec![Triaged { failing: original, cause, mutant: None }]);
        } else if must_stop {
            return Ok(vec![self.triaged(original, Needs::default())]);
        }
        let mut glance = None;
        for needs in known.iter().filter_map(|cause| cause.needs()) {
            if self.is_plainly(needs, &original, &mut glance)? {
                return Ok(vec![self.triaged(original, needs.clone())]);
            }
        }
        // Steps on the query alone need no new database, and are enough for most repeats.
        let shape = self.pruner().shrink(&original, Extent::Shape)?;
        if let Some(triaged) = self.as_a_mutant(&shape)? {
            return Ok(vec![triaged]);
        }
        if let Some(needs) = self.as_a_lone_construct(&shape)?
            && self.is_plainly(&needs, &original, &mut glance)?
        {
            return Ok(vec![self.triaged(shape, needs)]);
        }
        let first = self.study(&shape)?;
        let Some(needs) = first.cause.needs() else { return Ok(vec![first]) };
        if self.accounts_for(needs, &original, &mut glance)? {
            return Ok(vec![first]);
        }
        if let Some(second) = self.errs_the_other_way(needs, &original)? {
            return Ok(vec![first, second]);
        }
        // The case may have two bugs, or have drifted to a plainer one. Few rows show only one.
        if let Some(construct) = needs.lone_construct()
            && let Reworded::Unchanged(rest) | Reworded::Changed(rest) =
                rewording::reword(&mut self.tester, &original, construct)?
            && rest.kind() == original.kind()
        {
            original = rest.into();
        }
        let sparse = self.pruner().shrink(&original, Extent::Rows)?;
        let second = match needs.switches.cure() {
            [] => self.study(&sparse)?,
            off => {
                let mut reducer = Reducer { tester: &mut self.tester, guard: Guard::Despite(off) };
                let shrunk = reducer.shrink(&sparse, Extent::Whole)?;
                let switches = self.switches_of(&shrunk)?;
                let needs = rewording::needs(&mut self.tester, &shrunk, switches)?;
                self.triaged(shrunk, needs)
            }
        };
        let is_another = second.cause.needs().is_some() && !first.cause.covers(&second.cause);
        Ok(if is_another { vec![first, second] } else { vec![first] })
    }

    /// The causes of a finding that states its own. It is not shrunk again, since that might lead
    /// to a bug that is new. But the engine may have other rules by now, or fewer other bugs.
    pub fn restate(&mut self, failing: &Rc<Failing>, stated: &Needs) -> Result<Vec<Cause>> {
        let switches = self.switches_of(failing)?;
        let mut causes = vec![Cause::Needs(Needs { switches, ..stated.clone() })];
        causes.extend(self.as_a_mutant(failing)?.map(|triaged| triaged.cause));
        Ok(causes)
    }

    /// Shrinks a case in full, within its cause, to one that fails on a fresh database too.
    pub fn minimize(&mut self, triaged: Triaged, original: &Rc<Failing>) -> Result<Triaged> {
        let Triaged { failing, cause, mutant } = triaged;
        let guard = match (mutant, cause.needs()) {
            (Some(mutant), _) => Guard::Mutant(mutant, &mut self.mutants),
            // What could go has gone, and any more might leave another rule's bug.
            (_, Some(needs)) if needs.switches != Switches::None => {
                Guard::Constructs(constructs(&failing.case))
            }
            (_, Some(needs)) => Guard::Constructs(needs.constructs.clone()),
            _ => Guard::Message,
        };
        let mut reducer = Reducer { tester: &mut self.tester, guard };
        let mut best = reducer.shrink(&failing, Extent::Whole)?;
        let hangs = best.kind() == Kind::Hang;
        if !hangs
            && best.expected.is_plain()
            && let Some(plain) = shrink::with_plain_results(&best.case, &best.expected.types)
        {
            best = reducer.try_candidate(plain, &best)?.unwrap_or(best);
        }
        // Steps shared a database, whose traces the file lacks, and gave up on a hang early.
        let must_confirm = !(Rc::ptr_eq(&best, original) || hangs && self.tester.must_stop());
        let mut confirmed = must_confirm.then(|| self.confirmed(&best)).transpose()?.flatten();
        // It may have drifted to a bug that needs those traces.
        if must_confirm && confirmed.is_none() && !hangs {
            for extent in [Extent::Rows, Extent::Whole] {
                let mut reducer = Reducer { tester: &mut self.tester, guard: Guard::Afresh };
                let smaller = reducer.shrink(confirmed.as_ref().unwrap_or(original), extent)?;
                confirmed = self.confirmed(&smaller)?.or(confirmed);
            }
        }
        let confirmed = confirmed.filter(|failing| failing.kind() == best.kind());
        Ok(Triaged { failing: confirmed.unwrap_or(original.clone()), cause, mutant })
    }

    /// The same failure on a fresh database, if it comes there.
    pub fn confirmed(&mut self, failing: &Failing) -> Result<Option<Rc<Failing>>> {
        let expected = Box::new(Expected { reply: None, ..Expected::clone(&failing.expected) });
        Ok(self.tester.confirm(&failing.case, expected)?.map(Rc::new))
    }

    pub fn switches_of(&mut self, failing: &Failing) -> Result<Switches> {
        match self.blame(failing) {
            Some(rule) => Ok(Switches::Suspects(vec![rule.to_owned()])),
            None => self.switchboard.examine(&mut self.tester, failing),
        }
    }

    /// What a failure needs of the engine's standard mode.
    pub fn needed_settings(&mut self, failing: &Failing) -> Result<Vec<String>> {
        switches::needed_settings(&mut self.tester, failing)
    }

    /// The first rule of our own optimizer that changes the answer, if that is the target.
    pub fn blame(&self, failing: &Failing) -> Option<&'static str> {
        let optimizer = self.tester.target.spec().optimizer()?;
        let query = failing.expected.analyzed.as_ref().filter(|_| failing.expected.is_plain())?;
        guarded(|| Ok(optimizer::blame(query, &optimizer))).ok()?
    }

    /// `None` if the target cannot be asked, or then fails in another way.
    pub fn fails_unoptimized(&mut self, failing: &Failing) -> Result<Option<bool>> {
        let optimizer_off = self.tester.target.spec().dialect().optimizer_off;
        let mut setup = Setup::clone(&failing.case.setup);
        setup.settings.extend(optimizer_off.iter().map(ToString::to_string));
        let attempt =
            |tester: &mut Tester| tester.attempt(&failing.expected.check, failing.case.on(setup));
        let unoptimized = (!optimizer_off.is_empty()).then(|| attempt(&mut self.tester));
        let Some(unoptimized) = unoptimized.transpose()?.flatten() else { return Ok(None) };
        Ok(match failing.effect_of(&unoptimized, &self.tester.target) {
            Effect::Cures => Some(false),
            Effect::Refused => None,
            Effect::None | Effect::Other => (unoptimized.kind() == failing.kind()).then_some(true),
        })
    }

    /// A bug that adds rows, in a case that shrank to one that loses them, or the reverse. That is
    /// a second bug if all that it needs beyond the first cannot turn the one into the other.
    fn errs_the_other_way(&mut self, first: &Needs, case: &Rc<Failing>) -> Result<Option<Triaged>> {
        let symptom = case.symptom();
        if first.symptom.fits(&symptom) {
            return Ok(None);
        }
        let mut reducer = Reducer { tester: &mut self.tester, guard: Guard::Symptom(symptom) };
        let shrunk = reducer.shrink(case, Extent::Whole)?;
        let extras = &constructs(&shrunk.case) - &first.constructs;
        // Only what stands around a wrong value can turn it.
        let around = first.lone_construct().map(|it| shrink::constructs_around(&shrunk.case, it));
        let may_turn = |extra: &String| {
            !MONOTONE.contains(&extra.as_str())
                && around.as_ref().is_none_or(|it| it.contains(extra))
        };
        if extras.is_empty() || extras.iter().any(may_turn) {
            return Ok(None);
        }
        let switches = self.switches_of(&shrunk)?;
        let needs = rewording::needs(&mut self.tester, &shrunk, switches)?;
        Ok((!first.covers(&needs)).then(|| self.triaged(shrunk, needs)))
    }

    /// What is left of a failure once all has been taken away that can be.
    pub fn pruned(&mut self, failing: &Rc<Failing>) -> Result<Rc<Failing>> {
        let is_large = shrink::size(&failing.case) > LARGE;
        let fewer = is_large.then(|| self.thinned(failing)).transpose()?;
        self.pruner().shrink(fewer.as_ref().unwrap_or(failing), Extent::Whole)
    }

    /// The same query on as few rows and statements as will do.
    pub fn thinned(&mut self, failing: &Rc<Failing>) -> Result<Rc<Failing>> {
        self.pruner().shrink(failing, Extent::Rows)
    }

    /// Shrinks by taking away alone.
    fn pruner(&mut self) -> Reducer<'_> {
        Reducer { tester: &mut self.tester, guard: Guard::Constructs(Constructs::new()) }
    }

    /// Brings a case to its normal form, and finds what that needs.
    fn study(&mut self, failing: &Rc<Failing>) -> Result<Triaged> {
        let mut normal = self.pruner().normal_form(failing)?;
        let mut switches = self.switches_of(&normal)?;
        // One rule plans IN, ANY and EXISTS alike. If it is wrong on the plainest, that is the bug.
        let tests = Feature::In | Feature::Quantified;
        if switches != Switches::None && !normal.case.features().all.is_disjoint(tests) {
            let mut reducer = Reducer { tester: &mut self.tester, guard: Guard::PlainTests };
            let plainer = reducer.shrink(&normal, Extent::Whole)?;
            let its_own = self.switches_of(&plainer)?;
            if its_own.agree_with(&switches) {
                (normal, switches) = (plainer, its_own);
            }
        }
        let needs = rewording::needs(&mut self.tester, &normal, switches)?;
        Ok(self.triaged(normal, needs))
    }

    fn triaged(&self, failing: Rc<Failing>, needs: Needs) -> Triaged {
        let cause = match self.tester.must_stop() {
            true => Cause::Unfinished(traits(&failing)),
            false => Cause::Needs(needs),
        };
        Triaged { failing, cause, mutant: None }
    }

    fn as_a_mutant(&mut self, failing: &Rc<Failing>) -> Result<Option<Triaged>> {
        let doubles = self.mutants.doubles(&mut self.tester, failing)?;
        let cause = Cause::Mutants(doubles.iter().map(|mutant| mutant.name.to_owned()).collect());
        Ok(doubles.first().map(|&first| Triaged {
            failing: failing.clone(),
            cause,
            mutant: Some(first),
        }))
    }

    /// What a case would need if its only construct were the bug, as no sibling's failure gainsays.
    fn as_a_lone_construct(&mut self, shape: &Failing) -> Result<Option<Needs>> {
        let constructs = traits(shape);
        let (cures, symptom) = (constructs.clone(), shape.symptom());
        let needs = Needs { constructs, cures, symptom, switches: Switches::None };
        let Some(construct) = needs.lone_construct() else { return Ok(None) };
        let stands_alone = self.tester.target.switches()?.is_empty()
            && self.pruner().failing_siblings(shape, construct)?.is_empty();
        Ok(stands_alone.then_some(needs))
    }

    /// Whether a case shows, without being shrunk, a bug that is one construct: rewording that
    /// cures it, and rewording another does not.
    fn is_plainly(&mut self, bug: &Needs, case: &Failing, glance: &mut Glance) -> Result<bool> {
        let is_there =
            bug.lone_construct().is_some_and(|lone| constructs(&case.case).contains(lone));
        Ok(is_there && self.accounts_for(bug, case, glance)?)
    }

    /// Whether what cures a shrunk case cures the one that it came from.
    fn accounts_for(&mut self, bug: &Needs, case: &Failing, glance: &mut Glance) -> Result<bool> {
        if !bug.symptom.fits(&case.symptom()) {
            return Ok(false);
        }
        Ok(match &bug.switches {
            Switches::Suspects(_) => true,
            Switches::AnyOf(_) | Switches::AllOf(_) => {
                switches::effect(&mut self.tester, case, bug.switches.cure())? == Effect::Cures
            }
            Switches::None if bug.cures.is_empty() => false,
            Switches::None => {
                let cures = match glance {
                    Some(cures) => cures,
                    None => glance.insert(rewording::sort_out(&mut self.tester, case)?.0),
                };
                !cures.is_empty() && cures.is_subset(&bug.constructs)
            }
        })
    }
}

/// The constructs whose rewording cures the case as it came, once they have been tried.
type Glance = Option<Constructs>;

impl Failing {
    /// Lower for a case that is plainer or smaller, and for one that SQLite can vouch for.
    pub fn rank(&self, number: u64) -> (u64, u64) {
        let size = (CONSTRUCT_SIZE * traits(self).len() + shrink::size(&self.case)) as u64;
        match self.kind() {
            // Shrinking a second one would not be worth the wait.
            Kind::Hang => (0, number),
            _ if self.expected.seconded => (size, number),
            _ => (2 * size, number),
        }
    }
}
