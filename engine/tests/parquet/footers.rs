//! What footers prove is answered without a page being read.

use parquet::file::properties::EnabledStatistics;
use recount_engine::ErrorKind;

use crate::folder::*;

/// Three row groups: `id` 1 to 4, 5 to 8 and 9 to 12.
fn file() -> Vec<u8> {
    let score = [10, 0, 12, 0, 0, 0, 0, 0, 30, 31, 32, 33].map(|n| (n > 0).then_some(n));
    let nan = f64::NAN;
    let columns = vec![
        ("id", integers(1..=12)),
        ("score", integers(score)),
        ("batch", integers([7, 7, 7, 7, 8, 8, 8, 8, 7, 7, 7, 7])),
        ("x", doubles(&[1.5, 2.0, nan, 3.0, 4.0, 4.0, 5.0, 6.0, nan, nan, nan, nan])),
        ("name", texts(&["a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l"])),
    ];
    encode(columns, in_groups_of(4))
}

fn without_pages(mut file: Vec<u8>) -> Vec<u8> {
    let start = footer(&file).start;
    file[4..start].fill(0);
    file
}

const PROVED: &[(&str, &str)] = &[
    ("SELECT COUNT(*) FROM t", "12"),
    ("SELECT COUNT(1), COUNT(score), COUNT(NULL) FROM t", "12 6 0"),
    ("SELECT MIN(id), MAX(id), MIN(score), MAX(score) FROM t", "1 12 10 33"),
    ("SELECT MIN(name), MAX(name), MIN(x), MAX(x) FROM t", "a l 1.5 NaN"),
    ("SELECT MAX(CAST(id AS DOUBLE)) FROM t", "12.0"),
    ("SELECT COUNT(*), MAX(name) FROM t WHERE id <= 8", "8 h"),
    ("SELECT COUNT(*), MIN(id) FROM t WHERE id > 12", "0 NULL"),
    ("SELECT COUNT(*) FROM t WHERE id > 4.5", "8"),
    ("SELECT COUNT(*) FROM t WHERE 4 >= id OR name >= 'i'", "8"),
    ("SELECT COUNT(*) FROM t WHERE id BETWEEN 5 AND 8", "4"),
    ("SELECT COUNT(*) FROM t WHERE NOT (id BETWEEN 5 AND 8)", "8"),
    ("SELECT COUNT(*) FROM t WHERE id IN (1, 2, 3, 4, 99)", "4"),
    ("SELECT COUNT(*) FROM t WHERE batch NOT IN (8, 9) AND id <> 0", "8"),
    ("SELECT COUNT(*) FROM t WHERE batch NOT IN (8, NULL)", "0"),
    ("SELECT COUNT(*) FROM t WHERE batch % 2 = 0", "4"),
    ("SELECT COUNT(*) FROM t WHERE id < score", "6"),
    ("SELECT COUNT(*) FROM t WHERE score IS NULL", "6"),
    ("SELECT COUNT(*), COUNT(id) FROM t WHERE score IS NOT NULL", "6 6"),
    ("SELECT COUNT(*) FROM t WHERE score < 20", "2"),
    ("SELECT COUNT(*) FROM t WHERE score IS NULL OR score > 20", "10"),
    ("SELECT COUNT(*) FROM t WHERE score IS DISTINCT FROM 5", "12"),
    ("SELECT COUNT(*) FROM t WHERE x > 100", "5"),
    ("SELECT COUNT(*) FROM t WHERE x < 100", "7"),
    ("SELECT COUNT(*) FILTER (WHERE id > 8), COUNT(*) FROM t", "4 12"),
    // The filter cuts through a row group, which holds the maximum or cannot hold it.
    ("SELECT MAX(id) FROM t WHERE id > 10", "12"),
    ("SELECT MAX(name) FROM t WHERE id > 2", "l"),
    ("SELECT batch, COUNT(*), MAX(id) FROM t GROUP BY batch", "7 8 12; 8 4 8"),
    ("SELECT batch, COUNT(*) FROM t WHERE score > 0 GROUP BY batch", "7 6"),
    ("SELECT DISTINCT batch FROM t", "7; 8"),
    ("SELECT COUNT(*) FROM (SELECT id AS n FROM t WHERE id > 4) AS d WHERE n < 9", "4"),
    ("SELECT (SELECT MAX(id) FROM t) - (SELECT COUNT(score) FROM t)", "6"),
    (
        "SELECT n, (SELECT COUNT(*) FROM t WHERE batch = n) FROM (VALUES (7), (9)) AS v (n)",
        "7 8; 9 0",
    ),
    ("SELECT name FROM t WHERE id > 12", ""),
];

#[test]
fn proved_answers_need_no_page() {
    let (whole, zeroed) = (Folder::new(), Folder::new());
    whole.put("t.parquet", file());
    zeroed.put("t.parquet", without_pages(file()));
    for (sql, expected) in PROVED {
        assert_eq!(whole.rows(sql), *expected, "{sql}");
        assert_eq!(
            zeroed.try_rows(sql).map_err(|e| e.to_string()).as_deref(),
            Ok(*expected),
            "{sql}"
        );
    }
}

