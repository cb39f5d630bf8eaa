//! The features of a query, read off its syntax tree.
//!
//! A column counts as outer by its qualifier. One without a qualifier is taken to be local.

mod change;

use sqlparser::ast::{
    self, BinaryOperator as Op, Expr, GroupByExpr, Ident, JoinConstraint, JoinOperator,
    LimitClause, OrderByKind, Query, Select, SetExpr, SetOperator, SetQuantifier, TableFactor,
    TableWithJoins, UnaryOperator,
};

use super::Feature::{self, *};
use super::Features;
use super::node::{Set, function_name, of_node, when};
use crate::model::syntax::{self, for_each_operand};

pub(crate) use change::of_statement;

pub(crate) fn of_query(query: &Query) -> Features {
    let mut scan = Scan::default();
    scan.query(query);
    scan.found
}

#[derive(Default)]
struct Scan<'q> {
    found: Features,
    /// What encloses the node being read, outermost first.
    levels: Vec<Level<'q>>,
    /// How many references of each sort were read so far.
    local_columns: usize,
    outer_columns: usize,
}

enum Level<'q> {
    /// The names of a FROM clause.
    Scope(Vec<&'q Ident>),
    /// Operators that a reference from below passes through on its way out.
    Operators(Set),
    /// A subquery, and how it was found to be correlated.
    Subquery(Set),
}

/// Where an expression stands.
#[derive(Clone, Copy, Default)]
struct Place {
    /// What holds for a subquery here.
    position: Set,
    /// What holds for an outer reference here.
    correlation: Set,
}

impl Place {
    fn new(position: impl Into<Set>, correlation: impl Into<Set>) -> Self {
        Self { position: position.into(), correlation: correlation.into() }
    }
}

impl<'q> Scan<'q> {
    fn note(&mut self, features: impl Into<Set>) {
        self.found.all |= features.into();
    }

    fn below(&mut self, operators: impl Into<Set>, read: impl FnOnce(&mut Self)) {
        self.levels.push(Level::Operators(operators.into()));
        read(self);
        self.levels.pop();
    }

    fn query(&mut self, query: &'q Query) {
        let offset =
            matches!(query.limit_clause, Some(LimitClause::LimitOffset { offset: Some(_), .. }));
        let limited = query.limit_clause.is_some();
        self.note(when(limited, Limit) | when(offset, Offset));
        let keys = match query.order_by.as_ref().map(|order| &order.kind) {
            Some(OrderByKind::Expressions(keys)) => keys.as_slice(),
            _ => &[],
        };
        self.note(when(!keys.is_empty(), OrderBy));
        self.note(when(query.with.as_ref().is_some_and(|with| with.recursive), Recursive));
        self.below(when(limited, ThroughLimit), |scan| {
            for cte in query.with.iter().flat_map(|with| &with.cte_tables) {
                scan.note(Cte | when(cte.materialized.is_some(), Materialized));
                scan.below(ThroughCte, |scan| scan.query(&cte.query));
            }
            scan.body(&query.body, keys);
        });
    }

    fn body(&mut self, body: &'q SetExpr, keys: &'q [ast::OrderByExpr]) {
        match body {
            SetExpr::Select(select) => self.select(select, keys),
            SetExpr::Query(query) => {
                self.note(SetParentheses);
                self.query(query);
            }
            SetExpr::SetOperation { left, op, set_quantifier, right } => {
                let all = *set_quantifier == SetQuantifier::All;
                self.note(match op {
                    SetOperator::Union => [Union, UnionAll][usize::from(all)],
                    SetOperator::Intersect => [Intersect, IntersectAll][usize::from(all)],
                    _ => [Except, ExceptAll][usize::from(all)],
                });
                let binds_tighter = matches!(**right, SetExpr::SetOperation { .. });
                self.note(when(binds_tighter, IntersectPrecedence));
                self.below(ThroughSetOperation, |scan| {
                    scan.body(left, &[]);
                    scan.body(right, &[]);
                });
            }
            SetExpr::Insert(change) | SetExpr::Update(change) | SetExpr::Delete(change) => {
                self.change(change)
            }
            SetExpr::Values(values) => {
                self.note(Values);
                for expr in values.rows.iter().flat_map(|row| row.iter()) {
                    self.expr(expr, Place::new(InSelect, ThroughValues));
                }
            }
            _ => {}
        }
    }

