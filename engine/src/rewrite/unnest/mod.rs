//! The rules that turn subqueries into joins.
//!
//! [`lift`] makes an `Apply` of each subquery. The short way ([`pull_up`], [`scalar`]) moves its
//! correlated predicates into a join condition. What that leaves goes the general way ([`domain`],
//! [`push_domain`]), after Neumann and Kemper, "Unnesting Arbitrary Queries" (2015).
//!
//! They run top-down, so an operator that a rule looks at never refers to an outer query itself.

pub mod domain;
pub mod lift;
pub mod pull_up;
pub mod push_domain;
pub mod scalar;

use crate::plan::Apply;

impl Apply {
    /// Whether the right input refers to the left.
    fn is_correlated(&self) -> bool {
        self.right.outer().intersects(self.left.produced())
    }

    /// Whether the right input can be evaluated once, whichever left rows ask for it.
    fn is_independent(&self) -> bool {
        !self.is_correlated() && (self.guard.is_none() || !self.right.can_fail())
    }
}
