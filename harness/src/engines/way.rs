//! Ways to store the same rows, or to ask the same query, that must not change the answer.
//!
//! A way is statements in the engine's own SQL, in which `{a|b}` is either, and these stand for:
//!
//! | | |
//! |---|---|
//! | `{table}`, `{id}` | A table's name, and a word to begin other names with |
//! | `{definition}`, `{columns}`, `{values}` | What stands in its CREATE TABLE and its INSERT |
//! | `{head}`, `{tail}` | The definitions of all its columns but the last, and of the last |
//! | `{column}`, `{other}`, `{type}` | Two of its columns, and the type of the first |
//! | `{integer}`, `{text}`, `{key}` | A column of small integers, one of texts, and its primary key |
//! | `{unique}` | A column of integers whose values could be the primary key that it lacks |
//! | `{plain types}` | Nothing, for a table that has only `INTEGER` and `TEXT` |
//! | `{new}` | Its columns, each after `new.` |
//! | `{through g}` | Its columns, with `g` under the name of `{column}` |
//! | `{second}` | Before a statement, that it is for a second connection |
//! | `{file}` | A file that lasts as long as the database |
//! | `{query}`, `{after select}` | The query, and the same without its first word |
//! | `{query with $}`, `{query with ?1}`, `{query with p}` | With parameters for some of its constants |
//! | `{quoted query with ?}`, `{query with braces}` | The same, as MySQL and ClickHouse have them |
//! | `{each …}` | For each parameter, with `#` for its number, `@@` for its value and `^^` for another |
//!
//! A way passes over a table or a query that has nothing for one of them, and over a table with a
//! column that is called as one of the names that it writes in lower case.

pub(crate) type Statements = &'static [&'static str];

#[derive(Clone, Copy, Debug)]
pub(crate) struct Way {
    /// What a finding says that it needs.
    pub name: &'static str,
    /// What a table must have, beside that which the statements name.
    pub needs: &'static str,
    /// Whether it is only for tables whose rows never change.
    pub is_for_reading: bool,
    /// Whether it is only for tables without an index or a view.
    pub is_for_bare_tables: bool,
    /// These come before all tables.
    pub settings: Statements,
    pub first: Statements,
    /// For each table: in the place of its CREATE TABLE and its INSERT, and after those.
    pub create: Statements,
    pub fill: Statements,
    pub filled: Statements,
    /// For each table, once all indexes and views are there.
    pub then: Statements,
    pub last: Statements,
    /// In the place of the query. The last gives its answer, and `undo` takes back the others.
    pub ask: Statements,
    pub undo: Statements,
    /// For each table, a query with which the engine checks itself, and one whose answer it must give.
    pub verify: Option<(&'static str, &'static str)>,
}

impl Way {
    pub const fn named(name: &'static str) -> Self {
        Self {
            name,
            needs: "",
            is_for_reading: false,
            is_for_bare_tables: false,
            settings: &[],
            first: &[],
            create: &[],
            fill: &[],
            filled: &[],
            then: &[],
            last: &[],
            ask: &[],
            undo: &[],
            verify: None,
        }
    }

    /// One after which a table takes no other way and no change, as where a view has its place.
    pub const fn reshaping(name: &'static str, filled: Statements) -> Self {
        Self { is_for_reading: true, is_for_bare_tables: true, filled, ..Self::named(name) }
    }

    /// Other ways could take away the isolation that it relies on.
    pub fn has_two_connections(&self) -> bool {
        self.ask.iter().any(|sql| sql.contains("{second}"))
    }

    pub fn is_reshaping(&self) -> bool {
        self.is_for_bare_tables && !self.filled.is_empty()
    }
}
