//! Where names, keys, ties and order leave a query's answer open, and where they do not.

use recount_engine::Database;
use recount_engine::doubt::Doubt;
use recount_engine::sql;
use recount_engine::stages::{self, Interpretation};
use sqlparser::ast::Statement;

fn interpret(sql: &str) -> Interpretation {
    let mut database = Database::new();
    database.execute("CREATE TABLE r (a INTEGER, b INTEGER, c INTEGER)").unwrap();
    database.execute("INSERT INTO r VALUES (1, 1, 0), (2, 2, 0), (2, 3, 0)").unwrap();
    let Statement::Query(query) = sql::parse(sql).unwrap() else { panic!("{sql}") };
    let analyzed = stages::analyze(&database, &query).unwrap_or_else(|e| panic!("{sql}: {e}"));
    stages::interpret(&analyzed, u64::MAX)
}

#[track_caller]
fn assert_raised_only_by(doubt: Doubt, open: &[&str], settled: &[&str]) {
    for sql in open {
        assert!(interpret(sql).doubts.noticed.contains(doubt), "no {doubt:?} in {sql}");
    }
    for sql in settled {
        let noticed = interpret(sql).doubts.noticed;
        assert!(noticed.is_empty(), "{noticed:?} in {sql}");
    }
}

#[test]
fn invented_names_are_doubted_where_they_are_used() {
    assert_raised_only_by(
        Doubt::InventedName,
        &[
            "SELECT count FROM (SELECT COUNT(*) FROM r) AS q",
            "SELECT \"COUNT(*)\" FROM (SELECT COUNT(*) FROM r) AS q",
            "SELECT CAST(a AS TEXT) FROM r ORDER BY a",
            "SELECT 1 FROM (SELECT 1) AS p NATURAL JOIN (SELECT 2) AS q",
            "SELECT (SELECT col0 FROM (VALUES (1)) AS q) FROM (SELECT 2 AS col0) AS o",
        ],
        &["SELECT * FROM (SELECT COUNT(*) FROM r) AS q", "SELECT a FROM (SELECT (a) FROM r) AS q"],
    );
}

#[test]
fn a_null_argument_is_doubted_where_an_engine_may_not_look_at_it() {
    assert_raised_only_by(
        Doubt::NullArgument,
        &["SELECT REPLACE('a', '', NULL)", "SELECT LPAD('a', 1, NULL)"],
        &["SELECT REPLACE('a', 'a', NULL)", "SELECT LPAD(NULL, 1, 'a')"],
    );
    assert_raised_only_by(
        Doubt::PostgresWay,
        &["SELECT LTRIM('a', NULL)"],
        &["SELECT LTRIM(NULL, 'a')"],
    );
}

#[test]
fn a_mix_of_decimals_is_doubted_if_no_type_holds_both() {
    assert_raised_only_by(
        Doubt::CastRounding,
        &["SELECT 1.25 UNION SELECT CAST(1 AS DECIMAL(38, 0))"],
        &["SELECT 1.25 UNION SELECT CAST(1 AS DECIMAL(36, 0))"],
    );
}

#[test]
fn a_long_integer_is_doubted_beside_a_quotient() {
    assert_raised_only_by(
        Doubt::IntegerDivision,
        &["SELECT COALESCE(9007199254740993, a / 1) % 2 FROM r"],
        &["SELECT COALESCE(7, a / 1) % 2 FROM r"],
    );
}

#[test]
fn a_star_is_doubted_where_using_moves_a_column() {
    assert_raised_only_by(
        Doubt::PostgresWay,
        &["SELECT * FROM r JOIN r AS s USING (b)", "SELECT * FROM r JOIN r AS s USING (b, a)"],
        &["SELECT * FROM r JOIN r AS s USING (a, b)", "SELECT b, s.* FROM r JOIN r AS s USING (b)"],
    );
}

#[test]
fn letter_case_is_doubted_where_two_readings_part() {
    assert_raised_only_by(
        Doubt::NameCase,
        &[
            "SELECT (SELECT a FROM (SELECT 1 AS \"A\") AS q) FROM r",
            "SELECT \"A\" FROM r",
            "SELECT a FROM (SELECT 1 AS a, 2 AS \"A\") AS q",
            "WITH \"R\" AS (SELECT 1 AS a) SELECT a FROM r",
        ],
        &["SELECT R.A, \"b\" FROM R", "SELECT \"X\" FROM (SELECT 1 AS \"X\") AS q"],
    );
}

#[test]
fn a_name_that_is_also_an_alias_or_a_siblings_is_doubted() {
    assert_raised_only_by(
        Doubt::NameScope,
        &[
            "SELECT MAX(b) AS a FROM r GROUP BY a",
            "SELECT MAX(b) AS a FROM r GROUP BY r.a HAVING a = 2",
            "SELECT b AS a FROM r ORDER BY a + 0",
            "SELECT b AS x FROM r ORDER BY x + 0",
            "SELECT r.a FROM r FULL JOIN r AS s USING (a) ORDER BY a",
            "SELECT (SELECT 2 AS a WHERE a = 2) FROM r",
            "SELECT (SELECT MAX(x) FROM r AS s, (SELECT a AS x) AS q) FROM r",
            "WITH r AS (SELECT a FROM r) SELECT a FROM r",
        ],
        &[
            "SELECT r.a AS a, SUM(b) AS b FROM r GROUP BY a HAVING SUM(b) > a ORDER BY MAX(b)",
            "SELECT b AS a FROM r WHERE a = 1 ORDER BY a",
            "SELECT r.a FROM r ORDER BY a",
            "SELECT r.a FROM r, r AS s ORDER BY a",
            "SELECT * FROM r FULL JOIN r AS s USING (a) ORDER BY a",
        ],
    );
}

