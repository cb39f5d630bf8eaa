//! What can be said of an operator or an expression without running it.

use super::*;
use crate::functions::scalar::OnNull;
use crate::types::arithmetic::Operator;
use crate::types::{Decimal, Type, Value};

impl Op {
    pub(super) fn output(&self) -> Vec<Column> {
        let outputs =
            |calls: &[AggregateCall]| calls.iter().map(|call| call.output).collect::<Vec<_>>();
        let joined = |kind: &JoinKind, left: &Plan, right: &Plan| match kind {
            JoinKind::Mark { mark, .. } => [left.columns(), &[*mark]].concat(),
            JoinKind::Semi | JoinKind::Anti => left.columns().to_vec(),
            _ => [left.columns(), right.columns()].concat(),
        };
        match self {
            Op::Scan(scan) => scan.columns.iter().map(|(_, column)| *column).collect(),
            Op::Shared { columns, .. } => columns.iter().map(|(_, column)| *column).collect(),
            Op::Unnest { input, arrays, position } => {
                let added = arrays.iter().map(|(_, element)| element).chain([position]);
                input.columns().iter().chain(added).copied().collect()
            }
            Op::Series(series) => vec![series.column],
            Op::Values { columns, .. }
            | Op::SetOperation { columns, .. }
            | Op::Recursive(Recursive { columns, .. })
            | Op::LastStep { columns, .. } => columns.clone(),
            Op::Project { items, .. } => items.iter().map(|(column, _)| *column).collect(),
            Op::Filter { input, .. }
            | Op::Sort { input, .. }
            | Op::Limit { input, .. }
            | Op::With { body: input, .. } => input.columns().to_vec(),
            Op::Join(Join { kind, left, right, .. }) => joined(kind, left, right),
            Op::Apply(Apply { kind, left, right, .. }) => match kind {
                ApplyKind::Join(kind) => joined(kind, left, right),
                ApplyKind::Domain => joined(&JoinKind::Inner, left, right),
                ApplyKind::Scalar { output, .. } => [left.columns(), &[*output]].concat(),
            },
            Op::Aggregate { keys, calls, .. } => [keys.clone(), outputs(calls)].concat(),
            Op::ScalarAggregate { calls, .. } => outputs(calls),
            Op::GroupingSets(GroupingSets { keys, set, calls, .. }) => {
                keys.iter().map(|(_, output)| *output).chain([*set]).chain(outputs(calls)).collect()
            }
            Op::Window { input, calls, .. } => input
                .columns()
                .iter()
                .copied()
                .chain(calls.iter().map(WindowCall::output))
                .collect(),
        }
    }

    /// The columns that the operator itself reads, from its inputs or from outside.
    pub fn used_columns(&self) -> ColumnSet {
        let mut used = ColumnSet::default();
        self.for_each_expr(|expr| expr.add_columns_to(&mut used));
        used.extend(self.aggregate_calls().flat_map(AggregateCall::inputs));
        match self {
            Op::Unnest { arrays, .. } => used.extend(arrays.iter().map(|(array, _)| *array)),
            Op::Apply(apply) => used.extend(apply.guard),
            Op::Aggregate { keys, .. } => used.extend(keys.iter().copied()),
            Op::GroupingSets(sets) => used.extend(sets.keys.iter().map(|(input, _)| *input)),
            Op::Recursive(Recursive { start, step, .. }) => {
                used.extend([&start.1[..], &step.1].concat())
            }
            Op::Window { partition, order, calls, .. } => {
                used.extend(calls.iter().flat_map(WindowCall::inputs));
                used.extend(partition.iter().copied().chain(order.iter().map(|key| key.column)))
            }
            Op::Sort { order, .. } | Op::Limit { order, .. } => {
                used.extend(order.iter().map(|key| key.column))
            }
            Op::SetOperation { arms, .. } => {
                used.extend(arms.iter().flat_map(|(_, columns)| columns).copied())
            }
            _ => {}
        }
        used
    }

    /// The rows of the table or series that the operator itself reads.
    pub fn source_rows(&self) -> u64 {
        match self {
            Op::Scan(scan) => scan.rows(),
            Op::Series(series) => series.rows as u64,
            _ => 0,
        }
    }

    pub fn aggregate_calls(&self) -> impl Iterator<Item = &AggregateCall> {
        let (plain, windowed): (&[AggregateCall], &[WindowCall]) = match self {
            Op::Aggregate { calls, .. }
            | Op::ScalarAggregate { calls, .. }
            | Op::GroupingSets(GroupingSets { calls, .. }) => (calls, &[]),
            Op::Window { calls, .. } => (&[], calls),
            _ => (&[], &[]),
        };
        plain.iter().chain(windowed.iter().filter_map(WindowCall::aggregate))
    }

    /// Whether the operator itself, apart from its inputs, can raise an error.
    pub fn raises_errors(&self) -> bool {
        let mut raises = match self {
            Op::Join(Join { kind: JoinKind::Single, .. })
            | Op::Apply(Apply { kind: ApplyKind::Join(JoinKind::Single), .. }) => true,
            Op::Apply(Apply { kind: ApplyKind::Scalar { .. }, right, on, .. }) => {
                !right.matches_at_most_once(on)
            }
            Op::Shared { source, .. } => source.can_fail,
            // It may never end.
            Op::Recursive(_) => true,
            Op::Window { calls, .. }
                if calls.iter().filter_map(WindowCall::own).any(|own| own.function.can_fail) =>
            {
                true
            }
            _ => self.aggregate_calls().any(AggregateCall::can_fail),
        };
        self.for_each_expr(|expr| raises = raises || expr.can_fail());
        raises
    }
}

