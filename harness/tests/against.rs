//! `--against`: only what is new since another build fails a run.

use std::sync::atomic::{AtomicU64, Ordering};

use recount::{Answer, Engine, Failure, Fuzz, Profile, Target};
use recount_engine::Database;

use crate::fuzz::{findings, summary};
use crate::fuzz_native::planted;
use crate::workspace::{RECOUNT, Workspace};

/// Each reads the first text as the second.
type Bugs = &'static [(&'static str, &'static str)];

const OLD: Bugs = &[(" <= ", " < "), ("MAX(", "MIN(")];

struct Planted(Database, Bugs);

impl Engine for Planted {
    fn run(&mut self, sql: &str) -> Result<Answer, Failure> {
        let sql = self.1.iter().fold(sql.to_owned(), |sql, (from, to)| sql.replace(from, to));
        Ok(Answer::from_rows(self.0.execute(&sql).map_err(Failure::refused)?.rows().collect()))
    }
}

fn build(bugs: Bugs) -> Target {
    Target::new("planted", move || Planted(Database::new(), bugs))
}

fn gate(dir: &Workspace, new: &Target, old: &Target) -> Fuzz {
    new.fuzz().against(old).seed(1).cases(400).out(dir.path("out"))
}

fn queries(dir: &Workspace) -> Vec<String> {
    findings(dir, "out").iter().map(|it| it["query"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn old_bugs_are_counted_and_fail_nothing() {
    let dir = Workspace::new();
    gate(&dir, &build(OLD), &build(OLD)).run().unwrap();
    assert!(summary(&dir, "out")["old"].as_u64() > Some(0));
    gate(&dir, &build(&[]), &build(OLD)).run().unwrap();
    assert!(summary(&dir, "out")["fixed"].as_u64() > Some(0));
}

#[test]
fn an_old_bug_is_not_new_for_a_way_that_the_old_build_lacks() {
    let dir = Workspace::new();
    let [new, old] = [" <= ", " <= |ANALYZE|PRAGMA|WITHOUT ROWID"].map(|it| planted(it, " < "));
    gate(&dir, &new, &old).profile(Profile::Query).cases(1000).run().unwrap();
    assert!(summary(&dir, "out")["old"].as_u64() > Some(0));
}

#[test]
fn a_new_bug_beside_old_ones_is_the_only_finding() {
    let dir = Workspace::new();
    let new = build(&[(" <= ", " < "), ("MAX(", "MIN("), ("NOT EXISTS", "EXISTS")]);
    gate(&dir, &new, &build(OLD)).run().unwrap_err();
    let report = findings(&dir, "out")[0]["file"].as_str().unwrap().replace(".slt", ".md");
    assert!(dir.read(&format!("out/{report}")).contains("It is new: planted unknown passes it."));
    assert!(dir.read("out/summary.md").contains("against `planted unknown`: 1 new finding"));
    assert!(
        matches!(&queries(&dir)[..], [only] if only.contains("NOT EXISTS")),
        "{:?}",
        queries(&dir)
    );
}

#[test]
fn a_function_that_has_begun_to_fail_is_one_finding() {
    let dir = Workspace::new();
    let report = gate(&dir, &build(&[("COALESCE(", "GONE(")]), &build(&[])).run().unwrap_err();
    assert_eq!(report.findings(), 1, "{report}");
    assert!(queries(&dir)[0].contains("COALESCE") && findings(&dir, "out")[0]["kind"] == "error");
}

#[test]
fn an_engine_that_answers_at_random_is_not_blamed() {
    static CALLS: AtomicU64 = AtomicU64::new(1);
    struct Flaky(Planted);
    impl Engine for Flaky {
        fn run(&mut self, sql: &str) -> Result<Answer, Failure> {
            let mut answer = self.0.run(sql)?;
            let mut dice = fastrand::Rng::with_seed(CALLS.fetch_add(1, Ordering::Relaxed));
            if sql.contains("EXISTS") && dice.bool() {
                answer.rows.pop();
            }
            Ok(answer)
        }
    }
    let (dir, flaky) =
        (Workspace::new(), Target::new("flaky", || Flaky(Planted(Database::new(), &[]))));
    gate(&dir, &flaky, &flaky).profile(Profile::Subquery).run().unwrap();
    assert!(summary(&dir, "out")["unconfirmed"].as_u64() > Some(0));
}

#[test]
fn a_value_that_only_the_other_build_knows_has_changed() {
    let dir = Workspace::new();
    dir.write(
        "a.sql",
        "CREATE TABLE r (a INTEGER); INSERT INTO r VALUES (1), (2); SELECT quote(a) FROM r",
    );
    let old = format!("external:{RECOUNT} serve -e sqlite");
    let new = format!("external:sed -u 's/quote(/typeof(/g' | {RECOUNT} serve -e sqlite");
    let fuzz = |more: &[&str]| {
        let flags =
            ["fuzz", "--from", "a.sql", "--seed", "1", "--cases", "25", "-j", "1", "-e", &new];
        dir.run(&[&flags[..], &["--against", &old], more].concat())
    };
    fuzz(&["--out", "out"]).expect(1, "1 new finding");
    assert_eq!(findings(&dir, "out")[0]["kind"], "changed");
    dir.run(&["run", "out", "-e", &old]).expect(0, "0 failed");
    dir.run(&["run", "out", "-e", &new]).expect(1, "1 failed");
    fuzz(&["--known", "out"]).expect(0, "0 new, 1 known");
}

#[test]
fn shards_merge_only_with_those_against_the_same_build() {
    let dir = Workspace::new();
    for (shard, out, other) in
        [("0/2", "a", "recount"), ("1/2", "b", "recount"), ("1/2", "c", "sqlite")]
    {
        let flags = "fuzz -e mutant:count-bug-select --profile subquery --seed 1 --cases 200 -j 1";
        let flags = format!("{flags} --against {other} --shard {shard} --out {out}");
        dir.run(&flags.split(' ').collect::<Vec<_>>());
    }
    dir.run(&["merge", "a", "b", "--out", "all"]).expect(1, "against recount");
    dir.run(&["merge", "a", "c", "--out", "none"]).expect(2, "--against");
}
