//! Comparisons, three-valued logic, and the expressions that choose between values.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, PrimitiveArray};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::compute::kernels::cmp;
use arrow::compute::{and_kleene, interleave, or_kleene};
use arrow::datatypes::{ArrowPrimitiveType, DataType, Decimal128Type, Float64Type, Int64Type};

use super::{Live, Operand, Scalar, narrowed};
use crate::error::{Error, Result};
use crate::exec::batch::{NONE, comparable, trues};
use crate::exec::keys::KeyTable;
use crate::plan::Comparison;
use crate::types::arrays::{Batch, array_of};
use crate::types::{Type, Value};

pub(super) fn compare(op: Comparison, left: &Operand, right: &Operand) -> Result<ArrayRef> {
    let kernel = match op {
        Comparison::Equal => cmp::eq,
        Comparison::NotEqual => cmp::neq,
        Comparison::Less => cmp::lt,
        Comparison::LessOrEqual => cmp::lt_eq,
        Comparison::Greater => cmp::gt,
        Comparison::GreaterOrEqual => cmp::gt_eq,
        Comparison::NotDistinct => cmp::not_distinct,
        Comparison::Distinct => cmp::distinct,
    };
    let ready =
        |side: &Operand| Operand { array: comparable(&side.array), constant: side.constant };
    Ok(Arc::new(kernel(&ready(left), &ready(right))?))
}

pub(super) fn not(operand: &ArrayRef) -> ArrayRef {
    Arc::new(BooleanArray::new(!operand.as_boolean().values(), operand.nulls().cloned()))
}

pub(super) fn is_null(operand: &ArrayRef) -> ArrayRef {
    Arc::new(BooleanArray::from(nulls(operand)))
}

fn nulls(array: &ArrayRef) -> BooleanBuffer {
    array.nulls().map_or_else(|| BooleanBuffer::new_unset(array.len()), |valid| !valid.inner())
}

/// OR if one true operand is `decisive`, and AND if one false one is.
pub(super) fn connect(
    decisive: bool,
    operands: &[Scalar],
    batch: &Batch,
    live: Live,
) -> Result<ArrayRef> {
    let kernel = if decisive { or_kleene } else { and_kleene };
    let Some((first, rest)) = operands.split_first() else {
        return Ok(Arc::new(BooleanArray::from(vec![!decisive; batch.rows])));
    };
    let mut result = first.array(batch, live)?;
    for operand in rest {
        let decided = if decisive { trues(&result) } else { trues(&not(&result)) };
        let open = narrowed(live, !&decided);
        if !open.has_true() {
            break;
        }
        let next = operand.array(batch, Some(&open))?;
        result = Arc::new(kernel(result.as_boolean(), next.as_boolean())?);
    }
    Ok(result)
}

/// Takes each row's value from the first of several operands that claims the row.
struct Choice {
    /// The live rows that no operand has claimed.
    open: BooleanBuffer,
    claims: Vec<(BooleanBuffer, Operand)>,
}

impl Choice {
    fn new(batch: &Batch, live: Live) -> Choice {
        let open = live.cloned().unwrap_or_else(|| BooleanBuffer::new_set(batch.rows));
        Choice { open, claims: Vec::new() }
    }

    fn claim(&mut self, rows: BooleanBuffer, operand: Operand) {
        self.open = &self.open ^ &rows;
        self.claims.push((rows, operand));
    }

    fn or_else(mut self, otherwise: &Scalar, batch: &Batch) -> Result<ArrayRef> {
        if self.open.has_true() || self.claims.is_empty() {
            let operand = otherwise.operand(batch, Some(&self.open))?;
            self.claims.push((self.open.clone(), operand));
        }
        if self.claims.len() == 1 {
            return self.claims.remove(0).1.expanded(batch.rows);
        }
        match self.claims[0].1.array.data_type() {
            DataType::Int64 => return Ok(self.numbers::<Int64Type>(batch.rows)),
            DataType::Float64 => return Ok(self.numbers::<Float64Type>(batch.rows)),
            DataType::Decimal128(..) => return Ok(self.numbers::<Decimal128Type>(batch.rows)),
            _ => {}
        }
        let mut sources = vec![(0, 0); batch.rows];
        for (at, (rows, operand)) in self.claims.iter().enumerate() {
            rows.set_indices().for_each(|row| sources[row] = (at, operand.index(row)));
        }
        let arrays: Vec<&dyn Array> =
            self.claims.iter().map(|(_, operand)| &*operand.array).collect();
        Ok(interleave(&arrays, &sources)?)
    }

