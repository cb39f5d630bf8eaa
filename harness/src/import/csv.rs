//! CSV, as spreadsheets and people save it.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use arrow::datatypes::{DataType, Field};
use csv::{ReaderBuilder, StringRecord};
use itertools::Itertools;
use regex::Regex;

use super::copy::{self, Copy};
use super::guess::{Guess, cleaned, read_as_text};

/// Of two that fit equally well the later is taken, since a comma may also be a decimal one.
const SEPARATORS: [u8; 4] = *b",|;\t";
/// How many rows decide on the separator and the header.
const SAMPLE: usize = 200;

pub fn copy(text: &str, file: &Path, tell: &dyn Fn(&str)) -> Result<Copy> {
    let table = Table::find(text)?;
    if table.titles > 0 {
        tell(&format!("the columns' names are taken from line {}", line(&table.header)));
    }
    let mut guesses = vec![Column::default(); table.header.len()];
    table.for_each_row(|row| {
        guesses.iter_mut().zip(row).for_each(|(guess, value)| guess.add(value));
        Ok(())
    })?;
    let (mut places, mut columns) = (Vec::new(), Vec::new());
    let marks = guesses.iter().filter_map(Column::decimal_mark).collect_vec();
    for (place, (name, column)) in table.header.iter().map(str::trim).zip(guesses).enumerate() {
        let name = match name {
            "" if !column.has_values => continue,
            "" => format!("column{}", place + 1),
            name => name.to_owned(),
        };
        let guess = column
            .guess(table.separator, &marks)
            .with_context(|| format!("in the column {name}"))?;
        if let Some(value) =
            column.odd.filter(|_| guess == Guess::Text && column.words <= column.others)
        {
            tell(&read_as_text(&name, &value));
        }
        places.push(place);
        columns.push(Field::new(name, guess.data_type(), true));
    }
    if let Some(twice) =
        columns.iter().map(|column| column.name().to_lowercase()).duplicates().next()
    {
        bail!("line {} names the column {twice} twice", line(&table.header));
    }
    copy::write(file, columns, |columns, sink| {
        table.for_each_row(|row| {
            let value =
                |(&place, column): (&usize, &Field)| match (row.get(place)?, column.data_type()) {
                    ("", _) => None,
                    (text, DataType::Utf8) => Some(Cow::from(text)),
                    (text, ty) => cleaned(text, ty),
                };
            let values = places.iter().zip(columns).map(value).collect_vec();
            sink(&values.iter().map(Option::as_deref).collect_vec())
        })
    })
}

struct Table<'t> {
    text: &'t str,
    separator: u8,
    /// How many rows come before the header.
    titles: usize,
    header: StringRecord,
}

impl<'t> Table<'t> {
    fn find(text: &'t str) -> Result<Self> {
        let sample = |separator| rows(text, separator).take(SAMPLE).flatten().collect_vec();
        // The commonest number of fields, and how many rows have it.
        let usual = |sample: &[StringRecord]| {
            let counts = sample.iter().map(StringRecord::len).counts();
            counts.into_iter().map(|(width, rows)| (rows, width)).max().unwrap_or_default()
        };
        let fit = |separator: &u8| {
            let sample = sample(*separator);
            // A separator that cuts through quotes leaves them in the fields.
            let quotes = sample.iter().flatten().filter(|value| value.contains('"')).count();
            let (rows, width) = usual(&sample);
            (width > 1).then_some((rows, Reverse(quotes)))
        };
        let best = SEPARATORS.into_iter().filter(|it| fit(it).is_some()).max_by_key(fit);
        let separator = best.unwrap_or(b',');
        let sample = sample(separator);
        let (_, width) = usual(&sample);
        let used = |row: &StringRecord| {
            row.len() - row.iter().rev().take_while(|value| is_blank(value)).count()
        };
        let needed =
            sample.iter().filter(|row| row.len() == width).map(used).max().unwrap_or_default();
        // A spreadsheet pads a title with empty fields.
        let is_header = |row: &&StringRecord| {
            let filled = row.iter().filter(|value| !is_blank(value)).count();
            let is_index = needed == 2 && is_blank(&row[0]);
            row.len() >= needed && (filled * 2 > needed || is_index) && !row[0].starts_with("sep=")
        };
        let (titles, header) = sample
            .iter()
            .find_position(is_header)
            .context("it has no line with the columns' names")?;
        let is_data = |name| !matches!(Guess::of(name), Guess::Text | Guess::Nothing);
        ensure!(
            !header.iter().find(|name| !is_blank(name)).is_some_and(is_data),
            "line {} holds values, where the columns' names should be{}",
            line(header),
            match titles {
                0 => "",
                _ => "; the line before it has fewer fields, so a value may need quotes",
            }
        );
        if let [first, second, rest @ ..] = &sample[titles..] {
            ensure!(
                !may_be_a_title(first, second, rest),
                "line {} and line {} may each hold the columns' names; delete the one that does not",
                line(first),
                line(second)
            );
        }
        Ok(Self { text, separator, titles, header: header.clone() })
    }

