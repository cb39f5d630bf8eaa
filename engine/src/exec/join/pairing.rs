//! Inner, left, full and single joins, which put matching rows side by side.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::matcher::Pairs;
use super::rehearsal::count_pairs;
use super::{Build, HashJoin, LEFT, Side, other};
use crate::error::{Error, Result};
use crate::exec::Run;
use crate::exec::batch::{NONE, gather, padded};
use crate::exec::stream::{Flow, Rows, Sink, Step, Stream, through};
use crate::plan::JoinKind;
use crate::types::arrays::Batch;

pub fn join<'a>(join: &'a HashJoin, build: Build<'a>, probe: Rows<'a>, run: &'a Run) -> Rows<'a> {
    let size = match join.kind {
        JoinKind::Single if build.side == LEFT => build.batch.rows,
        JoinKind::Single => probe.size(),
        _ if join.conditions[0].has_keys() => {
            probe.size().saturating_mul(build.matchers[0].rows_per_key().max(1))
        }
        _ => probe.size().saturating_mul(build.batch.rows.max(1)),
    };
    let tracked = if preserves(join, build.side) { build.batch.rows } else { 0 };
    let matched = (0..tracked).map(|_| AtomicBool::new(false)).collect();
    through(probe, size, Pairing { join, build, matched, run })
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
    run: &'a Run,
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

    /// Gives the matches under each condition in turn, and then the probing rows without any.
    fn push_in_turn(&self, probe: &Batch, is_preserved: bool, sink: &mut Sink) -> Flow {
        let mut found = vec![false; if is_preserved { probe.rows } else { 0 }];
        for matcher in &self.build.matchers {
            matcher.for_all_pairs(probe, |pairs| {
                self.note_matches(&pairs.build)?;
                for row in pairs.probe.iter().filter(|_| is_preserved) {
                    let again = std::mem::replace(&mut found[*row as usize], true);
                    if again && self.join.kind == JoinKind::Single {
                        return Err(Error::more_than_one_row().into());
                    }
                }
                self.emit(probe, pairs, sink)
            })?;
        }
        let alone: Vec<u32> = (0..found.len() as u32).filter(|row| !found[*row as usize]).collect();
        self.emit(probe, Pairs { build: vec![NONE; alone.len()], probe: alone }, sink)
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
        match preserves(self.join, other(self.build.side)) {
            true if self.build.matchers.len() == 1 => self.push_preserved(&probe, sink),
            is_preserved => self.push_in_turn(&probe, is_preserved, sink),
        }
    }

    fn foresee_pairs(&self, probe: &dyn Stream, earlier: u64) -> Result<Option<u64>> {
        match self.join.kind {
            // It ends at its first row with two matches, and notes which held rows have had one.
            JoinKind::Single => Ok((self.build.side != LEFT).then_some(earlier)),
            _ => count_pairs(&self.build.matchers, probe, earlier, self.run).map(Some),
        }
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
