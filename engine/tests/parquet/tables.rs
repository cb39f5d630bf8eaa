//! Files and folders as people have them.

use std::sync::Arc;

use arrow::array::*;
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field, Int32Type, TimeUnit};
use parquet::basic::Compression;
use recount_engine::ErrorKind;

use crate::folder::*;

#[test]
fn every_codec_is_read() {
    for codec in [
        Compression::UNCOMPRESSED,
        Compression::SNAPPY,
        Compression::GZIP(Default::default()),
        Compression::BROTLI(Default::default()),
        Compression::LZ4,
        Compression::LZ4_RAW,
        Compression::ZSTD(Default::default()),
    ] {
        let folder = Folder::new();
        let properties = in_groups_of(9000).set_compression(codec);
        folder.put("t.parquet", encode(vec![("a", integers(1..=20_000))], properties));
        assert_eq!(folder.rows("SELECT SUM(a) FROM t"), "200010000", "{codec}");
    }
}

#[test]
fn every_flat_type_has_the_same_extremes_in_footers_and_pages() {
    use DataType::*;
    for (ty, low, high) in [
        (Boolean, "false", "true"),
        (Int8, "-128", "127"),
        (Int16, "-32768", "32767"),
        (Int32, "-2147483648", "2147483647"),
        (Int64, "-9223372036854775808", "9223372036854775807"),
        (UInt8, "1", "255"),
        (UInt16, "1", "65535"),
        (UInt32, "1", "4294967295"),
        (UInt64, "1", "18446744073709551615"),
        (Float16, "-1.5", "2.25"),
        (Float32, "-1.5", "2.25"),
        (Float64, "-0.1", "1e300"),
        (Decimal128(5, 2), "-1.28", "2.00"),
        (Decimal128(18, 2), "-1.28", "2.00"),
        (Decimal128(38, 2), "-1.28", "2.00"),
        (Utf8, "Z", "é"),
        (Date32, "1969-12-31", "2024-02-29"),
        (Time32(TimeUnit::Millisecond), "00:00:01", "23:59:59.500"),
        (Time64(TimeUnit::Nanosecond), "00:00:01", "23:59:59.000000001"),
        (Timestamp(TimeUnit::Millisecond, None), "1969-12-31 23:59:59", "2024-02-29 12:00:00.500"),
        (Timestamp(TimeUnit::Microsecond, None), "1500-01-01 00:00:00", "9999-12-31 00:00:00"),
        (Timestamp(TimeUnit::Nanosecond, None), "1969-12-31 23:59:59", "2024-02-29 12:00:00"),
    ] {
        let folder = Folder::new();
        let values = StringArray::from(vec![Some(high), None, Some(low)]);
        folder.write("t.parquet", vec![("a", cast(&values, &ty).unwrap())]);
        let sql = "SELECT MIN(a), MAX(a), COUNT(a) FROM t";
        assert_eq!(folder.rows(sql), format!("{low} {high} 2"), "{ty}");
        assert!(folder.analyze(sql).contains("1 from footers, 0 scanned"), "{ty}");
    }
}

#[test]
fn what_lies_beside_the_data_is_ignored() {
    let folder = Folder::new();
    for name in ["a.parquet", "deep/er/b.PARQUET", "000000_0", "_temporary/c.parquet", ".d.parquet"]
    {
        folder.write(name, vec![("a", integers([1]))]);
    }
    for name in ["_SUCCESS", ".a.parquet.crc", "README.txt", "_metadata"] {
        folder.put(name, "no Parquet");
    }
    assert_eq!(folder.rows("SELECT COUNT(*) FROM t"), "3");
    for (glob, count) in [("*.parquet", "1"), ("**/b.*", "1"), ("*", "3"), ("_temporary/*", "1")] {
        let counted = rows(&mut folder.open(glob).unwrap(), "SELECT COUNT(*) FROM t");
        assert_eq!(counted.unwrap(), count, "{glob}");
    }
    for nothing in ["*.csv", "missing"] {
        let error = folder.open(nothing).err().unwrap();
        assert!(error.to_string().contains(nothing), "{error}");
    }
}

