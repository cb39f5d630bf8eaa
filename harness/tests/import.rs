//! `--table` on CSV and JSON lines, and `--database` on a SQLite file. ci/slow/sources has the
//! other kinds of database.

use std::fs;
use std::io::{BufRead, BufReader};

use itertools::Itertools;
use rusqlite::Connection;

use crate::workspace::{Ended, Workspace};

const CLEAN: &str =
    "id,Name,amount,day\n1,\"Smith, J\",10.5,2024-01-02\n2,Zoë,,2024-02-13\n3,NA,9,\n";
const QUERY: &str = "SELECT id + 1, name, amount * 2, EXTRACT(MONTH FROM day) FROM t ORDER BY id";
const ANSWER: &str = "2,\"Smith, J\",21.0,1\n3,Zoë,,2\n4,NA,18.0,\n";

fn ask(name: &str, contents: impl AsRef<[u8]>, query: &str) -> Ended {
    let (dir, table) = (Workspace::new(), format!("t={name}"));
    dir.write(name, contents).run(&["sql", "--table", &table, "--format", "csv", "-c", query])
}

#[test]
fn csv_as_people_save_it_gives_the_clean_files_answer() {
    let german = "id;Name;amount;day\n1;Smith, J;10,5;2024-01-02\n2;Zoë;;2024-02-13\n3;NA;9;\n";
    for text in [
        CLEAN.to_owned(),
        format!("\u{FEFF}{}", CLEAN.replace('\n', "\r\n")),
        CLEAN.replace('\n', "\n\n,,,\n"),
        CLEAN.replace('\n', ",\n"),
        CLEAN.replace("Zoë,", "Zoë,\\N"),
        format!("Orders, March 2024\n\n{CLEAN}"),
        format!("Orders,,,\nExported,2024-03-01,,\n{CLEAN}"),
        german.to_owned(),
        format!("sep=;\n{german}"),
        german.replace("10,5", "10.5").replace(';', "\t"),
        german.replace("10,5", "10.5").replace(';', "| "),
    ] {
        let ended = ask("t.CSV", &text, QUERY);
        assert!(ended.stdout.ends_with(ANSWER), "{text}{ended:?}");
    }
    let utf16 = format!("\u{FEFF}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect_vec();
    ask("t.csv", utf16, QUERY).expect(0, ANSWER);
}

#[test]
fn what_is_unclear_in_a_file_is_named() {
    for (text, status, words) in [
        (&b"a,b\n1,2\n3,4\n5\n"[..], 2, "line 4 has 1 fields"),
        (b"a,b\n1,2\n3,4\n5,6,7\n", 2, "line 4 has 3 fields"),
        (b"a,b\n1,\"x\n2,y\n", 2, "line 2 opens a quote"),
        (b"1,2\n3,4\n", 2, "where the columns' names should be"),
        (b"Sales, March\nname,amount\nann,2\n", 2, "line 1 and line 2 may each hold"),
        (b"Exported,today\nid,amount\n1,2\n", 2, "line 1 and line 2 may each hold"),
        (b"name,amount\nbob,unknown\nann,2\n", 0, "bob,unknown\n"),
        (b"a,A\n1,2\n", 2, "twice"),
        (b"a,b\n\"1,234\",2\n", 2, "decimals or thousands"),
        (b"a;b\n2,5;1.500\n3;12\n", 2, "`1.500` may mark thousands"),
        (b"a;b\n2.5;1,500\n3;12\n", 2, "decimals or thousands"),
        (b"a\n1 Mar 2024\n3 Feb 2024\n", 0, "read as text, since `1 Mar 2024`"),
        (b"a\nZo\xEB\n", 2, "line 2 is not UTF-8"),
        (b"", 2, "no line with the columns' names"),
        (b"a\n1\n2\nTotal\n", 0, "read as text, since `Total`"),
        (b"a\n007\n12\n", 0, "007\n12\n"),
        (b"a\n2024-02-30\n", 0, "2024-02-30\n"),
    ] {
        ask("t.csv", text, "SELECT * FROM t").expect(status, words);
    }
    ask("t.jsonl", "{\"a\": 1}\n[2]\n", "SELECT * FROM t").expect(2, "line 2");
    ask("t.jsonl", "{\"a\": 9}\n{\"a\": \"10\"}\n", "SELECT * FROM t")
        .expect(0, "a is read as text");
}

#[test]
fn json_lines_keep_their_keys_order_and_types() {
    let rows = [
        r#"{"id": 1, "Name": "Smith, J", "amount": 10.5, "day": "2024-01-02"}"#,
        r#"{"day": "2024-02-13", "id": 2, "Name": "Zoë", "amount": null}"#,
        r#"{"id": 3, "Name": "NA", "amount": 9}"#,
    ];
    ask("t.jsonl", rows.join("\r\n\r\n"), QUERY).expect(0, ANSWER);
    ask("t.json", format!("[{}]", rows.join(",")), "SELECT * FROM t")
        .expect(0, "id,name,amount,day");
}

#[test]
fn names_and_values_stay_text_also_in_a_long_file() {
    for (engine, rows) in ["recount", "sqlite"].into_iter().cartesian_product([1, 1500]) {
        let dir = Workspace::new();
        dir.write("t.csv", format!("order,\"a\"\");--\"\n{}", "1,');--\\\n".repeat(rows)));
        let query = r#"SELECT SUM("order"), MAX("a"");--") FROM t"#;
        dir.run(&["sql", "-e", engine, "--table", "t=t.csv", "--format", "csv", "-c", query])
            .expect(0, &format!("{rows},');--\\\n"));
    }
}

fn shop(dir: &Workspace, journal: &str) -> Connection {
    dir.write("own/notes", "");
    let own = Connection::open(dir.path("own/shop.db")).unwrap();
    own.execute_batch(&format!(
        "PRAGMA journal_mode = {journal};
         CREATE TABLE customers (id INTEGER PRIMARY KEY); INSERT INTO customers VALUES (1);
         CREATE TABLE orders (id INTEGER PRIMARY KEY, customer REFERENCES customers, price NUMERIC);
         WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1500)
         INSERT INTO orders SELECT i, 1, iif(i = 7, '', i / 2.0) FROM n;
         CREATE VIEW dear AS SELECT id FROM orders WHERE price > 749;
         CREATE TABLE odd (a, b BLOB, c TEXT COLLATE NOCASE);
         INSERT INTO odd VALUES (1, X'00', 'A'), ('1', NULL, 'a'), (1.0, X'', NULL)"
    ))
    .unwrap();
    own
}

