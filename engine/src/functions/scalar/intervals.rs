//! The operators that take or give an interval.

use super::{Batch, OnNull, Row, Scalar};
use crate::doubt::{Doubt, Hazard};
use crate::error::{Error, Result};
use crate::functions::Exception::{Every, Holds, If};
use crate::functions::Parameter::{self, Of, Word};
use crate::functions::{Fails, Portable, Signature};
use crate::types::{Decimal, Type, Value};

const INTERVAL: Parameter = Of(Type::Interval);

/// An operator on two numbers of microseconds, or on one and a factor.
const fn operator(
    names: &'static [&'static str],
    signatures: &'static [Signature],
    row: fn(Row) -> Result<Value>,
) -> Scalar {
    Scalar {
        names,
        summary: "An interval",
        signatures,
        on_null: OnNull::Null,
        can_fail: Fails::Sometimes,
        // An engine may count nanoseconds in 64 bits, or days in 32.
        portable: Portable::Except(
            const { &[Every(Doubt::Intervals), If(is_vast, Doubt::OwnWay)] },
        ),
        row,
        batch: Batch::ByRow,
    }
}

pub static PLUS: Scalar = operator(
    &["an interval plus an interval"],
    &[Signature::new(&[INTERVAL; 2], Type::Interval)],
    |row| combined(row, i64::checked_add),
);

pub static MINUS: Scalar = operator(
    &["the difference of two timestamps or intervals"],
    &[
        Signature::new(&[Of(Type::Timestamp); 2], Type::Interval),
        Signature::new(&[INTERVAL; 2], Type::Interval),
    ],
    |row| combined(row, i64::checked_sub),
);

pub static TIMES: Scalar = operator(
    &["an interval times an integer"],
    &[Signature::new(&[INTERVAL, Parameter::INTEGER], Type::Interval)],
    |row| combined(row, i64::checked_mul),
);

pub static SECONDS: Scalar = Scalar {
    names: &["EXTRACT from an interval"],
    summary: "Its length in seconds",
    signatures: &[Signature::new(
        &[Word(&["epoch"]), INTERVAL],
        Type::Decimal { precision: 19, scale: 6 },
    )],
    on_null: OnNull::Null,
    can_fail: Fails::Never,
    portable: Portable::Except(&[
        Every(Doubt::IntervalLength),
        Holds(Hazard::LooseInteger),
        If(|args| number(&args[1]) % 1_000_000 != 0, Doubt::PostgresWay),
    ]),
    row: |row| Ok(Value::Decimal(Decimal::new(number(&row.args[1]).into(), 6))),
    batch: Batch::ByRow,
};

fn number(value: &Value) -> i64 {
    match value {
        Value::Interval(number) | Value::Timestamp(number) | Value::Integer(number) => *number,
        _ => 0,
    }
}

fn combined(row: Row, combine: fn(i64, i64) -> Option<i64>) -> Result<Value> {
    let micros = combine(number(&row.args[0]), number(&row.args[1]));
    micros.map(Value::Interval).ok_or_else(|| Error::overflow(row.ty))
}

fn is_vast(args: &[Value]) -> bool {
    let factor = if let Value::Integer(factor) = args[1] { factor } else { 1 };
    let most = i64::MAX / 2000;
    factor.unsigned_abs() > 1 << 30
        || args.iter().any(|arg| number(arg).saturating_mul(factor).saturating_abs() > most)
}
