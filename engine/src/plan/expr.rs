//! Scalar expressions. The binder has made every conversion an explicit cast.

use std::cmp::Ordering;

use super::{Column, ColumnSet, Plan};
use crate::doubt::{Caveat, Doubts};
use crate::functions::{Argument, Scalar};
use crate::types::arithmetic::Operator;
use crate::types::{Type, Value};

/// A scalar expression.
#[derive(Debug, Clone, PartialEq)]
pub enum Expr {
    /// A column of an input, or of an enclosing query.
    Column(Column),
    /// A constant.
    Literal(Literal),
    /// Compares two values of one type.
    Compare(Comparison, Box<Expr>, Box<Expr>),
    /// Three-valued AND. An operand that can fail is evaluated only where none before it is false.
    And(Vec<Expr>),
    /// Three-valued OR. An operand that can fail is evaluated only where none before it is true.
    Or(Vec<Expr>),
    /// Three-valued NOT.
    Not(Box<Expr>),
    /// True or false, never NULL.
    IsNull(Box<Expr>),
    /// Arithmetic with a result of the given type.
    Arithmetic(Operator, Box<Expr>, Box<Expr>, Type),
    /// The result paired with the first true condition, or else the last expression. Nothing
    /// after that condition, and no other result, may raise an error.
    Case(Vec<(Expr, Expr)>, Box<Expr>),
    /// The first operand that is not NULL. None after it may raise an error.
    Coalesce(Vec<Expr>),
    /// Three-valued `value IN (list)`, all of one type.
    InList(Box<Expr>, Vec<Expr>),
    /// A conversion.
    Cast(Box<Expr>, Type),
    /// A function call with a result of the given type.
    Call(&'static Scalar, Vec<Expr>, Type),
    /// The operand itself, which another engine may hold in another way. Folding drops it.
    Held(Box<Expr>, Caveat),
    /// Evaluates the first expression once, and the second with that value as the column.
    Let(Column, Box<Expr>, Box<Expr>),
    /// A subquery. None is left in an optimized plan.
    Subquery(Subquery, Plan),
}

/// A constant and its type, which a NULL or a decimal does not tell by itself.
#[derive(Debug, Clone)]
pub struct Literal {
    pub value: Value,
    pub ty: Type,
}

/// Two literals are the same only if either can stand for the other: 0.0 cannot stand for -0.0.
impl PartialEq for Literal {
    fn eq(&self, other: &Self) -> bool {
        match (&self.value, &other.value) {
            (Value::Double(a), Value::Double(b)) => a.to_bits() == b.to_bits(),
            (a, b) => self.ty == other.ty && a == b,
        }
    }
}

/// What an expression asks of a subquery's rows.
#[derive(Debug, Clone, PartialEq)]
pub enum Subquery {
    /// That column of the only row: NULL for none, an error for two.
    Scalar(Column),
    /// Whether there is a row.
    Exists,
    /// The three-valued OR of a test over all rows. IN and ALL are written with it.
    Any(Box<Expr>),
}

/// A comparison operator.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    /// `IS NOT DISTINCT FROM`: equality in which NULL is a value like any other.
    NotDistinct,
    /// `IS DISTINCT FROM`.
    Distinct,
}

impl Comparison {
    /// Whether it gives true or false even for a NULL.
    pub fn is_null_safe(self) -> bool {
        matches!(self, Comparison::NotDistinct | Comparison::Distinct)
    }

    /// Notes the doubts of comparing these two.
    pub fn note(self, left: &Value, right: &Value, doubts: &mut Doubts) {
        if self.is_equality() { doubts.equality(left, right) } else { doubts.order(left, right) }
    }

    /// Whether it asks only if two values are equal, and not which is greater.
    pub fn is_equality(self) -> bool {
        self.is_null_safe() || matches!(self, Comparison::Equal | Comparison::NotEqual)
    }

    /// Whether it holds for two values in that order.
    pub fn holds(self, order: Ordering) -> bool {
        match self {
            Comparison::Equal | Comparison::NotDistinct => order.is_eq(),
            Comparison::NotEqual | Comparison::Distinct => order.is_ne(),
            Comparison::Less => order.is_lt(),
            Comparison::LessOrEqual => order.is_le(),
            Comparison::Greater => order.is_gt(),
            Comparison::GreaterOrEqual => order.is_ge(),
        }
    }

    /// The operator that gives the same result with the operands swapped.
    pub fn flipped(self) -> Comparison {
        match self {
            Comparison::Less => Comparison::Greater,
            Comparison::LessOrEqual => Comparison::GreaterOrEqual,
            Comparison::Greater => Comparison::Less,
            Comparison::GreaterOrEqual => Comparison::LessOrEqual,
            symmetric => symmetric,
        }
    }

    /// The operator that gives NOT of this one.
    pub fn negated(self) -> Comparison {
        match self {
            Comparison::Equal => Comparison::NotEqual,
            Comparison::NotEqual => Comparison::Equal,
            Comparison::Less => Comparison::GreaterOrEqual,
            Comparison::LessOrEqual => Comparison::Greater,
            Comparison::Greater => Comparison::LessOrEqual,
            Comparison::GreaterOrEqual => Comparison::Less,
            Comparison::NotDistinct => Comparison::Distinct,
            Comparison::Distinct => Comparison::NotDistinct,
        }
    }

