//! How much memory and work one query may take.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, LazyLock};

use crate::error::{Error, Result};

/// The MiB that a query's operators and results may hold, and likewise a database's tables, unless
/// the environment says otherwise.
const DEFAULT_MEMORY_MB: usize = 1024;

/// The pairs of rows that a query's joins may try, besides one for each row that they read.
pub const MAX_JOIN_PAIRS: u64 = 1_000_000_000;

static MEMORY_MB: LazyLock<Result<usize>> = LazyLock::new(|| {
    let Some(text) = std::env::var_os("RECOUNT_MEMORY_MB") else { return Ok(DEFAULT_MEMORY_MB) };
    let megabytes = text.to_str().and_then(|text| text.trim().parse().ok());
    megabytes.filter(|megabytes| *megabytes > 0).ok_or_else(|| {
        Error::limit(format!("RECOUNT_MEMORY_MB is {text:?}, and not a positive whole number"))
    })
});

/// What a query has taken so far.
pub struct Budget {
    megabytes: usize,
    bytes: AtomicUsize,
    pairs: AtomicU64,
}

impl Budget {
    pub fn new() -> Result<Arc<Budget>> {
        Budget::beside(0)
    }

    /// For a query on a database whose tables hold that many bytes. The two together may take
    /// half as much again as either.
    pub fn beside(table_bytes: usize) -> Result<Arc<Budget>> {
        let limit = MEMORY_MB.clone()?;
        let megabytes = limit - (table_bytes >> 20).saturating_sub(limit / 2).min(limit);
        Ok(Arc::new(Budget { megabytes, bytes: 0.into(), pairs: 0.into() }))
    }

    /// The most bytes that the tables of a database may hold.
    pub fn for_tables() -> Result<usize> {
        Ok(MEMORY_MB.clone()?.saturating_mul(1 << 20))
    }

    /// A reservation of nothing yet.
    pub fn account(self: &Arc<Self>) -> Reservation {
        Reservation { budget: self.clone(), bytes: 0 }
    }

    pub fn reserve(self: &Arc<Self>, bytes: usize) -> Result<Reservation> {
        let mut reservation = self.account();
        reservation.grow(bytes)?;
        Ok(reservation)
    }

    /// Does work whose pairs will be tried again, and count then.
    pub fn uncounted<T>(&self, work: impl FnOnce() -> T) -> T {
        let (before, result) = (self.pairs.load(Relaxed), work());
        self.pairs.store(before, Relaxed);
        result
    }

    pub fn try_pairs(&self, pairs: usize) -> Result<()> {
        allow_pairs(self.pairs.fetch_add(pairs as u64, Relaxed))
    }
}

pub fn allow_pairs(pairs: u64) -> Result<()> {
    if pairs > MAX_JOIN_PAIRS {
        return Err(Error::limit(format!(
            "the query's joins try more than {MAX_JOIN_PAIRS} pairs of rows; \
             is an equality missing from a join condition?"
        )));
    }
    Ok(())
}

/// Memory that counts against a budget until this is dropped.
pub struct Reservation {
    budget: Arc<Budget>,
    bytes: usize,
}

impl Reservation {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn grow(&mut self, bytes: usize) -> Result<()> {
        self.bytes += bytes;
        let total = self.budget.bytes.fetch_add(bytes, Relaxed) + bytes;
        if total >> 20 >= self.budget.megabytes {
            return Err(Error::limit(format!(
                "the query needs more than {} MiB of memory; RECOUNT_MEMORY_MB sets that limit",
                self.budget.megabytes
            )));
        }
        Ok(())
    }

    pub fn grow_to(&mut self, bytes: usize) -> Result<()> {
        self.grow(bytes.saturating_sub(self.bytes))
    }

    pub fn absorb(&mut self, mut other: Reservation) {
        self.bytes += std::mem::take(&mut other.bytes);
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.budget.bytes.fetch_sub(self.bytes, Relaxed);
    }
}
