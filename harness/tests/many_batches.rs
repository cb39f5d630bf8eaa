//! The vectorized operators on tables of many batches, against SQLite. Fuzzed cases are too small
//! to reach the parallel paths, the merging of partial aggregates or the choice of a build side.

use itertools::Itertools;
use recount_engine::{Database, ErrorKind, Value};
use rusqlite::types::ValueRef;

/// Each table with its rows. `big` has four batches, and `few` a part of one.
const TABLES: [(&str, u32); 3] = [("big", 30_000), ("mid", 12_000), ("few", 60)];

/// `k` is dense, `wide` far apart, `g` has few values, and `s` is both short and long. All have NULLs.
fn setup() -> Vec<String> {
    let mut statements = vec![
        "CREATE TABLE digits (d INTEGER)".to_owned(),
        format!("INSERT INTO digits VALUES {}", (0..200).map(|d| format!("({d})")).join(", ")),
    ];
    for (name, rows) in TABLES {
        statements.extend([
            format!(
                "CREATE TABLE {name} (id INTEGER, k INTEGER, wide BIGINT, g INTEGER, v INTEGER, x DOUBLE, s TEXT)"
            ),
            format!(
                "INSERT INTO {name}
                 SELECT id, NULLIF(h % 9001, 5), NULLIF(h % 7001, 5) * 1000003 - 3000000000,
                        NULLIF(h % 13, 5), NULLIF(h % 101, 5) - 50, CAST(NULLIF(h % 97, 5) AS DOUBLE) / 4,
                        CASE WHEN h % 2 = 0 THEN 'a text too long for a view ' ELSE '' END
                          || CAST(NULLIF(h % 2003, 5) AS TEXT)
                 FROM (SELECT id, (id * id * 7919 + id * {rows}) % 1000003 AS h
                       FROM (SELECT a.d * 200 + b.d AS id FROM digits a, digits b) numbers
                       WHERE id < {rows}) hashed"
            ),
        ]);
        let index = |column| format!("CREATE INDEX {name}_{column} ON {name} ({column})");
        statements.extend(["k", "wide", "s"].map(index));
    }
    statements
}

fn recount() -> Database {
    let mut database = Database::new();
    setup().iter().for_each(|statement| drop(database.execute(statement).unwrap()));
    database
}

fn sqlite_rows(sqlite: &rusqlite::Connection, query: &str) -> Vec<Vec<Value>> {
    let mut statement = sqlite.prepare(query).unwrap();
    let columns = statement.column_count();
    let value = |row: &rusqlite::Row, at| match row.get_ref_unwrap(at) {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(integer) => Value::Integer(integer),
        ValueRef::Real(double) => Value::Double(double),
        text => Value::Text(text.as_str().unwrap().into()),
    };
    let rows = statement.query_map([], |row| Ok((0..columns).map(|at| value(row, at)).collect()));
    rows.unwrap().map(Result::unwrap).collect()
}

/// Runs each pair's first query on one thread and on three, and its second on SQLite.
fn assert_same_rows<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>) {
    let (mut database, sqlite) = (recount(), rusqlite::Connection::open_in_memory().unwrap());
    sqlite.execute_batch(&setup().join(";")).unwrap();
    let pools = [1, 3].map(|n| rayon::ThreadPoolBuilder::new().num_threads(n).build().unwrap());
    for (query, for_sqlite) in pairs {
        let is_ordered = query.rsplit(')').next().unwrap().contains("ORDER BY");
        let settled = |rows: Vec<Vec<Value>>| {
            if is_ordered { rows } else { rows.into_iter().sorted().collect() }
        };
        let expected = settled(sqlite_rows(&sqlite, for_sqlite));
        assert!(!expected.is_empty(), "no rows are due from {query}");
        for pool in &pools {
            let output = pool.install(|| database.execute(query));
            let output = output.unwrap_or_else(|error| panic!("{query}: {error}"));
            let as_sqlite = |value| match value {
                Value::Boolean(truth) => Value::Integer(i64::from(truth)),
                other => other,
            };
            let got = output.rows().map(|row| row.into_iter().map(as_sqlite).collect());
            let got = settled(got.collect());
            let difference = got
                .iter()
                .zip_longest(&expected)
                .find(|pair| pair.clone().both().is_none_or(|(got, expected)| got != expected));
            assert_eq!(difference, None, "{query}");
        }
    }
}

