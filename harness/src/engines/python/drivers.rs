//! The engines that are Python packages, each with its driver and its dialect.

use std::borrow::Cow;
use std::time::Duration;

use enumset::enum_set;
use recount_engine::internals::Doubt;

use crate::engines::{Dialect, sqlite, tables};

pub(in crate::engines) struct Driver {
    pub name: &'static str,
    /// What pip calls it.
    pub package: &'static str,
    pub source: &'static str,
    pub dialect: Dialect,
    /// The time allowed for one statement, unless the user says otherwise.
    pub time_limit: Duration,
    /// Rewrites a table definition, and leaves any other statement alone.
    pub translate: fn(&str) -> Cow<'_, str>,
}

pub(super) static DRIVERS: [Driver; 5] = [DUCKDB, DATAFUSION, SPARK, TURSO, SQLITE];

const DUCKDB: Driver = Driver {
    name: "duckdb",
    package: "duckdb",
    source: include_str!("../../../drivers/duckdb_driver.py"),
    // Not `documented`: before 1.1 a scalar subquery with many rows gives one of them.
    dialect: Dialect {
        differs: Dialect::unknown_but(enum_set!(Doubt::NaN)),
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
        ],
        parquet_settings: &["SET threads = 4", "SET parquet_metadata_cache = true"],
        ..Dialect::UNKNOWN
    },
    time_limit: Duration::from_secs(10),
    translate: |sql| sql.into(),
};

const DATAFUSION: Driver = Driver {
    name: "datafusion",
    package: "datafusion",
    source: include_str!("../../../drivers/datafusion_driver.py"),
    // It has no `optimizer_off`, since it runs a subquery only once a rule has made it a join.
    dialect: Dialect {
        differs: Dialect::unknown_but(enum_set!(Doubt::IntegerDivision)),
        explain: Some("EXPLAIN"),
        settings: &[
            "SET datafusion.execution.target_partitions = 1",
            "SET datafusion.execution.target_partitions = 4",
            "SET datafusion.execution.batch_size = 1",
            "SET datafusion.optimizer.prefer_hash_join = false",
        ],
        parquet_settings: &[
            "SET datafusion.execution.target_partitions = 1",
            "SET datafusion.execution.batch_size = 2",
            "SET datafusion.execution.parquet.pushdown_filters = true",
            "SET datafusion.execution.parquet.reorder_filters = true",
            "SET datafusion.execution.parquet.enable_page_index = false",
            "SET datafusion.execution.collect_statistics = true",
        ],
        ..Dialect::UNKNOWN
    },
    ..DUCKDB
};

const SPARK: Driver = Driver {
    name: "spark",
    package: "pyspark",
    source: include_str!("../../../drivers/spark_driver.py"),
    dialect: Dialect {
        differs: Dialect::unknown_but(enum_set!(
            Doubt::NaN | Doubt::NullOrder | Doubt::FinalNullOrder
        )),
        documented: true,
        merges_schemas: true,
        explain: Some("EXPLAIN"),
        settings: &[
            "SET spark.sql.adaptive.enabled = true",
            "SET spark.sql.codegen.wholeStage = true",
            "SET spark.sql.autoBroadcastJoinThreshold = -1",
        ],
        parquet_settings: &[
            "SET spark.sql.parquet.filterPushdown = false",
            "SET spark.sql.parquet.enableVectorizedReader = false",
            "SET spark.sql.parquet.aggregatePushdown = true",
            "SET spark.sql.sources.useV1SourceList = csv",
        ],
        ..Dialect::UNKNOWN
    },
    time_limit: Duration::from_secs(120),
    translate: tables::for_spark,
};

const TURSO: Driver = Driver {
    name: "turso",
    package: "pyturso",
    source: include_str!("../../../drivers/turso_driver.py"),
    dialect: Dialect::SQLITE_FAMILY,
    ..DUCKDB
};

/// Other releases of SQLite than the bundled one.
const SQLITE: Driver = Driver {
    name: "sqlite",
    package: "apsw",
    source: include_str!("../../../drivers/sqlite_driver.py"),
    dialect: sqlite::DIALECT,
    ..DUCKDB
};
