//! An index for equalities, which spares a loop the rows that cannot match.
//!
//! It only chooses rows to look at. The loop still evaluates every condition on them.

use std::ptr;
use std::rc::Rc;

use hashbrown::HashMap;
use itertools::Either;

use super::{Doubt, Interpreter, Row, Rows};
use crate::plan::{Comparison, Expr, Op, Plan};
use crate::types::{Type, Value};

/// By a plan and its conditions: the rows that were last searched, and their index.
pub(super) type Indexes<'a> = HashMap<(*const Op, Vec<*const Expr>), (Rows, Option<Rc<Index<'a>>>)>;

pub(super) struct Index<'a> {
    equalities: Vec<Equality<'a>>,
    positions: HashMap<Row, Vec<usize>>,
}

/// `own = sought`, where only `own` reads the rows that are searched.
struct Equality<'a> {
    own: &'a Expr,
    sought: &'a Expr,
    is_null_safe: bool,
}

impl<'a> Equality<'a> {
    fn of(condition: &'a Expr, plan: &Plan) -> Option<Self> {
        let Expr::Compare(op @ (Comparison::Equal | Comparison::NotDistinct), a, b) = condition
        else {
            return None;
        };
        // Such values raise doubts when they are nearly equal, which no index would show.
        if a.ty() == Type::Double || a.ty().is_composite() || condition.has_subquery() {
            return None;
        }
        let reads_rows = |expr: &Expr| expr.columns().intersects(plan.produced());
        let (own, sought) = if reads_rows(a) { (a, b) } else { (b, a) };
        let splits = own.columns().is_subset(plan.produced()) && !reads_rows(sought);
        (reads_rows(own) && splits).then(|| Self { own, sought, is_null_safe: op.is_null_safe() })
    }
}

impl<'a> Interpreter<'a> {
    /// An index of the plan's rows, once they are to be searched more than once.
    pub(super) fn index(
        &mut self,
        (plan, rows): (&Plan, &Rows),
        conditions: impl Iterator<Item = &'a Expr> + Clone,
        searches: usize,
    ) -> Option<Rc<Index<'a>>> {
        if !self.takes_shortcuts {
            return None;
        }
        let place = (ptr::from_ref(plan.op()), conditions.clone().map(ptr::from_ref).collect());
        let index = match self.indexes.remove(&place).filter(|(old, _)| Rc::ptr_eq(old, rows)) {
            Some((_, Some(index))) => Some(index),
            None if searches < 2 => None,
            _ => self.build_index(plan, rows, conditions).map(Rc::new),
        };
        self.indexes.insert(place, (rows.clone(), index.clone()));
        index
    }

    /// `None` without an equality, or if a key has an error: the plain loop then deals with that.
    fn build_index(
        &mut self,
        plan: &Plan,
        rows: &[Row],
        conditions: impl Iterator<Item = &'a Expr>,
    ) -> Option<Index<'a>> {
        let equalities: Vec<_> = conditions.filter_map(|it| Equality::of(it, plan)).collect();
        equalities.first()?;
        let mut positions = HashMap::<_, Vec<_>>::new();
        for (at, row) in rows.iter().enumerate() {
            self.load(plan, row).ok()?;
            positions.entry(self.key(equalities.iter().map(|it| it.own))?).or_default().push(at);
        }
        Some(Index { equalities, positions })
    }

    /// The positions, among so many rows, of those that may meet the conditions.
    pub(super) fn candidates<'i>(
        &mut self,
        index: Option<&'i Index<'a>>,
        rows: usize,
    ) -> impl Iterator<Item = usize> + use<'i> {
        let found = index.and_then(|index| {
            let key = self.key(index.equalities.iter().map(|it| it.sought))?;
            let mut parts = index.equalities.iter().zip(&key);
            let is_unknown = parts.any(|(it, value)| value.is_null() && !it.is_null_safe);
            Some(if is_unknown { &[] } else { index.rows_with(&key) })
        });
        found.map_or(Either::Left(0..rows), |found| Either::Right(found.iter().copied()))
    }

    /// Texts that some collation finds equal get one key, so that they meet and raise their doubt.
    fn key(&mut self, parts: impl Iterator<Item = &'a Expr>) -> Option<Row> {
        let part = |expr| match self.evaluate(expr).ok()? {
            Value::Text(text) => {
                self.doubts.note(Doubt::Collation, !text.is_ascii());
                Some(text.trim_end().to_ascii_lowercase().into())
            }
            other => Some(other),
        };
        parts.map(part).collect()
    }
}

impl Index<'_> {
    fn rows_with(&self, key: &[Value]) -> &[usize] {
        self.positions.get(key).map_or(&[], Vec::as_slice)
    }

    /// Rows that stand for all on which a lone equality is unknown: one whose side of it is NULL,
    /// and any at all, in case the other side is.
    pub(super) fn unknowns(&self) -> impl Iterator<Item = usize> {
        let any = (!self.positions.is_empty()).then_some(0);
        self.rows_with(&[Value::Null]).first().copied().into_iter().chain(any)
    }
}