    fn select(&mut self, select: &'q Select, keys: &'q [ast::OrderByExpr]) {
        let groups = match &select.group_by {
            GroupByExpr::Expressions(groups, _) => groups.as_slice(),
            GroupByExpr::All(_) => &[],
        };
        let items = || select.projection.iter().filter_map(syntax::item_expr);
        let sets = |e: &Expr| matches!(e, Expr::Rollup(_) | Expr::Cube(_) | Expr::GroupingSets(_));
        let having = select.having.is_some();
        let aggregated = having || items().any(|item| calls(item, syntax::is_aggregate));
        let distinct = select.distinct.is_some();
        let operators = when(aggregated && groups.is_empty(), ThroughAggregate)
            | when(!groups.is_empty(), ThroughGroupBy)
            | when(groups.iter().any(sets), ThroughGroupingSets)
            | when(distinct, ThroughDistinct)
            | when(items().any(|item| calls(item, |f| f.over.is_some())), ThroughWindow);
        self.note(when(distinct, Distinct) | when(!groups.is_empty(), GroupBy));
        self.note(when(having, Having) | when(having && groups.is_empty(), BareHaving));
        self.note(when(select.from.is_empty(), NoFrom) | when(select.from.len() > 1, Join));
        self.note(
            when(select.from.len() > 1, JoinInWhere) | when(select.qualify.is_some(), Qualify),
        );
        self.note(when(matches!(select.distinct, Some(ast::Distinct::On(_))), DistinctOn));
        self.note(when(groups.iter().any(|key| matches!(key, Expr::Value(_))), GroupByPosition));

        let relations = syntax::relations(&select.from);
        let names: Vec<_> = relations.into_iter().filter_map(syntax::relation_name).collect();
        self.note(when(names.iter().any(|name| self.level_of(name).is_some()), Shadowing));
        let repeats =
            |(at, name): (usize, &&Ident)| names[..at].iter().any(|n| syntax::same_name(n, name));
        self.note(when(names.iter().enumerate().any(repeats), RepeatedName));
        self.levels.push(Level::Scope(names));
        self.below(operators, |scan| {
            select.from.iter().for_each(|item| scan.joins(item));
            select.selection.iter().for_each(|filter| scan.expr(filter, Place::default()));
            groups.iter().for_each(|key| scan.expr(key, Place::new(InGroupBy, FromSelect)));
            select.having.iter().for_each(|e| scan.expr(e, Place::new(InHaving, FromHaving)));
            items()
                .chain(&select.qualify)
                .for_each(|item| scan.expr(item, Place::new(InSelect, FromSelect)));
            keys.iter().for_each(|key| scan.expr(&key.expr, Place::new(InOrderBy, FromSelect)));
        });
        self.levels.pop();
    }

