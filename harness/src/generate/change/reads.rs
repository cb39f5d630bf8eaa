//! The queries that show a table after a change: by a scan, and through each of its indexes.

use itertools::Itertools;
use recount_engine::Type;

use super::Writer;
use super::data::{Schema, cell};
use crate::generate::index::Index;
use crate::model::case::literal;

impl Writer {
    pub(super) fn write_reads(&mut self, table: usize) {
        let schema = self.schemas[table].clone();
        let all = schema.names(&(0..schema.columns.len()).collect_vec());
        self.ask(&format!("SELECT {all} FROM {}", schema.name));
        for index in &schema.indexes {
            // An index that has all the columns asked for answers without the table.
            let items =
                if self.dice().chance(40) { schema.names(&index.columns) } else { all.clone() };
            let conditions = [self.seek(&schema, index)].into_iter().chain(index.condition.clone());
            self.ask(&format!(
                "SELECT {items} FROM {} WHERE {}",
                schema.name,
                conditions.format(" AND ")
            ));
        }
    }

    /// A condition that an engine can answer from the index.
    fn seek(&mut self, schema: &Schema, index: &Index) -> String {
        let first = &schema.columns[index.columns[0]];
        let key = index.expression.as_ref().unwrap_or(&first.name);
        let value = cell(self.dice(), schema, index.columns[0]);
        let least = match first.ty {
            Type::Text => "''",
            Type::Boolean => "FALSE",
            _ => "-1000",
        };
        match self.dice().below(10) {
            0..5 => format!("{key} >= {least}"),
            _ if value.is_null() => format!("{key} IS NULL"),
            5..8 => format!("{key} = {}", literal(&value)),
            _ => format!("{key} {} {}", self.dice().pick(&["<", "<=", ">"]), literal(&value)),
        }
    }
}
