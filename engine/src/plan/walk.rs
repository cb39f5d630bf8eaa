//! Traversal of plans and expressions, written once.

use super::*;

/// Lists the parts of a value for both kinds of borrow, so that the two lists cannot drift apart.
macro_rules! operands {
    ($expr:expr, $visit:ident) => {
        match $expr {
            Expr::Column(_) | Expr::Literal(_) => {}
            Expr::Subquery(Subquery::Scalar(_) | Subquery::Exists, _) => {}
            Expr::Not(a) | Expr::IsNull(a) | Expr::Cast(a, _) | Expr::Held(a, _) => $visit(a),
            Expr::Subquery(Subquery::Any(test), _) => $visit(test),
            Expr::Compare(_, a, b) | Expr::Arithmetic(_, a, b, _) | Expr::Let(_, a, b) => {
                $visit(a);
                $visit(b);
            }
            Expr::And(list) | Expr::Or(list) | Expr::Coalesce(list) | Expr::Call(_, list, _) => {
                list.into_iter().for_each($visit)
            }
            Expr::InList(a, list) => {
                $visit(a);
                list.into_iter().for_each($visit);
            }
            Expr::Case(branches, otherwise) => {
                for (condition, result) in branches {
                    $visit(condition);
                    $visit(result);
                }
                $visit(otherwise);
            }
        }
    };
}

macro_rules! inputs {
    ($op:expr, $visit:ident) => {
        match $op {
            Op::Scan(_) | Op::Values { .. } | Op::Series(_) => {}
            Op::Shared { .. } | Op::LastStep { .. } => {}
            Op::Filter { input, .. }
            | Op::Project { input, .. }
            | Op::Aggregate { input, .. }
            | Op::ScalarAggregate { input, .. }
            | Op::GroupingSets(GroupingSets { input, .. })
            | Op::Window { input, .. }
            | Op::Unnest { input, .. }
            | Op::Sort { input, .. }
            | Op::Limit { input, .. } => $visit(input),
            Op::Join(Join { left, right, .. })
            | Op::Apply(Apply { left, right, .. })
            | Op::Recursive(Recursive { start: (left, _), step: (right, _), .. })
            | Op::With { definition: left, body: right, .. } => {
                $visit(left);
                $visit(right);
            }
            Op::SetOperation { arms, .. } => arms.into_iter().for_each(|(arm, _)| $visit(arm)),
        }
    };
}

macro_rules! exprs {
    ($op:expr, $visit:ident) => {
        match $op {
            Op::Filter { conditions, .. } => conditions.into_iter().for_each($visit),
            Op::Project { items, .. } => items.into_iter().for_each(|(_, expr)| $visit(expr)),
            Op::Join(Join { kind, on, .. })
            | Op::Apply(Apply { kind: ApplyKind::Join(kind), on, .. }) => {
                on.into_iter().for_each(&mut $visit);
                if let JoinKind::Mark { test: Some(test), .. } = kind {
                    $visit(test);
                }
            }
            Op::Apply(Apply { kind: ApplyKind::Scalar { value, unmatched, .. }, on, .. }) => {
                on.into_iter().chain([value, unmatched]).for_each($visit)
            }
            Op::Apply(Apply { on, .. }) => on.into_iter().for_each($visit),
            _ => {}
        }
    };
}

impl Expr {
    /// Visits the direct operands, in the order in which they are evaluated.
    pub fn for_each_operand<'a>(&'a self, mut visit: impl FnMut(&'a Expr)) {
        operands!(self, visit)
    }

    pub fn for_each_operand_mut(&mut self, mut visit: impl FnMut(&mut Expr)) {
        operands!(self, visit)
    }

    /// Whether `test` holds for the expression or any part of it, not looking into subqueries.
    pub fn contains(&self, test: &mut impl FnMut(&Expr) -> bool) -> bool {
        let mut found = test(self);
        self.for_each_operand(|operand| found = found || operand.contains(test));
        found
    }

    pub fn for_each_subquery<'a>(&'a self, visit: &mut impl FnMut(&'a Plan)) {
        self.for_each_operand(|operand| operand.for_each_subquery(visit));
        if let Expr::Subquery(_, plan) = self {
            visit(plan);
        }
    }

    pub fn for_each_subquery_mut(&mut self, visit: &mut impl FnMut(&mut Plan)) {
        self.for_each_operand_mut(|operand| operand.for_each_subquery_mut(visit));
        if let Expr::Subquery(_, plan) = self {
            visit(plan);
        }
    }

