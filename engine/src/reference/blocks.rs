//! Aggregates over long frames. A frame is cut into blocks of 1, 2, 4 and so on rows, each of which
//! has been boiled down to a value or two that the aggregate cannot tell from its rows.

use std::ops::Range;

use super::{Doubt, Interpreter, Row};
use crate::error::Result;
use crate::functions::aggregate::{Group, SUM};
use crate::plan::{AggregateCall, Plan};
use crate::types::{Decimal, Type, Value};

/// The aggregates whose result can stand for their rows.
const REGROUPING: [&str; 7] = ["MIN", "MAX", "BOOL_AND", "BOOL_OR", "BIT_AND", "BIT_OR", "BIT_XOR"];

pub(super) struct Blocks<'c> {
    call: &'c AggregateCall,
    /// How many rows count before each position.
    counted: Vec<usize>,
    /// At `[k][n]`, what stands for the `n`th block of `2^k` rows. Empty for COUNT.
    levels: Vec<Vec<Vec<Value>>>,
}

impl Blocks<'_> {
    pub(super) fn suit(call: &AggregateCall) -> bool {
        let name = call.function.names[0];
        !call.distinct && (REGROUPING.contains(&name) || ["COUNT", "SUM", "AVG"].contains(&name))
    }

    /// What stands for those rows: at each level, the blocks at either end that have no partner.
    fn values(&self, Range { mut start, mut end }: Range<usize>, values: &mut Vec<Row>) {
        for level in &self.levels {
            if start >= end {
                break;
            }
            let ends = [(start % 2 == 1).then_some(start), (end % 2 == 1).then_some(end - 1)];
            values.extend(ends.iter().flatten().flat_map(|at| &level[*at]).map(as_row));
            (start, end) = (start.div_ceil(2), end / 2);
        }
    }
}

impl Interpreter<'_> {
    pub(super) fn blocks<'c>(
        &mut self,
        input: &Plan,
        rows: &[&Row],
        call: &'c AggregateCall,
    ) -> Result<Blocks<'c>> {
        let (mut counted, mut level) = (vec![0], Vec::new());
        for row in rows {
            self.spend(1)?;
            let counts = self.counts(call, input, row);
            counted.push(counted[counted.len() - 1] + usize::from(counts));
            let argument = call.arguments.first().filter(|_| counts);
            level.push(Vec::from_iter(
                argument.map(|column| self.cell(input, row, *column).clone()),
            ));
        }
        let mut levels = Vec::new();
        while !level.is_empty() && call.function.names[0] != "COUNT" {
            let boiled = level.chunks_exact(2).map(|pair| self.boil_down(pair.concat(), call));
            let next = boiled.collect();
            levels.push(std::mem::replace(&mut level, next));
        }
        Ok(Blocks { call, counted, levels })
    }

    /// Terms of unlike sign are summed apart, so that a frame in which they cancel shows it.
    fn boil_down(&mut self, values: Vec<Value>, call: &AggregateCall) -> Vec<Value> {
        let regroups = REGROUPING.contains(&call.function.names[0]);
        let (function, ty) =
            if regroups { (call.function, call.output.ty) } else { (&SUM, sum_type(call)) };
        let (negative, others): (Vec<Row>, _) = values
            .iter()
            .map(as_row)
            .partition(|row| !regroups && row[0].as_float().is_some_and(|it| it < 0.0));
        let parts = [negative, others].into_iter().filter(|rows| !rows.is_empty());
        let boiled = parts.map(|rows| function.of(Group { rows: &rows, ty }, &mut self.doubts));
        // A part may overflow where the whole does not.
        boiled.collect::<Result<_>>().unwrap_or(values)
    }

    pub(super) fn total_of_blocks(
        &mut self,
        blocks: &Blocks,
        frame: &[Range<usize>],
    ) -> Result<Value> {
        let Blocks { call, counted, .. } = blocks;
        let count: usize = frame.iter().map(|rows| counted[rows.end] - counted[rows.start]).sum();
        let mut rows = Vec::new();
        frame.iter().for_each(|piece| blocks.values(piece.clone(), &mut rows));
        self.spend(rows.len())?;
        let result = match call.function.names[0] {
            "COUNT" => Ok(Value::Integer(count as i64)),
            "AVG" if count > 0 => self.mean(call, &rows, count),
            _ => call.function.of(Group { rows: &rows, ty: call.output.ty }, &mut self.doubts),
        };
        self.doubts.avoidable(result)
    }

    /// With the doubts that AVG itself raises.
    fn mean(&mut self, call: &AggregateCall, terms: &[Row], count: usize) -> Result<Value> {
        let ty = call.arguments[0].ty;
        let wide = if ty == Type::Integer { widest(0) } else { sum_type(call) };
        let mean = SUM
            .of(Group { rows: terms, ty: wide }, &mut self.doubts)?
            .as_float()
            .unwrap_or(f64::NAN)
            / count as f64;
        if let Type::Decimal { .. } = ty {
            self.doubts.quotient(mean);
        }
        let is_large = |row: &Row| matches!(row[0], Value::Integer(n) if n.abs_diff(0) > 1 << 40);
        self.doubts.note(Doubt::CastRounding, terms.iter().any(is_large));
        Ok(mean.into())
    }
}

fn sum_type(call: &AggregateCall) -> Type {
    match call.arguments[0].ty {
        Type::Decimal { scale, .. } => widest(scale),
        other => other,
    }
}

fn widest(scale: u8) -> Type {
    Type::decimal(Decimal::MAX_PRECISION, scale)
}

fn as_row(value: &Value) -> Row {
    vec![value.clone()]
}
