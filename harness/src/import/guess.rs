//! The type of a column in a text file, as all of its values allow it.

use std::borrow::Cow;

use arrow::datatypes::{DataType, TimeUnit};

/// What programs write for NULL. In a column of text it is text.
const NULLS: [&str; 6] = ["", "NULL", "null", "\\N", "NA", "#N/A"];
/// A fraction with more digits than these is taken for a float.
const PRECISION: usize = 18;
const MOST_DECIMALS: usize = 6;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Guess {
    #[default]
    Nothing,
    Boolean,
    Exact {
        digits: usize,
        decimals: usize,
    },
    Float,
    Date,
    Timestamp,
    Text,
}

impl Guess {
    pub fn of(text: &str) -> Self {
        let text = text.trim();
        let fits = |form: &[u8]| {
            let like = |(byte, due): (u8, &u8)| {
                if *due == b'0' { byte.is_ascii_digit() } else { byte == *due }
            };
            text.len() >= form.len() && text.bytes().zip(form).all(like)
        };
        if NULLS.contains(&text) {
            Self::Nothing
        } else if ["true", "false"].iter().any(|truth| text.eq_ignore_ascii_case(truth)) {
            Self::Boolean
        } else if fits(b"0000-00-00") && text.len() == 10 {
            Self::Date
        } else if fits(b"0000-00-00 00:00") || fits(b"0000-00-00T00:00") {
            Self::Timestamp
        } else {
            Self::of_number(text).unwrap_or(Self::Text)
        }
    }

    /// A zero in front, as in a postal code, or an identifier too long to count with, is text.
    fn of_number(text: &str) -> Option<Self> {
        let unsigned = text.strip_prefix('-').unwrap_or(text);
        let (mantissa, exponent) =
            unsigned.split_at(unsigned.find(['e', 'E']).unwrap_or(unsigned.len()));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let is_digits = whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit());
        text.parse::<f64>().ok().filter(|number| is_digits && number.is_finite())?;
        match (whole.len(), fraction.len()) {
            (2.., _) if whole.starts_with('0') => None,
            _ if !exponent.is_empty() => Some(Self::Float),
            (_, 0) if text.trim_end_matches('.').parse::<i64>().is_err() => None,
            (digits, decimals) => Some(Self::Exact { digits, decimals }),
        }
    }

    pub fn and(self, other: Self) -> Self {
        use Guess::*;
        match (self, other) {
            (Nothing, any) | (any, Nothing) => any,
            (Exact { digits: a, decimals: b }, Exact { digits, decimals }) => {
                Exact { digits: digits.max(a), decimals: decimals.max(b) }
            }
            (Exact { .. }, Float) | (Float, Exact { .. }) => Float,
            (Date, Timestamp) | (Timestamp, Date) => Timestamp,
            _ if self == other => self,
            _ => Text,
        }
    }

    pub fn is_number(self) -> bool {
        matches!(self, Self::Exact { .. } | Self::Float)
    }

    pub fn data_type(self) -> DataType {
        match self {
            Self::Nothing | Self::Text => DataType::Utf8,
            Self::Boolean => DataType::Boolean,
            Self::Exact { decimals: 0, .. } => DataType::Int64,
            Self::Exact { digits, decimals }
                if decimals <= MOST_DECIMALS && digits + decimals <= PRECISION =>
            {
                DataType::Decimal128(PRECISION as u8, decimals as i8)
            }
            Self::Exact { .. } | Self::Float => DataType::Float64,
            Self::Date => DataType::Date32,
            Self::Timestamp => DataType::Timestamp(TimeUnit::Microsecond, None),
        }
    }
}

/// The note on a column that one would expect to have another type.
pub fn read_as_text(column: &str, value: &str) -> String {
    format!("the column {column} is read as text, since `{value}` is no plain number or ISO date")
}

/// A value of a column that is not text, as Arrow reads it.
pub fn cleaned<'t>(text: &'t str, ty: &DataType) -> Option<Cow<'t, str>> {
    match text.trim() {
        text if NULLS.contains(&text) => None,
        text if ty.is_numeric() && text.contains(',') => Some(text.replace(',', ".").into()),
        text if ty.is_temporal() && text.len() == "0000-00-00 00:00".len() => {
            Some(format!("{text}:00").into())
        }
        text => Some(text.into()),
    }
}
