//! Chooses the order of inner joins.

mod greedy;

use std::ops::Range;

use super::Context;
use super::cross_products::links_cross_product;
use crate::limits::with_stack;
use crate::plan::{Estimate, Estimator, Expr, Join, JoinKind, Op, Plan};

/// Inner joins may be done in any order, so those with the fewest rows go first and cross
/// products last.
///
/// ```text
/// Join on a = c, b = c         Join on b = c
/// :- Join                      :- Join on a = c
/// :  :- A                =>    :  :- A
/// :  +- B                      :  +- C
/// +- C                         +- B
/// ```
///
/// Any other operator is a barrier. A condition or an input that can fail still comes after all
/// that came before it, so it sees no row that it would not have seen.
pub fn order_joins(plan: &Plan, _: &mut Context) -> Option<Plan> {
    if plan.is_nested() || !plan.contains(&mut is_inner_join) {
        return None;
    }
    let mut walk = Walk::default();
    walk.estimator.size(plan);
    let ordered = walk.order(plan);
    (ordered != *plan).then_some(ordered)
}

/// A plan, and a guess at its size.
#[derive(Clone)]
struct Relation {
    plan: Plan,
    size: Estimate,
}

/// A tree of inner joins, taken apart.
#[derive(Default)]
struct Region {
    inputs: Vec<Relation>,
    /// In the order in which the tree tests them.
    conditions: Vec<Expr>,
    /// The inputs beneath each of its joins.
    joins: Vec<Range<usize>>,
}

#[derive(Default)]
struct Walk {
    estimator: Estimator,
}

impl Walk {
    fn order(&mut self, plan: &Plan) -> Plan {
        with_stack(0, || {
            if !is_inner_join(plan) {
                return plan.map_children(|child| self.order(child));
            }
            let mut region = Region::default();
            let as_written = self.take_apart(plan, &mut region);
            greedy::join_all(region, &self.estimator).unwrap_or(as_written)
        })
    }

    /// Adds a tree to the region, and gives it back with the joins inside its inputs in order.
    fn take_apart(&mut self, plan: &Plan, region: &mut Region) -> Plan {
        let first = region.inputs.len();
        let rebuilt = plan.map_children(|child| {
            // What can fail stays on the leftmost path, where one order says what precedes it.
            let is_leftmost = region.inputs.len() == first;
            if is_inner_join(child) && (is_leftmost || !child.can_fail()) {
                return with_stack(0, || self.take_apart(child, region));
            }
            let input = self.order(child);
            region.inputs.push(Relation { size: self.estimator.size(&input), plan: input.clone() });
            input
        });
        match plan.op() {
            Op::Join(Join { on, .. }) => {
                let (failing, safe): (Vec<_>, Vec<_>) =
                    on.iter().cloned().partition(Expr::can_fail);
                region.conditions.extend(safe.into_iter().chain(failing));
                region.joins.push(first..region.inputs.len());
            }
            Op::Filter { input, conditions } => {
                region.conditions.extend(conditions.iter().cloned());
                if links_cross_product(conditions, input) {
                    // A key that can fail was left up here, so the join is worth building anew.
                    region.joins.pop();
                }
            }
            _ => {}
        }
        rebuilt
    }
}

/// Whether the plan is an inner join, with or without filters on top.
fn is_inner_join(plan: &Plan) -> bool {
    match plan.op() {
        Op::Filter { input, .. } => is_inner_join(input),
        op => matches!(op, Op::Join(Join { kind: JoinKind::Inner, .. })),
    }
}
