//! Tables of Parquet files.
//!
//! Opening a table lists its files, reads each footer once and merges the schemas. The statistics
//! stay undecoded until a query asks, and [`trust`] alone says what they prove.

mod convert;
mod cursor;
mod fault;
mod file;
mod footer;
mod hive;
mod hybrid;
mod layout;
mod listing;
mod pages;
mod scan;
mod schema;
mod table_formats;
mod thrift;
pub mod trust;
mod writers;

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

pub use self::cursor::{Cells, Chosen, ColumnCursor};
use self::file::{DataFile, Opener};
pub use self::layout::Stored;
pub use self::listing::{Listing, list as parquet_files};
pub use self::scan::RowGroup;
use self::schema::{Origin, Schema};
pub use self::trust::Trust;
use self::trust::{Claims, Facts, Reason};
use crate::doubt::Caveat;
use crate::error::Result;
use crate::types::Field;
use crate::types::arrays::Batch;

/// Fewer files or row groups than this are not worth handing to another thread.
pub const PARALLEL_FOOTERS: usize = 16;

/// The files at a location as they were at one moment. Cheap to clone.
#[derive(Clone)]
pub struct ParquetTable(Arc<Snapshot>);

struct Snapshot {
    location: PathBuf,
    files: Vec<Arc<DataFile>>,
    schema: Schema,
    rows: u64,
}

/// A row group that has rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RowGroupId {
    file: usize,
    index: usize,
}

impl ParquetTable {
    /// Opens a file, a folder or a glob.
    pub fn open(location: &Path) -> Result<ParquetTable> {
        Self::load(location, listing::list(location)?, &[])
    }

    /// The table as it is now. Only the footers of new and changed files are read.
    pub fn reopen(&self) -> Result<ParquetTable> {
        let Snapshot { location, files, .. } = &*self.0;
        let list = || listing::list(location);
        let is_unchanged = |file: &Arc<DataFile>| file.is_unchanged();
        let (listing, are_unchanged) = match files.len() {
            ..=PARALLEL_FOOTERS => (list(), files.iter().all(is_unchanged)),
            _ => rayon::join(list, || files.par_iter().all(is_unchanged)),
        };
        let (listing, paths) = (listing?, files.iter().map(|file| file.path.as_os_str()));
        if are_unchanged && paths.eq(listing.files.iter().map(|path| path.as_os_str())) {
            return Ok(self.clone());
        }
        Self::load(location, listing, files)
    }

    fn load(location: &Path, listing: Listing, known: &[Arc<DataFile>]) -> Result<ParquetTable> {
        let known: HashMap<_, _> = known.iter().map(|file| (file.path.as_os_str(), file)).collect();
        let opener = Opener::default();
        let open = |path: &PathBuf| match known.get(path.as_os_str()) {
            Some(&file) if file.is_unchanged() => Ok(file.clone()),
            _ => opener.open(path).map(Arc::new),
        };
        // Collected in two steps so that, of several bad files, the first is always the one named.
        let files: Vec<_> =
            listing.files.par_iter().with_min_len(PARALLEL_FOOTERS).map(open).collect();
        let files: Vec<_> = files.into_iter().collect::<Result<_>>()?;
        let mut rows = 0i64;
        for file in &files {
            for group in &file.footer.groups {
                let total = rows.checked_add_unsigned(group.rows);
                rows = total.ok_or_else(|| fault::at(&file.path, "it claims too many rows"))?;
            }
        }
        let schema = Schema::merge(&listing.root, &files);
        let location = location.to_owned();
        Ok(ParquetTable(Arc::new(Snapshot { location, files, schema, rows: rows as u64 })))
    }

    /// The columns of all the files, and then those of `key=value` folders.
    pub fn fields(&self) -> Vec<Field> {
        self.0.schema.fields.clone()
    }

    pub fn caveats(&self) -> Vec<Option<Caveat>> {
        self.0.schema.caveats.clone()
    }

    /// The rows of all row groups. A file's own total can be wrong, and is never read.
    pub fn rows(&self) -> u64 {
        self.0.rows
    }

    pub fn file_count(&self) -> usize {
        self.0.files.len()
    }

    /// The size of all the footers, in bytes.
    pub fn footer_bytes(&self) -> u64 {
        self.0.files.iter().map(|file| file.footer_bytes()).sum()
    }

    /// The row groups in order, without the empty ones.
    pub fn row_groups(&self) -> impl Iterator<Item = RowGroupId> {
        self.0.files.iter().enumerate().flat_map(|(file, data)| {
            (0..data.footer.groups.len()).map(move |index| RowGroupId { file, index })
        })
    }

    pub fn rows_in(&self, group: RowGroupId) -> u64 {
        self.0.files[group.file].footer.groups[group.index].rows
    }

    pub fn row_group(&self, id: RowGroupId) -> Result<RowGroup<'_>> {
        let (file, schema) = (&self.0.files[id.file], &self.0.schema);
        let bytes = file.group_bytes(id.index)?;
        Ok(RowGroup { file, schema, id, bytes, handle: None, bytes_read: 0 })
    }

    /// Reads the columns at those positions from every row group, using no statistic.
    pub fn read_all(&self, positions: &[usize]) -> Result<Vec<Batch>> {
        let mut batches = Vec::new();
        for group in self.row_groups() {
            for batch in self.row_group(group)?.batches(positions)? {
                batches.push(batch?);
            }
        }
        Ok(batches)
    }

    /// What is proved about the columns at those positions in one row group, in the table's types.
    pub fn facts(
        &self,
        group: RowGroupId,
        positions: &[usize],
        trust: Trust,
    ) -> Result<Vec<Facts>> {
        if positions.is_empty() {
            return Ok(Vec::new());
        }
        let (file, rows) = (&self.0.files[group.file], self.rows_in(group));
        let layout = &file.footer.layout;
        let bytes = file.group_bytes(group.index)?;
        let mut chunks = footer::Chunks::new(&bytes);
        let facts = |&position: &usize| {
            let column = match self.0.schema.origin(group.file, position) {
                Origin::Constant(value) => return Ok(Facts::constant(value, rows)),
                Origin::Mismatch(_) => return Ok(Facts::unknown(Reason::OtherType)),
                Origin::Column(index) => &layout.columns[index],
            };
            let leaf = (trust.witness)(&layout.schema, column.leaf);
            let chunk = chunks.get(leaf).map_err(|cause| fault::at(&file.path, cause))?;
            let claims = Claims {
                rows,
                stored: column.stored,
                nullable: column.nullable,
                leaf: &layout.schema.columns()[leaf],
                order: file.footer.order(leaf),
                writer: &file.footer.writer,
                statistics: chunk.statistics,
            };
            Ok((trust.facts)(claims).widened(self.0.schema.fields[position].ty))
        };
        positions.iter().map(facts).collect()
    }
}

impl fmt::Debug for ParquetTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ParquetTable").field(&self.0.location).finish()
    }
}
