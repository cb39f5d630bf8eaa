//! Sort, top-k and limit.

use super::order::{Order, SORT_BYTES};
use super::sieve::Sieves;
use super::stream::{Held, Rows, Stream, computed, held};
use super::{Node, Operator, Run, drain};
use crate::error::Result;
use crate::plan::{Names, SortKey, Tree};
use crate::types::arrays::Batch;

pub fn node(input: Node, order: &[SortKey], offset: u64, count: Option<u64>) -> Result<Node> {
    let order = Order::new(order, &input.columns)?;
    Ok(Node::new(input.columns.clone(), Sort { input, order, offset, count }))
}

struct Sort {
    input: Node,
    order: Order,
    offset: u64,
    count: Option<u64>,
}

impl Sort {
    /// The number of rows up to the last that is wanted.
    fn end(&self) -> usize {
        let end = self.count.map_or(u64::MAX, |count| count.saturating_add(self.offset));
        end.try_into().unwrap_or(usize::MAX)
    }

    /// Sorts the rows, and drops those after the last that is wanted.
    fn sorted(&self, rows: Held, run: &Run) -> Result<Batch> {
        let (batch, mut memory) = rows.into_batch(&self.input.columns, run)?;
        memory.grow(memory.bytes() + batch.rows * SORT_BYTES)?;
        if batch.rows < 2 {
            return Ok(batch);
        }
        let mut rows: Vec<u32> = (0..batch.rows as u32).collect();
        self.order.of(&batch)?.sort(&mut rows, self.end());
        rows.truncate(self.end());
        batch.gather(rows)
    }

    /// Some rows among which are all that are wanted, peers in their input order.
    fn candidates(&self, input: &dyn Stream, run: &Run) -> Result<Held> {
        let add = |best: &mut Held, batch| {
            best.keep(batch, run)?;
            if best.rows >= self.end().saturating_mul(2).max(Batch::ROWS) {
                let fewer = self.sorted(std::mem::take(best), run)?;
                best.keep(fewer, run)?;
            }
            Ok(())
        };
        drain::fold(input, drain::workers(input), Held::default, add, drain::append)
    }
}

impl Operator for Sort {
    fn open<'a>(&'a self, run: &'a Run, _: &Sieves) -> Result<Rows<'a>> {
        if self.count == Some(0) {
            return Ok(held([]));
        }
        let input = self.input.open(run)?;
        let offset = self.offset.try_into().unwrap_or(usize::MAX);
        if self.order.keys.is_empty() {
            let mut rows = drain::first(&*input, self.end(), run)?;
            rows.narrow(offset..self.end());
            return Ok(Box::new(rows));
        }
        let sorted = self.sorted(self.candidates(&*input, run)?, run)?;
        let offset = offset.min(sorted.rows);
        computed(sorted.slice(offset, sorted.rows - offset), run)
    }

    fn tree(&self, names: &Names) -> Tree {
        let mut label = match (&self.order.keys[..], self.count) {
            ([], _) => "Limit".to_string(),
            (keys, None) => format!("Sort {}", names.show_order(keys)),
            (keys, Some(_)) => format!("TopK {}", names.show_order(keys)),
        };
        label.extend(self.count.map(|count| format!(" count={count}")));
        label.extend((self.offset > 0).then(|| format!(" offset={}", self.offset)));
        self.input.under(label, names)
    }
}
