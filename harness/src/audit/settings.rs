//! The settings of a file. Those of DuckDB that bear on answers are followed.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::duckdb;
use crate::slt;

/// The settings that choose a plan, a check or an output, in any engine.
static HARMLESS: LazyLock<Regex> = LazyLock::new(|| {
    let words = "verif|debug|thread|parallel|optimizer|profil|explain|progress|memory|threshold|\
        checkpoint|compress|external|temp_dir|_joins?|insertion_order|wal_|logging|partitions|\
        batch_size|pushdown|materializ|statistics|_info|show|database_|version|perfect_ht|cach|\
        storage|vacuum|block_size|index_scan|window_mode|pivot";
    Regex::new(words).expect("the pattern is valid")
});

pub struct Settings {
    is_duckdb: bool,
    nulls_first: bool,
    /// Whether a scalar subquery with several rows gives one of them.
    pub takes_any_row: bool,
    /// The names of those that are set, and may change an answer.
    unknown: BTreeSet<String>,
}

impl Settings {
    pub fn new(is_duckdb: bool) -> Self {
        Self { is_duckdb, nulls_first: false, takes_any_row: false, unknown: BTreeSet::new() }
    }

    pub fn set(&mut self, sql: &str) {
        let is_filler =
            |word: &String| ["session", "global", "local", "to"].contains(&word.as_str());
        let words = slt::words(sql).filter(|word| !is_filler(word)).collect_vec();
        let [verb, name, value @ ..] = &words[..] else { return };
        let value = if verb == "reset" { "default".to_owned() } else { value.join("_") };
        self.unknown.remove(name);
        match (name.as_str(), value.as_str()) {
            ("default_null_order" | "null_order", "nulls_first" | "nulls_last" | "default")
                if self.is_duckdb =>
            {
                self.nulls_first = value == "nulls_first";
            }
            ("scalar_subquery_error_on_multiple_rows", _) => {
                self.takes_any_row = !["true", "default"].contains(&value.as_str());
            }
            (_, "default") => {}
            _ if HARMLESS.is_match(&words[1..words.len().min(3)].join(".")) => {}
            _ => drop(self.unknown.insert(name.clone())),
        }
    }

    /// The statement in our words, with what the settings imply written into it. An error says why
    /// that cannot be.
    pub fn spelled_out(&self, sql: &str) -> Result<String, String> {
        match self.unknown.first() {
            Some(name) => Err(format!("the answer may depend on the setting {name}")),
            None if self.is_duckdb => duckdb::in_our_words(sql, self.nulls_first),
            None => Ok(sql.to_owned()),
        }
    }
}
