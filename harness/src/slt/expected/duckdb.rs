//! How DuckDB's own runner prints and compares values.

use std::borrow::Cow;
use std::sync::LazyLock;

use recount_engine::Value;
use regex::{Captures, Regex, RegexBuilder};

use super::{is_hash, numbers};
use crate::engines::{Answer, parse_boolean, parse_number};
use crate::slt::Convention;
use crate::slt::cells::{self, Letter, Typing};
use crate::slt::record::Results;

/// Its files give floats to a few digits, which its runner holds to one part in a hundred.
const RELATIVE_ERROR: f64 = 0.01;
const ABSOLUTE_ERROR: f64 = 1e-8;

/// Its runner does not count the columns of a query that has a label or a hash.
pub fn fitted<'r>(
    results: &'r Results,
    answer: &Answer,
    convention: Convention,
) -> Cow<'r, Results> {
    if convention != Convention::DuckDb || !(results.label.is_some() || is_hash(&results.text)) {
        return Cow::Borrowed(results);
    }
    let width = answer.rows.first().map_or(answer.names.len(), Vec::len);
    Cow::Owned(Results { letters: vec![Letter::Text; width], ..results.clone() })
}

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

/// In RE2, a brace that opens no count is itself, and so are `\<` and `\>`, what stands between
/// `\Q` and `\E`, and in a class the signs that we would read as operations on sets.
fn from_re2(pattern: &str) -> String {
    static PIECES: LazyLock<Regex> = LazyLock::new(|| {
        let class = r"\[\^?(?<class>\]?(?:\[:\^?\w+:\]|\\.|[^\]])*)\]";
        let pieces = format!(r"(?s)\\Q(?<quoted>.*?)(?:\\E|\z)|\\.|{class}|\{{(?:\d+,?\d*\}})?");
        Regex::new(&pieces).expect("the pattern is valid")
    });
    static IN_A_CLASS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\[:\^?\w+:\]|\\.|[\[&~]|--").expect("the pattern is valid"));
    fn escaped(piece: &Captures) -> String {
        match &piece[0] {
            angle @ (r"\<" | r"\>") => angle[1..].to_owned(),
            sign @ ("{" | "[" | "&" | "~") => format!(r"\{sign}"),
            "--" => r"-\-".to_owned(),
            other => other.to_owned(),
        }
    }
    let translated = |piece: &Captures| match (piece.name("quoted"), piece.name("class")) {
        (Some(quoted), _) => regex::escape(quoted.as_str()),
        (_, Some(_)) => format!("[{}", IN_A_CLASS.replace_all(&piece[0][1..], escaped)),
        _ => escaped(piece),
    };
    PIECES.replace_all(pattern, translated).into_owned()
}

#[cfg(test)]
mod tests {
    use super::matches_pattern;

    #[test]
    fn a_pattern_means_what_it_does_to_re2() {
        for (pattern, text, other) in [
            ("{x}a{2}", "{x}aa", "{x}a{2}"),
            (r"\<a\>", "<a>", "a"),
            ("a[[]b", "a[b", "ab"),
            ("[+--][a&&b]", ",&", ".&"),
            ("[^][:digit:]]", "a", "]"),
            (r"\Qa.\E.", "a.b", "abb"),
        ] {
            let pattern = format!("<REGEX>:{pattern}");
            assert!(
                matches_pattern(&pattern, text) && !matches_pattern(&pattern, other),
                "{pattern}"
            );
        }
    }
}
