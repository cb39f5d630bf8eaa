//! How the features of a few neighbouring queries are chosen.
//!
//! Features that are drawn from the whole list get in one another's way: nearly any of them
//! sends a subquery down an engine's general path, or gets it refused. So most queries draw on
//! one corner of the list.

use enumset::{EnumSet, enum_set};

use crate::model::features::Feature::{self, *};

#[derive(Clone, Copy, Default)]
pub(super) struct Theme {
    /// The features that may be switched on, and the chance of each in a hundred.
    pub features: EnumSet<Feature>,
    pub percent: usize,
    /// How many query blocks a statement may have beyond those it cannot do without.
    pub blocks: usize,
    /// How many subqueries in a hundred are scalar ones, whatever else was drawn.
    pub scalars: usize,
    /// Whether a feature that is on is used at most chances, so that a few meet in a plain query.
    pub insists: bool,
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
        | Except | GroupBy | Rollup | GroupingFunction | Materialized
);

const ALL: EnumSet<Feature> = EnumSet::all();

/// Each theme, with its weight.
pub(super) const THEMES: [(usize, Theme); 10] = [
    (19, Theme { features: AGGREGATES, percent: 40, blocks: 2, scalars: 85, insists: false }),
    (10, Theme { features: PREDICATES, percent: 38, blocks: 2, scalars: 0, insists: false }),
    (9, Theme { features: PREDICATES, percent: 18, blocks: 2, scalars: 0, insists: true }),
    (9, Theme { features: OPERATORS, percent: 37, blocks: 3, scalars: 0, insists: false }),
    (8, Theme { features: OPERATORS, percent: 25, blocks: 2, scalars: 70, insists: true }),
    (8, Theme { features: ALL, percent: 6, blocks: 2, scalars: 0, insists: true }),
    (11, Theme { features: ALL, percent: 11, blocks: 3, scalars: 0, insists: true }),
    (10, Theme { features: ALL, percent: 30, blocks: 3, scalars: 0, insists: false }),
    (10, Theme { features: ALL, percent: 45, blocks: 4, scalars: 0, insists: false }),
    (6, Theme { features: ALL, percent: 70, blocks: 6, scalars: 0, insists: false }),
];
