//! Each engine's ways to store rows and to ask a query, and those that many have.

pub(super) mod clickhouse;
pub(super) mod datafusion;
pub(super) mod duckdb;
pub(super) mod mysql;
pub(super) mod postgres;
pub(super) mod sqlite;
pub(super) mod sqlite_views;
pub(super) mod turso;

use crate::engines::Way;

/// Those of any engine that has indexes, `ALTER TABLE` and transactions.
pub(super) const USUAL: &[Way] = &[
    INDEXES,
    ALL_INDEXED,
    NEW_KEY,
    ADDED_COLUMN,
    DROPPED_COLUMN,
    RENAMED,
    REFILLED,
    UPDATED,
    ROLLED_BACK,
    COPIED,
    THROUGH_A_VIEW,
    THROUGH_A_CTE,
];

const INDEXES: Way = Way {
    then: &["CREATE INDEX {id}_by ON {table} ({column} {DESC|ASC}, {other} {DESC|ASC})"],
    ..Way::named("a descending or covering index")
};

const ALL_INDEXED: Way = Way {
    then: &["CREATE INDEX {id}_all ON {table} ({columns})"],
    ..Way::named("an index of all columns")
};

const PARTIAL_INDEXES: Way = Way {
    then: &[
        "CREATE INDEX {id}_some ON {table} ({column}) WHERE {other} IS NOT NULL",
        "CREATE INDEX {id}_others ON {table} ({other}, {column}) WHERE {integer} {>|<=|=} 1",
    ],
    ..Way::named("two partial indexes")
};

const NEW_KEY: Way = Way {
    is_for_reading: true,
    create: &["CREATE TABLE {table} ({definition}, PRIMARY KEY ({unique}))"],
    ..Way::named("a key that the rows happen to have")
};

const ADDED_COLUMN: Way = Way {
    create: &["CREATE TABLE {table} ({head})", "ALTER TABLE {table} ADD COLUMN {tail}"],
    ..Way::named("an added column")
};

const DROPPED_COLUMN: Way = Way {
    create: &["CREATE TABLE {table} (gone INTEGER DEFAULT 7, {definition})"],
    filled: &["ALTER TABLE {table} DROP COLUMN gone"],
    ..Way::named("a dropped column")
};

const RENAMED: Way = Way {
    filled: &[
        "ALTER TABLE {table} RENAME TO {id}_was",
        "ALTER TABLE {id}_was RENAME COLUMN {column} TO was",
        "ALTER TABLE {id}_was RENAME COLUMN was TO {column}",
        "ALTER TABLE {id}_was RENAME TO {table}",
    ],
    ..Way::named("a renamed table and column")
};

const REFILLED: Way = Way {
    fill: &[
        "INSERT INTO {table} ({columns}) VALUES {values}",
        "DELETE FROM {table} {WHERE {column} IS NULL OR {column} IS NOT NULL|}",
        "INSERT INTO {table} ({columns}) VALUES {values}",
    ],
    ..Way::named("deleted rows")
};

const UPDATED: Way = Way {
    then: &[
        "UPDATE {table} SET {integer} = {integer} + 10000000",
        "UPDATE {table} SET {integer} = {integer} - 10000000",
    ],
    ..Way::named("updated rows")
};

const ROLLED_BACK: Way = Way {
    then: &[
        "BEGIN",
        "{DELETE FROM {table}|UPDATE {table} SET {integer} = {integer} + 10000000}",
        "ROLLBACK",
    ],
    ..Way::named("a change that was rolled back")
};

const SAVEPOINTS: Way = Way {
    fill: &[
        "BEGIN",
        "INSERT INTO {table} ({columns}) VALUES {values}",
        "SAVEPOINT one",
        "DELETE FROM {table}",
        "SAVEPOINT two",
        "INSERT INTO {table} ({columns}) VALUES {values}",
        "RELEASE SAVEPOINT two",
        "ROLLBACK TO SAVEPOINT one",
        "COMMIT",
    ],
    ..Way::named("savepoints")
};

