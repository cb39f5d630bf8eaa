//! What an engine said when it refused cases. An internal error that passes for a refusal shows here.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::cause::gist;

/// How many unlike refusals are told apart, for an engine whose messages never repeat.
const MOST_KINDS: usize = 500;
const MOST_CHARACTERS: usize = 400;

/// It is stored as a list, the commonest first.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "Vec<Refusal>", into = "Vec<Refusal>")]
pub(crate) struct Refusals(BTreeMap<String, Refusal>);

/// The refusals that differ only in names and numbers, with the shortest query that met one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Refusal {
    pub count: u64,
    pub message: String,
    pub query: String,
}

impl Refusals {
    pub fn count(&mut self, message: &str, query: &str) {
        let [message, query] = [message, query]
            .map(|text| console::truncate_str(text.trim(), MOST_CHARACTERS, "…").into_owned());
        self.insert(gist(&message), &Refusal { count: 1, message, query });
    }

    pub fn add(&mut self, other: &Self) {
        other.0.iter().for_each(|(gist, refusal)| self.insert(gist.clone(), refusal));
    }

    pub fn commonest_first(&self) -> impl Iterator<Item = &Refusal> {
        self.0.values().sorted_by_key(|refusal| Reverse(refusal.count))
    }

    fn insert(&mut self, gist: String, new: &Refusal) {
        if let Some(own) = self.0.get_mut(&gist) {
            let shorter = std::cmp::min_by_key(&*own, new, |r| (r.query.len(), r.query.clone()));
            *own = Refusal { count: own.count + new.count, ..shorter.clone() };
        } else if self.0.len() < MOST_KINDS {
            self.0.insert(gist, new.clone());
        }
    }
}

impl From<Vec<Refusal>> for Refusals {
    fn from(list: Vec<Refusal>) -> Self {
        Self(list.into_iter().map(|refusal| (gist(&refusal.message), refusal)).collect())
    }
}

impl From<Refusals> for Vec<Refusal> {
    fn from(refusals: Refusals) -> Self {
        refusals.commonest_first().cloned().collect()
    }
}
