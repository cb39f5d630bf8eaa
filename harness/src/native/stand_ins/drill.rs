//! Plain queries, one for each operator, on tables that have every value in each of its spellings.
//!
//! An engine compares, hashes and sorts in many places, each with code of its own for a type.
//! Generated cases reach those too, but seldom with just the values that tell.

use std::sync::Arc;

use itertools::Itertools;
use recount_engine::{Type, Value};

use super::StandIns;
use crate::generate::STRETCH;
use crate::model::case::{Case, Column, Nulls, Pattern, Recipe, Series, Setup, Shape, Table};
use crate::model::sql::{Grammar, Sql};
use crate::probe::Probe;
use crate::support::Dice;

/// So many times as often as other stretches of a mix, these have a large table.
const LARGE_DRILLS: usize = 5;

/// `~` stands for any comparison, `#` for any number, and `^` for any direction.
const QUERIES: [&str; 46] = [
    "SELECT r.a FROM r WHERE r.a ~ #",
    "SELECT r.a FROM r WHERE r.a ~ # AND r.a ~ #",
    "SELECT r.a FROM r WHERE r.a = # OR r.a = # OR r.b ~ r.a",
    "SELECT r.a FROM r WHERE r.a BETWEEN # AND #",
    "SELECT r.a FROM r WHERE r.a IN (#, #)",
    "SELECT r.a FROM r WHERE r.a NOT IN (#, #, #, #, #, #, #)",
    "SELECT r.a FROM r WHERE r.a IS DISTINCT FROM r.b",
    "SELECT r.a FROM r WHERE (r.a, r.b) ~ (#, #)",
    "SELECT NULLIF(r.a, r.b) AS v1, CASE r.a WHEN # THEN r.b WHEN # THEN # END AS v2 FROM r",
    "SELECT GREATEST(r.a, r.b) AS v1, LEAST(r.a, r.b, #) AS v2 FROM r WHERE r.a ~ r.b",
    "SELECT COUNT(*) FROM r JOIN s ON r.a = s.a",
    "SELECT COUNT(*) FROM r JOIN s ON r.a ~ s.a",
    "SELECT COUNT(*) FROM r JOIN s ON r.a ~ s.a AND r.b ~ s.b",
    "SELECT COUNT(*) FROM r JOIN s ON r.a = s.a AND r.b ~ s.b",
    "SELECT COUNT(*) FROM r JOIN s ON r.a IS NOT DISTINCT FROM s.a",
    "SELECT COUNT(*) FROM r JOIN s ON r.a = s.a WHERE s.a ~ #",
    "SELECT COUNT(s.a) FROM r LEFT JOIN s ON r.a ~ s.a AND s.b ~ #",
    "SELECT COUNT(r.a) AS v1, COUNT(*) AS v2 FROM r FULL JOIN s ON r.a = s.b",
    "SELECT r.a FROM r WHERE r.a IN (SELECT s.b FROM s)",
    "SELECT r.a FROM r WHERE r.a NOT IN (SELECT s.a FROM s WHERE s.a ~ #)",
    "SELECT r.a FROM r WHERE (r.a, r.b) IN (SELECT s.a, s.b FROM s)",
    "SELECT r.a FROM r WHERE r.a ~ ANY (SELECT s.a FROM s WHERE s.a ~ #)",
    "SELECT r.a FROM r WHERE r.a ~ ALL (SELECT s.a FROM s WHERE s.b = r.b)",
    "SELECT r.a FROM r WHERE EXISTS (SELECT 1 FROM s WHERE s.b ~ r.a AND s.a = r.b)",
    "SELECT r.a FROM r WHERE NOT EXISTS (SELECT 1 FROM s WHERE s.b ~ r.a)",
    "SELECT r.a FROM r WHERE r.a = (SELECT MAX(s.a) FROM s WHERE s.a ~ r.b)",
    "SELECT (SELECT COUNT(*) FROM s WHERE s.a ~ r.a) AS v1 FROM r",
    "SELECT r.a, COUNT(*) AS v1 FROM r GROUP BY r.a",
    "SELECT COUNT(*) AS v1 FROM r GROUP BY r.a, r.b HAVING r.a ~ #",
    "SELECT r.a, COUNT(*) AS v1 FROM r GROUP BY ROLLUP (r.a)",
    "SELECT DISTINCT r.a FROM r",
    "SELECT COUNT(DISTINCT r.a) FROM r",
    "SELECT COUNT(DISTINCT r.a) AS v1, COUNT(DISTINCT r.b) AS v2 FROM r",
    "SELECT MIN(r.a) AS v1, MAX(r.a) AS v2 FROM r",
    "SELECT MIN(r.a) AS v1, MAX(r.a) AS v2 FROM r GROUP BY r.b",
    "SELECT r.a FROM r UNION SELECT s.b FROM s",
    "SELECT r.a FROM r INTERSECT SELECT s.b FROM s",
    "SELECT r.a FROM r EXCEPT SELECT s.b FROM s",
    "SELECT r.a FROM r EXCEPT ALL SELECT s.a FROM s",
    "SELECT r.a, r.b FROM r ORDER BY 1 ^, 2 ^ LIMIT 5 OFFSET 1",
    "SELECT DISTINCT ON (r.a) r.a, r.b FROM r ORDER BY r.a ^, r.b ^",
    "SELECT r.a, COUNT(*) OVER (PARTITION BY r.a) AS v1 FROM r",
    "SELECT r.a, RANK() OVER (ORDER BY r.a ^) AS v1, COUNT(*) OVER (ORDER BY r.a ^) AS v2 FROM r",
    "SELECT MAX(r.a) OVER (ORDER BY r.b ^) AS v1, LAG(r.a) OVER (ORDER BY r.a ^, r.b ^) AS v2 FROM r",
    "SELECT d.v1 FROM (SELECT r.b AS v1, ROW_NUMBER() OVER (PARTITION BY r.a ORDER BY r.b ^) AS v2 \
     FROM r) AS d WHERE d.v2 = 1",
    "WITH RECURSIVE w AS (SELECT r.a AS v1 FROM r WHERE r.a ~ # \
     UNION SELECT s.b FROM w JOIN s ON s.a = w.v1) SELECT COUNT(*) FROM w",
];

