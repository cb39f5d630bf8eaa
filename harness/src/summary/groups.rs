//! Groups failing cases by their cause. The outcome does not depend on the order in which they
//! come, so jobs and merged shards give the groups of a single run.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Cause, Finding};

/// The cases that failed for one cause.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Member {
    pub cause: Cause,
    pub first_case: u64,
    pub count: u64,
}

#[derive(Default)]
pub(crate) struct Groups {
    members: BTreeMap<Cause, Member>,
    /// For each cause that others cover, the first of those in precedence.
    covered_by: BTreeMap<Cause, Cause>,
    /// The best finding for each cause that no other covers.
    leaders: BTreeMap<Cause, Finding>,
}

impl Groups {
    pub fn count(&mut self, new: Member) {
        if !self.members.contains_key(&new.cause) {
            for old in self.members.keys() {
                let [first, second] = match old.precedence() < new.cause.precedence() {
                    true => [old, &new.cause],
                    false => [&new.cause, old],
                };
                let is_best = |best: &Cause| best.precedence() < first.precedence();
                if first.covers(second) && !self.covered_by.get(second).is_some_and(is_best) {
                    self.covered_by.insert(second.clone(), first.clone());
                }
            }
        }
        let member = self.members.entry(new.cause.clone()).or_insert(Member { count: 0, ..new });
        member.first_case = member.first_case.min(new.first_case);
        member.count += new.count;
    }

    /// Whether a finding with this cause, which has been counted, would be the one shown.
    pub fn would_show(&self, cause: &Cause, rank: (u64, u64)) -> bool {
        !self.covered_by.contains_key(cause)
            && self.leaders.get(cause).is_none_or(|leader| rank < leader.rank)
    }

    /// Returns the findings that the new one displaces.
    pub fn offer(&mut self, finding: Finding) -> Vec<Finding> {
        if !self.would_show(&finding.cause, finding.rank) {
            return Vec::new();
        }
        let displaced = self.leaders.extract_if(.., |cause, _| {
            lineage(&self.covered_by, cause).any(|cause| *cause == finding.cause)
        });
        let displaced = displaced.map(|(_, finding)| finding).collect();
        self.leaders.insert(finding.cause.clone(), finding);
        displaced
    }

    /// Takes out the findings whose causes have joined another's group since they were offered.
    pub fn retire(&mut self) -> Vec<Finding> {
        let has_another_leader = |cause: &&Cause| {
            lineage(&self.covered_by, cause).skip(1).any(|cause| self.leaders.contains_key(cause))
        };
        let retired: Vec<_> = self.leaders.keys().filter(has_another_leader).cloned().collect();
        retired.iter().filter_map(|cause| self.leaders.remove(cause)).collect()
    }

    pub fn leaders(&self) -> impl Iterator<Item = &Finding> {
        self.leaders.values()
    }

    /// One finding for each group, in the order in which they were first seen.
    pub fn findings(&self) -> Vec<Finding> {
        let mut leaders = self.leaders.clone();
        leaders.values_mut().for_each(|finding| finding.members.clear());
        for member in self.members.values() {
            let mut lineage = lineage(&self.covered_by, &member.cause);
            let leader = lineage.find(|cause| leaders.contains_key(cause));
            if let Some(finding) = leader.and_then(|cause| leaders.get_mut(cause)) {
                finding.members.push(member.clone());
            }
        }
        let mut findings: Vec<_> = leaders.into_values().collect();
        for finding in &mut findings {
            let members = finding.members.iter();
            finding.first_case = members.clone().map(|m| m.first_case).min().unwrap_or_default();
            finding.duplicates = members.map(|member| member.count).sum::<u64>().saturating_sub(1);
        }
        findings.sort_by_key(|finding| finding.first_case);
        findings
    }
}

/// A cause, the one that covers it, and so on.
fn lineage<'a>(
    covered_by: &'a BTreeMap<Cause, Cause>,
    cause: &'a Cause,
) -> impl Iterator<Item = &'a Cause> {
    std::iter::successors(Some(cause), |cause| covered_by.get(cause))
}

/// Regroups the findings of several shards.
impl FromIterator<Finding> for Groups {
    fn from_iter<I: IntoIterator<Item = Finding>>(findings: I) -> Self {
        let mut groups = Self::default();
        for finding in findings {
            finding.members.iter().for_each(|member| groups.count(member.clone()));
            groups.offer(finding);
        }
        groups.retire();
        groups
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    fn failing(case: u64, features: &str) -> Finding {
        let cause = Cause::Features(features.split(' ').map(String::from).collect());
        let members = vec![Member { cause: cause.clone(), first_case: case, count: 1 }];
        Finding {
            id: case.to_string(),
            cause,
            rank: (9 - case, case),
            members,
            ..Finding::default()
        }
    }

    #[test]
    fn groups_depend_neither_on_order_nor_on_shards() {
        let cases = ["a b c", "b", "a c", "b", "a c d"].into_iter().zip(0..);
        for order in cases.map(|(features, case)| failing(case, features)).permutations(5) {
            let shards = order.chunks(3).map(|shard| Groups::from_iter(shard.to_vec()));
            let merged: Groups = shards.flat_map(|shard| shard.findings()).collect();
            let shown = |f: Finding| (f.id, f.first_case, f.duplicates);
            let shown = merged.findings().into_iter().map(shown).collect_vec();
            assert_eq!(shown, [("3".to_owned(), 0, 2), ("2".to_owned(), 2, 1)]);
        }
    }
}
