//! What a statement gives back.

use std::sync::{Arc, OnceLock};

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{self, Schema};
use arrow::record_batch::RecordBatch;

use crate::doubt::Doubts;
use crate::error::Result;
use crate::exec::Budget;
use crate::types::arrays::{Batch, exported};
use crate::types::{Field, Type, Value};

/// The result of a statement.
#[derive(Debug, Clone, Default)]
pub struct Output {
    fields: Vec<Field>,
    pub(super) batches: Vec<Batch>,
    /// The same batches with a schema, which most callers never ask for.
    record_batches: OnceLock<Vec<RecordBatch>>,
    changed_rows: Option<u64>,
    /// What the tables of its database took.
    table_bytes: usize,
    /// Those of a query that the reference interpreter ran.
    pub(super) doubts: Doubts,
}

impl Output {
    pub(super) fn of(fields: Vec<Field>, batches: Vec<Batch>) -> Output {
        Output { fields, batches, ..Output::default() }
    }

    pub(super) fn of_rows(fields: Vec<Field>, rows: &[Vec<Value>]) -> Output {
        let batch = |rows| Batch::from_rows(fields.iter().map(|field| field.ty), rows);
        let batches = rows.chunks(Batch::ROWS).map(batch).collect();
        Output::of(fields, batches)
    }

    pub(super) fn changed(rows: usize) -> Output {
        Output::default().having_changed(rows)
    }

    pub(super) fn having_changed(self, rows: usize) -> Output {
        Output { changed_rows: Some(rows as u64), ..self }
    }

    pub(super) fn beside(self, table_bytes: usize) -> Output {
        Output { table_bytes, ..self }
    }

    /// The names and types of the columns of a query or of RETURNING. Otherwise empty.
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// A query's rows, as Arrow batches. Arrays and structs are in them as their text.
    pub fn batches(&self) -> &[RecordBatch] {
        self.record_batches.get_or_init(|| {
            let shown = |field: &Field| if field.ty.is_composite() { Type::Text } else { field.ty };
            let field =
                |field: &Field| datatypes::Field::new(&*field.name, shown(field).arrow(), true);
            let schema = Arc::new(Schema::new(self.fields.iter().map(field).collect::<Vec<_>>()));
            let typed = |batch: &Batch| {
                let arrays = batch
                    .arrays
                    .iter()
                    .zip(&self.fields)
                    .map(|(array, field)| exported(array, field.ty));
                RecordBatch::try_new(schema.clone(), arrays.collect())
            };
            self.batches
                .iter()
                .map(|batch| typed(batch).expect("each array has its column's type"))
                .collect()
        })
    }

    /// A query's rows, as values.
    pub fn rows(&self) -> impl Iterator<Item = Vec<Value>> + '_ {
        let types = || self.fields.iter().map(|field| field.ty);
        self.batches
            .iter()
            .flat_map(move |batch| (0..batch.rows).map(move |row| batch.row(types(), row)))
    }

    /// All the rows as values, which take several times the memory that the batches do.
    pub(crate) fn rows_within_limit(&self) -> Result<Vec<Vec<Value>>> {
        let rows: usize = self.batches.iter().map(|batch| batch.rows).sum();
        let arrays = self.batches.iter().flat_map(|batch| &batch.arrays);
        Budget::beside(self.table_bytes)?.reserve(
            rows * size_of::<Vec<Value>>() + arrays.map(bytes_with_values).sum::<usize>(),
        )?;
        let mut all = Vec::with_capacity(rows);
        all.extend(self.rows());
        Ok(all)
    }

    /// How many rows the statement inserted, updated or deleted. `None` for a query.
    pub fn changed_rows(&self) -> Option<u64> {
        self.changed_rows
    }
}

/// Roughly what an array and a copy of it as values take together.
fn bytes_with_values(array: &ArrayRef) -> usize {
    let views = array.as_string_view_opt().map(|texts| texts.views());
    let views = views.or(array.as_binary_view_opt().map(|bytes| bytes.views()));
    // A view starts with its length, and each copy is an allocation of its own.
    let heap = views.into_iter().flatten().map(|view| 2 * (*view as u32 as usize) + 32);
    array.len() * (size_of::<Value>() + 16) + heap.sum::<usize>()
}
