//! The ways in which `sql` prints rows.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::io::{self, Write};

use console::{Alignment, measure_text_width, pad_str};
use itertools::Itertools;
use recount_engine::Value;

use crate::engines::Answer;

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum Format {
    /// Aligned columns
    #[default]
    Table,
    /// A header line, then the rows; NULL is nothing, and the empty text is ""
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

/// Measures all the rows and then writes each, so that only one is ever held as text.
fn write_table(names: &[String], rows: &[Vec<Value>], out: &mut impl Write) -> io::Result<()> {
    let width = |text: &str| text.split('\n').map(measure_text_width).max().unwrap_or(0);
    let mut columns = names.iter().map(|name| (width(name).max(1), Alignment::Left)).collect_vec();
    for row in rows {
        for (value, (widest, alignment)) in row.iter().zip(&mut columns) {
            *widest = width(&value.to_string()).max(*widest);
            if is_number(value) {
                *alignment = Alignment::Right;
            }
        }
    }
    let rule = |line: &str, joint| {
        format!("+{}+", columns.iter().map(|(width, _)| line.repeat(width + 2)).format(joint))
    };
    writeln!(out, "{}", rule("-", "+"))?;
    write_cells(names, &columns, out)?;
    writeln!(out, "{}", rule("=", "="))?;
    for row in rows {
        write_cells(&row.iter().map(Value::to_string).collect_vec(), &columns, out)?;
    }
    writeln!(out, "{}", rule("-", "+"))
}

/// One row of a table, on as many lines as its tallest cell has.
fn write_cells(
    cells: &[String],
    columns: &[(usize, Alignment)],
    out: &mut impl Write,
) -> io::Result<()> {
    let mut cells = cells.iter().map(|cell| cell.split('\n').peekable()).collect_vec();
    while cells.iter_mut().any(|lines| lines.peek().is_some()) {
        for (at, (width, alignment)) in columns.iter().enumerate() {
            let line = cells.get_mut(at).and_then(Iterator::next).unwrap_or_default();
            write!(out, "| {} ", pad_str(line, *width, *alignment, None))?;
        }
        writeln!(out, "|")?;
    }
    Ok(())
}

/// As PostgreSQL writes it, with NULL as nothing and the empty text as `""`. The csv crate cannot
/// tell the two apart.
fn write_csv(names: &[String], rows: &[Vec<Value>], out: &mut impl Write) -> io::Result<()> {
    let quoted = |text: String| match text.is_empty() || text.contains([',', '"', '\n', '\r']) {
        true => format!("\"{}\"", text.replace('"', "\"\"")),
        false => text,
    };
    let field =
        |value: &Value| if value.is_null() { String::new() } else { quoted(value.to_string()) };
    writeln!(out, "{}", names.iter().cloned().map(quoted).format(","))?;
    rows.iter().try_for_each(|row| writeln!(out, "{}", row.iter().map(field).format(",")))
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
    let given: HashSet<&String> = names.iter().collect();
    let mut next_number = HashMap::new();
    let rename = |name: &String| match next_number.entry(name.clone()) {
        Entry::Vacant(first) => {
            first.insert(2..);
            name.clone()
        }
        Entry::Occupied(numbers) => {
            let mut keys = numbers.into_mut().map(|number: u64| format!("{name}_{number}"));
            keys.find(|key| !given.contains(key)).unwrap_or_default()
        }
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
