//! Tables that are Parquet files, which each engine declares in its own way.

use std::path::{Path, PathBuf};

use sqlparser::ast::{FileFormat, Ident};

use super::spelling::with_definition;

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

    /// The table that a statement declares, with its location as it is written.
    pub(super) fn written_in(sql: &str) -> Option<Self> {
        with_definition(sql, |table| {
            let parquet = table.external && table.file_format == Some(FileFormat::PARQUET);
            let location = table.location.filter(|_| parquet && table.columns.is_empty())?;
            Some(Self { name: table.name.to_string(), location: location.into() })
        })
    }

    /// The same, with its location made absolute.
    pub(super) fn declared_by(sql: &str, base_dir: &Path) -> Option<Self> {
        let Self { name, location } = Self::written_in(sql)?;
        Some(Self { name, location: std::path::absolute(base_dir.join(location)).ok()? })
    }

    pub(crate) fn to_sql(&self) -> String {
        let location = quoted(&self.location);
        format!("CREATE EXTERNAL TABLE {} STORED AS PARQUET LOCATION {location}", self.name)
    }
}

pub(super) fn quoted(path: &Path) -> String {
    format!("'{}'", path.to_string_lossy().replace('\'', "''"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_location_stays_text() {
        let sql = ParquetTable::new("my table", Path::new("it's here")).to_sql();
        let table = ParquetTable::declared_by(&sql, Path::new("/data")).unwrap();
        assert_eq!(table.name, "\"my table\"");
        assert_eq!(table.location, Path::new("/data/it's here"));
    }
}
