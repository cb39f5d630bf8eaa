//! A form of query that only the engine has, such as an ASOF join, as a view beneath generated
//! queries. The oracle is given a view that says the same in standard SQL.

use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use itertools::Itertools;

use super::facts::{Facts, Wording};
use crate::check::oracle::Verdict;
use crate::check::tester::Tester;
use crate::check::{Check, Side, vote};
use crate::model::case::{Case, Column, Setup, Storage};
use crate::model::sql::{Grammar, Sql};

const HEAD: &str = "CREATE VIEW form AS";

pub(super) struct Reworded {
    facts: &'static Facts,
    wording: &'static Wording,
    standard: Sql,
    /// The last database, and the same with the engine's own view.
    last: Mutex<Option<[Arc<Setup>; 2]>>,
}

impl Reworded {
    pub fn new(facts: &'static Facts, wording: &'static Wording) -> Self {
        let standard = Sql::read(&format!("{HEAD} {}", wording.standard), Grammar::Ours);
        Self { facts, wording, standard, last: Mutex::default() }
    }

    /// A generated database of the tables `r`, `s` and `t`, with the view in the place of `t`.
    pub fn fitted(&self, setup: &Setup) -> Setup {
        let mut setup = Setup { statements: Vec::new(), ..setup.clone() };
        let others = setup.tables.pop().into_iter().flat_map(|table| table.columns).skip(2);
        let null = |Column { name, declared, .. }| format!(", CAST(NULL AS {declared}) AS {name}");
        let view = format!(
            "CREATE VIEW t AS SELECT form.a, form.b{} FROM form",
            others.map(null).join("")
        );
        setup.statements = vec![self.standard.clone(), Sql::read(&view, Grammar::Ours)];
        setup
    }
}

impl Check for Reworded {
    fn name(&self) -> String {
        format!("the engine's answer with {} with the oracle's without it", self.wording.name)
    }

    fn pose(&self, tester: &mut Tester, case: &Case) -> Result<Verdict> {
        let (setup, spec) = (&case.setup, tester.target.spec());
        if !setup.trees().any(|tree| Some(tree) == self.standard.tree()) {
            return Ok(Verdict::Inapplicable);
        }
        let mut last = self.last.lock().unwrap_or_else(PoisonError::into_inner);
        last.take_if(|[old, _]| !Arc::ptr_eq(old, setup));
        let [_, own] = last.get_or_insert_with(|| {
            let grammar = self.facts.grammar;
            let reworded = |sql: String| match sql.starts_with(HEAD) {
                true => format!("{HEAD} {}", self.wording.native.split_whitespace().join(" ")),
                false => spec.respell(&sql).into_owned(),
            };
            let statements = setup.sql(Storage::Memory).into_iter().map(reworded);
            let statements = statements.map(|sql| Sql::read(&sql, grammar)).collect();
            let settings = setup.settings.clone();
            [setup.clone(), Setup { statements, settings, grammar, ..Setup::default() }.into()]
        });
        let side = Side { setup: own.clone(), ..Side::on(case, spec.respell(case.query())) };
        Ok(super::judged_as(tester, case, side))
    }

    fn simpler(&self) -> Vec<Arc<dyn Check>> {
        vec![vote()]
    }

    fn traits(&self) -> Vec<String> {
        vec![self.wording.name.to_owned()]
    }
}
