//! Takes subqueries out of expressions.

use itertools::Itertools;

use super::domain::{Bindings, same};
use crate::plan::*;
use crate::rewrite::Context;
use crate::types::Type;

/// A condition on the left side of LATERAL is tested first, so that fewer rows ask for the right.
///
/// ```text
/// Filter p(left)           Apply
/// +- Apply          =>     :- Filter p(left)
/// ```
pub fn filter_before_lateral(plan: &Plan, _: &mut Context) -> Option<Plan> {
    let Op::Filter { input, conditions } = plan.op() else { return None };
    let Op::Apply(
        apply @ Apply { kind: ApplyKind::Join(JoinKind::Inner | JoinKind::Left), left, .. },
    ) = input.op()
    else {
        return None;
    };
    let is_early =
        |condition: &Expr| !condition.can_fail() && condition.columns().is_subset(left.produced());
    conditions.iter().find(|condition| is_early(condition))?;
    let (early, late) = conditions.iter().cloned().partition(is_early);
    Some(Plan::new(Op::Apply(Apply { left: left.filter(early), ..apply.clone() })).filter(late))
}

/// UNNEST in FROM needs no join: it can read its arrays from each row to its left.
///
/// ```text
/// Apply Inner                     Unnest [a]
/// :- left                  =>     +- Project [f(left) AS a]
/// +- Unnest [f(left)]                +- left
/// ```
pub fn unnest_beside_each_row(plan: &Plan, _: &mut Context) -> Option<Plan> {
    let Op::Apply(Apply { kind: ApplyKind::Join(JoinKind::Inner), left, right, on, guard: None }) =
        plan.op()
    else {
        return None;
    };
    let Op::Unnest { input, .. } = right.op() else { return None };
    let Op::Project { input: below, items } = input.op() else { return None };
    let is_one_row =
        matches!(below.op(), Op::Values { columns, rows } if columns.is_empty() && rows.len() == 1);
    is_one_row.then(|| right.with_children([left.extend(items.clone())]).filter(on.clone()))
}

/// A subquery that only decides whether a row stays needs no mark.
///
/// ```text
/// Filter exists(s)        =>   Apply Semi
/// Filter NOT exists(s)    =>   Apply Anti
/// Filter any(t over s)    =>   Apply Semi on t
/// ```
///
/// NOT IN is no anti join: an unknown comparison has to drop the row too.
pub fn rewrite_filter_subquery_as_semi_join(plan: &Plan, _: &mut Context) -> Option<Plan> {
    let (input, condition, later) = last_subquery_condition(plan)?;
    let (kind, subquery, on) = match &condition {
        Expr::Subquery(Subquery::Exists, subquery) => (JoinKind::Semi, subquery, Vec::new()),
        Expr::Subquery(Subquery::Any(test), subquery) => {
            (JoinKind::Semi, subquery, test.clone().into_conjuncts())
        }
        Expr::Not(negated) => match &**negated {
            Expr::Subquery(Subquery::Exists, subquery) => (JoinKind::Anti, subquery, Vec::new()),
            _ => return None,
        },
        _ => return None,
    };
    Some(input.apply(ApplyKind::Join(kind), subquery, on).filter(later))
}

/// A subquery in an expression is a column that an `Apply` adds beneath it.
///
/// ```text
/// Project [f(scalar(s))]        Project [f(value)]
/// +- input                =>    +- Apply Scalar AS value
///                                  :- input
///                                  +- s
/// ```
///
/// A subquery that can fail gets a guard, which is true for the rows that reach its branch.
pub fn lift_subqueries(plan: &Plan, context: &mut Context) -> Option<Plan> {
    if let Op::Project { input, items } = plan.op() {
        items.iter().find(|(_, expr)| plan.is_nested() && expr.has_subquery())?;
        let mut lifter = Lifter { plan: input.clone(), names: &mut context.names };
        let mut items = items.clone();
        items.iter_mut().for_each(|(_, expr)| lifter.lift(expr, None));
        return Some(lifter.plan.project(items));
    }
    let (input, mut condition, mut later) = last_subquery_condition(plan)?;
    let mut lifter = Lifter { plan: input, names: &mut context.names };
    lifter.lift(&mut condition, None);
    later.insert(0, condition);
    Some(lifter.plan.filter(later))
}

