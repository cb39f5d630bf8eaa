//! Indexes of every form, on tables that have the integer columns `a` and `b`.

use itertools::Itertools;
use recount_engine::Type;

use crate::model::case::Column;
use crate::support::Dice;

#[derive(Clone)]
pub(super) struct Index {
    /// Positions in the table.
    pub columns: Vec<usize>,
    pub is_unique: bool,
    /// What it holds in the place of its first column.
    pub expression: Option<String>,
    /// Which rows it holds, if not all.
    pub condition: Option<String>,
    is_descending: bool,
}

impl Index {
    pub fn on(columns: Vec<usize>, is_unique: bool) -> Self {
        Self { columns, is_unique, expression: None, condition: None, is_descending: false }
    }

    /// One that any rows satisfy. Unless `plain`, it may be partial or on an expression.
    pub fn draw(dice: &mut Dice, columns: &[Column], plain: bool) -> Self {
        let mut index = Self::on(some_columns(dice, columns.len()), false);
        let Column { name, ty, .. } = &columns[index.columns[0]];
        index.is_descending = dice.chance(15);
        let percent = if plain { 0 } else { 45 };
        // A later column may hold a type's greatest value, to which nothing can be added.
        if *ty == Type::Integer && index.columns[0] < 2 && dice.chance(percent) {
            index.expression = Some(format!("({name} + {})", dice.pick(&["1", "a", "b"])));
        }
        if dice.chance(percent) {
            let test = dice.pick(&["> 1", "= 1", "IS NULL", "IS NOT NULL"]);
            index.condition = Some(format!("{} {test}", dice.pick(&["a", "b"])));
        }
        index
    }

    /// Creates it as the table's index with that number.
    pub fn sql(&self, table: &str, columns: &[Column], number: usize) -> String {
        let mut keys = self.columns.iter().map(|at| columns[*at].name.clone()).collect_vec();
        keys[0] = self.expression.clone().unwrap_or_else(|| keys[0].clone());
        keys[0] += if self.is_descending { " DESC" } else { "" };
        let (unique, keys) = (if self.is_unique { "UNIQUE " } else { "" }, keys.join(", "));
        let condition = self.condition.iter().map(|test| format!(" WHERE {test}")).join("");
        format!("CREATE {unique}INDEX {table}_{number} ON {table} ({keys}){condition}")
    }
}

/// The positions of one or two columns.
pub(super) fn some_columns(dice: &mut Dice, width: usize) -> Vec<usize> {
    let first = dice.below(width);
    let second = dice.chance(30).then(|| (first + 1 + dice.below(width - 1)) % width);
    [first].into_iter().chain(second).collect()
}
