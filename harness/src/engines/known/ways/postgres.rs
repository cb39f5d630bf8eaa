//! PostgreSQL's.

use crate::engines::Way;

/// Compiling a tiny query would take most of the time.
pub const FLIPS: &str = "SELECT 'SET ' || name || ' = ' || (NOT setting::boolean) FROM pg_settings \
    WHERE category LIKE 'Query Tuning%' AND vartype = 'bool' AND name <> 'jit' ORDER BY name";

pub const WAYS: &[Way] = &[
    super::PARTIAL_INDEXES,
    super::SAVEPOINTS,
    super::MERGED,
    super::UPSERTED,
    super::SPLIT,
    super::THROUGH_A_TABLE,
    Way {
        then: &["{ANALYZE|VACUUM ANALYZE|VACUUM (FULL, FREEZE)} {table}"],
        ..Way::named("ANALYZE")
    },
    Way {
        then: &["CREATE STATISTICS {id}_both ON {column}, {other} FROM {table}", "ANALYZE {table}"],
        ..Way::named("extended statistics")
    },
    Way {
        then: &[
            "ANALYZE {table}",
            "SELECT pg_restore_relation_stats('schemaname', current_schema()::text, 'relname', '{table}', 'relpages', 1, 'reltuples', {1|300|10000}::real)",
        ],
        ..Way::named("planted statistics")
    },
    Way {
        then: &[
            "CREATE INDEX {id}_kind ON {table} {USING hash ({column})|USING brin ({column}, {other})|({column} DESC NULLS LAST) INCLUDE ({other})}",
        ],
        settings: &["SET enable_seqscan = off"],
        ..Way::named("another kind of index")
    },
    Way {
        create: &[
            "CREATE TABLE {table} ({definition}) PARTITION BY RANGE ({integer})",
            "CREATE TABLE {id}_low PARTITION OF {table} FOR VALUES FROM (MINVALUE) TO (1)",
            "CREATE TABLE {id}_mid PARTITION OF {table} FOR VALUES FROM (1) TO (3)",
            "CREATE TABLE {id}_rest PARTITION OF {table} DEFAULT",
        ],
        settings: &["SET enable_partitionwise_{join|aggregate} = on"],
        ..Way::named("partitions by range")
    },
    Way {
        create: &[
            "CREATE TABLE {table} ({definition}) PARTITION BY LIST ({integer})",
            "CREATE TABLE {id}_one PARTITION OF {table} FOR VALUES IN (1, NULL)",
            "CREATE TABLE {id}_two PARTITION OF {table} FOR VALUES IN (0, 2)",
            "CREATE TABLE {id}_rest PARTITION OF {table} DEFAULT",
        ],
        ..Way::named("partitions by list")
    },
    Way {
        create: &[
            "CREATE TABLE {table} ({definition}) PARTITION BY HASH ({integer})",
            "CREATE TABLE {id}_0 PARTITION OF {table} FOR VALUES WITH (MODULUS 2, REMAINDER 0)",
            "CREATE TABLE {id}_1 PARTITION OF {table} FOR VALUES WITH (MODULUS 2, REMAINDER 1)",
        ],
        settings: &["SET enable_partitionwise_{join|aggregate} = on"],
        ..Way::named("partitions by hash")
    },
    Way {
        is_for_reading: true,
        filled: &[
            "CREATE TABLE {id}_heir (CHECK ({integer} > 1)) INHERITS ({table})",
            "WITH moved AS (DELETE FROM ONLY {table} WHERE {integer} > 1 RETURNING *) INSERT INTO {id}_heir SELECT * FROM moved",
        ],
        ..Way::named("inheritance")
    },
    Way::reshaping(
        "a generated column",
        &[
            "ALTER TABLE {table} RENAME TO {id}_base",
            "ALTER TABLE {id}_base ADD COLUMN g {type} GENERATED ALWAYS AS ({column}) {VIRTUAL|STORED}",
            "CREATE VIEW {table} AS SELECT {through g} FROM {id}_base",
        ],
    ),
    Way {
        is_for_reading: true,
        filled: &[
            "CREATE TABLE {id}_parent AS SELECT DISTINCT {integer} AS k FROM {table}",
            "ALTER TABLE {id}_parent ADD UNIQUE (k)",
            "ALTER TABLE {table} ADD FOREIGN KEY ({integer}) REFERENCES {id}_parent (k) ON UPDATE CASCADE",
            "UPDATE {id}_parent SET k = k + 10000000",
            "UPDATE {id}_parent SET k = k - 10000000",
        ],
        ..Way::named("a foreign key")
    },
    Way {
        settings: &["SET plan_cache_mode = force_{generic|custom}_plan"],
        ask: &[
            "PREPARE asked ({each INTEGER}) AS {query with $}",
            "EXECUTE asked ({each ^^})",
            "EXECUTE asked ({each @@})",
        ],
        undo: &["DEALLOCATE ALL"],
        ..Way::named("a prepared statement")
    },
    Way {
        ask: &[
            "DECLARE asked SCROLL CURSOR WITH HOLD FOR {query}",
            "MOVE ALL IN asked",
            "FETCH BACKWARD ALL FROM asked",
        ],
        undo: &["CLOSE ALL"],
        ..Way::named("asked through a cursor")
    },
    Way { settings: &["SET debug_parallel_query = on"], ..Way::named("debug_parallel_query") },
    isolated(super::SNAPSHOT),
    isolated(super::UNCOMMITTED),
    isolated(super::COMMITTED),
];

const fn isolated(way: Way) -> Way {
    Way { settings: &["SET default_transaction_isolation = 'repeatable read'"], ..way }
}
