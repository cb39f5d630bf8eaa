//! What the generator knows of a table, or of the result of a step.

use itertools::Itertools;
use recount_engine::Type;

use super::{Writer, mark};
use crate::model::case::{Pattern, Table};
use crate::support::Dice;

#[derive(Clone)]
pub(super) struct Relation {
    /// A table's name, or a query.
    pub sql: String,
    pub is_table: bool,
    /// It has no more than about so many.
    pub rows: usize,
    pub fields: Vec<Field>,
}

#[derive(Clone)]
pub(super) struct Field {
    pub name: String,
    pub kind: Kind,
    /// Rows that agree in all the fields of the key are alike in the others too.
    pub is_in_key: bool,
    pub is_nullable: bool,
    /// At most about so many rows share a value that is not NULL.
    pub most_alike: usize,
    /// Constants that are likely to be among its values.
    pub samples: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Integer,
    /// An integer so large that a sum of many could overflow.
    Wide,
    /// A number of quarters.
    Fraction,
    Text,
    /// A quotient, whose last digits are each engine's own. Nothing is computed from it.
    Rounded,
}

impl Relation {
    pub fn of_table(dice: &mut Dice, table: &Table) -> Self {
        let recipe = table.recipe.as_ref().expect("each table of this profile has a recipe");
        let (rows, before) = (recipe.rows(), recipe.numbers.start() - 1);
        let mut fields = Vec::new();
        for (column, pattern) in table.columns.iter().zip(&recipe.patterns) {
            let kind = match column.ty {
                Type::Integer if column.is_wide() => Kind::Wide,
                Type::Integer => Kind::Integer,
                Type::Text => Kind::Text,
                _ => Kind::Fraction,
            };
            let sample = |_| pattern.literal_at(before + mark(dice, rows) as i64, column);
            let Pattern { shape, nulls, .. } = *pattern;
            let counts = recipe.numbers.clone().map(|row| shape.at(row)).counts();
            fields.push(Field {
                name: column.name.clone(),
                kind,
                is_in_key: fields.is_empty(),
                is_nullable: nulls.is_some(),
                most_alike: counts.into_values().max().unwrap_or(0),
                samples: (0..12).map(sample).collect(),
            });
        }
        Self { sql: table.name.clone(), is_table: true, rows, fields }
    }

    pub fn of_query(sql: String, rows: usize, fields: Vec<Field>) -> Self {
        Self { sql, is_table: false, rows, fields }
    }

    /// The fields' names, as a select list.
    pub fn list(&self) -> String {
        self.fields.iter().map(|field| &field.name).join(", ")
    }

    pub fn key(&self) -> impl Iterator<Item = &Field> + Clone {
        self.fields.iter().filter(|field| field.is_in_key)
    }

    /// The fields that can be compared, of which there is always one.
    pub fn exact(&self) -> impl Iterator<Item = &Field> + Clone {
        self.fields.iter().filter(|field| field.kind != Kind::Rounded)
    }
}

impl Field {
    /// One that a step computes.
    pub fn computed(name: String, kind: Kind, samples: Vec<String>) -> Self {
        Self { name, kind, is_in_key: false, is_nullable: true, most_alike: usize::MAX, samples }
    }

    /// As the argument of SUM, if it can be one.
    pub fn term(&self) -> Option<String> {
        match self.kind {
            Kind::Integer | Kind::Fraction => Some(self.name.clone()),
            Kind::Wide => Some(format!("{} % 1009", self.name)),
            Kind::Text | Kind::Rounded => None,
        }
    }
}

impl Writer {
    /// As an item of FROM, and the name that it goes by there.
    pub(super) fn item(&mut self, relation: &Relation) -> (String, String) {
        let alias = self.name('d');
        match relation.is_table {
            true => (format!("{} AS {alias}", relation.sql), alias),
            false => (format!("({}) AS {alias}", relation.sql), alias),
        }
    }

    /// As the only item of FROM.
    pub(super) fn source(&mut self, relation: &Relation) -> String {
        if relation.is_table { relation.sql.clone() } else { self.item(relation).0 }
    }

    /// One that can be compared. The last is the likeliest, since the last step computed it.
    pub(super) fn field(&mut self, relation: &Relation) -> Field {
        let last = relation.exact().last().filter(|_| self.dice.chance(25));
        last.or_else(|| self.dice.choose(relation.exact())).expect("a key is exact").clone()
    }

    pub(super) fn sample(&mut self, field: &Field) -> String {
        self.dice.pick(&field.samples)
    }

    /// Counts of rows, as the samples of a field that counts.
    pub(super) fn counts(&mut self, rows: usize) -> Vec<String> {
        [1, 2, 3, 10, self.mark(rows), self.mark(rows)].map(|count| count.to_string()).into()
    }

    /// A key of ORDER BY. Engines differ on where NULLs go, unless it says so.
    pub(super) fn sort_key(&mut self, field: &Field) -> String {
        let direction = self.dice.pick(&["", "", " DESC"]);
        let nulls = self.dice.pick(&[" NULLS FIRST", " NULLS LAST"]);
        format!("{}{direction}{}", field.name, if field.is_nullable { nulls } else { "" })
    }

    /// Keys of ORDER BY that leave no tie open.
    pub(super) fn total_order(&mut self, relation: &Relation) -> String {
        let count = self.dice.weighted(&[(3, 0), (5, 1), (2, 2)]);
        let mut fields = (0..count).map(|_| self.field(relation)).collect_vec();
        fields.extend(relation.key().cloned());
        fields.iter().unique_by(|field| &field.name).map(|field| self.sort_key(field)).join(", ")
    }
}
