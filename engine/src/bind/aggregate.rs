//! Calls of aggregate functions, and the query level to which each belongs.

use super::coerce::{self, cast};
use super::function::{Call, wrong_arguments};
use super::{Binder, Computed, operator};
use crate::error::{Error, Result};
use crate::limits;
use crate::plan::{Aggregate, AggregateCall, Column, ColumnSet, Expr, Names};
use crate::types::{Decimal, Type};

/// An aggregate call whose arguments are still expressions.
#[derive(Clone)]
pub struct PendingAggregate {
    function: Aggregate,
    distinct: bool,
    argument: Option<Expr>,
    filter: Option<Expr>,
    pub output: Column,
}

impl PendingAggregate {
    pub fn exprs_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        self.argument.iter_mut().chain(&mut self.filter)
    }

    /// Has the arguments computed beneath the aggregate.
    pub fn lower(self, input: &mut Computed, names: &mut Names) -> AggregateCall {
        let PendingAggregate { function, distinct, mut argument, filter, output } = self;
        let mut filter_column = None;
        if let Some(filter) = filter {
            let column = input.column(filter, "filter", names);
            filter_column = Some(column);
            // A row that FILTER rejects must not raise the argument's error.
            if let Some(risky) = argument.take_if(|argument| argument.can_fail()) {
                input.settle();
                argument = Some(risky.only_if(column.into()));
            }
        }
        let argument = argument.map(|argument| input.column(argument, "argument", names));
        AggregateCall { function, argument, distinct, filter: filter_column, output }
    }

    fn same_as(&self, other: &Self) -> bool {
        (self.function, self.distinct, &self.argument, &self.filter)
            == (other.function, other.distinct, &other.argument, &other.filter)
    }
}

pub fn function(name: &str) -> Option<Aggregate> {
    Some(match name {
        "count" | "regr_count" => Aggregate::Count,
        "sum" => Aggregate::Sum,
        "avg" => Aggregate::Avg,
        "min" | "bool_and" | "every" => Aggregate::Min,
        "max" | "bool_or" => Aggregate::Max,
        "first" => Aggregate::First,
        _ => return None,
    })
}

impl Binder<'_> {
    pub(super) fn aggregate_call(&mut self, call: &Call) -> Result<Expr> {
        let mut pending = self.pending_aggregate(call)?;
        let mut used = ColumnSet::default();
        pending.exprs_mut().for_each(|expr| expr.add_columns_to(&mut used));
        let level = self.level_of(&used, &call.name)?;
        let aggregates = &mut self.scopes[level].aggregates;
        if let Some(known) = aggregates.iter().find(|known| known.same_as(&pending)) {
            return Ok(known.output.into());
        }
        if aggregates.len() == limits::AGGREGATES {
            let most = limits::AGGREGATES;
            return Err(Error::limit(format!(
                "a SELECT has more than the limit of {most} aggregates"
            )));
        }
        let output = pending.output;
        aggregates.push(pending);
        Ok(output.into())
    }

    pub(super) fn grouping_call(&mut self, keys: Vec<Expr>) -> Result<Expr> {
        if !(1..63).contains(&keys.len()) {
            return Err(wrong_arguments("grouping"));
        }
        let mut used = ColumnSet::default();
        keys.iter().for_each(|key| key.add_columns_to(&mut used));
        let level = self.level_of(&used, "grouping")?;
        let groupings = &mut self.scopes[level].groupings;
        if let Some((known, _)) = groupings.iter().find(|(_, known)| *known == keys) {
            return Ok((*known).into());
        }
        let column = self.names.column("grouping", Type::Integer);
        groupings.push((column, keys));
        Ok(column.into())
    }

    /// An aggregate belongs to the innermost query whose columns it uses.
    fn level_of(&self, used: &ColumnSet, name: &str) -> Result<usize> {
        let owner = self.scopes.iter().rposition(|scope| {
            scope.computes_any(used)
                || scope.columns.iter().any(|named| used.contains(named.column))
        });
        let level = owner.unwrap_or(self.scopes.len() - 1);
        let scope = &self.scopes[level];
        if !scope.allows_aggregates {
            return Err(Error::invalid(format!(
                "the aggregate {name} is not allowed in {}",
                scope.clause
            )));
        }
        if scope.computes_any(used) {
            return Err(Error::invalid(format!(
                "an aggregate or window function is inside {name}"
            )));
        }
        Ok(level)
    }

    pub(super) fn pending_aggregate(&mut self, call: &Call) -> Result<PendingAggregate> {
        let name = call.name.as_str();
        let function = function(name)
            .ok_or_else(|| Error::unsupported(format!("the window function {name}")))?;
        let mut args = self.exprs(call.args.iter().copied())?;
        let argument = match (name, args.len()) {
            ("count", 0) if call.star && !call.distinct => None,
            ("regr_count", 2) if !call.distinct => {
                args.iter().try_for_each(|arg| operator::numeric(arg.ty(), name).map(drop))?;
                let both = Expr::And(args.into_iter().map(|arg| !Expr::is_null(arg)).collect());
                Some(Expr::literal(true).only_if(both))
            }
            ("bool_and" | "bool_or" | "every", 1) => {
                Some(coerce::expect(args.remove(0), Type::Boolean, name)?)
            }
            ("sum" | "avg", 1) => {
                let ty = operator::numeric(args[0].ty(), name)?;
                Some(cast(args.remove(0), ty))
            }
            (_, 1) if name != "regr_count" => args.pop(),
            _ => return Err(wrong_arguments(name)),
        };
        let input = argument.as_ref().map_or(Type::Null, Expr::ty);
        if call.distinct || function != Aggregate::Count {
            coerce::comparable(input)?;
        }
        let ty = match (function, input) {
            (Aggregate::Count, _) => Type::Integer,
            (Aggregate::Avg, _) => Type::Double,
            (Aggregate::Sum, Type::Decimal { scale, .. }) => {
                Type::decimal(Decimal::MAX_PRECISION, scale)
            }
            _ => input,
        };
        let filter = call.filter.map(|filter| self.condition(filter, "FILTER")).transpose()?;
        let output = self.names.column(name, ty);
        Ok(PendingAggregate { function, distinct: call.distinct, argument, filter, output })
    }
}
