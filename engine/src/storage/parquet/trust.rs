//! What a footer proves. Everything else asks here, and gets an exact figure, a bound or nothing.

use parquet::basic::Type as Physical;
use parquet::schema::types::{ColumnDescriptor, SchemaDescriptor};

use super::layout::Stored;
use super::writers::{self, Right};
use crate::types::{Type, Value};

/// The greatest finite floats of 16, 32 and 64 bits.
const FINITE_ENDS: [f64; 3] = [65504.0, f32::MAX as f64, f64::MAX];

/// The judgements that the footer rules rest on. A caller can replace any of them.
#[derive(Debug, Clone, Copy)]
pub struct Trust {
    /// Given a column's first leaf, the leaf whose statistics speak for it.
    pub witness: fn(&SchemaDescriptor, usize) -> usize,
    /// What the claims about one column of one row group prove.
    pub facts: fn(Claims) -> Facts,
    /// Whether bounds carry through a cast between those types.
    pub keeps_order: fn(Type, Type) -> bool,
}

impl Default for Trust {
    fn default() -> Self {
        // A leaf is found by its place in the schema: its name may also be a struct field's.
        Trust { witness: |_, leaf| leaf, facts, keeps_order }
    }
}

/// All that a file says about one top-level column in one row group.
#[derive(Debug, Clone, Copy)]
pub struct Claims<'a> {
    /// The rows in the group, at least one.
    pub rows: u64,
    /// What the column's values stand for.
    pub stored: Stored,
    /// Whether the schema lets the column be NULL.
    pub nullable: bool,
    /// The leaf that the statistics are about.
    pub leaf: &'a ColumnDescriptor,
    /// The order of its bounds.
    pub order: Order,
    /// The file's `created_by`.
    pub writer: &'a str,
    /// The statistics.
    pub statistics: Statistics<'a>,
}

/// A leaf's `column_order`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// The file has no column orders.
    Missing,
    /// The order of the column's type.
    OfType,
    /// IEEE 754's total order.
    FloatTotal,
    /// Any other.
    Unknown,
}

/// A column chunk's statistics, as written.
#[derive(Debug, Clone, Copy, Default)]
pub struct Statistics<'a> {
    /// The lower bound.
    pub min: WrittenBound<'a>,
    /// The upper bound.
    pub max: WrittenBound<'a>,
    /// The leaf's NULLs.
    pub nulls: Option<i64>,
    /// The leaf's NaNs.
    pub nans: Option<i64>,
    /// The leaf's values, NULLs included.
    pub values: u64,
    /// Whether some page is dictionary-encoded.
    pub has_dictionary: bool,
    /// The first count in the histogram of definition levels.
    pub values_at_level_zero: Option<i64>,
    /// The sum of that histogram.
    pub values_at_any_level: i64,
}

/// One bound, as written.
#[derive(Debug, Clone, Copy, Default)]
pub struct WrittenBound<'a> {
    /// `min_value` or `max_value`.
    pub value: Option<&'a [u8]>,
    /// `min` or `max`, which are in signed order whatever the type.
    pub deprecated: Option<&'a [u8]>,
    /// Whether `value` is marked as one of the column's values.
    pub exact: Option<bool>,
}

/// What is proved about one column of one row group.
#[derive(Debug, Clone)]
pub struct Facts {
    /// How many rows are NULL.
    pub nulls: Result<u64, Reason>,
    /// How many rows are NaN.
    pub nans: Result<u64, Reason>,
    /// The least value that is neither NULL nor NaN.
    pub min: Extreme,
    /// The greatest value that is neither NULL nor NaN.
    pub max: Extreme,
}

/// What is proved about a minimum or a maximum.
#[derive(Debug, Clone)]
pub enum Extreme {
    /// Some row has this value, and none goes beyond it.
    Exact(Value),
    /// No row goes beyond this value.
    Bound(Value, Reason),
    /// Nothing.
    Unknown(Reason),
}