fn files(dir: &Workspace) -> Vec<(String, Vec<u8>)> {
    let files = fs::read_dir(dir.path("own")).unwrap().map(|entry| entry.unwrap().path());
    files.map(|file| (file.display().to_string(), fs::read(file).unwrap())).sorted().collect()
}

#[test]
fn a_sqlite_file_is_copied_as_far_as_it_is_needed() {
    for journal in ["DELETE", "WAL"] {
        let dir = Workspace::new();
        let own = shop(&dir, journal);
        // A writer is at work, and neither stops the other.
        own.execute_batch("BEGIN IMMEDIATE; DELETE FROM orders").unwrap();
        let ask = |query| {
            dir.run(&[
                "sql",
                "-e",
                "sqlite",
                "--database",
                "own/shop.db",
                "--format",
                "csv",
                "-c",
                query,
            ])
        };
        let ended = ask("SELECT id AS customers FROM dear");
        assert_eq!(ended.expect(0, "\n7\n1499\n1500\n").stderr, "Copied 1500 rows of orders.\n");
        ask("SELECT quote(a), quote(b), c = 'a' FROM odd")
            .expect(0, "1,X'00',1\n'1',NULL,1\n1.0,X'',\n");
        own.execute_batch("COMMIT").unwrap();
    }
}

#[test]
fn a_source_is_unchanged_by_a_script_that_changes_it_and_by_a_kill() {
    let dir = Workspace::new();
    drop(shop(&dir, "WAL"));
    dir.write("own/t.csv", CLEAN);
    let before = files(&dir);
    let flags = ["shrink", "-e", "sqlite", "--database", "own/shop.db", "--table", "t=own/t.csv"];
    let script = "DELETE FROM customers; UPDATE t SET id = 0; SELECT id FROM t EXCEPT SELECT id FROM customers;";
    dir.write("a.sql", script).write("long.sql", script.repeat(2000));
    dir.run(&[&flags[..], &["a.sql"]].concat()).expect(0, "gives the right answer, 1 row");
    assert!(files(&dir) == before);

    let mut recount = dir.command(&[&flags[..], &["long.sql"]].concat()).spawn().unwrap();
    let mut verdicts = BufReader::new(recount.stdout.take().unwrap()).lines();
    assert!(verdicts.next().unwrap().unwrap().starts_with("Right"));
    recount.kill().unwrap();
    recount.wait().unwrap();
    assert!(files(&dir) == before);
}

#[test]
fn a_finding_on_a_copy_is_cut_to_a_few_rows() {
    for rows in [50, 3000] {
        let dir = Workspace::new();
        let lines = (0..rows).map(|number| format!("{number},customer{number}\n"));
        dir.write("t.csv", format!("id,who\n{}", lines.collect::<String>()));
        let query =
            "SELECT who, (SELECT COUNT(*) FROM t AS u WHERE u.id = t.id AND u.id > 0) FROM t";
        let flags = ["-e", "mutant:count-bug-select", "--table", "t=t.csv", "--out", "out"];
        dir.run(&[&["shrink", "-c", query], &flags[..]].concat()).expect(1, "Wrong");
        let summary = dir.read("out/summary.json");
        assert!(summary.len() < 10_000 && !summary.contains("customer"), "{summary}");
    }
}