impl Plan {
    /// Whether at most one of the plan's rows can satisfy `conditions`, for any one value of
    /// the columns that it does not produce.
    pub fn matches_at_most_once(&self, conditions: &[Expr]) -> bool {
        self.is_unique_on(&self.with_fixed_columns(ColumnSet::default(), conditions))
    }

    /// Adds to `fixed` each column that a condition equates with something from outside the plan.
    fn with_fixed_columns(&self, mut fixed: ColumnSet, conditions: &[Expr]) -> ColumnSet {
        for condition in conditions {
            if let Expr::Compare(Comparison::Equal | Comparison::NotDistinct, a, b) = condition {
                for (side, other) in [(a, b), (b, a)] {
                    if !other.columns().intersects(self.produced()) {
                        fixed.extend(side.as_column());
                    }
                }
            }
        }
        fixed
    }

    /// Whether no two rows are alike in all of the `fixed` columns.
    fn is_unique_on(&self, fixed: &ColumnSet) -> bool {
        match self.op() {
            Op::ScalarAggregate { .. } | Op::Limit { count: Some(0 | 1), .. } => true,
            Op::Values { rows, .. } => rows.len() <= 1,
            Op::Aggregate { input, keys, .. } => {
                keys.iter().all(|key| fixed.contains(*key) || input.is_constant(*key))
            }
            Op::Filter { input, conditions } => {
                input.is_unique_on(&input.with_fixed_columns(fixed.clone(), conditions))
            }
            Op::Project { input, items } => {
                let fixed = items.iter().filter(|(column, _)| fixed.contains(*column));
                input.is_unique_on(&fixed.filter_map(|(_, expr)| expr.as_column()).collect())
            }
            Op::Sort { input, .. } | Op::Limit { input, .. } | Op::Window { input, .. } => {
                input.is_unique_on(fixed)
            }
            _ => false,
        }
    }

    /// Whether a filter has left one value in that column.
    fn is_constant(&self, column: Column) -> bool {
        match self.op() {
            Op::Filter { input, conditions } => {
                input.with_fixed_columns(ColumnSet::default(), conditions).contains(column)
            }
            Op::Project { input, .. } => input.is_constant(column),
            _ => false,
        }
    }
}

impl Expr {
    /// Whether some data would make the expression raise an error.
    pub fn can_fail(&self) -> bool {
        self.contains(&mut Expr::raises_errors)
    }

    fn raises_errors(&self) -> bool {
        let may_overflow = |ty: &Type| {
            matches!(ty, Type::Integer | Type::Decimal { precision: Decimal::MAX_PRECISION, .. })
        };
        match self {
            Expr::Arithmetic(Operator::Remainder, ..) => false,
            // Only the least integer divided by -1 overflows.
            Expr::Arithmetic(Operator::Divide, _, divisor, ty) => {
                may_overflow(ty) && divisor.as_value().is_none_or(|v| *v == Value::Integer(-1))
            }
            Expr::Arithmetic(.., ty) => may_overflow(ty),
            Expr::Cast(operand, ty) => operand.ty().cast_can_fail(*ty),
            Expr::Call(function, args, ty) => {
                function.can_fail.on(args.iter().map(Expr::as_argument), *ty)
            }
            Expr::Subquery(Subquery::Scalar(_), plan) => {
                plan.can_fail() || !plan.matches_at_most_once(&[])
            }
            Expr::Subquery(_, plan) => plan.can_fail(),
            _ => false,
        }
    }

    /// Whether the expression is NULL whenever all of the `nulls` columns are.
    pub fn is_null_without(&self, nulls: &ColumnSet) -> bool {
        let null = |expr: &Expr| expr.is_null_without(nulls);
        match self {
            Expr::Column(column) => nulls.contains(*column),
            Expr::Literal(literal) => literal.value.is_null(),
            Expr::Compare(op, left, right) => !op.is_null_safe() && (null(left) || null(right)),
            Expr::Arithmetic(_, left, right, _) => null(left) || null(right),
            Expr::Not(operand) | Expr::Cast(operand, _) | Expr::Held(operand, _) => null(operand),
            Expr::InList(operand, list) => !list.is_empty() && null(operand),
            Expr::Call(function, args, _) => {
                function.on_null == OnNull::Null && args.iter().any(null)
            }
            Expr::And(operands) | Expr::Or(operands) | Expr::Coalesce(operands) => {
                operands.iter().all(null)
            }
            Expr::Case(branches, otherwise) => {
                null(otherwise)
                    && branches.iter().all(|(when, then)| null(then) || when.rejects_nulls(nulls))
            }
            Expr::IsNull(_) | Expr::Let(..) | Expr::Subquery(..) => false,
        }
    }

    /// Whether the condition cannot be true when all of the `nulls` columns are NULL.
    pub fn rejects_nulls(&self, nulls: &ColumnSet) -> bool {
        match self {
            Expr::And(operands) => operands.iter().any(|operand| operand.rejects_nulls(nulls)),
            Expr::Or(operands) => operands.iter().all(|operand| operand.rejects_nulls(nulls)),
            Expr::Not(operand) => match &**operand {
                Expr::IsNull(tested) => tested.is_null_without(nulls),
                other => other.is_null_without(nulls),
            },
            other => other.is_null_without(nulls),
        }
    }
}
