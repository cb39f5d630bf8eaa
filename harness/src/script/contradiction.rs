//! Holds a user's query to the laws.

use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;
use recount_engine::Value;
use recount_engine::doubt::Doubt;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::consistency::Tally;
use super::ruling::Ruling;
use super::{Examiner, answers, cut};
use crate::check::compare::{same_answer, same_within};
use crate::check::oracle::Verdict;
use crate::check::target::Reply;
use crate::check::tester::{Failing, Fate, Tester};
use crate::check::{Basis, Check, Expected, Side};
use crate::engines::{Answer, FailureKind};
use crate::laws::{self, Plans, Sides, hazards};
use crate::model::case::{Case, Setup};
use crate::model::effect::verb;
use crate::model::sql::{Grammar, Sql};
use crate::native;
use crate::summary::Word;

/// How many settings are changed at once, since each change takes a new database.
const SETTINGS_AT_ONCE: usize = 4;
/// From this many bytes of statements on, a plan without the optimizer may take for ever.
const LARGE: usize = 200_000;
const MOST_INSERTS_READ: usize = 50;

impl Examiner<'_> {
    /// The ruling on the first contradiction. `answer` is given for the whole query.
    pub(super) fn hold_to_the_laws(
        &mut self,
        case: &Case,
        answer: Option<&Answer>,
        stores: bool,
        tally: &mut Tally,
    ) -> Result<Option<Ruling>> {
        self.doing("holding it to the laws");
        let spec = self.tester().target.spec().clone();
        let mut all: Vec<(Arc<dyn Check>, Vec<Sides>, bool)> = Vec::new();
        let is_a_product =
            case.tree().and_then(|it| it.body.as_select()).is_some_and(|it| it.from.len() > 1);
        for law in laws::ON_QUERIES {
            // Without its condition, a list of large tables is their product.
            let is_affordable = !(is_large(case) && is_a_product);
            let is_due = if law.name == laws::STORED.name { stores } else { is_affordable };
            if is_due {
                all.push((law.check(), (law.sides)(case, &spec), true));
            }
        }
        if let Some(answer) = answer {
            for law in laws::ON_ANSWERS {
                let sides = (law.sides)(case, answer);
                let is_another_plan = !sides.iter().any(|it| it.is_ordered);
                all.push((Arc::new(*law), sides, is_another_plan));
            }
            let dialect = spec.dialect();
            let settings = dialect.settings.chunks(SETTINGS_AT_ONCE).chain([dialect.optimizer_off]);
            for plans in settings.filter(|_| !is_large(case)).map(Plans) {
                let sides = plans.sides(case, &spec);
                all.push((Arc::new(plans), sides, false));
            }
        }
        for (check, sides, is_another_plan) in all {
            let tester = self.tester();
            let Verdict::Decided(expected) = laws::compare(tester, case, sides)? else { continue };
            let reply = tester.target.ask(case, &expected)?;
            if !tester.target.is_wrong(&reply, &expected) {
                tally.hold(check.name(), is_another_plan);
                continue;
            }
            // Only now does it matter whether the query has one answer.
            let fate = if only_rounds(case, &expected, &reply) {
                Fate::Ambiguous(Doubt::FloatRounding.reason().to_owned())
            } else if only_spells(case, &expected, &reply) {
                Fate::Ambiguous("which of several equal texts stands for all".to_owned())
            } else {
                tester.test_by(&check, case)?
            };
            match fate {
                Fate::Failed(failing) => return self.contradiction(failing).map(Some),
                Fate::Ambiguous(reason) => tally.open = Some(reason),
                _ => {
                    tally.open = Some("something that changes from one run to the next".to_owned())
                }
            }
        }
        if let Some(check) = native::promised(&spec).filter(|_| answer.is_some()) {
            match self.tester().test_by(&check, case)? {
                Fate::Failed(failing) => return self.contradiction(failing).map(Some),
                Fate::Passed(_) => tally.hold(check.name(), true),
                _ => {}
            }
        }
        Ok(None)
    }

    /// A crash or an internal error is wrong, whatever the answer would be.
    pub(super) fn without_an_answer(&mut self, case: &Case, reply: &Reply) -> Result<Ruling> {
        let Err(failure) = reply else { return Ok(Ruling::not_judged(Fate::LeftOut)) };
        let fate = match failure.kind {
            FailureKind::Refused => Fate::Refused(failure.message.clone()),
            FailureKind::Hang => Fate::Refused(format!("{failure}; --timeout allows more")),
            _ => {
                let any = Expected {
                    basis: Basis::None,
                    check: Arc::new(Survives),
                    ..Expected::default()
                };
                self.tester().settle(case, any.into(), reply.clone())?
            }
        };
        match fate {
            Fate::Failed(failing) => self.contradiction(failing),
            Fate::Passed(_) => Ok(Ruling::not_judged(Fate::Unconfirmed)),
            fate => Ok(Ruling::not_judged(fate)),
        }
    }

    /// The failure without the user's files, and with rows that shrinking can reach. `None` if it
    /// does not show on a copy of the files.
    pub(super) fn cut_down(&mut self, mut failing: Failing) -> Result<Option<Failing>> {
        let is_only_sent = |sql: &Sql| sql.tree().is_none() && verb(sql.text()) == "insert";
        if is_large(&failing.case) && failing.case.setup.statements.iter().any(is_only_sent) {
            self.doing("leaving out the statements that it does not need");
            let check = failing.expected.check.clone();
            let fewer = self.inquiry.thinned(&failing.into())?;
            let mut setup = Setup::clone(&fewer.case.setup);
            for sql in
                setup.statements.iter_mut().filter(|sql| is_only_sent(sql)).take(MOST_INSERTS_READ)
            {
                *sql = Sql::read(sql.text(), setup.grammar);
            }
            let Fate::Failed(read) = self.tester().test_by(&check, &fewer.case.on(setup))? else {
                return Ok(None);
            };
            failing = read;
        }
        cut::from_files(&mut self.inquiry.tester, self.observer, failing)
    }

    fn contradiction(&mut self, failing: Failing) -> Result<Ruling> {
        let (engine, Failing { expected, reply, case }) = (self.engine(), &failing);
        let sides = |one: &str, other: &str| answers::both((one, expected), (other, reply));
        let told = |side: &Side| match side.before.iter().chain([&side.query]).join("; ") {
            sql if sql == case.query() => "the query".to_owned(),
            sql => console::truncate_str(&sql.replace(case.query(), "…"), 300, "…").into_owned(),
        };
        let text = match (reply, &expected.basis, &expected.asked) {
            (Err(failure), ..) => format!("{engine} fails.\n  {failure}"),
            (_, Basis::Law(witness), Some(asked)) => format!(
                "{engine} contradicts itself on {}.\n  One side: {}\n  The other: {}\n{}",
                expected.check.name(),
                told(witness),
                told(asked),
                sides("One side", "The other"),
            ),
            (_, Basis::Promise(other), _) => {
                format!("{engine} promises the answer of {other}.\n{}", sides(other, &engine))
            }
            _ => format!("{engine} gives a wrong answer."),
        };
        Ok(match self.cut_down(failing)? {
            Some(failing) => Ruling::new(Word::Wrong, text, Fate::Failed(failing)),
            None => Ruling::new(Word::Different, text, Fate::Unconfirmed)
                .remarking("That does not recur on a copy of the data."),
        })
    }
}

