//! The logical operators.

use std::sync::Arc;

use super::{Column, Expr, Footers, Plan, Recursive, Series, WindowCall};
use crate::catalog::{Source, Table};
use crate::functions::aggregate::{Accumulator, Shape};
use crate::functions::{Aggregate, Argument};
use crate::types::Value;

/// A logical operator. Columns are found by id, so their order in the output means nothing, and
/// an extra one does no harm.
#[derive(Debug, Clone, PartialEq)]
pub enum Op {
    /// Reads a table.
    Scan(Scan),
    /// Constant rows. One row of no columns is what a query without FROM reads.
    Values { columns: Vec<Column>, rows: Arc<[Vec<Value>]> },
    /// Evenly spaced integers.
    Series(Series),
    /// Keeps the rows for which every condition is true. One that can fail is evaluated only on
    /// rows that passed those before it.
    Filter { input: Plan, conditions: Vec<Expr> },
    /// Computes each output column. A column that passes through keeps its id.
    Project { input: Plan, items: Vec<(Column, Expr)> },
    /// Joins two inputs that do not refer to each other.
    Join(Join),
    /// Joins each left row to what the right input gives for it. None is left in an optimized plan.
    Apply(Apply),
    /// One row for each group, and none from no rows, even without keys. The keys pass through,
    /// with the values of one of the group's rows. Without calls it is DISTINCT.
    Aggregate { input: Plan, keys: Vec<Column>, calls: Vec<AggregateCall> },
    /// An aggregate without GROUP BY: exactly one row, also from none.
    ScalarAggregate { input: Plan, calls: Vec<AggregateCall> },
    /// ROLLUP, CUBE and GROUPING SETS.
    GroupingSets(GroupingSets),
    /// Adds a column for each call, computed over the row's partition.
    Window { input: Plan, partition: Vec<Column>, order: Vec<SortKey>, calls: Vec<WindowCall> },
    /// Gives each row once for each position in the longest of its arrays, as (array, element). A
    /// shorter one gives NULL there. Positions count from 1.
    Unnest { input: Plan, arrays: Vec<(Column, Column)>, position: Column },
    /// Orders the rows. Filters, projections and limits above it keep that order.
    Sort { input: Plan, order: Vec<SortKey> },
    /// Orders the rows if there are keys, skips `offset` of them and keeps at most `count`.
    Limit { input: Plan, order: Vec<SortKey>, offset: u64, count: Option<u64> },
    /// Combines two or more arms from left to right. Each lists its columns for `columns`.
    SetOperation {
        op: SetOperator,
        all: bool,
        arms: Vec<(Plan, Vec<Column>)>,
        columns: Vec<Column>,
    },
    /// Gives the rows of `body`, in which any number of [`Op::Shared`] read the rows of
    /// `definition`. That is computed at most once, and raises its errors only through them.
    With { id: u32, definition: Plan, body: Plan },
    /// Reads the rows of an enclosing [`Op::With`], as (column of the definition, own column).
    Shared { id: u32, columns: Vec<(Column, Column)>, source: SharedSource },
    /// A recursive CTE.
    Recursive(Recursive),
    /// Reads the latest rows of an enclosing [`Op::Recursive`]: its first columns, by position.
    LastStep { id: u32, columns: Vec<Column> },
}

/// What is known, where they are read, about shared rows.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct SharedSource {
    /// Whether computing them can raise an error that has not been raised by then.
    pub can_fail: bool,
}

/// Reads some columns of a table.
#[derive(Debug, Clone)]
pub struct Scan {
    pub table: Arc<Table>,
    /// Each column with its position in the table.
    pub columns: Vec<(usize, Column)>,
    pub footers: Footers,
}

impl Scan {
    pub fn new(table: Arc<Table>, columns: Vec<(usize, Column)>) -> Scan {
        Scan { table, columns, footers: Footers::Unused }
    }

    /// The rows of the table.
    pub fn rows(&self) -> u64 {
        match &self.table.source {
            Source::Memory(table) => table.rows() as u64,
            Source::Parquet(table) => table.rows(),
        }
    }
}

impl PartialEq for Scan {
    fn eq(&self, other: &Self) -> bool {
        self.table.name == other.table.name && self.columns == other.columns
    }
}

/// A join.
///
/// If the left input has no rows, the right input's errors are not raised (but for `Full`), and
/// for `Inner` also the other way round. Unnesting relies on it: a subquery that no row evaluates
/// must raise nothing.
#[derive(Debug, Clone, PartialEq)]
pub struct Join {
    pub kind: JoinKind,
    pub left: Plan,
    pub right: Plan,
    /// Two rows match if all of these are true.
    pub on: Vec<Expr>,
}