impl StandIns {
    /// On small tables with these settings, or now and then with a large one.
    pub fn drill(&self, dice: &mut Dice, probe: &Probe, settings: Vec<String>) -> Vec<Case> {
        let tables = ["r", "s"].map(|name| self.full_table(dice, name)).into();
        let indexes = ["CREATE INDEX r_a ON r (a)", "CREATE INDEX s_a ON s (a, b)"].into_iter();
        let statements = indexes.filter(|_| dice.chance(20)).map(|it| Sql::read(it, Grammar::Ours));
        let setup =
            Setup { settings, tables, statements: statements.collect(), ..Setup::default() };
        let is_large = dice.below(probe.rarity_of_large()) < LARGE_DRILLS;
        let large = is_large.then(|| probe.at_size(&self.enlarged(dice, &setup)?, dice)).flatten();
        let setup = Arc::new(self.fitted(&large.unwrap_or(setup)));
        let mut left = QUERIES.to_vec();
        let case = |_| {
            let query = left.swap_remove(dice.below(left.len()));
            Case::new(setup.clone(), self.filled_in(dice, query)).expect("the queries are valid")
        };
        (0..STRETCH).map(case).collect()
    }

    /// Neighbouring rows get different spellings.
    fn full_table(&self, dice: &mut Dice, name: &str) -> Table {
        let nulls = dice.pick(&[0, 15]);
        let mut rows = Vec::new();
        for (&number, rung) in self.numbers.iter().zip(&self.ladder.rungs) {
            for _ in 0..rung.len().min(3) + dice.below(2) {
                let other =
                    if dice.chance(nulls) { Value::Null } else { dice.pick(&self.numbers).into() };
                rows.push(vec![number.into(), other]);
            }
        }
        rows.extend((nulls > 0).then(|| vec![Value::Null, dice.pick(&self.numbers).into()]));
        let turn = dice.below(rows.len());
        rows.rotate_left(turn);
        Table::new(name, ["a", "b"].map(|name| Column::new(name, Type::Integer)).into(), rows)
    }

