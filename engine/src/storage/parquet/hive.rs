//! Folders named `key=value`, which give the files in them a constant column.

use std::ffi::OsStr;
use std::path::Path;

use itertools::Itertools;
use percent_encoding::percent_decode_str;

use super::listing::below;
use super::writers;
use crate::types::{Decimal, Type, Value};

const NULL: &str = "__HIVE_DEFAULT_PARTITION__";
/// NULL to some writers, and a text like any other to the rest.
const NULL_WORD: &str = "NULL";

/// The key and the value, as text or NULL, in a folder's name.
pub fn parse(name: &OsStr) -> Option<(String, Value)> {
    let (key, value) = name.to_str()?.split_once('=').filter(|(key, _)| !key.is_empty())?;
    let decode =
        |text: &str| percent_decode_str(text).decode_utf8().unwrap_or(text.into()).into_owned();
    Some((decode(key), (value != NULL).then(|| decode(value)).into()))
}

/// The keys and values of the folders between `root` and a file, outermost first.
pub fn partitions(root: &Path, file: &Path, created_by: &str) -> Vec<(String, Value)> {
    if !file.as_os_str().as_encoded_bytes().contains(&b'=') || root == file {
        return Vec::new();
    }
    let mut folders = below(root, file);
    folders.next_back();
    let is_null = |text: &Value| is_null_word(text) && writers::spells_out_null_keys(created_by);
    let value = |(key, text)| (key, if is_null(&text) { Value::Null } else { text });
    folders.filter_map(parse).map(value).collect()
}

fn is_null_word(text: &Value) -> bool {
    matches!(text, Value::Text(text) if **text == *NULL_WORD)
}

/// Converts all the values of one key from text, and gives their type. Among numbers or dates,
/// the word NULL can only be NULL.
pub fn convert(texts: Vec<&mut Value>, preferred: Option<Type>) -> Type {
    let all = texts.iter().filter_map(|text| match &**text {
        Value::Text(text) => Some(&**text),
        _ => None,
    });
    let (words, others): (Vec<_>, Vec<_>) = all.unique().partition(|text| *text == NULL_WORD);
    let ty = match (words.len(), others.len(), preferred) {
        (1, 0, None) => Type::Text,
        _ => type_of(&others, preferred),
    };
    for text in texts {
        *text = match text.cast(ty) {
            Ok(value) => value,
            // The type reads every other text.
            Err(_) => Value::Null,
        };
    }
    ty
}

/// The first type, `preferred` before the natural ones, that reads all these texts and keeps them
/// apart. Failing that, TEXT.
fn type_of(texts: &[&str], preferred: Option<Type>) -> Type {
    let reads_all = |ty: &Type| {
        let values: Option<Vec<_>> = texts.iter().map(|text| read(text, *ty)).collect();
        values.is_some_and(|values| values.iter().all_unique())
    };
    let is_word =
        |text: &&str| ["true", "false"].iter().any(|word| text.eq_ignore_ascii_case(word));
    let natural = [
        Some(Type::Integer),
        decimal_type(texts),
        // `nan` or `inf` alone is a word, and `12e3` is as likely a piece of a hash.
        texts.iter().any(|text| text.contains(['.', '-', '+'])).then_some(Type::Double),
        Some(Type::Date),
        Some(Type::Timestamp),
        Some(Type::TimestampNanos),
        texts.iter().all(is_word).then_some(Type::Boolean),
    ];
    preferred.into_iter().chain(natural.into_iter().flatten()).find(reads_all).unwrap_or(Type::Text)
}

/// The narrowest DECIMAL for these texts, if they are all digits with at most a sign and a point.
fn decimal_type(texts: &[&str]) -> Option<Type> {
    let (mut whole, mut scale) = (1, 0);
    for text in texts {
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let (before, after) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        before.bytes().chain(after.bytes()).all(|byte| byte.is_ascii_digit()).then_some(())?;
        (whole, scale) = (before.len().max(whole), after.len().max(scale));
    }
    let precision =
        u8::try_from(whole + scale).ok().filter(|all| *all <= Decimal::MAX_PRECISION)?;
    Some(Type::decimal(precision, scale as u8))
}

/// The text's value in that type, unless the cast drops a part of it.
fn read(text: &str, ty: Type) -> Option<Value> {
    let cast = |ty| Value::from(text).cast(ty).ok();
    let value = cast(ty)?;
    let is_whole = match ty {
        Type::Date => value.to_string() == text,
        Type::Timestamp => cast(Type::TimestampNanos)
            .is_none_or(|finer| value.cast(Type::TimestampNanos) == Ok(finer)),
        Type::Decimal { .. } => value.cast(Type::Double).ok() == cast(Type::Double),
        _ => true,
    };
    is_whole.then_some(value)
}