/// The engine answers a query or refuses it.
struct Survives;

impl Check for Survives {
    fn name(&self) -> String {
        "the engine's reply with any answer or refusal".to_owned()
    }

    fn pose(&self, _: &mut Tester, _: &Case) -> Result<Verdict> {
        Ok(Verdict::Decided(Expected { basis: Basis::None, ..Expected::default() }.into()))
    }
}

pub(super) fn is_large(case: &Case) -> bool {
    let statements = case.setup.statements.iter().map(|sql| sql.text().len());
    case.setup.reads_parquet() || statements.sum::<usize>() > LARGE
}

/// Whether adding in another order, and then rounding to a cent, explains a difference.
pub(super) fn only_rounds(case: &Case, expected: &Expected, reply: &Reply) -> bool {
    let (Some(rows), Ok(answer)) = (&expected.rows, reply) else { return false };
    let unit = |at: usize| {
        let decimals = |row: &Vec<Value>| match row.get(at)? {
            Value::Double(x) => Some(x.to_string().split_once('.')?.1.len() as i32),
            Value::Decimal(x) => Some(x.scale().into()),
            _ => None,
        };
        let most = rows.iter().chain(&answer.rows).filter_map(decimals).max();
        1.01 * 10f64.powi(-most.unwrap_or(0).clamp(1, 6))
    };
    let slack = (0..rows.first().map_or(0, Vec::len)).map(unit).collect_vec();
    let adds_up = hazards::adds_up(case.query())
        || case.setup.statements.iter().any(|sql| hazards::adds_up(sql.text()));
    adds_up && !same_answer(rows, answer, false) && same_within(rows, answer, false, &slack)
}

/// Whether a difference is one that MySQL's usual collations ignore: of case, accents or end spaces.
fn only_spells(case: &Case, expected: &Expected, reply: &Reply) -> bool {
    let (Some(rows), Ok(answer)) = (&expected.rows, reply) else { return false };
    let plain = |value: &Value| match value {
        Value::Text(text) => {
            let letters = text.trim_end().nfd().filter(|c| !is_combining_mark(*c));
            letters.collect::<String>().to_lowercase().into()
        }
        other => other.clone(),
    };
    let [due, got] = [rows, &answer.rows]
        .map(|rows| rows.iter().map(|row| row.iter().map(plain).collect()).collect_vec());
    case.setup.grammar == Grammar::MySql
        && !same_answer(rows, answer, false)
        && same_answer(&due, &Answer::from_rows(got), false)
}

pub(super) fn without_limit(case: &Case) -> Option<Case> {
    let mut tree = case.tree()?.clone();
    let had_one = tree.limit_clause.take().is_some() | tree.fetch.take().is_some();
    had_one.then(|| Case::new(case.setup.clone(), tree.to_string()).ok())?
}
