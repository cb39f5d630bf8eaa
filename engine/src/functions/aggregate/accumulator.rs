//! The state of one aggregate call, for all groups at once.

use std::any::Any;

use arrow::array::ArrayRef;
use arrow::buffer::NullBuffer;

use super::Aggregate;
use super::slide::slide;
use crate::error::{Error, Result};
use crate::functions::window::Pieces;
use crate::types::Type;

/// A call, as its kernel needs to know it. Its inputs are its arguments and then its keys of order.
#[derive(Clone)]
pub struct Shape {
    pub function: &'static Aggregate,
    pub inputs: Vec<Type>,
    /// For each key, whether it descends and whether its NULLs come first.
    pub order: Vec<(bool, bool)>,
    pub output: Type,
}

pub trait Accumulator: Any + Send {
    fn resize(&mut self, groups: usize);

    /// Adds each counted row to its group.
    fn add(
        &mut self,
        groups: &[u32],
        inputs: &[ArrayRef],
        counted: Option<&NullBuffer>,
    ) -> Result<()>;

    /// Adds the groups of an accumulator of the same call, which saw later rows.
    fn merge(&mut self, other: &dyn Any, renumbered: &[u32]) -> Result<()>;

    /// Whether a state grows with its rows, so that one for each frame of a window is too much.
    fn keeps_rows(&self) -> bool;

    /// Makes a group of each frame, in the place of the groups that the frames range over.
    fn slide(&mut self, frames: &[Pieces<u32>]);

    fn bytes(&self) -> usize;

    fn finish(self: Box<Self>) -> Result<ArrayRef>;
}

/// An aggregate function, as what it does to the state of one group.
pub trait Function: Send + 'static {
    type State: Clone + Default + Send;
    /// See [`Accumulator::keeps_rows`].
    const KEEPS_ROWS: bool = false;

    /// Something that adds one row of the inputs to a state.
    fn adder<'a>(&'a mut self, inputs: &'a [ArrayRef]) -> impl FnMut(&mut Self::State, usize) + 'a;

    fn merge(&mut self, state: &mut Self::State, later: &Self::State);

    fn finish(&self, states: Vec<Self::State>) -> Result<ArrayRef>;

    /// The memory that states hold outside themselves.
    fn heap_bytes(&self) -> usize {
        0
    }
}

pub fn accumulate<F: Function>(function: F) -> Box<dyn Accumulator> {
    Box::new(States { function, states: Vec::new() })
}

pub fn same_kind<T: Any>(other: &dyn Any) -> Result<&T> {
    other
        .downcast_ref()
        .ok_or_else(|| Error::internal("merging the states of different aggregates"))
}

struct States<F: Function> {
    function: F,
    states: Vec<F::State>,
}

impl<F: Function> Accumulator for States<F> {
    fn resize(&mut self, groups: usize) {
        self.states.resize(groups, F::State::default());
    }

    fn add(
        &mut self,
        groups: &[u32],
        inputs: &[ArrayRef],
        counted: Option<&NullBuffer>,
    ) -> Result<()> {
        let mut add = self.function.adder(inputs);
        let states = &mut self.states[..];
        match counted {
            None => groups
                .iter()
                .enumerate()
                .for_each(|(row, group)| add(&mut states[*group as usize], row)),
            Some(counted) => {
                counted.valid_indices().for_each(|row| add(&mut states[groups[row] as usize], row))
            }
        }
        Ok(())
    }

    fn merge(&mut self, other: &dyn Any, renumbered: &[u32]) -> Result<()> {
        for (later, group) in same_kind::<Self>(other)?.states.iter().zip(renumbered) {
            self.function.merge(&mut self.states[*group as usize], later);
        }
        Ok(())
    }

    fn keeps_rows(&self) -> bool {
        F::KEEPS_ROWS
    }

    fn slide(&mut self, frames: &[Pieces<u32>]) {
        self.states = slide(&self.states, frames, |state, later| self.function.merge(state, later));
    }

    fn bytes(&self) -> usize {
        self.states.capacity() * size_of::<F::State>() + self.function.heap_bytes()
    }

    fn finish(self: Box<Self>) -> Result<ArrayRef> {
        self.function.finish(self.states)
    }
}
