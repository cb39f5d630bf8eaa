//! What a run has found so far, shared by its jobs and kept current on disk.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use anyhow::Result;

use super::finding::Draft;
use super::known::Known;
use super::tally::Tally;
use super::tester::{Fate, Tester};
use super::{Event, Folder, Observer, disputes};
use crate::model::case::Case;
use crate::summary::{Groups, Member, Summary};
use crate::support::interrupt;

const MOST_DISPUTES_SAVED: usize = 25;

pub(super) struct Ledger<'a> {
    /// Says which run this is, and has no counts or findings.
    blank: Summary,
    known: Known,
    observer: Observer<'a>,
    began: Instant,
    state: Mutex<State>,
}

struct State {
    folder: Option<Folder>,
    tally: Tally,
    groups: Groups,
    disputes: usize,
}

impl<'a> Ledger<'a> {
    pub fn open(
        blank: Summary,
        folder: Option<Folder>,
        known: Known,
        observer: Observer<'a>,
    ) -> Result<Self> {
        let state =
            State { folder, tally: Tally::default(), groups: Groups::default(), disputes: 0 };
        let ledger = Self { blank, known, observer, began: Instant::now(), state: state.into() };
        // An --out that cannot be written should not come to light only at the end.
        ledger.save(&ledger.state(), true)?;
        Ok(ledger)
    }

    pub fn add(&self, tally: &Tally) {
        let mut state = self.state();
        state.tally.add(tally);
        (self.observer)(Event::Progress(state.tally.counts.generated));
    }

    pub fn note(&self, text: &str) {
        (self.observer)(Event::Note(text));
    }

    /// Shrinks and files a case, if its fate calls for that.
    pub fn follow_up(
        &self,
        tester: &mut Tester,
        number: u64,
        case: Case,
        fate: Fate,
    ) -> Result<()> {
        match fate {
            Fate::Failed(failing) => {
                let triaged = tester.triage(failing)?;
                let (cause, rank) = (triaged.cause.clone(), triaged.failing.rank(number));
                let mut state = self.state();
                state.groups.count(Member { cause: cause.clone(), first_case: number, count: 1 });
                if state.groups.would_show(&cause, rank) {
                    drop(state);
                    let triaged = tester.minimize(triaged)?;
                    let known = self.known.has(&cause, &tester.features_of(&triaged.failing));
                    let mut draft = tester.describe(triaged, rank)?;
                    draft.finding.known = known;
                    self.enter(draft)?;
                }
            }
            Fate::Disputed | Fate::Invalid(_) => {
                let mut state = self.state();
                state.disputes += 1;
                let out = state.folder.as_ref().filter(|_| state.disputes <= MOST_DISPUTES_SAVED);
                if let Some(out) = out.map(|folder| folder.path().to_owned()) {
                    drop(state);
                    disputes::save(&mut tester.oracle, case, &out)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Writes the last summary, also for a run that ends in an error.
    pub fn close(self, outcome: Result<()>) -> Result<Summary> {
        let summary = self.save(&self.state(), outcome.is_err() || interrupt::requested());
        if interrupt::requested() { summary } else { outcome.and(summary) }
    }

    fn enter(&self, mut draft: Draft) -> Result<()> {
        let mut state = self.state();
        // Another job may have found a better one meanwhile.
        if !state.groups.would_show(&draft.finding.cause, draft.finding.rank) {
            return Ok(());
        }
        let id = draft.finding.id.clone();
        match &mut state.folder {
            Some(folder) => {
                drop(folder.add(&id, &draft.setup(), |stem| draft.file_as(stem, &self.blank))?)
            }
            None => drop(draft.file_as(&id, &self.blank)?),
        }
        let finding = draft.finding;
        let displaced = state.groups.offer(finding.clone());
        self.save(&state, true)?;
        if displaced.is_empty() {
            (self.observer)(Event::Found(&finding));
        }
        let Some(folder) = &mut state.folder else { return Ok(()) };
        displaced
            .iter()
            .filter(|old| old.file != finding.file)
            .try_for_each(|old| folder.withdraw(old))
    }

    fn save(&self, state: &State, interrupted: bool) -> Result<Summary> {
        let summary = Summary {
            counts: state.tally.counts,
            seconds: self.began.elapsed().as_millis() as f64 / 1000.0,
            interrupted,
            features: state.tally.features(),
            findings: state.groups.findings(),
            ..self.blank.clone()
        };
        state.folder.iter().try_for_each(|folder| summary.write(folder.path()))?;
        Ok(summary)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
