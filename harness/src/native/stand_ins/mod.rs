//! Stand-ins: a query that only compares, sorts, groups and joins its values has the same answer
//! whatever their type. So the oracle's answer on integers is due on any values in their order.

mod drill;
mod exprs;
mod ladder;
mod queries;

use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use itertools::Itertools;
use recount_engine::{Type, Value};
use sqlparser::ast::Statement;

use self::exprs::{Disguise, Kind, Relation};
pub(super) use self::ladder::Ladder;
use crate::check::oracle::Verdict;
use crate::check::tester::Tester;
use crate::check::{Check, Side, vote};
use crate::engines::EngineSpec;
use crate::model::case::{Case, Column, Constraint, DatabaseFile, Setup, Shape, Table};
use crate::model::sql::Sql;
use crate::support::Dice;

/// The integers that get a stand-in, as far as a type has values: those first that are commonest.
const NUMBERS: [i64; 9] = [1, 2, 0, 3, -1, 4, 5, 7, 6];

pub(super) struct StandIns {
    /// It has a rung for each number.
    ladder: Ladder,
    numbers: Vec<i64>,
    salt: usize,
    /// The last database, and the same on stand-ins. Cases that share the one share the other.
    last: Mutex<Option<Replaced>>,
}

type Replaced = (Arc<Setup>, bool, Arc<Setup>);

impl StandIns {
    /// With some of the ladder's rungs, if it has enough.
    pub fn new(dice: &mut Dice, mut ladder: Ladder) -> Option<Self> {
        let count = ladder.rungs.len().min(dice.pick(&[4, 6, 6, NUMBERS.len()]));
        while ladder.rungs.len() > count {
            let rungs = &ladder.rungs;
            // Equal values that differ are the likeliest to show a bug.
            let at = [(); 2]
                .map(|()| dice.below(rungs.len()))
                .into_iter()
                .min_by_key(|at| rungs[*at].len());
            ladder.rungs.remove(at?);
        }
        let numbers = NUMBERS[..count].iter().copied().sorted().collect();
        (count > 1).then(|| Self { ladder, numbers, salt: dice.below(6), last: Mutex::default() })
    }

    /// A generated database, with only such numbers and statements as can have stand-ins.
    pub fn fitted(&self, setup: &Setup) -> Setup {
        let mut setup = setup.clone();
        for Table { columns, rows, constraints, .. } in &mut setup.tables {
            if !self.ladder.takes_keys {
                constraints.clear();
                columns.iter_mut().for_each(|column| column.constraints.clear());
            }
            let has_keys = !constraints.is_empty() || columns.iter().any(Column::is_key);
            for at in columns.iter().positions(may_stand_in) {
                rows.retain_mut(|row| match &mut row[at] {
                    Value::Integer(number) if !self.numbers.contains(number) => {
                        *number = self.numbers[number.unsigned_abs() as usize % self.numbers.len()];
                        !has_keys
                    }
                    _ => true,
                });
            }
        }
        let mut disguise = self.disguise(&setup, "", true);
        setup.statements.retain(|sql| {
            let is_index = matches!(sql.tree(), Some(Statement::CreateIndex(_)));
            (self.ladder.takes_keys || !is_index) && self.statement(&mut disguise, sql).is_some()
        });
        setup
    }

    /// Which of a table's columns hold stand-ins.
    fn own_columns(&self, table: &Table) -> Vec<bool> {
        let is_plain = table.files.is_none()
            && !table.constraints.iter().any(|it| matches!(it, Constraint::Other(_)));
        let fits = |value: &Value| value.is_null() || self.rung_of(value).is_some();
        let stays = |shape: Shape| shape.bounds().is_some_and(|mut it| it.all(|n| fits(&n.into())));
        let is_own = |(at, column): (usize, _)| {
            (is_plain && may_stand_in(column))
                && table.rows.iter().all(|row| fits(&row[at]))
                && table.recipe.iter().all(|recipe| stays(recipe.patterns[at].shape))
        };
        table.columns.iter().enumerate().map(is_own).collect()
    }

    fn rung_of(&self, value: &Value) -> Option<usize> {
        let Value::Integer(number) = value else { return None };
        self.numbers.binary_search(number).ok()
    }

