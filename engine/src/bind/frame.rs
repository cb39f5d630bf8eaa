//! The frame of a window.

use sqlparser::ast::{self, BinaryOperator, WindowFrame, WindowFrameBound, WindowFrameUnits};

use super::coerce::{self, cast};
use super::order::Direction;
use super::{Binder, operator, unsupported};
use crate::error::{Error, Result};
use crate::plan::{Bound, Exclude, Expr, Frame};
use crate::types::{Type, Value};

/// A key of a window's ORDER BY: as written, as bound, and its direction.
pub type WindowKey<'a> = (&'a ast::Expr, &'a Expr, Direction);

impl Binder<'_> {
    pub(super) fn frame(
        &mut self,
        written: &WindowFrame,
        excluded: Option<&str>,
        order: &[WindowKey],
    ) -> Result<Frame<Expr>> {
        use WindowFrameBound::{CurrentRow, Following, Preceding};
        let WindowFrame { units, start_bound: start, end_bound } = written;
        let end = end_bound.as_ref().unwrap_or(&CurrentRow);
        if matches!(
            (start, end),
            (Following(None), _)
                | (_, Preceding(None))
                | (CurrentRow, Preceding(_))
                | (Following(_), Preceding(_) | CurrentRow)
        ) {
            return Err(Error::invalid(format!("a frame cannot run from {start} to {end}")));
        }
        if *units == WindowFrameUnits::Groups && order.is_empty() {
            return Err(Error::invalid("a GROUPS frame needs ORDER BY"));
        }
        let exclude = match excluded {
            None | Some("NO OTHERS") => Exclude::NoOthers,
            Some("CURRENT ROW") => Exclude::CurrentRow,
            Some("GROUP") => Exclude::Group,
            Some("TIES") => Exclude::Ties,
            Some(other) => return Err(Error::invalid(format!("a frame cannot exclude {other}"))),
        };
        let mut bound = |written: &WindowFrameBound| {
            let (offset, sign) = match written {
                Preceding(None) | Following(None) => return Ok(Bound::Unbounded),
                CurrentRow if *units == WindowFrameUnits::Rows => return Ok(Bound::Rows(0)),
                CurrentRow => return Ok(Bound::Groups(0)),
                Preceding(Some(offset)) => (offset, -1),
                Following(Some(offset)) => (offset, 1),
            };
            match (units, order) {
                (WindowFrameUnits::Rows, _) => Ok(Bound::Rows(sign * self.count_offset(offset)?)),
                (WindowFrameUnits::Groups, _) => {
                    Ok(Bound::Groups(sign * self.count_offset(offset)?))
                }
                (WindowFrameUnits::Range, [key]) => self.value_bound(*key, offset, sign),
                _ => Err(Error::invalid("a RANGE frame with an offset needs one key in ORDER BY")),
            }
        };
        Ok(Frame { start: bound(start)?, end: bound(end)?, exclude })
    }

    /// A number, which has to be a constant from 0.
    fn offset(&mut self, written: &ast::Expr) -> Result<Expr> {
        let offset = self.expr(written)?.folded_noting(&mut self.doubts);
        let Some(value) = offset.as_value() else {
            return Err(unsupported("an offset that is no constant:", written));
        };
        match value.cast(Type::Double) {
            Ok(Value::Double(size)) if size >= 0.0 && offset.ty().is_numeric() => Ok(offset),
            _ => Err(Error::invalid(format!("a frame's offset is a number from 0, not {written}"))),
        }
    }

    fn count_offset(&mut self, written: &ast::Expr) -> Result<i64> {
        match self.offset(written)?.as_value() {
            Some(Value::Integer(count)) => Ok(*count),
            // No partition is as long as the difference.
            Some(Value::Decimal(count)) if count.scale() == 0 => {
                Ok(count.mantissa().try_into().unwrap_or(i64::MAX))
            }
            _ => Err(Error::invalid(format!("{written} is no whole number of rows"))),
        }
    }

    /// Each row's key, moved by the offset in the window's direction or against it.
    fn value_bound(
        &mut self,
        key: WindowKey,
        offset: &ast::Expr,
        sign: i64,
    ) -> Result<Bound<Expr>> {
        let (written, key, direction) = key;
        let rises = (sign > 0) != direction.descending;
        let op = if rises { BinaryOperator::Plus } else { BinaryOperator::Minus };
        let limit = if key.ty().is_numeric() || key.ty() == Type::Null {
            // As a decimal, an integer cannot overflow.
            let wide = if key.ty() == Type::Integer { Type::decimal(19, 0) } else { key.ty() };
            let offset = self.offset(offset)?;
            operator::binary(&op, cast(key.clone(), wide), offset)?
        } else {
            if !matches!(offset, ast::Expr::Interval(_)) || offset.to_string().contains('-') {
                return Err(Error::invalid(format!(
                    "a RANGE frame over {} cannot have the offset {offset}",
                    key.ty()
                )));
            }
            let left = Box::new(ast::Expr::Nested(Box::new(written.clone())));
            self.expr(&ast::Expr::BinaryOp { left, op, right: Box::new(offset.clone()) })?
        };
        let ty = coerce::common_of([key.ty(), limit.ty()], "RANGE")?;
        Ok(Bound::Value { key: cast(key.clone(), ty), limit: cast(limit, ty) })
    }
}