/// Splits a filter at its last condition with a subquery: the input filtered by those before it,
/// that condition, and those after it. What is cheap and cannot fail counts as before.
fn last_subquery_condition(plan: &Plan) -> Option<(Plan, Expr, Vec<Expr>)> {
    let Op::Filter { input, conditions } = plan.op() else { return None };
    let last =
        conditions.iter().rposition(|condition| plan.is_nested() && condition.has_subquery())?;
    let mut ordered = conditions.iter().cloned().enumerate().collect_vec();
    ordered.sort_by_cached_key(|(at, condition)| {
        match (condition.can_fail(), condition.has_subquery()) {
            (false, false) => 0,
            (false, true) if conditions[last].can_fail() => 1,
            _ => 2 + at,
        }
    });
    let mut ordered = ordered.into_iter().map(|(_, condition)| condition).collect_vec();
    let later = ordered.split_off(ordered.iter().rposition(Expr::has_subquery)? + 1);
    let condition = ordered.pop()?;
    Some((input.filter(ordered), condition, later))
}

/// A subquery in ON moves to a filter.
///
/// Above an inner join that is all. An outer join has to know which rows found no match, so the
/// filter picks, from all pairs of the two sides' values, those that match, and they link the sides.
///
/// ```text
///                         Join Left on right = pair
/// Join Left on p          :- Join Left on left = pair
/// :- left          =>     :  :- left
/// +- right                :  +- Filter p over Distinct left × Distinct right
///                         +- right
/// ```
pub fn lift_join_subqueries(plan: &Plan, context: &mut Context) -> Option<Plan> {
    let Op::Join(Join { kind, left, right, on }) = plan.op() else { return None };
    on.iter().find(|condition| plan.is_nested() && condition.has_subquery())?;
    if *kind == JoinKind::Inner {
        return Some(left.join(JoinKind::Inner, right, Vec::new()).filter(on.clone()));
    }
    let names = &mut context.names;
    let used = plan.used_columns();
    let [left, right] = [left, right].map(|side| Bindings::of(side, &used, None, names));
    let renamed = [left.renamed(), right.renamed()].concat();
    let matched = names.column("matched", Type::Boolean);
    let pairs = left.distinct.join(JoinKind::Inner, &right.distinct, Vec::new());
    let pairs = pairs.filter(on.iter().map(|condition| condition.substituted(&renamed)).collect());
    let pairs = pairs.extend(vec![(matched, Expr::literal(true))]);
    let linked = left.rows.join(JoinKind::Left, &pairs, same(&left.keys, left.distinct.columns()));
    let on = [same(right.distinct.columns(), &right.keys), vec![matched.into()]].concat();
    Some(left.share(right.share(linked.join(kind.clone(), &right.rows, on))))
}

/// Piles an `Apply` on `plan` for each subquery that it takes out.
struct Lifter<'a> {
    plan: Plan,
    names: &'a mut Names,
}

