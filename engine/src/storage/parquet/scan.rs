//! Reads the pages of one row group, with the parquet crate's decoders.

use std::borrow::Cow;
use std::cell::Cell;
use std::fs::File;
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, new_empty_array};
use arrow::datatypes::{DataType, Field as ArrowField, TimeUnit};
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, RowGroups};
use parquet::arrow::{ProjectionMask, parquet_to_arrow_field_levels, parquet_to_arrow_schema};
use parquet::basic::{Encoding, LogicalType, Repetition, Type as Physical};
use parquet::column::page::{Page, PageIterator, PageReader};
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type as physical;
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::metadata::{FileMetaData, ParquetMetaData, RowGroupMetaData};
use parquet::schema::types::{ColumnDescPtr, SchemaDescriptor, Type as ParquetType};

use super::RowGroupId;
use super::convert::widen;
use super::cursor::ColumnCursor;
use super::fault::{self, Cause};
use super::file::DataFile;
use super::footer::Chunks;
use super::layout::Stored;
use super::pages::{Listed, read_pages};
use super::schema::{Origin, Schema};
use crate::error::Result;
use crate::types::arrays::{Batch, array_of};
use crate::types::{Field, Type, Value};

/// Gives a column's next so many values, or fewer if its pages run out.
pub type ColumnReader = Box<dyn FnMut(usize) -> Result<ArrayRef, Cause> + Send>;

/// Opens the columns of one row group.
pub struct RowGroup<'a> {
    pub(super) file: &'a Arc<DataFile>,
    pub(super) schema: &'a Schema,
    pub(super) id: RowGroupId,
    pub(super) bytes: Cow<'a, [u8]>,
    pub(super) handle: Option<Arc<File>>,
    /// The size of the column chunks that were opened.
    pub bytes_read: u64,
}

/// A column of a row group, before any of it is decoded.
pub enum Opened {
    Flat(Flat, Box<dyn PageReader>),
    Other(ColumnReader),
}

impl RowGroup<'_> {
    fn rows(&self) -> usize {
        self.file.footer.groups[self.id.index].rows as usize
    }

    /// The column at that position in the table.
    pub fn cursor(&mut self, position: usize) -> Result<ColumnCursor> {
        let (name, opened) = (self.schema.fields[position].name.clone(), self.open(position)?);
        Ok(ColumnCursor::new(self.file.clone(), name, opened, self.rows()))
    }

    /// All rows of the columns at those positions, decoded by the crate alone.
    pub fn batches(mut self, positions: &[usize]) -> Result<RowGroupReader> {
        let (file, rows) = (self.file.clone(), self.rows());
        let column = |&position: &usize| {
            let name = self.schema.fields[position].name.clone();
            let reader: ColumnReader = match self.open(position)? {
                Opened::Other(reader) => reader,
                Opened::Flat(flat, pages) => {
                    let start = || flat.stored_values(pages, rows.min(Batch::ROWS));
                    let mut stored = in_column(&file, &name, start)?;
                    Box::new(move |rows| flat.converted(stored(rows)?))
                }
            };
            Ok((name, reader))
        };
        let columns = positions.iter().map(column).collect::<Result<_>>()?;
        Ok(RowGroupReader { file, columns, rows_left: rows as u64 })
    }

    fn open(&mut self, position: usize) -> Result<Opened> {
        let (file, Field { name, ty, .. }) = (self.file, &self.schema.fields[position]);
        let (layout, rows, ty) = (&file.footer.layout, self.rows(), *ty);
        let constant = |value| Ok(Opened::Other(constant(value, ty, rows.min(Batch::ROWS))));
        in_column(file, name, || {
            let column = match self.schema.origin(self.id.file, position) {
                Origin::Constant(value) => return constant(value),
                Origin::Mismatch(own) => Err(format!("it is {own} here but {ty} elsewhere"))?,
                Origin::Column(index) => &layout.columns[index],
            };
            if column.stored == Stored::Nested && !column.nullable {
                return constant(&Value::Nested);
            }
            let handle = match &self.handle {
                Some(handle) => handle,
                None => self.handle.insert(Arc::new(file.reopen()?)),
            };
            let leaf = layout.schema.column(column.leaf);
            let chunk = Chunks::new(&self.bytes).get(column.leaf)?;
            self.bytes_read += chunk.pages.end - chunk.pages.start;
            let pages = read_pages(handle, &leaf, &chunk, rows)?;
            Ok(match column.stored {
                Stored::Nested => Opened::Other(nested(leaf, pages)),
                stored => Opened::Flat(Flat { leaf, stored, ty }, pages),
            })
        })
    }
}