#[test]
fn keys_and_operators_are_doubted_where_dialects_differ() {
    assert_raised_only_by(
        Doubt::GroupingKey,
        &[
            "SELECT 7 AS x, 7 AS y FROM r GROUP BY ROLLUP (x)",
            "SELECT a AS x, a AS y FROM r GROUP BY GROUPING SETS ((x), (y))",
            "SELECT a IS NOT NULL FROM r GROUP BY GROUPING SETS ((a IS NULL), (a))",
            "SELECT a <> 1 FROM r GROUP BY NOT a = 1",
        ],
        &["SELECT (a + 1) * 2, SUM(a + 1) FROM r GROUP BY ROLLUP (r.a + 1, b)"],
    );
    let open = ["SELECT a FROM r ORDER BY (1)", "SELECT COUNT(*) FROM r GROUP BY +1"];
    assert_raised_only_by(Doubt::KeyPosition, &open, &["SELECT a FROM r GROUP BY 1 ORDER BY 1"]);
    let open = ["SELECT a = b IS NULL FROM r", "SELECT a || b + 1 FROM r"];
    assert_raised_only_by(Doubt::Precedence, &open, &["SELECT (a = b) IS NULL, a + 1 < b FROM r"]);
}

#[test]
fn ties_are_doubted_where_they_could_change_the_answer() {
    assert_raised_only_by(
        Doubt::Ties,
        &[
            "SELECT b, ROW_NUMBER() OVER (ORDER BY a) FROM r",
            "SELECT LAG(b) OVER (ORDER BY a) FROM r",
            "SELECT LAST_VALUE(b) OVER (ORDER BY a) FROM r",
            "SELECT b, SUM(a) OVER (ORDER BY a ROWS UNBOUNDED PRECEDING) FROM r",
            "SELECT STRING_AGG(CAST(b AS TEXT), '') OVER (ORDER BY a) FROM r",
            "SELECT (SELECT MAX(n * b) FROM (SELECT b, NTILE(3) OVER () AS n FROM r) AS q)",
            "SELECT DISTINCT ON (a) b FROM r",
            "SELECT DISTINCT ON (c) b FROM r ORDER BY c, a DESC",
        ],
        &[
            "SELECT a, ROW_NUMBER() OVER (ORDER BY a), LAG(a) OVER (ORDER BY a) FROM r",
            "SELECT b, SUM(b) OVER (ORDER BY a GROUPS 1 PRECEDING EXCLUDE CURRENT ROW) FROM r",
            "SELECT b, FIRST_VALUE(c) OVER (ORDER BY a), RANK() OVER (ORDER BY a) FROM r",
            "SELECT b, COUNT(*) OVER (ORDER BY a RANGE 1 PRECEDING) FROM r",
            "SELECT STRING_AGG(CAST(b AS TEXT), '') OVER (ORDER BY b) FROM r",
            "SELECT DISTINCT ON (c) b FROM r ORDER BY c, a",
        ],
    );
}

#[test]
fn odd_offsets_and_steps_are_doubted() {
    let lag = |offset: &str| format!("SELECT LAG(a, {offset}) OVER (ORDER BY b) FROM r");
    assert_raised_only_by(
        Doubt::WindowOffset,
        &[&lag("-1"), &lag("NULL"), &lag("a")],
        &[&lag("2")],
    );
    let steps =
        |step: &str| format!("WITH RECURSIVE t (n) AS (SELECT 1 UNION {step}) SELECT n FROM t");
    assert_raised_only_by(
        Doubt::RecursiveStep,
        &[&steps("SELECT RANK() OVER () FROM t"), &steps("SELECT t.n FROM t, t AS u")],
        &[&steps("SELECT b FROM r JOIN t ON a = n")],
    );
}

#[test]
fn only_a_querys_own_order_by_promises_an_order() {
    assert!(interpret("SELECT a FROM r ORDER BY b").ordered);
    assert!(interpret("(SELECT a FROM r ORDER BY b) LIMIT 2").ordered);
    assert!(!interpret("SELECT b FROM (SELECT b FROM r ORDER BY b) AS q").ordered);
    assert!(!interpret("SELECT * FROM (SELECT b FROM r ORDER BY b LIMIT 2) AS q").ordered);
}

#[test]
fn a_tree_prints_as_the_query_that_it_means() {
    for window in [
        "ORDER BY a DESC NULLS LAST ROWS BETWEEN 1 PRECEDING AND CURRENT ROW EXCLUDE TIES",
        "PARTITION BY a OR b RANGE CURRENT ROW EXCLUDE NO OTHERS",
        "w GROUPS 1 PRECEDING EXCLUDE CURRENT ROW",
    ] {
        let sql = format!("SELECT SUM(a) OVER ({window}) FROM r");
        assert_eq!(sql::parse(&sql).unwrap().to_string(), sql);
        assert!(sql::is_plainly_spelt(&sql));
    }
    for (odd, plain) in
        [("0x10", "16"), ("a NOTNULL", "a IS NOT NULL"), ("'a'\n'b'", "'ab'"), ("a --1", "a")]
    {
        let sql = format!("SELECT {odd}");
        assert_eq!(sql::parse(&sql).unwrap().to_string(), format!("SELECT {plain}"));
        assert!(!sql::is_plainly_spelt(&sql));
    }
    assert!(sql::parse("SELECT * FROM r POSITIONAL JOIN s").is_err());
    assert!(sql::parse("SELECT SUM(a) EXPORT_STATE FROM r").is_err());
}
