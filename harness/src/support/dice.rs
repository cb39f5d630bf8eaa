//! Random choices that a seed repeats on every machine.

use md5::{Digest, Md5};

pub(crate) struct Dice(fastrand::Rng);

impl Dice {
    /// Each purpose and index gets a sequence of its own.
    pub fn new(seed: u64, purpose: &str, index: u64) -> Self {
        let digest = Md5::digest(format!("{seed} {purpose} {index}"));
        let state = digest[..8].iter().fold(0, |state, &byte| state << 8 | u64::from(byte));
        Self(fastrand::Rng::with_seed(state))
    }

    /// A number from 0 up to, but not including, `bound`.
    pub fn below(&mut self, bound: usize) -> usize {
        self.0.u64(..bound as u64) as usize
    }

    pub fn chance(&mut self, percent: usize) -> bool {
        self.below(100) < percent
    }

    /// One of the items, of which there has to be one.
    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }

    /// One of the items, if there are any.
    pub fn choose<I: Iterator + Clone>(&mut self, mut items: I) -> Option<I::Item> {
        match items.clone().count() {
            0 => None,
            count => items.nth(self.below(count)),
        }
    }

    /// One of the items, each as likely as its weight. Some weight has to be above zero.
    pub fn weighted<T: Clone>(&mut self, items: &[(usize, T)]) -> T {
        let roll = self.below(items.iter().map(|(weight, _)| weight).sum());
        let mut total = 0;
        let passed = items.iter().take_while(|(weight, _)| {
            total += weight;
            total <= roll
        });
        items[passed.count()].1.clone()
    }
}
