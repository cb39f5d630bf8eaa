//! What our engine accepts and PostgreSQL refuses, or engines read in different ways. A step may
//! not bring it in, so that a finding can be checked on any engine that ran the original.

use sqlparser::ast::{BinaryOperator as Op, Expr, Query, SetExpr, UnaryOperator, Value};

use super::query::sort_keys;
use super::select::group_keys;
use super::walk::{Step, walk};
use crate::model::syntax;

/// How many parts of the query are not portable.
pub(super) fn lapses(query: &mut Query) -> usize {
    let mut found = 0;
    walk(query, |step| {
        found += match step {
            Step::Expr(expr) => usize::from(is_unportable(expr)),
            Step::Select(select) => {
                let items = select.projection.iter().filter_map(syntax::item_expr);
                let untyped = items.filter(|item| is_untyped(item)).count();
                let keys = group_keys(select).into_iter().flatten();
                untyped + keys.filter(|key| is_truth_value(key)).count()
            }
            Step::Query(query) => {
                let untyped = untyped_columns(&query.body);
                let keys = sort_keys(query).into_iter().flatten();
                untyped + keys.filter(|key| is_truth_value(&key.expr)).count()
            }
            _ => 0,
        };
    });
    found
}

fn is_unportable(expr: &Expr) -> bool {
    match expr {
        // A number there is a position to some engines, and a constant to others.
        Expr::Rollup(sets) | Expr::Cube(sets) | Expr::GroupingSets(sets) => {
            sets.iter().flatten().any(|key| matches!(key, Expr::Value(_)))
        }
        Expr::Function(call) if syntax::is_aggregate(call) => {
            let is_extreme = syntax::is_named(call, &["MIN", "MAX"]);
            syntax::arguments(call).any(|arg| is_untyped(arg) || is_extreme && is_condition(arg))
        }
        _ => false,
    }
}

/// How many columns of VALUES hold nothing but NULLs without a type.
fn untyped_columns(body: &SetExpr) -> usize {
    let SetExpr::Values(values) = body else { return 0 };
    let width = values.rows.first().map_or(0, |row| row.content.len());
    let column = |at: usize| values.rows.iter().filter_map(move |row| row.content.get(at));
    (0..width).filter(|at| column(*at).all(is_untyped)).count()
}

/// A NULL that PostgreSQL takes for text, if nothing beside it gives it a type.
fn is_untyped(expr: &Expr) -> bool {
    match expr {
        Expr::Value(constant) => constant.value == Value::Null,
        Expr::Case { conditions, else_result, .. } => {
            conditions.iter().map(|when| &when.result).chain(else_result.as_deref()).all(is_untyped)
        }
        _ => false,
    }
}

fn is_truth_value(expr: &Expr) -> bool {
    matches!(expr, Expr::Value(constant) if matches!(constant.value, Value::Boolean(_)))
}

pub(super) fn is_condition(expr: &Expr) -> bool {
    match expr {
        Expr::BinaryOp { op, .. } => matches!(
            op,
            Op::Eq | Op::NotEq | Op::Lt | Op::LtEq | Op::Gt | Op::GtEq | Op::And | Op::Or
        ),
        Expr::UnaryOp { op, .. } => *op == UnaryOperator::Not,
        Expr::Exists { .. } | Expr::In { .. } | Expr::AnyOp { .. } | Expr::AllOp { .. } => true,
        Expr::IsNull(_) | Expr::IsNotNull(_) | Expr::Between { .. } | Expr::Like { .. } => true,
        Expr::IsDistinctFrom(..) | Expr::IsNotDistinctFrom(..) => true,
        _ => is_truth_value(expr),
    }
}

#[cfg(test)]
mod tests {
    use crate::model::case::Case;
    use crate::shrink::{Extent, Shrinker};

    fn candidates(sql: &str) -> Vec<String> {
        let case = Case::new(Default::default(), sql.to_owned()).unwrap();
        let mut shrinker = Shrinker::new(case, Extent::Shape);
        std::iter::from_fn(|| shrinker.propose()).map(|case| case.query().to_owned()).collect()
    }

    #[test]
    fn no_step_brings_in_what_postgres_refuses() {
        for (sql, refused) in [
            ("SELECT 1 FROM r WHERE a IN (SELECT CAST(NULL AS INTEGER) FROM s)", "SELECT NULL"),
            ("SELECT b FROM (VALUES (1, CAST(NULL AS INTEGER))) AS d (a, b)", "(1, NULL)"),
            ("SELECT SUM(CAST(NULL AS INTEGER)) FROM r", "SUM(NULL)"),
            ("SELECT CASE WHEN a = 1 THEN NULL ELSE 2 END FROM r", "THEN NULL END"),
            ("SELECT MIN(CAST(a = 1 AS INTEGER)) FROM r", "MIN(a = 1)"),
            ("SELECT MAX(a + 100) FROM r", "MAX(true)"),
            ("SELECT a FROM r GROUP BY ROLLUP (a + 100)", "ROLLUP (1)"),
            ("SELECT a FROM r GROUP BY a + 100 ORDER BY a + 100", "BY true"),
        ] {
            let candidates = candidates(sql);
            assert!(!candidates.is_empty(), "{sql}");
            assert_eq!(candidates.iter().find(|sql| sql.contains(refused)), None);
        }
    }

    #[test]
    fn a_query_that_has_it_already_still_shrinks() {
        let candidates = candidates("SELECT NULL FROM r WHERE a = 1 GROUP BY ROLLUP (1)");
        assert!(candidates.contains(&"SELECT NULL FROM r GROUP BY ROLLUP (1)".to_owned()));
    }
}
