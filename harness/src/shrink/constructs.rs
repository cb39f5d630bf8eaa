//! Names the constructs in a case's SQL, so that experiments can tell which of them a bug needs.
//!
//! A name is made of the SQL's own words, such as `NOT IN`, `<=` or `COUNT(DISTINCT)`. Clauses are
//! named by their features. An expression may be any engine's, and is named by its text without
//! its operands unless it is mentioned here.

use std::collections::BTreeSet;

use enumset::EnumSet;
use itertools::Itertools;
use sqlparser::ast::{
    self, BinaryOperator, Expr, FunctionArg, FunctionArgExpr, FunctionArguments, InTarget, SetExpr,
    Statement, UnaryOperator, Value,
};

use super::parentheses;
use super::walk::{Step, for_each_operand, walk};
use crate::model::case::{Case, Setup};
use crate::model::features::Feature::{self, *};
use crate::model::features::node;
use crate::model::sql::{Grammar, Sql};
use crate::model::syntax::verbatim;

pub(crate) type Constructs = BTreeSet<String>;

/// Those of the query, and of the views and other statements before it.
pub(crate) fn constructs(case: &Case) -> Constructs {
    let mut found = Constructs::new();
    walk(&mut case.tree().cloned(), |step| found.extend(of_step(step)));
    // In an engine's own words, these stand for what is a case's tables in ours.
    let only_fills = |sql: &&Sql| {
        let is_table = matches!(sql.tree(), Some(Statement::CreateTable(it)) if it.query.is_none());
        case.setup.grammar != Grammar::Ours && (is_table || !sql.rows().is_empty())
    };
    for statement in case.setup.statements.iter().filter(|sql| !only_fills(sql)) {
        walk(&mut statement.clone(), |step| found.extend(of_step(step)));
    }
    found
}

/// The same without those in the operands of this construct, if the query has it just once.
pub(crate) fn constructs_around(case: &Case, construct: &str) -> Constructs {
    let is_it = |expr: &Expr| own_name(expr).is_some_and(|name| name == construct);
    let mut count = 0;
    walk(&mut case.tree().cloned(), |step| {
        count += usize::from(matches!(step, Step::Expr(expr) if is_it(expr)));
    });
    let blank = |step: Step| match step {
        Step::Expr(expr) if count == 1 && is_it(expr) => *expr = verbatim("NULL"),
        _ => {}
    };
    constructs(edited(case, blank).as_ref().unwrap_or(case))
}

/// Whether one case says nothing that another does not, as `IN` is to `NOT IN`. A step that brings
/// in a new word could trade one bug for another.
pub(crate) fn adds_no_word(before: &Constructs, after: &Constructs) -> bool {
    // These come of inlining a view, and of making an outer join an inner one.
    let harmless = words_for(Derived | On | Join).collect();
    let mut said: BTreeSet<_> = words(before).chain(words(&harmless)).collect();
    said.extend(before.contains("= ANY").then_some("IN"));
    words(after).all(|word| said.contains(word))
}

pub(crate) fn shares_a_word(one: &Constructs, other: &Constructs) -> bool {
    words(one).any(|word| words(other).contains(&word))
}

fn words(constructs: &Constructs) -> impl Iterator<Item = &str> {
    constructs.iter().flat_map(|name| name.split([' ', '(', ')'])).filter(|word| !word.is_empty())
}

/// The case after `edit` has seen each step of a walk, unless that changes nothing or is no SQL.
/// An expression's text, put in its place by [`verbatim`], is parsed with the rest.
pub(super) fn edited(case: &Case, mut edit: impl FnMut(Step)) -> Option<Case> {
    let (mut tree, mut statements) = (case.tree()?.clone(), case.setup.statements.clone());
    walk(&mut tree, &mut edit);
    walk(&mut statements, &mut edit);
    let texts = |statements: &[Sql]| statements.iter().map(ToString::to_string).collect_vec();
    let mut setup = case.setup.clone();
    let mut unedited = setup.statements.clone();
    walk(&mut unedited, |_| {});
    if texts(&statements) != texts(&unedited) {
        let reread = |sql: &Sql| match sql.tree() {
            Some(_) => setup.grammar.parse(sql.text()).map(Sql::from),
            None => Some(sql.clone()),
        };
        let mut statements = statements.iter().map(reread).collect::<Option<Vec<_>>>()?;
        parentheses::normalize(&mut statements);
        setup = Setup { statements, ..Setup::clone(&setup) }.into();
    } else if tree.to_string() == case.tree()?.to_string() {
        return None;
    }
    let mut tree = Case::new(setup.clone(), tree.to_string()).ok()?.tree()?.clone();
    parentheses::normalize(&mut tree);
    Case::new(setup, tree.to_string()).ok()
}

