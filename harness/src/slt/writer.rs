//! Writes `.slt` files. Any sqllogictest runner can read them, unless they hold a text that only
//! [escapes](super::escapes) can carry.

use itertools::Itertools;
use recount_engine::{Type, Value};

use super::cells::{Letter, Typing, cell, on_one_line, print};
use super::expected::{IGNORE, hash_of};
use super::{Convention, escapes, parse};

#[derive(Default)]
pub struct Writer {
    text: String,
    /// The `skipif` and `onlyif` lines of the next record.
    conditions: Vec<String>,
    /// Whether `control escapes on` is in force.
    escaped: bool,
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
        self.record("statement ok", sql, None, needs_escapes(sql))
    }

    /// A change of data, and how many rows it affects.
    pub fn statement_count(&mut self, sql: &str, count: &Value) -> &mut Self {
        self.record(&format!("statement count {count}"), sql, None, needs_escapes(sql))
    }

    /// A statement that must give an error that matches the pattern, which may be empty.
    pub fn statement_error(&mut self, sql: &str, pattern: &str) -> &mut Self {
        self.record(format!("statement error {pattern}").trim_end(), sql, None, needs_escapes(sql))
    }

    /// A query and its rows, whose order counts only if they are `ordered`.
    pub fn query(
        &mut self,
        sql: &str,
        types: &[Type],
        rows: &[Vec<Value>],
        ordered: bool,
    ) -> &mut Self {
        let is_reserved = |value: &Value| matches!(value, Value::Text(text) if escapes::RESERVED.contains(&&**text));
        let plain = lines(types, rows, ordered, false);
        let escaped = needs_escapes(sql)
            || rows.iter().flatten().any(is_reserved)
            || parse::swallowed_record(&plain).is_some();
        let result = if escaped { lines(types, rows, ordered, true) } else { plain };
        self.record(&header(types, ordered), sql, Some(&result), escaped)
    }

    /// The same with only the hash of the rows, which all engines have to print alike.
    pub fn hashed_query(
        &mut self,
        sql: &str,
        types: &[Type],
        rows: &[Vec<Value>],
        ordered: bool,
    ) -> &mut Self {
        let letters = types.iter().map(|ty| Letter::of(*ty)).collect_vec();
        let printed = |(value, letter): (&Value, &Letter)| {
            print(value, *letter, Convention::Slt, Typing::Foreign).unwrap_or_default()
        };
        let printed = |row: &Vec<Value>| row.iter().zip(&letters).map(printed).collect_vec();
        let mut rows = rows.iter().map(printed).collect_vec();
        if !ordered {
            rows.sort();
        }
        let hash = hash_of(rows.iter().flatten().map(String::as_str));
        // The stock runner hashes an answer only under a threshold.
        self.line("hash-threshold 1").blank_line();
        self.record(&header(types, ordered), sql, Some(&format!("{hash}\n")), needs_escapes(sql));
        self.line("hash-threshold 0").blank_line()
    }

    /// A query whose rows have only to be those of the others that are written so.
    pub fn labelled_query(&mut self, sql: &str, width: usize, ordered: bool) -> &mut Self {
        let sort = if ordered { "nosort" } else { "rowsort" };
        let header = format!("query {} {sort} same", "?".repeat(width));
        self.record(&header, sql, Some(&format!("{IGNORE}\n")), needs_escapes(sql))
    }

    /// The engine's names for the types of the next query's columns.
    pub fn types(&mut self, names: &[String]) -> &mut Self {
        let names = names.join(", ").split_whitespace().join(" ");
        for condition in std::mem::take(&mut self.conditions) {
            self.line(&condition);
        }
        self.line(&format!("control types {names}")).blank_line()
    }

    /// A query that must give some error.
    pub fn query_error(&mut self, sql: &str) -> &mut Self {
        self.record("query error", sql, None, needs_escapes(sql))
    }

    pub fn finish(&self) -> String {
        format!("{}\n", self.text.trim_end_matches('\n'))
    }

    fn record(
        &mut self,
        header: &str,
        sql: &str,
        result: Option<&str>,
        escaped: bool,
    ) -> &mut Self {
        if escaped != std::mem::replace(&mut self.escaped, escaped) {
            self.line(if escaped { "control escapes on" } else { "control escapes off" });
            self.blank_line();
        }
        for condition in std::mem::take(&mut self.conditions) {
            self.line(&condition);
        }
        self.line(header).line(&if escaped { escapes::encode(sql) } else { sql.to_owned() });
        if let Some(result) = result {
            self.line("----").text.push_str(result);
        }
        self.blank_line()
    }

    fn line(&mut self, line: &str) -> &mut Self {
        self.text.extend([line, "\n"]);
        self
    }
}

