//! Window functions and their frames.

use std::ops::Range;

use super::blocks::Blocks;
use super::order::are_alike;
use super::{Doubt, Interpreter, Row};
use crate::error::Result;
use crate::functions::Parameter;
use crate::functions::aggregate::Order;
use crate::functions::window::{Pieces, Reads, Seat};
use crate::plan::{
    Bound, Column, Exclude, Frame, OwnCall, Plan, SortKey, WindowCall, WindowFunction,
};
use crate::types::{Type, Value};

/// Up to this mean length, each frame is gone through anew.
const SHORT_FRAME: usize = 8;

/// The rows of one partition, in order.
struct Partition<'r> {
    input: &'r Plan,
    order: &'r [SortKey],
    rows: Vec<&'r Row>,
    /// The positions of each set of peers.
    sets: Vec<Range<usize>>,
}

impl Partition<'_> {
    /// Each position, with the number of its set of peers.
    fn seats(&self) -> impl Iterator<Item = (usize, usize)> {
        self.sets.iter().enumerate().flat_map(|(set, peers)| peers.clone().map(move |at| (at, set)))
    }

    fn value(&self, at: usize, column: Column) -> &Value {
        let position = self.input.columns().iter().position(|own| *own == column);
        position.map_or(&Value::Null, |position| &self.rows[at][position])
    }

    fn values(&self, columns: &[Column]) -> Vec<Row> {
        let row = |at| columns.iter().map(|column| self.value(at, *column).clone()).collect();
        (0..self.rows.len()).map(row).collect()
    }
}

impl<'a> Interpreter<'a> {
    pub(super) fn window(
        &mut self,
        input: &'a Plan,
        partition: &[Column],
        order: &[SortKey],
        calls: &[WindowCall],
    ) -> Result<Vec<Row>> {
        let rows = self.rows(input)?;
        let keys = self.pick(input, &rows, partition)?;
        let mut result = Vec::new();
        for members in self.groups(&keys) {
            let members = members.iter().map(|at| &rows[*at]).collect();
            let mut partition = Partition { input, order, rows: Vec::new(), sets: Vec::new() };
            for peers in self.peers(input, members, order, Doubt::NullOrder)? {
                partition.sets.push(partition.rows.len()..partition.rows.len() + peers.len());
                partition.rows.extend(peers);
            }
            let first = result.len();
            result.extend(partition.rows.iter().copied().cloned());
            for call in calls {
                let values = self.results(&partition, call)?;
                self.note_ties(&partition, call, &values);
                result[first..].iter_mut().zip(values).for_each(|(row, value)| row.push(value));
            }
        }
        Ok(result)
    }

    /// The result of a call for each row of the partition.
    fn results(&mut self, partition: &Partition, call: &WindowCall) -> Result<Vec<Value>> {
        let frame = |(at, set)| self.frame(partition, &call.frame, at, set);
        let frames: Vec<_> = partition.seats().map(frame).collect();
        let aggregate = match &call.function {
            WindowFunction::Own(own) => return self.own_results(partition, own, frames),
            WindowFunction::Aggregate(aggregate) => aggregate,
        };
        // The window states the order of the rows, and its ties are judged on their own.
        let keeps_open =
            !aggregate.order.is_empty() || self.doubts.noticed.contains(Doubt::RowOrder);
        let runs = || frames.chunk_by(|a, b| a == b);
        let framed_rows: usize = runs().flat_map(|alike| &alike[0]).map(Range::len).sum();
        let are_long = self.takes_shortcuts && framed_rows > SHORT_FRAME * frames.len();
        let blocks = (are_long && Blocks::suit(aggregate))
            .then(|| self.blocks(partition.input, &partition.rows, aggregate))
            .transpose()?;
        let mut values = Vec::new();
        for alike in runs() {
            let rows = alike[0].iter().cloned().flatten().map(|at| partition.rows[at]);
            let total = match &blocks {
                Some(blocks) => self.total_of_blocks(blocks, &alike[0])?,
                None => self.total(partition.input, &rows.collect::<Vec<_>>(), aggregate)?,
            };
            values.extend(vec![total; alike.len()]);
        }
        if !keeps_open {
            self.doubts.noticed.remove(Doubt::RowOrder);
        }
        Ok(values)
    }

