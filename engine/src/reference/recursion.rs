//! Recursive CTEs.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::{Interpreter, Row, check_size};
use crate::error::{Error, Result};
use crate::plan::{Recursive, allow_recursion};

impl<'a> Interpreter<'a> {
    pub(super) fn recursive(&mut self, recursive: &'a Recursive) -> Result<Vec<Row>> {
        let Recursive { id, all, start, step, columns } = recursive;
        let (mut rows, mut seen, looked_at) = (Vec::new(), BTreeSet::new(), self.steps);
        let mut latest = self.select(&start.0, &start.1)?;
        for steps in 1.. {
            rows.extend_from_slice(&latest);
            check_size(rows.len(), columns.len())?;
            latest.retain(|row| *all || seen.insert(row.clone()));
            if latest.is_empty() {
                break;
            }
            allow_recursion(steps, self.steps - looked_at)?;
            self.last_steps.push((*id, Rc::new(latest)));
            self.passing.push(*id);
            let next = self.select(&step.0, &step.1);
            self.passing.pop();
            self.last_steps.pop();
            latest = next?;
        }
        if *all {
            return Ok(rows);
        }
        Ok(self.groups(&rows).iter().map(|equal| rows[equal[0]].clone()).collect())
    }

    /// The first `width` columns of the latest rows of that recursion.
    pub(super) fn last_step(&self, id: u32, width: usize) -> Result<Vec<Row>> {
        let found = self.last_steps.iter().rfind(|(own, _)| *own == id);
        let (_, rows) = found.ok_or_else(|| Error::internal("no such recursion"))?;
        Ok(rows.iter().map(|row| row[..width].to_vec()).collect())
    }
}
