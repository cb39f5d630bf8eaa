//! Window functions. Partitions are found by hashing and sorted one by one, and the rows keep
//! their order.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, PrimitiveArray, UInt32Array};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::datatypes::{ArrowPrimitiveType, Float64Type, Int64Type};

use super::aggregate::{Call, pairs};
use super::batch::gather;
use super::budget::Reservation;
use super::keys::{Buckets, KeyTable};
use super::order::{Order, SORT_BYTES};
use super::stream::{Rows, computed, held};
use super::{Node, Operator, Run, drain, list, positions};
use crate::error::Result;
use crate::plan::{Column, Names, Ranking, SortKey, Tree, WindowCall};
use crate::types::arrays::Batch;

pub fn node(
    input: Node,
    partition: &[Column],
    order: &[SortKey],
    calls: &[WindowCall],
) -> Result<Node> {
    let columns =
        input.columns.iter().copied().chain(calls.iter().map(WindowCall::output)).collect();
    let window = Window {
        partition: partition.to_vec(),
        partition_positions: positions(&input.columns, partition)?,
        order: Order::new(order, &input.columns)?,
        calls: calls.to_vec(),
        input,
    };
    Ok(Node::new(columns, window))
}

struct Window {
    input: Node,
    partition: Vec<Column>,
    partition_positions: Vec<usize>,
    order: Order,
    calls: Vec<WindowCall>,
}

impl Window {
    fn arrange(&self, batch: &Batch, memory: &mut Reservation) -> Result<Arrangement> {
        memory.grow(batch.rows * SORT_BYTES)?;
        let mut table = KeyTable::new(self.partition.iter().map(|column| column.ty), batch.rows);
        let numbers = table.insert_all(&batch.pick(&self.partition_positions), memory)?;
        let mut partitions = Buckets::new(&numbers, table.len());
        let order = self.order.of(batch)?;
        let mut rows = std::mem::take(&mut partitions.rows);
        let mut leads = Vec::with_capacity(rows.len());
        let needs_peers = self
            .calls
            .iter()
            .any(|call| !matches!(call, WindowCall::Ranking(Ranking::RowNumber, _)));
        for span in partitions.spans() {
            let rows = &mut rows[span];
            order.sort(rows, usize::MAX);
            leads.push(true);
            leads.extend(
                rows.windows(2).map(|pair| !needs_peers || !order.are_peers(pair[0], pair[1])),
            );
        }
        partitions.rows = rows;
        Ok(Arrangement { partitions, numbers, leads })
    }
}

impl Operator for Window {
    fn open<'a>(&'a self, run: &'a Run) -> Result<Rows<'a>> {
        let input = drain::collect(&*self.input.open(run)?, run)?;
        if input.rows == 0 {
            return Ok(held([]));
        }
        let (mut batch, mut memory) = input.into_batch(&self.input.columns, run)?;
        let arrangement = self.arrange(&batch, &mut memory)?;
        for call in &self.calls {
            memory.grow(16 * batch.rows)?;
            batch.arrays.push(match call {
                WindowCall::Ranking(ranking, _) => arrangement.rank(*ranking),
                WindowCall::Aggregate(call) => {
                    arrangement.aggregate(&Call::new(call, &self.input.columns)?, &batch, run)?
                }
            });
        }
        drop(memory);
        computed(batch, run)
    }

    fn tree(&self, names: &Names) -> Tree {
        let mut label =
            format!("Window {}", list(&self.calls, |call| names.show_window_call(call)));
        if !self.partition.is_empty() {
            label +=
                &format!(" partition={}", list(&self.partition, |key| names.show_column(*key)));
        }
        if !self.order.keys.is_empty() {
            label += &format!(" order={}", names.show_order(&self.order.keys));
        }
        self.input.under(label, names)
    }
}

/// A batch's rows, partition by partition and in order within each.
struct Arrangement {
    partitions: Buckets,
    /// The partition of each row of the batch.
    numbers: Vec<u32>,
    /// For each of the partitions' rows, whether it is the first among its peers.
    leads: Vec<bool>,
}

