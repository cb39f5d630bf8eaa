//! The settings of a file. Those of DuckDB that bear on answers are followed.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use itertools::Itertools;
use recount_engine::internals;
use regex::Regex;
use sqlparser::ast::{
    Expr, FunctionArgumentClause, FunctionArguments, NamedWindowExpr, OrderByExpr, OrderByKind,
    Statement, WindowType,
};

use crate::shrink::walk::{self, Step};
use crate::slt;

/// The settings that choose a plan, a check or an output, in any engine.
static HARMLESS: LazyLock<Regex> = LazyLock::new(|| {
    let words = "verif|debug|thread|parallel|optimizer|profil|explain|progress|memory|threshold|\
        checkpoint|compress|external|temp_dir|_joins?|insertion_order|wal_|logging|partitions|\
        batch_size|pushdown|materializ|statistics";
    Regex::new(words).expect("the pattern is valid")
});

pub struct Settings {
    is_duckdb: bool,
    nulls_first: bool,
    /// Whether a scalar subquery with several rows gives one of them.
    pub takes_any_row: bool,
    /// The names of those that are set, and may change an answer.
    unknown: BTreeSet<String>,
}

impl Settings {
    pub fn new(is_duckdb: bool) -> Self {
        Self { is_duckdb, nulls_first: false, takes_any_row: false, unknown: BTreeSet::new() }
    }

    pub fn set(&mut self, sql: &str) {
        let is_filler =
            |word: &String| ["session", "global", "local", "to"].contains(&word.as_str());
        let words = slt::words(sql).filter(|word| !is_filler(word)).collect_vec();
        let [verb, name, value @ ..] = &words[..] else { return };
        let value = if verb == "reset" { "default".to_owned() } else { value.join("_") };
        self.unknown.remove(name);
        match (name.as_str(), value.as_str()) {
            ("default_null_order" | "null_order", "nulls_first" | "nulls_last" | "default")
                if self.is_duckdb =>
            {
                self.nulls_first = value == "nulls_first";
            }
            ("scalar_subquery_error_on_multiple_rows", _) => {
                self.takes_any_row = !["true", "default"].contains(&value.as_str());
            }
            (_, "default") => {}
            _ if HARMLESS.is_match(&words[1..words.len().min(3)].join(".")) => {}
            _ => drop(self.unknown.insert(name.clone())),
        }
    }

    /// The query with what the settings imply written into it. An error says why that cannot be.
    pub fn spelled_out(&self, sql: &str) -> Result<String, String> {
        if let Some(name) = self.unknown.first() {
            return Err(format!("the answer may depend on the setting {name}"));
        }
        let Statement::Query(mut query) =
            internals::parse(sql).map_err(|e| e.message().to_owned())?
        else {
            return Err("it is no SELECT".to_owned());
        };
        if !self.is_duckdb {
            return Ok(sql.to_owned());
        }
        let place = |keys: &mut [OrderByExpr]| {
            keys.iter_mut()
                .for_each(|key| _ = key.options.nulls_first.get_or_insert(self.nulls_first));
        };
        walk::walk(&mut *query, |step| match step {
            Step::Query(query) => match query.order_by.as_mut().map(|order| &mut order.kind) {
                Some(OrderByKind::Expressions(keys)) => place(keys),
                Some(OrderByKind::All(all)) => _ = all.nulls_first.get_or_insert(self.nulls_first),
                None => {}
            },
            Step::Select(select) => {
                for window in &mut select.named_window {
                    if let NamedWindowExpr::WindowSpec(window) = &mut window.1 {
                        place(&mut window.order_by);
                    }
                }
            }
            Step::Expr(Expr::Function(call)) => {
                if let Some(WindowType::WindowSpec(window)) = &mut call.over {
                    place(&mut window.order_by);
                }
                if let FunctionArguments::List(arguments) = &mut call.args {
                    for clause in &mut arguments.clauses {
                        if let FunctionArgumentClause::OrderBy(keys) = clause {
                            place(keys);
                        }
                    }
                }
            }
            _ => {}
        });
        Ok(query.to_string())
    }
}
