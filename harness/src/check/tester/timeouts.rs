//! Tells a hang from a statement that is merely slow.

use anyhow::Result;

use super::{Failing, Fate, Tester};
use crate::check::{Expected, vote};
use crate::model::case::{Case, Setup};
use crate::summary::Kind;

/// On so many rows in each table, no plan is slow.
const FEWEST_ROWS: usize = 2;

impl Tester {
    /// All hangs are one group, so only the 1st, 10th, 100th and so on get the full time limit.
    /// One that then answers lengthens the wait for the rest.
    pub(super) fn follow_up_timeout(
        &mut self,
        case: &Case,
        expected: Box<Expected>,
    ) -> Result<Fate> {
        self.timeouts += 1;
        if self.timeouts != 10u64.pow(self.timeouts.ilog10()) {
            return Ok(Fate::Unconfirmed);
        }
        Ok(match self.confirm(case, expected)? {
            Some(failing) if failing.kind() == Kind::Hang => match self.is_our_doing(&failing)? {
                true => Fate::Unconfirmed,
                false => Fate::Failed(failing),
            },
            other => {
                self.timeouts = 0;
                other.map_or(Fate::Unconfirmed, Fate::Failed)
            }
        })
    }

    /// Our settings and ways may force a slow plan, such as one that starts workers for each row.
    /// So a hang has to come without them too, or on hardly any rows.
    fn is_our_doing(&mut self, Failing { case, expected, .. }: &Failing) -> Result<bool> {
        let mut few = Setup::clone(&case.setup);
        let listed = few.tables.iter_mut().filter(|table| table.files.is_none());
        let cut = listed.filter(|table| table.rows.len() > FEWEST_ROWS);
        let is_cut = cut.map(|table| table.rows.truncate(FEWEST_ROWS)).count() > 0;
        if !is_cut || (case.setup.settings.is_empty() && expected.asked.is_none()) {
            return Ok(false);
        }
        for (check, case) in [(&expected.check, case.on(few)), (&vote(), case.without_settings())] {
            let Some(expected) = self.expect(check, &case)? else { continue };
            if self.confirm(&case, expected)?.is_some_and(|it| it.kind() == Kind::Hang) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

#[cfg(test)]
mod tests {
    use recount_engine::{Database, Type};

    use super::*;
    use crate::check::oracle::Latitude;
    use crate::engines::{Answer, Engine, EngineSpec, Failure, FailureKind};
    use crate::model::case::{Column, Table};

    /// Overruns its time on more than so many rows: without a setting, and with one.
    struct Slow(Database, [usize; 2]);

    impl Engine for Slow {
        fn run(&mut self, sql: &str) -> Result<Answer, Failure> {
            if sql.starts_with("SET") {
                self.1.reverse();
                return Ok(Answer::default());
            }
            let rows: Vec<_> = self.0.execute(sql).map_err(Failure::refused)?.rows().collect();
            match rows.len() > self.1[0] {
                true => Err(Failure::new(FailureKind::Hang, "no answer")),
                false => Ok(Answer::from_rows(rows)),
            }
        }
    }

    #[test]
    fn a_plan_that_only_a_setting_of_ours_makes_slow_is_no_hang() {
        for (limits, hangs) in [([9, 4], false), ([9, 1], true), ([4, 4], true)] {
            let spec = EngineSpec::from_factory("slow", move || Ok(Slow(Database::new(), limits)));
            let rows = (0..6).map(|n| vec![n.into()]).collect();
            let tables = vec![Table::new("r", vec![Column::new("a", Type::Integer)], rows)];
            let setup = Setup { tables, settings: vec!["SET slow".into()], ..Setup::default() };
            let case = Case::new(setup.into(), "SELECT a FROM r".to_owned()).unwrap();
            let fate = Tester::connect(&spec, Latitude::of(&spec)).unwrap().test(&case).unwrap();
            assert_eq!(matches!(fate, Fate::Failed(_)), hangs, "{limits:?}");
        }
    }
}
