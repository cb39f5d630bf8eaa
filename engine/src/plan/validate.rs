//! Checks what every rule must preserve, so that a broken plan is an error and not a wrong answer.

use super::*;
use crate::types::Type;

impl Plan {
    /// The first thing that is wrong with a whole query's plan, which must produce `output`.
    pub fn flaw(&self, output: &[Column]) -> Option<&'static str> {
        if !self.outer().is_empty() {
            return Some("it uses a column that nothing produces");
        }
        if !output.iter().all(|column| self.produced().contains(*column)) {
            return Some("it lost a column of the result");
        }
        self.find_map(operator_flaw)
    }
}

fn operator_flaw(plan: &Plan) -> Option<&'static str> {
    let mut seen = ColumnSet::default();
    for column in plan.columns() {
        if seen.contains(*column) {
            return Some("an operator produces a column twice");
        }
        seen.insert(*column);
    }
    let mut typed = true;
    plan.for_each_expr(|expr| typed &= !expr.contains(&mut is_ill_typed));
    typed &= match plan.op() {
        Op::Filter { conditions, .. } | Op::Join(Join { on: conditions, .. }) => {
            all_of(conditions, Type::Boolean)
        }
        Op::Project { items, .. } => items.iter().all(|(column, expr)| column.ty == expr.ty()),
        _ => true,
    };
    match plan.op() {
        _ if !typed => Some("an expression has the wrong type"),
        Op::Join(Join { left, right, .. })
            if right.outer().intersects(left.produced())
                || left.outer().intersects(right.produced()) =>
        {
            Some("one side of a join refers to the other")
        }
        _ => None,
    }
}

fn all_of(exprs: &[Expr], ty: Type) -> bool {
    exprs.iter().all(|expr| expr.ty() == ty)
}

fn is_ill_typed(expr: &Expr) -> bool {
    !match expr {
        Expr::Compare(_, left, right) => left.ty() == right.ty(),
        Expr::And(operands) | Expr::Or(operands) | Expr::Coalesce(operands) => {
            all_of(operands, expr.ty())
        }
        Expr::InList(tested, list) => all_of(list, tested.ty()),
        Expr::Not(operand) => operand.ty() == Type::Boolean,
        Expr::Case(branches, otherwise) => {
            let ty = otherwise.ty();
            branches.iter().all(|(when, then)| when.ty() == Type::Boolean && then.ty() == ty)
        }
        _ => true,
    }
}
