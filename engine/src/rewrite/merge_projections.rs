use super::Context;
use crate::plan::{Column, Expr, Op, Plan};

/// How large an expression may grow by taking in others. Unbounded, it could double at each step.
const MAX_PARTS: usize = 64;

/// Two projections in a row are one.
///
/// ```text
/// Project [x + 1]
/// +- Project [a * 2 AS x]   =>   Project [(a * 2) + 1]
/// ```
pub fn merge_projections(plan: &Plan, _: &mut Context) -> Option<Plan> {
    let Op::Project { input, items } = plan.op() else { return None };
    let Op::Project { input, items: below } = input.op() else { return None };
    let computed = computed(below);
    let merged = items.iter().map(|(column, expr)| Some((*column, beneath(expr, &computed)?)));
    Some(input.project(merged.collect::<Option<_>>()?))
}

/// The items of a projection that do not just pass a column through.
pub fn computed(items: &[(Column, Expr)]) -> Vec<(Column, Expr)> {
    items.iter().filter(|(column, expr)| expr.as_column() != Some(*column)).cloned().collect()
}

/// `expr` as it reads beneath a projection, unless that makes it too large.
pub fn beneath(expr: &Expr, computed: &[(Column, Expr)]) -> Option<Expr> {
    let is_large = |expr: &Expr| {
        let mut parts = 0;
        expr.contains(&mut |part| {
            parts += 1;
            parts > MAX_PARTS || matches!(part, Expr::Let(..))
        })
    };
    let used = expr.columns();
    let mut taken_in =
        computed.iter().filter(|(column, _)| used.contains(*column)).map(|(_, value)| value);
    let grows = taken_in.any(|value| !matches!(value, Expr::Column(_) | Expr::Literal(_)));
    if grows && is_large(expr) {
        return None;
    }
    let rewritten = expr.substituted(computed);
    (!grows || !is_large(&rewritten)).then_some(rewritten)
}
