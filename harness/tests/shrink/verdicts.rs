//! `recount shrink` on SQL beyond the oracle's, on whole projects, and against another build.

use crate::external::stand_in;
use crate::fuzz::{findings, summary};
use crate::workspace::{RECOUNT, Workspace};

const TABLE: &str = "CREATE TABLE t (a INTEGER, b TEXT); INSERT INTO t VALUES (1, 'x'), (2, NULL);";

/// Each query's place and verdict.
fn verdicts(dir: &Workspace) -> Vec<String> {
    let text = |value: &serde_json::Value| value.as_str().unwrap().to_owned();
    let queries = summary(dir, "recount-out")["queries"].as_array().unwrap().clone();
    queries.iter().map(|it| format!("{} {}", text(&it["place"]), text(&it["verdict"]))).collect()
}

#[test]
fn no_statement_ends_the_script_and_every_query_is_listed() {
    let dir = Workspace::new();
    let script = "CREATE TABLE unrelated (id UUID); CREATE EXTENSION none;
        SELECT COUNT(*) FROM t;
        SELECT FROM WHERE;
        SELECT json_array(a, b) FROM t WHERE a > 0;
        SELECT random() FROM t;";
    dir.write("a.sql", [TABLE, script].concat())
        .run(&["shrink", "a.sql", "-e", "sqlite"])
        .expect(0, "refuses `CREATE EXTENSION none`, so it is left out")
        .expect(0, "Not checked by the oracle: the values of json_array(a, b).")
        .expect(0, "Verdicts: 1 right, 1 consistent, 2 not judged.");
    let listed =
        ["a.sql:2 Right", "a.sql:3 Not judged", "a.sql:4 Consistent", "a.sql:5 Not judged"];
    assert_eq!(verdicts(&dir), listed);
    assert!(dir.read("recount-out/report.html").contains("a.sql:4"));
}

#[test]
fn a_query_is_not_cleared_on_a_table_that_lacks_its_rows() {
    let script = "INSERT INTO t VALUES (nonsense(), 'y'); SELECT COUNT(*) FROM t";
    let dir = Workspace::new();
    dir.run(&["shrink", "-c", &[TABLE, script].concat(), "-e", "sqlite"]).expect(2, "nonsense");
}

#[test]
fn the_oracle_judges_each_step_on_the_engines_rows() {
    let script = "CREATE TABLE u (a INTEGER, j TEXT) STRICT; INSERT INTO u VALUES (1, json('[1]'));
        WITH c AS (SELECT a FROM u) SELECT SUM(a) FROM (SELECT a FROM c UNION ALL SELECT 2) AS d;
        WITH c AS (SELECT value AS v FROM u, json_each(u.j)) SELECT v + 1 FROM c";
    Workspace::new()
        .run(&["shrink", "-c", script, "-e", "sqlite"])
        .expect(0, "gives the right answer, 1 row. It was judged step by step")
        .expect(0, "The oracle judged the main query. Not checked by the oracle: the CTE `c`");
}

#[test]
fn a_contradiction_names_its_step() {
    let dir = Workspace::new();
    // It answers a call that we lack, and loses the rows on which that is NULL.
    let reply = r#"case $request in
        *UNION*) echo '{"result": [["1", "x"]]}' >&3 ;;
        *) printf '%s\n' "$request" | sed 's/trouble(b)/(b IS NULL)/g' ;; esac"#;
    let engine = stand_in(&dir, "*trouble*", reply);
    let query = "WITH c AS (SELECT a FROM t WHERE trouble(b)) SELECT COUNT(*) FROM c";
    dir.run(&["shrink", "-c", &[TABLE, query].concat(), "-e", engine])
        .expect(1, "contradicts itself on a condition's true, false and NULL parts")
        .expect(1, "The first step that goes wrong is the CTE `c`.");
}

#[test]
fn one_expression_convicts_only_in_a_form_that_the_generator_writes() {
    for (misreading, query, status, words) in [
        ("s/ABS(/-ABS(/", "SELECT b, ABS(a) FROM t", 1, "Wrong: "),
        (
            "s/DECIMAL(30, *1))/& + 1/",
            "SELECT b, CAST(a AS DECIMAL(30,1)) FROM t",
            0,
            "differ on CAST(CAST(1 AS INTEGER) AS DECIMAL(30,1)), which may be a matter of dialect",
        ),
        // On a constant it is right, so it disagrees with itself.
        ("s/(a AS DECIMAL(30, *1))/& + 1/", "SELECT CAST(a AS DECIMAL(30,1)) FROM t", 1, "Wrong: "),
    ] {
        let engine = format!("external:sed -u '{misreading}' | '{RECOUNT}' serve");
        let run = ["shrink", "-c", &[TABLE, query].concat(), "-e", &engine];
        Workspace::new().run(&run).expect(status, words);
    }
}

#[test]
fn definitions_are_shared_and_changes_of_data_are_not() {
    let dir = Workspace::new();
    dir.write("m/a_total.sql", "SELECT n FROM b_staged")
        .write("m/b_staged.sql", "SELECT a AS n FROM v")
        .write("m/c_empties.sql", "DELETE FROM t;\nSELECT a FROM t")
        .write("m/d_only_deletes.sql", "DELETE FROM t")
        .write("m/e_views.sql", "CREATE VIEW v AS SELECT a FROM t")
        .write("m/f_own.sql", "CREATE TABLE t (z INTEGER);\nSELECT z FROM t")
        .write(
            "m/g_dump.SQL",
            "CREATE TABLE t (a INTEGER);\nCOPY t (a) FROM stdin;\n1\n\\N\n3\n\\.\n",
        );
    let ended = dir.run(&["shrink", "m", "-e", "sqlite"]);
    for (place, rows) in
        [("a_total.sql:1", 3), ("b_staged.sql:1", 3), ("c_empties.sql:2", 0), ("f_own.sql:2", 0)]
    {
        ended.expect(
            0,
            &format!(
                "Right: m/{place}: sqlite {} gives the right answer, {rows} rows",
                rusqlite::version()
            ),
        );
    }
}

