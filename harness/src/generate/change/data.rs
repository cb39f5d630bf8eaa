//! Small tables with keys, defaults and indexes.

use itertools::Itertools;
use recount_engine::{Type, Value, internals};

use crate::generate::queries::{Visible, value};
use crate::model::case::{Column, Constraint, Setup, Table, literal};
use crate::support::Dice;

/// What a writer of statements has to know of a table.
#[derive(Clone)]
pub(super) struct Schema {
    pub name: String,
    pub columns: Vec<Column>,
    /// Those that its keys bring, too.
    pub indexes: Vec<Index>,
    pub indexing: Indexing,
}

/// What a database has of CREATE INDEX. An engine that refuses one loses all its cases.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Indexing {
    None,
    Plain,
    /// Also partial ones, and those on expressions.
    Any,
}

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

impl Schema {
    pub fn keys(&self) -> impl Iterator<Item = &Index> + Clone {
        self.indexes.iter().filter(|index| index.is_unique)
    }

    pub fn is_in_a_key(&self, column: usize) -> bool {
        self.keys().any(|key| key.columns.contains(&column))
    }

    pub fn names(&self, positions: &[usize]) -> String {
        positions.iter().map(|at| &self.columns[*at].name).join(", ")
    }

    pub fn visible_as(&self, name: &str) -> Vec<Visible> {
        self.columns.iter().map(|column| (format!("{name}.{}", column.name), column.ty)).collect()
    }
}

impl Index {
    fn on(columns: Vec<usize>, is_unique: bool) -> Self {
        Self { columns, is_unique, expression: None, condition: None, is_descending: false }
    }

    /// One that any rows satisfy.
    pub fn draw(dice: &mut Dice, schema: &Schema) -> Self {
        let mut index = Self::on(some_columns(dice, schema.columns.len()), false);
        let Column { name, ty, .. } = &schema.columns[index.columns[0]];
        index.is_descending = dice.chance(15);
        let percent = if schema.indexing == Indexing::Any { 45 } else { 0 };
        if *ty == Type::Integer && dice.chance(percent) {
            index.expression = Some(format!("({name} + {})", dice.pick(&["1", "a", "b"])));
        }
        if dice.chance(percent) {
            let test = dice.pick(&["> 1", "= 1", "IS NULL", "IS NOT NULL"]);
            index.condition = Some(format!("{} {test}", dice.pick(&["a", "b"])));
        }
        index
    }

    /// Creates it as the table's next index.
    pub fn sql(&self, Schema { name, columns, indexes, .. }: &Schema) -> String {
        let mut keys = self.columns.iter().map(|at| columns[*at].name.clone()).collect_vec();
        keys[0] = self.expression.clone().unwrap_or_else(|| keys[0].clone());
        keys[0] += if self.is_descending { " DESC" } else { "" };
        let (unique, keys) = (if self.is_unique { "UNIQUE " } else { "" }, keys.join(", "));
        let condition = self.condition.iter().map(|test| format!(" WHERE {test}")).join("");
        format!("CREATE {unique}INDEX {name}{} ON {name} ({keys}){condition}", indexes.len())
    }
}

fn some_columns(dice: &mut Dice, width: usize) -> Vec<usize> {
    let first = dice.below(width);
    let second = dice.chance(30).then(|| (first + 1 + dice.below(width - 1)) % width);
    [first].into_iter().chain(second).collect()
}

pub(super) fn database(dice: &mut Dice) -> (Setup, Vec<Schema>) {
    let mut columns = vec![Column::new("a", Type::Integer), Column::new("b", Type::Integer)];
    for name in &["c", "d"][..dice.weighted(&[(30, 0), (55, 1), (15, 2)])] {
        let ty = dice.weighted(&[
            (45, Type::Integer),
            (35, Type::Text),
            (10, Type::Double),
            (4, Type::Decimal { precision: 9, scale: 2 }),
            (6, Type::Boolean),
        ]);
        columns.push(Column::new(name, ty));
    }
    let mut setup = Setup::default();
    let indexing =
        dice.weighted(&[(30, Indexing::None), (52, Indexing::Plain), (18, Indexing::Any)]);
    let schemas = ["r", "s"].map(|name| {
        let (name, columns) = (name.to_owned(), columns.clone());
        add_table(dice, Schema { name, columns, indexes: Vec::new(), indexing }, &mut setup)
    });
    (setup, schemas.into())
}

