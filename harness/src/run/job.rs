//! One thread of a run: draws cases, and tests each by its check.

use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use itertools::{Itertools, izip};

use super::Campaign;
use super::schedule::Schedule;
use crate::against;
use crate::check::oracle::Verdict;
use crate::check::tester::Fate;
use crate::check::{Trial, is_vote, vote};
use crate::engines::Reply;
use crate::findings::Clerk;
use crate::generate::STRETCH;
use crate::model::case::{Case, Setup};
use crate::model::sql::Grammar;
use crate::native::{self, Native};
use crate::probe::Probe;
use crate::source::Suite;
use crate::summary::Kind;
use crate::support::interrupt;

/// After so many crashes in a row, it is taken to be the stretch's database that the engine dies of.
const MOST_CRASHES: usize = 3;

pub(super) struct Job<'a> {
    pub clerk: Clerk<'a>,
    pub campaign: &'a Campaign,
    pub probe: &'a Probe,
    /// What `--from` has read.
    pub suite: Option<&'a Suite>,
    /// `None` unless the run has native stretches.
    pub native: Option<&'a Native>,
    pub schedule: &'a Schedule,
}

/// A case with its number, and whether it is to be sent to the engine.
struct Drawn {
    number: u64,
    trial: Trial,
    is_sent: bool,
}

