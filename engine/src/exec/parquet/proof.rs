//! Carries what a footer proves about columns through expressions.

use std::borrow::Cow;
use std::cmp::Ordering::{Equal, Greater, Less};

use itertools::Itertools;

use crate::exec::with_stack;
use crate::plan::{Column, Comparison, Expr};
use crate::storage::parquet::Trust;
use crate::storage::parquet::trust::{Extreme, Facts, Reason};
use crate::types::{Type, Value};

/// What is proved about some rows of one row group, of which there is at least one.
pub struct Known<'a> {
    pub rows: u64,
    pub columns: &'a [Column],
    /// For each of `columns`.
    pub facts: Vec<Facts>,
    pub trust: Trust,
}

/// Which rows satisfy a condition.
#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    None,
    All,
    Unknown,
    /// Unknown, and testing a row may raise an error.
    MayFail,
}

/// What a condition may be in some row.
#[derive(Clone, Copy, Default)]
struct Truths {
    yes: bool,
    no: bool,
    null: bool,
}

/// The values from one to the other. `None` is an open end.
type Range<'a> = (Option<&'a Value>, Option<&'a Value>);

static NAN: Value = Value::Double(f64::NAN);

impl Known<'_> {
    /// Which rows satisfy all the conditions.
    pub fn verdict<'e>(&self, conditions: impl IntoIterator<Item = &'e Expr>) -> Verdict {
        let mut verdict = Verdict::All;
        for condition in conditions {
            match self.truths(condition) {
                Some(Truths { yes: false, .. }) => return Verdict::None,
                Some(Truths { no: false, null: false, .. }) => {}
                Some(_) if verdict != Verdict::MayFail => verdict = Verdict::Unknown,
                _ => verdict = Verdict::MayFail,
            }
        }
        verdict
    }

    /// What is proved about an expression's values, or `None` if it may raise an error.
    pub fn facts(&self, expr: &Expr) -> Option<Cow<'_, Facts>> {
        Some(Cow::Owned(match expr {
            Expr::Column(column) => return Some(Cow::Borrowed(&self.facts[self.index(*column)?])),
            Expr::Literal(literal) => Facts::constant(&literal.value, self.rows),
            Expr::Cast(operand, ty) => {
                with_stack(|| self.cast(operand, *ty)).or_else(|| self.opaque(expr))?
            }
            _ if is_logical(expr) => self.truths(expr)?.facts(self.rows),
            _ => self.opaque(expr)?,
        }))
    }

    /// The same rows in parts: those where a column is NULL, those where it is NaN, and the rest.
    pub fn split(&self, index: usize) -> Option<Vec<Known<'_>>> {
        let facts = &self.facts[index];
        let (nulls, nans) = (facts.nulls.ok()?, facts.nans.unwrap_or(0));
        let rest = self.rows.checked_sub(nulls + nans).filter(|rest| *rest < self.rows)?;
        let parts = [
            (nulls, Facts::constant(&Value::Null, nulls)),
            (nans, Facts::constant(&NAN, nans)),
            (rest, Facts { nulls: Ok(0), nans: facts.nans.map(|_| 0), ..facts.clone() }),
        ];
        let parts = parts.into_iter().filter(|(rows, _)| *rows > 0);
        Some(parts.map(|(rows, facts)| self.part(rows, index, facts)).collect())
    }

    /// Some of the rows, which have those facts in one column.
    pub fn part(&self, rows: u64, index: usize, facts: Facts) -> Known<'_> {
        let mut all = self.facts.iter().map(|facts| facts.of_some(rows, self.rows)).collect_vec();
        all[index] = facts;
        Known { rows, facts: all, ..*self }
    }

    pub fn index(&self, column: Column) -> Option<usize> {
        self.columns.iter().position(|own| *own == column)
    }

    fn cast(&self, operand: &Expr, to: Type) -> Option<Facts> {
        let from = operand.ty();
        if !(self.trust.keeps_order)(from, to) {
            return None;
        }
        let facts = self.facts(operand)?;
        // A cast that works on both bounds works between them.
        let is_bounded = facts.nans == Ok(0) && facts.min.value().and(facts.max.value()).is_some();
        if from.cast_can_fail(to) && !is_bounded {
            return None;
        }
        Some(Facts { min: facts.min.cast(to)?, max: facts.max.cast(to)?, ..*facts })
    }

    /// Bounds tell nothing about any other expression, unless its columns have one value each.
    fn opaque(&self, expr: &Expr) -> Option<Facts> {
        let used = expr.columns();
        let columns = self.columns.iter().zip(&self.facts).filter(|(own, _)| used.contains(**own));
        let constants: Option<Vec<_>> = columns
            .map(|(own, facts)| Some((*own, Expr::typed(facts.only_value(self.rows)?, own.ty))))
            .collect();
        let folded = constants.map(|constants| expr.substituted(&constants).folded());
        match folded.as_ref().and_then(Expr::as_value) {
            Some(value) => Some(Facts::constant(value, self.rows)),
            None => (!expr.can_fail()).then(|| Facts::unknown(Reason::Expression)),
        }
    }

    /// `None` if the condition may raise an error.
    fn truths(&self, condition: &Expr) -> Option<Truths> {
        with_stack(|| match condition {
            Expr::Compare(op, left, right) => {
                Some(self.compare(*op, &*self.facts(left)?, &*self.facts(right)?))
            }
            Expr::And(operands) => self.all(operands, |truths| truths),
            Expr::Or(operands) => self.all(operands, Truths::negated).map(Truths::negated),
            Expr::Not(operand) => self.truths(operand).map(Truths::negated),
            Expr::IsNull(operand) => {
                let nulls = self.facts(operand)?.nulls;
                Some(Truths { yes: nulls != Ok(0), no: nulls != Ok(self.rows), null: false })
            }
            Expr::InList(tested, list) if is_logical(condition) => {
                Some(self.in_list(&*self.facts(tested)?, list.iter().filter_map(Expr::as_value)))
            }
            other => {
                let truth = Facts::constant(&true.into(), self.rows);
                Some(self.compare(Comparison::Equal, &*self.facts(other)?, &truth))
            }
        })
    }

    /// The AND of the operands, each seen through `view`.
    fn all(&self, operands: &[Expr], view: fn(Truths) -> Truths) -> Option<Truths> {
        let mut all = Truths { yes: true, no: false, null: false };
        for operand in operands {
            let next = view(self.truths(operand)?);
            all = Truths {
                yes: all.yes && next.yes,
                no: all.no || next.no,
                null: all.null && (next.null || next.yes) || all.yes && next.null,
            };
            if !all.yes && !all.null {
                break;
            }
        }
        Some(all)
    }

    fn compare(&self, op: Comparison, left: &Facts, right: &Facts) -> Truths {
        let mut truths = Truths::default();
        let mut may_be = |order, possible: bool| match op.holds(order) {
            true => truths.yes |= possible,
            false => truths.no |= possible,
        };
        for ours in self.ranges(left) {
            for theirs in self.ranges(right) {
                let (lowest, highest) = (order(ours.0, theirs.1), order(theirs.0, ours.1));
                may_be(Less, lowest.is_lt());
                may_be(Greater, highest.is_lt());
                may_be(Equal, lowest.is_le() && highest.is_le());
            }
        }
        let [left_null, right_null] = [left, right].map(|side| side.nulls != Ok(0));
        if op.is_null_safe() {
            may_be(Equal, left_null && right_null);
            may_be(Less, left_null && right.nulls != Ok(self.rows));
            may_be(Greater, right_null && left.nulls != Ok(self.rows));
        } else {
            truths.null = left_null || right_null;
        }
        truths
    }

    fn in_list<'v>(&self, tested: &Facts, list: impl Iterator<Item = &'v Value> + Clone) -> Truths {
        let (mut found, mut missed) = (false, false);
        for (low, high) in self.ranges(tested) {
            let within = list.clone().filter(|item| {
                let item = Some(*item).filter(|item| !item.is_null());
                item.is_some() && order(low, item).is_le() && order(item, high).is_le()
            });
            let hits = within.unique().count() as u64;
            found |= hits > 0;
            missed |= match (low, high) {
                (Some(Value::Integer(low)), Some(Value::Integer(high))) => {
                    hits <= high.abs_diff(*low)
                }
                _ => hits == 0 || low.is_none() || low != high,
            };
        }
        let has_null = list.clone().any(Value::is_null);
        let null = tested.nulls != Ok(0) || missed && has_null;
        Truths { yes: found, no: missed && !has_null, null }
    }

    /// Where the values that are not NULL may lie.
    fn ranges<'f>(&self, facts: &'f Facts) -> impl Iterator<Item = Range<'f>> + use<'f> {
        let (nulls, nans) = (facts.nulls.unwrap_or(0), facts.nans.unwrap_or(0));
        let bounded = (nulls + nans < self.rows).then(|| (facts.min.value(), facts.max.value()));
        // An open end takes in NaN already, and is all that there is for other types than DOUBLE.
        let is_open = matches!(bounded, Some((_, None)));
        let has_nan = facts.nans != Ok(0) && nulls < self.rows && !is_open;
        bounded.into_iter().chain(has_nan.then_some((Some(&NAN), Some(&NAN))))
    }
}

/// How the low end of one range compares with the high end of another.
fn order(low: Option<&Value>, high: Option<&Value>) -> std::cmp::Ordering {
    low.zip(high).map_or(Less, |(low, high)| low.cmp(high))
}

fn is_logical(expr: &Expr) -> bool {
    match expr {
        Expr::Compare(..) | Expr::And(_) | Expr::Or(_) | Expr::Not(_) | Expr::IsNull(_) => true,
        Expr::InList(_, list) => {
            !list.is_empty() && list.iter().all(|item| item.as_value().is_some())
        }
        _ => false,
    }
}

impl Truths {
    fn negated(self) -> Truths {
        Truths { yes: self.no, no: self.yes, ..self }
    }

    /// The facts about a condition that is used as a value.
    fn facts(self, rows: u64) -> Facts {
        let bound = |truth: bool| Extreme::Bound(truth.into(), Reason::Expression);
        let nulls = match self {
            Truths { null: false, .. } => Ok(0),
            Truths { yes: false, no: false, .. } => Ok(rows),
            _ => Err(Reason::Expression),
        };
        Facts { nulls, nans: Ok(0), min: bound(!self.no), max: bound(self.yes) }
    }
}
