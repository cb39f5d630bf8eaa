//! Comparing a query's rows with the lines under its `----`.

use itertools::Itertools;
use md5::{Digest, Md5};
use recount_engine::Value;
use sqllogictest::{ColumnType, SortMode};

use super::cells::{self, Convention, Letter, Typing};
use crate::engines::{Answer, parse_number};

const HASHED: &str = " values hashing to ";

/// The relative error allowed in a real that is written in full.
const TOLERANCE: f64 = 1e-9;

/// A query's rows, printed by their letters and sorted as the record asks.
pub(super) struct Printed<'a> {
    rows: Vec<Vec<Cell<'a>>>,
    letters: &'a [Letter],
    sort: SortMode,
    convention: Convention,
}

struct Cell<'a> {
    text: String,
    value: &'a Value,
}

impl<'a> Printed<'a> {
    /// Fails if the answer does not have the record's columns.
    pub(super) fn new(
        answer: &'a Answer,
        letters: &'a [Letter],
        sort: SortMode,
        convention: Convention,
        typing: Typing,
    ) -> Result<Self, String> {
        // Many sqllogictest adapters report a query without rows as a statement that changed none.
        let has_no_columns = answer.names.is_empty() && answer.rows.is_empty();
        if has_no_columns && answer.changed.is_some_and(|count| count > 0 || !answer.untyped) {
            return Err("expected rows, but this is no query".to_owned());
        }
        let named = Some(answer.names.len()).filter(|count| *count > 0);
        let mut widths = answer.rows.iter().map(Vec::len).chain(named);
        if let Some(width) = widths.find(|width| *width != letters.len()) {
            return Err(format!(
                "wrong number of columns: expected {}, got {width}",
                letters.len()
            ));
        }
        let print = |(column, (value, letter)): (usize, (&'a Value, &Letter))| {
            let text = cells::print(value, *letter, convention, typing).ok_or_else(|| {
                let (column, letter) = (column + 1, letter.to_char());
                format!("wrong type in column {column}: expected {letter}, got {}", describe(value))
            })?;
            Ok(Cell { text, value })
        };
        let print_row =
            |row: &'a Vec<Value>| row.iter().zip(letters).enumerate().map(print).collect();
        let mut rows: Vec<Vec<Cell>> =
            answer.rows.iter().map(print_row).collect::<Result<_, String>>()?;
        if sort == SortMode::ValueSort {
            rows = rows.into_iter().flatten().map(|cell| vec![cell]).collect();
        }
        if sort != SortMode::NoSort {
            rows.sort_by(|a, b| texts(a).cmp(texts(b)));
        }
        Ok(Self { rows, letters, sort, convention })
    }

    pub(super) fn matches(&self, lines: &[String]) -> bool {
        if is_hash(lines) {
            return is_line(&lines[0], &self.hash());
        }
        let by_row =
            |(line, row): (&String, &Vec<Cell>)| is_line(line, &joined(row, separator(line)));
        let by_value = |(line, cell): (&String, &Cell)| is_line(line, &cell.text);
        (lines.len() == self.rows.len() && lines.iter().zip(&self.rows).all(by_row))
            || (lines.len() == self.values().count()
                && lines.iter().zip(self.values()).all(by_value))
            || self.matches_in_full(lines)
    }

    /// A `.slt` file may give its reals in full rather than to three decimals.
    fn matches_in_full(&self, lines: &[String]) -> bool {
        if self.convention != Convention::Slt
            || !self.letters.contains(&Letter::Real)
            || lines.len() != self.rows.len()
        {
            return false;
        }
        let by_value = self.sort == SortMode::ValueSort;
        let is_real = |column| by_value || self.letters.get(column) == Some(&Letter::Real);
        let key = |column, text: &str| match text.parse() {
            Ok(real) if is_real(column) => Value::Double(real),
            _ => Value::Text(text.into()),
        };
        let split = |line: &String| {
            let cells = line.trim_end().split(separator(line)).enumerate();
            cells.map(|(column, text)| key(column, text)).collect_vec()
        };
        let unrounded = |(column, cell): (usize, &Cell)| match number(cell.value) {
            Some(real) if is_real(column) => Value::Double(real),
            _ => key(column, &cell.text),
        };
        let mut expected = lines.iter().map(split).collect_vec();
        let rows = self.rows.iter().map(|row| row.iter().enumerate().map(unrounded).collect_vec());
        let mut actual = rows.collect_vec();
        if self.sort != SortMode::NoSort {
            expected.sort_by_cached_key(|row| coarse(row));
            actual.sort_by_cached_key(|row| coarse(row));
        }
        let same_row = |(a, b): (&Vec<Value>, &Vec<Value>)| {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_close(a, b))
        };
        expected.iter().zip(&actual).all(same_row)
    }

