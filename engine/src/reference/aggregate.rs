//! Aggregates: with keys, without, and over grouping sets.

use itertools::Itertools;

use super::expr::truth;
use super::{Doubt, Interpreter, Row, push};
use crate::error::Result;
use crate::functions::aggregate::{Group, Order};
use crate::plan::{AggregateCall, Column, GroupingSets, Plan};
use crate::types::Value;

impl<'a> Interpreter<'a> {
    pub(super) fn aggregate(
        &mut self,
        input: &'a Plan,
        keys: &[Column],
        calls: &[AggregateCall],
    ) -> Result<Vec<Row>> {
        let rows = self.rows(input)?;
        self.grouped(input, &rows, keys, calls)
    }

    pub(super) fn scalar_aggregate(
        &mut self,
        input: &'a Plan,
        calls: &[AggregateCall],
    ) -> Result<Vec<Row>> {
        let rows = self.rows(input)?;
        Ok(vec![self.totals(input, &rows.iter().collect::<Vec<_>>(), calls)?])
    }

    pub(super) fn grouping_sets(&mut self, sets: &'a GroupingSets) -> Result<Vec<Row>> {
        let GroupingSets { input, keys, calls, .. } = sets;
        let rows = self.rows(input)?;
        let mut result = Vec::new();
        for (number, set) in sets.sets.iter().enumerate() {
            let groups = if set.is_empty() {
                vec![self.totals(input, &rows.iter().collect::<Vec<_>>(), calls)?]
            } else {
                let columns: Vec<Column> = set.iter().map(|at| keys[*at].0).collect();
                self.grouped(input, &rows, &columns, calls)?
            };
            for group in groups {
                let mut row = vec![Value::Null; keys.len()];
                set.iter().zip(&group).for_each(|(at, key)| row[*at] = key.clone());
                row.push(Value::Integer(number as i64));
                row.extend_from_slice(&group[set.len()..]);
                push(&mut result, row)?;
            }
        }
        Ok(result)
    }

    /// For each group, its keys and then the result of each call.
    fn grouped(
        &mut self,
        input: &Plan,
        rows: &[Row],
        keys: &[Column],
        calls: &[AggregateCall],
    ) -> Result<Vec<Row>> {
        let keys = self.pick(input, rows, keys)?;
        let mut result = Vec::new();
        for group in self.groups(&keys) {
            let members: Vec<&Row> = group.iter().map(|at| &rows[*at]).collect();
            result.push([keys[group[0]].clone(), self.totals(input, &members, calls)?].concat());
        }
        Ok(result)
    }

    fn totals(&mut self, input: &Plan, rows: &[&Row], calls: &[AggregateCall]) -> Result<Row> {
        let total = |call: &AggregateCall| {
            let was_open = self.doubts.noticed.contains(Doubt::RowOrder);
            let total = self.total(input, rows, call);
            // Only here is the function named, since a window may take the doubt back.
            if !was_open && self.doubts.noticed.remove(Doubt::RowOrder) {
                self.doubts.blame(Doubt::RowOrder, call.function.names[0]);
            }
            total
        };
        calls.iter().map(total).collect()
    }

    /// Whether the call takes in that row of the input.
    pub(super) fn counts(&self, call: &AggregateCall, input: &Plan, row: &[Value]) -> bool {
        let cell = |column| self.cell(input, row, column);
        let passes = call.filter.is_none_or(|filter| truth(cell(filter)) == Some(true));
        let has_null = call.arguments.iter().any(|argument| cell(*argument).is_null());
        passes && !(has_null && call.function.skips_nulls)
    }

    /// The result of one call over some of the input's rows.
    pub(super) fn total(
        &mut self,
        input: &Plan,
        rows: &[&Row],
        call: &AggregateCall,
    ) -> Result<Value> {
        self.spend(rows.len())?;
        let counted = rows.iter().copied().filter(|row| self.counts(call, input, row)).collect();
        let mut arguments: Vec<Row> = Vec::new();
        for peers in self.peers(input, counted, &call.order, Doubt::NullOrder)? {
            let first = arguments.len();
            arguments.extend(peers.iter().map(|row| self.cells(input, row, &call.arguments)));
            let heeds_order = call.function.order == Order::Heeded;
            self.doubts
                .note(Doubt::RowOrder, heeds_order && !arguments[first..].iter().all_equal());
        }
        if call.distinct {
            arguments =
                self.groups(&arguments).iter().map(|group| arguments[group[0]].clone()).collect();
        }
        let group = Group { rows: &arguments, ty: call.output.ty };
        let result = call.function.of(group, &mut self.doubts);
        self.doubts.avoidable(result)
    }
}