fn assert_as_sqlite<S: AsRef<str>>(queries: &[S]) {
    assert_same_rows(queries.iter().map(|query| (query.as_ref(), query.as_ref())));
}

/// The queries with each table on the left and each on the right, so that either side is held.
fn both_ways(templates: &[&str]) -> Vec<String> {
    let sides = [("big", "mid"), ("mid", "big"), ("few", "big"), ("big", "few")];
    let fill = |(template, (left, right)): (&&str, _)| {
        template.replace("$L", &format!("{left} l")).replace("$R", &format!("{right} r"))
    };
    templates.iter().cartesian_product(sides).map(fill).collect()
}

#[test]
fn partial_aggregates_merge() {
    let calls = "COUNT(*), COUNT(v), SUM(v), AVG(v), SUM(x), MIN(v), MAX(x), MIN(s), MAX(s), \
                 COUNT(DISTINCT v), SUM(DISTINCT v), COUNT(DISTINCT s), SUM(v) FILTER (WHERE x > 9)";
    let grouped = |keys| format!("SELECT {keys}, {calls} FROM big GROUP BY {keys}");
    let mut queries = ["g", "k", "wide", "s", "x", "g, s", "id", "id / 5000"].map(grouped).to_vec();
    queries.push(format!("SELECT {calls} FROM big"));
    queries.push(format!("SELECT {calls} FROM big WHERE id > 29000"));
    queries.push(format!("SELECT {calls} FROM big WHERE id < 0"));
    queries.push("SELECT DISTINCT g, v FROM big".to_owned());
    assert_as_sqlite(&queries);
}

#[test]
fn joins_pair_rows() {
    assert_as_sqlite(&both_ways(&[
        "SELECT l.id, r.id, r.s FROM $L JOIN $R ON l.k = r.k",
        "SELECT l.id, r.id FROM $L JOIN $R ON l.s = r.s AND l.g = r.g",
        "SELECT l.id, l.s, r.id FROM $L LEFT JOIN $R ON l.wide = r.wide AND l.v < r.v",
        "SELECT l.id, r.id FROM $L FULL JOIN $R ON l.k = r.k AND l.g > 3 AND r.g < 9",
        "SELECT l.id, r.id FROM $L JOIN $R ON l.k IS NOT DISTINCT FROM r.k AND l.v + r.v > 0",
        "SELECT l.id, r.id FROM $L LEFT JOIN $R ON l.k = r.k AND l.g > 3 OR l.s = r.s AND r.v > 40",
    ]));
    assert_as_sqlite(&[
        "SELECT l.id, COUNT(r.id), SUM(r.v) FROM few l LEFT JOIN mid r ON l.v < r.v GROUP BY l.id",
        "SELECT l.g, COUNT(*), SUM(r.v) FROM few l, mid r GROUP BY l.g",
        "SELECT a.id, b.id, c.id FROM big a, mid b, few c WHERE a.k = c.k AND b.s = c.s",
    ]);
}

#[test]
fn subqueries_test_rows() {
    assert_as_sqlite(&both_ways(&[
        "SELECT id FROM $L WHERE EXISTS (SELECT 1 FROM $R WHERE r.k = l.k)",
        "SELECT id FROM $L WHERE EXISTS (SELECT 1 FROM $R WHERE r.s = l.s AND r.v <> l.v)",
        "SELECT id FROM $L WHERE NOT EXISTS (SELECT 1 FROM $R WHERE r.wide = l.wide AND r.x > l.x)",
        "SELECT id, k IN (SELECT k FROM $R) FROM $L",
        "SELECT id, v NOT IN (SELECT v FROM $R WHERE r.k = l.k) FROM $L",
        "SELECT id, (g, v) IN (SELECT g, v FROM $R WHERE r.s = l.s) FROM $L",
    ]));
}

