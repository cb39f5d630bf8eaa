//! Steps on one SELECT block.

use itertools::Itertools;
use sqlparser::ast::{Expr, GroupByExpr, JoinConstraint, JoinOperator, Select, SelectItem};

use super::expr::number;
use super::relations;
use super::sites::Forms;
use crate::model::syntax;

pub(super) fn simpler(select: &Select) -> Vec<Select> {
    let mut forms = Forms::of(select);
    forms.add(|select| select.selection = None);
    forms.add(|select| select.having = None);
    forms.add(|select| select.distinct = None);
    forms.add(|select| select.qualify = None);
    forms.drop_each(0, |select| Some(&mut select.named_window));
    forms.add(|select| group_keys(select).into_iter().for_each(Vec::clear));
    forms.add(|select| {
        // Without its grouping a block cannot keep its aggregates.
        group_keys(select).into_iter().for_each(Vec::clear);
        select.having = None;
        items(select).for_each(|item| *item = number(1));
    });
    forms.add(|select| {
        if select.selection.is_none() && select.having.is_some() {
            group_keys(select).into_iter().for_each(Vec::clear);
            select.selection = select.having.take();
        }
    });
    forms.drop_each(1, group_keys);
    forms.add(|select| {
        let Some(keys) = group_keys(select) else { return };
        if let [Expr::Rollup(sets) | Expr::Cube(sets) | Expr::GroupingSets(sets)] = &keys[..] {
            *keys = sets.iter().flatten().unique_by(ToString::to_string).cloned().collect();
        }
    });
    relations::simplify(select, &mut forms);
    let joins_of = |item: usize| (0..select.from[item].joins.len()).map(move |join| (item, join));
    for (item, join) in (0..select.from.len()).flat_map(joins_of) {
        let on = syntax::join_condition(&select.from[item].joins[join].join_operator);
        let Some(on) = on.cloned().map(JoinConstraint::On) else { continue };
        let cross = JoinOperator::CrossJoin(JoinConstraint::None);
        for operator in [cross, JoinOperator::Join(on.clone()), JoinOperator::Left(on)] {
            forms.add(|select| select.from[item].joins[join].join_operator = operator);
        }
    }
    forms.add(|select| {
        for item in &mut select.projection {
            if let SelectItem::ExprWithAlias { expr, .. } = item {
                *item = SelectItem::UnnamedExpr(expr.clone());
            }
        }
    });
    forms.all
}

pub(super) fn group_keys(select: &mut Select) -> Option<&mut Vec<Expr>> {
    match &mut select.group_by {
        GroupByExpr::Expressions(keys, _) => Some(keys),
        GroupByExpr::All(_) => None,
    }
}

fn items(select: &mut Select) -> impl Iterator<Item = &mut Expr> {
    select.projection.iter_mut().filter_map(|item| match item {
        SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAlias { expr, .. } => Some(expr),
        _ => None,
    })
}
