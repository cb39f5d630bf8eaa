//! Reads the rows of a row group that pass some tests. Each test reads its columns only for the
//! rows that passed those before it, and the tests that drop the most rows come to go first.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, new_null_array};
use arrow::buffer::BooleanBuffer;
use itertools::Itertools;

use super::{Input, columns_of};
use crate::error::Result;
use crate::exec::batch::gather;
use crate::exec::positions;
use crate::exec::scalar::Predicate;
use crate::exec::sieve::{Sieve, Sieves};
use crate::exec::stream::{Flow, Sink};
use crate::plan::{Column, Expr};
use crate::storage::parquet::{Cells, Chosen, ColumnCursor, RowGroup};
use crate::types::arrays::Batch;

/// A sieve that lets more than this share of the rows pass is tried only now and then.
const USEFUL_SHARE: f64 = 0.8;
const BATCHES_PER_RETRY: usize = 8;

/// What is read of a row group, and what is done with it.
pub struct Reading {
    /// The columns that are read, and their positions in the table.
    layout: Vec<Column>,
    positions: Vec<usize>,
    /// None can fail, so they go in any order.
    tests: Vec<Test>,
    /// The conditions from the first that can fail on.
    last: Option<Test>,
    /// Where the output columns are in the layout.
    kept: Vec<usize>,
}

struct Test {
    /// In the layout.
    columns: Vec<usize>,
    predicate: Predicate,
    /// For its only column.
    sieves: Vec<Arc<Sieve>>,
}

impl Test {
    fn select(&self, batch: &Batch) -> Result<BooleanBuffer> {
        let sift = |passed, sieve: &Arc<Sieve>| &passed & &sieve.select(&batch.arrays[0]);
        Ok(self.sieves.iter().fold(self.predicate.select(batch)?, sift))
    }
}

impl Reading {
    pub fn new(
        input: &Input,
        conditions: &[&Expr],
        sieves: &Sieves,
        output: &[Column],
    ) -> Result<Reading> {
        let mut wanted = columns_of(conditions.iter().copied());
        wanted.extend(output.iter().copied().chain(sieves.iter().map(|(column, _)| *column)));
        let (in_table, layout) = input.among(&wanted);
        let test = |columns: Vec<Column>, conditions: &[&Expr]| -> Result<Test> {
            let own = sieves.iter().filter(|(column, _)| columns == [*column]);
            Ok(Test {
                predicate: Predicate::compile(conditions.iter().copied(), &columns)?,
                sieves: own.map(|(_, sieve)| sieve.clone()).collect(),
                columns: positions(&layout, &columns)?,
            })
        };
        let read_by = |conditions: &[&Expr]| input.among(&columns_of(conditions.iter().copied())).1;
        let safe = conditions.iter().take_while(|condition| !condition.can_fail()).count();
        let (safe, rest) = conditions.split_at(safe);
        let by_columns = safe.iter().map(|condition| (read_by(&[condition]), *condition));
        let by_columns = by_columns.collect_vec();
        let all = by_columns.iter().map(|(columns, _)| columns.clone());
        let all = all.chain(sieves.iter().map(|(column, _)| vec![*column])).unique();
        let conditions = by_columns.iter().cloned().into_group_map();
        let tests = all.map(|columns| {
            let own = conditions.get(&columns).map_or(&[][..], Vec::as_slice);
            test(columns, own)
        });
        let tests = tests.collect::<Result<_>>()?;
        let last = (!rest.is_empty()).then(|| test(read_by(rest), rest)).transpose()?;
        let kept = positions(&layout, output)?;
        Ok(Reading { layout, positions: in_table, tests, last, kept })
    }

    /// Gives the rows in that range which pass.
    pub fn read(&self, group: &mut RowGroup, rows: Range<usize>, sink: &mut Sink) -> Flow {
        let cursors = self.layout.iter().map(|_| None).collect();
        let mut columns = Columns { reading: self, group, cursors };
        let mut trials = self.tests.iter().map(Trial::new).collect_vec();
        'batches: for (number, start) in rows.clone().step_by(Batch::ROWS).enumerate() {
            let range = start..rows.end.min(start + Batch::ROWS);
            let mut selection = Selection { range, offsets: None, read: Vec::new() };
            trials.sort_by(|a, b| a.share.total_cmp(&b.share));
            for trial in &mut trials {
                let is_idle = trial.test.predicate.is_empty() && trial.share > USEFUL_SHARE;
                if !is_idle || number % BATCHES_PER_RETRY == 0 {
                    trial.narrow(&mut selection, &mut columns)?;
                    if selection.len() == 0 {
                        continue 'batches;
                    }
                }
            }
            if let Some(test) = &self.last {
                let passed = test.select(&columns.batch(&test.columns, &mut selection)?)?;
                selection.keep(passed.set_indices_u32().collect())?;
            }
            if selection.len() > 0 {
                sink(columns.batch(&self.kept, &mut selection)?)?;
            }
        }
        Ok(())
    }
}

