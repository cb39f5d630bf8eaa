//! The order of joins, and their keys.

use itertools::Itertools;
use recount_engine::{Database, ExplainOptions, Value};

fn database(statements: &str) -> Database {
    let mut database = Database::new();
    statements.split(';').for_each(|statement| drop(database.execute(statement).unwrap()));
    database
}

fn integers(database: &mut Database, query: &str) -> Vec<i64> {
    let integer = |value| if let Value::Integer(n) = value { n } else { panic!("{value:?}") };
    database.execute(query).unwrap().rows().flatten().map(integer).collect()
}

fn nested_loops(database: &Database, query: &str) -> usize {
    database.explain(query, ExplainOptions::default()).unwrap().matches("NestedLoopJoin").count()
}

#[test]
fn a_chain_of_64_tables_in_any_order_has_no_cross_product() {
    let mut database = database(
        "CREATE TABLE t (a INTEGER, b INTEGER); INSERT INTO t VALUES (0, 1), (1, 2), (2, 0)",
    );
    let tables = (0..64).map(|n| format!("t t{}", n * 27 % 64)).join(", ");
    // The second key can overflow, and the third has an input that can.
    for (key, first) in [("b", "t"), ("b + 0", "t"), ("b", "(SELECT a * 1 AS a, b FROM t)")] {
        let links = (1..64).map(|n| format!("t{}.{key} = t{n}.a", n - 1)).join(" AND ");
        let from = tables.replacen('t', first, 1);
        let query = format!("SELECT t0.a, t63.b FROM {from} WHERE {links} ORDER BY 1");
        assert_eq!(nested_loops(&database, &query), 0, "{key} {first}");
        // Each table adds one, modulo three.
        assert_eq!(integers(&mut database, &query), [0, 1, 1, 2, 2, 0]);
    }
}

#[test]
fn only_tables_without_a_condition_are_crossed() {
    let database = database("CREATE TABLE t (a INTEGER)");
    let query = "SELECT 1 FROM t p, t q, t r, t s WHERE p.a = r.a AND q.a = s.a";
    assert_eq!(nested_loops(&database, query), 1);
}

#[test]
fn correlation_by_equalities_needs_no_cross_product() {
    let database = database("CREATE TABLE t (a INTEGER, b INTEGER)");
    for condition in [
        "EXISTS (SELECT 1 FROM t p, t q WHERE p.a = t.a AND q.a = t.b)",
        "b = (SELECT COUNT(*) FROM t p, t q WHERE p.a = t.a AND q.a = t.a)",
        "b IN (SELECT b FROM t p WHERE a IN (SELECT b FROM t q WHERE q.a = t.a))",
        "EXISTS (SELECT 1 FROM t p WHERE p.b * 2 > 3 AND p.a + 1 = t.a)",
        "EXISTS (SELECT 1 FROM t p WHERE p.a = t.a AND p.b = 1 OR p.a = t.a AND t.b = 2)",
    ] {
        let query = format!("SELECT a FROM t WHERE {condition}");
        assert_eq!(nested_loops(&database, &query), 0, "{condition}");
    }
}

/// Joining `huge` to the small table first would be cheapest, and would overflow.
#[test]
fn what_can_fail_sees_no_row_that_an_earlier_join_drops() {
    let mut database = database(
        "CREATE TABLE huge (k INTEGER, v INTEGER); INSERT INTO huge VALUES (1, 1), (9, 9223372036854775807);
         CREATE TABLE keys (k INTEGER); INSERT INTO keys VALUES (1), (1), (2), (3), (4), (5);
         CREATE TABLE small (v INTEGER); INSERT INTO small VALUES (2)",
    );
    let condition = "SELECT COUNT(*) FROM huge JOIN keys ON huge.k = keys.k
                     JOIN small ON huge.v + 1 = small.v";
    assert_eq!(integers(&mut database, condition), [2]);
    let input = "SELECT COUNT(*) FROM keys JOIN small ON keys.k = small.v AND keys.k < small.v
                 JOIN (SELECT v + 1 AS v FROM huge) sums ON sums.v = small.v";
    assert_eq!(integers(&mut database, input), [0]);
}

/// Among 360,000 keys, some fifteen pairs share the 32 bits of hash that a table keeps.
#[test]
fn wide_keys_with_one_hash_stay_apart() {
    let numbers = (0..600).map(|n| format!("({n})")).join(", ");
    let mut database = database(&format!(
        "CREATE TABLE n (n INTEGER); INSERT INTO n VALUES {numbers};
         CREATE TABLE pairs AS SELECT x.n AS a, y.n AS b FROM n x, n y"
    ));
    let distinct = "SELECT COUNT(*) FROM (SELECT DISTINCT a, b FROM pairs) d";
    assert_eq!(integers(&mut database, distinct), [360_000]);
    let half = "SELECT COUNT(*), SUM(q.b - p.b), SUM(q.a - p.a)
                FROM pairs p JOIN pairs q ON p.a + 300 = q.a AND p.b = q.b";
    assert_eq!(integers(&mut database, half), [180_000, 0, 300 * 180_000]);
}
