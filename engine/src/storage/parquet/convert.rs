//! From physical values to SQL's: one at a time for statistics, and by the array for scans.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Decimal128Array, new_null_array};
use arrow::datatypes::*;
use parquet::basic::Type as Physical;

use super::fault::Cause;
use super::layout::Stored;
use crate::types::arrays::{array_of, value_at};
use crate::types::{Decimal, Type, Value};

type Half = <Float16Type as ArrowPrimitiveType>::Native;

const OUT_OF_RANGE: &str = "a value is out of range for its type";

impl Stored {
    /// The value that those plain-encoded bytes stand for, if any.
    pub(super) fn value(self, physical: Physical, bytes: &[u8]) -> Option<Value> {
        let integer = || match physical {
            Physical::INT32 => Some(i32::from_le_bytes(bytes.try_into().ok()?).into()),
            Physical::INT64 => Some(i64::from_le_bytes(bytes.try_into().ok()?)),
            _ => None,
        };
        Some(match self {
            Self::Boolean => match bytes {
                [bit @ (0 | 1)] => Value::Boolean(*bit == 1),
                _ => return None,
            },
            Self::Signed => Value::Integer(integer()?),
            Self::Unsigned32 => Value::Integer((integer()? as u32).into()),
            Self::Unsigned64 => Value::Decimal(Decimal::new((integer()? as u64).into(), 0)),
            Self::Float => Value::Double(match physical {
                Physical::DOUBLE => f64::from_le_bytes(bytes.try_into().ok()?),
                Physical::FLOAT => f32::from_le_bytes(bytes.try_into().ok()?).into(),
                _ => Half::from_le_bytes(bytes.try_into().ok()?).into(),
            }),
            Self::Decimal { scale, .. } => Value::Decimal(Decimal::new(
                match physical {
                    Physical::INT32 | Physical::INT64 => integer()?.into(),
                    _ => i128::from_be_bytes(sign_extended(bytes)?),
                },
                scale,
            )),
            Self::WideDecimal(scale) => {
                let digits = i256::from_be_bytes(sign_extended(bytes)?);
                Value::Double(format!("{digits}e{}", -i64::from(scale)).parse().ok()?)
            }
            Self::Text => str::from_utf8(bytes).ok()?.into(),
            Self::Uuid => {
                let hex = format!("{:032x}", u128::from_be_bytes(bytes.try_into().ok()?));
                [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-").into()
            }
            Self::Binary | Self::Opaque => Value::Binary(bytes.into()),
            Self::Date => Value::Date(integer()?.try_into().ok()?),
            Self::Time(unit) => Value::Time(integer()?.checked_mul(unit)?),
            Self::Timestamp(unit) => Value::Timestamp(integer()?.checked_mul(unit)?),
            Self::TimestampNanos => Value::TimestampNanos(integer()?),
            Self::Null | Self::Int96 | Self::Nested => return None,
        })
    }

    /// Converts an array of physical values to this column's SQL type.
    pub(super) fn array(self, array: ArrayRef) -> Result<ArrayRef, Cause> {
        let target = self.ty().arrow();
        let scaled = |unit: i64| -> Result<ArrayRef, Cause> {
            let wide = arrow::compute::cast(&array, &DataType::Int64)?;
            let scale = |value: i64| value.checked_mul(unit).ok_or(OUT_OF_RANGE);
            let scaled = wide.as_primitive::<Int64Type>().try_unary::<_, Int64Type, _>(scale)?;
            Ok(arrow::compute::cast(&scaled, &target)?)
        };
        let decimals = |digits: Decimal128Array| Arc::new(digits.with_data_type(target.clone()));
        let (int32, int64) =
            (|| array.as_primitive::<Int32Type>(), || array.as_primitive::<Int64Type>());
        Ok(match (self, array.data_type()) {
            (Self::Null, _) => new_null_array(&target, array.len()),
            (Self::Signed, DataType::Int32) => Arc::new(int32().unary::<_, Int64Type>(i64::from)),
            (Self::Unsigned32, _) => Arc::new(int32().unary::<_, Int64Type>(|v| (v as u32).into())),
            (Self::Unsigned64, _) => decimals(int64().unary(|v| (v as u64).into())),
            (Self::Decimal { .. }, DataType::Int32) => decimals(int32().unary(i128::from)),
            (Self::Decimal { .. }, DataType::Int64) => decimals(int64().unary(i128::from)),
            (Self::Decimal { .. }, _) => {
                let digits = |bytes| sign_extended(bytes).map(i128::from_be_bytes);
                decimals(map_bytes(&array, digits)?.into())
            }
            (Self::Time(unit) | Self::Timestamp(unit), _) => scaled(unit)?,
            (Self::WideDecimal(_) | Self::Uuid, _) | (_, DataType::FixedSizeBinary(_)) => {
                let values = map_bytes(&array, |bytes| self.value(Physical::BYTE_ARRAY, bytes))?;
                array_of(
                    self.ty(),
                    values.iter().map(|value| value.as_ref().unwrap_or(&Value::Null)),
                )
            }
            (_, physical) if *physical == target => array,
            _ => arrow::compute::cast(&array, &target)?,
        })
    }
}

/// Converts one file's array to the wider type that the column has in the table.
pub fn widen(array: ArrayRef, from: Type, to: Type) -> Result<ArrayRef, Cause> {
    if from == to {
        return Ok(array);
    }
    // By the cast that also widens the bounds, so that the two round alike.
    let values = (0..array.len()).map(|row| value_at(&array, from, row).cast(to));
    Ok(array_of(to, &values.collect::<Result<Vec<_>, _>>()?))
}

/// Converts each value of an array of bytes that is not NULL.
fn map_bytes<'a, T>(
    array: &'a dyn Array,
    convert: impl Fn(&'a [u8]) -> Option<T>,
) -> Result<Vec<Option<T>>, &'static str> {
    let each = |bytes: Option<_>| bytes.map(|bytes| convert(bytes).ok_or(OUT_OF_RANGE)).transpose();
    match array.as_fixed_size_binary_opt() {
        Some(fixed) => fixed.iter().map(each).collect(),
        None => array.as_binary_view().iter().map(each).collect(),
    }
}

/// A big-endian two's complement number in exactly `N` bytes, if it fits.
fn sign_extended<const N: usize>(bytes: &[u8]) -> Option<[u8; N]> {
    let (excess, digits) = bytes.split_at(bytes.len().saturating_sub(N));
    let sign = if *digits.first()? >= 0x80 { 0xff } else { 0 };
    let mut extended = [sign; N];
    extended[N - digits.len()..].copy_from_slice(digits);
    excess.iter().all(|byte| *byte == sign).then_some(extended)
}
