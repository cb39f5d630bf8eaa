//! How DataFusion's own runner prints and compares a result.

use itertools::Itertools;
use recount_engine::Value;

use super::{Reading, Wrong, check_width, matches_around_ignored, wrong_type};
use crate::engines::{Answer, parse_number};
use crate::slt::cells::{self, Letter};
use crate::slt::record::{Results, SortMode};

const FLOAT_DECIMALS: u8 = 12;

/// What an answer does not tell, or what has changed between releases.
#[derive(Clone, Copy)]
struct Style {
    /// Whether a float that fits 32 bits is taken to have no more.
    narrow_floats: bool,
    /// Whether a decimal loses the zeros at its end.
    short_decimals: bool,
}

pub fn check(answer: &Answer, expected: &Results, reading: Reading) -> Result<(), Wrong> {
    if answer.rows.is_empty() && expected.letters.is_empty() && expected.text.is_empty() {
        return Ok(());
    }
    check_width(answer, expected).map_err(Wrong::Shape)?;
    let columns = answer.rows.iter().flat_map(|row| row.iter().zip(&expected.letters).enumerate());
    for (column, (value, &letter)) in columns {
        if cells::print(value, letter, reading.convention, reading.typing).is_none() {
            return Err(Wrong::Shape(wrong_type(column, letter, value)));
        }
    }
    let sort = expected.sort.unwrap_or(reading.sort);
    let mut first = None;
    for (narrow_floats, short_decimals) in itertools::iproduct!([false, true], [false, true]) {
        let lines = lines(answer, expected, sort, Style { narrow_floats, short_decimals });
        let written = || expected.text.lines().map(str::trim_end);
        if lines.iter().eq(written())
            || (reading.any_order && lines.iter().sorted().eq(written().sorted()))
            || matches_around_ignored(&expected.text, &lines.join("\n"))
        {
            return Ok(());
        }
        first.get_or_insert(lines);
    }
    Err(Wrong::Rows(first.unwrap_or_default()))
}

fn lines(answer: &Answer, expected: &Results, sort: SortMode, style: Style) -> Vec<String> {
    let fits_32_bits = |value: &Value| match value {
        Value::Double(double) => Value::Double(f64::from(*double as f32)) == *value,
        _ => true,
    };
    let style_of = |column: usize| Style {
        narrow_floats: style.narrow_floats && answer.rows.iter().all(|r| fits_32_bits(&r[column])),
        ..style
    };
    let styles = (0..expected.letters.len()).map(style_of).collect_vec();
    let mut rows = Vec::new();
    for row in &answer.rows {
        let cells = itertools::izip!(row, &expected.letters, &styles);
        let mut row =
            cells.map(|(value, letter, style)| print(value, *letter, *style)).collect_vec();
        // A plan, or any last value of several lines, goes under its row with the lines numbered.
        let plan = row.pop_if(|last| last.contains('\n')).unwrap_or_default();
        rows.push(row);
        rows.extend(plan.lines().zip(1..).map(|(line, number): (_, usize)| {
            let indent = "-".repeat(line.len() - line.trim_start().len());
            vec![format!("{number:02}){indent}{}", line.trim_start())]
        }));
    }
    if sort == SortMode::Values {
        rows = rows.into_iter().flatten().map(|cell| vec![cell]).collect();
    }
    if sort != SortMode::None {
        rows.sort();
    }
    rows.iter().map(|row| row.join(" ").trim_end().to_owned()).collect()
}

fn print(value: &Value, letter: Letter, style: Style) -> String {
    match value {
        Value::Boolean(boolean) => boolean.to_string(),
        Value::Double(double) if double.is_finite() => {
            let digits =
                if style.narrow_floats { (*double as f32).to_string() } else { double.to_string() };
            let rounded = match parse_number(&digits) {
                Some(Value::Decimal(decimal)) => cells::rounded(decimal, FLOAT_DECIMALS),
                _ if double.abs() < 1.0 => format!("{double:.*}", FLOAT_DECIMALS.into()),
                _ => digits,
            };
            without_last_zeros(&rounded)
        }
        Value::Decimal(decimal) if style.short_decimals && letter == Letter::Real => {
            without_last_zeros(&decimal.to_string())
        }
        Value::Text(text) if !text.is_empty() => text.trim_end_matches('\n').replace('\0', r"\0"),
        Value::Binary(bytes) => format!("{:02x}", bytes.iter().format("")),
        Value::Timestamp(_) | Value::TimestampNanos(_) => value.to_string().replacen(' ', "T", 1),
        _ => cells::plain(value),
    }
}

fn without_last_zeros(number: &str) -> String {
    let short = match number.contains('.') {
        true => number.trim_end_matches('0').trim_end_matches('.'),
        false => number,
    };
    if short == "-0" { "0" } else { short }.to_owned()
}
