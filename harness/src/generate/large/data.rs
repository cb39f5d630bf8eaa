//! Draws the recipes.

use recount_engine::Type;

use super::{Writer, mark};
use crate::model::case::{Column, Constraint, Nulls, Pattern, Recipe, Series, Shape, Table};
use crate::support::Dice;

/// How many pairs of rows the first and the last table may make.
const MOST_PAIRS: usize = 200_000;

/// All three have the same columns, of which `id` numbers the rows.
pub(super) fn tables(dice: &mut Dice, most_rows: usize) -> [Table; 3] {
    let rows = size(dice, most_rows);
    let second = match dice.below(10) {
        0..2 => rows,
        2..8 => size(dice, rows.min(20_000)),
        _ => 1 + dice.below(1000),
    };
    let few = 1 + dice.below((MOST_PAIRS / rows).clamp(2, 30));
    let mut columns = ["id", "a", "b", "c"].map(|name| Column::new(name, Type::Integer)).to_vec();
    let wide = Column { declared: "BIGINT".to_owned(), ..Column::new("x", Type::Integer) };
    let decimal = Column::new("x", Type::Decimal { precision: 12, scale: 2 });
    columns.push(dice.weighted(&[(4, wide), (4, Column::new("x", Type::Double)), (2, decimal)]));
    columns.push(Column::new("t", Type::Text));
    let is_long = dice.chance(50);
    [("r", rows), ("s", second), ("u", few)].map(|(name, rows)| {
        let mut patterns = vec![Pattern::of(Shape::Rising)];
        for column in &columns[1..] {
            let nulls = dice.chance(55).then(|| nulls(dice, rows));
            let shape = match shape(dice, rows) {
                // Where a minus sign sorts is up to the locale.
                Shape::Falling(_) if column.ty == Type::Text => Shape::Falling(rows as i64),
                shape => shape,
            };
            patterns.push(Pattern { shape, nulls, is_long: is_long && column.ty == Type::Text });
        }
        // Its few rows then stand among the others' values, and not all before them.
        let first = if name == "u" && dice.chance(50) { mark(dice, second) as i64 } else { 1 };
        let numbers = first..=first + rows as i64 - 1;
        let recipe = Some(Recipe { numbers, patterns, series: Series::Recursion });
        Table { recipe, ..Table::new(name, columns.clone(), Vec::new()) }
    })
}

/// Small tables come most often, and yet the few large ones take half of the time.
fn size(dice: &mut Dice, most: usize) -> usize {
    let mut sizes = vec![
        (120, 1024),
        (320, 2048),
        (230, 4096),
        (230, 8192),
        (60, 16_384),
        (8, 65_536),
        (26, 122_880),
        (6, 245_760),
    ];
    sizes.retain(|(_, size)| *size <= most.max(1024));
    let boundary = dice.weighted(&sizes);
    let size = match dice.below(10) {
        0 => boundary - 1,
        1 => boundary,
        2..5 => boundary + 1,
        _ => boundary + 2 + dice.below(boundary / 2),
    };
    size.min(most)
}

fn shape(dice: &mut Dice, rows: usize) -> Shape {
    let (row, length) = (mark(dice, rows) as i64, length(dice, rows));
    let prime = dice.pick(&[101, 1009, 4099, 10_007, 300_007]);
    dice.weighted(&[
        (1, Shape::Constant),
        (2, Shape::Rising),
        (3, Shape::Falling(row)),
        (7, Shape::Cycle(length)),
        (6, Shape::Runs(length)),
        (6, Shape::Scattered(prime)),
        (3, Shape::NearlySorted(length)),
        (3, Shape::Skewed(prime)),
        (1, Shape::Outlier(row)),
        (2, Shape::Bend(row)),
    ])
}

fn nulls(dice: &mut Dice, rows: usize) -> Nulls {
    let (row, length) = (mark(dice, rows) as i64, length(dice, rows));
    let few = 1 + dice.below(3) as i64;
    dice.weighted(&[
        (6, Nulls::OneIn(length)),
        (1, Nulls::AllButOneIn(length)),
        (1, Nulls::UpTo(few)),
        (2, Nulls::UpTo(row)),
        (2, Nulls::After(row)),
        (3, Nulls::Stretches(length)),
    ])
}

/// Of a cycle or a run. A mask of NULLs has 64 rows to a word.
fn length(dice: &mut Dice, rows: usize) -> i64 {
    match dice.chance(35) {
        true => mark(dice, rows).max(2) as i64,
        false => dice.pick(&[2, 3, 3, 5, 7, 10, 33, 64, 100, 257, 1000]),
    }
}

impl Writer {
    /// Gives the table its key, if it is to have one, and returns the statements that index it.
    pub(super) fn keys_and_indexes(&mut self, table: &mut Table) -> Vec<String> {
        let key = self.has_primary_key.then(|| Constraint::PrimaryKey(Vec::new()));
        table.columns[0].constraints.extend(key);
        let indexed = ["a", "b, c", "t"].into_iter().enumerate().filter(|_| self.dice.chance(10));
        indexed.map(|(at, columns)| format!("CREATE INDEX i{at} ON r ({columns})")).collect()
    }
}
