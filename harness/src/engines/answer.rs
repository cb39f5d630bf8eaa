//! What a statement returns.

use chrono::{DateTime, NaiveDateTime, NaiveTime, Timelike};
use recount_engine::{Decimal, Type, Value};

use super::Failure;

/// The most that another engine's answer may hold. `drivers/protocol.py` has the same limits.
pub(super) const MOST_VALUES: usize = 10_000_000;
pub(super) const MOST_BYTES: usize = 128 << 20;

pub(super) fn past_the_limit() -> String {
    format!("past the limit of {MOST_VALUES} values or {} MiB", MOST_BYTES >> 20)
}

/// Collects an answer's rows, within those limits.
#[derive(Default)]
pub(super) struct Rows {
    rows: Vec<Vec<Value>>,
    bytes: usize,
}

impl Rows {
    pub fn push(&mut self, row: Vec<Value>) -> Result<(), Failure> {
        let length = |value: &Value| match value {
            Value::Text(text) => text.len(),
            Value::Binary(bytes) => bytes.len(),
            _ => 0,
        };
        self.bytes += row.iter().map(length).sum::<usize>();
        if self.bytes > MOST_BYTES || self.rows.len() * row.len() >= MOST_VALUES {
            return Err(Failure::refused(format!("the answer is {}", past_the_limit())));
        }
        self.rows.push(row);
        Ok(())
    }
}

impl From<Rows> for Answer {
    fn from(collected: Rows) -> Self {
        Self::from_rows(collected.rows)
    }
}

/// The rows of a query, or the outcome of another statement.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Answer {
    /// The columns' names. Empty if the engine does not tell.
    pub names: Vec<String>,
    /// The rows, in the engine's order.
    pub rows: Vec<Vec<Value>>,
    /// How many rows a statement changed, if the engine tells.
    pub changed: Option<u64>,
    /// The engine gave strings only, so each value is `Text` or `Null` whatever its type.
    pub(crate) untyped: bool,
}

impl Answer {
    /// Rows of typed values.
    pub fn from_rows(rows: Vec<Vec<Value>>) -> Self {
        Self { rows, ..Self::default() }
    }

    /// Rows as sqllogictest prints them, with `NULL` and `(empty)`.
    pub fn from_text(rows: Vec<Vec<String>>) -> Self {
        let row = |row: Vec<String>| row.iter().map(|text| unprinted(text)).collect();
        Self { rows: rows.into_iter().map(row).collect(), untyped: true, ..Self::default() }
    }

    /// What an untyped answer holds for this value, since it cannot tell NULL from `'NULL'`.
    pub(crate) fn as_if_printed(value: &Value) -> Value {
        match value {
            Value::Text(text) => unprinted(text),
            _ => value.clone(),
        }
    }

    /// Reads an untyped answer's strings, and any answer's times, as the types that its columns
    /// should have. What is no such value stays, and so compares unequal.
    pub(crate) fn read_as(&mut self, types: &[Type]) {
        for row in &mut self.rows {
            for (value, ty) in row.iter_mut().zip(types) {
                let is_time = matches!(ty, Type::Time | Type::Timestamp | Type::TimestampNanos);
                if let (Value::Text(text), true) = (&*value, self.untyped || is_time)
                    && let Some(typed) = parse_as(text, ty)
                {
                    *value = typed;
                }
                if let Some(converted) = in_unit_of(value, ty) {
                    *value = converted;
                }
            }
        }
    }
}

fn unprinted(text: &str) -> Value {
    match text {
        "NULL" => Value::Null,
        "(empty)" => Value::Text("".into()),
        _ => Value::Text(text.into()),
    }
}

/// An engine's text for a value of this type, as that value.
pub(super) fn parse_as(text: &str, ty: &Type) -> Option<Value> {
    match ty {
        Type::Text => None,
        Type::Date => parse_date(text),
        Type::Time => parse_time(text),
        Type::Timestamp | Type::TimestampNanos => parse_timestamp(text),
        Type::Binary => parse_bytes(text),
        Type::Double => text.parse().map(Value::Double).ok(),
        _ => parse_number(text).or_else(|| parse_boolean(text)),
    }
}

