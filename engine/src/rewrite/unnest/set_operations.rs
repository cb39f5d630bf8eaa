//! Set operations with an arm that is not correlated, without a copy of it for each binding.

use itertools::Itertools;

use super::domain::{Domain, same};
use super::{beneath_projections, rewrite_subquery};
use crate::functions::aggregate::COUNT;
use crate::functions::window::ROW_NUMBER;
use crate::plan::*;
use crate::rewrite::Context;
use crate::types::Type;

/// An arm that only takes rows away is the right side of a join, which needs no domain.
///
/// ```text
/// D ▷ (a intersect t)   =>   D ▷ (Distinct a semi join t)
/// D ▷ (a except t)      =>   D ▷ (Distinct a anti join t)
/// ```
///
/// With ALL, the copies of a row in `a` are numbered and compared with their count in `t`.
pub fn join_uncorrelated_arm(plan: &Plan, context: &mut Context) -> Option<Plan> {
    let (domain, subquery) = Domain::over(plan).filter(|_| context.is_large)?;
    let Op::SetOperation { op, all, arms, columns } = subquery.op() else { return None };
    let (first, kind, keeps) = match op {
        SetOperator::Union => return None,
        SetOperator::Intersect => (0, JoinKind::Semi, Comparison::LessOrEqual),
        SetOperator::Except => (1, JoinKind::Anti, Comparison::Greater),
    };
    let is_free = |arm: &Plan| !domain.is_used_by(arm) && !arm.can_fail();
    let at = (first..arms.len()).find(|at| is_free(&arms[*at].0))?;
    let mut arms = arms.clone();
    let (free, own) = arms.remove(at);
    let rest = match &arms[..] {
        [(arm, listed)] => {
            arm.project(columns.iter().zip(listed).map(|(a, b)| (*a, (*b).into())).collect())
        }
        _ => Plan::new(Op::SetOperation { op: *op, all: *all, arms, columns: columns.clone() }),
    };
    let on = same(columns, &own);
    if !all {
        return Some(domain.push(&rest.distinct(columns.clone()).join(kind, &free, on)));
    }
    let [copy, copies] = ["copy", "copies"].map(|name| context.names.column(name, Type::Integer));
    let calls = vec![WindowCall::plain(&ROW_NUMBER, copy)];
    let numbered = Op::Window { input: rest, partition: columns.clone(), order: Vec::new(), calls };
    let counted = free.aggregate(own.into_iter().unique().collect(), vec![count_rows(copies)]);
    let copies = Expr::Coalesce(vec![copies.into(), Expr::literal(0)]);
    let joined = Plan::new(numbered).join(JoinKind::Left, &counted, on);
    Some(domain.push(&joined.filter(vec![Expr::compare(keeps, copy, copies)])))
}

/// A test of a set operation's rows can be said of its arms.
///
/// ```text
/// any(p over a union t)   =>   any(p over a) OR any(p over t)
/// exists(t except a)      =>   exists(t where NOT exists(the same row in a))
/// ```
pub fn test_each_arm(plan: &Plan, context: &mut Context) -> Option<Plan> {
    rewrite_subquery(plan, context, |kind, subquery, _| {
        let mut test = if let Subquery::Any(test) = kind { Some((**test).clone()) } else { None };
        let rows = beneath_projections(subquery, test.as_mut());
        let Op::SetOperation { op, all, arms, columns } = rows.op() else { return None };
        let is_free = |(arm, _): &(Plan, Vec<Column>)| arm.outer().is_empty();
        if subquery.can_fail() || rows.outer().is_empty() || !arms.iter().any(is_free) {
            return None;
        }
        match (op, kind, &arms[..]) {
            (_, Subquery::Scalar(_), _) => None,
            _ if test.as_ref().is_some_and(|test| test.can_fail() || test.has_subquery()) => None,
            (SetOperator::Union, ..) => {
                let of_arm = |(arm, own): &(Plan, Vec<Column>)| {
                    let renamed =
                        columns.iter().zip(own).map(|(a, b)| (*a, (*b).into())).collect_vec();
                    let test = test.as_ref().map(|test| Box::new(test.substituted(&renamed)));
                    Expr::Subquery(test.map_or(Subquery::Exists, Subquery::Any), arm.clone())
                };
                Some(Expr::any(arms.iter().map(of_arm).collect()))
            }
            (SetOperator::Except, Subquery::Exists, [kept, (taken, theirs)])
                if !all && is_free(kept) =>
            {
                let found = Expr::Subquery(Subquery::Exists, taken.filter(same(theirs, &kept.1)));
                Some(Expr::Subquery(Subquery::Exists, kept.0.filter(vec![!found])))
            }
            _ => None,
        }
    })
}

pub fn count_rows(output: Column) -> AggregateCall {
    AggregateCall { arguments: Vec::new(), ..AggregateCall::new(&COUNT, output, output) }
}
