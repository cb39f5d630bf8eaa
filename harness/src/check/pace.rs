//! How long to wait for a target. One that hangs on a case in 500 would otherwise leave a run
//! no time for anything else.

use std::time::{Duration, Instant};

use crate::engines::{Failure, FailureKind, Session};

/// After a hang a statement gets this long, or that many times the slowest answer so far.
const LEAST_WAIT: Duration = Duration::from_millis(250);
const MARGIN: u32 = 4;

#[derive(Default)]
pub(crate) struct Pace {
    has_seen_a_hang: bool,
    slowest_answer: Duration,
}

impl Pace {
    /// Waits no longer than after a hang, for cases that are no harder than those so far.
    pub fn hurry(&mut self) {
        self.has_seen_a_hang = true;
    }

    /// Takes in what another has seen.
    pub fn join(&mut self, other: Self) {
        self.has_seen_a_hang |= other.has_seen_a_hang;
        self.slowest_answer = self.slowest_answer.max(other.slowest_answer);
    }

    pub fn run<T>(
        &mut self,
        session: &mut Session,
        ask: impl FnOnce(&mut Session) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let full = session.spec().time_limit();
        let short = LEAST_WAIT.max(MARGIN * self.slowest_answer).min(full);
        session.set_time_limit(if self.has_seen_a_hang { short } else { full });
        let began = Instant::now();
        let reply = ask(session);
        match &reply {
            Ok(_) => self.slowest_answer = self.slowest_answer.max(began.elapsed()),
            Err(failure) => self.has_seen_a_hang |= failure.kind == FailureKind::Hang,
        }
        reply
    }
}