    /// The rows as lines, laid out like the `old` ones.
    pub(super) fn lines_like(&self, old: &[String], hash_threshold: usize) -> Vec<String> {
        let over_threshold = hash_threshold > 0 && self.values().count() > hash_threshold;
        if is_hash(old) || (old.is_empty() && over_threshold) {
            return vec![self.hash()];
        }
        let one_value = |line: &String| !line.trim_end().contains([' ', '\t']);
        let by_value = match old {
            [] => self.convention == Convention::Corpus,
            _ if old.iter().any(|line| line.trim_end().contains('\t')) => false,
            _ => {
                self.convention == Convention::Corpus
                    || (old.len() > 1 && old.iter().any(one_value))
            }
        };
        if by_value {
            return self.values().map(|cell| cell.text.clone()).collect();
        }
        // A space is kept only where the file uses it, since it hides where a column ends.
        let spaced = old.first().is_some_and(|line| !one_value(line) && separator(line) == " ");
        self.rows.iter().map(|row| joined(row, if spaced { " " } else { "\t" })).collect()
    }

    /// The line that stands for the values in a file, and for a label.
    pub(super) fn hash(&self) -> String {
        let mut md5 = Md5::new();
        for cell in self.values() {
            md5.update(&cell.text);
            md5.update("\n");
        }
        format!("{}{HASHED}{:02x}", self.values().count(), md5.finalize().iter().format(""))
    }

    fn values(&self) -> impl Iterator<Item = &Cell<'a>> {
        self.rows.iter().flatten()
    }
}

fn texts<'a>(row: &'a [Cell]) -> impl Iterator<Item = &'a str> {
    row.iter().map(|cell| cell.text.as_str())
}

fn joined(row: &[Cell], separator: &str) -> String {
    texts(row).join(separator)
}

fn separator(line: &str) -> &'static str {
    if line.trim_end().contains('\t') { "\t" } else { " " }
}

/// Exact, but for the blanks that editors leave at the end of a line.
fn is_line(line: &str, text: &str) -> bool {
    line.strip_prefix(text).is_some_and(|rest| rest.trim().is_empty())
}

fn is_hash(lines: &[String]) -> bool {
    matches!(lines, [line] if line.split_once(HASHED).is_some_and(|(n, _)| n.parse::<u64>().is_ok()))
}

fn number(value: &Value) -> Option<f64> {
    match value {
        Value::Text(text) => cells::real(&parse_number(text)?),
        _ => cells::real(value),
    }
}

/// A sort key on which two reals that differ only by rounding nearly always tie.
fn coarse(row: &[Value]) -> (Vec<Value>, Vec<Value>) {
    let round = |value: &Value| match value {
        Value::Double(real) => Value::Double(f64::from(*real as f32)),
        other => other.clone(),
    };
    (row.iter().map(round).collect(), row.to_vec())
}

fn is_close(a: &Value, b: &Value) -> bool {
    a == b
        || matches!((a, b), (Value::Double(a), Value::Double(b))
            if (a - b).is_finite() && (a - b).abs() <= TOLERANCE * a.abs().max(b.abs()))
}

fn describe(value: &Value) -> String {
    match value {
        Value::Text(text) => format!("the text {text:?}"),
        Value::Integer(_) => format!("the integer {value}"),
        Value::Double(_) | Value::Decimal(_) => format!("the real {value}"),
        _ => value.to_string(),
    }
}
