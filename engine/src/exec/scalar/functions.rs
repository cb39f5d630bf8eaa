//! Functions: kernels for the common ones, and a loop over values for the rest.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray, StringViewArray};
use memchr::memmem::Finder;

use super::{Live, Operand};
use crate::error::Result;
use crate::exec::budget::Budget;
use crate::types::arrays::array_of;
use crate::types::{Type, Value, function};

/// Calls a function of values on each live row.
pub(super) fn by_row(
    args: &[(Operand, Type)],
    ty: Type,
    rows: usize,
    live: Live,
    call: impl Fn(&[Value]) -> Result<Value>,
) -> Result<ArrayRef> {
    // One batch of long texts can fill the memory before any operator has seen it.
    let mut memory = Budget::new()?.account();
    let constant = |(arg, ty): &(Operand, Type)| arg.constant.then(|| arg.value(*ty, 0)).into();
    let mut values: Vec<Value> = args.iter().map(constant).collect();
    let mut results = vec![Value::Null; rows];
    for row in (0..rows).filter(|row| live.is_none_or(|live| live.value(*row))) {
        for (value, (arg, ty)) in values.iter_mut().zip(args).filter(|(_, (arg, _))| !arg.constant)
        {
            *value = arg.value(*ty, row);
        }
        results[row] = call(&values)?;
        if let Value::Text(text) = &results[row] {
            // It is held here and in the array, and other threads hold as much.
            memory.grow(4 * text.len())?;
        }
    }
    Ok(array_of(ty, &results))
}

pub(super) fn substring(texts: &ArrayRef, start: i64, length: Option<i64>) -> Result<ArrayRef> {
    let part = |text| function::substring(text, start, length);
    let parts = texts.as_string_view().iter().map(|text| text.map(part).transpose());
    Ok(Arc::new(parts.collect::<Result<StringViewArray>>()?))
}

/// A constant LIKE pattern without an escape character.
pub enum Pattern {
    /// Plain text around and between one or more `%`.
    Parts {
        prefix: String,
        middle: Vec<Finder<'static>>,
        suffix: String,
    },
    Other(Arc<str>),
}

impl Pattern {
    pub(super) fn new(pattern: &Arc<str>) -> Pattern {
        match &pattern.split('%').collect::<Vec<_>>()[..] {
            [prefix, middle @ .., suffix] if !pattern.contains('_') => Pattern::Parts {
                prefix: prefix.to_string(),
                middle: middle.iter().map(|part| Finder::new(part).into_owned()).collect(),
                suffix: suffix.to_string(),
            },
            _ => Pattern::Other(pattern.clone()),
        }
    }

    pub(super) fn matches(&self, texts: &ArrayRef) -> ArrayRef {
        Arc::new(BooleanArray::from_unary(texts.as_string_view(), |text| match self {
            Pattern::Parts { prefix, middle, suffix } => {
                let inner = text.strip_prefix(prefix).and_then(|rest| rest.strip_suffix(suffix));
                let rest = inner.and_then(|inner| {
                    middle.iter().try_fold(inner.as_bytes(), |rest, part| {
                        part.find(rest).map(|at| &rest[at + part.needle().len()..])
                    })
                });
                rest.is_some()
            }
            Pattern::Other(pattern) => function::like(text, pattern, None) == Ok(true),
        }))
    }
}
