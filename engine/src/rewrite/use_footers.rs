//! The rules that let Parquet statistics stand in for a scan. What they prove about each row
//! group is worked out when the query runs.

use super::Context;
use crate::plan::{AggregateCall, Column, ColumnSet, Footers, Op, Plan, Selection};
use crate::storage::parquet::Trust;

/// COUNT, MIN and MAX over a Parquet table are made of those of its row groups, and a footer
/// often proves these.
///
/// ```text
/// ScalarAggregate [count(*)]          ScalarAggregate [count(*)]
/// +- Filter p                   =>    +- Filter p
///    +- Scan t                           +- Scan t answering from footers
/// ```
///
/// With GROUP BY it helps only for row groups that have a single value in each key.
pub fn answer_from_footers(plan: &Plan, context: &mut Context) -> Option<Plan> {
    let (input, keys, calls) = match plan.op() {
        Op::ScalarAggregate { input, calls } => (input, &[][..], calls),
        Op::Aggregate { input, keys, calls } => (input, &keys[..], calls),
        _ => return None,
    };
    let selection = input.as_selection().filter(is_unmarked)?;
    let helps = calls.iter().all(is_in_footers)
        && (keys.is_empty() || has_constant_keys(&selection, keys, context.trust));
    helps.then(|| marked(plan, Footers::Answer(context.trust)))
}

/// A row group need not be read if its statistics prove that no row passes a filter, and a
/// condition need not be tested where they prove that every row does.
///
/// ```text
/// Filter p          Filter p
/// +- Scan t    =>   +- Scan t skipping row groups
/// ```
pub fn skip_row_groups(plan: &Plan, context: &mut Context) -> Option<Plan> {
    let is_filter = matches!(plan.op(), Op::Filter { .. });
    plan.as_selection().filter(|selection| is_filter && is_unmarked(selection))?;
    Some(marked(plan, Footers::Skip(context.trust)))
}

fn is_unmarked(selection: &Selection) -> bool {
    matches!(selection.scan.footers, Footers::Unused)
}

fn marked(plan: &Plan, footers: Footers) -> Plan {
    plan.edited(|op| match op {
        Op::Scan(scan) => scan.footers = footers,
        _ => op.for_each_input_mut(|input| *input = marked(input, footers)),
    })
}

fn is_in_footers(call: &AggregateCall) -> bool {
    call.function.statistic.is_some() && !(call.distinct && call.function.counts_duplicates)
}

/// Whether some row group has one value in each column that the keys are made of.
fn has_constant_keys(selection: &Selection, keys: &[Column], trust: Trust) -> bool {
    let mut used = ColumnSet::default();
    keys.iter().for_each(|key| selection.source_of(*key).add_columns_to(&mut used));
    let columns = selection.scan.columns.iter().filter(|(_, column)| used.contains(*column));
    let positions: Vec<usize> = columns.map(|(position, _)| *position).collect();
    let table = selection.table;
    table.row_groups().any(|group| {
        let facts = table.facts(group, &positions, trust);
        let rows = table.rows_in(group);
        facts.is_ok_and(|facts| facts.iter().all(|facts| facts.only_value(rows).is_some()))
    })
}
