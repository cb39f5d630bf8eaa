//! `explain`: a query's plans at each stage, as text.

mod parsed;
mod side_by_side;

use sqlparser::ast;

use crate::error::Result;
use crate::exec;
use crate::plan::Analyzed;
use crate::rewrite::Optimizer;

/// What [`Database::explain`](crate::Database::explain) shows besides the four plans.
#[derive(Debug, Clone, Copy, Default)]
pub struct ExplainOptions {
    trace: bool,
    analyze: bool,
}

impl ExplainOptions {
    /// Also shows each rule that fired, with the plan before and after it.
    pub fn trace(self, trace: bool) -> Self {
        Self { trace, ..self }
    }

    /// Runs the query, and shows in the physical plan what each Parquet scan did.
    pub fn analyze(self, analyze: bool) -> Self {
        Self { analyze, ..self }
    }
}

pub fn explain(
    query: &ast::Query,
    analyzed: &Analyzed,
    optimizer: &Optimizer,
    options: ExplainOptions,
) -> Result<String> {
    let mut steps = Vec::new();
    let optimized = if options.trace {
        optimizer.trace(analyzed, &mut steps)?
    } else {
        optimizer.optimize(analyzed)?
    };
    let physical = exec::lower(&optimized.plan, &optimized.columns)?;
    if options.analyze {
        physical.execute()?;
    }
    let show = |plan| optimized.names.show_plan(plan).to_string();
    let mut before = show(&analyzed.plan);
    let mut sections = vec![
        format!("== Parsed Plan ==\n{}", parsed::query(query)),
        format!("== Analyzed Plan ==\n{before}"),
    ];
    for step in &steps {
        let after = show(&step.plan);
        sections.push(format!(
            "== Rule {} ==\n{}",
            step.rule,
            side_by_side::compare(&before, &after)
        ));
        before = after;
    }
    sections.push(format!("== Optimized Plan ==\n{}", show(&optimized.plan)));
    sections.push(format!("== Physical Plan ==\n{}", physical.tree(&optimized.names)));
    Ok(sections.join("\n"))
}
