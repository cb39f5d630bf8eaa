//! Leaves out of a plan the columns that it would only carry along.

use crate::plan::{ColumnSet, Op, Plan};

pub(super) fn narrowed(plan: &Plan, heeded: &ColumnSet) -> Plan {
    plan.map_children(|child| narrowed(child, heeded)).edited(|op| match op {
        Op::Scan(scan) => scan.columns.retain(|(_, column)| heeded.contains(*column)),
        Op::Project { items, .. } => items
            .retain(|(column, expr)| heeded.contains(*column) || expr.as_column() != Some(*column)),
        _ => {}
    })
}
