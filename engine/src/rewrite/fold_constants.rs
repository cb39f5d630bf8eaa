use super::Context;
use crate::plan::{Expr, Op, Plan};

/// What does not depend on any row is worked out once.
///
/// ```text
/// Filter 1 = 1 AND a < 2 + 3   =>   Filter a < 5
/// ```
pub fn fold_constants(plan: &Plan, _: &mut Context) -> Option<Plan> {
    let mut foldable = false;
    plan.for_each_expr(|expr| foldable = foldable || expr.can_fold());
    let folded = foldable.then(|| plan.edited(|op| op.for_each_expr_mut(Expr::fold)))?;
    Some(match folded.op() {
        Op::Filter { input, conditions } => {
            input.filter(Expr::And(conditions.clone()).into_conjuncts())
        }
        _ => folded,
    })
}
