//! A server that speaks MySQL's protocol, such as MariaDB. The sources named here are sections of
//! the MySQL Reference Manual.

use enumset::enum_set;
use recount_engine::doubt::Doubt;
use sqlparser::ast::{
    DataType, Expr, Function, Ident, LimitClause, OrderByExpr, OrderByKind, OrderByOptions,
    OrderBySort, Query, SelectItem, SetExpr, WindowType,
};

use super::ways::mysql as ways;
use crate::engines::Dialect;
use crate::engines::adapters::mysql::Server;
use crate::engines::description::{Client, Description, Off, Preset, Start, Switches};
use crate::engines::spelling::Spelling;
use crate::engines::spelling::rules::{self, Rule, verbatim};

pub const MYSQL: Description = Description {
    name: "mysql",
    starts: &[Start::Prefixed(&["mysql://…", "mariadb://…"], Server::read)],
    preset: Preset {
        of_queries: &[("time_zone", "'+00:00'")],
        of_upkeep: &[("lc_time_names", "en_US")],
    },
    // `||`, double quotes and backslashes as the standard has them ("Server SQL Modes"), and a
    // quotient with more than four digits ("Arithmetic Operators").
    standard_mode: &[
        "SET sql_mode = 'PIPES_AS_CONCAT,ANSI_QUOTES,NO_BACKSLASH_ESCAPES,STRICT_ALL_TABLES,\
         ONLY_FULL_GROUP_BY,NO_UNSIGNED_SUBTRACTION,IGNORE_SPACE', div_precision_increment = 16, \
         autocommit = 1",
    ],
    own_mode: &[
        "SET sql_mode = DEFAULT",
        "SET div_precision_increment = DEFAULT",
        "SET NAMES utf8mb4",
        "ALTER DATABASE CHARACTER SET utf8mb4",
    ],
    dialect: Dialect {
        // Bits are unsigned ("Bit Functions and Operators"), and CONCAT, GREATEST and LEAST are
        // NULL if any argument is. Assignments go from left to right ("UPDATE Statement"), and a
        // FLOAT is shown with six digits.
        settles: enum_set!(
            Doubt::RowNulls
                | Doubt::Backslash
                | Doubt::CaseMapping
                | Doubt::CodePoints
                | Doubt::Collation
                | Doubt::ExactFraction
                | Doubt::FinalNullOrder
                | Doubt::FractionRemainder
                | Doubt::LikeCase
                | Doubt::NativeTypes
                | Doubt::NegativeRemainder
                | Doubt::NullMembership
                | Doubt::NullOrder
                | Doubt::QuotientScale
                | Doubt::ScalarManyRows
                | Doubt::SearchCase
        ),
        parquet: false,
        explain: Some("EXPLAIN FORMAT = JSON"),
        settings: &[
            "SET big_tables = 1",
            "SET optimizer_search_depth = 1",
            "SET join_cache_level = 8",
        ],
        ways: &[super::ways::USUAL, ways::WAYS],
        flips: Some(ways::FLIPS),
        invitation: Some("SELECT CONCAT('USE ', DATABASE())"),
        ..Dialect::UNKNOWN
    },
    spelling: Some(Spelling {
        types,
        rules: &[
            rules::FILTER_AS_CASE,
            Rule::Call(nulls_in_a_window),
            Rule::Rename("LENGTH", "CHAR_LENGTH"),
            Rule::Rename("BOOL_AND", "MIN"),
            Rule::Rename("EVERY", "MIN"),
            Rule::Rename("BOOL_OR", "MAX"),
            // Its own are those of a population ("Aggregate Function Descriptions").
            Rule::Rename("STDDEV", "STDDEV_SAMP"),
            Rule::Rename("VARIANCE", "VAR_SAMP"),
            Rule::Expr(expression),
            Rule::Expr(call),
            Rule::LacksJoins(&["FULL", "SEMI", "ANTI"]),
            rules::VALUES_AS_UNION,
            rules::WITHOUT_MATERIALIZED,
            Rule::Query(nulls_in_a_query),
            Rule::Query(offset_with_a_limit),
            // It would filter each row ("SELECT Statement").
            rules::HAVING_AS_A_GROUP,
        ],
        ..Spelling::OURS
    }),
    errors: None,
    switches: Some(Switches {
        query: None,
        off: Off::Statements(|names| {
            vec![format!("SET optimizer_switch = '{}=off'", names.join("=off,"))]
        }),
    }),
    client: Client::named("mysql"),
    ..Description::UNKNOWN
};

/// A `TEXT` can be no key, and a time has no fraction unless its type says so.
fn types(ty: &DataType) -> Option<String> {
    match ty {
        DataType::Text | DataType::Varchar(None) => Some("VARCHAR(255)".to_owned()),
        DataType::Timestamp(digits, _) => Some(format!("DATETIME({})", digits.unwrap_or(6))),
        DataType::Time(None, _) => Some("TIME(6)".to_owned()),
        _ => None,
    }
}

