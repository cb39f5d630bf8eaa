//! The library, as a Rust engine's tests would use it.

use std::time::Duration;

use proptest::test_runner::{TestError, TestRunner};
use recount::{Answer, Engine, Failure, Target};
use recount_engine::Database;
use sqllogictest::{DB, DBOutput, DefaultColumnType};

use crate::workspace::Workspace;

/// Our engine, behind a function that may spoil its SQL.
struct Wrapped(Database, fn(&str) -> String);

impl Engine for Wrapped {
    fn run(&mut self, sql: &str) -> Result<Answer, Failure> {
        let output = self.0.execute(&self.1(sql)).map_err(Failure::refused)?;
        Ok(Answer::from_rows(output.rows().collect()))
    }
}

fn target(spoil: fn(&str) -> String) -> Target {
    Target::new("toy", move || Wrapped(Database::new(), spoil))
}

fn loses_zero(sql: &str) -> String {
    sql.replace("COUNT(*)", "NULLIF(COUNT(*), 0)")
}

#[test]
fn a_planted_bug_is_found_replayed_and_then_known() {
    let dir = Workspace::new();
    let (buggy, out) = (target(loses_zero), dir.path("out"));
    let error = buggy.fuzz().cases(200).out(&out).run().unwrap_err();
    assert!(error.findings() > 0 && format!("{error:?}").contains("COUNT(*)"), "{error}");
    assert!(dir.path("out/summary.json").exists());
    assert!(buggy.run(&out).unwrap_err().to_string().contains("wrong result"));
    assert!(target(str::to_owned).run(&out).unwrap().passed > 0);
    assert!(buggy.fuzz().cases(200).known(&out).run().unwrap() > 100);
}

#[test]
fn testing_nothing_is_an_error() {
    let refusing = target(|_| "nonsense".to_owned());
    let error = refusing.fuzz().cases(100).run().unwrap_err();
    assert_eq!(error.findings(), 0, "{error}");
    assert!(target(str::to_owned).fuzz().cases(0).run().is_err());
    assert!(target(str::to_owned).run(Workspace::new().path("")).is_err());
}

#[test]
fn a_panic_or_a_hang_fails_one_record() {
    let fragile = target(|sql| {
        assert!(!sql.contains("boom"), "it blew up");
        while sql.contains("stall") {
            std::thread::park();
        }
        sql.to_owned()
    });
    let dir = Workspace::new();
    let records = ["boom", "stall", "fine"].map(|word| format!("statement ok\nSELECT '{word}'\n"));
    dir.write("a.slt", records.join("\n"));
    let error = fragile.timeout(Duration::from_secs(2)).run(dir.path("a.slt")).unwrap_err();
    for words in ["panicked: it blew up", "the engine hung", "1 passed, 2 failed"] {
        assert!(error.to_string().contains(words), "{error}");
    }
}

#[test]
fn proptest_shrinks_a_failure_of_check() {
    let buggy = target(loses_zero);
    let outcome = TestRunner::deterministic().run(&recount::cases(), |case| {
        buggy.check(&case)?;
        Ok(())
    });
    let Err(TestError::Fail(reason, case)) = outcome else { panic!("the bug was missed") };
    assert!(reason.message().contains("Expected: "), "{reason}");
    assert!(case.query().contains("COUNT(*)") && case.query().len() < 120, "{case}");
}

/// Like many adapters, it cannot tell a query without rows from a statement.
#[derive(Default)]
struct Stock(Database);

impl DB for Stock {
    type Error = recount_engine::Error;
    type ColumnType = DefaultColumnType;

    fn run(&mut self, sql: &str) -> Result<DBOutput<DefaultColumnType>, Self::Error> {
        let output = self.0.execute(sql)?;
        let print = |row: Vec<_>| row.iter().map(ToString::to_string).collect();
        let rows: Vec<_> = output.rows().map(print).collect();
        Ok(match rows.is_empty() {
            true => DBOutput::StatementComplete(output.changed_rows().unwrap_or(0)),
            false => DBOutput::Rows { types: Vec::new(), rows },
        })
    }
}

#[test]
fn sqllogictest_adapters_work_as_they_are() {
    let dir = Workspace::new();
    dir.write(
        "a.slt",
        "statement count 2\nINSERT INTO t VALUES (1), (2)\n\n\
         query I\nSELECT a FROM t WHERE a > 2\n----\n\n\
         onlyif stock\nquery RI\nSELECT AVG(a), TRUE FROM t\n----\n1.500\t1\n",
    );
    let asynchronous = Target::from_async_db("stock", || async {
        tokio::time::sleep(Duration::ZERO).await;
        Ok(Stock::default())
    });
    for target in [Target::from_db("stock", Stock::default), asynchronous] {
        assert!(target.fuzz().cases(100).run().unwrap() > 50);
        let target = target.init("CREATE TABLE t (a INTEGER)");
        assert_eq!(target.run(dir.path("a.slt")).unwrap().passed, 3);
    }
}
