//! Aggregates: with keys, without, and over grouping sets.

use arrow::datatypes::i256;

use super::arithmetic::exact_value;
use super::doubt::looks_rounded;
use super::expr::truth;
use super::{Doubt, Interpreter, Row, push};
use crate::error::{Error, Result};
use crate::plan::{Aggregate, AggregateCall, Column, GroupingSets, Plan};
use crate::types::{Decimal, Value};

impl<'a> Interpreter<'a> {
    pub(super) fn aggregate(
        &mut self,
        input: &'a Plan,
        keys: &[Column],
        calls: &[AggregateCall],
    ) -> Result<Vec<Row>> {
        let rows = self.rows(input)?;
        self.grouped(input, &rows, keys, calls)
    }

    pub(super) fn scalar_aggregate(
        &mut self,
        input: &'a Plan,
        calls: &[AggregateCall],
    ) -> Result<Vec<Row>> {
        let rows = self.rows(input)?;
        Ok(vec![self.totals(input, &rows.iter().collect::<Vec<_>>(), calls)?])
    }

    pub(super) fn grouping_sets(&mut self, sets: &'a GroupingSets) -> Result<Vec<Row>> {
        let GroupingSets { input, keys, calls, .. } = sets;
        let rows = self.rows(input)?;
        let mut result = Vec::new();
        for (number, set) in sets.sets.iter().enumerate() {
            let groups = if set.is_empty() {
                vec![self.totals(input, &rows.iter().collect::<Vec<_>>(), calls)?]
            } else {
                let columns: Vec<Column> = set.iter().map(|at| keys[*at].0).collect();
                self.grouped(input, &rows, &columns, calls)?
            };
            for group in groups {
                let mut row = vec![Value::Null; keys.len()];
                set.iter().zip(&group).for_each(|(at, key)| row[*at] = key.clone());
                row.push(Value::Integer(number as i64));
                row.extend_from_slice(&group[set.len()..]);
                push(&mut result, row)?;
            }
        }
        Ok(result)
    }

    /// For each group, its keys and then the result of each call.
    fn grouped(
        &mut self,
        input: &Plan,
        rows: &[Row],
        keys: &[Column],
        calls: &[AggregateCall],
    ) -> Result<Vec<Row>> {
        let keys = self.pick(input, rows, keys)?;
        let mut result = Vec::new();
        for group in self.groups(&keys) {
            let members: Vec<&Row> = group.iter().map(|at| &rows[*at]).collect();
            result.push([keys[group[0]].clone(), self.totals(input, &members, calls)?].concat());
        }
        Ok(result)
    }

    fn totals(&mut self, input: &Plan, rows: &[&Row], calls: &[AggregateCall]) -> Result<Row> {
        calls.iter().map(|call| self.total(input, rows, call)).collect()
    }

    /// The result of one call over some of the input's rows.
    pub(super) fn total(
        &mut self,
        input: &Plan,
        rows: &[&Row],
        call: &AggregateCall,
    ) -> Result<Value> {
        let mut values = Vec::new();
        for row in rows {
            self.load(input, row)?;
            let value = call.argument.map_or(Value::Boolean(true), |arg| self.get(arg).clone());
            let passes = call.filter.is_none_or(|filter| truth(self.get(filter)) == Some(true));
            if passes && (!value.is_null() || call.function == Aggregate::First) {
                values.push(value);
            }
        }
        if call.distinct {
            let rows: Vec<Row> = values.iter().map(|value| vec![value.clone()]).collect();
            values = self.groups(&rows).iter().map(|group| values[group[0]].clone()).collect();
        }
        let result = match (call.function, values.as_slice()) {
            (Aggregate::Count, _) => Ok(Value::Integer(values.len() as i64)),
            (_, []) => Ok(Value::Null),
            (Aggregate::First, [first, rest @ ..]) => {
                self.doubts.note(Doubt::FirstOfUnequal, rest.iter().any(|other| other != first));
                Ok(first.clone())
            }
            (Aggregate::Min | Aggregate::Max, [first, rest @ ..]) => {
                let mut best = first;
                for value in rest {
                    self.doubts.order(best, value);
                    self.doubts.choice(best, value);
                    if if call.function == Aggregate::Min { value < best } else { value > best } {
                        best = value;
                    }
                }
                Ok(best.clone())
            }
            (Aggregate::Sum | Aggregate::Avg, [Value::Double(_), ..]) => {
                let count = if call.function == Aggregate::Avg { values.len() } else { 1 };
                Ok(Value::Double(self.float_sum(&values) / count as f64))
            }
            (Aggregate::Sum, _) => exact_value(exact_sum(&values), call.output.ty),
            (Aggregate::Avg, [first, ..]) => {
                let scale = if let Value::Decimal(first) = first { first.scale() } else { 0 };
                let mean = |sum| Decimal::new(sum, scale).to_f64() / values.len() as f64;
                exact_sum(&values).map(|sum| mean(sum).into()).ok_or(Error::overflow("a sum"))
            }
        };
        self.doubts.avoidable(result)
    }

    fn float_sum(&mut self, values: &[Value]) -> f64 {
        let floats =
            || values.iter().filter_map(|v| if let Value::Double(x) = v { Some(*x) } else { None });
        let sum = floats().reduce(|a, b| a + b).unwrap_or(0.0);
        let size: f64 = floats().map(f64::abs).sum();
        let least = floats().map(f64::abs).filter(|x| *x > 0.0).fold(size, f64::min);
        let rounds = values.len() > 1 && (floats().any(looks_rounded) || size > 1e6 * least);
        self.doubts.rounded_twice |= rounds;
        // Then another order gives quite another sum.
        let unstable = sum.abs() < 1e-6 * size || size.is_infinite();
        self.doubts.note(Doubt::FloatRounding, rounds && unstable && floats().all(f64::is_finite));
        self.doubts.note(Doubt::NaN, sum.is_nan());
        sum
    }
}

/// The digits of the sum of integers, or of decimals of one scale.
fn exact_sum(values: &[Value]) -> Option<i128> {
    let digits = |value: &Value| match value {
        Value::Integer(value) => i128::from(*value),
        Value::Decimal(value) => value.mantissa(),
        _ => 0,
    };
    values.iter().fold(i256::ZERO, |sum, value| sum + i256::from_i128(digits(value))).to_i128()
}
