//! UNION, INTERSECT and EXCEPT.

use arrow::buffer::BooleanBuffer;

use super::aggregate::Aggregation;
use super::batch::NONE;
use super::keys::KeyTable;
use super::sieve::{Sieves, passed_on};
use super::stream::{Flow, Rows, Sink, Stream, computed, through};
use super::{Node, Operator, Run, drain, list, positions, with_stack};
use crate::error::Result;
use crate::plan::{Column, Names, SetOperator, Tree};
use crate::types::arrays::Batch;

pub fn node(
    op: SetOperator,
    all: bool,
    arms: Vec<(Node, &[Column])>,
    columns: &[Column],
) -> Result<Node> {
    let arms = arms.into_iter().map(|(arm, listed)| Ok((positions(&arm.columns, listed)?, arm)));
    let arms = arms.collect::<Result<_>>()?;
    Ok(Node::new(columns.to_vec(), SetOperation { op, all, arms, columns: columns.to_vec() }))
}

struct SetOperation {
    op: SetOperator,
    all: bool,
    arms: Vec<(Vec<usize>, Node)>,
    columns: Vec<Column>,
}

impl SetOperation {
    fn arm<'a>(&'a self, at: usize, run: &'a Run, sieves: &Sieves) -> Result<Rows<'a>> {
        let (positions, arm) = &self.arms[at];
        let source = |column| {
            let at = self.columns.iter().position(|own| *own == column)?;
            Some(arm.columns[positions[at]])
        };
        let rows = arm.open_sieved(run, &passed_on(sieves, source))?;
        let size = rows.size();
        Ok(through(rows, size, |batch: Batch| Ok(batch.pick(positions))))
    }

    fn union<'a>(&'a self, run: &'a Run, sieves: &Sieves) -> Result<Rows<'a>> {
        let arms =
            (0..self.arms.len()).map(|at| self.arm(at, run, sieves)).collect::<Result<_>>()?;
        let chain = Chain::new(arms);
        if self.all {
            return Ok(Box::new(chain));
        }
        computed(Aggregation::new(&self.columns, &[], &self.columns)?.run(&chain, run)?, run)
    }

    /// INTERSECT and EXCEPT: works out how many copies of each row of the first arm are left.
    fn difference<'a>(&'a self, run: &'a Run, sieves: &Sieves) -> Result<Rows<'a>> {
        let (first, mut memory) =
            drain::collect(&*self.arm(0, run, sieves)?, run)?.into_batch(&self.columns, run)?;
        let mut table = KeyTable::new(self.columns.iter().map(|column| column.ty), first.rows);
        let numbers = table.insert_all(&first, &mut memory)?;
        let tally = |counts: &mut Vec<u64>, numbers: &[u32]| {
            numbers
                .iter()
                .filter(|number| **number != NONE)
                .for_each(|number| counts[*number as usize] += 1)
        };
        let mut left = vec![0; table.len()];
        tally(&mut left, &numbers);
        if !self.all {
            left.fill(1);
        }
        for at in 1..self.arms.len() {
            let arm = self.arm(at, run, sieves)?;
            let workers = drain::workers(&*arm);
            let _counts = run.budget.reserve(8 * table.len() * (workers + 1))?;
            let add = |counts: &mut Vec<u64>, batch| {
                tally(counts, &table.find(&batch));
                Ok(())
            };
            let merge = |counts: &mut Vec<u64>, more: Vec<u64>| {
                counts.iter_mut().zip(more).for_each(|(count, more)| *count += more);
                Ok(())
            };
            let counts = drain::fold(&*arm, workers, || vec![0; table.len()], add, merge)?;
            for (left, count) in left.iter_mut().zip(counts) {
                *left = if self.op == SetOperator::Except {
                    left.saturating_sub(count)
                } else {
                    count.min(*left)
                };
            }
        }
        let keep = BooleanBuffer::collect_bool(first.rows, |row| {
            let left = &mut left[numbers[row] as usize];
            std::mem::replace(left, left.saturating_sub(1)) > 0
        });
        computed(first.filter(&keep)?, run)
    }
}

impl Operator for SetOperation {
    fn open<'a>(&'a self, run: &'a Run, sieves: &Sieves) -> Result<Rows<'a>> {
        if self.op == SetOperator::Union {
            self.union(run, sieves)
        } else {
            self.difference(run, sieves)
        }
    }

    fn tree(&self, names: &Names) -> Tree {
        let name = match (self.op, self.all) {
            (SetOperator::Union, true) => "UnionAll".to_string(),
            (op, true) => format!("Hash{op:?}All"),
            (op, false) => format!("Hash{op:?}"),
        };
        let label = format!("{name} {}", list(&self.columns, |column| names.show_column(*column)));
        Tree { label, children: self.arms.iter().map(|(_, arm)| arm.tree(names)).collect() }
    }
}

/// The rows of several streams.
struct Chain<'a> {
    arms: Vec<Rows<'a>>,
    /// The morsels of the arms, as (arm, morsel).
    parts: Vec<(usize, usize)>,
    /// Whether they are so small that they make one morsel together.
    small: bool,
    size: usize,
}

impl<'a> Chain<'a> {
    fn new(arms: Vec<Rows<'a>>) -> Chain<'a> {
        let parts =
            arms.iter().enumerate().flat_map(|(at, arm)| (0..arm.morsels()).map(move |m| (at, m)));
        let size = arms.iter().map(|arm| arm.size()).fold(0, usize::saturating_add);
        let small = size <= Batch::ROWS && arms.iter().all(|arm| arm.morsels() <= 1);
        Chain { parts: parts.collect(), arms, small, size }
    }
}

impl Stream for Chain<'_> {
    fn morsels(&self) -> usize {
        if self.small { 1 } else { self.parts.len() }
    }

    fn size(&self) -> usize {
        self.size
    }

    fn foresee_pairs(&self) -> Result<Option<u64>> {
        with_stack(|| self.arms.iter().map(|arm| arm.foresee_pairs()).sum())
    }

    fn read(&self, morsel: usize, sink: &mut Sink) -> Flow {
        let parts = if self.small { &self.parts[..] } else { &self.parts[morsel..=morsel] };
        with_stack(|| {
            parts.iter().try_for_each(|(arm, morsel)| self.arms[*arm].read(*morsel, sink))
        })
    }

    fn finish(&self, sink: &mut Sink) -> Flow {
        with_stack(|| self.arms.iter().try_for_each(|arm| arm.finish(sink)))
    }
}
