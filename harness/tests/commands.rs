//! `recount sql`, `explain` and `serve`, and choosing an engine.

use std::io::Read;

use crate::workspace::Workspace;

const SCRIPT: &str = "CREATE TABLE t (a INTEGER, b TEXT);\n\
                      INSERT INTO t VALUES (1, 'x;\"y\",z'), (NULL, NULL);\n\
                      SELECT a, b, a FROM t ORDER BY 1 DESC;";

#[test]
fn sql_prints_each_format_from_each_source() {
    let dir = Workspace::new();
    dir.write("a.sql", format!("\u{FEFF}{}", SCRIPT.replace('\n', " \r\n")));
    for engine in ["recount", "reference", "sqlite"] {
        let csv = dir.run(&["sql", "a.sql", "--format", "csv", "-e", engine]);
        assert_eq!(csv.stdout, "a,b,a\n1,\"x;\"\"y\"\",z\",1\n,,\n", "{csv:?}");
    }
    assert_eq!(
        dir.run_with_input(&["sql", "--format", "json"], SCRIPT).stdout,
        "{\"a\":1,\"b\":\"x;\\\"y\\\",z\",\"a_2\":1}\n{\"a\":null,\"b\":null,\"a_2\":null}\n"
    );
    dir.run(&["sql", "-c", SCRIPT]).expect(0, "| NULL | NULL    | NULL |");
}

#[test]
fn csv_tells_null_from_the_empty_text() {
    let sql = "SELECT '' AS a, NULL AS b; SELECT NULL AS c";
    let ended = Workspace::new().run(&["sql", "--format", "csv", "-c", sql]);
    assert_eq!(ended.stdout, "a,b\n\"\",\nc\n\n");
}

#[test]
fn a_table_aligns_wide_and_tall_cells() {
    let sql = "SELECT 10 AS n, '日本' AS t UNION ALL SELECT 1, 'a\nb' ORDER BY 1";
    let table = "+----+------+\n|  n | t    |\n+===========+\n\
                 |  1 | a    |\n|    | b    |\n| 10 | 日本 |\n+----+------+\n";
    assert_eq!(Workspace::new().run(&["sql", "-c", sql]).stdout, table);
}

#[test]
fn json_numbers_equal_names_past_those_that_are_taken() {
    let sql = "SELECT 1 AS a, 2 AS a, 3 AS a_2, 4 AS a";
    let ended = Workspace::new().run(&["sql", "--format", "json", "-c", sql]);
    assert_eq!(ended.stdout, "{\"a\":1,\"a_3\":2,\"a_2\":3,\"a_4\":4}\n");
}

#[test]
fn a_script_is_cut_outside_every_kind_of_quote() {
    let statements = [
        "SELECT $$a;'b$$, $tag$ $$; $tag$",
        r#"SELECT E'it\'s;', 'c:\', "a;""", `b;`"#,
        "SELECT /* ; /* ; */ ; */ é._b -- ;\r, 1",
        "WITH w AS (SELECT 1) DELETE FROM t",
    ];
    // Long enough that each token is cut by the end of some window.
    let padded = (0..4000).map(|at| format!("{}{};\n", " ".repeat(at % 7), statements[at % 4]));
    let script: String = padded.collect();
    let found = recount_engine::split_statements(&script).unwrap();
    assert_eq!(found.len(), 4000);
    for (at, statement) in found.iter().enumerate() {
        // Only an LF ends a comment in every engine.
        assert_eq!(statement.sql, statements[at % 4].replace('\r', "\n"));
        assert_eq!((statement.line, statement.column), (at + 1, at % 7 + 1));
        assert_eq!(statement.is_query, at % 4 != 3);
    }
    let unclosed = recount_engine::split_statements(&(script + "SELECT $$;")).unwrap_err();
    assert_eq!(unclosed.place(), Some((4001, 8)));
}