fn of_step(step: Step) -> Vec<String> {
    let (features, other) = match step {
        Step::Expr(expr) => return of_expr(expr),
        Step::Select(select) => (
            node::of_select(select) | select.from.iter().map(node::of_joins).sum::<EnumSet<_>>(),
            (!select.named_window.is_empty()).then(|| "WINDOW".to_owned()),
        ),
        Step::Query(query) => (node::of_query(query), query.fetch.as_ref().map(|_| "FETCH".into())),
        Step::AfterRelation(relation) => (node::of_relation(relation), None),
        Step::Statement(statement) => (node::of_statement(statement), first_word(statement)),
        _ => return Vec::new(),
    };
    words_for(features).chain(other).collect()
}

/// The words for the features of one node, on which a longer form stands for a shorter.
fn words_for(mut features: EnumSet<Feature>) -> impl Iterator<Item = String> {
    for (long, short) in
        [(DistinctOn, Distinct), (Offset, Limit), (UpdateFrom, Update), (DeleteUsing, Delete)]
    {
        if features.contains(long) {
            features -= short;
        }
    }
    features.into_iter().filter_map(Feature::word).map(String::from)
}

/// Of a statement that no feature names.
fn first_word(statement: &Statement) -> Option<String> {
    match statement {
        Statement::Query(_) | Statement::CreateView(_) | Statement::CreateIndex(_) => None,
        Statement::Insert(_) | Statement::Update(_) | Statement::Delete(_) => None,
        Statement::CreateTable(table) if table.external => None,
        _ => statement.to_string().split(' ').next().map(String::from),
    }
}

/// The name of an expression's own operation, unless it is a name or a constant.
pub(crate) fn form_of(expr: &Expr) -> Option<String> {
    of_expr(expr).into_iter().next()
}

/// Its own name comes first, and then those of its parts.
pub(super) fn of_expr(expr: &Expr) -> Vec<String> {
    let mut names = Vec::from_iter(own_name(expr));
    if let Expr::Function(call) = expr {
        names.extend(call.null_treatment.iter().map(ToString::to_string));
        names.extend((!call.within_group.is_empty()).then(|| "WITHIN GROUP".to_owned()));
        names.extend(node::clauses(call).first().map(|_| "a clause among the arguments".into()));
    }
    names.extend(words_for(node::of_expr(expr)));
    names
}

pub(super) fn own_name(expr: &Expr) -> Option<String> {
    let not = |negated: &bool, name: &str| format!("{}{name}", if *negated { "NOT " } else { "" });
    let is =
        |expr: &Expr, test: fn(&Value) -> bool| matches!(expr, Expr::Value(v) if test(&v.value));
    Some(match expr {
        Expr::Identifier(_) | Expr::CompoundIdentifier(_) | Expr::Nested(_) => return None,
        Expr::Value(_) | Expr::TypedString(_) => return None,
        Expr::UnaryOp { expr, .. } if is(expr, |it| matches!(it, Value::Number(..))) => {
            return None;
        }
        Expr::Cast { expr, .. } if is(expr, |it| *it == Value::Null) => return None,
        Expr::UnaryOp { op: UnaryOperator::Minus, .. } => "unary -".to_owned(),
        Expr::Function(call) => {
            format!("{}({})", call.name.to_string().to_uppercase(), inside(call))
        }
        Expr::Case { .. } => "CASE".to_owned(),
        // The parser keeps a frame with an EXCLUDE in this form. Its call names it.
        Expr::BinaryOp { op: BinaryOperator::Custom(_), .. } => return None,
        Expr::BinaryOp { op, .. } => op.to_string(),
        Expr::Subquery(_) => "subquery".to_owned(),
        Expr::Exists { negated, .. } => not(negated, "EXISTS"),
        Expr::In { target: InTarget::List(_), negated, .. } => not(negated, "IN list"),
        Expr::In { negated, .. } => not(negated, "IN"),
        Expr::AnyOp { compare_op, .. } => format!("{compare_op} ANY"),
        Expr::AllOp { compare_op, .. } => format!("{compare_op} ALL"),
        Expr::Tuple(_) => "row value".to_owned(),
        Expr::GroupingSets(_) => "GROUPING SETS".to_owned(),
        _ => {
            let mut bare = expr.clone();
            for_each_operand(&mut bare, |operand| *operand = verbatim(" "));
            let text = bare.to_string();
            text.split([' ', '(', ')', ',']).filter(|word| !word.is_empty()).join(" ")
        }
    })
}

