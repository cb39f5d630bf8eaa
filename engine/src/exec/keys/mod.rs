//! Numbers the distinct keys of rows, for joins, groups, partitions and set operations.
//!
//! A key is first written as a fixed number of 64-bit words, equal exactly when the keys are not
//! distinct, so that the tables need not know about types.

mod buckets;
mod encode;
mod word_table;

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::FixedState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use smallvec::SmallVec;

pub use buckets::Buckets;
pub use encode::{width, words_of};

use super::batch::NONE;
use super::budget::Reservation;
use crate::error::Result;
use crate::types::Type;
use crate::types::arrays::Batch;
use encode::{Texts, encode};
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
    Wide(WideTable),
}

struct WideTable {
    width: usize,
    /// The upper half of each key's hash, and its number.
    entries: HashTable<(u32, u32)>,
    /// The keys, in the order of their numbers.
    words: Vec<u64>,
    texts: Texts,
}

impl KeyTable {
    /// A table for keys of those types, through which about `traffic` rows will pass.
    pub fn new(types: impl IntoIterator<Item = Type>, traffic: usize) -> KeyTable {
        let types: SmallVec<[Type; 4]> = types.into_iter().collect();
        let index = match types[..] {
            [] => Index::Unit,
            [ty] if width(ty) == 1 => Index::Word(WordTable::new(traffic), NONE),
            _ => Index::Wide(WideTable {
                width: encode::row_width(&types),
                entries: HashTable::new(),
                words: Vec::new(),
                texts: Texts::default(),
            }),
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
            Index::Wide(table) => {
                table.entries.allocation_size() + 8 * table.words.capacity() + table.texts.bytes()
            }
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
            Index::Wide(WideTable { width, entries, words, texts }) => {
                let rows = encode(keys, &self.types, |text| texts.insert(text));
                let number = |key: &[u64]| {
                    let tag = tag(key);
                    let same = |entry: &(u32, u32)| entry.0 == tag && is_at(words, entry.1, key);
                    match entries.entry(spread(tag), same, |entry| spread(entry.0)) {
                        Entry::Occupied(entry) => entry.get().1,
                        Entry::Vacant(entry) => {
                            words.extend_from_slice(key);
                            entry.insert((tag, next(&mut self.len))).get().1
                        }
                    }
                };
                rows.chunks_exact(*width).map(number).collect()
            }
        }
    }

    /// [`KeyTable::insert`] for a batch of any length, charging the table's growth to `memory`.
    pub fn insert_all(&mut self, keys: &Batch, memory: &mut Reservation) -> Result<Vec<u32>> {
        const STEP: usize = 8 * Batch::ROWS;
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
            Index::Wide(WideTable { width, entries, words, texts }) => {
                let rows = encode(keys, &self.types, |text| texts.find(text));
                let number = |key: &[u64]| {
                    let tag = tag(key);
                    let same = |entry: &(u32, u32)| entry.0 == tag && is_at(words, entry.1, key);
                    entries.find(spread(tag), same).map_or(NONE, |entry| entry.1)
                };
                rows.chunks_exact(*width).map(number).collect()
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

fn is_at(words: &[u64], number: u32, key: &[u64]) -> bool {
    words[number as usize * key.len()..].iter().zip(key).all(|(a, b)| a == b)
}

fn tag(key: &[u64]) -> u32 {
    let mut hasher = FixedState::default().build_hasher();
    key.iter().for_each(|word| hasher.write_u64(*word));
    (hasher.finish() >> 32) as u32
}

/// A hash from half of one, so that a table can grow without looking at the keys.
fn spread(tag: u32) -> u64 {
    u64::from(tag).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}
