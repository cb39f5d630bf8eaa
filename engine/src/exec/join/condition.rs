//! Splits a join's condition into what a hash table can do and what is left for each pair.

use super::{LEFT, RIGHT, Side};
use crate::error::Result;
use crate::exec::Node;
use crate::exec::filter::needed_of;
use crate::exec::scalar::{Predicate, Scalar};
use crate::plan::{ColumnSet, Comparison, Expr, Join};
use crate::types::Type;

/// The conjuncts that two rows must satisfy.
pub struct Condition {
    /// Evaluates all it can on single rows, though those may have no partner.
    pub eager: Method,
    /// For rows on which that raises an error: evaluates what can fail on pairs alone.
    pub careful: Option<Method>,
}

/// One way to test a condition.
pub struct Method {
    /// What a row of each side must satisfy by itself.
    pub filters: [Predicate; 2],
    /// The two sides of the equalities.
    pub keys: [Vec<Scalar>; 2],
    /// The type of each key, and whether NULL matches NULL.
    pub key_kinds: Vec<(Type, bool)>,
    pub residual: Option<Residual>,
    /// Whether a left row needs to know only that some right row has its key.
    pub key_suffices: bool,
}

/// What is tested pair by pair.
pub struct Residual {
    /// The columns that it reads from each side.
    pub positions: [Vec<usize>; 2],
    pub predicate: Predicate,
    /// The right operand, if the residual is one inequality and any one match will do. Of the
    /// right rows with a key, only those where it is least and greatest then matter.
    pub bound: Option<Scalar>,
}

/// The only input that an expression reads. A constant counts as reading the left.
fn side_of(expr: &Expr, join: &Join) -> Option<Side> {
    let columns = expr.columns();
    [join.left.produced(), join.right.produced()]
        .into_iter()
        .position(|side| columns.is_subset(side))
}

/// A comparison of something from the left input with something from the right, in that order.
pub fn across<'a>(expr: &'a Expr, join: &Join) -> Option<(Comparison, [&'a Expr; 2])> {
    let Expr::Compare(op, a, b) = expr else { return None };
    match (side_of(a, join)?, side_of(b, join)?) {
        (LEFT, RIGHT) => Some((*op, [a, b])),
        (RIGHT, LEFT) => Some((op.flipped(), [b, a])),
        _ => None,
    }
}

/// Whether a hash table can test the condition.
pub fn is_key(condition: &Expr, join: &Join) -> bool {
    condition.equated().is_some() && across(condition, join).is_some()
}

impl Condition {
    pub fn compile(conjuncts: &[&Expr], join: &Join, inputs: &[Node; 2]) -> Result<Condition> {
        let can_fail = conjuncts.iter().any(|conjunct| conjunct.can_fail());
        let method = |careful| Method::compile(conjuncts, careful, join, inputs);
        Ok(Condition {
            eager: method(false)?,
            careful: can_fail.then(|| method(true)).transpose()?,
        })
    }

    pub fn has_keys(&self) -> bool {
        !self.eager.key_kinds.is_empty()
    }
}

impl Method {
    fn compile(
        conjuncts: &[&Expr],
        careful: bool,
        join: &Join,
        inputs: &[Node; 2],
    ) -> Result<Method> {
        let (mut filters, mut keys) = ([Vec::new(), Vec::new()], [Vec::new(), Vec::new()]);
        let (mut key_kinds, mut rest) = (Vec::new(), Vec::new());
        for conjunct in conjuncts.iter().copied() {
            match (side_of(conjunct, join), across(conjunct, join)) {
                _ if careful && conjunct.can_fail() => rest.push(conjunct),
                (Some(side), _) => filters[side].push(conjunct),
                (_, Some((op @ (Comparison::Equal | Comparison::NotDistinct), operands))) => {
                    for side in [LEFT, RIGHT] {
                        keys[side].push(Scalar::compile(operands[side], &inputs[side].columns)?);
                    }
                    key_kinds.push((operands[LEFT].ty(), op.is_null_safe()));
                }
                _ => rest.push(conjunct),
            }
        }
        let filter =
            |side: Side| Predicate::compile(filters[side].iter().copied(), &inputs[side].columns);
        let residual = (!rest.is_empty()).then(|| Residual::compile(&rest, careful, join, inputs));
        Ok(Method {
            filters: [filter(LEFT)?, filter(RIGHT)?],
            keys,
            key_kinds,
            residual: residual.transpose()?,
            key_suffices: rest.is_empty() && !join.kind.keeps_right(),
        })
    }
}

impl Residual {
    fn compile(
        conjuncts: &[&Expr],
        careful: bool,
        join: &Join,
        inputs: &[Node; 2],
    ) -> Result<Residual> {
        let mut read = ColumnSet::default();
        conjuncts.iter().for_each(|conjunct| conjunct.add_columns_to(&mut read));
        let (left, mut layout) = needed_of(&inputs[LEFT].columns, &read);
        let (right, right_columns) = needed_of(&inputs[RIGHT].columns, &read);
        layout.extend(right_columns);
        let inequality = match conjuncts {
            [only] if !careful && !join.kind.keeps_right() => across(only, join),
            _ => None,
        };
        let bound = inequality.filter(|(op, _)| !op.is_null_safe());
        let bound =
            bound.map(|(_, operands)| Scalar::compile(operands[RIGHT], &inputs[RIGHT].columns));
        Ok(Residual {
            positions: [left, right],
            predicate: Predicate::compile(conjuncts.iter().copied(), &layout)?,
            bound: bound.transpose()?,
        })
    }
}
