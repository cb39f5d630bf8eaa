//! Arithmetic on two numbers of one kind.

use super::doubt::{Doubt, Doubts, are_near, looks_rounded};
use crate::error::{Error, Result};
use crate::types::arithmetic::Operator::{self, *};
use crate::types::{Decimal, Type, Value};

pub(super) fn compute(
    op: Operator,
    left: &Value,
    right: &Value,
    ty: Type,
    doubts: &mut Doubts,
) -> Result<Value> {
    if matches!(op, Divide | Remainder) && is_zero(right) {
        doubts.note(Doubt::DivisionByZero, true);
        return Ok(Value::Null);
    }
    let result = match (left, right) {
        (Value::Null, _) | (_, Value::Null) => return Ok(Value::Null),
        (Value::Integer(a), Value::Integer(b)) => {
            doubts.note(Doubt::IntegerDivision, op == Divide);
            exact_value(exact(op, (*a).into(), (*b).into()), ty)
        }
        (Value::Decimal(a), Value::Decimal(b)) => {
            exact_value(exact(op, a.mantissa(), b.mantissa()), ty)
        }
        (Value::Double(a), Value::Double(b)) => Ok(Value::Double(float(op, *a, *b, doubts))),
        _ => Err(Error::internal(format!("{left:?} {} {right:?}", op.symbol()))),
    };
    doubts.computed(&result);
    result
}

fn is_zero(value: &Value) -> bool {
    match value {
        Value::Integer(value) => *value == 0,
        Value::Double(value) => *value == 0.0,
        Value::Decimal(value) => value.mantissa() == 0,
        _ => false,
    }
}

fn exact(op: Operator, a: i128, b: i128) -> Option<i128> {
    match op {
        Add => a.checked_add(b),
        Subtract => a.checked_sub(b),
        Multiply => a.checked_mul(b),
        Divide => a.checked_div(b),
        Remainder => a.checked_rem(b),
    }
}

/// The integer or decimal of type `ty` with those digits, or an overflow.
pub(super) fn exact_value(digits: Option<i128>, ty: Type) -> Result<Value> {
    let value = digits.and_then(|digits| match ty {
        Type::Decimal { scale, .. } => (digits.unsigned_abs() < 10u128.pow(38))
            .then(|| Value::Decimal(Decimal::new(digits, scale))),
        _ => i64::try_from(digits).ok().map(Value::Integer),
    });
    value.ok_or_else(|| Error::overflow(ty))
}

fn float(op: Operator, a: f64, b: f64, doubts: &mut Doubts) -> f64 {
    doubts.rounded_twice |= looks_rounded(a) || looks_rounded(b);
    // Where the operands cancel, nothing but their errors is left.
    let magnifies = match op {
        Add => are_near(a, -b),
        Subtract => are_near(a, b),
        Multiply | Divide => false,
        Remainder => true,
    };
    doubts.note(Doubt::FloatRounding, magnifies && doubts.rounded_twice);
    match op {
        Add => a + b,
        Subtract => a - b,
        Multiply => a * b,
        Divide => a / b,
        Remainder => a % b,
    }
}
