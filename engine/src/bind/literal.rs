//! Constants and type names.

use sqlparser::ast::{self, DataType, ExactNumberInfo, TimezoneInfo};

use super::unsupported;
use crate::error::{Error, Result};
use crate::plan::Expr;
use crate::types::{Decimal, Type, Value};

/// What DECIMAL without a precision stands for.
const PLAIN_DECIMAL: Type = Type::Decimal { precision: 38, scale: 9 };

pub fn literal(value: &ast::Value) -> Result<Expr> {
    Ok(Expr::literal(match value {
        ast::Value::Null => Value::Null,
        ast::Value::Boolean(value) => Value::Boolean(*value),
        ast::Value::Number(digits, false) => number(digits)?,
        ast::Value::SingleQuotedString(text) => text.as_str().into(),
        ast::Value::HexStringLiteral(digits) => {
            let byte = |at| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok();
            let bytes: Option<_> = (0..digits.len()).step_by(2).map(byte).collect();
            Value::Binary(
                bytes.ok_or_else(|| Error::invalid(format!("{value} is not hexadecimal")))?,
            )
        }
        _ => return Err(unsupported("the constant", value)),
    }))
}

/// A number is exact unless it has an exponent or more than 38 digits.
pub fn number(text: &str) -> Result<Value> {
    if let Ok(integer) = text.parse() {
        return Ok(Value::Integer(integer));
    }
    let scale = text.split_once('.').map_or(0, |(_, fraction)| fraction.len());
    if !text.contains(['e', 'E'])
        && scale <= Decimal::MAX_PRECISION.into()
        && let Some(exact) = Decimal::parse(text, scale as u8)
        && exact.fits(Decimal::MAX_PRECISION)
    {
        return Ok(Value::Decimal(exact));
    }
    let float = text.parse().map_err(|_| Error::invalid(format!("{text} is not a number")))?;
    Ok(Value::Double(float))
}

pub fn data_type(name: &DataType) -> Result<Type> {
    use DataType::*;
    Ok(match name {
        Bool | Boolean => Type::Boolean,
        TinyInt(_) | SmallInt(_) | Int(_) | Integer(_) | BigInt(_) | Int2(_) | Int4(_)
        | Int8(_) => Type::Integer,
        Float(_) | Float4 | Float8 | Real | Double(_) | DoublePrecision => Type::Double,
        Numeric(digits) | Decimal(digits) | Dec(digits) => match *digits {
            ExactNumberInfo::None => PLAIN_DECIMAL,
            ExactNumberInfo::Precision(precision @ 1..=38) => Type::decimal(precision as u8, 0),
            ExactNumberInfo::PrecisionAndScale(precision @ 1..=38, scale @ 0..)
                if scale as u64 <= precision =>
            {
                Type::decimal(precision as u8, scale as u8)
            }
            _ => return Err(unsupported("more than 38 digits, or a scale outside them, in", name)),
        },
        Text | String(None) | Char(_) | Character(_) | Varchar(_) | CharVarying(_)
        | CharacterVarying(_) => Type::Text,
        Blob(None) | Bytea | Binary(None) | Varbinary(None) => Type::Binary,
        Date => Type::Date,
        Time(None, TimezoneInfo::None | TimezoneInfo::WithoutTimeZone) => Type::Time,
        Timestamp(None | Some(6), TimezoneInfo::None | TimezoneInfo::WithoutTimeZone) => {
            Type::Timestamp
        }
        Timestamp(Some(9), TimezoneInfo::None | TimezoneInfo::WithoutTimeZone) => {
            Type::TimestampNanos
        }
        _ => return Err(unsupported("the type", name)),
    })
}

/// The `n` of `VARCHAR(n)`.
pub fn max_length(name: &DataType) -> Option<u64> {
    use DataType::*;
    match name {
        Char(length)
        | Character(length)
        | Varchar(length)
        | CharVarying(length)
        | CharacterVarying(length) => match length {
            Some(ast::CharacterLength::IntegerLength { length, .. }) => Some(*length),
            _ => None,
        },
        _ => None,
    }
}

/// The value of a constant that has to be a whole number from 0, as after LIMIT. NULL gives `None`.
pub fn count(expr: &ast::Expr, clause: &str) -> Result<Option<u64>> {
    match expr {
        ast::Expr::Nested(inner) => count(inner, clause),
        ast::Expr::Value(value) => match literal(&value.value)?.as_value() {
            Some(Value::Null) => Ok(None),
            Some(Value::Integer(count @ 0..)) => Ok(Some(*count as u64)),
            _ => Err(Error::invalid(format!("{clause} needs a whole number")).at(value.span.start)),
        },
        _ => Err(unsupported(&format!("anything but a whole number from 0 in {clause}"), expr)),
    }
}