impl Lifter<'_> {
    /// Takes the subqueries out of `expr`, which is evaluated only where `guard` is true.
    fn lift(&mut self, expr: &mut Expr, guard: Option<Column>) {
        if !expr.has_subquery() {
            return;
        }
        let can_fail = expr.can_fail();
        let guard = guard.filter(|_| can_fail);
        let not = |truth| {
            move |test: Column| Expr::compare(Comparison::Distinct, test, Expr::literal(truth))
        };
        match expr {
            Expr::Subquery(kind, subquery) => *expr = self.apply(kind, subquery, guard).into(),
            Expr::Let(column, value, body) if body.has_subquery() => {
                self.lift(value, guard);
                let value = self.compute(value, guard);
                *expr = body.substituted(&[(*column, value.into())]);
                self.lift(expr, guard);
            }
            Expr::Case(branches, otherwise) if can_fail => {
                let steps = branches.iter_mut().map(|(when, then)| (when, Some(then)));
                self.lift_in_turn(
                    steps.chain([(&mut **otherwise, None)]).collect(),
                    guard,
                    not(true),
                );
            }
            Expr::Coalesce(operands) if can_fail => {
                self.lift_in_turn(tests(operands), guard, Expr::is_null)
            }
            Expr::And(operands) if can_fail => {
                self.lift_in_turn(safe_first(operands), guard, not(false))
            }
            Expr::Or(operands) if can_fail => {
                self.lift_in_turn(safe_first(operands), guard, not(true))
            }
            _ => expr.for_each_operand_mut(|operand| self.lift(operand, guard)),
        }
    }

    /// Lifts from tests that are evaluated in turn for as long as `goes_on` holds for their
    /// values. A test's result, if it has one, is evaluated where the test is true.
    fn lift_in_turn(
        &mut self,
        mut steps: Steps,
        mut guard: Option<Column>,
        goes_on: impl Fn(Column) -> Expr,
    ) {
        let has_subquery = |(test, result): &(&mut Expr, Option<&mut Expr>)| {
            test.has_subquery() || result.as_deref().is_some_and(Expr::has_subquery)
        };
        let count = steps.iter().rposition(has_subquery).map_or(0, |last| last + 1);
        for (at, (test, result)) in steps.drain(..count).enumerate() {
            self.lift(test, guard);
            let is_last = at + 1 == count;
            if is_last && !result.as_deref().is_some_and(Expr::has_subquery) {
                break;
            }
            let value = self.compute(test, guard);
            *test = value.into();
            if let Some(result) = result {
                self.lift(result, Some(value));
            }
            if !is_last {
                guard = Some(self.compute(&goes_on(value), guard));
            }
        }
    }

    /// A column with the value of `expr` where `guard` is true, and NULL elsewhere.
    fn compute(&mut self, expr: &Expr, guard: Option<Column>) -> Column {
        let column = self
            .names
            .column(if expr.ty() == Type::Boolean { "guard" } else { "operand" }, expr.ty());
        let value = guard.map_or_else(|| expr.clone(), |guard| expr.clone().only_if(guard.into()));
        self.plan = self.plan.extend(vec![(column, value)]);
        column
    }

    fn apply(&mut self, subquery: &Subquery, right: &Plan, guard: Option<Column>) -> Column {
        let (output, kind) = match subquery {
            Subquery::Scalar(column) => {
                let output = self.names.column("scalar", column.ty);
                (
                    output,
                    ApplyKind::Scalar {
                        output,
                        value: (*column).into(),
                        unmatched: Expr::null(column.ty),
                    },
                )
            }
            Subquery::Exists | Subquery::Any(_) => {
                let mark = self.names.column("mark", Type::Boolean);
                let test =
                    if let Subquery::Any(test) = subquery { Some((**test).clone()) } else { None };
                (mark, ApplyKind::Join(JoinKind::Mark { mark, test }))
            }
        };
        self.plan = Plan::new(Op::Apply(Apply {
            kind,
            left: self.plan.clone(),
            right: right.clone(),
            on: Vec::new(),
            guard,
        }));
        output
    }
}

/// Tests, each with the result that it chooses, if any.
type Steps<'a> = Vec<(&'a mut Expr, Option<&'a mut Expr>)>;

fn tests(operands: &mut [Expr]) -> Steps<'_> {
    operands.iter_mut().map(|operand| (operand, None)).collect()
}

/// The operands of AND or OR, with those that cannot fail first.
fn safe_first(operands: &mut [Expr]) -> Steps<'_> {
    operands.sort_by_cached_key(Expr::can_fail);
    tests(operands)
}