/// Why a statistic proves less than it seems to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, thiserror::Error)]
#[allow(missing_docs)] // Each message says it.
pub enum Reason {
    #[error("no null count")]
    NoNullCount,
    #[error("no NaN count, so a NaN may lie above the bounds")]
    NoNanCount,
    #[error("no bounds")]
    NoBounds,
    #[error("a bound is NaN")]
    NanBound,
    #[error("a bound of zero stands for both signs")]
    ZeroBound,
    #[error("a bound at the end of the finite floats may stand for an infinity")]
    FiniteEnd,
    #[error("a bound is not marked exact, so it may be truncated")]
    Inexact,
    #[error("the deprecated bounds are in signed order, which is not this type's")]
    SignedOrder,
    #[error("the column order is missing or unknown")]
    NoOrder,
    #[error("the type has no defined order")]
    Unordered,
    #[error("this release of the file's writer is not known to get such statistics right")]
    Writer,
    #[error("a leaf's statistics are not the nested column's")]
    Nested,
    #[error("the statistics are malformed or contradict each other")]
    Nonsense,
    #[error("the type differs between files")]
    OtherType,
    #[error("bounds do not carry through the expression")]
    Expression,
    #[error("only some of the rows match")]
    SomeRows,
}

fn facts(claims: Claims) -> Facts {
    let mut facts = match writers::known_right(&claims) {
        Right::Nothing => Facts::unknown(Reason::Writer),
        Right::Counts => {
            let Facts { nulls, nans, .. } = believed(claims);
            Facts { nulls, nans, ..Facts::unknown(Reason::Writer) }
        }
        Right::CountsAndBounds => believed(claims),
    };
    // The schema settles these, whatever the statistics say.
    if !claims.nullable {
        facts.nulls = Ok(0);
    }
    if claims.stored != Stored::Float {
        facts.nans = Ok(0);
    }
    facts
}

/// What the statistics prove if their writer made no mistake that does not show.
fn believed(claims: Claims) -> Facts {
    if claims.stored == Stored::Nested {
        return Facts { nulls: nested_nulls(&claims), ..Facts::unknown(Reason::Nested) };
    }
    let Statistics { nulls, nans, min, max, .. } = claims.statistics;
    let nans = if claims.stored == Stored::Float { nans } else { Some(0) };
    let (least_nulls, least_nans) = (nulls.unwrap_or(0), nans.unwrap_or(0));
    let unbounded = i128::from(least_nulls) + i128::from(least_nans);
    let has_bounds = [min, max].iter().any(|bound| bound.value.or(bound.deprecated).is_some());
    let is_nonsense = least_nulls < 0
        || least_nans < 0
        || unbounded > claims.rows.into()
        || least_nulls > 0 && !claims.nullable
        || least_nulls as u64 == claims.rows && has_bounds;
    let count = |count: Option<i64>, absent| count.map(|count| count as u64).ok_or(absent);
    match bounds(&claims) {
        _ if is_nonsense => Facts::unknown(Reason::Nonsense),
        // One impossible figure discredits the others.
        Err(Reason::Nonsense) => Facts::unknown(Reason::Nonsense),
        bounds => {
            let (min, max) =
                bounds.unwrap_or_else(|why| (Extreme::Unknown(why), Extreme::Unknown(why)));
            let (nulls, nans) =
                (count(nulls, Reason::NoNullCount), count(nans, Reason::NoNanCount));
            match nans {
                Ok(0) if has_nan_bound(&claims) => Facts::unknown(Reason::Nonsense),
                _ => Facts { nulls, nans, min, max },
            }
        }
    }
}

/// A leaf's null count includes empty lists and NULL fields. Only level 0 is the row's own NULL.
fn nested_nulls(claims: &Claims) -> Result<u64, Reason> {
    let statistics = &claims.statistics;
    let nulls = statistics.values_at_level_zero.ok_or(Reason::Nested)?;
    let adds_up = statistics.values_at_any_level.try_into() == Ok(statistics.values);
    u64::try_from(nulls)
        .ok()
        .filter(|nulls| adds_up && *nulls <= claims.rows)
        .ok_or(Reason::Nonsense)
}

