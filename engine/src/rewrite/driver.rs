//! Applies the rules: traversal, the fixed point and its budget, validation, and the trace.

use super::{Context, Optimizer, Reach, Stage};
use crate::error::{Error, Result};
use crate::plan::{Analyzed, Column, Names, Plan};

/// How often rules may fire, for each column and operator of a query. Reaching it means a loop.
const BUDGET_PER_LEVEL: usize = 500;

/// A query is large if one of its tables has that many rows.
const MANY_ROWS: u64 = 200;

/// A query after the rules.
pub struct Optimized {
    pub plan: Plan,
    /// The columns of the result.
    pub columns: Vec<Column>,
    pub names: Names,
    /// The name of each rule that fired, in order.
    pub fired: Vec<&'static str>,
    pub stack_levels: usize,
}

/// One firing of a rule, with the whole query's plan after it.
pub struct Step {
    pub rule: &'static str,
    pub plan: Plan,
}

impl Optimizer {
    pub fn optimize(&self, query: &Analyzed) -> Result<Optimized> {
        self.drive(query, None)
    }

    /// Optimizes, and validates and records the plan after every firing.
    pub fn trace(&self, query: &Analyzed, steps: &mut Vec<Step>) -> Result<Optimized> {
        self.drive(query, Some(steps))
    }

    fn drive(&self, query: &Analyzed, trace: Option<&mut Vec<Step>>) -> Result<Optimized> {
        let context = Context {
            names: query.names.clone(),
            output: query.columns.iter().copied().collect(),
            trust: self.trust,
            is_large: query.plan.contains(&mut |part| part.source_rows() >= MANY_ROWS),
        };
        let budget = BUDGET_PER_LEVEL * (query.stack_levels + query.plan.depth() as usize);
        let mut driver =
            Driver { context, output: &query.columns, fired: Vec::new(), budget, trace };
        let mut plan = query.plan.clone();
        let mut changed = false;
        for stage in &self.stages {
            if changed || stage.reach != Reach::AfterChange {
                let new = driver.rewrite(stage, plan.clone(), &|whole| whole)?;
                (changed, plan) = (new != plan, new);
            }
        }
        driver.validate(&plan, "the optimizer")?;
        let stack_levels = query.stack_levels + plan.depth() as usize;
        Ok(Optimized {
            plan,
            columns: query.columns.clone(),
            names: driver.context.names,
            fired: driver.fired,
            stack_levels,
        })
    }
}

struct Driver<'a> {
    context: Context,
    output: &'a [Column],
    fired: Vec<&'static str>,
    budget: usize,
    trace: Option<&'a mut Vec<Step>>,
}

impl Driver<'_> {
    /// Rewrites one part of the query. `whole` puts a part in its place, for the trace.
    fn rewrite(
        &mut self,
        stage: &Stage,
        mut plan: Plan,
        whole: &dyn Fn(Plan) -> Plan,
    ) -> Result<Plan> {
        let mut next = 0;
        while let Some((name, rule)) = stage.rules.get(next) {
            next += 1;
            if let Some(replacement) = rule(&plan, &mut self.context) {
                plan = replacement;
                self.record(name, &plan, whole)?;
                if stage.reach != Reach::Root {
                    next = 0;
                }
            }
        }
        if stage.reach == Reach::Root {
            return Ok(plan);
        }
        let mut children = smallvec::SmallVec::<[Plan; 2]>::new();
        plan.for_each_child(|child| children.push(child.clone()));
        let mut changed = false;
        for at in 0..children.len() {
            let in_place = |child: Plan| {
                let siblings = children.iter().enumerate();
                whole(plan.with_children(siblings.map(|(other, sibling)| {
                    if other == at { child.clone() } else { sibling.clone() }
                })))
            };
            // Unnesting deepens a plan as it goes, past what the caller could foresee.
            let child = crate::limits::with_stack(0, || {
                self.rewrite(stage, children[at].clone(), &in_place)
            })?;
            changed |= child != children[at];
            children[at] = child;
        }
        Ok(if changed { plan.with_children(children) } else { plan })
    }

    fn record(
        &mut self,
        rule: &'static str,
        part: &Plan,
        whole: &dyn Fn(Plan) -> Plan,
    ) -> Result<()> {
        self.fired.push(rule);
        if self.fired.len() > self.budget {
            return Err(Error::internal(format!(
                "the rules reach no fixed point; the last to fire was {rule}"
            )));
        }
        if let Some(trace) = &mut self.trace {
            let plan = whole(part.clone());
            trace.push(Step { rule, plan: plan.clone() });
            self.validate(&plan, rule)?;
        }
        Ok(())
    }

    fn validate(&self, plan: &Plan, maker: &str) -> Result<()> {
        match plan.flaw(self.output) {
            Some(flaw) => Err(Error::internal(format!("{maker} made an invalid plan: {flaw}"))),
            None => Ok(()),
        }
    }
}
