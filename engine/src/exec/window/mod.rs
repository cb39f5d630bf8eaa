//! Window functions. Partitions are found by hashing and sorted one by one, and the rows keep
//! their order.

mod aggregate;
mod frames;

use arrow::array::{ArrayRef, UInt32Array};
use rayon::prelude::*;

use super::batch::gather;
use super::budget::Reservation;
use super::keys::{Buckets, KeyTable};
use super::order::{Order, SORT_BYTES};
use super::sieve::{Sieves, among};
use super::stream::{Rows, computed, held};
use super::{Node, Operator, Run, drain, list, position, positions};
use crate::error::Result;
use crate::functions::window::{Pieces, Place, Reads, Seats};
use crate::plan::{Column, Names, SortKey, Tree, WindowCall, WindowFunction};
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
    fn arrange<'a>(&'a self, batch: &'a Batch, memory: &mut Reservation) -> Result<Arranged<'a>> {
        memory.grow(batch.rows * (SORT_BYTES + size_of::<Place>()))?;
        let mut table = KeyTable::new(self.partition.iter().map(|column| column.ty), batch.rows);
        let numbers = table.insert_all(&batch.pick(&self.partition_positions), memory)?;
        let mut partitions = Buckets::new(&numbers, table.len());
        let order = self.order.of(batch)?;
        let mut rows = std::mem::take(&mut partitions.rows);
        let mut places = Vec::with_capacity(rows.len());
        let by_position =
            |call: &WindowCall| call.own().is_some_and(|own| own.function.reads == Reads::Position);
        let needs_peers = !self.calls.iter().all(by_position);
        let mut rest = &mut rows[..];
        let parts = partitions.spans().filter_map(|span| rest.split_off_mut(..span.len()));
        let parts = parts.filter(|part| part.len() > 1 && !self.order.keys.is_empty());
        if batch.rows > Batch::ROWS {
            parts.collect::<Vec<_>>().into_par_iter().for_each(|part| order.sort(part, usize::MAX));
        } else {
            parts.for_each(|part| order.sort(part, usize::MAX));
        }
        for span in partitions.spans() {
            let partition = span.start as u32..span.end as u32;
            let sets = rows[span].chunk_by(|a, b| !needs_peers || order.are_peers(*a, *b));
            for (earlier_sets, set) in (0..).zip(sets) {
                let peers = places.len() as u32..(places.len() + set.len()) as u32;
                let place = Place { partition: partition.clone(), peers, earlier_sets };
                places.extend(std::iter::repeat_n(place, set.len()));
            }
        }
        let (layout, order) = (&self.input.columns[..], &self.order.keys[..]);
        Ok(Arranged { batch, layout, order, rows: rows.into(), places })
    }
}

impl Operator for Window {
    fn open<'a>(&'a self, run: &'a Run, sieves: &Sieves) -> Result<Rows<'a>> {
        let sieves = among(sieves, &self.partition);
        let input = drain::collect(&*self.input.open_sieved(run, &sieves)?, run)?;
        if input.rows == 0 {
            return Ok(held([]));
        }
        let (mut batch, mut memory) = input.into_batch(&self.input.columns, run)?;
        let arranged = self.arrange(&batch, &mut memory)?;
        let mut seats = vec![0; batch.rows];
        (0..).zip(arranged.rows.values()).for_each(|(seat, row)| seats[*row as usize] = seat);
        let (seats, mut results) = (UInt32Array::from(seats), Vec::new());
        for call in &self.calls {
            memory.grow(16 * batch.rows)?;
            results.push(gather(&arranged.results(call, run)?, &seats)?);
        }
        batch.arrays.extend(results);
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
struct Arranged<'a> {
    batch: &'a Batch,
    layout: &'a [Column],
    order: &'a [SortKey],
    /// The row of the batch at each position.
    rows: UInt32Array,
    places: Vec<Place>,
}

impl Arranged<'_> {
    fn column(&self, column: Column) -> Result<ArrayRef> {
        gather(&self.batch.arrays[position(self.layout, column)?], &self.rows)
    }

    /// The call's result at each position.
    fn results(&self, call: &WindowCall, run: &Run) -> Result<ArrayRef> {
        let columns = call.arguments();
        let framed = if call.reads_frame() { 2 * size_of::<Pieces<u32>>() } else { 0 };
        let _memory = run.budget.reserve(self.places.len() * (framed + 24 * columns.len()))?;
        let arguments: Vec<_> = columns.iter().map(|it| self.column(*it)).collect::<Result<_>>()?;
        let frames = if call.reads_frame() { self.frames(&call.frame)? } else { Vec::new() };
        match &call.function {
            WindowFunction::Own(own) => (own.function.batch)(&Seats {
                arguments: &arguments,
                places: &self.places,
                frames: &frames,
                ignore_nulls: own.ignore_nulls,
            }),
            WindowFunction::Aggregate(aggregate) => {
                let batch = Batch { arrays: arguments, rows: self.places.len() };
                aggregate::over_frames(aggregate, (&batch, &columns), frames, run)
            }
        }
    }
}
