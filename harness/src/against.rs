//! `--against`: a failure counts only if another build does not share it.

use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;

use crate::check::compare::same_answer;
use crate::check::oracle::Verdict;
use crate::check::target::{Grade, Reply, Target};
use crate::check::tester::{Failing, Fate, Tester};
use crate::check::{Basis, Check, Expected, Side, Standing, vote};
use crate::engines::{Failure, Reason};
use crate::laws::{self, hazards};
use crate::model::case::Case;
use crate::shrink::{Extent, Shrinker};
use crate::summary::{Cause, Kind};

/// How often both builds are asked again before one is blamed. An engine that fails at random gets
/// through at most once in 4 to the power of this.
const REPEATS: usize = 10;
/// How many smaller cases are tried, to find one that only the new build fails.
const MOST_CUTS: usize = 300;

/// The engine gives the other build's rows and, if both are one engine, its types.
pub(crate) struct Changed;

impl Check for Changed {
    fn name(&self) -> String {
        "the answers of two builds".to_owned()
    }

    fn pose(&self, tester: &mut Tester, case: &Case) -> Result<Verdict> {
        let is_one_engine = tester.is_against_itself();
        let theirs = for_the_other(case, is_one_engine);
        let Some(other) = tester.other.as_mut().filter(|_| !case.is_change()) else {
            return Ok(Verdict::Inapplicable);
        };
        if let Some(reason) = hazards::why_open(&mut tester.oracle, case, false) {
            return Ok(Verdict::Open(reason));
        }
        let reply = other.run_side(&Side::of(&theirs))?;
        let (types, untyped) =
            reply.as_ref().map(|answer| (answer.types.clone(), answer.untyped)).unwrap_or_default();
        let has_one_order = reply.as_ref().is_ok_and(|answer| laws::has_one_order(case, answer));
        let mut verdict = Verdict::witnessed(reply, Basis::Build(other.title()), Side::of(case));
        if let Verdict::Decided(expected) = &mut verdict {
            expected.asked = None;
            expected.column_types = if is_one_engine { types } else { Vec::new() };
            expected.ordered =
                has_one_order || tester.oracle.decide(case).is_some_and(|own| own.ordered);
            let reply = tester.target.ask(case, expected)?;
            // Printed values cannot be held against typed ones without knowing the columns' types.
            if reply.as_ref().is_ok_and(|answer| answer.untyped != untyped) {
                return Ok(Verdict::Inapplicable);
            }
            expected.must_answer = is_one_engine && !is_starved(case, &reply);
            expected.reply = Some(reply);
        }
        Ok(verdict)
    }

    /// On what is left of a case, the oracle may know that it is the new build that is wrong.
    fn simpler(&self) -> Vec<Arc<dyn Check>> {
        vec![vote()]
    }
}

/// The engine does not refuse a case that this check has an answer to.
struct Answered(Arc<dyn Check>);

impl Check for Answered {
    fn name(&self) -> String {
        self.0.name()
    }

    fn pose(&self, tester: &mut Tester, case: &Case) -> Result<Verdict> {
        let mut verdict = self.0.pose(tester, case)?;
        if let Verdict::Decided(expected) = &mut verdict {
            expected.must_answer = expected.rows.is_some();
        }
        Ok(verdict)
    }
}