    fn numbers<T: ArrowPrimitiveType>(&self, count: usize) -> ArrayRef {
        let (mut values, mut valid) =
            (vec![T::Native::default(); count], BooleanBuffer::new_unset(count));
        for (rows, Operand { array, constant }) in &self.claims {
            let own = array.as_primitive::<T>().values();
            let rows = match constant {
                true if array.is_null(0) => continue,
                true => rows.clone(),
                false => narrowed(array.nulls().map(NullBuffer::inner), rows.clone()),
            };
            let step = usize::from(!constant);
            rows.set_indices().for_each(|row| values[row] = own[row * step]);
            valid = &valid | &rows;
        }
        let array =
            PrimitiveArray::<T>::new(values.into(), valid.has_false().then(|| valid.into()));
        Arc::new(array.with_data_type(self.claims[0].1.array.data_type().clone()))
    }
}

pub(super) fn case(
    branches: &[(Scalar, Scalar)],
    otherwise: &Scalar,
    batch: &Batch,
    live: Live,
) -> Result<ArrayRef> {
    let mut choice = Choice::new(batch, live);
    for (condition, result) in branches {
        if !choice.open.has_true() {
            break;
        }
        let taken = &trues(&condition.array(batch, Some(&choice.open))?) & &choice.open;
        if taken.has_true() {
            let result = result.operand(batch, Some(&taken))?;
            choice.claim(taken, result);
        }
    }
    choice.or_else(otherwise, batch)
}

pub(super) fn coalesce(operands: &[Scalar], batch: &Batch, live: Live) -> Result<ArrayRef> {
    let (last, rest) = operands.split_last().ok_or_else(|| Error::internal("an empty COALESCE"))?;
    let mut choice = Choice::new(batch, live);
    for operand in rest {
        if !choice.open.has_true() {
            break;
        }
        let values = operand.array(batch, Some(&choice.open))?;
        let present = narrowed(values.nulls().map(NullBuffer::inner), choice.open.clone());
        if present.has_true() {
            choice.claim(present, values.into());
        }
    }
    choice.or_else(last, batch)
}

pub(super) fn in_list(
    value: ArrayRef,
    list: &[Scalar],
    batch: &Batch,
    live: Live,
) -> Result<ArrayRef> {
    let value = Operand::from(value);
    let mut found = BooleanArray::from(BooleanBuffer::new_unset(batch.rows));
    for item in list {
        let equal = compare(Comparison::Equal, &value, &item.operand(batch, live)?)?;
        found = or_kleene(&found, equal.as_boolean())?;
    }
    Ok(Arc::new(found))
}

/// The constants of an IN list.
pub struct ValueSet {
    values: KeyTable,
    has_null: bool,
}

impl ValueSet {
    pub(super) fn new(ty: Type, list: Vec<&Value>) -> ValueSet {
        let mut values = KeyTable::new([ty], list.len());
        let has_null = list.iter().any(|value| value.is_null());
        values.insert(&Batch { rows: list.len(), arrays: vec![array_of(ty, list)] });
        ValueSet { values, has_null }
    }

    pub(super) fn contains(&self, array: ArrayRef) -> ArrayRef {
        let valid = array.nulls().cloned();
        let ids = self.values.find(&Batch { rows: array.len(), arrays: vec![array] });
        let found = BooleanBuffer::collect_bool(ids.len(), |row| ids[row] != NONE);
        let certain = self.has_null.then(|| NullBuffer::new(found.clone()));
        Arc::new(BooleanArray::new(found, NullBuffer::union(valid.as_ref(), certain.as_ref())))
    }
}