fn in_unit_of(value: &Value, ty: &Type) -> Option<Value> {
    match (value, ty) {
        (Value::Timestamp(micros), Type::TimestampNanos) => {
            micros.checked_mul(1000).map(Value::TimestampNanos)
        }
        (Value::TimestampNanos(nanos), Type::Timestamp) if nanos % 1000 == 0 => {
            Some(Value::Timestamp(nanos / 1000))
        }
        _ => None,
    }
}

/// The first of an integer, a decimal and a double that can hold the text.
pub(crate) fn parse_number(text: &str) -> Option<Value> {
    let integer = text.parse().map(Value::Integer).ok();
    integer.or_else(|| parse_decimal(text)).or_else(|| text.parse().map(Value::Double).ok())
}

fn parse_decimal(text: &str) -> Option<Value> {
    const MAX_DIGITS: u8 = 38;
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let mantissa: i128 = format!("{whole}{fraction}").parse().ok()?;
    let scale = u8::try_from(fraction.len()).ok()?;
    let fits = scale <= MAX_DIGITS && mantissa.unsigned_abs() < 10u128.pow(MAX_DIGITS.into());
    fits.then(|| Value::Decimal(Decimal::new(mantissa, scale)))
}

pub(crate) fn parse_boolean(text: &str) -> Option<Value> {
    match text {
        "t" | "true" | "True" | "TRUE" => Some(Value::Boolean(true)),
        "f" | "false" | "False" | "FALSE" => Some(Value::Boolean(false)),
        _ => None,
    }
}

fn parse_date(text: &str) -> Option<Value> {
    let date: chrono::NaiveDate = text.parse().ok()?;
    Some(Value::Date(date.to_epoch_days()))
}

fn parse_time(text: &str) -> Option<Value> {
    let time: NaiveTime = text.parse().ok()?;
    let seconds = i64::from(time.num_seconds_from_midnight());
    Some(Value::Time(seconds * 1_000_000_000 + i64::from(time.nanosecond())))
}

/// In UTC if it has an offset, and in nanoseconds only if it needs them.
fn parse_timestamp(text: &str) -> Option<Value> {
    let text = text.replacen(' ', "T", 1);
    let zoned = || DateTime::parse_from_str(&text, "%FT%T%.f%#z").map(|instant| instant.to_utc());
    let instant = text.parse().map(|naive: NaiveDateTime| naive.and_utc()).or_else(|_| zoned());
    match instant.ok()? {
        whole if whole.nanosecond() % 1000 == 0 => Some(Value::Timestamp(whole.timestamp_micros())),
        instant => instant.timestamp_nanos_opt().map(Value::TimestampNanos),
    }
}

/// `\x00ff`, as PostgreSQL and we print bytes.
fn parse_bytes(text: &str) -> Option<Value> {
    let digits = text.strip_prefix("\\x")?;
    let byte = |at| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok();
    (0..digits.len()).step_by(2).map(byte).collect::<Option<_>>().map(Value::Binary)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_the_same_however_it_is_printed() {
        for (text, ty, value) in [
            ("1970-01-01 00:00:01.5", Type::Timestamp, Value::Timestamp(1_500_000)),
            ("1970-01-01T00:00:01.500000000Z", Type::Timestamp, Value::Timestamp(1_500_000)),
            ("1970-01-01 01:00:00+01", Type::Timestamp, Value::Timestamp(0)),
            ("1970-01-01 00:00:01", Type::TimestampNanos, Value::TimestampNanos(1_000_000_000)),
            ("1970-01-01 00:00:00.000000001", Type::Timestamp, Value::TimestampNanos(1)),
            ("00:00:01.50", Type::Time, Value::Time(1_500_000_000)),
            ("\\x00ff", Type::Binary, Value::Binary([0, 255].into())),
            ("noon", Type::Time, "noon".into()),
        ] {
            let mut answer = Answer::from_text(vec![vec![text.to_owned()]]);
            answer.read_as(&[ty]);
            assert_eq!(answer.rows, [[value]], "{text}");
        }
    }
}
