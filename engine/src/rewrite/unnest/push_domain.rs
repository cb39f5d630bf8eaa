//! The general way's second step: the domain sinks through the subquery, one rule for each kind of
//! operator, until nothing beneath it refers to it. `D ▷ x` below is `Apply Domain`.

use itertools::Itertools;

use super::domain::{Domain, same};
use crate::functions::window::ROW_NUMBER;
use crate::plan::*;
use crate::rewrite::Context;
use crate::types::Type;

/// An operator that looks at one row at a time does not care which binding the row is for.
/// An inner subquery becomes one that refers to its own left side alone.
///
/// ```text
/// D ▷ Filter p x      =>   Filter p (D ▷ x)
/// D ▷ Apply l r       =>   Apply (D ▷ l) r
/// ```
pub fn push_domain_through_row_operator(plan: &Plan, _: &mut Context) -> Option<Plan> {
    let (domain, subquery) = Domain::over(plan)?;
    Some(match subquery.op() {
        Op::Filter { input, conditions } => domain.push(input).filter(conditions.clone()),
        Op::Project { input, items } => domain.push(input).project(
            domain.columns().iter().copied().map(pass).chain(items.iter().cloned()).collect(),
        ),
        Op::Sort { input, .. } | Op::Unnest { input, .. } => {
            subquery.with_children([domain.push(input)])
        }
        Op::Apply(apply) => {
            Plan::new(Op::Apply(Apply { left: domain.push(&apply.left), ..apply.clone() }))
        }
        _ => return None,
    })
}

/// Each binding has its own groups.
///
/// ```text
/// D ▷ Aggregate by [k] x   =>   Aggregate by [D, k] (D ▷ x)
/// ```
pub fn push_domain_through_aggregate(plan: &Plan, _: &mut Context) -> Option<Plan> {
    let (domain, subquery) = Domain::over(plan)?;
    let Op::Aggregate { input, keys, calls } = subquery.op() else { return None };
    Some(domain.push(input).aggregate(domain.and(keys), calls.clone()))
}

/// An ungrouped aggregate gives a row for every binding, also for one without rows.
///
/// ```text
/// D ▷ ScalarAggregate x   =>   D left join (Aggregate by [D] (D ▷ x)), with each count's NULL as 0
/// ```
pub fn push_domain_through_scalar_aggregate(plan: &Plan, context: &mut Context) -> Option<Plan> {
    let (domain, subquery) = Domain::over(plan)?;
    let Op::ScalarAggregate { input, calls } = subquery.op() else { return None };
    let (input, keys) = domain.push_copy(input, &mut context.names);
    let mut items = domain.columns().iter().copied().map(pass).collect_vec();
    let mut calls = calls.clone();
    for call in &mut calls {
        let (output, on_no_rows) = (call.output, call.on_no_rows());
        if on_no_rows.is_null_constant() {
            items.push(pass(output));
        } else {
            // A group's count is never NULL, so here NULL can only mean that there was no group.
            call.output = context.names.copy(output);
            items.push((output, Expr::Coalesce(vec![call.output.into(), on_no_rows])));
        }
    }
    let on = same(domain.columns(), &keys);
    Some(domain.plan().join(JoinKind::Left, &input.aggregate(keys, calls), on).project(items))
}

/// Each binding has its own partitions.
///
/// ```text
/// D ▷ Window partition [k] x   =>   Window partition [D, k] (D ▷ x)
/// ```
pub fn push_domain_through_window(plan: &Plan, _: &mut Context) -> Option<Plan> {
    let (domain, subquery) = Domain::over(plan)?;
    let Op::Window { input, partition, order, calls } = subquery.op() else { return None };
    let (input, partition) = (domain.push(input), domain.and(partition));
    Some(Plan::new(Op::Window { input, partition, order: order.clone(), calls: calls.clone() }))
}

/// LIMIT and OFFSET count within each binding.
///
/// ```text
/// D ▷ Limit n offset m x   =>   Filter m < row <= m + n (Window RowNumber partition [D] (D ▷ x))
/// ```
pub fn push_domain_through_limit(plan: &Plan, context: &mut Context) -> Option<Plan> {
    let (domain, subquery) = Domain::over(plan)?;
    let Op::Limit { input, order, offset, count } = subquery.op() else { return None };
    let row = context.names.column("row", Type::Integer);
    let numbered = Plan::new(Op::Window {
        input: domain.push(input),
        partition: domain.columns().to_vec(),
        order: order.clone(),
        calls: vec![WindowCall::plain(&ROW_NUMBER, row)],
    });
    let bound = |op, rows: u64| {
        Expr::compare(op, row, Expr::literal(i64::try_from(rows).unwrap_or(i64::MAX)))
    };
    let after = (*offset > 0).then(|| bound(Comparison::Greater, *offset));
    let until = count.map(|count| bound(Comparison::LessOrEqual, offset.saturating_add(count)));
    Some(numbered.filter(after.into_iter().chain(until).collect()))
}

