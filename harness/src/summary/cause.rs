//! What tells one bug from another.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::Kind;

/// How much of a message is taken to name its bug. The rest tends to quote the query.
const MESSAGE_WORDS: usize = 16;

/// The best evidence that there is for why a case fails.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Cause {
    /// The mutants that give this wrong answer, and that the target passes for on other cases.
    Mutants(BTreeSet<String>),
    /// The features that any other wrong result still has once it is shrunk.
    Features(BTreeSet<String>),
    /// The kind of failure, and its message without names and numbers.
    Message(Kind, String),
}

impl Default for Cause {
    fn default() -> Self {
        Self::Message(Kind::default(), String::new())
    }
}

impl Cause {
    pub fn of_message(kind: Kind, message: &str) -> Self {
        // Where the engine names a line of its source, nothing could say more.
        static SOURCE_LINE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"[\w-]+\.(rs|cpp|hpp|cc|c|go):\d+").expect("the pattern is valid")
        });
        if let Some(line) = SOURCE_LINE.find(message) {
            return Self::Message(kind, line.as_str().to_owned());
        }
        Self::Message(kind, gist(message))
    }

    /// Whether a case with the other cause belongs in this one's group: a bug that needs fewer
    /// features explains a case that has more, and so does a narrower choice of mutants.
    /// The relation is transitive, so the order in which cases are found does not matter.
    pub fn covers(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Mutants(own), Self::Mutants(other))
            | (Self::Features(own), Self::Features(other)) => own.is_subset(other),
            _ => self == other,
        }
    }
}

/// The first words of a message, without names and numbers.
pub(super) fn gist(message: &str) -> String {
    static PARTICULARS: LazyLock<Regex> = LazyLock::new(|| {
        let lists = r"\[.*\]|\{.*\}|\(.*\)";
        let quoted = r#""[^"\s]*"|`[^`]*`|'[^'\s]*'"#;
        let names =
            r"\S*(\d|\w\.\w)\S*|\b[a-z]\b|\b(Boolean|BOOLEAN|INTEGER|BIGINT|DOUBLE|VARCHAR|DATE)\b";
        Regex::new(&format!("{lists}|{quoted}|{names}")).expect("the pattern is valid")
    });
    let general = PARTICULARS.replace_all(message, " ");
    let words = general.split(|c: char| !c.is_alphabetic() && c != '_').filter(|w| !w.is_empty());
    words.take(MESSAGE_WORDS).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_group_by_what_they_say_and_not_by_what_they_name() {
        let cause = |message| Cause::of_message(Kind::Error, message);
        let unbound =
            cause("INTERNAL Error: Failed to bind column \"a\" [3.0] (bindings: {#[1.0]})");
        assert_eq!(
            unbound,
            cause("INTERNAL Error: Failed to bind column \"v12\" [14.1] (bindings: {})")
        );
        assert_ne!(
            unbound,
            cause("INTERNAL Error: Attempted to access index 3 within vector of size 2")
        );
        assert_ne!(cause("panicked at src/plan.rs:10:4"), cause("panicked at src/plan.rs:99:4"));
    }
}
