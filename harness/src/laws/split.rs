//! Split: a query's rows are those in which a column is NULL, and those in which it is not.
//!
//! The engine pushes each condition down into the query, and so runs it by another plan.

use itertools::Itertools;

use super::{OnAnswer, Sides};
use crate::check::Side;
use crate::engines::Answer;
use crate::model::case::Case;
use crate::model::sql::Grammar;

pub(super) const SPLIT: OnAnswer =
    OnAnswer { name: "a query against its rows split by IS NULL", sides };

fn sides(case: &Case, answer: &Answer) -> Vec<Sides> {
    let names = &answer.names;
    let is_clear =
        |name: &&String| names.iter().filter(|other| other.eq_ignore_ascii_case(name)).count() == 1;
    let sides = |name: &String| {
        let column = match case.setup.grammar {
            Grammar::Spark | Grammar::MySql => format!("d.`{}`", name.replace('`', "``")),
            _ => format!("d.\"{}\"", name.replace('"', "\"\"")),
        };
        // A row value may be neither NULL nor NOT NULL.
        let tests = [format!("{column} IS NULL"), format!("NOT ({column} IS NULL)")];
        let part = |test| format!("SELECT * FROM ({}) AS d WHERE {test}", case.query());
        Sides::new(Side::on(case, tests.map(part).join(" UNION ALL ")), Side::of(case))
    };
    let mut columns = names.iter().filter(is_clear);
    columns.next().into_iter().chain(columns.next_back()).map(sides).collect_vec()
}
