//! The right answer to a case, by a vote of the reference interpreter and SQLite.

use std::sync::Arc;

use anyhow::Result;
use enumset::{EnumSet, enum_set};
use recount_engine::internals::{self, Analyzed, Doubt, Executor};
use recount_engine::{Database, ErrorKind, Type};
use sqlparser::ast::{Expr, SetExpr};

use crate::engines::{Answer, EngineOptions, EngineSpec, Failure, Session, guarded};
use crate::judge::compare::{Rows, same_answer};
use crate::model::case::{Case, Setup, Storage};
use crate::model::features::Feature;
use crate::model::syntax;
use crate::slt::Writer;

/// Constructs that SQLite accepts and reads in its own way.
const SQLITE_DEVIATES: EnumSet<Feature> =
    enum_set!(Feature::IntersectPrecedence | Feature::SpecialFloat | Feature::Parquet);

/// Constructs that SQLite lacks. Not asking saves time; it may refuse others too.
const SQLITE_LACKS: EnumSet<Feature> = enum_set!(
    Feature::Quantified
        | Feature::Lateral
        | Feature::IntersectAll
        | Feature::ExceptAll
        | Feature::Rollup
        | Feature::Cube
        | Feature::GroupingSets
        | Feature::GroupingFunction
);

pub(crate) enum Verdict {
    Decided(Box<Expected>),
    /// SQL, or the target's dialect, allows more than one answer.
    Ambiguous,
    /// SQLite gave these rows, and the reference others.
    Disputed(Box<Expected>, Rows),
    /// Our engine cannot make sense of the case, and says why.
    Invalid(String),
    /// Nested loops would take far longer on it than its data warrants.
    TooHeavy,
}

/// The answer that a target has to give.
pub(crate) struct Expected {
    /// `None` where an error is due.
    pub rows: Option<Rows>,
    pub types: Vec<Type>,
    /// Whether the rows have to come in this order.
    pub ordered: bool,
    /// What another dialect might answer otherwise.
    pub doubts: EnumSet<Doubt>,
    /// Whether SQLite was asked and agreed.
    pub seconded: bool,
    pub analyzed: Analyzed,
}

impl Expected {
    pub fn accepts(&self, answer: &Answer) -> bool {
        self.rows.as_ref().is_some_and(|rows| same_answer(rows, answer, self.ordered))
    }

    /// Adds the case's query, with this answer, to a `.slt` file.
    pub fn write(&self, case: &Case, file: &mut Writer) {
        match &self.rows {
            Some(rows) => file.query(case.query(), &self.types, rows, self.ordered),
            None => file.query_error(case.query()),
        };
    }
}

/// How a target may rightly differ from us.
#[derive(Clone, Copy, Default)]
pub(crate) struct Latitude {
    pub differs: EnumSet<Doubt>,
    /// Whether it is some release of SQLite, which then has no vote.
    pub is_sqlite: bool,
}

pub(crate) struct Oracle {
    latitude: Latitude,
    sqlite: Session,
    loaded: Option<Loaded>,
}

struct Loaded {
    setup: Arc<Setup>,
    database: Result<Database, Failure>,
    /// Whether SQLite took the setup. `None` until it is first needed.
    in_sqlite: Option<bool>,
}

impl Oracle {
    pub fn new(latitude: Latitude) -> Result<Self> {
        let sqlite = EngineSpec::parse("sqlite", EngineOptions::default())?.connect()?;
        Ok(Self { latitude, sqlite, loaded: None })
    }

    pub fn judge(&mut self, case: &Case) -> Verdict {
        let opinion = self.interpret(case);
        self.put_to_the_vote(case, opinion)
    }

    /// Judges cases that share a database. One voter takes them all before the other does, which
    /// keeps its code in the processor's cache.
    pub fn judge_all(&mut self, cases: &[&Case]) -> Vec<Verdict> {
        let opinions: Vec<_> = cases.iter().map(|case| self.interpret(case)).collect();
        cases
            .iter()
            .zip(opinions)
            .map(|(case, opinion)| self.put_to_the_vote(case, opinion))
            .collect()
    }

    fn put_to_the_vote(&mut self, case: &Case, opinion: Verdict) -> Verdict {
        let Verdict::Decided(mut expected) = opinion else { return opinion };
        match self.ask_sqlite(case, &expected) {
            Some(answer) if !expected.accepts(&answer) => {
                return Verdict::Disputed(expected, answer.rows);
            }
            vote => expected.seconded = vote.is_some(),
        }
        if expected.doubts.contains(Doubt::FinalNullOrder) {
            expected.ordered &= !self.latitude.differs.contains(Doubt::FinalNullOrder);
        }
        Verdict::Decided(expected)
    }

