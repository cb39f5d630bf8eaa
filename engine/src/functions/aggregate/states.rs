//! The kernels of the aggregates whose state is small.

use std::cmp::Ordering;
use std::marker::PhantomData;
use std::sync::Arc;

use arrow::array::*;
use arrow::datatypes::{Date32Type, Decimal128Type, Float64Type, Int64Type};

use super::accumulator::{Accumulator, Function, Shape, accumulate};
use crate::error::{Error, Result};
use crate::types::arrays::{array_of, value_at};
use crate::types::{Decimal, Type, Value, to_double};

pub struct Count;

impl Function for Count {
    type State = i64;

    fn adder<'a>(&'a mut self, _: &'a [ArrayRef]) -> impl FnMut(&mut i64, usize) + 'a {
        |count, _| *count += 1
    }

    fn merge(&mut self, count: &mut i64, later: &i64) {
        *count += later;
    }

    fn finish(&self, counts: Vec<i64>) -> Result<ArrayRef> {
        Ok(Arc::new(Int64Array::from(counts)))
    }
}

/// What becomes of a sum.
#[derive(Clone, Copy, PartialEq)]
pub enum Total {
    Sum,
    Mean,
}

pub fn sum(shape: &Shape, total: Total) -> Box<dyn Accumulator> {
    fn exact<T>(total: Total, scale: u8, output: Type) -> ExactSum<T> {
        ExactSum { total, scale, output, input: PhantomData }
    }
    match shape.inputs[0] {
        Type::Double => accumulate(DoubleSum(total)),
        Type::Decimal { scale, .. } => {
            accumulate(exact::<Decimal128Type>(total, scale, shape.output))
        }
        _ => accumulate(exact::<Int64Type>(total, 0, shape.output)),
    }
}

/// The sum or mean of integers and decimals.
struct ExactSum<T> {
    total: Total,
    scale: u8,
    output: Type,
    input: PhantomData<fn(T)>,
}

/// The number `sum + wraps * 2^128`, so that only the total has to fit.
#[derive(Clone, Default)]
struct Digits {
    sum: i128,
    wraps: i64,
    count: u64,
}

impl Digits {
    fn add(&mut self, value: i128) {
        let wrapped;
        (self.sum, wrapped) = self.sum.overflowing_add(value);
        if wrapped {
            self.wraps += value.signum() as i64;
        }
    }
}

impl<T> ExactSum<T> {
    /// The result for each group, given its sum and count. `None` from `result` is an overflow.
    fn results<R: ArrowPrimitiveType>(
        &self,
        totals: &[Digits],
        result: impl Fn(i128, u64) -> Option<R::Native>,
    ) -> Result<ArrayRef> {
        let mut values = Vec::with_capacity(totals.len());
        for total in totals {
            let value = result(total.sum, total.count).filter(|_| total.wraps == 0);
            values.push(value.ok_or_else(|| Error::overflow(self.output))?);
        }
        let valid =
            arrow::buffer::BooleanBuffer::collect_bool(totals.len(), |at| totals[at].count > 0);
        let nulls = valid.has_false().then(|| valid.into());
        Ok(Arc::new(
            PrimitiveArray::<R>::new(values.into(), nulls).with_data_type(self.output.arrow()),
        ))
    }
}

impl<T: ArrowPrimitiveType<Native: Into<i128>>> Function for ExactSum<T> {
    type State = Digits;

    fn adder<'a>(&'a mut self, inputs: &'a [ArrayRef]) -> impl FnMut(&mut Digits, usize) + 'a {
        let values: &[T::Native] = inputs[0].as_primitive::<T>().values();
        move |total, row| {
            total.add(values[row].into());
            total.count += 1;
        }
    }

    fn merge(&mut self, total: &mut Digits, later: &Digits) {
        total.add(later.sum);
        total.wraps += later.wraps;
        total.count += later.count;
    }

    fn finish(&self, totals: Vec<Digits>) -> Result<ArrayRef> {
        match (self.total, self.output) {
            (Total::Mean, _) => {
                let to_double = to_double(self.scale);
                self.results::<Float64Type>(&totals, |sum, count| {
                    Some(to_double(sum) / count as f64)
                })
            }
            (_, Type::Decimal { precision, .. }) => {
                let bound = 10u128.pow(precision.min(Decimal::MAX_PRECISION).into());
                self.results::<Decimal128Type>(&totals, |sum, _| {
                    (sum.unsigned_abs() < bound).then_some(sum)
                })
            }
            _ => self.results::<Int64Type>(&totals, |sum, _| sum.try_into().ok()),
        }
    }
}

/// The sum or mean of doubles.
struct DoubleSum(Total);

impl Function for DoubleSum {
    /// The sum and the count.
    type State = (f64, u64);

    fn adder<'a>(&'a mut self, inputs: &'a [ArrayRef]) -> impl FnMut(&mut Self::State, usize) + 'a {
        let values: &[f64] = inputs[0].as_primitive::<Float64Type>().values();
        move |state, row| self.merge(state, &(values[row], 1))
    }

    fn merge(&mut self, state: &mut Self::State, later: &Self::State) {
        // An empty sum is not 0.0 here: adding that would turn a sum of -0.0 into 0.0.
        match (state.1, later.1) {
            (_, 0) => {}
            (0, _) => *state = *later,
            _ => *state = (state.0 + later.0, state.1 + later.1),
        }
    }