/// The rows of a batch that have passed so far.
struct Selection {
    range: Range<usize>,
    offsets: Option<Vec<u32>>,
    /// What those rows hold, in some columns of the layout.
    read: Vec<(usize, Cells)>,
}

impl Selection {
    fn len(&self) -> usize {
        self.offsets.as_ref().map_or(self.range.len(), Vec::len)
    }

    /// Keeps the rows at those places among the present ones.
    fn keep(&mut self, mut places: Vec<u32>) -> Result<()> {
        if places.len() == self.len() {
            return Ok(());
        }
        for (_, cells) in &mut self.read {
            match cells {
                Cells::Codes(codes) => {
                    *codes = places.iter().map(|at| codes[*at as usize]).collect()
                }
                Cells::Stored(array) => *array = gather(array, &places.clone().into())?,
            }
        }
        if let Some(offsets) = &self.offsets {
            places.iter_mut().for_each(|place| *place = offsets[*place as usize]);
        }
        self.offsets = Some(places);
        Ok(())
    }
}

/// The columns of a row group, each opened when a row of it is first wanted.
struct Columns<'a, 'g> {
    reading: &'a Reading,
    group: &'a mut RowGroup<'g>,
    cursors: Vec<Option<ColumnCursor>>,
}

impl Columns<'_, '_> {
    fn cells(&mut self, column: usize, rows: &mut Selection) -> Result<(Cells, &ColumnCursor)> {
        let cursor = match &mut self.cursors[column] {
            Some(cursor) => cursor,
            closed => closed.insert(self.group.cursor(self.reading.positions[column])?),
        };
        let cells = match rows.read.iter().position(|(own, _)| *own == column) {
            Some(at) => rows.read.swap_remove(at).1,
            None => cursor
                .read(&Chosen { range: rows.range.clone(), offsets: rows.offsets.as_deref() })?,
        };
        Ok((cells, cursor))
    }

    fn batch(&mut self, columns: &[usize], rows: &mut Selection) -> Result<Batch> {
        let array = |column: &usize| {
            let (cells, cursor) = self.cells(*column, rows)?;
            cursor.values(cells)
        };
        Ok(Batch { arrays: columns.iter().map(array).collect::<Result<_>>()?, rows: rows.len() })
    }
}

/// How a test fares in one morsel.
struct Trial<'a> {
    test: &'a Test,
    /// Of the rows that it was given lately, the share that passed.
    share: f64,
    tested: usize,
    /// Whether NULL passes, and then each entry of the dictionary.
    verdicts: Option<Vec<bool>>,
}

impl<'a> Trial<'a> {
    fn new(test: &'a Test) -> Self {
        Trial { test, share: 0.5, tested: 0, verdicts: None }
    }

    fn narrow(&mut self, rows: &mut Selection, columns: &mut Columns) -> Result<()> {
        let before = rows.len();
        let places = match self.test.columns[..] {
            [column] => self.on_column(column, rows, columns)?,
            _ => {
                let batch = columns.batch(&self.test.columns, rows)?;
                self.test.select(&batch)?.set_indices_u32().collect()
            }
        };
        // A few rows say little.
        let weight = before as f64 / (before + self.tested.min(Batch::ROWS) / 4 + 16) as f64;
        self.share += weight * (places.len() as f64 / before as f64 - self.share);
        self.tested += before;
        rows.keep(places)
    }

    fn on_column(
        &mut self,
        column: usize,
        rows: &mut Selection,
        columns: &mut Columns,
    ) -> Result<Vec<u32>> {
        let (reading, count) = (columns.reading, rows.len());
        let select =
            |array: ArrayRef| self.test.select(&Batch { rows: array.len(), arrays: vec![array] });
        let (cells, cursor) = columns.cells(column, rows)?;
        if matches!(cells, Cells::Codes(_))
            && self.verdicts.is_none()
            && cursor.dictionary_len() <= 4 * (self.tested + count)
            && let Some(entries) = cursor.dictionary().filter(|entries| !entries.is_empty())
        {
            let null = select(new_null_array(&reading.layout[column].ty.arrow(), 1))?;
            self.verdicts = Some(null.iter().chain(&select(entries)?).collect());
        }
        let places = match (&cells, &self.verdicts) {
            (Cells::Codes(codes), Some(verdicts)) => passing(codes, verdicts),
            _ => select(cursor.values(cells.clone())?)?.set_indices_u32().collect(),
        };
        if reading.kept.contains(&column) {
            rows.read.push((column, cells));
        }
        Ok(places)
    }
}

/// The places of the codes that pass. That of a NULL is the one before zero.
fn passing(codes: &[u32], verdicts: &[bool]) -> Vec<u32> {
    let (mut places, mut count) = (vec![0; codes.len()], 0);
    // Without a branch, since a hit is often as likely as a miss.
    for (place, code) in (0..).zip(codes) {
        places[count] = place;
        count += usize::from(verdicts[code.wrapping_add(1) as usize]);
    }
    places.truncate(count);
    places
}
