//! The oracle's verdict on a query as a whole.
//!
//! Its answer may clear the query as it is written. To be blamed, the engine has to be wrong on the
//! query in our words too, since those are what the oracle has read.

use anyhow::Result;
use enumset::EnumSet;
use recount_engine::doubt::Doubt;

use super::answers::{self, count};
use super::closeness::{self, Closeness};
use super::cut::Cutter;
use super::opinion::Opinion;
use super::ruling::Ruling;
use super::{Examiner, files, habits, misread};
use crate::check::Expected;
use crate::check::oracle::Verdict;
use crate::check::target::Reply;
use crate::check::tester::{Failing, Fate};
use crate::engines::FailureKind;
use crate::engines::Reason;
use crate::model::case::{Case, Setup, Storage};
use crate::model::sql::Grammar;
use crate::summary::Word;

impl Examiner<'_> {
    /// `reply` is the one to `written`, if that is not `ours`.
    pub(super) fn by_oracle(
        &mut self,
        ours: &Case,
        written: &Case,
        reply: Option<&Reply>,
    ) -> Result<Ruling> {
        let is_on_files = ours.setup.reads_parquet() && !ours.is_change();
        if reply.is_none() && !is_on_files {
            return self.in_our_words(ours);
        }
        self.doing("working out the answer");
        let (restated, opinion) = match self.read(ours, written.setup.grammar)? {
            Ok(reading) => reading,
            Err(fate) => return Ok(Ruling::not_judged(fate)),
        };
        let mut reply = match reply {
            Some(reply) => reply.clone(),
            None => self.tester().target.ask_afresh(ours, &opinion.expected)?,
        };
        reply.iter_mut().for_each(|answer| answer.read_as(&opinion.expected.types));
        let closeness = opinion.closeness(&self.tester().target, &reply);
        Ok(match (closeness, &reply) {
            (Some(Closeness::Same), _) if opinion.can_clear() => self.right(opinion.expected),
            (Some(Closeness::Same), _) => {
                Ruling::not_judged(Fate::Ambiguous(opinion.doubt.unwrap_or_default()))
            }
            // On real data there is no telling a hang from a slow plan.
            (_, Err(failure)) if is_on_files && failure.kind == FailureKind::Hang => {
                Ruling::not_judged(Fate::Refused(format!("{failure}; --timeout allows more")))
            }
            // The oracle has said why an engine may refuse that change.
            (None, Err(failure))
                if failure.reason() == Reason::BrokenSetup && opinion.doubt.is_some() =>
            {
                Ruling::not_judged(Fate::Ambiguous(opinion.doubt.unwrap_or_default()))
            }
            (None, Err(failure)) if is_on_files || !self.is_respelled(ours) => {
                Ruling::not_judged(Fate::Refused(failure.message.clone()))
            }
            (Some(closeness), _) if is_on_files => {
                self.on_files(&restated, opinion, closeness, &reply)?
            }
            (None, _) => (self.in_our_words(ours)?)
                .remarking("It refuses the query as written, and got it respelled."),
            (Some(closeness), _) => match self.in_our_words(ours)? {
                wrong @ Ruling { word: Word::Wrong, .. } => wrong,
                // Our words were sent in the standard mode, and the user's were not.
                Ruling { fate: Fate::Passed(_), .. } if written.setup.grammar == Grammar::MySql => {
                    Ruling::not_judged(Fate::Ambiguous(
                        "the server's collation and sql_mode".to_owned(),
                    ))
                }
                other => {
                    let fate = opinion.why_open(closeness, None).unwrap_or(other.fate);
                    self.different(&opinion.expected, closeness, &reply, fate)
                }
            },
        })
    }

    fn is_respelled(&mut self, ours: &Case) -> bool {
        let spec = self.tester().target.spec();
        let statements = ours.setup.sql(Storage::Memory);
        statements
            .iter()
            .map(String::as_str)
            .chain([ours.query()])
            .any(|sql| spec.respell(sql) != sql)
    }

    fn in_our_words(&mut self, case: &Case) -> Result<Ruling> {
        let mut fate = self.tester().test(case)?;
        let is_open = match &fate {
            Fate::Passed(expected) => expected.asks_for_an_order() && !expected.ordered,
            fate => matches!(fate, Fate::Ambiguous(_)),
        };
        if is_open
            && !case.has_changes()
            && let Ok((restated, opinion)) = self.read(case, Grammar::Ours)?
            && opinion.can_clear()
        {
            let tester = self.tester();
            let reply = tester.target.ask_afresh(case, &opinion.expected)?;
            let closeness = opinion.closeness(&tester.target, &reply);
            if closeness == Some(Closeness::Same) {
                fate = Fate::Passed(opinion.expected);
            } else if let Some(open) = opinion.why_open(closeness.unwrap_or(Closeness::Apart), None)
            {
                fate = open;
            } else if let Some(failing) = tester.confirm(&restated, opinion.expected)? {
                fate = Fate::Failed(failing);
            } else if let Fate::Passed(_) = fate {
                fate = Fate::Unconfirmed;
            }
        }
        Ok(match fate {
            Fate::Passed(expected) => self.right(expected),
            Fate::Failed(failing) => {
                let text = self.wrong(&failing.expected, &failing.reply);
                Ruling::new(Word::Wrong, text, Fate::Failed(failing))
            }
            fate => Ruling::not_judged(fate),
        })
    }

    /// Cuts the case down to one on which the engine is wrong for certain.
    fn on_files(
        &mut self,
        case: &Case,
        opinion: Opinion,
        closeness: Closeness,
        reply: &Reply,
    ) -> Result<Ruling> {
        self.doing("the answers differ; copying the columns that the query needs");
        let (copy, excerpts) = match files::excerpted(case, false) {
            Ok(copy) => copy,
            Err(error) => {
                let fate = Fate::Invalid(format!("its files cannot be cut: {error:#}"));
                return Ok(self.different(&opinion.expected, closeness, reply, fate));
            }
        };
        let mut misread = Vec::new();
        for excerpt in &excerpts {
            misread.extend(misread::columns(self.tester(), &copy.setup, excerpt)?);
        }
        let open = opinion.why_open(closeness, misread::first_in(&copy, &misread));
        // The bug may lie in a column that the query leaves alone.
        let whole = std::iter::once_with(|| files::excerpted(case, true)).flatten();
        let (mut proof, observer) = (Err(None), self.observer);
        for copy in [(copy, excerpts)].into_iter().chain(whole) {
            let tester = &mut self.inquiry.tester;
            if let Some(cutter) = Cutter::begin(tester, observer, &misread, copy, &opinion, reply)?
            {
                proof = cutter.run()?;
                break;
            }
        }
        let expected = &opinion.expected;
        Ok(match (proof, open) {
            (Ok(failing), None) => {
                Ruling::new(Word::Wrong, self.wrong(expected, reply), Fate::Failed(failing))
            }
            (Ok(failing), Some(_)) => self.wrong_in_part(expected, reply, failing),
            // Of several doubts, the one that outlasts the cutting is the one that matters.
            (Err(last), open) => {
                let fate = last.map(Fate::Ambiguous).or(open).unwrap_or(Fate::Unconfirmed);
                self.different(expected, closeness, reply, fate)
            }
        })
    }

    /// Our opinion of a case, and that case with the habits spelt out that the engine has in SQL of
    /// this grammar, if they bear on it.
    pub(super) fn read(
        &mut self,
        case: &Case,
        grammar: Grammar,
    ) -> Result<Result<(Case, Opinion), Fate>> {
        let opinion = match Opinion::of(self.verdict_on(case)) {
            Ok(opinion) => opinion,
            Err(fate) => return Ok(Err(*fate)),
        };
        let open = self.open(&opinion.expected, grammar);
        let empty = Setup { settings: case.setup.settings.clone(), grammar, ..Setup::default() };
        if let Some(habits) = habits::ask(&mut self.tester().target, empty, open)?
            && let Ok(restated) = habits.restate(case)
            && let Ok(second) = match opinion.expected.is_provisional {
                true => Opinion::of(self.tester().oracle.glance(&restated)),
                false => Opinion::of(self.verdict_on(&restated)),
            }
        {
            return Ok(Ok((restated, second)));
        }
        Ok(Ok((case.clone(), opinion)))
    }

    fn verdict_on(&mut self, case: &Case) -> Verdict {
        let tester = self.tester();
        match tester.oracle.judge(case) {
            // Our engine is no witness for itself.
            Verdict::TooHeavy if !tester.target.spec().is_ours() => tester.oracle.glance(case),
            verdict => verdict,
        }
    }

    /// The doubts that the answer may depend on, and that the engine may not settle our way.
    fn open(&mut self, expected: &Expected, grammar: Grammar) -> EnumSet<Doubt> {
        let mut differs = self.tester().oracle.latitude().differs;
        // MySQL sorts NULLs as we do only once a query is respelled.
        if grammar == Grammar::MySql {
            differs |= habits::SPELT_OUT;
        }
        if expected.is_provisional { differs } else { differs & expected.doubts }
    }

    fn right(&self, expected: Box<Expected>) -> Ruling {
        let answer = match &expected.rows {
            Some(_) if expected.is_count => "count".to_owned(),
            Some(rows) => format!("answer, {}", count(rows.len())),
            None => "error".to_owned(),
        };
        let remarks = [
            (expected.is_provisional, " That is by recount's optimizing engine alone."),
            (
                expected.doubts.contains(Doubt::Ties),
                " Rows tie in a window's order, so other answers may be right too.",
            ),
            (
                !expected.is_count && closeness::leaves_order_unchecked(&expected),
                " Rows tie on a key that the result does not show, so their order was not checked.",
            ),
        ];
        let remarks: String =
            remarks.iter().filter(|(is_due, _)| *is_due).map(|(_, text)| *text).collect();
        let text = format!("{} gives the right {answer}.{remarks}", self.engine());
        Ruling::new(Word::Right, text, Fate::Passed(expected))
    }

    fn wrong(&self, expected: &Expected, reply: &Reply) -> String {
        let both = answers::both(("The right answer", expected), (&self.engine(), reply));
        let fault = if reply.is_ok() { "gives a wrong answer" } else { "fails" };
        format!("{} {fault}.\n{both}", self.engine())
    }

    fn wrong_in_part(&self, expected: &Expected, reply: &Reply, failing: Failing) -> Ruling {
        let (engine, both) = (self.engine(), self.beside_ours(expected, reply));
        let text = format!(
            "{engine} is wrong on a part of it that has one answer. On the whole it differs from \
             recount, and both may be right.\n{both}"
        );
        Ruling::new(Word::Wrong, text, Fate::Failed(failing))
    }

    /// Where a doubt explains the difference, other checks may yet clear the query.
    fn different(
        &self,
        ours: &Expected,
        closeness: Closeness,
        reply: &Reply,
        fate: Fate,
    ) -> Ruling {
        let reason = match &fate {
            Fate::Ambiguous(_) if closeness != Closeness::Unsorted => {
                return Ruling::not_judged(fate);
            }
            Fate::Unproven if closeness == Closeness::Near => {
                let reason = Doubt::FloatRounding.reason().to_owned();
                return Ruling::not_judged(Fate::Ambiguous(reason));
            }
            Fate::Passed(_) => "they agree once it is in recount's words".to_owned(),
            fate => fate.why_not_compared().unwrap_or_default(),
        };
        let (engine, both) = (self.engine(), self.beside_ours(ours, reply));
        let text = format!("{engine} and recount differ, and both may be right: {reason}.\n{both}");
        Ruling::new(Word::Different, text, fate)
    }

    pub(super) fn beside_ours(&self, expected: &Expected, reply: &Reply) -> String {
        answers::both(("recount", expected), (&self.engine(), reply))
    }
}
