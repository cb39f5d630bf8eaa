//! A server that speaks PostgreSQL's protocol.

use enumset::enum_set;
use recount_engine::doubt::Doubt;
use sqlparser::ast::DataType;

use super::ways::postgres as ways;
use crate::engines::Dialect;
use crate::engines::adapters::postgres::Server;
use crate::engines::description::{Client, Description, Off, Preset, Start, Switches};
use crate::engines::spelling::Spelling;
use crate::engines::spelling::rules::Rule;
use crate::engines::tables::AtSize;

pub const POSTGRES: Description = Description {
    name: "postgres",
    labels: &["postgresql"],
    starts: &[Start::Prefixed(&["postgres://…", "postgresql://…"], Server::read)],
    preset: Preset {
        of_queries: &[
            // Compiling a tiny query would take most of the time.
            ("jit", "off"),
            // How the server or the role is set up must not change an answer.
            ("TimeZone", "'UTC'"),
        ],
        of_upkeep: &[
            ("synchronous_commit", "off"),
            ("DateStyle", "'ISO, MDY'"),
            ("IntervalStyle", "postgres"),
            ("extra_float_digits", "3"),
            ("bytea_output", "hex"),
            ("standard_conforming_strings", "on"),
            ("lc_numeric", "'C'"),
            ("lc_time", "'C'"),
            ("lc_monetary", "'C'"),
        ],
    },
    // Other servers speak this protocol too, so nothing is assumed of their semantics but
    // PostgreSQL's order of NaN, which the probe checks.
    dialect: Dialect {
        settles: Dialect::usual_and(enum_set!(
            Doubt::Constraint
                | Doubt::RepeatedMatch
                | Doubt::SecondConflict
                | Doubt::ValuesOrder
                | Doubt::Arrays
                | Doubt::EmptyArray
                | Doubt::IntervalLength
                | Doubt::Intervals
                | Doubt::RowNulls
                | Doubt::Structs
                | Doubt::ShownParts
                | Doubt::Subscript
                | Doubt::DateArithmetic
                | Doubt::ExactFraction
                | Doubt::IntegerDivision
                | Doubt::InventedName
                | Doubt::Midpoint
                | Doubt::NaN
                | Doubt::NegativeCount
                | Doubt::PlainDecimal
                | Doubt::PlainFloat
                | Doubt::PostgresWay
                | Doubt::Precedence
                | Doubt::QuotedNumber
                | Doubt::ReadsChangedTable
                | Doubt::RecursiveStep
                | Doubt::RoundedQuotient
                | Doubt::RowHitTwice
                | Doubt::Weeks
                | Doubt::WindowOffset
        )),
        parquet: false,
        explain: Some("EXPLAIN"),
        settings: &[
            "SET enable_hashjoin = off",
            "SET enable_nestloop = off",
            "SET enable_hashagg = off",
            "SET enable_seqscan = off",
            "SET work_mem = '64kB'",
            "SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; \
             SET min_parallel_table_scan_size = 0",
        ],
        at_size: AtSize { settings: &["SET work_mem = '64kB'"], ..AtSize::UNKNOWN },
        ways: &[super::ways::USUAL, ways::WAYS],
        flips: Some(ways::FLIPS),
        invitation: Some("SELECT 'SET search_path = ' || current_schema()"),
        ..Dialect::UNKNOWN
    },
    spelling: Some(Spelling {
        types,
        rules: &[Rule::LacksJoins(&["SEMI", "ANTI"])],
        ..Spelling::OURS
    }),
    errors: None,
    switches: Some(Switches {
        query: Some(
            "SELECT name FROM pg_settings WHERE name LIKE 'enable%' AND setting = 'on' ORDER BY 1",
        ),
        off: Off::Statements(|names| names.iter().map(|n| format!("SET {n} = off")).collect()),
    }),
    client: Client::named("psql"),
    ..Description::UNKNOWN
};

fn types(ty: &DataType) -> Option<String> {
    matches!(ty, DataType::Double(_)).then(|| "DOUBLE PRECISION".to_owned())
}
