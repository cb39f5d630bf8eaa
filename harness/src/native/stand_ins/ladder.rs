//! A type's values in the order that the engine itself confirms.

use std::sync::{Arc, LazyLock};

use anyhow::Result;
use itertools::Itertools;
use recount_engine::{Type, Value};
use regex::{Captures, Regex};

use super::exprs::{COLLATION, NULL, TYPE, VALUE};
use crate::check::compare::Rows;
use crate::check::target::Target;
use crate::engines::EngineSpec;
use crate::model::case::{Column, Setup, Storage, Table, literal};
use crate::model::sql::Sql;
use crate::native::facts::{Facts, OwnType};

/// Keeps the place of a stored value, with its rung and a number that picks a spelling.
const CELL: &str = "own_cell_";

#[derive(Clone)]
pub(in crate::native) struct Ladder {
    pub facts: &'static Facts,
    pub ty: &'static OwnType,
    /// The call through which the stored values are read, with `{}` for them, and its name.
    pub through: Option<(String, String)>,
    /// The lowest first. The values of one rung are equal.
    pub rungs: Vec<Vec<&'static str>>,
    /// Whether a column of the type can be a key.
    pub takes_keys: bool,
}

impl Ladder {
    /// Has each value on a rung of its own, in no order.
    pub fn unconfirmed(facts: &'static Facts, ty: &'static OwnType) -> Self {
        let through = ty.through.map(|call| (call.to_owned(), call.replace("{}, ", "")));
        let rungs = ty.values().map(|value| vec![value]).collect();
        Self { facts, ty, through, rungs, takes_keys: false }
    }

    /// Keeps the values on which `=`, `<`, `>`, CASE and ORDER BY agree. A NULL inside a value, or
    /// a NaN, may rightly upset that.
    pub fn confirmed(mut self, target: &mut Target) -> Result<Self> {
        let mut observed = self.observe(target)?;
        if observed.is_none() {
            let first = Arc::new(self.setup(target.spec(), Vec::new()));
            let mut taken = Vec::new();
            for (at, rung) in self.rungs.iter().enumerate() {
                let sql = self.in_own_words(target.spec(), &format!("SELECT {VALUE}{at}"), 0);
                taken.extend(target.run_on(&first, &sql)?.is_ok().then(|| rung.clone()));
            }
            self.rungs = taken;
            observed = self.observe(target)?;
        }
        let [sorted, pairs] = observed.unwrap_or_default();
        let sign = |x: &Value, y: &Value| {
            let row = pairs.iter().find(|row| row[0] == *x && row[1] == *y);
            row.map(|row| row[2].clone())
        };
        let fits =
            |x, y, due: i64| sign(x, y) == Some(due.into()) && sign(y, x) == Some((-due).into());
        let mut rungs: Vec<Vec<&[Value]>> = Vec::new();
        for row in sorted.iter().filter(|row| fits(&row[0], &row[1], 0)) {
            let is_level =
                rungs.last().is_some_and(|top| top.iter().all(|it| fits(&it[0], &row[0], 0)));
            let lower = &rungs[..rungs.len() - usize::from(is_level)];
            let is_above = lower.iter().flatten().all(|it| fits(&it[0], &row[0], -1));
            match rungs.last_mut() {
                _ if !is_above => {}
                // What a function makes of a zero's sign, for one, is not ours to vouch for.
                Some(top)
                    if is_level
                        && self.through.is_some()
                        && format!("{:?}", top[0][2]) != format!("{:?}", row[2]) => {}
                Some(top) if is_level => top.push(row),
                _ => rungs.push(vec![row]),
            }
        }
        let value =
            |row: &&[Value]| Some(self.rungs.get(row[0].to_string().parse::<usize>().ok()?)?[0]);
        let rungs =
            rungs.iter().map(|rung| rung.iter().filter_map(value).sorted().collect()).collect();
        let keyed =
            self.setup(target.spec(), vec![format!("CREATE TABLE r (v {TYPE} PRIMARY KEY)")]);
        let takes_keys = target.run_on(&keyed.into(), "SELECT 1")?.is_ok();
        Ok(Self { rungs, takes_keys, ..self })
    }

    /// The values in the engine's order, each as its number, the number of the first constant that
    /// equals it, and itself. And for each pair of numbers, the sign of their values' difference.
    fn observe(&self, target: &mut Target) -> Result<Option<[Rows; 2]>> {
        let count = self.rungs.len();
        let mut rows = (0..count).map(|at| vec![(at as i64).into(), cell(at, 0)]).collect_vec();
        rows.push(vec![(-1).into(), Value::Null]);
        let columns = ["n", "v"].map(|name| Column::new(name, Type::Integer));
        let statements = self.table(Table::new("r", columns.into(), rows), &[false, true], &[]);
        let setup = Arc::new(self.setup(target.spec(), statements));
        let branches = (0..count).map(|at| format!("WHEN {VALUE}{at} THEN {at}")).join(" ");
        let test = |(op, sign)| {
            format!("CASE WHEN x.v {op} y.v THEN {sign} WHEN NOT (x.v {op} y.v) THEN 0 END")
        };
        let signs = [("<", 7), ("=", 8), (">", 9)].map(test).join(" + ");
        let shown = if self.through.is_some() { "v" } else { "0 AS v0" };
        let queries = [
            format!(
                "SELECT n, CASE v {branches} END AS m, {shown} FROM r WHERE v IS NOT NULL AND NOT (v IS NULL) ORDER BY v"
            ),
            format!("SELECT x.n, y.n AS m, {signs} - 8 AS sign FROM r AS x CROSS JOIN r AS y"),
            format!("SELECT n FROM r WHERE n = -1 AND v IS NULL AND {NULL} IS NULL"),
        ];
        let mut answers = Vec::new();
        for (sql, width) in queries.iter().zip([2, 3, 1]) {
            let sql = self.in_own_words(target.spec(), sql, 0);
            let Ok(mut answer) = target.run_on(&setup, &sql)? else { return Ok(None) };
            answer.read_as(&vec![Type::Integer; width]);
            answers.push(answer.rows);
        }
        let keeps_null = answers.pop().is_some_and(|rows| rows.len() == 1);
        Ok(answers.try_into().ok().filter(|_| keeps_null))
    }

