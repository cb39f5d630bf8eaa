//! A user's data where it lives, as statements that give an engine a copy.
//!
//! Each table that a script needs is read once into a temporary Parquet file. The source is closed
//! before any of the script runs.

mod copy;
mod csv;
mod database;
mod guess;
mod json;
mod names;
mod statements;

use std::path::Path;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use tempfile::TempDir;

use self::names::Names;
use self::statements::Definitions;
use crate::engines::EngineSpec;
use crate::engines::tables::ParquetTable;
use crate::support::{files, scratch};

#[derive(Clone, Copy)]
enum Format {
    Csv,
    Json,
}

impl Format {
    fn of(path: &Path) -> Option<Self> {
        match &*path.extension()?.to_string_lossy().to_lowercase() {
            _ if path.is_dir() => None,
            "csv" | "tsv" | "psv" | "tab" | "txt" => Some(Self::Csv),
            "json" | "jsonl" | "ndjson" => Some(Self::Json),
            _ => None,
        }
    }
}

/// Whether what `--table` names is no Parquet, and so has to be imported.
pub(crate) fn is_text(table: &ParquetTable) -> bool {
    Format::of(&table.location).is_some()
}

/// Where a script's tables come from, beside the script.
#[derive(Default)]
pub(crate) struct Sources<'a> {
    /// A file or a URL.
    pub database: Option<&'a str>,
    /// Those that are Parquet need no copy, and are passed over.
    pub tables: &'a [ParquetTable],
}

#[derive(Default)]
pub(crate) struct Imported {
    /// In the engine's dialect.
    pub statements: Vec<String>,
    /// The names of the tables and views, in lower case and without their schemas.
    pub relations: Vec<String>,
    /// The files that they read.
    _folder: Option<TempDir>,
}

impl Sources<'_> {
    /// Copies what the SQL needs. `tell` hears what the user should know of that.
    pub fn import<'s>(
        &self,
        statements: impl Iterator<Item = &'s str>,
        engine: &EngineSpec,
        tell: &dyn Fn(&str),
    ) -> Result<Imported> {
        let texts =
            self.tables.iter().filter_map(|table| Some((table, Format::of(&table.location)?)));
        let texts = texts.collect_vec();
        if texts.is_empty() && self.database.is_none() {
            return Ok(Imported::default());
        }
        let sql = &{ statements }.join("\n;\n");
        let (folder, names) = (scratch::folder()?, Names::in_sql(sql));
        let mut definitions = Definitions::new(engine, sql, folder.path());
        for (ParquetTable { name, location: path }, format) in texts {
            let copy = read(path, format, &definitions.next_file(), tell)
                .with_context(|| format!("cannot read the table {name} from {}", path.display()))?;
            definitions.add_table(name, &copy, None)?;
        }
        let mut relations = self
            .tables
            .iter()
            .map(|table| table.name.trim_matches('"').to_lowercase())
            .collect_vec();
        if let Some(source) = self.database {
            database::import(source, names, &mut relations, &mut definitions, tell)
                .context("cannot read --database")?;
        }
        Ok(Imported { statements: definitions.statements, relations, _folder: Some(folder) })
    }
}

fn read(path: &Path, format: Format, file: &Path, tell: &dyn Fn(&str)) -> Result<copy::Copy> {
    let text = files::read_text_from(std::fs::File::open(path)?)?;
    ensure!(!text.contains('\0'), "it is not text; save it as UTF-8");
    let tell = |note: &str| tell(&format!("{}: {note}", path.display()));
    match format {
        Format::Csv => csv::copy(&text, file, &tell),
        Format::Json => json::copy(&text, file, &tell),
    }
}