    fn for_each_row(&self, mut visit: impl FnMut(&StringRecord) -> Result<()>) -> Result<()> {
        let width = self.header.len();
        let named = width - self.header.iter().rev().take_while(|name| is_blank(name)).count();
        let is_spaced = width > 1 && self.header.iter().skip(1).all(|name| name.starts_with(' '));
        let mut rows = rows(self.text, self.separator).skip(self.titles + 1).peekable();
        while let Some(mut row) = rows.next().transpose()? {
            let start = row.position().map_or(0, |position| position.byte() as usize);
            let swallows_lines =
                rows.peek().is_none() && row.iter().any(|value| value.contains('\n'));
            ensure!(
                !swallows_lines || self.text[start..].matches('"').count().is_multiple_of(2),
                "line {} opens a quote that is never closed",
                line(&row)
            );
            ensure!(
                row.len() >= named && row.iter().skip(width).all(is_blank),
                "line {} has {} fields, and the header on line {} has {named}, set apart by {:?}",
                line(&row),
                row.len(),
                line(&self.header),
                char::from(self.separator)
            );
            if is_spaced {
                row.trim();
            }
            visit(&row)?;
        }
        Ok(())
    }
}

/// A title with separators in it looks like a header, but for a second line of words above numbers.
fn may_be_a_title(first: &StringRecord, second: &StringRecord, rest: &[StringRecord]) -> bool {
    let is_typed = |at: &usize| {
        let values = rest.iter().filter_map(|row| row.get(*at)).map(Guess::of);
        !matches!(values.fold(Guess::Nothing, Guess::and), Guess::Text | Guess::Nothing)
    };
    let is_prose = |row: &StringRecord| row.iter().any(|value| value.starts_with(' '));
    // Above one column of numbers, a word may as well stand for a missing one.
    let enough = if is_prose(first) && !is_prose(second) { 1 } else { 2 };
    second.iter().all(|name| Guess::of(name) == Guess::Text)
        && second.iter().all_unique()
        && (0..second.len()).filter(is_typed).count() >= enough
}

/// Those that are not empty.
fn rows(text: &str, separator: u8) -> impl Iterator<Item = csv::Result<StringRecord>> {
    let mut reader = ReaderBuilder::new();
    let rows = reader.has_headers(false).flexible(true).delimiter(separator);
    let rows = rows.from_reader(text.as_bytes()).into_records();
    rows.filter(|row| !row.as_ref().is_ok_and(|row| row.iter().all(is_blank)))
}

fn is_blank(value: &str) -> bool {
    value.trim().is_empty()
}

fn line(row: &StringRecord) -> u64 {
    row.position().map_or(0, csv::Position::line)
}

/// What is known of a column's values so far.
#[derive(Clone, Default)]
struct Column {
    plain: Guess,
    /// If a comma is a decimal point, and a point is none.
    with_commas: Guess,
    has_values: bool,
    /// Whether a comma is followed by other than three digits, so that it marks no thousands.
    has_decimal_comma: bool,
    has_decimal_point: bool,
    /// Its first value with a point.
    pointed: Option<String>,
    /// Its first text.
    odd: Option<String>,
    /// How many values have letters, and how many do not.
    words: usize,
    others: usize,
}

impl Column {
    fn add(&mut self, value: &str) {
        let guess = Guess::of(value);
        self.plain = self.plain.and(guess);
        self.has_values |= !is_blank(value);
        self.with_commas = self.with_commas.and(match value.trim().split_once(',') {
            _ if self.with_commas == Guess::Text || value.contains('.') => Guess::Text,
            Some((whole, fraction)) => {
                self.has_decimal_comma |= !may_be_thousands(whole, fraction);
                Guess::of(&format!("{whole}.{fraction}"))
            }
            None => guess,
        });
        if let Some((whole, fraction)) = value.trim().split_once('.') {
            self.has_decimal_point |= !may_be_thousands(whole, fraction);
            self.pointed.get_or_insert_with(|| value.to_owned());
        }
        let is_word =
            guess == Guess::Text && value.contains(char::is_alphabetic) && !names_a_month(value);
        self.words += usize::from(is_word);
        self.others += usize::from(!is_word && guess != Guess::Nothing);
        if guess == Guess::Text && self.odd.is_none() {
            self.odd = Some(value.to_owned());
        }
    }

    /// What it shows to be the file's, if it is a column of numbers.
    fn decimal_mark(&self) -> Option<char> {
        let point = (self.has_decimal_point && self.plain.is_number()).then_some('.');
        point.or((self.has_decimal_comma && self.with_commas.is_number()).then_some(','))
    }

    /// `marks` are the decimal marks of all the columns.
    fn guess(&self, separator: u8, marks: &[char]) -> Result<Guess> {
        if self.plain != Guess::Text || !self.with_commas.is_number() {
            let is_open = self.plain.is_number() && !self.has_decimal_point && marks.contains(&',');
            if let Some(value) = self.pointed.as_ref().filter(|_| is_open) {
                bail!(
                    "the point in `{value}` may mark thousands, since the file has decimal commas; write thousands without a mark"
                );
            }
            return Ok(self.plain);
        }
        ensure!(
            self.has_decimal_comma || separator == b';' && !marks.contains(&'.'),
            "the comma in `{}` may mark decimals or thousands; write numbers with a point alone",
            self.odd.as_deref().unwrap_or_default()
        );
        Ok(self.with_commas)
    }
}

/// Whether a mark between these digits may set thousands apart.
fn may_be_thousands(before: &str, after: &str) -> bool {
    after.len() == 3 && before.trim_matches('-') != "0"
}

/// As in `3 Feb 2024` and `March 1, 2024`.
fn names_a_month(value: &str) -> bool {
    static DATE: LazyLock<Regex> = LazyLock::new(|| {
        let months = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec";
        Regex::new(&format!(r"(?i)^[\d\W]*({months})[a-z]*\W*\d[\d\W]*$"))
            .expect("the pattern is valid")
    });
    value.len() < 30 && DATE.is_match(value)
}
