//! Common table expressions, recursive or not.

use itertools::Itertools;
use sqlparser::ast::{self, Ident, SetExpr, SetQuantifier};

use super::coerce::{self, cast};
use super::from::rename;
use super::order::Tail;
use super::{Binder, Computed, Doubt, Label, Output, refuse};
use crate::error::{Error, Result};
use crate::plan::{
    Apply, ApplyKind, Column, Join, JoinKind, Op, Plan, Recursive, SetOperator, SharedSource,
};
use crate::types::{Decimal, Type};

/// A common table expression.
pub struct Cte {
    name: Label,
    state: State,
}

#[derive(Clone)]
enum State {
    /// It is being defined, or will be. Only WITH RECURSIVE has it in sight by now.
    Unfinished { recursive: bool },
    /// Its step is being bound, to which the name means the rows of the step before.
    Stepping { id: u32, columns: Vec<(Label, Column)> },
    /// With the id under which its rows are shared, if they are the same wherever it is used.
    Defined { output: Output, shared: Option<u32> },
}

impl Binder<'_> {
    /// Runs `bind` with these CTEs in sight.
    pub(super) fn with_ctes<T>(
        &mut self,
        with: Option<&ast::With>,
        bind: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let visible = self.ctes.len();
        with.into_iter().try_for_each(|with| self.define_ctes(with))?;
        let bound = bind(self);
        self.ctes.truncate(visible);
        bound
    }

    fn define_ctes(&mut self, with: &ast::With) -> Result<()> {
        let first = self.ctes.len();
        for ast::Cte { alias, from, .. } in &with.cte_tables {
            refuse([(from.is_some(), "FROM after a CTE")])?;
            let ident = &alias.name;
            if self.ctes[first..].iter().any(|sibling| sibling.name.is(ident)) {
                let twice = Error::invalid(format!("WITH defines {ident} twice"));
                return Err(twice.at(ident.span.start));
            }
            let state = State::Unfinished { recursive: with.recursive };
            self.ctes.push(Cte { name: Label::of(ident), state });
        }
        for (at, cte) in (first..).zip(&with.cte_tables) {
            let mut output =
                if with.recursive { self.recursive(cte, at)? } else { self.query(&cte.query)? };
            rename(&mut output.columns, &cte.alias)?;
            let varies = !output.plan.outer().is_empty() || self.reads_a_step(&output.plan, at);
            let shared = (!varies).then(|| self.names.shared(&cte.alias.name.value));
            self.shared.extend(shared.map(|id| (id, output.plan.clone())));
            self.ctes[at].state = State::Defined { output, shared };
        }
        Ok(())
    }

    /// Whether the plan reads the latest rows of a recursive CTE among the first `around`.
    fn reads_a_step(&self, plan: &Plan, around: usize) -> bool {
        let is_read =
            |cte: &Cte| matches!(cte.state, State::Stepping { id, .. } if reads(plan, id) > 0);
        self.ctes[..around].iter().any(is_read)
    }

    /// A CTE under WITH RECURSIVE, which stands at that position among those in sight.
    fn recursive(&mut self, cte: &ast::Cte, at: usize) -> Result<Output> {
        let mut query = &*cte.query;
        while let (SetExpr::Query(inner), None) = (&*query.body, &query.with)
            && Tail::of(query)?.is_empty()
        {
            query = inner;
        }
        let SetExpr::SetOperation {
            left,
            op: ast::SetOperator::Union,
            set_quantifier:
                quantifier @ (SetQuantifier::All | SetQuantifier::Distinct | SetQuantifier::None),
            right,
        } = &*query.body
        else {
            return self.query(&cte.query);
        };
        let (all, tail) = (*quantifier == SetQuantifier::All, Tail::of(query)?);
        self.within_query(query, |binder| {
            let start = binder.body(left, &Tail::default())?;
            let id = binder.names.shared(&cte.alias.name.value);
            let mut named = start.columns.clone();
            rename(&mut named, &cte.alias)?;
            for (name, column) in &mut named {
                *column = binder.names.column(name.text(), carried_type(column.ty));
            }
            binder.ctes[at].state = State::Stepping { id, columns: named.clone() };
            let step = binder.body(right, &Tail::default())?;
            if reads(&step.plan, id) == 0 {
                let union = binder.combine(SetOperator::Union, all, vec![start, step])?;
                return binder.ordered(union, &tail);
            }
            refuse([
                (!tail.is_empty(), "ORDER BY and LIMIT on a recursive CTE's UNION"),
                (!runs_dry(&step.plan, id), "a recursive CTE whose step can make rows from none"),
            ])?;
            binder.doubts.note(Doubt::RecursiveStep, !is_row_by_row(&step.plan, id));
            let columns = named.iter().map(|(_, column)| *column).collect_vec();
            if !all {
                columns.iter().try_for_each(|column| coerce::comparable(column.ty))?;
            }
            let (start, step) = (binder.term(start, &named)?, binder.term(step, &named)?);
            let plan = Plan::new(Op::Recursive(Recursive { id, all, start, step, columns }));
            Ok(Output { plan, columns: named })
        })
    }

    /// One side of a recursive UNION, in the types that its first side gave to the `columns`.
    fn term(&mut self, term: Output, columns: &[(Label, Column)]) -> Result<(Plan, Vec<Column>)> {
        if term.columns.len() != columns.len() {
            return Err(Error::invalid(
                "the terms of a recursive CTE differ in their number of columns",
            ));
        }
        let mut computed = Computed::over(term.plan);
        let mut own = Vec::new();
        for ((_, given), (name, due)) in term.columns.iter().zip(columns) {
            if due.ty.common(given.ty) != Some(due.ty) {
                let (name, first, later) = (name.heading(), due.ty, given.ty);
                return Err(Error::invalid(format!(
                    "column {name} of a recursive CTE is {first} at first and then {later}; cast it"
                )));
            }
            own.push(computed.column(cast((*given).into(), due.ty), "value", &mut self.names));
        }
        Ok((computed.finish(), own))
    }

    /// One use of the CTE of that name, with column ids of its own.
    pub(super) fn use_cte(&mut self, ident: &Ident, fall_back: bool) -> Result<Option<Output>> {
        let (names, states): (Vec<Label>, Vec<usize>) = (self.ctes.iter().enumerate())
            .filter(|(_, cte)| cte.name.resembles(ident))
            .map(|(at, cte)| (cte.name.clone(), at))
            .unzip();
        for at in self.labelled(ident, &names, fall_back).into_iter().rev() {
            let (plan, named, copies) = match self.ctes[states[at]].state.clone() {
                // Some dialects need no RECURSIVE to see it.
                State::Unfinished { recursive: false } => {
                    self.doubts.note(Doubt::NameScope, true);
                    continue;
                }
                State::Unfinished { recursive: true } => {
                    let misplaced = format!(
                        "{ident} here: it can be used after its definition, or after the last UNION in it"
                    );
                    return Err(Error::unsupported(misplaced).at(ident.span.start));
                }
                State::Stepping { id, columns: named } => {
                    let columns = self.copies(&named);
                    (Plan::new(Op::LastStep { id, columns: columns.clone() }), named, columns)
                }
                State::Defined { output, shared: Some(id) } => {
                    let copies = self.copies(&output.columns);
                    let originals = output.columns.iter().map(|(_, column)| *column);
                    let columns = originals.zip(copies.iter().copied()).collect();
                    let source = SharedSource { can_fail: output.plan.can_fail() };
                    (Plan::new(Op::Shared { id, columns, source }), output.columns, copies)
                }
                State::Defined { output, shared: None } => {
                    let originals = output.columns.iter().map(|(_, column)| *column).collect_vec();
                    let (plan, copies) = output.plan.with_new_ids(&originals, &mut self.names);
                    (plan, output.columns, copies)
                }
            };
            let columns = named.into_iter().map(|(name, _)| name).zip(copies).collect();
            return Ok(Some(Output { plan: self.within_limits(plan)?, columns }));
        }
        Ok(None)
    }

    fn copies(&mut self, named: &[(Label, Column)]) -> Vec<Column> {
        named.iter().map(|(_, column)| self.names.copy(*column)).collect()
    }
}