    /// It knows the tables. Unless data `changes`, only numbers that are written or made can occur.
    fn disguise(&self, setup: &Setup, query: &str, changes: bool) -> Disguise<'_> {
        let relation = |table: &Table| {
            let kinds = self
                .own_columns(table)
                .into_iter()
                .map(|own| if own { Kind::Own } else { Kind::Plain });
            let columns = table.columns.iter().map(|it| it.name.to_lowercase()).zip(kinds);
            Relation { name: table.name.to_lowercase(), columns: columns.collect() }
        };
        let text = setup.statements.iter().map(Sql::text).chain([query]).join(" ");
        let words = text.split(|c: char| !c.is_alphanumeric() && c != '-');
        let cells = setup.tables.iter().flat_map(|table| &table.rows).flatten().cloned();
        let written = cells.chain(words.filter_map(|word| word.parse().ok().map(Value::Integer)));
        let mut possible =
            written.filter_map(|it| self.rung_of(&it)).sorted().dedup().collect_vec();
        if changes || setup.has_recipes() {
            possible = (0..self.numbers.len()).collect();
        } else if possible.is_empty() {
            possible.push(0);
        }
        Disguise {
            numbers: &self.numbers,
            possible,
            is_collated: self.ladder.ty.collation.is_some(),
            heedless: &self.ladder.ty.unheeded_by,
            is_wide: text.contains("AS BIGINT"),
            tables: setup.tables.iter().map(relation).collect(),
            ..Disguise::default()
        }
    }

    fn statement(&self, disguise: &mut Disguise, sql: &Sql) -> Option<String> {
        let mut tree = sql.tree()?.clone();
        let is_on_views = self.ladder.through.is_some();
        disguise.scopes.clear();
        disguise.statement(&mut tree)?;
        disguise.aliases.clear();
        (!is_on_views || matches!(tree, Statement::CreateView(_))).then(|| tree.to_string())
    }

    /// The case on stand-ins, and whether its rows keep their order.
    fn side(&self, case: &Case, spec: &EngineSpec) -> Option<(Side, bool)> {
        let (setup, changes) = (&case.setup, case.has_changes());
        if setup.reads_parquet() || (changes && self.ladder.through.is_some()) {
            return None;
        }
        let mut before = self.disguise(setup, "", changes);
        let later = setup.statements.iter().map(|sql| self.statement(&mut before, sql));
        let later: Vec<_> = later.collect::<Option<_>>()?;
        let mut disguise =
            Disguise { tables: before.tables, ..self.disguise(setup, case.query(), changes) };
        let (query, keeps_order) =
            disguise.last_step(case.tree()?.clone()).filter(|_| disguise.has_read)?;

        let mut last = self.last.lock().unwrap_or_else(PoisonError::into_inner);
        last.take_if(|(old, changed, _)| !Arc::ptr_eq(old, setup) || *changed != changes);
        let (.., own) = last.get_or_insert_with(|| {
            let tables = setup.tables.iter().flat_map(|table| self.table(table));
            let own = self.ladder.setup(spec, tables.chain(later).collect());
            let file = setup.file.map(|it| DatabaseFile { reopened_after: usize::MAX, ..it });
            (setup.clone(), changes, Setup { settings: setup.settings.clone(), file, ..own }.into())
        });
        let query = self.ladder.in_own_words(spec, &query, self.salt);
        Some((Side { setup: own.clone(), query, ..Side::of(case) }, keeps_order))
    }

    fn table(&self, table: &Table) -> Vec<String> {
        let (own, mut table) = (self.own_columns(table), table.clone());
        for at in own.iter().positions(|is_own| *is_own) {
            // A cell keeps its spelling while other tables and columns are shrunk away.
            let names = table.name.bytes().chain(table.columns[at].name.bytes());
            let first: usize = names.map(usize::from).sum();
            for (number, row) in table.rows.iter_mut().enumerate() {
                if let Some(rung) = self.rung_of(&row[at]) {
                    row[at] = ladder::cell(rung, first + number);
                }
            }
        }
        self.ladder.table(table, &own, &self.numbers)
    }
}

fn may_stand_in(column: &Column) -> bool {
    let has_a_default = column.constraints.iter().any(|it| matches!(it, Constraint::Other(_)));
    column.ty == Type::Integer && column.declared == "INTEGER" && !has_a_default
}

impl Check for StandIns {
    fn name(&self) -> String {
        let values = self.traits().join(", ");
        format!(
            "the engine's answer on values of {values} with the oracle's on integers in their order"
        )
    }

    fn pose(&self, tester: &mut Tester, case: &Case) -> Result<Verdict> {
        let Some((side, keeps_order)) = self.side(case, tester.target.spec()) else {
            return Ok(Verdict::Inapplicable);
        };
        let mut verdict = super::judged_as(tester, case, side);
        if let Verdict::Decided(expected) = &mut verdict {
            expected.ordered &= keeps_order;
        }
        Ok(verdict)
    }

    fn simpler(&self) -> Vec<Arc<dyn Check>> {
        vec![vote()]
    }

    fn traits(&self) -> Vec<String> {
        let call = self.ladder.through.iter().map(|(_, name)| format!("read through {name}"));
        [format!("type {}", self.ladder.ty.name())].into_iter().chain(call).collect()
    }
}
