//! Decides what becomes of one case.

mod timeouts;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;

use super::target::{Grade, Reply, Target};
use crate::check::oracle::{Latitude, Oracle, Verdict};
use crate::check::{Basis, Check, Expected};
use crate::engines::{EngineSpec, Failure, FailureKind};
use crate::model::case::Case;
use crate::model::sql::Grammar;
use crate::shrink::{Extent, Shrinker};
use crate::summary::{Cause, Kind};
use crate::support::interrupt;

/// How many smaller databases are tried, to bring a case within the reference interpreter's reach.
const MOST_CUTS: usize = 60;

/// One job's oracle and target.
pub(crate) struct Tester {
    pub oracle: Oracle,
    pub target: Target,
    /// The build of `--against`.
    pub other: Option<Target>,
    /// The engine whose behaviour the target promises, once it has been needed.
    pub promised: Option<Target>,
    /// When to give up on shrinking and explaining a failure.
    pub deadline: Option<Instant>,
    /// How many cases have timed out since one proved to be merely slow.
    timeouts: u64,
    /// The places in the engine's source at which it has crashed twice on one case.
    sure_crashes: BTreeSet<Cause>,
}

pub(crate) enum Fate {
    Passed(Box<Expected>),
    /// Twice, and the second time on a fresh database.
    Failed(Failing),
    /// Failed, as the build of `--against` does.
    Old,
    /// Passed, where that build fails.
    Fixed(Box<Expected>),
    /// Failed only once, or timed out and was not tried again.
    Unconfirmed,
    Refused(String),
    /// Not sent to the target.
    LeftOut,
    /// What the answer depends on.
    Ambiguous(String),
    /// The reference interpreter and SQLite disagree.
    Disputed,
    /// The reference interpreter cannot run it, and says why.
    Invalid(String),
    /// The reference interpreter gave up on it.
    TooHeavy,
    /// The same, and the target differs from the vote, but on no smaller case that was found.
    Unproven,
}

/// A case, and the wrong reply that the target gave.
pub(crate) struct Failing {
    pub case: Case,
    pub expected: Box<Expected>,
    pub reply: Reply,
}

impl Tester {
    pub fn new(target: Target, latitude: Latitude) -> Result<Self> {
        Ok(Self {
            oracle: Oracle::new(latitude)?,
            target,
            other: None,
            promised: None,
            deadline: None,
            timeouts: 0,
            sure_crashes: BTreeSet::new(),
        })
    }

    pub fn connect(spec: &EngineSpec, latitude: Latitude) -> Result<Self> {
        Self::new(Target::connect(spec)?, latitude)
    }

    /// Whether `--against` is a build of the same engine, which has its settings and its types.
    pub fn is_against_itself(&self) -> bool {
        self.other.as_ref().is_some_and(|other| other.spec().name() == self.target.spec().name())
    }

    /// Confines the engines whose specs do not, or ends that.
    pub fn set_confined(&mut self, is_confined: bool) -> Result<()> {
        self.other.iter_mut().try_for_each(|other| other.set_confined(is_confined))?;
        self.target.set_confined(is_confined)
    }

