//! Comparing a query's rows with the lines under its `----`.

mod datafusion;
pub(super) mod duckdb;
mod numbers;

use std::collections::HashMap;

use itertools::{Either, Itertools};
use md5::{Digest, Md5};
use recount_engine::Value;

use super::cells::{self, Letter, Typing};
use super::record::{Results, SortMode};
use super::{Convention, escapes};
use crate::engines::Answer;

const HASHED: &str = " values hashing to ";
/// Stands for any text in other teams' results.
pub const IGNORE: &str = "<slt:ignore>";
/// The most rows that are paired off one by one, where neither text nor order pairs them.
const MAX_LOOSE_ROWS: usize = 2000;

/// How an answer is to be read.
#[derive(Clone, Copy)]
pub struct Reading {
    pub convention: Convention,
    pub typing: Typing,
    /// The sort mode of a query that names none.
    pub sort: SortMode,
    /// Whether rows may come in another order than the file's, even where it sorts none.
    pub any_order: bool,
    pub hash_threshold: usize,
}

/// Whether the answer is the expected one. If not, the lines that would be, or why none would.
pub fn check(answer: &Answer, expected: &Results, reading: Reading) -> Result<(), Wrong> {
    let ours = Printed::new(answer, expected, reading);
    if ours.as_ref().is_ok_and(Printed::matches) {
        return Ok(());
    }
    match reading.convention {
        Convention::DataFusion => datafusion::check(answer, expected, reading),
        _ => Err(ours.map_or_else(Wrong::Shape, |printed| Wrong::Rows(printed.lines()))),
    }
}

pub enum Wrong {
    /// The answer does not have the record's columns.
    Shape(String),
    Rows(Vec<String>),
}

/// A query's rows, printed by their letters and sorted as the record asks.
pub struct Printed<'a> {
    rows: Vec<Vec<Cell<'a>>>,
    expected: &'a Results,
    reading: Reading,
}

struct Cell<'a> {
    text: String,
    value: &'a Value,
    letter: Letter,
}

impl<'a> Printed<'a> {
    /// Fails if the answer does not have the record's columns.
    pub fn new(
        answer: &'a Answer,
        expected: &'a Results,
        mut reading: Reading,
    ) -> Result<Self, String> {
        check_width(answer, expected)?;
        let print = |(column, (value, &letter)): (usize, (&'a Value, &Letter))| {
            let text = cells::print(value, letter, reading.convention, reading.typing);
            let text = match (value, text.ok_or_else(|| wrong_type(column, letter, value))?) {
                (Value::Text(text), _) if expected.escaped && is_textual(letter, text) => {
                    cells::on_one_line(&escapes::distinct(text))
                }
                (_, text) => text,
            };
            Ok(Cell { text, value, letter })
        };
        let print_row = |row: &'a Vec<Value>| {
            row.iter().zip(&expected.letters).enumerate().map(print).collect()
        };
        let mut rows: Vec<Vec<Cell>> =
            answer.rows.iter().map(print_row).collect::<Result<_, String>>()?;
        reading.sort = expected.sort.unwrap_or(reading.sort);
        if reading.sort == SortMode::Values {
            rows = rows.into_iter().flatten().map(|cell| vec![cell]).collect();
        }
        if reading.sort != SortMode::None {
            rows.sort_by(|a, b| texts(a).cmp(texts(b)));
        }
        Ok(Self { rows, expected, reading })
    }

    pub fn matches(&self) -> bool {
        let text = &self.expected.text;
        let count = text.lines().count();
        let by_row = |(line, row): (&str, &Vec<Cell>)| is_line(line, &joined(row, separator(line)));
        let by_value = |(line, cell): (&str, &Cell)| is_line(line, &cell.text);
        (self.expected.label.is_some() && text == IGNORE)
            || (is_hash(text) && is_line(text, &self.hash()))
            || (count == self.rows.len() && text.lines().zip(&self.rows).all(by_row))
            || (count == self.values().count() && text.lines().zip(self.values()).all(by_value))
            || self.matches_by_value(self.reading.any_order || self.may_sort_otherwise())
            || (self.reading.convention == Convention::DuckDb
                && matches_around_ignored(text, &self.lines().join("\n")))
    }

