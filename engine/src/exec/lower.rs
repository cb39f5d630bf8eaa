//! From a logical plan to a physical one. Each operator is told which columns its parent reads.

use std::sync::Arc;

use super::shared::Definition;
use super::*;
use crate::plan::{ColumnSet, Op, Plan};

/// The physical plan that gives the `output` columns of a plan without subqueries.
pub fn lower(plan: &Plan, output: &[Column]) -> Result<PhysicalPlan> {
    let mut lowering = Lowering::default();
    let root = lowering.node(plan, &output.iter().copied().collect())?;
    Ok(PhysicalPlan { output: positions(&root.columns, output)?, root, shared: lowering.shared })
}

#[derive(Default)]
struct Lowering {
    /// The definitions of the enclosing `With`s.
    scope: Vec<Arc<Definition>>,
    /// The enclosing recursions, each with the slot of its latest rows.
    recursions: Vec<(u32, usize)>,
    shared: usize,
}

impl Lowering {
    fn node(&mut self, plan: &Plan, needed: &ColumnSet) -> Result<Node> {
        with_stack(|| self.operator(plan, needed))
    }

    fn operator(&mut self, plan: &Plan, needed: &ColumnSet) -> Result<Node> {
        if let Some(node) = parquet::node(plan, needed) {
            return Ok(node);
        }
        let mut read = plan.used_columns();
        read.add_all(needed);
        let mut lower = |input: &Plan| self.node(input, &read);
        match plan.op() {
            Op::Scan(scan) => sources::scan(scan, needed),
            Op::Values { columns, rows } => Ok(sources::values(columns, rows)),
            Op::Series(series) => Ok(sources::series(*series)),
            Op::Filter { input, conditions } => filter::node(lower(input)?, conditions, needed),
            Op::Project { input, items } => project::node(lower(input)?, items),
            Op::Join(join) => join::node([lower(&join.left)?, lower(&join.right)?], join, needed),
            Op::Aggregate { input, keys, calls } => {
                aggregate::node(lower(input)?, Some(keys), calls)
            }
            Op::ScalarAggregate { input, calls } => aggregate::node(lower(input)?, None, calls),
            Op::Window { input, partition, order, calls } => {
                window::node(lower(input)?, partition, order, calls)
            }
            Op::Unnest { input, arrays, position } => {
                unnest::node(lower(input)?, arrays, *position, needed)
            }
            Op::Sort { input, order } => sort::node(lower(input)?, order, 0, None),
            Op::Limit { input, order, offset, count } => {
                sort::node(lower(input)?, order, *offset, *count)
            }
            Op::SetOperation { op, all, arms, columns } => {
                let arms = arms.iter().map(|(arm, columns)| Ok((lower(arm)?, &columns[..])));
                set_operation::node(*op, *all, arms.collect::<Result<_>>()?, columns)
            }
            Op::With { id, definition, body } => {
                let node = self.node(definition, definition.produced())?;
                let definition = Arc::new(Definition { id: *id, slot: self.shared, node });
                self.shared += 1;
                self.scope.push(definition.clone());
                let body = self.node(body, needed)?;
                self.scope.pop();
                Ok(shared::with(definition, body))
            }
            Op::Shared { id, columns, .. } => {
                let definition = self.scope.iter().rfind(|definition| definition.id == *id);
                let missing = || Error::internal("shared rows are read outside their With");
                shared::reader(definition.ok_or_else(missing)?.clone(), columns)
            }
            Op::Recursive(recursive) => {
                let (start, slot) = (lower(&recursive.start.0)?, self.shared);
                self.shared += 1;
                self.recursions.push((recursive.id, slot));
                let step = self.node(&recursive.step.0, &read)?;
                self.recursions.pop();
                recursion::node(recursive, [start, step], slot..self.shared)
            }
            Op::LastStep { id, columns } => {
                let found = self.recursions.iter().rfind(|(own, _)| own == id);
                let missing = || Error::internal("the last step is read outside its recursion");
                Ok(recursion::last_step(*id, found.ok_or_else(missing)?.1, columns))
            }
            Op::Apply(_) => Err(Error::internal("a subquery was not unnested")),
            Op::GroupingSets(_) => Err(Error::internal("grouping sets were not expanded")),
        }
    }
}