const COPIED: Way = Way {
    fill: &[
        "CREATE TABLE {id}_copy ({definition})",
        "INSERT INTO {id}_copy VALUES {values}",
        "INSERT INTO {table} ({columns}) SELECT * FROM {id}_copy",
        "DROP TABLE {id}_copy",
    ],
    ..Way::named("rows copied from a table")
};

const MERGED: Way = Way {
    fill: &[
        "CREATE TABLE {id}_copy ({definition})",
        "INSERT INTO {id}_copy VALUES {values}",
        "MERGE INTO {table} AS kept USING {id}_copy AS new ON kept.{column} = new.{column} WHEN NOT MATCHED THEN INSERT ({columns}) VALUES ({new})",
        "DROP TABLE {id}_copy",
    ],
    ..Way::named("MERGE")
};

const UPSERTED: Way = Way {
    fill: &[
        "INSERT INTO {table} ({columns}) VALUES {values}",
        "INSERT INTO {table} ({columns}) VALUES {values} ON CONFLICT ({key}) DO {NOTHING|UPDATE SET {column} = excluded.{column}}",
    ],
    ..Way::named("ON CONFLICT")
};

const SPLIT: Way = Way::reshaping(
    "a view of two tables",
    &[
        "CREATE TABLE {id}_low AS SELECT * FROM {table} WHERE {integer} < 2",
        "CREATE TABLE {id}_high AS SELECT * FROM {table} WHERE {integer} >= 2 OR {integer} IS NULL",
        "DROP TABLE {table}",
        "CREATE VIEW {table} AS SELECT * FROM {id}_low UNION ALL SELECT * FROM {id}_high",
    ],
);

const THROUGH_A_VIEW: Way = Way {
    ask: &["CREATE VIEW asked AS {query}", "SELECT * FROM asked"],
    undo: &["DROP VIEW IF EXISTS asked"],
    ..Way::named("asked through a view")
};

const THROUGH_A_TABLE: Way = Way {
    ask: &["CREATE TABLE asked AS {query}", "SELECT * FROM asked"],
    undo: &["DROP TABLE IF EXISTS asked"],
    ..Way::named("asked through CREATE TABLE AS")
};

const THROUGH_A_CTE: Way = Way {
    ask: &[
        "WITH asked AS ({query}) SELECT * FROM asked UNION ALL SELECT * FROM asked WHERE (SELECT COUNT(*) FROM asked) < 0",
    ],
    ..Way::named("asked through a CTE that is read twice")
};

const ADD: &str = "UPDATE {table} SET {integer} = {integer} + 10000000";
const SECOND_ADDS: &str = "{second}UPDATE {table} SET {integer} = {integer} + 10000000";
const SECOND_TAKES_OFF: &str = "{second}UPDATE {table} SET {integer} = {integer} - 10000000";
const READ: &str = "SELECT COUNT(*) FROM {table}";

/// A transaction sees no change that is committed after its first read.
const SNAPSHOT: Way = Way {
    ask: &["{second}SELECT COUNT(*) FROM {table}", "BEGIN", READ, SECOND_ADDS, "{query}"],
    undo: &["COMMIT", SECOND_TAKES_OFF],
    ..Way::named("a snapshot while a second connection commits")
};

const UNCOMMITTED: Way = Way {
    ask: &[
        "{second}SELECT COUNT(*) FROM {table}",
        "{second}BEGIN",
        "{second}{DELETE FROM {table}|UPDATE {table} SET {integer} = {integer} + 10000000}",
        "{query}",
    ],
    undo: &["{second}ROLLBACK"],
    ..Way::named("a change that a second connection has not committed")
};

const COMMITTED: Way = Way {
    ask: &["{second}SELECT COUNT(*) FROM {table}", ADD, READ, SECOND_TAKES_OFF, "{query}"],
    undo: &["SELECT 1"],
    ..Way::named("a change that a second connection has committed")
};
