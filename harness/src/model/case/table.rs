//! A case's tables, and the SQL that creates them.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;
use recount_engine::{Type, Value};
use sqlparser::ast::{ColumnOptionDef, IndexColumn, TableConstraint};

use super::{Recipe, Storage};
use crate::support::Dice;

/// Keeps each INSERT of a user's large table within every engine's limits.
const ROWS_PER_INSERT: usize = 500;

#[derive(Clone, Debug)]
pub(crate) struct Table {
    pub name: String,
    pub columns: Vec<Column>,
    /// Those that stand after the columns.
    pub constraints: Vec<Constraint>,
    pub rows: Vec<Vec<Value>>,
    /// The rows that come before those, if they are too many to list.
    pub recipe: Option<Recipe>,
    /// How the rows are laid out, if the target is to read them from Parquet files.
    pub files: Option<Arc<dyn ParquetFiles>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Column {
    pub name: String,
    pub ty: Type,
    /// The type as CREATE TABLE spells it.
    pub declared: String,
    pub constraints: Vec<Constraint>,
}

/// A key lists its columns, unless it stands at its only one.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Constraint {
    PrimaryKey(Vec<String>),
    Unique(Vec<String>),
    NotNull,
    /// Anything else that may follow a column, such as a default, as SQL.
    Other(String),
}

impl fmt::Display for Constraint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (words, columns) = match self {
            Self::PrimaryKey(columns) => ("PRIMARY KEY", &columns[..]),
            Self::Unique(columns) => ("UNIQUE", &columns[..]),
            Self::NotNull => ("NOT NULL", &[][..]),
            Self::Other(sql) => (sql.as_str(), &[][..]),
        };
        match columns {
            [] => f.write_str(words),
            _ => write!(f, "{words} ({})", columns.join(", ")),
        }
    }
}

impl Constraint {
    pub fn of_column(option: &ColumnOptionDef) -> Self {
        let known = [Self::PrimaryKey(Vec::new()), Self::Unique(Vec::new()), Self::NotNull];
        Self::spelt_as(option, known)
    }

    pub fn of_table(constraint: &TableConstraint) -> Self {
        let names = |keys: &[IndexColumn]| keys.iter().map(ToString::to_string).collect();
        let known = match constraint {
            TableConstraint::PrimaryKey(key) => Some(Self::PrimaryKey(names(&key.columns))),
            TableConstraint::Unique(key) => Some(Self::Unique(names(&key.columns))),
            _ => None,
        };
        Self::spelt_as(constraint, known)
    }

    /// A name or an option makes it another constraint than the plain ones.
    fn spelt_as(written: &impl ToString, known: impl IntoIterator<Item = Self>) -> Self {
        let sql = written.to_string();
        known.into_iter().find(|known| known.to_string() == sql).unwrap_or(Self::Other(sql))
    }
}

/// The layout of a table's rows in Parquet files. Its `Debug` text is part of a finding's id.
pub(crate) trait ParquetFiles: fmt::Debug + Send + Sync {
    /// Writes the table's rows into an empty folder.
    fn write(&self, folder: &Path) -> Result<()>;

    /// Where the files lie, if they were cut from a user's. Their types may be none of a table's.
    fn location(&self) -> Option<&Path> {
        None
    }

    /// How many rows the files hold that are too many for [`Table::rows`].
    fn unlisted_rows(&self) -> usize {
        0
    }

    /// Tables with fewer rows, columns or oddities of layout, the boldest step first.
    fn simpler(&self) -> Vec<Table>;

    /// A table with the same oddities of layout, and a row more or a value changed.
    fn varied(&self, dice: &mut Dice) -> Table;

    /// How complicated the layout is. A shrinking step has to lower this or the table's size.
    fn weight(&self) -> usize;

    /// What is notable about the files. A run counts these, and groups findings by them.
    fn traits(&self) -> Vec<&'static str>;

