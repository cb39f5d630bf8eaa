//! Finds each row's frame.

use arrow::array::make_comparator;
use arrow::compute::SortOptions;

use super::Arranged;
use crate::error::Result;
use crate::exec::batch::comparable;
use crate::functions::window::{Pieces, Place};
use crate::plan::{Bound, Exclude, Frame};

impl Arranged<'_> {
    pub fn frames(&self, frame: &Frame) -> Result<Vec<Pieces<u32>>> {
        let (starts, ends) = (self.edges(frame.start, 0)?, self.edges(frame.end, 1)?);
        let pieces = |(at, place): (u32, &Place)| {
            let (start, end) = (starts[at as usize], ends[at as usize]);
            let hole = match frame.exclude {
                Exclude::NoOthers => return [start..end, 0..0, 0..0],
                Exclude::CurrentRow => at..at + 1,
                Exclude::Group | Exclude::Ties => place.peers.clone(),
            };
            let is_spared = frame.exclude == Exclude::Ties && (start..end).contains(&at);
            let own = if is_spared { at..at + 1 } else { 0..0 };
            [start..end.min(hole.start), own, start.max(hole.end)..end]
        };
        Ok((0..).zip(&self.places).map(pieces).collect())
    }

    /// For each row, the first position on the bound, or with `past` at 1 the first after it.
    fn edges(&self, bound: Bound, past: i64) -> Result<Vec<u32>> {
        let places = (0u32..).zip(&self.places);
        Ok(match bound {
            Bound::Unbounded if past == 0 => {
                places.map(|(_, place)| place.partition.start).collect()
            }
            Bound::Unbounded => places.map(|(_, place)| place.partition.end).collect(),
            Bound::Rows(offset) => {
                let edge = |(at, Place { partition, .. }): (u32, &Place)| {
                    let moved = offset.saturating_add(i64::from(at) + past);
                    moved.clamp(partition.start.into(), partition.end.into()) as u32
                };
                places.map(edge).collect()
            }
            Bound::Groups(offset) => {
                let mut edges = Vec::with_capacity(self.places.len());
                for places in self.places.chunk_by(|a, b| a.partition == b.partition) {
                    let mut starts: Vec<u32> =
                        places.iter().map(|place| place.peers.start).collect();
                    starts.dedup();
                    starts.push(places[0].partition.end);
                    edges.extend(places.iter().map(|place| {
                        let set = offset.saturating_add(i64::from(place.earlier_sets) + past);
                        starts[set.clamp(0, starts.len() as i64 - 1) as usize]
                    }));
                }
                edges
            }
            Bound::Value { key, limit } => {
                let (keys, limits) = (self.column(key)?, self.column(limit)?);
                let options =
                    SortOptions::new(self.order[0].descending, self.order[0].nulls_first());
                let compare = make_comparator(&comparable(&keys), &comparable(&limits), options)?;
                let is_passed =
                    |row: u32, at: u32| (compare(row as usize, at as usize) as i64) < past;
                // Limits follow the keys' order, but for a few rows when months are added.
                let mut edge = 0;
                let follow = |(at, Place { partition, .. }): (u32, &Place)| {
                    edge = edge.max(partition.start);
                    while edge > partition.start && !is_passed(edge - 1, at) {
                        edge -= 1;
                    }
                    while edge < partition.end && is_passed(edge, at) {
                        edge += 1;
                    }
                    edge
                };
                places.map(follow).collect()
            }
        })
    }
}
