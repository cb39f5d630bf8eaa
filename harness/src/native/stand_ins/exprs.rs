//! Rewrites a statement on integers as one on their stand-ins.
//!
//! Only what is compared, sorted, grouped or passed on can be a stand-in. Wherever else one is
//! needed, as in arithmetic or beside a count, the statement turns it back into its integer.

use std::collections::HashSet;

use itertools::Itertools;
use sqlparser::ast::{
    BinaryOperator, DataType, Expr, Function, FunctionArg, FunctionArgExpr, FunctionArguments,
    Ident, InTarget, Query, Value, WindowType,
};

use crate::model::syntax;
use crate::shrink::walk::for_each_operand;

/// These words keep a place through the respelling, and then give way to the engine's own.
pub(super) const TYPE: &str = "own_type";
pub(super) const COLLATION: &str = "own_collation";
pub(super) const NULL: &str = "own_null";
/// It is followed by the place of the number among the [`Disguise::numbers`].
pub(super) const VALUE: &str = "own_value_";

/// Functions that give one of their arguments, and those that give their first or third.
const CHOOSERS: [&str; 4] = ["COALESCE", "NULLIF", "GREATEST", "LEAST"];
const PICKERS: [&str; 8] =
    ["MIN", "MAX", "ANY_VALUE", "FIRST_VALUE", "LAST_VALUE", "NTH_VALUE", "LAG", "LEAD"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// A stand-in.
    Own,
    Plain,
    /// A constant that can be written as either.
    Free,
}

pub(super) type Columns = Vec<(String, Kind)>;

/// A table, a view, a CTE or an item of FROM.
#[derive(Clone)]
pub(super) struct Relation {
    pub name: String,
    pub columns: Columns,
}

/// Each method gives `None` for what it cannot rewrite.
#[derive(Default)]
pub(super) struct Disguise<'n> {
    /// The integers that have a stand-in, in their order.
    pub numbers: &'n [i64],
    /// The places of those that can occur.
    pub possible: Vec<usize>,
    /// Whether a computed value has to be given its collation again.
    pub is_collated: bool,
    /// The functions that would compare stand-ins without their collation.
    pub heedless: &'n [&'n str],
    /// Whether an integer may have been cast to BIGINT on its way.
    pub is_wide: bool,
    pub tables: Vec<Relation>,
    /// The FROM clauses around the place at hand, the innermost last.
    pub scopes: Vec<Vec<Relation>>,
    pub aliases: HashSet<String>,
    /// Whether a column of stand-ins has been read.
    pub has_read: bool,
}

pub(super) fn raw(sql: String) -> Expr {
    Expr::Identifier(Ident::new(sql))
}

pub(super) fn lower(name: &Ident) -> String {
    name.value.to_lowercase()
}

/// What values that meet have to be.
pub(super) fn common(kinds: impl IntoIterator<Item = Kind>) -> Kind {
    let kinds = kinds.into_iter().collect_vec();
    [Kind::Plain, Kind::Own].into_iter().find(|kind| kinds.contains(kind)).unwrap_or(Kind::Free)
}

/// The items of a row, or any other expression alone.
fn items(expr: &mut Expr) -> Vec<&mut Expr> {
    match expr {
        Expr::Tuple(items) => items.iter_mut().collect(),
        other => vec![other],
    }
}

