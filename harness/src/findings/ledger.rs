//! What a run has found so far, shared by its jobs and kept current on disk.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::Draft;
use super::tally::Tally;
use super::{Event, Folder, Observer, Outcome};
use crate::summary::{Catalog, Cause, Finding, Groups, Judged, Member, Summary};
use crate::support::interrupt;

const MOST_DISPUTES_SAVED: usize = 25;
/// How much counting a kill may lose. A finding is saved at once.
const SAVE_EVERY: Duration = Duration::from_secs(1);

pub(crate) struct Ledger<'a> {
    /// Says which run this is, and has no counts or findings.
    blank: Summary,
    pub observer: Observer<'a>,
    began: Instant,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    folder: Option<Folder>,
    tally: Tally,
    groups: Groups,
    disputes: usize,
    queries: Vec<Judged>,
    /// The time into the run at which the summary was last written.
    saved: Duration,
}

impl<'a> Ledger<'a> {
    pub fn open(blank: Summary, folder: Option<Folder>, observer: Observer<'a>) -> Result<Self> {
        folder.iter().try_for_each(Folder::make_room_for_summary)?;
        let state = State { folder, ..State::default() }.into();
        let ledger = Self { blank, observer, began: Instant::now(), state };
        // An --out that cannot be written should not come to light only at the end.
        ledger.save(&mut ledger.state())?;
        Ok(ledger)
    }

    pub fn add(&self, tally: &Tally) -> Result<()> {
        let mut state = self.state();
        state.tally.add(tally);
        (self.observer)(Event::Progress(state.tally.counts.generated));
        if self.began.elapsed() >= state.saved + SAVE_EVERY {
            self.save(&mut state)?;
        }
        Ok(())
    }

    /// Lists the verdict on one of a user's queries.
    pub fn list(&self, query: Judged) {
        self.state().queries.push(query);
    }

    pub fn note(&self, text: &str) {
        (self.observer)(Event::Note(text));
    }

    pub fn note_failed_start(&self, cause: &str) {
        self.state().tally.counts.failed_starts += 1;
        self.note(&format!("{cause}\nThe run goes on."));
    }

    /// The folder in which to save a disputed case, unless there are enough of those.
    pub fn room_for_a_dispute(&self) -> Option<PathBuf> {
        let mut state = self.state();
        state.disputes += 1;
        let folder = state.folder.as_ref().filter(|_| state.disputes <= MOST_DISPUTES_SAVED);
        folder.map(|folder| folder.path().to_owned())
    }

    /// Counts a failing case, and returns whether it is the one to show for its group.
    pub fn count_failure(&self, cause: &Cause, rank: (u64, u64)) -> Result<bool> {
        let mut state = self.state();
        state.groups.count(Member { cause: cause.clone(), first_case: rank.1, count: 1 });
        let retired = state.groups.retire();
        if !retired.is_empty() {
            self.save_without(&mut state, &retired)?;
        }
        Ok(state.groups.would_show(cause, rank))
    }

    pub fn has_a_new_finding(&self) -> bool {
        self.state().groups.leaders().any(|finding| !finding.known)
    }

    /// Writes a finding's file, and withdraws those that it displaces.
    pub fn enter(&self, mut draft: Draft) -> Result<()> {
        let (finding, setup) = (&draft.finding, &draft.setup());
        let mut state = self.state();
        // Another job may have found a better one meanwhile.
        if !state.groups.would_show(&finding.cause, finding.rank) {
            return Ok(());
        }
        let id = if finding.known { format!("known-{}", finding.id) } else { finding.id.clone() };
        let mut text = |stem: &str| draft.file_as(stem, &self.blank);
        match &mut state.folder {
            Some(folder) => drop(folder.add(&id, setup, text)?),
            None => drop(text(&id)?),
        }
        let finding = draft.finding;
        let mut displaced = state.groups.offer(finding.clone());
        if displaced.is_empty() {
            (self.observer)(Event::Found(&finding));
        }
        displaced.extend(state.groups.retire());
        displaced.retain(|old| old.file != finding.file);
        self.save_without(&mut state, &displaced)
    }

    /// Removes the files of findings only once the summary no longer names them.
    fn save_without(&self, state: &mut State, gone: &[Finding]) -> Result<()> {
        self.save(state)?;
        let Some(folder) = &mut state.folder else { return Ok(()) };
        gone.iter().try_for_each(|finding| folder.withdraw(finding))
    }

    pub fn with_catalog(self, catalog: Option<Catalog>) -> Self {
        Self { blank: Summary { catalog, ..self.blank }, ..self }
    }

    /// Writes the last summary, also for a run that ends in an error.
    pub fn close(self, ending: Result<()>) -> Result<Outcome> {
        let mut state = self.state();
        let error = ending.err().filter(|_| !interrupt::requested());
        let summary = Summary {
            interrupted: error.is_some() || interrupt::requested(),
            stopped_by: error.map(|error| format!("{error:#}")),
            ..self.summary(&state)
        };
        state.folder.iter().try_for_each(|folder| summary.write(folder.path()))?;
        Ok(Outcome { summary, folder: state.folder.take() })
    }

    fn save(&self, state: &mut State) -> Result<()> {
        state.folder.iter().try_for_each(|folder| self.summary(state).write(folder.path()))?;
        state.saved = self.began.elapsed();
        Ok(())
    }

    /// The summary of a run that has not ended.
    fn summary(&self, state: &State) -> Summary {
        let mut summary = Summary {
            counts: state.tally.counts,
            seconds: self.began.elapsed().as_millis() as f64 / 1000.0,
            interrupted: true,
            features: state.tally.features(),
            refusals: state.tally.refusals.clone(),
            findings: state.groups.findings(),
            queries: state.queries.clone(),
            ..self.blank.clone()
        };
        let is_slow = summary.compared_little() && summary.profile != "script";
        summary.time_spent = is_slow.then_some(state.tally.time);
        summary
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
