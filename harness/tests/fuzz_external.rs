//! `recount fuzz` on engines that misbehave.

use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::external::stand_in;
use crate::fuzz::{findings, fuzz, row_count, summary};
use crate::workspace::{RECOUNT, Workspace};

const OUT: &str = "recount-out";

#[test]
fn a_right_engine_that_gives_only_strings_has_no_findings() {
    let dir = Workspace::new();
    let ended =
        fuzz(&dir, &format!("external:'{RECOUNT}' serve -e sqlite"), "--seed 1 --cases 600");
    ended.expect(0, "No findings").expect(0, "LIKE ignores case").expect(0, "LATERAL");
    assert!(summary(&dir, OUT)["cases"].as_u64() > Some(300));
}

#[test]
fn a_crash_garbage_and_an_internal_error_are_one_finding_each_and_the_run_goes_on() {
    for (action, kind) in [
        ("exit 3", "crash"),
        ("echo Segmentation fault >&3", "crash"),
        (r#"echo '{"err": "Internal error: no column 7"}' >&3"#, "error"),
    ] {
        let dir = Workspace::new();
        fuzz(&dir, stand_in(&dir, "*'NOT EXISTS'*", action), "--seed 1 --cases 60")
            .expect(1, "1 new finding");
        let finding = &findings(&dir, OUT)[0];
        assert_eq!((finding["kind"].as_str(), row_count(finding)), (Some(kind), 0), "{finding}");
        assert!(finding["query"].as_str().unwrap().len() < 70, "{finding}");
        assert!(summary(&dir, OUT)["cases"].as_u64() > Some(30));
    }
}

#[test]
fn a_hang_is_a_finding() {
    let dir = Workspace::new();
    let engine = stand_in(&dir, "*trouble*", "sleep 600");
    dir.write("a.sql", "SELECT 'trouble'");
    dir.run(&["shrink", "a.sql", "-e", engine, "--timeout", "2s"]).expect(1, "no answer within");
    assert_eq!(findings(&dir, OUT)[0]["kind"], "hang");
}

#[test]
fn many_hangs_are_one_finding_that_outlasts_the_full_time_limit() {
    let dir = Workspace::new();
    let engine = stand_in(&dir, "*'AS v1'*'NOT EXISTS'*", "sleep 600");
    fuzz(&dir, engine, "--seed 1 --cases 100 --timeout 2s").expect(1, "1 new finding");
    let finding = &findings(&dir, OUT)[0];
    assert_eq!(finding["message"], "no answer within 2s");
    assert!(summary(&dir, OUT)["unconfirmed"].as_u64() > Some(0));
    assert!(summary(&dir, OUT)["cases"].as_u64() > Some(60));
}

#[test]
fn a_hang_does_not_hide_a_slow_wrong_answer_in_a_script() {
    let dir = Workspace::new();
    let action =
        r#"case $request in *hangs*) sleep 600;; *) sleep 1; echo '{"result": []}' >&3;; esac"#;
    let engine = stand_in(&dir, "*trouble*", action);
    dir.write("a.sql", "SELECT 'trouble hangs'; SELECT 'trouble is slow'");
    dir.run(&["shrink", "a.sql", "-e", engine, "--timeout", "3s"]).expect(1, "2 new findings");
}

#[test]
fn a_slow_answer_after_one_stall_is_no_hang() {
    let dir = Workspace::new();
    let stalls =
        r#"if mkdir once 2>&-; then sleep 600; else sleep 1; printf '%s\n' "$request"; fi"#;
    let engine = stand_in(&dir, "*trouble*", stalls);
    dir.write("a.slt", "query T\nSELECT 'trouble'\n----\ntrouble\n\n".repeat(3));
    dir.run(&["shrink", "a.slt", "-e", engine, "--timeout", "4s"]).expect(0, "No findings");
}

#[test]
fn an_engine_that_refuses_everything_does_not_pass() {
    for pattern in ["*", "*SELECT*"] {
        let dir = Workspace::new();
        let engine = stand_in(&dir, pattern, r#"echo '{"err": "no"}' >&3"#);
        fuzz(&dir, engine, "--seed 1 --cases 200").expect(2, "almost nothing could be compared");
        assert_eq!(summary(&dir, OUT)["cases"], 0);
    }
}

#[test]
fn an_engine_that_returns_no_rows_has_few_findings() {
    let dir = Workspace::new();
    let engine = stand_in(&dir, "*", r#"echo '{"result": []}' >&3"#);
    fuzz(&dir, engine, "--seed 1 --cases 50").expect(1, "Got:      no rows");
    assert!(findings(&dir, OUT).len() <= 3, "{:?}", findings(&dir, OUT));
}

#[test]
fn a_failure_that_a_fresh_database_does_not_repeat_is_no_finding() {
    let dir = Workspace::new();
    let once = r#"if mkdir once 2>&-; then echo '{"result": [["x"]]}' >&3; else printf '%s\n' "$request"; fi"#;
    let engine = stand_in(&dir, "*'AS v1 '*", once);
    fuzz(&dir, engine, "--seed 1 --cases 50")
        .expect(0, "1 failed or timed out, without confirmation");
}

#[test]
fn what_the_probe_finds_refused_is_mostly_left_out() {
    let dir = Workspace::new();
    let engine = stand_in(&dir, "*EXISTS*", r#"echo '{"err": "no EXISTS"}' >&3"#);
    fuzz(&dir, engine, "--seed 1 --cases 300").expect(0, "Left out");
    let summary = summary(&dir, OUT);
    assert!(summary["probe"]["left_out"].as_array().unwrap().contains(&"EXISTS".into()));
    assert!(summary["skipped"].as_u64().unwrap() > 4 * summary["unsupported"].as_u64().unwrap());
}

#[test]
fn init_is_sent_and_recorded() {
    let dir = Workspace::new();
    let engine = format!("external:'{RECOUNT}' serve -e mutant:count-bug-select");
    let init = "CREATE TABLE flag (a INTEGER)";
    dir.run(&["fuzz", "-e", &engine, "--seed", "1", "--cases", "200", "--init", init])
        .expect(1, init);
    assert_eq!(findings(&dir, OUT)[0]["setup"][0], init);
}

#[test]
fn ctrl_c_keeps_what_was_found() {
    let dir = Workspace::new();
    let engine = format!("external:'{RECOUNT}' serve -e mutant:count-bug-select");
    let mut recount =
        dir.command(&["fuzz", "-e", &engine, "--seed", "1", "--time", "1h"]).spawn().unwrap();
    let started = Instant::now();
    while !dir.path("recount-out/summary.json").exists() || findings(&dir, OUT).is_empty() {
        assert!(started.elapsed() < Duration::from_secs(120) || recount.kill().is_err());
        std::thread::sleep(Duration::from_millis(20));
    }
    kill(Pid::from_raw(recount.id() as i32), Signal::SIGINT).unwrap();
    assert_eq!(recount.wait().unwrap().code(), Some(1));
    assert_eq!(summary(&dir, OUT)["interrupted"], true);
    for finding in findings(&dir, OUT) {
        let file = format!("{OUT}/{}", finding["file"].as_str().unwrap());
        dir.run(&["run", &file, "-e", &engine]).expect(1, "1 failed");
    }
}

#[test]
fn a_bug_that_no_mutant_has_is_few_groups_and_is_known_again() {
    let dir = Workspace::new();
    let bug = |edit: &str| format!("external:sed -u '{edit}' | '{RECOUNT}' serve -e sqlite");
    let (forgets_distinct, confuses_extremes) = ("s/COUNT(DISTINCT /COUNT(/g", "s/MAX(/MIN(/g");
    fuzz(&dir, &bug(forgets_distinct), "--seed 1 --cases 1500 --out known")
        .expect(1, "new finding");
    assert!(findings(&dir, "known").len() <= 3);
    fuzz(&dir, &bug(forgets_distinct), "--seed 2 --cases 1500 --known known")
        .expect(0, "known wrong result");
    let both = bug(&format!("{forgets_distinct}; {confuses_extremes}"));
    fuzz(&dir, &both, "--seed 2 --cases 1500 --known known").expect(1, "MAX(");
}

#[test]
fn two_bugs_that_one_mutant_explains_are_two_findings() {
    let dir = Workspace::new();
    // Each of these skips the NULLs of NOT IN, in one narrow case.
    dir.write("constant.sed", r"s/[0-9] NOT IN (SELECT s.a FROM s/& WHERE s.a IS NOT NULL/");
    dir.write(
        "correlated.sed",
        r"s/r.a NOT IN (SELECT s.a FROM s WHERE s.b = r.b/& AND s.a IS NOT NULL/",
    );
    let engine = format!("external:sed -u -f constant.sed -f correlated.sed | '{RECOUNT}' serve");
    let statements = [
        "CREATE TABLE r (a INTEGER, b INTEGER)",
        "CREATE TABLE s (a INTEGER, b INTEGER)",
        "INSERT INTO r VALUES (1, 1)",
        "INSERT INTO s VALUES (NULL, 1)",
    ];
    let queries = [
        "SELECT 1 FROM r WHERE 1 NOT IN (SELECT s.a FROM s)",
        "SELECT 1 FROM r WHERE r.a NOT IN (SELECT s.a FROM s WHERE s.b = r.b)",
    ];
    let statements = statements.map(|sql| format!("statement ok\n{sql}\n\n")).concat();
    dir.write(
        "a.slt",
        statements + &queries.map(|sql| format!("query I\n{sql}\n----\n\n")).concat(),
    );
    dir.run(&["shrink", "a.slt", "-e", &engine]).expect(1, "2 new findings");
    for finding in findings(&dir, OUT) {
        assert!(finding["diagnosis"].as_str().unwrap().contains("in-skips-null-rows"), "{finding}");
    }
}
