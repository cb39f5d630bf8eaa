//! When a number that a file gives in full is the one that an engine gave.

use recount_engine::{Decimal, Value};

use crate::engines::parse_number;
use crate::slt::cells::{self, Typing};

/// The relative error allowed in a float, which engines add up in different orders.
const TOLERANCE: f64 = 1e-9;
/// The relative error that is left in a float after a few operations.
const NOISE: f64 = 1e-14;
/// What three decimals would hide. A number written in full is never held to less.
const HALF_A_THOUSANDTH: f64 = 0.0005;

pub fn is_in_full(written: &str, value: &Value, typing: Typing) -> bool {
    let value = match value {
        Value::Text(text) => parse_number(text),
        _ => Some(value.clone()),
    };
    let (Some(value), Ok(expected)) = (value, written.parse::<f64>()) else { return false };
    let Some(actual) = cells::real(&value) else { return false };
    let error = (expected - actual).abs();
    let is_close = |noise: f64| {
        let size = expected.abs().max(actual.abs());
        error.is_finite()
            && error <= TOLERANCE * size
            && (written.contains(['e', 'E']) || error < HALF_A_THOUSANDTH.max(noise * size))
    };
    let Some(number) = exact(&value) else {
        return Value::Double(expected) == value || is_close(NOISE);
    };
    // Where we divide into a float, another engine may give as many digits of a decimal. Its
    // digits then run out, and so neither number is the exact one.
    let (ours, theirs) = (digits(written), digits(&number.to_string()));
    let is_cut_off = written.contains(['e', 'E'])
        || (written.contains('.') && ours >= 15)
        || (number.scale() > 3 && theirs >= 15);
    parse_number(written).as_ref().and_then(exact) == Some(number)
        || (typing != Typing::Ours && is_cut_off && ours <= 17 && is_close(0.0))
        || (written.contains(['e', 'E']) && expected == actual && theirs <= 15)
}

pub fn exact(value: &Value) -> Option<Decimal> {
    match value {
        Value::Integer(integer) => Some(Decimal::new((*integer).into(), 0)),
        Value::Decimal(decimal) => Some(*decimal),
        _ => None,
    }
}

/// How many digits a number has, from the first to the last that is not zero.
fn digits(number: &str) -> usize {
    let mantissa = number.split(['e', 'E']).next().unwrap_or(number);
    mantissa.trim_matches(['0', '.', '-', '+']).chars().filter(char::is_ascii_digit).count()
}

/// A sort key on which two numbers that differ only by rounding nearly always tie.
pub fn key(text: &str) -> Value {
    match text.trim_end() {
        "true" => Value::Double(1.0),
        "false" => Value::Double(0.0),
        text => text.parse::<f32>().map_or(Value::Text(text.into()), |x| Value::Double(x.into())),
    }
}
