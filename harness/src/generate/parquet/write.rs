//! Writes a table's files.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use enumset::EnumSet;
use itertools::Itertools;
use parquet::basic::{Compression, LogicalType, Repetition, Type as Physical};
use parquet::column::writer::{ColumnCloseResult, ColumnWriter, get_column_writer};
use parquet::data_type::{ByteArray, FixedLenByteArray};
use parquet::file::properties::{WriterProperties, WriterVersion};
use parquet::file::statistics::Statistics;
use parquet::file::writer::{SerializedFileWriter, SerializedPageWriter, TrackedWrite};
use parquet::schema::types::{ColumnDescPtr, Type as Node, TypePtr};
use recount_engine::Value;

use super::kind::{BOUND_BYTES, Digits, Kind};
use super::layout::{File, Leaf, Place, Quirk, Sheet};
use super::statistics::{Nature, mistrusts_page_bounds, restate};

/// In the form that parquet-mr has to parse before it believes a text bound.
const CREATED_BY: &str = "recount version 1.0.0 (build 0)";

/// Where the values of one leaf come from.
struct Source {
    leaf: Leaf,
    values: Values,
}

enum Values {
    Column(usize),
    /// The struct's field, which has this in every row.
    Decoy(Value),
}

pub fn files(sheet: &Sheet, folder: &Path) -> Result<()> {
    for (index, file) in sheet.files.iter().enumerate() {
        let mut folder = folder.to_owned();
        for column in file.places.iter().positions(|place| *place == Place::Folder) {
            let row = file.rows().next().context("a folder has no value")?;
            folder.push(format!("{}={}", sheet.columns[column].name, row[column]));
        }
        fs::create_dir_all(&folder)?;
        fs::write(folder.join(format!("{index}.parquet")), encode(sheet, file)?)?;
    }
    Ok(())
}

fn encode(sheet: &Sheet, file: &File) -> Result<Vec<u8>> {
    let (nodes, sources): (Vec<_>, Vec<_>) = schema(sheet, file)?.into_iter().unzip();
    let root = Node::group_type_builder("schema").with_fields(nodes).build()?;
    let mut writer = SerializedFileWriter::new(Vec::new(), root.into(), properties(file.quirks))?;
    let leaves = writer.schema_descr().columns().to_vec();
    for rows in &file.groups {
        let mut group = writer.next_row_group()?;
        for (descriptor, source) in leaves.iter().zip(&sources) {
            let values = rows.iter().map(|row| match &source.values {
                Values::Column(column) => &row[*column],
                Values::Decoy(value) => value,
            });
            let leaf = Leaf { quirks: source.leaf.quirks | file.quirks, ..source.leaf };
            let (pages, closed) = chunk(descriptor, leaf, &values.collect_vec())?;
            group.append_column(&pages, closed)?;
        }
        group.close()?;
    }
    let mut bytes = writer.into_inner()?;
    restate_orders(&mut bytes, leaves.len(), file.quirks)?;
    Ok(bytes)
}

/// The top-level columns of a file, each of which has one leaf.
fn schema(sheet: &Sheet, file: &File) -> Result<Vec<(TypePtr, Source)>> {
    let mut columns = Vec::new();
    if let Some(shadowed) = sheet.shadowed {
        let (column, kind) = (&sheet.columns[shadowed], sheet.kind(shadowed));
        let kind = kind.context("a column is in no file")?;
        let leaf = Leaf { kind, required: true, quirks: EnumSet::empty() };
        let field = vec![node(&column.name, leaf)?];
        let group = Node::group_type_builder("s").with_repetition(Repetition::OPTIONAL);
        let decoy = kind.plain(column.ty).pop().into();
        let source = Source { leaf, values: Values::Decoy(decoy) };
        columns.push((group.with_fields(field).build()?.into(), source));
    }
    for (index, (column, place)) in sheet.columns.iter().zip(&file.places).enumerate() {
        if let Place::Leaf(leaf) = *place {
            columns
                .push((node(&column.name, leaf)?, Source { leaf, values: Values::Column(index) }));
        }
    }
    if file.quirks.contains(Quirk::ReversedColumns) {
        columns.reverse();
    }
    Ok(columns)
}

