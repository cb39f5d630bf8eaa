//! SQLite's, of which Turso takes most.

use crate::engines::Way;

pub const WAYS: &[Way] = &[
    super::PARTIAL_INDEXES,
    super::SAVEPOINTS,
    super::UPSERTED,
    super::SPLIT,
    super::THROUGH_A_TABLE,
    Way {
        last: &["{ANALYZE|ANALYZE|PRAGMA optimize = 0x10002}"],
        first: &["PRAGMA analysis_limit = {0|0|2}"],
        ..Way::named("ANALYZE")
    },
    Way {
        then: &[
            "CREATE INDEX {id}_known ON {table} ({column}, {other})",
            "ANALYZE {table}",
            "UPDATE sqlite_stat1 SET stat = '{1000000 50000 1|1000000 1 1|1000000 1000000 900000|30 20 2|1 1 1}{| unordered| sz=2| sz=900| noskipscan}' WHERE tbl = '{table}'",
        ],
        last: &["ANALYZE sqlite_master"],
        ..Way::named("planted statistics")
    },
    Way {
        needs: "{key}",
        create: &["CREATE TABLE {table} ({definition}) WITHOUT ROWID"],
        ..Way::named("WITHOUT ROWID")
    },
    Way {
        is_for_reading: true,
        create: &[
            "CREATE TABLE {table} ({definition}, PRIMARY KEY ({unique} {DESC|ASC})) WITHOUT ROWID",
        ],
        ..Way::named("WITHOUT ROWID")
    },
    Way {
        is_for_reading: true,
        create: &["CREATE TABLE {table} ({definition}, PRIMARY KEY ({unique} AUTOINCREMENT))"],
        ..Way::named("AUTOINCREMENT")
    },
    Way {
        needs: "{plain types}",
        create: &["CREATE TABLE {table} ({definition}) STRICT"],
        ..Way::named("STRICT")
    },
    Way {
        is_for_bare_tables: true,
        create: &["CREATE TEMP TABLE {table} ({definition})"],
        ..Way::named("a temporary table")
    },
    Way {
        create: &[
            "CREATE TABLE {table} ({definition}, CONSTRAINT holds CHECK ({column} IS NULL OR {column} = {column}))",
        ],
        verify: Some(("PRAGMA {integrity_check|quick_check}", "SELECT 'ok'")),
        ..Way::named("a CHECK that holds")
    },
    Way {
        then: &[
            "CREATE INDEX {id}_folded ON {table} ({{text}|{column}} COLLATE {NOCASE|RTRIM}, {other})",
        ],
        last: &["REINDEX {NOCASE|}"],
        ..Way::named("a collated index")
    },
    Way {
        then: &[
            "CREATE INDEX {id}_gone ON {table} ({column})",
            "ANALYZE {id}_gone",
            "DROP INDEX {id}_gone",
        ],
        verify: Some(("PRAGMA {integrity_check|quick_check}", "SELECT 'ok'")),
        ..Way::named("a dropped index")
    },
    Way {
        verify: Some(("PRAGMA {integrity_check|quick_check}", "SELECT 'ok'")),
        ..Way::reshaping(
            "a generated column",
            &[
                "CREATE TABLE {id}_base ({definition}, g {type} AS ({column}) {VIRTUAL|STORED})",
                "CREATE INDEX {id}_g ON {id}_base (g, {other})",
                "INSERT INTO {id}_base ({columns}) SELECT {columns} FROM {table}",
                "DROP TABLE {table}",
                "CREATE VIEW {table} AS SELECT {through g} FROM {id}_base",
            ],
        )
    },
    Way::reshaping(
        "a forced index",
        &[
            "ALTER TABLE {table} RENAME TO {id}_base",
            "CREATE INDEX {id}_forced ON {id}_base ({column} {DESC|ASC})",
            "CREATE VIEW {table} AS SELECT * FROM {id}_base {INDEXED BY {id}_forced|NOT INDEXED}",
        ],
    ),
    Way {
        first: &["PRAGMA foreign_keys = ON"],
        create: &[
            "CREATE TABLE {id}_parent (k INTEGER {PRIMARY KEY|UNIQUE})",
            "CREATE TABLE {table} ({definition}, FOREIGN KEY ({integer}) REFERENCES {id}_parent (k) ON UPDATE CASCADE ON DELETE CASCADE {DEFERRABLE INITIALLY DEFERRED|})",
            "CREATE TRIGGER {id}_added BEFORE INSERT ON {table} BEGIN INSERT INTO {id}_parent SELECT new.{integer} WHERE new.{integer} NOT IN (SELECT k FROM {id}_parent) AND new.{integer} IS NOT NULL; END",
            "CREATE TRIGGER {id}_moved BEFORE UPDATE ON {table} BEGIN INSERT INTO {id}_parent SELECT new.{integer} WHERE new.{integer} NOT IN (SELECT k FROM {id}_parent) AND new.{integer} IS NOT NULL; END",
        ],
        fill: &[
            "INSERT INTO {table} ({columns}) VALUES {values}",
            "DELETE FROM {id}_parent",
            "DELETE FROM {table} WHERE {integer} IS NULL",
            "INSERT INTO {table} ({columns}) VALUES {values}",
            "UPDATE {id}_parent SET k = k + 10000000",
            "UPDATE {id}_parent SET k = k - 10000000",
        ],
        verify: Some(("SELECT COUNT(*) FROM pragma_foreign_key_check", "SELECT 0")),
        ..Way::named("a foreign key")
    },
    Way {
        filled: &[
            "CREATE TABLE {id}_count AS SELECT COUNT({column}) AS n FROM {table}",
            "CREATE TRIGGER {id}_more AFTER INSERT ON {table} WHEN new.{column} IS NOT NULL BEGIN UPDATE {id}_count SET n = n + 1; END",
            "CREATE TRIGGER {id}_fewer {AFTER|BEFORE} DELETE ON {table} BEGIN UPDATE {id}_count SET n = n - (old.{column} IS NOT NULL); END",
            "CREATE TRIGGER {id}_other AFTER UPDATE OF {column} ON {table} BEGIN UPDATE {id}_count SET n = n + (new.{column} IS NOT NULL) - (old.{column} IS NOT NULL); END",
        ],
        verify: Some(("SELECT n FROM {id}_count", "SELECT COUNT({column}) FROM {table}")),
        ..Way::named("triggers that count the rows")
    },
    Way {
        fill: &[
            "CREATE VIEW {id}_in AS SELECT {columns} FROM {table}",
            "CREATE TRIGGER {id}_into INSTEAD OF INSERT ON {id}_in BEGIN INSERT INTO {table} ({columns}) VALUES ({new}); END",
            "CREATE TRIGGER {id}_out INSTEAD OF DELETE ON {id}_in BEGIN DELETE FROM {table} WHERE {column} IS old.{column}; END",
            "INSERT INTO {id}_in VALUES {values}",
            "DELETE FROM {id}_in",
            "INSERT INTO {id}_in VALUES {values}",
            "DROP TRIGGER {id}_into",
            "DROP VIEW {id}_in",
        ],
        ..Way::named("rows that came through a trigger")
    },
    Way {
        fill: &[
            "CREATE TABLE {id}_copy ({definition})",
            "INSERT INTO {id}_copy VALUES {values}",
            "INSERT INTO {table} SELECT * FROM {id}_copy",
            "DROP TABLE {id}_copy",
        ],
        verify: Some(("PRAGMA {integrity_check|quick_check}", "SELECT 'ok'")),
        ..Way::named("a table that was copied whole")
    },
    Way {
        needs: "{key}",
        fill: &[
            "INSERT INTO {table} ({columns}) VALUES {values}",
            "INSERT OR {REPLACE|IGNORE} INTO {table} ({columns}) VALUES {values}",
        ],
        verify: Some(("PRAGMA {integrity_check|quick_check}", "SELECT 'ok'")),
        ..Way::named("REPLACE")
    },
    Way {
        then: &[
            "ALTER TABLE {table} RENAME COLUMN {column} TO is_now",
            "ALTER TABLE {table} RENAME TO {id}_now",
            "ALTER TABLE {id}_now RENAME TO {table}",
            "ALTER TABLE {table} RENAME COLUMN is_now TO {column}",
        ],
        ..Way::named("a renaming under indexes and views")
    },
    Way {
        filled: &[
            "ALTER TABLE {table} ADD CONSTRAINT passing CHECK ({integer} < 10000000)",
            "ALTER TABLE {table} DROP CONSTRAINT passing",
            "ALTER TABLE {table} ALTER COLUMN {unique} SET NOT NULL",
            "ALTER TABLE {table} ALTER COLUMN {unique} DROP NOT NULL",
        ],
        is_for_reading: true,
        ..Way::named("a constraint that came and went")
    },
    Way {
        then: &[
            "UPDATE {table} SET {text} = {json|jsonb}_set(json_object('k', json_array(1)), '$.k[#]', {text}) ->> '$.k[1]'",
        ],
        ..Way::named("values that went through JSON")
    },
    Way {
        then: &[
            "UPDATE {table} SET {integer} = (SELECT atom FROM json_{tree|each}({json|jsonb}_patch('[]', json_array({table}.{integer}))) WHERE key = 0)",
        ],
        ..Way::named("values that went through JSON")
    },
    Way {
        first: &["PRAGMA auto_vacuum = {NONE|FULL|INCREMENTAL}"],
        create: &[
            "CREATE TABLE {id}_ballast (k TEXT PRIMARY KEY, filler BLOB)",
            "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 60) INSERT INTO {id}_ballast SELECT printf('%d%300d', i * 37 % 61, i), zeroblob(i * 97) FROM n",
            "CREATE TABLE {table} ({definition})",
        ],
        then: &[
            "DELETE FROM {id}_ballast WHERE rowid % {2|3|7} > 0",
            "{DROP TABLE {id}_ballast|UPDATE {id}_ballast SET filler = k}",
        ],
        last: &["{PRAGMA incremental_vacuum|VACUUM}"],
        verify: Some(("PRAGMA {integrity_check|quick_check}", "SELECT 'ok'")),
        ..Way::named("pages that were freed")
    },
    Way {
        last: &["VACUUM"],
        verify: Some(("PRAGMA {integrity_check|quick_check}", "SELECT 'ok'")),
        ..Way::named("VACUUM")
    },
    Way {
        is_for_bare_tables: true,
        first: &[
            "ATTACH {file} AS disk",
            "PRAGMA disk.synchronous = OFF",
            "PRAGMA disk.journal_mode = {WAL|WAL|DELETE|TRUNCATE|PERSIST}",
        ],
        create: &["CREATE TABLE disk.{table} ({definition})"],
        last: &[
            "PRAGMA disk.wal_checkpoint({PASSIVE|RESTART|TRUNCATE})",
            "DETACH disk",
            "ATTACH {file} AS disk",
            "PRAGMA disk.synchronous = OFF",
            "PRAGMA disk.mmap_size = {0|1000000}",
        ],
        verify: Some(("PRAGMA {integrity_check|quick_check}", "SELECT 'ok'")),
        ..Way::named("a database file")
    },
    Way {
        first: &["PRAGMA cell_size_check = ON"],
        verify: Some(("PRAGMA {integrity_check|quick_check}", "SELECT 'ok'")),
        ..Way::named("its own check of its pages")
    },
    Way {
        ask: &[
            "CREATE TABLE asked AS SELECT * FROM ({query}) LIMIT 0",
            "CREATE VIEW asking AS SELECT 1 AS one",
            "CREATE TRIGGER asks INSTEAD OF INSERT ON asking BEGIN INSERT INTO asked {query}; END",
            "INSERT INTO asking VALUES (1)",
            "SELECT * FROM asked",
        ],
        undo: &["DROP VIEW IF EXISTS asking", "DROP TABLE IF EXISTS asked"],
        ..Way::named("asked through a trigger")
    },
    Way {
        then: &[
            "CREATE INDEX {id}_one ON {table} ({columns}) WHERE {integer} = 1",
            "CREATE INDEX {id}_two ON {table} ({other}, {column}) WHERE {integer} = {0|2|3}",
        ],
        ..Way::named("partial indexes for one value")
    },
    // A join with a large table whose filter drops most rows gets a Bloom filter.
    Way {
        then: &[
            "CREATE INDEX {id}_joined ON {table} ({integer})",
            "ANALYZE {table}",
            "UPDATE sqlite_stat1 SET stat = '{100 1|1000 1|900000 2}' WHERE tbl = '{table}'",
        ],
        last: &["ANALYZE sqlite_master"],
        ..Way::named("statistics of unequal tables")
    },
    Way {
        ask: &[
            "/* with the parameters {each ^^} */ {query with ?1}",
            "/* with the parameters {each @@} */ {query with ?1}",
        ],
        undo: &["SELECT 1"],
        ..Way::named("a prepared statement")
    },
    in_wal_mode(super::SNAPSHOT),
    in_wal_mode(super::UNCOMMITTED),
    in_wal_mode(super::COMMITTED),
];

const fn in_wal_mode(way: Way) -> Way {
    Way {
        is_for_bare_tables: true,
        first: &[
            "ATTACH {file} AS disk",
            "PRAGMA disk.synchronous = OFF",
            "PRAGMA disk.journal_mode = WAL",
        ],
        create: &["CREATE TABLE disk.{table} ({definition})"],
        last: &["{second}ATTACH {file} AS disk", "{second}PRAGMA disk.synchronous = OFF"],
        ..way
    }
}
