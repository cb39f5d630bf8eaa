//! One finding for each bug: grouping by experiment, rules, and `--known`.

use std::fs;
use std::path::Path;

use recount::{Answer, Engine, Failure, Target};
use recount_engine::Database;
use serde_json::Value;

use super::{findings, fuzz, summary};
use crate::workspace::{RECOUNT, Workspace};

const OUT: &str = "recount-out";
const TABLES: &str = "CREATE TABLE r (a INTEGER, b INTEGER); CREATE TABLE s (a INTEGER, b INTEGER);
    INSERT INTO r VALUES (1, 1), (1, 2), (2, NULL), (3, 3); INSERT INTO s VALUES (1, 1), (2, 2), (2, 3);";

/// SQLite, after `sed` has edited each statement.
fn edited_by(edits: &str) -> String {
    format!("external:sed -u '{edits}' | '{RECOUNT}' serve -e sqlite")
}

fn shrink(dir: &Workspace, engine: &str, queries: &[&str], flags: &[&str]) -> Vec<Value> {
    dir.write("a.sql", format!("{TABLES} {}", queries.join(";\n")));
    let ended = dir.run(&[&["shrink", "a.sql", "-e", engine], flags].concat());
    ended.expect(ended.status.unwrap().min(1), &format!("{} compared", queries.len()));
    findings(dir, OUT)
}

fn needs(finding: &Value) -> String {
    let constructs = finding["cause"]["needs"]["constructs"].as_array().unwrap();
    constructs.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(", ")
}

#[test]
fn one_bug_is_one_finding_wherever_its_construct_stands() {
    let queries = [
        "SELECT r.a FROM r WHERE NOT (r.a <= r.b) OR r.b IS NULL",
        "SELECT (SELECT COUNT(*) FROM s WHERE s.a <= r.a) FROM r",
        "SELECT r.a, s.b FROM r LEFT JOIN s ON r.a + 1 <= s.b",
        "SELECT a FROM r GROUP BY a HAVING SUM(b) <= 3",
    ];
    let found = shrink(&Workspace::new(), &edited_by("s/ <= / < /g"), &queries, &[]);
    let [finding] = &found[..] else { panic!("{found:?}") };
    assert_eq!((needs(finding).as_str(), &finding["duplicates"]), ("<=", &3.into()));
    assert_eq!((&finding["diagnosis"], &finding["rule"]), (&Value::Null, &Value::Null));
}

#[test]
fn a_full_join_does_not_need_the_equality_that_shrinking_leaves_it() {
    let query = "SELECT r.a FROM r FULL JOIN s ON r.b = s.b + 9";
    let found = shrink(&Workspace::new(), &edited_by("s/FULL JOIN/LEFT JOIN/"), &[query], &[]);
    assert_eq!(found.iter().map(needs).collect::<Vec<_>>(), ["FULL JOIN"]);
}

#[test]
fn a_bug_that_a_family_shares_is_one_finding_and_bugs_of_its_members_are_not() {
    let queries = ["SELECT SUM(DISTINCT a) FROM r", "SELECT COUNT(DISTINCT a) FROM r"];
    let found = shrink(&Workspace::new(), &edited_by("s/(DISTINCT /(/g"), &queries, &[]);
    assert_eq!(found.iter().map(needs).collect::<Vec<_>>(), ["COUNT(DISTINCT)"]);

    let engine = edited_by("s/COUNT([a-z.]*)/COUNT(*)/g; s/COUNT(DISTINCT /COUNT(ALL /g");
    let queries = ["SELECT COUNT(b) FROM r", "SELECT COUNT(DISTINCT b + a * 0 - b) FROM r"];
    assert_eq!(shrink(&Workspace::new(), &engine, &queries, &[]).len(), 2);
}

#[test]
fn a_bug_that_loses_rows_does_not_hide_one_that_adds_them() {
    let engine = edited_by("/ORDER BY/s/DISTINCT //; s/DISTINCT .* FROM r/& WHERE false/");
    let found = shrink(&Workspace::new(), &engine, &["SELECT DISTINCT a FROM r ORDER BY a"], &[]);
    let mut found: Vec<_> = found.iter().map(needs).collect();
    found.sort();
    assert_eq!(found, ["DISTINCT", "DISTINCT, ORDER BY"]);
}