/// The domain goes to each side that uses it, and always to a preserved side. If both sides get
/// it, rows match only within a binding.
///
/// ```text
/// D ▷ (l join r)   =>   (D ▷ l) join (D' ▷ r) on D IS NOT DISTINCT FROM D'
/// ```
pub fn push_domain_through_join(plan: &Plan, context: &mut Context) -> Option<Plan> {
    let (domain, subquery) = Domain::over(plan)?;
    let Op::Join(Join { kind, left, right, on }) = subquery.op() else { return None };
    let (left, right, within) = match kind {
        JoinKind::Full => return None,
        _ if !domain.is_used_by(right) => (domain.push(left), right.clone(), Vec::new()),
        JoinKind::Inner if !domain.is_used_by(left) => {
            (left.clone(), domain.push(right), Vec::new())
        }
        _ => {
            let (right, copy) = domain.push_copy(right, &mut context.names);
            (domain.push(left), right, same(domain.columns(), &copy))
        }
    };
    Some(left.join(kind.clone(), &right, [within, on.clone()].concat()))
}

/// Both sides of a full join are preserved, so both get the domain, and a row's binding comes from
/// whichever side it has.
///
/// ```text
/// D ▷ (l full join r)   =>   Project [coalesce(D', D'') AS D] ((D' ▷ l) full join (D'' ▷ r))
/// ```
pub fn push_domain_through_full_join(plan: &Plan, context: &mut Context) -> Option<Plan> {
    let (domain, subquery) = Domain::over(plan)?;
    let Op::Join(Join { kind: JoinKind::Full, left, right, on }) = subquery.op() else {
        return None;
    };
    let [(left, from_left), (right, from_right)] =
        [left, right].map(|side| domain.push_copy(side, &mut context.names));
    let renamed = domain.renamed_to(&from_left);
    let on = same(&from_left, &from_right)
        .into_iter()
        .chain(on.iter().map(|condition| condition.substituted(&renamed)));
    let joined = left.join(JoinKind::Full, &right, on.collect());
    let either = from_left
        .into_iter()
        .zip(from_right)
        .map(|(a, b)| Expr::Coalesce(vec![a.into(), b.into()]));
    Some(joined.extend(domain.columns().iter().copied().zip(either).collect()))
}

/// Every arm gets the domain, whether it uses it or not, so that rows meet only within a binding.
///
/// ```text
/// D ▷ (a except b)   =>   (D ▷ a) except (D ▷ b)
/// ```
pub fn push_domain_through_set_operation(plan: &Plan, context: &mut Context) -> Option<Plan> {
    let (domain, subquery) = Domain::over(plan)?;
    let Op::SetOperation { op, all, arms, columns } = subquery.op() else { return None };
    let arm = |(arm, own): &(Plan, Vec<Column>)| {
        let (arm, copy) = domain.push_copy(arm, &mut context.names);
        (arm, [&copy[..], own].concat())
    };
    let arms = arms.iter().map(arm).collect();
    Some(Plan::new(Op::SetOperation { op: *op, all: *all, arms, columns: domain.and(columns) }))
}

/// Each row carries its binding from step to step. A step's domain is the bindings that still have
/// rows, so that it runs for none whose recursion has ended.
///
/// ```text
/// D ▷ Recursive start step(last)   =>   Recursive (D ▷ start) (D' ▷ step(last where binding is D'))
///                                       with D' = Distinct [binding] of last
/// ```
pub fn push_domain_through_recursion(plan: &Plan, context: &mut Context) -> Option<Plan> {
    let (domain, subquery) = Domain::over(plan)?;
    let Op::Recursive(Recursive { id, all, start, step, columns }) = subquery.op() else {
        return None;
    };
    let names = &mut context.names;
    let (first, from_start) = domain.push_copy(&start.0, names);
    let carried = [columns, domain.columns()].concat();
    // A read of the latest rows that starts with those columns, and its columns for the binding.
    let mut read = |own: &[Column]| {
        let more = carried[own.len()..].iter().map(|column| names.copy(*column));
        let all = own.iter().copied().chain(more).collect_vec();
        (all[columns.len()..].to_vec(), Plan::new(Op::LastStep { id: *id, columns: all }))
    };
    let (live, latest) = read(&[]);
    let next = step.0.substitute_outer(&domain.renamed_to(&live)).replaced(&mut |part| {
        let Op::LastStep { id: own, columns: wanted } = part.op() else { return None };
        (own == id).then(|| {
            let (binding, rows) = read(wanted);
            rows.filter(same(&binding, &live))
        })
    });
    let next = latest.distinct(live.clone()).apply(ApplyKind::Domain, &next, Vec::new());
    Some(Plan::new(Op::Recursive(Recursive {
        id: *id,
        all: *all,
        start: (first, [&start.1[..], &from_start].concat()),
        step: (next, [&step.1[..], &live].concat()),
        columns: carried,
    })))
}
