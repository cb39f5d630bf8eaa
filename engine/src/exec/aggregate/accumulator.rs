//! The state of one aggregate call, for all groups at once.

use std::any::Any;

use arrow::array::ArrayRef;
use arrow::buffer::NullBuffer;
use arrow::datatypes::*;

use super::states::{Count, DoubleSum, ExactSum, Extreme, Pick};
use crate::error::{Error, Result};
use crate::plan::{Aggregate, AggregateCall};
use crate::types::Type;

pub trait Accumulator: Any + Send {
    fn resize(&mut self, groups: usize);

    /// Adds each counted row to its group.
    fn add(
        &mut self,
        groups: &[u32],
        values: Option<&ArrayRef>,
        counted: Option<&NullBuffer>,
    ) -> Result<()>;

    /// Adds the groups of an accumulator of the same call, which saw later rows.
    fn merge(&mut self, other: Box<dyn Any>, renumbered: &[u32]) -> Result<()>;

    /// Makes running totals: each group that `continues` takes in the one before it.
    fn carry(&mut self, continues: &[bool]);

    fn bytes(&self) -> usize;

    fn finish(self: Box<Self>) -> Result<ArrayRef>;
}

/// An aggregate function, as what it does to the state of one group.
pub trait Function: Send + 'static {
    type State: Clone + Default + Send;

    /// Something that adds the value in a row of `values` to a state.
    fn adder<'a>(&'a mut self, values: &'a ArrayRef) -> impl FnMut(&mut Self::State, usize) + 'a;

    fn merge(&self, state: &mut Self::State, later: &Self::State);

    fn finish(&self, states: Vec<Self::State>) -> Result<ArrayRef>;

    /// The memory that states hold outside themselves.
    fn heap_bytes(&self) -> usize {
        0
    }
}

/// An accumulator for a call, which takes no notice of DISTINCT.
pub fn accumulator(call: &AggregateCall) -> Box<dyn Accumulator> {
    fn of<F: Function>(function: F) -> Box<dyn Accumulator> {
        Box::new(States { function, states: Vec::new() })
    }
    let (function, output) = (call.function, call.output.ty);
    let input = call.argument.map_or(Type::Null, |argument| argument.ty);
    match (function, input) {
        (Aggregate::Count, _) => of(Count),
        (Aggregate::Sum | Aggregate::Avg, Type::Integer) => of(ExactSum::<Int64Type>::new(call, 0)),
        (Aggregate::Sum | Aggregate::Avg, Type::Decimal { scale, .. }) => {
            of(ExactSum::<Decimal128Type>::new(call, scale))
        }
        (Aggregate::Sum | Aggregate::Avg, Type::Double) => of(DoubleSum(function)),
        (Aggregate::Min | Aggregate::Max, Type::Integer) => of(Extreme::<Int64Type>::new(call)),
        (Aggregate::Min | Aggregate::Max, Type::Double) => of(Extreme::<Float64Type>::new(call)),
        (Aggregate::Min | Aggregate::Max, Type::Date) => of(Extreme::<Date32Type>::new(call)),
        (Aggregate::Min | Aggregate::Max, Type::Decimal { .. }) => {
            of(Extreme::<Decimal128Type>::new(call))
        }
        _ => of(Pick::new(function, output)),
    }
}

pub fn same_kind<T: Any>(other: Box<dyn Any>) -> Result<Box<T>> {
    other.downcast().map_err(|_| Error::internal("merging the states of different aggregates"))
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
        values: Option<&ArrayRef>,
        counted: Option<&NullBuffer>,
    ) -> Result<()> {
        let mut add = self.function.adder(values.unwrap_or(&NO_ARGUMENT));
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

    fn merge(&mut self, other: Box<dyn Any>, renumbered: &[u32]) -> Result<()> {
        for (later, group) in same_kind::<Self>(other)?.states.iter().zip(renumbered) {
            self.function.merge(&mut self.states[*group as usize], later);
        }
        Ok(())
    }

    fn carry(&mut self, continues: &[bool]) {
        for group in (1..continues.len()).filter(|group| continues[*group]) {
            let mut total = self.states[group - 1].clone();
            self.function.merge(&mut total, &self.states[group]);
            self.states[group] = total;
        }
    }

    fn bytes(&self) -> usize {
        self.states.capacity() * size_of::<F::State>() + self.function.heap_bytes()
    }

    fn finish(self: Box<Self>) -> Result<ArrayRef> {
        self.function.finish(self.states)
    }
}

/// What `COUNT(*)` is given for an argument.
static NO_ARGUMENT: std::sync::LazyLock<ArrayRef> =
    std::sync::LazyLock::new(|| arrow::array::new_empty_array(&DataType::Null));