/// The batches of one row group.
pub struct RowGroupReader {
    file: Arc<DataFile>,
    columns: Vec<(Arc<str>, ColumnReader)>,
    rows_left: u64,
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

pub fn in_column<T>(
    file: &DataFile,
    name: &str,
    read: impl FnOnce() -> Result<T, Cause>,
) -> Result<T> {
    fault::contain(read).map_err(|cause| fault::at(&file.path, format!("column {name}: {cause}")))
}

fn constant(value: &Value, ty: Type, batch_rows: usize) -> ColumnReader {
    let array = array_of(ty, std::iter::repeat_n(value, batch_rows));
    Box::new(move |rows| Ok(array.slice(0, rows)))
}

/// A flat column. The crate is shown its physical type alone, so that one place gives meaning to
/// both values and bounds. Text keeps its mark, for the crate to check its UTF-8.
pub struct Flat {
    pub leaf: ColumnDescPtr,
    stored: Stored,
    ty: Type,
}

impl Flat {
    pub fn converted(&self, array: ArrayRef) -> Result<ArrayRef, Cause> {
        widen(self.stored.array(array)?, self.stored.ty(), self.ty)
    }

    pub fn stored_values(
        &self,
        pages: Box<dyn PageReader>,
        batch_rows: usize,
    ) -> Result<ColumnReader, Cause> {
        self.reader(self.leaf.self_type().get_basic_info().repetition(), pages, batch_rows)
    }

    /// The values in a dictionary, which are written as those of a plain page without NULLs are.
    pub fn entries(&self, dictionary: &Page) -> Result<ArrayRef, Cause> {
        let count = dictionary.num_values() as usize;
        if count == 0 {
            let nothing = match self.wanted() {
                Some(wanted) => wanted,
                None => parquet_to_arrow_schema(&*self.bare(Repetition::REQUIRED)?, None)?
                    .field(0)
                    .data_type()
                    .clone(),
            };
            return Ok(new_empty_array(&nothing));
        }
        let page = Page::DataPage {
            buf: dictionary.buffer().clone(),
            num_values: dictionary.num_values(),
            encoding: Encoding::PLAIN,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        };
        self.reader(Repetition::REQUIRED, Box::new(Listed([page].into())), count)?(count)
    }

    fn bare(&self, repetition: Repetition) -> Result<Arc<SchemaDescriptor>, Cause> {
        let bare = ParquetType::primitive_type_builder(self.leaf.name(), self.leaf.physical_type())
            .with_repetition(repetition)
            .with_length(self.leaf.type_length())
            .with_logical_type((self.stored == Stored::Text).then_some(LogicalType::String))
            .build()?;
        let root =
            ParquetType::group_type_builder("schema").with_fields(vec![Arc::new(bare)]).build()?;
        Ok(Arc::new(SchemaDescriptor::new(Arc::new(root))))
    }

    /// The Arrow type to ask for, unless the crate's own choice will do.
    fn wanted(&self) -> Option<DataType> {
        match self.leaf.physical_type() {
            Physical::BYTE_ARRAY if self.stored == Stored::Text => Some(DataType::Utf8View),
            Physical::BYTE_ARRAY => Some(DataType::BinaryView),
            Physical::INT96 => Some(DataType::Timestamp(TimeUnit::Microsecond, None)),
            _ => None,
        }
    }

    fn reader(
        &self,
        repetition: Repetition,
        pages: Box<dyn PageReader>,
        batch_rows: usize,
    ) -> Result<ColumnReader, Cause> {
        let schema = self.bare(repetition)?;
        let field = |wanted| vec![ArrowField::new(self.leaf.name(), wanted, true)].into();
        let hint = self.wanted().map(field);
        let levels = parquet_to_arrow_field_levels(&schema, ProjectionMask::all(), hint.as_ref())?;
        let file = FileMetaData::new(1, 0, None, None, schema, None);
        let metadata = ParquetMetaData::new(file, vec![]);
        let chunk = OneChunk { pages: Cell::new(Some(pages)), metadata };
        let mut reader =
            ParquetRecordBatchReader::try_new_with_row_groups(&levels, &chunk, batch_rows, None)?;
        Ok(Box::new(move |_| Ok(reader.next().ok_or("its pages end early")??.column(0).clone())))
    }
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
