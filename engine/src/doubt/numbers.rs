//! The doubts that computing with numbers raises.

use super::{Doubt, Doubts, Hazard};
use crate::types::arithmetic::Operator::{self, *};
use crate::types::{Decimal, Value};

/// A float keeps any number of this many digits.
const FLOAT_DIGITS: u8 = 15;
/// The unit of the last decimal that every engine keeps of a quotient.
const QUOTIENT_UNIT: f64 = 1e-4;
/// How far rounding errors are taken to move a float, as a share of it.
const ROUNDING_ERROR: f64 = 1e-9;

impl Doubts {
    /// `left op right` gave `result`.
    pub fn arithmetic(&mut self, op: Operator, left: &Value, right: &Value, result: &Value) {
        let divides = matches!(op, Divide | Remainder);
        self.note(Doubt::DivisionByZero, divides && right.as_float() == Some(0.0));
        let (Some(a), Some(b), Some(c)) = (left.as_float(), right.as_float(), result.as_float())
        else {
            return;
        };
        self.computed([left, right], result);
        let whole = a.fract() == 0.0 && b.fract() == 0.0;
        let leaves_rest = match (left, right) {
            (Value::Integer(a), Value::Integer(b)) => a.checked_rem(*b).unwrap_or(0) != 0,
            _ => divides && a % b != 0.0,
        };
        self.note(Doubt::NegativeRemainder, op == Remainder && leaves_rest && a * b < 0.0);
        self.note(Doubt::FractionRemainder, op == Remainder && !whole);
        let loose = op == Divide && whole && leaves_rest && self.has(Hazard::LooseInteger);
        self.note(Doubt::LooseInteger, loose);
        let untyped = op == Divide && whole && leaves_rest && self.has(Hazard::AmongFloats);
        self.note(Doubt::NativeTypes, untyped);
        match result {
            Value::Integer(_) => {
                // A float holds a small exact quotient, but may not go on as an integer would.
                let exact_anywhere = !leaves_rest && c.abs() < 1e9;
                self.note(Doubt::IntegerDivision, op == Divide && !exact_anywhere);
                // A quotient that is a float makes one of each integer that it stands in for.
                let is_long = [a, b, c].iter().any(|it| it.abs() >= 2f64.powi(53));
                self.note(Doubt::IntegerDivision, is_long && self.has(Hazard::Divided));
            }
            Value::Decimal(_) => {
                let in_floats = op.on_floats(a, b);
                self.note(Doubt::ExactFraction, !are_near(in_floats, c));
                // Where the operands cancel, nothing but a float's errors is left.
                let magnifies =
                    op == Remainder || matches!(op, Add | Subtract) && c.abs() <= 1e-6 * a.abs();
                self.note(Doubt::ExactFraction, magnifies && self.has(Hazard::InexactAsFloat));
                self.beware(Hazard::InexactAsFloat, in_floats != c);
            }
            _ => {
                // As in `1e16 + 1`, which PostgreSQL computes in decimals.
                let absorbs = matches!(op, Add | Subtract) && c.is_finite() && {
                    let term = if op == Add { b } else { -b };
                    c - a != term || c - term != a
                };
                self.beware(Hazard::RoundedTwice, looks_rounded(a) || looks_rounded(b) || absorbs);
                // Where the operands cancel, nothing but their errors is left.
                let magnifies = match op {
                    Add => are_near(a, -b),
                    Subtract => are_near(a, b),
                    Multiply | Divide => false,
                    Remainder => true,
                };
                self.note(Doubt::FloatRounding, magnifies && self.has(Hazard::RoundedTwice));
            }
        }
    }

