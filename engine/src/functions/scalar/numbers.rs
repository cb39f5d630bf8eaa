//! Functions that keep a number exact.

use super::{Batch, OnNull, Row, Scalar, has_null, is_below};
use crate::doubt::{Doubt, Hazard, looks_rounded};
use crate::error::{Error, Result};
use crate::functions::Exception::{Chooses, Holds, If, Jumps, JumpsAt};
use crate::functions::Parameter::{self, Alike, Count, Number};
use crate::functions::{Argument, Exception, Fails, Portable, Returns, Signature};
use crate::types::{Decimal, Type, Value, divide_rounding, power_of_ten};

const SAME_TYPE: &[Signature] = &[Signature::returning(&[Number], Returns::First)];
const WHOLE: Signature = Signature::returning(&[Number], Returns::Sized(rounded_type));
const TO_DIGITS: &[Signature] =
    &[WHOLE, Signature::returning(&[Number, Count], Returns::Sized(rounded_type))];
const TWO_INTEGERS: &[Signature] = &[Signature::new(&[Parameter::INTEGER; 2], Type::Integer)];
const SEVERAL: &[Signature] = &[Signature::returning(&[Alike], Returns::First).repeating()];

/// The least integer has no opposite.
const ON_INTEGERS: Fails = Fails::If(|_, ty| ty == Type::Integer);
/// Rounding up can need one more digit.
const ON_EXACT_NUMBERS: Fails = Fails::If(|_, ty| ty != Type::Double);

/// PostgreSQL takes an integer as a float here.
const THROUGH_FLOAT: Exception =
    If(|args| matches!(args[0], Value::Integer(n) if n.unsigned_abs() > 1 << 53), Doubt::OwnWay);
const TO_WHOLE: Portable =
    Portable::Except(&[JumpsAt(0.0), Holds(Hazard::LooseInteger), THROUGH_FLOAT]);
const OF_SEVERAL: Portable = Portable::Except(&[Chooses, If(has_null, Doubt::NullArgument)]);