    /// Whether the files differ in their columns, which not every engine allows.
    fn mixes_schemas(&self) -> bool;
}

impl Column {
    pub fn new(name: &str, ty: Type) -> Self {
        let declared = match ty {
            Type::Double => "DOUBLE PRECISION".to_owned(),
            _ => ty.to_string(),
        };
        Self { name: name.to_owned(), ty, declared, constraints: Vec::new() }
    }

    pub fn is_key(&self) -> bool {
        self.constraints
            .iter()
            .any(|c| matches!(c, Constraint::PrimaryKey(_) | Constraint::Unique(_)))
    }

    pub fn allows_null(&self) -> bool {
        !self
            .constraints
            .iter()
            .any(|c| matches!(c, Constraint::PrimaryKey(_) | Constraint::NotNull))
    }
}

impl fmt::Display for Column {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.name, self.declared)?;
        self.constraints.iter().try_for_each(|constraint| write!(f, " {constraint}"))
    }
}

impl Table {
    pub fn new(name: &str, columns: Vec<Column>, rows: Vec<Vec<Value>>) -> Self {
        let (name, constraints) = (name.to_owned(), Vec::new());
        Self { name, columns, constraints, rows, recipe: None, files: None }
    }

    pub fn row_count(&self) -> usize {
        self.rows.len() + self.unlisted_rows() + self.recipe.as_ref().map_or(0, Recipe::rows)
    }

    pub fn drop_column(&mut self, index: usize) {
        self.columns.remove(index);
        self.rows.iter_mut().for_each(|row| drop(row.remove(index)));
        self.recipe.iter_mut().for_each(|recipe| _ = recipe.patterns.remove(index));
    }

    pub fn location(&self) -> Option<&Path> {
        self.files.as_ref()?.location()
    }

    pub fn unlisted_rows(&self) -> usize {
        self.files.as_ref().map_or(0, |files| files.unlisted_rows())
    }

    pub fn sql(&self, storage: Storage) -> Vec<String> {
        let name = &self.name;
        let location = match storage {
            Storage::Folder(folder) => self.files.as_ref().map(|_| format!("{folder}/{name}")),
            Storage::Oracle => self.location().map(|folder| folder.display().to_string()),
            Storage::Memory => None,
        };
        if let Some(location) = location {
            let location = literal(&location.into());
            return vec![format!(
                "CREATE EXTERNAL TABLE {name} STORED AS PARQUET LOCATION {location}"
            )];
        }
        let columns = self.columns.iter().map(Column::to_string);
        let definition =
            columns.chain(self.constraints.iter().map(Constraint::to_string)).join(", ");
        let row = |row: &Vec<Value>| format!("({})", row.iter().map(literal).join(", "));
        let inserts = self
            .rows
            .chunks(ROWS_PER_INSERT)
            .map(|rows| format!("INSERT INTO {name} VALUES {}", rows.iter().map(row).format(", ")));
        let made =
            self.recipe.iter().map(|it| format!("INSERT INTO {name} {}", it.query(&self.columns)));
        let create = format!("CREATE TABLE {name} ({definition})");
        [create].into_iter().chain(made).chain(inserts).collect()
    }
}

/// A value as an INSERT spells it. A date is a plain string, which SQLite can read too.
pub(crate) fn literal(value: &Value) -> String {
    match value {
        Value::Null | Value::Integer(_) | Value::Decimal(_) => value.to_string(),
        Value::Boolean(true) => "TRUE".to_owned(),
        Value::Boolean(false) => "FALSE".to_owned(),
        Value::Double(x) if has_no_literal(*x) => format!("CAST('{value}' AS DOUBLE PRECISION)"),
        Value::Double(_) => value.to_string(),
        _ => format!("'{}'", value.to_string().replace('\'', "''")),
    }
}

/// NaN, the infinities and the negative zero.
pub(crate) fn has_no_literal(x: f64) -> bool {
    !x.is_finite() || (x == 0.0 && x.is_sign_negative())
}
