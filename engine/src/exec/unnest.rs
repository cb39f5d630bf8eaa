//! A row for each element of an array.

use std::sync::Arc;

use arrow::array::Int64Array;

use super::sieve::Sieves;
use super::stream::{Flow, Rows, Sink, Step, through};
use super::{Node, Operator, Run, list, position};
use crate::error::Result;
use crate::plan::{Column, ColumnSet, Names, Tree};
use crate::types::Value;
use crate::types::arrays::{Batch, array_of, value_at};

pub fn node(
    input: Node,
    arrays: &[(Column, Column)],
    numbers: Column,
    needed: &ColumnSet,
) -> Result<Node> {
    let found =
        |(array, element): &(Column, Column)| Ok((position(&input.columns, *array)?, *element));
    let arrays: Vec<_> = arrays.iter().map(found).collect::<Result<_>>()?;
    let (kept, mut columns): (Vec<usize>, Vec<Column>) =
        input.columns.iter().copied().enumerate().filter(|(_, it)| needed.contains(*it)).unzip();
    columns.extend(arrays.iter().map(|(_, element)| *element).chain([numbers]));
    Ok(Node::new(columns, Unnest { input, kept, arrays }))
}

struct Unnest {
    input: Node,
    /// The positions of the input's columns that are read above.
    kept: Vec<usize>,
    /// The position of each array, and the column of its elements.
    arrays: Vec<(usize, Column)>,
}

impl Step for &Unnest {
    fn push(&self, batch: Batch, sink: &mut Sink) -> Flow {
        let kept = batch.pick(&self.kept);
        let (mut rows, mut numbers) = (Vec::new(), Vec::new());
        let mut elements = vec![Vec::new(); self.arrays.len()];
        for row in 0..batch.rows {
            let array = |(at, _): &(usize, Column)| {
                value_at(&batch.arrays[*at], self.input.columns[*at].ty, row)
            };
            let arrays: Vec<Value> = self.arrays.iter().map(array).collect();
            let longest = arrays.iter().map(|array| array.parts().len()).max().unwrap_or(0);
            for (column, array) in elements.iter_mut().zip(&arrays) {
                column.extend_from_slice(array.parts());
                column.resize(rows.len() + longest, Value::Null);
            }
            rows.resize(rows.len() + longest, row as u32);
            numbers.extend(1..=longest as i64);
            if rows.len() < Batch::ROWS && row + 1 < batch.rows {
                continue;
            }
            for start in (0..rows.len()).step_by(Batch::ROWS) {
                let part = start..rows.len().min(start + Batch::ROWS);
                let mut output = kept.gather(rows[part.clone()].to_vec())?;
                let columns = self.arrays.iter().zip(&elements);
                output
                    .arrays
                    .extend(columns.map(|((_, own), all)| array_of(own.ty, &all[part.clone()])));
                output.arrays.push(Arc::new(Int64Array::from(numbers[part].to_vec())));
                sink(output)?;
            }
            elements.iter_mut().for_each(Vec::clear);
            rows.clear();
            numbers.clear();
        }
        Ok(())
    }
}

impl Operator for Unnest {
    fn open<'a>(&'a self, run: &'a Run, _: &Sieves) -> Result<Rows<'a>> {
        let input = self.input.open(run)?;
        let size = input.size().saturating_mul(4);
        Ok(through(input, size, self))
    }

    fn tree(&self, names: &Names) -> Tree {
        let elements = list(&self.arrays, |(_, element)| names.show_column(*element));
        self.input.under(format!("Unnest {elements}"), names)
    }
}
