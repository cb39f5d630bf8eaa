//! Numbers keys of one word: by an array while they lie close together, as most integer keys do,
//! and by hashing once they do not.

use std::hash::BuildHasher;

use arrow::buffer::NullBuffer;
use foldhash::fast::FixedState;
use hashbrown::HashTable;

use super::next;
use crate::exec::batch::NONE;

/// The most slots that an array may have, whatever the traffic.
const MAX_SLOTS: usize = 1 << 24;

pub enum WordTable {
    /// The slot at `key - base` holds the key's number plus one, so that a fresh one holds none.
    Dense {
        base: i64,
        slots: Vec<u32>,
        max_slots: usize,
    },
    Hashed(HashTable<(i64, u32)>),
}

fn hash(key: i64) -> u64 {
    FixedState::default().hash_one(key)
}

impl WordTable {
    pub fn new(traffic: usize) -> WordTable {
        let max_slots = traffic.saturating_mul(4).clamp(16, MAX_SLOTS);
        WordTable::Dense { base: 0, slots: Vec::new(), max_slots }
    }

    pub fn bytes(&self) -> usize {
        match self {
            WordTable::Dense { slots, .. } => size_of_val(&slots[..]),
            WordTable::Hashed(entries) => entries.allocation_size(),
        }
    }

    pub fn find(&self, keys: &[i64]) -> Vec<u32> {
        match self {
            WordTable::Dense { base, slots, .. } => {
                let slot =
                    |key: &i64| slots.get(usize::try_from(key.wrapping_sub(*base) as u64).ok()?);
                keys.iter().map(|key| slot(key).map_or(NONE, |slot| slot.wrapping_sub(1))).collect()
            }
            WordTable::Hashed(entries) => {
                let entry = |key: &i64| entries.find(hash(*key), |entry| entry.0 == *key);
                keys.iter().map(|key| entry(key).map_or(NONE, |entry| entry.1)).collect()
            }
        }
    }

    /// Numbers new keys from `len` on. `null` is the number of NULL, once it has one.
    pub fn insert(
        &mut self,
        keys: &[i64],
        nulls: Option<&NullBuffer>,
        null: &mut u32,
        len: &mut u32,
    ) -> Vec<u32> {
        let widen = |(least, most): (i64, i64), key: i64| (least.min(key), most.max(key));
        let (least, most) = match nulls {
            None => keys.iter().copied().fold((i64::MAX, i64::MIN), widen),
            Some(valid) => {
                valid.valid_indices().map(|row| keys[row]).fold((i64::MAX, i64::MIN), widen)
            }
        };
        if least <= most {
            self.make_room(least, most);
        }
        match self {
            WordTable::Dense { base, slots, .. } => {
                number_all(keys, nulls, null, len, |key, len| {
                    let slot = &mut slots[key.wrapping_sub(*base) as usize];
                    if *slot == 0 {
                        *slot = next(len) + 1;
                    }
                    *slot - 1
                })
            }
            WordTable::Hashed(entries) => number_all(keys, nulls, null, len, |key, len| {
                let entry = entries.entry(hash(key), |entry| entry.0 == key, |entry| hash(entry.0));
                entry.or_insert_with(|| (key, next(len))).get().1
            }),
        }
    }

    /// Widens the array to cover those keys, or gives it up.
    fn make_room(&mut self, least: i64, most: i64) {
        let WordTable::Dense { base, slots, max_slots } = self else { return };
        let old_start = i128::from(if slots.is_empty() { least } else { *base });
        let old_end = old_start + slots.len() as i128;
        let (start, end) = (old_start.min(least.into()), old_end.max(i128::from(most) + 1));
        if (start, end) == (old_start, old_end) {
            return;
        }
        // Room to spare on each side that grew, so that sorted keys are copied only a few times.
        let spare = slots.len() as i128;
        let start = if start < old_start { (start - spare).max(i64::MIN.into()) } else { start };
        let end = if end > old_end { (end + spare).min(i128::from(i64::MAX) + 1) } else { end };
        if end - start - spare <= *max_slots as i128 {
            let mut wider = vec![0; (end - start) as usize];
            wider[(old_start - start) as usize..][..slots.len()].copy_from_slice(slots);
            (*base, *slots) = (start as i64, wider);
            return;
        }
        let mut entries = HashTable::<(i64, u32)>::new();
        for (offset, slot) in slots.iter().enumerate().filter(|(_, slot)| **slot != 0) {
            let key = *base + offset as i64;
            entries.insert_unique(hash(key), (key, slot - 1), |entry| hash(entry.0));
        }
        *self = WordTable::Hashed(entries);
    }
}

fn number_all(
    keys: &[i64],
    nulls: Option<&NullBuffer>,
    null: &mut u32,
    len: &mut u32,
    mut number: impl FnMut(i64, &mut u32) -> u32,
) -> Vec<u32> {
    let Some(valid) = nulls else { return keys.iter().map(|key| number(*key, len)).collect() };
    let number_or_null = |(key, valid): (&i64, bool)| {
        if valid {
            return number(*key, len);
        }
        if *null == NONE {
            *null = next(len);
        }
        *null
    };
    keys.iter().zip(valid).map(number_or_null).collect()
}
