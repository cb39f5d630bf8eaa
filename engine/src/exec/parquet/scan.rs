//! Scans row groups, one to a morsel, and tests on each the conditions that its footer left open.

use std::collections::HashMap;
use std::sync::Arc;

use super::proof::{Known, Verdict};
use super::report::{Report, Shortfalls};
use super::{Input, columns_of};
use crate::error::Result;
use crate::exec::scalar::Predicate;
use crate::exec::stream::{AtLeast, Flow, Rows, Sink, Stream};
use crate::exec::{Node, Operator, Run, list, positions};
use crate::plan::{Column, ColumnSet, Expr, Names, Tree};
use crate::storage::parquet::RowGroupId;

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
    fn open<'a>(&'a self, _: &'a Run) -> Result<Rows<'a>> {
        let Input { table, conditions, trust, .. } = &self.input;
        let decided = match *trust {
            Some(trust) => {
                let used = columns_of(conditions);
                self.input.survey(&used, trust, |known| untested(conditions, known))?
            }
            None => {
                let all = || Some(((0..conditions.len()).collect(), Vec::new()));
                table.row_groups().map(|group| (group, all())).collect()
            }
        };
        let mut groups = Vec::new();
        self.report.add(|tally| {
            for (group, decision) in decided {
                match decision {
                    Some((untested, shortfalls)) => {
                        tally.distrust(shortfalls);
                        groups.push((group, untested));
                    }
                    None => tally.skipped += 1,
                }
            }
        });
        rows(&self.input, groups, &self.output, &self.report)
    }

    fn tree(&self, names: &Names) -> Tree {
        let columns = list(&self.output, |column| names.show_column(*column));
        let (name, filter) = (&self.input.name, self.input.show_filter(names));
        let skipping = if self.input.trust.is_some() { " skipping row groups" } else { "" };
        let label = format!("ParquetScan {name} {columns}{filter}{skipping}");
        Tree { label, children: self.report.lines(&self.input, names) }
    }
}

/// The `output` columns of the rows in those groups that pass the conditions.
pub fn rows<'a>(
    input: &'a Input,
    groups: Vec<(RowGroupId, Untested)>,
    output: &[Column],
    report: &'a Report,
) -> Result<Rows<'a>> {
    let mut readings = HashMap::new();
    let mut scan = Scanning { input, report, groups: Vec::with_capacity(groups.len()), size: 0 };
    for (group, untested) in groups {
        if !readings.contains_key(&untested) {
            readings.insert(untested.clone(), Arc::new(Reading::new(input, &untested, output)?));
        }
        let rows = input.table.rows_in(group) as usize;
        scan.size += if untested.is_empty() { rows } else { rows.div_ceil(3) };
        scan.groups.push((group, readings[&untested].clone()));
    }
    Ok(Box::new(scan))
}

/// What is read of a row group, and what is done with it.
struct Reading {
    /// In the table.
    positions: Vec<usize>,
    predicate: Predicate,
    /// Where the output columns are among those read.
    kept: Vec<usize>,
}

impl Reading {
    fn new(input: &Input, untested: &[usize], output: &[Column]) -> Result<Reading> {
        let conditions = || untested.iter().map(|at| &input.conditions[*at]);
        let mut wanted = columns_of(conditions());
        wanted.extend(output.iter().copied());
        let (in_table, layout) = input.among(&wanted);
        let predicate = Predicate::compile(conditions(), &layout)?;
        Ok(Reading { positions: in_table, predicate, kept: positions(&layout, output)? })
    }
}

struct Scanning<'a> {
    input: &'a Input,
    report: &'a Report,
    groups: Vec<(RowGroupId, Arc<Reading>)>,
    size: usize,
}

impl Stream for Scanning<'_> {
    fn morsels(&self) -> usize {
        self.groups.len()
    }

    fn size(&self) -> usize {
        self.size
    }

    fn at_least(&self) -> AtLeast {
        let whole = self.groups.iter().filter(|(_, reading)| reading.predicate.is_empty());
        AtLeast { rows: whole.map(|(group, _)| self.input.table.rows_in(*group)).sum(), pairs: 0 }
    }

    fn read(&self, morsel: usize, sink: &mut Sink) -> Flow {
        let (group, reading) = &self.groups[morsel];
        let Reading { positions, predicate, kept } = &**reading;
        let mut reader = self.input.table.scan(*group, positions)?;
        self.report.add(|tally| {
            tally.scanned += 1;
            tally.page_bytes += reader.bytes_read();
        });
        reader.try_for_each(|batch| match batch? {
            batch if predicate.is_empty() => sink(batch.pick(kept)),
            batch => sink(batch.pick(kept).filter(&predicate.select(&batch)?)?),
        })
    }

    fn is_known_empty(&self) -> bool {
        self.groups.is_empty()
    }
}
