//! Cuts a case on large Parquet tables down to a few rows, for as long as the engine's answer
//! differs from ours.
//!
//! A difference may be the engine's right, through some doubt. Cutting then goes on in search of a
//! case without one, and from the first such case on it keeps to those. While the tables are large,
//! our optimizing engine screens each step, and the reference interpreter judges only what passes.

use std::time::{Duration, Instant};

use anyhow::Result;
use enumset::EnumSet;
use itertools::Itertools;
use recount_engine::internals::Doubt;
use sqlparser::ast::Query;

use super::answers::count;
use super::closeness::Closeness;
use super::excerpt::Excerpt;
use super::files::named_columns;
use super::misread::Misread;
use super::opinion::Opinion;
use crate::campaign::target::Reply;
use crate::campaign::tester::{Failing, Tester};
use crate::campaign::{Event, Observer};
use crate::model::case::{Case, Setup};
use crate::shrink::{self, Extent, Shrinker, constructs};
use crate::summary::{Cause, Kind};

/// Up to this many rows, the reference interpreter is asked at once.
const FEW_ROWS: usize = 1000;
/// Into how many pieces a table is cut at most: at first, and once nothing else helps.
const PIECES: [usize; 2] = [8, 64];
/// For how long large tables are cut. A bug that needs them has steps that are slow and many.
const TIME: Duration = Duration::from_secs(35);
/// For how long the experiments that follow may then go on.
const TIME_FOR_THE_CAUSE: Duration = Duration::from_secs(10);
const MOST_TRIALS: usize = 3000;

pub(super) struct Cutter<'a> {
    tester: &'a mut Tester,
    observer: Observer<'a>,
    misread: &'a [Misread],
    /// The smallest case so far on which the answers differ, and the excerpts in it.
    case: Case,
    excerpts: Vec<Excerpt>,
    /// That case's failure, if the engine is wrong on it for certain.
    proof: Option<Failing>,
    /// The first case's doubts. One with another might differ for a reason of its own.
    doubts: EnumSet<Doubt>,
    /// The engine's failure, unless it gave rows.
    message: Option<Cause>,
    /// Whether our optimizing engine differs from the engine too. It may be that engine.
    screens: bool,
    deadline: Instant,
    trials: usize,
}

impl<'a> Cutter<'a> {
    /// `None` unless the engine's answer to this case differs from `opinion`.
    pub fn begin(
        tester: &'a mut Tester,
        observer: Observer<'a>,
        misread: &'a [Misread],
        (case, excerpts): (Case, Vec<Excerpt>),
        opinion: &Opinion,
    ) -> Result<Option<Self>> {
        let reply = tester.target.ask_afresh(&case, &opinion.expected)?;
        let doubts = match opinion.expected.is_provisional {
            true => EnumSet::all(),
            false => opinion.expected.doubts,
        };
        let (message, deadline) = (message_of(&reply), Instant::now() + TIME);
        let (proof, screens, trials) = (None, false, 0);
        #[rustfmt::skip]
        let mut cutter = Self {
            tester, observer, misread, case, excerpts, proof, doubts, message, screens, deadline, trials,
        };
        let case = cutter.case.clone();
        let Some(is_certain) = cutter.differs(&case, opinion, &reply) else { return Ok(None) };
        let glance = Opinion::of(cutter.tester.oracle.glance(&case));
        cutter.screens =
            glance.is_ok_and(|glance| cutter.differs(&case, &glance, &reply).is_some());
        cutter.proof =
            is_certain.then(|| Failing { case, expected: opinion.expected.clone(), reply });
        Ok(Some(cutter))
    }

    /// The smallest case found on which the engine is wrong for certain.
    pub fn run(mut self) -> Result<Option<Failing>> {
        self.tester.target.pace.hurry();
        if self.proof.is_none() && self.case.tree.limit_clause.is_some() {
            let unlimited = Query { limit_clause: None, ..Query::clone(&self.case.tree) };
            self.attempt(Case::new(self.case.setup.clone(), unlimited.to_string())?)?;
        }
        for pieces in PIECES {
            self.cut_rows(pieces)?;
            while self.cut_query(Extent::Shape)? | self.cut_columns()? && self.cut_rows(pieces)? {}
        }
        self.cut_query(Extent::Whole)?;
        if self.proof.is_none() && !self.tester.must_stop() {
            self.screens = false;
            self.attempt(self.case.clone())?;
        }
        if rows(&self.case) > FEW_ROWS {
            self.tester.deadline = Some(Instant::now() + TIME_FOR_THE_CAUSE);
        }
        Ok(self.proof)
    }

    /// Drops halves, then quarters and so on, while no table is in more than that many pieces.
    fn cut_rows(&mut self, pieces: usize) -> Result<bool> {
        let before = rows(&self.case);
        let mut lengths = self.excerpts.iter().map(Excerpt::rows).collect_vec();
        loop {
            // The longest pieces first, so that all tables get small together.
            let is_open = |at: &usize| {
                let rows = self.excerpts[*at].rows();
                rows > 0 && rows <= lengths[*at] * pieces
            };
            let Some(at) = (0..lengths.len()).filter(is_open).max_by_key(|at| lengths[*at]) else {
                return Ok(rows(&self.case) < before);
            };
            let mut start = 0;
            while start < self.excerpts[at].rows() && !self.must_stop() {
                let end = self.excerpts[at].rows().min(start + lengths[at]);
                if !self.attempt_with(at, self.excerpts[at].without_rows(start..end))? {
                    start = end;
                }
            }
            let length = lengths[at].min(self.excerpts[at].rows());
            lengths[at] = if lengths[at] > 1 { length.div_ceil(2) } else { 0 };
        }
    }