#[test]
fn a_plain_known_bug_hides_no_other_and_a_fixed_one_is_named() {
    let dir = Workspace::new();
    let plain = ["SELECT a FROM r WHERE a <= b", "SELECT SUM(DISTINCT a) FROM r"];
    shrink(&dir, &edited_by("s/ <= / < /g; s/(DISTINCT /(/g"), &plain, &[]);
    let [still_there, fixed] =
        [0, 1].map(|at| format!("known/{}", findings(&dir, OUT)[at]["file"].as_str().unwrap()));
    fs::rename(dir.path(OUT), dir.path("known")).unwrap();

    let queries = [
        "SELECT r.a FROM r WHERE EXISTS (SELECT 1 FROM s WHERE s.b <= r.a)",
        "SELECT MAX(b) FROM r WHERE a <= 3",
    ];
    let found =
        shrink(&dir, &edited_by("s/ <= / < /g; s/MAX(/MIN(/g"), &queries, &["--known", "known"]);
    let [known, new] = &found[..] else { panic!("{found:?}") };
    assert_eq!(known["known_as"], still_there);
    assert!(known["file"].as_str().unwrap().starts_with("known-"));
    assert_eq!((needs(new).as_str(), &new["known"]), ("MAX()", &false.into()));
    assert!(dir.read("recount-out/report.html").contains(&fixed["known/".len()..]));
    assert_eq!(summary(&dir, OUT)["known_files"].as_array().unwrap().len(), 2);
}

#[test]
fn jobs_and_shards_change_no_group_of_several_bugs() {
    let (dir, engine) = (Workspace::new(), edited_by("s/ <= / < /g; s/MAX(/MIN(/g"));
    for flags in ["-j 1 --out 1", "-j 2 --out 2", "--shard 0/2 --out a", "--shard 1/2 --out b"] {
        fuzz(&dir, &engine, &format!("--seed 1 --cases 200 {flags}"));
    }
    dir.run(&["merge", "b", "a", "--out", "merged"]).expect(1, "2 new findings");
    assert_eq!(findings(&dir, "1"), findings(&dir, "2"));
    assert_eq!(findings(&dir, "1"), findings(&dir, "merged"));
}

/// Our engine with bugs in `MAX`, `MIN` and `NOT EXISTS`, and switches of its own.
struct Switchable {
    database: Database,
    off: Vec<String>,
}

impl Engine for Switchable {
    fn run(&mut self, sql: &str) -> Result<Answer, Failure> {
        if let Some(rule) = sql.strip_prefix("DISABLE ") {
            self.off.push(rule.to_owned());
            return Ok(Answer::default());
        }
        let is_on = |rule: &str| !self.off.iter().any(|off| off == rule);
        let mut sql = sql.to_owned();
        if is_on("fold") {
            sql = sql.replace("MAX(", "MAX(7 + ");
        }
        if is_on("early") || is_on("late") {
            sql = sql.replace("MIN(", "MIN(7 + ");
        }
        if sql.contains("EXISTS") && !is_on("unnest") {
            return Err(Failure::refused("no subqueries"));
        }
        let output = self.database.execute(&sql.replace("NOT EXISTS", "EXISTS"));
        Ok(Answer::from_rows(output.map_err(Failure::refused)?.rows().collect()))
    }
}

#[test]
fn the_smallest_set_of_switches_is_named_or_else_the_first_suspect() {
    let connect = || Switchable { database: Database::new(), off: Vec::new() };
    let rules = ["early", "idle", "unnest", "fold", "spare", "late"];
    let target = rules.iter().fold(Target::new("switchable", connect), |target, rule| {
        target.switch(*rule, format!("DISABLE {rule}"))
    });
    let dir = Workspace::new();
    let error = target.fuzz().seed(1).cases(100).out(dir.path(OUT)).run().unwrap_err().to_string();
    for evidence in [
        "It is right with the rule fold off: DISABLE fold",
        "It is right with all of early,late off: DISABLE early; DISABLE late",
        "The rule unnest is the first suspect",
    ] {
        assert!(error.contains(evidence), "{evidence}: {error}");
    }
    assert!(findings(&dir, OUT).iter().any(|finding| finding["rule"] == "early,late"));
}

/// Written by release 0.1.0.
fn stored(name: &str) -> String {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/format-1").join(name).display().to_string()
}

#[test]
fn stored_summaries_open_and_merge() {
    let dir = Workspace::new();
    dir.write("merged/report.html", fs::read(stored("mutant/report.html")).unwrap());
    dir.run(&["merge", &stored("shard-0"), &stored("shard-1"), "--out", "merged"])
        .expect(1, "(case 1 and 2 more)")
        .expect(1, "1 new finding. See merged/report.html");
    dir.run(&["report", "merged"]).expect(0, "report.html");
    assert!(dir.read("merged/report.html").contains("SELECT MAX(r.b) FROM r"));
    dir.run(&["run", &stored("")]).expect(0, " 0 failed");
}

#[test]
fn stored_findings_serve_as_known() {
    for (engine, folder, flags) in [
        (edited_by("s/MAX(/MIN(/g").as_str(), "shard-0", "--seed 1 --cases 200 --profile subquery"),
        ("mutant:count-bug-select", "mutant", "--seed 5 --cases 300 --profile subquery"),
        ("mutant:parquet-missing-bounds", "parquet", "--seed 5 --cases 100 --profile parquet"),
    ] {
        let (dir, known) = (Workspace::new(), stored(folder));
        let command = ["fuzz", "-e", engine, "--known", &known].into_iter().chain(flags.split(' '));
        dir.run(&command.collect::<Vec<_>>()).expect(0, "0 new, 1 known");
    }
}