    /// Whether it has neither equal values that differ, nor values with parts.
    pub fn is_plain(&self) -> bool {
        self.rungs.iter().all(|rung| matches!(rung[..], [only] if !only.contains(['[', '{', '('])))
    }

    /// The statements that make a table, whose `own` columns hold [`cell`]s. Its recipe still gives
    /// `numbers`, of which there is one for each rung.
    pub(super) fn table(&self, mut table: Table, own: &[bool], numbers: &[i64]) -> Vec<String> {
        let stand_in =
            |at: usize, value| if own[at] { self.in_place_of(value, numbers) } else { value };
        let made = table.recipe.take().map(|it| it.query_through(&table.columns, stand_in));
        let mut items = Vec::new();
        for (column, &is_own) in table.columns.iter_mut().zip(own) {
            let name = &column.name;
            items.push(match &self.through {
                Some((call, _)) if is_own => {
                    format!("{} AS {name}", call.replace("{}", &format!("x.{name}")))
                }
                _ => name.clone(),
            });
            if is_own {
                column.declared = TYPE.to_owned();
            }
        }
        let mut view = None;
        if self.through.is_some() && own.contains(&true) {
            let name = std::mem::take(&mut table.name);
            table.name = format!("stored_{name}");
            view = Some(format!(
                "{AS_WRITTEN}CREATE VIEW {name} AS SELECT {} FROM {} AS x",
                items.join(", "),
                table.name
            ));
        }
        let made = made.map(|rows| format!("INSERT INTO {} {rows}", table.name));
        table.sql(Storage::Memory).into_iter().chain(made).chain(view).collect()
    }

    /// The stand-in for a value of a recipe, in a spelling that the row's number picks.
    fn in_place_of(&self, value: String, numbers: &[i64]) -> String {
        let branch = |(at, (number, rung)): (usize, (&i64, &Vec<_>))| {
            let spelt = |pick| format!("WHEN {pick} THEN {}", literal(&cell(at, pick)));
            let stand_in = match rung.len() {
                1 => literal(&cell(at, 0)),
                // No cycle is as long as 13, so each value gets each spelling.
                count => format!("CASE i % 13 % {count} {} END", (0..count).map(spelt).join(" ")),
            };
            format!("WHEN {number} THEN {stand_in}")
        };
        format!(
            "CASE {value} {} END",
            numbers.iter().zip(&self.rungs).enumerate().map(branch).join(" ")
        )
    }

    pub(super) fn setup(&self, spec: &EngineSpec, statements: Vec<String>) -> Setup {
        let grammar = self.facts.grammar;
        let statements = statements.iter().map(|sql| self.in_own_words(spec, sql, 0));
        let statements = self.ty.first.map(String::from).into_iter().chain(statements);
        let statements = statements.map(|sql| Sql::read(&sql, grammar)).collect();
        Setup { statements, grammar, ..Setup::default() }
    }

    /// One of our statements as the engine gets it. `salt` picks the spellings of its constants.
    pub(super) fn in_own_words(&self, spec: &EngineSpec, sql: &str, salt: usize) -> String {
        static WORDS: LazyLock<Regex> = LazyLock::new(|| {
            let words = format!(
                r"{VALUE}(\d+)|'{CELL}(\d+)_(\d+)'|{NULL}|{COLLATION}|Nullable\({TYPE}\)|{TYPE}"
            );
            Regex::new(&words).expect("the pattern is valid")
        });
        if let Some(sql) = sql.strip_prefix(AS_WRITTEN) {
            return sql.to_owned();
        }
        let Self { ty, through, rungs, .. } = self;
        let stored = |at: usize, pick: usize| ty.literal(rungs[at][pick % rungs[at].len()]);
        let read = |value: String| {
            through.as_ref().map_or(value.clone(), |(call, _)| call.replace("{}", &value))
        };
        let word = |found: &Captures| {
            let number = |group| found.get(group).and_then(|digits| digits.as_str().parse().ok());
            match (number(1), number(2).zip(number(3)), &found[0]) {
                (Some(at), ..) => read(stored(at, salt + at)),
                (_, Some((at, pick)), _) => stored(at, pick),
                (.., NULL) => read(ty.literal("NULL")),
                (.., COLLATION) => ty.collation.unwrap_or_default().to_owned(),
                _ if ty.declared.contains("Nullable(") => ty.column(),
                (.., word) => word.replace(TYPE, &ty.column()),
            }
        };
        WORDS.replace_all(&spec.respell(sql), word).into_owned()
    }
}

/// Begins a statement that is in the engine's words already.
const AS_WRITTEN: &str = "-- as written\n";

pub(super) fn cell(rung: usize, pick: usize) -> Value {
    format!("{CELL}{rung}_{pick}").into()
}