#[test]
fn a_setting_can_be_reset() {
    let dir = Workspace::new();
    dir.run(&["shrink", "-c", "SET threads = 2; RESET threads; SELECT 1"]).expect(0, "Right: ");
}

#[test]
fn a_long_history_is_sent_once() {
    let sent = |updates: usize| {
        let dir = Workspace::new();
        let steps = (0..updates).map(|n| format!("UPDATE t SET a = a + {n}; SELECT a FROM t;"));
        dir.write("a.sql", [TABLE.to_owned(), steps.collect()].concat());
        let engine = format!("external:tee -a log | '{RECOUNT}' serve");
        dir.run(&["shrink", "a.sql", "-e", &engine])
            .expect(0, &format!("Verdicts: {updates} right."));
        dir.read("log").matches("UPDATE t SET a = a +").count()
    };
    assert_eq!(sent(90), 90);
}

#[test]
fn a_finding_has_none_of_the_users_words_unless_they_ask() {
    let script = "CREATE TABLE patients (ward INTEGER, surname TEXT);
        INSERT INTO patients VALUES (4711, 'Rosenthal');
        SELECT (SELECT COUNT(*) FROM patients AS other WHERE other.surname = patients.surname AND other.ward > 4711) -- secret
        FROM patients WHERE ward = 4711";
    let dir = Workspace::new();
    let run = ["shrink", "-c", script, "-e", "mutant:count-bug-select"];
    dir.run(&run).expect(1, "None of your names or values is left in it.");
    let file = dir.read(&format!(
        "recount-out/{}",
        findings(&dir, "recount-out")[0]["file"].as_str().unwrap()
    ));
    let written =
        file + &dir.read("recount-out/summary.json") + &dir.read("recount-out/report.html");
    for word in ["patients", "surname", "4711", "Rosenthal", "secret"] {
        assert!(!written.contains(word), "{word}");
    }
    dir.run(&[&run[..], &["--keep-names"]].concat()).expect(1, "CREATE TABLE patients");
}

#[test]
fn against_another_build_only_a_change_is_a_finding() {
    let query = "SELECT (SELECT COUNT(*) FROM t AS u WHERE u.b = t.b) FROM t";
    let (script, mutant) = ([TABLE, query].concat(), "mutant:count-bug-select");
    for (engine, other, status, words) in [
        (mutant, "recount", 1, "count-bug-select 0.1.0 is wrong."),
        ("recount", mutant, 1, "recount 0.1.0 is right."),
        (mutant, mutant, 0, "gives the same answer."),
    ] {
        let dir = Workspace::new();
        let words = words.replace("0.1.0", env!("CARGO_PKG_VERSION"));
        dir.run(&["shrink", "-c", &script, "-e", engine, "--against", other])
            .expect(status, &words);
        assert_eq!(verdicts(&dir), [if status == 1 { "line 1 Changed" } else { "line 1 Wrong" }]);
    }
}

#[test]
fn a_setting_that_may_change_a_meaning_convicts_no_one() {
    for (setting, status, words) in
        [("rounding", 0, "differ only under SET rounding"), ("threads", 1, "Wrong: ")]
    {
        let dir = Workspace::new();
        // From a setting until the next database, it changes a sign.
        let script =
            r#"/"reset"/h; /SET [a-z]* = 2/{h;s//SELECT 1/}; x;/SET /{x;s/ABS(/-ABS(/;x};x"#;
        dir.write("set.sed", script);
        let engine = format!("external:sed -u -f set.sed | '{RECOUNT}' serve");
        let sql = format!("SET {setting} = 2; {TABLE} SELECT ABS(a) FROM t");
        dir.run(&["shrink", "-c", &sql, "-e", &engine]).expect(status, words);
    }
}

#[test]
fn a_row_that_sqlite_may_choose_is_no_contradiction() {
    let script = "CREATE TABLE t (id INTEGER PRIMARY KEY, k INTEGER, v TEXT);
        INSERT INTO t VALUES (1, 1, 'a'), (2, 1, 'b');
        SELECT hex(k), v FROM t GROUP BY k; SELECT (SELECT hex(v) FROM t); SELECT hex(k) FROM t GROUP BY k";
    Workspace::new()
        .run(&["shrink", "-c", script, "-e", "sqlite"])
        .expect(0, "its answer depends on which row stands for several");
}

#[test]
fn a_model_may_have_the_name_of_its_source() {
    let dir = Workspace::new();
    let source = "CREATE SCHEMA raw; CREATE TABLE raw.orders (a INTEGER); INSERT INTO raw.orders VALUES (1), (2)";
    dir.write("m/source.sql", source)
        .write(
            "m/orders.sql",
            "WITH orders AS (SELECT a FROM raw.orders) SELECT a FROM orders WHERE a > 1",
        )
        .write("m/kpi.sql", "SELECT a FROM \"marts\".\"orders\"");
    let engine = format!("external:'{RECOUNT}' serve");
    dir.run(&["shrink", "m", "-e", &engine])
        .expect(0, "m/kpi.sql:1: external unknown gives the right answer, 1 row")
        .expect(0, "Verdicts: 2 right.");
}