    /// Whether rows that are equal to the file's might be printed, and so sorted, in another way.
    fn may_sort_otherwise(&self) -> bool {
        let is_loose = self.expected.escaped || self.expected.letters.contains(&Letter::Real);
        self.reading.sort != SortMode::None
            && (is_loose || self.reading.convention == Convention::DuckDb)
    }

    /// Compares what each value is, where the file may spell it otherwise than we print it.
    fn matches_by_value(&self, in_any_order: bool) -> bool {
        let Some(mut written) = self.written_rows() else { return false };
        let same = |written: &[&str], row: &[Cell]| {
            let is_last = |column: usize| column + 1 == row.len();
            let mut pairs = written.iter().zip(row).enumerate();
            written.len() == row.len()
                && pairs.all(|(column, (text, cell))| self.accepts(text, cell, is_last(column)))
        };
        if written.iter().zip(&self.rows).all(|(written, row)| same(written, row)) {
            return true;
        }
        if !in_any_order {
            return false;
        }
        let mut rows = self.rows.iter().map(Vec::as_slice).collect_vec();
        written.sort_by_cached_key(|row| row.iter().map(|text| numbers::key(text)).collect_vec());
        rows.sort_by_cached_key(|row| row.iter().map(Cell::key).collect_vec());
        written.iter().zip(&rows).all(|(written, row)| same(written, row))
            || pair_off(&written, rows, same)
    }

    /// The file's values, if it has as many rows as the answer.
    fn written_rows(&self) -> Option<Vec<Vec<&'a str>>> {
        let (lines, width) = (self.expected.text.lines(), self.rows.first()?.len());
        let count = lines.clone().count();
        if count != self.rows.len() || width == 1 {
            let by_value = count == self.rows.len() * width && width > 0;
            return by_value.then(|| lines.chunks(width).into_iter().map(Vec::from_iter).collect());
        }
        let split = |line: &'a str| match self.reading.convention {
            Convention::DuckDb => Either::Left(line.split('\t').filter(|text| !text.is_empty())),
            _ => Either::Right(line.splitn(width, separator(line))),
        };
        let row = |line| {
            let mut row = split(line).take(width + 2).collect_vec();
            while row.len() > width && row.pop_if(|last| last.trim().is_empty()).is_some() {}
            row
        };
        Some(lines.map(row).collect())
    }

    fn accepts(&self, written: &str, cell: &Cell, is_last: bool) -> bool {
        let Reading { convention, typing, .. } = self.reading;
        if written == cell.text || (is_last && is_line(written, &cell.text)) {
            return true;
        }
        match (convention, cell.letter) {
            (Convention::DuckDb, _) => duckdb::accepts(written, cell.value, &cell.text, typing),
            (Convention::Sqlite, _) => false,
            (_, Letter::Real) => numbers::is_in_full(written.trim_end(), cell.value, typing),
            // Such an engine has no way to tell these texts from the values that they stand for.
            _ if self.expected.escaped && typing == Typing::None => {
                escapes::RESERVED.contains(&&*cell.text) && written == escapes::distinct(&cell.text)
            }
            _ => false,
        }
    }

    /// The rows as lines, laid out like the file's.
    pub fn lines(&self) -> Vec<String> {
        let Reading { convention, hash_threshold, .. } = self.reading;
        let old = &self.expected.text;
        let over_threshold = hash_threshold > 0 && self.values().count() > hash_threshold;
        if is_hash(old) || (old.is_empty() && over_threshold) {
            return vec![self.hash()];
        }
        let one_value = |line: &str| !line.trim_end().contains([' ', '\t']);
        let by_value = !old.lines().any(|line| separator(line) == "\t")
            && (convention == Convention::Sqlite
                || (old.contains('\n') && old.lines().any(one_value)));
        if by_value {
            return self.values().map(|cell| cell.text.clone()).collect();
        }
        // A space is kept only where the file uses it, since it hides where a column ends.
        let is_spaced = |line| !one_value(line) && separator(line) == " ";
        let spaced = convention != Convention::DuckDb && old.lines().next().is_some_and(is_spaced);
        self.rows.iter().map(|row| joined(row, if spaced { " " } else { "\t" })).collect()
    }

    /// The line that stands for the values in a file, and for a label.
    pub fn hash(&self) -> String {
        hash_of(self.values().map(|cell| cell.text.as_str()))
    }

    fn values(&self) -> impl Iterator<Item = &Cell<'a>> {
        self.rows.iter().flatten()
    }
}

