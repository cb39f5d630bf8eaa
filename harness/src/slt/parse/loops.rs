//! The loops and variables of DuckDB's files.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use regex::{Captures, Regex};

const SIGNED: &str = "tinyint smallint integer bigint hugeint";
const UNSIGNED: &str = "utinyint usmallint uinteger ubigint uhugeint";
const COMPRESSIONS: &str = "none uncompressed rle bitpacking dictionary fsst dict_fsst alp alprd";

/// The columns of DuckDB's `test_all_types()`.
const ALL_COLUMNS: &str = "bool tinyint smallint int bigint hugeint uhugeint utinyint usmallint \
    uint ubigint date time timestamp timestamp_s timestamp_ms timestamp_ns time_tz timestamp_tz \
    float double dec_4_1 dec_9_4 dec_18_6 dec38_10 uuid interval varchar blob bit small_enum \
    medium_enum large_enum int_array double_array date_array timestamp_array timestamptz_array \
    varchar_array nested_int_array struct struct_of_arrays array_of_structs map union \
    fixed_int_array fixed_varchar_array fixed_nested_int_array fixed_nested_varchar_array \
    fixed_struct_array struct_of_fixed_array fixed_array_of_int_list list_of_fixed_int_array";

/// A loop, with the turns that it has yet to take.
pub struct Loop {
    /// With commas, if each value has several parts.
    name: String,
    turns: Range<i64>,
    /// Empty where the turn's number is its value.
    values: Vec<String>,
    /// Whether each turn has a connection of its own.
    pub concurrent: bool,
}

impl Loop {
    pub fn counting(name: &str, turns: Range<i64>, concurrent: bool) -> Self {
        // DuckDB tests for the end after a turn.
        let turns = turns.start..turns.end.max(turns.start.saturating_add(1));
        Self { name: name.to_owned(), turns, values: Vec::new(), concurrent }
    }

    pub fn over(name: &str, words: &[&str], concurrent: bool) -> Result<Self> {
        let mut values: Vec<&str> = Vec::new();
        for word in words {
            let lists: &[&str] = match word.to_lowercase().as_str() {
                "<signed>" => &[SIGNED],
                "<unsigned>" => &[UNSIGNED],
                "<integral>" => &[SIGNED, UNSIGNED],
                "<numeric>" => &[SIGNED, UNSIGNED, "float double"],
                "<alltypes>" => &[SIGNED, UNSIGNED, "float double bool interval varchar"],
                "<compression>" => &[COMPRESSIONS],
                "<all_types_columns>" => &[ALL_COLUMNS],
                _ => &[word],
            };
            let unwanted = word.strip_prefix('!');
            match unwanted.and_then(|unwanted| values.iter().position(|value| *value == unwanted)) {
                Some(index) => drop(values.remove(index)),
                None => values.extend(lists.iter().flat_map(|list| list.split_whitespace())),
            }
        }
        ensure!(!values.is_empty(), "`foreach` is left with no value");
        let parts = |text: &str| text.split(',').count();
        if let Some(value) = values.iter().find(|v| parts(name) > 1 && parts(v) != parts(name)) {
            bail!("`{value}` does not have a part for each of `{name}`");
        }
        let turns = 0..values.len() as i64;
        let values = values.into_iter().map(String::from).collect();
        Ok(Self { name: name.to_owned(), turns, values, concurrent })
    }

    /// Whether its values are held by the engine.
    pub fn asks_the_engine(&self) -> bool {
        self.values.iter().any(|value| value.starts_with("<variable:"))
    }

    /// Moves to the next turn, if there is one.
    pub fn advance(&mut self) -> bool {
        self.turns.next();
        !self.turns.is_empty()
    }

    pub fn turn(&self) -> i64 {
        self.turns.start
    }

    fn value_of(&self, name: &str) -> Option<String> {
        let part = self.name.split(',').position(|part| part == name)?;
        Some(match self.values.get(self.turn() as usize) {
            None => self.turn().to_string(),
            Some(value) if self.name.contains(',') => value.split(',').nth(part)?.to_owned(),
            Some(value) => value.clone(),
        })
    }
}

#[derive(Default)]
pub struct Variables {
    pub named: HashMap<String, String>,
    /// Outermost first.
    pub loops: Vec<Loop>,
}

impl Variables {
    /// Replaces each `{name}` and `${name}` that has a value, and returns whether there was one.
    pub fn fill_in(&self, text: &mut String) -> bool {
        static MENTION: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\$?\{([^\s{}]+)\}").expect("the pattern is valid"));
        let replace = |found: &Captures| self.value_of(&found[1]).unwrap_or(found[0].to_owned());
        // A value may name a variable, as a file in `{TEST_DIR}` does.
        let filled = MENTION.replace_all(&MENTION.replace_all(text, replace), replace).into_owned();
        std::mem::replace(text, filled) != *text
    }

    fn value_of(&self, name: &str) -> Option<String> {
        let of_a_loop = self.loops.iter().find_map(|each| each.value_of(name));
        of_a_loop.or_else(|| self.named.get(name).cloned())
    }

    /// Whether a record runs under `onlyif`, or else `skipif`, with comparisons like `i>2&&j=0`.
    pub fn permit(&self, comparisons: &str, wanted: bool) -> Result<bool> {
        let verdicts: Vec<bool> = comparisons.split("&&").map(|c| self.holds(c)).try_collect()?;
        Ok(verdicts.into_iter().all(|holds| holds == wanted))
    }

    fn holds(&self, comparison: &str) -> Result<bool> {
        type Test = fn(Ordering) -> bool;
        let operators: [(&str, Test); 6] = [
            ("<>", Ordering::is_ne),
            (">=", Ordering::is_ge),
            ("<=", Ordering::is_le),
            (">", Ordering::is_gt),
            ("<", Ordering::is_lt),
            ("=", Ordering::is_eq),
        ];
        let split = |(sign, test)| Some((comparison.split_once(sign)?, test));
        let ((name, bound), test) =
            operators.into_iter().find_map(split).context("no comparison")?;
        let value = self.value_of(name).with_context(|| format!("no loop has a `{name}`"))?;
        Ok(test(match (value.parse::<i64>(), bound.parse()) {
            (Ok(value), Ok(bound)) => value.cmp(&bound),
            _ => value.to_lowercase().as_str().cmp(bound),
        }))
    }
}
