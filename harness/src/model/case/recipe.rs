//! Many rows from a few words: each value is a function of its row's number, `i`.

use std::ops::{Range, RangeInclusive};

use anyhow::Result;
use itertools::Itertools;
use recount_engine::stages::{self, Executor};
use recount_engine::{Database, Output, Type};

use super::{Column, Storage, Table};

/// Up to this many rows are better shown than described.
pub(crate) const FEW_ROWS: usize = 128;

#[derive(Clone, Debug)]
pub(crate) struct Recipe {
    pub numbers: RangeInclusive<i64>,
    /// One for each column.
    pub patterns: Vec<Pattern>,
    pub series: Series,
}

/// A way to write the rows' numbers. recount's own engines take them all.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Series {
    /// `generate_series`, with a name for its column.
    Function,
    Recursion,
    /// A cross product of digits, for an engine that has neither.
    Digits,
}

/// How a column's values run. Its type decides what becomes of each number.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pattern {
    pub shape: Shape,
    pub nulls: Option<Nulls>,
    /// Whether a text is too long for engines to keep it inline.
    pub is_long: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Shape {
    Constant,
    Rising,
    /// Down to zero at that row, and on below it.
    Falling(i64),
    Cycle(i64),
    /// Rising in runs of that length.
    Runs(i64),
    /// Runs of the first length, whose values go round below the second number.
    Rounds(i64, i64),
    /// Below that bound, in no order.
    Scattered(i64),
    /// Rising, with each value up to that far from its place.
    NearlySorted(i64),
    /// One value in nine rows of ten, and a cycle in the others.
    Skewed(i64),
    /// Small values, and a large one in that row.
    Outlier(i64),
    /// Constant up to that row, and then rising.
    Bend(i64),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Nulls {
    OneIn(i64),
    AllButOneIn(i64),
    UpTo(i64),
    After(i64),
    /// Every other stretch of that length.
    Stretches(i64),
}

impl Recipe {
    pub fn rows(&self) -> usize {
        (self.numbers.end() + 1 - self.numbers.start()) as usize
    }

    /// The query that gives the rows.
    pub fn query(&self, columns: &[Column]) -> String {
        self.query_through(columns, |_, value| value)
    }

    /// The same with an expression around each value, which is given the place of its column.
    pub fn query_through(
        &self,
        columns: &[Column],
        around: impl Fn(usize, String) -> String,
    ) -> String {
        // DataFusion takes no two items that it would name alike.
        let item = |(at, (it, column)): (usize, (&Pattern, &Column))| {
            format!("{} AS {}", around(at, it.sql(column)), column.name)
        };
        let values = self.patterns.iter().zip(columns).enumerate().map(item);
        let (values, first, last) =
            (values.collect_vec().join(", "), self.numbers.start(), self.numbers.end());
        match self.series {
            Series::Function => {
                format!("SELECT {values} FROM generate_series({first}, {last}) AS g (i)")
            }
            Series::Recursion => format!(
                "WITH RECURSIVE g (i) AS (SELECT {first} UNION ALL SELECT i + 1 FROM g \
                 WHERE i < {last}) SELECT {values} FROM g"
            ),
            Series::Digits => {
                let places = 0..=(last - first).max(1).ilog2() / 2;
                let sum =
                    places.clone().map(|at| format!("{} * d{at}.n", 4_i64.pow(at))).join(" + ");
                let digits =
                    "SELECT 0 AS n UNION ALL SELECT 1 UNION ALL SELECT 2 UNION ALL SELECT 3";
                let tables = places.map(|at| format!("({digits}) AS d{at}")).join(" CROSS JOIN ");
                format!(
                    "SELECT {values} FROM (SELECT {first} + {sum} AS i FROM {tables}) AS g \
                     WHERE i <= {last} ORDER BY g.i"
                )
            }
        }
    }
}

impl Table {
    /// Its rows as the reference interpreter stores them.
    pub fn worked_out(&self) -> Result<Output> {
        let mut database = Database::new();
        let read = format!("SELECT * FROM {}", self.name);
        let mut run = |sql: &String| stages::execute(&mut database, sql, Executor::Reference);
        let script = self.with_series(Series::Function).sql(Storage::Memory);
        script.iter().try_for_each(|sql| run(sql).map(drop))?;
        Ok(run(&read)?)
    }

    pub fn with_series(&self, series: Series) -> Table {
        self.with_recipe(|recipe| recipe.series = series)
    }

    pub fn with_recipe(&self, edit: impl FnOnce(&mut Recipe)) -> Table {
        let mut table = self.clone();
        table.recipe.as_mut().map(edit);
        table
    }

    /// Tables with a shorter or plainer recipe, the boldest step first.
    pub fn simpler_recipes(&self) -> Vec<Table> {
        /// Most bugs need one row more than a batch, a page or a row group holds.
        const SIZES: [i64; 12] =
            [2, 10, 128, 1025, 2049, 4097, 8193, 16_385, 32_769, 65_537, 122_881, 245_761];
        let Some(recipe) = &self.recipe else { return Vec::new() };
        let (first, last) = (*recipe.numbers.start(), *recipe.numbers.end());
        let middle = first.midpoint(last);
        let starts =
            SIZES.iter().map(|size| first..=first + size - 1).filter(|it| *it.end() < last);
        let halves = [first..=middle, middle + 1..=last].into_iter().filter(|_| first < last);
        let mut tables = (starts.chain(halves))
            .map(|numbers| self.with_recipe(|recipe| recipe.numbers = numbers))
            .collect_vec();
        for (at, &pattern) in recipe.patterns.iter().enumerate() {
            let plainer = [
                Pattern { nulls: None, ..pattern },
                Pattern { shape: Shape::Constant, ..pattern },
                Pattern { shape: Shape::Rising, ..pattern },
                Pattern { is_long: false, ..pattern },
            ];
            tables.extend(plainer.map(|new| self.with_recipe(|recipe| recipe.patterns[at] = new)));
            let mut of_integers = self.clone();
            let column = &mut of_integers.columns[at];
            (column.ty, column.declared) = (Type::Integer, Type::Integer.to_string());
            tables.push(of_integers);
        }
        tables
    }
}

impl Pattern {
    pub const fn of(shape: Shape) -> Self {
        Self { shape, nulls: None, is_long: false }
    }

    fn sql(&self, column: &Column) -> String {
        let value = self.typed(&self.shape.sql(), column);
        let is_null = match self.nulls {
            None => return value,
            Some(Nulls::OneIn(rows)) => format!("i % {rows} = 0"),
            Some(Nulls::AllButOneIn(rows)) => format!("i % {rows} > 0"),
            Some(Nulls::UpTo(row)) => format!("i <= {row}"),
            Some(Nulls::After(row)) => format!("i > {row}"),
            Some(Nulls::Stretches(rows)) => format!("i % {} > {rows}", 2 * rows),
        };
        format!("CASE WHEN {is_null} THEN NULL ELSE {value} END")
    }

    /// Fractions are quarters, which every type holds and adds exactly.
    fn typed(&self, number: &str, column: &Column) -> String {
        match column.ty {
            Type::Text => format!("'{}' || CAST({number} AS TEXT)", self.prefix()),
            Type::Double => format!("CAST({number} AS DOUBLE PRECISION) / 4"),
            Type::Decimal { .. } => format!("({number}) * 0.25"),
            _ if column.is_wide() => format!("({number}) * {WIDE_STEP}"),
            _ => number.to_owned(),
        }
    }

    /// The value in that row, or the one that a NULL there takes the place of.
    pub fn literal_at(&self, row: i64, column: &Column) -> String {
        let number = self.shape.at(row);
        match column.ty {
            Type::Text => format!("'{}{number}'", self.prefix()),
            Type::Double | Type::Decimal { .. } => format!("{:.2}", number as f64 / 4.0),
            _ if column.is_wide() => (number * WIDE_STEP).to_string(),
            _ => number.to_string(),
        }
    }

    fn prefix(&self) -> &'static str {
        if self.is_long { "overtwelvebytes" } else { "k" }
    }
}

