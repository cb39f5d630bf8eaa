//! Pairs of queries that have one answer, whatever their types and functions mean.
//!
//! A law needs no oracle, so it reaches any SQL that an engine takes. It misses a bug that both
//! sides share, and never says which side is wrong.

mod any_row;
mod constants;
mod filter;
pub(crate) mod hazards;
mod no_rows;
mod one_group;
mod parts;
mod plans;
mod some_rows;
mod sorted;
mod split;
mod stored;
mod surroundings;

use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;
use sqlparser::ast::{Expr, Select, SetExpr};

pub(crate) use constants::{ARGUMENTS, CONSTANTS, call};
pub(crate) use filter::FILTER;
pub(crate) use no_rows::NO_ROWS;
pub(crate) use one_group::ONE_GROUP;
pub(crate) use parts::PARTS;
pub(crate) use plans::Plans;
pub(crate) use some_rows::SOME_ROWS;
pub(crate) use sorted::has_one_order;
pub(crate) use stored::STORED;
pub(crate) use surroundings::SURROUNDINGS;

use crate::check::compare::Rows;
use crate::check::oracle::Verdict;
use crate::check::tester::Tester;
use crate::check::{Basis, Check, Side};
use crate::engines::{Answer, EngineSpec};
use crate::model::case::Case;

/// The laws that any query may be held to, beside those of [`Plans`].
pub(crate) const ON_QUERIES: &[&Law] = &[&PARTS, &FILTER, &STORED];

/// Those that need no syntax tree, but the query's answer.
pub(crate) const ON_ANSWERS: &[&OnAnswer] = &[&sorted::SORTED, &split::SPLIT];

/// A variation with more rows is not worth comparing.
const MOST_ROWS: usize = 1_000_000;

pub(crate) struct Law {
    /// What it compares.
    pub name: &'static str,
    /// The ways in which it binds a case. Each is tried until one is broken.
    pub sides: fn(&Case, &EngineSpec) -> Vec<Sides>,
}

/// A law whose sides depend on what the query gives.
pub(crate) struct OnAnswer {
    pub name: &'static str,
    pub sides: fn(&Case, &Answer) -> Vec<Sides>,
}

pub(crate) struct Sides {
    /// The side that is likelier to be right, whose answer a finding expects.
    pub witness: Side,
    pub asked: Side,
    /// Whether no order of the rows can matter, whatever the query calls.
    pub is_order_free: bool,
    /// Whether both sides have to give their rows in one order.
    pub is_ordered: bool,
    /// Whether the rows of the two sides show that the law does not bind them after all.
    pub is_excused: fn(&Rows, &Rows) -> bool,
}

impl Sides {
    pub fn new(witness: Side, asked: Side) -> Self {
        Self { witness, asked, is_order_free: false, is_ordered: false, is_excused: |_, _| false }
    }
}

impl Law {
    pub fn check(&'static self) -> Arc<dyn Check> {
        Arc::new(self)
    }
}

impl Check for &'static Law {
    fn name(&self) -> String {
        self.name.to_owned()
    }

    fn pose(&self, tester: &mut Tester, case: &Case) -> Result<Verdict> {
        let sides = (self.sides)(case, tester.target.spec());
        pose(tester, case, sides)
    }
}

impl Check for &'static OnAnswer {
    fn name(&self) -> String {
        self.name.to_owned()
    }

    fn pose(&self, tester: &mut Tester, case: &Case) -> Result<Verdict> {
        let reply = (!case.is_change()).then(|| tester.target.run_side(&Side::of(case)));
        let Some(Ok(answer)) = reply.transpose()? else { return Ok(Verdict::Inapplicable) };
        pose(tester, case, (self.sides)(case, &answer))
    }
}

/// What [`compare`] gives, unless the engine may rightly give two answers.
pub(crate) fn pose(tester: &mut Tester, case: &Case, pairs: Vec<Sides>) -> Result<Verdict> {
    if case.is_change() || pairs.is_empty() {
        return Ok(Verdict::Inapplicable);
    }
    let is_order_free = pairs.iter().all(|pair| pair.is_order_free);
    if let Some(reason) = hazards::why_open(&mut tester.oracle, case, is_order_free) {
        return Ok(Verdict::Open(reason));
    }
    compare(tester, case, pairs)
}

/// The first pair of sides that disagree, or else the last that could be compared.
pub(crate) fn compare(tester: &mut Tester, case: &Case, pairs: Vec<Sides>) -> Result<Verdict> {
    let mut last = Verdict::Inapplicable;
    for Sides { witness, asked, is_ordered, is_excused, .. } in pairs {
        let due = tester.target.run_side(&witness)?;
        let mut verdict = match due {
            Ok(answer) if answer.rows.len() > MOST_ROWS => Verdict::TooHeavy,
            due => Verdict::witnessed(due, Basis::Law(witness), asked),
        };
        if let Verdict::Decided(expected) = &mut verdict {
            expected.ordered = is_ordered;
            let reply = tester.target.ask(case, expected)?;
            let is_broken = tester.target.is_wrong(&reply, expected);
            match (&expected.rows, reply) {
                (Some(due), Ok(got)) if is_broken && is_excused(due, &got.rows) => {
                    verdict = Verdict::Open("how the engine reads the other side".to_owned());
                }
                (_, Err(failure)) if !is_broken => verdict = Verdict::Refused(failure.message),
                (_, reply) => expected.reply = Some(reply),
            }
            if is_broken && matches!(verdict, Verdict::Decided(_)) {
                return Ok(verdict);
            }
        }
        if matches!(verdict, Verdict::Decided(_)) || !matches!(last, Verdict::Decided(_)) {
            last = verdict;
        }
    }
    Ok(last)
}

/// The numbers of the rows in the table of arguments, sorted, if they differ and are above 0.
fn row_numbers(case: &Case) -> Option<Vec<i64>> {
    let rows = case.setup.statements.last()?.rows().iter();
    let numbers: Vec<i64> =
        rows.map(|row| row.first()?.to_string().parse().ok()).collect::<Option<_>>()?;
    let numbers = numbers.into_iter().sorted().collect_vec();
    (*numbers.first()? > 0 && numbers.iter().all_unique()).then_some(numbers)
}

/// Among equal rows there is no order to depend on.
fn has_equal_rows(case: &Case) -> bool {
    let rows = case.setup.statements.last().into_iter().flat_map(|insert| insert.rows());
    rows.map(|row| row.iter().skip(1).join(", ")).all_equal()
}

fn select_of(case: &Case) -> Option<&Select> {
    if let SetExpr::Select(select) = &*case.tree()?.body { Some(select) } else { None }
}

/// The condition of a query, unless it has none or stands for several, as `COLUMNS(…)` does.
fn condition_of(case: &Case) -> Option<&Expr> {
    let select = select_of(case).filter(|select| !select.from.is_empty())?;
    select.selection.as_ref().filter(|condition| !hazards::expands(&condition.to_string()))
}

/// A query for these items of the rows that a query has before its `WHERE`.
fn unfiltered(case: &Case, items: &str) -> Option<String> {
    let with = case.tree()?.with.as_ref().map_or(String::new(), |with| format!("{with} "));
    Some(format!("{with}SELECT {items} FROM {}", select_of(case)?.from.iter().join(", ")))
}