fn node(name: &str, leaf: Leaf) -> Result<TypePtr> {
    let typed =
        |physical, logical| Node::primitive_type_builder(name, physical).with_logical_type(logical);
    let integer = |is_wide| if is_wide { Physical::INT64 } else { Physical::INT32 };
    let builder = match leaf.kind {
        Kind::Boolean => typed(Physical::BOOLEAN, None),
        Kind::Integer { bits: bits @ (32 | 64), signed: true } => typed(integer(bits == 64), None),
        Kind::Integer { bits, signed } => {
            typed(integer(bits == 64), Some(LogicalType::integer(bits.cast_signed(), signed)))
        }
        Kind::Float => typed(Physical::FLOAT, None),
        Kind::Double => typed(Physical::DOUBLE, None),
        Kind::Date => typed(Physical::INT32, Some(LogicalType::Date)),
        Kind::Text | Kind::Numerals => typed(Physical::BYTE_ARRAY, Some(LogicalType::String)),
        Kind::Decimal { precision, scale, digits } => {
            let logical = Some(LogicalType::decimal(scale.into(), precision.into()));
            let builder = match digits {
                Digits::Integer => typed(integer(precision > 9), logical),
                Digits::Bytes => typed(Physical::BYTE_ARRAY, logical),
                Digits::FixedBytes => {
                    let (_, most) = leaf.kind.range().unwrap_or_default();
                    typed(Physical::FIXED_LEN_BYTE_ARRAY, logical).with_length(width(most) as i32)
                }
            };
            builder.with_precision(precision.into()).with_scale(scale.into())
        }
    };
    let repetition = if leaf.required { Repetition::REQUIRED } else { Repetition::OPTIONAL };
    Ok(builder.with_repetition(repetition).build()?.into())
}

/// The fewest bytes that hold a number in two's complement.
fn width(number: i128) -> usize {
    let bits = 128 - number.max(!number).leading_zeros() as usize;
    bits / 8 + 1
}

fn properties(quirks: EnumSet<Quirk>) -> Arc<WriterProperties> {
    let has = |quirk| quirks.contains(quirk);
    let bound_bytes = has(Quirk::TruncatedBounds).then_some(BOUND_BYTES);
    let mut builder = WriterProperties::builder()
        .set_created_by(CREATED_BY.to_owned())
        .set_statistics_enabled(Quirk::statistics(quirks))
        .set_statistics_truncate_length(bound_bytes)
        .set_column_index_truncate_length(bound_bytes)
        .set_offset_index_disabled(!has(Quirk::PageIndex))
        .set_dictionary_enabled(has(Quirk::Dictionary));
    if has(Quirk::PageIndex) {
        builder = builder.set_write_batch_size(2).set_data_page_row_count_limit(2);
    }
    if has(Quirk::BloomFilter) {
        builder = builder.set_bloom_filter_enabled(true).set_bloom_filter_max_ndv(16);
    }
    if has(Quirk::NewPages) {
        builder = builder.set_writer_version(WriterVersion::PARQUET_2_0);
    }
    if has(Quirk::Compressed) {
        builder = builder.set_compression(Compression::SNAPPY);
    }
    builder.build().into()
}

