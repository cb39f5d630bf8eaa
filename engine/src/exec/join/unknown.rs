//! When the test of a mark join is NULL, said in conditions that a hash table can search.

use itertools::Itertools;

use super::condition::across;
use crate::plan::{Comparison, Expr, Join};

/// The widest row value for which each placing of NULLs gets a table: there are 3^n - 1.
const MAX_HASHED_WIDTH: usize = 3;

/// Lists of conjuncts. A pair of rows satisfies one of them exactly if `test` is NULL for it.
pub fn cases(test: &Expr, join: &Join) -> Vec<Vec<Expr>> {
    let is_null = |expr: &Expr| Expr::is_null(expr.clone());
    let parts = match test {
        Expr::And(parts) | Expr::Or(parts) => parts,
        single => std::slice::from_ref(single),
    };
    let strict = |part| across(part, join).filter(|(op, _)| !op.is_null_safe());
    let Some(comparisons) = parts.iter().map(strict).collect::<Option<Vec<_>>>() else {
        return vec![vec![is_null(test)]];
    };
    let operands = comparisons.iter().flat_map(|(_, operands)| *operands);
    // The test is NULL if no comparison decides it and some operand is NULL.
    let undecided = |op: Comparison| if matches!(test, Expr::Or(_)) { op.negated() } else { op };
    let all_equalities = comparisons.iter().all(|(op, _)| undecided(*op) == Comparison::Equal);
    match parts.len() {
        1 => operands.map(|operand| vec![is_null(operand)]).collect(),
        2..=MAX_HASHED_WIDTH if all_equalities => {
            let ways = comparisons.iter().map(|&(_, [a, b])| {
                [Expr::compare(Comparison::Equal, a.clone(), b.clone()), is_null(a), is_null(b)]
            });
            // The first has every column equal, and so no NULL.
            ways.multi_cartesian_product().skip(1).collect()
        }
        _ => operands.map(|operand| vec![is_null(operand), is_null(test)]).collect(),
    }
}
