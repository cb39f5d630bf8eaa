//! ClickHouse, through chdb. The sources named here are pages of clickhouse.com/docs.

use enumset::enum_set;
use itertools::Itertools;
use recount_engine::doubt::Doubt;
use sqlparser::ast::{
    ColumnOption, ColumnOptionDef, CreateTable, CreateTableOptions, DataType, DateTimeField, Expr,
    Function, NullTreatment, OrderByKind, Query, SetExpr,
};

use super::ways::clickhouse as ways;
use crate::engines::Dialect;
use crate::engines::adapters::python::{Package, Releases};
use crate::engines::description::{Client, Description, Off, Preset, Start, Switches};
use crate::engines::error_classes::ErrorClasses;
use crate::engines::spelling::Spelling;
use crate::engines::spelling::rules::{self, Rule, verbatim};

pub const CLICKHOUSE: Description = Description {
    name: "clickhouse",
    starts: &[Start::Package(Package {
        name: "chdb",
        driver: include_str!("../../../../drivers/clickhouse_driver.py"),
        releases: Releases::WheelsAround { core: "chdb-core", version: "26.12.0" },
    })],
    preset: PRESET,
    // Without each of these it departs from the standard on purpose (`system.settings`).
    standard_mode: &[
        "SET join_use_nulls = 1, group_by_use_nulls = 1, aggregate_functions_null_for_empty = 1, \
         cast_keep_nullable = 1, insert_null_as_default = 0, input_format_null_as_default = 0, \
         prefer_column_name_to_alias = 1, joined_subquery_requires_alias = 0, \
         union_default_mode = 'DISTINCT', intersect_default_mode = 'DISTINCT', \
         except_default_mode = 'DISTINCT', use_variant_as_common_type = 0",
        // The quickest kind of table, and no secondary index. `settings` tries the usual kind.
        "SET default_table_engine = 'Memory', create_table_empty_primary_key_by_default = 1, \
         allow_create_index_without_type = 1, create_index_ignore_unique = 1",
    ],
    dialect: Dialect {
        // Not `NullMembership`: IN takes no NULL into its set ("IN Operators", NULL Processing).
        // `length` counts bytes, and `lower` knows only ASCII (their entries in `system.functions`).
        // `instr` overlooks case, and a quotient has its dividend's scale ("Decimal").
        settles: enum_set!(
            Doubt::AssignmentOrder
                | Doubt::Collation
                | Doubt::LikeCase
                | Doubt::NativeTypes
                | Doubt::NegativeRemainder
                | Doubt::NullArgument
                | Doubt::ScalarManyRows
                | Doubt::SeventhDigit
        ),
        parquet: false,
        explain: Some("EXPLAIN"),
        optimizer_off: &["SET query_plan_enable_optimizations = 0"],
        settings: &[
            "SET default_table_engine = 'MergeTree'",
            "SET max_block_size = 1",
            "SET max_threads = 4",
            "SET group_by_two_level_threshold = 1",
            "SET join_algorithm = 'grace_hash,hash'",
            "SET query_plan_join_swap_table = true",
            "SET correlated_subqueries_default_join_kind = 'left'",
        ],
        ways: &[ways::WAYS],
        flips: Some(ways::FLIPS),
        ..Dialect::UNKNOWN
    },
    spelling: Some(Spelling {
        backslash_escapes: true,
        types,
        table,
        rules: &[
            Rule::Expr(wide_dates),
            Rule::Expr(signed_epoch),
            Rule::Expr(searched_case),
            Rule::Call(nulls_from_other_rows),
            Rule::Query(order_by_position),
            // It cannot be used without aggregation ("HAVING Clause").
            rules::HAVING_AS_A_GROUP,
            // They would be the last SELECT's ("UNION Clause").
            rules::CLAUSES_OUTSIDE_SET_OPERATIONS,
        ],
    }),
    errors: Some(ErrorClasses {
        misworded: &[],
        faults: &[
            r"\((LOGICAL_ERROR|NOT_FOUND_COLUMN_IN_BLOCK|THERE_IS_NO_COLUMN|STD_EXCEPTION|SIZES_OF_COLUMNS_DOESNT_MATCH)\)",
        ],
        data: &[
            r"\((CANNOT_(PARSE|CONVERT|INSERT)\w+|ILLEGAL_DIVISION|\w+_OVERFLOW|\w+_OUT_OF_\w+)\)",
        ],
        unsupported: &[
            r"\((NOT_IMPLEMENTED|SYNTAX_ERROR|(UNKNOWN|UNSUPPORTED|ILLEGAL|INVALID)_\w+)\)",
        ],
    }),
    switches: Some(Switches {
        query: Some(
            "SELECT name FROM system.settings WHERE type = 'Bool' AND value = '1' AND NOT \
             is_obsolete AND alias_for = '' AND name != 'query_plan_enable_optimizations' AND \
             match(name, '^(query_plan|optimize|correlated_subqueries)_')",
        ),
        off: Off::Statements(|names| {
            vec![format!("SET {}", names.iter().map(|name| format!("{name} = 0")).join(", "))]
        }),
    }),
    client: Client::named("clickhouse local"),
    ..Description::UNKNOWN
};

