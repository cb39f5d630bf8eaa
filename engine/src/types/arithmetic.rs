//! Arithmetic on two values, for the optimizing engine. The reference interpreter has its own.

use super::{Decimal, Type, Value};
use crate::error::{Error, Result};

/// An arithmetic operator.
///
/// Both operands are integers, both are doubles, or both are decimals. Decimals have the result's
/// scale, except under `Multiply`, where their scales add up to it. They are never divided: the
/// binder makes doubles of them first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    /// Truncates integers. NULL for a zero divisor.
    Divide,
    /// Has the dividend's sign. NULL for a zero divisor.
    Remainder,
}

impl Operator {
    pub fn symbol(self) -> &'static str {
        match self {
            Operator::Add => "+",
            Operator::Subtract => "-",
            Operator::Multiply => "*",
            Operator::Divide => "/",
            Operator::Remainder => "%",
        }
    }

    pub fn on_floats(self, a: f64, b: f64) -> f64 {
        match self {
            Operator::Add => a + b,
            Operator::Subtract => a - b,
            Operator::Multiply => a * b,
            Operator::Divide => a / b,
            Operator::Remainder => a % b,
        }
    }

    /// Computes `left op right`, which has the type `ty`.
    pub fn apply(self, left: &Value, right: &Value, ty: Type) -> Result<Value> {
        let exact = |a: i128, b: i128| match self {
            Operator::Add => a.checked_add(b),
            Operator::Subtract => a.checked_sub(b),
            Operator::Multiply => a.checked_mul(b),
            Operator::Divide => a.checked_div(b),
            Operator::Remainder => a.checked_rem(b),
        };
        let divides = matches!(self, Operator::Divide | Operator::Remainder);
        let result = match (left, right) {
            (Value::Null, _) | (_, Value::Null) => Some(Value::Null),
            (_, Value::Integer(0) | Value::Double(0.0)) if divides => Some(Value::Null),
            (_, Value::Decimal(b)) if divides && b.mantissa() == 0 => Some(Value::Null),
            (Value::Integer(a), Value::Integer(b)) => exact((*a).into(), (*b).into())
                .and_then(|result| result.try_into().ok())
                .map(Value::Integer),
            (Value::Decimal(a), Value::Decimal(b)) => exact(a.mantissa(), b.mantissa())
                .map(|mantissa| Decimal::new(mantissa, ty.digits().map_or(0, |digits| digits.1)))
                .filter(|result| result.fits(Decimal::MAX_PRECISION))
                .map(Value::Decimal),
            (Value::Double(a), Value::Double(b)) => Some(Value::Double(self.on_floats(*a, *b))),
            _ => return Err(Error::internal(format!("{left:?} {} {right:?}", self.symbol()))),
        };
        result.ok_or_else(|| Error::overflow(ty))
    }
}
