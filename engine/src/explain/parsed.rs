//! The syntax tree as a tree of operators, with names not yet resolved.

use std::fmt::Display;
use std::ops::ControlFlow;

use itertools::Itertools;
use sqlparser::ast::{
    self, GroupByExpr, JoinConstraint, JoinOperator, SetExpr, TableFactor, Visit, Visitor,
};

use crate::plan::Tree;

pub fn query(query: &ast::Query) -> Tree {
    let mut tree = body(&query.body);
    if let Some(order) = &query.order_by {
        tree = operator(
            format!("Sort [{}]", order.to_string().trim_start_matches("ORDER BY ")),
            order,
            vec![tree],
        );
    }
    let limits = query
        .limit_clause
        .iter()
        .map(ToString::to_string)
        .chain(query.fetch.iter().map(ToString::to_string));
    for limit in limits {
        tree = Tree::new(format!("Limit [{}]", limit.trim()), vec![tree]);
    }
    let ctes = query.with.iter().flat_map(|with| with.cte_tables.iter().rev());
    ctes.fold(tree, |tree, cte| {
        Tree::new(format!("With {}", cte.alias.name), vec![self::query(&cte.query), tree])
    })
}

fn body(expr: &SetExpr) -> Tree {
    match expr {
        SetExpr::Select(select) => self::select(select),
        SetExpr::Query(inner) => query(inner),
        SetExpr::SetOperation { left, op, set_quantifier, right } => {
            Tree::new(format!("{op} {set_quantifier}").trim(), vec![body(left), body(right)])
        }
        other => operator(other, other, Vec::new()),
    }
}

fn select(select: &ast::Select) -> Tree {
    let from = select
        .from
        .iter()
        .map(joins)
        .reduce(|left, right| Tree::new("Join Inner", vec![left, right]));
    let mut tree = from.unwrap_or_else(|| Tree::new("OneRow", Vec::new()));
    if let Some(condition) = &select.selection {
        tree = operator(format!("Filter {condition}"), condition, vec![tree]);
    }
    if let GroupByExpr::Expressions(keys, _) = &select.group_by
        && !keys.is_empty()
    {
        tree = operator(format!("Aggregate by [{}]", keys.iter().join(", ")), keys, vec![tree]);
    }
    if let Some(condition) = &select.having {
        tree = operator(format!("Having {condition}"), condition, vec![tree]);
    }
    if let Some(condition) = &select.qualify {
        tree = operator(format!("Qualify {condition}"), condition, vec![tree]);
    }
    tree = operator(
        format!("Project [{}]", select.projection.iter().join(", ")),
        &select.projection,
        vec![tree],
    );
    match &select.distinct {
        Some(ast::Distinct::Distinct) => Tree::new("Distinct", vec![tree]),
        Some(ast::Distinct::On(keys)) => {
            operator(format!("Distinct on [{}]", keys.iter().join(", ")), keys, vec![tree])
        }
        _ => tree,
    }
}

fn joins(tables: &ast::TableWithJoins) -> Tree {
    tables.joins.iter().fold(table(&tables.relation), |left, join| {
        let (kind, constraint) = match &join.join_operator {
            JoinOperator::Left(on) | JoinOperator::LeftOuter(on) => ("Left", on),
            JoinOperator::Right(on) | JoinOperator::RightOuter(on) => ("Right", on),
            JoinOperator::FullOuter(on) => ("Full", on),
            JoinOperator::Join(on) | JoinOperator::Inner(on) | JoinOperator::CrossJoin(on) => {
                ("Inner", on)
            }
            JoinOperator::Semi(on) | JoinOperator::LeftSemi(on) => ("Semi", on),
            JoinOperator::Anti(on) | JoinOperator::LeftAnti(on) => ("Anti", on),
            JoinOperator::RightSemi(on) => ("RightSemi", on),
            JoinOperator::RightAnti(on) => ("RightAnti", on),
            _ => ("Inner", &JoinConstraint::None),
        };
        let label = match constraint {
            JoinConstraint::On(condition) => format!("Join {kind} on [{condition}]"),
            JoinConstraint::Using(names) => {
                format!("Join {kind} using [{}]", names.iter().join(", "))
            }
            JoinConstraint::Natural => format!("Join {kind} natural"),
            _ => format!("Join {kind}"),
        };
        operator(label, constraint, vec![left, table(&join.relation)])
    })
}

fn table(factor: &TableFactor) -> Tree {
    match factor {
        TableFactor::Derived { lateral, subquery, alias, .. } => {
            let label = format!(
                "{} {}",
                if *lateral { "Lateral" } else { "Derived" },
                alias.iter().join("")
            );
            Tree::new(label.trim(), vec![query(subquery)])
        }
        TableFactor::NestedJoin { table_with_joins, .. } => joins(table_with_joins),
        named => Tree::new(format!("UnresolvedRelation {named}"), Vec::new()),
    }
}

/// An operator over `inputs`, with the subqueries of its `clause` listed before them.
fn operator(label: impl Display, clause: &impl Visit, inputs: Vec<Tree>) -> Tree {
    let mut subqueries = Subqueries::default();
    let _ = clause.visit(&mut subqueries);
    Tree::new(label.to_string(), subqueries.found.into_iter().chain(inputs).collect())
}

/// Collects the outermost queries in a clause.
#[derive(Default)]
struct Subqueries {
    depth: usize,
    found: Vec<Tree>,
}

impl Visitor for Subqueries {
    type Break = ();

    fn pre_visit_query(&mut self, subquery: &ast::Query) -> ControlFlow<()> {
        if self.depth == 0 {
            self.found.push(Tree::new("Subquery", vec![query(subquery)]));
        }
        self.depth += 1;
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, _: &ast::Query) -> ControlFlow<()> {
        self.depth -= 1;
        ControlFlow::Continue(())
    }
}
