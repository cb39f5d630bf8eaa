//! Apache DataFusion.

use enumset::enum_set;
use itertools::Itertools;
use recount_engine::doubt::Doubt;

use super::ways::datafusion as ways;
use crate::engines::Dialect;
use crate::engines::adapters::python::{Package, Releases};
use crate::engines::description::{Client, Description, Off, Start, Switches};
use crate::engines::error_classes::ErrorClasses;
use crate::engines::tables::AtSize;

const BATCHES_OF_ONE: &str = "SET datafusion.execution.batch_size = 1";
const BATCHES_OF_TWO: &str = "SET datafusion.execution.batch_size = 2";
/// A hash join cannot spill.
const SPILL_FEW_ROWS: &str = "SET datafusion.runtime.memory_limit = '1K'; \
    SET datafusion.execution.sort_spill_reservation_bytes = 0; \
    SET datafusion.execution.batch_size = 1; \
    SET datafusion.optimizer.prefer_hash_join = false";

pub const DATAFUSION: Description = Description {
    name: "datafusion",
    starts: &[Start::Package(Package {
        name: "datafusion",
        driver: include_str!("../../../drivers/datafusion_driver.py"),
        releases: Releases::Wheels,
    })],
    // It has no `optimizer_off`, since it runs a subquery only once a rule has made it a join.
    dialect: Dialect {
        settles: Dialect::usual_and(enum_set!(
            Doubt::Arrays
                | Doubt::Structs
                | Doubt::ShownParts
                | Doubt::Subscript
                | Doubt::IntegerDivision
                | Doubt::NegativeCount
        )),
        explain: Some("EXPLAIN"),
        settings: &[
            "SET datafusion.execution.target_partitions = 1",
            "SET datafusion.execution.target_partitions = 4",
            BATCHES_OF_ONE,
            "SET datafusion.optimizer.prefer_hash_join = false",
            "SET datafusion.execution.enforce_batch_size_in_joins = true",
            "SET datafusion.execution.sort_in_place_threshold_bytes = 0",
            "SET datafusion.execution.skip_partial_aggregation_probe_rows_threshold = 1; \
             SET datafusion.execution.skip_partial_aggregation_probe_ratio_threshold = 0",
            // Both sides of a hash join are then partitioned.
            "SET datafusion.optimizer.hash_join_single_partition_threshold = 0; \
             SET datafusion.optimizer.hash_join_single_partition_threshold_rows = 0",
            SPILL_FEW_ROWS,
        ],
        parquet_settings: &[
            "SET datafusion.execution.target_partitions = 1",
            BATCHES_OF_TWO,
            "SET datafusion.execution.parquet.pushdown_filters = true",
            "SET datafusion.execution.parquet.reorder_filters = true",
            "SET datafusion.execution.parquet.enable_page_index = false",
            "SET datafusion.execution.collect_statistics = true",
            "SET datafusion.execution.target_partitions = 4; \
             SET datafusion.optimizer.repartition_file_min_size = 1",
        ],
        at_size: AtSize {
            settings: &[
                "SET datafusion.execution.batch_size = 1000",
                "SET datafusion.runtime.memory_limit = '400K'; \
                 SET datafusion.execution.sort_spill_reservation_bytes = 0; \
                 SET datafusion.execution.batch_size = 500; \
                 SET datafusion.optimizer.prefer_hash_join = false",
            ],
            too_slow: &[BATCHES_OF_ONE, BATCHES_OF_TWO, SPILL_FEW_ROWS],
            file: None,
        },
        ways: &[ways::WAYS],
        flips: Some(ways::FLIPS),
        ..Dialect::UNKNOWN
    },
    errors: Some(ERRORS),
    // Logical rules are taken out of the context, and physical ones have settings.
    switches: Some(Switches {
        query: None,
        off: Off::ByAdapter(|names| {
            let how = |name: &String| match name.starts_with("datafusion.") {
                true => format!("SET {name} = false"),
                false => format!("ctx.remove_optimizer_rule({name:?})"),
            };
            names.iter().map(how).join("; ")
        }),
    }),
    client: Client::named("datafusion-cli"),
    ..Description::UNKNOWN
};

/// Old releases print an error's Rust variant in place of its message.
const ERRORS: ErrorClasses = ErrorClasses {
    misworded: &["Error during planning.*(failed to match any signature|No function matches)"],
    faults: &[
        r#"Internal\(""#,
        // A batch does not fit the schema that the planner gave it.
        "declared as non-nullable but contains null values",
        "column types must match schema types",
        r"number of columns\(\d+\) must match number of fields",
        // The query was planned, so a rule has lost or doubled a column, or broken the plan.
        r"Optimizer rule \S+ failed.*(Schema ?error|No field named|Failed due to a difference)",
        r"Invalid \(non-executable\) plan after Optimizer rule",
        "SanityCheckPlan",
        "Physical input schema should be the same",
    ],
    data: &["Divide ?by ?zero", "Cast ?error", "overflow", "Invalid batch column at"],
    unsupported: &[
        "not ?implemented",
        "Error during planning",
        r"Plan\(",
        "Schema ?error",
        "ParserError",
        "unsupported",
    ],
};

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engines::Reason;

    #[test]
    fn its_own_faults_are_no_refusals() {
        let failed = "Optimizer rule 'x' failed\ncaused by\n";
        for (message, reason) in [
            ("Column 'v' is declared as non-nullable but contains null values".to_owned(), None),
            (format!("{failed}Schema error: No field named r.a."), None),
            (format!("{failed}Arrow error: Cast error: Cannot cast 'a'"), Some(Reason::Data)),
            (format!("{failed}This feature is not implemented: x"), Some(Reason::Unsupported)),
            ("Error during planning: Internal error: Function 'trunc' failed to match any signature".to_owned(), Some(Reason::Unsupported)),
            ("Schema error: No field named nowhere.".to_owned(), Some(Reason::Unsupported)),
        ] {
            assert_eq!(ERRORS.reason_for("SELECT 1", &message), reason, "{message}");
        }
    }
}
