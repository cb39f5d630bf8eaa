//! What a statement gives back.

use std::sync::{Arc, OnceLock};

use arrow::datatypes::{self, Schema};
use arrow::record_batch::RecordBatch;

use crate::catalog::Field;
use crate::types::Value;
use crate::types::arrays::Batch;

/// The result of a statement.
#[derive(Debug, Clone, Default)]
pub struct Output {
    fields: Vec<Field>,
    pub(super) batches: Vec<Batch>,
    /// The same batches with a schema, which most callers never ask for.
    record_batches: OnceLock<Vec<RecordBatch>>,
    changed_rows: Option<u64>,
}

impl Output {
    pub(super) fn of(fields: Vec<Field>, batches: Vec<Batch>) -> Output {
        Output { fields, batches, ..Output::default() }
    }

    pub(super) fn changed(rows: usize) -> Output {
        Output { changed_rows: Some(rows as u64), ..Output::default() }
    }

    /// The names and types of a query's columns. Empty for any other statement.
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// A query's rows, as Arrow batches.
    pub fn batches(&self) -> &[RecordBatch] {
        self.record_batches.get_or_init(|| {
            let field = |field: &Field| datatypes::Field::new(&*field.name, field.ty.arrow(), true);
            let schema = Arc::new(Schema::new(self.fields.iter().map(field).collect::<Vec<_>>()));
            let typed = |batch: &Batch| RecordBatch::try_new(schema.clone(), batch.arrays.clone());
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

    /// How many rows the statement inserted, updated or deleted. `None` for a query.
    pub fn changed_rows(&self) -> Option<u64> {
        self.changed_rows
    }
}
