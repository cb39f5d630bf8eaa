//! The physical plan, and the vectorized operators that run it.
//!
//! Opening an operator gives a [`Stream`](stream::Stream) of morsels. Filters, projections and
//! the probes of joins wrap their input's stream, so a morsel flows through all of them on one
//! thread. An operator that needs its whole input reads it, in parallel, as it is opened.

mod aggregate;
mod batch;
mod budget;
mod drain;
mod filter;
mod join;
mod keys;
mod lower;
mod order;
mod parquet;
mod project;
mod recursion;
mod scalar;
mod set_operation;
mod shared;
mod sieve;
mod sort;
mod sources;
mod stream;
mod unnest;
mod window;

use std::sync::{Arc, OnceLock};

pub use budget::Budget;
pub use lower::lower;

use crate::error::{Error, Result};
use crate::plan::{Column, Names, Tree};
use crate::types::arrays::Batch;
use sieve::Sieves;
use stream::{Held, Rows};

/// A plan that is ready to run. It cannot express a subquery.
pub struct PhysicalPlan {
    root: Node,
    /// Where each result column is among the root's.
    output: Vec<usize>,
    /// How many definitions the plan shares.
    shared: usize,
}

impl PhysicalPlan {
    pub fn execute(&self) -> Result<Vec<Batch>> {
        self.execute_within(Budget::new()?)
    }

    pub fn execute_within(&self, budget: Arc<Budget>) -> Result<Vec<Batch>> {
        let run = Run { budget, shared: (0..self.shared).map(|_| Arc::default()).collect() };
        let result = drain::collect(&*self.root.open(&run)?, &run)?;
        Ok(result.batches.iter().map(|batch| batch.select(self.output.iter().copied())).collect())
    }

    /// The operators, with the counters of those that have run.
    pub fn tree(&self, names: &Names) -> Tree {
        self.root.tree(names)
    }
}

/// The state of one execution.
struct Run {
    budget: Arc<Budget>,
    /// The rows of each shared definition, from when they are first read, and the latest rows of
    /// each recursion. A step has a run of its own, in which its definitions start afresh.
    shared: Vec<Arc<OnceLock<Result<Held>>>>,
}

/// A physical operator.
trait Operator: Send + Sync {
    /// It may leave out rows that fail a sieve.
    fn open<'a>(&'a self, run: &'a Run, sieves: &Sieves) -> Result<Rows<'a>>;

    fn tree(&self, names: &Names) -> Tree;
}

/// An operator, and the column that each array of its batches holds.
struct Node {
    columns: Vec<Column>,
    operator: Box<dyn Operator>,
    /// Whether the operator itself can raise an error.
    can_fail: bool,
}

impl Node {
    fn new(columns: Vec<Column>, operator: impl Operator + 'static) -> Node {
        Node { columns, operator: Box::new(operator), can_fail: false }
    }

    fn open<'a>(&'a self, run: &'a Run) -> Result<Rows<'a>> {
        self.open_sieved(run, &[])
    }

    fn open_sieved<'a>(&'a self, run: &'a Run, sieves: &Sieves) -> Result<Rows<'a>> {
        with_stack(|| self.operator.open(run, if self.can_fail { &[] } else { sieves }))
    }

    fn tree(&self, names: &Names) -> Tree {
        with_stack(|| self.operator.tree(names))
    }

    /// The tree of an operator that has this one as its only input.
    fn under(&self, label: String, names: &Names) -> Tree {
        Tree { label, children: vec![self.tree(names)] }
    }
}

fn position(layout: &[Column], column: Column) -> Result<usize> {
    let found = layout.iter().rposition(|other| other.id == column.id);
    found.ok_or_else(|| Error::internal(format!("no input produces column #{}", column.id)))
}

fn positions(layout: &[Column], columns: &[Column]) -> Result<Vec<usize>> {
    columns.iter().map(|column| position(layout, *column)).collect()
}

/// `[a, b, c]`.
fn list<T>(items: impl IntoIterator<Item = T>, show: impl FnMut(T) -> String) -> String {
    format!("[{}]", items.into_iter().map(show).collect::<Vec<_>>().join(", "))
}

/// Runs one step of a recursion, on a new stack if the thread's own is nearly used up. Deep plans
/// and expressions thus need no pool of threads with large stacks.
fn with_stack<T>(step: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 4 << 20, step)
}
