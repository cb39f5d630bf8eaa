//! Tables for the query profile: types of every width, with their edges among the values.

use recount_engine::{Decimal, Type, Value};

use super::data;
use crate::model::case::{Column, Constraint, Setup, Table};
use crate::support::Dice;

const TEXTS: [&str; 12] = [
    "abc",
    "a b",
    " a ",
    "a,b,",
    "%",
    "é",
    "e\u{301}",
    "É",
    "😀a",
    "12",
    // Longer than the twelve bytes that some engines keep in line.
    "abcdefghijklm",
    "abcdefghijkln",
];

const fn decimal(precision: u8, scale: u8) -> Type {
    Type::Decimal { precision, scale }
}

/// Each type, as it is declared, with its weight.
const TYPES: [(usize, (Type, &str)); 13] = [
    (8, (Type::Integer, "INTEGER")),
    (6, (Type::Integer, "SMALLINT")),
    (14, (Type::Integer, "BIGINT")),
    (26, (Type::Text, "TEXT")),
    (9, (Type::Double, "DOUBLE PRECISION")),
    (4, (Type::Double, "REAL")),
    (5, (decimal(6, 2), "DECIMAL(6,2)")),
    (2, (decimal(18, 3), "DECIMAL(18,3)")),
    (2, (decimal(38, 0), "DECIMAL(38,0)")),
    (2, (decimal(38, 10), "DECIMAL(38,10)")),
    (6, (Type::Boolean, "BOOLEAN")),
    (8, (Type::Date, "DATE")),
    (12, (Type::Timestamp, "TIMESTAMP")),
];

pub(super) fn database(dice: &mut Dice) -> Setup {
    let mut columns = vec![Column::new("a", Type::Integer), Column::new("b", Type::Integer)];
    for name in &["c", "d"][..dice.weighted(&[(25, 0), (45, 1), (30, 2)])] {
        let (ty, declared) = dice.weighted(&TYPES);
        columns.push(Column { declared: declared.to_owned(), ..Column::new(name, ty) });
    }
    let (keys, edges) = (dice.chance(40), dice.pick(&[15, 45]));
    let tables = ["r", "s", "t"].map(|name| {
        let mut columns = columns.clone();
        // A join may then compare integers of two widths.
        if name != "r" && dice.chance(15) {
            columns[1].declared = dice.pick(&["SMALLINT", "BIGINT"]).to_owned();
        }
        table(dice, name, columns, keys, edges)
    });
    let mut setup = Setup { tables: tables.into(), ..Setup::default() };
    if dice.chance(25) {
        data::add_indexes(dice, &mut setup);
    }
    setup
}

fn table(dice: &mut Dice, name: &str, mut columns: Vec<Column>, keys: bool, edges: usize) -> Table {
    if keys {
        let key = dice.weighted(&[
            (4, Constraint::PrimaryKey(Vec::new())),
            (6, Constraint::Unique(Vec::new())),
            (1, Constraint::NotNull),
        ]);
        columns[0].constraints.push(key);
        columns[1].constraints.extend(dice.chance(20).then_some(Constraint::NotNull));
    }
    let count = match name {
        "r" => 5 + dice.below(6),
        _ if dice.chance(12) => 0,
        _ => 1 + dice.below(7),
    };
    let mut rows = data::rows(dice, &columns, count);
    for row in &mut rows {
        for (value, column) in row.iter_mut().zip(&columns).skip(2) {
            if !value.is_null() && dice.chance(edges) {
                *value = edge(dice, column);
            }
        }
    }
    Table::new(name, columns, rows)
}

/// A value at which the column's type, or a function of it, may behave in a way of its own.
fn edge(dice: &mut Dice, column: &Column) -> Value {
    match (column.ty, column.declared.as_str()) {
        (Type::Integer, "SMALLINT") => dice.pick(&[32_767, -32_768, 127, 256]).into(),
        (Type::Integer, "INTEGER") => {
            dice.pick(&[2_147_483_647, -2_147_483_647, 32_768, 100]).into()
        }
        (Type::Integer, _) => {
            let past_floats = (1 << 53) + 1;
            dice.pick(&[past_floats, past_floats, 1 << 53, i64::MAX, -i64::MAX, 1 << 31]).into()
        }
        (Type::Double, "REAL") => dice.pick(&[0.25, 2.5, 16_777_216.0, -0.5]).into(),
        (Type::Double, _) => dice.pick(&[0.1, 2.5, 3.5, -0.5, 1e15, 100.0]).into(),
        (Type::Decimal { precision, scale }, _) => {
            let (greatest, unit) = (10i128.pow(precision.into()) - 1, 10i128.pow(scale.into()));
            Value::Decimal(Decimal::new(
                dice.pick(&[greatest, -greatest, 1, -1, 5 * unit / 2]),
                scale,
            ))
        }
        (Type::Text, _) => dice.pick(&TEXTS).into(),
        // 1900-03-01, 1970-01-01, 2020-01-31, 2020-12-31 and 2021-01-03.
        (Type::Date, _) => Value::Date(dice.pick(&[-25_508, 0, 18_292, 18_627, 18_630])),
        (Type::Timestamp, _) => {
            let leap_day = 1_582_934_400_000_000;
            Value::Timestamp(dice.pick(&[-1, -750_000, leap_day - 1, leap_day + 49_020_123_456]))
        }
        (ty, _) => data::value(dice, ty),
    }
}
