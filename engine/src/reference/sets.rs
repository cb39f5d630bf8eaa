//! Groups of equal rows, and the set operations.

use hashbrown::HashMap;

use super::{Interpreter, Row, check_size};
use crate::error::Result;
use crate::plan::{Column, Plan, SetOperator};
use crate::types::Value;

/// How many groups are compared in pairs, in case another engine would merge two.
const GROUPS_COMPARED: usize = 64;

impl<'a> Interpreter<'a> {
    /// The positions of the rows in each group of equal ones, NULLs being equal.
    pub(super) fn groups(&mut self, rows: &[Row]) -> Vec<Vec<usize>> {
        let mut numbers = HashMap::new();
        let mut groups: Vec<Vec<usize>> = Vec::new();
        for (at, row) in rows.iter().enumerate() {
            let number = *numbers.entry(row).or_insert(groups.len());
            let alike = match groups.get(number) {
                Some(group) => std::slice::from_ref(group),
                None if row.iter().all(|value| matches!(value, Value::Integer(_))) => &[],
                None => &groups[..groups.len().min(GROUPS_COMPARED)],
            };
            for (a, b) in alike.iter().flat_map(|group| rows[group[0]].iter().zip(row)) {
                self.doubts.equality(a, b);
                self.doubts.choice(a, b);
            }
            match groups.get_mut(number) {
                Some(group) => group.push(at),
                None => groups.push(vec![at]),
            }
        }
        groups
    }

    pub(super) fn set_operation(
        &mut self,
        op: SetOperator,
        all: bool,
        arms: &'a [(Plan, Vec<Column>)],
    ) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        for (number, (arm, columns)) in arms.iter().enumerate() {
            let split = rows.len();
            rows.extend(self.select(arm, columns)?);
            check_size(rows.len(), columns.len())?;
            let is_last = number + 1 == arms.len();
            if number == 0 || op == SetOperator::Union && (all || !is_last) {
                continue;
            }
            let mut kept = Vec::new();
            for group in self.groups(&rows) {
                let left = group.iter().filter(|at| **at < split).count();
                let right = group.len() - left;
                let copies = match (op, all) {
                    (SetOperator::Union, _) => 1,
                    (SetOperator::Intersect, true) => left.min(right),
                    (SetOperator::Intersect, false) => usize::from(left > 0 && right > 0),
                    (SetOperator::Except, true) => left.saturating_sub(right),
                    (SetOperator::Except, false) => usize::from(right == 0),
                };
                kept.extend(std::iter::repeat_n(&rows[group[0]], copies).cloned());
            }
            rows = kept;
        }
        Ok(rows)
    }
}
