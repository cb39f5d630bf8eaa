//! Finds calls that the engine takes, by trial.

use std::sync::{Arc, LazyLock};

use anyhow::Result;
use itertools::Itertools;
use recount_engine::Value;
use regex::Regex;

use super::catalog::{Function, form_of};
use crate::check::target::{Reply, Target};
use crate::model::case::Setup;
use crate::model::sql::Sql;
use crate::native::facts::{Facts, OwnType};
use crate::support::Dice;

/// So many calls are tried for a function at most, and so many that work are enough.
const MOST_TRIALS: usize = 60;
const ENOUGH: usize = 3;

#[derive(Clone)]
pub(super) struct Call {
    /// With `{}` for each argument.
    pub form: String,
    pub arguments: Vec<Argument>,
    pub is_aggregate: bool,
    /// What it gives, and the engine's name for the type of that.
    pub result: (Value, String),
}

#[derive(Clone, Copy)]
pub(super) struct Argument {
    pub ty: &'static OwnType,
    pub value: &'static str,
    /// Whether it is written in the call, and not read from a column.
    pub is_constant: bool,
}

/// Puts calls to the engine, on a database that has only the dialect's types.
pub(in crate::native) struct Caller<'t> {
    pub facts: &'static Facts,
    target: &'t mut Target,
    setup: Arc<Setup>,
}

impl Argument {
    pub fn literal(&self) -> String {
        self.ty.literal(self.value)
    }

    pub fn is_word(&self) -> bool {
        self.ty.words.contains(&self.value)
    }
}

impl Call {
    pub fn with(&self, arguments: impl IntoIterator<Item = String>) -> String {
        self.form.split("{}").map(String::from).interleave(arguments).collect()
    }

    pub fn on_constants(&self) -> String {
        self.with(self.arguments.iter().map(Argument::literal))
    }

    /// On the columns `c1`, `c2` and so on.
    pub fn on_columns(&self) -> String {
        let mut names = (1..).map(|number| format!("c{number}"));
        self.with(self.arguments.iter().map(|it| match it.is_constant {
            true => it.literal(),
            false => names.next().unwrap_or_default(),
        }))
    }

    pub fn columns(&self) -> impl Iterator<Item = &Argument> + Clone {
        self.arguments.iter().filter(|argument| !argument.is_constant)
    }

    pub fn gives_floats(&self) -> bool {
        has_floats(&self.result.0)
    }
}

/// The rows of these queries as the table `r`, sorted by `c0`. Without the limit an engine would
/// drop the order, and see through to the constants.
pub(super) fn in_order(rows: Vec<String>) -> String {
    let (count, rows) = (rows.len(), rows.join(" UNION ALL "));
    format!("(SELECT * FROM ({rows}) AS u ORDER BY c0 LIMIT {count}) AS r")
}

fn has_floats(value: &Value) -> bool {
    match value {
        Value::Composite(whole) => whole.parts().iter().any(has_floats),
        _ => matches!(value, Value::Double(_)),
    }
}

impl<'t> Caller<'t> {
    pub fn new(facts: &'static Facts, target: &'t mut Target) -> Self {
        let first = facts.types.iter().filter(|ty| ty.named.is_some()).filter_map(|ty| ty.first);
        let statements = first.map(Sql::opaque).collect();
        let setup = Setup { statements, grammar: facts.grammar, ..Setup::default() }.into();
        Self { facts, target, setup }
    }

    pub(super) fn ask(&mut self, sql: &str) -> Result<Reply> {
        self.target.run_on(&self.setup, sql)
    }

    /// One of the function's calls. Those that are learnt once depend on no run's seed.
    pub(super) fn call(&mut self, dice: &mut Dice, function: &Function) -> Result<Option<Call>> {
        if function.examples.get().is_none() {
            let mut dice = Dice::new(0, &function.name, 0);
            let found = self.find(&mut dice, function, MOST_TRIALS, ENOUGH)?;
            _ = function.examples.set(found);
        }
        let Some(example) = dice.choose(function.examples.get().into_iter().flatten()) else {
            return Ok(None);
        };
        let trials = dice.pick(&[0, 3, 6]);
        let new = self.find(dice, function, trials, 1)?.pop();
        Ok(Some(new.filter(|call| !call.result.0.is_null()).unwrap_or_else(|| example.clone())))
    }

    /// A call of the function that has this one for an argument. Neither is an aggregate, and no
    /// float passes between them, since the outer one might magnify its rounding.
    pub(super) fn within(
        &mut self,
        dice: &mut Dice,
        function: &Function,
        inner: &Call,
    ) -> Result<Option<Call>> {
        if inner.is_aggregate || inner.gives_floats() || inner.result.0.is_null() {
            return Ok(None);
        }
        let Some(outer) = self.call(dice, function)?.filter(|it| !it.is_aggregate) else {
            return Ok(None);
        };
        let Some(at) = dice.choose(outer.arguments.iter().positions(|it| !it.is_constant)) else {
            return Ok(None);
        };
        let part = |own| if own == at { inner.form.clone() } else { "{}".to_owned() };
        let mut call = Call { form: outer.with((0..outer.arguments.len()).map(part)), ..outer };
        call.arguments.splice(at..=at, inner.arguments.iter().copied());
        Ok(self.answered(call)?.filter(|call| !call.result.0.is_null()))
    }

