//! Calls over a window, and their frames.

use super::{AggregateCall, Column};
use crate::functions::window::{Reads, Window};

/// A function or an aggregate over a window.
#[derive(Debug, Clone, PartialEq)]
pub struct WindowCall {
    pub function: WindowFunction,
    pub frame: Frame,
}

/// What a [`WindowCall`] computes.
#[derive(Debug, Clone, PartialEq)]
pub enum WindowFunction {
    /// A function that exists only over a window.
    Own(OwnCall),
    /// An aggregate of the frame's rows.
    Aggregate(AggregateCall),
}

/// A window function over input columns.
#[derive(Debug, Clone, PartialEq)]
pub struct OwnCall {
    pub function: &'static Window,
    pub arguments: Vec<Column>,
    pub ignore_nulls: bool,
    pub output: Column,
}

/// The rows of its partition that a row sees. The binder has expressions in the place of columns.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Frame<C = Column> {
    pub start: Bound<C>,
    pub end: Bound<C>,
    pub exclude: Exclude,
}

/// The first or last row of a frame. An offset is negative for what precedes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Bound<C = Column> {
    /// The partition's first or last.
    Unbounded,
    /// So many rows away.
    Rows(i64),
    /// The first or last of the set of peers so many sets away. RANGE's CURRENT ROW is 0.
    Groups(i64),
    /// The first or last whose `key`, in the window's one direction, is not beyond this row's `limit`.
    Value { key: C, limit: C },
}

/// What a frame leaves out between its bounds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exclude {
    NoOthers,
    CurrentRow,
    /// The row and its peers.
    Group,
    /// Its peers, but not the row.
    Ties,
}

impl<C> Default for Frame<C> {
    fn default() -> Self {
        Frame { start: Bound::Unbounded, end: Bound::Groups(0), exclude: Exclude::NoOthers }
    }
}

impl<C> Frame<C> {
    /// Whether it can end between two peers.
    pub fn counts_rows(&self) -> bool {
        matches!(self.start, Bound::Rows(_)) || matches!(self.end, Bound::Rows(_))
    }

    pub fn operands_mut(&mut self) -> impl Iterator<Item = &mut C> {
        let pairs = [&mut self.start, &mut self.end].into_iter().filter_map(|bound| match bound {
            Bound::Value { key, limit } => Some([key, limit]),
            _ => None,
        });
        pairs.flatten()
    }

    pub fn map<D>(self, mut convert: impl FnMut(C) -> D) -> Frame<D> {
        let [start, end] = [self.start, self.end].map(|bound| match bound {
            Bound::Unbounded => Bound::Unbounded,
            Bound::Rows(offset) => Bound::Rows(offset),
            Bound::Groups(offset) => Bound::Groups(offset),
            Bound::Value { key, limit } => {
                Bound::Value { key: convert(key), limit: convert(limit) }
            }
        });
        Frame { start, end, exclude: self.exclude }
    }
}

impl WindowCall {
    /// A call without arguments.
    pub fn plain(function: &'static Window, output: Column) -> WindowCall {
        let call = OwnCall { function, arguments: Vec::new(), ignore_nulls: false, output };
        WindowCall { function: WindowFunction::Own(call), frame: Frame::default() }
    }

    pub fn output(&self) -> Column {
        match &self.function {
            WindowFunction::Own(call) => call.output,
            WindowFunction::Aggregate(call) => call.output,
        }
    }

    pub fn aggregate(&self) -> Option<&AggregateCall> {
        if let WindowFunction::Aggregate(call) = &self.function { Some(call) } else { None }
    }

    pub fn own(&self) -> Option<&OwnCall> {
        if let WindowFunction::Own(call) = &self.function { Some(call) } else { None }
    }

    /// The columns that the function reads, apart from those of the frame's bounds.
    pub fn arguments(&self) -> Vec<Column> {
        match &self.function {
            WindowFunction::Own(call) => call.arguments.clone(),
            WindowFunction::Aggregate(call) => call.inputs().collect(),
        }
    }

    pub fn inputs(&self) -> Vec<Column> {
        let (mut inputs, mut frame) = (self.arguments(), self.frame);
        inputs.extend(frame.operands_mut().map(|column| *column));
        inputs
    }

    pub fn reads_frame(&self) -> bool {
        self.own().is_none_or(|call| call.function.reads == Reads::Frame)
    }
}
