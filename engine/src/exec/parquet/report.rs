//! What an operator did with a table's row groups, for `explain --analyze`.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::PoisonError;

use super::Input;
use super::proof::Known;
use crate::functions::aggregate::Statistic;
use crate::plan::{Column, ColumnSet, Names, Tree};
use crate::storage::parquet::trust::{Extreme, Reason};
use crate::types::Type;

/// Nothing until the operator has run.
#[derive(Default)]
pub struct Report(Mutex<Option<Tally>>);

#[derive(Default)]
pub struct Tally {
    pub skipped: usize,
    pub answered: usize,
    pub scanned: usize,
    pub page_bytes: u64,
    /// By column id and reason, the row groups that were scanned for want of a statistic.
    distrusted: BTreeMap<(u32, Reason), usize>,
}

/// Why each column's statistics fell short in one row group.
pub type Shortfalls = Vec<(Column, Reason)>;

impl Report {
    pub fn add(&self, count: impl FnOnce(&mut Tally)) {
        count(self.0.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert_default());
    }

    pub fn lines(&self, input: &Input, names: &Names) -> Vec<Tree> {
        let tally = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(Tally { skipped, answered, scanned, page_bytes, distrusted }) = &*tally else {
            return Vec::new();
        };
        let (files, footer_bytes) = (input.table.file_count(), input.table.footer_bytes());
        let counts = [
            format!("row groups: {skipped} skipped, {answered} from footers, {scanned} scanned"),
            format!(
                "bytes read: {footer_bytes} in {}, {page_bytes} in pages",
                many(files, "footer")
            ),
        ];
        let reasons = distrusted.iter().map(|((id, reason), groups)| {
            format!(
                "not trusted: {} in {}: {reason}",
                names.show_id(*id),
                many(*groups, "row group")
            )
        });
        counts
            .into_iter()
            .chain(reasons)
            .map(|label| Tree { label, children: Vec::new() })
            .collect()
    }
}

fn many(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl Tally {
    pub fn distrust(&mut self, mut shortfalls: Shortfalls) {
        shortfalls.sort_by_key(|(column, reason)| (column.id, *reason));
        shortfalls.dedup();
        for (column, reason) in shortfalls {
            *self.distrusted.entry((column.id, reason)).or_default() += 1;
        }
    }
}

impl Known<'_> {
    /// What those columns' statistics lack for an aggregate, or else for a filter.
    pub fn shortfalls(&self, used: &ColumnSet, function: Option<Statistic>) -> Shortfalls {
        let unknown = |extreme: &Extreme| match extreme {
            Extreme::Unknown(reason) => Some(*reason),
            Extreme::Bound(_, reason) if function.is_some() => Some(*reason),
            _ => None,
        };
        let columns = self.columns.iter().zip(&self.facts).filter(|(own, _)| used.contains(**own));
        let columns = columns.filter(|(_, facts)| facts.nulls != Ok(self.rows));
        let reasons = columns.flat_map(|(column, facts)| {
            let nans = facts.nans.err().filter(|_| column.ty == Type::Double);
            let (nulls, min, max) = (facts.nulls.err(), unknown(&facts.min), unknown(&facts.max));
            let reasons = match function {
                None => [nulls, nans, min.or(max)],
                Some(Statistic::Min) => [min, None, None],
                Some(Statistic::Max) => [max, nans, None],
                Some(_) => [nulls, None, None],
            };
            reasons.into_iter().flatten().map(|reason| (*column, reason))
        });
        reasons.collect()
    }
}
