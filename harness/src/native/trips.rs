//! Round trips: a value that is cast to text and back, or written to a file and read again, is the
//! value that it was. Only types of which the engine says so make a trip.

use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;

use super::facts::{Facts, OwnType, Trip};
use crate::check::oracle::Verdict;
use crate::check::tester::Tester;
use crate::check::{Check, Side, Trial};
use crate::laws::{self, Sides};
use crate::model::case::{Case, DATABASE_FILE, Setup};
use crate::model::sql::Sql;
use crate::support::Dice;

const QUERY: &str = "SELECT c0, c1 FROM r";

struct Travelled {
    trip: &'static Trip,
    ty: &'static OwnType,
}

/// Some values of one type on one trip, if the dialect has any.
pub(super) fn trial(facts: &'static Facts, dice: &mut Dice) -> Option<Trial> {
    let trip = dice.choose(facts.trips.iter())?;
    let is_kept = |ty: &&OwnType| {
        ty.through.is_none() && trip.keeps.as_ref().is_none_or(|it| it.is_match(ty.declared))
    };
    let ty = dice.choose(facts.types.iter().filter(is_kept))?;
    let may_be_null = facts.nullable.as_ref().is_none_or(|it| it.is_match(ty.declared));
    let values = ty.values().chain(may_be_null.then_some("NULL")).collect_vec();
    let row = |number| format!("({number}, {})", ty.literal(dice.pick(&values)));
    let own = [definition(ty), format!("INSERT INTO r VALUES {}", (1..=6).map(row).join(", "))];
    let statements = ty.first.into_iter().chain(own.iter().map(String::as_str));
    let statements = statements.map(|sql| Sql::read(sql, facts.grammar)).collect();
    let setup = Setup { statements, grammar: facts.grammar, ..Setup::default() };
    let case = Case::new(setup.into(), QUERY.to_owned()).ok()?;
    Some(Trial { case, check: Arc::new(Travelled { trip, ty }) })
}

fn definition(ty: &OwnType) -> String {
    format!("CREATE TABLE r (c0 INTEGER, c1 {})", ty.declared)
}

impl Check for Travelled {
    fn name(&self) -> String {
        format!("values before and after {}", self.trip.name)
    }

    fn pose(&self, tester: &mut Tester, case: &Case) -> Result<Verdict> {
        // Shrinking may take rows away, but has to leave the query and the column's type.
        let defined = Sql::read(&definition(self.ty), case.setup.grammar);
        let is_defined = |sql: &Sql| {
            sql.text() == defined.text() || sql.tree().is_some() && sql.tree() == defined.tree()
        };
        if case.query() != QUERY || !case.setup.statements.iter().any(is_defined) {
            return Ok(Verdict::Inapplicable);
        }
        let filled =
            |sql: &&str| sql.replace("{type}", self.ty.declared).replace("{file}", DATABASE_FILE);
        let mut before = self.trip.statements.iter().map(filled).collect_vec();
        let last = Side::on(case, before.pop().unwrap_or_default());
        laws::compare(tester, case, vec![Sides::new(Side::of(case), Side { before, ..last })])
    }

    fn traits(&self) -> Vec<String> {
        vec![self.trip.name.to_owned(), format!("type {}", self.ty.name())]
    }
}
