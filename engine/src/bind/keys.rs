//! The keys of GROUP BY, and the expressions above it that stand for them.
//!
//! Binding hides how an expression was written: `a IS NOT NULL` comes to contain `a IS NULL`. That
//! part is no key, since it is not NULL in the sets that lack the key. So the keys are bound first,
//! and whatever then has a key's form and meaning gets its tag: `LET tag = key IN tag`.

use std::mem::{Discriminant, discriminant};
use std::ops::ControlFlow;

use sqlparser::ast::{self, visit_expressions};

use super::output_name::as_path;
use super::{Binder, Doubt, unnested};
use crate::plan::{Column, Expr};

/// A key of GROUP BY.
#[derive(Clone)]
pub struct Key {
    pub expr: Expr,
    /// The select item that it names, or else the first that it equals.
    pub item: Option<usize>,
    /// Absent for a plain column and for a constant.
    tag: Option<Column>,
    form: Vec<Step>,
    negations: Option<usize>,
}

/// The kind of one node of an expression as written. IS NULL and IS NOT NULL are one kind.
type Step = Option<Discriminant<ast::Expr>>;

/// Gives `visit` each node but parentheses, names and NOT, for as long as it returns true. If it
/// always does, gives the number of NOTs: PostgreSQL takes `NOT a = b` for `a <> b`.
fn all_steps(written: &ast::Expr, mut visit: impl FnMut(Step) -> bool) -> Option<usize> {
    let mut negations = 0;
    let flow = visit_expressions(written, |part| {
        let goes_on = match part {
            _ if matches!(part, ast::Expr::Nested(_)) || as_path(part).is_some() => true,
            ast::Expr::UnaryOp { op: ast::UnaryOperator::Not, .. } => {
                negations += 1;
                true
            }
            ast::Expr::IsNull(_) | ast::Expr::IsNotNull(_) => visit(None),
            _ => visit(Some(discriminant(part))),
        };
        if goes_on { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    flow.is_continue().then_some(negations)
}

impl Key {
    pub fn tag(&self) -> Option<Column> {
        self.tag
    }

    pub fn is_constant(&self) -> bool {
        self.expr.columns().is_empty()
    }

    pub fn is_written_as(&self, written: &ast::Expr) -> bool {
        let mut form = self.form.iter();
        all_steps(written, |step| form.next() == Some(&step)).is_some() && form.next().is_none()
    }

    pub fn is_negated_as(&self, written: &ast::Expr) -> bool {
        self.negations.is_none() || all_steps(written, |_| true) == self.negations
    }

    /// Whether GROUP BY has this key twice over.
    pub fn repeats(&self, other: &Key) -> bool {
        (self.item, self.negations) == (other.item, other.negations)
            && self.tagged() == other.tagged()
    }

    /// What the clauses above GROUP BY hold in the key's place.
    pub fn tagged(&self) -> Expr {
        let tagged = |tag| Expr::Let(tag, Box::new(self.expr.clone()), Box::new(tag.into()));
        self.tag.map_or_else(|| self.expr.clone(), tagged)
    }

    pub fn is(&self, expr: &Expr) -> bool {
        match (self.tag, expr) {
            (Some(tag), Expr::Let(own, ..)) => tag == *own,
            (None, Expr::Column(column)) => self.expr.as_column() == Some(*column),
            _ => false,
        }
    }

    /// A column that the keys determine.
    pub fn of_column(column: Column) -> Key {
        Key { expr: column.into(), item: None, tag: None, form: Vec::new(), negations: None }
    }
}

/// The expression without the tags of those keys.
pub fn untag(expr: &mut Expr, keys: &[Key]) {
    match keys.iter().find(|key| key.is(expr)) {
        Some(key) => *expr = key.expr.clone(),
        None => expr.for_each_operand_mut(|operand| untag(operand, keys)),
    }
}

impl Binder<'_> {
    /// Makes a key. If one of the `known` is the same, the two share a tag.
    pub(super) fn new_key(
        &mut self,
        written: Option<&ast::Expr>,
        expr: Expr,
        item: Option<usize>,
        known: &[Key],
    ) -> Key {
        let Some(written) = written
            .filter(|written| as_path(unnested(written)).is_none() || expr.as_column().is_none())
        else {
            return Key { expr, item, tag: None, form: Vec::new(), negations: None };
        };
        let is_same = |key: &&Key| key.is_written_as(written) && key.expr.is_same_as(&expr);
        if let Some(twin) = known.iter().find(is_same) {
            self.doubts.note(Doubt::GroupingKey, !twin.is_negated_as(written));
            return Key { item, negations: all_steps(written, |_| true), ..twin.clone() };
        }
        let mut form = Vec::new();
        let negations = all_steps(written, |step| {
            form.push(step);
            true
        });
        let tag = (!expr.columns().is_empty()).then(|| self.names.column("key", expr.ty()));
        Key { expr, item, tag, form, negations }
    }

    /// What was just bound, with a tag if it is a key.
    pub(super) fn tag_if_key(&mut self, written: &ast::Expr, bound: Expr) -> Expr {
        let keys = self.scopes.last().map_or(&[][..], |scope| &scope.keys);
        if keys.iter().all(|key| key.tag.is_none()) || matches!(written, ast::Expr::Nested(_)) {
            return bound;
        }
        let is_same = |key: &&Key| {
            key.tag.is_some() && key.is_written_as(written) && {
                let mut plain = bound.clone();
                untag(&mut plain, keys);
                key.expr.is_same_as(&plain)
            }
        };
        let Some(key) = keys.iter().find(is_same) else { return bound };
        self.doubts.note(Doubt::GroupingKey, !key.is_negated_as(written));
        key.tagged()
    }
}

/// The expression with each key's `outputs` column in the place of what has its tag.
pub fn read_by_form(expr: &Expr, keys: &[Key], outputs: &[Column]) -> Expr {
    let mut read = expr.clone();
    replace(&mut read, &|part| Some(outputs[keys.iter().position(|key| key.is(part))?]));
    read
}

/// The same for dialects that look for keys after simplifying, and so find them in more places.
pub fn read_by_meaning(expr: &Expr, keys: &[Key], outputs: &[Column]) -> Expr {
    let mut read = expr.clone();
    untag(&mut read, keys);
    let find = |part: &Expr| keys.iter().position(|key| key.expr == *part && !key.is_constant());
    replace(&mut read, &|part| Some(outputs[find(part)?]));
    read
}

fn replace(expr: &mut Expr, replacement: &dyn Fn(&Expr) -> Option<Column>) {
    match replacement(expr) {
        Some(column) => *expr = column.into(),
        None => expr.for_each_operand_mut(|operand| replace(operand, replacement)),
    }
}
