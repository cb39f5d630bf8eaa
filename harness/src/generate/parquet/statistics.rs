//! Restates a chunk's statistics as other writers than the parquet crate would have them.

use enumset::EnumSet;
use itertools::Itertools;
use parquet::data_type::AsBytes;
use parquet::file::statistics::ValueStatistics;

use super::kind::BOUND_BYTES;
use super::layout::Quirk;

/// What is particular to a physical type.
pub enum Nature<T> {
    Integer,
    /// With its negative and its positive zero.
    Float([T; 2]),
    Bytes {
        is_text: bool,
    },
}

pub fn restate<T: AsBytes + Clone + PartialOrd>(
    written: &ValueStatistics<T>,
    values: &[T],
    nature: &Nature<T>,
    quirks: EnumSet<Quirk>,
) -> ValueStatistics<T> {
    let deprecated = quirks.contains(Quirk::DeprecatedBounds);
    let mut bounds = match deprecated {
        true => in_signed_order(values, nature),
        false => [written.min_opt().cloned(), written.max_opt().cloned()],
    };
    match nature {
        _ if quirks.contains(Quirk::NoBounds) => bounds = [None, None],
        // In the order of the type no bound is NaN, and zeros are written as -0.0 to 0.0.
        Nature::Float(zeros) if !quirks.contains(Quirk::NanCounts) => {
            for (bound, zero) in bounds.iter_mut().zip(zeros) {
                let number = bound.take().filter(|bound| !is_nan(bound));
                *bound = number.map(|bound| if bound == *zero { zero.clone() } else { bound });
            }
        }
        Nature::Bytes { is_text: true } if quirks.contains(Quirk::OversizedBounds) => {
            for bound in &mut bounds {
                bound.take_if(|bound| bound.as_bytes().len() > BOUND_BYTES);
            }
        }
        _ => {}
    }
    let nulls = written.null_count_opt().filter(|_| !quirks.contains(Quirk::NoNullCount));
    let [min, max] = bounds;
    let (min_is_exact, max_is_exact) =
        (min.is_some() && written.min_is_exact(), max.is_some() && written.max_is_exact());
    ValueStatistics::new(min, max, None, nulls, deprecated)
        .with_min_is_exact(min_is_exact && !deprecated)
        .with_max_is_exact(max_is_exact && !deprecated)
        .with_nan_count(written.nan_count_opt().filter(|_| quirks.contains(Quirk::NanCounts)))
}

/// The crate's page bounds for NaN and the zeros are valid only in the total order.
pub fn mistrusts_page_bounds<T: PartialOrd>(
    values: &[T],
    nature: &Nature<T>,
    quirks: EnumSet<Quirk>,
) -> bool {
    let Nature::Float([zero, _]) = nature else { return false };
    !quirks.contains(Quirk::NanCounts) && values.iter().any(|value| is_nan(value) || value == zero)
}

fn is_nan<T: PartialOrd>(value: &T) -> bool {
    value.partial_cmp(value).is_none()
}

/// The least and the greatest value, with integers and bytes taken as signed whatever they mean.
fn in_signed_order<T: AsBytes + Clone + PartialOrd>(
    values: &[T],
    nature: &Nature<T>,
) -> [Option<T>; 2] {
    let signed = |value: &T| value.as_bytes().iter().map(|byte| byte.cast_signed()).collect_vec();
    let values = values.iter().filter(|value| !is_nan(value));
    let extremes = match nature {
        Nature::Bytes { .. } => values.minmax_by_key(|value| signed(value)),
        _ => values.minmax(),
    };
    let (min, max) = extremes.into_option().unzip();
    [min.cloned(), max.cloned()]
}
