//! The constructs that a case uses. The generator switches them on and off, the probe finds
//! those that an engine refuses, a run counts them, and findings are grouped by them.

mod functions;
mod node;
mod query;

use enumset::{EnumSet, EnumSetType, enum_set};

pub(crate) use functions::{Callable, Functions};
pub(crate) use query::{of_query, of_statement};

macro_rules! features {
    ($($variant:ident $name:literal,)*) => {
        #[derive(Debug, EnumSetType)]
        pub(crate) enum Feature {
            $(#[doc = $name] $variant,)*
        }

        impl Feature {
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

features! {
    // Kinds of subquery.
    Scalar "scalar subquery",
    Exists "EXISTS",
    In "IN",
    Quantified "ANY and ALL",
    Lateral "LATERAL",
    NotIn "NOT IN",
    RowIn "IN on row values",
    ConstantIn "a constant left of IN",
    Shadowing "the outer table again",

    // Where a subquery stands.
    InSelect "in the select list",
    AsValue "under OR or as a value",
    InOn "in ON",
    InOuterOn "in an outer join's ON",
    InGroupBy "in GROUP BY",
    InHaving "in HAVING",
    InOrderBy "in ORDER BY",
    InAggregate "in an aggregate's argument",
    InSubquery "in another subquery",

    // How it is correlated.
    Correlated "correlated",
    ByInequality "correlated by an inequality",
    ByNotEqual "correlated by <>",
    ByOrdering "correlated by an ordering",
    Twice "correlated twice",
    ByDistinctFrom "correlated by IS DISTINCT FROM",
    UnderOr "correlated under OR",
    OuterOnly "correlated by a predicate on outer columns only",
    FromSelect "correlated in its select list",
    FromOn "correlated in ON",
    FromHaving "correlated in HAVING",
    OuterAggregate "correlated by an outer aggregate",
    SkippingLevel "correlated past a level",
    Unaggregated "correlated without an aggregate or LIMIT",
    ThroughAggregate "correlated through an aggregate",
    InequalityThroughAggregate "correlated by an inequality through an aggregate",
    ThroughGroupBy "correlated through GROUP BY",
    ThroughGroupingSets "correlated through grouping sets",
    ThroughDistinct "correlated through DISTINCT",
    ThroughLimit "correlated through LIMIT",
    ThroughWindow "correlated through a window",
    ThroughSetOperation "correlated through a set operation",
    ThroughOuterJoin "correlated through an outer join",
    ThroughDerived "correlated through a derived table",
    ThroughCte "correlated through a CTE",
    ThroughValues "correlated through VALUES",

    // Clauses.
    Join "inner join",
    LeftJoin "LEFT JOIN",
    RightJoin "RIGHT JOIN",
    FullJoin "FULL JOIN",
    LooseFullJoin "FULL JOIN without an equality",
    NestedJoin "parenthesised join",
    LeftLateral "LEFT JOIN LATERAL",
    Derived "derived table",
    Values "VALUES",
    Cte "CTE",
    Materialized "MATERIALIZED",
    NoFrom "no FROM",
    RepeatedName "one name twice in FROM",
    GroupBy "GROUP BY",
    Having "HAVING",
    BareHaving "HAVING without GROUP BY",
    Rollup "ROLLUP",
    Cube "CUBE",
    GroupingSets "GROUPING SETS",
    Distinct "DISTINCT",
    OrderBy "ORDER BY",
    Limit "LIMIT",
    Offset "OFFSET",
    Union "UNION",
    UnionAll "UNION ALL",
    Intersect "INTERSECT",
    IntersectAll "INTERSECT ALL",
    Except "EXCEPT",
    ExceptAll "EXCEPT ALL",
    SetParentheses "parenthesised set operand",
    IntersectPrecedence "INTERSECT after another set operation",

    // Expressions.
    Aggregate "aggregate",
    DistinctAggregate "DISTINCT aggregate",
    FilteredAggregate "aggregate with FILTER",
    RegrCount "REGR_COUNT",
    First "FIRST",
    GroupingFunction "GROUPING",
    Window "window function",
    Negation "NOT",
    NullTest "IS NULL",
    DistinctFrom "IS DISTINCT FROM",
    TruthTest "IS TRUE and IS FALSE",
    InList "IN list",
    Between "BETWEEN",
    Like "LIKE",
    Case "CASE",
    Coalesce "COALESCE and NULLIF",
    Arithmetic "arithmetic",
    Division "division",
    Function "scalar function",
    Cast "CAST to INTEGER",
    OtherCast "CAST to another type",
    DateLiteral "date literal",
    ConstantFilter "constant condition",

    // The database.
    Text "TEXT column",
    Double "DOUBLE column",
    Decimal "DECIMAL column",
    Boolean "BOOLEAN column",
    Date "DATE column",
    SpecialFloat "NaN and negative zero",
    PrimaryKey "PRIMARY KEY",
    Unique "UNIQUE",
    NotNull "NOT NULL",
    Index "index",
    View "view",
    EmptyTable "empty table",
    Parquet "Parquet table",
    MixedSchemas "Parquet files with different schemas",

    // From here on, what the subquery profile does not use.
    RowsFrame "ROWS frame",
    RangeFrame "RANGE frame",
    GroupsFrame "GROUPS frame",
    FrameExclusion "EXCLUDE",
    IgnoreNulls "IGNORE NULLS",
    Qualify "QUALIFY",
    Recursive "recursive CTE",
    DistinctOn "DISTINCT ON",
    GroupByPosition "GROUP BY a position",
    Using "USING",
    SemiJoin "SEMI and ANTI JOIN",
    LeftSemiJoin "LEFT SEMI and ANTI JOIN",
    JoinInWhere "tables listed with commas",
    Series "generate_series",
    OrderedAggregate "ORDER BY in an aggregate",
    RowComparison "comparison of rows",
    Logic "condition as an operand",
    SimpleCase "CASE on a value",
    Minus "minus sign",
    BitOperator "bit operator",
    Ilike "ILIKE",
    Interval "INTERVAL",
    Arrays "array",
    AnyElement "ANY and ALL of an array",
    NamedStruct "struct",
    Unnest "UNNEST in the select list",
    LateralUnnest "UNNEST in FROM",
    SmallInt "SMALLINT column",
    BigInt "BIGINT column",
    Real "REAL column",
    Timestamp "TIMESTAMP column",
    PartialIndex "partial index",
    ExpressionIndex "index on an expression",

    // Changes of data.
    Insert "INSERT",
    InsertSelect "INSERT of a query",
    ColumnList "INSERT with a list of columns",
    DoNothing "ON CONFLICT DO NOTHING",
    DoUpdate "ON CONFLICT DO UPDATE",
    Update "UPDATE",
    UpdateFrom "UPDATE with FROM",
    RowAssignment "SET of a row",
    Delete "DELETE",
    DeleteUsing "DELETE with USING",
    TargetAlias "an alias for the changed table",
    Returning "RETURNING",
    InSet "in SET",
    InReturning "in RETURNING",
    Transaction "transaction",
    Rollback "ROLLBACK",
}

impl Feature {
    /// Those that only the change profile writes.
    #[rustfmt::skip]
    pub const OF_CHANGES: EnumSet<Feature> = {
        use Feature::*;
        enum_set!(
            Insert | InsertSelect | ColumnList | DoNothing | DoUpdate | Update | UpdateFrom
                | RowAssignment | Delete | DeleteUsing | TargetAlias | Returning | InSet
                | InReturning | Transaction | Rollback
        )
    };

    /// Those that the subquery profile draws on.
    pub fn narrow() -> EnumSet<Feature> {
        EnumSet::<Self>::all().iter().take_while(|feature| *feature != Self::RowsFrame).collect()
    }

    /// The kinds of subquery that engines plan in different ways.
    pub const KINDS: [Feature; 5] =
        [Self::Scalar, Self::Exists, Self::In, Self::Quantified, Self::Lateral];
}

/// The features of a case, or those that an engine refuses.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Features {
    pub all: EnumSet<Feature>,
    /// For each of [`Feature::KINDS`], where such a subquery stands and how it is correlated.
    /// An engine may well pass a correlation through LIMIT under EXISTS and not under IN.
    pub by_kind: [EnumSet<Feature>; Feature::KINDS.len()],
    pub functions: Functions,
}

impl Features {
    pub fn overlaps(&self, other: &Self) -> bool {
        !self.all.is_disjoint(other.all)
            || self.functions.overlaps(&other.functions)
            || self.by_kind.iter().zip(other.by_kind).any(|(a, b)| !a.is_disjoint(b))
    }

    pub fn names(&self) -> Vec<String> {
        let by_kind = Feature::KINDS.iter().zip(self.by_kind).flat_map(|(kind, features)| {
            features.iter().map(move |feature| format!("{}: {}", kind.name(), feature.name()))
        });
        let functions = self.functions.names().map(|name| format!("{name}()"));
        self.all
            .iter()
            .map(|feature| feature.name().to_owned())
            .chain(by_kind)
            .chain(functions)
            .collect()
    }
}
