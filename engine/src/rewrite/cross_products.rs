//! Keeps equalities where they can be the keys of joins, so that no cross product is needed.

use itertools::Itertools;

use super::Context;
use crate::plan::{Column, ColumnSet, Comparison, Expr, Join, JoinKind, Op, Plan};

/// What every branch of an OR demands is a condition of its own.
///
/// ```text
/// Filter (a = b AND p) OR (a = b AND q)    =>    Filter a = b, p OR q
/// ```
pub fn factor_common_conditions(plan: &Plan, _: &mut Context) -> Option<Plan> {
    let (Op::Filter { conditions, .. } | Op::Join(Join { on: conditions, .. })) = plan.op() else {
        return None;
    };
    let (at, factors) =
        conditions.iter().enumerate().find_map(|(at, or)| Some((at, factors(or)?)))?;
    Some(plan.edited(|op| {
        if let Op::Filter { conditions, .. } | Op::Join(Join { on: conditions, .. }) = op {
            conditions.splice(at..=at, factors);
        }
    }))
}

fn factors(condition: &Expr) -> Option<Vec<Expr>> {
    fn conjuncts(branch: &Expr) -> &[Expr] {
        if let Expr::And(operands) = branch { operands } else { std::slice::from_ref(branch) }
    }
    let Expr::Or(branches) = condition else { return None };
    let is_common = |part: &&Expr| {
        is_equality(part) && branches[1..].iter().all(|branch| conjuncts(branch).contains(part))
    };
    let key = conjuncts(branches.first()?).iter().find(is_common)?;
    if condition.can_fail() {
        return None;
    }
    let rest =
        |branch| Expr::all(conjuncts(branch).iter().filter(|part| *part != key).cloned().collect());
    Some(vec![key.clone(), Expr::any(branches.iter().map(rest).collect())])
}

/// A semi join on equalities is an inner join to the distinct keys. That is worth it where only
/// those keys link the left side's tables, as when a subquery refers two levels out.
///
/// ```text
/// Join Semi on a = x, b = y        Join Inner on a = x, b = y
/// :- A × B                   =>    :- A × B
/// +- right                         +- Distinct [x, y] of right
/// ```
pub fn rewrite_semi_join_as_inner_join(plan: &Plan, _: &mut Context) -> Option<Plan> {
    let Op::Join(Join { kind: JoinKind::Semi, left, right, on }) = plan.op() else { return None };
    if left.can_fail() || on.iter().any(Expr::can_fail) || !links_cross_product(on, left) {
        return None;
    }
    let keys: Vec<Column> =
        on.iter().map(|key| equated_column(key, right)).collect::<Option<_>>()?;
    Some(left.join(
        JoinKind::Inner,
        &right.distinct(keys.into_iter().unique().collect()),
        on.clone(),
    ))
}

/// The column of `plan` that a condition equates with values from elsewhere.
pub fn equated_column(condition: &Expr, plan: &Plan) -> Option<Column> {
    let Expr::Compare(Comparison::Equal | Comparison::NotDistinct, a, b) = condition else {
        return None;
    };
    let is_foreign = |side: &Expr| !side.columns().intersects(plan.produced());
    let column =
        [(a, b), (b, a)].into_iter().find(|(_, other)| is_foreign(other))?.0.as_column()?;
    plan.produced().contains(column).then_some(column)
}

/// Whether the equalities among `conditions` read tables that `plan` itself only crosses.
pub fn links_cross_product(conditions: &[Expr], plan: &Plan) -> bool {
    let mut read = ColumnSet::default();
    conditions.iter().filter(|key| is_equality(key)).for_each(|key| key.add_columns_to(&mut read));
    linked_parts(plan).iter().filter(|part| part.intersects(&read)).count() > 1
}

/// The columns of a tree of inner joins, with one set for the inputs that equalities link.
fn linked_parts(plan: &Plan) -> Vec<ColumnSet> {
    let (mut parts, conditions) = match plan.op() {
        Op::Filter { input, conditions } => (linked_parts(input), conditions),
        Op::Join(Join { kind: JoinKind::Inner, left, right, on }) => {
            let mut parts = linked_parts(left);
            parts.extend(linked_parts(right));
            (parts, on)
        }
        _ => return vec![plan.produced().clone()],
    };
    for read in conditions.iter().filter(|key| is_equality(key)).map(Expr::columns) {
        let mut linked = ColumnSet::default();
        parts.extract_if(.., |part| part.intersects(&read)).for_each(|part| linked.add_all(&part));
        parts.push(linked);
    }
    parts
}

pub fn is_equality(condition: &Expr) -> bool {
    matches!(condition, Expr::Compare(Comparison::Equal | Comparison::NotDistinct, ..))
}
