//! Exact numbers of up to 38 digits.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

/// An exact number: `mantissa / 10^scale`. Equality is by value, so 1.0 equals 1.00.
#[derive(Debug, Clone, Copy)]
#[repr(C, packed(8))] // An i128's own alignment would make every `Value` half as large again.
pub struct Decimal {
    mantissa: i128,
    scale: u8,
}

impl Decimal {
    pub(crate) const MAX_PRECISION: u8 = 38;

    /// The number `mantissa / 10^scale`.
    ///
    /// # Panics
    /// If `scale` is above 38.
    pub fn new(mantissa: i128, scale: u8) -> Self {
        assert!(scale <= Self::MAX_PRECISION, "a decimal has at most 38 digits after the point");
        Self { mantissa, scale }
    }

    /// The digits, without the point.
    pub fn mantissa(self) -> i128 {
        self.mantissa
    }

    /// The number of digits after the point.
    pub fn scale(self) -> u8 {
        self.scale
    }

    /// The nearest float.
    pub fn to_f64(self) -> f64 {
        // Both operands are exact here, so the one division rounds correctly.
        if self.mantissa.unsigned_abs() < 1 << 53 && self.scale <= 22 {
            return self.mantissa as f64 / power_of_ten(self.scale) as f64;
        }
        self.to_string().parse().unwrap_or(f64::NAN)
    }

    /// The number of digits that it takes to write this, not counting a zero before the point.
    pub(crate) fn precision(self) -> u8 {
        let digits = self.mantissa.unsigned_abs().checked_ilog10().map_or(1, |log| log + 1);
        (digits as u8).max(self.scale)
    }

    pub(crate) fn fits(self, precision: u8) -> bool {
        self.mantissa.unsigned_abs() < power_of_ten(precision).unsigned_abs()
    }

    /// The same number with another scale, halves rounded away from zero. `None` on overflow.
    pub(crate) fn rescale(self, scale: u8) -> Option<Decimal> {
        let mantissa = match scale.checked_sub(self.scale) {
            Some(more) => self.mantissa.checked_mul(power_of_ten(more))?,
            None => divide_rounding(self.mantissa, power_of_ten(self.scale - scale)),
        };
        Some(Decimal { mantissa, scale })
    }

    /// Reads `-12.50` or `1.25e1`, rounding to `scale` digits after the point.
    pub(crate) fn parse(text: &str, scale: u8) -> Option<Decimal> {
        let (number, exponent) = match text.split_once(['e', 'E']) {
            Some((number, exponent)) => (number, exponent.parse::<i16>().ok()?),
            None => (text, 0),
        };
        let unsigned = number.strip_prefix(['-', '+']).unwrap_or(number);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let digits = || whole.bytes().chain(fraction.bytes());
        if digits().next().is_none() || !digits().all(|digit| digit.is_ascii_digit()) {
            return None;
        }
        let kept = whole.len() as i64 + i64::from(exponent) + i64::from(scale);
        let mut padded = digits().map(|digit| i128::from(digit - b'0')).chain(std::iter::repeat(0));
        let mut mantissa = 0i128;
        for digit in padded.by_ref().take(kept.max(0) as usize) {
            mantissa = mantissa.checked_mul(10)?.checked_add(digit)?;
        }
        if kept >= 0 && padded.next() >= Some(5) {
            mantissa = mantissa.checked_add(1)?;
        }
        Some(Decimal {
            mantissa: if number.starts_with('-') { -mantissa } else { mantissa },
            scale,
        })
    }

    /// The whole part and the fraction at the widest scale: a form that is the same for equals.
    fn parts(self) -> (i128, i128) {
        let unit = power_of_ten(self.scale);
        let widen = power_of_ten(Self::MAX_PRECISION - self.scale);
        (self.mantissa / unit, self.mantissa % unit * widen)
    }
}

pub(crate) fn power_of_ten(exponent: u8) -> i128 {
    10i128.pow(exponent.into())
}

/// Divides by a positive number, rounding halves away from zero.
pub(crate) fn divide_rounding(dividend: i128, divisor: i128) -> i128 {
    let rest = (dividend % divisor).abs();
    dividend / divisor + if rest >= divisor - rest { dividend.signum() } else { 0 }
}

impl Ord for Decimal {
    fn cmp(&self, other: &Self) -> Ordering {
        if self.scale == other.scale {
            return self.mantissa().cmp(&other.mantissa());
        }
        self.parts().cmp(&other.parts())
    }
}

impl PartialOrd for Decimal {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Decimal {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Decimal {}

impl Hash for Decimal {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.parts().hash(state);
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let unit = power_of_ten(self.scale).unsigned_abs();
        let size = self.mantissa.unsigned_abs();
        write!(f, "{}{}", if self.mantissa() < 0 { "-" } else { "" }, size / unit)?;
        match usize::from(self.scale) {
            0 => Ok(()),
            width => write!(f, ".{:0width$}", size % unit),
        }
    }
}

/// [`Decimal::to_f64`] for mantissas of one scale, without its 128-bit steps where both numbers
/// are exact as doubles.
pub fn to_double(scale: u8) -> impl Fn(i128) -> f64 + Copy {
    let unit = 10i128.pow(scale.into()) as f64;
    move |mantissa| match i64::try_from(mantissa) {
        Ok(small) if small.unsigned_abs() < 1 << 53 && scale <= 22 => small as f64 / unit,
        _ => Decimal::new(mantissa, scale).to_f64(),
    }
}