impl Disguise<'_> {
    pub fn expr(&mut self, expr: &mut Expr) -> Option<Kind> {
        use BinaryOperator::{Eq, Gt, GtEq, Lt, LtEq, NotEq};
        if self.constant(expr).is_some() {
            return Some(Kind::Free);
        }
        let kind = match expr {
            Expr::Identifier(name) if self.aliases.contains(&lower(name)) => return None,
            Expr::Identifier(name) => return self.column(None, name),
            Expr::CompoundIdentifier(parts) => return self.column(parts.first(), parts.get(1)?),
            Expr::Nested(inner) => return self.expr(inner),
            Expr::Cast { expr: inner, data_type: DataType::BigInt(_), .. } => {
                let kind = self.expr(inner)?;
                if kind == Kind::Own {
                    *expr = (**inner).clone();
                }
                return Some(kind.settled());
            }
            Expr::IsNull(inner) | Expr::IsNotNull(inner) => {
                self.expr(inner).map(|_| Kind::Plain)?
            }
            Expr::BinaryOp { left, op: Eq | NotEq | Lt | LtEq | Gt | GtEq, right }
            | Expr::IsDistinctFrom(left, right)
            | Expr::IsNotDistinctFrom(left, right) => self.compared(vec![left, right])?,
            Expr::Between { expr, low, high, .. } => self.compared(vec![expr, low, high])?,
            Expr::In { expr, target: InTarget::List(list), .. } => {
                self.compared([&mut **expr].into_iter().chain(list).collect())?
            }
            Expr::In { expr, target: InTarget::Subquery(query), .. } => self.sought(expr, query)?,
            Expr::AnyOp { left, right, .. } | Expr::AllOp { left, right, .. } => {
                let Expr::Subquery(query) = &mut **right else { return None };
                self.sought(left, query)?
            }
            Expr::Exists { subquery, .. } => self.query(subquery).map(|_| Kind::Plain)?,
            Expr::Subquery(query) => self.query(query)?.iter().exactly_one().ok()?.1.settled(),
            Expr::Case { operand, conditions, else_result, .. } => {
                let (tests, mut results): (Vec<_>, Vec<_>) =
                    conditions.iter_mut().map(|it| (&mut it.condition, &mut it.result)).unzip();
                match operand {
                    Some(operand) => {
                        self.compared([&mut **operand].into_iter().chain(tests).collect())?
                    }
                    None => self.plain(tests)?,
                };
                results.extend(else_result.as_deref_mut());
                self.meeting(results)?
            }
            Expr::GroupingSets(sets) | Expr::Cube(sets) | Expr::Rollup(sets) => {
                self.keys(sets.iter_mut().flatten())?
            }
            Expr::Function(call) => self.call(call)?,
            _ => self.on_integers(expr)?,
        };
        if kind == Kind::Own && self.is_collated {
            *expr = raw(format!("({expr} COLLATE {COLLATION})"));
        }
        Some(kind)
    }

    /// The word for a constant's stand-in.
    pub fn constant(&self, expr: &Expr) -> Option<String> {
        match expr {
            Expr::Nested(inner) => self.constant(inner),
            Expr::Value(it) if it.value == Value::Null => Some(NULL.to_owned()),
            Expr::Cast { expr, data_type: DataType::Integer(_), .. } => self.constant(expr),
            Expr::Value(_) | Expr::UnaryOp { .. } => {
                let number = expr.to_string().parse().ok()?;
                Some(format!("{VALUE}{}", self.numbers.binary_search(&number).ok()?))
            }
            _ => None,
        }
    }

    pub fn column(&mut self, relation: Option<&Ident>, name: &Ident) -> Option<Kind> {
        let in_scope = |scope: &Vec<Relation>| {
            let meant = scope.iter().filter(|it| relation.is_none_or(|own| it.name == lower(own)));
            let columns = meant.flat_map(|it| &it.columns).filter(|(own, _)| *own == lower(name));
            Some(columns.map(|(_, kind)| *kind).collect_vec()).filter(|kinds| !kinds.is_empty())
        };
        let kind =
            self.scopes.iter().rev().find_map(in_scope)?.into_iter().all_equal_value().ok()?;
        self.has_read |= kind == Kind::Own;
        Some(kind)
    }

    /// Makes an expression of one kind into one of another.
    pub fn convert(&self, expr: &mut Expr, from: Kind, to: Kind) -> Option<()> {
        match (from, to) {
            (Kind::Free, Kind::Own) => *expr = raw(self.constant(expr)?),
            (Kind::Plain, Kind::Own) => return None,
            (Kind::Own, Kind::Plain) => {
                let ty = if self.is_wide { "BIGINT" } else { "INTEGER" };
                *expr = raw(format!("CAST({} AS {ty})", self.unmasked(&*expr)));
            }
            _ => {}
        }
        Some(())
    }

    /// The integer for which a value stands.
    pub fn unmasked(&self, value: impl ToString) -> String {
        let value = value.to_string();
        // A name is short enough to repeat, and then nothing but `=` has to be right.
        let (head, test) = match value.contains(' ') {
            true => (format!("CASE {value}"), String::new()),
            false => ("CASE".to_owned(), format!("{value} = ")),
        };
        let branch = |&at: &usize| format!("WHEN {test}{VALUE}{at} THEN {}", self.numbers[at]);
        format!("{head} {} END", self.possible.iter().map(branch).join(" "))
    }

    /// Expressions that have to be of this kind.
    pub fn all_as<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e mut Expr>,
        to: Kind,
    ) -> Option<Kind> {
        exprs.into_iter().try_fold(to, |_, expr| {
            let from = self.expr(expr)?;
            self.convert(expr, from, to).map(|()| to)
        })
    }

    pub fn plain<'e>(&mut self, exprs: impl IntoIterator<Item = &'e mut Expr>) -> Option<Kind> {
        self.all_as(exprs, Kind::Plain)
    }

    /// Expressions that may be of any kind.
    pub fn keys<'e>(&mut self, exprs: impl IntoIterator<Item = &'e mut Expr>) -> Option<Kind> {
        self.all_as(exprs, Kind::Free).map(|_| Kind::Plain)
    }

    /// Expressions that have to be of one kind, which is returned.
    pub fn meeting(&mut self, mut exprs: Vec<&mut Expr>) -> Option<Kind> {
        let kinds: Vec<_> = exprs.iter_mut().map(|expr| self.expr(expr)).collect::<Option<_>>()?;
        let to = common(kinds.clone());
        exprs.into_iter().zip(kinds).try_for_each(|(expr, from)| self.convert(expr, from, to))?;
        Some(to.settled())
    }

    /// Values, or rows of them, that are compared.
    fn compared(&mut self, operands: Vec<&mut Expr>) -> Option<Kind> {
        let mut rows = operands.into_iter().map(items).collect_vec();
        for _ in 0..rows.iter().map(Vec::len).all_equal_value().ok()? {
            self.meeting(rows.iter_mut().filter_map(Vec::pop).collect())?;
        }
        Some(Kind::Plain)
    }

    /// A value or a row that is compared with those of a subquery.
    fn sought(&mut self, left: &mut Expr, query: &mut Query) -> Option<Kind> {
        let columns = self.query(query)?;
        for (at, (item, (_, theirs))) in items(left).into_iter().zip(columns).enumerate() {
            let own = self.expr(item)?;
            let to = common([own, theirs]);
            self.convert(item, own, to)?;
            self.convert_column(&mut query.body, at, theirs, to)?;
        }
        Some(Kind::Plain)
    }

    fn call(&mut self, call: &mut Function) -> Option<Kind> {
        let [is_heedless, chooses, picks, counts] =
            [self.heedless, &CHOOSERS, &PICKERS, &["COUNT", "GROUPING"]]
                .map(|names| syntax::is_named(call, names));
        let mut arguments = Vec::new();
        match &mut call.args {
            FunctionArguments::List(list) if list.clauses.is_empty() => {
                for argument in &mut list.args {
                    match argument {
                        FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => arguments.push(expr),
                        FunctionArg::Unnamed(FunctionArgExpr::Wildcard) => {}
                        _ => return None,
                    }
                }
            }
            _ => return None,
        }
        self.plain(call.filter.as_deref_mut())?;
        self.plain(call.within_group.iter_mut().map(|key| &mut key.expr))?;
        match &mut call.over {
            Some(WindowType::WindowSpec(window)) => {
                let text = window.to_string();
                let frame = text.rsplit_once("RANGE ").map_or("", |(_, frame)| frame);
                let is_measured = frame.contains(|c: char| c.is_ascii_digit());
                self.keys(window.partition_by.iter_mut().map(without_frame))?;
                let keys = window.order_by.iter_mut().map(|key| without_frame(&mut key.expr));
                if is_measured { self.plain(keys) } else { self.keys(keys) }?;
            }
            Some(WindowType::NamedWindow(_)) => return None,
            None => {}
        }
        if picks && arguments.len() > 1 {
            self.plain([arguments.remove(1)])?;
        }
        match () {
            () if (chooses || picks) && !is_heedless => self.meeting(arguments),
            () if counts => self.keys(arguments),
            () => self.plain(arguments),
        }
    }

    /// Any other expression gets integers for its operands.
    fn on_integers(&mut self, expr: &mut Expr) -> Option<Kind> {
        let mut kind = Some(Kind::Plain);
        for_each_operand(expr, |operand| kind = kind.and_then(|_| self.plain([operand])));
        kind
    }
}

/// The parser keeps a frame with an EXCLUDE beside the window's last key.
fn without_frame(key: &mut Expr) -> &mut Expr {
    match key {
        Expr::BinaryOp { left, op: BinaryOperator::Custom(_), .. } => left,
        other => other,
    }
}

impl Kind {
    /// The kind of a value that is no longer seen as a constant.
    pub fn settled(self) -> Self {
        if self == Self::Own { self } else { Self::Plain }
    }
}
