//! Arrays and structs as bytes whose order is that of the values. Keys, sorts and comparisons
//! can then treat them as they do BINARY.

use super::{Composite, Decimal, Type, Value};

/// What comes before each part, and after the last.
const END: u8 = 0;
const PRESENT: u8 = 1;
const NULL: u8 = 2;

pub fn pack(value: &Value, bytes: &mut Vec<u8>) {
    let word = |number: i64| (number ^ i64::MIN).to_be_bytes();
    match value {
        Value::Null | Value::Nested => {}
        Value::Boolean(truth) => bytes.push((*truth).into()),
        Value::Date(days) => bytes.extend(word((*days).into())),
        Value::Integer(number)
        | Value::Time(number)
        | Value::Timestamp(number)
        | Value::TimestampNanos(number)
        | Value::Interval(number) => bytes.extend(word(*number)),
        Value::Double(number) => {
            let number = if number.is_nan() { f64::NAN.abs() } else { *number };
            bytes.extend(word(in_order(number.to_bits() as i64)))
        }
        Value::Decimal(number) => bytes.extend((number.mantissa() ^ i128::MIN).to_be_bytes()),
        Value::Text(text) => pack_bytes(text.as_bytes(), bytes),
        Value::Binary(content) => pack_bytes(content, bytes),
        Value::Composite(composite) => {
            for part in composite.parts() {
                bytes.push(if part.is_null() { NULL } else { PRESENT });
                pack(part, bytes);
            }
            bytes.push(END);
        }
    }
}

/// A zero is followed by 1 if it is part of the content, and by 0 at the end.
fn pack_bytes(content: &[u8], bytes: &mut Vec<u8>) {
    for byte in content {
        bytes.push(*byte);
        bytes.extend((*byte == 0).then_some(1));
    }
    bytes.extend([0, 0]);
}

/// Flipping the magnitude of a negative double puts the bits in the order of the values, and back.
pub fn in_order(bits: i64) -> i64 {
    if bits < 0 { bits ^ i64::MAX } else { bits }
}

/// Takes a value of that type, which is not NULL, from the start of the bytes.
pub fn unpack(ty: Type, bytes: &mut &[u8]) -> Value {
    let mut word = || i64::from_be_bytes(take(bytes)) ^ i64::MIN;
    match ty {
        Type::Null => Value::Null,
        Type::Nested => Value::Nested,
        Type::Integer => Value::Integer(word()),
        Type::Date => Value::Date(word() as i32),
        Type::Time => Value::Time(word()),
        Type::Timestamp => Value::Timestamp(word()),
        Type::TimestampNanos => Value::TimestampNanos(word()),
        Type::Interval => Value::Interval(word()),
        Type::Double => Value::Double(f64::from_bits(in_order(word()) as u64)),
        Type::Boolean => Value::Boolean(take(bytes) == [1]),
        Type::Decimal { scale, .. } => {
            Value::Decimal(Decimal::new(i128::from_be_bytes(take(bytes)) ^ i128::MIN, scale))
        }
        Type::Text => Value::Text(String::from_utf8_lossy(&unpack_bytes(bytes)).into()),
        Type::Binary => Value::Binary(unpack_bytes(bytes).into()),
        Type::Array(_) | Type::Struct(_) => {
            let (mut parts, mut types) = (Vec::new(), ty.part_types());
            while let ([tag @ (PRESENT | NULL)], Some(ty)) = (take(bytes), types.next()) {
                parts.push(if tag == NULL { Value::Null } else { unpack(ty, bytes) });
            }
            Composite::value(ty, parts)
        }
    }
}

fn unpack_bytes(bytes: &mut &[u8]) -> Vec<u8> {
    let mut content = Vec::new();
    while let [byte] = take(bytes)
        && (byte != 0 || take(bytes) == [1])
    {
        content.push(byte);
    }
    content
}

/// Zeros past the end.
fn take<const N: usize>(bytes: &mut &[u8]) -> [u8; N] {
    let Some((taken, rest)) = bytes.split_first_chunk() else { return [0; N] };
    *bytes = rest;
    *taken
}
