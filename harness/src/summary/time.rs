//! Where a run's time went.

use std::fmt;
use std::ops::AddAssign;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

/// In seconds, summed over the jobs.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct TimeSpent {
    pub starting: f64,
    pub answering: f64,
    pub shrinking: f64,
    pub oracle: f64,
}

impl AddAssign for TimeSpent {
    fn add_assign(&mut self, other: Self) {
        self.starting += other.starting;
        self.answering += other.answering;
        self.shrinking += other.shrinking;
        self.oracle += other.oracle;
    }
}

impl fmt::Display for TimeSpent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [
            (self.starting, "starting the engine or emptying its database"),
            (self.answering, "waiting for its answers"),
            (self.shrinking, "shrinking and explaining failures"),
            (self.oracle, "generating cases and working out their answers"),
        ];
        let total = parts.iter().map(|(seconds, _)| seconds).sum::<f64>().max(f64::MIN_POSITIVE);
        let shares = parts.map(|(seconds, what)| ((100.0 * seconds / total).round() as u8, what));
        let shares = shares.iter().filter(|(share, _)| *share > 0).sorted().rev();
        let shares = shares.map(|(share, what)| format!("{share}% {what}")).join(", ");
        write!(f, "Where the time went: {shares}.")?;
        if 2.0 * self.starting > total {
            write!(f, " An external engine that offers `reset` need not start for each database.")?;
        }
        Ok(())
    }
}
