//! DuckDB.

use enumset::enum_set;
use recount_engine::doubt::Doubt;

use super::ways::duckdb as ways;
use crate::engines::Dialect;
use crate::engines::adapters::python::{Package, Releases};
use crate::engines::description::{Client, Description, Off, Preset, Start, Switches};
use crate::engines::error_classes::ErrorClasses;
use crate::engines::tables::{AtSize, ParquetTable, quoted};
use crate::model::case::FileStatements;

pub const DUCKDB: Description = Description {
    name: "duckdb",
    starts: &[Start::Package(Package {
        name: "duckdb",
        driver: include_str!("../../../drivers/duckdb_driver.py"),
        releases: Releases::Wheels,
    })],
    preset: Preset { of_queries: &[("threads", "1")], of_upkeep: &[] },
    dialect: Dialect {
        settles: Dialect::usual_and(enum_set!(
            Doubt::Constraint
                | Doubt::ReadsChangedTable
                | Doubt::Arrays
                | Doubt::BareSemiJoin
                | Doubt::IntervalLength
                | Doubt::Intervals
                | Doubt::Structs
                | Doubt::ShownParts
                | Doubt::Subscript
                | Doubt::DateArithmetic
                | Doubt::ExactFraction
                | Doubt::LikeEscape
                | Doubt::Midpoint
                | Doubt::NaN
                | Doubt::NegativeCount
                | Doubt::RoundedQuotient
                | Doubt::Weeks
        )),
        merges_schemas: true,
        explain: Some("EXPLAIN"),
        optimizer_off: &["PRAGMA disable_optimizer"],
        settings: &[
            "SET threads = 4",
            "SET perfect_ht_threshold = 0",
            "SET prefer_range_joins = true",
            // Tables this small would otherwise never see a range join.
            "SET nested_loop_join_threshold = 0",
            "SET merge_join_threshold = 0",
            "SET preserve_insertion_order = false",
            // Sorts, joins, windows and aggregates then go the way of data that does not fit.
            "SET debug_force_external = true",
            "SET threads = 4; PRAGMA verify_parallelism",
            "SET enable_caching_operators = false",
            "SET ordered_aggregate_threshold = 1",
            "SET delim_join_as_cte = false",
        ],
        parquet_settings: &[
            "SET threads = 4",
            "SET parquet_metadata_cache = true",
            "SET debug_force_external = true",
        ],
        at_size: AtSize {
            settings: &[
                "SET threads = 4",
                // A checkpoint would choose these for few columns.
                "SET force_compression = 'rle'",
                "SET force_compression = 'fsst'",
            ],
            too_slow: &[],
            file: Some(FileStatements {
                open: &["ATTACH {file} AS disk", "USE disk"],
                reopen: &[
                    "CHECKPOINT disk",
                    "USE memory",
                    "DETACH disk",
                    "ATTACH {file} AS disk",
                    "USE disk",
                ],
            }),
        },
        ways: &[super::ways::USUAL, ways::WAYS],
        flips: Some(ways::FLIPS),
        ..Dialect::UNKNOWN
    },
    errors: Some(ErrorClasses {
        misworded: &[],
        faults: &[],
        data: &["^(Conversion|Out of Range|Constraint|Invalid Input|Divide by Zero) Error"],
        unsupported: &["^(Parser|Binder|Catalog|Not implemented|Syntax) Error"],
    }),
    switches: Some(Switches {
        query: Some("SELECT name FROM duckdb_optimizers()"),
        off: Off::Statements(|names| {
            vec![format!("SET disabled_optimizers = '{}'", names.join(","))]
        }),
    }),
    client: Some(Client {
        name: "duckdb",
        parquet: |ParquetTable { name, location }| {
            let is_folder = location.extension().is_none();
            let files =
                if is_folder { quoted(&location.join("**/*.parquet")) } else { quoted(location) };
            format!("CREATE VIEW {name} AS SELECT * FROM read_parquet({files})")
        },
    }),
    ..Description::UNKNOWN
};