    fn finish(&self, states: Vec<Self::State>) -> Result<ArrayRef> {
        let result = |(sum, count): Self::State| {
            (count > 0).then(|| if self.0 == Total::Mean { sum / count as f64 } else { sum })
        };
        Ok(Arc::new(states.into_iter().map(result).collect::<Float64Array>()))
    }
}

/// The value that stands to every other in the `wanted` order.
pub fn extreme(shape: &Shape, wanted: Ordering) -> Box<dyn Accumulator> {
    fn of<T: ArrowPrimitiveType>(wanted: Ordering, output: Type) -> Box<dyn Accumulator> {
        accumulate(Extreme::<T> { wanted, output, input: PhantomData })
    }
    match shape.output {
        Type::Integer => of::<Int64Type>(wanted, shape.output),
        Type::Double => of::<Float64Type>(wanted, shape.output),
        Type::Date => of::<Date32Type>(wanted, shape.output),
        Type::Decimal { .. } => of::<Decimal128Type>(wanted, shape.output),
        other => accumulate(Pick::new(Some(wanted), other)),
    }
}

/// MIN or MAX of numbers or dates.
struct Extreme<T> {
    wanted: Ordering,
    output: Type,
    input: PhantomData<fn(T)>,
}

impl<T: ArrowPrimitiveType> Function for Extreme<T> {
    type State = Option<T::Native>;

    fn adder<'a>(&'a mut self, inputs: &'a [ArrayRef]) -> impl FnMut(&mut Self::State, usize) + 'a {
        let values: &[T::Native] = inputs[0].as_primitive::<T>().values();
        move |best, row| self.merge(best, &Some(values[row]))
    }

    fn merge(&mut self, best: &mut Self::State, later: &Self::State) {
        let Some(new) = later else { return };
        let is_nan = |value: &T::Native| value.partial_cmp(value).is_none();
        let order = |old| new.partial_cmp(&old).unwrap_or_else(|| is_nan(new).cmp(&is_nan(&old)));
        if best.is_none_or(|old| order(old) == self.wanted) {
            *best = *later;
        }
    }

    fn finish(&self, best: Vec<Self::State>) -> Result<ArrayRef> {
        Ok(Arc::new(
            best.into_iter().collect::<PrimitiveArray<T>>().with_data_type(self.output.arrow()),
        ))
    }
}

/// One value of any type.
pub struct Pick {
    /// How a later value must stand to the picked one to replace it. `None` keeps the first.
    wanted: Option<Ordering>,
    ty: Type,
    heap_bytes: usize,
}

impl Pick {
    pub fn new(wanted: Option<Ordering>, ty: Type) -> Pick {
        Pick { wanted, ty, heap_bytes: 0 }
    }

    fn replaces(&self, order: Ordering) -> bool {
        Some(order) == self.wanted
    }
}

fn heap_bytes(value: &Option<Value>) -> usize {
    value.as_ref().map_or(0, Value::heap_bytes)
}

impl Function for Pick {
    type State = Option<Value>;

    fn adder<'a>(&'a mut self, inputs: &'a [ArrayRef]) -> impl FnMut(&mut Self::State, usize) + 'a {
        let values = &inputs[0];
        let texts = values.as_string_view_opt();
        move |picked, row| {
            let replaces = match (&*picked, texts) {
                (None, _) => true,
                _ if self.wanted.is_none() => false,
                (Some(Value::Text(old)), Some(texts)) => self.replaces(texts.value(row).cmp(old)),
                (Some(old), _) => self.replaces(value_at(values, self.ty, row).cmp(old)),
            };
            if replaces {
                let old = picked.replace(value_at(values, self.ty, row));
                self.heap_bytes =
                    (self.heap_bytes + heap_bytes(picked)).saturating_sub(heap_bytes(&old));
            }
        }
    }

    fn merge(&mut self, picked: &mut Self::State, later: &Self::State) {
        let Some(new) = later else { return };
        if picked.as_ref().is_none_or(|old| self.replaces(new.cmp(old))) {
            picked.clone_from(later);
        }
    }

    fn finish(&self, picked: Vec<Self::State>) -> Result<ArrayRef> {
        Ok(array_of(self.ty, picked.iter().map(|value| value.as_ref().unwrap_or(&Value::Null))))
    }

    fn heap_bytes(&self) -> usize {
        self.heap_bytes
    }
}

/// Combines integers with an operator for which their order does not matter.
pub struct Fold(pub fn(i64, i64) -> i64);

impl Function for Fold {
    type State = Option<i64>;

    fn adder<'a>(&'a mut self, inputs: &'a [ArrayRef]) -> impl FnMut(&mut Self::State, usize) + 'a {
        let values: &[i64] = inputs[0].as_primitive::<Int64Type>().values();
        move |state, row| self.merge(state, &Some(values[row]))
    }

    fn merge(&mut self, state: &mut Self::State, later: &Self::State) {
        *state = state.iter().chain(later).copied().reduce(self.0);
    }

    fn finish(&self, states: Vec<Self::State>) -> Result<ArrayRef> {
        Ok(Arc::new(Int64Array::from(states)))
    }
}
