//! Aggregates over frames that move forward, in time proportional to the number of rows.

use std::ops::Range;

use crate::functions::window::Pieces;

/// The state of each frame, given that of each row. `merge` adds a later state to an earlier one.
pub fn slide<S: Clone + Default>(
    rows: &[S],
    frames: &[Pieces<u32>],
    mut merge: impl FnMut(&mut S, &S),
) -> Vec<S> {
    let mut sliders: [Slider<S>; 3] = Default::default();
    let total = |frame: &Pieces<u32>| {
        let mut total = S::default();
        for (slider, piece) in sliders.iter_mut().zip(frame).filter(|(_, piece)| !piece.is_empty())
        {
            slider.add(piece.start as usize..piece.end as usize, rows, &mut merge, &mut total);
        }
        total
    };
    frames.iter().map(total).collect()
}

/// A range in two parts. Nothing is ever taken out of a state, so floats do not drift.
#[derive(Default)]
struct Slider<S> {
    /// The state of the one row before `late`, of the two rows before it, and so on.
    early: Vec<S>,
    late: Range<usize>,
    late_total: S,
}

impl<S: Clone + Default> Slider<S> {
    fn add(
        &mut self,
        range: Range<usize>,
        rows: &[S],
        merge: &mut impl FnMut(&mut S, &S),
        total: &mut S,
    ) {
        let starts = self.late.start - self.early.len()..=self.late.start;
        if !starts.contains(&range.start) || range.end < self.late.end {
            self.early.clear();
            for row in rows[range.clone()].iter().rev() {
                let mut from_here = row.clone();
                self.early.last().into_iter().for_each(|rest| merge(&mut from_here, rest));
                self.early.push(from_here);
            }
            (self.late, self.late_total) = (range.end..range.end, S::default());
        }
        rows[self.late.end..range.end].iter().for_each(|row| merge(&mut self.late_total, row));
        self.late.end = range.end;
        self.early.truncate(self.late.start - range.start);
        self.early.last().into_iter().for_each(|early| merge(total, early));
        merge(total, &self.late_total);
    }
}
