//! What a subquery would otherwise work out anew for each outer row.

use std::ptr;

use hashbrown::HashMap;

use super::{Doubts, Interpreter, Row, Rows};
use crate::error::Result;
use crate::plan::{Column, Expr, Op, Plan};
use crate::types::{Type, Value};

/// How many values are remembered, whatever the query.
const MOST_VALUES: usize = 500_000;

/// A plan, and the filter above it.
type Place = (*const Op, *const [Expr]);

/// Each result comes with the doubts that it raised.
#[derive(Default)]
pub(super) struct Memo {
    /// `None` after the first time, which may be the only one.
    rows: HashMap<Place, Option<(Rows, Doubts)>>,
    /// The ids of the columns that each subquery takes from outside.
    outer_ids: HashMap<*const Expr, Vec<usize>>,
    /// By a subquery and the values of those columns.
    values: HashMap<(*const Expr, Row), (Value, Doubts)>,
}

impl<'a> Interpreter<'a> {
    /// The plan's rows, perhaps without some that fail the conditions of a filter above it.
    pub(super) fn rows_for(&mut self, plan: &'a Plan, filter: &'a [Expr]) -> Result<Rows> {
        if !self.takes_shortcuts || !self.is_fixed(plan) {
            return self.compute(plan, filter);
        }
        let place = (ptr::from_ref(plan.op()), ptr::from_ref(filter));
        let (rows, doubts) = match self.memo.rows.get(&place) {
            Some(Some(known)) => known.clone(),
            Some(None) => self.with_its_doubts(|this| this.compute(plan, filter))?,
            None => {
                self.memo.rows.insert(place, None);
                return self.compute(plan, filter);
            }
        };
        self.doubts.add(&doubts);
        self.memo.rows.insert(place, Some((rows.clone(), doubts)));
        Ok(rows)
    }

    /// The value of `expr`, a subquery on that plan, which `work` gives.
    pub(super) fn remembered(
        &mut self,
        (expr, plan): (&Expr, &Plan),
        work: impl FnOnce(&mut Self) -> Result<Value>,
    ) -> Result<Value> {
        if !self.takes_shortcuts || self.reads_passing_rows(plan) {
            return work(self);
        }
        let ids = self.memo.outer_ids.entry(ptr::from_ref(expr)).or_insert_with(|| {
            let outer = expr.columns();
            let is_outer = |id: &usize| outer.contains(Column { id: *id as u32, ty: Type::Null });
            (0..self.current.len()).filter(is_outer).collect()
        });
        let outer: Row = ids.iter().map(|id| self.current[*id].clone()).collect();
        // The two zeros are equal, and yet a subquery can tell them apart.
        if outer.iter().any(|value| matches!(value, Value::Double(0.0) | Value::Composite(_))) {
            return work(self);
        }
        let place = (ptr::from_ref(expr), outer);
        if let Some((value, doubts)) = self.memo.values.get(&place) {
            self.doubts.add(doubts);
            return Ok(value.clone());
        }
        let (value, doubts) = self.with_its_doubts(work)?;
        if self.memo.values.len() < MOST_VALUES {
            self.memo.values.insert(place, (value.clone(), doubts));
        }
        Ok(value)
    }

    /// Whether the plan gives the same rows whenever it is run.
    pub(super) fn is_fixed(&self, plan: &Plan) -> bool {
        plan.outer().is_empty() && !self.reads_passing_rows(plan)
    }

    fn reads_passing_rows(&self, plan: &Plan) -> bool {
        let mut reads_them = |part: &Plan| match part.op() {
            Op::LastStep { id, .. } | Op::Shared { id, .. } => self.passing.contains(id),
            _ => false,
        };
        !self.passing.is_empty() && plan.contains(&mut reads_them)
    }

    fn with_its_doubts<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(T, Doubts)> {
        let afresh = self.doubts.afresh();
        let before = std::mem::replace(&mut self.doubts, afresh);
        let result = work(self);
        let own = std::mem::replace(&mut self.doubts, before);
        self.doubts.add(&own);
        Ok((result?, own))
    }
}
