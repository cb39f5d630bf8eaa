//! Table definitions: the only SQL that an adapter translates.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use recount_engine::internals;
use sqlparser::ast::{
    ColumnOption, CreateTable, DataType, ExactNumberInfo, FileFormat, Ident, Statement,
};

/// `CREATE EXTERNAL TABLE name STORED AS PARQUET LOCATION 'location'`.
#[derive(Clone)]
pub(crate) struct ParquetTable {
    /// As written in SQL, with its quotes if it has any.
    pub name: String,
    /// A file, a folder or a glob.
    pub location: PathBuf,
}

impl ParquetTable {
    pub(crate) fn new(name: &str, location: &Path) -> Self {
        let plain = !name.starts_with(|c: char| c.is_ascii_digit())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let name = if plain { Ident::new(name) } else { Ident::with_quote('"', name) };
        Self { name: name.to_string(), location: location.to_owned() }
    }

    /// The table that a statement declares, with its location made absolute.
    pub(super) fn declared_by(sql: &str, base_dir: &Path) -> Option<Self> {
        with_definition(sql, |table| {
            let parquet = table.external && table.file_format == Some(FileFormat::PARQUET);
            let location = table.location.filter(|_| parquet && table.columns.is_empty())?;
            Some(Self {
                name: table.name.to_string(),
                location: std::path::absolute(base_dir.join(location)).ok()?,
            })
        })
    }

    pub(crate) fn to_sql(&self) -> String {
        let location = self.location.to_string_lossy().replace('\'', "''");
        format!("CREATE EXTERNAL TABLE {} STORED AS PARQUET LOCATION '{location}'", self.name)
    }
}

/// PostgreSQL knows `DOUBLE` only as `DOUBLE PRECISION`.
pub(super) fn for_postgres(sql: &str) -> Cow<'_, str> {
    let translated = with_definition(sql, |mut table| {
        let mut changed = false;
        for column in &mut table.columns {
            if let DataType::Double(_) = column.data_type {
                column.data_type = DataType::DoublePrecision;
                changed = true;
            }
        }
        changed.then(|| table.to_string())
    });
    translated.map_or(sql.into(), Cow::Owned)
}

/// Spark has other names for two types and no keys, and its third release needs a format.
pub(super) fn for_spark(sql: &str) -> Cow<'_, str> {
    let translated = with_definition(sql, |mut table| {
        if table.external {
            return None;
        }
        table.constraints.clear();
        for column in &mut table.columns {
            column.options.retain(|given| matches!(given.option, ColumnOption::Default(_)));
            match column.data_type {
                DataType::Text | DataType::Varchar(None) => {
                    column.data_type = DataType::String(None);
                }
                DataType::DoublePrecision => {
                    column.data_type = DataType::Double(ExactNumberInfo::None);
                }
                _ => {}
            }
        }
        Some(match table.query.take() {
            Some(query) => format!("CREATE TABLE {} USING parquet AS {query}", table.name),
            None => format!("{table} USING parquet"),
        })
    });
    translated.map_or(sql.into(), Cow::Owned)
}

/// Applies `read` if the statement is a `CREATE TABLE` that we can parse.
fn with_definition<T: Send>(
    sql: &str,
    read: impl FnOnce(CreateTable) -> Option<T> + Send,
) -> Option<T> {
    let mut code =
        sql.lines().map(str::trim_start).filter(|line| !line.is_empty() && !line.starts_with("--"));
    if !code.next()?.get(..6)?.eq_ignore_ascii_case("CREATE") {
        return None;
    }
    internals::with_stack_for(sql, || match internals::parse(sql) {
        Ok(Statement::CreateTable(table)) => read(table),
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_types_and_keys_are_translated() {
        let sql = "CREATE TABLE t (text TEXT PRIMARY KEY, d DOUBLE NOT NULL)";
        assert_eq!(for_spark(sql), "CREATE TABLE t (text STRING, d DOUBLE) USING parquet");
        assert_eq!(for_postgres(sql), sql.replace("DOUBLE", "DOUBLE PRECISION"));
        assert_eq!(for_postgres("select  cast(1 as double)"), "select  cast(1 as double)");
    }

    #[test]
    fn a_location_stays_text() {
        let sql = ParquetTable::new("my table", Path::new("it's here")).to_sql();
        let table = ParquetTable::declared_by(&sql, Path::new("/data")).unwrap();
        assert_eq!(table.name, "\"my table\"");
        assert_eq!(table.location, Path::new("/data/it's here"));
    }
}
