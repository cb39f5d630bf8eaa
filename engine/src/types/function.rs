//! The scalar functions, on one row's values.

use chrono::{Datelike, Months, NaiveDate};

use super::decimal::{divide_rounding, power_of_ten};
use super::{Decimal, Type, Value};
use crate::error::{Error, Result};

/// The longest text that a function may build, in bytes.
const MAX_TEXT_BYTES: usize = 64 << 20;

/// A scalar function. Each gives NULL for a NULL argument, except `Greatest` and `Least`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Function {
    /// `-number`.
    Negate,
    Abs,
    Sign,
    Floor,
    Ceil,
    /// `(number, digits)`, halves away from zero.
    Round,
    Sqrt,
    Power,
    Exp,
    Ln,
    /// The largest argument that is not NULL.
    Greatest,
    Least,
    /// `text || text`.
    Concat,
    /// In characters, or in bytes for BINARY.
    Length,
    Lower,
    Upper,
    /// `(text, start from 1)` or `(text, start, length)`, in characters.
    Substring,
    /// `(text, characters to remove)`.
    Trim,
    TrimLeft,
    TrimRight,
    /// `(text, from, to)`.
    Replace,
    /// `(text, part)`: where the part starts, from 1, or 0.
    Position,
    /// `(text, pattern)` or `(text, pattern, escape character)`.
    Like,
    /// Of a date.
    Year,
    Month,
    Day,
    /// `(date, days)`.
    AddDays,
    /// `(date, months)`, stopping at the end of a shorter month.
    AddMonths,
    /// `date - date`.
    DaysBetween,
}

impl Function {
    /// Whether any NULL argument makes the result NULL.
    pub fn is_strict(self) -> bool {
        !matches!(self, Function::Greatest | Function::Least)
    }

    /// Calls the function on arguments of the types that the binder gave them.
    pub fn call(self, args: &[Value], ty: Type) -> Result<Value> {
        use Function::*;
        use Value::{Binary, Date, Double, Integer, Null, Text};
        if self.is_strict() && args.iter().any(Value::is_null) {
            return Ok(Null);
        }
        let present = || args.iter().filter(|value| !value.is_null()).cloned();
        let date =
            |days: &i32| NaiveDate::from_epoch_days(*days).ok_or(Error::overflow(Type::Date));
        Ok(match (self, args) {
            (Greatest, _) => present().rev().max().unwrap_or(Null),
            (Least, _) => present().min().unwrap_or(Null),
            (Negate | Abs | Sign | Floor | Ceil, [number]) => self.on_number(number, 0, ty)?,
            (Round, [number, Integer(digits)]) => self.on_number(number, *digits, ty)?,
            (Sqrt, [Double(x)]) if *x < 0.0 => {
                Err(Error::data("square root of a negative number"))?
            }
            (Sqrt, [Double(x)]) => Double(x.sqrt()),
            (Ln, [Double(x)]) if *x <= 0.0 => Err(Error::data("logarithm of a number up to zero"))?,
            (Ln, [Double(x)]) => Double(x.ln()),
            (Exp, [Double(x)]) => Double(x.exp()),
            (Power, [Double(x), Double(y)]) => Double(x.powf(*y)),
            (Concat, [Text(a), Text(b)]) => {
                check_length(a.len() + b.len())?;
                format!("{a}{b}").into()
            }
            (Length, [Text(text)]) => Integer(text.chars().count() as i64),
            (Length, [Binary(bytes)]) => Integer(bytes.len() as i64),
            (Lower, [Text(text)]) => text.to_lowercase().into(),
            (Upper, [Text(text)]) => text.to_uppercase().into(),
            (Substring, [Text(text), Integer(start)]) => substring(text, *start, None)?.into(),
            (Substring, [Text(text), Integer(start), Integer(length)]) => {
                substring(text, *start, Some(*length))?.into()
            }
            (Trim, [Text(text), Text(set)]) => text.trim_matches(|c| set.contains(c)).into(),
            (TrimLeft, [Text(text), Text(set)]) => {
                text.trim_start_matches(|c| set.contains(c)).into()
            }
            (TrimRight, [Text(text), Text(set)]) => {
                text.trim_end_matches(|c| set.contains(c)).into()
            }
            (Replace, [text, Text(from), _]) if from.is_empty() => text.clone(),
            (Replace, [Text(text), Text(from), Text(to)]) => {
                check_length(text.matches(&**from).count().saturating_mul(to.len()))?;
                text.replace(&**from, to).into()
            }
            (Position, [Text(text), Text(part)]) => {
                Integer(text.find(&**part).map_or(0, |at| text[..at].chars().count() as i64 + 1))
            }
            (Like, [Text(text), Text(pattern)]) => like(text, pattern, None)?.into(),
            (Like, [Text(text), Text(pattern), Text(escape)]) => {
                like(text, pattern, escape.chars().next())?.into()
            }
            (Year, [Date(days)]) => Integer(date(days)?.year().into()),
            (Month, [Date(days)]) => Integer(date(days)?.month().into()),
            (Day, [Date(days)]) => Integer(date(days)?.day().into()),
            (AddDays, [Date(days), Integer(more)]) => {
                let sum = i32::try_from(*more).ok().and_then(|more| days.checked_add(more));
                Date(date(&sum.unwrap_or(i32::MAX))?.to_epoch_days())
            }
            (AddMonths, [Date(days), Integer(more)]) => {
                let months = Months::new(more.unsigned_abs().try_into().unwrap_or(u32::MAX));
                let shift = if *more < 0 {
                    NaiveDate::checked_sub_months
                } else {
                    NaiveDate::checked_add_months
                };
                Date(shift(date(days)?, months).ok_or(Error::overflow(ty))?.to_epoch_days())
            }
            (DaysBetween, [Date(a), Date(b)]) => Integer(i64::from(*a) - i64::from(*b)),
            _ => return Err(Error::internal(format!("{self:?} called on {args:?}"))),
        })
    }