    fn own_results(
        &mut self,
        partition: &Partition,
        call: &OwnCall,
        frames: Vec<Pieces<usize>>,
    ) -> Result<Vec<Value>> {
        let OwnCall { function, ignore_nulls, .. } = *call;
        let arguments = &partition.values(&call.arguments)[..];
        // Some engines read an offset once, and some in every row.
        let parameters = function.signatures.last().map_or(&[][..], |longest| longest.parameters);
        for at in (0..call.arguments.len()).filter(|at| parameters[*at] == Parameter::Count) {
            let varies = arguments.iter().any(|row| row[at] != arguments[0][at]);
            let stays = ignore_nulls && arguments[0][at] == Value::Integer(0);
            self.doubts.note(Doubt::WindowOffset, varies || stays);
        }
        // Each row may skip the whole stretch of NULLs that it stands in, at little cost a row.
        if ignore_nulls {
            let stretches = arguments.chunk_by(|a, b| a[0].is_null() && b[0].is_null());
            self.spend(stretches.map(|nulls| nulls.len().pow(2) / 32).sum())?;
        }
        let mut values = Vec::new();
        for ((at, set), frame) in partition.seats().zip(frames) {
            let peers = partition.sets[set].clone();
            let seat = Seat { arguments, at, peers, earlier_sets: set, frame, ignore_nulls };
            let value = self.doubts.avoidable((function.row)(&seat))?;
            function.portable.note(function.names[0], &arguments[at], &value, &mut self.doubts);
            values.push(value);
        }
        Ok(values)
    }

    /// The frame of the row at that position, which is in that set of peers.
    fn frame(
        &mut self,
        partition: &Partition,
        frame: &Frame,
        at: usize,
        set: usize,
    ) -> Pieces<usize> {
        let start = self.edge(partition, frame.start, (at, set), false);
        let end = self.edge(partition, frame.end, (at, set), true).max(start);
        let (excluded, spared) = match frame.exclude {
            Exclude::NoOthers => (end..end, end..end),
            Exclude::CurrentRow => (at..at + 1, at..at),
            Exclude::Group => (partition.sets[set].clone(), 0..0),
            Exclude::Ties => (partition.sets[set].clone(), at..at + 1),
        };
        let framed = |rows: Range<usize>| rows.start.clamp(start, end)..rows.end.clamp(start, end);
        [framed(start..excluded.start), framed(spared), framed(excluded.end..end)]
    }

    /// How many rows come before the bound, or with `through` before it and on it.
    fn edge(
        &mut self,
        partition: &Partition,
        bound: Bound,
        own: (usize, usize),
        through: bool,
    ) -> usize {
        let (rows, sets) = (partition.rows.len(), &partition.sets);
        let moved = |from: usize, offset: i64, most: usize| {
            (from as i128 + i128::from(offset) + i128::from(through)).clamp(0, most as i128)
                as usize
        };
        match bound {
            Bound::Unbounded if through => rows,
            Bound::Unbounded => 0,
            Bound::Rows(offset) => moved(own.0, offset, rows),
            Bound::Groups(offset) => {
                sets.get(moved(own.1, offset, sets.len())).map_or(rows, |peers| peers.start)
            }
            Bound::Value { key, limit } => {
                let limit = partition.value(own.0, limit);
                // Some engines compute the limit in the key's own type, where it may overflow.
                let is_far = matches!(limit.cast(Type::Double), Ok(Value::Double(size)) if size.abs() > f64::from(i32::MAX));
                self.doubts.note(Doubt::WindowOffset, is_far && limit.ty().is_numeric());
                let passed = sets.partition_point(|peers| {
                    let key = partition.value(peers.start, key);
                    let order = self.order_of(&partition.order[0], key, limit, Doubt::NullOrder);
                    order.is_lt() || through && order.is_eq()
                });
                sets.get(passed).map_or(rows, |peers| peers.start)
            }
        }
    }

    /// Peers may come in any order. That changes nothing if they are alike, or if they have the
    /// same arguments and get the same results.
    fn note_ties(&mut self, partition: &Partition, call: &WindowCall, values: &[Value]) {
        let (name, heeds_order) = match &call.function {
            WindowFunction::Own(own) => (own.function.names[0], own.function.reads != Reads::Peers),
            WindowFunction::Aggregate(total) => {
                let heeds = call.frame.counts_rows() || total.function.order == Order::Heeded;
                (total.function.names[0], heeds)
            }
        };
        if !heeds_order || partition.sets.len() == values.len() {
            return;
        }
        let arguments = partition.values(&call.arguments());
        for peers in partition.sets.iter().cloned() {
            let is_open = !are_alike(&arguments[peers.clone()])
                || !are_alike(&values[peers.clone()])
                    && !self.look_alike(partition.input, &partition.rows[peers]);
            if is_open {
                self.doubts.blame(Doubt::Ties, name);
            }
        }
    }
}