#[test]
fn other_answers_do() {
    let (whole, zeroed) = (Folder::new(), Folder::new());
    whole.put("t.parquet", file());
    zeroed.put("t.parquet", without_pages(file()));
    for (sql, expected) in [
        ("SELECT COUNT(*) FROM t WHERE id > 2", "10"),
        ("SELECT COUNT(*) FROM t WHERE id IN (1, 2, 4)", "3"),
        ("SELECT MIN(id) FROM t WHERE score IS NULL", "2"),
        ("SELECT MAX(CAST(id AS TEXT)) FROM t", "9"),
        ("SELECT COUNT(DISTINCT batch) FROM t", "2"),
        ("SELECT batch, COUNT(*) FROM t WHERE id % 4 = 0 GROUP BY batch", "7 2; 8 1"),
    ] {
        assert_eq!(whole.rows(sql), expected, "{sql}");
        assert_eq!(zeroed.try_rows(sql).unwrap_err().kind(), ErrorKind::File, "{sql}");
    }
}

#[test]
fn without_the_rules_pages_are_read() {
    let folder = Folder::new();
    folder.put("t.parquet", without_pages(file()));
    for sql in ["SELECT MAX(id) FROM t", "SELECT name FROM t WHERE id > 12"] {
        assert!(rows(&mut scanning(folder.open("").unwrap()), sql).is_err(), "{sql}");
    }
}

#[test]
fn only_open_row_groups_and_columns_are_read() {
    let folder = Folder::new();
    let columns = vec![("a", integers(1..=6)), ("b", integers([5, 9, 1, 2, 7, 3]))];
    let properties =
        in_groups_of(2).set_column_statistics_enabled("b".into(), EnabledStatistics::None);
    let mut file = encode(columns, properties);
    let metadata = parquet::file::metadata::ParquetMetaDataReader::new()
        .parse_and_finish(&bytes::Bytes::from(file.clone()))
        .unwrap();
    for (group, column) in [(0, 0), (0, 1), (1, 0), (2, 0)] {
        let (start, length) = metadata.row_group(group).column(column).byte_range();
        file[start as usize..][..length as usize].fill(0);
    }
    folder.put("t.parquet", file);
    let sql = "SELECT MIN(a), MAX(b), COUNT(*) FROM t WHERE a > 2";
    assert_eq!(folder.try_rows(sql).unwrap(), "3 7 4");
    assert!(folder.analyze(sql).contains("1 skipped, 0 from footers, 2 scanned"));
    assert_eq!(folder.try_rows("SELECT b FROM t WHERE a > 2 AND b > 2").unwrap(), "3; 7");
}

#[test]
fn a_footer_hides_no_error_in_an_argument() {
    let folder = Folder::new();
    folder.write("t.parquet", vec![("a", texts(&["1", "x"])), ("x", doubles(&[1.0, f64::NAN]))]);
    for sql in ["SELECT COUNT(CAST(a AS INTEGER)) FROM t", "SELECT MIN(CAST(x AS INTEGER)) FROM t"]
    {
        assert_eq!(folder.try_rows(sql).unwrap_err().kind(), ErrorKind::Data, "{sql}");
    }
}

#[test]
fn only_writers_known_to_be_right_are_believed() {
    // Whether the bounds of a dictionary of texts, its NULLs, and all about integers are believed.
    for (writer, believed) in [
        ("parquet-mr version 1.9.0 (build 0)", [false; 3]),
        ("parquet-mr version 1.10.0 (build 0)", [true; 3]),
        ("parquet-mr version 1.13.0-SNAPSHOT (build 0)", [false; 3]),
        ("parquet-mr", [false; 3]),
        ("parquet-cpp version 1.5.1-SNAPSHOT", [false; 3]),
        ("parquet-cpp-arrow version 11.0.0", [false, false, true]),
        ("parquet-cpp-arrow version 12.0.0", [true; 3]),
        ("parquet-cpp-arrow version 99.0.0", [false; 3]),
        ("DuckDB", [false; 3]),
        ("DuckDB version v1.5.0 (build 0)", [false, true, true]),
        ("DuckDB version v2.0.1 (build 0)", [true; 3]),
        ("Polars", [false; 3]),
        ("another version 1.0.0", [false; 3]),
    ] {
        let folder = Folder::new();
        let properties = in_groups_of(2).set_created_by(writer.into());
        let columns = vec![("a", texts(&["a", "b"])), ("n", integers([1, 2]))];
        folder.put("t.parquet", without_pages(encode(columns, properties)));
        let answered = ["MAX(a)", "COUNT(a)", "MAX(n), COUNT(n)"]
            .map(|calls| folder.try_rows(&format!("SELECT {calls} FROM t")).is_ok());
        assert_eq!(answered, believed, "{writer}");
        assert_eq!(folder.try_rows("SELECT COUNT(*) FROM t").unwrap(), "2");
    }
}

#[test]
fn bounds_in_the_wrong_order_are_not_believed() {
    let mut file = encode(vec![("a", integers([1111, 2222]))], in_groups_of(2));
    let place = footer(&file);
    for at in place.start..place.end - 8 {
        if file[at..at + 8] == 1111i64.to_le_bytes() {
            file[at..at + 8].copy_from_slice(&3333i64.to_le_bytes());
        }
    }
    let folder = Folder::new();
    folder.put("t.parquet", file);
    assert_eq!(folder.rows("SELECT MIN(a) FROM t"), "1111");
    assert!(folder.analyze("SELECT MIN(a) FROM t").contains("contradict each other"));
}