/// How far apart the values of a BIGINT are, which itself takes more than 32 bits.
const WIDE_STEP: i64 = 3_000_000_019;
/// Times the last row's number, it still fits in 32 bits.
const SCATTER: i64 = 3571;

impl Column {
    pub fn is_wide(&self) -> bool {
        self.declared == "BIGINT"
    }
}

impl Shape {
    /// There is no division here, since engines differ on that of integers.
    fn sql(self) -> String {
        match self {
            Self::Constant => "1".to_owned(),
            Self::Rising => "i".to_owned(),
            Self::Falling(from) => format!("{from} - i"),
            Self::Cycle(length) => format!("i % {length}"),
            Self::Runs(length) => format!("i - i % {length}"),
            Self::Rounds(length, bound) => format!("(i - i % {length}) % {bound}"),
            Self::Scattered(bound) => format!("i * {SCATTER} % {bound}"),
            Self::NearlySorted(reach) => format!("i + i * {SCATTER} % {reach}"),
            Self::Skewed(length) => format!("CASE WHEN i % 10 > 0 THEN 1 ELSE i % {length} END"),
            Self::Outlier(row) => format!("CASE WHEN i = {row} THEN 999999 ELSE i % 7 END"),
            Self::Bend(row) => format!("CASE WHEN i > {row} THEN i ELSE 0 END"),
        }
    }