fn header(types: &[Type], ordered: bool) -> String {
    let letters: String = types.iter().map(|ty| Letter::of(*ty).to_char()).collect();
    format!("query {letters} {}", if ordered { "nosort" } else { "rowsort" })
}

/// Whether a reader would take a part of the SQL for something else.
fn needs_escapes(sql: &str) -> bool {
    let ends_it = |line: &str| matches!(line.trim(), "" | "----") || parse::is_directive(line);
    sql.contains('\r') || sql.split('\n').any(ends_it) || parse::swallowed_record(sql).is_some()
}

fn lines(types: &[Type], rows: &[Vec<Value>], ordered: bool, escaped: bool) -> String {
    let print = |(value, ty): (&Value, &Type)| match value {
        Value::Text(text) if escaped && !text.is_empty() => on_one_line(&escapes::distinct(text)),
        _ => cell(value, *ty),
    };
    let mut rows =
        rows.iter().map(|row| row.iter().zip(types).map(print).collect_vec()).collect_vec();
    if !ordered {
        rows.sort();
    }
    rows.iter().map(|row| row.join("\t") + "\n").collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engines::{EngineOptions, EngineSpec};
    use crate::slt::{self, RunOptions, Tally};

    fn run(file: &Writer, engine: &str) -> Tally {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.slt");
        std::fs::write(&path, file.finish()).unwrap();
        let (spec, mut tally) = (EngineSpec::parse(engine, EngineOptions::default()), None);
        slt::run_files(&[path], &spec.unwrap(), &RunOptions::default(), 1, |outcome| {
            assert_eq!(outcome.error, None, "{}", file.finish());
            tally = Some(outcome.tally);
            Ok(())
        })
        .unwrap();
        tally.unwrap()
    }

    #[test]
    fn any_text_replays_as_itself() {
        let texts = [
            "",
            " ",
            "a",
            "a ",
            "a\n\nb",
            "a\n----\nb",
            " ----",
            "a\r",
            "a\r\nb",
            "a\n \nb",
            "a\tb",
            "NULL",
            r"\NULL",
            "(empty)",
            "a\\nb\n\n",
            "statement ok",
            "a\nquery I\nb",
            "a\n# b\n",
            "1 values hashing to 0",
            "\u{FEFF}\u{2028}\0",
        ];
        let mut file = Writer::new();
        for text in texts {
            let row = vec![Value::Text(text.into()), Value::Integer(text.chars().count() as i64)];
            let sql = format!("SELECT '{text}', LENGTH('{text}')");
            file.query(&sql, &[Type::Text, Type::Integer], std::slice::from_ref(&row), false);
            let twice = format!("VALUES ('{text}'), ('{text}')");
            file.query(&twice, &[Type::Text], &[row[..1].to_vec(), row[..1].to_vec()], true);
            file.query_error(&format!("SELECT nope, '{text}'"));
        }
        assert_eq!(run(&file, "recount"), Tally { passed: 3 * texts.len(), ..Tally::default() });

        let mut file = Writer::new();
        file.query("SELECT NULL", &[Type::Text], &[vec![Value::Text("NULL".into())]], false);
        assert_eq!(run(&file, "recount").failed, 1);
    }

    #[test]
    fn each_engine_runs_its_own_spelling() {
        let mut file = Writer::new();
        file.skip_if("reference").spelled(
            "sqlite",
            "PRAGMA x",
            "SELECT 1 = ANY (SELECT 1)",
            |file, sql| {
                file.statement(sql);
            },
        );
        for (engine, passed) in [("sqlite", 1), ("recount", 1), ("reference", 0)] {
            assert_eq!(run(&file, engine), Tally { passed, failed: 0, skipped: 2 - passed });
        }
    }
}
