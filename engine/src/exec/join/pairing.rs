//! Inner, left, full and single joins, which put matching rows side by side.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::matcher::Pairs;
use super::{Build, HashJoin, LEFT, Side, other};
use crate::error::{Error, Result};
use crate::exec::batch::{NONE, gather, padded};
use crate::exec::stream::{AtLeast, Flow, Rows, Sink, Step, through};
use crate::plan::JoinKind;
use crate::types::arrays::Batch;

pub fn join<'a>(join: &'a HashJoin, build: Build<'a>, probe: Rows<'a>) -> Rows<'a> {
    let size = match join.kind {
        JoinKind::Single if build.side == LEFT => build.batch.rows,
        JoinKind::Single => probe.size(),
        _ if join.conditions[0].has_keys() => probe.size(),
        _ => probe.size().saturating_mul(build.batch.rows.max(1)),
    };
    let tracked = if preserves(join, build.side) { build.batch.rows } else { 0 };
    let matched = (0..tracked).map(|_| AtomicBool::new(false)).collect();
    through(probe, size, Pairing { join, build, matched })
}

/// Whether the rows of that side are in the output even without a match.
fn preserves(join: &HashJoin, side: Side) -> bool {
    join.kind == JoinKind::Full || side == LEFT && join.kind != JoinKind::Inner
}

struct Pairing<'a> {
    join: &'a HashJoin,
    build: Build<'a>,
    /// Which held rows have had a match, if that side is preserved.
    matched: Vec<AtomicBool>,
}

impl Pairing<'_> {
    /// The output for some pairs, in which [`NONE`] stands for a row of NULLs.
    fn output(&self, probe: &Batch, pairs: Pairs) -> Result<Batch> {
        let mut output = Batch { arrays: Vec::new(), rows: pairs.probe.len() };
        let mut sides = [(probe, pairs.probe), (&self.build.batch, pairs.build)];
        if self.build.side == LEFT {
            sides.reverse();
        }
        for ((batch, rows), kept) in sides.into_iter().zip(&self.join.kept) {
            let arrays = kept.iter().map(|position| &batch.arrays[*position]);
            if kept.is_empty() || rows.iter().copied().eq(0..batch.rows as u32) {
                output.arrays.extend(arrays.cloned());
                continue;
            }
            let rows = padded(rows);
            for array in arrays {
                output.arrays.push(gather(array, &rows)?);
            }
        }
        Ok(output)
    }

    fn emit(&self, probe: &Batch, pairs: Pairs, sink: &mut Sink) -> Flow {
        if pairs.probe.is_empty() { Ok(()) } else { sink(self.output(probe, pairs)?) }
    }

    fn note_matches(&self, rows: &[u32]) -> Result<()> {
        if self.join.kind == JoinKind::Single && self.build.side == LEFT {
            let again = rows.iter().any(|row| self.matched[*row as usize].swap(true, Relaxed));
            return if again { Err(Error::more_than_one_row()) } else { Ok(()) };
        }
        if !self.matched.is_empty() {
            rows.iter().for_each(|row| self.matched[*row as usize].store(true, Relaxed));
        }
        Ok(())
    }

    /// Gives each probing row, in order, beside each of its matches or else beside NULLs.
    fn push_preserved(&self, probe: &Batch, sink: &mut Sink) -> Flow {
        let mut pending = Pairs::with_capacity(probe.rows);
        let mut add = |row: u32, partner: u32| {
            if pending.probe.len() == Batch::ROWS {
                self.emit(probe, std::mem::take(&mut pending), sink)?;
            }
            pending.probe.push(row);
            pending.build.push(partner);
            Flow::Ok(())
        };
        // The first row that has not been given yet.
        let mut next = 0;
        self.build.matchers[0].for_all_pairs(probe, |pairs| {
            self.note_matches(&pairs.build)?;
            for (row, partner) in pairs.probe.into_iter().zip(pairs.build) {
                if row < next && self.join.kind == JoinKind::Single {
                    return Err(Error::more_than_one_row().into());
                }
                (next..row).try_for_each(|unmatched| add(unmatched, NONE))?;
                add(row, partner)?;
                next = row + 1;
            }
            Flow::Ok(())
        })?;
        (next..probe.rows as u32).try_for_each(|unmatched| add(unmatched, NONE))?;
        self.emit(probe, pending, sink)
    }
}

impl Step for Pairing<'_> {
    fn push(&self, probe: Batch, sink: &mut Sink) -> Flow {
        if preserves(self.join, other(self.build.side)) {
            return self.push_preserved(&probe, sink);
        }
        self.build.matchers[0].for_all_pairs(&probe, |pairs| {
            self.note_matches(&pairs.build)?;
            self.emit(&probe, pairs, sink)
        })
    }

    fn at_least(&self, probe: AtLeast) -> AtLeast {
        let condition = &self.join.conditions[0];
        // A single join ends at its first row with two matches.
        let all_pairs = condition.tries_all_pairs() && self.join.kind != JoinKind::Single;
        let pairs =
            if all_pairs { probe.rows.saturating_mul(self.build.batch.rows as u64) } else { 0 };
        let rows = if condition.eager.residual.is_none() { pairs } else { 0 };
        // As when they are tried, a row's first partner is not counted.
        AtLeast { rows, pairs: probe.pairs.saturating_add(pairs.saturating_sub(probe.rows)) }
    }

    fn finish(&self, sink: &mut Sink) -> Flow {
        let all = 0..self.matched.len() as u32;
        let unmatched: Vec<u32> =
            all.filter(|row| !self.matched[*row as usize].load(Relaxed)).collect();
        unmatched.chunks(Batch::ROWS).try_for_each(|rows| {
            let no_rows =
                Batch::concat(Vec::new(), &self.join.inputs[other(self.build.side)].columns)?;
            self.emit(&no_rows, Pairs { probe: vec![NONE; rows.len()], build: rows.to_vec() }, sink)
        })
    }
}
