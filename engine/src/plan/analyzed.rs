//! A whole query's plan, with what it takes to run and print it.

use super::{Column, Names, Plan};
use crate::doubt::Doubts;
use crate::limits;
use crate::types::Field;

/// A bound query.
#[derive(Debug, Clone)]
pub struct Analyzed {
    pub plan: Plan,
    /// The result's names and types.
    pub fields: Vec<Field>,
    /// The plan's column for each field.
    pub columns: Vec<Column>,
    pub names: Names,
    /// The doubts that its spelling raises, whatever the data.
    pub doubts: Doubts,
    /// Whether the query asks for an order. The ORDER BY of a table in its FROM promises none.
    pub is_ordered: bool,
    /// A bound on how deep this plan and its rewritten forms are.
    pub stack_levels: usize,
}

impl Analyzed {
    /// Whether any part of the query refers to an enclosing one.
    pub fn is_correlated(&self) -> bool {
        self.with_stack(|| self.plan.contains(&mut |plan| !plan.outer().is_empty()))
    }

    /// Runs `work` on a stack deep enough for this query.
    pub fn with_stack<T>(&self, work: impl FnOnce() -> T) -> T {
        limits::with_stack(self.stack_levels, work)
    }
}