/// The type of a column from step to step. A decimal gets room to grow.
fn carried_type(first: Type) -> Type {
    match first {
        Type::Decimal { scale, .. } => Type::decimal(Decimal::MAX_PRECISION, scale),
        other => other,
    }
}

/// How often the plan reads the last step of that recursion.
fn reads(plan: &Plan, id: u32) -> usize {
    plan.count(|part| matches!(part.op(), Op::LastStep { id: own, .. } if *own == id))
}

/// Whether the plan has no rows if the last step of that recursion had none.
fn runs_dry(plan: &Plan, id: u32) -> bool {
    let mut inputs = Vec::new();
    plan.for_each_input(|input| inputs.push(runs_dry(input, id)));
    match plan.op() {
        Op::LastStep { id: own, .. } => *own == id,
        Op::ScalarAggregate { .. } | Op::GroupingSets(_) => false,
        Op::Join(Join { kind: JoinKind::Full, .. })
        | Op::SetOperation { op: SetOperator::Union, .. } => !inputs.contains(&false),
        Op::Join(Join { kind: JoinKind::Inner | JoinKind::Semi, .. })
        | Op::Apply(Apply { kind: ApplyKind::Join(JoinKind::Inner), .. })
        | Op::SetOperation { op: SetOperator::Intersect, .. } => inputs.contains(&true),
        _ => inputs.first() == Some(&true),
    }
}

/// Whether a step gives the same for all the latest rows at once as for one after the other, which
/// is how some engines feed it.
fn is_row_by_row(mut step: &Plan, id: u32) -> bool {
    if reads(step, id) > 1 {
        return false;
    }
    loop {
        step = match step.op() {
            Op::LastStep { id: own, .. } => return *own == id,
            Op::Filter { input, .. } | Op::Project { input, .. } => input,
            Op::Join(Join { kind: JoinKind::Full, .. }) => return false,
            Op::Join(Join { kind: JoinKind::Inner, right, .. }) if reads(right, id) > 0 => right,
            Op::Join(Join { left, .. }) | Op::Apply(Apply { left, .. }) => left,
            _ => return false,
        };
    }
}
