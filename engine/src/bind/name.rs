//! How an identifier finds what it names: in any letter case, unless it is quoted.

use std::sync::Arc;

use sqlparser::ast::{Ident, ObjectName, ObjectNamePart};

use crate::catalog::{Catalog, Relation};
use crate::error::{Error, Result};
use crate::types::Field;

pub fn matches(ident: &Ident, name: &str) -> bool {
    match ident.quote_style {
        Some(_) => ident.value == name,
        None if name.is_ascii() => ident.value.eq_ignore_ascii_case(name),
        None => ident.value.to_lowercase() == name.to_lowercase(),
    }
}

/// Of several names that match, the one that is spelt exactly as the identifier.
pub fn find<'a, T>(ident: &Ident, named: impl Iterator<Item = (&'a str, T)>) -> Option<T> {
    let matching = named.filter(|(name, _)| matches(ident, name));
    matching.min_by_key(|(name, _)| *name != ident.value).map(|(_, found)| found)
}

/// The identifier of a name that has no schema.
pub fn simple(name: &ObjectName) -> Result<&Ident> {
    match name.0.as_slice() {
        [ObjectNamePart::Identifier(ident)] => Ok(ident),
        _ => Err(super::unsupported("the qualified name", name)),
    }
}

pub fn missing(what: &str, ident: &Ident) -> Error {
    Error::invalid(format!("no such {what}: {ident}")).at(ident.span.start)
}

/// The position of the named field.
pub fn field(fields: &[Field], ident: &Ident) -> Result<usize> {
    let positions = fields.iter().enumerate().map(|(at, field)| (&*field.name, at));
    find(ident, positions).ok_or_else(|| missing("column", ident))
}

/// The named table or view, with its name as the catalog spells it.
pub fn relation<'a>(catalog: &'a Catalog, ident: &Ident) -> Option<(&'a Arc<str>, &'a Relation)> {
    find(ident, catalog.relations.namesakes(&ident.value).map(|found| (&**found.0, found)))
}
