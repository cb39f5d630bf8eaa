//! Which of a file's statements bear on a query. It goes by words, so any dialect will do.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;

/// What a statement does.
#[derive(Debug, PartialEq)]
pub enum Effect {
    /// Makes or changes the table, view, type or macro of this name, in lower case.
    Changes(String),
    Drops(String),
    /// `SET`, `RESET` or `PRAGMA`.
    Setting,
    /// Nothing that a query could see.
    Nothing,
    Unknown,
}

impl Effect {
    pub fn of(sql: &str) -> Self {
        static FORMS: LazyLock<Regex> = LazyLock::new(|| {
            let kind = r"(?:table|view|type|macro|function|sequence)(?:\s+if(?:\s+not)?\s+exists)?";
            let changes = [
                &format!(r"create(?:\s+\w+){{0,3}}?\s+{kind}"),
                &format!(r"alter\s+{kind}"),
                r"create(?:\s+unique)?\s+index\s(?s:.*?)\bon",
                r"(?:insert|replace|merge)(?:\s+or\s+\w+)?\s+into",
                r"update(?:\s+or\s+\w+)?|delete\s+from|truncate(?:\s+table)?|copy",
            ];
            let name = r#"\s+(?:(?:\w+|"[^"]*")\.)*(?:(?<bare>\w+)|"(?<quoted>\w+)")"#;
            let nothing = r"select|from|values|table|(?:un)?pivot|attach|detach|export|explain|describe|show|summarize|analyze|vacuum|(?:force\s+)?checkpoint|prepare|deallocate|comment|drop\s+index|create\s+schema|load|install|call\s+(?:enable|disable|truncate|checkpoint|force|pragma|duckdb)";
            let nothing = format!(r"(?:{nothing})(?:_\w+)?");
            let pattern = format!(
                r"(?i)\A(?:(?:(?<drop>drop\s+{kind})|{}){name}(?<list>\s*,)?|(?<setting>set|reset|pragma)\b|(?<nothing>(?:{nothing})\b|copy\s*\())",
                changes.join("|")
            );
            Regex::new(&pattern).expect("the pattern is valid")
        });
        let Some(found) = FORMS.captures(sql) else { return Self::Unknown };
        let name = found.name("bare").or(found.name("quoted")).map(|n| n.as_str().to_lowercase());
        match name {
            _ if found.name("list").is_some() => Self::Unknown,
            Some(name) if found.name("drop").is_some() => Self::Drops(name),
            Some(name) => Self::Changes(name),
            None if found.name("setting").is_some() => Self::Setting,
            None => Self::Nothing,
        }
    }
}

/// The words of some SQL, in lower case.
pub fn words(sql: &str) -> impl Iterator<Item = String> {
    let words = sql.split(|c: char| !c.is_alphanumeric() && c != '_');
    words.filter(|word| word.starts_with(|c: char| !c.is_ascii_digit())).map(str::to_lowercase)
}

/// A note for each statement that has changed something.
pub struct Background<T> {
    notes: Vec<T>,
    objects: HashMap<String, Object>,
}

#[derive(Default)]
struct Object {
    notes: Vec<usize>,
    mentions: HashSet<String>,
}

impl<T> Default for Background<T> {
    fn default() -> Self {
        Self { notes: Vec::new(), objects: HashMap::new() }
    }
}

impl<T> Background<T> {
    /// Adds a statement that changes the object of this name.
    pub fn add(&mut self, name: String, sql: &str, note: Option<T>) {
        let object = self.objects.entry(name).or_default();
        object.notes.extend(note.is_some().then_some(self.notes.len()));
        object.mentions.extend(words(sql));
        self.notes.extend(note);
    }

    /// Forgets an object that is dropped, unless another may have been made from it.
    pub fn forget(&mut self, name: &str) -> bool {
        let is_used = self.objects.iter().any(|(own, o)| own != name && o.mentions.contains(name));
        !is_used && self.objects.remove(name).is_some()
    }

    /// The notes on the objects that the SQL may reach, oldest first.
    pub fn bearing_on(&self, sql: &str) -> impl Iterator<Item = &T> + use<'_, T> {
        let (mut seen, mut notes) = (HashSet::new(), BTreeSet::<usize>::new());
        let mut pending: Vec<_> =
            words(sql).filter_map(|w| self.objects.get_key_value(&w)).collect();
        while let Some((name, object)) = pending.pop() {
            if seen.insert(name) {
                notes.extend(&object.notes);
                pending
                    .extend(object.mentions.iter().filter_map(|w| self.objects.get_key_value(w)));
            }
        }
        notes.into_iter().map(|index| &self.notes[index])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_statement_tells_what_it_changes() {
        let changes = || Effect::Changes("t".to_owned());
        for (sql, effect) in [
            ("CREATE OR REPLACE TEMP TABLE s.\"T\" AS SELECT 1", changes()),
            ("create table if not exists t(a int)", changes()),
            ("CREATE UNIQUE INDEX i ON t (a)", changes()),
            ("INSERT OR IGNORE INTO t VALUES (1)", changes()),
            ("DROP VIEW IF EXISTS t", Effect::Drops("t".to_owned())),
            ("DROP TABLE t, u", Effect::Unknown),
            ("WITH c AS (SELECT 1) DELETE FROM t", Effect::Unknown),
            ("PRAGMA threads = 1", Effect::Setting),
            ("EXPLAIN SELECT 1", Effect::Nothing),
        ] {
            assert_eq!(Effect::of(sql), effect, "{sql}");
        }
    }
}
