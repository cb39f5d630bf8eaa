//! Function calls, and the typing of the scalar functions.

use itertools::Itertools;
use sqlparser::ast::{
    self, CeilFloorKind, DateTimeField, FunctionArg, FunctionArgExpr, FunctionArguments,
    TrimWhereField,
};

use super::coerce::{self, cast};
use super::expr::{Once, not_if};
use super::{Binder, aggregate, name, operator, refuse, unsupported};
use crate::error::{Error, Result};
use crate::plan::{Comparison, Expr};
use crate::types::arithmetic::Operator;
use crate::types::function::Function;
use crate::types::{Type, Value};

/// A call as written, once every clause that we lack is ruled out.
pub struct Call<'a> {
    /// In lower case.
    pub name: String,
    pub args: Vec<&'a ast::Expr>,
    /// The only argument is `*`.
    pub star: bool,
    pub distinct: bool,
    pub filter: Option<&'a ast::Expr>,
}

impl<'a> Call<'a> {
    fn read(call: &'a ast::Function) -> Result<Self> {
        let FunctionArguments::List(list) = &call.args else {
            return Err(unsupported("the function", call));
        };
        refuse([
            (call.parameters != FunctionArguments::None, "function parameters"),
            (!call.within_group.is_empty(), "WITHIN GROUP"),
            (call.null_treatment.is_some(), "IGNORE NULLS and RESPECT NULLS"),
        ])?;
        if let Some(clause) = list.clauses.first() {
            return Err(unsupported("among a function's arguments, the clause", clause));
        }
        let star = matches!(list.args[..], [FunctionArg::Unnamed(FunctionArgExpr::Wildcard)]);
        let args = list.args.iter().filter(|_| !star).map(|arg| match arg {
            FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => Ok(expr),
            _ => Err(unsupported("the argument", arg)),
        });
        Ok(Call {
            name: name::simple(&call.name)?.value.to_ascii_lowercase(),
            args: args.try_collect()?,
            star,
            distinct: list.duplicate_treatment == Some(ast::DuplicateTreatment::Distinct),
            filter: call.filter.as_deref(),
        })
    }

    /// Refuses what only an aggregate may have.
    pub fn expect_plain(&self) -> Result<()> {
        if self.star || self.distinct || self.filter.is_some() {
            return Err(Error::invalid(format!("{} takes no *, DISTINCT or FILTER", self.name)));
        }
        Ok(())
    }
}

/// Whether this is `ROW(a, b)`, which is parsed as a call.
pub fn is_row(call: &ast::Function) -> bool {
    call.over.is_none() && name::simple(&call.name).is_ok_and(|name| name::matches(name, "row"))
}

pub fn row_fields(row: &ast::Function) -> Result<Vec<&ast::Expr>> {
    let call = Call::read(row)?;
    refuse([(call.args.is_empty(), "a row without fields")])?;
    call.expect_plain().map(|()| call.args)
}

pub fn wrong_arguments(name: &str) -> Error {
    Error::invalid(format!("wrong number of arguments for {name}"))
}

