//! Calls of window functions.

use itertools::Itertools;
use sqlparser::ast::{
    self, NamedWindowExpr, WindowFrameBound, WindowFrameUnits, WindowSpec, WindowType,
};

use super::aggregate::PendingAggregate;
use super::function::{Call, wrong_arguments};
use super::query::Direction;
use super::{Binder, Computed, coerce, literal, name, unsupported};
use crate::error::{Error, Result};
use crate::plan::{Column, ColumnSet, Expr, Op, Plan, Ranking, WindowCall};
use crate::types::Type;

/// A window call whose keys and arguments are still expressions.
pub struct PendingWindow {
    function: WindowFunction,
    partition: Vec<Expr>,
    order: Vec<(Expr, Direction)>,
    pub output: Column,
}

enum WindowFunction {
    Ranking(Ranking),
    Aggregate(Box<PendingAggregate>),
}

impl PendingWindow {
    pub fn exprs_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        let arguments = match &mut self.function {
            WindowFunction::Aggregate(call) => Some(call.exprs_mut()),
            WindowFunction::Ranking(_) => None,
        };
        let order = self.order.iter_mut().map(|(expr, _)| expr);
        self.partition.iter_mut().chain(order).chain(arguments.into_iter().flatten())
    }
}

impl Binder<'_> {
    pub(super) fn window_call(&mut self, call: &Call, window: &WindowType) -> Result<Expr> {
        let name = &call.name;
        if !self.scope().allows_windows {
            let clause = self.scope().clause;
            return Err(Error::invalid(format!(
                "the window function {name} is not allowed in {clause}"
            )));
        }
        let spec = match window {
            WindowType::WindowSpec(spec) => self.complete(spec.clone(), usize::MAX)?,
            WindowType::NamedWindow(name) => self.named_window(name, usize::MAX)?,
        };
        if let Some(frame) = &spec.window_frame
            && !(frame.units == WindowFrameUnits::Range
                && frame.start_bound == WindowFrameBound::Preceding(None)
                && matches!(frame.end_bound, None | Some(WindowFrameBound::CurrentRow)))
        {
            return Err(unsupported("a window frame other than the default:", &spec));
        }
        let (function, output) = match ranking(call)? {
            Some((ranking, ty)) => {
                (WindowFunction::Ranking(ranking), self.names.column(name.as_str(), ty))
            }
            None => {
                let aggregate = self.pending_aggregate(call)?;
                let output = aggregate.output;
                (WindowFunction::Aggregate(Box::new(aggregate)), output)
            }
        };
        let partition = self.exprs(&spec.partition_by)?;
        let key = |key: &ast::OrderByExpr| Ok((self.expr(&key.expr)?, Direction::of(key)?));
        let order: Vec<_> = spec.order_by.iter().map(key).collect::<Result<_>>()?;
        partition
            .iter()
            .chain(order.iter().map(|(key, _)| key))
            .try_for_each(|key| coerce::comparable(key.ty()))?;
        let mut pending = PendingWindow { function, partition, order, output };
        let mut used = ColumnSet::default();
        pending.exprs_mut().for_each(|expr| expr.add_columns_to(&mut used));
        if self.scope().windows.iter().any(|inner| used.contains(inner.output)) {
            return Err(Error::invalid(format!("a window function is inside {name}")));
        }
        self.scope().windows.push(pending);
        Ok(output.into())
    }

    /// The definition in the WINDOW clause, among the first `visible`.
    fn named_window(&mut self, ident: &ast::Ident, visible: usize) -> Result<WindowSpec> {
        let definitions = self.scope().named_windows.iter().enumerate().take(visible);
        let found = name::find(
            ident,
            definitions.map(|(at, named)| (&*named.0.value, (at, named.1.clone()))),
        );
        match found.ok_or_else(|| name::missing("window", ident))? {
            (at, NamedWindowExpr::WindowSpec(spec)) => self.complete(spec, at),
            (at, NamedWindowExpr::NamedWindow(other)) => self.named_window(&other, at),
        }
    }

    /// Fills in what a window takes from the one that it names.
    fn complete(&mut self, mut spec: WindowSpec, visible: usize) -> Result<WindowSpec> {
        let Some(name) = spec.window_name.take() else { return Ok(spec) };
        let base = self.named_window(&name, visible)?;
        if !spec.partition_by.is_empty() || !spec.order_by.is_empty() && !base.order_by.is_empty() {
            return Err(Error::invalid(format!("cannot override the keys of window {name}")));
        }
        spec.partition_by = base.partition_by;
        spec.order_by.extend(base.order_by);
        spec.window_frame = spec.window_frame.or(base.window_frame);
        Ok(spec)
    }

    /// Adds the calls' columns, with one operator for each run of calls that share a window.
    pub(super) fn windows(&mut self, input: Plan, pending: Vec<PendingWindow>) -> Result<Plan> {
        let mut input = Computed::over(input);
        let mut calls = Vec::new();
        for PendingWindow { function, partition, order, output } in pending {
            let mut column = |expr| input.column(expr, "key", &mut self.names);
            let partition = partition.into_iter().map(&mut column).unique().collect_vec();
            let order =
                order.into_iter().map(|(key, direction)| direction.on(column(key))).collect_vec();
            let call = match function {
                WindowFunction::Ranking(ranking) => WindowCall::Ranking(ranking, output),
                WindowFunction::Aggregate(call) => {
                    WindowCall::Aggregate(call.lower(&mut input, &mut self.names))
                }
            };
            calls.push(((partition, order), call));
        }
        let mut plan = input.finish();
        for ((partition, order), run) in &calls.into_iter().chunk_by(|(window, _)| window.clone()) {
            let calls = run.map(|(_, call)| call).collect();
            plan =
                self.within_limits(Plan::new(Op::Window { input: plan, partition, order, calls }))?;
        }
        Ok(plan)
    }
}

fn ranking(call: &Call) -> Result<Option<(Ranking, Type)>> {
    let found = match call.name.as_str() {
        "row_number" => (Ranking::RowNumber, Type::Integer),
        "rank" => (Ranking::Rank, Type::Integer),
        "dense_rank" => (Ranking::DenseRank, Type::Integer),
        "percent_rank" => (Ranking::PercentRank, Type::Double),
        "cume_dist" => (Ranking::CumeDist, Type::Double),
        "ntile" => {
            let buckets =
                call.args.first().map(|buckets| literal::count(buckets, "NTILE")).transpose()?;
            let buckets = buckets.flatten().filter(|buckets| *buckets > 0);
            (
                Ranking::Ntile(
                    buckets.ok_or_else(|| Error::invalid("NTILE needs at least one bucket"))?,
                ),
                Type::Integer,
            )
        }
        _ => return Ok(None),
    };
    if call.args.len() != usize::from(call.name == "ntile") {
        return Err(wrong_arguments(&call.name));
    }
    call.expect_plain().map(|()| Some(found))
}
