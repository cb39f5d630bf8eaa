//! The names that a query gives to its columns and tables.
//!
//! Dialects read names in two ways. PostgreSQL folds what is not quoted to lower case and then
//! compares exactly; others ignore letter case altogether. We take the first reading, fall back on
//! the second, and note a doubt wherever the two part.

use std::borrow::Cow;
use std::ops::Deref;
use std::sync::Arc;

use itertools::Itertools;
use sqlparser::ast::Ident;

use super::{Binder, Doubt, name};
use crate::types::{Field, Type};

/// What PostgreSQL calls a column for which it finds no name.
pub const NAMELESS: &str = "?column?";

/// A name, and how it came about.
#[derive(Clone, PartialEq)]
pub struct Label {
    text: Arc<str>,
    origin: Origin,
}

#[derive(Clone, PartialEq)]
enum Origin {
    Unquoted,
    Quoted,
    /// From a file, which knows nothing of quotes: it answers to any unquoted spelling.
    Stored,
    /// The query gives none, so it is PostgreSQL's. A result shows the heading in its place.
    Invented {
        heading: Option<Arc<str>>,
    },
}

/// The identifier as PostgreSQL reads it.
pub fn folded(ident: &Ident) -> Cow<'_, str> {
    match ident.quote_style {
        None if ident.value.bytes().any(|byte| byte.is_ascii_uppercase()) => {
            ident.value.to_ascii_lowercase().into()
        }
        _ => ident.value.as_str().into(),
    }
}

fn same_but_for_case(a: &str, b: &str) -> bool {
    a.eq_ignore_ascii_case(b) || !a.is_ascii() && a.to_lowercase() == b.to_lowercase()
}

impl Label {
    pub fn of(ident: &Ident) -> Label {
        Label::declared(ident.value.as_str().into(), Some(ident.quote_style.is_some()))
    }

    pub fn of_field(field: &Field) -> Label {
        Label::declared(field.name.clone(), field.quoted)
    }

    fn declared(text: Arc<str>, quoted: Option<bool>) -> Label {
        let origin = match quoted {
            Some(true) => Origin::Quoted,
            Some(false) => Origin::Unquoted,
            None => Origin::Stored,
        };
        Label { text, origin }
    }

    pub fn invented(text: impl Into<Arc<str>>, heading: Option<Arc<str>>) -> Label {
        Label { text: text.into(), origin: Origin::Invented { heading } }
    }

    pub fn text(&self) -> Arc<str> {
        self.text.clone()
    }

    pub fn is_invented(&self) -> bool {
        matches!(self.origin, Origin::Invented { .. })
    }

    /// What a result shows above the column.
    pub fn heading(&self) -> &Arc<str> {
        if let Origin::Invented { heading: Some(text) } = &self.origin { text } else { &self.text }
    }

    pub fn field(&self, ty: Type) -> Field {
        let quoted = match self.origin {
            Origin::Stored => None,
            Origin::Unquoted => Some(false),
            Origin::Quoted | Origin::Invented { .. } => Some(true),
        };
        Field { name: self.heading().clone(), ty, quoted, decimals: None }
    }

    /// An identifier that means this name.
    pub fn ident(&self) -> Ident {
        match self.origin {
            Origin::Unquoted | Origin::Stored => Ident::new(&*self.text),
            Origin::Quoted | Origin::Invented { .. } => Ident::with_quote('"', &*self.text),
        }
    }

    /// Whether the identifier means this name, in PostgreSQL's reading.
    pub fn is(&self, ident: &Ident) -> bool {
        match self.origin {
            Origin::Stored => name::matches(ident, &self.text),
            Origin::Unquoted => {
                let lowered = self.text.bytes().map(|byte| byte.to_ascii_lowercase());
                lowered.eq(folded(ident).bytes())
            }
            Origin::Quoted | Origin::Invented { .. } => *self.text == *folded(ident),
        }
    }

    /// Whether the identifier means this name in any dialect's reading.
    pub fn resembles(&self, ident: &Ident) -> bool {
        same_but_for_case(&self.text, &ident.value)
            || self.is_invented()
                && ident.quote_style.is_some()
                && same_but_for_case(self.heading(), &ident.value)
    }

    /// Whether another dialect could have invented that name for this column.
    pub fn may_be_called(&self, ident: &Ident) -> bool {
        let stem = ident.value.trim_end_matches(|c: char| c.is_ascii_digit());
        self.is_invented()
            && (["col", "column", "_col", ""].iter().any(|own| own.eq_ignore_ascii_case(stem))
                || !stem.chars().all(|c| c.is_alphanumeric() || c == '_'))
    }
}

impl Deref for Label {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}

impl From<Arc<str>> for Label {
    fn from(text: Arc<str>) -> Label {
        Label { text, origin: Origin::Stored }
    }
}

impl From<&str> for Label {
    fn from(text: &str) -> Label {
        Arc::<str>::from(text).into()
    }
}

impl Binder<'_> {
    /// The positions of the labels that the identifier means. If there are none and `fall_back` is
    /// set, those of the labels that it resembles.
    pub(super) fn labelled<'l>(
        &mut self,
        ident: &Ident,
        labels: impl IntoIterator<Item = &'l Label>,
        fall_back: bool,
    ) -> Vec<usize> {
        let alike = labels.into_iter().enumerate().filter(|(_, label)| label.resembles(ident));
        let mut alike = alike.collect_vec();
        self.doubts.note(Doubt::InventedName, alike.iter().any(|(_, label)| label.is_invented()));
        self.doubts.note(Doubt::NameCase, alike.iter().any(|(_, label)| !label.is(ident)));
        if !fall_back || alike.iter().any(|(_, label)| label.is(ident)) {
            alike.retain(|(_, label)| label.is(ident));
        }
        alike.into_iter().map(|(at, _)| at).collect()
    }
}