/// A cast has names of its own for types ("Cast Functions and Operators").
fn expression(expr: &Expr) -> Option<String> {
    match expr {
        Expr::IsNotDistinctFrom(left, right) => Some(format!("(({left}) <=> ({right}))")),
        Expr::IsDistinctFrom(left, right) => Some(format!("(NOT ({left}) <=> ({right}))")),
        Expr::Cast { expr, data_type, .. } => {
            let ty = match data_type {
                DataType::Integer(_)
                | DataType::Int(_)
                | DataType::BigInt(_)
                | DataType::SmallInt(_) => "SIGNED",
                DataType::Text | DataType::Varchar(None) => "CHAR",
                DataType::DoublePrecision => "DOUBLE",
                _ => return None,
            };
            Some(format!("CAST({expr} AS {ty})"))
        }
        _ => None,
    }
}

fn call(expr: &Expr) -> Option<String> {
    let Expr::Function(call) = expr else { return None };
    // It is shown with seven digits ("Mathematical Functions").
    if rules::is_named(call, "PI") {
        return Some("(PI() + 0e0)".to_owned());
    }
    // Over no rows they give a neutral value ("Aggregate Function Descriptions").
    ["BIT_AND", "BIT_OR", "BIT_XOR"].iter().any(|name| rules::is_named(call, name)).then(|| {
        let count = Function { name: Ident::new("COUNT").into(), ..call.clone() };
        format!("CASE WHEN {count} > 0 THEN {call} END")
    })
}

/// NULL is below any value, and no clause can say otherwise ("NULL Values"), so a key
/// that wants otherwise follows a test for NULL. `value_of` gives what the test has to be made on.
fn nulls_by_a_test(keys: &mut Vec<OrderByExpr>, mut value_of: impl FnMut(&Expr) -> Option<String>) {
    for mut key in std::mem::take(keys) {
        let ascends = key.options.sort != Some(OrderBySort::Desc);
        if key.options.nulls_first == Some(ascends) {
            key.options.nulls_first = None;
        }
        if key.options.nulls_first.is_some()
            && let Some(value) = value_of(&key.expr)
            && let Some(nulls_first) = key.options.nulls_first.take()
        {
            let not = if nulls_first { "NOT " } else { "" };
            let expr = verbatim(format!("({value}) IS {not}NULL"));
            keys.push(OrderByExpr { expr, options: OrderByOptions::default(), with_fill: None });
        }
        keys.push(key);
    }
}

fn nulls_in_a_window(call: &mut Function) {
    if let Some(WindowType::WindowSpec(window)) = &mut call.over {
        nulls_by_a_test(&mut window.order_by, |key| Some(key.to_string()));
    }
}

fn nulls_in_a_query(query: &mut Query) {
    let is_plain = matches!(*query.body, SetExpr::Select(_));
    if let (Some(select), Some(order)) = (rules::first_select(&mut query.body), &mut query.order_by)
        && let OrderByKind::Expressions(keys) = &mut order.kind
    {
        nulls_by_a_test(keys, |key| {
            let Some(index) = rules::item_meant_by(key, select) else {
                return (!matches!(key, Expr::Value(_))).then(|| key.to_string());
            };
            match &mut select.projection[index] {
                SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAlias { expr, .. }
                    if is_plain =>
                {
                    Some(expr.to_string())
                }
                item => {
                    if rules::name_of(item).is_none() {
                        rules::name_by_position(item, index);
                    }
                    rules::name_of(item).map(ToString::to_string)
                }
            }
        });
    }
}

/// The manual's own advice ("SELECT Statement").
fn offset_with_a_limit(query: &mut Query) {
    if let Some(LimitClause::LimitOffset { limit: limit @ None, .. }) = &mut query.limit_clause {
        *limit = Some(verbatim(i64::MAX.to_string()));
    }
}

#[cfg(test)]
mod tests {
    use super::MYSQL;

    #[test]
    fn what_it_would_misread_is_spelled_out() {
        for (ours, theirs) in [
            ("SELECT 1 FROM r HAVING true", "SELECT 1 FROM r HAVING (true) AND COUNT(*) >= 0"),
            (
                "SELECT 1 FROM s FULL JOIN t USING(a)",
                "SELECT 1 FROM s AS s FULL JOIN t AS t USING(a)",
            ),
            ("SELECT BIT_OR(a) FROM t", "SELECT CASE WHEN COUNT(a) > 0 THEN BIT_OR(a) END FROM t"),
            ("SELECT STDDEV(a) FROM t", "SELECT STDDEV_SAMP(a) FROM t"),
        ] {
            assert_eq!(MYSQL.spelling.unwrap().statement(ours), theirs);
        }
    }
}
