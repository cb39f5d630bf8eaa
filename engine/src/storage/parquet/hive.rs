//! Folders named `key=value`, which give the files in them a constant column.

use std::ffi::OsStr;
use std::path::Path;

use itertools::Itertools;
use percent_encoding::percent_decode_str;

use super::listing::below;
use crate::types::{Type, Value};

const NULL: &str = "__HIVE_DEFAULT_PARTITION__";

/// The key and the value, as text or NULL, in a folder's name.
pub fn parse(name: &OsStr) -> Option<(String, Value)> {
    let (key, value) = name.to_str()?.split_once('=').filter(|(key, _)| !key.is_empty())?;
    let decode =
        |text: &str| percent_decode_str(text).decode_utf8().unwrap_or(text.into()).into_owned();
    Some((decode(key), (value != NULL).then(|| decode(value)).into()))
}

/// The keys and values of the folders between `root` and a file, outermost first.
pub fn partitions(root: &Path, file: &Path) -> Vec<(String, Value)> {
    if !file.as_os_str().as_encoded_bytes().contains(&b'=') || root == file {
        return Vec::new();
    }
    let mut folders = below(root, file);
    folders.next_back();
    folders.filter_map(parse).collect()
}

/// The first of `preferred`, INTEGER and DATE that reads all these texts and keeps them apart.
pub fn type_of<'a>(texts: impl Iterator<Item = &'a Value>, preferred: Option<Type>) -> Type {
    let texts = texts.filter(|text| !text.is_null()).unique().collect_vec();
    let reads_all = |ty: &Type| {
        let values: Result<Vec<_>, _> = texts.iter().map(|text| text.cast(*ty)).collect();
        // A cast to DATE would drop a time of day.
        let whole = |(text, value): (&&Value, &Value)| {
            *ty != Type::Date || **text == value.to_string().into()
        };
        values
            .is_ok_and(|values| values.iter().all_unique() && texts.iter().zip(&values).all(whole))
    };
    preferred.into_iter().chain([Type::Integer, Type::Date]).find(reads_all).unwrap_or(Type::Text)
}
