//! Guesses at numbers of rows, from the tables' statistics and the form of the conditions.

use std::cell::OnceCell;
use std::rc::Rc;

use hashbrown::HashMap;

use super::statistics::{Span, number};
use super::*;
use crate::catalog::Table;
use crate::limits::with_stack;
use crate::types::arrays::Batch;

/// The share of rows that have one value, for want of statistics.
const ONE_VALUE: f64 = 0.05;

/// The size of a plan's output.
#[derive(Clone, Copy)]
pub struct Estimate {
    pub rows: f64,
    /// The rows before any filter, which is the most values that a key of theirs ranges over.
    pub unfiltered: f64,
}

impl Estimate {
    fn exactly(rows: f64) -> Estimate {
        Estimate { rows, unfiltered: rows }
    }

    pub fn times(self, share: f64) -> Estimate {
        Estimate { rows: self.rows * share, ..self }
    }

    /// The size of an inner join.
    pub fn joined(self, other: Estimate, kept: Kept) -> Estimate {
        // The columns of a key are far from independent: together they are most often a key of
        // the smaller table.
        let values = kept.all_keys.min(self.unfiltered.min(other.unfiltered)).max(kept.best_key);
        // Never below a row: a product of guesses would otherwise make everything look free.
        let rows = self.rows.max(1.0) * kept.by_the_rest / values * other.rows.max(1.0);
        Estimate { rows: rows.min(f64::MAX), unfiltered: self.unfiltered.max(other.unfiltered) }
    }
}

/// What the conditions of a join keep of its pairs.
#[derive(Clone, Copy)]
pub struct Kept {
    pub has_key: bool,
    /// Among how many values the keys choose: the most of any one, and the product for all.
    best_key: f64,
    all_keys: f64,
    by_the_rest: f64,
}

impl Kept {
    pub const ALL: Kept = Kept { has_key: false, best_key: 1.0, all_keys: 1.0, by_the_rest: 1.0 };

    pub fn with_key(self, values: f64) -> Kept {
        let (best_key, all_keys) = (self.best_key.max(values), self.all_keys * values);
        Kept { has_key: true, best_key, all_keys, ..self }
    }

    pub fn with_share(self, share: f64) -> Kept {
        Kept { by_the_rest: self.by_the_rest * share, ..self }
    }
}

/// The column of a table whose values a column of the query has.
struct Origin {
    table: Arc<Table>,
    rows: f64,
    position: usize,
    span: OnceCell<Option<Span>>,
}

/// Knows the plans that it was asked about. A `With` has to come before any of its parts.
#[derive(Default)]
pub struct Estimator {
    /// By address, which holding the plan keeps from being used again.
    sizes: HashMap<*const Node, (Plan, Estimate)>,
    shared: HashMap<u32, Estimate>,
    origins: HashMap<Column, Rc<Origin>>,
}

impl Estimator {
    pub fn size(&mut self, plan: &Plan) -> Estimate {
        if let Some((_, size)) = self.sizes.get(&Arc::as_ptr(&plan.0)) {
            return *size;
        }
        let mut inputs = smallvec::SmallVec::<[Estimate; 2]>::new();
        plan.for_each_input(|input| {
            inputs.push(with_stack(0, || self.size(input)));
            if let (Op::With { id, .. }, [definition]) = (plan.op(), &inputs[..]) {
                self.shared.insert(*id, *definition);
            }
        });
        self.trace_origins(plan);
        let size = self.of(plan, &inputs);
        self.sizes.insert(Arc::as_ptr(&plan.0), (plan.clone(), size));
        size
    }

