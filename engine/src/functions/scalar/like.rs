//! LIKE and ILIKE: `(text, pattern)` or `(text, pattern, escape character)`.

use std::sync::Arc;

use arrow::array::{AsArray, BooleanArray};
use itertools::Itertools;
use memchr::memmem::Finder;

use super::text::is_beyond_ascii;
use super::{Batch, Kernel, OnNull, Row, Scalar};
use crate::doubt::Doubt;
use crate::error::{Error, Result};
use crate::functions::Exception::If;
use crate::functions::{Exception, Fails, Parameter, Portable, Signature};
use crate::types::{Type, Value};

const SIGNATURES: &[Signature] = &[
    Signature::new(&[Parameter::TEXT; 2], Type::Boolean),
    Signature::new(&[Parameter::TEXT, Parameter::TEXT, Parameter::Separator], Type::Boolean),
];
const WITH_ESCAPE: Fails = Fails::If(|args, _| args.len() > 2);

/// Without an ESCAPE clause a backslash escapes in some engines. With one, some still heed it.
const BACKSLASH: Exception = If(
    |args| matches!(&args[1], Value::Text(pattern) if pattern.contains('\\')),
    Doubt::LikeEscape,
);
/// `_` is one byte in some engines.
const COUNTS: Exception = If(is_beyond_ascii, Doubt::CodePoints);

pub static LIKE: Scalar = Scalar {
    names: &["LIKE"],
    summary: "Whether the text fits the pattern",
    signatures: SIGNATURES,
    on_null: OnNull::Null,
    can_fail: WITH_ESCAPE,
    portable: Portable::Except(&[BACKSLASH, COUNTS, If(turns_on_case, Doubt::LikeCase)]),
    row: |row| fits(row, |c| c),
    batch: Batch::Kernel(kernel),
};

pub static ILIKE: Scalar = Scalar {
    names: &["ILIKE"],
    summary: "Whether the text fits the pattern, in any letter case",
    signatures: SIGNATURES,
    on_null: OnNull::Null,
    can_fail: WITH_ESCAPE,
    portable: Portable::Except(&[BACKSLASH, If(is_beyond_ascii, Doubt::CaseMapping)]),
    row: |row| fits(row, folded),
    batch: Batch::ByRow,
};

/// Each letter on its own: lowering a whole text treats a sigma before `%` as a final one.
fn folded(c: char) -> char {
    c.to_lowercase().next().unwrap_or(c)
}

fn turns_on_case(args: &[Value]) -> bool {
    let row = Row { args, ty: Type::Boolean };
    fits(row, folded) != fits(row, |c| c)
}

/// In time at most the product of the lengths of the text and the pattern.
fn fits(row: Row, fold: fn(char) -> char) -> Result<Value> {
    let (mut text, mut pattern) = (row.text(0)?.chars(), row.text(1)?.chars());
    let escape = row.optional(2, Row::text)?.unwrap_or("").chars().at_most_one();
    let escape = escape.map_err(|_| Error::data("ESCAPE takes one character"))?;
    // Where to try again, one character further on, if what follows the last `%` does not match.
    let mut retry = None;
    loop {
        let matched = match pattern.next() {
            None if text.as_str().is_empty() => return Ok(true.into()),
            None => false,
            Some(c) if Some(c) == escape => {
                let dangling = || Error::data("a LIKE pattern ends with its escape character");
                text.next().map(fold) == Some(fold(pattern.next().ok_or_else(dangling)?))
            }
            Some('%') => {
                retry = Some((text.clone(), pattern.clone()));
                true
            }
            Some('_') => text.next().is_some(),
            Some(c) => text.next().map(fold) == Some(fold(c)),
        };
        if !matched {
            let Some((text_again, pattern_again)) = &mut retry else { return Ok(false.into()) };
            if text_again.next().is_none() {
                return Ok(false.into());
            }
            (text, pattern) = (text_again.clone(), pattern_again.clone());
        }
    }
}

/// For a pattern of plain text around and between one or more `%`.
fn kernel(constants: &[&Value]) -> Option<Kernel> {
    let [Value::Text(pattern)] = constants else { return None };
    let parts = pattern.split('%').filter(|_| !pattern.contains('_')).collect_vec();
    let [prefix, middle @ .., suffix] = &parts[..] else { return None };
    let middle = middle.iter().map(|part| Finder::new(part).into_owned()).collect_vec();
    let (prefix, suffix) = (prefix.to_string(), suffix.to_string());
    let fits = move |text: &str| {
        let inner = text.strip_prefix(&prefix)?.strip_suffix(&suffix)?.as_bytes();
        let after = |rest, part: &Finder| Some(part.find(rest)? + part.needle().len());
        middle.iter().try_fold(0, |at, part| Some(at + after(&inner[at..], part)?))
    };
    Some(Box::new(move |texts| {
        Arc::new(BooleanArray::from_unary(texts.as_string_view(), |text| fits(text).is_some()))
    }))
}
