//! Reads streams, in parallel where they are large. Neither the order of the rows nor the error
//! that is raised depends on how the threads are scheduled.

use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use super::Run;
use super::stream::{Flow, Halt, Held, Stream};
use crate::error::Result;
use crate::types::arrays::Batch;

/// The number of threads that can share a stream. Asking about a small one starts none.
pub fn workers(rows: &dyn Stream) -> usize {
    match rows.morsels() {
        0 | 1 => 1,
        morsels => morsels.min(rayon::current_num_threads()),
    }
}

fn settled(flow: Flow) -> Result<()> {
    match flow {
        Err(Halt::Failed(error)) => Err(error),
        Err(Halt::Enough) | Ok(()) => Ok(()),
    }
}

/// Splits the stream into that many stretches, folds each into a state, and merges those in order.
pub fn fold<S: Send>(
    rows: &dyn Stream,
    stretches: usize,
    start: impl Fn() -> S + Sync,
    add: impl Fn(&mut S, Batch) -> Result<()> + Sync,
    merge: impl Fn(&mut S, S) -> Result<()>,
) -> Result<S> {
    rows.foresee_pairs()?;
    let first_failed = AtomicUsize::new(usize::MAX);
    let take =
        |state: &mut S, batch: Batch| if batch.rows > 0 { add(state, batch) } else { Ok(()) };
    let read = |stretch: usize, morsels: Range<usize>| {
        let mut state = start();
        let wanted =
            || if first_failed.load(Relaxed) < stretch { Err(Halt::Enough) } else { Ok(()) };
        let flow = morsels.into_iter().try_for_each(|morsel| {
            wanted()?;
            rows.read(morsel, &mut |batch| wanted().and(Ok(take(&mut state, batch)?)))
        });
        settled(flow).map(|()| state).inspect_err(|_| _ = first_failed.fetch_min(stretch, Relaxed))
    };
    let mut total = if stretches <= 1 {
        read(0, 0..rows.morsels())?
    } else {
        let bound = |stretch: usize| stretch * rows.morsels() / stretches;
        let all = (0..stretches).into_par_iter().with_max_len(1);
        let states: Vec<_> = all.map(|at| read(at, bound(at)..bound(at + 1))).collect();
        let mut states = states.into_iter().collect::<Result<Vec<S>>>()?;
        let mut total = states.remove(0);
        states.into_iter().try_for_each(|state| merge(&mut total, state))?;
        total
    };
    settled(rows.finish(&mut |batch| Ok(take(&mut total, batch)?)))?;
    Ok(total)
}

/// The merge for a [`fold`] into rows.
pub fn append(all: &mut Held, more: Held) -> Result<()> {
    all.append(more);
    Ok(())
}

/// All the rows.
pub fn collect(rows: &dyn Stream, run: &Run) -> Result<Held> {
    fold(rows, rows.morsels(), Held::default, |held, batch| held.keep(batch, run), append)
}

/// At least the first `count` rows, or all if there are fewer. No error after those is raised.
pub fn first(rows: &dyn Stream, count: usize, run: &Run) -> Result<Held> {
    let fill = |held: &mut Held, batch, count| {
        held.keep(batch, run)?;
        if held.rows >= count { Err(Halt::Enough) } else { Ok(()) }
    };
    let mut all = Held::default();
    let mut next = 0;
    while all.rows < count && next < rows.morsels() {
        let missing = count - all.rows;
        let read = |morsel| {
            let mut held = Held::default();
            settled(rows.read(morsel, &mut |batch| fill(&mut held, batch, missing))).map(|()| held)
        };
        // Each wave is as long as all before it, so at most half of the reading is in vain.
        let wave = next..rows.morsels().min(2 * next + 1);
        next = wave.end;
        let parts: Vec<_> = match wave.len() {
            1 => wave.map(read).collect(),
            _ => wave.into_par_iter().map(read).collect(),
        };
        for part in parts {
            if all.rows < count {
                all.append(part?);
            }
        }
    }
    if all.rows < count {
        settled(rows.finish(&mut |batch| fill(&mut all, batch, count)))?;
    }
    Ok(all)
}
