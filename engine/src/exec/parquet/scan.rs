//! Scans row groups, and tests on each the conditions that its footer left open.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use super::proof::{Known, Verdict};
use super::report::{Report, Shortfalls};
use super::select::Reading;
use super::{Input, columns_of};
use crate::error::Result;
use crate::exec::sieve::{Sieve, Sieves};
use crate::exec::stream::{Flow, Rows, Sink, Stream};
use crate::exec::{Node, Operator, Run, list};
use crate::plan::{Column, ColumnSet, Expr, Names, Tree};
use crate::storage::parquet::RowGroupId;
use crate::types::arrays::Batch;

/// A longer row group is several morsels.
const MORSEL_ROWS: usize = 32 * Batch::ROWS;

pub fn node(input: Input, needed: &ColumnSet) -> Node {
    let (_, output) = input.among(needed);
    Node::new(output.clone(), ParquetScan { input, output, report: Report::default() })
}

struct ParquetScan {
    input: Input,
    output: Vec<Column>,
    report: Report,
}

/// The positions of the conditions that a row group's rows have yet to be tested on.
pub type Untested = Vec<usize>;

/// The conditions that a footer leaves open and why, or `None` if no row passes them all.
pub fn untested(conditions: &[Expr], known: &Known) -> Option<(Untested, Shortfalls)> {
    let mut open = Vec::new();
    for (at, condition) in conditions.iter().enumerate() {
        match known.verdict([condition]) {
            Verdict::None => return None,
            Verdict::All => {}
            Verdict::Unknown | Verdict::MayFail => open.push(at),
        }
    }
    let shortfalls = known.shortfalls(&columns_of(open.iter().map(|at| &conditions[*at])), None);
    Some((open, shortfalls))
}

impl Operator for ParquetScan {
    fn open<'a>(&'a self, _: &'a Run, sieves: &Sieves) -> Result<Rows<'a>> {
        let Input { table, conditions, trust, .. } = &self.input;
        let decided = match *trust {
            Some(trust) => {
                let mut used = columns_of(conditions);
                used.extend(sieves.iter().map(|(column, _)| *column));
                self.input.survey(&used, trust, |known| {
                    let share = Some(sifted_share(sieves, known)).filter(|share| *share > 0.0)?;
                    Some((untested(conditions, known)?, share))
                })?
            }
            None => {
                let all = || Some((((0..conditions.len()).collect(), Vec::new()), 1.0));
                table.row_groups().map(|group| (group, all())).collect()
            }
        };
        let (mut groups, mut rows) = (Vec::new(), 0.0);
        self.report.add(|tally| {
            for (group, decision) in decided {
                match decision {
                    Some(((untested, shortfalls), share)) => {
                        tally.distrust(shortfalls);
                        let is_selective = |at: &usize| !matches!(conditions[*at], Expr::Not(_));
                        let passing = if untested.iter().any(is_selective) { 0.3 } else { 1.0 };
                        rows += table.rows_in(group) as f64 * share * passing;
                        groups.push((group, untested));
                    }
                    None => tally.skipped += 1,
                }
            }
        });
        let scan = Scanning::new(&self.input, groups, sieves, &self.output, &self.report)?;
        Ok(Box::new(Scanning { size: rows.ceil() as usize, ..scan }))
    }

    fn tree(&self, names: &Names) -> Tree {
        let columns = list(&self.output, |column| names.show_column(*column));
        let (name, filter) = (&self.input.name, self.input.show_filter(names));
        let skipping = if self.input.trust.is_some() { " skipping row groups" } else { "" };
        let label = format!("ParquetScan {name} {columns}{filter}{skipping}");
        Tree { label, children: self.report.lines(&self.input, names) }
    }
}

/// Roughly the share of a row group that passes the sieves. Zero is certain.
fn sifted_share(sieves: &Sieves, known: &Known) -> f64 {
    let share = |(column, sieve): &(Column, Arc<Sieve>)| {
        let facts = &known.facts[known.index(*column)?];
        Some(sieve.share(facts.min.value(), facts.max.value()))
    };
    sieves.iter().filter_map(share).fold(1.0, f64::min)
}

/// The `output` columns of the rows in some row groups that pass the conditions.
pub struct Scanning<'a> {
    input: &'a Input,
    report: &'a Report,
    morsels: Vec<(RowGroupId, Range<usize>, Arc<Reading>)>,
    size: usize,
}

impl<'a> Scanning<'a> {
    pub fn new(
        input: &'a Input,
        groups: Vec<(RowGroupId, Untested)>,
        sieves: &Sieves,
        output: &[Column],
        report: &'a Report,
    ) -> Result<Self> {
        let mut readings = HashMap::new();
        let mut scan = Scanning { input, report, morsels: Vec::new(), size: 0 };
        for (group, untested) in groups {
            if !readings.contains_key(&untested) {
                let conditions: Vec<_> = untested.iter().map(|at| &input.conditions[*at]).collect();
                let reading = Reading::new(input, &conditions, sieves, output)?;
                readings.insert(untested.clone(), Arc::new(reading));
            }
            let rows = input.table.rows_in(group) as usize;
            scan.size += if untested.is_empty() { rows } else { rows.div_ceil(3) };
            // However many rows a footer claims, the list stays short.
            let step = rows.div_ceil(rows.div_ceil(MORSEL_ROWS).min(64));
            let part = |start| (group, start..rows.min(start + step), readings[&untested].clone());
            scan.morsels.extend((0..rows).step_by(step).map(part));
        }
        Ok(scan)
    }
}

impl Stream for Scanning<'_> {
    fn morsels(&self) -> usize {
        self.morsels.len()
    }

    fn size(&self) -> usize {
        self.size
    }

    fn read(&self, morsel: usize, sink: &mut Sink) -> Flow {
        let (id, rows, reading) = &self.morsels[morsel];
        let mut group = self.input.table.row_group(*id)?;
        let flow = reading.read(&mut group, rows.clone(), sink);
        if rows.start == 0 {
            self.report.add(|tally| {
                tally.scanned += 1;
                tally.page_bytes += group.bytes_read;
            });
        }
        flow
    }

    fn is_known_empty(&self) -> bool {
        self.morsels.is_empty()
    }
}