    pub fn must_stop(&self) -> bool {
        interrupt::requested() || self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    /// Puts a case of the user's to the vote, and never gives up on it early.
    pub fn test(&mut self, case: &Case) -> Result<Fate> {
        self.test_by(&super::vote(), case)
    }

    /// The same for any check.
    pub fn test_by(&mut self, check: &Arc<dyn Check>, case: &Case) -> Result<Fate> {
        (self.timeouts, self.target.pace) = Default::default();
        let verdict = self.pose(check, case)?;
        self.test_against(case, verdict)
    }

    pub fn pose(&mut self, check: &Arc<dyn Check>, case: &Case) -> Result<Verdict> {
        let mut verdict = check.pose(self, case)?;
        if let Verdict::Decided(expected) = &mut verdict {
            expected.check = check.clone();
        }
        Ok(verdict)
    }

    /// The answer that a check asks for, if it asks for exactly one.
    pub fn expect(&mut self, check: &Arc<dyn Check>, case: &Case) -> Result<Option<Box<Expected>>> {
        Ok(if let Verdict::Decided(expected) = self.pose(check, case)? {
            Some(expected)
        } else {
            None
        })
    }

    /// The case with the target's reply, which need not be wrong, if the check applies to it.
    pub fn attempt(&mut self, check: &Arc<dyn Check>, case: Case) -> Result<Option<Failing>> {
        let Some(expected) = self.expect(check, &case)? else { return Ok(None) };
        let reply = self.target.ask(&case, &expected)?;
        Ok(Some(Failing { case, expected, reply }))
    }

    /// Tests a case that a check has posed.
    pub fn test_against(&mut self, case: &Case, verdict: Verdict) -> Result<Fate> {
        match verdict {
            Verdict::Decided(expected) => {
                let reply = self.target.ask(case, &expected)?;
                self.settle(case, expected, reply)
            }
            Verdict::TooHeavy if case.setup.grammar == Grammar::Ours => self.test_by_vote(case),
            undecided => Ok(Fate::of_undecided(undecided)),
        }
    }

    /// What becomes of a case to which the target has replied.
    pub fn settle(&mut self, case: &Case, expected: Box<Expected>, reply: Reply) -> Result<Fate> {
        Ok(match (self.target.grade(&reply, &expected), reply) {
            (_, Err(failure)) if failure.kind == FailureKind::Hang => {
                self.follow_up_timeout(case, expected)?
            }
            (_, Err(failure)) if failure.kind == FailureKind::Crash => {
                self.follow_up_crash(case, expected, failure)
            }
            (Grade::Wrong, _) => {
                self.confirm(case, expected)?.map_or(Fate::Unconfirmed, Fate::Failed)
            }
            (Grade::Refused, Err(failure)) => Fate::Refused(failure.message),
            _ => Fate::Passed(expected),
        })
    }

    /// Tests a case that is too heavy for the reference interpreter. If the target differs from the
    /// vote, rows are cut until the reference can judge, and it is that case which may fail.
    fn test_by_vote(&mut self, case: &Case) -> Result<Fate> {
        let counts = |vote: &Expected| vote.seconded || !self.target.spec().is_ours();
        let Some(vote) = self.oracle.vote(case).filter(|vote| counts(vote)) else {
            return Ok(Fate::TooHeavy);
        };
        let reply = self.target.ask(case, &vote)?;
        match (self.target.grade(&reply, &vote), reply) {
            (Grade::Right, _) => return Ok(Fate::Passed(vote)),
            (Grade::Refused, Err(failure)) => return Ok(Fate::Refused(failure.message)),
            (_, Err(failure)) if failure.kind == FailureKind::Hang => return Ok(Fate::TooHeavy),
            _ => {}
        }
        let mut shrinker = Shrinker::new(case.clone(), Extent::Rows);
        for _ in 0..MOST_CUTS {
            let Some(smaller) = shrinker.propose().filter(|_| !self.must_stop()) else { break };
            let Verdict::Decided(expected) = self.oracle.judge_or_vote(&smaller) else { continue };
            match self.confirm(&smaller, expected)? {
                Some(failing) if failing.kind() == Kind::Hang => break,
                Some(failing) if failing.expected.is_provisional => shrinker.accept(smaller),
                Some(failing) => return Ok(Fate::Failed(failing)),
                None => {}
            }
        }
        Ok(Fate::Unproven)
    }

    /// The case's failure on a fresh database, if it fails there.
    pub fn confirm(&mut self, case: &Case, expected: Box<Expected>) -> Result<Option<Failing>> {
        let reply = self.target.ask_afresh(case, &expected)?;
        let wrong = self.target.is_wrong(&reply, &expected);
        let failing = Failing { case: case.clone(), expected, reply };
        Ok((wrong && self.is_steady(&failing)?).then_some(failing))
    }

    /// A server that nobody restarts has had its last case, which must not be lost.
    fn follow_up_crash(
        &mut self,
        case: &Case,
        expected: Box<Expected>,
        mut crash: Failure,
    ) -> Fate {
        // Each crash costs a new process.
        let cause = Cause::of_message(Kind::Crash, &crash.message);
        if self.sure_crashes.contains(&cause) {
            return Fate::Failed(Failing { case: case.clone(), expected, reply: Err(crash) });
        }
        let reply = self.target.ask_afresh(case, &expected).unwrap_or_else(|_| {
            self.give_up();
            crash.message += "\nIt is not confirmed, since the engine would not start again.";
            Err(crash)
        });
        match self.target.grade(&reply, &expected) {
            Grade::Wrong => {
                let failing = Failing { case: case.clone(), expected, reply };
                let again = failing.message_cause().filter(|it| *it == cause && it.names_its_bug());
                self.sure_crashes.extend(again);
                Fate::Failed(failing)
            }
            _ => Fate::Unconfirmed,
        }
    }

    /// Ends all experiments, for an engine that is down.
    pub fn give_up(&mut self) {
        self.deadline = Some(Instant::now());
    }
}

impl Fate {
    /// That of a case for which no one answer is due.
    pub fn of_undecided(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Ambiguous(reason, _) | Verdict::Open(reason) => Self::Ambiguous(reason),
            Verdict::TooHeavy => Self::TooHeavy,
            Verdict::Disputed(..) => Self::Disputed,
            Verdict::Invalid(cause) => Self::Invalid(cause),
            Verdict::Refused(message) => Self::Refused(message),
            Verdict::Decided(_) | Verdict::Inapplicable => Self::LeftOut,
        }
    }

    pub fn why_not_compared(&self) -> Option<String> {
        Some(match self {
            Self::Passed(_) | Self::Failed(_) | Self::Old | Self::Fixed(_) | Self::LeftOut => {
                return None;
            }
            Self::Unconfirmed => "it failed, but not again on a fresh database".to_owned(),
            Self::Refused(message) => format!("the engine refuses it: {message}"),
            Self::Ambiguous(reason) => format!("its answer depends on {reason}"),
            Self::TooHeavy => "it is too much work for the reference interpreter".to_owned(),
            Self::Unproven => "the engine and recount's optimizing engine differ on it, but only \
                on more rows than the reference interpreter can judge"
                .to_owned(),
            Self::Disputed => "SQLite and the reference interpreter disagree on it".to_owned(),
            Self::Invalid(message) => format!("recount cannot work out the answer: {message}"),
        })
    }
}

impl Failing {
    /// The cause of any failure but a wrong result.
    pub fn message_cause(&self) -> Option<Cause> {
        let failure = self.reply.as_ref().err()?;
        Some(Cause::of_message(self.kind(), &failure.message))
    }

    pub fn kind(&self) -> Kind {
        match self.reply.as_ref().map_err(|failure| failure.kind) {
            Ok(_) if matches!(self.expected.basis, Basis::Build(_)) => Kind::Changed,
            Ok(_) => Kind::WrongResult,
            Err(FailureKind::Crash) => Kind::Crash,
            Err(FailureKind::Hang) => Kind::Hang,
            Err(_) => Kind::Error,
        }
    }
}

#[cfg(test)]
mod tests;
