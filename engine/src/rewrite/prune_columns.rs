use hashbrown::HashMap;

use super::Context;
use crate::plan::{Column, ColumnSet, Expr, Op, Plan, SetOperator};

/// A column that nothing reads is neither scanned nor computed.
///
/// ```text
/// Project [a]              Project [a]
/// +- Scan [a, b]    =>     +- Scan [a]
/// ```
pub fn prune_columns(plan: &Plan, context: &mut Context) -> Option<Plan> {
    // A plan that is still nested cannot be run, and is left for the executor to refuse.
    if plan.is_nested() {
        return None;
    }
    let pruned = Pruner::default().prune(plan, &context.output);
    (pruned != *plan).then_some(pruned)
}

#[derive(Default)]
struct Pruner {
    /// The columns that are read of each `With`'s rows.
    shared: HashMap<u32, ColumnSet>,
}

impl Pruner {
    fn prune(&mut self, plan: &Plan, needed: &ColumnSet) -> Plan {
        let narrowed = narrow(plan, needed);
        let mut needed = needed.clone();
        match narrowed.op() {
            Op::With { id, definition, body } => {
                let new_body = self.prune(body, &needed);
                let read = self.shared.remove(id).unwrap_or_default();
                let new_definition = self.prune(definition, &read);
                let same = new_body == *body && new_definition == *definition;
                return if same {
                    narrowed
                } else {
                    narrowed.with_children([new_definition, new_body])
                };
            }
            Op::Shared { id, columns, .. } => self
                .shared
                .entry(*id)
                .or_default()
                .extend(columns.iter().map(|(source, _)| *source)),
            Op::Project { .. }
            | Op::Aggregate { .. }
            | Op::SetOperation { .. }
            | Op::Recursive(_) => needed = ColumnSet::default(),
            _ => {}
        }
        needed.add_all(&narrowed.used_columns());
        let pruned = narrowed.map_children(|input| self.prune(input, &needed));
        match pruned.op() {
            Op::Project { input, items }
                if items.len() == input.columns().len() && items.iter().all(passes) =>
            {
                input.clone()
            }
            Op::Window { input, calls, .. } if calls.is_empty() => input.clone(),
            _ => pruned,
        }
    }
}

fn passes((column, expr): &(Column, Expr)) -> bool {
    expr.as_column() == Some(*column)
}

/// The operator without the columns that it makes and nobody needs.
fn narrow(plan: &Plan, needed: &ColumnSet) -> Plan {
    let keep = |column: Column| needed.contains(column);
    let makes_unneeded = match plan.op() {
        Op::Aggregate { calls, .. } => !calls.iter().all(|call| keep(call.output)),
        Op::Window { calls, .. } => !calls.iter().all(|call| keep(call.output())),
        Op::Scan(_)
        | Op::Shared { .. }
        | Op::Project { .. }
        | Op::ScalarAggregate { .. }
        | Op::SetOperation { op: SetOperator::Union, all: true, .. } => {
            !plan.produced().is_subset(needed)
        }
        _ => false,
    };
    if !makes_unneeded {
        return plan.clone();
    }
    plan.edited(|op| match op {
        Op::Scan(scan) => scan.columns.retain(|(_, column)| keep(*column)),
        Op::Shared { columns, .. } => columns.retain(|(_, column)| keep(*column)),
        Op::Project { items, .. } => items.retain(|(column, _)| keep(*column)),
        Op::Aggregate { calls, .. } | Op::ScalarAggregate { calls, .. } => {
            calls.retain(|call| keep(call.output))
        }
        Op::Window { calls, .. } => calls.retain(|call| keep(call.output())),
        Op::SetOperation { arms, columns, .. } => {
            for (_, own) in arms {
                *own = own
                    .iter()
                    .zip(&*columns)
                    .filter(|(_, output)| keep(**output))
                    .map(|(own, _)| *own)
                    .collect();
            }
            columns.retain(|column| keep(*column));
        }
        _ => {}
    })
}
