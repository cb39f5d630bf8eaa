//! The aggregate functions.

use std::cmp::Ordering;
use std::marker::PhantomData;
use std::sync::Arc;

use arrow::array::*;
use arrow::datatypes::Float64Type;

use super::accumulator::Function;
use crate::error::{Error, Result};
use crate::exec::scalar::to_double;
use crate::plan::{Aggregate, AggregateCall};
use crate::types::arrays::{array_of, value_at};
use crate::types::{Decimal, Type, Value};

pub struct Count;

impl Function for Count {
    type State = i64;

    fn adder<'a>(&'a mut self, _: &'a ArrayRef) -> impl FnMut(&mut i64, usize) + 'a {
        |count, _| *count += 1
    }

    fn merge(&self, count: &mut i64, later: &i64) {
        *count += later;
    }

    fn finish(&self, counts: Vec<i64>) -> Result<ArrayRef> {
        Ok(Arc::new(Int64Array::from(counts)))
    }
}

/// SUM and AVG of integers and decimals.
pub struct ExactSum<T> {
    function: Aggregate,
    scale: u8,
    output: Type,
    input: PhantomData<fn(T)>,
}

/// The number `sum + wraps * 2^128`, so that only the total has to fit.
#[derive(Clone, Default)]
pub struct Total {
    sum: i128,
    wraps: i64,
    count: u64,
}

impl Total {
    fn add(&mut self, value: i128) {
        let wrapped;
        (self.sum, wrapped) = self.sum.overflowing_add(value);
        if wrapped {
            self.wraps += value.signum() as i64;
        }
    }
}

impl<T> ExactSum<T> {
    pub fn new(call: &AggregateCall, scale: u8) -> Self {
        ExactSum { function: call.function, scale, output: call.output.ty, input: PhantomData }
    }

    /// The result for each group, given its sum and count. `None` from `result` is an overflow.
    fn results<R: ArrowPrimitiveType>(
        &self,
        totals: &[Total],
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
    type State = Total;

    fn adder<'a>(&'a mut self, values: &'a ArrayRef) -> impl FnMut(&mut Total, usize) + 'a {
        let values: &[T::Native] = values.as_primitive::<T>().values();
        move |total, row| {
            total.add(values[row].into());
            total.count += 1;
        }
    }

    fn merge(&self, total: &mut Total, later: &Total) {
        total.add(later.sum);
        total.wraps += later.wraps;
        total.count += later.count;
    }

    fn finish(&self, totals: Vec<Total>) -> Result<ArrayRef> {
        use arrow::datatypes::{Decimal128Type, Int64Type};
        match (self.function, self.output) {
            (Aggregate::Avg, _) => {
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

/// SUM or AVG of doubles.
pub struct DoubleSum(pub Aggregate);

impl Function for DoubleSum {
    /// The sum and the count.
    type State = (f64, u64);

    fn adder<'a>(&'a mut self, values: &'a ArrayRef) -> impl FnMut(&mut Self::State, usize) + 'a {
        let values: &[f64] = values.as_primitive::<Float64Type>().values();
        move |state, row| self.merge(state, &(values[row], 1))
    }

    fn merge(&self, state: &mut Self::State, later: &Self::State) {
        // An empty sum is not 0.0 here: adding that would turn a sum of -0.0 into 0.0.
        match (state.1, later.1) {
            (_, 0) => {}
            (0, _) => *state = *later,
            _ => *state = (state.0 + later.0, state.1 + later.1),
        }
    }

    fn finish(&self, states: Vec<Self::State>) -> Result<ArrayRef> {
        let result = |(sum, count): Self::State| {
            (count > 0).then(|| if self.0 == Aggregate::Avg { sum / count as f64 } else { sum })
        };
        Ok(Arc::new(states.into_iter().map(result).collect::<Float64Array>()))
    }
}

/// The order in which a new value must stand to the old one to replace it, under MIN or MAX.
fn wanted(function: Aggregate) -> Ordering {
    if function == Aggregate::Min { Ordering::Less } else { Ordering::Greater }
}

/// MIN or MAX of numbers or dates.
pub struct Extreme<T> {
    wanted: Ordering,
    output: Type,
    input: PhantomData<fn(T)>,
}

impl<T> Extreme<T> {
    pub fn new(call: &AggregateCall) -> Self {
        Extreme { wanted: wanted(call.function), output: call.output.ty, input: PhantomData }
    }
}

impl<T: ArrowPrimitiveType> Function for Extreme<T> {
    type State = Option<T::Native>;

    fn adder<'a>(&'a mut self, values: &'a ArrayRef) -> impl FnMut(&mut Self::State, usize) + 'a {
        let values: &[T::Native] = values.as_primitive::<T>().values();
        move |best, row| self.merge(best, &Some(values[row]))
    }

    fn merge(&self, best: &mut Self::State, later: &Self::State) {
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

/// FIRST, and MIN or MAX of any type.
pub struct Pick {
    function: Aggregate,
    ty: Type,
    heap_bytes: usize,
}

impl Pick {
    pub fn new(function: Aggregate, ty: Type) -> Pick {
        Pick { function, ty, heap_bytes: 0 }
    }

    fn replaces(&self, order: Ordering) -> bool {
        self.function != Aggregate::First && order == wanted(self.function)
    }
}

fn heap_bytes(value: &Option<Value>) -> usize {
    match value {
        Some(Value::Text(text)) => 32 + text.len(),
        Some(Value::Binary(bytes)) => 32 + bytes.len(),
        _ => 0,
    }
}

impl Function for Pick {
    type State = Option<Value>;

    fn adder<'a>(&'a mut self, values: &'a ArrayRef) -> impl FnMut(&mut Self::State, usize) + 'a {
        let texts = values.as_string_view_opt();
        move |picked, row| {
            let replaces = match (&*picked, texts) {
                (None, _) => true,
                _ if self.function == Aggregate::First => false,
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

    fn merge(&self, picked: &mut Self::State, later: &Self::State) {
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
