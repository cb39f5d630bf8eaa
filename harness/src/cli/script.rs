//! The input of `sql` and `explain`.

use std::num::NonZero;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use recount_engine::{ScriptStatement, split_statements};

use super::Status;
use crate::engines::tables::ParquetTable;
use crate::support::files;

#[derive(clap::Args)]
pub struct ScriptArgs {
    /// A file of statements separated by `;` [default: stdin]
    file: Option<PathBuf>,

    /// The statements themselves
    #[arg(short, long, value_name = "SQL", conflicts_with = "file", allow_hyphen_values = true)]
    command: Option<String>,

    /// Read a Parquet file, folder or glob as a table (may be repeated)
    #[arg(long = "table", value_name = "NAME=PATH", value_parser = parse_table)]
    pub tables: Vec<ParquetTable>,
}

fn parse_table(text: &str) -> Result<ParquetTable, String> {
    match text.split_once('=') {
        Some((name, path)) if !name.is_empty() && !path.is_empty() => {
            Ok(ParquetTable::new(name, Path::new(path)))
        }
        _ => Err("expected NAME=PATH, as in sales=data/sales.parquet".to_owned()),
    }
}

impl ScriptArgs {
    fn file(&self) -> Option<&Path> {
        self.file.as_deref().filter(|path| *path != Path::new("-"))
    }

    /// The folder that the script's relative paths are taken from.
    pub fn folder(&self) -> &Path {
        self.file().map_or(Path::new("."), files::folder_of)
    }

    pub fn read(&self) -> Result<String> {
        match (&self.command, self.file()) {
            (Some(sql), _) => Ok(sql.clone()),
            (None, Some(path)) => files::read_text(path),
            (None, None) => files::read_text_from(std::io::stdin()).context("cannot read stdin"),
        }
    }

    /// Hands each statement to `run`, up to the first for which it returns the engine's error.
    pub fn for_each<E: std::fmt::Display>(
        &self,
        script: &str,
        mut run: impl FnMut(&ScriptStatement) -> Result<Result<(), E>>,
    ) -> Result<Status> {
        let file = self.file().map(|path| format!("{}: ", path.display())).unwrap_or_default();
        let statements = match split_statements(script) {
            Ok(statements) => statements,
            Err(error) => {
                super::print_error(format_args!("{file}{error}"));
                return Ok(Status::Failure);
            }
        };
        for statement in &statements {
            if let Err(error) = run(statement)? {
                let message = placed(&error.to_string(), statement, script);
                super::print_error(format_args!("{file}{message}"));
                return Ok(Status::Failure);
            }
        }
        Ok(Status::Success)
    }
}

/// An engine counts lines and columns from the statement, and a reader from the script.
fn placed(message: &str, statement: &ScriptStatement, script: &str) -> String {
    let place = message.rsplit_once(" at line ").and_then(|(cause, place)| {
        let (line, column) = place.split_once(", column ")?;
        Some((cause, line.parse::<NonZero<u32>>().ok()?.get(), column.parse::<u32>().ok()?))
    });
    match place {
        Some((cause, line, column)) => {
            let before = script[..statement.offset].chars().rev().take_while(|c| *c != '\n');
            let column = column as usize + if line == 1 { before.count() } else { 0 };
            format!("{cause} at line {}, column {column}", statement.line + line as usize - 1)
        }
        None if statement.offset == 0 => message.to_owned(),
        None => format!("in the statement at line {}: {message}", statement.line),
    }
}
