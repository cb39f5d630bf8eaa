//! Scans that skip rows, pages and row groups. What is due is worked out from the rows as written.

use std::sync::Arc;

use arrow::array::{Decimal128Array, Int32Array, StringArray};
use itertools::Itertools;
use parquet::basic::{Compression, Encoding};
use parquet::file::properties::{WriterProperties, WriterPropertiesBuilder, WriterVersion};
use recount_engine::ErrorKind;

use crate::folder::*;

const ROWS: i64 = 20_000;

/// Runs of one value and stretches without any, and scattered NULLs too.
fn run(id: i64) -> Option<i64> {
    (id % 37 != 3 && !(9_000..11_500).contains(&id)).then_some(id / 23 % 50)
}

fn scattered(id: i64) -> Option<i64> {
    (id % 11 != 0).then_some(id * id % 4_999)
}

fn text(id: i64) -> Option<String> {
    scattered(id + 1)
        .map(|n| format!("{}{}", if n % 2 == 0 { "a long text " } else { "" }, n % 700))
}

fn file(properties: WriterPropertiesBuilder) -> Vec<u8> {
    let ids = || 0..ROWS;
    let prices = ids().map(|id| scattered(id).map(i128::from)).collect::<Decimal128Array>();
    let columns: Columns = vec![
        ("id", integers(ids())),
        ("run", Arc::new(ids().map(|id| run(id).map(|n| n as i32)).collect::<Int32Array>())),
        ("n", integers(ids().map(scattered))),
        ("price", Arc::new(prices.with_precision_and_scale(30, 0).unwrap())),
        ("s", Arc::new(ids().map(text).collect::<StringArray>())),
        ("one", integers(ids().map(|_| 1))),
    ];
    encode(columns, properties)
}

fn layouts() -> [WriterPropertiesBuilder; 5] {
    let paged = |rows| {
        WriterProperties::builder().set_write_batch_size(rows).set_data_page_row_count_limit(rows)
    };
    [
        WriterProperties::builder(),
        paged(333).set_max_row_group_row_count(Some(9_001)).set_compression(Compression::SNAPPY),
        paged(1_000).set_writer_version(WriterVersion::PARQUET_2_0),
        // The dictionaries fill up, and plain pages follow.
        paged(700).set_dictionary_page_size_limit(9_000),
        paged(9_000)
            .set_dictionary_enabled(false)
            .set_column_encoding("n".into(), Encoding::DELTA_BINARY_PACKED),
    ]
}

#[test]
fn a_scan_gives_the_rows_that_pass() {
    type Passes = fn(i64) -> bool;
    let filters: [(&str, Passes); 9] = [
        ("TRUE", |_| true),
        ("run = 7", |id| run(id) == Some(7)),
        ("run IS NULL AND n < 2500", |id| {
            run(id).is_none() && scattered(id).is_some_and(|n| n < 2500)
        }),
        ("n > 100 AND id >= 17000", |id| scattered(id) > Some(100) && id >= 17_000),
        ("id IN (0, 8191, 8192, 19999)", |id| [0, 8191, 8192, 19_999].contains(&id)),
        ("s = 'a long text 4' OR run > n", |id| {
            text(id).as_deref() == Some("a long text 4")
                || scattered(id).is_some() && run(id) > scattered(id)
        }),
        ("run < 9 AND n + 1 > 4000", |id| {
            run(id).is_some_and(|n| n < 9) && scattered(id) >= Some(4000)
        }),
        ("n IN (SELECT run FROM t WHERE id < 230)", |id| scattered(id).is_some_and(|n| n < 10)),
        ("s IN (SELECT s FROM t WHERE id = 1)", |id| text(id) == text(1)),
    ];
    let show = |value: Option<String>| value.unwrap_or("NULL".to_owned());
    let row = |id| {
        let numbers =
            [run(id), scattered(id), scattered(id)].map(|n| show(n.map(|n| n.to_string())));
        format!("{id} {} {} 1", numbers.join(" "), show(text(id)))
    };
    for (number, layout) in layouts().into_iter().enumerate() {
        let folder = Folder::new();
        folder.put("t.parquet", file(layout));
        for (filter, passes) in filters {
            let due = (0..ROWS).filter(|id| passes(*id)).map(row).join("; ");
            let got = folder.try_rows(&format!("SELECT * FROM t WHERE {filter}")).unwrap();
            assert!(!due.is_empty() && got == due, "layout {number}: {filter}");
        }
    }
}

#[test]
fn a_long_row_group_is_read_in_parts() {
    let (folder, ids) = (Folder::new(), 0..600_000);
    folder.write(
        "t.parquet",
        vec![("a", integers(ids.clone())), ("b", integers(ids.clone().map(run)))],
    );
    let due = ids.filter(|id| run(*id) == Some(3)).collect_vec();
    assert_eq!(
        folder.try_rows("SELECT COUNT(*), SUM(a) FROM t WHERE b = 3").unwrap(),
        format!("{} {}", due.len(), due.iter().sum::<i64>())
    );
}

#[test]
fn a_joins_keys_skip_row_groups() {
    let folder = Folder::new();
    folder.put("t.parquet", file(in_groups_of(1_000)));
    let sql = "SELECT t.id FROM t JOIN (VALUES (5), (19005), (NULL)) v (id) ON t.id = v.id";
    assert_eq!(folder.rows(sql), "5; 19005");
    assert!(folder.analyze(sql).contains("18 skipped, 0 from footers, 2 scanned"));
}

/// Few of the values between the bounds are keys, so the longer side seems to lose most rows.
#[test]
fn sparse_keys_that_all_match_are_joined_once() {
    let folder = Folder::new();
    let keys = (0..30_000).map(|id| id % 10_000 * 1_000_003);
    folder.write("t.parquet", vec![("id", integers(0..30_000)), ("k", integers(keys))]);
    let sql = "SELECT COUNT(*) FROM t a JOIN t b ON a.k = b.k WHERE a.id < 10000";
    assert_eq!(folder.try_rows(sql).unwrap(), "30000");
    assert_eq!(
        folder.try_rows(&format!("{sql} AND b.id < 20000 AND b.id % 4 = 0")).unwrap(),
        "5000"
    );
}

#[test]
fn a_condition_fails_on_the_rows_that_reach_it_and_on_no_others() {
    let folder = Folder::new();
    folder.write("t.parquet", vec![("a", integers([1, 2, 1])), ("b", integers([5, i64::MAX, 7]))]);
    assert_eq!(folder.rows("SELECT b FROM t WHERE a = 1 AND b + 1 > 6"), "7");
    let error = folder.try_rows("SELECT b FROM t WHERE b + 1 > 6 AND a < b - 10").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Data);
}
