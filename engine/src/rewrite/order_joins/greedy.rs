//! Builds a tree of joins from the bottom, always taking the join that gives the fewest rows.

use std::collections::BTreeMap;
use std::ops::Range;

use itertools::Itertools;
use smallvec::SmallVec;

use super::{Region, Relation};
use crate::plan::{Estimator, Expr, JoinKind, Kept, Op, Plan};

/// The joined region, unless its joins are those that it came from.
pub fn join_all(
    Region { inputs, conditions, joins }: Region,
    estimator: &Estimator,
) -> Option<Plan> {
    let links = conditions.into_iter().map(|condition| Link::new(condition, &inputs, estimator));
    let (mut free, in_turn): (Vec<Link>, Vec<Link>) = links.partition(|link| !link.can_fail);
    let owners = (0..inputs.len()).collect();
    let mut forest = Forest { trees: inputs, owners, as_written: joins, is_new: false };

    loop {
        free.retain(|link| !forest.test_if_within_one_tree(link));
        match (forest.best_pair(&free), free.first()) {
            (Some([a, b]), _) => forest.join(a, b, &mut free),
            (None, Some(link)) => forest.join_smallest(&forest.trees_of(&link.inputs), &mut free),
            (None, None) => break,
        }
    }
    for link in in_turn {
        let mut pending = vec![link];
        pending.retain(|link| !forest.test_if_within_one_tree(link));
        while let Some(link) = pending.first() {
            forest.join_smallest(&forest.trees_of(&link.inputs), &mut pending);
        }
    }
    let all = (0..forest.owners.len()).collect_vec();
    while let trees @ [_, _, ..] = &forest.trees_of(&all)[..] {
        forest.join_smallest(trees, &mut Vec::new());
    }
    forest.is_new.then(|| forest.trees.swap_remove(0).plan)
}

/// Positions of inputs. A tree is known by the first of its own.
type Positions = SmallVec<[usize; 4]>;

/// A condition, and the inputs that it reads.
struct Link {
    condition: Expr,
    inputs: Positions,
    /// The inputs of each operand, if a hash table could test it.
    equated: Option<[Positions; 2]>,
    /// As a key it keeps one pair in so many, and else that share of the rows.
    key_values: f64,
    share: f64,
    /// Whether it, or one of its inputs, can raise an error.
    can_fail: bool,
}

impl Link {
    fn new(condition: Expr, all: &[Relation], estimator: &Estimator) -> Link {
        let read_by = |expr: &Expr| -> Positions {
            let columns = expr.columns();
            all.iter().positions(|input| input.plan.produced().intersects(&columns)).collect()
        };
        let equated = condition.equated().map(|operands| operands.map(read_by));
        let inputs = read_by(&condition);
        let key_values = match (condition.equated(), &equated) {
            (Some([a, b]), Some([x, y])) if !x.is_empty() && !y.is_empty() => {
                estimator.key_values([(a, all[x[0]].size), (b, all[y[0]].size)])
            }
            _ => 1.0,
        };
        let can_fail = condition.can_fail() || inputs.iter().any(|at| all[*at].plan.can_fail());
        Link {
            share: estimator.share(&condition),
            condition,
            inputs,
            equated,
            key_values,
            can_fail,
        }
    }
}

struct Forest {
    /// Only those at a position in `owners` are current.
    trees: Vec<Relation>,
    /// The tree that each input is in.
    owners: Vec<usize>,
    as_written: Vec<Range<usize>>,
    is_new: bool,
}

impl Forest {
    fn trees_of(&self, inputs: &[usize]) -> Positions {
        let mut trees: Positions = inputs.iter().map(|input| self.owners[*input]).collect();
        trees.sort_unstable();
        trees.dedup();
        trees
    }

    /// Adds a condition between two trees to what is kept of their pairs.
    fn narrowed(&self, kept: Kept, link: &Link) -> Kept {
        let is_one_side = |operand: &Positions| self.trees_of(operand).len() == 1;
        if link.equated.as_ref().is_some_and(|operands| operands.iter().all(is_one_side)) {
            return kept.with_key(link.key_values);
        }
        kept.with_share(link.share)
    }

    /// The two trees that are best joined next, of those with a condition between them.
    fn best_pair(&self, links: &[Link]) -> Option<[usize; 2]> {
        let mut pairs = BTreeMap::new();
        for link in links {
            if let [a, b] = self.trees_of(&link.inputs)[..] {
                let kept = pairs.entry([a, b]).or_insert(Kept::ALL);
                *kept = self.narrowed(*kept, link);
            }
        }
        let costs = pairs.into_iter().map(|([a, b], kept)| {
            let rows = self.trees[a].size.joined(self.trees[b].size, kept).rows;
            ([a, b], !kept.has_key, rows)
        });
        costs.min_by(|x, y| x.1.cmp(&y.1).then(x.2.total_cmp(&y.2))).map(|(pair, ..)| pair)
    }

    fn join_smallest(&mut self, trees: &[usize], links: &mut Vec<Link>) {
        let rows = |tree: &usize| self.trees[*tree].size.rows;
        let smallest = trees.iter().copied().sorted_by(|a, b| rows(a).total_cmp(&rows(b)));
        if let Some((a, b)) = smallest.take(2).sorted().collect_tuple() {
            self.join(a, b, links);
        }
    }

    /// Joins tree `b` to the earlier tree `a`, on the links that need no others.
    fn join(&mut self, a: usize, b: usize, links: &mut Vec<Link>) {
        let on =
            links.extract_if(.., |link| self.trees_of(&link.inputs)[..] == [a, b]).collect_vec();
        let kept = on.iter().fold(Kept::ALL, |kept, link| self.narrowed(kept, link));
        let (first, second) = (&self.trees[a], &self.trees[b]);
        // The input that the executor should hold is shown on the right.
        let (left, right) =
            if first.size.rows < second.size.rows { (second, first) } else { (first, second) };
        let on = on.into_iter().map(|link| link.condition).collect();
        self.trees[a] = Relation {
            plan: left.plan.join(JoinKind::Inner, &right.plan, on),
            size: left.size.joined(right.size, kept),
        };
        self.owners.iter_mut().filter(|owner| **owner == b).for_each(|owner| *owner = a);
        let members = self.owners.iter().positions(|owner| *owner == a);
        self.is_new |= !self.as_written.iter().any(|join| members.clone().eq(join.clone()));
    }

    /// Has the tree that holds all of a condition's inputs test it last, if there is such a tree.
    fn test_if_within_one_tree(&mut self, link: &Link) -> bool {
        let at = match self.trees_of(&link.inputs)[..] {
            [] => 0,
            [only] => only,
            _ => return false,
        };
        let is_joined = self.owners.iter().filter(|owner| **owner == at).count() > 1;
        let Relation { plan, size } = &mut self.trees[at];
        *size = size.times(link.share);
        *plan = match plan.op() {
            Op::Join(join) if is_joined => {
                let on = join.on.iter().chain([&link.condition]).cloned().collect();
                join.left.join(JoinKind::Inner, &join.right, on)
            }
            _ => plan.filter(vec![link.condition.clone()]),
        };
        true
    }
}
