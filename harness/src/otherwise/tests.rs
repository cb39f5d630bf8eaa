use super::*;
use crate::check::oracle::Latitude;
use crate::check::tester::Fate;
use crate::engines::{Answer, Engine, EngineOptions, EngineSpec, Failure, Session, dialect_named};
use crate::model::case::{Column, Constraint, Table};
use recount_engine::{Type, Value};

const QUERY: &str = "SELECT r.a, s.c FROM r JOIN s ON r.a = s.a WHERE r.b > 1";

/// SQLite, which is sent other words in the place of some.
struct Planted(Session, [&'static str; 2]);

impl Engine for Planted {
    fn run(&mut self, sql: &str) -> Result<Answer, Failure> {
        self.0.run(&sql.replace(self.1[0], self.1[1]))
    }

    fn run_with(&mut self, sql: &str, parameters: &[i64]) -> Result<Answer, Failure> {
        self.run(&format!("/* with the parameters {} */ {sql}", parameters.iter().join(", ")))
    }
}

fn sqlite() -> EngineSpec {
    EngineSpec::parse("sqlite", EngineOptions::default()).unwrap()
}

fn case() -> Case {
    let table = |name, constraints| {
        let first = Column { constraints, ..Column::new("a", Type::Integer) };
        let columns = vec![first, Column::new("b", Type::Integer), Column::new("c", Type::Text)];
        let row = |a: i64, b: Option<i64>| vec![a.into(), b.into(), Value::from("it's {a|b}")];
        Table::new(name, columns, vec![row(1, Some(2)), row(2, None), row(3, Some(1))])
    };
    let tables = vec![table("r", Vec::new()), table("s", vec![Constraint::PrimaryKey(Vec::new())])];
    Case::new(Setup { tables, ..Setup::default() }.into(), QUERY.to_owned()).unwrap()
}

fn drawn(engine: &str, name: &str) -> Drawn {
    let ways = dialect_named(engine).unwrap().0.ways.concat();
    Drawn { way: *ways.iter().find(|way| way.name == name).unwrap(), salt: 0 }
}

#[test]
fn sqlite_takes_each_of_its_ways_and_gives_the_same_answer() {
    let mut tester = Tester::connect(&sqlite(), Latitude::of(&sqlite())).unwrap();
    for (way, salt) in sqlite().dialect().ways.concat().into_iter().cartesian_product(0..4) {
        let way = Drawn { way, salt };
        assert!(Otherwise::is_taken(way, &mut tester.target, &case()).unwrap(), "{}", way.way.name);
        let fate = tester.test_by(&Otherwise::check(vec![way]), &case()).unwrap();
        assert!(matches!(fate, Fate::Passed(it) if it.asked.is_some()), "{}", way.way.name);
    }
}

#[test]
fn a_column_called_rowid_misleads_no_way() {
    let mut tester = Tester::connect(&sqlite(), Latitude::of(&sqlite())).unwrap();
    let rows = [0, 0, 7].map(|it| vec![Value::from(it)]).into();
    let tables = vec![Table::new("r", vec![Column::new("\"rowid\"", Type::Integer)], rows)];
    let setup = Setup { tables, ..Setup::default() };
    let case = Case::new(setup.into(), "SELECT * FROM r".to_owned()).unwrap();
    for way in sqlite().dialect().ways.concat() {
        let fate = tester.test_by(&Otherwise::check(vec![Drawn { way, salt: 0 }]), &case).unwrap();
        assert!(matches!(fate, Fate::Passed(_)), "{}", way.name);
    }
}

#[test]
fn a_planted_bug_shows_under_its_way_alone() {
    for (name, bug) in [
        ("a dropped column", ["DROP COLUMN gone", "DROP COLUMN gone; DELETE FROM r"]),
        ("savepoints", ["ROLLBACK TO SAVEPOINT one", "DELETE FROM r"]),
        (
            "asked through a view",
            ["CREATE VIEW asked AS SELECT", "CREATE VIEW asked AS SELECT 1 +"],
        ),
        ("a snapshot while a second connection commits", ["BEGIN", "SELECT 1"]),
        ("a change that a second connection has not committed", ["BEGIN", "SELECT 1"]),
        ("a prepared statement", ["?1", "?1 + 1"]),
        ("VACUUM", ["PRAGMA ", "SELECT 'row 1 missing from index' -- "]),
        ("triggers that count the rows", ["AS SELECT COUNT(", "AS SELECT 1 + COUNT("]),
    ] {
        let spec =
            EngineSpec::from_factory("planted", move || Ok(Planted(sqlite().connect()?, bug)));
        let mut tester = Tester::connect(&spec, Latitude::of(&sqlite())).unwrap();
        let check = Otherwise::check(vec![
            drawn("sqlite", name),
            drawn("sqlite", "an index of all columns"),
        ]);
        let mut fails = |check| matches!(tester.test_by(&check, &case()).unwrap(), Fate::Failed(_));
        assert!(fails(check.clone()), "{name}");
        let failing = check.simpler().into_iter().filter(|simpler| fails(simpler.clone()));
        assert_eq!(failing.flat_map(|simpler| simpler.traits()).collect_vec(), [name]);
    }
}

#[test]
fn a_way_that_is_refused_leaves_the_case_judged() {
    let mut tester = Tester::connect(&sqlite(), Latitude::of(&sqlite())).unwrap();
    for name in ["partitions by hash", "a prepared statement"] {
        let check = Otherwise::check(vec![drawn("postgres", name)]);
        assert!(matches!(tester.test_by(&check, &case()).unwrap(), Fate::Passed(_)));
    }
}

#[test]
fn a_prepared_statement_runs_with_other_values_first() {
    let sql = "SELECT 'a' FROM r WHERE a > 1 AND b = 5 AND 2 = 2 AND a <> 1";
    let case = Case::new(case().setup, sql.to_owned()).unwrap();
    let asked = |engine| {
        let way = drawn(engine, "a prepared statement");
        let side = asked::ask(&case, &case.setup, &way, &sqlite()).unwrap();
        format!("{}; {}", side.before.join("; "), side.query)
    };
    assert_eq!(
        asked("duckdb"),
        "PREPARE asked AS SELECT 'a' FROM r WHERE a > $1 AND b = $2 AND 2 = 2 AND a <> $1; \
         EXECUTE asked (2, 6); EXECUTE asked (1, 5)"
    );
    assert_eq!(
        asked("mysql"),
        "PREPARE asked FROM 'SELECT ''a'' FROM r WHERE a > ? AND b = ? AND 2 = 2 AND a <> ?'; \
         SET @p1 = 2, @p2 = 6, @p1 = 2; EXECUTE asked USING @p1, @p2, @p1; \
         SET @p1 = 1, @p2 = 5, @p1 = 1; EXECUTE asked USING @p1, @p2, @p1"
    );
}
