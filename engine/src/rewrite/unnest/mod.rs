//! The rules that turn subqueries into joins.
//!
//! [`lift`] makes an `Apply` of each subquery. The short way ([`pull_up`], [`scalar`]) moves its
//! correlated predicates into a join condition. What that leaves goes the general way ([`domain`],
//! [`push_domain`]), after Neumann and Kemper, "Unnesting Arbitrary Queries" (2015).
//!
//! [`running`], [`set_operations`] and [`untied`] keep a large query from pairing every binding
//! with every row where the general way would.
//!
//! They run top-down, so an operator that a rule looks at never refers to an outer query itself.

pub mod domain;
pub mod lift;
pub mod pull_up;
pub mod push_domain;
pub mod running;
pub mod scalar;
pub mod set_operations;
pub mod untied;

use super::Context;
use crate::plan::{Apply, Expr, Names, Op, Plan, Subquery};

impl Apply {
    /// Whether the right input refers to the left.
    fn is_correlated(&self) -> bool {
        self.right.outer().intersects(self.left.produced())
    }

    /// Whether the right input can be evaluated once, whichever left rows ask for it.
    fn is_independent(&self) -> bool {
        !self.is_correlated() && (self.guard.is_none() || !self.right.can_fail())
    }
}

/// An operator of a large query, with those of its subqueries that `rule` accepts said otherwise.
fn rewrite_subquery(
    plan: &Plan,
    context: &mut Context,
    rule: impl Fn(&Subquery, &Plan, &mut Names) -> Option<Expr>,
) -> Option<Plan> {
    fn walk(expr: &mut Expr, rule: &mut impl FnMut(&Subquery, &Plan) -> Option<Expr>) -> bool {
        let mut changed = false;
        expr.for_each_operand_mut(|operand| changed |= walk(operand, rule));
        let Expr::Subquery(kind, subquery) = expr else { return changed };
        rule(kind, subquery).map(|new| *expr = new).is_some() || changed
    }
    if !context.is_large || !plan.is_nested() {
        return None;
    }
    let (mut op, mut changed) = (plan.op().clone(), false);
    let mut rule = |kind: &Subquery, subquery: &Plan| rule(kind, subquery, &mut context.names);
    op.for_each_expr_mut(|expr| changed |= walk(expr, &mut rule));
    changed.then(|| Plan::new(op))
}

/// What is beneath the harmless projections at the top of a plan. A `test` is put in its terms.
fn beneath_projections<'a>(mut plan: &'a Plan, mut test: Option<&mut Expr>) -> &'a Plan {
    while let Op::Project { input, items } = plan.op()
        && items.iter().all(|(_, item)| matches!(item, Expr::Column(_) | Expr::Literal(_)))
    {
        test.iter_mut().for_each(|test| test.substitute(items));
        plan = input;
    }
    plan
}