    /// Puts expressions in the place of columns, also where a subquery refers to them.
    pub fn substitute(&mut self, replacements: &[(Column, Expr)]) {
        match self {
            Expr::Column(column) => {
                if let Some((_, replacement)) = replacements.iter().find(|(old, _)| old == column) {
                    *self = replacement.clone();
                }
                return;
            }
            Expr::Subquery(_, plan) => *plan = plan.substitute_outer(replacements),
            _ => {}
        }
        self.for_each_operand_mut(|operand| operand.substitute(replacements));
    }

    /// A copy with expressions in the place of columns.
    pub fn substituted(&self, replacements: &[(Column, Expr)]) -> Expr {
        let mut copy = self.clone();
        copy.substitute(replacements);
        copy
    }
}

impl Op {
    pub fn for_each_input<'a>(&'a self, mut visit: impl FnMut(&'a Plan)) {
        inputs!(self, visit)
    }

    pub fn for_each_input_mut(&mut self, mut visit: impl FnMut(&mut Plan)) {
        inputs!(self, visit)
    }

    pub fn for_each_expr<'a>(&'a self, mut visit: impl FnMut(&'a Expr)) {
        exprs!(self, visit)
    }

    pub fn for_each_expr_mut(&mut self, mut visit: impl FnMut(&mut Expr)) {
        exprs!(self, visit)
    }
}

impl Plan {
    /// Visits the inputs, and then the plans of the operator's subqueries.
    pub fn for_each_child<'a>(&'a self, mut visit: impl FnMut(&'a Plan)) {
        self.for_each_input(&mut visit);
        if self.is_nested() {
            self.for_each_expr(|expr| expr.for_each_subquery(&mut visit));
        }
    }

    /// The same operator over other children, in the order of [`Plan::for_each_child`].
    pub fn with_children(&self, children: impl IntoIterator<Item = Plan>) -> Plan {
        let mut children = children.into_iter();
        let mut replace = |child: &mut Plan| {
            if let Some(new) = children.next() {
                *child = new;
            }
        };
        self.edited(|op| {
            op.for_each_input_mut(&mut replace);
            op.for_each_expr_mut(|expr| expr.for_each_subquery_mut(&mut replace));
        })
    }

    /// The plan with each child rewritten. It is the very same plan if no child changed.
    pub fn map_children(&self, mut rewrite: impl FnMut(&Plan) -> Plan) -> Plan {
        let mut children = smallvec::SmallVec::<[Plan; 2]>::new();
        let mut changed = false;
        self.for_each_child(|child| {
            let new = rewrite(child);
            changed |= new != *child;
            children.push(new);
        });
        if changed { self.with_children(children) } else { self.clone() }
    }

    /// A copy of the operator, changed by `edit`.
    pub fn edited(&self, edit: impl FnOnce(&mut Op)) -> Plan {
        let mut op = self.op().clone();
        edit(&mut op);
        Plan::new(op)
    }

    /// The first answer that `ask` gives for this operator or one below it, subqueries included.
    /// Whatever looks at a whole plan goes through here.
    pub fn find_map<'a, T>(&'a self, mut ask: impl FnMut(&'a Plan) -> Option<T>) -> Option<T> {
        let mut waiting = smallvec::SmallVec::<[&Plan; 16]>::from_elem(self, 1);
        while let Some(plan) = waiting.pop() {
            if let Some(answer) = ask(plan) {
                return Some(answer);
            }
            let first = waiting.len();
            plan.for_each_child(|child| waiting.push(child));
            waiting[first..].reverse();
        }
        None
    }

    /// Whether `test` holds for this operator or any below it.
    pub fn contains(&self, test: &mut impl FnMut(&Plan) -> bool) -> bool {
        self.find_map(|plan| test(plan).then_some(())).is_some()
    }

    /// Visits this operator and all below it.
    pub fn for_each_operator<'a>(&'a self, mut visit: impl FnMut(&'a Plan)) {
        self.find_map::<()>(|plan| {
            visit(plan);
            None
        });
    }

    /// For how many operators `test` holds.
    pub fn count(&self, mut test: impl FnMut(&Plan) -> bool) -> usize {
        let mut count = 0;
        self.for_each_operator(|plan| count += usize::from(test(plan)));
        count
    }

    /// The plan with the topmost operators that `replace` accepts replaced.
    pub fn replaced(&self, replace: &mut impl FnMut(&Plan) -> Option<Plan>) -> Plan {
        replace(self).unwrap_or_else(|| self.map_children(|child| child.replaced(replace)))
    }

    /// Puts expressions in the place of outer references, which occur in expressions alone.
    pub fn substitute_outer(&self, replacements: &[(Column, Expr)]) -> Plan {
        if !replacements.iter().any(|(column, _)| self.outer().contains(*column)) {
            return self.clone();
        }
        self.edited(|op| {
            op.for_each_input_mut(|input| *input = input.substitute_outer(replacements));
            op.for_each_expr_mut(|expr| expr.substitute(replacements));
        })
    }
}
