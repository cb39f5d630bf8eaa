//! How the features of a few neighbouring queries are chosen.
//!
//! Features that are drawn from the whole list get in one another's way: nearly any of them
//! sends a subquery down an engine's general path, or gets it refused. So most queries draw on
//! one corner of the list.

use enumset::{EnumSet, enum_set};

use crate::features::Feature::{self, *};

#[derive(Clone, Copy, Default)]
pub(super) struct Theme {
    /// The features that may be switched on, and the chance of each in a hundred.
    pub features: EnumSet<Feature>,
    pub percent: usize,
    /// How many query blocks a statement may have beyond those it cannot do without.
    pub blocks: usize,
    /// How many subqueries in a hundred are scalar ones, whatever else was drawn.
    pub scalars: usize,
}

#[rustfmt::skip]
const AGGREGATES: EnumSet<Feature> = enum_set!(
    Having | DistinctAggregate | FilteredAggregate | RegrCount | GroupBy | ConstantFilter
        | Unaggregated
);

#[rustfmt::skip]
const PREDICATES: EnumSet<Feature> = enum_set!(
    Limit | Offset | Distinct | DistinctFrom | ByInequality | OuterOnly | Quantified | Lateral
        | RowIn | ConstantIn | AsValue | Shadowing
);

#[rustfmt::skip]
const OPERATORS: EnumSet<Feature> = enum_set!(
    ThroughLimit | ThroughWindow | ThroughDerived | Derived | Window | Cte | Lateral | FromOn
        | Join | LeftJoin | RightJoin | FullJoin | NestedJoin | Union | UnionAll | Intersect
        | Except | GroupBy | Rollup
);

const ALL: EnumSet<Feature> = EnumSet::all();

/// Each theme, with its weight.
pub(super) const THEMES: [(usize, Theme); 7] = [
    (23, Theme { features: AGGREGATES, percent: 40, blocks: 2, scalars: 85 }),
    (19, Theme { features: PREDICATES, percent: 38, blocks: 2, scalars: 0 }),
    (16, Theme { features: OPERATORS, percent: 37, blocks: 3, scalars: 0 }),
    (7, Theme { features: ALL, percent: 15, blocks: 2, scalars: 0 }),
    (17, Theme { features: ALL, percent: 30, blocks: 3, scalars: 0 }),
    (13, Theme { features: ALL, percent: 45, blocks: 4, scalars: 0 }),
    (5, Theme { features: ALL, percent: 70, blocks: 6, scalars: 0 }),
];
