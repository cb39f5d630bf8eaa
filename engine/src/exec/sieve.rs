//! A join's keys, passed down to the scans of its other input, which drop the rows that cannot
//! find a partner.
//!
//! A sieve may let any row through, and nobody has to apply it: the join still tests what comes.
//! So it must reach only rows that decide nothing for other keys, and it passes no operator that
//! can raise an error, which would see a part of a group, or lose the row that it fails on.

use std::borrow::Cow;
use std::hash::BuildHasher;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::Decimal128Type;
use foldhash::fast::FixedState;

use super::keys::{width, words_of};
use super::stream::{Rows, through};
use crate::plan::Column;
use crate::types::arrays::Batch;
use crate::types::{Type, Value};

/// Sieves, each with the column that it is for.
pub type Sieves = [(Column, Arc<Sieve>)];

/// A set that holds at least some keys.
pub struct Sieve {
    ty: Type,
    /// A bit for each word from the least on if it `is_exact`, and else for each hash.
    bits: Vec<u64>,
    is_exact: bool,
    least: i64,
    most: i64,
    has_null: bool,
}

impl Sieve {
    /// A sieve for about `rows` rows. NULL is among the keys only if it `matches_null`.
    pub fn new(keys: &ArrayRef, ty: Type, matches_null: bool, rows: f64) -> Sieve {
        let mut words = words(keys, ty);
        if let Some(valid) = keys.nulls() {
            words = valid.valid_indices().map(|row| words[row]).collect();
        }
        let widen = |(least, most): (i64, i64), word: &i64| (least.min(*word), most.max(*word));
        let (least, most) = words.iter().fold((i64::MAX, i64::MIN), widen);
        let affordable = 64 * (words.len() as u64 + 1) + (8.0 * rows).min(1e7) as u64;
        let is_exact = most.abs_diff(least) < affordable;
        let length = match is_exact {
            true => most.abs_diff(least) as usize / 64 + 1,
            false => (words.len() / 4).next_power_of_two(),
        };
        let has_null = matches_null && keys.null_count() > 0;
        let mut sieve = Sieve { ty, bits: vec![0; length], is_exact, least, most, has_null };
        for word in &*words {
            let bit = sieve.bit(*word);
            sieve.bits[bit / 64] |= 1 << (bit % 64);
        }
        sieve
    }

    #[inline]
    fn bit(&self, word: i64) -> usize {
        if self.is_exact {
            return word.wrapping_sub(self.least) as usize;
        }
        let mixed = (word ^ word >> 32).cast_unsigned().wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (mixed >> 32) as usize & (64 * self.bits.len() - 1)
    }

    /// The values that may be among the keys.
    pub fn select(&self, values: &ArrayRef) -> BooleanBuffer {
        let words = &*words(values, self.ty);
        let found = BooleanBuffer::collect_bool(words.len(), |row| {
            let bit = self.bit(words[row]);
            self.bits[(bit / 64).min(self.bits.len() - 1)] >> (bit % 64) & 1 == 1
                && bit / 64 < self.bits.len()
        });
        match values.nulls() {
            Some(valid) if self.has_null => &found | &!valid.inner(),
            Some(valid) => &found & valid.inner(),
            None => found,
        }
    }

    /// Roughly the share of the values between two bounds that pass. Zero is certain.
    pub fn share(&self, low: Option<&Value>, high: Option<&Value>) -> f64 {
        let word = |bound: Option<&Value>| match *bound? {
            Value::Integer(word) | Value::Timestamp(word) => Some(word),
            Value::Date(day) => Some(day.into()),
            _ => None,
        };
        let (Some(low), Some(high), false) = (word(low), word(high), self.has_null) else {
            return 1.0;
        };
        let (first, last) = (low.max(self.least), high.min(self.most));
        let passing = match first <= last {
            false => 0.0,
            true if self.is_exact => {
                let (first, last) = (self.bit(first), self.bit(last));
                let ones = |word: u64| u64::from(word.count_ones());
                let whole: u64 = self.bits[first / 64..=last / 64].iter().copied().map(ones).sum();
                let before = ones(self.bits[first / 64] & ((1 << (first % 64)) - 1));
                (whole - before - ones(self.bits[last / 64] >> (last % 64) >> 1)) as f64
            }
            true => 4.0 * self.bits.len() as f64,
        };
        (passing / (high.abs_diff(low) as f64 + 1.0)).min(1.0)
    }
}

/// A word for each value, the same for values that are equal.
fn words(array: &ArrayRef, ty: Type) -> Cow<'_, [i64]> {
    let hash = |bytes: &[u8]| FixedState::default().hash_one(bytes) as i64;
    match ty {
        _ if width(ty) == 1 => words_of(array, ty),
        Type::Text => array.as_string_view().bytes_iter().map(hash).collect(),
        Type::Decimal { .. } => {
            let mantissas = array.as_primitive::<Decimal128Type>().values();
            mantissas.iter().map(|mantissa| *mantissa as i64).collect()
        }
        _ => array.as_binary_view().bytes_iter().map(hash).collect(),
    }
}

/// The sieves for an input, given the column there that each output column is a copy of, if any.
pub fn passed_on(
    sieves: &Sieves,
    source: impl Fn(Column) -> Option<Column>,
) -> Vec<(Column, Arc<Sieve>)> {
    sieves.iter().filter_map(|(column, sieve)| Some((source(*column)?, sieve.clone()))).collect()
}

/// The sieves for some columns.
pub fn among(sieves: &Sieves, columns: &[Column]) -> Vec<(Column, Arc<Sieve>)> {
    passed_on(sieves, |column| columns.contains(&column).then_some(column))
}

/// Applies sieves to rows in memory, wherever that drops enough of them to pay for the copy.
pub fn sifted<'a>(rows: Rows<'a>, layout: &[Column], sieves: &Sieves) -> Rows<'a> {
    let place = |(column, sieve): &(Column, Arc<Sieve>)| {
        Some((layout.iter().position(|own| own == column)?, sieve.clone()))
    };
    let (placed, size): (Vec<_>, _) = (sieves.iter().filter_map(place).collect(), rows.size());
    if placed.is_empty() || rows.is_known_empty() {
        return rows;
    }
    through(rows, size, move |mut batch: Batch| {
        for (position, sieve) in &placed {
            let keep = sieve.select(&batch.arrays[*position]);
            if keep.count_set_bits() <= batch.rows * 3 / 4 {
                batch = batch.filter(&keep)?;
            }
        }
        Ok(batch)
    })
}
