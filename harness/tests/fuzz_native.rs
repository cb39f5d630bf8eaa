//! The native profile finds bugs that are planted in SQLite's own types, functions and forms.

use recount::{Answer, Engine, Failure, Profile, Target, Value};
use regex::Regex;
use rusqlite::Connection;
use rusqlite::types::ValueRef;

use crate::fuzz::{findings, fuzz, summary};
use crate::workspace::Workspace;

/// SQLite, which reads what fits a pattern as something else.
struct Planted(Connection, Regex, &'static str);

impl Engine for Planted {
    fn run(&mut self, sql: &str) -> Result<Answer, Failure> {
        let sql = self.1.replace_all(sql, self.2);
        let mut statement = self.0.prepare(&sql).map_err(Failure::refused)?;
        let width = statement.column_count();
        let value = |cell: ValueRef| match cell {
            ValueRef::Null => Value::Null,
            ValueRef::Integer(number) => number.into(),
            ValueRef::Real(number) => number.into(),
            ValueRef::Text(bytes) => String::from_utf8_lossy(bytes).into_owned().into(),
            ValueRef::Blob(bytes) => Value::Binary(bytes.into()),
        };
        let rows = statement
            .query_map([], |row| Ok((0..width).map(|at| value(row.get_ref_unwrap(at))).collect()));
        Ok(Answer::from_rows(rows.and_then(Iterator::collect).map_err(Failure::refused)?))
    }
}

pub fn planted(pattern: &str, misreading: &'static str) -> Target {
    let pattern = Regex::new(pattern).unwrap();
    let connect =
        move || Planted(Connection::open_in_memory().unwrap(), pattern.clone(), misreading);
    Target::new("sqlite", connect)
}

/// The text of a finding that names the `culprit`. Its file passes once the bug is mended.
fn finding(bug: &Target, focus: &str, cases: u64, culprit: &str) -> String {
    let dir = Workspace::new();
    let run = bug.fuzz().profile(Profile::Native).focus(focus).seed(1).cases(cases);
    let report = run.out(dir.path("out")).run().unwrap_err();
    let names = findings(&dir, "out").into_iter();
    let mut files = names.map(|it| format!("out/{}", it["file"].as_str().unwrap()));
    let file = files.find(|file| dir.read(file).contains(culprit));
    let file = file.unwrap_or_else(|| panic!("{report}"));
    bug.run(dir.path(&file)).unwrap_err();
    dir.run(&["run", &file, "--engine", "sqlite"]).expect(0, "");
    dir.read(&file)
}

#[test]
fn a_join_that_forgets_a_collation_is_found_by_stand_ins() {
    let bug = planted(r"\.[ab] = \w+\.[ab]\b", "$0 COLLATE BINARY");
    let text = finding(&bug, "COLLATE NOCASE", 75, "type COLLATE NOCASE");
    assert!(text.contains("TEXT COLLATE NOCASE"), "{text}");
}

#[test]
fn a_function_that_is_wrong_on_columns_is_found() {
    let bug = planted(r"unicode\(c1\)", "length(c1)");
    finding(&bug, "unicode", 25, "constants against columns");
}

#[test]
fn the_count_bug_is_found_in_an_aggregate_of_the_engines_own() {
    let bug = planted(r"\(SELECT total\(", "(SELECT sum(");
    finding(&bug, "total", 10, "an aggregate on no rows");
}

#[test]
fn a_wrong_form_of_query_is_found_beneath_generated_ones() {
    let bug = planted("NATURAL FULL JOIN", "NATURAL LEFT JOIN");
    finding(&bug, "NATURAL JOIN", 50, "NATURAL FULL JOIN");
}

#[test]
fn a_value_that_changes_on_its_way_to_text_is_found() {
    let bug = planted(r"CAST\(CAST\(c1 AS TEXT", "CAST(CAST(c1 * 1.0 AS TEXT");
    let report = bug.fuzz().profile(Profile::Native).seed(1).cases(2500).run().unwrap_err();
    assert!(report.to_string().contains("a cast to text and back"), "{report}");
}

#[test]
fn right_engines_pass_and_shards_add_up_to_the_whole() {
    let dir = Workspace::new();
    let flags = "--profile native --seed 1 --cases 500";
    fuzz(&dir, "recount", &format!("{flags} --out ours")).expect(0, "No findings");
    fuzz(&dir, "sqlite", &format!("{flags} --out whole")).expect(0, "pure functions");
    for shard in 0..2 {
        fuzz(&dir, "sqlite", &format!("{flags} --shard {shard}/2 --out {shard}")).expect(0, "");
    }
    dir.run(&["merge", "0", "1", "--out", "merged"]).expect(0, "");
    let [ours, whole, merged] = ["ours", "whole", "merged"].map(|out| summary(&dir, out));
    assert!(ours["cases"].as_u64() > Some(250) && whole["cases"].as_u64() > Some(350));
    for field in ["cases", "unsupported", "catalog", "features"] {
        assert_eq!(whole[field], merged[field], "{field}");
    }
    let rest = whole["catalog"]["not_called"][0].as_str().unwrap();
    assert!(dir.read("whole/report.html").contains(&format!("<li>{rest}</li>")));
}
