//! Tables that are Parquet files or large, which each engine takes in its own way.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use recount_engine::footers;
use sqlparser::ast::{FileFormat, Ident};
use tempfile::TempDir;
use walkdir::WalkDir;

use super::spelling::with_definition;
use crate::model::case::{DATABASE_FILE, FileStatements};
use crate::support::scratch;

/// What the large profile knows of an engine. The probe keeps what the release takes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct AtSize {
    /// Settings that make a difference only on many rows, or that are to be drawn more often there.
    pub settings: &'static [&'static str],
    /// Those of its other settings under which many rows take too long, or do not fit.
    pub too_slow: &'static [&'static str],
    pub file: Option<FileStatements>,
}

impl AtSize {
    pub const UNKNOWN: Self = Self { settings: &[], too_slow: &[], file: None };
}

/// The statement with a file in that folder, which is made if need be, for [`DATABASE_FILE`].
pub(super) fn with_database_file<'s>(
    sql: &'s str,
    folder: &mut Option<TempDir>,
) -> std::io::Result<Cow<'s, str>> {
    let names_a_file =
        ["ATTACH ", "VACUUM INTO ", ".open ", "COPY "].iter().any(|it| sql.starts_with(it));
    if !names_a_file || !sql.contains(DATABASE_FILE) {
        return Ok(sql.into());
    }
    let folder = match folder {
        Some(folder) => folder,
        None => folder.insert(scratch::folder()?),
    };
    Ok(sql.replace(DATABASE_FILE, &quoted(&folder.path().join("recount.db"))).into())
}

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
    pub(crate) fn written_in(sql: &str) -> Option<Self> {
        with_definition(sql, |table| {
            let parquet = table.external && table.file_format == Some(FileFormat::PARQUET);
            let location = table.location.filter(|_| parquet && table.columns.is_empty())?;
            Some(Self { name: table.name.to_string(), location: location.into() })
        })
    }

    /// The same, with its location made absolute.
    pub(crate) fn declared_by(sql: &str, base_dir: &Path) -> Option<Self> {
        let Self { name, location } = Self::written_in(sql)?;
        Some(Self { name, location: std::path::absolute(base_dir.join(location)).ok()? })
    }

    /// Engines differ in which files a location stands for. Unless it leaves no room for that, it
    /// becomes a folder of links to just those that we read, which lasts as long as the result.
    pub(super) fn narrow_to_our_files(&mut self) -> std::io::Result<Option<TempDir>> {
        // What we cannot list is for the engine to read or refuse.
        let Ok(listing) = footers::parquet_files(&self.location) else { return Ok(None) };
        if is_plain(&self.location, listing.files.len()) {
            return Ok(None);
        }
        let links = scratch::folder()?;
        for (number, file) in listing.files.iter().enumerate() {
            let below = file.parent().and_then(|folder| folder.strip_prefix(&listing.root).ok());
            let keys = below.into_iter().flatten().filter(|name| is_key(name));
            let folder = links.path().join(keys.collect::<PathBuf>());
            std::fs::create_dir_all(&folder)?;
            std::os::unix::fs::symlink(file, folder.join(format!("{number:08}.parquet")))?;
        }
        self.location = links.path().to_owned();
        Ok(Some(links))
    }

    pub(crate) fn to_sql(&self) -> String {
        let location = quoted(&self.location);
        format!("CREATE EXTERNAL TABLE {} STORED AS PARQUET LOCATION {location}", self.name)
    }
}

pub(crate) fn is_key(name: &OsStr) -> bool {
    name.as_encoded_bytes().iter().skip(1).any(|byte| *byte == b'=')
}

/// Whether a location holds just that many `.parquet` files, in no folders but those of keys, and
/// has nothing in its own path that could be read as a key or a pattern.
fn is_plain(location: &Path, files: usize) -> bool {
    let mut found = 0;
    let is_ordinary = |entry: walkdir::Result<walkdir::DirEntry>| {
        let Ok(entry) = entry else { return false };
        let name = entry.file_name();
        if entry.file_type().is_dir() {
            return entry.depth() == 0 || is_key(name);
        }
        found += 1;
        let name = name.to_string_lossy();
        name.ends_with(".parquet") && !name.contains('=') && !name.starts_with(['_', '.'])
    };
    !location.to_string_lossy().contains(['=', '*', '?', '[', '{'])
        && WalkDir::new(location).follow_links(true).into_iter().all(is_ordinary)
        && found == files
}

pub(super) fn quoted(path: &Path) -> String {
    format!("'{}'", path.to_string_lossy().replace('\'', "''"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_engine_gets_the_files_that_we_read() {
        let dir = scratch::folder().unwrap();
        let write = |name: &str| {
            let path = dir.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, format!("PAR1 {name}")).unwrap();
        };
        let mut table = ParquetTable::new("t", dir.path());
        write("k=1/a.parquet");
        assert!(table.narrow_to_our_files().unwrap().is_none());
        write("sub/k=2/b");
        write("_temporary/c.parquet");
        let _links = table.narrow_to_our_files().unwrap();
        let read = |name| std::fs::read_to_string(table.location.join(name)).unwrap();
        assert_eq!(read("k=1/00000000.parquet"), "PAR1 k=1/a.parquet");
        assert_eq!(read("k=2/00000001.parquet"), "PAR1 sub/k=2/b");
        assert!(is_plain(&table.location, 2));
    }

    #[test]
    fn a_location_stays_text() {
        let sql = ParquetTable::new("my table", Path::new("it's here")).to_sql();
        let table = ParquetTable::declared_by(&sql, Path::new("/data")).unwrap();
        assert_eq!(table.name, "\"my table\"");
        assert_eq!(table.location, Path::new("/data/it's here"));
    }
}
