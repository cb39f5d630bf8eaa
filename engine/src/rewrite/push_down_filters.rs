//! Conditions move towards the scans. One that can fail never moves to where it sees more rows,
//! except to be the key of a join that would otherwise be a cross product.

use itertools::Itertools;

use super::Context;
use super::merge_projections::{beneath, computed};
use crate::plan::{Column, ColumnSet, Comparison, Expr, Join, JoinKind, Op, Plan};
use crate::types::Type;

/// A filter can go beneath an operator that keeps or drops its rows as they are.
///
/// ```text
/// Filter p(left)           Join
/// +- Join           =>     :- Filter p(left)
/// ```
pub fn push_down_filters(plan: &Plan, _: &mut Context) -> Option<Plan> {
    let Op::Filter { input, conditions } = plan.op() else { return None };
    let below = |moved: Vec<Expr>| {
        let mut moved = Some(moved);
        input.edited(|op| {
            op.for_each_input_mut(|child| *child = child.filter(moved.take().unwrap_or_default()))
        })
    };
    let on_keys = |keys: &[Column]| {
        let keys: ColumnSet = keys.iter().copied().collect();
        split(conditions, |condition, _| {
            (is_movable_within(condition, &keys) && treats_equals_alike(condition))
                .then(|| condition.clone())
        })
    };
    let (pushed, stay) = match input.op() {
        Op::Filter { input, conditions: earlier } => {
            let new = conditions.iter().filter(|condition| !earlier.contains(condition));
            return Some(input.filter(earlier.iter().chain(new).cloned().collect()));
        }
        Op::Sort { .. } => return Some(below(conditions.clone())),
        Op::With { id, definition, body } => {
            return Some(Plan::new(Op::With {
                id: *id,
                definition: definition.clone(),
                body: body.filter(conditions.clone()),
            }));
        }
        Op::Project { items, .. } => {
            let computed = computed(items);
            let (moved, stay) = split(conditions, |condition, first| {
                beneath(condition, &computed).filter(|_| first || !condition.can_fail())
            })?;
            (below(moved), stay)
        }
        Op::Aggregate { keys, .. } | Op::Window { partition: keys, .. } => {
            let (moved, stay) = on_keys(keys)?;
            (below(moved), stay)
        }
        Op::SetOperation { op, all, arms, columns } => {
            let (moved, stay) = on_keys(columns)?;
            let filtered = |(arm, own): &(Plan, Vec<Column>)| {
                let renamed =
                    columns.iter().copied().zip(own.iter().copied().map(Expr::from)).collect_vec();
                (
                    arm.filter(
                        moved.iter().map(|condition| condition.substituted(&renamed)).collect(),
                    ),
                    own.clone(),
                )
            };
            let arms = arms.iter().map(filtered).collect();
            (
                Plan::new(Op::SetOperation { op: *op, all: *all, arms, columns: columns.clone() }),
                stay,
            )
        }
        Op::Join(Join { kind: JoinKind::Full, .. }) => return None,
        Op::Join(join @ Join { kind: JoinKind::Inner, .. }) => {
            let goes = |condition: &Expr, first| {
                !condition.can_fail() || first && is_only_key(condition, input, conditions)
            };
            let (moved, stay) = split(conditions, |condition, first| {
                goes(condition, first).then(|| condition.clone())
            })?;
            let join = Join { on: [join.on.clone(), moved].concat(), ..join.clone() };
            (onto_sides(&join).unwrap_or_else(|| Plan::new(Op::Join(join))), stay)
        }
        Op::Join(Join { left, .. }) => {
            let (moved, stay) = split(conditions, |condition, _| {
                is_movable_within(condition, left.produced()).then(|| condition.clone())
            })?;
            (below(moved), stay)
        }
        _ => return None,
    };
    Some(pushed.filter(stay))
}

/// A join condition on one side alone can filter that side, unless the side is preserved.
///
/// ```text
/// Join Left on p(right)    =>    Join Left
///                                +- Filter p(right)
/// ```
pub fn push_down_join_conditions(plan: &Plan, _: &mut Context) -> Option<Plan> {
    let Op::Join(join) = plan.op() else { return None };
    onto_sides(join)
}

fn onto_sides(Join { kind, left, right, on }: &Join) -> Option<Plan> {
    let fits = |condition: &Expr, side: &Plan| {
        condition.columns().is_subset(side.produced())
            && (!condition.can_fail()
                || *kind == JoinKind::Inner && is_only_key(condition, side, on))
    };
    let goes_left = |condition: &&Expr| {
        matches!(kind, JoinKind::Inner | JoinKind::Semi) && fits(condition, left)
    };
    let goes_right = |condition: &&Expr| *kind != JoinKind::Full && fits(condition, right);
    on.iter().find(|condition| goes_left(condition) || goes_right(condition))?;
    let (to_left, rest): (Vec<&Expr>, Vec<&Expr>) = on.iter().partition(goes_left);
    let (to_right, rest): (Vec<&Expr>, Vec<&Expr>) = rest.into_iter().partition(goes_right);
    let [to_left, to_right, rest] =
        [to_left, to_right, rest].map(|list| list.into_iter().cloned().collect_vec());
    Some(left.filter(to_left).join(kind.clone(), &right.filter(to_right), rest))
}

/// The conditions that `moved` rewrites, if any, and the others. It is told whether all before
/// the condition have moved.
fn split(
    conditions: &[Expr],
    mut moved: impl FnMut(&Expr, bool) -> Option<Expr>,
) -> Option<(Vec<Expr>, Vec<Expr>)> {
    let (mut going, mut staying) = (Vec::new(), Vec::new());
    for condition in conditions {
        match moved(condition, staying.is_empty()) {
            Some(condition) => going.push(condition),
            None => staying.push(condition),
        }
    }
    (!going.is_empty()).then(|| (going, staying.into_iter().cloned().collect()))
}

fn is_movable_within(condition: &Expr, columns: &ColumnSet) -> bool {
    condition.columns().is_subset(columns) && !condition.can_fail()
}

/// Whether the condition cannot tell 0.0 from -0.0, which fall into one group.
fn treats_equals_alike(condition: &Expr) -> bool {
    !condition.contains(&mut |part| match part {
        Expr::Cast(operand, Type::Text) => operand.ty() == Type::Double,
        Expr::Call(_, args, _) => args.iter().any(|arg| arg.ty() == Type::Double),
        _ => false,
    })
}

/// Whether `condition` equates the two sides of an inner join at the top of `plan`, and neither
/// that join nor `others` has such an equality that cannot fail.
fn is_only_key(condition: &Expr, plan: &Plan, others: &[Expr]) -> bool {
    let join = match plan.op() {
        Op::Join(join @ Join { kind: JoinKind::Inner, .. }) => join,
        _ => return false,
    };
    let is_key = |condition: &Expr| {
        let Expr::Compare(Comparison::Equal | Comparison::NotDistinct, a, b) = condition else {
            return false;
        };
        let of = |expr: &Expr, side: &Plan| {
            Some(expr.columns())
                .is_some_and(|used| !used.is_empty() && used.is_subset(side.produced()))
        };
        of(a, &join.left) && of(b, &join.right) || of(b, &join.left) && of(a, &join.right)
    };
    if is_key(condition) {
        return !join.on.iter().chain(others).any(|other| is_key(other) && !other.can_fail());
    }
    let used = condition.columns();
    [&join.left, &join.right]
        .into_iter()
        .any(|side| used.is_subset(side.produced()) && is_only_key(condition, side, others))
}
