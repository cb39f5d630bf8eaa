use super::Context;
use crate::plan::{Column, Comparison, Expr, Join, JoinKind, Op, Plan};

/// A row whose join key is NULL matches nothing, so it can be dropped before the join. On its
/// way down, that filter may turn an outer join into an inner one.
///
/// ```text
/// Join Inner on a = b        Join Inner on a = b
/// :- left              =>    :- Filter a IS NOT NULL
/// +- right                   +- Filter b IS NOT NULL
/// ```
pub fn infer_not_null_filters(plan: &Plan, _: &mut Context) -> Option<Plan> {
    let Op::Join(Join { kind: JoinKind::Inner | JoinKind::Semi, on, .. }) = plan.op() else {
        return None;
    };
    let keys = on.iter().flat_map(|condition| match condition {
        Expr::Compare(Comparison::Equal, a, b) => [a.as_column(), b.as_column()],
        _ => [None, None],
    });
    let keys: Vec<Column> = keys.flatten().collect();
    let filtered = plan.map_children(|side| {
        let unfiltered =
            keys.iter().filter(|key| side.produced().contains(**key) && !is_filtered(side, **key));
        side.filter(unfiltered.map(|key| !Expr::is_null(*key)).collect())
    });
    (filtered != *plan).then_some(filtered)
}

fn is_filtered(side: &Plan, key: Column) -> bool {
    let Op::Filter { conditions, input } = side.op() else { return false };
    let nulls = [key].into_iter().collect();
    conditions.iter().any(|condition| condition.rejects_nulls(&nulls)) || is_filtered(input, key)
}
