//! Writes `.slt` files that any sqllogictest runner can read.

use itertools::Itertools;
use recount_engine::{Type, Value};
use sqllogictest::ColumnType;

use super::cells::{Letter, cell};

#[derive(Default)]
pub struct Writer {
    text: String,
    /// The `skipif` and `onlyif` lines of the next record.
    conditions: Vec<String>,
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
        self.conditions.push(format!("skipif {label}"));
        self
    }

    /// Applies to the next record.
    pub fn only_if(&mut self, label: &str) -> &mut Self {
        self.conditions.push(format!("onlyif {label}"));
        self
    }

    /// One record in two spellings: `theirs` for the engine with this label, and `ours` for all
    /// others. `record` writes it, once if the spellings are the same.
    #[allow(dead_code)]
    pub fn spelled(
        &mut self,
        label: &str,
        theirs: &str,
        ours: &str,
        mut record: impl FnMut(&mut Self, &str),
    ) -> &mut Self {
        if theirs != ours {
            let shared = self.conditions.clone();
            record(self.only_if(label), theirs);
            self.conditions = shared;
            self.skip_if(label);
        }
        record(self, ours);
        self
    }

    pub fn statement(&mut self, sql: &str) -> &mut Self {
        self.header("statement ok").sql(sql).blank_line()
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
        self.header(&format!("query {letters} {sort_mode}")).sql(sql).line("----");
        for row in rows {
            self.line(&row.join("\t"));
        }
        self.blank_line()
    }

    /// A query that must give some error.
    pub fn query_error(&mut self, sql: &str) -> &mut Self {
        self.header("query error").sql(sql).blank_line()
    }

    pub fn finish(&self) -> String {
        format!("{}\n", self.text.trim_end_matches('\n'))
    }

    fn header(&mut self, header: &str) -> &mut Self {
        for condition in std::mem::take(&mut self.conditions) {
            self.line(&condition);
        }
        self.line(header)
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
