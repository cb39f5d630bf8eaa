//! MySQL's and MariaDB's.

use crate::engines::Way;

/// Each flag of `optimizer_switch`, but for one that only a debug build takes.
pub const FLIPS: &str = "SELECT CONCAT('SET optimizer_switch = ''', SUBSTRING_INDEX(flag, '=', 1), \
    IF(flag LIKE '%=on', '=off''', '=on''')) FROM JSON_TABLE( \
    CONCAT('[\"', REPLACE(@@optimizer_switch, ',', '\",\"'), '\"]'), \
    '$[*]' COLUMNS (flag VARCHAR(99) PATH '$')) AS flags WHERE flag NOT LIKE 'hypergraph%'";

pub const WAYS: &[Way] = &[
    super::SAVEPOINTS,
    Way { then: &["{ANALYZE|OPTIMIZE|CHECK} TABLE {table}"], ..Way::named("ANALYZE") },
    Way {
        then: &["ANALYZE TABLE {table} UPDATE HISTOGRAM ON {column}"],
        ..Way::named("a histogram")
    },
    Way { then: &["ANALYZE TABLE {table} PERSISTENT FOR ALL"], ..Way::named("a histogram") },
    // These take back no change.
    Way::reshaping(
        "another storage engine",
        &[
            "ALTER TABLE {table} ENGINE = {MyISAM|MEMORY}",
            "CREATE INDEX {id}_own ON {table} ({column})",
        ],
    ),
    Way {
        create: &["CREATE TABLE {table} ({definition}) ROW_FORMAT = {REDUNDANT|COMPACT}"],
        ..Way::named("another row format")
    },
    Way {
        then: &["CREATE INDEX {id}_prefix ON {table} ({text}(1))"],
        ..Way::named("an index on a prefix")
    },
    Way {
        create: &[
            "CREATE TABLE {table} ({definition}) PARTITION BY {KEY ({column}) PARTITIONS 2|HASH ({integer}) PARTITIONS 3|RANGE ({integer}) (PARTITION low VALUES LESS THAN (2), PARTITION high VALUES LESS THAN MAXVALUE)}",
        ],
        ..Way::named("partitions")
    },
    Way::reshaping(
        "a generated column",
        &[
            "ALTER TABLE {table} RENAME TO {id}_base",
            "ALTER TABLE {id}_base ADD COLUMN g {type} AS ({column}) {VIRTUAL|STORED}",
            "CREATE INDEX {id}_g ON {id}_base (g)",
            "CREATE VIEW {table} AS SELECT {through g} FROM {id}_base",
        ],
    ),
    Way::reshaping(
        "a forced index",
        &[
            "ALTER TABLE {table} RENAME TO {id}_base",
            "CREATE INDEX {id}_forced ON {id}_base ({column}, {other})",
            "CREATE ALGORITHM = {MERGE|TEMPTABLE} VIEW {table} AS SELECT * FROM {id}_base FORCE INDEX ({id}_forced)",
        ],
    ),
    Way {
        ask: &[
            "SELECT {STRAIGHT_JOIN|SQL_BIG_RESULT|SQL_SMALL_RESULT|SQL_BUFFER_RESULT} {after select}",
        ],
        ..Way::named("a hint")
    },
    Way {
        ask: &[
            "PREPARE asked FROM {quoted query with ?}",
            "SET {each @p# = ^^}",
            "EXECUTE asked USING {each @p#}",
            "SET {each @p# = @@}",
            "EXECUTE asked USING {each @p#}",
        ],
        undo: &["DEALLOCATE PREPARE asked"],
        ..Way::named("a prepared statement")
    },
    isolated(super::SNAPSHOT),
    isolated(super::UNCOMMITTED),
    isolated(super::COMMITTED),
];

const fn isolated(way: Way) -> Way {
    Way { settings: &["SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ"], ..way }
}
