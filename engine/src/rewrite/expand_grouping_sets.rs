use std::sync::Arc;

use itertools::Itertools;

use super::Context;
use crate::functions::aggregate::Order;
use crate::plan::{AggregateCall, Expr, GroupingSets, JoinKind, Op, Plan};
use crate::types::{Type, Value};

/// Grouping sets are one aggregate over a copy of each row for each set.
///
/// ```text
///                      Aggregate by [set, keys]
/// GroupingSets    =>   +- Project [each key, or NULL if the set lacks it]
/// +- input                +- Join Left
///                            :- Values [set]
///                            +- input
/// ```
///
/// An empty set gives a row even from none. So the join is a left join, whose filler row is kept
/// for the empty sets and counts in no aggregate.
///
/// The executor is quicker, by merging states. A large query is left to it if the sets need no
/// unnesting and the order of their rows does not matter.
pub fn expand_grouping_sets(plan: &Plan, context: &mut Context) -> Option<Plan> {
    let Op::GroupingSets(GroupingSets { input, keys, sets, set, calls }) = plan.op() else {
        return None;
    };
    let merges = |call: &AggregateCall| call.function.order == Order::Ignored;
    if context.is_large && plan.outer().is_empty() && calls.iter().all(merges) {
        return None;
    }
    let names = &mut context.names;
    let rows: Arc<[_]> =
        (0..sets.len()).map(|number| vec![Value::Integer(number as i64)]).collect();
    let numbers = Plan::new(Op::Values { columns: vec![*set], rows });
    let in_sets = |test: &dyn Fn(&Vec<usize>) -> bool| {
        let numbers = sets.iter().positions(test).map(|number| Expr::literal(number as i64));
        Expr::InList(Box::new((*set).into()), numbers.collect())
    };
    let real = names.column("real", Type::Boolean);
    let copies = numbers
        .join(JoinKind::Left, &input.extend(vec![(real, Expr::literal(true))]), Vec::new())
        .filter(vec![Expr::Or(vec![real.into(), in_sets(&Vec::is_empty)])]);
    let key = |(at, (input, output)): (usize, &(_, _))| {
        (*output, Expr::Column(*input).only_if(in_sets(&|set| set.contains(&at))))
    };
    let expanded = copies.extend(keys.iter().enumerate().map(key).collect());
    // A filter of the call's own is NULL in the filler row, like every input column.
    let calls = calls
        .iter()
        .map(|call| AggregateCall { filter: call.filter.or(Some(real)), ..call.clone() });
    Some(
        expanded.aggregate(
            keys.iter().map(|(_, output)| *output).chain([*set]).collect(),
            calls.collect(),
        ),
    )
}
