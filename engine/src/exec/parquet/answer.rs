//! The COUNT, MIN or MAX of one row group, where its footer proves it.

use super::columns_of;
use super::proof::{Known, Verdict};
use crate::functions::aggregate::Statistic;
use crate::plan::Expr;
use crate::storage::parquet::trust::{Extreme, Facts};
use crate::types::{Type, Value};

/// An aggregate call, in terms of a table's columns.
pub struct Question {
    pub function: Statistic,
    /// A constant for `COUNT(*)`.
    pub argument: Expr,
    /// Those of the query's filter, and then the call's own.
    pub conditions: Vec<Expr>,
}

/// What a footer says to a [`Question`].
#[derive(Clone)]
pub enum Answer {
    Proved(Value),
    /// The MIN or MAX does not go beyond this value.
    Within(Value),
    Open,
}

impl Question {
    pub fn count(conditions: &[Expr]) -> Question {
        let argument = Expr::literal(true);
        Question { function: Statistic::Count, argument, conditions: conditions.to_vec() }
    }

    pub fn ask(&self, known: &Known) -> Answer {
        let verdict = known.verdict(&self.conditions);
        if let Some(value) = self.of_all(known, verdict) {
            return Answer::Proved(value);
        }
        match known.facts(&self.argument) {
            Some(facts) if verdict != Verdict::MayFail => {
                let proved = self.by_parts(known).or_else(|| self.by_witness(known, &facts));
                let within = || self.limit(&facts).map_or(Answer::Open, Answer::Within);
                proved.map_or_else(within, Answer::Proved)
            }
            _ => Answer::Open,
        }
    }

    /// The result on no rows.
    pub fn nothing(&self) -> Value {
        if self.function == Statistic::Count { 0.into() } else { Value::Null }
    }

    /// The result on the rows of two results.
    pub fn merge(&self, a: Value, b: Value) -> Value {
        match (self.function, a, b) {
            (_, Value::Null, only) | (_, only, Value::Null) => only,
            (Statistic::Count, Value::Integer(a), Value::Integer(b)) => (a + b).into(),
            (Statistic::Min, a, b) => a.min(b),
            (_, a, b) => a.max(b),
        }
    }

    /// The result, if it takes no telling one row from another.
    fn of_all(&self, known: &Known, verdict: Verdict) -> Option<Value> {
        if verdict == Verdict::None {
            return Some(self.nothing());
        }
        let facts = known.facts(&self.argument)?;
        match verdict {
            Verdict::All | Verdict::Unknown if facts.nulls == Ok(known.rows) => {
                Some(self.nothing())
            }
            Verdict::All if self.function == Statistic::Count => {
                Some(Value::Integer((known.rows - facts.nulls.ok()?) as i64))
            }
            Verdict::All => self.extreme(&facts, known.rows),
            _ => None,
        }
    }

    fn extreme(&self, facts: &Facts, rows: u64) -> Option<Value> {
        let nans = facts.nans.unwrap_or(0);
        let only_nans = nans + facts.nulls.unwrap_or(0) == rows;
        match (self.function, &facts.min, &facts.max) {
            (function, ..) if nans > 0 && (only_nans || function == Statistic::Max) => {
                Some(f64::NAN.into())
            }
            (Statistic::Min, Extreme::Exact(min), _) => Some(min.clone()),
            (Statistic::Max, _, Extreme::Exact(max)) if facts.nans == Ok(0) => Some(max.clone()),
            _ => facts.only_value(rows),
        }
    }

    /// A filter that NULLs alone fail still proves a count: `a > 0`, where the least `a` is 5.
    fn by_parts(&self, known: &Known) -> Option<Value> {
        let used = columns_of(self.conditions.iter().chain([&self.argument]));
        (0..known.columns.len()).filter(|index| used.contains(known.columns[*index])).find_map(
            |index| {
                known.split(index)?.iter().try_fold(self.nothing(), |total, part| {
                    Some(self.merge(total, self.of_all(part, part.verdict(&self.conditions))?))
                })
            },
        )
    }

    /// The row group's MAX is that of any of its rows that include one with this value.
    fn by_witness(&self, known: &Known, facts: &Facts) -> Option<Value> {
        let index = known.index(self.argument.as_column()?)?;
        let extreme =
            self.extreme(facts, known.rows).filter(|_| self.function != Statistic::Count)?;
        let witness = known.part(1, index, Facts::constant(&extreme, 1));
        (witness.verdict(&self.conditions) == Verdict::All).then_some(extreme)
    }

    fn limit(&self, facts: &Facts) -> Option<Value> {
        match self.function {
            Statistic::Min => facts.min.value().cloned(),
            Statistic::Max if facts.nans == Ok(0) => facts.max.value().cloned(),
            Statistic::Max if self.argument.ty() == Type::Double => Some(f64::NAN.into()),
            _ => None,
        }
    }
}
