//! The short way's second step, and the cure for the count bug.

use crate::plan::*;
use crate::rewrite::Context;
use crate::types::Type;

/// A scalar subquery is a left join, with a repair if its value on no rows is not NULL.
///
/// ```text
///                            Project [CASE WHEN matched IS NULL THEN zero ELSE value END]
/// Apply Scalar on p          +- Join Left on p
/// :- left             =>        :- left
/// +- right                      +- Project [true AS matched]
/// ```
///
/// COALESCE would not do, because a matched group may really give NULL. If a left row could have
/// two matches, the join is `Single`, which raises the error.
pub fn rewrite_correlated_scalar_subquery(plan: &Plan, context: &mut Context) -> Option<Plan> {
    let Op::Apply(apply @ Apply { kind: ApplyKind::Scalar { .. }, .. }) = plan.op() else {
        return None;
    };
    apply.is_independent().then(|| join_back(apply, &mut context.names))
}

/// The join for an `Apply` whose right side no longer refers to the left.
pub fn join_back(Apply { kind, left, right, on, guard }: &Apply, names: &mut Names) -> Plan {
    let on: Vec<Expr> = guard.iter().copied().map(Expr::from).chain(on.iter().cloned()).collect();
    let (output, value, unmatched) = match kind {
        ApplyKind::Domain => return left.join(JoinKind::Inner, right, on),
        ApplyKind::Join(kind) => return left.join(kind.clone(), right, on),
        ApplyKind::Scalar { output, value, unmatched } => {
            (*output, value.clone(), unmatched.clone().folded())
        }
    };
    let kind = if right.matches_at_most_once(&on) { JoinKind::Left } else { JoinKind::Single };
    let nulls: Vec<_> =
        right.columns().iter().map(|column| (*column, Expr::null(column.ty))).collect();
    // A filter on a value that ignores the match could pass beneath the join, and hide its error.
    let is_plain = unmatched.is_null_constant()
        && value.substituted(&nulls).folded().is_null_constant()
        && (kind == JoinKind::Left || value.columns().intersects(right.produced()));
    let (right, value) = if is_plain {
        (right.clone(), value)
    } else {
        let matched = names.column("matched", Type::Boolean);
        let unmatched =
            guard.iter().fold(unmatched, |unmatched, guard| unmatched.only_if((*guard).into()));
        (
            right.extend(vec![(matched, Expr::literal(true))]),
            Expr::if_else(Expr::is_null(matched), unmatched, value),
        )
    };
    let items = left.columns().iter().copied().map(pass).chain([(output, value)]);
    left.join(kind, &right, on).project(items.collect())
}
