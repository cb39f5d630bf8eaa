//! The general way's first step: a subquery is evaluated once for each distinct binding.

use itertools::Itertools;

use super::scalar::join_back;
use crate::plan::*;
use crate::rewrite::Context;
use crate::types::Type;

/// A subquery depends only on the outer columns that it uses. It is evaluated for their distinct
/// values, the domain, and joined back, with NULL as a binding like any other.
///
/// ```text
/// Apply              Join on a IS NOT DISTINCT FROM d
/// :- left      =>    :- left
/// +- right(a)        +- Apply Domain
///                       :- Distinct [a AS d] of left
///                       +- right(d)
/// ```
///
/// The left side is computed once for both uses. A guard filters the domain, so that a branch
/// that is not taken raises nothing.
pub fn unnest_by_domain(plan: &Plan, context: &mut Context) -> Option<Plan> {
    let Op::Apply(apply) = plan.op() else { return None };
    if matches!(apply.kind, ApplyKind::Domain) {
        return None;
    }
    let names = &mut context.names;
    let bindings = Bindings::of(&apply.left, apply.right.outer(), apply.guard, names);
    let (id, definition) = (names.shared("domain"), bindings.distinct.clone());
    let right = Domain(read(id, definition.columns(), false))
        .push(&apply.right.substitute_outer(&bindings.renamed()));
    let on = [same(&bindings.keys, definition.columns()), apply.on.clone()].concat();
    let mut joined =
        join_back(&Apply { left: bindings.rows.clone(), right, on, ..apply.clone() }, names);
    // The domain does not hide that the subquery has at most one row, which saves the check.
    if apply.right.matches_at_most_once(&apply.on) {
        joined = without_row_check(&joined);
    }
    Some(bindings.share(Plan::new(Op::With { id, definition, body: joined })))
}

fn without_row_check(plan: &Plan) -> Plan {
    match plan.op() {
        Op::Project { .. } => plan.map_children(without_row_check),
        Op::Join(Join { kind: JoinKind::Single, left, right, on }) => {
            left.join(JoinKind::Left, right, on.clone())
        }
        _ => plan.clone(),
    }
}

/// The rows of a plan, and the distinct values of some of its columns, from one evaluation.
pub struct Bindings {
    id: u32,
    definition: Plan,
    /// The plan's rows, under its own column ids.
    pub rows: Plan,
    /// The columns of `rows` that make up a binding.
    pub keys: Vec<Column>,
    /// Their distinct values, under new ids.
    pub distinct: Plan,
}

impl Bindings {
    /// The bindings of those columns of `plan` that are `used`, in the rows where `guard` is true.
    pub fn of(plan: &Plan, used: &ColumnSet, guard: Option<Column>, names: &mut Names) -> Bindings {
        let mut keys =
            plan.columns().iter().copied().filter(|column| used.contains(*column)).collect_vec();
        // 0.0 equals -0.0, but a subquery can tell them apart, so they are two bindings.
        let zero = |key: &Column| {
            let is_zero = Expr::compare(Comparison::Equal, *key, Expr::literal(0.0));
            (
                names.column("zero", Type::Text),
                Expr::Cast(Box::new((*key).into()), Type::Text).only_if(is_zero),
            )
        };
        let zeros = keys.iter().filter(|key| key.ty == Type::Double).map(zero).collect_vec();
        keys.extend(zeros.iter().map(|(column, _)| *column));
        let (id, definition) = (names.shared("outer"), plan.extend(zeros));
        let columns =
            keys.iter().chain(&guard).map(|column| (*column, names.copy(*column))).collect_vec();
        let copies = columns.iter().map(|(_, copy)| *copy).collect_vec();
        let (key_copies, guard_copy) = copies.split_at(keys.len());
        let source =
            Plan::new(Op::Shared { id, columns, source: SharedSource { can_fail: false } });
        let distinct = source
            .filter(guard_copy.iter().copied().map(Expr::from).collect())
            .distinct(key_copies.to_vec());
        Bindings {
            id,
            rows: read(id, definition.columns(), definition.can_fail()),
            definition,
            keys,
            distinct,
        }
    }

    /// Each key with its column in `distinct`.
    pub fn renamed(&self) -> Vec<(Column, Expr)> {
        renaming(&self.keys, self.distinct.columns())
    }

    /// Makes `rows` and `distinct` readable in `body`.
    pub fn share(&self, body: Plan) -> Plan {
        Plan::new(Op::With { id: self.id, definition: self.definition.clone(), body })
    }
}

/// Reads shared rows under the ids that their definition has.
fn read(id: u32, columns: &[Column], can_fail: bool) -> Plan {
    let columns = columns.iter().map(|column| (*column, *column)).collect();
    Plan::new(Op::Shared { id, columns, source: SharedSource { can_fail } })
}

fn renaming(old: &[Column], new: &[Column]) -> Vec<(Column, Expr)> {
    old.iter().copied().zip(new.iter().copied().map(Expr::from)).collect()
}

/// The conditions under which two bindings are the same.
pub fn same(a: &[Column], b: &[Column]) -> Vec<Expr> {
    a.iter().zip(b).map(|(a, b)| Expr::compare(Comparison::NotDistinct, *a, *b)).collect()
}

/// A read of the distinct bindings.
pub struct Domain(Plan);

impl Domain {
    /// The domain and the subquery of an `Apply Domain`.
    pub fn over(plan: &Plan) -> Option<(Domain, &Plan)> {
        let Op::Apply(Apply { kind: ApplyKind::Domain, left, right, .. }) = plan.op() else {
            return None;
        };
        Some((Domain(left.clone()), right))
    }

    pub fn plan(&self) -> &Plan {
        &self.0
    }

    pub fn columns(&self) -> &[Column] {
        self.0.columns()
    }

    pub fn is_used_by(&self, plan: &Plan) -> bool {
        plan.outer().intersects(self.0.produced())
    }

    /// The rows of `plan` for each binding, beside that binding.
    pub fn push(&self, plan: &Plan) -> Plan {
        match self.is_used_by(plan) {
            true => self.0.apply(ApplyKind::Domain, plan, Vec::new()),
            false => self.0.join(JoinKind::Inner, plan, Vec::new()),
        }
    }

    /// As `push`, with a second read of the domain. Also gives that read's columns.
    pub fn push_copy(&self, plan: &Plan, names: &mut Names) -> (Plan, Vec<Column>) {
        let (copy, columns) = self.0.with_new_ids(self.columns(), names);
        (Domain(copy).push(&plan.substitute_outer(&self.renamed_to(&columns))), columns)
    }

    pub fn renamed_to(&self, columns: &[Column]) -> Vec<(Column, Expr)> {
        renaming(self.columns(), columns)
    }

    /// `keys` with the domain's columns in front.
    pub fn and(&self, keys: &[Column]) -> Vec<Column> {
        [self.columns(), keys].concat()
    }
}
