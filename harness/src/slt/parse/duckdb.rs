//! The grammar of DuckDB's `.test` files.

use anyhow::{Result, bail, ensure};
use itertools::Itertools;

use super::lines::{Lines, is_blank, is_delimiter, joined};
use super::standard::{duration, number, refuse_swallowed};
use super::{Item, Loop};
use crate::slt::record::{
    Action, Condition, ExpectedError, QueryExpect, Results, SortMode, StatementExpect,
};

/// The words with which a record or a directive begins.
const OPENERS: &str = "statement query skipif onlyif halt hash-threshold mode set reset loop \
    foreach concurrentloop concurrentforeach endloop continue require require-env test-env load \
    restart reconnect sleep unzip tags include";

/// The requirements that a released build on a 64-bit Unix meets.
const MET: &str = "64bit notwindows notmingw notmusl noforcestorage no_force_storage nothreadsan \
    strinline skip_reload no_alternative_verify noalternativeverify no_latest_storage \
    no_vector_verification no_extension_autoloading";

const VECTOR_SIZE: u64 = 2048;

pub fn item(first: &str, lines: &mut Lines, skipping: bool) -> Result<Item> {
    let words = first.split_whitespace().collect_vec();
    let mut body = lines.clone();
    let (action, connection) = match words[..] {
        // What is left out is often left out because it is malformed.
        ["statement", ..] if skipping => {
            let sql = joined(body.until(ends_record));
            (Action::Statement { sql, expected: StatementExpect::Ok }, None)
        }
        ["query", ..] if skipping => {
            let sql = joined(body.until(ends_record));
            (Action::Query { sql, expected: QueryExpect::Results(Results::default()) }, None)
        }
        [word, ..] if skipping && word != "mode" => return Ok(Item::Nothing),
        ["statement", outcome, ref rest @ ..] => (statement(outcome, &mut body)?, rest.first()),
        ["query", letters, ref rest @ ..] => {
            let sort = rest.first().and_then(|word| sort_mode(word));
            let sql = sql(&mut body)?;
            let results = Results {
                letters: super::letters(letters)?,
                sort,
                label: rest.get(1).map(ToString::to_string),
                text: under_delimiter(&mut body)?.unwrap_or_default(),
                escaped: false,
            };
            let action = Action::Query { sql, expected: QueryExpect::Results(results) };
            (action, rest.first().filter(|_| sort.is_none()))
        }
        _ => return directive(&words),
    };
    *lines = body;
    Ok(Item::Record { action, retry: None, connection: connection.map(ToString::to_string) })
}

fn sort_mode(word: &str) -> Option<SortMode> {
    match word {
        "sort" => Some(SortMode::Rows),
        "none" => Some(SortMode::None),
        _ => SortMode::named(word),
    }
}

/// A line of spaces is part of a record, unless it is clearly meant as an empty one.
fn ends_record(line: &str, after: &Lines) -> bool {
    let opens_another = |next: &str| {
        let word = next.split_whitespace().next().unwrap_or_default();
        next.starts_with('#') || OPENERS.split(' ').contains(&word)
    };
    line.is_empty()
        || (is_blank(line)
            && after.clone().take(8).find(|next| !is_blank(next)).is_none_or(opens_another))
}

fn sql(lines: &mut Lines) -> Result<String> {
    let ends = |line: &str, after: &Lines| {
        is_delimiter(line) || line.starts_with('#') || ends_record(line, after)
    };
    let sql = super::sql(refuse_swallowed(lines.until(ends))?)?;
    lines.until(|line, _| !line.starts_with('#'));
    Ok(sql)
}

fn under_delimiter(lines: &mut Lines) -> Result<Option<String>> {
    let block = lines.delimiter().then(|| lines.until(ends_record));
    block.map(|block| refuse_swallowed(block).map(joined)).transpose()
}

