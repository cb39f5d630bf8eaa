//! Fits the large profile's cases to a target.

use anyhow::{Result, ensure};
use recount_engine::{Type, Value};
use sqlparser::ast::Statement;

use super::{Probe, Prober};
use crate::check::compare::same_answer;
use crate::engines::Dialect;
use crate::generate::{Profile, Stretch, large};
use crate::model::case::{
    Column, DatabaseFile, FileStatements, Pattern, Recipe, Series, Setup, Shape, Table,
};
use crate::model::features::Feature;
use crate::support::Dice;

/// Under `all`, one stretch in so many is large: with an engine that is as quick as the oracle, and
/// with one beside which the oracle's time is of less account.
const RARITY: (usize, usize) = (400, 60);
/// Under `all`, tables are no larger than this.
const MOST_ROWS_IN_A_MIX: usize = 13_000;
/// More steps than some engines allow a recursion.
const PROBED_ROWS: i64 = 1500;

#[derive(Default)]
pub(super) struct Fit {
    /// `None` if the engine fills a table in none of the ways.
    series: Option<Series>,
    file: Option<FileStatements>,
    /// Those of its own, and those of the other profiles that are not to be used.
    pub settings: Vec<&'static str>,
    too_slow: &'static [&'static str],
    is_slow: bool,
}

impl Fit {
    pub fn trusting(dialect: &Dialect) -> Self {
        let (too_slow, is_slow) = (dialect.at_size.too_slow, dialect.slow);
        Self { series: Some(Series::Function), too_slow, is_slow, ..Self::default() }
    }
}

impl Prober<'_> {
    pub(super) fn fit(&mut self, profile: Profile) -> Result<Fit> {
        let mut fit = Fit { series: None, ..Fit::trusting(self.target.spec().dialect()) };
        let at_size = self.target.spec().dialect().at_size;
        for series in [Series::Function, Series::Recursion, Series::Digits] {
            if self.fills(series, None)? {
                fit.series = Some(series);
                if at_size.file.is_some() && self.fills(series, at_size.file)? {
                    fit.file = at_size.file;
                }
                break;
            }
        }
        ensure!(
            fit.series.is_some() || profile != Profile::Large,
            "{} cannot fill a large table: it takes no INSERT … SELECT from generate_series, \
             a recursive CTE or a cross join",
            self.target.spec()
        );
        fit.settings = self.settings_taken(at_size.settings)?;
        Ok(fit)
    }

    /// Whether a table that is made in this way has its rows.
    fn fills(&mut self, series: Series, file: Option<FileStatements>) -> Result<bool> {
        let patterns = vec![Pattern::of(Shape::Rising)];
        let table = Table {
            recipe: Some(Recipe { numbers: 1..=PROBED_ROWS, patterns, series }),
            ..Table::new("r", vec![Column::new("a", Type::Integer)], Vec::new())
        };
        let file = file.map(|statements| DatabaseFile { statements, reopened_after: 0 });
        let setup = Setup { tables: vec![table], file, ..Setup::default() };
        let reply = self.ask_on(&setup.into(), "SELECT COUNT(*), MAX(a) FROM r")?;
        Ok(reply.is_ok_and(|mut answer| {
            answer.read_as(&[Type::Integer; 2]);
            same_answer(&vec![vec![Value::Integer(PROBED_ROWS); 2]], &answer, true)
        }))
    }
}

impl Probe {
    /// That stretch of a profile, if it is one of large tables.
    pub(super) fn large_stretch(&self, profile: Profile, seed: u64, index: u64) -> Option<Stretch> {
        let mut dice = Dice::new(seed, "large", index);
        let most_rows = match profile {
            _ if self.large.series.is_none() => return None,
            Profile::Large => large::MOST_ROWS,
            Profile::All if dice.below(self.rarity_of_large()) == 0 => MOST_ROWS_IN_A_MIX,
            _ => return None,
        };
        let mut stretch = large::stretch(Dice::new(seed, "cases", index), most_rows);
        stretch.setup = self.at_size(&stretch.setup, &mut dice)?.into();
        Some(stretch)
    }

    /// Among small ones, one stretch in so many is to be large.
    pub fn rarity_of_large(&self) -> usize {
        if self.large.is_slow { RARITY.1 } else { RARITY.0 }
    }

    /// A database with recipes, fitted to the target and with settings, if the target can fill one.
    pub fn at_size(&self, setup: &Setup, dice: &mut Dice) -> Option<Setup> {
        let fit = &self.large;
        let mut setup = setup.with_series(fit.series?);
        if self.forbidden.all.contains(Feature::Parquet) {
            setup.tables.iter_mut().for_each(|table| table.files = None);
        }
        if self.refused.all.contains(Feature::Index) {
            setup.statements.retain(|step| !matches!(step.tree(), Some(Statement::CreateIndex(_))));
        }
        let reopened_after = setup.statements.len();
        setup.file = (fit.file.filter(|_| !setup.has_files() && dice.chance(40)))
            .map(|statements| DatabaseFile { statements, reopened_after });

        let for_parquet = self.parquet_settings.iter().filter(|_| setup.has_files());
        let others =
            self.settings.iter().chain(for_parquet).filter(|it| !fit.too_slow.contains(it));
        let percent = dice.pick(&[0, 15, 30]);
        let weighted =
            others.map(|it| (it, percent)).chain(fit.settings.iter().map(|it| (it, 2 * percent)));
        let chosen = weighted.filter(|(_, percent)| dice.chance(*percent)).map(|(it, _)| *it);
        setup.settings = super::statements_of(chosen);
        Some(setup)
    }
}
