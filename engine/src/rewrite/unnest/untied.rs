//! A level of subquery that only a subquery inside it ties to the outer row, as in "for all".
//!
//! For most pairs of an outer row and a row of that level the inner subquery finds nothing, and
//! the condition then has a value that does not depend on the outer row. So only the pairs for
//! which it finds something, which a join on its equalities gives, need be looked at.

use super::pull_up::pull;
use super::set_operations::count_rows;
use super::{beneath_projections, rewrite_subquery};
use crate::plan::*;
use crate::rewrite::Context;
use crate::rewrite::cross_products::equated_column;
use crate::types::Type;
use crate::types::arithmetic::Operator;

/// With `m` for "the inner subquery finds rows", and `p0` for `p` when it finds none:
///
/// ```text
/// count(s where p)    =>   count(s where p0) - count(s where m, p0) + count(s where m, p)
/// exists(s where p)   =>   count(s where p0) > count(s where m, p0) OR exists(s where m, p)
/// ```
pub fn count_untied_rows_once(plan: &Plan, context: &mut Context) -> Option<Plan> {
    if let Op::ScalarAggregate { input, calls } = plan.op()
        && let [call] = &calls[..]
        && context.is_large
        && *call == count_rows(call.output)
    {
        let parts = split(input, &mut context.names)?;
        let [all, tied, passing] = parts.map(|rows| count(&rows, &mut context.names));
        let sum = |op, a, b| Expr::Arithmetic(op, Box::new(a), Box::new(b), Type::Integer);
        let total = sum(Operator::Add, sum(Operator::Subtract, all, tied), passing);
        return Some(Plan::one_row().project(vec![(call.output, total)]));
    }
    rewrite_subquery(plan, context, |kind, subquery, names| {
        let [all, tied, passing] =
            split(Some(subquery).filter(|_| *kind == Subquery::Exists)?, names)?;
        let untied = Expr::compare(Comparison::Greater, count(&all, names), count(&tied, names));
        Some(Expr::Or(vec![untied, Expr::Subquery(Subquery::Exists, passing)]))
    })
}

fn count(rows: &Plan, names: &mut Names) -> Expr {
    let count = names.column("count", Type::Integer);
    let counted = Op::ScalarAggregate { input: rows.clone(), calls: vec![count_rows(count)] };
    Expr::Subquery(Subquery::Scalar(count), Plan::new(counted))
}

/// The rows of the level where `p0`, where `m` and `p0`, and where `m` and `p`.
fn split(level: &Plan, names: &mut Names) -> Option<[Plan; 3]> {
    let Op::Filter { input, conditions } = beneath_projections(level, None).op() else {
        return None;
    };
    let is_local = |condition: &Expr| condition.columns().is_subset(input.produced());
    let (local, tying): (Vec<Expr>, Vec<Expr>) = conditions.iter().cloned().partition(is_local);
    let (rows, [condition]) = (input.filter(local), &tying[..]) else { return None };
    let mut inner = Vec::new();
    condition.for_each_subquery(&mut |subquery| inner.push(subquery));
    let [inner] = inner[..] else { return None };
    // A bare EXISTS or IN is a join as it is. Copies of what is nested could multiply.
    let is_join = matches!(condition, Expr::Subquery(Subquery::Exists | Subquery::Any(_), _));
    if is_join
        || !rows.outer().is_empty()
        || rows.can_fail()
        || rows.is_nested()
        || inner.is_nested()
    {
        return None;
    }
    let (source, (found, pulled)) = inner.find_map(|part| {
        Some((part, pull(part).filter(|(_, pulled)| !pulled.is_empty() && !part.can_fail())?))
    })?;
    let mut keys = pulled;
    keys.retain(|key| equated_column(key, &found).is_some());
    let reads_level = |key: &Expr| key.columns().intersects(rows.produced());
    if keys.iter().all(reads_level) || !keys.iter().any(reads_level) {
        return None;
    }
    let mut otherwise = condition.clone();
    otherwise.for_each_subquery_mut(&mut |subquery| {
        *subquery =
            subquery.replaced(&mut |part| (part == source).then(|| Plan::no_rows(part.columns())));
    });
    if !is_local(&otherwise) || otherwise.can_fail() {
        return None;
    }
    let finds = Expr::Subquery(Subquery::Exists, found.filter(keys).with_new_ids(&[], names).0);
    let parts =
        [vec![otherwise.clone()], vec![finds.clone(), otherwise], vec![finds, condition.clone()]];
    Some(parts.map(|conditions| rows.filter(conditions).with_new_ids(&[], names).0))
}
