//! Reads the pages of one row group, with the parquet crate's decoders.

use std::cell::Cell;
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray};
use arrow::datatypes::{DataType, Field as ArrowField, TimeUnit};
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, RowGroups};
use parquet::arrow::{ProjectionMask, parquet_to_arrow_field_levels};
use parquet::basic::{LogicalType, Type as Physical};
use parquet::column::page::{PageIterator, PageReader};
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type as physical;
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::metadata::{FileMetaData, ParquetMetaData, RowGroupMetaData};
use parquet::schema::types::{ColumnDescPtr, SchemaDescriptor, Type as ParquetType};

use super::convert::widen;
use super::fault::{self, Cause};
use super::file::DataFile;
use super::footer::Chunks;
use super::layout::{FileColumn, Stored};
use super::pages::read_pages;
use super::schema::Origin;
use crate::error::Result;
use crate::types::arrays::{Batch, array_of};
use crate::types::{Field, Type, Value};

/// Gives a column's next so many values, or fewer if its pages run out.
type ColumnReader = Box<dyn FnMut(usize) -> Result<ArrayRef, Cause> + Send>;

/// The batches of one row group. It holds the columns' compressed pages, and no open file.
pub struct RowGroupReader {
    file: Arc<DataFile>,
    columns: Vec<(Arc<str>, ColumnReader)>,
    rows_left: u64,
    bytes_read: u64,
}

impl RowGroupReader {
    pub(super) fn new<'a>(
        file: &Arc<DataFile>,
        group: usize,
        columns: impl Iterator<Item = (&'a Field, Origin<'a>)>,
    ) -> Result<Self> {
        let (layout, rows) = (&file.footer.layout, file.footer.groups[group].rows);
        let batch_rows = rows.min(Batch::ROWS as u64) as usize;
        let bytes = file.group_bytes(group)?;
        let mut chunks = Chunks::new(&bytes);
        let (mut handle, mut bytes_read) = (None, 0);
        let mut open = |field: &Field, origin| -> Result<ColumnReader, Cause> {
            let column: &FileColumn = match origin {
                Origin::Constant(value) => return Ok(constant(value, field.ty, batch_rows)),
                Origin::Mismatch(ty) => Err(format!("it is {ty} here but {} elsewhere", field.ty))?,
                Origin::Column(index) => &layout.columns[index],
            };
            if column.stored == Stored::Nested && !column.nullable {
                return Ok(constant(&Value::Nested, field.ty, batch_rows));
            }
            let handle = match &handle {
                Some(handle) => handle,
                None => handle.insert(file.reopen()?),
            };
            let (leaf, chunk) = (layout.schema.column(column.leaf), chunks.get(column.leaf)?);
            bytes_read += chunk.pages.end - chunk.pages.start;
            let pages = read_pages(handle, &leaf, &chunk, rows)?;
            match column.stored {
                Stored::Nested => Ok(nested(leaf, pages)),
                stored => flat(&leaf, pages, stored, field.ty, batch_rows),
            }
        };
        let columns = columns.map(|(field, origin)| {
            let reader = in_column(file, &field.name, || open(field, origin))?;
            Ok((field.name.clone(), reader))
        });
        let columns = columns.collect::<Result<_>>()?;
        Ok(RowGroupReader { file: file.clone(), columns, rows_left: rows, bytes_read })
    }

    /// The size of the pages that were read.
    pub fn bytes_read(&self) -> u64 {
        self.bytes_read
    }
}

impl Iterator for RowGroupReader {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Result<Batch>> {
        let rows = self.rows_left.min(Batch::ROWS as u64) as usize;
        if rows == 0 {
            return None;
        }
        let read = |(name, column): &mut (Arc<str>, ColumnReader)| {
            in_column(&self.file, name, || match column(rows)? {
                array if array.len() == rows => Ok(array),
                _ => Err("its pages do not have the rows that the footer counts".into()),
            })
        };
        let arrays: Result<_> = self.columns.iter_mut().map(read).collect();
        self.rows_left = if arrays.is_ok() { self.rows_left - rows as u64 } else { 0 };
        Some(arrays.map(|arrays| Batch { arrays, rows }))
    }
}

fn in_column<T>(file: &DataFile, name: &str, read: impl FnOnce() -> Result<T, Cause>) -> Result<T> {
    fault::contain(read).map_err(|cause| fault::at(&file.path, format!("column {name}: {cause}")))
}

fn constant(value: &Value, ty: Type, batch_rows: usize) -> ColumnReader {
    let array = array_of(ty, std::iter::repeat_n(value, batch_rows));
    Box::new(move |rows| Ok(array.slice(0, rows)))
}

