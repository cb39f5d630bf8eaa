//! A date or a timestamp, plus or minus a constant interval.

use itertools::Itertools;
use sqlparser::ast::{self, DateTimeField};

use super::coerce::{self, cast};
use super::signature::call;
use super::{Binder, unsupported};
use crate::error::Result;
use crate::functions::scalar::time::{ADD_MONTHS, ADD_SECONDS};
use crate::plan::Expr;
use crate::types::{Type, Value};

const DAY: i64 = 86_400;

impl Binder<'_> {
    /// `moment + INTERVAL '3' MONTH`, or `INTERVAL '1 month 3 days'`.
    pub(super) fn shift(
        &mut self,
        moment: &ast::Expr,
        interval: &ast::Interval,
        sign: i64,
    ) -> Result<Expr> {
        let amount =
            self.expr(&interval.value)?.as_value().map(Value::to_string).unwrap_or_default();
        let unit =
            interval.leading_field.as_ref().map(DateTimeField::to_string).unwrap_or_default();
        let length = length(&format!("{amount} {unit}")).filter(|_| interval.last_field.is_none());
        let (months, seconds, has_time) =
            length.ok_or_else(|| unsupported("the interval", interval))?;
        let mut moment = self.expr(moment)?;
        if coerce::is_quoted(&moment) {
            moment = cast(moment, Type::Date);
        }
        if has_time && moment.ty() == Type::Date {
            moment = cast(moment, Type::Timestamp);
        }
        if months != 0 {
            moment = call(&ADD_MONTHS, vec![moment, Expr::literal(months * sign)])?;
        }
        if seconds != 0 || months == 0 {
            moment = call(&ADD_SECONDS, vec![moment, Expr::literal(seconds * sign)])?;
        }
        Ok(moment)
    }
}

/// The months and the seconds, and whether a unit is shorter than a day.
fn length(text: &str) -> Option<(i64, i64, bool)> {
    let words = text.split_whitespace().collect_vec();
    let (mut months, mut seconds, mut has_time) = (0i64, 0i64, false);
    for part in words.chunks(2) {
        let [count, unit] = part else { return None };
        let (total, size, is_short) = match unit.to_ascii_lowercase().trim_end_matches('s') {
            "year" => (&mut months, 12, false),
            "month" => (&mut months, 1, false),
            "week" => (&mut seconds, 7 * DAY, false),
            "day" => (&mut seconds, DAY, false),
            "hour" => (&mut seconds, 3600, true),
            "minute" => (&mut seconds, 60, true),
            "second" => (&mut seconds, 1, true),
            _ => return None,
        };
        *total = total.checked_add(i64::from(count.parse::<i32>().ok()?) * size)?;
        has_time |= is_short;
    }
    (!words.is_empty()).then_some((months, seconds, has_time))
}
