//! An aggregate that is correlated by an inequality, without pairing each binding with each row.

use itertools::Itertools;

use super::domain::Domain;
use super::pull_up::{pull, widen_sum};
use crate::functions::aggregate::Order;
use crate::plan::*;
use crate::rewrite::Context;
use crate::types::Type;

/// The rows below a bound are those before it in their order. So the bindings are sorted in among
/// the rows, and each takes the running aggregate where it stands.
///
/// ```text
/// D ▷ ScalarAggregate              Filter the bindings
///     +- Filter k = j, b < a  =>   +- Window partition [k] order [b], from the first row
///        +- x                         +- x union all D, with j as k and a as b
/// ```
pub fn aggregate_up_to_each_binding(plan: &Plan, context: &mut Context) -> Option<Plan> {
    let (domain, subquery) = Domain::over(plan).filter(|_| context.is_large)?;
    let Op::ScalarAggregate { input, calls } = subquery.op() else { return None };
    let (rows, pulled) = pull(input).filter(|_| !input.can_fail())?;
    let links = pulled.iter().map(|condition| link(condition, &rows, domain.plan()));
    let (keys, bounds): (Vec<_>, Vec<_>) =
        links.collect::<Option<Vec<_>>>()?.into_iter().partition(|(op, _)| op.is_equality());
    let [(op, _)] = bounds[..] else { return None };

    let names = &mut context.names;
    let mut calls = calls.clone();
    // The rows have running sums too, which need not fit.
    let results = calls.iter_mut().map(|call| (call.output, widen_sum(call, names))).collect_vec();
    let slides = |call: &AggregateCall| {
        call.function.order == Order::Ignored
            && !call.can_fail()
            && !call.accumulator().keeps_rows()
    };
    if !calls.iter().all(slides) {
        return None;
    }

    // Each column of the union, with its value in a row and in a binding.
    let is_row = names.column("is_row", Type::Boolean);
    let mut columns = vec![(is_row, [true, false].map(Expr::literal))];
    let mut present = Vec::new();
    for (op, operands) in bounds.into_iter().chain(keys) {
        present.extend((!op.is_null_safe()).then(|| !Expr::is_null(operands[0].clone())));
        columns.push((names.column("key", operands[0].ty()), operands));
    }
    let (bound, partition) = (columns[1].0, columns[2..].iter().map(|(key, _)| *key).collect());
    let inputs = calls.iter().flat_map(AggregateCall::inputs).unique();
    columns.extend(inputs.map(|own| (own, [own.into(), Expr::null(own.ty)])));
    columns.extend(domain.columns().iter().map(|own| (*own, [Expr::null(own.ty), (*own).into()])));
    let arm = |(side, arm): (usize, Plan)| {
        let items = columns.iter().map(|(own, values)| (names.copy(*own), values[side].clone()));
        let arm = arm.project(items.collect());
        (arm.clone(), arm.columns().to_vec())
    };
    let arms =
        [rows.filter(present), domain.plan().clone()].into_iter().enumerate().map(arm).collect();
    let columns = columns.into_iter().map(|(column, _)| column).collect();
    let input = Plan::new(Op::SetOperation { op: SetOperator::Union, all: true, arms, columns });

    // A binding whose bound is NULL comes before all rows, and one that takes its equals after them.
    let key = |column, descending| SortKey { column, descending, stated_nulls_first: Some(true) };
    let order = vec![
        key(bound, op.holds(std::cmp::Ordering::Greater)),
        key(is_row, op.holds(std::cmp::Ordering::Equal)),
    ];
    let running = |call: AggregateCall| WindowCall {
        function: WindowFunction::Aggregate(AggregateCall {
            filter: call.filter.or(Some(is_row)),
            ..call
        }),
        frame: Frame { start: Bound::Unbounded, end: Bound::Rows(0), exclude: Exclude::NoOthers },
    };
    let calls = calls.into_iter().map(running).collect();
    let bindings =
        Plan::new(Op::Window { input, partition, order, calls }).filter(vec![!Expr::from(is_row)]);
    Some(bindings.project(domain.columns().iter().copied().map(pass).chain(results).collect()))
}

/// An equality or an inequality of something from the rows with something from the bindings.
fn link(condition: &Expr, rows: &Plan, bindings: &Plan) -> Option<(Comparison, [Expr; 2])> {
    let Expr::Compare(op, a, b) = condition else { return None };
    let reads = |expr: &Expr, plan: &Plan| expr.columns().is_subset(plan.produced());
    let (op, a, b) = [(*op, a, b), (op.flipped(), b, a)]
        .into_iter()
        .find(|(_, a, b)| reads(a, rows) && reads(b, bindings))?;
    let differs = matches!(op, Comparison::NotEqual | Comparison::Distinct);
    (!differs).then(|| (op, [(**a).clone(), (**b).clone()]))
}