/// Reads a flat column. The crate is shown its physical type alone, so that one place gives
/// meaning to both values and bounds. Text keeps its mark, for the crate to check its UTF-8.
fn flat(
    leaf: &ColumnDescPtr,
    pages: Box<dyn PageReader>,
    stored: Stored,
    ty: Type,
    batch_rows: usize,
) -> Result<ColumnReader, Cause> {
    let bare = ParquetType::primitive_type_builder(leaf.name(), leaf.physical_type())
        .with_repetition(leaf.self_type().get_basic_info().repetition())
        .with_length(leaf.type_length())
        .with_logical_type((stored == Stored::Text).then_some(LogicalType::String))
        .build()?;
    let root =
        ParquetType::group_type_builder("schema").with_fields(vec![Arc::new(bare)]).build()?;
    let schema = Arc::new(SchemaDescriptor::new(Arc::new(root)));
    let wanted = match leaf.physical_type() {
        Physical::BYTE_ARRAY if stored == Stored::Text => Some(DataType::Utf8View),
        Physical::BYTE_ARRAY => Some(DataType::BinaryView),
        Physical::INT96 => Some(DataType::Timestamp(TimeUnit::Microsecond, None)),
        _ => None,
    };
    let hint = wanted.map(|wanted| vec![ArrowField::new(leaf.name(), wanted, true)].into());
    let levels = parquet_to_arrow_field_levels(&schema, ProjectionMask::all(), hint.as_ref())?;
    let metadata = ParquetMetaData::new(FileMetaData::new(1, 0, None, None, schema, None), vec![]);
    let chunk = OneChunk { pages: Cell::new(Some(pages)), metadata };
    let mut reader =
        ParquetRecordBatchReader::try_new_with_row_groups(&levels, &chunk, batch_rows, None)?;
    Ok(Box::new(move |_| {
        let batch = reader.next().ok_or("its pages end early")??;
        widen(stored.array(batch.column(0).clone())?, stored.ty(), ty)
    }))
}

/// One column chunk, in the form in which the crate's Arrow reader takes its input.
struct OneChunk {
    pages: Cell<Option<Box<dyn PageReader>>>,
    metadata: ParquetMetaData,
}

struct OnePageReader(Option<Box<dyn PageReader>>);

impl RowGroups for OneChunk {
    fn num_rows(&self) -> usize {
        0 // Asked only for a reader of no columns.
    }

    fn column_chunks(&self, _: usize) -> ParquetResult<Box<dyn PageIterator>> {
        Ok(Box::new(OnePageReader(self.pages.take())))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        Box::new(std::iter::empty())
    }

    fn metadata(&self) -> &ParquetMetaData {
        &self.metadata
    }
}

impl Iterator for OnePageReader {
    type Item = Result<Box<dyn PageReader>, ParquetError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.take().map(Ok)
    }
}

impl PageIterator for OnePageReader {}

/// Reads which rows of an optional nested column are NULL, from the levels of one of its leaves.
fn nested(leaf: ColumnDescPtr, pages: Box<dyn PageReader>) -> ColumnReader {
    let typed = match leaf.physical_type() {
        Physical::BOOLEAN => validity::<physical::BoolType>,
        Physical::INT32 => validity::<physical::Int32Type>,
        Physical::INT64 => validity::<physical::Int64Type>,
        Physical::INT96 => validity::<physical::Int96Type>,
        Physical::FLOAT => validity::<physical::FloatType>,
        Physical::DOUBLE => validity::<physical::DoubleType>,
        Physical::BYTE_ARRAY => validity::<physical::ByteArrayType>,
        Physical::FIXED_LEN_BYTE_ARRAY => validity::<physical::FixedLenByteArrayType>,
    };
    typed(leaf, pages)
}

fn validity<T: physical::DataType>(
    leaf: ColumnDescPtr,
    pages: Box<dyn PageReader>,
) -> ColumnReader {
    let mut reader = ColumnReaderImpl::<T>::new(leaf, pages);
    Box::new(move |rows| {
        let (mut definitions, mut repetitions) = (Vec::new(), Vec::new());
        reader.read_records(
            rows,
            Some(&mut definitions),
            Some(&mut repetitions),
            &mut Vec::new(),
        )?;
        // A row starts at repetition level 0, and is NULL at definition level 0.
        repetitions.resize(definitions.len(), 0);
        let starts = definitions.iter().zip(repetitions).filter(|(_, repetition)| *repetition == 0);
        let present = starts.map(|(definition, _)| (*definition > 0).then_some(true));
        Ok(Arc::new(present.collect::<BooleanArray>()))
    })
}
