//! The right answer to a case, by a vote of the reference interpreter and SQLite.

use std::sync::Arc;

use anyhow::Result;
use enumset::{EnumSet, enum_set};
use recount_engine::internals::{self, Analyzed, Doubt, Doubts, Executor};
use recount_engine::{Database, Error, ErrorKind, Type};

use crate::engines::{Answer, EngineOptions, EngineSpec, Failure, Session, guarded};
use crate::judge::compare::{Rows, same_answer};
use crate::model::case::{Case, Setup, Storage};
use crate::model::features::Feature;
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
    /// SQL, or the target's dialect, allows more than one answer, which depends on this.
    Ambiguous(String),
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
            Ok(rows) => Ok(rows),
            Err(error) if error.kind() == ErrorKind::Data => Err(error),
            Err(error) if error.kind() == ErrorKind::Limit => return Verdict::TooHeavy,
            Err(error) => return Verdict::Invalid(error.to_string()),
        };
        let doubts = interpretation.doubts;
        if let Some(reason) = self.latitude.open_point(case, &doubts, rows.as_ref().err()) {
            return Verdict::Ambiguous(reason);
        }
        let types = analyzed.fields.iter().map(|field| field.ty).collect();
        Verdict::Decided(Box::new(Expected {
            rows: rows.ok(),
            types,
            ordered: interpretation.ordered,
            doubts: doubts.noticed,
            seconded: false,
            analyzed,
        }))
    }

    /// SQLite's answer, unless it abstains.
    fn ask_sqlite(&mut self, case: &Case, expected: &Expected) -> Option<Answer> {
        let deviates = !expected.doubts.is_subset(self.sqlite.spec().dialect().settles)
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
    /// For an engine that is known to settle these doubts our way, and no others.
    pub fn beyond(settled: EnumSet<Doubt>) -> Self {
        Self { differs: !settled, is_sqlite: false }
    }

    /// What the answer depends on, if the target may rightly give another.
    fn open_point(self, case: &Case, doubts: &Doubts, error: Option<&Error>) -> Option<String> {
        let open = (self.differs | Doubt::UNIVERSAL) - Doubt::FinalNullOrder;
        if let Some(reason) = doubts.explain(open) {
            return Some(reason);
        }
        if self.differs.is_empty() {
            return None;
        }
        // Only a second row of a scalar subquery is an error in every standard dialect.
        if let Some(error) = error.filter(|_| !doubts.noticed.contains(Doubt::ScalarManyRows)) {
            return Some(format!("whether this is an error: {}", error.message()));
        }
        let features = case.features().all;
        // Engines that follow SQLite on a scalar subquery follow it on precedence too.
        let by_feature = [
            (Feature::SpecialFloat, Doubt::NaN, Doubt::NaN),
            (Feature::IntersectPrecedence, Doubt::ScalarManyRows, Doubt::Precedence),
        ];
        let applies =
            |(feature, doubt, _): &_| features.contains(*feature) && self.differs.contains(*doubt);
        by_feature.into_iter().find(applies).map(|(.., doubt)| doubt.reason().to_owned())
    }
}

impl Loaded {
    fn new(setup: &Arc<Setup>) -> Self {
        let database = guarded(|| {
            let mut database = Database::new();
            for sql in setup.sql(Storage::Memory) {
                internals::execute(&mut database, &sql, Executor::Reference)?;
            }
            // The target reads these from files, and never sees the statements that fill them.
            for table in setup.tables.iter().filter(|table| table.files.is_some()) {
                internals::forget_doubts(&mut database, &table.name);
            }
            Ok(database)
        });
        Self { setup: setup.clone(), database, in_sqlite: None }
    }
}
