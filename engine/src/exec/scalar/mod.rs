//! Scalar expressions, evaluated a batch at a time.
//!
//! CASE, COALESCE, AND and OR never split a batch. They narrow the set of *live* rows, and only a
//! live row can raise an error. What an array holds for any other row means nothing.

mod by_row;
mod compile;
mod logic;
mod numbers;

use arrow::array::{Array, ArrayRef, Datum, UInt32Array};
use arrow::buffer::BooleanBuffer;

use by_row::by_row;

use super::batch::{gather, trues};
use super::with_stack;
use crate::error::Result;
use crate::functions::scalar::{self, Kernel};
use crate::plan::{Column, Comparison, Expr};
use crate::types::arithmetic::Operator;
use crate::types::arrays::Batch;
use crate::types::{Type, Value};

/// An [`Expr`] that finds its columns by position, and has its constants ready.
pub enum Scalar {
    Column(usize),
    /// An array of one row.
    Constant(ArrayRef),
    Compare(Comparison, Box<[Scalar; 2]>),
    And(Vec<Scalar>),
    Or(Vec<Scalar>),
    Not(Box<Scalar>),
    IsNull(Box<Scalar>),
    Arithmetic(Operator, Box<[Scalar; 2]>, Type),
    Case(Vec<(Scalar, Scalar)>, Box<Scalar>),
    Coalesce(Vec<Scalar>),
    InList(Box<Scalar>, Vec<Scalar>),
    InSet(Box<Scalar>, Box<logic::ValueSet>),
    Cast {
        operand: Box<Scalar>,
        from: Type,
        to: Type,
    },
    Kernel(Box<Scalar>, Kernel),
    Call(&'static scalar::Scalar, Vec<(Scalar, Type)>, Type),
    /// The second finds the first after the batch's own arrays.
    Let(Box<[Scalar; 2]>),
}

/// The rows that may raise an error. `None` is all of them.
type Live<'a> = Option<&'a BooleanBuffer>;

fn narrowed(live: Live, rows: BooleanBuffer) -> BooleanBuffer {
    live.map(|live| live & &rows).unwrap_or(rows)
}

/// A value for each row, or one for all.
struct Operand {
    array: ArrayRef,
    constant: bool,
}

impl Operand {
    /// Where in the array the value for that row is.
    fn index(&self, row: usize) -> usize {
        if self.constant { 0 } else { row }
    }

    fn expanded(self, rows: usize) -> Result<ArrayRef> {
        if self.array.len() == rows {
            return Ok(self.array);
        }
        gather(&self.array, &UInt32Array::from(vec![0; rows]))
    }

    fn value(&self, ty: Type, row: usize) -> Value {
        crate::types::arrays::value_at(&self.array, ty, self.index(row))
    }
}

impl From<ArrayRef> for Operand {
    fn from(array: ArrayRef) -> Operand {
        Operand { array, constant: false }
    }
}

impl Datum for Operand {
    fn get(&self) -> (&dyn Array, bool) {
        (&*self.array, self.constant)
    }
}

impl Scalar {
    pub fn evaluate(&self, batch: &Batch) -> Result<ArrayRef> {
        self.array(batch, None)
    }

    pub fn evaluate_all(scalars: &[Scalar], batch: &Batch) -> Result<Batch> {
        let arrays = scalars.iter().map(|scalar| scalar.evaluate(batch)).collect::<Result<_>>()?;
        Ok(Batch { arrays, rows: batch.rows })
    }

    fn array(&self, batch: &Batch, live: Live) -> Result<ArrayRef> {
        self.operand(batch, live)?.expanded(batch.rows)
    }

    fn operand(&self, batch: &Batch, live: Live) -> Result<Operand> {
        match self {
            Scalar::Column(position) => Ok(batch.arrays[*position].clone().into()),
            Scalar::Constant(array) => Ok(Operand { array: array.clone(), constant: true }),
            _ => with_stack(|| self.compute(batch, live)).map(Operand::from),
        }
    }

    /// Two operands, of which at most one is a constant.
    fn pair([left, right]: &[Scalar; 2], batch: &Batch, live: Live) -> Result<[Operand; 2]> {
        let (left, right) = (left.operand(batch, live)?, right.operand(batch, live)?);
        Ok([if right.constant { left.expanded(batch.rows)?.into() } else { left }, right])
    }

    fn compute(&self, batch: &Batch, live: Live) -> Result<ArrayRef> {
        let array = |scalar: &Scalar| scalar.array(batch, live);
        match self {
            Scalar::Column(_) | Scalar::Constant(_) => array(self),
            Scalar::Compare(op, operands) => {
                let [left, right] = Scalar::pair(operands, batch, live)?;
                logic::compare(*op, &left, &right)
            }
            Scalar::And(operands) => logic::connect(false, operands, batch, live),
            Scalar::Or(operands) => logic::connect(true, operands, batch, live),
            Scalar::Not(operand) => Ok(logic::not(&array(operand)?)),
            Scalar::IsNull(operand) => Ok(logic::is_null(&array(operand)?)),
            Scalar::Arithmetic(op, operands, ty) => {
                numbers::arithmetic(*op, &Scalar::pair(operands, batch, live)?, *ty, live)
            }
            Scalar::Case(branches, otherwise) => logic::case(branches, otherwise, batch, live),
            Scalar::Coalesce(operands) => logic::coalesce(operands, batch, live),
            Scalar::InList(value, list) => logic::in_list(array(value)?, list, batch, live),
            Scalar::InSet(value, set) => Ok(set.contains(array(value)?)),
            Scalar::Cast { operand, from, to } => {
                let operand = array(operand)?;
                numbers::cast(&operand, *from, *to, live).unwrap_or_else(|| {
                    let args = [(operand.into(), *from)];
                    by_row(&args, *to, batch.rows, live, |args| args[0].cast(*to))
                })
            }
            Scalar::Kernel(first, kernel) => Ok(kernel(&array(first)?)),
            Scalar::Call(function, args, ty) => {
                let args = args.iter().map(|(arg, ty)| Ok((arg.operand(batch, live)?, *ty)));
                let args = args.collect::<Result<Vec<_>>>()?;
                by_row(&args, *ty, batch.rows, live, |args| function.call(args, *ty))
            }
            Scalar::Let(parts) => {
                let mut extended = batch.clone();
                extended.arrays.push(array(&parts[0])?);
                parts[1].array(&extended, live)
            }
        }
    }
}

/// Conditions, each of which can raise an error only on the rows that passed those before it.
pub struct Predicate(Vec<Scalar>);

impl Predicate {
    pub fn compile<'a>(
        conditions: impl IntoIterator<Item = &'a Expr>,
        layout: &[Column],
    ) -> Result<Predicate> {
        Scalar::compile_all(conditions, layout).map(Predicate)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The rows for which every condition is true.
    pub fn select(&self, batch: &Batch) -> Result<BooleanBuffer> {
        let mut passed = None;
        for condition in &self.0 {
            let live = passed.as_ref();
            let still = narrowed(live, trues(&condition.array(batch, live)?));
            if !still.has_true() {
                return Ok(still);
            }
            passed = Some(still);
        }
        Ok(passed.unwrap_or_else(|| BooleanBuffer::new_set(batch.rows)))
    }
}
