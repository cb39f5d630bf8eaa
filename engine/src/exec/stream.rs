//! Streams of batches, in morsels that can be read at the same time.

use std::ops::Range;

use super::budget::Reservation;
use super::{Run, batch, with_stack};
use crate::error::{Error, Result};
use crate::plan::Column;
use crate::types::arrays::Batch;

/// Why reading stopped before the end.
pub enum Halt {
    /// The reader needs no more rows.
    Enough,
    Failed(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Halt {
        Halt::Failed(error)
    }
}

pub type Flow = Result<(), Halt>;

/// Takes a stream's batches.
pub type Sink<'a> = dyn FnMut(Batch) -> Flow + 'a;

pub type Rows<'a> = Box<dyn Stream + 'a>;

/// The rows of an opened operator: those of each morsel in turn, and then those of `finish`.
pub trait Stream: Sync {
    /// More than one is worth a thread each.
    fn morsels(&self) -> usize;

    /// A guess at the number of rows.
    fn size(&self) -> usize;

    /// Some of the pairs of rows that its joins try if all of it is read, or a refusal if those are
    /// too many. `None` if no morsel may be read twice, as counting more of them would take.
    fn foresee_pairs(&self) -> Result<Option<u64>> {
        Ok(Some(0))
    }

    fn read(&self, morsel: usize, sink: &mut Sink) -> Flow;

    /// Gives the rows that are known only once every morsel has been read.
    fn finish(&self, _sink: &mut Sink) -> Flow {
        Ok(())
    }

    /// Whether it is plain without reading that there are neither rows nor errors.
    fn is_known_empty(&self) -> bool {
        false
    }
}

/// Something done to each batch of a stream on its way.
pub trait Step: Sync {
    fn push(&self, batch: Batch, sink: &mut Sink) -> Flow;

    /// As [`Stream::foresee_pairs`], given the input's.
    fn foresee_pairs(&self, _input: &dyn Stream, earlier: u64) -> Result<Option<u64>> {
        Ok(Some(earlier))
    }

    fn finish(&self, _sink: &mut Sink) -> Flow {
        Ok(())
    }
}

impl<F: Fn(Batch) -> Result<Batch> + Sync> Step for F {
    fn push(&self, batch: Batch, sink: &mut Sink) -> Flow {
        sink(self(batch)?)
    }
}

/// The stream of about `size` rows that `step` makes of `input`. It is given no empty batch.
pub fn through<'a>(input: Rows<'a>, size: usize, step: impl Step + 'a) -> Rows<'a> {
    Box::new(Through { morsels: input.morsels(), input, size, step })
}

struct Through<'a, S> {
    input: Rows<'a>,
    morsels: usize,
    size: usize,
    step: S,
}

impl<S: Step> Through<'_, S> {
    fn push(&self, batch: Batch, sink: &mut Sink) -> Flow {
        if batch.rows == 0 { Ok(()) } else { with_stack(|| self.step.push(batch, sink)) }
    }
}

impl<S: Step> Stream for Through<'_, S> {
    fn morsels(&self) -> usize {
        self.morsels
    }

    fn size(&self) -> usize {
        self.size
    }

    fn foresee_pairs(&self) -> Result<Option<u64>> {
        let earlier = with_stack(|| self.input.foresee_pairs())?;
        earlier.map_or(Ok(None), |earlier| self.step.foresee_pairs(&*self.input, earlier))
    }

    fn read(&self, morsel: usize, sink: &mut Sink) -> Flow {
        with_stack(|| self.input.read(morsel, &mut |batch| self.push(batch, sink)))
    }

    fn finish(&self, sink: &mut Sink) -> Flow {
        with_stack(|| self.input.finish(&mut |batch| self.push(batch, sink)))?;
        self.step.finish(sink)
    }
}

/// A stream that raises an error once it is read.
impl Stream for Error {
    fn morsels(&self) -> usize {
        1
    }

    fn size(&self) -> usize {
        0
    }

    fn read(&self, _: usize, _: &mut Sink) -> Flow {
        Err(self.clone().into())
    }
}

/// Rows in memory, none of their batches empty or longer than [`Batch::ROWS`].
#[derive(Default)]
pub struct Held {
    pub batches: Vec<Batch>,
    pub rows: usize,
    memory: Option<Reservation>,
}

/// A stream of rows whose memory is accounted for elsewhere.
pub fn held<'a>(batches: impl IntoIterator<Item = Batch>) -> Rows<'a> {
    let mut held = Held::default();
    batches.into_iter().for_each(|batch| held.add(batch));
    Box::new(held)
}

/// A stream of the rows that an operator has computed.
pub fn computed<'a>(batch: Batch, run: &Run) -> Result<Rows<'a>> {
    let mut held = Held::default();
    held.keep(batch, run)?;
    Ok(Box::new(held))
}

impl Held {
    fn add(&mut self, batch: Batch) {
        self.rows += batch.rows;
        if (1..=Batch::ROWS).contains(&batch.rows) {
            return self.batches.push(batch);
        }
        let slice = |start| batch.slice(start, Batch::ROWS.min(batch.rows - start));
        self.batches.extend((0..batch.rows).step_by(Batch::ROWS).map(slice));
    }

    /// Adds rows, and charges them to the budget.
    pub fn keep(&mut self, mut batch: Batch, run: &Run) -> Result<()> {
        if batch.rows > 0 {
            // Even a row without columns costs a byte, so that their number is bounded.
            let bytes = batch.rows + batch.arrays.iter_mut().map(batch::retain).sum::<usize>();
            self.memory.get_or_insert_with(|| run.budget.account()).grow(bytes)?;
            self.add(batch);
        }
        Ok(())
    }

    pub fn append(&mut self, other: Held) {
        self.batches.extend(other.batches);
        self.rows += other.rows;
        match (&mut self.memory, other.memory) {
            (Some(mine), Some(theirs)) => mine.absorb(theirs),
            (mine @ None, theirs) => *mine = theirs,
            (Some(_), None) => {}
        }
    }

    /// Drops the rows outside that range.
    pub fn narrow(&mut self, range: Range<usize>) {
        let mut start = 0;
        self.rows = 0;
        for batch in std::mem::take(&mut self.batches) {
            let within = |row: usize| row.saturating_sub(start).min(batch.rows);
            self.add(batch.slice(within(range.start), within(range.end) - within(range.start)));
            start += batch.rows;
        }
    }

    /// All the rows as one batch, and the memory that it takes.
    pub fn into_batch(self, columns: &[Column], run: &Run) -> Result<(Batch, Reservation)> {
        if self.rows >= batch::NONE as usize {
            return Err(Error::limit("an operator would hold more than 4 billion rows"));
        }
        let memory = self.memory.unwrap_or_else(|| run.budget.account());
        // The copy is made before the allocator can give back any of the parts.
        let _copy = run.budget.reserve(memory.bytes())?;
        Ok((Batch::concat(self.batches, columns)?, memory))
    }
}

impl Stream for Held {
    fn morsels(&self) -> usize {
        if self.rows <= Batch::ROWS { self.rows.min(1) } else { self.batches.len() }
    }

    fn size(&self) -> usize {
        self.rows
    }

    fn read(&self, morsel: usize, sink: &mut Sink) -> Flow {
        let batches =
            if self.morsels() == 1 { &self.batches[..] } else { &self.batches[morsel..=morsel] };
        batches.iter().cloned().try_for_each(sink)
    }

    fn is_known_empty(&self) -> bool {
        self.rows == 0
    }
}