    /// The answer, if the case has exactly one.
    pub fn decide(&mut self, case: &Case) -> Option<Box<Expected>> {
        match self.judge(case) {
            Verdict::Decided(expected) => Some(expected),
            _ => None,
        }
    }

    /// The reference interpreter's opinion alone.
    fn interpret(&mut self, case: &Case) -> Verdict {
        self.loaded.take_if(|loaded| !Arc::ptr_eq(&loaded.setup, &case.setup));
        let loaded = self.loaded.get_or_insert_with(|| Loaded::new(&case.setup));
        let interpreted = loaded.database.as_ref().map_err(Failure::clone).and_then(|database| {
            guarded(|| {
                let analyzed = internals::analyze(database, &case.tree)?;
                Ok((internals::interpret(&analyzed, row_budget(&case.setup)), analyzed))
            })
        });
        let (interpretation, analyzed) = match interpreted {
            Ok(both) => both,
            Err(failure) => return Verdict::Invalid(failure.message),
        };
        let rows = match interpretation.rows {
            Ok(rows) => Some(rows),
            Err(error) if error.kind() == ErrorKind::Data => None,
            Err(error) if error.kind() == ErrorKind::Limit => return Verdict::TooHeavy,
            Err(error) => return Verdict::Invalid(error.to_string()),
        };
        let doubts = interpretation.doubts;
        if self.latitude.allows_another_answer(case, doubts, rows.is_none()) {
            return Verdict::Ambiguous;
        }
        let types = analyzed.fields.iter().map(|field| field.ty).collect();
        // The plan looks the same if the ORDER BY is a derived table's, which promises nothing.
        let ordered = interpretation.ordered && case.tree.order_by.is_some();
        Verdict::Decided(Box::new(Expected {
            rows,
            types,
            ordered,
            doubts,
            seconded: false,
            analyzed,
        }))
    }

    /// SQLite's answer, unless it abstains.
    fn ask_sqlite(&mut self, case: &Case, expected: &Expected) -> Option<Answer> {
        let deviates = !expected.doubts.is_disjoint(self.sqlite.spec().dialect().differs)
            || !case.features().all.is_disjoint(SQLITE_DEVIATES | SQLITE_LACKS);
        if self.latitude.is_sqlite || deviates || expected.rows.is_none() {
            return None;
        }
        let sqlite = &mut self.sqlite;
        let ready = self.loaded.as_mut()?.in_sqlite.get_or_insert_with(|| {
            sqlite.fresh().is_ok() && case.setup().iter().all(|sql| sqlite.run(sql).is_ok())
        });
        ready.then(|| sqlite.run(case.query()).ok())?
    }
}

/// How many rows the reference interpreter may look at. Joins of CTEs that are joins themselves
/// can make billions out of six, and one such case would hold up a run for minutes.
fn row_budget(setup: &Setup) -> u64 {
    let rows: u64 = setup.tables.iter().map(|table| table.rows.len() as u64).sum();
    rows.saturating_pow(2).saturating_mul(1000).saturating_add(1_000_000)
}

impl Latitude {
    fn allows_another_answer(self, case: &Case, doubts: EnumSet<Doubt>, fails: bool) -> bool {
        if !doubts.is_disjoint((self.differs | Doubt::UNIVERSAL) - Doubt::FinalNullOrder) {
            return true;
        }
        if self.differs.is_empty() {
            return false;
        }
        let features = case.features().all;
        // Engines that follow SQLite on a scalar subquery follow it on precedence too.
        let follows_sqlite = self.differs.contains(Doubt::ScalarManyRows);
        // Only a second row of a scalar subquery is an error in every standard dialect.
        (fails && !(doubts.contains(Doubt::ScalarManyRows) && returns_its_only_scalar(case)))
            || (features.contains(Feature::SpecialFloat) && self.differs.contains(Doubt::NaN))
            || (features.contains(Feature::IntersectPrecedence) && follows_sqlite)
    }
}

/// Whether the one scalar subquery is a column of the result. Anywhere else an engine may prove
/// that no value of it would matter, as DuckDB does from its statistics, and never run it.
fn returns_its_only_scalar(case: &Case) -> bool {
    let SetExpr::Select(select) = &*case.tree.body else { return false };
    let mut items = select.projection.iter().filter_map(syntax::item_expr);
    let features = case.features();
    features.scalars == 1
        && !features.all.contains(Feature::View)
        && items.any(|item| matches!(item, Expr::Subquery(_)))
}

impl Loaded {
    fn new(setup: &Arc<Setup>) -> Self {
        let database = guarded(|| {
            let mut database = Database::new();
            for sql in setup.sql(Storage::Memory) {
                internals::execute(&mut database, &sql, Executor::Reference)?;
            }
            Ok(database)
        });
        Self { setup: setup.clone(), database, in_sqlite: None }
    }
}
