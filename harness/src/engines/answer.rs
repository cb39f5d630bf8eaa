//! What a statement returns.

use recount_engine::{Decimal, Type, Value};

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
        let cell = |text: String| match text.as_str() {
            "NULL" => Value::Null,
            "(empty)" => Value::Text("".into()),
            _ => Value::Text(text.into()),
        };
        let row = |row: Vec<String>| row.into_iter().map(cell).collect();
        Self { rows: rows.into_iter().map(row).collect(), untyped: true, ..Self::default() }
    }

    /// Reads an untyped answer's strings as the types that its columns should have. A string
    /// that is no such value stays text, and so compares unequal.
    pub(crate) fn read_as(&mut self, types: &[Type]) {
        if !self.untyped {
            return;
        }
        for row in &mut self.rows {
            for (value, ty) in row.iter_mut().zip(types) {
                if let Value::Text(text) = value
                    && let Some(typed) = parse_as(text, ty)
                {
                    *value = typed;
                }
            }
        }
    }
}

fn parse_as(text: &str, ty: &Type) -> Option<Value> {
    match ty {
        Type::Text => None,
        Type::Date => parse_date(text),
        Type::Double => text.parse().map(Value::Double).ok(),
        _ => parse_number(text).or_else(|| parse_boolean(text)),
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

pub(crate) fn parse_date(text: &str) -> Option<Value> {
    let date: chrono::NaiveDate = text.parse().ok()?;
    Some(Value::Date(date.to_epoch_days()))
}
