//! Changes of the largest table. None breaks its key.

use itertools::Itertools;

use super::relation::Kind;
use super::steps::MOST_ROWS_SHOWN;
use super::{MOST_ROWS, Writer};

/// Above every `id` that a recipe gives, or that an upsert makes of one.
const KEY_SPACE: usize = 1 << 20;

impl Writer {
    /// With RETURNING, now and then, if it `may_return`.
    pub(super) fn change(&mut self, may_return: bool) -> String {
        let returns = may_return && self.dice.chance(60);
        let sql = match self.dice.below(20) {
            0..6 => format!("DELETE FROM r{}", self.chosen(0, returns)),
            6..13 => format!("UPDATE r SET {}{}", self.assignment(), self.chosen(0, returns)),
            13 => format!("UPDATE r SET id = id + {}{}", self.new_keys(), self.chosen(0, returns)),
            14 => {
                let column = self.dice.pick(&["a", "b", "c", "x", "t"]);
                self.forget_values(column);
                return format!("UPDATE r SET {column} = s.{column} FROM s WHERE s.id = r.id");
            }
            15..18 if self.has_primary_key => {
                let shift = self.mark(self.tables[0].rows.min(MOST_ROWS)) - 1;
                let action = ["NOTHING", "UPDATE SET b = excluded.b, t = excluded.t"];
                let action = self.dice.pick(&action);
                format!("{} ON CONFLICT (id) DO {action}", self.insert(shift, returns))
            }
            _ => {
                let shift = self.new_keys();
                self.insert(shift, returns)
            }
        };
        let list = self.table(0).fields.into_iter().skip(self.dice.below(2)).map(|it| it.name);
        if returns { format!("{sql} RETURNING {}", list.format(", ")) } else { sql }
    }

    /// What to add to some keys for them to differ from all that there are.
    fn new_keys(&mut self) -> usize {
        self.moves += 1;
        KEY_SPACE << (self.moves - 1)
    }

    fn insert(&mut self, shift: usize, returns: bool) -> String {
        self.tables[0].rows += self.tables[1].rows;
        ["a", "b", "c", "x", "t"].into_iter().for_each(|column| self.forget_values(column));
        // Without a WHERE, SQLite takes the ON of an upsert for that of a join.
        let chosen = Some(self.chosen(1, returns)).filter(|clause| !clause.is_empty());
        let chosen = chosen.unwrap_or_else(|| " WHERE id > 0".to_owned());
        format!("INSERT INTO r SELECT id + {shift}, a, b, c, x, t FROM s{chosen}")
    }

    fn assignment(&mut self) -> String {
        let field = self.dice.pick(&self.tables[0].fields[1..]);
        let (name, sample) = (&field.name, self.sample(&field));
        self.forget_values(name);
        let value = match (self.dice.below(10), field.kind) {
            (0..2, _) => "NULL".to_owned(),
            (2..4, _) => sample,
            (4..6, _) => format!("CASE WHEN {name} IS NULL THEN {sample} END"),
            (6..8, Kind::Integer) => self.dice.pick(&["id", "a", "b", "c"]).to_owned(),
            (_, Kind::Text) => format!("{name} || 'longerthanbefore'"),
            _ => format!("{name} + 1"),
        };
        format!("{name} = {value}")
    }

    /// A WHERE on that table, if any. One for a change that `returns` its rows leaves few enough.
    fn chosen(&mut self, table: usize, returns: bool) -> String {
        let table = self.tables[table].clone();
        if self.dice.chance(15) || returns && table.rows > MOST_ROWS_SHOWN {
            let middle = self.mark(table.rows);
            let [before, after] = [(); 2].map(|()| self.mark(table.rows.min(3000)));
            return format!(
                " WHERE id BETWEEN {} AND {}",
                middle.saturating_sub(before),
                middle + after
            );
        }
        match self.dice.chance(20) {
            true => String::new(),
            false => format!(" WHERE {}", self.condition(&table)),
        }
    }

    fn forget_values(&mut self, column: &str) {
        for field in self.tables[0].fields.iter_mut().filter(|field| field.name == column) {
            (field.is_nullable, field.most_alike) = (true, usize::MAX);
        }
    }
}