    /// With thousands of rows in one of the tables, if there are numbers enough to vary.
    fn enlarged(&self, dice: &mut Dice, setup: &Setup) -> Option<Setup> {
        let end = (0..).find(|number| !self.numbers.contains(number)).filter(|end| *end > 2)?;
        let mut pattern = || {
            let length = dice.pick(&[11, 101, 1031, 2053]);
            let rounds = Shape::Rounds(length, end);
            let nulls = [None, None, Some(Nulls::OneIn(length)), Some(Nulls::Stretches(length))];
            let shape = dice.pick(&[rounds, rounds, Shape::Cycle(end), Shape::Skewed(end)]);
            Pattern { nulls: dice.pick(&nulls), ..Pattern::of(shape) }
        };
        let patterns = vec![pattern(), pattern()];
        let numbers = 1..=dice.pick(&[2100, 2100, 4200, 8300]);
        let mut setup = setup.clone();
        setup.tables[dice.pick(&[0, 0, 1])].recipe =
            Some(Recipe { numbers, patterns, series: Series::Recursion });
        Some(setup)
    }

    fn filled_in(&self, dice: &mut Dice, query: &str) -> String {
        let word = |letter| match letter {
            '~' => dice.pick(&["=", "<>", "<", "<=", ">", ">="]).to_owned(),
            '#' => dice.pick(&self.numbers).to_string(),
            '^' => dice.pick(&["NULLS LAST", "DESC NULLS LAST", "DESC NULLS FIRST"]).to_owned(),
            _ => letter.to_string(),
        };
        query.chars().map(word).join("")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::check::Check;
    use crate::check::tester::Fate;
    use crate::engines::{EngineOptions, EngineSpec};
    use crate::native::facts::Facts;
    use crate::native::stand_ins::Ladder;

    #[test]
    fn a_large_table_has_each_spelling_and_gives_the_answer_on_integers() {
        let spec = EngineSpec::parse("sqlite", EngineOptions::default()).unwrap();
        let (mut tester, facts) = (Probe::tester(&spec).unwrap(), Facts::of(&spec).unwrap());
        let ty = facts.types.iter().find(|ty| ty.collation == Some("NOCASE")).unwrap();
        let ladder = Ladder::unconfirmed(facts, ty).confirmed(&mut tester.target).unwrap();
        let dice = &mut Dice::new(1, "test", 0);
        let check = StandIns::new(dice, ladder).unwrap();
        let table = Table { rows: Vec::new(), ..check.full_table(dice, "r") };
        let small = Setup { tables: vec![table.clone(), table], ..Setup::default() };
        let mut setup = check.enlarged(dice, &small).unwrap();
        setup.tables.retain(|table| table.recipe.is_some());
        let query = "SELECT r.a, COUNT(*) AS v1 FROM r GROUP BY r.a";
        let case = Case::new(setup.into(), query.to_owned()).unwrap();
        let check: Arc<dyn Check> = Arc::new(check);
        let Fate::Passed(expected) = tester.test_by(&check, &case).unwrap() else {
            panic!("{case}")
        };
        let counts = "SELECT COUNT(DISTINCT a COLLATE BINARY) > COUNT(DISTINCT a) FROM r";
        let answer = tester.target.run_on(&expected.asked.unwrap().setup, counts).unwrap();
        assert_eq!(answer.unwrap().rows, [[Value::Integer(1)]]);
    }
}