fn bounds(claims: &Claims) -> Result<(Extreme, Extreme), Reason> {
    let Statistics { min, max, .. } = claims.statistics;
    if [min, max].iter().all(|bound| bound.value.or(bound.deprecated).is_none()) {
        return Err(Reason::NoBounds);
    }
    let deprecated = min.value.is_none() && max.value.is_none();
    check_order(claims, deprecated)?;
    if has_nan_bound(claims) {
        // A writer that compared with NaN may have lost track of the other bound too.
        return Err(Reason::NanBound);
    }
    let read =
        |bound: WrittenBound, is_min| match if deprecated { bound.deprecated } else { bound.value }
        {
            Some(bytes) => extreme(claims, bytes, bound.exact, is_min),
            None => Ok(Extreme::Unknown(Reason::NoBounds)),
        };
    let (min, max) = (read(min, true)?, read(max, false)?);
    match (min.value(), max.value()) {
        (Some(low), Some(high)) if low > high => Err(Reason::Nonsense),
        _ => Ok((min, max)),
    }
}

/// Whether the writer ordered the values as SQL does.
fn check_order(claims: &Claims, deprecated: bool) -> Result<(), Reason> {
    use Stored::*;
    let physical = claims.leaf.physical_type();
    let is_bytes = matches!(physical, Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY);
    let is_unsigned = is_bytes || matches!(claims.stored, Unsigned32 | Unsigned64);
    match claims.order {
        _ if matches!(claims.stored, Int96 | Opaque) => Err(Reason::Unordered),
        Order::Unknown => Err(Reason::NoOrder),
        Order::FloatTotal if claims.stored != Float => Err(Reason::NoOrder),
        _ if deprecated && (is_unsigned || claims.stored == Float) => Err(Reason::SignedOrder),
        Order::Missing if !deprecated => Err(Reason::NoOrder),
        _ => Ok(()),
    }
}

fn has_nan_bound(claims: &Claims) -> bool {
    let Claims { stored, leaf, statistics: Statistics { min, max, .. }, .. } = claims;
    let read = |bytes| stored.value(leaf.physical_type(), bytes);
    let bounds = [min, max].into_iter().filter_map(|bound| bound.value.or(bound.deprecated));
    *stored == Stored::Float && bounds.filter_map(read).any(|bound| bound == f64::NAN.into())
}

fn extreme(
    claims: &Claims,
    bytes: &[u8],
    exact: Option<bool>,
    is_min: bool,
) -> Result<Extreme, Reason> {
    let physical = claims.leaf.physical_type();
    let is_short = physical == Physical::FIXED_LEN_BYTE_ARRAY
        && bytes.len().try_into() != Ok(claims.leaf.type_length());
    let value = claims.stored.value(physical, bytes);
    if matches!(claims.stored, Stored::Text | Stored::Binary) {
        return Ok(match value {
            Some(value) if exact == Some(true) && !is_short => Extreme::Exact(value),
            Some(value) => Extreme::Bound(value, Reason::Inexact),
            // Cut inside a character. What comes before it is still a lower bound.
            None => match bytes.utf8_chunks().next() {
                Some(chunk) if is_min => Extreme::Bound(chunk.valid().into(), Reason::Inexact),
                _ => Extreme::Unknown(Reason::Inexact),
            },
        });
    }
    // The first bytes of a number bound nothing.
    if is_short || physical == Physical::BYTE_ARRAY && exact == Some(false) {
        return Ok(Extreme::Unknown(Reason::Inexact));
    }
    Ok(match value.ok_or(Reason::Nonsense)? {
        zero @ Value::Double(0.0) => Extreme::Bound(zero, Reason::ZeroBound),
        // Arrow's search for an extreme starts there, and stays there if all values are beyond.
        Value::Double(end) if FINITE_ENDS.contains(&end.abs()) => {
            Extreme::Bound(Value::Double(end), Reason::FiniteEnd)
        }
        value if exact == Some(false) => Extreme::Bound(value, Reason::Inexact),
        value => Extreme::Exact(value),
    })
}

