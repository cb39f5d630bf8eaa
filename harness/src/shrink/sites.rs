//! Applies the steps for one node of a syntax tree to the whole tree.

use std::fmt::Display;
use std::ops::ControlFlow;
use std::vec::IntoIter;

use sqlparser::ast::VisitMut;

use super::walk::{Step, walk_until};
use super::{expr, query, select};

/// A long list is cut only coarsely, since each cut is a copy. It is cut again once it is shorter.
const MOST_ELEMENTS_COPIED: usize = 20_000;

/// The trees that result from each step on the node with this number, counting from the root
/// down. `None` if there is no such node.
pub(super) fn edits<T: VisitMut + Clone>(tree: &T, site: usize) -> Option<Vec<T>> {
    let (mut queries, mut selects, mut exprs) = Default::default();
    let mut edited = Vec::new();
    let mut copy = tree.clone();
    loop {
        let (mut sites, mut replaced) = (0, false);
        let reached = walk_until(&mut copy, |step| {
            sites += usize::from(matches!(step, Step::Query(_) | Step::Select(_) | Step::Expr(_)));
            replaced = match step {
                Step::Query(node) if sites > site => next_form(node, &mut queries, query::simpler),
                Step::Select(node) if sites > site => {
                    next_form(node, &mut selects, select::simpler)
                }
                Step::Expr(node) if sites > site => next_form(node, &mut exprs, expr::simpler),
                _ => return ControlFlow::Continue(()),
            };
            ControlFlow::Break(())
        });
        if !replaced {
            return reached.is_break().then_some(edited);
        }
        edited.push(std::mem::replace(&mut copy, tree.clone()));
    }
}

/// Replaces a node by the next of its simpler forms, which are found on the first call.
fn next_form<N>(node: &mut N, forms: &mut Option<IntoIter<N>>, simpler: fn(&N) -> Vec<N>) -> bool {
    let form = forms.get_or_insert_with(|| simpler(node).into_iter()).next();
    form.map(|form| *node = form).is_some()
}

/// Collects edited copies of a node.
pub(super) struct Forms<'n, N> {
    node: &'n N,
    text: String,
    pub all: Vec<N>,
}

impl<'n, N: Clone + Display> Forms<'n, N> {
    pub fn of(node: &'n N) -> Self {
        Self { node, text: node.to_string(), all: Vec::new() }
    }

    /// Adds an edited copy, unless the edit changes nothing.
    pub fn add(&mut self, edit: impl FnOnce(&mut N)) {
        let mut copy = self.node.clone();
        edit(&mut copy);
        // Comparing the trees would have the compiler copy sqlparser's code once more.
        if copy.to_string() != self.text {
            self.all.push(copy);
        }
    }

    /// Adds a copy without each element of a list, so long as `least` elements are left.
    pub fn drop_each<E>(&mut self, least: usize, list: impl Fn(&mut N) -> Option<&mut Vec<E>>) {
        let length = list(&mut self.node.clone()).map_or(0, |list| list.len());
        if length > least {
            let cuts = super::data::chunks(length).filter(|range| length - range.len() >= least);
            for range in cuts.take((MOST_ELEMENTS_COPIED / length).max(2)) {
                self.add(|node| drop(list(node).map(|list| list.drain(range))));
            }
        }
    }
}