/// Tests a case that a check has posed, on both builds.
pub(crate) fn test(tester: &mut Tester, case: &Case, verdict: Verdict) -> Result<Fate> {
    let Verdict::Decided(expected) = verdict else {
        let is_beyond_the_oracle = !matches!(verdict, Verdict::Disputed(..) | Verdict::TooHeavy);
        return match is_beyond_the_oracle.then(|| changed(tester, case)).transpose()? {
            Some(fate @ (Fate::Passed(_) | Fate::Failed(_))) => Ok(fate),
            _ => Ok(Fate::of_undecided(verdict)),
        };
    };
    let reply = tester.target.ask(case, &expected)?;
    let ours = Failing { case: case.clone(), expected, reply };
    let grade = tester.target.grade(&ours.reply, &ours.expected);
    let theirs = on_the_other(tester, &ours)?;
    let standing = standing_of(tester, &ours, theirs.as_ref());
    let Failing { expected, reply, .. } = ours;
    let fate = match (grade, standing) {
        (Grade::Wrong, Standing::FailsAlike) => return Ok(Fate::Old),
        (Grade::Right, Standing::FailsAlike | Standing::FailsOtherwise) => {
            return Ok(Fate::Fixed(expected));
        }
        (Grade::Right, _) => {
            let types = |reply: &Reply| Some(reply.as_ref().ok()?.types.clone());
            let theirs = theirs.and_then(|theirs| types(&theirs.reply));
            let is_retyped =
                tester.is_against_itself() && theirs.is_some() && theirs != types(&reply);
            let is_unjudged = !matches!(expected.basis, Basis::Vote);
            return Ok(
                match (is_retyped || is_unjudged).then(|| changed(tester, case)).transpose()? {
                    Some(fate @ Fate::Failed(_)) => fate,
                    _ => Fate::Passed(expected),
                },
            );
        }
        (Grade::Refused, Standing::Right) if !is_starved(case, &reply) => {
            let check: Arc<dyn Check> = Arc::new(Answered(expected.check.clone()));
            let verdict = tester.pose(&check, case)?;
            tester.test_against(case, verdict)?
        }
        _ => tester.settle(case, expected, reply)?,
    };
    blame(tester, fate)
}

/// Whether the engine lacks memory under settings of ours, which take it away on purpose.
fn is_starved(case: &Case, reply: &Reply) -> bool {
    let is_on_memory = |text: &String| text.to_lowercase().contains("mem");
    case.setup.settings.iter().any(is_on_memory)
        && reply.as_ref().is_err_and(|it| is_on_memory(&it.message))
}

/// Compares the two builds' answers, where no check knows the right one.
pub(crate) fn changed(tester: &mut Tester, case: &Case) -> Result<Fate> {
    let verdict = tester.pose(&(Arc::new(Changed) as _), case)?;
    if !matches!(verdict, Verdict::Decided(_)) {
        return Ok(Fate::of_undecided(verdict));
    }
    let fate = tester.test_against(case, verdict)?;
    blame(tester, fate)
}

/// Keeps a failure only if it is the new build's alone, and comes every time.
fn blame(tester: &mut Tester, fate: Fate) -> Result<Fate> {
    let Fate::Failed(mut failing) = fate else { return Ok(fate) };
    let mut found = standing(tester, &failing)?;
    if found == Standing::FailsOtherwise
        && let Some(own) = cut_to_its_own(tester, &failing)?
    {
        (failing, found) = (own, Standing::Right);
    }
    if found < Standing::Refuses {
        return Ok(Fate::Old);
    }
    // A hang or a crash has come twice already, and each repeat would cost seconds.
    let repeats = if matches!(failing.kind(), Kind::Hang | Kind::Crash) { 2 } else { REPEATS };
    for _ in 0..repeats {
        let Some(again) = fails(tester, &failing.expected.check, failing.case.clone())? else {
            return Ok(Fate::Unconfirmed);
        };
        if standing(tester, &again)? < found {
            return Ok(Fate::Unconfirmed);
        }
    }
    failing.expected.other_build = Some(found);
    Ok(Fate::Failed(failing))
}

/// A smaller case that the other build passes, from one on which both are wrong in their own ways.
fn cut_to_its_own(tester: &mut Tester, failing: &Failing) -> Result<Option<Failing>> {
    let mut shrinker = Shrinker::new(failing.case.clone(), Extent::Whole);
    let limit = tester.target.cost + MOST_CUTS as u64 * tester.target.cost_of_a_statement();
    while tester.target.cost < limit
        && !tester.must_stop()
        && let Some(case) = shrinker.propose()
    {
        let Some(smaller) = fails(tester, &failing.expected.check, case)? else { continue };
        match standing(tester, &smaller)? {
            Standing::Right => return tester.confirm(&smaller.case, smaller.expected),
            Standing::FailsOtherwise => shrinker.accept(smaller.case),
            Standing::FailsAlike | Standing::Refuses => {}
        }
    }
    Ok(None)
}

