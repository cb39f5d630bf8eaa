//! A stretch of a table's rows. A change to a row copies no more than its chunk.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, BooleanBufferBuilder, GenericByteViewArray, Int64Array,
};
use arrow::compute::kernels::merge::merge;
use arrow::compute::{concat, filter, not};
use arrow::datatypes::ByteViewType;
use itertools::Itertools;

use super::RowId;
use crate::error::Result;
use crate::types::arrays::Batch;

/// Rows whose ids are less than [`Batch::ROWS`] apart.
#[derive(Debug)]
pub struct Chunk {
    pub batch: Batch,
    pub bytes: usize,
    first: RowId,
    /// For each row, in rising order, its id less `first`.
    offsets: Arc<[u16]>,
}

impl Chunk {
    /// Rows with the ids from `first` on.
    pub fn new(first: RowId, batch: Batch) -> Chunk {
        Chunk::kept(first, (0..batch.rows as u16).collect(), batch.arrays)
    }

    /// Rows that are only read, and so need neither ids nor compacting.
    pub fn borrowed(batch: Batch) -> Chunk {
        Chunk { batch, bytes: 0, first: 0, offsets: Arc::default() }
    }

    fn kept(first: RowId, offsets: Arc<[u16]>, mut arrays: Vec<ArrayRef>) -> Chunk {
        let bytes = size_of_val(&*offsets) + arrays.iter_mut().map(compact).sum::<usize>();
        Chunk { batch: Batch { arrays, rows: offsets.len() }, bytes, first, offsets }
    }

    pub fn id(&self, row: usize) -> RowId {
        self.first + RowId::from(self.offsets[row])
    }

    /// The id after the last row's.
    pub fn end(&self) -> RowId {
        self.id(self.batch.rows - 1) + 1
    }

    pub fn position(&self, id: RowId) -> usize {
        self.offsets.partition_point(|offset| self.first + RowId::from(*offset) < id)
    }

    pub fn with_ids(&self, rows: Range<usize>) -> Batch {
        let mut batch = slice(&self.batch, rows.clone());
        batch.arrays.push(Arc::new(Int64Array::from_iter_values(rows.map(|row| self.id(row)))));
        batch
    }

    pub fn is_worth_joining(&self, next: &Chunk) -> bool {
        self.batch.rows <= next.batch.rows && next.end() - self.first <= Batch::ROWS as RowId
    }

    pub fn joined(&self, next: &Chunk) -> Result<Chunk> {
        let pairs = self.batch.arrays.iter().zip(&next.batch.arrays);
        let arrays = pairs.map(|(own, more)| concat(&[own, more])).try_collect()?;
        let more = (0..next.batch.rows).map(|row| (next.id(row) - self.first) as u16);
        Ok(Chunk::kept(self.first, self.offsets.iter().copied().chain(more).collect(), arrays))
    }

    /// With the `assigned` columns of those rows taken from `new`.
    pub fn updated(&self, ids: &[RowId], assigned: &[usize], new: &Batch) -> Result<Chunk> {
        let others = self.all_but(ids);
        let (changed, mut arrays) = (not(&others)?, self.batch.arrays.clone());
        for &at in assigned {
            arrays[at] = merge(&changed, &new.arrays[at], &filter(&arrays[at], &others)?)?;
        }
        Ok(Chunk::kept(self.first, self.offsets.clone(), arrays))
    }

    pub fn without(&self, ids: &[RowId]) -> Result<Chunk> {
        let others = self.all_but(ids);
        let arrays = self.batch.arrays.iter().map(|array| filter(array, &others)).try_collect()?;
        let runs = others.values().set_slices().map(|(start, end)| &self.offsets[start..end]);
        Ok(Chunk::kept(self.first, runs.collect_vec().concat().into(), arrays))
    }

    fn all_but(&self, ids: &[RowId]) -> BooleanArray {
        let mut bits = BooleanBufferBuilder::new(self.batch.rows);
        bits.append_n(self.batch.rows, true);
        ids.iter().for_each(|id| bits.set_bit(self.position(*id), false));
        bits.finish().into()
    }
}

pub fn slice(batch: &Batch, rows: Range<usize>) -> Batch {
    let arrays = batch.arrays.iter().map(|array| array.slice(rows.start, rows.len())).collect();
    Batch { arrays, rows: rows.len() }
}

/// Readies an array to be kept, and says how many bytes it then takes.
fn compact(array: &mut ArrayRef) -> usize {
    const HEADER_BYTES: usize = 256;
    let (compacted, text_bytes) = match (array.as_string_view_opt(), array.as_binary_view_opt()) {
        (Some(texts), _) => compact_views(texts),
        (_, Some(bytes)) => compact_views(bytes),
        _ => (None, 0),
    };
    if let Some(compacted) = compacted {
        *array = compacted;
    }
    HEADER_BYTES + text_bytes + array.len() * array.data_type().primitive_width().unwrap_or(1)
}

/// Texts lie in blocks that a builder sets aside whole, that outlive the rows which used them, and
/// of which each change adds one. This copies them once the blocks are many or mostly unused.
fn compact_views<T: ByteViewType>(views: &GenericByteViewArray<T>) -> (Option<ArrayRef>, usize) {
    const MOST_BLOCKS: usize = 64;
    let (blocks, own) = (views.data_buffers(), views.len() * size_of::<u128>());
    if blocks.is_empty() {
        return (None, own);
    }
    let held: usize = blocks.iter().map(|block| block.capacity()).sum();
    let used = views.total_buffer_bytes_used();
    // Rows that share their texts would each get a copy.
    if held > 2 * used || blocks.len() > MOST_BLOCKS && used <= 2 * held {
        return (Some(Arc::new(views.gc())), own + used);
    }
    (None, own + held)
}
