//! Joins. One input is held in a hash table and the other streams past it. Which is which is
//! decided as the join is opened, when the sizes of the inputs are best known.

mod condition;
mod existence;
mod matcher;
mod pairing;
mod table;
mod unknown;

use super::filter::needed_of;
use super::stream::{Held, Rows, Stream, held};
use super::{Node, Operator, Run, drain, list};
use crate::error::Result;
use crate::plan::{ColumnSet, Expr, Join, JoinKind, Names, Tree};
use crate::types::arrays::Batch;
use condition::Condition;
use matcher::Matcher;

/// An input of a join, as an index into pairs of things.
type Side = usize;
const LEFT: Side = 0;
const RIGHT: Side = 1;

fn other(side: Side) -> Side {
    1 - side
}

pub fn node(inputs: [Node; 2], join: &Join, needed: &ColumnSet) -> Result<Node> {
    let (left, mut columns) = needed_of(&inputs[LEFT].columns, needed);
    let (right, right_columns) = needed_of(&inputs[RIGHT].columns, needed);
    let compile = |conjuncts: &[&Expr]| Condition::compile(conjuncts, join, &inputs);
    let on: Vec<&Expr> = join.on.iter().collect();
    let mut conditions = Vec::with_capacity(1);
    match &join.kind {
        JoinKind::Mark { test: Some(test), .. } => {
            let matches = std::iter::once(test.clone().into_conjuncts());
            for case in matches.chain(unknown::cases(test, join)) {
                conditions.push(compile(&on.iter().copied().chain(&case).collect::<Vec<_>>())?);
            }
        }
        _ => conditions.push(compile(&on)?),
    }
    match &join.kind {
        JoinKind::Mark { mark, .. } => columns.push(*mark),
        JoinKind::Semi | JoinKind::Anti => {}
        _ => columns.extend(right_columns),
    }
    let (kind, on) = (join.kind.clone(), join.on.clone());
    Ok(Node::new(columns, HashJoin { inputs, kind, on, conditions, kept: [left, right] }))
}

struct HashJoin {
    inputs: [Node; 2],
    kind: JoinKind,
    on: Vec<Expr>,
    /// What makes a match. For a mark, any further ones make it NULL where there is none.
    conditions: Vec<Condition>,
    /// The positions in each input of the output's columns.
    kept: [Vec<usize>; 2],
}

/// The input that is held, ready to be searched under each of the join's conditions.
struct Build<'a> {
    side: Side,
    batch: Batch,
    matchers: Vec<Matcher<'a>>,
    _memory: super::budget::Reservation,
}

impl HashJoin {
    /// Whether no rows on that side mean no output, and none of the other side's errors.
    fn ends_without(&self, side: Side) -> bool {
        self.kind == JoinKind::Inner || side == LEFT && self.kind != JoinKind::Full
    }

    /// Whether to hold the probing input too, which costs little beside a large nested loop and
    /// shows at once if that is past the limit.
    fn is_worth_counting(&self, probe: &dyn Stream, held_rows: usize) -> bool {
        const MILLION: usize = 1_000_000;
        self.conditions[0].tries_all_pairs()
            && held_rows >= 100
            && probe.at_least().rows == 0
            && (MILLION / held_rows..=MILLION).contains(&probe.size())
    }

    fn build<'a>(
        &'a self,
        side: Side,
        rows: Held,
        probes: usize,
        run: &'a Run,
    ) -> Result<Build<'a>> {
        let (batch, _memory) = rows.into_batch(&self.inputs[side].columns, run)?;
        let matcher = |condition| Matcher::new(condition, side, batch.clone(), probes, run);
        Ok(Build { side, matchers: self.conditions.iter().map(matcher).collect(), batch, _memory })
    }

    fn probe<'a>(&'a self, build: Build<'a>, probe: Rows<'a>, run: &'a Run) -> Result<Rows<'a>> {
        match (self.kind.keeps_right(), build.side) {
            (true, _) => Ok(pairing::join(self, build, probe)),
            (false, RIGHT) => Ok(existence::probing_with_left(self, build, probe)),
            (false, _) if build.matchers.iter().any(Matcher::is_crowded) => {
                // Only a search from a left row can stop at its first match.
                let right =
                    self.build(RIGHT, drain::collect(&*probe, run)?, build.batch.rows, run)?;
                self.probe(right, super::stream::computed(build.batch, run)?, run)
            }
            (false, _) => existence::probing_with_right(self, build, probe, run),
        }
    }
}

impl Operator for HashJoin {
    fn open<'a>(&'a self, run: &'a Run) -> Result<Rows<'a>> {
        // An input's error has to wait until it is known whether the other input has rows.
        let open = |side: Side| self.inputs[side].open(run).unwrap_or_else(|error| Box::new(error));
        let left = open(LEFT);
        if left.is_known_empty() && self.ends_without(LEFT) {
            return Ok(left);
        }
        let right = open(RIGHT);
        let (side, smaller, larger) =
            if left.size() < right.size() { (LEFT, left, right) } else { (RIGHT, right, left) };
        let rows = match drain::collect(&*smaller, run) {
            Ok(rows) if rows.rows == 0 && self.ends_without(side) => return Ok(held([])),
            Ok(rows) => rows,
            Err(_)
                if self.ends_without(other(side)) && drain::first(&*larger, 1, run)?.rows == 0 =>
            {
                return Ok(held([]));
            }
            Err(error) => return Err(error),
        };
        drop(smaller);
        let guessed_wrong = rows.rows > larger.size().saturating_mul(2).max(Batch::ROWS);
        if guessed_wrong || self.is_worth_counting(&*larger, rows.rows) {
            let others = drain::collect(&*larger, run)?;
            let (side, smaller, larger) = if others.rows < rows.rows {
                (other(side), others, rows)
            } else {
                (side, rows, others)
            };
            return self.probe(self.build(side, smaller, larger.rows, run)?, Box::new(larger), run);
        }
        self.probe(self.build(side, rows, larger.size(), run)?, larger, run)
    }

    fn tree(&self, names: &Names) -> Tree {
        let name = if self.conditions[0].has_keys() { "HashJoin" } else { "NestedLoopJoin" };
        let mut label = format!("{name} {}", names.show_join_kind(&self.kind));
        if !self.on.is_empty() {
            label += &format!(" {}", list(&self.on, |condition| names.show_expr(condition)));
        }
        Tree { label, children: self.inputs.iter().map(|input| input.tree(names)).collect() }
    }
}