const PRESET: Preset = Preset {
    of_queries: &[("max_threads", "1"), ("allow_experimental_correlated_subqueries", "1")],
    of_upkeep: &[
        // It would compile what it has seen three times: that takes ten queries' time, and makes
        // an answer depend on what came before.
        ("compile_expressions", "0"),
        ("compile_aggregate_expressions", "0"),
        ("compile_sort_description", "0"),
        ("log_queries", "0"),
        ("log_processors_profiles", "0"),
        ("memory_profiler_step", "0"),
        ("query_profiler_cpu_time_period_ns", "0"),
        ("query_profiler_real_time_period_ns", "0"),
        ("max_memory_usage", "2000000000"),
        ("max_result_rows", "10000000"),
        ("date_time_output_format", "'iso'"),
        ("output_format_parallel_formatting", "0"),
        ("output_format_decimal_trailing_zeros", "1"),
        ("output_format_json_quote_64bit_integers", "1"),
        ("output_format_json_quote_64bit_floats", "1"),
        ("output_format_json_quote_decimals", "1"),
        ("output_format_json_quote_denormals", "1"),
        ("output_format_json_named_tuples_as_objects", "0"),
        ("output_format_json_map_as_array_of_tuples", "1"),
    ],
};

/// Its `DATE` begins in 1970, and its `TIMESTAMP` has no fraction ("Date", "DateTime").
fn types(ty: &DataType) -> Option<String> {
    match ty {
        DataType::Date => Some("Date32".to_owned()),
        DataType::Timestamp(digits, _) => Some(format!("DateTime64({})", digits.unwrap_or(6))),
        _ => None,
    }
}

fn wide_dates(expr: &Expr) -> Option<String> {
    let Expr::TypedString(typed) = expr else { return None };
    Some(format!("CAST({} AS {})", typed.value, types(&typed.data_type)?))
}

/// Its own is a whole number without a sign (`toUnixTimestamp` in `system.functions`).
fn signed_epoch(expr: &Expr) -> Option<String> {
    let moment = match expr {
        Expr::Extract { field: DateTimeField::Epoch, expr, .. } => expr.to_string(),
        Expr::Function(call) if rules::is_named(call, "DATE_PART") => {
            let (part, moment) = rules::arguments(call).into_iter().collect_tuple()?;
            part.to_string().eq_ignore_ascii_case("'epoch'").then(|| moment.to_string())?
        }
        _ => return None,
    };
    Some(format!("(toUnixTimestamp64Micro(toDateTime64({moment}, 6)) / 1000000)"))
}

/// Its `CASE x WHEN y` takes two NULLs for equal, on purpose (the changelog entry of its pull
/// request 105556).
fn searched_case(expr: &Expr) -> Option<String> {
    let Expr::Case { operand: Some(operand), conditions, else_result, .. } = expr else {
        return None;
    };
    let branches = conditions
        .iter()
        .map(|when| format!("WHEN ({operand}) = ({}) THEN {}", when.condition, when.result));
    let otherwise = else_result.iter().map(|result| format!("ELSE {result}"));
    Some(format!("CASE {} END", branches.chain(otherwise).join(" ")))
}

/// Where there is no such row they give their type's default, which is NULL only if it can be.
/// Two of them pass over NULLs unless they are told not to ("lead", "last_value").
fn nulls_from_other_rows(call: &mut Function) {
    let is_any = |names: &[&str]| names.iter().any(|name| rules::is_named(call, name));
    let skips_nulls = is_any(&["FIRST_VALUE", "LAST_VALUE"]);
    if (skips_nulls || is_any(&["LAG", "LEAD", "NTH_VALUE"]))
        && let Some(first) = rules::arguments(call).first()
    {
        rules::set_first_argument(call, format!("toNullable({first})"));
    }
    if skips_nulls {
        call.null_treatment.get_or_insert(NullTreatment::RespectNulls);
    }
}

/// A column holds no NULL unless its type says so ("Nullable"), and no key is unique. A table
/// that names its engine is in the dialect already.
fn table(mut table: CreateTable) -> Option<String> {
    if table.table_options != CreateTableOptions::None {
        return None;
    }
    table.constraints.clear();
    for column in &mut table.columns {
        let is_required = column.options.iter().any(|given| {
            matches!(given.option, ColumnOption::NotNull | ColumnOption::PrimaryKey(_))
        });
        column.options.retain(|given| matches!(given.option, ColumnOption::Default(_)));
        if is_required {
            column.options.push(ColumnOptionDef { name: None, option: ColumnOption::NotNull });
        } else if !column.data_type.to_string().contains("Nullable(") {
            column.data_type = DataType::Nullable(Box::new(column.data_type.clone()));
        }
    }
    Some(table.to_string())
}

/// With `prefer_column_name_to_alias`, a name in ORDER BY would mean the table's column.
fn order_by_position(query: &mut Query) {
    if let (SetExpr::Select(select), Some(order)) = (&*query.body, &mut query.order_by)
        && let OrderByKind::Expressions(keys) = &mut order.kind
    {
        for key in keys.iter_mut().filter(|key| matches!(key.expr, Expr::Identifier(_))) {
            if let Some(index) = rules::item_meant_by(&key.expr, select) {
                key.expr = verbatim((index + 1).to_string());
            }
        }
    }
}
