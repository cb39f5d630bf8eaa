//! The verdict on a query that the oracle cannot judge as a whole: the oracle judges each step that
//! it can, and the laws the others.

use anyhow::Result;
use itertools::Itertools;
use recount_engine::doubt::Doubt;

use super::Examiner;
use super::answers::count;
use super::closeness::Closeness;
use super::contradiction::{is_large, without_limit};
use super::ruling::Ruling;
use super::steps::{self, Step};
use crate::check::Expected;
use crate::check::compare::same_answer;
use crate::check::tester::{Fate, Tester};
use crate::engines::Answer;
use crate::model::case::Case;
use crate::summary::Word;

/// What the checks have made of a query so far.
#[derive(Default)]
pub(super) struct Tally {
    judged: Vec<String>,
    /// The steps that the oracle could not judge, and why.
    unjudged: Vec<(String, String)>,
    lent: Vec<String>,
    /// What the laws that hold compare.
    held: Vec<String>,
    /// Whether one of those has had the engine run another query.
    has_run_another_plan: bool,
    /// Why two answers of the engine's differ, where it may be right all the same.
    pub open: Option<String>,
}

impl Examiner<'_> {
    /// `whole` is what the oracle has said of the whole.
    pub(super) fn by_parts(
        &mut self,
        case: &Case,
        answer: &Answer,
        whole: Ruling,
    ) -> Result<Ruling> {
        self.doing("checking it step by step");
        let Tester { target, oracle, .. } = self.tester();
        if is_large(case) {
            target.pace.hurry();
        }
        let steps = steps::of(target, case, oracle)?;
        let by_steps = steps.last().and_then(|main| main.answer.as_ref());
        let is_same = by_steps.is_some_and(|other| same_answer(&answer.rows, other, false));
        let mut tally = Tally::default();
        if is_same && steps.len() > 1 {
            tally.hold("the query against its steps, each stored in a table".to_owned(), true);
        }
        for (at, step) in steps.iter().enumerate() {
            let is_main = at + 1 == steps.len();
            let is_judged = match self.judge(step, is_main, &mut tally)? {
                Ok(is_judged) => is_judged,
                Err(wrong) => return Ok(at_step(wrong, step, steps.len())),
            };
            if !(is_main || is_judged && is_same)
                && let Some(wrong) =
                    self.hold_to_the_laws(&step.case, None, !is_same, &mut tally)?
            {
                return Ok(at_step(wrong, step, steps.len()));
            }
        }
        let (engine, rows) = (self.engine(), count(answer.rows.len()));
        let passed = || {
            Fate::Passed(Expected { rows: Some(answer.rows.clone()), ..Default::default() }.into())
        };
        let is_open = whole.word == Word::NotJudged;
        if is_open && is_same && tally.unjudged.is_empty() && tally.lent.is_empty() {
            let text = format!(
                "{engine} gives the right answer, {rows}. It was judged step by step, on the rows that the engine holds."
            );
            return Ok(Ruling::new(Word::Right, text, passed()));
        }
        if let Some(wrong) = self.hold_to_the_laws(case, Some(answer), !is_same, &mut tally)? {
            return Ok(match steps.last() {
                Some(main) => at_step(wrong, main, steps.len()),
                None => wrong,
            });
        }
        // A LIMIT may cut through a tie, but the rows before it are bound all the same.
        if let Some(whole) = without_limit(case).filter(|_| tally.open.is_some() && !is_large(case))
            && let Some(wrong) = self.hold_to_the_laws(&whole, None, true, &mut tally)?
        {
            return Ok(wrong);
        }
        let has_ties =
            matches!(&whole.fate, Fate::Ambiguous(it) if it.starts_with(Doubt::Ties.reason()));
        Ok(match tally.open.clone() {
            _ if !is_open => whole,
            Some(reason) if !has_ties => Ruling::not_judged(Fate::Ambiguous(reason)),
            _ if !tally.has_run_another_plan => whole,
            _ => {
                let text =
                    format!("{engine} agrees with itself, {rows}. {}", tally.told(whole.line()));
                Ruling::new(Word::Consistent, text, passed())
            }
        })
    }

    /// Whether the oracle clears a step, or else the ruling if it convicts the engine.
    fn judge(
        &mut self,
        step: &Step,
        is_main: bool,
        tally: &mut Tally,
    ) -> Result<Result<bool, Ruling>> {
        let reason = match (&step.given, &step.answer) {
            (Err(reason), _) => reason.clone(),
            (_, None) => "its rows could not be fetched".to_owned(),
            (Ok(given), Some(answer)) => match self.read(&given.case, step.case.setup.grammar)? {
                Err(Fate::Invalid(reason)) => reason,
                Err(fate) => fate.why_not_compared().unwrap_or_default(),
                Ok((_, mut opinion)) => {
                    // A table keeps no order.
                    if !is_main {
                        (opinion.expected.ordered, opinion.expected.analyzed) = (false, None);
                    }
                    let mut answer = answer.clone();
                    answer.read_as(&opinion.expected.types);
                    let closeness = opinion.closeness(&self.tester().target, &Ok(answer));
                    if closeness == Some(Closeness::Same) && opinion.can_clear() {
                        tally.judged.push(step.name.clone());
                        tally.lent.extend(given.lent.iter().cloned());
                        return Ok(Ok(given.lent.is_empty()));
                    }
                    if opinion.doubt.is_none() {
                        let ruling = self.by_oracle(&given.case, &given.case, None)?;
                        let ruling = self.unless_a_dialect(ruling)?;
                        if ruling.word == Word::Wrong {
                            return Ok(Err(ruling));
                        }
                    }
                    opinion.doubt.map_or("the engine reads it in its own way".to_owned(), |doubt| {
                        format!("it depends on {doubt}")
                    })
                }
            },
        };
        tally.unjudged.push((step.name.clone(), briefly(&reason).to_owned()));
        Ok(Ok(false))
    }
}

impl Tally {
    pub fn hold(&mut self, law: String, is_another_plan: bool) {
        self.has_run_another_plan |= is_another_plan;
        self.held.push(law);
    }

    /// `whole` says why the oracle has not judged the whole.
    fn told(&self, whole: &str) -> String {
        let mut told = format!("Compared: {}.", self.held.iter().unique().join("; "));
        if !self.judged.is_empty() {
            told += &format!(" The oracle judged {}.", self.judged.join(", "));
        }
        let steps = self.unjudged.iter().map(|(step, why)| format!("{step} ({why})"));
        let lent = self.lent.iter().unique().map(|expr| format!("the values of {expr}"));
        let unchecked = steps.chain(lent).join("; ");
        let unchecked = if unchecked.is_empty() { briefly(whole) } else { &unchecked };
        told + &format!(" Not checked by the oracle: {}.", unchecked.split_whitespace().join(" "))
    }
}

/// Our engine's message is about the query in our words, which the user has not seen.
fn briefly(reason: &str) -> &str {
    // The engine has taken the query, so none of these is a fault in it.
    let is_about_us = ["no such column", "no such table", "recount_", " needs BOOLEAN"];
    match reason.split(" at line ").next().unwrap_or(reason) {
        _ if reason.contains("syntax error") => "syntax that recount lacks",
        _ if is_about_us.iter().any(|words| reason.contains(words)) => {
            "a type or a form that recount lacks"
        }
        brief => brief,
    }
}

fn at_step(wrong: Ruling, step: &Step, steps: usize) -> Ruling {
    match steps {
        1 => wrong,
        _ => wrong.remarking(&format!("The first step that goes wrong is {}.", step.name)),
    }
}
