//! What is known of an engine before it is probed.

use enumset::EnumSet;
use recount_engine::internals::Doubt;

/// What SQL leaves to each engine.
const LEFT_OPEN: EnumSet<Doubt> = enumset::enum_set!(
    Doubt::DivisionByZero
        | Doubt::IntegerDivision
        | Doubt::Overflow32
        | Doubt::CastRounding
        | Doubt::ZeroSign
        | Doubt::Collation
        | Doubt::FloatText
        | Doubt::UntakenError
        | Doubt::NullOrder
        | Doubt::FinalNullOrder
        | Doubt::NaN
);

/// An engine's documented ways, kept with its adapter.
#[derive(Clone, Copy, Debug)]
pub struct Dialect {
    /// Where the engine may rightly answer otherwise than ours. A case that raises one of
    /// these doubts, or one of [`Doubt::UNIVERSAL`], is ambiguous.
    pub differs: EnumSet<Doubt>,
    /// Whether `differs` is complete. If not, the probe adds `LikeCase`, `ScalarManyRows` and
    /// `NaN` where it sees them.
    pub documented: bool,
    /// Whether it reads `CREATE EXTERNAL TABLE … STORED AS PARQUET`.
    pub parquet: bool,
    /// Whether the files of one Parquet table may differ in their columns.
    pub merges_schemas: bool,
    /// Whether it answers so much more slowly than the oracle that shrinking has to be sparing.
    pub slow: bool,
    /// The words before a query that make the engine print its plan.
    pub explain: Option<&'static str>,
    /// The statements that turn its optimizer off, until the next fresh database.
    pub optimizer_off: &'static [&'static str],
    /// Statements that each choose another code path, and must not change any answer.
    /// An old release may refuse some.
    pub settings: &'static [&'static str],
    /// Like `settings`, for the paths that read Parquet.
    pub parquet_settings: &'static [&'static str],
}

impl Dialect {
    /// An engine of which nothing is known.
    pub const UNKNOWN: Self = Self {
        differs: LEFT_OPEN,
        documented: false,
        parquet: true,
        merges_schemas: false,
        slow: true,
        explain: None,
        optimizer_off: &[],
        settings: &[],
        parquet_settings: &[],
    };

    /// SQLite and those that follow it.
    pub(super) const SQLITE_FAMILY: Self = Self {
        differs: {
            let open = Self::unknown_but(enumset::enum_set!(
                Doubt::IntegerDivision | Doubt::NullOrder | Doubt::FinalNullOrder
            ));
            enumset::enum_set_union!(open, Doubt::LikeCase, Doubt::ScalarManyRows)
        },
        documented: true,
        parquet: false,
        explain: Some("EXPLAIN QUERY PLAN"),
        ..Self::UNKNOWN
    };

    /// The differences of an unknown engine, less those on which this one agrees with ours.
    pub(super) const fn unknown_but(agrees: EnumSet<Doubt>) -> EnumSet<Doubt> {
        enumset::enum_set_difference!(LEFT_OPEN, agrees)
    }
}
