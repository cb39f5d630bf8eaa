//! Numbers keys of several words, by linear probing.
//!
//! A large table's time goes in waiting for memory. Unlike a general-purpose table, this one can
//! fetch the slots of many keys at once, and grows in one pass from front to back.

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::FixedState;

use super::next;
use crate::exec::batch::NONE;

/// How many keys' slots are fetched together.
const GROUP: usize = 128;

pub struct WideTable {
    width: usize,
    /// The keys, in the order of their numbers.
    words: Vec<u64>,
    /// Zero, or half of a key's hash above its number plus one. At most two thirds are taken.
    slots: Vec<u64>,
}

impl WideTable {
    pub fn new(width: usize) -> WideTable {
        WideTable { width, words: Vec::new(), slots: vec![0] }
    }

    pub fn bytes(&self) -> usize {
        8 * (self.words.capacity() + self.slots.len())
    }

    pub fn bytes_for(&self, keys: usize) -> usize {
        8 * (self.width * keys + slots_for(keys))
    }

    /// Makes room for that many keys in all.
    pub fn reserve(&mut self, keys: usize) {
        self.words.reserve((self.width * keys).saturating_sub(self.words.len()));
        if self.slots.len() >= slots_for(keys) {
            return;
        }
        let wider = vec![0; slots_for(keys).max(2 * self.slots.len())];
        for slot in std::mem::replace(&mut self.slots, wider).into_iter().filter(|slot| *slot != 0)
        {
            let free = self.probe((slot >> 32) as u32, |_| false);
            self.slots[free] = slot;
        }
    }

    /// The number of each key in `rows`. New ones are numbered from `len` on.
    pub fn insert(&mut self, rows: &[u64], len: &mut u32) -> Vec<u32> {
        let mut numbers = Vec::with_capacity(rows.len() / self.width);
        for group in rows.chunks(GROUP * self.width) {
            self.reserve(*len as usize + group.len() / self.width);
            for (key, tag) in group.chunks_exact(self.width).zip(self.fetch(group)) {
                let at = self.place_of(key, tag);
                if self.slots[at] == 0 {
                    self.words.extend_from_slice(key);
                    self.slots[at] = u64::from(tag) << 32 | u64::from(next(len) + 1);
                }
                numbers.push(number_in(self.slots[at]));
            }
        }
        numbers
    }

    /// The number of each key in `rows`, or [`NONE`].
    pub fn find(&self, rows: &[u64]) -> Vec<u32> {
        let mut numbers = Vec::with_capacity(rows.len() / self.width);
        for group in rows.chunks(GROUP * self.width) {
            let tags = self.fetch(group);
            let keys = || group.chunks_exact(self.width).zip(tags);
            // Going by the tags alone first lets the comparisons of keys overlap in time.
            let start = numbers.len();
            numbers.extend(keys().map(|(_, tag)| number_in(self.slots[self.probe(tag, |_| true)])));
            for ((key, tag), number) in keys().zip(&mut numbers[start..]) {
                if *number != NONE && !self.holds(*number, key) {
                    *number = number_in(self.slots[self.place_of(key, tag)]);
                }
            }
        }
        numbers
    }

    /// Hashes a group of keys, and draws their slots into the cache.
    fn fetch(&self, group: &[u64]) -> [u32; GROUP] {
        let mut tags = [0; GROUP];
        for (tag, key) in tags.iter_mut().zip(group.chunks_exact(self.width)) {
            let mut hasher = FixedState::default().build_hasher();
            key.iter().for_each(|word| hasher.write_u64(*word));
            *tag = (hasher.finish().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32;
        }
        std::hint::black_box(tags.iter().fold(0, |all, tag| all ^ self.slots[self.home(*tag)]));
        tags
    }

    /// Where the search for a tag starts. Tags keep their order in a table of any size.
    fn home(&self, tag: u32) -> usize {
        ((u128::from(tag) * self.slots.len() as u128) >> 32) as usize
    }

    /// The first slot that has the tag and an accepted number, or else the free one after them.
    fn probe(&self, tag: u32, accepts: impl Fn(u32) -> bool) -> usize {
        let mut at = self.home(tag);
        loop {
            let slot = self.slots[at];
            if slot == 0 || (slot >> 32) as u32 == tag && accepts(number_in(slot)) {
                return at;
            }
            at = if at + 1 == self.slots.len() { 0 } else { at + 1 };
        }
    }

    fn place_of(&self, key: &[u64], tag: u32) -> usize {
        self.probe(tag, |number| self.holds(number, key))
    }

    fn holds(&self, number: u32, key: &[u64]) -> bool {
        self.words[number as usize * self.width..].iter().zip(key).all(|(a, b)| a == b)
    }
}

fn slots_for(keys: usize) -> usize {
    keys + keys / 2 + 1
}

/// [`NONE`] for a free slot.
fn number_in(slot: u64) -> u32 {
    (slot as u32).wrapping_sub(1)
}