    /// The call with its result, if the engine gives one value for it.
    fn answered(&mut self, call: Call) -> Result<Option<Call>> {
        let answer = self.ask(&format!("SELECT {}", call.on_constants()))?.unwrap_or_default();
        let Some([value]) = answer.rows.iter().exactly_one().ok().map(Vec::as_slice) else {
            return Ok(None);
        };
        let result = (value.clone(), answer.types.first().cloned().unwrap_or_default());
        Ok(Some(Call { result, ..call }))
    }

    /// A call that gives NULL counts only if no other is found: some engines refuse nothing.
    fn find(
        &mut self,
        dice: &mut Dice,
        function: &Function,
        trials: usize,
        enough: usize,
    ) -> Result<Vec<Call>> {
        let (mut found, mut null) = (Vec::new(), None);
        for _ in 0..trials {
            let Some(call) = self.answered(self.guess(dice, function))? else { continue };
            match call.result.0 {
                Value::Null if null.is_some() => {}
                Value::Null => null = self.on_two_rows(call)?,
                _ => found.extend(self.on_two_rows(call)?),
            }
            if found.len() == enough {
                break;
            }
        }
        Ok(if found.is_empty() { Vec::from_iter(null) } else { found })
    }

    /// Finds out which arguments have to be constants, and whether it is an aggregate.
    fn on_two_rows(&mut self, mut call: Call) -> Result<Option<Call>> {
        let count = call.arguments.len();
        let choices = [0..count, 0..count.saturating_sub(1), 0..1, 1..2, 1..count, 0..0];
        for columns in choices.into_iter().filter(|it| it.end <= count).unique() {
            call.arguments
                .iter_mut()
                .enumerate()
                .for_each(|(at, it)| it.is_constant = !columns.contains(&at));
            let cell =
                |(it, number): (&Argument, usize)| format!(", {} AS c{number}", it.literal());
            let row = call.columns().zip(1..).map(cell).join("");
            let rows = in_order([1, 2].map(|key| format!("SELECT {key} AS c0{row}")).into());
            if let Ok(answer) = self.ask(&format!("SELECT {} FROM {rows}", call.on_columns()))? {
                call.is_aggregate = answer.rows.len() == 1;
                return Ok(Some(call).filter(|_| matches!(answer.rows.len(), 1 | 2)));
            }
        }
        Ok(None)
    }

    fn guess(&self, dice: &mut Dice, function: &Function) -> Call {
        static WORDS: LazyLock<Regex> =
            LazyLock::new(|| Regex::new("[A-Z]*[a-z]*").expect("the pattern is valid"));
        let mut signature = dice.pick(&function.signatures);
        let form = signature.form.unwrap_or_else(|| {
            signature.parameters =
                vec![String::new(); dice.weighted(&[(1, 0), (12, 1), (12, 2), (7, 3), (2, 4)])];
            form_of(&function.name, signature.parameters.len())
        });
        let form = match &self.facts.opaque {
            Some((names, through)) if names.is_match(&function.name) => {
                through.replace("{}", &form)
            }
            _ => form,
        };
        let types = self.facts.types.iter().filter(|ty| ty.named.is_some());
        let is_named =
            |ty: &OwnType, name: &str| ty.named.as_ref().is_some_and(|it| it.is_match(name));
        let mut arguments: Vec<Argument> = Vec::new();
        for parameter in &signature.parameters {
            let named = types.clone().filter(|ty| is_named(ty, parameter));
            let first = arguments.first().map(|it| it.ty);
            // A name such as `array_slice` tells of the first argument.
            let hinted =
                |ty: &&OwnType| WORDS.find_iter(&function.name).any(|it| is_named(ty, it.as_str()));
            let ty = match (dice.choose(named), dice.below(10)) {
                (Some(_), 0..6) if first.is_some_and(|ty| is_named(ty, parameter)) => first,
                (Some(ty), _) => Some(ty),
                (None, 0..3) => first.or_else(|| dice.choose(types.clone())),
                (None, 3..8) if first.is_none() => dice.choose(types.clone().filter(hinted)),
                (None, 3..9) => None,
                (None, _) => dice.choose(types.clone()),
            };
            let ty = ty.unwrap_or_else(|| &self.facts.types[dice.below(2)]);
            let values =
                if !ty.words.is_empty() && dice.chance(55) { &ty.words } else { &ty.plain };
            arguments.push(Argument { ty, value: dice.pick(values), is_constant: false });
        }
        Call { form, arguments, is_aggregate: false, result: (Value::Null, String::new()) }
    }
}