fn statement(outcome: &str, lines: &mut Lines) -> Result<Action> {
    let sql = sql(lines)?;
    let message = under_delimiter(lines)?;
    let error = match message.as_deref().map(str::trim_end) {
        None | Some("") => ExpectedError::Any,
        Some(words) => ExpectedError::Containing(words.to_owned()),
    };
    let expected = match outcome {
        "error" => StatementExpect::Error(error),
        "maybe" | "debug" | "debug_skip" => StatementExpect::Maybe(error),
        "ok" => {
            ensure!(message.is_none(), "a statement has no result; write `query` for one");
            StatementExpect::Ok
        }
        _ => bail!("`statement` is followed by `ok`, `error` or `maybe`, not `{outcome}`"),
    };
    Ok(Action::Statement { sql, expected })
}

fn directive(words: &[&str]) -> Result<Item> {
    let line = words.join(" ");
    let unrunnable = |why: &str| Item::from(Action::Unrunnable(format!("`{line}` {why}")));
    Ok(match *words {
        [word @ ("skipif" | "onlyif"), subject, ..] => {
            let (text, wanted) = (subject.to_lowercase(), word == "onlyif");
            match text.contains(['=', '<', '>']) {
                true => Item::Comparison { text, wanted },
                false => Item::Condition(Condition { label: text, wanted }),
            }
        }
        ["halt"] => Action::Halt.into(),
        ["hash-threshold", count] => Action::HashThreshold(number(count)?).into(),
        ["mode", "skip", ..] => Item::Skip(format!("`{line}`")),
        ["mode", "unskip", ..] => Item::Unskip,
        ["mode", _] | ["tags", ..] | ["set", "always_fail_error_messages", ..] => Item::Nothing,
        ["include", file] => Item::Include(file.to_owned()),
        [word @ ("loop" | "concurrentloop"), name, start, end] => {
            Item::Loop(Loop::counting(name, number(start)?..number(end)?, word != "loop"))
        }
        [word @ ("foreach" | "concurrentforeach"), name, ref values @ ..] if !values.is_empty() => {
            Item::Loop(Loop::over(name, values, word != "foreach")?)
        }
        ["endloop", ..] => Item::EndLoop,
        ["continue"] => Item::Continue,
        ["set", "variable", _, value] if value.starts_with("<variable:") => {
            unrunnable("reads a variable of the engine's")
        }
        ["set", "variable", name, value] | ["test-env", name, value] => {
            Item::Variable { name: name.to_owned(), value: value.to_owned() }
        }
        ["set", "seed", seed] => {
            let sql = format!("SELECT setseed({})", number::<f64>(seed)?);
            Action::Require { sql, name: line }.into()
        }
        ["set", "ignore_error_messages", ref list @ ..] => {
            let list = list.join(" ");
            let messages = list.split(',').map(str::trim).filter(|words| !words.is_empty());
            Action::SkipOnErrors(messages.map(String::from).collect()).into()
        }
        ["reset", "label", label] => Action::ForgetLabel(label.to_owned()).into(),
        ["require", name, ref rest @ ..] => match (name.to_lowercase().as_str(), rest) {
            (name, _) if MET.split_whitespace().contains(&name) => Item::Nothing,
            ("vector_size", [size]) if number::<u64>(size)? <= VECTOR_SIZE => Item::Nothing,
            ("exact_vector_size", [size]) if number::<u64>(size)? == VECTOR_SIZE => Item::Nothing,
            ("block_size", ["262144"]) => Item::Nothing,
            (name, []) if name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') => {
                Action::Require { sql: format!("LOAD {name}"), name: line }.into()
            }
            _ => unrunnable("is not known to hold"),
        },
        ["require-env", ..] => unrunnable("needs something outside the suite"),
        ["unzip", ..] => unrunnable("is not supported"),
        ["load", ref rest @ ..] => {
            let read_only = rest.get(1).is_some_and(|word| word.eq_ignore_ascii_case("readonly"));
            let word = |index: usize| rest.get(index).map(ToString::to_string);
            Action::Load { file: word(0), read_only, version: word(2) }.into()
        }
        ["restart", ..] => Action::Restart.into(),
        ["reconnect"] => Action::Reconnect.into(),
        ["sleep", count, unit] => {
            let unit = match unit.get(..3) {
                Some("mil") => "ms",
                Some("mic") => "us",
                Some("nan") => "ns",
                _ => unit,
            };
            Action::Sleep(duration(&format!("{count}{unit}"))?).into()
        }
        _ => bail!("invalid line: {:?}", line.chars().take(100).collect::<String>()),
    })
}
