//! Rows that are computed once, when first read, and read any number of times.

use std::sync::Arc;

use super::sieve::{Sieves, sifted};
use super::stream::{Rows, held};
use super::{Node, Operator, Run, drain, list, position};
use crate::error::Result;
use crate::plan::{Column, Names, Tree};

pub struct Definition {
    pub id: u32,
    /// Where a [`Run`] keeps the rows.
    pub slot: usize,
    pub node: Node,
}

impl Definition {
    fn name(&self, names: &Names) -> String {
        format!("{}#{}", names.name(self.id), self.id)
    }
}

pub fn with(definition: Arc<Definition>, body: Node) -> Node {
    Node::new(body.columns.clone(), With { definition, body })
}

pub fn reader(definition: Arc<Definition>, columns: &[(Column, Column)]) -> Result<Node> {
    let positions = columns.iter().map(|(theirs, _)| position(&definition.node.columns, *theirs));
    let positions = positions.collect::<Result<_>>()?;
    let columns: Vec<Column> = columns.iter().map(|(_, own)| *own).collect();
    Ok(Node::new(columns.clone(), Reader { definition, positions, columns }))
}

struct With {
    definition: Arc<Definition>,
    body: Node,
}

impl Operator for With {
    fn open<'a>(&'a self, run: &'a Run, sieves: &Sieves) -> Result<Rows<'a>> {
        self.body.open_sieved(run, sieves)
    }

    fn tree(&self, names: &Names) -> Tree {
        let children = vec![self.definition.node.tree(names), self.body.tree(names)];
        Tree { label: format!("Materialize {}", self.definition.name(names)), children }
    }
}

struct Reader {
    definition: Arc<Definition>,
    positions: Vec<usize>,
    columns: Vec<Column>,
}

impl Operator for Reader {
    fn open<'a>(&'a self, run: &'a Run, sieves: &Sieves) -> Result<Rows<'a>> {
        let compute = || drain::collect(&*self.definition.node.open(run)?, run);
        let rows = run.shared[self.definition.slot].get_or_init(compute);
        let batches = &rows.as_ref().map_err(Clone::clone)?.batches;
        let rows = held(batches.iter().map(|batch| batch.pick(&self.positions)));
        Ok(sifted(rows, &self.columns, sieves))
    }

    fn tree(&self, names: &Names) -> Tree {
        let columns = list(&self.columns, |column| names.show_column(*column));
        let label = format!("SharedScan {} {columns}", self.definition.name(names));
        Tree { label, children: Vec::new() }
    }
}
