//! An aggregate over each row's frame.

use arrow::array::{ArrayRef, UInt32Array};
use arrow::buffer::{BooleanBuffer, NullBuffer};

use crate::error::{Error, Result};
use crate::exec::Run;
use crate::exec::aggregate::{Aggregation, Call, pairs};
use crate::exec::batch::gather;
use crate::exec::keys::{KeyTable, first_rows};
use crate::exec::stream::Held;
use crate::functions::window::Pieces;
use crate::limits::FRAMED_ROWS;
use crate::plan::{AggregateCall, Column};
use crate::types::arrays::Batch;

/// The result at each position, given the call's inputs in the window's order.
pub fn over_frames(
    aggregate: &AggregateCall,
    (batch, layout): (&Batch, &[Column]),
    mut frames: Vec<Pieces<u32>>,
    run: &Run,
) -> Result<ArrayRef> {
    // Neighbours often have one frame, which is then aggregated once.
    let runs = (0..).zip(frames.chunk_by(|a, b| a == b));
    let numbers = runs.flat_map(|(number, alike)| std::iter::repeat_n(number, alike.len()));
    let numbers = UInt32Array::from(numbers.collect::<Vec<u32>>());
    frames.dedup();
    let call = Call::new(aggregate, layout)?;
    let results = match sliding(&call, batch, &frames, run)? {
        Some(results) => results,
        None => one_by_one(&call, batch, &frames, run)?,
    };
    gather(&results, &numbers)
}

/// Merges the states of single rows, if states are small and duplicates allow it.
fn sliding(
    call: &Call,
    batch: &Batch,
    frames: &[Pieces<u32>],
    run: &Run,
) -> Result<Option<ArrayRef>> {
    let mut accumulator = call.call.accumulator();
    if accumulator.keeps_rows() {
        return Ok(None);
    }
    let mut memory = run.budget.account();
    let (operands, mut counted) = (call.operands(batch), call.counted(batch));
    if let Some(types) = call.distinct_key() {
        // Where frames only grow, a value counts in the first row that has it.
        let Some(mut owners) = starts(frames, batch.rows) else { return Ok(None) };
        if let Some(counted) = &counted {
            (!counted.inner()).set_indices().for_each(|row| owners[row] = u32::MAX);
        }
        let values = KeyTable::new(types, 0).insert_all(&pairs(&owners, &operands), &mut memory)?;
        let firsts = first_rows(&values, 0);
        let is_first = |row: usize| firsts[values[row] as usize] as usize == row;
        let firsts = BooleanBuffer::collect_bool(batch.rows, is_first).into();
        counted = NullBuffer::union(counted.as_ref(), Some(&firsts));
    }
    accumulator.resize(batch.rows);
    memory.grow(3 * accumulator.bytes())?;
    accumulator.add(&(0..batch.rows as u32).collect::<Vec<_>>(), &operands, counted.as_ref())?;
    accumulator.slide(frames);
    accumulator.finish().map(Some)
}

/// For each row, where the frames that hold it start, if that is one place.
fn starts(frames: &[Pieces<u32>], rows: usize) -> Option<Vec<u32>> {
    let (mut starts, mut covered) = (vec![u32::MAX; rows], 0..0);
    for [frame, own, after] in frames {
        if !own.is_empty() || !after.is_empty() {
            return None;
        } else if frame.is_empty() {
            continue;
        } else if frame.start >= covered.end {
            covered = frame.start..frame.start;
        } else if frame.start != covered.start {
            return None;
        }
        let end = frame.end.max(covered.end);
        starts[covered.end as usize..end as usize].fill(frame.start);
        covered.end = end;
    }
    Some(starts)
}

/// Aggregates each frame as a group of its own, a batch's worth of rows at a time.
fn one_by_one(call: &Call, batch: &Batch, frames: &[Pieces<u32>], run: &Run) -> Result<ArrayRef> {
    if frames.iter().flatten().map(ExactSizeIterator::len).sum::<usize>() > FRAMED_ROWS {
        let name = call.call.function.names[0];
        return Err(Error::limit(format!(
            "the frames of {name} hold more than the limit of {FRAMED_ROWS} rows in all"
        )));
    }
    let (mut results, mut frames) = (Held::default(), frames.iter().peekable());
    while frames.peek().is_some() {
        let (mut rows, mut groups, mut count) = (Vec::new(), Vec::new(), 0);
        while let Some(frame) = frames.next_if(|_| rows.len() < Batch::ROWS) {
            rows.extend(frame.iter().cloned().flatten());
            groups.resize(rows.len(), count as u32);
            count += 1;
        }
        let (members, mut accumulator) = (batch.gather(rows)?, Aggregation::accumulator(call));
        accumulator.resize(count);
        accumulator.add(&groups, &call.operands(&members), call.counted(&members).as_ref())?;
        let _memory = run.budget.reserve(accumulator.bytes())?;
        results.keep(Batch { arrays: vec![accumulator.finish()?], rows: count }, run)?;
    }
    Ok(results.into_batch(&[call.call.output], run)?.0.arrays.remove(0))
}