    fn cut_columns(&mut self) -> Result<bool> {
        let mut names = shrink::names_in(&mut Query::clone(&self.case.tree));
        names.extend(shrink::names_in(&mut self.case.setup.statements.clone()));
        let is_named = |name: &str| names.contains(&name.to_lowercase());
        let mut progressed = false;
        for at in 0..self.excerpts.len() {
            let fields = self.excerpts[at].fields();
            if fields.len() > 1
                && !fields.iter().all(|field| is_named(&field.name))
                && !self.must_stop()
            {
                progressed |= self.attempt_with(at, self.excerpts[at].keeping(&is_named))?;
            }
        }
        Ok(progressed)
    }

    /// With [`Extent::Whole`] the tables change too, so nothing can follow that.
    fn cut_query(&mut self, extent: Extent) -> Result<bool> {
        let mut shrinker = Shrinker::new(self.case.clone(), extent);
        let (mut used, mut progressed) = (constructs(&self.case), false);
        while !self.must_stop()
            && let Some(candidate) = shrinker.propose()
        {
            let left = constructs(&candidate);
            if shrink::adds_no_word(&used, &left) && self.attempt(candidate.clone())? {
                shrinker.accept(candidate);
                (used, progressed) = (left, true);
            }
        }
        let tables = &self.case.setup.tables;
        self.excerpts.retain(|excerpt| tables.iter().any(|table| table.name == excerpt.name));
        Ok(progressed)
    }

    /// An excerpt that could not be written is passed over, like one that cures the failure.
    fn attempt_with(&mut self, at: usize, excerpt: Result<Excerpt>) -> Result<bool> {
        let Ok(excerpt) = excerpt else { return Ok(false) };
        let mut setup = Setup::clone(&self.case.setup);
        for table in setup.tables.iter_mut().filter(|table| table.name == excerpt.name) {
            *table = excerpt.table();
        }
        let is_taken = self.attempt(self.case.on(setup))?;
        if is_taken {
            self.excerpts[at] = excerpt;
        }
        Ok(is_taken)
    }

    /// Takes the case as the best if the answers differ on it, and no less certainly.
    fn attempt(&mut self, case: Case) -> Result<bool> {
        let is_screened = self.screens && rows(&case) > FEW_ROWS;
        let oracle = &mut self.tester.oracle;
        let verdict = if is_screened { oracle.glance(&case) } else { oracle.judge(&case) };
        let Ok(mut opinion) = Opinion::of(verdict) else { return Ok(false) };
        let is_allowed = self.proof.is_none() && opinion.expected.doubts.is_subset(self.doubts);
        if opinion.doubt.is_some() && !is_allowed {
            return Ok(false);
        }
        self.trials += 1;
        let reply = self.tester.target.ask(&case, &opinion.expected)?;
        let Some(mut is_certain) = self.differs(&case, &opinion, &reply) else { return Ok(false) };
        if is_screened && self.proof.is_some() {
            let Ok(judged) = Opinion::of(self.tester.oracle.judge(&case)) else { return Ok(false) };
            (is_certain, opinion) = (self.differs(&case, &judged, &reply) == Some(true), judged);
        }
        if is_certain {
            self.proof = Some(Failing { case: case.clone(), expected: opinion.expected, reply });
        } else if self.proof.is_some() {
            return Ok(false);
        }
        let (rows, length) = (count(rows(&case)), case.query().len());
        (self.observer)(Event::Doing(&format!("cutting: {rows}, a query of {length} characters")));
        self.case = case;
        Ok(true)
    }

    /// If the reply differs as the first one did, whether it is wrong for certain.
    fn differs(&self, case: &Case, opinion: &Opinion, reply: &Reply) -> Option<bool> {
        let closeness = opinion.closeness(&self.tester.target, reply)?;
        let may_be_unsorted = !opinion.expected.doubts.contains(Doubt::FinalNullOrder);
        let differs = match closeness {
            Closeness::Same => false,
            Closeness::Unsorted => may_be_unsorted,
            Closeness::Near | Closeness::Apart => true,
        };
        (differs && message_of(reply) == self.message).then(|| {
            closeness == Closeness::Apart
                && opinion.is_binding()
                && first_misread(self.misread, case).is_none()
        })
    }

    fn must_stop(&self) -> bool {
        let is_late = rows(&self.case) > FEW_ROWS && Instant::now() > self.deadline;
        is_late || self.trials >= MOST_TRIALS || self.tester.must_stop()
    }
}

/// A column that the case takes from files, and that the engine may read in its own way.
pub(super) fn first_misread<'m>(misread: &'m [Misread], case: &Case) -> Option<&'m Misread> {
    let names = (!misread.is_empty()).then(|| named_columns(case))?;
    misread.iter().find(|Misread { table, column, .. }| {
        let mut tables = case.setup.tables.iter().filter(|own| own.files.is_some());
        let name = column.trim_matches('"').replace("\"\"", "\"").to_lowercase();
        names.as_ref().is_none_or(|names| names.contains(&name))
            && tables
                .any(|own| own.name == *table && own.columns.iter().any(|it| it.name == *column))
    })
}

/// A message without the parts that change from case to case.
fn message_of(reply: &Reply) -> Option<Cause> {
    reply.as_ref().err().map(|failure| Cause::of_message(Kind::Error, &failure.message))
}

fn rows(case: &Case) -> usize {
    case.setup.tables.iter().map(|table| table.rows.len() + table.unlisted_rows()).sum()
}