impl Cell<'_> {
    fn key(&self) -> Value {
        match self.letter {
            Letter::Real => numbers::key(&cells::plain(self.value)),
            _ => numbers::key(&self.text),
        }
    }
}

/// Whether each written row has a row of its own that is the same.
fn pair_off(
    written: &[Vec<&str>],
    rows: Vec<&[Cell]>,
    same: impl Fn(&[&str], &[Cell]) -> bool,
) -> bool {
    let mut unpaired: HashMap<Vec<&str>, Vec<&[Cell]>> =
        rows.into_iter().into_group_map_by(|row| texts(row).collect());
    let loose = written.iter().filter(|row| unpaired.get_mut(*row).and_then(Vec::pop).is_none());
    let loose = loose.collect_vec();
    let mut rest =
        unpaired.into_iter().sorted_by(|a, b| a.0.cmp(&b.0)).flat_map(|x| x.1).collect_vec();
    loose.len() <= MAX_LOOSE_ROWS
        && loose.into_iter().all(|written| {
            rest.iter().position(|row| same(written, row)).map(|found| rest.remove(found)).is_some()
        })
}

fn check_width(answer: &Answer, expected: &Results) -> Result<(), String> {
    // Many sqllogictest adapters report a query without rows as a statement that changed none.
    let has_columns = !answer.names.is_empty() || !answer.rows.is_empty();
    if !has_columns && answer.changed.is_some_and(|count| count > 0 || !answer.untyped) {
        return Err("expected rows, but this is no query".to_owned());
    }
    let named = Some(answer.names.len()).filter(|count| *count > 0);
    let wanted = expected.letters.len();
    match answer.rows.iter().map(Vec::len).chain(named).find(|width| *width != wanted) {
        Some(width) => Err(format!("wrong number of columns: expected {wanted}, got {width}")),
        None => Ok(()),
    }
}

fn is_textual(letter: Letter, text: &str) -> bool {
    matches!(letter, Letter::Text | Letter::Any(_)) && !text.is_empty()
}

/// Whether the file has `<slt:ignore>`, and the answer has all that stands around it.
fn matches_around_ignored(written: &str, actual: &str) -> bool {
    let written = written.lines().map(str::trim_end).join("\n");
    let pieces = written.split(IGNORE).collect_vec();
    let [first, middle @ .., last] = &pieces[..] else { return false };
    let mut rest = actual.strip_prefix(first);
    for piece in middle {
        rest = rest.and_then(|rest| Some(rest.split_once(piece)?.1));
    }
    rest.is_some_and(|rest| rest.ends_with(last))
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

pub fn hash_of<'t>(texts: impl Iterator<Item = &'t str>) -> String {
    let mut md5 = Md5::new();
    let mut count = 0;
    for text in texts {
        md5.update(text);
        md5.update("\n");
        count += 1;
    }
    format!("{count}{HASHED}{:02x}", md5.finalize().iter().format(""))
}

pub fn is_hash(text: &str) -> bool {
    !text.contains('\n') && text.split_once(HASHED).is_some_and(|(n, _)| n.parse::<u64>().is_ok())
}

fn wrong_type(column: usize, letter: Letter, value: &Value) -> String {
    let got = match value {
        Value::Text(text) => format!("the text {text:?}"),
        Value::Integer(_) => format!("the integer {value}"),
        Value::Double(_) | Value::Decimal(_) => format!("the real {value}"),
        _ => value.to_string(),
    };
    format!("wrong type in column {}: expected {}, got {got}", column + 1, letter.to_char())
}