fn add_table(dice: &mut Dice, mut schema: Schema, setup: &mut Setup) -> Schema {
    let has_indexes = schema.indexing != Indexing::None;
    let (mut constraints, mut statements) = (Vec::new(), Vec::new());
    for number in 0..dice.weighted(&[(28, 0), (50, 1), (22, 2)]) {
        let is_first = number == 0 && dice.chance(65);
        let positions = if is_first { vec![0] } else { some_columns(dice, schema.columns.len()) };
        if schema.keys().any(|key| key.columns.iter().sorted().eq(positions.iter().sorted())) {
            continue;
        }
        let is_primary = number == 0 && dice.chance(60);
        let constraint = if is_primary { Constraint::PrimaryKey } else { Constraint::Unique };
        let key = Index::on(positions, true);
        match key.columns[..] {
            _ if has_indexes && !is_primary && dice.chance(40) => statements.push(key.sql(&schema)),
            [only] => schema.columns[only].constraints.push(constraint(Vec::new())),
            _ => {
                let names = key.columns.iter().map(|at| schema.columns[*at].name.clone());
                constraints.push(constraint(names.collect()));
                for at in key.columns.iter().filter(|_| is_primary) {
                    schema.columns[*at].constraints.push(Constraint::NotNull);
                }
            }
        }
        schema.indexes.push(key);
    }
    for column in &mut schema.columns {
        if column.allows_null() && dice.chance(10) {
            column.constraints.push(Constraint::NotNull);
        }
        if !column.is_key() && dice.chance(15) {
            let default = literal(&value(dice, column.ty));
            column.constraints.push(Constraint::Other(format!("DEFAULT {default}")));
        }
    }
    for _ in 0..usize::from(has_indexes) * dice.weighted(&[(25, 0), (57, 1), (18, 2)]) {
        let index = Index::draw(dice, &schema);
        statements.push(index.sql(&schema));
        schema.indexes.push(index);
    }
    let rows = rows(dice, &schema);
    setup
        .tables
        .push(Table { constraints, ..Table::new(&schema.name, schema.columns.clone(), rows) });
    setup.statements.extend(statements.iter().flat_map(|sql| internals::parse(sql)));
    schema
}

/// Rows that keep the table's constraints.
fn rows(dice: &mut Dice, schema: &Schema) -> Vec<Vec<Value>> {
    let mut rows: Vec<Vec<Value>> = Vec::new();
    for _ in 0..dice.weighted(&[(1, 0), (1, 1), (4, 3), (8, 5), (4, 8)]) {
        let row = (0..schema.columns.len()).map(|at| cell(dice, schema, at)).collect_vec();
        let collides = |key: &Index, other: &Vec<Value>| {
            key.columns.iter().all(|at| !row[*at].is_null() && row[*at] == other[*at])
        };
        if !schema.keys().cartesian_product(&rows).any(|(key, other)| collides(key, other)) {
            rows.push(row);
        }
    }
    rows
}

/// A value that the column may hold. Those of a key spread wider, so that some are free.
pub(super) fn cell(dice: &mut Dice, schema: &Schema, at: usize) -> Value {
    let column = &schema.columns[at];
    match column.ty {
        _ if column.allows_null() && dice.chance(18) => Value::Null,
        Type::Integer if schema.is_in_a_key(at) && dice.chance(45) => {
            Value::Integer(dice.below(10) as i64)
        }
        ty => value(dice, ty),
    }
}
