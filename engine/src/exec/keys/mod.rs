//! Numbers the distinct keys of rows, for joins, groups, partitions and set operations.
//!
//! A key is first written as a fixed number of 64-bit words, equal exactly when the keys are not
//! distinct, so that the tables need not know about types.

mod buckets;
mod encode;
mod wide_table;
mod word_table;

use smallvec::SmallVec;

pub use buckets::Buckets;
pub use encode::{width, words_of};

use super::batch::NONE;
use super::budget::Reservation;
use crate::error::Result;
use crate::types::Type;
use crate::types::arrays::Batch;
use encode::{Texts, encode};
use wide_table::WideTable;
use word_table::WordTable;

/// Gives each distinct key a number, counting from 0 in the order of first appearance.
pub struct KeyTable {
    types: SmallVec<[Type; 4]>,
    index: Index,
    len: u32,
}

enum Index {
    /// No columns: all rows have one key.
    Unit,
    /// One column of one word, and the number of its NULL.
    Word(WordTable, u32),
    Wide(WideTable, Texts),
}

impl KeyTable {
    /// A table for keys of those types, through which about `traffic` rows will pass.
    pub fn new(types: impl IntoIterator<Item = Type>, traffic: usize) -> KeyTable {
        let types: SmallVec<[Type; 4]> = types.into_iter().collect();
        let index = match types[..] {
            [] => Index::Unit,
            [ty] if width(ty) == 1 => Index::Word(WordTable::new(traffic), NONE),
            _ => Index::Wide(WideTable::new(encode::row_width(&types)), Texts::default()),
        };
        KeyTable { types, index, len: 0 }
    }

    pub fn len(&self) -> usize {
        self.len as usize
    }

    pub fn bytes(&self) -> usize {
        match &self.index {
            Index::Unit => 0,
            Index::Word(table, _) => table.bytes(),
            Index::Wide(table, texts) => table.bytes() + texts.bytes(),
        }
    }

    /// The number of each row's key. New keys are added.
    pub fn insert(&mut self, keys: &Batch) -> Vec<u32> {
        match &mut self.index {
            Index::Unit => {
                self.len |= u32::from(keys.rows > 0);
                vec![0; keys.rows]
            }
            Index::Word(table, null) => {
                let array = &keys.arrays[0];
                table.insert(&words_of(array, self.types[0]), array.nulls(), null, &mut self.len)
            }
            Index::Wide(table, texts) => {
                table.insert(&encode(keys, &self.types, |text| texts.insert(text)), &mut self.len)
            }
        }
    }

    /// [`KeyTable::insert`] for a batch of any length, charging the table's growth to `memory`.
    pub fn insert_all(&mut self, keys: &Batch, memory: &mut Reservation) -> Result<Vec<u32>> {
        const STEP: usize = Batch::ROWS;
        if keys.rows <= STEP {
            let numbers = self.insert(keys);
            return memory.grow(self.bytes()).map(|()| numbers);
        }
        memory.grow(4 * keys.rows)?;
        let before = memory.bytes();
        let mut numbers = Vec::with_capacity(keys.rows);
        for start in (0..keys.rows).step_by(STEP) {
            numbers.extend(self.insert(&keys.slice(start, STEP.min(keys.rows - start))));
            memory.grow_to(before + self.bytes())?;
            // Keys that have hardly repeated so far are likely to go on so.
            if let Index::Wide(table, _) = &mut self.index
                && numbers.len() == 2 * STEP
                && self.len as usize > numbers.len() / 100 * 99
            {
                memory.grow_to(before + table.bytes_for(keys.rows))?;
                table.reserve(keys.rows);
            }
        }
        Ok(numbers)
    }

    /// The number of each row's key, or [`NONE`].
    pub fn find(&self, keys: &Batch) -> Vec<u32> {
        match &self.index {
            Index::Unit => vec![self.len.wrapping_sub(1); keys.rows],
            Index::Word(table, null) => {
                let array = &keys.arrays[0];
                let mut numbers = table.find(&words_of(array, self.types[0]));
                if let Some(valid) = array.nulls() {
                    (!valid.inner()).set_indices().for_each(|row| numbers[row] = *null);
                }
                numbers
            }
            Index::Wide(table, texts) => {
                table.find(&encode(keys, &self.types, |text| texts.find(text)))
            }
        }
    }
}

/// The rows at which each key from number `known` on first appears.
pub fn first_rows(numbers: &[u32], known: usize) -> Vec<u32> {
    let mut rows = Vec::new();
    for (row, number) in numbers.iter().enumerate() {
        if *number as usize == known + rows.len() {
            rows.push(row as u32);
        }
    }
    rows
}

fn next(len: &mut u32) -> u32 {
    *len += 1;
    *len - 1
}
