//! The ways in which `sql` prints rows.

use std::collections::HashSet;
use std::io::{self, Write};

use comfy_table::{CellAlignment, Table, presets};
use itertools::Itertools;
use recount_engine::Value;

use crate::engines::Answer;

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum Format {
    /// Aligned columns
    #[default]
    Table,
    /// A header line, then the rows; NULL is an empty field
    Csv,
    /// One object for each row, one to a line
    Json,
}

impl Format {
    pub fn write(self, answer: &Answer, out: &mut impl Write) -> io::Result<()> {
        let width = answer.rows.iter().map(Vec::len).max().unwrap_or(0);
        let mut names = answer.names.clone();
        names.extend((names.len()..width).map(|i| format!("column{}", i + 1)));
        match self {
            Self::Table => write_table(&names, &answer.rows, out),
            Self::Csv => write_csv(&names, &answer.rows, out),
            Self::Json => write_json(&names, &answer.rows, out),
        }
    }
}

fn is_number(value: &Value) -> bool {
    matches!(value, Value::Integer(_) | Value::Double(_) | Value::Decimal(_))
}

fn write_table(names: &[String], rows: &[Vec<Value>], out: &mut impl Write) -> io::Result<()> {
    let mut table = Table::new();
    table.load_style(presets::ASCII_FULL_CONDENSED).set_header(names);
    table.add_rows(rows.iter().map(|row| row.iter().map(Value::to_string).collect_vec()));
    for (i, column) in table.column_iter_mut().enumerate() {
        if rows.iter().any(|row| row.get(i).is_some_and(is_number)) {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    writeln!(out, "{table}")
}

fn write_csv(names: &[String], rows: &[Vec<Value>], out: &mut impl Write) -> io::Result<()> {
    let field = |value: &Value| if value.is_null() { String::new() } else { value.to_string() };
    // The csv crate's own conversion hides a closed pipe.
    let as_io = |error: csv::Error| match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    };
    let mut csv = csv::WriterBuilder::new().flexible(true).from_writer(out);
    csv.write_record(names).map_err(as_io)?;
    for row in rows {
        csv.write_record(row.iter().map(field)).map_err(as_io)?;
    }
    csv.flush()
}

fn write_json(names: &[String], rows: &[Vec<Value>], out: &mut impl Write) -> io::Result<()> {
    let keys = distinct(names).into_iter().map(serde_json::Value::from).collect_vec();
    for row in rows {
        let members = keys.iter().zip(row).map(|(key, value)| format!("{key}:{}", json(value)));
        writeln!(out, "{{{}}}", members.format(","))?;
    }
    Ok(())
}

/// A JSON reader keeps only one of two equal keys, so a repeated name gets a number.
fn distinct(names: &[String]) -> Vec<String> {
    let (given, mut used): (HashSet<_>, HashSet<_>) = (names.iter().collect(), HashSet::new());
    let rename = |name: &String| {
        let numbered = (2..).map(|n| format!("{name}_{n}")).filter(|key| !given.contains(key));
        let mut keys = std::iter::once(name.clone()).chain(numbered);
        keys.find(|key| used.insert(key.clone())).unwrap_or_default()
    };
    names.iter().map(rename).collect()
}

/// A decimal keeps all its digits. NaN and the infinities, which JSON lacks, are strings.
fn json(value: &Value) -> String {
    match value {
        Value::Null => "null".to_owned(),
        Value::Double(double) if double.is_finite() => serde_json::Value::from(*double).to_string(),
        Value::Boolean(_) | Value::Integer(_) | Value::Decimal(_) => value.to_string(),
        _ => serde_json::Value::from(value.to_string()).to_string(),
    }
}
