//! DuckDB's.

use crate::engines::Way;

/// Each of its optimizers. Its Boolean settings are about files, or change a meaning.
pub const FLIPS: &str =
    "SELECT 'SET disabled_optimizers = ''' || name || '''' FROM duckdb_optimizers()";

pub const WAYS: &[Way] = &[
    super::MERGED,
    super::UPSERTED,
    super::SPLIT,
    super::THROUGH_A_TABLE,
    Way { last: &["{ANALYZE|VACUUM ANALYZE|CHECKPOINT}"], ..Way::named("ANALYZE") },
    Way {
        first: &[
            "ATTACH {file} AS disk{| (STORAGE_VERSION 'latest')}",
            "USE disk",
            "SET force_compression = '{auto|rle|bitpacking|dictionary|fsst|dict_fsst|alp|alprd|roaring|zstd|uncompressed}'",
        ],
        last: &[
            "CHECKPOINT disk",
            "USE memory",
            "DETACH disk",
            "ATTACH {file} AS disk",
            "USE disk",
        ],
        ..Way::named("a compressed file")
    },
    Way {
        first: &["PRAGMA disable_checkpoint_on_shutdown", "ATTACH {file} AS disk", "USE disk"],
        last: &["USE memory", "DETACH disk", "ATTACH {file} AS disk", "USE disk"],
        ..Way::named("a replayed log")
    },
    Way {
        filled: &[
            "ALTER TABLE {table} ALTER {integer} TYPE {BIGINT|VARCHAR|DOUBLE|HUGEINT}",
            "ALTER TABLE {table} ALTER {integer} TYPE INTEGER",
        ],
        ..Way::named("a changed type")
    },
    Way::reshaping(
        "a generated column",
        &[
            "CREATE TABLE {id}_base AS SELECT * FROM {table}",
            "DROP TABLE {table}",
            "CREATE TABLE {id}_with ({head}, {tail}, g AS ({column}))",
            "INSERT INTO {id}_with ({columns}) SELECT * FROM {id}_base",
            "CREATE VIEW {table} AS SELECT {through g} FROM {id}_with",
        ],
    ),
    Way::reshaping(
        "a struct or a list of each value",
        &[
            "CREATE TABLE {id}_base AS SELECT *, struct_pack(l := [{column}]) AS packed FROM {table}",
            "DROP TABLE {table}",
            "CREATE VIEW {table} AS SELECT {through g} FROM (SELECT *, {packed.l[1]|unnest(packed.l)} AS g FROM {id}_base)",
        ],
    ),
    Way {
        ask: &[
            "PREPARE asked AS {query with $}",
            "EXECUTE asked ({each ^^})",
            "EXECUTE asked ({each @@})",
        ],
        undo: &["DEALLOCATE asked"],
        ..Way::named("a prepared statement")
    },
    Way {
        ask: &[
            "BEGIN",
            "DELETE FROM {table}",
            "PREPARE asked AS {query}",
            "EXECUTE asked",
            "ROLLBACK",
            "EXECUTE asked",
        ],
        undo: &["DEALLOCATE asked"],
        ..Way::named("a statement that was prepared on other rows")
    },
    Way {
        ask: &[
            "CREATE MACRO asked ({each p#}) AS TABLE {query with p}",
            "SELECT * FROM asked({each @@})",
        ],
        undo: &["DROP MACRO TABLE IF EXISTS asked"],
        ..Way::named("asked through a macro")
    },
    Way {
        settings: &[
            "SET debug_verify_vector = '{dictionary_expression|dictionary_operator|constant_operator|sequence_operator|nested_shuffle}'",
        ],
        ..Way::named("debug_verify_vector")
    },
    Way { settings: &["SET debug_verify_stats = true"], ..Way::named("debug_verify_stats") },
    Way {
        settings: &["SET debug_verify_serializer = true"],
        ..Way::named("debug_verify_serializer")
    },
    Way {
        settings: &["SET debug_verify_column_bindings = true"],
        ..Way::named("debug_verify_column_bindings")
    },
    Way {
        settings: &["SET debug_verification_projection = true"],
        ..Way::named("debug_verification_projection")
    },
    Way {
        settings: &["SET debug_verify_aggregate_state_export = true"],
        ..Way::named("debug_verify_aggregate_state_export")
    },
    Way {
        settings: &["SET debug_window_mode = '{combine|separate}'"],
        ..Way::named("debug_window_mode")
    },
    Way { settings: &["SET debug_force_fetch_row = true"], ..Way::named("debug_force_fetch_row") },
    super::SNAPSHOT,
    super::UNCOMMITTED,
    super::COMMITTED,
];
