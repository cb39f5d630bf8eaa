//! The verdict on one of a user's queries. It is sent as it is written, and then judged by the
//! oracle as a whole, by the oracle step by step, or by the laws.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use itertools::Itertools;
use recount_engine::doubt::Doubt;
use recount_engine::stages;

use super::ruling::Ruling;
use crate::check::target::{Reply, Target};
use crate::check::tester::{Failing, Fate, Tester};
use crate::engines::Reason;
use crate::engines::{Failure, FailureKind};
use crate::findings::{Event, Observer};
use crate::model::case::{Case, Setup};
use crate::model::effect::{Effect, verb, words};
use crate::model::sql::{Grammar, Sql};
use crate::source::Question;
use crate::summary::Word;
use crate::triage::Inquiry;

/// With more rows than this, each step of shrinking is slow, and so each round gets a limit.
const MANY_ROWS: usize = 1000;
const TIME_ON_MANY: Duration = Duration::from_secs(12);

pub(crate) struct Examiner<'a> {
    pub inquiry: &'a mut Inquiry,
    pub observer: Observer<'a>,
    /// Where the query stands in its file, for telling progress.
    pub place: &'a str,
    /// The statements that the engine has refused, and that later queries do without.
    pub refused: &'a mut HashSet<String>,
}

impl Examiner<'_> {
    pub fn examine(&mut self, question: &Question) -> Result<Ruling> {
        let tester = self.tester();
        (tester.target.recycles, tester.deadline) = (false, None);
        tester.target.pace = Default::default();
        let (mut written, mut reply) = (self.admitted(&question.written), None);
        if written.setup.grammar != Grammar::Ours && !written.is_change() {
            self.doing(&format!("asking {}", self.engine()));
            reply = Some(self.ask(&mut written)?);
        }
        // A server that nobody restarts can be asked nothing more.
        if let Some(crash @ Err(Failure { kind: FailureKind::Crash, .. })) = &reply
            && let ruling = self.without_an_answer(&written, crash)?
            && self.tester().must_stop()
        {
            return Ok(ruling);
        }
        let ruling = match &question.ours {
            Ok(ours) => self.by_oracle(&self.admitted(ours), &written, reply.as_ref())?,
            Err(reason) => Ruling::not_judged(Fate::Invalid(reason.clone())),
        };
        let mut ruling = self.unless_a_dialect(ruling)?;
        let is_open = matches!(ruling.word, Word::Different | Word::NotJudged)
            && !matches!(ruling.fate, Fate::Disputed)
            && !self.tester().target.spec().is_ours();
        let is_done = !is_open && self.tester().other.is_none();
        if is_done || written.is_change() || verb(written.query()) == "explain" {
            return Ok(ruling);
        }
        let reply = reply.map_or_else(|| self.ask(&mut written), Ok)?;
        if is_open {
            ruling = match &reply {
                Ok(_) if is_arbitrary(&written, &ruling) => ruling,
                Ok(answer) => self.by_parts(&written, answer, ruling)?,
                // The oracle has said why an engine may refuse that change.
                Err(failure)
                    if failure.reason() == Reason::BrokenSetup
                        && matches!(ruling.fate, Fate::Ambiguous(_)) =>
                {
                    ruling
                }
                Err(_) => self.without_an_answer(&written, &reply)?,
            };
        }
        self.against_the_other(&written, &reply, ruling)
    }

    /// As a shell does, it goes on after a statement that the engine refuses.
    fn ask(&mut self, case: &mut Case) -> Result<Reply> {
        let reply = self.tester().target.run_on(&case.setup, case.query())?;
        if reply.as_ref().is_err_and(|failure| failure.kind == FailureKind::Refused) {
            let refused = refusals(&mut self.tester().target, case)?;
            for (sql, message) in &refused {
                let start = console::truncate_str(sql.lines().next().unwrap_or(sql), 60, "…");
                let note =
                    format!("{} refuses `{start}`, so it is left out: {message}", self.engine());
                (self.observer)(Event::Note(&note));
                self.refused.insert(sql.clone());
            }
            if !refused.is_empty() {
                *case = self.admitted(case);
                return self.tester().target.run_on(&case.setup, case.query());
            }
        }
        Ok(reply)
    }

    fn admitted(&self, case: &Case) -> Case {
        let is_ours = self.inquiry.tester.target.spec().is_ours();
        // Our own engines have no settings, and refusing another's is no fault of theirs.
        let case = if is_ours { case.without_settings() } else { case.clone() };
        if self.refused.is_empty() || !texts(&case.setup).any(|sql| self.refused.contains(sql)) {
            return case;
        }
        let mut setup = Setup::clone(&case.setup);
        setup.settings.retain(|sql| !self.refused.contains(sql));
        setup.statements.retain(|sql| !self.refused.contains(sql.text()));
        case.on(setup)
    }

    pub(super) fn tester(&mut self) -> &mut Tester {
        &mut self.inquiry.tester
    }

    pub(super) fn doing(&self, text: &str) {
        (self.observer)(Event::Doing(&format!("{}: {text}", self.place)));
    }

    pub(super) fn engine(&self) -> String {
        self.inquiry.tester.target.title()
    }
}

pub(super) fn deadline_for(Failing { expected, .. }: &Failing) -> Option<Instant> {
    let read = expected.analyzed.as_ref().map_or(0, |query| stages::largest_table(&query.plan));
    let rows = expected.rows.as_ref().map_or(0, Vec::len).max(read as usize);
    (rows > MANY_ROWS).then(|| Instant::now() + TIME_ON_MANY)
}

fn texts(setup: &Setup) -> impl Iterator<Item = &str> {
    setup.settings.iter().map(String::as_str).chain(setup.statements.iter().map(Sql::text))
}

/// The statements of a set-up that the engine refuses, and why, up to one without which the query
/// would lack rows.
fn refusals(target: &mut Target, case: &Case) -> Result<Vec<(String, String)>> {
    if !case.setup.tables.is_empty() || target.run_on(&case.setup, "SELECT 1")?.is_ok() {
        return Ok(Vec::new());
    }
    let empty = Arc::new(Setup { grammar: case.setup.grammar, ..Setup::default() });
    let reads = texts(&case.setup).filter(|sql| words(sql).contains("select"));
    let read: HashSet<_> = reads.chain([case.query()]).flat_map(words).collect();
    let (mut refused, mut taken) = (Vec::new(), HashSet::new());
    for sql in texts(&case.setup) {
        let Err(failure) = target.run_on(&empty, sql)? else {
            taken.insert(sql);
            continue;
        };
        let is_needed = match Effect::of(sql) {
            Effect::Changes(name) => {
                read.contains(&name)
                    && verb(sql) != "alter"
                    && !words(sql).take(3).contains("index")
            }
            Effect::Unknown => !["create", "alter", "drop", "use"].contains(&&*verb(sql)),
            _ => false,
        };
        if is_needed || failure.kind != FailureKind::Refused || taken.contains(sql) {
            break;
        }
        refused.push((sql.to_owned(), failure.message));
    }
    Ok(refused)
}

/// Whether the query leaves its answer to chance, which its author should hear of.
fn is_arbitrary(case: &Case, ruling: &Ruling) -> bool {
    let Fate::Ambiguous(reason) = &ruling.fate else { return false };
    let cuts_a_tie = reason.starts_with(Doubt::Ties.reason()) && reason.ends_with("LIMIT");
    reason.starts_with(Doubt::RowOrder.reason())
        || cuts_a_tie && !words(case.query()).contains("order")
}
