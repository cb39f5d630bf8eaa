//! Arithmetic and numeric casts. A kernel gives a result and whether it overflowed, for every
//! row; only then is it asked whether such a row was live and not NULL.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, PrimitiveArray, new_null_array};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::datatypes::*;

use super::{Live, Operand};
use crate::error::{Error, Result};
use crate::types::arithmetic::Operator;
use crate::types::{Decimal, Type, to_double};

/// What a kernel's results must come to.
struct Target<'a> {
    ty: Type,
    nulls: Option<NullBuffer>,
    live: Live<'a>,
}

impl Target<'_> {
    fn collect<T: ArrowPrimitiveType>(
        self,
        results: impl Iterator<Item = (T::Native, bool)> + Clone,
    ) -> Result<ArrayRef> {
        let mut any_overflowed = false;
        let note = |(value, overflowed): (T::Native, bool)| {
            any_overflowed |= overflowed;
            value
        };
        let values: Vec<_> = results.clone().map(note).collect();
        let counts = |row| {
            self.nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row))
                && self.live.is_none_or(|live| live.value(row))
        };
        if any_overflowed
            && results.enumerate().any(|(row, (_, overflowed))| overflowed && counts(row))
        {
            return Err(Error::overflow(self.ty));
        }
        let array = PrimitiveArray::<T>::new(values.into(), self.nulls);
        Ok(Arc::new(array.with_data_type(self.ty.arrow())))
    }

    fn binary<T: ArrowPrimitiveType>(
        self,
        [left, right]: &[Operand; 2],
        kernel: impl Fn(T::Native, T::Native) -> (T::Native, bool) + Copy,
    ) -> Result<ArrayRef> {
        let (a, b) = (values::<T>(&left.array), values::<T>(&right.array));
        match (left.constant, right.constant) {
            (true, _) => self.collect::<T>(b.iter().map(|b| kernel(a[0], *b))),
            (_, true) => self.collect::<T>(a.iter().map(|a| kernel(*a, b[0]))),
            _ => self.collect::<T>(a.iter().zip(b).map(|(a, b)| kernel(*a, *b))),
        }
    }

    /// Makes the result NULL where the divisor is zero.
    fn divided_by<T: ArrowPrimitiveType>(mut self, divisor: &Operand, rows: usize) -> Self {
        let divisors = values::<T>(&divisor.array);
        if divisors.iter().any(|value| value.is_zero()) {
            let valid =
                BooleanBuffer::collect_bool(rows, |row| !divisors[divisor.index(row)].is_zero());
            self.nulls = NullBuffer::union(self.nulls.as_ref(), Some(&valid.into()));
        }
        self
    }
}

fn values<T: ArrowPrimitiveType>(array: &ArrayRef) -> &[T::Native] {
    array.as_primitive::<T>().values()
}

pub(super) fn arithmetic(
    op: Operator,
    operands: &[Operand; 2],
    ty: Type,
    live: Live,
) -> Result<ArrayRef> {
    use Operator::*;
    let [left, right] = operands;
    let rows = if left.constant { right.array.len() } else { left.array.len() };
    if operands.iter().any(|operand| operand.array.null_count() == operand.array.len()) {
        return Ok(new_null_array(&ty.arrow(), rows));
    }
    let target =
        Target { ty, nulls: NullBuffer::union(left.array.nulls(), right.array.nulls()), live };
    macro_rules! kernel {
        ($arrow:ty, $kernel:expr) => {
            match op {
                Divide | Remainder => target.divided_by::<$arrow>(right, rows),
                _ => target,
            }
            .binary::<$arrow>(operands, $kernel)
        };
    }
    let bound = 10u128.pow(Decimal::MAX_PRECISION.into());
    let fit =
        |(value, overflowed): (i128, bool)| (value, overflowed || value.unsigned_abs() >= bound);
    match (ty, op) {
        (Type::Integer, Add) => kernel!(Int64Type, i64::overflowing_add),
        (Type::Integer, Subtract) => kernel!(Int64Type, i64::overflowing_sub),
        (Type::Integer, Multiply) => kernel!(Int64Type, i64::overflowing_mul),
        (Type::Integer, Divide) => {
            kernel!(Int64Type, |a, b| if b == 0 { (0, false) } else { a.overflowing_div(b) })
        }
        (Type::Integer, Remainder) => {
            kernel!(Int64Type, |a, b| (a.checked_rem(b).unwrap_or(0), false))
        }
        (Type::Double, Add) => kernel!(Float64Type, |a, b| (a + b, false)),
        (Type::Double, Subtract) => kernel!(Float64Type, |a, b| (a - b, false)),
        (Type::Double, Multiply) => kernel!(Float64Type, |a, b| (a * b, false)),
        (Type::Double, Divide) => kernel!(Float64Type, |a, b| (a / b, false)),
        (Type::Double, Remainder) => kernel!(Float64Type, |a, b| (a % b, false)),
        (Type::Decimal { .. }, Add) => kernel!(Decimal128Type, |a, b| fit(a.overflowing_add(b))),
        (Type::Decimal { .. }, Subtract) => {
            kernel!(Decimal128Type, |a, b| fit(a.overflowing_sub(b)))
        }
        (Type::Decimal { .. }, Multiply) => kernel!(Decimal128Type, |a, b| fit(multiply(a, b))),
        (Type::Decimal { .. }, Remainder) => {
            kernel!(Decimal128Type, |a, b| (a.checked_rem(b).unwrap_or(0), false))
        }
        _ => Err(Error::internal(format!("no operator {} for {ty}", op.symbol()))),
    }
}

/// Most mantissas fit 64 bits, and then their product needs no check.
fn multiply(a: i128, b: i128) -> (i128, bool) {
    match (i64::try_from(a), i64::try_from(b)) {
        (Ok(a), Ok(b)) => (i128::from(a) * i128::from(b), false),
        _ => a.overflowing_mul(b),
    }
}

/// The cast of an array, if it is one of the common ones, which have kernels.
pub(super) fn cast(array: &ArrayRef, from: Type, to: Type, live: Live) -> Option<Result<ArrayRef>> {
    let target = Target { ty: to, nulls: array.nulls().cloned(), live };
    let widen = |more: u8, precision: u8| {
        let (factor, bound) = (10i128.pow(more.into()), 10u128.pow(precision.into()));
        move |mantissa: i128| {
            let (value, overflowed) = multiply(mantissa, factor);
            (value, overflowed || value.unsigned_abs() >= bound)
        }
    };
    let integers = || values::<Int64Type>(array).iter();
    let mantissas = || values::<Decimal128Type>(array).iter().copied();
    Some(match (from, to) {
        _ if from == to => Ok(array.clone()),
        (Type::Null, _) => Ok(new_null_array(&to.arrow(), array.len())),
        (Type::Integer, Type::Double) => {
            target.collect::<Float64Type>(integers().map(|v| (*v as f64, false)))
        }
        (Type::Integer, Type::Decimal { precision, scale }) => target.collect::<Decimal128Type>(
            integers().map(|v| i128::from(*v)).map(widen(scale, precision)),
        ),
        (Type::Decimal { scale: old, .. }, Type::Decimal { precision, scale }) if old <= scale => {
            target.collect::<Decimal128Type>(mantissas().map(widen(scale - old, precision)))
        }
        (Type::Decimal { scale, .. }, Type::Double) => {
            target.collect::<Float64Type>(mantissas().map(to_double(scale)).map(|v| (v, false)))
        }
        _ => return None,
    })
}