#[test]
fn key_value_folders_are_columns_that_need_no_scan() {
    let folder = Folder::new();
    folder.write("year=2023/city=New%20York/0.parquet", vec![("a", integers([1, 2]))]);
    folder.write("year=2024/city=Oslo/0.parquet", vec![("a", integers([3, 4, 5]))]);
    folder.write("year=2024/city=__HIVE_DEFAULT_PARTITION__/0.parquet", vec![("a", integers([6]))]);
    for (sql, expected) in [
        ("SELECT year, COUNT(*), MAX(a) FROM t GROUP BY year", "2023 2 2; 2024 4 6"),
        (
            "SELECT city, COUNT(*) FROM t WHERE year > 999 GROUP BY city",
            "NULL 1; New York 2; Oslo 3",
        ),
        ("SELECT COUNT(*) FROM t WHERE LOWER(city) LIKE 'new%' OR city IS NULL", "3"),
        ("SELECT year / 10, COUNT(city) FROM t GROUP BY year / 10", "202 5"),
    ] {
        assert_eq!(folder.rows(sql), expected);
        assert!(folder.analyze(sql).contains(" 0 scanned"), "{sql}");
    }
    assert_eq!(folder.rows("SELECT * FROM t WHERE a = 3"), "3 2024 Oslo");
}

#[test]
fn keys_get_their_natural_type() {
    let old_duckdb = "DuckDB version v1.3.2 (build 0)";
    for (writer, keys, expected) in [
        ("", &["9", "10", "NULL"][..], "9 10 2"),
        ("", &["9.5", "10.25", "-3"], "-3.00 10.25 3"),
        ("", &["9.5", "1e+30", "-inf"], "-Infinity 1e30 3"),
        ("", &["9", "18446744073709551615"], "9 18446744073709551615 2"),
        ("", &["2024-01-09", "NULL"], "2024-01-09 2024-01-09 1"),
        (
            "",
            &["2024-01-09 10%3A00%3A00.000000", "2024-01-09 09%3A00%3A00"],
            "2024-01-09 09:00:00 2024-01-09 10:00:00 2",
        ),
        ("", &["True", "False"], "false true 2"),
        // No type but text keeps these apart, or they are words.
        ("", &["1.1", "1.10"], "1.1 1.10 2"),
        ("", &["nan", "12e3"], "12e3 nan 2"),
        ("", &["y", "n"], "n y 2"),
        ("", &["Oslo", "NULL"], "NULL Oslo 2"),
        (old_duckdb, &["Oslo", "NULL"], "Oslo Oslo 1"),
    ] {
        let folder = Folder::new();
        for key in keys {
            let properties = in_groups_of(1).set_created_by(writer.into());
            folder
                .put(&format!("k={key}/0.parquet"), encode(vec![("a", integers([1]))], properties));
        }
        assert_eq!(folder.rows("SELECT MIN(k), MAX(k), COUNT(k) FROM t"), expected, "{keys:?}");
    }
}

#[test]
fn a_folder_that_a_log_governs_is_refused_by_its_format() {
    for (log, format) in [
        ("_delta_log/0.json", "Delta"),
        ("metadata/v1.metadata.json", "Iceberg"),
        ("_spark_metadata/0", "Spark Structured Streaming"),
        (".hoodie/hoodie.properties", "Hudi"),
        ("snapshot/LATEST", "Paimon"),
    ] {
        let folder = Folder::new();
        folder.write("lake/t/data/k=1/0.parquet", vec![("a", integers([1]))]);
        folder.put("lake/t/metadata/notes.txt", "");
        std::os::unix::fs::symlink(folder.path("lake/t/data"), folder.path("link")).unwrap();
        let mut opened_before = folder.open("lake").unwrap();
        folder.put(&format!("lake/t/{log}"), "");
        let inside = ["lake/t/data", "lake/t/data/k=1/*.parquet", "lake/t/**/*.parquet", "link"];
        for location in ["lake/t", "lake", "*/*", "la*/t/data/*/*", "li*"].iter().chain(&inside) {
            let error = folder.open(location).err().unwrap();
            assert!(error.to_string().contains(format), "{location}: {error}");
        }
        assert!(rows(&mut opened_before, "SELECT COUNT(*) FROM t").is_err());
        assert!(folder.open("lake/t/data/k=1/0.parquet").is_ok());
    }
}

