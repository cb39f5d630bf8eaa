//! Writes keys as words.

use std::borrow::Cow;
use std::hash::BuildHasher;

use arrow::array::{Array, ArrayRef, AsArray, GenericByteViewArray};
use arrow::datatypes::*;
use foldhash::fast::FixedState;
use hashbrown::HashTable;

use crate::exec::batch::canonical;
use crate::types::Type;
use crate::types::arrays::Batch;
use crate::types::packed::in_order;

/// The longest text that an Arrow view holds in itself.
const INLINE_BYTES: u32 = 12;

/// The words that a value takes.
pub fn width(ty: Type) -> usize {
    match ty {
        Type::Text | Type::Binary | Type::Decimal { precision: 19.., .. } => 2,
        Type::Array(_) | Type::Struct(_) => 2,
        _ => 1,
    }
}

/// The words that a key takes: a bit for each NULL, and then the values.
pub fn row_width(types: &[Type]) -> usize {
    types.len().div_ceil(64) + types.iter().copied().map(width).sum::<usize>()
}

/// The values of a type that takes one word. Those of NULLs mean nothing.
pub fn words_of(array: &ArrayRef, ty: Type) -> Cow<'_, [i64]> {
    fn same<T: ArrowPrimitiveType<Native = i64>>(array: &ArrayRef) -> Cow<'_, [i64]> {
        Cow::Borrowed(array.as_primitive::<T>().values())
    }
    fn mapped<T: ArrowPrimitiveType>(
        array: &ArrayRef,
        word: impl Fn(T::Native) -> i64,
    ) -> Cow<'_, [i64]> {
        array.as_primitive::<T>().values().iter().map(|value| word(*value)).collect()
    }
    match ty {
        Type::Integer => same::<Int64Type>(array),
        Type::Time => same::<Time64NanosecondType>(array),
        Type::Timestamp => same::<TimestampMicrosecondType>(array),
        Type::TimestampNanos => same::<TimestampNanosecondType>(array),
        Type::Interval => same::<DurationMicrosecondType>(array),
        Type::Date => mapped::<Date32Type>(array, i64::from),
        Type::Decimal { .. } => mapped::<Decimal128Type>(array, |mantissa| mantissa as i64),
        Type::Double => {
            mapped::<Float64Type>(array, |value| in_order(canonical(value).to_bits() as i64))
        }
        Type::Null | Type::Boolean | Type::Nested => {
            array.as_boolean().values().iter().map(i64::from).collect()
        }
        Type::Text | Type::Binary | Type::Array(_) | Type::Struct(_) => {
            unreachable!("{ty} takes two words")
        }
    }
}

/// The keys, row after row. `long` gives the word that stands for a text too long for two.
pub fn encode(keys: &Batch, types: &[Type], mut long: impl FnMut(&[u8]) -> u64) -> Vec<u64> {
    let stride = row_width(types);
    let mut words = vec![0; keys.rows * stride];
    let mut at = types.len().div_ceil(64);
    for (column, (array, ty)) in keys.arrays.iter().zip(types).enumerate() {
        let end = at + width(*ty);
        let slots = words.chunks_exact_mut(stride).map(|row| &mut row[at..end]);
        match ty {
            Type::Text => write_views(array.as_string_view(), slots, &mut long),
            Type::Binary | Type::Array(_) | Type::Struct(_) => {
                write_views(array.as_binary_view(), slots, &mut long)
            }
            Type::Decimal { .. } if width(*ty) == 2 => {
                for (slot, value) in slots.zip(array.as_primitive::<Decimal128Type>().values()) {
                    slot.copy_from_slice(&[*value as u64, (*value >> 64) as u64]);
                }
            }
            _ => slots.zip(&*words_of(array, *ty)).for_each(|(slot, word)| slot[0] = *word as u64),
        }
        if let Some(valid) = array.nulls() {
            for row in (!valid.inner()).set_indices() {
                let row = &mut words[row * stride..];
                row[column / 64] |= 1 << (column % 64);
                row[at..end].fill(0);
            }
        }
        at = end;
    }
    words
}

/// A view's first word is the length and a prefix. A short text is whole in the view, zero-padded.
fn write_views<'a, T: ByteViewType>(
    array: &GenericByteViewArray<T>,
    slots: impl Iterator<Item = &'a mut [u64]>,
    long: &mut impl FnMut(&[u8]) -> u64,
) {
    // Rows that come of a join or a dictionary often share a text, and then have the same view.
    let mut recent = [(0u128, 0u64); 64];
    for (row, (slot, view)) in slots.zip(array.views()).enumerate() {
        slot.copy_from_slice(&[*view as u64, (*view >> 64) as u64]);
        if *view as u32 > INLINE_BYTES && array.is_valid(row) {
            let known = &mut recent[(slot[1].wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 58) as usize];
            if known.0 != *view {
                *known = (*view, long(array.value(row).as_ref()));
            }
            slot[1] = known.1;
        }
    }
}

/// The distinct long texts among some keys, each known by its offset.
#[derive(Default)]
pub struct Texts {
    bytes: Vec<u8>,
    /// Where each starts and ends.
    spans: HashTable<(usize, usize)>,
}

impl Texts {
    pub fn bytes(&self) -> usize {
        self.bytes.capacity() + self.spans.allocation_size()
    }

    pub fn insert(&mut self, text: &[u8]) -> u64 {
        let Texts { bytes, spans } = self;
        let entry =
            spans.entry(hash(text), |at| &bytes[at.0..at.1] == text, |at| hash(&bytes[at.0..at.1]));
        let span = entry.or_insert_with(|| {
            bytes.extend_from_slice(text);
            (bytes.len() - text.len(), bytes.len())
        });
        span.get().0 as u64
    }

    /// The text's offset, or one that no text has.
    pub fn find(&self, text: &[u8]) -> u64 {
        let span = self.spans.find(hash(text), |at| &self.bytes[at.0..at.1] == text);
        span.map_or(u64::MAX, |span| span.0 as u64)
    }
}

fn hash(text: &[u8]) -> u64 {
    FixedState::default().hash_one(text)
}
