//! Semi, anti and mark joins, which ask only whether each left row has a match.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use arrow::array::BooleanArray;
use arrow::buffer::{BooleanBuffer, NullBuffer};

use super::{Build, HashJoin, LEFT};
use crate::error::Result;
use crate::exec::stream::{Rows, computed, through};
use crate::exec::{Run, drain};
use crate::plan::JoinKind;
use crate::types::arrays::Batch;

/// Streams the left input past the right.
pub fn probing_with_left<'a>(join: &'a HashJoin, right: Build<'a>, left: Rows<'a>) -> Rows<'a> {
    let size = if join.kind == JoinKind::Semi { left.size().div_ceil(2) } else { left.size() };
    through(left, size, move |batch: Batch| {
        let right = &right;
        let (matching, unknown) = right.matchers.split_at(join.matching);
        let mut flags = vec![false; batch.rows];
        matching.iter().try_for_each(|matcher| matcher.flag_probing(&batch, &mut flags))?;
        let matched = BooleanBuffer::from(&flags[..]);
        unknown.iter().try_for_each(|matcher| matcher.flag_probing(&batch, &mut flags))?;
        output(join, &batch, matched, |row| flags[row])
    })
}

/// Holds the left input, and gives its rows once the whole right input has gone past.
pub fn probing_with_right<'a>(
    join: &HashJoin,
    left: Build,
    right: Rows,
    run: &Run,
) -> Result<Rows<'a>> {
    let rows = left.batch.rows;
    let _memory = run.budget.reserve(rows * left.matchers.len())?;
    let unset = |_| (0..rows).map(|_| AtomicBool::new(false)).collect();
    let flags: Vec<Vec<AtomicBool>> = left.matchers.iter().map(unset).collect();
    let flag = |_: &mut (), batch: Batch| {
        left.matchers
            .iter()
            .zip(&flags)
            .try_for_each(|(matcher, flags)| matcher.flag_held(&batch, flags))
    };
    drain::fold(&*right, right.morsels(), || (), flag, |_, _| Ok(()))?;
    let any = |flags: &[Vec<AtomicBool>], row: usize| flags.iter().any(|of| of[row].load(Relaxed));
    let matched = BooleanBuffer::collect_bool(rows, |row| any(&flags[..join.matching], row));
    let flagged = |row: usize| any(&flags, row);
    computed(output(join, &left.batch, matched, flagged)?, run)
}

/// `flagged` says whether a row satisfied any of the join's conditions, and not just a matching one.
fn output(
    join: &HashJoin,
    left: &Batch,
    matched: BooleanBuffer,
    flagged: impl Fn(usize) -> bool,
) -> Result<Batch> {
    let mut batch = left.pick(&join.kept[LEFT]);
    match join.kind {
        JoinKind::Semi => batch.filter(&matched),
        JoinKind::Anti => batch.filter(&!&matched),
        _ => {
            let known = || {
                BooleanBuffer::collect_bool(left.rows, |row| matched.value(row) || !flagged(row))
            };
            let nulls = (join.conditions.len() > join.matching).then(|| NullBuffer::new(known()));
            batch.arrays.push(Arc::new(BooleanArray::new(matched, nulls)));
            Ok(batch)
        }
    }
}