impl Binder<'_> {
    pub(super) fn call(&mut self, function: &ast::Function) -> Result<Expr> {
        let call = Call::read(function)?;
        if let Some(window) = &function.over {
            return self.window_call(&call, window);
        }
        if aggregate::function(&call.name).is_some() {
            return self.aggregate_call(&call);
        }
        let args = self.exprs(call.args.iter().copied())?;
        let bound = match call.name.as_str() {
            "grouping" => self.grouping_call(args)?,
            name => self.scalar_call(name, args)?,
        };
        call.expect_plain().map(|()| bound)
    }

    /// The functions that have a syntax of their own.
    pub(super) fn keyword_function(&mut self, expr: &ast::Expr) -> Result<Expr> {
        use ast::Expr as Sql;
        let whole = CeilFloorKind::DateTimeField(DateTimeField::NoDateTime);
        let (name, args): (&str, Vec<Option<&ast::Expr>>) = match expr {
            Sql::Like { negated, any: false, expr: text, pattern, escape_char }
            | Sql::ILike { negated, any: false, expr: text, pattern, escape_char } => {
                let args =
                    self.exprs([&**text, &**pattern].into_iter().chain(escape_char.as_deref()))?;
                return Ok(not_if(*negated, like(args, matches!(expr, Sql::ILike { .. }))?));
            }
            Sql::Substring { expr, substring_from, substring_for, .. } => {
                let mut args = self.exprs(
                    [&**expr]
                        .into_iter()
                        .chain(substring_from.as_deref())
                        .chain(substring_for.as_deref()),
                )?;
                if substring_from.is_none() {
                    args.insert(1, Expr::literal(1));
                }
                return self.scalar_call("substring", args);
            }
            Sql::Trim { trim_where, trim_what, expr, trim_characters } => {
                let name = match trim_where {
                    Some(TrimWhereField::Leading) => "ltrim",
                    Some(TrimWhereField::Trailing) => "rtrim",
                    _ => "trim",
                };
                let listed = trim_characters.iter().flatten().map(Some);
                (name, [Some(&**expr), trim_what.as_deref()].into_iter().chain(listed).collect())
            }
            Sql::Position { expr, r#in } => ("strpos", vec![Some(r#in), Some(expr)]),
            Sql::Ceil { expr, field } if *field == whole => ("ceil", vec![Some(expr)]),
            Sql::Floor { expr, field } if *field == whole => ("floor", vec![Some(expr)]),
            Sql::Extract { field: DateTimeField::Year, expr, .. } => ("year", vec![Some(expr)]),
            Sql::Extract { field: DateTimeField::Month, expr, .. } => ("month", vec![Some(expr)]),
            Sql::Extract { field: DateTimeField::Day, expr, .. } => ("day", vec![Some(expr)]),
            _ => return Err(unsupported("the expression", expr)),
        };
        let args = self.exprs(args.into_iter().flatten())?;
        self.scalar_call(name, args)
    }

    fn scalar_call(&mut self, name: &str, mut args: Vec<Expr>) -> Result<Expr> {
        use Function::*;
        use Type::{Binary, Date, Double, Integer, Text};
        let (function, parameters, ty): (_, &[Type], _) = match (name, args.len()) {
            ("coalesce" | "greatest" | "least" | "concat", 0) => return Err(wrong_arguments(name)),
            ("coalesce", _) | ("ifnull", 2) => {
                return Ok(Expr::Coalesce(coerce::unify(args, name)?.0));
            }
            ("greatest" | "least", _) => {
                let (args, ty) = coerce::unify(args, name)?;
                coerce::comparable(ty)?;
                return Ok(Expr::Call(if name == "least" { Least } else { Greatest }, args, ty));
            }
            ("concat", _) => {
                let or_empty =
                    |arg| Ok(Expr::Coalesce(vec![operator::text(arg)?, Expr::literal("")]));
                let parts: Vec<Expr> = args.into_iter().map(or_empty).collect::<Result<_>>()?;
                return parts
                    .into_iter()
                    .tree_reduce(operator::concat)
                    .ok_or_else(|| wrong_arguments(name));
            }
            ("nullif" | "mod", _) => {
                let [a, b] = args.try_into().map_err(|_| wrong_arguments(name))?;
                return if name == "mod" {
                    operator::arithmetic(Operator::Remainder, a, b)
                } else {
                    self.null_if(a, b)
                };
            }
            ("abs", _) => return on_number(Abs, name, args),
            ("sign", _) => return on_number(Sign, name, args),
            ("floor", _) => return on_number(Floor, name, args),
            ("ceil" | "ceiling", _) => return on_number(Ceil, name, args),
            ("round", _) => return on_number(Round, name, args),
            ("sqrt", _) => (Sqrt, &[Double], Double),
            ("exp", _) => (Exp, &[Double], Double),
            ("ln", _) => (Ln, &[Double], Double),
            ("power" | "pow", _) => (Power, &[Double, Double], Double),
            ("length", 1) if args[0].ty() == Binary => (Length, &[Binary], Integer),
            ("length" | "char_length" | "character_length", _) => (Length, &[Text], Integer),
            ("lower", _) => (Lower, &[Text], Text),
            ("upper", _) => (Upper, &[Text], Text),
            ("substring" | "substr", 2) => (Substring, &[Text, Integer], Text),
            ("substring" | "substr", _) => (Substring, &[Text, Integer, Integer], Text),
            ("trim" | "btrim" | "ltrim" | "rtrim", count) => {
                args.extend((count == 1).then(|| Expr::literal(" ")));
                let function = match name {
                    "ltrim" => TrimLeft,
                    "rtrim" => TrimRight,
                    _ => Trim,
                };
                (function, &[Text, Text], Text)
            }
            ("replace", _) => (Replace, &[Text, Text, Text], Text),
            ("strpos" | "instr", _) => (Position, &[Text, Text], Integer),
            ("year" | "month" | "day", _) => {
                let to_date =
                    |arg: Expr| if arg.ty().common(Date).is_some() { cast(arg, Date) } else { arg };
                args = args.into_iter().map(to_date).collect();
                let function = match name {
                    "year" => Year,
                    "month" => Month,
                    _ => Day,
                };
                (function, &[Date], Integer)
            }
            _ => {
                return Err(Error::unsupported(format!(
                    "the function {name} with {} arguments",
                    args.len()
                )));
            }
        };
        Ok(Expr::Call(function, typed(name, args, parameters)?, ty))
    }

    fn null_if(&mut self, value: Expr, other: Expr) -> Result<Expr> {
        let mut once = Once::default();
        let value = self.repeatable(value, &mut once);
        let equal = operator::compare(Comparison::Equal, value.clone(), other)?;
        Ok(once.around(Expr::if_else(equal, Expr::null(value.ty()), value)))
    }
}

