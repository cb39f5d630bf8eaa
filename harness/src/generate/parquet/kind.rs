//! The ways in which Parquet stores a column, and the values worth storing in each.

use recount_engine::{Decimal, Type, Value};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Boolean,
    Integer {
        bits: u8,
        signed: bool,
    },
    Float,
    Double,
    Decimal {
        precision: u8,
        scale: u8,
        digits: Digits,
    },
    Date,
    Text,
    /// Text that can be cast to an integer.
    Numerals,
}

/// What holds a decimal's digits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Digits {
    /// The smallest integer type that fits.
    Integer,
    FixedBytes,
    Bytes,
}

pub const INT32: Kind = Kind::Integer { bits: 32, signed: true };
pub const INT64: Kind = Kind::Integer { bits: 64, signed: true };

/// The longest text bound of a writer that limits them.
pub const BOUND_BYTES: usize = 4;

impl Kind {
    pub fn ty(self) -> Type {
        match self {
            Kind::Boolean => Type::Boolean,
            Kind::Integer { bits: 64, signed: false } => Type::Decimal { precision: 20, scale: 0 },
            Kind::Integer { .. } => Type::Integer,
            Kind::Float | Kind::Double => Type::Double,
            Kind::Decimal { precision, scale, .. } => Type::Decimal { precision, scale },
            Kind::Date => Type::Date,
            Kind::Text | Kind::Numerals => Type::Text,
        }
    }

    /// A kind that an earlier file of the same table might have had.
    pub fn narrower(self) -> Option<Kind> {
        match self {
            Kind::Integer { bits: bits @ (16 | 32 | 64), signed } => {
                Some(Kind::Integer { bits: bits / 2, signed })
            }
            Kind::Double => Some(Kind::Float),
            Kind::Float => Some(Kind::Integer { bits: 16, signed: true }),
            Kind::Decimal { precision, scale: scale @ 1.., digits } => {
                Some(Kind::Decimal { precision: precision - scale, scale: 0, digits })
            }
            _ => None,
        }
    }

    /// The least and the greatest of an exact kind, in units of its last digit.
    pub fn range(self) -> Option<(i128, i128)> {
        Some(match self {
            Kind::Integer { bits, signed: true } => (-(1 << (bits - 1)), (1 << (bits - 1)) - 1),
            Kind::Integer { bits, signed: false } => (0, (1 << bits) - 1),
            Kind::Decimal { precision, .. } => {
                let most = 10i128.pow(precision.into()) - 1;
                (-most, most)
            }
            _ => return None,
        })
    }

    pub fn scale(self) -> u8 {
        if let Kind::Decimal { scale, .. } = self { scale } else { 0 }
    }

    /// That many units of this kind's last digit, in a column of type `ty`.
    pub fn number(self, units: i128, ty: Type) -> Value {
        match ty {
            Type::Decimal { scale, .. } => Value::Decimal(Decimal::new(
                units * 10i128.pow((scale - self.scale()).into()),
                scale,
            )),
            Type::Double => Value::Double(units as f64),
            _ => Value::Integer(units as i64),
        }
    }

    /// The inverse of [`Kind::number`], if there is one.
    pub fn units(self, value: &Value) -> Option<i128> {
        let units = match value {
            Value::Integer(integer) => (*integer).into(),
            Value::Double(x) if (*x as i128 as f64).to_bits() == x.to_bits() => *x as i128,
            Value::Decimal(number) => {
                let unit = 10i128.pow(number.scale().checked_sub(self.scale())?.into());
                (number.mantissa() % unit == 0).then(|| number.mantissa() / unit)?
            }
            _ => return None,
        };
        self.range().filter(|(least, most)| (*least..=*most).contains(&units)).map(|_| units)
    }

    /// Whether a value that is not NULL can be stored without loss.
    pub fn holds(self, value: &Value) -> bool {
        match (self, value) {
            (Kind::Integer { .. } | Kind::Decimal { .. }, _) => self.units(value).is_some(),
            (Kind::Float, Value::Double(x)) => x.is_nan() || f64::from(*x as f32) == *x,
            _ => true,
        }
    }

    /// Values for a column of type `ty`, the plainest first.
    pub fn plain(self, ty: Type) -> Vec<Value> {
        match self {
            Kind::Boolean => vec![true.into(), false.into()],
            Kind::Date => [1, 0, 2, 3].map(Value::Date).into(),
            Kind::Text => ["a", "b", "c", "ab"].map(Value::from).into(),
            Kind::Numerals => ["1", "2", "10", "7"].map(Value::from).into(),
            _ => [1, 0, 2, 3, 5].map(|units| self.number(units, ty)).into(),
        }
    }

    /// Values on which a reader of statistics may slip.
    pub fn awkward(self, ty: Type) -> Vec<Value> {
        let floats = [f64::NAN, f64::NAN, -0.0, 0.0, -1.5, 2.5, f64::INFINITY, f64::NEG_INFINITY];
        match self {
            Kind::Boolean => self.plain(ty),
            Kind::Float => floats.into_iter().chain([16_777_216.0]).map(Value::from).collect(),
            Kind::Double => {
                floats.into_iter().chain([0.1, 16_777_217.0]).map(Value::from).collect()
            }
            // 1000-01-01 and 9999-12-31 among them.
            Kind::Date => [-1, 19_782, 19_783, -354_285, 2_932_896].map(Value::Date).into(),
            Kind::Text => {
                let long = ["kilometres4".to_owned(), "kilometres7".to_owned(), "z".repeat(70)];
                let short = ["", "kilo", "kilos", "abcde", "zzzzz", "Z", "é", "abcé", "😀😀"];
                short.map(str::to_owned).into_iter().chain(long).map(Value::from).collect()
            }
            Kind::Numerals => ["9", "40", "100", "-3", "-20", "12345"].map(Value::from).into(),
            Kind::Integer { .. } | Kind::Decimal { .. } => {
                let (least, most) = self.range().unwrap_or_default();
                // Where the top bit of the value, or of its last byte, turns on.
                let turns = [most / 2, most / 2 + 1, 127, 128, 200, 256];
                let all = [least, least + 1, -1, -2, most - 1, most].into_iter().chain(turns);
                let held = all.filter(|units| (least..=most).contains(units));
                held.map(|units| self.number(units, ty)).collect()
            }
        }
    }
}
