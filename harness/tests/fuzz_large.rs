//! The large profile on our own engine and on SQLite.

use crate::fuzz::{fuzz, summary};
use crate::workspace::Workspace;

/// The run finds nothing, and compares nearly all its cases, some of them with each feature.
fn assert_passes(engine: &str, flags: &str, features: &[&str]) {
    let dir = Workspace::new();
    fuzz(&dir, engine, &format!("--profile large {flags}")).expect(0, "No findings");
    let summary = summary(&dir, "recount-out");
    let count = |name: &str| summary[name].as_u64().unwrap();
    assert!(count("disputed") == 0 && 4 * count("cases") >= 3 * count("generated"), "{summary}");
    for feature in features {
        assert!(summary["features"][feature]["compared"].as_u64() > Some(0), "{feature}");
    }
}

#[test]
fn our_engine_passes_large_files_and_changes() {
    assert_passes("recount", "--seed 3 --cases 25", &["many row groups", "many pages"]);
    assert_passes("recount", "--seed 14 --cases 50 --shard 1/2", &["many rows", "RETURNING"]);
}

#[test]
fn sqlite_passes_a_database_that_is_read_from_its_file() {
    assert_passes("sqlite", "--seed 14 --cases 25", &["many rows", "database file"]);
}
