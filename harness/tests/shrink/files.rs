//! `recount shrink` on a user's Parquet files.

use std::fs;
use std::sync::Arc;

use arrow::array::{
    ArrayRef, DictionaryArray, Float64Array, Int64Array, ListArray, RecordBatch, StringArray,
    TimestampMicrosecondArray,
};
use arrow::datatypes::{Int8Type, Int32Type};
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;

use crate::fuzz::{findings, row_count, summary};
use crate::workspace::{Ended, Workspace};

const FILE: &str = "private/sales.parquet";
const ROWS: i64 = 2400;

fn shop() -> Workspace {
    let ids = || 0..ROWS;
    let regions = ids().map(|id| ["North", "South", "east"][id as usize % 3]);
    let tags = ids().map(|id| Some(vec![Some(id as i32)]));
    let columns: [(&str, ArrayRef); 6] = [
        ("id", Arc::new(Int64Array::from_iter_values(ids()))),
        ("region", Arc::new(regions.collect::<DictionaryArray<Int8Type>>())),
        ("price", Arc::new(Float64Array::from_iter_values(ids().map(|id| id as f64 / 7.0)))),
        ("sold", Arc::new(TimestampMicrosecondArray::from_iter_values(ids().map(|id| id << 32)))),
        (
            "ticket",
            Arc::new(StringArray::from_iter_values(ids().map(|id| (id * 7 % 1100).to_string()))),
        ),
        ("tags", Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>(tags))),
    ];
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let properties = WriterProperties::builder().set_max_row_group_row_count(Some(700)).build();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties)).unwrap();
    writer.write(&batch).unwrap();
    let dir = Workspace::new();
    dir.write(FILE, writer.into_inner().unwrap());
    dir
}

fn shrink(dir: &Workspace, engine: &str, sql: &str) -> Ended {
    dir.run(&["shrink", "--table", "sales=private", "-c", sql, "-e", engine])
}

/// The run's one finding, which has to be small and to fail once the user's files are gone.
fn travelling_finding(dir: &Workspace, engine: &str) -> serde_json::Value {
    assert_eq!(fs::read(dir.path(FILE)).unwrap(), fs::read(shop().path(FILE)).unwrap());
    fs::remove_file(dir.path(FILE)).and(fs::remove_dir(dir.path("private"))).unwrap();
    let mut bytes = 0;
    for entry in walkdir::WalkDir::new(dir.path("recount-out")).into_iter().flatten() {
        let contents = fs::read(entry.path()).unwrap_or_default();
        assert!(!String::from_utf8_lossy(&contents).contains("private"), "{entry:?}");
        bytes += if entry.file_name() == "report.html" { 0 } else { contents.len() };
    }
    assert!(bytes < 10_000, "{bytes}");
    dir.run(&["run", "recount-out", "-e", engine]).expect(1, "1 failed");
    dir.run(&["run", "recount-out", "-e", "reference"]).expect(0, "0 failed");
    findings(dir, "recount-out").remove(0)
}

#[test]
fn a_bug_of_the_query_ends_in_a_row_in_memory() {
    let (dir, engine) = (shop(), "mutant:count-bug-select");
    let sql = "WITH s AS (SELECT *,
        (SELECT COUNT(*) FROM sales AS n WHERE n.id = sales.id AND n.price < 342) AS cheap
        FROM sales) SELECT region, COUNT(cheap) FROM s WHERE price > 1 GROUP BY region ORDER BY region";
    shrink(&dir, engine, sql)
        .expect(
            1,
            "The right answer: 3 rows\n    ('North', 797)\n    ('South', 797)\n    ('east', 798)",
        )
        .expect(1, "('east', 796)");
    let finding = travelling_finding(&dir, engine);
    assert!(row_count(&finding) == 1 && finding["folder"].is_null(), "{finding}");
}

#[test]
fn a_bug_of_the_statistics_keeps_a_small_file_even_under_a_doubt() {
    let (dir, engine) = (shop(), "mutant:parquet-cast");
    let sql = "SELECT id, (SELECT MAX(CAST(ticket AS INTEGER)) FROM sales) FROM sales LIMIT 3";
    shrink(&dir, engine, sql).expect(1, "both may be right").expect(1, "is wrong on a part of it");
    let finding = travelling_finding(&dir, engine);
    assert!(finding["query"].as_str().unwrap().contains("MAX(CAST("), "{finding}");
    assert!(finding["folder"].is_string(), "{finding}");
}

#[test]
fn each_query_gets_a_verdict_and_counts_only_if_judged() {
    let dir = shop();
    dir.write(
        "a.sql",
        "SELECT DATE_TRUNC('month', sold), ROUND(AVG(price), 2), STDDEV(price) FROM 'private/sales.parquet' GROUP BY 1;
        SELECT id, SUM(price) OVER (ORDER BY id) FROM read_parquet('private/*.parquet');
        SELECT sales.id FROM 'private/sales.parquet' LIMIT 2;
        SELECT STRING_AGG(region, '') FROM 'private/sales.parquet'",
    );
    dir.run(&["shrink", "a.sql"])
        .expect(0, "gives the right answer, 4 rows.\nRight: a.sql:2: ")
        .expect(0, "Not judged: a.sql:3: its answer depends on the order of unequal rows that tie, in LIMIT")
        .expect(0, "sees its rows, in STRING_AGG")
        .expect(0, "a.sql:1: working out the answer");
    assert_eq!(summary(&dir, "recount-out")["cases"], 2);
}

#[test]
fn findings_are_kept_out_of_the_users_table() {
    let dir = shop();
    for table in ["t=.", "t=**/*.parquet", "t=private/../recount-out/.."] {
        fs::create_dir_all(dir.path("recount-out")).unwrap();
        dir.run(&["shrink", "--table", table, "-c", "SELECT 1"]).expect(2, "choose another --out");
    }
}
