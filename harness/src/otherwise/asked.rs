//! The same query, asked otherwise.

use std::ops::ControlFlow;
use std::sync::{Arc, LazyLock};

use itertools::Itertools;
use regex::{Captures, Regex};
use sqlparser::ast::{BinaryOperator, Expr, Value, visit_expressions_mut};

use super::Drawn;
use super::stored::Words;
use super::template::{fill, lot};
use crate::check::Side;
use crate::engines::{EngineSpec, Statements};
use crate::model::case::{Case, Setup, Table};
use crate::model::features::Feature;
use crate::shrink::names_in;

/// `None` if the query has nothing for one of the way's words.
pub(super) fn ask(
    case: &Case,
    setup: &Arc<Setup>,
    drawn: &Drawn,
    spec: &EngineSpec,
) -> Option<Side> {
    static MARK: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\$(\d+)").expect("the pattern is valid"));
    let query = spec.respell(case.query());
    let parameters = std::cell::LazyCell::new(|| with_parameters(case, spec));
    let is_positional = drawn.way.ask.iter().any(|sql| sql.contains("with ?}"));
    let word = |name: &str| {
        let marked =
            |mark: &str| Some(MARK.replace_all(&parameters.as_ref()?.0, mark).into_owned());
        match name {
            "table" | "integer" | "second" => {
                let named = names_in(&mut case.tree()?.clone());
                let is_read = |table: &&Table| named.contains(&table.name.to_lowercase());
                let read = case.setup.tables.iter().filter(is_read);
                let table = read.min_by_key(|table| lot(drawn.salt, &table.name))?;
                Words { table, spec, salt: drawn.salt }.word(name)
            }
            "query" => Some(query.to_string()),
            "after select" => query.strip_prefix("SELECT ").map(String::from),
            "query with $" => marked("$0"),
            "query with ?1" => marked("?$1"),
            "query with p" => marked("p$1"),
            "query with braces" => marked("{p$1:Int32}"),
            "quoted query with ?" => Some(format!("'{}'", marked("?")?.replace('\'', "''"))),
            _ => {
                let (pattern, (text, values)) = (name.strip_prefix("each ")?, parameters.as_ref()?);
                let numbers = match is_positional {
                    true => MARK
                        .captures_iter(text)
                        .flat_map(|mark: Captures| mark[1].parse())
                        .collect_vec(),
                    false => (1..=values.len()).collect(),
                };
                let item = |number: usize| {
                    let value = values[number - 1];
                    let item =
                        pattern.replace('#', &number.to_string()).replace("@@", &value.to_string());
                    item.replace("^^", &(value + 1).to_string())
                };
                Some(numbers.into_iter().map(item).join(", "))
            }
        }
    };
    let all = |templates: Statements| -> Option<Vec<_>> {
        templates.iter().map(|template| fill(template, drawn.salt, &word)).collect()
    };
    let (mut before, undo) = (all(drawn.way.ask)?, all(drawn.way.undo)?);
    Some(Side { setup: setup.clone(), query: before.pop()?, before, undo })
}

/// The query with `$1`, `$2`… for the small integers that it compares with, and their values.
fn with_parameters(case: &Case, spec: &EngineSpec) -> Option<(String, Vec<i32>)> {
    use BinaryOperator::{Eq, Gt, GtEq, Lt, LtEq, NotEq};
    // Under other values a recursion might never end.
    if case.query().contains(['$', '?']) || case.features().all.contains(Feature::Recursive) {
        return None;
    }
    let (mut query, mut values) = (case.tree()?.clone(), Vec::new());
    _ = visit_expressions_mut(&mut query, |expr| {
        if let Expr::BinaryOp { left, op: Eq | NotEq | Lt | LtEq | Gt | GtEq, right } = expr
            && !matches!(**left, Expr::Value(_))
            && let Expr::Value(constant) = &mut **right
            && let Value::Number(digits, _) = &constant.value
            && let Ok(value) = digits.parse::<i16>().map(i32::from)
        {
            // Equal constants get one parameter, so that a key of GROUP BY is still recognized.
            values.extend((!values.contains(&value)).then_some(value));
            let number = values.iter().take_while(|other| **other != value).count() + 1;
            constant.value = Value::Placeholder(format!("${number}"));
        }
        ControlFlow::<()>::Continue(())
    });
    (!values.is_empty()).then(|| (spec.respell(&query.to_string()).into_owned(), values))
}
