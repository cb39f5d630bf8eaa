//! Guesses at numbers of rows, from the sizes of the tables and the form of the conditions.

use crate::plan::{Comparison, Expr, Join, JoinKind, Op, Plan};

/// The size of a plan's output.
#[derive(Clone, Copy)]
pub struct Estimate {
    pub rows: f64,
    /// The rows before any filter, which is how many values a key of theirs ranges over.
    pub unfiltered: f64,
}

impl Estimate {
    fn exactly(rows: usize) -> Estimate {
        Estimate { rows: rows as f64, unfiltered: rows as f64 }
    }

    /// The size of an operator, given those of its inputs or of the rows that it shares.
    pub fn of(plan: &Plan, inputs: &[Estimate]) -> Estimate {
        match (plan.op(), inputs) {
            (Op::Scan(scan), _) => Estimate::exactly(scan.rows() as usize),
            (Op::Series(series), _) => Estimate::exactly(series.rows),
            (Op::Values { rows, .. }, _) => Estimate::exactly(rows.len()),
            (Op::ScalarAggregate { .. }, _) | (_, []) => Estimate::exactly(1),
            (Op::Filter { conditions, .. }, [input]) => {
                input.times(conditions.iter().map(selectivity).product())
            }
            (Op::Aggregate { .. }, [input]) => {
                let groups = input.unfiltered / 4.0;
                Estimate { rows: input.rows.min(groups), unfiltered: groups }
            }
            (Op::Limit { count: Some(count), .. }, [input]) => {
                Estimate { rows: input.rows.min(*count as f64), ..*input }
            }
            (Op::Join(Join { kind: JoinKind::Semi | JoinKind::Anti, .. }), [left, _]) => {
                left.times(0.5)
            }
            (Op::Join(Join { kind: JoinKind::Full, .. }) | Op::SetOperation { .. }, _) => {
                Estimate {
                    rows: inputs.iter().map(|input| input.rows).sum(),
                    unfiltered: inputs.iter().map(|input| input.unfiltered).sum(),
                }
            }
            (Op::With { .. }, [_, body]) => *body,
            (_, [first, ..]) => *first,
        }
    }

    pub fn times(self, share: f64) -> Estimate {
        Estimate { rows: self.rows * share, ..self }
    }

    /// The size of a join that keeps that share of all pairs.
    pub fn joined(self, other: Estimate, share: f64) -> Estimate {
        // Never below a row: a product of guesses would otherwise make everything look free.
        let rows = (self.rows.max(1.0) * share * other.rows.max(1.0)).min(f64::MAX);
        Estimate { rows, unfiltered: self.unfiltered.max(other.unfiltered) }
    }
}

/// The share of rows that satisfy a condition.
pub fn selectivity(condition: &Expr) -> f64 {
    const ONE_VALUE: f64 = 0.05;
    match condition {
        Expr::Compare(Comparison::Equal | Comparison::NotDistinct, ..) | Expr::IsNull(_) => {
            ONE_VALUE
        }
        Expr::Compare(Comparison::NotEqual | Comparison::Distinct, ..) => 1.0 - ONE_VALUE,
        Expr::InList(_, list) => (ONE_VALUE * list.len() as f64).min(0.5),
        Expr::And(operands) => operands.iter().map(selectivity).product(),
        Expr::Or(operands) => {
            1.0 - operands.iter().map(|operand| 1.0 - selectivity(operand)).product::<f64>()
        }
        Expr::Not(operand) => 1.0 - selectivity(operand),
        _ => 0.3,
    }
}
