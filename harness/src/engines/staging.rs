//! Rows that wait in a Parquet file for a table of the engine's own.
//!
//! They are a Parquet table and one [`transfer`]. An engine that reads no Parquet is sent `INSERT`s
//! in their place.

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use arrow::array::{Array, RecordBatch};
use arrow::datatypes::{DataType, Field};
use arrow::util::display::{ArrayFormatter, FormatOptions};
use itertools::Itertools;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use recount_engine::footers;
use regex::Regex;

use super::tables::ParquetTable;
use super::{Answer, Engine, EngineSpec, Failure};

const PREFIX: &str = "recount_rows_";
const ROWS_IN_A_STATEMENT: usize = 1000;
/// Marks a column whose texts are constants of SQL, since its values are of several types.
pub const LITERALS: &str = "recount.literals";

pub fn name(number: usize) -> String {
    format!("{PREFIX}{number}")
}

pub fn transfer(staged: &str, table: &str) -> String {
    format!("INSERT INTO {table} SELECT * FROM {staged}")
}

pub fn holds_literals(column: &Field) -> bool {
    column.metadata().contains_key(LITERALS)
}

/// The staged files of one database, on an engine that reads no Parquet.
#[derive(Default)]
pub(super) struct Staged(HashMap<String, PathBuf>);

impl Staged {
    /// Returns whether the table is a staged one.
    pub fn declare(&mut self, table: &ParquetTable) -> bool {
        let is_staged = table.name.starts_with(PREFIX);
        self.0.extend(is_staged.then(|| (table.name.clone(), table.location.clone())));
        is_staged
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `None` if the statement names no staged table as we do.
    pub fn run(
        &self,
        sql: &str,
        engine: &mut dyn Engine,
        spec: &EngineSpec,
    ) -> Option<Result<Answer, Failure>> {
        static OURS: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?s)^(?:INSERT INTO (.+) SELECT \* FROM|DROP TABLE(?: IF EXISTS)?) (\w+)$")
                .expect("the pattern is valid")
        });
        let found = (!self.0.is_empty()).then(|| OURS.captures(sql))??;
        let location = self.0.get(&found[2])?;
        let mut send = |table: &str| {
            // Once the rows have been cut, it is a folder.
            for file in footers::parquet_files(location).map_err(Failure::refused)?.files {
                for insert in inserts(&file, table, spec).map_err(Failure::refused)? {
                    engine.run(&insert.map_err(Failure::refused)?)?;
                }
            }
            // Its plans would otherwise be those for an empty table.
            if spec.name() == "postgres" {
                engine.run(&format!("ANALYZE {table}"))?;
            }
            Ok(())
        };
        Some(found.get(1).map_or(Ok(()), |table| send(table.as_str())).map(|()| Answer::default()))
    }
}

/// The statements that put a file's rows into a table.
pub fn inserts(
    file: &Path,
    table: &str,
    spec: &EngineSpec,
) -> Result<impl Iterator<Item = Result<String>>> {
    let batches = ParquetRecordBatchReaderBuilder::try_new(File::open(file)?)?;
    let batches = batches.with_batch_size(ROWS_IN_A_STATEMENT).build()?;
    Ok(batches
        .map(move |batch| Ok(format!("INSERT INTO {table} VALUES {}", values(&batch?, spec)?))))
}

fn values(batch: &RecordBatch, spec: &EngineSpec) -> Result<String> {
    let options = FormatOptions::new().with_timestamp_format(Some("%Y-%m-%d %H:%M:%S%.f"));
    let columns = batch.columns().iter().zip(batch.schema_ref().fields()).map(|(values, field)| {
        let texts = ArrayFormatter::try_new(values, &options)?;
        let cell = |row| match values.is_null(row) {
            true => Ok("NULL".to_owned()),
            false => Ok(literal(texts.value(row).try_to_string()?, field, spec)),
        };
        (0..values.len()).map(cell).collect::<Result<Vec<_>>>()
    });
    let columns: Vec<_> = columns.try_collect()?;
    let row = |row: usize| format!("({})", columns.iter().map(|cells| &cells[row]).format(", "));
    Ok((0..batch.num_rows()).map(row).join(", "))
}

fn literal(text: String, column: &Field, spec: &EngineSpec) -> String {
    match (column.data_type(), spec.name()) {
        _ if holds_literals(column) => text,
        (ty, _) if ty.is_floating() => match &*text {
            "inf" | "-inf" if spec.is_sqlite() => text.replace("inf", "9e999"),
            "inf" | "-inf" | "NaN" => format!("'{}'", text.replace("inf", "Infinity")),
            // Without an exponent it would go by way of a decimal.
            _ if !text.contains('e') => text + "e0",
            _ => text,
        },
        (ty, _) if ty.is_numeric() || *ty == DataType::Boolean => text,
        (DataType::Binary, "duckdb") => format!("UNHEX('{text}')"),
        (DataType::Binary, "postgres") => format!("'\\x{text}'"),
        (DataType::Binary, _) => format!("X'{text}'"),
        (DataType::Date32, "spark") => format!("DATE '{text}'"),
        (DataType::Timestamp(..), "spark") => format!("TIMESTAMP '{text}'"),
        _ if spec.has_backslash_escapes() => {
            format!("'{}'", text.replace('\\', "\\\\").replace('\'', "\\'"))
        }
        _ => format!("'{}'", text.replace('\'', "''")),
    }
}
