//! What operators do to arrays and batches.

use std::sync::Arc;

use arrow::array::*;
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::compute::{concat, take};
use arrow::datatypes::{ByteViewType, DataType, Float64Type};

use crate::error::Result;
use crate::plan::Column;
use crate::types::arrays::Batch;

/// Stands for no row, or no group.
pub const NONE: u32 = u32::MAX;

/// Row numbers to gather by. [`NONE`] gathers a NULL.
pub fn padded(rows: Vec<u32>) -> UInt32Array {
    let present = || BooleanBuffer::collect_bool(rows.len(), |at| rows[at] != NONE);
    let nulls = rows.contains(&NONE).then(|| NullBuffer::new(present()));
    UInt32Array::new(rows.into(), nulls)
}

pub fn gather(array: &dyn Array, rows: &UInt32Array) -> Result<ArrayRef> {
    if rows.null_count() == rows.len() {
        return Ok(new_null_array(array.data_type(), rows.len()));
    }
    Ok(take(array, rows, None)?)
}

/// The rows where a boolean array is true.
pub fn trues(array: &dyn Array) -> BooleanBuffer {
    let array = array.as_boolean();
    array.nulls().map_or_else(|| array.values().clone(), |valid| valid.inner() & array.values())
}

/// The double that stands for all those equal to it. The bits of these are in SQL's order.
pub fn canonical(value: f64) -> f64 {
    // Adding zero turns -0.0 into 0.0.
    if value.is_nan() { f64::NAN.abs() } else { value + 0.0 }
}

/// An array on which Arrow's comparisons are SQL's.
pub fn comparable(array: &ArrayRef) -> ArrayRef {
    match array.as_primitive_opt::<Float64Type>() {
        Some(doubles) => Arc::new(doubles.unary::<_, Float64Type>(canonical)),
        None => array.clone(),
    }
}

/// Readies an array to be kept, and says how many bytes it then takes.
pub fn retain(array: &mut ArrayRef) -> usize {
    const HEADER_BYTES: usize = 128;
    let text = match array.data_type() {
        DataType::Utf8View => release_unused(array.as_string_view().clone(), array),
        DataType::BinaryView => release_unused(array.as_binary_view().clone(), array),
        _ => 0,
    };
    HEADER_BYTES + text + array.len() * array.data_type().primitive_width().unwrap_or(1)
}

/// A few views can keep whole pages of a file alive. This copies their text if most is unused.
fn release_unused<T: ByteViewType>(views: GenericByteViewArray<T>, array: &mut ArrayRef) -> usize {
    let mut held: usize = views.data_buffers().iter().map(|buffer| buffer.len()).sum();
    if held > 0 {
        let used = views.total_buffer_bytes_used();
        if used < held / 2 {
            *array = Arc::new(views.gc());
            held = used;
        }
    }
    held + views.len() * size_of::<u128>()
}

impl Batch {
    pub(super) fn gather(&self, rows: Vec<u32>) -> Result<Batch> {
        let rows = UInt32Array::from(rows);
        let arrays = self.arrays.iter().map(|array| gather(array, &rows));
        Ok(Batch { arrays: arrays.collect::<Result<_>>()?, rows: rows.len() })
    }

    pub(super) fn filter(self, keep: &BooleanBuffer) -> Result<Batch> {
        match keep.count_set_bits() {
            rows if rows == self.rows => Ok(self),
            rows if rows == 0 || self.arrays.is_empty() => Ok(self.slice(0, rows)),
            rows => {
                let mut kept = Vec::with_capacity(rows);
                kept.extend(keep.set_indices_u32());
                self.gather(kept)
            }
        }
    }

    pub(super) fn slice(&self, start: usize, rows: usize) -> Batch {
        Batch { arrays: self.arrays.iter().map(|array| array.slice(start, rows)).collect(), rows }
    }

    pub(super) fn pick(&self, positions: &[usize]) -> Batch {
        self.select(positions.iter().copied())
    }

    /// All the rows of some batches that hold those columns.
    pub(super) fn concat(mut batches: Vec<Batch>, columns: &[Column]) -> Result<Batch> {
        if batches.len() <= 1 {
            let empty = || Batch::from_rows(columns.iter().map(|column| column.ty), &[]);
            return Ok(batches.pop().unwrap_or_else(empty));
        }
        // Column by column, so that only one is in memory twice.
        let mut arrays = Vec::with_capacity(columns.len());
        for _ in columns {
            let parts: Vec<_> = batches.iter_mut().filter_map(|batch| batch.arrays.pop()).collect();
            arrays.push(concat(&parts.iter().map(|part| &**part).collect::<Vec<_>>())?);
        }
        arrays.reverse();
        Ok(Batch { arrays, rows: batches.iter().map(|batch| batch.rows).sum() })
    }
}
