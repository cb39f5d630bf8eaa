//! The short way's first step: a correlated predicate becomes a join condition.

use super::scalar::join_back;
use crate::functions::aggregate::SUM;
use crate::plan::*;
use crate::rewrite::Context;
use crate::rewrite::cross_products::{equated_column, links_cross_product};
use crate::types::{Decimal, Type};

/// Predicates that refer outward move up through the subquery and become its join condition.
///
/// ```text
/// Apply                                Apply on b = a
/// :- left                              :- left
/// +- Aggregate by []             =>    +- Aggregate by [b]
///    +- Filter b = outer(a)               +- right
///       +- right
/// ```
///
/// It fires only if nothing correlated is left, and if the subquery cannot fail, since that is
/// then evaluated for bindings that never occur.
pub fn pull_up_correlated_predicates(plan: &Plan, context: &mut Context) -> Option<Plan> {
    let Op::Apply(apply) = plan.op() else { return None };
    let (kind, body) = match &apply.kind {
        _ if !apply.is_correlated() => return None,
        ApplyKind::Domain => return None,
        ApplyKind::Join(_) => (apply.kind.clone(), apply.right.clone()),
        ApplyKind::Scalar { output, value, unmatched } => {
            let (value, on_no_rows, body) = peel(value, &apply.right, &mut context.names);
            (
                ApplyKind::Scalar {
                    output: *output,
                    value,
                    unmatched: on_no_rows.unwrap_or(unmatched.clone()),
                },
                body,
            )
        }
    };
    if body.can_fail() {
        return None;
    }
    let (right, pulled) = pull(&body)?;
    Some(Plan::new(Op::Apply(Apply {
        kind,
        right,
        on: [pulled, apply.on.clone()].concat(),
        ..apply.clone()
    })))
}

/// A subquery that no longer refers to the left side is the right side of a join.
///
/// ```text
/// Apply Semi on p    =>    Join Semi on p
/// ```
pub fn join_uncorrelated_subquery(plan: &Plan, context: &mut Context) -> Option<Plan> {
    let Op::Apply(apply @ Apply { kind: ApplyKind::Join(_), .. }) = plan.op() else { return None };
    apply.is_independent().then(|| join_back(apply, &mut context.names))
}

/// Takes the select list, and an ungrouped aggregate's HAVING, off a scalar subquery, so that they
/// are evaluated after the join. Gives the value, its form on no rows if the aggregate gives a row
/// for those, and the rest of the subquery.
fn peel(value: &Expr, mut body: &Plan, names: &mut Names) -> (Expr, Option<Expr>, Plan) {
    let mut value = value.clone();
    if let Op::Project { input, items } = body.op()
        && !items.iter().any(|(_, expr)| expr.has_subquery())
    {
        value.substitute(items);
        body = input;
    }
    let (having, aggregate) = match body.op() {
        Op::Filter { input, conditions } if !conditions.iter().any(Expr::has_subquery) => {
            (&conditions[..], input)
        }
        _ => (&[][..], body),
    };
    let Op::ScalarAggregate { input, calls } = aggregate.op() else {
        return (value, None, body.clone());
    };
    // HAVING must wait for the join too: a group that fails it is NULL, unlike no group at all.
    if !having.is_empty() {
        value = value.only_if(Expr::all(having.to_vec()));
    }
    let on_no_rows = value.substituted(
        &calls.iter().map(|call| (call.output, call.on_no_rows())).collect::<Vec<_>>(),
    );
    let mut calls = calls.clone();
    for call in &mut calls {
        value.substitute(&[(call.output, widen_sum(call, names))]);
    }
    (value, Some(on_no_rows), input.aggregate(Vec::new(), calls))
}

/// Keeps a sum of integers from overflowing until a row asks for it, and gives the call's result.
pub(super) fn widen_sum(call: &mut AggregateCall, names: &mut Names) -> Expr {
    if *call.function != SUM || call.output.ty != Type::Integer {
        return call.output.into();
    }
    call.output = names.column("sum", Type::decimal(Decimal::MAX_PRECISION, 0));
    Expr::Cast(Box::new(call.output.into()), Type::Integer)
}

/// The plan without outer references, and the predicates that were taken out of it.
pub(super) fn pull(plan: &Plan) -> Option<(Plan, Vec<Expr>)> {
    if plan.outer().is_empty() {
        return Some((plan.clone(), Vec::new()));
    }
    match plan.op() {
        Op::Filter { input, conditions } => {
            let (input, mut pulled) = pull(input)?;
            let local = take_correlated(conditions, plan, &mut pulled)?;
            unless_crossed(input.filter(local), pulled)
        }
        Op::Project { input, items } if !plan.used_columns().intersects(plan.outer()) => {
            let (input, pulled) = pull(input)?;
            let mut wanted = ColumnSet::default();
            pulled.iter().for_each(|predicate| predicate.add_columns_to(&mut wanted));
            wanted.remove_all(plan.produced());
            let more =
                input.columns().iter().copied().filter(|column| wanted.contains(*column)).map(pass);
            Some((input.project(items.iter().cloned().chain(more).collect()), pulled))
        }
        Op::Aggregate { input, keys, calls } => {
            let (input, pulled) = pull(input)?;
            let mut keys = keys.clone();
            for predicate in
                pulled.iter().filter(|predicate| predicate.columns().intersects(input.produced()))
            {
                // Only such a predicate picks whole groups: `b < outer(a)` would span several,
                // and so might `f(b) = outer(a)`.
                let key = equated_column(predicate, &input)?;
                keys.extend((!keys.contains(&key)).then_some(key));
            }
            Some((input.aggregate(keys, calls.clone()), pulled))
        }
        Op::Join(Join { kind: JoinKind::Inner, left, right, on }) => {
            let ((left, from_left), (right, from_right)) = (pull(left)?, pull(right)?);
            let mut pulled = [from_left, from_right].concat();
            let local = take_correlated(on, plan, &mut pulled)?;
            unless_crossed(left.join(JoinKind::Inner, &right, local), pulled)
        }
        Op::Join(Join { kind: JoinKind::Left, left, right, on })
            if right.outer().is_empty() && !plan.used_columns().intersects(plan.outer()) =>
        {
            let (left, pulled) = pull(left)?;
            Some((left.join(JoinKind::Left, right, on.clone()), pulled))
        }
        _ => None,
    }
}

/// Tables that only the outer row links are left to the general way, which joins each to the domain.
fn unless_crossed(plan: Plan, pulled: Vec<Expr>) -> Option<(Plan, Vec<Expr>)> {
    (!links_cross_product(&pulled, &plan)).then_some((plan, pulled))
}

/// Adds the correlated conditions of `plan` to `pulled`, and gives the others.
fn take_correlated(conditions: &[Expr], plan: &Plan, pulled: &mut Vec<Expr>) -> Option<Vec<Expr>> {
    let mut local = Vec::new();
    for condition in conditions {
        match condition.columns().intersects(plan.outer()) {
            true if condition.has_subquery() => return None,
            true => pulled.push(condition.clone()),
            false => local.push(condition.clone()),
        }
    }
    Some(local)
}