#[test]
fn a_failed_query_is_status_1_and_unreadable_input_is_status_2() {
    let dir = Workspace::new();
    dir.write("a.sql", "SELECT 1;\n\nSELECT 2; SELECT nowhere;\nSELECT 77");
    for command in ["sql", "explain"] {
        let ended = dir.run(&[command, "a.sql"]);
        ended.expect(1, "a.sql: no such column: nowhere at line 3, column 18");
        assert!(!ended.stdout.contains("77"));
        dir.run(&[command, "b.sql"]).expect(2, "cannot read b.sql");
        dir.run(&[command, "a.sql", "--table", "t=gone.parquet"]).expect(2, "gone.parquet");
        dir.run(&[command, "a.sql", "--disable-rule", "no_rule"]).expect(2, "no_rule");
    }
    dir.run(&["sql", "a.sql", "-e", "sqlite"]).expect(1, "a.sql: in the statement at line 3");
}

#[test]
fn explain_prints_four_plans() {
    let ended = Workspace::new().run(&["explain", "-c", SCRIPT]);
    for plan in ["Parsed", "Analyzed", "Optimized", "Physical"] {
        ended.expect(0, plan);
    }
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let dir = Workspace::new();
    dir.write("a.sql", format!("SELECT '{}';", "x".repeat(1000)).repeat(300));
    for format in ["table", "csv", "json"] {
        let mut child = dir.command(&["sql", "a.sql", "--format", format]).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(0), vec![]));
    }
}

#[test]
fn serve_reads_requests_with_nothing_between_them() {
    let requests = r#"{"sql":"SELECT 1, NULL, ''"}{"sql":"SELECT nowhere"} {"sql":"SELECT 2.5"}"#;
    let dir = Workspace::new();
    let ended = dir.run_with_input(&["serve"], requests);
    let replies: Vec<_> = ended.stdout.lines().collect();
    assert_eq!(replies[0], r#"{"result":[["1","NULL","(empty)"]]}"#);
    assert!(replies[1].starts_with(r#"{"err":"#));
    assert_eq!(replies[2..], [r#"{"result":[["2.5"]]}"#]);
    dir.run_with_input(&["serve"], "SELECT 1").expect(2, "expected a request");
}

#[test]
fn an_engine_that_will_not_start_says_why() {
    let dir = Workspace::new();
    let start = |flags: &[&str]| dir.run(&[&["sql", "-c", "SELECT 1"], flags].concat());
    start(&["-e", "ducky"]).expect(2, "there is no engine `ducky`");
    start(&["-e", "mutant:none"]).expect(2, "there is no mutant `none`");
    start(&["-e", "duckdb@../x"]).expect(2, "is no version");
    start(&["-e", "duckdb", "--python", "./no-python"]).expect(2, "install Python");
    start(&["-e", "external:./no-engine"]).expect(2, "no-engine");
    start(&["--init", "SELECT nowhere"]).expect(2, "--init SELECT nowhere");
    let nowhere = format!("postgres://ann:secret@/db?host={}", dir.path("no-server").display());
    let ended = start(&["-e", &nowhere]);
    assert!(!ended.expect(2, "postgres://ann@").stderr.contains("secret"));
}

#[test]
fn our_own_engine_has_a_time_limit_if_it_is_given_one() {
    let digits = "(VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9))";
    let tables: Vec<_> = (0..9).map(|i| format!("{digits} AS t{i}")).collect();
    let slow = format!("SELECT COUNT(*) FROM {}", tables.join(", "));
    let ended = Workspace::new().run(&["sql", "-e", "reference", "--timeout", "1ms", "-c", &slow]);
    ended.expect(1, "no answer within 1ms");
}

#[test]
fn sqlite_has_a_time_limit() {
    let endless =
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT COUNT(*) FROM n";
    let ended = Workspace::new().run(&["sql", "-e", "sqlite", "--timeout", "50ms", "-c", endless]);
    ended.expect(1, "no answer within 50ms");
}
