//! Snapshots of the plans, and of what they did, on the files in slt/parquet.

use recount_engine::{Database, ExplainOptions};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

#[test]
fn plans() {
    let mut database = Database::new();
    database.register_parquet("readings", format!("{ROOT}/slt/parquet/readings")).unwrap();
    for (name, sql) in [
        ("footer_count", "SELECT COUNT(*) FROM readings"),
        ("footer_answer_by_folder", "SELECT day, COUNT(*), MAX(id) FROM readings GROUP BY day"),
        ("mixed_answer", "SELECT COUNT(*), MIN(id) FROM readings WHERE id > 5"),
        ("refusal_to_trust", "SELECT MAX(level) FROM readings"),
        ("skipped_row_groups", "SELECT sensor FROM readings WHERE id > 10"),
    ] {
        let plans = database.explain(sql, ExplainOptions::default().trace(true).analyze(true));
        insta::with_settings!({
            snapshot_path => format!("{ROOT}/snapshots/parquet"),
            prepend_module_to_snapshot => false,
            omit_expression => true,
            description => sql,
        }, { insta::assert_snapshot!(name, plans.unwrap()) });
    }
}