#[test]
fn columns_are_matched_by_name_and_widened() {
    let folder = Folder::new();
    let narrow = Arc::new(Int32Array::from(vec![1, 2]));
    folder.write("1.parquet", vec![("a", narrow), ("b", texts(&["x", "y"]))]);
    folder.write("2.parquet", vec![("c", integers([7])), ("A", doubles(&[1.5]))]);
    assert_eq!(folder.rows("SELECT * FROM t"), "1.0 x NULL; 1.5 NULL 7; 2.0 y NULL");
    assert_eq!(folder.rows("SELECT MAX(a), COUNT(b), MIN(c) FROM t"), "2.0 2 7");
    assert_eq!(folder.rows("SELECT COUNT(*) FROM t WHERE c IS NULL AND a > 1"), "1");
}

#[test]
fn a_clash_of_types_blocks_that_column_alone() {
    let folder = Folder::new();
    folder.write("1.parquet", vec![("a", integers([1])), ("b", integers([1]))]);
    folder.write("2.parquet", vec![("a", texts(&["x"])), ("b", integers([2]))]);
    assert_eq!(folder.rows("SELECT COUNT(*), MAX(b) FROM t"), "2 2");
    let error = folder.try_rows("SELECT MAX(a) FROM t").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::File);
    assert!(error.to_string().contains("2.parquet: column a"), "{error}");
}

#[test]
fn a_nested_column_is_counted_by_its_rows() {
    let lists = [Some(vec![Some(1), None, None]), None, Some(vec![]), Some(vec![None])];
    let lists = Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>(lists));
    let field = Field::new("a", DataType::Int64, true);
    let inner = integers([None, Some(100), None, None]);
    let present = Some([true, true, false, false].into_iter().collect());
    let structs = Arc::new(StructArray::new(vec![field].into(), vec![inner], present));
    let folder = Folder::new();
    folder.write("t.parquet", vec![("l", lists), ("s", structs), ("a", integers(1..=4))]);
    assert_eq!(folder.rows("SELECT COUNT(l), COUNT(s), COUNT(a), MAX(a) FROM t"), "3 2 4 4");
    assert_eq!(folder.rows("SELECT a FROM t WHERE l IS NULL OR s IS NULL"), "2; 3; 4");
    assert_eq!(folder.try_rows("SELECT MAX(l) FROM t").unwrap_err().kind(), ErrorKind::Unsupported);
}

#[test]
fn each_statement_sees_the_files_as_they_are() {
    let folder = Folder::new();
    folder.write("1.parquet", vec![("a", integers([1]))]);
    let mut database = folder.open("").unwrap();
    let sql = "SELECT COUNT(*), MAX(a) FROM t";
    assert_eq!(rows(&mut database, sql).unwrap(), "1 1");
    folder.write("1.parquet", vec![("a", integers([2, 3]))]);
    folder.write("2.parquet", vec![("a", integers([0]))]);
    assert_eq!(rows(&mut database, sql).unwrap(), "3 3");
    std::fs::remove_file(folder.path("1.parquet")).unwrap();
    assert_eq!(rows(&mut database, sql).unwrap(), "1 0");
}

#[test]
fn many_files_are_read_in_order() {
    let folder = Folder::new();
    for file in 0..100 {
        folder
            .write(&format!("{file:03}.parquet"), vec![("a", integers([2 * file, 2 * file + 1]))]);
    }
    assert_eq!(folder.rows("SELECT COUNT(*), MIN(a) FROM t WHERE a BETWEEN 11 AND 150"), "140 11");
    assert_eq!(folder.rows("SELECT a FROM t WHERE a > 6 LIMIT 2"), "7; 8");
}