    /// A value was computed from others.
    pub fn computed<'v>(&mut self, from: impl IntoIterator<Item = &'v Value>, result: &Value) {
        // An operand that needs many bits proves that its type has them.
        let [mut bits, mut unsigned_bits] = [self.narrowest_integer(); 2];
        for operand in from {
            match operand {
                Value::Integer(operand) => {
                    bits = bits.max(bits_of(*operand));
                    unsigned_bits = unsigned_bits.max(bits_of(operand >> 1));
                }
                Value::Interval(micros)
                    if micros % 1_000_000 != 0 && self.has(Hazard::CoarseTime) =>
                {
                    self.blame(Doubt::PostgresWay, "an interval finer than its timestamp's type");
                }
                Value::Double(operand) => self.uses_float(*operand),
                _ => {}
            }
        }
        match result {
            Value::Integer(value) => {
                let outgrows = *value < 0 || bits_of(value >> 1) > unsigned_bits;
                let wraps = outgrows && self.has(Hazard::Unsigned);
                self.note(Doubt::Overflow, wraps || bits_of(*value) > bits);
            }
            Value::Decimal(value) => self.note(Doubt::ExactFraction, !fits_a_float(*value)),
            Value::Double(value) => {
                self.note(Doubt::NaN, value.is_nan());
                self.shows_float(*value);
            }
            _ => {}
        }
    }

    /// A value is part of the answer.
    pub fn shows(&mut self, value: &Value) {
        if let Value::Double(value) = value {
            self.shows_float(*value);
        }
        let has_parts = matches!(value, Value::Composite(_) | Value::Interval(_));
        self.note(Doubt::ShownParts, has_parts);
        value.parts().iter().for_each(|part| self.shows(part));
    }

    /// The number goes into a function that jumps.
    pub fn step(&mut self, number: &Value) {
        match number {
            Value::Double(_) => self.note(Doubt::FloatRounding, self.has(Hazard::RoundedTwice)),
            Value::Decimal(_) => self.note(Doubt::ExactFraction, self.has(Hazard::InexactAsFloat)),
            _ => {}
        }
    }

    /// The first argument goes into a function that is flat between its jumps. Those lie that
    /// `share` of the way from one multiple of its unit to the next. A second argument gives the
    /// unit, as a number of decimals.
    pub fn step_at(&mut self, function: &'static str, args: &[Value], share: f64) {
        let Value::Double(number) = args[0] else { return self.step(&args[0]) };
        let decimals = args.get(1).and_then(Value::as_float).unwrap_or(0.0);
        let units = number.abs() * 10f64.powf(decimals);
        let distance = (units - share - (units - share).round()).abs();
        let is_clear = distance > ROUNDING_ERROR * units.max(1.0);
        if !is_clear && self.has(Hazard::RoundedTwice) {
            self.blame(Doubt::FloatRounding, function);
        }
    }

    /// Exact numbers were divided, and we took floats for it.
    pub fn quotient(&mut self, quotient: f64) {
        self.beware(Hazard::Quotient, has_long_fraction(quotient));
    }

    pub(super) fn float_equality(&mut self, a: f64, b: f64) {
        // No engine takes NaN to equal a number.
        self.note(Doubt::NaN, a.is_nan() && b.is_nan());
        let by_chance = a != b || self.has(Hazard::RoundedTwice);
        self.note(Doubt::FloatRounding, are_near(a, b) && by_chance);
        if (a - b).abs() <= 1e-6 * a.abs() {
            self.shows_float(a);
            self.shows_float(b);
        }
        if (a - b).abs() <= QUOTIENT_UNIT && self.has(Hazard::Quotient) {
            self.note(Doubt::RoundedQuotient, has_long_fraction(a) || has_long_fraction(b));
        }
    }

    /// An error in this float would be passed on, and might grow.
    pub fn uses_float(&mut self, value: f64) {
        self.shows_float(value);
        self.note(Doubt::RoundedQuotient, self.has(Hazard::Quotient) && has_long_fraction(value));
    }

    fn shows_float(&mut self, value: f64) {
        // Engines print the fewest digits that tell a REAL from the next, as 2147483600 for 2^31.
        let is_kept = || {
            let single = value as f32;
            f64::from(single) == value && single.to_string().parse() == Ok(value)
        };
        if (self.has(Hazard::Real) || self.has(Hazard::Float)) && !value.is_nan() && !is_kept() {
            self.note(Doubt::SinglePrecision, self.has(Hazard::Real));
            self.note(Doubt::PlainFloat, self.has(Hazard::Float));
        }
        let is_narrow = self.has(Hazard::Real) || self.has(Hazard::Float);
        let is_long = || value.is_finite() && format!("{value:.5e}").parse() != Ok(value);
        self.note(Doubt::SeventhDigit, is_narrow && is_long());
    }

    fn narrowest_integer(&self) -> u32 {
        match (self.has(Hazard::TinyInt), self.has(Hazard::SmallInt)) {
            (true, _) => 8,
            (_, true) => 16,
            _ => 32,
        }
    }
}

/// The bits of the narrowest integer type that holds the value.
pub(super) fn bits_of(value: i64) -> u32 {
    let sign_bits = if value < 0 { value.leading_ones() } else { value.leading_zeros() };
    (i64::BITS + 1 - sign_bits).next_power_of_two().max(8)
}

/// Whether the number survives as a float. Zeros at the end of its fraction cost nothing.
pub(super) fn fits_a_float(number: Decimal) -> bool {
    let mut digits = number.mantissa().unsigned_abs();
    for _ in 0..number.scale() {
        digits /= if digits.is_multiple_of(10) { 10 } else { 1 };
    }
    digits < 10u128.pow(FLOAT_DIGITS.into())
}

fn has_long_fraction(value: f64) -> bool {
    let units = value / QUOTIENT_UNIT;
    !are_near(units, units.round())
}

/// Whether rounding errors could account for the difference.
pub fn are_near(a: f64, b: f64) -> bool {
    (a - b).is_finite() && (a - b).abs() <= ROUNDING_ERROR * a.abs().max(b.abs())
}

/// Whether a float has so many bits that it was probably rounded, as 0.1 and 1/3 are.
pub fn looks_rounded(value: f64) -> bool {
    value.to_bits() & 0xfff != 0
}
