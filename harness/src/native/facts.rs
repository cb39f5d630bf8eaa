//! What is known of each dialect's own types and functions. It is read from a file in `dialects/`.
//!
//! Each entry is `key: value`, and goes on in the indented lines after it. The items of a list are
//! parted by ` ; `. A pattern has to fit a whole name, in any letter case.

use std::sync::OnceLock;

use itertools::Itertools;
use regex::Regex;

use crate::engines::EngineSpec;
use crate::model::sql::Grammar;

/// By the label of the dialect.
const FILES: [(&[&str], &str); 9] = [
    (&["clickhouse"], include_str!("dialects/clickhouse.txt")),
    (&["datafusion"], include_str!("dialects/datafusion.txt")),
    (&["duckdb"], include_str!("dialects/duckdb.txt")),
    (&["mysql"], include_str!("dialects/mysql.txt")),
    (&["polars"], include_str!("dialects/polars.txt")),
    (&["postgres"], include_str!("dialects/postgres.txt")),
    (&["recount", "reference"], include_str!("dialects/recount.txt")),
    (&["spark"], include_str!("dialects/spark.txt")),
    (&["sqlite", "turso"], include_str!("dialects/sqlite.txt")),
];

#[derive(Default)]
pub(super) struct Facts {
    pub grammar: Grammar,
    /// An integer and a text come first.
    pub types: Vec<OwnType>,
    /// The query that lists the names of the types that have an order and take no parameter.
    pub listed_types: Option<&'static str>,
    /// The query that lists the pure functions: a row for each signature, with the name and the
    /// types of the parameters joined by `|`, or NULL if they are not known.
    pub catalog: Option<&'static str>,
    /// The pattern of those that it lists, and that are not to be called.
    pub impure: Option<Regex>,
    /// The pattern of those whose results are compared only through a call, and that call.
    pub opaque: Option<(Regex, &'static str)>,
    /// Operators and other expressions, with each parameter's type in `«»`.
    pub forms: Vec<&'static str>,
    pub wordings: Vec<Wording>,
    pub trips: Vec<Trip>,
    /// What may follow the columns in the definition of a table.
    pub storages: Vec<&'static str>,
    /// The pattern of the types that can hold NULL, if not all can.
    pub nullable: Option<Regex>,
}

/// Two ways to say a query on the tables `r` and `s`, for two columns `a` and `b` of integers.
#[derive(Default)]
pub(super) struct Wording {
    pub name: &'static str,
    pub native: &'static str,
    pub standard: &'static str,
}

/// Statements, of which the last gives the rows of the table `r` after its column `c1` has made a
/// trip. `{type}` stands for that column's type, and `{file}` for a new file.
#[derive(Default)]
pub(super) struct Trip {
    pub name: &'static str,
    pub statements: Vec<&'static str>,
    /// The pattern of the types whose values it keeps, if not all.
    pub keeps: Option<Regex>,
}

#[derive(Default)]
pub(super) struct OwnType {
    /// As a column is declared.
    pub declared: &'static str,
    /// The pattern of its names as a parameter. Without one, no function is called on it.
    pub named: Option<Regex>,
    /// The statement that defines it.
    pub first: Option<&'static str>,
    /// A value of it, with `{}` for the value's text, where that is no cast.
    literal: Option<&'static str>,
    pub collation: Option<&'static str>,
    /// The functions that, by the engine's manual, take no heed of the collation.
    pub unheeded_by: Vec<&'static str>,
    /// The call that makes a type which no column can have, with `{}` for the column.
    pub through: Option<&'static str>,
    /// Values on which arithmetic is exact, and that no function takes for a large size.
    pub plain: Vec<&'static str>,
    pub edges: Vec<&'static str>,
    /// Values that only mean something to a function, such as units and patterns.
    pub words: Vec<&'static str>,
}

impl Facts {
    pub fn of(spec: &EngineSpec) -> Option<&'static Self> {
        let mut labels = spec.labels();
        labels.splice(..0, spec.dialect().borrowed_from.map(String::from));
        labels.iter().find_map(|label| Self::named(label))
    }

