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
    /// The best finding for each cause that no other covers.
    leaders: BTreeMap<Cause, Finding>,
}

impl Groups {
    pub fn count(&mut self, new: Member) {
        let member = self.members.entry(new.cause.clone()).or_insert(Member { count: 0, ..new });
        member.first_case = member.first_case.min(new.first_case);
        member.count += new.count;
    }

    /// Whether a finding with this cause and rank would be the one shown for its group.
    pub fn would_show(&self, cause: &Cause, rank: (u64, u64)) -> bool {
        let beats = |leader: &Finding| leader.cause != *cause || leader.rank <= rank;
        !self.leaders.values().any(|leader| leader.cause.covers(cause) && beats(leader))
    }

    /// Returns the findings that the new one displaces.
    pub fn offer(&mut self, finding: Finding) -> Vec<Finding> {
        if !self.would_show(&finding.cause, finding.rank) {
            return Vec::new();
        }
        let displaced = self.leaders.extract_if(.., |cause, _| finding.cause.covers(cause));
        let displaced = displaced.map(|(_, finding)| finding).collect();
        self.leaders.insert(finding.cause.clone(), finding);
        displaced
    }

    /// One finding for each group, in the order in which they were first seen.
    pub fn findings(&self) -> Vec<Finding> {
        let leaders = self.leaders.values().cloned();
        let mut findings: Vec<_> = leaders.map(|f| Finding { members: Vec::new(), ..f }).collect();
        for member in self.members.values() {
            if let Some(finding) = findings.iter_mut().find(|f| f.cause.covers(&member.cause)) {
                finding.members.push(member.clone());
            }
        }
        for finding in &mut findings {
            let members = finding.members.iter();
            finding.first_case = members.clone().map(|m| m.first_case).min().unwrap_or_default();
            finding.duplicates = members.map(|member| member.count).sum::<u64>().saturating_sub(1);
        }
        findings.sort_by_key(|finding| finding.first_case);
        findings
    }
}

/// Regroups the findings of several shards.
impl FromIterator<Finding> for Groups {
    fn from_iter<I: IntoIterator<Item = Finding>>(findings: I) -> Self {
        let mut groups = Self::default();
        for finding in findings {
            finding.members.iter().for_each(|member| groups.count(member.clone()));
            groups.offer(finding);
        }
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
            assert_eq!(shown, [("2".to_owned(), 0, 2), ("3".to_owned(), 1, 1)]);
        }
    }
}
