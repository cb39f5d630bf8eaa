//! The conversions that happen without a CAST.

use crate::error::{Error, Result};
use crate::plan::Expr;
use crate::types::{Decimal, Type, Value};

/// Converts `expr`. A constant is converted at once, unless that fails: then the error is left for
/// the row that evaluates it.
pub fn cast(expr: Expr, ty: Type) -> Expr {
    if expr.ty() == ty {
        return expr;
    }
    match expr.as_value().map(|value| value.cast(ty)) {
        Some(Ok(value)) => Expr::typed(value, ty),
        _ => Expr::Cast(Box::new(expr), ty),
    }
}

/// A quoted constant takes the type of its surroundings, as in `day < '2024-01-01'`.
fn is_quoted(expr: &Expr) -> bool {
    matches!(expr.as_value(), Some(Value::Text(_)))
}

/// The type of `expr` among decimals, where an integer constant needs only its own digits.
pub fn narrowest(expr: &Expr) -> Type {
    match expr.as_value() {
        Some(Value::Integer(value)) => {
            Type::decimal(Decimal::new((*value).into(), 0).precision(), 0)
        }
        _ => expr.ty(),
    }
}

/// The type to which all of `exprs` convert.
pub fn common_type<'a>(
    exprs: impl IntoIterator<Item = &'a Expr> + Clone,
    context: &str,
) -> Result<Type> {
    let typed = || exprs.clone().into_iter().filter(|expr| !is_quoted(expr));
    let ty = common_of(typed().map(Expr::ty), context)?;
    match ty {
        Type::Decimal { .. } => common_of(typed().map(narrowest), context),
        Type::Null | Type::Nested if exprs.clone().into_iter().any(is_quoted) => {
            common_of([ty, Type::Text], context)
        }
        _ => Ok(ty),
    }
}

pub fn common_of(types: impl IntoIterator<Item = Type>, context: &str) -> Result<Type> {
    types.into_iter().try_fold(Type::Null, |common, ty| {
        let mismatch = || Error::invalid(format!("{context} cannot combine {common} and {ty}"));
        common.common(ty).ok_or_else(mismatch)
    })
}

/// Converts all of `exprs` to one type.
pub fn unify(exprs: Vec<Expr>, context: &str) -> Result<(Vec<Expr>, Type)> {
    let ty = common_type(&exprs, context)?;
    Ok((exprs.into_iter().map(|expr| cast(expr, ty)).collect(), ty))
}

/// Converts `expr` where `ty` is due, if no value changes its meaning by that.
pub fn expect(expr: Expr, ty: Type, context: &str) -> Result<Expr> {
    if is_quoted(&expr) || expr.ty().common(ty) == Some(ty) {
        return Ok(cast(expr, ty));
    }
    Err(Error::invalid(format!("{context} needs {ty}, not {}", expr.ty())))
}

/// Converts a value that is stored in a column: numbers may round, and anything can become text.
pub fn assign(expr: Expr, ty: Type, column: &str) -> Result<Expr> {
    let from = expr.ty();
    if from.common(ty).is_some() || ty == Type::Text && from.casts_to(ty) {
        return Ok(cast(expr, ty));
    }
    expect(expr, ty, &format!("column {column}"))
}

/// Refuses to compare, order or group by a column whose contents are not read.
pub fn comparable(ty: Type) -> Result<()> {
    super::refuse([(ty == Type::Nested, "comparing, ordering or grouping lists, maps and structs")])
}
