//! Keeps those of an engine's ways that it takes, and draws some for each stretch.

use std::sync::Arc;

use anyhow::Result;
use recount_engine::{Type, Value};

use super::{Probe, Prober, name_of};
use crate::check::Check;
use crate::engines::{Dialect, Way};
use crate::generate::Profile;
use crate::model::case::{Case, Column, Constraint, Setup, Table};
use crate::otherwise::{Drawn, Otherwise};
use crate::support::Dice;

/// The percentage of stretches that get any: where the search is for subqueries, and elsewhere.
const SHARE: (usize, usize) = (15, 50);

#[derive(Default)]
pub(super) struct Ways {
    pub taken: Vec<Way>,
    /// One for each switch in the engine's catalog.
    pub flips: Vec<Way>,
}

impl Prober<'_> {
    pub(super) fn ways(&mut self, dialect: &Dialect) -> Result<Ways> {
        let mut ways = Ways::default();
        let query = "SELECT r.a FROM r WHERE r.b = 1";
        let [keyless, keyed] =
            [false, true].map(|has_key| Case::new(table(has_key).into(), query.to_owned()));
        let (keyless, keyed) = (keyless?, keyed?);
        for way in dialect.ways.concat() {
            // An old release may refuse only some of its choices.
            for (salt, case) in (0..).zip([&keyless, &keyed, &keyless]) {
                if Otherwise::is_taken(Drawn { way, salt }, self.target, case)? {
                    ways.taken.push(way);
                    break;
                }
            }
        }
        let listed = dialect.flips.map(|query| self.ask(query)).transpose()?;
        for flip in listed.into_iter().flatten().flat_map(|answer| answer.rows.concat()) {
            let statement: &str = flip.to_string().leak();
            ways.flips.push(Way { settings: vec![statement].leak(), ..Way::named(statement) });
        }
        let init = self.target.spec().users_init().join(" ").to_lowercase();
        let is_free =
            |way: &Way| !way.settings.iter().any(|sql| init.contains(&name_of(sql).to_lowercase()));
        ways.taken.retain(is_free);
        ways.flips.retain(is_free);
        Ok(ways)
    }
}

/// With a key or without, it has something for each word of a way.
fn table(has_key: bool) -> Setup {
    let constraints = Vec::from_iter(has_key.then(|| Constraint::PrimaryKey(Vec::new())));
    let first = Column { constraints, ..Column::new("a", Type::Integer) };
    let columns = vec![first, Column::new("b", Type::Integer), Column::new("c", Type::Text)];
    let row = |n: i64| vec![n.into(), n.into(), Value::from("a")];
    Setup { tables: vec![Table::new("r", columns, vec![row(1), row(2)])], ..Setup::default() }
}

impl Probe {
    /// What the cases of that stretch are held to.
    pub fn check(&self, profile: Profile, seed: u64, index: u64) -> Arc<dyn Check> {
        let mut dice = Dice::new(seed, "ways", index);
        let share = if profile == Profile::Subquery { SHARE.0 } else { SHARE.1 };
        let mut drawn: Vec<Drawn> = Vec::new();
        if dice.chance(share) {
            let counts = [dice.pick(&[0, 0, 1, 4]), 1 + dice.below(3)];
            for (ways, count) in [&self.ways.flips, &self.ways.taken].into_iter().zip(counts) {
                for _ in 0..count.min(ways.len()) {
                    let (way, salt) = (dice.pick(ways), dice.below(usize::MAX) as u64);
                    if drawn.iter().all(|other| other.way.name != way.name) {
                        drawn.push(Drawn { way, salt });
                    }
                }
            }
        }
        let alone = drawn.iter().find(|it| it.way.has_two_connections());
        Otherwise::check(alone.map_or(drawn.clone(), |alone| vec![*alone]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::check::oracle::Latitude;
    use crate::check::tester::{Fate, Tester};
    use crate::engines::{EngineOptions, EngineSpec};

    #[test]
    fn a_switch_in_the_catalog_that_changes_an_answer_is_found() {
        let spec = EngineSpec::parse("sqlite", EngineOptions::default()).unwrap();
        let mut tester = Tester::connect(&spec, Latitude::of(&spec)).unwrap();
        let flips = Some("VALUES ('PRAGMA cache_spill = 0'), ('PRAGMA encoding = UTF16')");
        let ways =
            Prober::new(&mut tester.target).ways(&Dialect { flips, ..Dialect::UNKNOWN }).unwrap();
        let probe = Probe { ways, ..Probe::trusting(&spec) };
        let case =
            Case::new(table(false).into(), "SELECT OCTET_LENGTH(c) FROM r".to_owned()).unwrap();
        let mut failures = 0;
        for check in (0..40).map(|index| probe.check(Profile::All, 1, index)) {
            let fails = matches!(tester.test_by(&check, &case).unwrap(), Fate::Failed(_));
            assert_eq!(fails, check.traits().iter().any(|name| name.contains("UTF16")));
            failures += usize::from(fails);
        }
        assert!(failures > 0);
    }
}
