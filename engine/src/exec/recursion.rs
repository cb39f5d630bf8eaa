//! Recursive CTEs, whose steps run only for as long as their rows are wanted.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::keys::{KeyTable, first_rows};
use super::sieve::Sieves;
use super::stream::{Flow, Held, Rows, Sink, Stream, held};
use super::{Node, Operator, Run, drain, list, positions};
use crate::error::{Error, Result};
use crate::plan::{self, Column, Names, Tree, allow_recursion};
use crate::types::arrays::Batch;

/// The first of the `slots` is for the latest rows, and the others for what the step shares.
pub fn node(plan: &plan::Recursive, [start, step]: [Node; 2], slots: Range<usize>) -> Result<Node> {
    let mut reads = 0;
    plan.step.0.for_each_operator(|part| reads += part.source_rows());
    let recursion = Recursion {
        id: plan.id,
        all: plan.all,
        start: (positions(&start.columns, &plan.start.1)?, start),
        step: (positions(&step.columns, &plan.step.1)?, step),
        columns: plan.columns.clone(),
        slots,
        reads,
    };
    Ok(Node::new(plan.columns.clone(), recursion))
}

pub fn last_step(id: u32, slot: usize, columns: &[Column]) -> Node {
    Node::new(columns.to_vec(), LastStep { id, slot, columns: columns.to_vec() })
}

struct Recursion {
    id: u32,
    all: bool,
    start: (Vec<usize>, Node),
    step: (Vec<usize>, Node),
    columns: Vec<Column>,
    slots: Range<usize>,
    /// The rows of the tables that each step reads.
    reads: u64,
}

impl Recursion {
    fn run(&self, run: &Run, sink: &mut Sink) -> Flow {
        let mut seen = KeyTable::new(self.columns.iter().map(|column| column.ty), 0);
        let mut memory = run.budget.account();
        let mut next = |(positions, term): &(Vec<usize>, Node), run: &Run| -> Result<Held> {
            let mut kept = Held::default();
            for batch in &drain::collect(&*term.open(run)?, run)?.batches {
                let (mut batch, known) = (batch.pick(positions), seen.len());
                if !self.all {
                    batch = batch.gather(first_rows(&seen.insert(&batch), known))?;
                    memory.grow_to(seen.bytes())?;
                }
                kept.keep(batch, run)?;
            }
            Ok(kept)
        };
        let (mut latest, mut steps, mut rows) = (next(&self.start, run)?, 0, 0);
        let mut inner = Run { budget: run.budget.clone(), shared: run.shared.clone() };
        while latest.rows > 0 {
            latest.batches.iter().cloned().try_for_each(&mut *sink)?;
            (steps, rows) = (steps + 1, rows + latest.rows as u64 + self.reads);
            allow_recursion(steps, rows)?;
            inner.shared[self.slots.start + 1..self.slots.end].fill_with(Arc::default);
            inner.shared[self.slots.start] = Arc::new(OnceLock::from(Ok(latest)));
            latest = next(&self.step, &inner)?;
        }
        Ok(())
    }
}

impl Operator for Recursion {
    fn open<'a>(&'a self, run: &'a Run, _: &Sieves) -> Result<Rows<'a>> {
        Ok(Box::new(Steps(self, run)))
    }

    fn tree(&self, names: &Names) -> Tree {
        let (name, kind) = (names.show_id(self.id), if self.all { "UnionAll" } else { "Union" });
        let columns = list(&self.columns, |column| names.show_column(*column));
        let children = vec![self.start.1.tree(names), self.step.1.tree(names)];
        Tree { label: format!("Recursive{kind} {name} {columns}"), children }
    }
}

/// All rows come from `finish`, which never runs beside another read: a step opens operators, and
/// two threads must not wait for the same shared rows.
struct Steps<'a>(&'a Recursion, &'a Run);

impl Stream for Steps<'_> {
    fn morsels(&self) -> usize {
        0
    }

    fn size(&self) -> usize {
        Batch::ROWS
    }

    fn read(&self, _: usize, _: &mut Sink) -> Flow {
        Ok(())
    }

    fn finish(&self, sink: &mut Sink) -> Flow {
        self.0.run(self.1, sink)
    }
}

struct LastStep {
    id: u32,
    slot: usize,
    columns: Vec<Column>,
}

impl Operator for LastStep {
    fn open<'a>(&'a self, run: &'a Run, _: &Sieves) -> Result<Rows<'a>> {
        let Some(Ok(latest)) = run.shared[self.slot].get() else {
            return Err(Error::internal("the last step is read outside its recursion"));
        };
        Ok(held(latest.batches.iter().map(|batch| batch.select(0..self.columns.len()))))
    }

    fn tree(&self, names: &Names) -> Tree {
        let columns = list(&self.columns, |column| names.show_column(*column));
        Tree::new(format!("LastStep {} {columns}", names.show_id(self.id)), Vec::new())
    }
}
