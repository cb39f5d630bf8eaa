//! Which sieves a join makes, and which it passes on.

use std::sync::Arc;

use super::condition::across;
use super::{LEFT, Side, other};
use crate::error::Result;
use crate::exec::Node;
use crate::exec::scalar::Scalar;
use crate::exec::sieve::{Sieve, Sieves};
use crate::plan::{Column, Comparison, Expr, Join, JoinKind};
use crate::types::arrays::Batch;

/// The equalities of a join.
pub struct Keys {
    /// The two operands of each, and whether NULL matches NULL.
    all: Vec<([Expr; 2], bool)>,
    /// Those that a filter above tests, if every left row is put beside every right row.
    later: Vec<([Expr; 2], bool)>,
    /// Whether a row of that side counts for nothing without a partner.
    needs_partner: [bool; 2],
    kind: JoinKind,
}

impl Keys {
    pub fn of(join: &Join, later: &[Expr]) -> Keys {
        let key = |condition: &Expr| match across(condition, join)? {
            (op @ (Comparison::Equal | Comparison::NotDistinct), operands) => {
                (!condition.can_fail()).then(|| (operands.map(Expr::clone), op.is_null_safe()))
            }
            _ => None,
        };
        let kind = join.kind.clone();
        let needs_partner =
            [matches!(kind, JoinKind::Inner | JoinKind::Semi), kind != JoinKind::Full];
        let later = later.iter().filter(|_| join.on.is_empty() && kind != JoinKind::Full);
        let later = later.filter_map(key).collect();
        Keys { all: join.on.iter().filter_map(key).collect(), later, needs_partner, kind }
    }

    /// What the sieves for the join's output mean for an input.
    pub fn passed_to(
        &self,
        side: Side,
        inputs: &[Node; 2],
        sieves: &Sieves,
    ) -> Vec<(Column, Arc<Sieve>)> {
        // Dropping the partner of a row that stays would give it NULLs that it does not have.
        let has = |side: Side, column: &Column| {
            (self.kind == JoinKind::Inner || side == LEFT && self.kind != JoinKind::Full)
                && inputs[side].columns.contains(column)
        };
        let mut passed = Vec::new();
        for (column, sieve) in sieves {
            let equated = self.all.iter().find(|(operands, _)| {
                operands[other(side)].as_column() == Some(*column) && has(other(side), column)
            });
            let own = Some(*column).filter(|column| has(side, column));
            let own = own.or_else(|| equated?.0[side].as_column());
            passed.extend(own.map(|own| (own, sieve.clone())));
        }
        passed
    }

    /// Sieves for the other input, which has about `rows` rows, from all the rows of one.
    pub fn sieves(
        &self,
        (side, input, held): (Side, &Node, &Batch),
        rows: f64,
    ) -> Result<Vec<(Column, Arc<Sieve>)>> {
        let mut sieves = Vec::new();
        // As in `a = (SELECT …)`. With one row there is neither a NULL to add nor an error to raise.
        let later = self.later.iter().filter(|_| side != LEFT && held.rows == 1);
        let own = self.all.iter().filter(|_| self.needs_partner[other(side)]);
        for (operands, null_safe) in own.chain(later) {
            if let Some(column) = operands[other(side)].as_column() {
                let keys = Scalar::compile(&operands[side], &input.columns)?.evaluate(held)?;
                sieves.push((column, Arc::new(Sieve::new(&keys, column.ty, *null_safe, rows))));
            }
        }
        Ok(sieves)
    }
}
