//! Has the engine work out a query step by step, with each CTE and subquery stored in a table.

use std::collections::HashSet;

use anyhow::Result;
use itertools::Itertools;
use sqlparser::ast::helpers::attached_token::AttachedToken;
use sqlparser::ast::{Cte, Query, Statement, With};

use super::given::{Given, Inputs};
use crate::check::oracle::Oracle;
use crate::check::target::Target;
use crate::engines::Answer;
use crate::model::case::Case;
use crate::model::change::as_query;
use crate::model::sql::Grammar;
use crate::model::syntax::last_part;
use crate::shrink::names_in;
use crate::shrink::walk::{self, walk};

const MOST_STEPS: usize = 200;

/// A CTE, a subquery, a view or the main query.
pub(super) struct Step {
    pub name: String,
    /// As it is written, with the CTEs that it reads.
    pub case: Case,
    /// The engine's answer on the stored rows of earlier steps, unless it is too long.
    pub answer: Option<Answer>,
    /// The step for the oracle, on those rows.
    pub given: Result<Given, String>,
}

struct Stepper<'a> {
    inputs: Inputs<'a>,
    case: &'a Case,
    steps: Vec<Step>,
    stored: usize,
    views: HashSet<String>,
}

/// A query that the walk is within.
struct Frame {
    written: Query,
    /// Its CTEs that the walk has passed, as they are now.
    ctes: Vec<Cte>,
}

/// The steps in the order in which they feed each other. The main query is the last, and is missing
/// only if the query has no tree. It has no answer if the engine refuses it on stored rows.
pub(super) fn of(target: &mut Target, case: &Case, oracle: &mut Oracle) -> Result<Vec<Step>> {
    // Our parser takes a few standard forms that sqlparser lacks.
    let tree = case.tree().cloned().or_else(|| as_query(Grammar::Ours.parse(case.query())?));
    let Some(query) = &tree else { return Ok(Vec::new()) };
    let inputs = Inputs::new(target, oracle, case);
    let mut stepper = Stepper { inputs, case, steps: Vec::new(), stored: 0, views: HashSet::new() };
    stepper.whole("the main query".to_owned(), query)?;
    for number in 0..stepper.stored {
        _ = stepper.inputs.run(&format!("DROP TABLE {}", table(number)))?;
    }
    Ok(stepper.steps)
}

fn table(number: usize) -> String {
    format!("recount_step_{}", number + 1)
}

impl Stepper<'_> {
    fn whole(&mut self, name: String, written: &Query) -> Result<()> {
        let mut query = written.clone();
        let names = names_in(&mut query);
        for statement in self.case.setup.trees() {
            if let Statement::CreateView(view) = statement
                && let Some(own) = last_part(&view.name)
                && names.contains(&own.value.to_lowercase())
                && self.views.insert(view.name.to_string())
            {
                self.whole(format!("the view {own}"), &view.query)?;
            }
        }
        let (mut around, mut outcome) = (Vec::new(), Ok(()));
        walk(&mut query, |step| match step {
            walk::Step::Query(part) => {
                around.push(Frame { written: part.clone(), ctes: Vec::new() })
            }
            walk::Step::AfterQuery(part) => {
                let Some(own) = around.pop().filter(|_| !around.is_empty()) else { return };
                if outcome.is_ok() && self.steps.len() < MOST_STEPS {
                    outcome = self.store(part, own.written, &around);
                }
                if let Some(parent) = around.last_mut()
                    && let Some(cte) = parent.next_cte()
                {
                    parent.ctes.push(Cte { query: part.clone().into(), ..cte.clone() });
                }
            }
            _ => {}
        });
        outcome?;
        let answer = self.inputs.run(&query.to_string())?;
        self.add(name, written, query, answer)
    }

    /// A correlated part cannot be stored, and the engine says so by refusing it.
    fn store(&mut self, part: &mut Query, written: Query, around: &[Frame]) -> Result<()> {
        let cte = around.last().and_then(Frame::next_cte);
        let now = alone(part.clone(), around, |frame| &frame.ctes);
        let written = alone(written, around, |frame| &frame.all_ctes()[..frame.ctes.len()]);
        let (Some(now), Some(written), table) = (now, written, table(self.stored)) else {
            return Ok(());
        };
        if self.inputs.run(&format!("CREATE TABLE {table} AS {now}"))?.is_none() {
            return Ok(());
        }
        self.stored += 1;
        *part = reading(&table);
        let name = match cte {
            Some(cte) => format!("the CTE `{}`", cte.alias.name.value),
            None => format!(
                "the subquery ({})",
                console::truncate_str(&written.body.to_string(), 40, "…")
            ),
        };
        let answer = self.inputs.rows_of(&table)?;
        self.add(name, &written, now, answer)
    }

    fn add(
        &mut self,
        name: String,
        written: &Query,
        now: Query,
        answer: Option<Answer>,
    ) -> Result<()> {
        let case = Case::new(self.case.setup.clone(), written.to_string())?;
        let given = self.inputs.given(now)?;
        self.steps.push(Step { name, case, answer, given });
        Ok(())
    }
}

impl Frame {
    fn all_ctes(&self) -> &[Cte] {
        self.written.with.as_ref().map_or(&[], |with| &with.cte_tables)
    }

    /// The CTE that the walk is within, since those come first.
    fn next_cte(&self) -> Option<&Cte> {
        self.all_ctes().get(self.ctes.len())
    }

    fn is_recursive(&self) -> bool {
        self.written.with.as_ref().is_some_and(|with| with.recursive)
    }
}

/// A part with those of the CTEs around it that it reads. `None` if it reads one that is not done.
fn alone(mut part: Query, around: &[Frame], done: impl Fn(&Frame) -> &[Cte]) -> Option<Query> {
    let mut names = names_in(&mut part);
    let is_read =
        |names: &HashSet<String>, cte: &Cte| names.contains(&cte.alias.name.value.to_lowercase());
    let mut ctes = Vec::new();
    for (depth, frame) in around.iter().rev().enumerate() {
        let pending = frame.all_ctes()[frame.ctes.len()..].iter().filter(|_| frame.is_recursive());
        match pending.positions(|cte| is_read(&names, cte)).collect_vec()[..] {
            [] => {}
            [0] if depth == 0 => {
                let own = frame.next_cte()?;
                let query = std::mem::replace(&mut part, reading(&own.alias.name.to_string()));
                ctes.push(Cte { query: query.into(), ..own.clone() });
            }
            _ => return None,
        }
        for cte in done(frame).iter().rev() {
            if is_read(&names, cte) {
                names.extend(names_in(&mut cte.query.clone()));
                ctes.push(cte.clone());
            }
        }
    }
    if !ctes.is_empty() {
        let with_token = AttachedToken::empty();
        let with =
            part.with.get_or_insert(With { with_token, recursive: false, cte_tables: vec![] });
        with.recursive |= around.iter().any(Frame::is_recursive);
        with.cte_tables.splice(..0, ctes.into_iter().rev());
    }
    Some(part)
}

fn reading(table: &str) -> Query {
    let tree = Grammar::Generic.parse(&format!("SELECT * FROM {table}"));
    tree.and_then(as_query).expect("a name can stand after FROM")
}
