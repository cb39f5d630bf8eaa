//! How values lie in Arrow arrays: each SQL type has exactly one Arrow type.

use std::sync::Arc;

use arrow::array::*;
use arrow::datatypes::*;

use super::packed::{pack, unpack};
use super::{Decimal, Type, Value};

impl Type {
    /// The Arrow type of this type's arrays. The untyped NULL and nested columns are booleans,
    /// of which only the validity counts. Arrays and structs are [packed](super::packed).
    pub(crate) fn arrow(self) -> DataType {
        match self {
            Type::Null | Type::Nested | Type::Boolean => DataType::Boolean,
            Type::Integer => DataType::Int64,
            Type::Double => DataType::Float64,
            Type::Decimal { precision, scale } => DataType::Decimal128(precision, scale as i8),
            Type::Text => DataType::Utf8View,
            Type::Binary | Type::Array(_) | Type::Struct(_) => DataType::BinaryView,
            Type::Interval => DataType::Duration(TimeUnit::Microsecond),
            Type::Date => DataType::Date32,
            Type::Time => DataType::Time64(TimeUnit::Nanosecond),
            Type::Timestamp => DataType::Timestamp(TimeUnit::Microsecond, None),
            Type::TimestampNanos => DataType::Timestamp(TimeUnit::Nanosecond, None),
        }
    }
}

/// The value in one row of an array of type `ty`.
pub fn value_at(array: &dyn Array, ty: Type, row: usize) -> Value {
    fn at<T: ArrowPrimitiveType>(array: &dyn Array, row: usize) -> T::Native {
        array.as_primitive::<T>().value(row)
    }
    match ty {
        _ if array.is_null(row) => Value::Null,
        Type::Null => Value::Null,
        Type::Nested => Value::Nested,
        Type::Boolean => Value::Boolean(array.as_boolean().value(row)),
        Type::Integer => Value::Integer(at::<Int64Type>(array, row)),
        Type::Double => Value::Double(at::<Float64Type>(array, row)),
        Type::Decimal { scale, .. } => {
            Value::Decimal(Decimal::new(at::<Decimal128Type>(array, row), scale))
        }
        Type::Text => array.as_string_view().value(row).into(),
        Type::Binary => Value::Binary(array.as_binary_view().value(row).into()),
        Type::Array(_) | Type::Struct(_) => unpack(ty, &mut array.as_binary_view().value(row)),
        Type::Interval => Value::Interval(at::<DurationMicrosecondType>(array, row)),
        Type::Date => Value::Date(at::<Date32Type>(array, row)),
        Type::Time => Value::Time(at::<Time64NanosecondType>(array, row)),
        Type::Timestamp => Value::Timestamp(at::<TimestampMicrosecondType>(array, row)),
        Type::TimestampNanos => Value::TimestampNanos(at::<TimestampNanosecondType>(array, row)),
    }
}

/// An array of values that are all NULL or of type `ty`.
pub fn array_of<'a>(ty: Type, values: impl IntoIterator<Item = &'a Value>) -> ArrayRef {
    macro_rules! collect {
        ($array:ty, $pattern:pat => $native:expr) => {
            values
                .into_iter()
                .map(|value| if let $pattern = value { Some($native) } else { None })
                .collect::<$array>()
        };
    }
    match ty {
        Type::Null | Type::Boolean => Arc::new(collect!(BooleanArray, Value::Boolean(v) => *v)),
        Type::Nested => Arc::new(collect!(BooleanArray, Value::Nested => true)),
        Type::Integer => Arc::new(collect!(Int64Array, Value::Integer(v) => *v)),
        Type::Double => Arc::new(collect!(Float64Array, Value::Double(v) => *v)),
        Type::Decimal { .. } => Arc::new(
            collect!(Decimal128Array, Value::Decimal(v) => v.mantissa()).with_data_type(ty.arrow()),
        ),
        Type::Text => Arc::new(collect!(StringViewArray, Value::Text(v) => &**v)),
        Type::Binary => Arc::new(collect!(BinaryViewArray, Value::Binary(v) => &**v)),
        Type::Array(_) | Type::Struct(_) => {
            Arc::new(collect!(BinaryViewArray, whole @ Value::Composite(_) => {
                let mut bytes = Vec::new();
                pack(whole, &mut bytes);
                bytes
            }))
        }
        Type::Interval => Arc::new(collect!(DurationMicrosecondArray, Value::Interval(v) => *v)),
        Type::Date => Arc::new(collect!(Date32Array, Value::Date(v) => *v)),
        Type::Time => Arc::new(collect!(Time64NanosecondArray, Value::Time(v) => *v)),
        Type::Timestamp => Arc::new(collect!(TimestampMicrosecondArray, Value::Timestamp(v) => *v)),
        Type::TimestampNanos => {
            Arc::new(collect!(TimestampNanosecondArray, Value::TimestampNanos(v) => *v))
        }
    }
}

/// The array as it leaves the engine, where packed values would mean nothing.
pub fn exported(array: &ArrayRef, ty: Type) -> ArrayRef {
    if !ty.is_composite() {
        return array.clone();
    }
    let text = |row| array.is_valid(row).then(|| value_at(array, ty, row).to_string());
    Arc::new((0..array.len()).map(text).collect::<StringViewArray>())
}

/// Some rows, column by column. It can have rows and no columns, and carries no schema: the plan
/// knows the types.
#[derive(Debug, Clone)]
pub struct Batch {
    pub arrays: Vec<ArrayRef>,
    pub rows: usize,
}

impl Batch {
    /// The most rows that a source puts in one batch.
    pub const ROWS: usize = 8192;

    pub fn from_rows(types: impl IntoIterator<Item = Type>, rows: &[Vec<Value>]) -> Batch {
        let column = |(index, ty)| array_of(ty, rows.iter().map(|row: &Vec<Value>| &row[index]));
        Batch { arrays: types.into_iter().enumerate().map(column).collect(), rows: rows.len() }
    }

    /// The values of one row, given the columns' types.
    pub fn row(&self, types: impl IntoIterator<Item = Type>, row: usize) -> Vec<Value> {
        self.arrays.iter().zip(types).map(|(array, ty)| value_at(array, ty, row)).collect()
    }

    /// The columns at those positions.
    pub fn select(&self, positions: impl IntoIterator<Item = usize>) -> Batch {
        let arrays = positions.into_iter().map(|index| self.arrays[index].clone()).collect();
        Batch { arrays, rows: self.rows }
    }
}