/// What a join makes of the matches.
#[derive(Debug, Clone, PartialEq)]
pub enum JoinKind {
    /// Each matching pair.
    Inner,
    /// Each matching pair, and each left row without a match beside NULLs.
    Left,
    /// As `Left`, and also each right row without a match.
    Full,
    /// As `Left`, but a second match for a left row is an error.
    Single,
    /// Each left row that has a match.
    Semi,
    /// Each left row that has none.
    Anti,
    /// Each left row, with `mark` set to the three-valued OR of `test` over its matches: false if
    /// there are none. Without a test, whether there is a match.
    Mark { mark: Column, test: Option<Expr> },
}

impl JoinKind {
    /// Whether the right input's columns are in the output.
    pub fn keeps_right(&self) -> bool {
        matches!(self, JoinKind::Inner | JoinKind::Left | JoinKind::Full | JoinKind::Single)
    }
}

/// A join whose right input is evaluated anew for each left row, and may refer to it.
#[derive(Debug, Clone, PartialEq)]
pub struct Apply {
    pub kind: ApplyKind,
    pub left: Plan,
    pub right: Plan,
    pub on: Vec<Expr>,
    /// A left column. Where it is not true the right input is not evaluated and has no rows, and
    /// a scalar subquery is NULL.
    pub guard: Option<Column>,
}

/// What an [`Apply`] makes of the matches.
#[derive(Debug, Clone, PartialEq)]
pub enum ApplyKind {
    /// What that join would, which is not `Full`.
    Join(JoinKind),
    /// Each left row with one more column: `value` of its match, or `unmatched` if it has none.
    /// A second match is an error.
    Scalar { output: Column, value: Expr, unmatched: Expr },
    /// An inner join whose left input is a cheap read of rows without duplicates: the bindings of
    /// a subquery's outer references, on their way down.
    Domain,
}

/// Aggregates its input once for each set of keys.
#[derive(Debug, Clone, PartialEq)]
pub struct GroupingSets {
    pub input: Plan,
    /// As (input column, output column). The output is NULL in the sets that lack the key.
    pub keys: Vec<(Column, Column)>,
    /// Positions in `keys`. An empty set gives one row even from none.
    pub sets: Vec<Vec<usize>>,
    /// An output column: the position in `sets` of the row's set.
    pub set: Column,
    pub calls: Vec<AggregateCall>,
}

/// An aggregate function over input columns.
#[derive(Debug, Clone, PartialEq)]
pub struct AggregateCall {
    pub function: &'static Aggregate,
    /// Empty for `COUNT(*)` alone.
    pub arguments: Vec<Column>,
    /// The order of the rows, for a function that heeds it.
    pub order: Vec<SortKey>,
    pub distinct: bool,
    /// Only rows where this column is true count.
    pub filter: Option<Column>,
    /// The sum of integers may be an INTEGER or a DECIMAL(38,0).
    pub output: Column,
}

impl AggregateCall {
    /// A call on one column of all rows.
    pub fn new(function: &'static Aggregate, argument: Column, output: Column) -> Self {
        let (arguments, order) = (vec![argument], Vec::new());
        Self { function, arguments, order, distinct: false, filter: None, output }
    }

    /// The result on no rows.
    pub fn on_no_rows(&self) -> Expr {
        Expr::typed(self.function.on_no_rows.value(), self.output.ty)
    }

    /// The arguments, and then the keys of the order.
    pub fn operands(&self) -> impl Iterator<Item = Column> {
        self.arguments.iter().copied().chain(self.order.iter().map(|key| key.column))
    }

    pub fn inputs(&self) -> impl Iterator<Item = Column> {
        self.operands().chain(self.filter)
    }

    /// An accumulator that takes no notice of DISTINCT.
    pub fn accumulator(&self) -> Box<dyn Accumulator> {
        (self.function.batch)(&Shape {
            function: self.function,
            inputs: self.operands().map(|operand| operand.ty).collect(),
            order: self.order.iter().map(|key| (key.descending, key.nulls_first())).collect(),
            output: self.output.ty,
        })
    }

    pub fn can_fail(&self) -> bool {
        let argument = |column: &Column| Argument { ty: column.ty, constant: None };
        self.function.can_fail.on(self.arguments.iter().map(argument), self.output.ty)
    }
}

/// One key of an ordering.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct SortKey {
    pub column: Column,
    pub descending: bool,
    /// `NULLS FIRST` or `NULLS LAST`, if the query says.
    pub stated_nulls_first: Option<bool>,
}

impl SortKey {
    pub fn nulls_first(&self) -> bool {
        self.stated_nulls_first.unwrap_or(!self.descending)
    }
}

/// A set operator. NULLs are equal to it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SetOperator {
    Union,
    Intersect,
    Except,
}
