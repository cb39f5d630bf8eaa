//! Steps on a FROM clause, which have to mend the references to its columns.

use sqlparser::ast::{
    BinaryOperator, Expr, Ident, Query, Select, SelectItem, SetExpr, TableAlias, TableFactor,
    TableWithJoins, VisitMut,
};

use super::expr::{columns, number};
use super::sites::Forms;
use super::walk::{Step, walk};
use crate::model::syntax::{self, relation_name, same_name};

pub(super) fn simplify(select: &Select, forms: &mut Forms<Select>) {
    let nested = select.from.iter().flat_map(|item| item.joins.iter().map(|join| &join.relation));
    for relation in nested.chain(select.from.iter().map(|item| &item.relation)) {
        if let TableFactor::NestedJoin { table_with_joins, .. } = relation {
            forms.add(|select| select.from = vec![TableWithJoins::clone(table_with_joins)]);
        }
    }
    let relations = syntax::relations(&select.from);
    for (relation, name) in relations.iter().filter_map(|r| Some((r, relation_name(r)?))) {
        let from: Vec<_> = select.from.iter().filter_map(|item| without(item, name)).collect();
        let heir = syntax::relations(&from).first().and_then(|heir| relation_name(heir)).cloned();
        forms.add(|select| {
            select.from = from;
            redirect(select, name, |column| match &heir {
                Some(heir) => qualified(heir, column),
                None => number(1),
            });
        });
        match relation {
            TableFactor::Table { name: table, alias: Some(_), .. } => {
                let Some(table) = syntax::last_part(table) else { continue };
                forms.add(|select| {
                    replace(select, name, |relation| with_alias(relation, None));
                    redirect(select, name, |column| qualified(table, column));
                });
            }
            TableFactor::Derived { subquery, .. } => {
                forms.add(|select| flatten(select, name, subquery));
                forms.add(|select| flatten_with_filter(select, name, subquery));
                forms.add(|select| {
                    replace(select, name, |relation| {
                        if let TableFactor::Derived { lateral, .. } = relation {
                            *lateral = false;
                        }
                    })
                });
            }
            _ => {}
        }
    }
}

/// The joins without one relation, unless it is all that they hold.
fn without(item: &TableWithJoins, name: &Ident) -> Option<TableWithJoins> {
    let remains = |relation: &TableFactor| match relation {
        TableFactor::NestedJoin { table_with_joins, alias } => {
            let rest = without(table_with_joins, name)?;
            Some(match rest.joins.is_empty() {
                true => rest.relation,
                false => {
                    TableFactor::NestedJoin { table_with_joins: rest.into(), alias: alias.clone() }
                }
            })
        }
        _ if relation_name(relation).is_some_and(|own| same_name(own, name)) => None,
        _ => Some(relation.clone()),
    };
    let mut joins = item.joins.iter().filter_map(|join| {
        Some(sqlparser::ast::Join { relation: remains(&join.relation)?, ..join.clone() })
    });
    let relation = remains(&item.relation).or_else(|| Some(joins.next()?.relation))?;
    Some(TableWithJoins { relation, joins: joins.collect() })
}

/// Reads the first relation of a derived table in its place.
fn flatten(select: &mut Select, name: &Ident, body: &Query) {
    let SetExpr::Select(inner) = &*body.body else { return };
    let Some(&source) = syntax::relations(&inner.from).first() else { return };
    replace(select, name, |relation| {
        *relation = source.clone();
        with_alias(relation, Some(name));
    });
    redirect(select, name, |column| {
        let definition = inner.projection.iter().find_map(|item| match item {
            SelectItem::ExprWithAlias { expr, alias } if same_name(alias, column) => Some(expr),
            _ => None,
        });
        match definition.map(columns).as_deref() {
            None => qualified(name, column),
            Some([Expr::CompoundIdentifier(parts), ..]) => qualified(name, &parts[parts.len() - 1]),
            Some(_) => number(1),
        }
    });
}

/// As `flatten`, and moves the derived table's WHERE into the block.
fn flatten_with_filter(select: &mut Select, name: &Ident, body: &Query) {
    let SetExpr::Select(inner) = &*body.body else { return };
    let source = syntax::relations(&inner.from).first().and_then(|source| relation_name(source));
    let (Some(source), Some(mut filter)) = (source, inner.selection.clone()) else { return };
    flatten(select, name, body);
    redirect(&mut filter, source, |column| qualified(name, column));
    select.selection = Some(match select.selection.take() {
        Some(own) => {
            Expr::BinaryOp { left: own.into(), op: BinaryOperator::And, right: filter.into() }
        }
        None => filter,
    });
}

/// Replaces each use of a view or CTE by its body.
pub(super) fn inline(query: &mut Query, name: &Ident, body: &Query) {
    walk(query, |step| {
        if let Step::AfterRelation(relation) = step
            && let TableFactor::Table { name: table, .. } = relation
            && syntax::last_part(table).is_some_and(|table| same_name(table, name))
        {
            let alias = relation_name(relation).map(alias);
            let subquery = Box::new(body.clone());
            *relation = TableFactor::Derived { lateral: false, subquery, alias, sample: None };
        }
    });
}

/// Reads the first relation of a CTE in each place that uses it.
pub(super) fn bypass(query: &mut Query, name: &Ident, body: &Query) {
    let is_use = |relation: &&TableFactor| {
        matches!(relation, TableFactor::Table { name: table, .. }
            if syntax::last_part(table).is_some_and(|table| same_name(table, name)))
    };
    walk(query, |step| {
        let Step::Select(select) = step else { return };
        let uses = syntax::relations(&select.from).into_iter().filter(is_use);
        for alias in uses.filter_map(relation_name).cloned().collect::<Vec<_>>() {
            flatten(select, &alias, body);
        }
    });
}

fn replace(select: &mut Select, name: &Ident, mut edit: impl FnMut(&mut TableFactor)) {
    walk(&mut select.from, |step| {
        if let Step::AfterRelation(relation) = step
            && relation_name(relation).is_some_and(|own| same_name(own, name))
        {
            edit(relation);
        }
    });
}

/// Replaces each reference to a column of the relation.
fn redirect(tree: &mut impl VisitMut, relation: &Ident, to: impl Fn(&Ident) -> Expr) {
    walk(tree, |step| {
        if let Step::AfterExpr(expr) = step
            && let Expr::CompoundIdentifier(parts) = expr
            && let [qualifier, column] = &parts[..]
            && same_name(qualifier, relation)
        {
            *expr = to(column);
        }
    });
}

fn with_alias(relation: &mut TableFactor, name: Option<&Ident>) {
    if let TableFactor::Table { alias: own, .. } | TableFactor::Derived { alias: own, .. } =
        relation
    {
        let columns = own.take().map(|own| own.columns).unwrap_or_default();
        *own = name.map(|name| TableAlias { columns, ..alias(name) });
    }
}

fn alias(name: &Ident) -> TableAlias {
    TableAlias { explicit: true, name: name.clone(), columns: Vec::new(), at: None }
}

fn qualified(relation: &Ident, column: &Ident) -> Expr {
    Expr::CompoundIdentifier(vec![relation.clone(), column.clone()])
}