    fn trace_origins(&mut self, plan: &Plan) {
        let mut copy = |from: Column, to: Column| {
            if let Some(origin) = self.origins.get(&from).filter(|_| from != to) {
                self.origins.insert(to, origin.clone());
            }
        };
        match plan.op() {
            Op::Scan(scan) => {
                let rows = scan.rows() as f64;
                for &(position, column) in &scan.columns {
                    let (table, span) = (scan.table.clone(), OnceCell::new());
                    self.origins.insert(column, Rc::new(Origin { table, rows, position, span }));
                }
            }
            Op::Project { items, .. } => {
                let copies = items.iter().filter_map(|(to, from)| Some((from.as_column()?, *to)));
                copies.for_each(|(from, to)| copy(from, to))
            }
            Op::Shared { columns, .. } => columns.iter().for_each(|(from, to)| copy(*from, *to)),
            Op::SetOperation { arms, columns, .. } => {
                arms[0].1.iter().zip(columns).for_each(|(from, to)| copy(*from, *to))
            }
            _ => {}
        }
    }

    fn of(&self, plan: &Plan, inputs: &[Estimate]) -> Estimate {
        match (plan.op(), inputs) {
            (Op::Scan(scan), _) => Estimate::exactly(scan.rows() as f64),
            (Op::Series(series), _) => Estimate::exactly(series.rows as f64),
            (Op::Values { rows, .. }, _) => Estimate::exactly(rows.len() as f64),
            (Op::Shared { id, .. }, _) if self.shared.contains_key(id) => self.shared[id],
            (Op::Recursive(_), _) => Estimate::exactly(Batch::ROWS as f64),
            (Op::ScalarAggregate { .. }, _) | (_, []) => Estimate::exactly(1.0),
            (Op::Filter { conditions, .. }, [input]) => input.times(self.share_of_all(conditions)),
            (Op::Aggregate { keys, .. }, [input]) => {
                let values = keys.iter().map(|key| self.values(&(*key).into()).unwrap_or(f64::MAX));
                let groups = values.product::<f64>().min(input.unfiltered / 4.0);
                Estimate { rows: input.rows.min(groups), unfiltered: groups }
            }
            (Op::Limit { count: Some(count), .. }, [input]) => {
                Estimate { rows: input.rows.min(*count as f64), ..*input }
            }
            (Op::Unnest { .. }, [input]) => Estimate::exactly(4.0 * input.rows),
            (Op::Join(join), &[left, right]) => {
                let pairs = left.joined(right, self.kept(join, [left, right]));
                match join.kind {
                    JoinKind::Inner => pairs,
                    JoinKind::Left => Estimate { rows: pairs.rows.max(left.rows), ..left },
                    JoinKind::Full => {
                        Estimate { rows: pairs.rows.max(left.rows + right.rows), ..pairs }
                    }
                    JoinKind::Semi => Estimate { rows: pairs.rows.min(left.rows / 2.0), ..left },
                    JoinKind::Anti => left.times(0.5),
                    JoinKind::Single | JoinKind::Mark { .. } => left,
                }
            }
            (Op::SetOperation { op: SetOperator::Union, .. }, _) => Estimate {
                rows: inputs.iter().map(|input| input.rows).sum(),
                unfiltered: inputs.iter().map(|input| input.unfiltered).sum(),
            },
            (Op::With { .. }, [_, body]) => *body,
            (_, [first, ..]) => *first,
        }
    }

    fn kept(&self, join: &Join, [left, right]: [Estimate; 2]) -> Kept {
        let sides = [(&join.left, left), (&join.right, right)];
        let side = |operand: &Expr| {
            let read = operand.columns();
            sides.iter().position(|(side, _)| read.is_subset(side.produced()))
        };
        join.on.iter().fold(Kept::ALL, |kept, condition| {
            match condition.equated().map(|operands| (operands, operands.map(side))) {
                Some(([a, b], [Some(x), Some(y)])) if x != y => {
                    kept.with_key(self.key_values([(a, sides[x].1), (b, sides[y].1)]))
                }
                _ => kept.with_share(self.share(condition)),
            }
        })
    }

    /// One pair in so many satisfies an equality, given each operand and the size of its input.
    pub fn key_values(&self, operands: [(&Expr, Estimate); 2]) -> f64 {
        let [a, b] = operands.map(|(operand, size)| {
            let values = self.span(operand).and_then(Span::values);
            let all = self.values(operand).unwrap_or(f64::MAX).min(size.unfiltered);
            // Without a span, one side is taken to be a key of the smaller table.
            (all, values.map_or(1.0, |_| all.min(size.rows)))
        });
        // The fewer values are taken to be among the more.
        a.0.min(b.0).max(a.1).max(b.1).max(1.0)
    }

