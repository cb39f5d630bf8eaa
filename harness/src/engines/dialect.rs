//! What is known of an engine before it is probed.

use enumset::{EnumSet, enum_set, enum_set_union};
use recount_engine::doubt::Doubt::{self, *};

use super::Way;
use super::tables::AtSize;

/// An engine's documented ways, kept with its adapter.
#[derive(Clone, Copy, Debug)]
pub struct Dialect {
    /// The doubts that it settles our way. The probe confirms them, since releases and settings
    /// differ. A case that raises any other is not judged.
    pub settles: EnumSet<Doubt>,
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
    pub(crate) at_size: AtSize,
    /// The `--engine` whose behaviour it promises. That one votes on SQL that is beyond the oracle.
    pub promises: Option<&'static str>,
    /// The engine whose dialect an external one has named.
    pub borrowed_from: Option<&'static str>,
    /// An old release may refuse some.
    pub(crate) ways: &'static [&'static [Way]],
    /// A query for statements that each flip a switch in its catalog, but none that changes a meaning.
    pub(crate) flips: Option<&'static str>,
    /// A query for the statement that brings a second connection into this one's database.
    pub(crate) invitation: Option<&'static str>,
}

impl Dialect {
    /// What a file for any engine and runner may rely on.
    #[rustfmt::skip]
    pub const COMMON: EnumSet<Doubt> =
        enum_set!(
        AssignmentOrder | CodePoints | NativeTypes | NegativeRemainder | NullMembership
            | QuotientScale | SearchCase | SeventhDigit | SignedBits
    );

    /// What most engines with types of their own settle our way.
    #[rustfmt::skip]
    const USUAL: EnumSet<Doubt> = Self::common_and(enum_set!(
        Backslash | CaseMapping | Collation | FractionRemainder | LikeCase | LoneSample
            | NullArgument | NullConcat | ScalarManyRows | TrimmedSet
    ));

    /// An engine of which nothing is known.
    pub const UNKNOWN: Self = Self {
        settles: Self::usual_and(enum_set!(
            ExactFraction | IntegerDivision | NullOrder | FinalNullOrder
        )),
        parquet: true,
        merges_schemas: false,
        slow: true,
        explain: None,
        optimizer_off: &[],
        settings: &[],
        parquet_settings: &[],
        at_size: AtSize::UNKNOWN,
        promises: None,
        borrowed_from: None,
        ways: &[],
        flips: None,
        invitation: None,
    };

    /// SQLite and those that follow it.
    pub(super) const SQLITE_FAMILY: Self = Self {
        #[rustfmt::skip]
        settles: enum_set!(
            Backslash | CodePoints | Collation | DivisionByZero | FinalNullOrder | HexConstant
                | IntegerDivision | LikeEscape | NegativeRemainder | NullConcat | NullMembership
                | NullOrder | Overflow | PlainFloat | RecursiveStep | SignedBits | SinglePrecision
                | TrimmedSet | Constraint | RepeatedMatch | SecondConflict | TransactionError
                | ValuesOrder | RowNulls | AssignmentOrder | SearchCase | SeventhDigit
        ),
        parquet: false,
        explain: Some("EXPLAIN QUERY PLAN"),
        ..Self::UNKNOWN
    };

    /// The doubts of [`Self::COMMON`], and these.
    pub(super) const fn common_and(more: EnumSet<Doubt>) -> EnumSet<Doubt> {
        enum_set_union!(Self::COMMON, more)
    }

    /// The doubts of [`Self::USUAL`], and these.
    pub(super) const fn usual_and(more: EnumSet<Doubt>) -> EnumSet<Doubt> {
        enum_set_union!(Self::USUAL, more)
    }
}
