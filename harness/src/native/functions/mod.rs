//! Functions from the catalog, each on a small table of arguments and under the laws.

mod call;
pub(super) mod catalog;

use std::sync::{Arc, LazyLock};

use anyhow::Result;
use itertools::Itertools;
use recount_engine::Value;
use regex::Regex;

pub(super) use self::call::Caller;
use self::call::{Argument, Call, in_order};
use self::catalog::Function;
use super::facts::{OwnType, pattern};
use super::stand_ins::Ladder;
use crate::check::compare::same_answer;
use crate::check::{Check, Trial};
use crate::engines::FailureKind;
use crate::laws::{self, ARGUMENTS, hazards};
use crate::model::case::{Case, Setup};
use crate::model::sql::Sql;
use crate::support::Dice;

/// Functions whose work or result may grow with a number. They get no edge values.
static GROWING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r".*(repeat|pad|range|series|resize|space|zeroblob|factorial|binom|fill|printf|format|bins
        |bitstring|top_?k|reservoir|constant|slots|shingles|grams|hash|bucket|histogram|insert).*|bar",
    )
});

const COMPARISONS: [&str; 6] = ["=", "<>", "<", "<=", ">", ">="];

impl Caller<'_> {
    /// Cases on one call of a function, which may stand in a call of the one `around`. `promised` is
    /// the check of the engine's promise.
    pub fn trials(
        &mut self,
        dice: &mut Dice,
        function: &Function,
        around: Option<&Function>,
        promised: Option<&Arc<dyn Check>>,
    ) -> Result<Vec<Trial>> {
        let Some(mut call) = self.call(dice, function)? else { return Ok(Vec::new()) };
        if let Some(around) =
            around.filter(|it| ![*it, function].iter().any(|it| GROWING.is_match(&it.name)))
        {
            call = self.within(dice, around, &call)?.unwrap_or(call);
        }
        // Engines have other code, and other rules, for a constant.
        let kept = dice.below(call.arguments.len().max(1)) * usize::from(dice.chance(30));
        for (_, argument) in call.arguments.iter_mut().enumerate().filter(|(at, _)| *at != kept) {
            argument.is_constant |= dice.chance(if argument.is_word() { 65 } else { 35 });
        }
        let rows = self.rows(dice, function, call)?;
        let (setup, call) = (self.table(dice, &rows), &rows[0]);
        let expr = call.on_columns();
        let whole = format!("SELECT {expr} FROM {ARGUMENTS}");
        let mut cases = Vec::from_iter(promised.map(|check| (whole.clone(), check.clone())));
        if call.is_aggregate {
            cases.extend(
                [&laws::ONE_GROUP, &laws::SOME_ROWS].map(|law| (whole.clone(), law.check())),
            );
            cases.extend(self.counts_no_rows()?.then(|| (whole.clone(), laws::NO_ROWS.check())));
        } else {
            cases.extend(
                [&laws::CONSTANTS, &laws::SURROUNDINGS].map(|law| (whole.clone(), law.check())),
            );
            let inner = format!("(SELECT c0 AS k, {expr} AS v FROM {ARGUMENTS}) AS d");
            let from =
                dice.pick(&[inner.clone(), format!("{ARGUMENTS} LEFT JOIN {inner} ON c0 = k + 1")]);
            let [first, second, third] =
                [&expr, &expr, "v"].map(|it| self.condition(dice, it, &rows));
            let by_parts = dice.pick(&[&laws::FILTER, &laws::PARTS]);
            cases.extend([
                (format!("SELECT {first} FROM {ARGUMENTS}"), laws::CONSTANTS.check()),
                (format!("SELECT * FROM {ARGUMENTS} WHERE {second}"), by_parts.check()),
                (
                    format!("SELECT k, v FROM {from} WHERE {third} OR k IS NULL"),
                    laws::STORED.check(),
                ),
            ]);
        }
        let trial = |(sql, check)| Ok(Trial { case: Case::new(setup.clone(), sql)?, check });
        cases.into_iter().map(trial).collect()
    }

    /// Where COUNT itself has the count bug, each other aggregate would only show it again. The
    /// subquery profile reports it.
    fn counts_no_rows(&mut self) -> Result<bool> {
        let keys = "(SELECT 0 AS k UNION ALL SELECT 1) AS o";
        let count = "SELECT COUNT(*) FROM (SELECT 1 AS c0 UNION ALL SELECT 2) AS r WHERE c0 = o.k";
        let reply = self.ask(&format!("SELECT ({count}) FROM {keys}"))?;
        Ok(!reply.unwrap_or_default().rows.iter().flatten().any(Value::is_null))
    }

    /// The call with other values for each row. None of them is refused.
    fn rows(&mut self, dice: &mut Dice, function: &Function, mut call: Call) -> Result<Vec<Call>> {
        // A sum of floats depends on its order, unless they are plain.
        let is_exact = !call.gives_floats() && !call.result.0.is_null();
        let has_edges = !GROWING.is_match(&function.name) && (is_exact || !call.is_aggregate);
        let is_one_row = call.is_aggregate && self.depends_on_order(&call)?;
        let mut rows: Vec<Call> = Vec::new();
        for _ in 0..dice.pick(&[1, 2, 3, 4, 6]) {
            let mut varied = call.clone();
            for argument in
                varied.arguments.iter_mut().filter(|it| rows.is_empty() || !it.is_constant)
            {
                let ty = argument.ty;
                let may_be_null =
                    self.facts.nullable.as_ref().is_none_or(|it| it.is_match(ty.declared));
                argument.value = match dice.below(20) {
                    0..3 if may_be_null && (!argument.is_constant || dice.chance(25)) => "NULL",
                    3..9 if has_edges && !ty.edges.is_empty() => dice.pick(&ty.edges),
                    9..17 => dice.pick(if argument.is_word() { &ty.words } else { &ty.plain }),
                    _ => argument.value,
                };
            }
            let is_taken = (rows.is_empty() || !is_one_row)
                && !(call.is_aggregate && self.ties(&varied, &rows)?)
                && match self.ask(&format!("SELECT {}", varied.on_constants()))? {
                    Ok(answer) => answer.rows.len() == 1,
                    // That is for a case to report.
                    Err(failure) => {
                        matches!(failure.kind, FailureKind::Crash | FailureKind::Internal)
                    }
                };
            if is_taken && rows.is_empty() {
                call = varied.clone();
            }
            rows.push(if is_taken { varied } else { rows.first().unwrap_or(&call).clone() });
        }
        Ok(rows)
    }

    /// Whether a value of the new row equals an earlier one that is spelt otherwise. An aggregate
    /// may then give either.
    fn ties(&mut self, new: &Call, rows: &[Call]) -> Result<bool> {
        let pairs = rows.iter().flat_map(|row| row.columns().zip(new.columns()));
        let pairs = pairs.filter(|(old, new)| old.value != new.value);
        let tests =
            pairs.map(|(old, new)| format!("{} = {}", old.literal(), new.literal())).join(" OR ");
        if tests.is_empty() {
            return Ok(false);
        }
        let reply = self.ask(&format!("SELECT CASE WHEN {tests} THEN 1 ELSE 0 END"))?;
        Ok(reply.unwrap_or_default().rows.iter().flatten().any(|value| value.to_string() == "1"))
    }

    /// Whether an aggregate is known to depend on the order of its rows, or shows that it does:
    /// where all its columns vary, or only one does and the others tie.
    fn depends_on_order(&mut self, call: &Call) -> Result<bool> {
        if hazards::depends_on_row_order(&call.form) {
            return Ok(true);
        }
        let count = call.columns().count();
        for varied in (1..=count).map(|one| one..=one).chain(std::iter::once(1..=count)).unique() {
            let mut answers = Vec::new();
            for order in [[0, 1, 2], [2, 1, 0], [1, 2, 0]] {
                let row = |(place, at): (usize, usize)| {
                    let cell = |(Argument { ty, .. }, number): (&Argument, usize)| {
                        let at = if varied.contains(&number) { at } else { 1 };
                        format!(", {} AS c{number}", ty.literal(ty.plain[at % ty.plain.len()]))
                    };
                    format!("SELECT {place} AS c0{}", call.columns().zip(1..).map(cell).join(""))
                };
                let rows = in_order(order.into_iter().enumerate().map(row).collect());
                let reply = self.ask(&format!("SELECT {} FROM {rows}", call.on_columns()))?;
                answers.push(reply.unwrap_or_default());
            }
            if !answers.iter().all(|other| same_answer(&answers[0].rows, other, false)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn table(&self, dice: &mut Dice, rows: &[Call]) -> Arc<Setup> {
        let column = |(it, number): (&Argument, usize)| format!(", c{number} {}", it.ty.declared);
        let columns = rows[0].columns().zip(1..).map(column).join("");
        let storages =
            self.facts.storages.iter().filter(|it| !(columns.is_empty() && it.contains("c1")));
        let storage = dice.choose(storages).map(|it| format!(" {it}"));
        let row = |(call, number): (&Call, usize)| {
            format!("({number}{})", call.columns().map(|it| format!(", {}", it.literal())).join(""))
        };
        let own = [
            format!(
                "CREATE TABLE {ARGUMENTS} (c0 INTEGER{columns}){}",
                storage.unwrap_or_default()
            ),
            format!("INSERT INTO {ARGUMENTS} VALUES {}", rows.iter().zip(1..).map(row).join(", ")),
        ];
        let first = rows[0].arguments.iter().filter_map(|it| it.ty.first).unique();
        let grammar = self.facts.grammar;
        let statements =
            first.chain(own.iter().map(String::as_str)).map(|sql| Sql::read(sql, grammar));
        Setup { statements: statements.collect(), grammar, ..Setup::default() }.into()
    }

    /// A condition on a call's value, which some rows are likely to meet.
    fn condition(&self, dice: &mut Dice, value: &str, rows: &[Call]) -> String {
        let call = &rows[dice.below(rows.len())];
        let is_its_type = |ty: &&OwnType| {
            ty.first.is_none() && ty.named.as_ref().is_some_and(|it| it.is_match(&call.result.1))
        };
        let other = match dice.choose(self.facts.types.iter().filter(is_its_type)) {
            Some(ty) if dice.chance(35) => ty.literal(dice.pick(&ty.plain)),
            _ => call.on_constants(),
        };
        let operator = dice.pick(&COMPARISONS);
        match call.result.0 {
            _ if dice.chance(15) => format!("{value} IS NULL"),
            Value::Boolean(_) if dice.chance(70) => value.to_owned(),
            // Its last digits may change with the plan.
            Value::Double(_) => {
                format!("{value} {operator} {}", dice.pick(&["0.4321", "-0.4321", "2.4321"]))
            }
            _ if call.gives_floats() => format!("{value} IS NOT NULL"),
            _ if dice.chance(15) => format!("{value} IN ({other}, {})", rows[0].on_constants()),
            _ => format!("{value} {operator} {other}"),
        }
    }

    /// The values that a call gives as one of its arguments varies, for use as stand-ins.
    pub fn ladder(&mut self, dice: &mut Dice, function: &Function) -> Result<Option<Ladder>> {
        let call = self.call(dice, function)?.filter(|call| !call.is_aggregate);
        let Some(call) = call.filter(|_| !GROWING.is_match(&function.name)) else {
            return Ok(None);
        };
        let may_vary = |it: &Argument| !it.is_constant && !it.is_word();
        let Some(at) = dice
            .choose(call.arguments.iter().enumerate().filter(|it| may_vary(it.1)))
            .map(|it| it.0)
        else {
            return Ok(None);
        };
        let is_defined = call.arguments.iter().any(|it| it.ty.first.is_some());
        let argument =
            |(own, it): (usize, &Argument)| if own == at { "{}".to_owned() } else { it.literal() };
        let form = call.with(call.arguments.iter().enumerate().map(argument));
        let is_usable = !is_defined && form.matches("{}").count() == 1;
        let through = Some((form, function.name.to_uppercase()));
        Ok(is_usable
            .then(|| Ladder { through, ..Ladder::unconfirmed(self.facts, call.arguments[at].ty) }))
    }
}