    fn joins(&mut self, item: &'q TableWithJoins) {
        let kind = |join: &ast::Join| match join.join_operator {
            JoinOperator::Left(_) | JoinOperator::LeftOuter(_) => LeftJoin,
            JoinOperator::Right(_) | JoinOperator::RightOuter(_) => RightJoin,
            JoinOperator::FullOuter(_) => FullJoin,
            _ => Join,
        };
        let outer = item.joins.iter().any(|join| kind(join) != Join);
        self.below(when(outer, ThroughOuterJoin), |scan| {
            scan.relation(&item.relation);
            for join in &item.joins {
                let kind = kind(join);
                let lateral = matches!(join.relation, TableFactor::Derived { lateral: true, .. });
                scan.note(when(lateral && kind == LeftJoin, LeftLateral) | kind);
                scan.note(match &join.join_operator {
                    JoinOperator::Semi(_) | JoinOperator::Anti(_) => SemiJoin.into(),
                    JoinOperator::LeftSemi(_) | JoinOperator::LeftAnti(_) => LeftSemiJoin.into(),
                    other => when(
                        matches!(syntax::join_constraint(other), Some(JoinConstraint::Using(_))),
                        Using,
                    ),
                });
                scan.relation(&join.relation);
                if let Some(on) = syntax::join_condition(&join.join_operator) {
                    scan.note(when(
                        kind == FullJoin && !equates_relations(on, item),
                        LooseFullJoin,
                    ));
                    scan.expr(on, Place::new(if kind == Join { InOn } else { InOuterOn }, FromOn));
                }
            }
        });
    }

    fn relation(&mut self, relation: &'q TableFactor) {
        match relation {
            TableFactor::Derived { lateral: true, subquery, .. } => {
                self.subquery(Lateral, subquery, Set::empty());
            }
            TableFactor::Derived { subquery, .. } => {
                self.note(Derived);
                self.below(ThroughDerived, |scan| scan.query(subquery));
            }
            TableFactor::NestedJoin { table_with_joins, .. } => {
                self.note(NestedJoin);
                self.joins(table_with_joins);
            }
            TableFactor::Table { name, args: Some(_), .. } | TableFactor::Function { name, .. }
                if name.to_string().eq_ignore_ascii_case("UNNEST") =>
            {
                self.note(LateralUnnest)
            }
            TableFactor::Table { args: Some(_), .. } => self.note(Series),
            _ => {}
        }
    }

    fn subquery(&mut self, kind: Feature, query: &'q Query, mut position: Set) {
        position |= when(self.levels.iter().any(|l| matches!(l, Level::Subquery(_))), InSubquery);
        self.levels.push(Level::Subquery(Set::empty()));
        self.query(query);
        let Some(Level::Subquery(mut found)) = self.levels.pop() else { return };
        let correlated = found.contains(Correlated);
        if kind == Scalar {
            position.remove(AsValue);
            let single = ThroughAggregate | ThroughGroupBy | ThroughLimit | FromSelect;
            found |= when(correlated && found.is_disjoint(single), Unaggregated);
        }
        self.note(found | position | kind);
        // An uncorrelated scalar subquery is a constant, which engines take anywhere.
        if correlated || kind != Scalar {
            let index = Feature::KINDS.iter().position(|&k| k == kind).unwrap_or_default();
            self.found.by_kind[index] |= found | position;
        }
    }

    fn level_of(&self, relation: &Ident) -> Option<usize> {
        self.levels.iter().rposition(|level| {
            matches!(level, Level::Scope(names) if names.iter().any(|n| syntax::same_name(n, relation)))
        })
    }

    fn column(&mut self, relation: &Ident, mut crossed: Set) {
        let Some(level) = self.level_of(relation) else { return };
        let inner = &mut self.levels[level..];
        let depth = inner.iter().filter(|level| matches!(level, Level::Subquery(_))).count();
        *(if depth == 0 { &mut self.local_columns } else { &mut self.outer_columns }) += 1;
        for level in inner.iter_mut().rev() {
            match level {
                Level::Scope(_) => {}
                Level::Operators(operators) => crossed |= *operators,
                Level::Subquery(found) => {
                    let unequal = !crossed.is_disjoint(ByInequality | ByDistinctFrom | UnderOr);
                    let grouped = !crossed.is_disjoint(ThroughAggregate | ThroughGroupBy);
                    *found |= when(found.contains(Correlated), Twice);
                    *found |= std::mem::take(&mut crossed) | Correlated;
                    *found |= when(unequal && grouped, InequalityThroughAggregate);
                    *found |= when(depth > 1, SkippingLevel);
                }
            }
        }
    }

