//! Arithmetic on two numbers of one kind.

use crate::error::{Error, Result};
use crate::types::arithmetic::Operator::{self, *};
use crate::types::{Type, Value};

pub(super) fn compute(op: Operator, left: &Value, right: &Value, ty: Type) -> Result<Value> {
    match (left, right) {
        (Value::Null, _) | (_, Value::Null) => Ok(Value::Null),
        _ if matches!(op, Divide | Remainder) && is_zero(right) => Ok(Value::Null),
        (Value::Integer(a), Value::Integer(b)) => {
            Value::exact(exact(op, (*a).into(), (*b).into()), ty)
        }
        (Value::Decimal(a), Value::Decimal(b)) => {
            Value::exact(exact(op, a.mantissa(), b.mantissa()), ty)
        }
        (Value::Double(a), Value::Double(b)) => Ok(Value::Double(op.on_floats(*a, *b))),
        _ => Err(Error::internal(format!("{left:?} {} {right:?}", op.symbol()))),
    }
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
