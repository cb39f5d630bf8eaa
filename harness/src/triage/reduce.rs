//! Shrinks a failing case for as long as the target fails on it in the same way.

use std::rc::Rc;
use std::sync::Arc;

use anyhow::Result;

use super::effect::Effect;
use super::lookalikes::Mutants;
use super::rewording::{Reworded, reword};
use super::switches;
use crate::against;
use crate::check::tester::{Failing, Tester};
use crate::check::{Check, Expected};
use crate::model::case::Case;
use crate::mutants::Mutant;
use crate::shrink::{self, Constructs, Extent, Shrinker, Sibling, constructs};
use crate::summary::Symptom;

/// What one round of shrinking may cost the target: 500 statements on a slow one, or 10 hangs.
const BUDGET: u64 = 20_000;

pub(super) struct Reducer<'a> {
    pub tester: &'a mut Tester,
    pub guard: Guard<'a>,
}

/// What keeps a case from drifting to another bug.
pub(super) enum Guard<'a> {
    /// Its message, which no step may change in any case.
    Message,
    /// A mutant has to go on explaining it.
    Mutant(&'static Mutant, &'a mut Mutants),
    /// No step brings in a construct, or takes away one of these.
    Constructs(Constructs),
    /// No step brings in a construct, and each has to fail again on a fresh database.
    Afresh,
    /// No step brings in a construct, or changes this.
    Symptom(Symptom),
    /// No step brings in a construct, but for these in the place of another test of a subquery.
    PlainTests,
    /// No step brings in a construct, or leaves a case that is right with these rules off.
    Despite(&'a [String]),
}

impl Reducer<'_> {
    /// One round of shrinking. Its steps share a database, so the result is not confirmed.
    pub fn shrink(&mut self, original: &Rc<Failing>, extent: Extent) -> Result<Rc<Failing>> {
        let limit = self.tester.target.cost + BUDGET;
        let mut shrinker = Shrinker::new(original.case.clone(), extent);
        let (mut best, mut used) = (self.simplify_check(original)?, constructs(&original.case));
        while self.tester.target.cost < limit
            && !self.tester.must_stop()
            && let Some(candidate) = shrinker.propose()
        {
            if let Guard::PlainTests = self.guard {
                used.extend(["EXISTS", "IN"].map(String::from));
            }
            if !matches!(self.guard, Guard::Message | Guard::Mutant(..)) {
                let left = constructs(&candidate);
                let loses = matches!(&self.guard, Guard::Constructs(kept)
                    if kept.intersection(&used).any(|construct| !left.contains(construct)));
                if loses || !shrink::adds_no_word(&used, &left) {
                    continue;
                }
            }
            let Some(failing) = self.try_candidate(candidate, &best)? else { continue };
            shrinker.accept(failing.case.clone());
            (used, best) = (constructs(&failing.case), failing);
        }
        self.simplify_check(&best)
    }

    /// The same case under the plainest check that it breaks.
    fn simplify_check(&mut self, failing: &Rc<Failing>) -> Result<Rc<Failing>> {
        for check in failing.expected.check.simpler() {
            if !self.tester.must_stop()
                && let Some(plainer) = self.try_check(&check, failing.case.clone(), failing)?
            {
                return self.simplify_check(&plainer);
            }
        }
        Ok(failing.clone())
    }

    /// Shrinks in full, and gives each construct the plainest of its family that shares the bug.
    pub fn normal_form(&mut self, failing: &Rc<Failing>) -> Result<Rc<Failing>> {
        let mut best = self.shrink(failing, Extent::Whole)?;
        for construct in constructs(&best.case) {
            let mut others = constructs(&best.case);
            others.remove(&construct);
            let failing = self.failing_siblings(&best, &construct)?;
            let Some((plainest, true)) = failing.first() else { continue };
            let plainest = self.shrink(plainest, Extent::Whole)?;
            // A sibling that needs nothing of this case may well have a bug of its own.
            let left = constructs(&plainest.case);
            others.insert(construct);
            let is_akin = shrink::shares_a_word(&left, &others) && left.len() >= others.len();
            if (is_akin || failing.len() > 1) && !self.has_its_own_call(&plainest, &best)? {
                best = plainest;
            }
        }
        Ok(best)
    }

    /// Whether a sibling is cured by rewording the function that it brought in. That function then
    /// has a bug of its own.
    fn has_its_own_call(&mut self, sibling: &Failing, best: &Failing) -> Result<bool> {
        let brought_in = &constructs(&sibling.case) - &constructs(&best.case);
        let Some(call) = brought_in.iter().find(|name| name.ends_with(')')) else {
            return Ok(false);
        };
        Ok(matches!(reword(self.tester, sibling, call)?, Reworded::Cured))
    }

    /// Those that fail too, the plainest first, and whether each is plainer than the construct.
    /// If there is no plainer one, none is tried.
    pub fn failing_siblings(
        &mut self,
        best: &Failing,
        construct: &str,
    ) -> Result<Vec<(Rc<Failing>, bool)>> {
        let mut failing = Vec::new();
        for Sibling { case, is_plainer } in shrink::siblings(&best.case, construct) {
            if failing.len() > 1 || (!is_plainer && failing.is_empty()) || self.tester.must_stop() {
                break;
            }
            failing.extend(self.try_candidate(case, best)?.map(|sibling| (sibling, is_plainer)));
        }
        Ok(failing)
    }

    /// The candidate's failure, if it is of the same kind and no less certain.
    pub fn try_candidate(&mut self, case: Case, best: &Failing) -> Result<Option<Rc<Failing>>> {
        self.try_check(&best.expected.check, case, best)
    }

    fn try_check(
        &mut self,
        check: &Arc<dyn Check>,
        case: Case,
        best: &Failing,
    ) -> Result<Option<Rc<Failing>>> {
        let Some(expected) = self.tester.expect(check, &case)? else { return Ok(None) };
        let less_certain = !expected.doubts.is_subset(best.expected.doubts)
            || (best.expected.seconded && !expected.seconded);
        if less_certain && Arc::ptr_eq(check, &best.expected.check) {
            return Ok(None);
        }
        // Asking the mutant first keeps the diagnosis true, and spares the target.
        if let Guard::Mutant(mutant, mutants) = &mut self.guard
            && !mutants.is_wrong(mutant, &case, &expected)?
        {
            return Ok(None);
        }
        let reply = self.tester.target.ask(&case, &expected)?;
        let wrong = self.tester.target.is_wrong(&reply, &expected);
        let mut failing = Failing { case, expected, reply };
        let explained = match &mut self.guard {
            Guard::Mutant(mutant, mutants) if wrong => mutants.agrees(mutant, &failing)?,
            Guard::Symptom(symptom) => wrong && failing.symptom() == *symptom,
            Guard::Afresh if wrong => {
                let expected =
                    Box::new(Expected { reply: None, ..Expected::clone(&failing.expected) });
                self.tester.confirm(&failing.case, expected)?.is_some()
            }
            Guard::Despite(off) if wrong => {
                switches::effect(self.tester, &failing, off)? != Effect::Cures
            }
            _ => wrong,
        };
        let is_alike = failing.message_cause() == best.message_cause()
            && (failing.retyping() == best.retyping());
        if !(explained && is_alike && self.tester.is_steady(&failing)?) {
            return Ok(None);
        }
        if best.expected.other_build.is_some() {
            failing.expected.other_build = Some(against::standing(self.tester, &failing)?);
        }
        Ok((failing.expected.other_build >= best.expected.other_build).then(|| failing.into()))
    }
}