#[test]
fn subqueries_give_values() {
    assert_as_sqlite(&both_ways(&[
        "SELECT id, (SELECT COUNT(*) FROM $R WHERE r.k = l.k) FROM $L",
        "SELECT id, (SELECT SUM(r.v) FROM $R WHERE r.k = l.k AND r.g < l.g) FROM $L",
        "SELECT id, (SELECT r.s FROM $R WHERE r.k = l.k ORDER BY r.v DESC, r.id LIMIT 1) FROM $L",
        "SELECT id, (SELECT r.id FROM $R WHERE r.k = l.k AND r.id % 9001 = l.id % 9001 AND r.id < 9001) FROM $L",
    ]));
}

#[test]
fn rows_are_sorted_and_limited() {
    assert_as_sqlite(&[
        "SELECT id FROM big ORDER BY s DESC, x, id",
        "SELECT id FROM big ORDER BY v NULLS LAST, wide DESC NULLS FIRST, id",
        "SELECT id, s FROM big ORDER BY g, s, id LIMIT 10",
        "SELECT id FROM big ORDER BY x DESC, id LIMIT 9000 OFFSET 8000",
        "SELECT COUNT(*), COUNT(DISTINCT id) FROM (SELECT id FROM big LIMIT 20000 OFFSET 11000) part",
    ]);
}

#[test]
fn windows_span_batches() {
    assert_as_sqlite(&[
        "SELECT id, ROW_NUMBER() OVER (PARTITION BY k ORDER BY v, id) FROM big",
        "SELECT id, RANK() OVER (PARTITION BY g ORDER BY s), DENSE_RANK() OVER (ORDER BY x DESC) FROM big",
        "SELECT id, SUM(v) OVER (PARTITION BY g ORDER BY k), MAX(s) OVER (PARTITION BY wide) FROM big",
        "SELECT id, COUNT(v) OVER (), NTILE(7) OVER (ORDER BY id) FROM big",
    ]);
}

#[test]
fn set_operations_count_duplicates() {
    let query = |op| format!("SELECT g, s FROM big {op} SELECT g, s FROM mid");
    assert_as_sqlite(&["UNION ALL", "UNION", "INTERSECT", "EXCEPT"].map(query));
    // SQLite lacks these two, but numbering the duplicates makes the rows distinct.
    let numbered =
        |table| format!("SELECT g, v, ROW_NUMBER() OVER (PARTITION BY g, v) FROM {table}");
    let pairs = ["INTERSECT", "EXCEPT"].map(|op| {
        let ours = format!("SELECT g, v FROM big {op} ALL SELECT g, v FROM mid");
        (ours, format!("SELECT g, v FROM ({} {op} {})", numbered("big"), numbered("mid")))
    });
    assert_same_rows(pairs.iter().map(|(ours, theirs)| (&**ours, &**theirs)));
}

#[test]
fn an_error_in_the_last_batch_is_raised_only_if_its_row_is_reached() {
    let mut database = recount();
    let overflow = "9223372036854745809 + id";
    let twice = "(SELECT r.v FROM big r WHERE r.id % 29999 = l.id)";
    for (value, table, spared) in [(overflow, "big", "id < 29999"), (twice, "few", "id > 0")] {
        let error = database.execute(&format!("SELECT MAX({value}) FROM {table} l")).err();
        assert_eq!(error.map(|error| error.kind()), Some(ErrorKind::Data), "{value}");
        assert_as_sqlite(&[format!(
            "SELECT CASE WHEN {spared} THEN {value} END FROM {table} l WHERE id % 9999 = 2 OR id = 0"
        )]);
    }
}