    pub fn symbol(self) -> &'static str {
        match self {
            Comparison::Equal => "=",
            Comparison::NotEqual => "<>",
            Comparison::Less => "<",
            Comparison::LessOrEqual => "<=",
            Comparison::Greater => ">",
            Comparison::GreaterOrEqual => ">=",
            Comparison::NotDistinct => "IS NOT DISTINCT FROM",
            Comparison::Distinct => "IS DISTINCT FROM",
        }
    }
}

impl From<Column> for Expr {
    fn from(column: Column) -> Self {
        Expr::Column(column)
    }
}

impl std::ops::Not for Expr {
    type Output = Expr;

    fn not(self) -> Expr {
        match self {
            Expr::Not(operand) => *operand,
            Expr::Compare(op, left, right) => Expr::Compare(op.negated(), left, right),
            other => Expr::Not(Box::new(other)),
        }
    }
}

impl Expr {
    /// A constant of its own narrowest type.
    pub fn literal(value: impl Into<Value>) -> Expr {
        let value = value.into();
        Expr::Literal(Literal { ty: value.ty(), value })
    }

    pub fn typed(value: Value, ty: Type) -> Expr {
        Expr::Literal(Literal { value, ty })
    }

    pub fn null(ty: Type) -> Expr {
        Expr::typed(Value::Null, ty)
    }

    pub fn compare(op: Comparison, left: impl Into<Expr>, right: impl Into<Expr>) -> Expr {
        Expr::Compare(op, Box::new(left.into()), Box::new(right.into()))
    }

    pub fn is_null(operand: impl Into<Expr>) -> Expr {
        Expr::IsNull(Box::new(operand.into()))
    }

    /// `CASE WHEN condition THEN result ELSE otherwise END`.
    pub fn if_else(condition: Expr, result: Expr, otherwise: Expr) -> Expr {
        Expr::Case(vec![(condition, result)], Box::new(otherwise))
    }

    /// This expression where `condition` is true. Elsewhere NULL, and not evaluated.
    pub fn only_if(self, condition: Expr) -> Expr {
        let null = Expr::null(self.ty());
        Expr::if_else(condition, self, null)
    }

    /// The AND of any number of operands.
    pub fn all(operands: Vec<Expr>) -> Expr {
        match <[Expr; 1]>::try_from(operands) {
            Ok([only]) => only,
            Err(none) if none.is_empty() => Expr::literal(true),
            Err(several) => Expr::And(several),
        }
    }

    /// The OR of any number of operands.
    pub fn any(operands: Vec<Expr>) -> Expr {
        match <[Expr; 1]>::try_from(operands) {
            Ok([only]) => only,
            Err(none) if none.is_empty() => Expr::literal(false),
            Err(several) => Expr::Or(several),
        }
    }

    /// The conditions that must all be true for this one to be.
    pub fn into_conjuncts(self) -> Vec<Expr> {
        match self {
            Expr::And(operands) => operands.into_iter().flat_map(Expr::into_conjuncts).collect(),
            Expr::Literal(literal) if literal.value.is_true() => Vec::new(),
            other => vec![other],
        }
    }

    /// The operands of an equality, be it null-safe or not.
    pub fn equated(&self) -> Option<[&Expr; 2]> {
        match self {
            Expr::Compare(Comparison::Equal | Comparison::NotDistinct, a, b) => Some([a, b]),
            _ => None,
        }
    }

    pub fn as_column(&self) -> Option<Column> {
        if let Expr::Column(column) = self { Some(*column) } else { None }
    }

    pub fn as_value(&self) -> Option<&Value> {
        if let Expr::Literal(literal) = self { Some(&literal.value) } else { None }
    }

    pub fn as_argument(&self) -> Argument<'_> {
        Argument { ty: self.ty(), constant: self.as_value() }
    }

    pub fn ty(&self) -> Type {
        match self {
            Expr::Column(column) | Expr::Subquery(Subquery::Scalar(column), _) => column.ty,
            Expr::Literal(literal) => literal.ty,
            Expr::Arithmetic(.., ty) | Expr::Cast(_, ty) | Expr::Call(.., ty) => *ty,
            Expr::Case(_, result) | Expr::Let(_, _, result) | Expr::Held(result, _) => result.ty(),
            Expr::Coalesce(operands) => operands.last().map_or(Type::Null, Expr::ty),
            Expr::Compare(..)
            | Expr::And(_)
            | Expr::Or(_)
            | Expr::Not(_)
            | Expr::IsNull(_)
            | Expr::InList(..)
            | Expr::Subquery(..) => Type::Boolean,
        }
    }

    /// The columns that the expression, with its subqueries, takes from outside itself.
    pub fn columns(&self) -> ColumnSet {
        let mut columns = ColumnSet::default();
        self.add_columns_to(&mut columns);
        columns
    }

    pub fn add_columns_to(&self, columns: &mut ColumnSet) {
        self.for_each_operand(|operand| operand.add_columns_to(columns));
        match self {
            Expr::Column(column) => columns.insert(*column),
            Expr::Let(bound, ..) => columns.remove(*bound),
            Expr::Subquery(_, plan) => {
                columns.remove_all(plan.produced());
                columns.add_all(plan.outer());
            }
            _ => {}
        }
    }

    pub fn has_subquery(&self) -> bool {
        self.contains(&mut |expr| matches!(expr, Expr::Subquery(..)))
    }
}