/// Whether `a <= b` implies `CAST(a) <= CAST(b)`, and the cast works between any two values on
/// which it works.
fn keeps_order(from: Type, to: Type) -> bool {
    use Type::*;
    let is_dated = |ty| matches!(ty, Date | Timestamp | TimestampNanos);
    from == to
        || from.is_numeric() && to.is_numeric()
        || is_dated(from) && is_dated(to)
        || matches!((from, to), (Boolean, Integer) | (Text, Binary))
}

impl Facts {
    pub(crate) fn unknown(reason: Reason) -> Facts {
        let unknown = Extreme::Unknown(reason);
        Facts { nulls: Err(reason), nans: Err(reason), min: unknown.clone(), max: unknown }
    }

    /// The facts about so many rows of one value.
    pub(crate) fn constant(value: &Value, rows: u64) -> Facts {
        let (nulls, nans, extreme) = match value {
            Value::Null => (rows, 0, Extreme::Unknown(Reason::NoBounds)),
            Value::Double(number) if number.is_nan() => {
                (0, rows, Extreme::Unknown(Reason::NoBounds))
            }
            _ => (0, 0, Extreme::Exact(value.clone())),
        };
        Facts { nulls: Ok(nulls), nans: Ok(nans), min: extreme.clone(), max: extreme }
    }

    /// The value that all of so many rows have, if that is proved.
    pub(crate) fn only_value(&self, rows: u64) -> Option<Value> {
        match (self.nulls, self.nans, self.min.value(), self.max.value()) {
            (Ok(nulls), ..) if nulls == rows => Some(Value::Null),
            (_, Ok(nans), ..) if nans == rows => Some(f64::NAN.into()),
            // The two zeros are equal, and yet print differently.
            (_, _, Some(Value::Double(0.0)), _) if !matches!(self.min, Extreme::Exact(_)) => None,
            (Ok(0), Ok(0), Some(min), Some(max)) if min == max => Some(min.clone()),
            _ => None,
        }
    }

    /// What still holds for `some` of so many rows, when it is not known which.
    pub(crate) fn of_some(&self, some: u64, rows: u64) -> Facts {
        if let Some(value) = self.only_value(rows) {
            return Facts::constant(&value, some);
        }
        let count = |count: Result<u64, _>| {
            if count == Ok(0) { count } else { count.and(Err(Reason::SomeRows)) }
        };
        let bound = |extreme: &Extreme| match extreme {
            Extreme::Exact(value) => Extreme::Bound(value.clone(), Reason::SomeRows),
            other => other.clone(),
        };
        let (min, max) = (bound(&self.min), bound(&self.max));
        Facts { nulls: count(self.nulls), nans: count(self.nans), min, max }
    }

    /// The same facts in the wider type that the column has in the table.
    pub(super) fn widened(self, ty: Type) -> Facts {
        let widen =
            |extreme: Extreme| extreme.cast(ty).unwrap_or(Extreme::Unknown(Reason::OtherType));
        Facts { min: widen(self.min), max: widen(self.max), ..self }
    }
}

impl Extreme {
    /// The value that no row goes beyond.
    pub fn value(&self) -> Option<&Value> {
        match self {
            Extreme::Exact(value) | Extreme::Bound(value, _) => Some(value),
            Extreme::Unknown(_) => None,
        }
    }

    /// The extreme after a cast that keeps the order, unless the cast fails.
    pub(crate) fn cast(&self, ty: Type) -> Option<Extreme> {
        Some(match self {
            Extreme::Exact(value) => Extreme::Exact(value.cast(ty).ok()?),
            Extreme::Bound(value, reason) => Extreme::Bound(value.cast(ty).ok()?, *reason),
            Extreme::Unknown(reason) => Extreme::Unknown(*reason),
        })
    }
}
