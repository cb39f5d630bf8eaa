//! Conditions that follow from others, and can go nearer to the scans than those can.

use itertools::Itertools;

use super::Context;
use super::push_down_filters::push_down_filters;
use crate::limits::with_stack;
use crate::plan::{Column, ColumnSet, Expr, Join, JoinKind, Op, Plan};

/// If each branch of an OR restricts a column, the column passes one of those restrictions.
///
/// ```text
/// Filter (a = 1 AND p) OR (a = 2 AND q)    =>    Filter a = 1 OR a = 2, (a = 1 AND p) OR …
/// ```
pub fn infer_filters_from_or(plan: &Plan, context: &mut Context) -> Option<Plan> {
    everywhere(plan, context, &|part| {
        let (Op::Filter { conditions, .. } | Op::Join(Join { on: conditions, .. })) = part.op()
        else {
            return None;
        };
        let mut inferred = Vec::new();
        for condition in conditions.iter().filter(|condition| only_column(condition).is_none()) {
            if let Expr::Or(branches) = condition {
                inferred.extend(implied(branches.iter().cloned().map(Expr::into_conjuncts)));
            }
        }
        (!inferred.is_empty()).then(|| {
            part.edited(|op| {
                if let Op::Filter { conditions, .. } | Op::Join(Join { on: conditions, .. }) = op {
                    conditions.splice(..0, inferred);
                }
            })
        })
    })
}

/// Shared rows that no reader keeps need not be made.
///
/// ```text
/// With w                           With w
/// :- definition               =>   :- Filter a = 1 OR a = 2 over definition
/// +- Filter a = 1 over w, …        +- Filter a = 1 over w, …
///    Filter a = 2 over w              Filter a = 2 over w
/// ```
pub fn filter_shared_rows(plan: &Plan, context: &mut Context) -> Option<Plan> {
    everywhere(plan, context, &|part| {
        let Op::With { id, definition, body } = part.op() else { return None };
        let (mut reads, mut filters) = (0, Vec::new());
        body.for_each_operator(|reader| match reader.op() {
            Op::Shared { id: read, .. } => reads += usize::from(read == id),
            Op::Filter { input, conditions } => {
                if let Op::Shared { id: read, columns, .. } = input.op()
                    && read == id
                {
                    let renamed = columns.iter().map(|(from, own)| (*own, (*from).into()));
                    let renamed = renamed.collect_vec();
                    filters.push(conditions.iter().map(|it| it.substituted(&renamed)).collect());
                }
            }
            _ => {}
        });
        let inferred = if reads == filters.len() { implied(filters) } else { Vec::new() };
        (!inferred.is_empty()).then(|| part.with_children([definition.filter(inferred)]))
    })
}

/// A comparison of a join's key with constants holds of the key's partner too.
///
/// ```text
/// Filter a < 5                 Join on a = b, b < 5
/// +- Join on a = b       =>    :- Filter a < 5
/// ```
pub fn infer_filters_across_keys(plan: &Plan, context: &mut Context) -> Option<Plan> {
    let Op::Filter { input, conditions } = plan.op() else { return None };
    let Op::Join(Join { kind, left, right, on }) = input.op() else { return None };
    let is_inner = *kind == JoinKind::Inner;
    if !context.is_large || *kind == JoinKind::Full {
        return None;
    }
    let is_left = |column: Column| left.produced().contains(column);
    let keys = on.iter().chain(conditions.iter().filter(|_| is_inner)).filter_map(Expr::equated);
    let keys = keys
        .filter_map(|[a, b]| a.as_column().zip(b.as_column()))
        .flat_map(|(a, b)| [(a, b), (b, a)]);
    let keys =
        keys.filter(|(from, to)| is_left(*from) != is_left(*to) && (is_inner || is_left(*from)));
    let mut inferred = on.clone();
    for (from, to) in keys {
        for condition in conditions.iter().filter(|it| compared_with_constants(it) == Some(from)) {
            let new = condition.substituted(&[(from, to.into())]);
            if !inferred.contains(&new) && (!is_inner || !conditions.contains(&new)) {
                inferred.push(new);
            }
        }
    }
    let join = (inferred.len() > on.len()).then(|| left.join(kind.clone(), right, inferred))?;
    // Once it is beneath the join, the comparison cannot set this off again.
    push_down_filters(&join.filter(conditions.clone()), context)
}

fn compared_with_constants(condition: &Expr) -> Option<Column> {
    match condition {
        Expr::Compare(_, a, b) => {
            b.as_value().and(a.as_column()).or(a.as_value().and(b.as_column()))
        }
        Expr::InList(tested, list) if list.iter().all(|item| item.as_value().is_some()) => {
            tested.as_column()
        }
        _ => None,
    }
}

/// Applies a rule once to each operator of a large query.
fn everywhere(
    plan: &Plan,
    context: &Context,
    rule: &dyn Fn(&Plan) -> Option<Plan>,
) -> Option<Plan> {
    fn walk(plan: &Plan, rule: &dyn Fn(&Plan) -> Option<Plan>) -> Plan {
        let plan = plan.map_children(|child| with_stack(0, || walk(child, rule)));
        rule(&plan).unwrap_or(plan)
    }
    (context.is_large && !plan.is_nested()).then(|| walk(plan, rule)).filter(|new| new != plan)
}

/// Conditions on one column each that hold wherever all the conjuncts of some branch do.
fn implied(branches: impl IntoIterator<Item = Vec<Expr>>) -> Vec<Expr> {
    let by_column = |conjuncts: Vec<Expr>| {
        let safe = conjuncts.into_iter().filter(|conjunct| !conjunct.can_fail());
        safe.filter_map(|conjunct| Some((only_column(&conjunct)?, conjunct))).collect_vec()
    };
    let branches = branches.into_iter().map(by_column).collect_vec();
    let restriction = |column: Column| {
        let mut options = Vec::new();
        for branch in &branches {
            let own = branch.iter().filter(|(own, _)| *own == column).map(|(_, it)| it.clone());
            options.push(Expr::all(Some(own.collect_vec()).filter(|own| !own.is_empty())?));
        }
        options.dedup();
        Some(Expr::any(options))
    };
    let columns = branches.first().into_iter().flatten().map(|(column, _)| *column).unique();
    columns.filter_map(restriction).collect()
}

fn only_column(expr: &Expr) -> Option<Column> {
    let mut first = None;
    expr.contains(&mut |part| {
        first = part.as_column();
        first.is_some()
    });
    first.filter(|first| expr.columns().is_subset(&ColumnSet::from_iter([*first])))
}