impl Job<'_> {
    /// Tests cases until the schedule has no more.
    pub fn run(mut self) -> Result<()> {
        let (schedule, began) = (self.schedule, Instant::now());
        let ending = std::iter::from_fn(|| schedule.take_stretch()).try_for_each(|numbers| {
            self.clerk.inquiry.tester.target.recycles = false;
            let drawn = self.draw(numbers)?;
            self.test_stretch(drawn)?;
            self.clerk.catch_up(began, || schedule.is_over())
        });
        self.clerk.close().and(ending).inspect_err(|_| schedule.abandon())
    }

    fn draw(&mut self, numbers: Range<u64>) -> Result<Vec<Drawn>> {
        let &Campaign { profile, seed, .. } = self.campaign;
        let index = numbers.start / STRETCH;
        if let Some(suite) = self.suite {
            let trials = suite.stretch(&mut self.clerk.inquiry.tester, seed, index)?;
            let drawn = |(number, trial)| Drawn { number, trial, is_sent: true };
            return Ok(numbers.zip(trials).map(drawn).collect());
        }
        let (probe, target) = (self.probe, &mut self.clerk.inquiry.tester.target);
        let own = self.native.map(|native| native.stretch(probe, target, profile, seed, index));
        if let Some(trials) = own.transpose()?.flatten() {
            let drawn = |(number, trial): (u64, Trial)| {
                let is_sent =
                    trial.case.setup.grammar != Grammar::Ours || probe.admits(&trial.case, number);
                Drawn { number, trial, is_sent }
            };
            return Ok(numbers.zip(trials).map(drawn).collect());
        }
        let tester = &self.clerk.inquiry.tester;
        // Another engine has other ways.
        let is_alone = tester.other.is_none() || tester.is_against_itself();
        let check = if is_alone { self.probe.check(profile, seed, index) } else { vote() };
        let mut drawn = Vec::new();
        for (number, case) in numbers.zip(self.probe.cases(profile, seed, index)) {
            match case {
                Ok(case) => {
                    let is_sent = self.probe.admits(&case, number);
                    drawn.push(Drawn {
                        number,
                        trial: Trial { case, check: check.clone() },
                        is_sent,
                    });
                }
                Err(error) => self.clerk.note_unreadable(number, &error),
            }
        }
        Ok(drawn)
    }

    fn test_stretch(&mut self, drawn: Vec<Drawn>) -> Result<()> {
        // A large case is judged when its turn comes, since the run may be over by then.
        let is_judged_at_once = |Drawn { trial, is_sent, .. }: &Drawn| {
            *is_sent && is_vote(&trial.check) && !trial.case.setup.has_recipes()
        };
        let at_once = drawn.iter().filter(|it| is_judged_at_once(it)).map(|it| &it.trial.case);
        let verdicts = self.clerk.inquiry.tester.oracle.judge_all(&at_once.collect_vec());
        self.clerk.book(|time| &mut time.oracle);
        let mut verdicts = verdicts.into_iter();
        let verdict = |drawn: &Drawn| is_judged_at_once(drawn).then(|| verdicts.next()).flatten();
        let verdicts = drawn.iter().map(verdict).collect_vec();
        let replies = self.ask_ahead(&drawn, &verdicts)?;
        // What builds on a wrong step would only show its bug again.
        let mut spoiled: Option<Setup> = None;
        let mut crashes = 0;
        for (drawn, verdict, reply) in izip!(drawn, verdicts, replies) {
            if self.schedule.is_over() {
                break;
            }
            let Drawn { number, trial: Trial { case, check }, is_sent } = drawn;
            let is_sound = crashes < MOST_CRASHES
                && spoiled.as_ref().is_none_or(|it| case.setup.after(it).is_none());
            let fate = match (verdict, reply) {
                _ if !(is_sent && is_sound) => Fate::LeftOut,
                (Some(Verdict::Decided(expected)), Some(reply)) => {
                    self.clerk.inquiry.tester.settle(&case, expected, reply)?
                }
                (Some(verdict), _) => self.test(&case, verdict)?,
                (None, _) => {
                    let verdict = self.clerk.inquiry.tester.pose(&check, &case)?;
                    if is_vote(&check) {
                        self.clerk.book(|time| &mut time.oracle);
                    }
                    self.test(&case, verdict)?
                }
            };
            let fate = self.unless_a_law_decides(fate, &case, number)?;
            if matches!(fate, Fate::Failed(_) | Fate::Old | Fate::Fixed(_)) && case.has_changes() {
                spoiled = Some(case.setup_after());
            }
            crashes = match &fate {
                Fate::Failed(failing) if failing.kind() == Kind::Crash => crashes + 1,
                Fate::Passed(_) | Fate::Failed(_) | Fate::Refused(_) => 0,
                _ => crashes,
            };
            // Ctrl-C may have ended the target too.
            if interrupt::requested() {
                break;
            }
            self.clerk.follow_up(number, case, fate)?;
        }
        Ok(())
    }

    /// The replies to those queries on the first case's database that can share a round trip.
    fn ask_ahead(
        &mut self,
        drawn: &[Drawn],
        verdicts: &[Option<Verdict>],
    ) -> Result<Vec<Option<Reply>>> {
        let tester = &mut self.clerk.inquiry.tester;
        let plain = izip!(0.., drawn, verdicts).filter_map(|(at, it, verdict)| {
            let Some(Verdict::Decided(expected)) = verdict else { return None };
            let case = &it.trial.case;
            let is_plain =
                Arc::ptr_eq(&case.setup, &drawn[0].trial.case.setup) && !case.has_changes();
            (is_plain && tester.other.is_none()).then_some((at, (case, &**expected)))
        });
        let (places, cases): (Vec<usize>, Vec<_>) = plain.unzip();
        let (mut replies, mut done) = (vec![None; drawn.len()], 0);
        while !self.schedule.is_over() {
            let more = tester.target.ask_together(&cases[done..])?;
            if more.is_empty() {
                break;
            }
            for reply in more {
                replies[places[done]] = Some(reply);
                done += 1;
            }
        }
        Ok(replies)
    }

    /// Where it is only the dialect that leaves an answer open, the engine still has just one.
    fn unless_a_law_decides(&mut self, fate: Fate, case: &Case, number: u64) -> Result<Fate> {
        let tester = &mut self.clerk.inquiry.tester;
        let is_open = self.native.is_some() && matches!(fate, Fate::Ambiguous(_));
        let law = is_open.then(|| native::law_for(case, tester.target.spec(), number)).flatten();
        let Some(law) = law else { return Ok(fate) };
        let verdict = tester.pose(&law, case)?;
        Ok(match self.test(case, verdict)? {
            judged if judged.why_not_compared().is_none() && !matches!(judged, Fate::LeftOut) => {
                judged
            }
            _ => fate,
        })
    }

    fn test(&mut self, case: &Case, verdict: Verdict) -> Result<Fate> {
        let tester = &mut self.clerk.inquiry.tester;
        match tester.other {
            Some(_) => against::test(tester, case, verdict),
            None => tester.test_against(case, verdict),
        }
    }
}