fn inside(call: &ast::Function) -> &'static str {
    let star = FunctionArg::Unnamed(FunctionArgExpr::Wildcard);
    match &call.args {
        FunctionArguments::List(list) if list.args.contains(&star) => "*",
        _ if node::is_distinct(call) => "DISTINCT",
        _ => "",
    }
}

/// Calls `visit` on the arms of a set operation, and then on the whole.
pub(super) fn for_each_body(body: &mut SetExpr, visit: &mut dyn FnMut(&mut SetExpr)) {
    if let SetExpr::SetOperation { left, right, .. } = body {
        for_each_body(left, visit);
        for_each_body(right, visit);
    }
    visit(body);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(sql: &str) -> Constructs {
        constructs(&Case::new(Default::default(), sql.to_owned()).unwrap())
    }

    #[test]
    fn any_expression_has_a_name_without_its_operands() {
        let sql = "SELECT TRIM(LEADING 'x' FROM a), a NOT ILIKE b, count(DISTINCT -1) FROM r";
        assert_eq!(of(sql).iter().join("; "), "COUNT(DISTINCT); NOT ILIKE; TRIM LEADING FROM");
    }

    /// Stored findings hold them.
    #[test]
    fn clauses_keep_their_spelling() {
        let sql = "WITH w AS (VALUES (1)) SELECT DISTINCT ON (a) CASE a WHEN 1 THEN 2 END, \
            SUM(a) FILTER (WHERE b) OVER (PARTITION BY a ORDER BY b DESC ROWS 1 PRECEDING) \
            FROM r LEFT JOIN (s JOIN (SELECT 1) AS d ON TRUE) USING (a) LIMIT 1 OFFSET 1";
        assert_eq!(
            of(sql).iter().join("; "),
            "CASE; CASE with an operand; CASE without ELSE; DESC; DISTINCT ON; FILTER; JOIN; \
             LEFT JOIN; LIMIT OFFSET; ON; ORDER BY; OVER; PARTITION BY; ROWS frame; SUM(); USING; \
             VALUES; WITH; derived table; parentheses around a JOIN"
        );
        let sql = "UPDATE r SET a = 1 FROM s RETURNING a";
        assert_eq!(of(sql).iter().join("; "), "RETURNING; UPDATE FROM");
    }

    #[test]
    fn what_stands_inside_a_construct_is_not_around_it() {
        let around = |sql: &str| {
            let case = Case::new(Default::default(), sql.to_owned()).unwrap();
            constructs_around(&case, "EXISTS").iter().join("; ")
        };
        assert_eq!(around("SELECT MIN(a) FROM r WHERE EXISTS (SELECT COUNT(*) FROM s)"), "MIN()");
        let twice = "SELECT EXISTS (SELECT COUNT(*) WHERE EXISTS (SELECT 1))";
        assert_eq!(around(twice), "COUNT(*); EXISTS");
    }

    #[test]
    fn a_plainer_form_adds_no_word_and_a_neighbour_does() {
        let before = of("SELECT a NOT IN (1, 2), SUM(DISTINCT a) FROM r");
        assert!(adds_no_word(&before, &of("SELECT a IN (1), SUM(a) FROM r")));
        assert!(!adds_no_word(&before, &of("SELECT COUNT(DISTINCT a) FROM r")));
    }
}
