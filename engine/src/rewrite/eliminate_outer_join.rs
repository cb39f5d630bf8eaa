use super::Context;
use crate::plan::{Join, JoinKind, Op, Plan};

/// A filter that rejects NULLs from one side makes an outer join no longer outer on that side.
///
/// ```text
/// Filter p                 Filter p
/// +- Join Left     =>      +- Join Inner
/// ```
///
/// Holds when `p` cannot be true with every right column NULL. A right side that can fail stays
/// behind a left join, which is never reordered and so evaluates it only if a left row asks.
pub fn eliminate_outer_join(plan: &Plan, _: &mut Context) -> Option<Plan> {
    let Op::Filter { input, conditions } = plan.op() else { return None };
    let Op::Join(Join { kind, left, right, on }) = input.op() else { return None };
    let rejects =
        |side: &Plan| conditions.iter().any(|condition| condition.rejects_nulls(side.produced()));
    let join = match kind {
        JoinKind::Left if !right.can_fail() && rejects(right) => {
            left.join(JoinKind::Inner, right, on.clone())
        }
        JoinKind::Full if rejects(left) => left.join(JoinKind::Left, right, on.clone()),
        JoinKind::Full if rejects(right) => right.join(JoinKind::Left, left, on.clone()),
        _ => return None,
    };
    Some(join.filter(conditions.clone()))
}