fn typed(name: &str, args: Vec<Expr>, parameters: &[Type]) -> Result<Vec<Expr>> {
    if args.len() != parameters.len() {
        return Err(wrong_arguments(name));
    }
    args.into_iter().zip(parameters).map(|(arg, ty)| coerce::expect(arg, *ty, name)).collect()
}

/// A function whose result is a number of the same kind as its argument.
fn on_number(function: Function, name: &str, mut args: Vec<Expr>) -> Result<Expr> {
    let operand = operator::numeric(args.first().map_or(Type::Null, Expr::ty), name)?;
    let rounds = function == Function::Round;
    args.extend((rounds && args.len() == 1).then(|| Expr::literal(0)));
    let args = typed(name, args, &[operand, Type::Integer][..1 + usize::from(rounds)])?;
    let ty = match (operand, function) {
        (
            Type::Decimal { precision, scale },
            Function::Round | Function::Floor | Function::Ceil | Function::Sign,
        ) => {
            let kept = match args.get(1).map(Expr::as_value) {
                Some(Some(Value::Integer(digits))) => (*digits).clamp(0, scale.into()) as u8,
                Some(_) => scale,
                None => 0,
            };
            Type::decimal(precision - scale + 1 + kept, kept)
        }
        _ => operand,
    };
    Ok(Expr::Call(function, args, ty))
}

fn like(args: Vec<Expr>, ignore_case: bool) -> Result<Expr> {
    let parameters = &[Type::Text; 3][..args.len()];
    let mut args = typed("LIKE", args, parameters)?;
    if let Some(escape) = args.get(2)
        && !matches!(escape.as_value(), Some(Value::Text(text)) if text.chars().count() <= 1)
    {
        return Err(Error::unsupported("an ESCAPE that is not one constant character"));
    }
    if ignore_case {
        args = args
            .into_iter()
            .map(|arg| Expr::Call(Function::Lower, vec![arg], Type::Text))
            .collect();
    }
    Ok(Expr::Call(Function::Like, args, Type::Boolean))
}
