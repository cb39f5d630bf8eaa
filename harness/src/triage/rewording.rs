//! Finds which constructs a failure needs, by saying the same without each.

use anyhow::Result;
use enumset::{EnumSet, enum_set};

use super::effect::Effect;
use crate::check::Basis;
use crate::check::tester::{Failing, Tester};
use crate::engines::Answer;
use crate::model::features::Feature;
use crate::shrink::{Constructs, constructs, equivalents, with_no_hidden_name};
use crate::summary::{Needs, Switches, Symptom};

/// What, like CASE, only carries the value of a subquery that a rule has planned wrongly.
const CARRIERS: EnumSet<Feature> = enum_set!(
    Feature::InSelect
        | Feature::Text
        | Feature::Double
        | Feature::Decimal
        | Feature::Boolean
        | Feature::Date
);

/// A mix-up of names needs nothing else, whatever it takes for it to show.
const HIDDEN_NAME: &str = "a table under its own name and under an alias";

const COMPARISONS: [&str; 8] =
    ["=", "<>", "<", "<=", ">", ">=", "IS DISTINCT FROM", "IS NOT DISTINCT FROM"];

/// Kinds of operator, and the features that are ways to write each.
const OPERATORS: [(&str, EnumSet<Feature>); 6] = [
    ("an aggregate", enum_set!(Feature::Aggregate)),
    ("a test of a subquery", enum_set!(Feature::Exists | Feature::In | Feature::Quantified)),
    ("an outer join", enum_set!(Feature::LeftJoin | Feature::RightJoin | Feature::FullJoin)),
    ("grouping", enum_set!(Feature::Distinct | Feature::GroupBy)),
    ("a filter on groups", enum_set!(Feature::Having)),
    ("a set operation", enum_set!(Feature::Union | Feature::Intersect)),
];

/// All that a bug might need of a case: its constructs, and what is notable about its names, its
/// tables and their files.
pub(crate) fn traits(Failing { case, expected, .. }: &Failing) -> Constructs {
    let unwritten =
        case.features().all.into_iter().filter(|it| it.is_unwritten()).map(Feature::name);
    let mut traits = constructs(case);
    traits.extend(unwritten.chain(case.setup.file_traits()).map(String::from));
    traits.extend(expected.check.traits());
    traits
}

/// What becomes of a failure once a construct is put in other words.
pub(super) enum Reworded {
    Cured,
    /// It is just as before, so the construct is incidental.
    Unchanged(Failing),
    /// The engine fails in another way.
    Changed(Failing),
    /// There are no other words that the engine takes.
    Untried,
}

pub(super) fn reword(tester: &mut Tester, failing: &Failing, construct: &str) -> Result<Reworded> {
    let mut outcome = Reworded::Untried;
    for case in equivalents(&failing.case, construct) {
        if tester.must_stop() {
            break;
        }
        let Some(expected) = tester.expect(&failing.expected.check, &case)? else { continue };
        let means_the_same = match &expected.rows {
            Some(rows) => {
                // Under a law it may be the expected side that was wrong.
                let is_law = matches!(expected.basis, Basis::Law(_));
                let got = failing.reply.as_ref().ok().filter(|_| is_law);
                failing.expected.accepts(&Answer::from_rows(rows.clone()))
                    || got.is_some_and(|got| expected.accepts(got))
            }
            None => failing.expected.rows.is_none(),
        };
        if !means_the_same {
            continue;
        }
        let reply = tester.target.ask(&case, &expected)?;
        let changed = Failing { case, expected, reply };
        outcome = match (failing.effect_of(&changed, &tester.target), outcome) {
            (Effect::Cures, _) => return Ok(Reworded::Cured),
            (Effect::None, _) => Reworded::Unchanged(changed),
            (Effect::Other, Reworded::Untried) => Reworded::Changed(changed),
            (_, outcome) => outcome,
        };
    }
    Ok(outcome)
}

/// The constructs whose rewording cures a failure, and those whose rewording changes nothing.
pub(super) fn sort_out(tester: &mut Tester, failing: &Failing) -> Result<(Constructs, Constructs)> {
    let (mut cures, mut incidental) = (Constructs::new(), Constructs::new());
    for construct in constructs(&failing.case) {
        match reword(tester, failing, &construct)? {
            Reworded::Cured => cures.insert(construct),
            Reworded::Unchanged(_) => incidental.insert(construct),
            Reworded::Changed(_) | Reworded::Untried => continue,
        };
    }
    Ok((cures, incidental))
}

/// What a case needs from which nothing more can be taken.
pub(super) fn needs(tester: &mut Tester, failing: &Failing, switches: Switches) -> Result<Needs> {
    if let Some(case) = with_no_hidden_name(&failing.case).filter(|_| switches == Switches::None)
        && let Some(renamed) = tester.attempt(&failing.expected.check, case)?
        && failing.effect_of(&renamed, &tester.target) == Effect::Cures
    {
        let constructs = Constructs::from([HIDDEN_NAME.to_owned()]);
        let symptom = Some(failing.symptom()).filter(|it| !it.fits(&Symptom::OtherRows));
        let symptom = symptom.unwrap_or_default();
        return Ok(Needs { cures: constructs.clone(), constructs, symptom, switches });
    }
    let (cures, incidental) = sort_out(tester, failing)?;
    let mut constructs = traits(failing);
    let features = failing.case.features().all;
    let (has_rule, is_correlated) =
        (switches != Switches::None, features.contains(Feature::Correlated));
    // Other words may have the same bug. Only where something is shown to matter is the rest not.
    if has_rule || !cures.is_empty() {
        constructs = &constructs - &incidental;
    } else if is_correlated || features.contains(Feature::FullJoin) {
        // Some comparison has to carry the correlation, and the rows were shrunk to fit this one.
        // Nor does shrinking take the last equality from a full join.
        constructs.retain(|name| !(incidental.contains(name) && COMPARISONS.contains(&&**name)));
    }
    // Rewording keeps the kind of operator in a plan, which is all that a planner's bug may need.
    if has_rule || is_correlated {
        let kinds = OPERATORS.iter().filter(|(_, members)| !features.is_disjoint(*members));
        constructs.extend(kinds.map(|(name, _)| name.to_string()));
    }
    let mut symptom = failing.symptom();
    if has_rule && Feature::KINDS.iter().any(|&kind| features.contains(kind)) {
        // A rule plans the two apart, so a bug in the one explains nothing about the other.
        constructs.extend((!is_correlated).then(|| "uncorrelated".to_owned()));
        constructs.retain(|name| name != "CASE" && !CARRIERS.iter().any(|f| f.name() == name));
        // It is the query around a wrong value that makes it a row more or a row fewer.
        if features.contains(Feature::Scalar) && symptom.fits(&Symptom::OtherRows) {
            symptom = Symptom::OtherRows;
        }
    }
    Ok(Needs { constructs, cures, symptom, switches })
}
