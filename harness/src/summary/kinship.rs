//! One bug often shows under several constructs of a family, such as `IN` and `NOT IN`.
//!
//! `labelled.tsv` measures this. It is why `LAG` and `LEAD` are no family: DuckDB mended them apart.

use std::collections::BTreeSet;

use super::{Needs, Switches, Symptom};

const NEGATIONS: [&str; 2] = ["NOT EXISTS", "NOT IN"];
const AGGREGATES: [&str; 6] = ["COUNT(*)", "COUNT()", "SUM()", "MIN()", "MAX()", "AVG()"];
/// What too many bugs need for it to tell of any one.
const COMMONPLACES: [&str; 5] =
    ["subquery", "an aggregate", "a test of a subquery", "in the select list", "Parquet table"];

impl Needs {
    /// Whether the other failure needs all that this one does, but for a family's members. One
    /// construct alone is no evidence of that, unless the same rule cures both.
    pub(super) fn is_akin_to(&self, other: &Self) -> bool {
        let own = self.families(&self.constructs);
        let is_telling = |name: &&&str| !COMMONPLACES.contains(name) && !name.ends_with(" column");
        let has_evidence = match (&self.switches, &other.switches) {
            (Switches::None, Switches::None) => {
                own.iter().filter(is_telling).count() > 1
                    && other.families(&other.cures).is_subset(&own)
            }
            (own_rules, others) => !own.is_empty() && own_rules.agree_with(others),
        };
        // A negation, or a condition on a subquery's value, can turn lost rows into extra ones.
        let may_turn = other.constructs.contains("subquery")
            || NEGATIONS
                .iter()
                .any(|it| self.constructs.contains(*it) != other.constructs.contains(*it));
        let are_on_rows = [self, other].iter().all(|it| it.symptom.fits(&Symptom::OtherRows));
        has_evidence
            && own.is_subset(&other.families(&other.constructs))
            && (self.symptom.fits(&other.symptom) || may_turn && are_on_rows)
    }

    fn families<'n>(&self, names: &'n BTreeSet<String>) -> BTreeSet<&'n str> {
        let family = |name: &'n String| match name.as_str() {
            "NOT EXISTS" => "EXISTS",
            "NOT IN" | "= ANY" => "IN",
            "LEAST()" => "GREATEST()",
            "DELETE" => "UPDATE",
            name if name.starts_with("type COLLATE") => "a collation",
            "type REAL" | "type FLOAT" | "type DOUBLE" | "type DOUBLE PRECISION" => "a float",
            // An aggregate that is right in other words has a bug of its own.
            name if self.cures.contains(name) => name,
            name if AGGREGATES.contains(&name) => "a plain aggregate",
            name if name.ends_with("(DISTINCT)") => "an aggregate with DISTINCT",
            name => name,
        };
        // Where an operator is to blame, it matters little which function gave it its values.
        let matters = |name: &&String| self.cures.is_empty() || !name.starts_with("read through ");
        names.iter().filter(matters).map(family).collect()
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use crate::summary::{Finding, Groups, Member};

    #[test]
    fn labelled_findings_make_few_groups_and_hide_no_bug() {
        let lines = include_str!("labelled.tsv").lines().filter(|line| !line.starts_with('#'));
        let rows = lines.map(|line| line.split('\t').collect_vec()).collect_vec();
        let (mut groups, mut bugs) = (0, 0);
        for release in rows.chunk_by(|a, b| a[0] == b[0]) {
            let finding = |(row, first_case): (&Vec<&str>, u64)| {
                let member =
                    Member { cause: serde_json::from_str(row[4]).unwrap(), first_case, count: 1 };
                Finding { cause: member.cause.clone(), members: vec![member], ..Finding::default() }
            };
            let findings = release.iter().zip(0..).map(finding).collect::<Groups>().findings();
            for group in &findings {
                let rows =
                    group.members.iter().map(|it| &release[it.first_case as usize]).collect_vec();
                assert!(rows.iter().map(|row| row[1]).all_equal(), "{rows:#?}");
            }
            groups += findings.len();
            bugs += release.iter().map(|row| row[1]).unique().count();
        }
        println!("{} findings make {groups} groups for {bugs} bugs", rows.len());
        assert!(4 * groups <= 5 * bugs);
    }

    #[test]
    fn one_construct_is_not_taken_for_its_sibling() {
        let lone = |name: &str| super::Needs {
            constructs: [name.to_owned()].into(),
            ..Default::default()
        };
        for (one, other) in [("MIN()", "MAX()"), ("IN", "NOT IN"), ("UPDATE", "DELETE")] {
            assert!(!lone(one).covers(&lone(other)));
        }
    }
}
