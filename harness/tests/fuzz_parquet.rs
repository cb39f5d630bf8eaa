//! The Parquet profile on our own engine and its mutants.

use crate::fuzz::{findings, fuzz, summary};
use crate::workspace::Workspace;

#[test]
fn our_engine_passes_files_with_every_oddity() {
    let dir = Workspace::new();
    fuzz(&dir, "recount", "--profile parquet --seed 1 --cases 3000").expect(0, "No findings");
    let summary = summary(&dir, "recount-out");
    let count = |name: &str| summary[name].as_u64().unwrap();
    assert!(count("cases") > 2950 && count("disputed") == 0, "{summary}");
    for oddity in ["NaN", "truncated bounds", "page index", "empty row group", "key=value folders"]
    {
        assert!(summary["features"][oddity]["compared"].as_u64() > Some(0), "{oddity}");
    }
}

#[test]
fn a_finding_has_its_shrunk_files_beside_it() {
    let (dir, mutant) = (Workspace::new(), "mutant:parquet-nan");
    fuzz(&dir, mutant, "--profile parquet --seed 2 --cases 1000 --out out")
        .expect(1, "wrong result");
    let finding = &findings(&dir, "out")[0];
    assert!(finding["diagnosis"].as_str().unwrap().contains(mutant), "{finding}");
    std::fs::rename(dir.path("out"), dir.path("known")).unwrap();
    let id = finding["id"].as_str().unwrap();
    let (file, table) = (format!("known/{id}.slt"), format!("t=known/{id}/t"));
    dir.run(&["run", &file, "-e", mutant]).expect(1, "1 failed");
    dir.run(&["run", &file, "-e", "recount"]).expect(0, "0 failed, 0 skipped");
    dir.run(&["sql", "--table", &table, "-c", "SELECT COUNT(*) <= 3 FROM t"]).expect(0, "true");
    fuzz(&dir, mutant, "--profile parquet --seed 3 --cases 1000 --known known").expect(0, "known");
}

#[test]
fn generated_files_hold_the_rows_that_the_answers_came_from() {
    let dir = Workspace::new();
    let flags = ["--profile", "parquet", "--seed", "1", "--cases", "500", "--out", "cases"];
    dir.run(&[&["generate"][..], &flags].concat()).expect(0, "");
    dir.run(&["run", "cases", "-e", "reference"]).expect(0, "0 failed, 0 skipped");
}
