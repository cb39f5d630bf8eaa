//! What experiments on the engine showed a failure to need. It is stored with each finding, so
//! that failures can be told apart without the engine.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Needs {
    /// Those that could be neither taken away nor put in other words while the failure stayed.
    pub constructs: BTreeSet<String>,
    /// Those of them that, put in other words, make the engine right.
    pub cures: BTreeSet<String>,
    pub symptom: Symptom,
    pub switches: Switches,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Symptom {
    MissingRows,
    ExtraRows,
    /// Both, or the right rows in another order.
    #[default]
    OtherRows,
    /// Rows where an error was due.
    NoError,
    /// With the gist of its message.
    Crash(String),
    /// A column's type in another build, and in this one, without their parameters.
    Retyped(String, String),
}

/// What switching the engine's optimizer rules off showed. Each list is in the engine's order.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Switches {
    /// The engine has none, or none makes a difference.
    #[default]
    None,
    /// It is right without any one of these.
    AnyOf(Vec<String>),
    /// It is right only without all of these.
    AllOf(Vec<String>),
    /// Nothing makes it right, and without any one of these it refuses the query.
    Suspects(Vec<String>),
}

impl Needs {
    /// Whether the other failure is this one's bug again: every change that cures this one cures
    /// it too, and nothing shows that it has a trigger of its own. It may need more constructs,
    /// since a wrong value can take some in order to reach the result.
    pub fn covers(&self, other: &Self) -> bool {
        let same_rule = match (&self.switches, &other.switches) {
            (Switches::None, Switches::None) => false,
            (own, others) if own.agree_with(others) => true,
            _ => return false,
        };
        // Any rewording may steer an optimizer away from a rule, so there that shows nothing.
        let has_own_trigger = !same_rule && !other.cures.is_subset(&self.constructs);
        let needs_the_same = match self.constructs.is_empty() {
            true => other.constructs.is_empty(),
            false => self.constructs.is_subset(&other.constructs),
        };
        // A wrong value in a condition adds rows or loses them, as the data has it.
        let is_a_twin = self.constructs == other.constructs
            && (same_rule || !self.cures.is_empty() && self.cures == other.cures)
            && [self, other].iter().all(|it| it.symptom.fits(&Symptom::OtherRows));
        needs_the_same && !has_own_trigger && (is_a_twin || self.symptom.fits(&other.symptom))
            || self.is_akin_to(other)
    }

    /// The one construct that the engine gets wrong wherever it stands, if it is such a bug.
    pub fn lone_construct(&self) -> Option<&String> {
        let is_proved = self.cures == self.constructs && self.switches == Switches::None;
        self.constructs.iter().exactly_one().ok().filter(|_| is_proved)
    }

    /// What the experiments showed, in sentences.
    pub fn describe(&self) -> Option<String> {
        let cures = self.cures.iter().join(" or ");
        let mut text = format!("It needs: {}.", self.constructs.iter().join("; "));
        if !self.cures.is_empty() {
            text += &format!(" With {} put in other words, it is right.", cures);
        }
        (!self.constructs.is_empty()).then_some(text)
    }
}

impl Symptom {
    /// Whether one bug may well have both. A wrong value in a condition adds or loses rows.
    pub fn fits(&self, other: &Self) -> bool {
        use Symptom::{ExtraRows, MissingRows, OtherRows};
        // One change of a function's type shows with each type of its argument.
        let is_retyped_alike =
            matches!((self, other), (Self::Retyped(a, b), Self::Retyped(c, d)) if a == c || b == d);
        self == other
            || is_retyped_alike
            || matches!(
                (self, other),
                (OtherRows, MissingRows | ExtraRows) | (MissingRows | ExtraRows, OtherRows)
            )
    }
}

impl Switches {
    pub fn agree_with(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::AnyOf(own) | Self::AllOf(own), Self::AnyOf(others) | Self::AllOf(others))
            | (Self::Suspects(own), Self::Suspects(others)) => {
                own.iter().any(|name| others.contains(name))
            }
            _ => false,
        }
    }

    /// The smallest set that makes the engine right. Of several rules the last is taken, since
    /// those before it may only prepare the plan that it gets wrong.
    pub fn cure(&self) -> &[String] {
        match self {
            Self::AnyOf(names) => &names[names.len().saturating_sub(1)..],
            Self::AllOf(names) => names,
            Self::None | Self::Suspects(_) => &[],
        }
    }

    /// The culprit, or the first suspect.
    pub fn rule(&self) -> Option<String> {
        match self {
            Self::None => None,
            Self::Suspects(names) => names.last().cloned(),
            _ => Some(self.cure().join(",")),
        }
    }

    /// Why the rule is named. `how` is what switches it off.
    pub fn evidence(&self, how: &str) -> Option<String> {
        let rule = self.rule()?;
        let (text, others, names) = match self {
            Self::None => return None,
            Self::AllOf(_) => return Some(format!("It is right with all of {rule} off: {how}")),
            Self::AnyOf(names) => (
                format!("It is right with the rule {rule} off: {how}"),
                "It is also right without",
                names,
            ),
            Self::Suspects(names) => (
                format!(
                    "The rule {rule} is the first suspect: switching others off does not help, \
                     and without it the engine refuses the query."
                ),
                "It also refuses it without",
                names,
            ),
        };
        let rest = names.iter().filter(|name| **name != rule).join(" or ");
        Some(if rest.is_empty() { text } else { format!("{text}\n{others} {rest}.") })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn needs(constructs: &str, cures: &str) -> Needs {
        let set = |names: &str| names.split_whitespace().map(String::from).collect();
        Needs { constructs: set(constructs), cures: set(cures), ..Needs::default() }
    }

    #[test]
    fn more_constructs_are_the_same_bug_unless_one_of_them_is_a_trigger() {
        assert!(needs("<=", "<=").covers(&needs("<= subquery", "<=")));
        assert!(!needs("<=", "<=").covers(&needs("<= EXISTS", "<= EXISTS")));
        assert!(!needs("", "").covers(&needs("LIMIT", "")));
    }

    #[test]
    fn a_bug_that_loses_rows_does_not_cover_one_that_adds_them() {
        let with = |symptom| Needs { symptom, ..needs("EXISTS", "") };
        assert!(!with(Symptom::MissingRows).covers(&with(Symptom::ExtraRows)));
    }

    #[test]
    fn failures_that_different_rules_cure_are_different_bugs() {
        let by =
            |rule: &str| Needs { switches: Switches::AnyOf(vec![rule.into()]), ..needs("IN", "") };
        assert!(by("a").covers(&by("a")));
        assert!(!by("a").covers(&by("b")) && !needs("IN", "").covers(&by("b")));
    }
}
