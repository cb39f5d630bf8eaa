//! Writes `.slt` files that any sqllogictest runner can read.

use itertools::Itertools;
use recount_engine::{Type, Value};
use sqllogictest::ColumnType;

use super::cells::{Letter, cell};

#[derive(Default)]
pub struct Writer {
    text: String,
}

impl Writer {
    pub fn new() -> Self {
        Self::default()
    }

    /// Any text, however many lines it has.
    pub fn comment(&mut self, text: &str) -> &mut Self {
        for line in text.trim_end().replace("\r\n", "\n").split(['\n', '\r']) {
            self.line(format!("# {line}").trim_end());
        }
        self
    }

    pub fn blank_line(&mut self) -> &mut Self {
        self.line("")
    }

    /// Applies to the next record.
    pub fn skip_if(&mut self, label: &str) -> &mut Self {
        self.line(&format!("skipif {label}"))
    }

    /// Applies to the next record.
    pub fn only_if(&mut self, label: &str) -> &mut Self {
        self.line(&format!("onlyif {label}"))
    }

    pub fn statement(&mut self, sql: &str) -> &mut Self {
        self.line("statement ok").sql(sql).blank_line()
    }

    /// A query and its rows, whose order counts only if they are `ordered`.
    pub fn query(
        &mut self,
        sql: &str,
        types: &[Type],
        rows: &[Vec<Value>],
        ordered: bool,
    ) -> &mut Self {
        let letters: String = types.iter().map(|ty| Letter::of(*ty).to_char()).collect();
        let print =
            |row: &Vec<Value>| row.iter().zip(types).map(|(v, ty)| cell(v, *ty)).collect_vec();
        let mut rows = rows.iter().map(print).collect_vec();
        if !ordered {
            rows.sort();
        }
        let sort_mode = if ordered { "nosort" } else { "rowsort" };
        self.line(&format!("query {letters} {sort_mode}")).sql(sql).line("----");
        for row in rows {
            self.line(&row.join("\t"));
        }
        self.blank_line()
    }

    /// A query that must give some error.
    pub fn query_error(&mut self, sql: &str) -> &mut Self {
        self.line("query error").sql(sql).blank_line()
    }

    pub fn finish(&self) -> String {
        format!("{}\n", self.text.trim_end_matches('\n'))
    }

    /// A blank line or `----` would end the record, and means nothing in SQL.
    fn sql(&mut self, sql: &str) -> &mut Self {
        for line in sql.lines().filter(|line| !matches!(line.trim(), "" | "----")) {
            self.line(line);
        }
        self
    }

    fn line(&mut self, line: &str) -> &mut Self {
        self.text.extend([line, "\n"]);
        self
    }
}
