//! What the harness needs of the engine: plans, rules and the reference interpreter.
//!
//! None of it is offered to users, and any release may change it.

use sqlparser::ast;

pub use crate::database::{Executor, InterpretedChange, interpret, interpret_change, run};
pub use crate::doubt::{Doubt, Doubts};
pub use crate::limits::with_stack_for;
pub use crate::parse::{Backslash, is_plainly_spelt, parse, statements, unpack_window};
pub use crate::plan::Analyzed;
pub use crate::reference::{Interpretation, largest_table};
pub use crate::rewrite::{Context, Optimized, Optimizer, Rule};
pub use crate::storage::parquet::{Listing, Stored, parquet_files, trust};

/// Logical plans, for writing rules.
pub mod plan {
    pub use crate::plan::*;
    pub use crate::types::arithmetic::Operator;
}

/// The definitions of the functions.
pub mod functions {
    pub use crate::functions::*;
}

use crate::{Database, Output, Result, Value};

/// Runs one statement in the chosen way.
pub fn execute(database: &mut Database, sql: &str, executor: Executor) -> Result<Output> {
    database.execute_on(sql, executor)
}

/// A query's rows as values, or a refusal if they would not fit within the limit on memory.
pub fn rows(output: &Output) -> Result<Vec<Vec<Value>>> {
    output.rows_within_limit()
}

/// Drops the doubts of the statements that made a table, for one whose rows reach the engine under
/// test in another way.
pub fn forget_doubts(database: &mut Database, table: &str) {
    database
        .catalog
        .annotate(&table.into(), |table| (table.caveats, table.doubts) = Default::default());
}

/// The interval that a text stands for.
pub fn interval(text: &str) -> Option<Value> {
    Value::from(text).cast(crate::Type::Interval).ok()
}

pub fn set_optimizer(database: &mut Database, optimizer: Optimizer) {
    database.optimizer = optimizer;
}

/// Binds a query, which can then be run in several ways.
pub fn analyze(database: &Database, query: &ast::Query) -> Result<Analyzed> {
    crate::bind::bind_query(&database.catalog, query)
}

pub fn optimize(query: &Analyzed, optimizer: &Optimizer) -> Result<Optimized> {
    query.with_stack(|| optimizer.optimize(query))
}

/// The first rule after which the reference interpreter gives another answer, or which makes an
/// invalid plan. `None` means that the rules are not to blame.
pub fn blame(query: &Analyzed, optimizer: &Optimizer) -> Option<&'static str> {
    query.with_stack(|| {
        let mut steps = Vec::new();
        let Ok(optimized) = optimizer.trace(query, &mut steps) else {
            return steps.last().map(|step| step.rule);
        };
        let answer = |plan| {
            let (columns, last_id) = (&query.columns, optimized.names.count());
            let doubts = Doubts::default();
            let rows =
                crate::reference::interpret(plan, columns, last_id, u64::MAX, doubts).rows.ok()?;
            Some(itertools::sorted(rows.into_iter().map(roughly)).collect::<Vec<_>>())
        };
        let right = answer(&query.plan);
        steps.iter().find(|step| answer(&step.plan) != right).map(|step| step.rule)
    })
}

/// A row without the last digits of its floats, which the order of a sum may change.
fn roughly(row: Vec<Value>) -> Vec<Value> {
    let rough = |value| {
        if let Value::Double(x) = value { Value::Double(f64::from(x as f32)) } else { value }
    };
    row.into_iter().map(rough).collect()
}
