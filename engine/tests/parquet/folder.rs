//! A temporary folder of Parquet files, and queries on it.

use std::fs;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array, Int64Array, RecordBatch, StringArray};
use itertools::Itertools;
use parquet::arrow::ArrowWriter;
use parquet::file::properties::{WriterProperties, WriterPropertiesBuilder};
use recount_engine::{Database, ExplainOptions, Result};

pub type Columns = Vec<(&'static str, ArrayRef)>;

pub fn integers<T: Into<Option<i64>>>(values: impl IntoIterator<Item = T>) -> ArrayRef {
    Arc::new(values.into_iter().map(Into::into).collect::<Int64Array>())
}

pub fn doubles(values: &[f64]) -> ArrayRef {
    Arc::new(Float64Array::from(values.to_vec()))
}

pub fn texts(values: &[&str]) -> ArrayRef {
    Arc::new(StringArray::from(values.to_vec()))
}

pub fn in_groups_of(rows: usize) -> WriterPropertiesBuilder {
    WriterProperties::builder().set_max_row_group_row_count(Some(rows))
}

pub fn encode(columns: Columns, properties: WriterPropertiesBuilder) -> Vec<u8> {
    let columns = columns.into_iter().map(|(name, array)| (name, array, true));
    let batch = RecordBatch::try_from_iter_with_nullable(columns).unwrap();
    let mut writer =
        ArrowWriter::try_new(vec![], batch.schema(), Some(properties.build())).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

/// Where a file's footer is.
pub fn footer(file: &[u8]) -> Range<usize> {
    let end = file.len() - 8;
    end - u32::from_le_bytes(file[end..end + 4].try_into().unwrap()) as usize..end
}

pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Folder {
        Folder(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn put(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn write(&self, name: &str, columns: Columns) {
        self.put(name, encode(columns, WriterProperties::builder()));
    }

    /// A database in which `t` is that location in the folder.
    pub fn open(&self, location: &str) -> Result<Database> {
        let mut database = Database::new();
        database.register_parquet("t", self.path(location))?;
        Ok(database)
    }

    pub fn try_rows(&self, sql: &str) -> Result<String> {
        rows(&mut self.open("")?, sql)
    }

    /// The rows, which have to be the same without the footer rules.
    #[track_caller]
    pub fn rows(&self, sql: &str) -> String {
        let scanned = rows(&mut scanning(self.open("").unwrap()), sql).unwrap();
        assert_eq!(self.try_rows(sql).unwrap(), scanned, "{sql}");
        scanned
    }

    /// The physical plan, with what its operators did.
    pub fn analyze(&self, sql: &str) -> String {
        let options = ExplainOptions::default().analyze(true);
        let plans = self.open("").unwrap().explain(sql, options).unwrap();
        plans.split_once("== Physical Plan ==").unwrap().1.to_owned()
    }
}

pub fn scanning(mut database: Database) -> Database {
    database.disable_rule("answer_from_footers").unwrap();
    database.disable_rule("skip_row_groups").unwrap();
    database
}

/// The sorted rows as `1 a; 2 b`.
pub fn rows(database: &mut Database, sql: &str) -> Result<String> {
    Ok(database.execute(sql)?.rows().sorted().map(|row| row.iter().join(" ")).join("; "))
}