    pub fn named(label: &str) -> Option<&'static Self> {
        static READ: [OnceLock<Facts>; FILES.len()] = [const { OnceLock::new() }; FILES.len()];
        let (at, (labels, text)) = FILES.iter().find_position(|(all, _)| all.contains(&label))?;
        Some(READ[at].get_or_init(|| {
            let mut facts = Self { grammar: Grammar::of(&[labels[0].into()]), ..Self::default() };
            entries(text).for_each(|(key, value)| facts.add(key, value));
            facts
        }))
    }

    /// Whether the statement has the result of an opaque function outside the call that reads it.
    pub fn exposes_opaque(&self, sql: &str) -> bool {
        let Some((names, through)) = &self.opaque else { return false };
        let reader = through.split('(').next().unwrap_or_default();
        let last_word = |text| str::rsplit(text, |c: char| !c.is_alphanumeric() && c != '_').next();
        let before_brackets = sql.rsplit_once('(').into_iter().flat_map(|it| it.0.split('('));
        [""].into_iter().chain(before_brackets).tuple_windows().any(|(outer, inner)| {
            last_word(inner).is_some_and(|name| names.is_match(name))
                && !(names.is_match(inner) && last_word(outer) == Some(reader))
        })
    }

    fn add(&mut self, key: &str, value: &'static str) {
        let list = || value.split(" ; ").flat_map(|part| part.split(" ;\n")).map(str::trim);
        match (key, self.types.last_mut()) {
            ("catalog", _) => self.catalog = Some(value),
            ("listed types", _) => self.listed_types = Some(value),
            ("impure", _) => self.impure = Some(pattern(value)),
            ("opaque", _) => {
                self.opaque = list().collect_tuple().map(|(names, call)| (pattern(names), call))
            }
            ("forms", _) => self.forms.extend(list()),
            ("wording", _) => self.wordings.push(Wording { name: value, ..Wording::default() }),
            ("native", _) => self.wordings.last_mut().into_iter().for_each(|it| it.native = value),
            ("standard", _) => {
                self.wordings.last_mut().into_iter().for_each(|it| it.standard = value)
            }
            ("trip", _) => self.trips.push(Trip { name: value, ..Trip::default() }),
            ("by", _) => {
                self.trips.last_mut().into_iter().for_each(|it| it.statements.extend(list()))
            }
            ("keeps", _) => {
                self.trips.last_mut().into_iter().for_each(|it| it.keeps = Some(pattern(value)))
            }
            ("storages", _) => self.storages.extend(list()),
            ("nullable", _) => self.nullable = Some(pattern(value)),
            ("type", _) => self.types.push(OwnType { declared: value, ..OwnType::default() }),
            ("named", Some(ty)) => ty.named = Some(pattern(value)),
            ("first", Some(ty)) => ty.first = Some(value),
            ("literal", Some(ty)) => ty.literal = Some(value),
            ("collation", Some(ty)) => ty.collation = Some(value),
            ("unheeded by", Some(ty)) => ty.unheeded_by.extend(list()),
            ("through", Some(ty)) => ty.through = Some(value),
            ("plain", Some(ty)) => ty.plain.extend(list()),
            ("edges", Some(ty)) => ty.edges.extend(list()),
            ("words", Some(ty)) => ty.words.extend(list()),
            _ => unreachable!("a test reads every file, and none has the key {key} there"),
        }
    }
}

fn entries(text: &'static str) -> impl Iterator<Item = (&'static str, &'static str)> {
    let breaks = text.match_indices('\n').map(|(at, _)| at + 1);
    let starts = [0].into_iter().chain(breaks.filter(|at| !text[*at..].starts_with(' ')));
    let entries = starts.tuple_windows().map(|(start, end)| &text[start..end]);
    let pairs = entries.filter(|entry| !entry.starts_with('#')).filter_map(|it| it.split_once(':'));
    pairs.map(|(key, value)| (key, value.trim()))
}

pub(super) fn pattern(names: &str) -> Regex {
    Regex::new(&format!("(?ix)^({names})$")).expect("the pattern is valid")
}

impl OwnType {
    pub fn with_values(declared: &'static str, values: &[&'static str]) -> Self {
        Self { declared, plain: values.into(), ..Self::default() }
    }

    /// Its kind, by which findings are grouped and `--focus` finds it.
    pub fn name(&self) -> String {
        let bare = self.declared.strip_prefix("Nullable(").unwrap_or(self.declared);
        let kind = bare.split(['(', ')', '<']).next().unwrap_or_default();
        match self.collation {
            Some(collation) => format!("COLLATE {collation}"),
            None if bare.is_empty() => "none".to_owned(),
            None if bare.ends_with(']') => "LIST".to_owned(),
            None => kind.to_owned(),
        }
    }

    /// As a column's definition has it.
    pub fn column(&self) -> String {
        let collation = self.collation.map(|name| format!(" COLLATE {name}"));
        format!("{}{}", self.declared, collation.unwrap_or_default())
    }

    /// A constant of this very type.
    pub fn literal(&self, value: &str) -> String {
        match (self.literal, self.collation) {
            (Some(_), _) if value == "NULL" => value.to_owned(),
            (Some(form), _) => form.replace("{}", value),
            (_, Some(collation)) if value != "NULL" => format!("({value} COLLATE {collation})"),
            _ => format!("CAST({value} AS {})", self.declared),
        }
    }

    pub fn values(&self) -> impl Iterator<Item = &'static str> + Clone {
        self.plain.iter().chain(&self.edges).copied()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_opaque_result_is_seen_only_through_its_reader() {
        let exposes = |sql| Facts::named("sqlite").unwrap().exposes_opaque(sql);
        assert!(exposes("SELECT jsonb_set(c1) FROM r") && exposes("SELECT hex(jsonb(c1))"));
        assert!(!exposes("SELECT json(jsonb_set(c1)) FROM r") && !exposes("SELECT jsonb"));
    }

    #[test]
    fn every_file_is_read_whole() {
        for (labels, text) in FILES {
            let facts = Facts::named(labels[0]).unwrap();
            assert_eq!(facts.types.len(), text.matches("\ntype:").count(), "{labels:?}");
            for ty in &facts.types {
                assert!(ty.values().count() > 1, "{labels:?}: {}", ty.declared);
                assert!(ty.named.is_none() || !ty.plain.is_empty(), "{labels:?}: {}", ty.declared);
            }
        }
    }
}
