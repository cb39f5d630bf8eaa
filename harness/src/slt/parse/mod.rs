//! The two grammars of test files, each of which turns lines into [`Item`]s.

mod duckdb;
mod lines;
mod loops;
mod standard;

use anyhow::{Result, ensure};

pub(super) use self::lines::{Lines, Position};
pub(super) use self::loops::{Loop, Variables};
pub(super) use self::standard::{is_directive, swallowed_record};
use super::Convention;
use super::cells::Letter;
use super::record::{Action, Condition, Retry};

/// A record, or a line that says how to read others.
pub(super) enum Item {
    Record {
        action: Action,
        retry: Option<Retry>,
        connection: Option<String>,
    },
    Condition(Condition),
    /// `skipif` or `onlyif` on the variables of loops, as in `i>2&&j=0`.
    Comparison {
        text: String,
        wanted: bool,
    },
    Include(String),
    Escapes(bool),
    Loop(Loop),
    EndLoop,
    Continue,
    /// Leaves out all until [`Item::Unskip`], and says why.
    Skip(String),
    Unskip,
    Variable {
        name: String,
        value: String,
    },
    /// A line that belongs to the record under it, and changes nothing.
    Preamble,
    /// A directive that changes nothing.
    Nothing,
}

impl From<Action> for Item {
    fn from(action: Action) -> Self {
        Self::Record { action, retry: None, connection: None }
    }
}

/// How the lines before an item say to read it.
#[derive(Clone, Copy)]
pub(super) struct Mode {
    pub convention: Convention,
    pub escaped: bool,
    pub skipping: bool,
}

/// The next item and its line. After an error, `lines` has just given the line at fault.
pub(super) fn next(lines: &mut Lines, mode: Mode) -> Result<Option<(Item, usize)>> {
    let is_filler = |line: &str| line.trim().is_empty() || line.trim_start().starts_with('#');
    let Some(first) = lines.find(|line| !is_filler(line)) else { return Ok(None) };
    let number = lines.reached().line;
    let item = match mode.convention {
        Convention::DuckDb => duckdb::item(first, lines, mode.skipping)?,
        _ => standard::item(first, lines, mode)?,
    };
    Ok(Some((item, number)))
}

/// Whether DuckDB's grammar reads further into the text than the standard one does.
pub(super) fn only_as_duckdb(text: &str) -> bool {
    let items_read = |convention| {
        let mut lines = Lines::new(text, Position::default());
        let mode = Mode { convention, escaped: false, skipping: false };
        let items = std::iter::from_fn(|| next(&mut lines, mode).ok().flatten());
        items.count()
    };
    items_read(Convention::DuckDb) > items_read(Convention::Sqlite)
}

fn letters(word: &str) -> Result<Vec<Letter>> {
    let letter = |c| Letter::named(c).ok_or_else(|| anyhow::anyhow!("invalid type letter `{c}`"));
    word.chars().map(letter).collect()
}

/// The lines of a record's SQL, which have to be there.
fn sql(block: &str) -> Result<String> {
    ensure!(!block.is_empty(), "the next line should hold the record's SQL");
    Ok(lines::joined(block))
}