/// The pages of one column chunk, and what the footer is to say about them.
fn chunk(
    descriptor: &ColumnDescPtr,
    leaf: Leaf,
    values: &[&Value],
) -> Result<(Bytes, ColumnCloseResult)> {
    let mut sink = TrackedWrite::new(Vec::new());
    let pages = Box::new(SerializedPageWriter::new(&mut sink));
    let levels = values.iter().map(|value| i16::from(!value.is_null())).collect_vec();
    let levels = (descriptor.max_def_level() > 0).then_some(&levels[..]);
    let units = |value: &Value| match value {
        Value::Date(days) => (*days).into(),
        _ => leaf.kind.units(value).unwrap_or_default(),
    };
    let float = |value: &Value| if let Value::Double(x) = value { *x } else { 0.0 };
    let bytes = |value: &Value| match value {
        Value::Text(text) => ByteArray::from(&**text),
        _ => {
            let length = usize::try_from(descriptor.type_length()).unwrap_or(width(units(value)));
            units(value).to_be_bytes()[16 - length..].to_vec().into()
        }
    };
    macro_rules! write {
        ($writer:ident, $variant:ident, $nature:expr, $convert:expr) => {{
            let present = values.iter().copied().filter(|value| !value.is_null());
            let (values, nature) = (present.map($convert).collect_vec(), $nature);
            $writer.write_batch(&values, levels, None)?;
            let mut closed = $writer.close()?;
            if let Some(Statistics::$variant(written)) = closed.metadata.statistics() {
                let restated =
                    Statistics::$variant(restate(written, &values, &nature, leaf.quirks));
                closed.metadata =
                    closed.metadata.into_builder().set_statistics(restated).build()?;
            }
            closed.column_index.take_if(|_| mistrusts_page_bounds(&values, &nature, leaf.quirks));
            closed
        }};
    }
    use ColumnWriter::*;
    let is_text = matches!(leaf.kind, Kind::Text | Kind::Numerals);
    let closed = match get_column_writer(descriptor.clone(), properties(leaf.quirks), pages) {
        BoolColumnWriter(mut writer) => {
            write!(writer, Boolean, Nature::Integer, |v| *v == true.into())
        }
        Int32ColumnWriter(mut writer) => {
            write!(writer, Int32, Nature::Integer, |v| units(v) as i32)
        }
        Int64ColumnWriter(mut writer) => {
            write!(writer, Int64, Nature::Integer, |v| units(v) as i64)
        }
        FloatColumnWriter(mut writer) => {
            write!(writer, Float, Nature::Float([-0.0, 0.0]), |v| float(v) as f32)
        }
        DoubleColumnWriter(mut writer) => write!(writer, Double, Nature::Float([-0.0, 0.0]), float),
        ByteArrayColumnWriter(mut writer) => {
            write!(writer, ByteArray, Nature::Bytes { is_text }, bytes)
        }
        FixedLenByteArrayColumnWriter(mut writer) => {
            let fixed = |value| FixedLenByteArray::from(bytes(value));
            write!(writer, FixedLenByteArray, Nature::Bytes { is_text }, fixed)
        }
        Int96ColumnWriter(_) => unreachable!("no kind is stored as INT96"),
    };
    Ok((sink.into_inner()?.into(), closed))
}

/// The crate always ends a footer with its own column orders, which have floats in total order.
/// This puts those of the types in their place, or none.
pub fn restate_orders(file: &mut Vec<u8>, leaves: usize, quirks: EnumSet<Quirk>) -> Result<()> {
    // In Thrift's compact protocol: the next field is a list; a list of structs; a union that
    // has its first member; the end of a struct.
    const LIST_FIELD: u8 = 0x19;
    const STRUCTS: u8 = 0x0c;
    const TYPE_ORDER: [u8; 3] = [0x1c, 0, 0];
    const STOP: u8 = 0;
    if quirks.contains(Quirk::NanCounts) {
        return Ok(());
    }
    // From 15 on, the length follows in groups of seven bits.
    let mut head = vec![LIST_FIELD, (leaves.min(15) as u8) << 4 | STRUCTS];
    let rests = std::iter::successors(Some(leaves).filter(|all| *all >= 15), |rest| {
        Some(rest >> 7).filter(|rest| *rest > 0)
    });
    head.extend(rests.map(|rest| rest as u8 & 0x7f | u8::from(rest > 0x7f) << 7));
    let end = file.len() - 8;
    let start = end - head.len() - TYPE_ORDER.len() * leaves - 1;
    ensure!(file[start..].starts_with(&head), "the footer does not end in its column orders");
    let length = u32::from_le_bytes(file[end..end + 4].try_into()?) as usize;
    file.truncate(start);
    if !quirks.contains(Quirk::DeprecatedBounds) {
        file.extend(head.into_iter().chain(TYPE_ORDER.repeat(leaves)));
    }
    file.push(STOP);
    file.extend(((length + file.len() - end) as u32).to_le_bytes());
    file.extend(b"PAR1");
    Ok(())
}