fn fails(tester: &mut Tester, check: &Arc<dyn Check>, case: Case) -> Result<Option<Failing>> {
    let attempt = tester.attempt(check, case)?;
    Ok(attempt.filter(|it| tester.target.is_wrong(&it.reply, &it.expected)))
}

/// How the other build fares on a case that this one fails.
pub(crate) fn standing(tester: &mut Tester, ours: &Failing) -> Result<Standing> {
    if let Basis::Build(_) = ours.expected.basis {
        return Ok(Standing::Right);
    }
    let theirs = on_the_other(tester, ours)?;
    Ok(standing_of(tester, ours, theirs.as_ref()))
}

fn standing_of(tester: &Tester, ours: &Failing, theirs: Option<&Failing>) -> Standing {
    let Some((other, theirs)) = tester.other.as_ref().zip(theirs) else { return Standing::Refuses };
    match (other.grade(&theirs.reply, &theirs.expected), &ours.reply, &theirs.reply) {
        (Grade::Right, ..) => Standing::Right,
        (Grade::Refused, Err(own), Err(other))
            if other.reason() == Reason::TooSlow || is_worded_alike(own, other) =>
        {
            Standing::FailsAlike
        }
        (Grade::Refused, ..) => Standing::Refuses,
        (_, Ok(a), Ok(b)) if same_answer(&a.rows, b, ours.expected.ordered) => Standing::FailsAlike,
        (_, Err(_), Err(_)) => Standing::FailsAlike,
        _ => Standing::FailsOtherwise,
    }
}

/// One build may have shown an error to be a fault that in the other still passes for a refusal.
fn is_worded_alike(one: &Failure, other: &Failure) -> bool {
    [one, other].map(|it| Cause::of_message(Kind::Error, &it.message)).iter().all_equal()
}

/// Another engine gets a case without this one's own SQL.
fn for_the_other(case: &Case, has_own_sql: bool) -> Case {
    if has_own_sql { case.clone() } else { case.without_settings() }
}

/// The same check on the other build. If that only lacks a setting or a way, it may well have the bug.
fn on_the_other(tester: &mut Tester, ours: &Failing) -> Result<Option<Failing>> {
    let Failing { case, expected, reply } = ours;
    let is_one_engine = tester.is_against_itself();
    let theirs = attempt_on_the_other(tester, ours, is_one_engine)?;
    let may_lack_a_setting = is_one_engine
        && (expected.asked.is_some() || !case.setup.settings.is_empty())
        && tester.target.is_wrong(reply, expected)
        && standing_of(tester, ours, theirs.as_ref()) == Standing::Refuses;
    let plain = may_lack_a_setting.then(|| attempt_on_the_other(tester, ours, false));
    let plain = plain.transpose()?.flatten();
    Ok(plain.filter(|it| standing_of(tester, ours, Some(it)) < Standing::Refuses).or(theirs))
}

fn attempt_on_the_other(
    tester: &mut Tester,
    Failing { case, expected, .. }: &Failing,
    has_own_sql: bool,
) -> Result<Option<Failing>> {
    let case = for_the_other(case, has_own_sql);
    let Some(mut other) = tester.other.take() else { return Ok(None) };
    let attempt = if let Basis::Vote = expected.basis {
        let asked = expected.asked.clone().filter(|_| has_own_sql);
        let expected = Box::new(Expected { asked, reply: None, ..Expected::clone(expected) });
        other.ask(&case, &expected).map(|reply| Some(Failing { case, expected, reply }))
    } else {
        let mut swap =
            |tester: &mut Tester| std::mem::swap::<Target>(&mut tester.target, &mut other);
        swap(tester);
        let attempt = tester.attempt(&expected.check, case);
        swap(tester);
        attempt
    };
    tester.other = Some(other);
    attempt
}
