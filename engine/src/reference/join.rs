//! Joins, as nested loops.

use std::rc::Rc;

use super::expr::{or, truth};
use super::index::Index;
use super::{Interpreter, Row, check_size_within, push};
use crate::doubt::is_data_error;
use crate::error::Result;
use crate::plan::{Apply, ApplyKind, Expr, Join, JoinKind, Plan};
use crate::types::Value;

impl<'a> Interpreter<'a> {
    pub(super) fn join(&mut self, join: &'a Join, filter: &'a [Expr]) -> Result<Vec<Row>> {
        let filter = if join.kind == JoinKind::Inner { filter } else { &[] };
        let (left, right) = (self.rows_for(&join.left, filter), self.rows_for(&join.right, filter));
        let is_empty = |rows: &Result<Rc<Vec<Row>>>| rows.as_ref().is_ok_and(|r| r.is_empty());
        if is_empty(&left) && is_data_error(&right) && join.kind != JoinKind::Full
            || is_empty(&right) && is_data_error(&left) && join.kind == JoinKind::Inner
        {
            return Ok(Vec::new());
        }
        let (left, right) = (left?, right?);
        // `FROM a, b WHERE a.k = b.k` has its equality in the filter.
        let is_decided_here = |condition: &&Expr| {
            let mut others = condition.columns();
            [&join.left, &join.right].iter().for_each(|side| others.remove_all(side.produced()));
            others.is_empty()
        };
        let conditions = join.on.iter().chain(filter.iter().filter(is_decided_here));
        let index = self.index((&join.right, &right), conditions, left.len());
        let mut joined = Vec::new();
        let mut matched = vec![false; right.len()];
        for row in left.iter() {
            self.load(&join.left, row)?;
            let matches = self.matches((&join.right, &right), &join.on, index.as_deref())?;
            matches.iter().for_each(|(at, _)| matched[*at] = true);
            self.combine(&join.kind, row, &join.right, &matches, &mut joined)?;
        }
        if join.kind == JoinKind::Full {
            for (row, _) in right.iter().zip(matched).filter(|(_, matched)| !matched) {
                push(&mut joined, [&nulls(&join.left)[..], row].concat())?;
            }
        }
        Ok(joined)
    }

    pub(super) fn apply(&mut self, apply: &'a Apply) -> Result<Vec<Row>> {
        let mut joined = Vec::new();
        for row in self.rows(&apply.left)?.iter() {
            self.load(&apply.left, row)?;
            let evaluated = apply.guard.is_none_or(|guard| truth(self.get(guard)) == Some(true));
            let right = if evaluated { self.rows(&apply.right)? } else { Rc::default() };
            let index = self.index((&apply.right, &right), apply.on.iter(), 1);
            let matches = self.matches((&apply.right, &right), &apply.on, index.as_deref())?;
            match &apply.kind {
                ApplyKind::Join(kind) => {
                    self.combine(kind, row, &apply.right, &matches, &mut joined)?
                }
                ApplyKind::Domain => {
                    self.combine(&JoinKind::Inner, row, &apply.right, &matches, &mut joined)?
                }
                ApplyKind::Scalar { value, unmatched, .. } => {
                    let value = match matches.as_slice() {
                        [] if !evaluated => Value::Null,
                        [] => self.evaluate(unmatched)?,
                        [(_, only)] => {
                            self.load(&apply.right, only)?;
                            self.evaluate(value)?
                        }
                        _ => return self.second_match(),
                    };
                    push(&mut joined, [&row[..], &[value]].concat())?;
                }
            }
        }
        Ok(joined)
    }

    /// Those of the plan's rows, with their positions, that meet the conditions.
    pub(super) fn matches<'r>(
        &mut self,
        (plan, rows): (&Plan, &'r [Row]),
        conditions: &'a [Expr],
        index: Option<&Index<'a>>,
    ) -> Result<Vec<(usize, &'r Row)>> {
        let mut matches = Vec::new();
        for at in self.candidates(index, rows.len()) {
            self.load(plan, &rows[at])?;
            if self.passes(conditions)? {
                matches.push((at, &rows[at]));
            }
        }
        Ok(matches)
    }

    /// Adds to `joined` what a join makes of one left row and its matches.
    fn combine(
        &mut self,
        kind: &'a JoinKind,
        left: &[Value],
        right: &Plan,
        matches: &[(usize, &Row)],
        joined: &mut Vec<Row>,
    ) -> Result<()> {
        // Joins multiply rows, and a budget's worth of wide ones would take hundreds of megabytes.
        check_size_within(self.budget as usize, joined.len(), joined.first().map_or(0, Vec::len))?;
        let mut add = |more: &[Value]| push(joined, [left, more].concat());
        match (kind, matches.len()) {
            (JoinKind::Single, 2..) => self.second_match(),
            (JoinKind::Left | JoinKind::Full | JoinKind::Single, 0) => add(&nulls(right)),
            (JoinKind::Inner | JoinKind::Left | JoinKind::Full | JoinKind::Single, _) => {
                matches.iter().try_for_each(|(_, row)| add(row))
            }
            (JoinKind::Semi, 1..) | (JoinKind::Anti, 0) => add(&[]),
            (JoinKind::Semi | JoinKind::Anti, _) => Ok(()),
            (JoinKind::Mark { test: None, .. }, count) => add(&[(count > 0).into()]),
            (JoinKind::Mark { test: Some(test), .. }, _) => {
                let mut mark = Some(false);
                for (_, row) in matches {
                    self.load(right, row)?;
                    mark = or(mark, truth(&self.evaluate(test)?));
                }
                add(&[mark.into()])
            }
        }
    }

    fn second_match<T>(&mut self) -> Result<T> {
        let error = self.second_row();
        self.doubts.avoidable(Err(error))
    }
}

fn nulls(plan: &Plan) -> Row {
    vec![Value::Null; plan.columns().len()]
}
