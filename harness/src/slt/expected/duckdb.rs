//! How DuckDB's own runner prints and compares values.

use recount_engine::Value;
use regex::RegexBuilder;

use super::numbers;
use crate::engines::{parse_boolean, parse_number};
use crate::slt::cells::{self, Typing};

/// Its files give floats to a few digits, which its runner holds to one part in a hundred.
const RELATIVE_ERROR: f64 = 0.01;
const ABSOLUTE_ERROR: f64 = 1e-8;

/// What a cast to VARCHAR gives, but for a boolean.
pub fn print(value: &Value) -> String {
    match value {
        Value::Double(double) => float(*double),
        Value::Text(text) if !text.is_empty() => text.replace('\0', r"\0"),
        Value::Binary(bytes) if bytes.is_empty() => "(empty)".to_owned(),
        Value::Binary(bytes) => bytes.iter().map(|byte| blob_byte(*byte)).collect(),
        Value::Time(_) | Value::Timestamp(_) | Value::TimestampNanos(_) => {
            let text = value.to_string();
            if text.contains('.') { text.trim_end_matches('0').to_owned() } else { text }
        }
        _ => cells::plain(value),
    }
}

fn float(double: f64) -> String {
    let text = format!("{double:?}").to_lowercase();
    match text.split_once('e').and_then(|(digits, power)| Some((digits, power.parse().ok()?))) {
        Some::<(_, i32)>((digits, power)) => format!("{digits}e{power:+03}"),
        None => text,
    }
}

fn blob_byte(byte: u8) -> String {
    match byte {
        b' '..=b'~' if !br#"\'""#.contains(&byte) => char::from(byte).to_string(),
        _ => format!(r"\x{byte:02X}"),
    }
}

/// Whether the file's text stands for a value that prints otherwise.
pub fn accepts(written: &str, value: &Value, printed: &str, typing: Typing) -> bool {
    let typed = match value {
        Value::Text(text) if typing == Typing::None => parse_number(text).or(parse_boolean(text)),
        _ => None,
    };
    let value = typed.as_ref().unwrap_or(value);
    let word = written.trim().to_lowercase();
    let expected = match word.as_str() {
        "true" => Some(Value::Integer(1)),
        "false" => Some(Value::Integer(0)),
        word => parse_number(&word.replace('_', "")),
    };
    match (value, expected) {
        (Value::Boolean(boolean), Some(Value::Integer(bit))) => bit == i64::from(*boolean),
        (Value::Double(actual), Some(expected)) => cells::real(&expected).is_some_and(|expected| {
            let allowed = expected.abs() * RELATIVE_ERROR + ABSOLUTE_ERROR;
            Value::Double(expected) == *value
                || (allowed.is_finite() && (actual - expected).abs() <= allowed)
        }),
        (Value::Integer(_) | Value::Decimal(_), Some(Value::Double(expected))) => {
            cells::real(value) == Some(expected)
        }
        (Value::Integer(_), Some(expected)) => numbers::exact(value) == numbers::exact(&expected),
        // It reads the text as the column's type, which rounds it.
        (Value::Decimal(actual), Some(expected)) => {
            numbers::exact(&expected).is_some_and(|number| {
                number == *actual
                    || (actual.scale() > 0 && cells::rounded(number, actual.scale()) == printed)
            })
        }
        _ => matches_pattern(written.trim_end(), printed),
    }
}

/// Whether `written` is a `<REGEX>:` that matches all of the text, or a `<!REGEX>:` that does not.
pub fn matches_pattern(written: &str, text: &str) -> bool {
    let (pattern, wanted) = match written.split_once(':') {
        Some(("<REGEX>", pattern)) => (pattern, true),
        Some(("<!REGEX>", pattern)) => (pattern, false),
        _ => return false,
    };
    let whole = format!(r"\A(?:{})\z", from_re2(pattern));
    let regex = RegexBuilder::new(&whole).dot_matches_new_line(true).build();
    regex.is_ok_and(|regex| regex.is_match(text) == wanted)
}

/// In RE2, a brace that opens no count is itself, and so are `\<` and `\>`.
fn from_re2(pattern: &str) -> String {
    let (mut translated, mut rest) = (String::new(), pattern.chars());
    while let Some(c) = rest.next() {
        let is_count = |inside: &str| {
            inside.starts_with(|c: char| c.is_ascii_digit())
                && inside.chars().all(|c| c.is_ascii_digit() || c == ',')
        };
        match c {
            '\\' => match rest.next() {
                Some(angle @ ('<' | '>')) => translated.push(angle),
                other => translated.extend([c].into_iter().chain(other)),
            },
            '{' if !rest.as_str().split_once('}').is_some_and(|(inside, _)| is_count(inside)) => {
                translated.push_str(r"\{");
            }
            _ => translated.push(c),
        }
    }
    translated
}