pub static ALL: &[&Scalar] = &[
    &Scalar {
        names: &["ABS"],
        summary: "The number without its sign",
        signatures: SAME_TYPE,
        on_null: OnNull::Null,
        can_fail: ON_INTEGERS,
        portable: Portable::Always,
        row: |row| on_number(row, f64::abs, |n| Decimal::new(n.mantissa().abs(), n.scale())),
        batch: Batch::ByRow,
    },
    &Scalar {
        names: &["SIGN"],
        summary: "-1, 0 or 1",
        signatures: &[WHOLE],
        on_null: OnNull::Null,
        can_fail: Fails::Never,
        portable: Portable::Except(&[
            Jumps,
            Holds(Hazard::LooseInteger),
            If(|args| matches!(args[0], Value::Double(x) if x.is_nan()), Doubt::OwnWay),
        ]),
        row: |row| {
            let of_float = |x: f64| if x == 0.0 { 0.0 } else { x.signum() };
            on_number(row, of_float, |n| Decimal::new(n.mantissa().signum(), 0))
        },
        batch: Batch::ByRow,
    },
    &Scalar {
        names: &["FLOOR"],
        summary: "The nearest whole number that is not greater",
        signatures: &[WHOLE],
        on_null: OnNull::Null,
        can_fail: ON_EXACT_NUMBERS,
        portable: TO_WHOLE,
        row: |row| on_number(row, f64::floor, |n| Decimal::new(floor(n.mantissa(), n), 0)),
        batch: Batch::ByRow,
    },
    &Scalar {
        names: &["CEIL", "CEILING"],
        summary: "The nearest whole number that is not less",
        signatures: &[WHOLE],
        on_null: OnNull::Null,
        can_fail: ON_EXACT_NUMBERS,
        portable: TO_WHOLE,
        row: |row| on_number(row, f64::ceil, |n| Decimal::new(-floor(-n.mantissa(), n), 0)),
        batch: Batch::ByRow,
    },
    &Scalar {
        names: &["ROUND"],
        summary: "Rounded to that many decimals, or none, with halves away from zero",
        signatures: TO_DIGITS,
        on_null: OnNull::Null,
        can_fail: ON_EXACT_NUMBERS,
        portable: Portable::Except(&[
            JumpsAt(0.5),
            Holds(Hazard::LooseInteger),
            If(|args| is_half_way(args) && is_float(args), Doubt::CastRounding),
            If(|args| is_half_way(args) && is_inexact_as_float(args), Doubt::ExactFraction),
            If(|args| is_below(args, 1, 0), Doubt::PostgresWay),
            If(is_large_without_digits, Doubt::OwnWay),
            // SQLite gives a float.
            If(
                |args| matches!(args[0], Value::Integer(n) if n.abs_diff(0) > 1 << 53),
                Doubt::NativeTypes,
            ),
        ]),
        row: |row| to_digits(row, f64::round, divide_rounding),
        batch: Batch::ByRow,
    },
    &Scalar {
        names: &["TRUNC"],
        summary: "Cut off after that many decimals, or none",
        signatures: TO_DIGITS,
        on_null: OnNull::Null,
        can_fail: ON_EXACT_NUMBERS,
        portable: Portable::Except(&[
            JumpsAt(0.0),
            Holds(Hazard::LooseInteger),
            THROUGH_FLOAT,
            If(|args| args.len() > 1 && is_inexact_as_float(args), Doubt::PostgresWay),
            If(|args| is_below(args, 1, 0), Doubt::PostgresWay),
        ]),
        row: |row| to_digits(row, f64::trunc, |digits, step| digits / step),
        batch: Batch::ByRow,
    },
    &Scalar {
        names: &["GCD"],
        summary: "The greatest common divisor",
        signatures: TWO_INTEGERS,
        on_null: OnNull::Null,
        can_fail: Fails::Sometimes,
        portable: Portable::Always,
        row: |row| integer(gcd(row.integer(0)?, row.integer(1)?)),
        batch: Batch::ByRow,
    },
    &Scalar {
        names: &["LCM"],
        summary: "The least common multiple",
        signatures: TWO_INTEGERS,
        on_null: OnNull::Null,
        can_fail: Fails::Sometimes,
        portable: Portable::Always,
        row: |row| {
            let (a, b) = (row.integer(0)?, row.integer(1)?);
            integer((i128::from(a) * i128::from(b)).abs() / gcd(a, b).max(1))
        },
        batch: Batch::ByRow,
    },
    &Scalar {
        names: &["FACTORIAL"],
        summary: "The product of the integers up to it",
        signatures: &[Signature::new(&[Count], Type::Integer)],
        on_null: OnNull::Null,
        can_fail: Fails::Sometimes,
        portable: Portable::Except(&[Holds(Hazard::LooseInteger)]),
        row: |row| match row.integer(0)? {
            ..0 => Err(Error::data("factorial of a negative number")),
            last => integer((1..=last.min(21).into()).product()),
        },
        batch: Batch::ByRow,
    },
    &Scalar {
        names: &["GREATEST"],
        summary: "The greatest argument that is not NULL",
        signatures: SEVERAL,
        on_null: OnNull::Called,
        can_fail: Fails::Never,
        portable: OF_SEVERAL,
        row: |row| Ok(present(row).rev().max().cloned().into()),
        batch: Batch::ByRow,
    },
    &Scalar {
        names: &["LEAST"],
        summary: "The least argument that is not NULL",
        signatures: SEVERAL,
        on_null: OnNull::Called,
        can_fail: Fails::Never,
        portable: OF_SEVERAL,
        row: |row| Ok(present(row).min().cloned().into()),
        batch: Batch::ByRow,
    },
];

pub static NEGATE: Scalar = Scalar {
    names: &["-"],
    summary: "The number with the other sign",
    signatures: SAME_TYPE,
    on_null: OnNull::Null,
    can_fail: ON_INTEGERS,
    portable: Portable::Always,
    row: |row| on_number(row, |x| -x, |n| Decimal::new(-n.mantissa(), n.scale())),
    batch: Batch::ByRow,
};

/// Some engines take the operands of a bit operator as unsigned.
pub const ON_BITS: Portable = Portable::Except(&[If(
    |args| (0..args.len()).any(|at| is_below(args, at, 0)),
    Doubt::SignedBits,
)]);

