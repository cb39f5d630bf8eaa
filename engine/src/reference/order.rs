//! What depends on an order: ORDER BY, LIMIT and window functions.

use std::cmp::Ordering;

use super::{Doubt, Interpreter, Row};
use crate::doubt::{Hazard, is_data_error};
use crate::error::Result;
use crate::plan::{Column, Op, Plan, Ranking, SortKey, WindowCall};
use crate::types::Value;

/// The operator whose order the result keeps, if there is one.
pub(super) fn final_order(plan: &Plan) -> Option<&Plan> {
    match plan.op() {
        Op::Project { input, .. } | Op::With { body: input, .. } => final_order(input),
        Op::Sort { .. } => Some(plan),
        Op::Limit { order, .. } => (!order.is_empty()).then_some(plan),
        _ => None,
    }
}

impl<'a> Interpreter<'a> {
    /// Orders the rows, and keeps `count` of them after `offset`.
    pub(super) fn limit(
        &mut self,
        plan: &Plan,
        input: &'a Plan,
        order: &[SortKey],
        offset: u64,
        count: Option<u64>,
    ) -> Result<Vec<Row>> {
        let rows = self.rows(input);
        if count == Some(0) && is_data_error(&rows) {
            return Ok(Vec::new());
        }
        let rows = rows?;
        let within = |position: u64| position.min(rows.len() as u64) as usize;
        let (start, end) =
            (within(offset), within(offset.saturating_add(count.unwrap_or(u64::MAX))));
        if start == end {
            return Ok(Vec::new());
        }
        let cuts = end - start < rows.len();
        let null_order = if cuts { Doubt::NullOrder } else { Doubt::FinalNullOrder };
        let peers = self.peers(input, rows.iter().collect(), order, null_order)?;
        let (mut passed, mut ordered) = (0, true);
        for group in &peers {
            let range = passed..passed + group.len();
            passed = range.end;
            if range.start < end && start < range.end && !are_alike(group) {
                self.doubts.note(Doubt::Ties, range.start < start || end < range.end);
                ordered = false;
            }
        }
        if self.final_order == Some(plan) {
            self.ordered = ordered;
        }
        Ok(peers.concat()[start..end].iter().copied().cloned().collect())
    }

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
            let peers = self.peers(input, members, order, Doubt::NullOrder)?;
            let sorted = peers.concat();
            let mut before = 0;
            for (earlier_groups, group) in peers.iter().enumerate() {
                let through = before + group.len();
                let place = Place { before, through, earlier_groups, rows: sorted.len() };
                let first = result.len();
                result.extend(group.iter().copied().cloned());
                for call in calls {
                    let values = match call {
                        WindowCall::Aggregate(call) => {
                            vec![self.total(input, &sorted[..through], call)?; group.len()]
                        }
                        WindowCall::Ranking(ranking, _) => {
                            // A rank is unsigned in DataFusion, and a decimal beside an integer.
                            self.doubts.beware(Hazard::LooseInteger, true);
                            (before..through).map(|at| place.rank(*ranking, at)).collect()
                        }
                    };
                    self.doubts.note(Doubt::Ties, !are_alike(&values) && !are_alike(group));
                    result[first..].iter_mut().zip(values).for_each(|(row, value)| row.push(value));
                }
                before = through;
            }
        }
        Ok(result)
    }

    /// Sorts the rows, and gives them in groups that tie.
    pub(super) fn peers<'r>(
        &mut self,
        input: &Plan,
        rows: Vec<&'r Row>,
        order: &[SortKey],
        null_order: Doubt,
    ) -> Result<Vec<Vec<&'r Row>>> {
        let mut keyed: Vec<(Row, &Row)> = Vec::new();
        for row in rows {
            self.load(input, row)?;
            keyed.push((order.iter().map(|key| self.get(key.column).clone()).collect(), row));
        }
        keyed.sort_by(|(a, _), (b, _)| {
            let by_key = |(key, (a, b)): (&SortKey, (&Value, &Value))| {
                self.doubts.order(a, b);
                if a.is_null() == b.is_null() {
                    return if key.descending { b.cmp(a) } else { a.cmp(b) };
                }
                self.doubts.note(null_order, key.stated_nulls_first.is_none());
                if a.is_null() == key.nulls_first() { Ordering::Less } else { Ordering::Greater }
            };
            let mut orders = order.iter().zip(a.iter().zip(b)).map(by_key);
            orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
        });
        let groups = keyed.chunk_by(|(a, _), (b, _)| a == b);
        Ok(groups.map(|group| group.iter().map(|(_, row)| *row).collect()).collect())
    }
}

fn are_alike<T: PartialEq>(items: &[T]) -> bool {
    items.windows(2).all(|pair| pair[0] == pair[1])
}

/// Where a group of peers stands in its partition, in rows.
struct Place {
    before: usize,
    through: usize,
    earlier_groups: usize,
    rows: usize,
}

impl Place {
    /// The value for the row at that position in the partition, from 0.
    fn rank(&self, ranking: Ranking, at: usize) -> Value {
        let from_one = |position: usize| Value::Integer(position as i64 + 1);
        match ranking {
            Ranking::RowNumber => from_one(at),
            Ranking::Rank => from_one(self.before),
            Ranking::DenseRank => from_one(self.earlier_groups),
            Ranking::PercentRank => (self.before as f64 / (self.rows - 1).max(1) as f64).into(),
            Ranking::CumeDist => (self.through as f64 / self.rows as f64).into(),
            Ranking::Ntile(buckets) => {
                let buckets = buckets.min(self.rows as u64) as usize;
                let (size, larger) = (self.rows / buckets, self.rows % buckets);
                let in_larger = at < larger * (size + 1);
                from_one(if in_larger { at / (size + 1) } else { (at - larger) / size })
            }
        }
    }
}
