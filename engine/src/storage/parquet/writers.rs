//! The writers whose statistics are known to be right. `ci/slow/parquet-writers` holds real
//! releases against this list.

use std::ops::RangeInclusive;

use parquet::basic::Type as Physical;

use super::layout::Stored;
use super::trust::Claims;

/// A major and a minor number.
type Release = (u32, u32);

/// Which statistics of a column chunk its writer is known to get right.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Right {
    Nothing,
    /// Those of NULLs and NaNs.
    Counts,
    CountsAndBounds,
}

struct Writer {
    /// The first word of `created_by`.
    name: &'static str,
    /// From the first without a known fault in all types to the last that was checked.
    releases: RangeInclusive<Release>,
    right: fn(Release, &Claims) -> Right,
}

/// Polars is absent: it has miscounted NULLs and misstated the bounds of booleans, decimals and
/// enums, mostly in files that name no release. So is `parquet-cpp`, the name under which pyarrow
/// wrote until 4.0, with one version number for years of faults.
const WRITERS: &[Writer] = &[
    Writer { name: "parquet-cpp-arrow", releases: (4, 0)..=(27, 0), right: arrow_cpp },
    // Until 1.10 it miscounted NULLs and ordered everything as signed.
    Writer {
        name: "parquet-mr",
        releases: (1, 10)..=(1, 18),
        right: |_, _| Right::CountsAndBounds,
    },
    Writer { name: "parquet-rs", releases: (36, 0)..=(60, u32::MAX), right: arrow_rust },
    Writer { name: "datafusion", releases: (43, 0)..=(55, u32::MAX), right: arrow_rust },
    // The `parquet` profile's files, which parquet-rs writes.
    Writer { name: "recount", releases: (1, 0)..=(1, 0), right: arrow_rust },
    // 0.8 miscounted NULLs, and until 1.1 no file says which release wrote it.
    Writer { name: "DuckDB", releases: (1, 1)..=(2, 0), right: duckdb },
];

/// Until 12.0 a dictionary array was summed up by its members and not by its rows.
fn arrow_cpp(release: Release, claims: &Claims) -> Right {
    if release < (12, 0) && is_dictionary_of_bytes(claims) {
        return Right::Nothing;
    }
    Right::CountsAndBounds
}

/// It compares decimals of varying length as if they had no sign.
fn arrow_rust(_: Release, claims: &Claims) -> Right {
    let is_decimal = matches!(claims.stored, Stored::Decimal { .. } | Stored::WideDecimal(_));
    if is_decimal && claims.leaf.physical_type() == Physical::BYTE_ARRAY {
        return Right::Counts;
    }
    Right::CountsAndBounds
}

/// Until 2.0 an ENUM's bounds were those of its type, and in a file it looks like any text.
fn duckdb(release: Release, claims: &Claims) -> Right {
    if release < (2, 0) && is_dictionary_of_bytes(claims) {
        return Right::Counts;
    }
    Right::CountsAndBounds
}

fn is_dictionary_of_bytes(claims: &Claims) -> bool {
    claims.statistics.has_dictionary && claims.leaf.physical_type() == Physical::BYTE_ARRAY
}

pub fn known_right(claims: &Claims) -> Right {
    let listed = |(name, release)| {
        let writer = WRITERS.iter().find(|writer| writer.name == name)?;
        writer.releases.contains(&release).then(|| (writer.right)(release, claims))
    };
    name_and_release(claims.writer).and_then(listed).unwrap_or(Right::Nothing)
}

/// Whether the writer puts rows whose key is NULL in a folder `key=NULL`, as DuckDB did until 1.5.
pub fn spells_out_null_keys(created_by: &str) -> bool {
    created_by == "DuckDB"
        || matches!(name_and_release(created_by), Some(("DuckDB", release)) if release < (1, 5))
}

/// Reads `NAME version 1.2.3 (build …)`. A snapshot or a vendor's fork is not that release.
fn name_and_release(created_by: &str) -> Option<(&str, Release)> {
    let (name, rest) = created_by.split_once(" version ")?;
    let version = rest.split(' ').next()?.trim_start_matches('v');
    let mut numbers = version.splitn(3, '.').map(|number| number.parse().ok());
    let (major, minor, _patch) = (numbers.next()??, numbers.next()??, numbers.next()??);
    Some((name, (major, minor)))
}
