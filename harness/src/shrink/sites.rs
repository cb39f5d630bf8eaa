//! Applies the steps for one node of a syntax tree to the whole tree.

use std::ops::ControlFlow;

use sqlparser::ast::{Expr, Query, Select, VisitMut, VisitorMut};

use super::{expr, query, select};

/// The trees that result from each step on the node with this number, counting from the root
/// down. `None` if there is no such node.
pub(super) fn edits<T: VisitMut + Clone>(tree: &T, site: usize) -> Option<Vec<T>> {
    let mut editor = Editor { skip: site, steps: None };
    let mut edited = Vec::new();
    loop {
        let mut copy = tree.clone();
        editor.skip = site;
        match copy.visit(&mut editor).break_value()? {
            Outcome::Edited => edited.push(copy),
            Outcome::Exhausted => return Some(edited),
        }
    }
}

/// Replaces one node by the next of its simpler forms.
struct Editor {
    skip: usize,
    /// The forms still to try, last first. Found on the first visit.
    steps: Option<Steps>,
}

#[derive(Default)]
struct Steps {
    queries: Vec<Query>,
    selects: Vec<Select>,
    exprs: Vec<Expr>,
}

enum Outcome {
    Edited,
    Exhausted,
}

impl Editor {
    fn visit<N>(
        &mut self,
        node: &mut N,
        simpler: fn(&N) -> Vec<N>,
        slot: fn(&mut Steps) -> &mut Vec<N>,
    ) -> ControlFlow<Outcome> {
        if self.skip > 0 {
            self.skip -= 1;
            return ControlFlow::Continue(());
        }
        let steps = self.steps.get_or_insert_with(|| {
            let mut steps = Steps::default();
            slot(&mut steps).extend(simpler(node).into_iter().rev());
            steps
        });
        let Some(form) = slot(steps).pop() else { return ControlFlow::Break(Outcome::Exhausted) };
        *node = form;
        ControlFlow::Break(Outcome::Edited)
    }
}

impl VisitorMut for Editor {
    type Break = Outcome;

    fn pre_visit_query(&mut self, node: &mut Query) -> ControlFlow<Outcome> {
        self.visit(node, query::simpler, |steps| &mut steps.queries)
    }

    fn pre_visit_select(&mut self, node: &mut Select) -> ControlFlow<Outcome> {
        self.visit(node, select::simpler, |steps| &mut steps.selects)
    }

    fn pre_visit_expr(&mut self, node: &mut Expr) -> ControlFlow<Outcome> {
        self.visit(node, expr::simpler, |steps| &mut steps.exprs)
    }
}

/// Collects edited copies of a node.
pub(super) struct Forms<'n, N> {
    node: &'n N,
    pub all: Vec<N>,
}

impl<'n, N: Clone + PartialEq> Forms<'n, N> {
    pub fn of(node: &'n N) -> Self {
        Self { node, all: Vec::new() }
    }

    /// Adds an edited copy, unless the edit changes nothing.
    pub fn add(&mut self, edit: impl FnOnce(&mut N)) {
        let mut copy = self.node.clone();
        edit(&mut copy);
        if copy != *self.node {
            self.all.push(copy);
        }
    }

    /// Adds a copy without each element of a list, so long as `least` elements are left.
    pub fn drop_each<E>(&mut self, least: usize, list: impl Fn(&mut N) -> Option<&mut Vec<E>>) {
        let length = list(&mut self.node.clone()).map_or(0, |list| list.len());
        if length > least {
            for range in super::data::chunks(length).filter(|range| length - range.len() >= least) {
                self.add(|node| drop(list(node).map(|list| list.drain(range))));
            }
        }
    }
}