    fn origin(&self, expr: &Expr) -> Option<&Origin> {
        match expr {
            Expr::Column(column) => self.origins.get(column).map(|origin| &**origin),
            Expr::Cast(operand, _) => self.origin(operand),
            _ => None,
        }
    }

    fn span(&self, expr: &Expr) -> Option<Span> {
        let origin = self.origin(expr)?;
        *origin.span.get_or_init(|| Span::of(&origin.table, origin.position))
    }

    /// The most distinct values that an expression may have.
    fn values(&self, expr: &Expr) -> Option<f64> {
        let room = self.span(expr).and_then(Span::values).unwrap_or(f64::MAX);
        Some(room.min(self.origin(expr)?.rows).max(1.0))
    }

    /// The share of rows that satisfy all the conditions. Two bounds on a column are one range.
    fn share_of_all(&self, conditions: &[Expr]) -> f64 {
        let (mut share, mut ranges) = (1.0, Vec::<(&Expr, Span, f64, f64)>::new());
        let mut ors = Vec::<(ColumnSet, f64)>::new();
        for condition in conditions {
            if let Expr::Or(_) = condition {
                // ORs on the same columns mostly follow from each other.
                let columns = condition.columns();
                let alike = ors.iter().filter(|(other, _)| other.intersects(&columns));
                let counted: f64 = alike.map(|(_, share)| share).product();
                let own = (self.share(condition) / counted).min(1.0);
                ors.push((columns, own));
                share *= own;
                continue;
            }
            let Some((operand, span, low, high)) = self.range(condition) else {
                share *= self.share(condition);
                continue;
            };
            match ranges.iter_mut().find(|range| range.0 == operand) {
                Some(range) => (range.2, range.3) = (range.2.max(low), range.3.min(high)),
                None => ranges.push((operand, span, low, high)),
            }
        }
        ranges.into_iter().fold(share, |share, (_, span, low, high)| share * span.share(low, high))
    }

    /// What a comparison with a constant bounds, the span of that, and the bounds.
    fn range<'e>(&self, condition: &'e Expr) -> Option<(&'e Expr, Span, f64, f64)> {
        let (op, operand, constant) = match condition {
            Expr::Compare(op, a, b) if a.as_value().is_some() => (op.flipped(), b, a),
            Expr::Compare(op, a, b) => (*op, a, b),
            _ => return None,
        };
        let value = number(constant.as_value()?)?;
        let (low, high) = match op {
            Comparison::Less | Comparison::LessOrEqual => (f64::MIN, value),
            Comparison::Greater | Comparison::GreaterOrEqual => (value, f64::MAX),
            _ => return None,
        };
        Some((operand, self.span(operand)?, low, high))
    }

    /// The share of rows that satisfy a condition.
    pub fn share(&self, condition: &Expr) -> f64 {
        let one_value = |operand: &Expr| {
            let values = self.span(operand).and_then(Span::values).and(self.values(operand));
            values.map_or(ONE_VALUE, f64::recip)
        };
        match condition {
            Expr::Compare(Comparison::Equal | Comparison::NotDistinct, a, b) => {
                let varying = [a, b].into_iter().filter(|operand| operand.as_value().is_none());
                varying.map(|operand| one_value(operand)).fold(1.0, f64::min)
            }
            Expr::IsNull(_) => ONE_VALUE / 5.0,
            Expr::Compare(Comparison::NotEqual | Comparison::Distinct, ..) => 1.0 - ONE_VALUE,
            Expr::InList(tested, list) => (one_value(tested) * list.len() as f64).min(0.5),
            Expr::And(operands) => self.share_of_all(operands),
            Expr::Or(operands) => {
                1.0 - operands.iter().map(|operand| 1.0 - self.share(operand)).product::<f64>()
            }
            Expr::Not(operand) => 1.0 - self.share(operand),
            _ => self.range(condition).map_or(0.3, |(_, span, low, high)| span.share(low, high)),
        }
    }
}