/// Where a row stands in its partition. All counts are from 0.
struct Place {
    position: usize,
    /// The positions of the row's peers, itself included.
    peers: Range<usize>,
    /// How many sets of peers come before.
    earlier_sets: usize,
    partition_rows: usize,
}

impl Arrangement {
    fn for_each_place(&self, mut visit: impl FnMut(usize, &Place)) {
        for span in self.partitions.spans() {
            let (rows, mut start) = (&self.partitions.rows[span.clone()], 0);
            for (earlier_sets, peers) in self.leads[span].chunk_by(|_, leads| !leads).enumerate() {
                let peers = start..start + peers.len();
                start = peers.end;
                for position in peers.clone() {
                    let place = Place {
                        position,
                        peers: peers.clone(),
                        earlier_sets,
                        partition_rows: rows.len(),
                    };
                    visit(rows[position] as usize, &place);
                }
            }
        }
    }

    fn column<T: ArrowPrimitiveType>(&self, value: impl Fn(&Place) -> T::Native) -> ArrayRef {
        let mut values = vec![T::Native::default(); self.numbers.len()];
        self.for_each_place(|row, place| values[row] = value(place));
        Arc::new(PrimitiveArray::<T>::new(values.into(), None))
    }

    fn rank(&self, ranking: Ranking) -> ArrayRef {
        let share = |part: usize, whole: usize| part as f64 / whole.max(1) as f64;
        match ranking {
            Ranking::RowNumber => self.column::<Int64Type>(|at| at.position as i64 + 1),
            Ranking::Rank => self.column::<Int64Type>(|at| at.peers.start as i64 + 1),
            Ranking::DenseRank => self.column::<Int64Type>(|at| at.earlier_sets as i64 + 1),
            Ranking::PercentRank => {
                self.column::<Float64Type>(|at| share(at.peers.start, at.partition_rows - 1))
            }
            Ranking::CumeDist => {
                self.column::<Float64Type>(|at| share(at.peers.end, at.partition_rows))
            }
            Ranking::Ntile(buckets) => self.column::<Int64Type>(|at| {
                let (position, rows) = (at.position as u64, at.partition_rows as u64);
                let (size, larger) = (rows / buckets, rows % buckets);
                let in_larger = position < larger * (size + 1);
                1 + if in_larger { position / (size + 1) } else { (position - larger) / size }
                    as i64
            }),
        }
    }

    /// Aggregates each set of peers, and then adds to it the sets before it in its partition.
    fn aggregate(&self, call: &Call, batch: &Batch, run: &Run) -> Result<ArrayRef> {
        let mut sets = vec![0; batch.rows];
        let mut continues = Vec::new();
        self.for_each_place(|row, place| {
            if place.position == place.peers.start {
                continues.push(place.earlier_sets > 0);
            }
            sets[row] = continues.len() as u32 - 1;
        });
        let mut memory = run.budget.reserve(48 * continues.len())?;
        let mut counted = call.counted(batch);
        if let Some(key) = call.distinct_key() {
            let mut table = KeyTable::new(key, 0);
            let values =
                table.insert_all(&pairs(&self.numbers, &call.operands(batch)), &mut memory)?;
            counted = Some(self.first_of_each(&values, table.len(), counted.as_ref()));
        }
        let mut accumulator = call.accumulator();
        accumulator.resize(continues.len());
        accumulator.add(&sets, &call.operands(batch), counted.as_ref())?;
        accumulator.carry(&continues);
        gather(&accumulator.finish()?, &UInt32Array::from(sets))
    }

    /// Of the counted rows with each of the numbered values, the first in the window's order.
    fn first_of_each(
        &self,
        values: &[u32],
        distinct: usize,
        counted: Option<&NullBuffer>,
    ) -> NullBuffer {
        let mut firsts = vec![None; distinct];
        for row in &self.partitions.rows {
            if counted.is_none_or(|counted| counted.is_valid(*row as usize)) {
                firsts[values[*row as usize] as usize].get_or_insert(*row);
            }
        }
        BooleanBuffer::collect_bool(values.len(), |row| {
            firsts[values[row] as usize] == Some(row as u32)
        })
        .into()
    }
}