    /// The values among which it stays, however many rows there are.
    pub fn bounds(self) -> Option<Range<i64>> {
        match self {
            Self::Constant => Some(1..2),
            Self::Cycle(end) | Self::Rounds(_, end) | Self::Skewed(end) => Some(0..end),
            _ => None,
        }
    }

    pub fn at(self, i: i64) -> i64 {
        match self {
            Self::Constant => 1,
            Self::Rising => i,
            Self::Falling(from) => from - i,
            Self::Cycle(length) => i % length,
            Self::Runs(length) => i - i % length,
            Self::Rounds(length, bound) => (i - i % length) % bound,
            Self::Scattered(bound) => i * SCATTER % bound,
            Self::NearlySorted(reach) => i + i * SCATTER % reach,
            Self::Skewed(_) if i % 10 > 0 => 1,
            Self::Skewed(length) => i % length,
            Self::Outlier(row) if i == row => 999_999,
            Self::Outlier(_) => i % 7,
            Self::Bend(row) if i > row => i,
            Self::Bend(_) => 0,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::case::literal;

    #[test]
    fn each_series_gives_the_values_that_the_patterns_state() {
        use Shape::*;
        #[rustfmt::skip]
        let shapes = [
            Rising, Constant, Falling(9), Cycle(4), Runs(5), Scattered(11), NearlySorted(3),
            Skewed(7), Outlier(6), Bend(12), Rounds(4, 3),
        ];
        let columns = (0..shapes.len()).map(|at| Column::new(&format!("c{at}"), Type::Integer));
        let (columns, patterns) = (columns.collect_vec(), shapes.map(Pattern::of));
        let lengths = [3..=3, 1..=16, 5..=21, 299_990..=300_000];
        let all_series = [Series::Function, Series::Recursion, Series::Digits];
        for (numbers, series) in lengths.into_iter().cartesian_product(all_series) {
            let row = |i| patterns.map(|it| it.literal_at(i, &columns[0])).to_vec();
            let stated = numbers.clone().map(row).collect_vec();
            let sql = Recipe { numbers, patterns: patterns.into(), series }.query(&columns);
            let output = Database::new().execute(&sql).unwrap();
            let made = output.rows().map(|row| row.iter().map(literal).collect_vec());
            assert_eq!(made.collect_vec(), stated, "{sql}");
        }
    }
}