pub static BIT_AND: Scalar = Scalar {
    names: &["&"],
    summary: "The bits that both have",
    signatures: TWO_INTEGERS,
    on_null: OnNull::Null,
    can_fail: Fails::Never,
    portable: ON_BITS,
    row: |row| Ok((row.integer(0)? & row.integer(1)?).into()),
    batch: Batch::ByRow,
};

pub static BIT_OR: Scalar = Scalar {
    names: &["|"],
    summary: "The bits that either has",
    signatures: TWO_INTEGERS,
    on_null: OnNull::Null,
    can_fail: Fails::Never,
    portable: ON_BITS,
    row: |row| Ok((row.integer(0)? | row.integer(1)?).into()),
    batch: Batch::ByRow,
};

fn present<'a>(row: Row<'a>) -> impl DoubleEndedIterator<Item = &'a Value> {
    row.args.iter().filter(|value| !value.is_null())
}

fn integer(value: i128) -> Result<Value> {
    i64::try_from(value).map(Value::Integer).map_err(|_| Error::overflow(Type::Integer))
}

fn gcd(a: i64, b: i64) -> i128 {
    let (mut a, mut b) = (a.unsigned_abs(), b.unsigned_abs());
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a.into()
}

/// The whole part, rounded down, of a number with these digits and the scale of `like`.
fn floor(digits: i128, like: Decimal) -> i128 {
    digits.div_euclid(power_of_ten(like.scale()))
}

fn on_number(
    row: Row,
    float: impl Fn(f64) -> f64,
    exact: impl Fn(Decimal) -> Decimal,
) -> Result<Value> {
    let number = match row.args[0] {
        Value::Integer(value) => Decimal::new(value.into(), 0),
        Value::Decimal(value) => value,
        _ => return Ok(float(row.double(0)?).into()),
    };
    Value::Decimal(exact(number)).cast(row.ty)
}

/// Keeps the decimals that the second argument asks for. `divide` drops the others.
fn to_digits(row: Row, whole: fn(f64) -> f64, divide: fn(i128, i128) -> i128) -> Result<Value> {
    let digits = row.optional(1, Row::integer)?.unwrap_or(0);
    let of_float = |value: f64| {
        let unit = 10f64.powi(digits.clamp(-308, 308) as i32);
        Some(whole(value * unit) / unit).filter(|kept| kept.is_finite()).unwrap_or(value)
    };
    on_number(row, of_float, |exact| match i64::from(exact.scale()).saturating_sub(digits) {
        ..=0 => exact,
        39.. => Decimal::new(0, 0),
        dropped => {
            let step = power_of_ten(dropped as u8);
            Decimal::new(divide(exact.mantissa(), step) * step, exact.scale())
        }
    })
}

/// A decimal keeps the digits that a constant second argument asks for, and gains one for a carry.
fn rounded_type(args: &[Argument]) -> Type {
    let Type::Decimal { precision, scale } = args[0].ty else { return args[0].ty };
    let kept = match args.get(1).map(|digits| digits.constant) {
        Some(Some(Value::Integer(digits))) => (*digits).clamp(0, scale.into()) as u8,
        Some(_) => scale,
        None => 0,
    };
    Type::decimal(precision - scale + 1 + kept, kept)
}

fn first_as_float(args: &[Value]) -> f64 {
    args[0].as_float().unwrap_or(f64::NAN)
}

fn is_float(args: &[Value]) -> bool {
    matches!(args[0], Value::Double(_))
}

fn is_inexact_as_float(args: &[Value]) -> bool {
    !matches!(args[0], Value::Integer(_)) && looks_rounded(first_as_float(args))
}

/// Whether the first decimal to be dropped is a 5, and the last.
fn is_half_way(args: &[Value]) -> bool {
    let digits = if let Some(Value::Integer(digits)) = args.get(1) { *digits } else { 0 };
    let shifted = first_as_float(args) * 10f64.powi(digits.clamp(-308, 308) as i32);
    (shifted.abs().fract() - 0.5).abs() < 1e-6
}

fn is_large_without_digits(args: &[Value]) -> bool {
    matches!(args, [Value::Integer(n)] if n.unsigned_abs() > 1 << 53)
}