    fn expr(&mut self, expr: &'q Expr, mut place: Place) {
        self.note(of_node(expr));
        function_name(expr).into_iter().for_each(|name| self.found.functions.add(name));
        if let Some(query) = syntax::subquery(expr) {
            let kind = match expr {
                Expr::Subquery(_) => Scalar,
                Expr::Exists { .. } => Exists,
                Expr::In { .. } => In,
                _ => Quantified,
            };
            self.subquery(kind, query, place.position);
        }
        let mut of_outer_columns = Set::empty();
        match expr {
            Expr::CompoundIdentifier(parts) if parts.len() > 1 => {
                return self.column(&parts[parts.len() - 2], place.correlation);
            }
            Expr::Identifier(_) => self.local_columns += 1,
            Expr::BinaryOp { op: Op::Or, .. } => place.correlation |= UnderOr,
            Expr::BinaryOp { op: Op::Eq, .. } | Expr::IsNull(_) | Expr::IsNotNull(_) => {
                of_outer_columns |= OuterOnly;
            }
            Expr::BinaryOp { op: Op::NotEq, .. } => {
                place.correlation |= ByInequality | ByNotEqual;
                of_outer_columns |= OuterOnly;
            }
            Expr::BinaryOp { op: Op::Lt | Op::LtEq | Op::Gt | Op::GtEq, .. }
            | Expr::Between { .. } => {
                place.correlation |= ByInequality | ByOrdering;
                of_outer_columns |= OuterOnly;
            }
            Expr::IsDistinctFrom(..) | Expr::IsNotDistinctFrom(..) => {
                place.correlation |= ByDistinctFrom;
            }
            Expr::Function(function) if syntax::is_aggregate(function) => {
                place.position |= InAggregate;
                of_outer_columns |= OuterAggregate;
            }
            _ => {}
        }
        let stays_a_filter = matches!(
            expr,
            Expr::Nested(_)
                | Expr::BinaryOp { op: Op::And, .. }
                | Expr::UnaryOp { op: UnaryOperator::Not, .. }
        );
        place.position |= when(!stays_a_filter && place.position.is_empty(), AsValue);
        let (local, outer) = (self.local_columns, self.outer_columns);
        for_each_operand(expr, &mut |operand| self.expr(operand, place));
        if self.local_columns == local && self.outer_columns > outer {
            let innermost = self.levels.iter_mut().rfind(|l| matches!(l, Level::Subquery(_)));
            if let Some(Level::Subquery(found)) = innermost {
                *found |= of_outer_columns;
            }
        }
    }
}

/// Whether the expression calls such a function, outside its subqueries.
fn calls(expr: &Expr, wanted: fn(&ast::Function) -> bool) -> bool {
    let mut found = matches!(expr, Expr::Function(function) if wanted(function));
    for_each_operand(expr, &mut |operand| found = found || calls(operand, wanted));
    found
}

/// Whether PostgreSQL can run a FULL JOIN on this condition.
fn equates_relations(condition: &Expr, joined: &TableWithJoins) -> bool {
    let is_joined = |name: &Ident| {
        let relations = syntax::relations(std::slice::from_ref(joined)).into_iter();
        relations.filter_map(syntax::relation_name).any(|own| syntax::same_name(own, name))
    };
    match condition {
        Expr::Nested(inner) => equates_relations(inner, joined),
        Expr::BinaryOp { left, op: Op::And, right } => {
            equates_relations(left, joined) || equates_relations(right, joined)
        }
        Expr::BinaryOp { left, op: Op::Eq, right } => matches!(
            (&**left, &**right),
            (Expr::CompoundIdentifier(a), Expr::CompoundIdentifier(b))
                if a[0] != b[0] && is_joined(&a[0]) && is_joined(&b[0])
        ),
        _ => false,
    }
}