    fn on_number(self, number: &Value, digits: i64, ty: Type) -> Result<Value> {
        let exact = match number {
            Value::Integer(value) => Decimal::new((*value).into(), 0),
            Value::Decimal(value) => *value,
            Value::Double(value) => return Ok(Value::Double(self.on_double(*value, digits))),
            _ => return Err(Error::internal(format!("{self:?} called on {number:?}"))),
        };
        let (mantissa, unit) = (exact.mantissa(), power_of_ten(exact.scale()));
        let result = match self {
            Function::Negate => Decimal::new(-mantissa, exact.scale()),
            Function::Abs => Decimal::new(mantissa.abs(), exact.scale()),
            Function::Sign => Decimal::new(mantissa.signum(), 0),
            Function::Floor => Decimal::new(mantissa.div_euclid(unit), 0),
            Function::Ceil => Decimal::new(-(-mantissa).div_euclid(unit), 0),
            _ => match i64::from(exact.scale()).saturating_sub(digits) {
                ..=0 => exact,
                39.. => Decimal::new(0, 0),
                dropped => {
                    let step = power_of_ten(dropped as u8);
                    Decimal::new(divide_rounding(mantissa, step) * step, exact.scale())
                }
            },
        };
        Value::Decimal(result).cast(ty)
    }

    fn on_double(self, value: f64, digits: i64) -> f64 {
        match self {
            Function::Negate => -value,
            Function::Abs => value.abs(),
            Function::Sign if value == 0.0 => 0.0,
            Function::Sign => value.signum(),
            Function::Floor => value.floor(),
            Function::Ceil => value.ceil(),
            _ => {
                let unit = 10f64.powi(digits.clamp(-308, 308) as i32);
                let rounded = (value * unit).round() / unit;
                if rounded.is_finite() { rounded } else { value }
            }
        }
    }
}

fn check_length(bytes: usize) -> Result<()> {
    if bytes > MAX_TEXT_BYTES {
        return Err(Error::limit(format!("a text is longer than {} MiB", MAX_TEXT_BYTES >> 20)));
    }
    Ok(())
}

/// The characters of `text` from position `start`, which may lie before the first.
pub fn substring(text: &str, start: i64, length: Option<i64>) -> Result<&str> {
    let offset = |position: i64| {
        let skipped = usize::try_from(position.saturating_sub(1)).unwrap_or(0);
        text.char_indices().nth(skipped).map_or(text.len(), |(offset, _)| offset)
    };
    match length {
        Some(..0) => Err(Error::data("negative substring length")),
        Some(length) => Ok(&text[offset(start)..offset(start.saturating_add(length))]),
        None => Ok(&text[offset(start)..]),
    }
}

/// `text LIKE pattern`, in time at most the product of their lengths.
pub fn like(text: &str, pattern: &str, escape: Option<char>) -> Result<bool> {
    let (mut text, mut pattern) = (text.chars(), pattern.chars());
    // Where to try again, one character further on, if what follows the last `%` does not match.
    let mut retry = None;
    loop {
        let matched = match pattern.next() {
            None if text.as_str().is_empty() => return Ok(true),
            None => false,
            Some(c) if Some(c) == escape => {
                let dangling = || Error::data("a LIKE pattern ends with its escape character");
                text.next() == Some(pattern.next().ok_or_else(dangling)?)
            }
            Some('%') => {
                retry = Some((text.clone(), pattern.clone()));
                true
            }
            Some('_') => text.next().is_some(),
            Some(c) => text.next() == Some(c),
        };
        if !matched {
            let Some((text_again, pattern_again)) = &mut retry else { return Ok(false) };
            if text_again.next().is_none() {
                return Ok(false);
            }
            (text, pattern) = (text_again.clone(), pattern_again.clone());
        }
    }
}
