//! Equalities under OR, said in conditions that a hash table can search.

use super::condition::is_key;
use crate::plan::{Comparison, Expr, Join};

/// Each branch takes a table, and is tested on the pairs of all later ones.
const MAX_BRANCHES: usize = 8;

/// Lists of conjuncts. A pair of rows satisfies one of them exactly if it satisfies the join's
/// condition, and only one if the join gives pairs.
pub fn of(join: &Join) -> Vec<Vec<Expr>> {
    let keyed = |(at, condition): (usize, &Expr)| Some((at, keyed_branches(condition, join)?));
    let found = match join.on.iter().any(|condition| is_key(condition, join)) {
        true => None,
        false => join.on.iter().enumerate().find_map(keyed),
    };
    let Some((at, branches)) = found else { return vec![join.on.clone()] };
    let is_untrue =
        |branch: &Expr| Expr::compare(Comparison::Distinct, branch.clone(), Expr::literal(true));
    let alternative = |(number, branch): (usize, &Expr)| {
        let earlier = branches[..number].iter().filter(|_| join.kind.keeps_right()).map(is_untrue);
        let mut on = join.on.clone();
        on.splice(at..=at, branch.clone().into_conjuncts().into_iter().chain(earlier));
        on
    };
    branches.iter().enumerate().map(alternative).collect()
}

fn keyed_branches(condition: &Expr, join: &Join) -> Option<Vec<Expr>> {
    let branches =
        Some(branches(condition)).filter(|all| (1..=MAX_BRANCHES).contains(&all.len()))?;
    let has_key =
        |branch: &Expr| branch.clone().into_conjuncts().iter().any(|part| is_key(part, join));
    (!condition.can_fail() && branches.iter().all(has_key)).then_some(branches)
}

fn branches(condition: &Expr) -> Vec<Expr> {
    match condition {
        Expr::Or(operands) => operands.iter().flat_map(branches).collect(),
        Expr::InList(value, list) if list.len() <= MAX_BRANCHES => {
            let equal =
                |item: &Expr| Expr::compare(Comparison::Equal, (**value).clone(), item.clone());
            list.iter().map(equal).collect()
        }
        other => vec![other.clone()],
    }
}
