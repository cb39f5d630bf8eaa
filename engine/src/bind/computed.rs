//! Collects expressions over an input, so that the operator above it reads columns alone.

use std::hash::{DefaultHasher, Hash, Hasher};

use hashbrown::HashMap;

use crate::plan::{Column, Expr, Names, Plan, pass};

pub struct Computed {
    input: Plan,
    items: Vec<(Column, Expr)>,
    /// By fingerprint, positions in `items`.
    known: HashMap<u64, Vec<usize>>,
}

impl Computed {
    pub fn over(input: Plan) -> Self {
        Computed { input, items: Vec::new(), known: HashMap::new() }
    }

    /// The column that holds `expr`.
    pub fn column(&mut self, expr: Expr, name: &str, names: &mut Names) -> Column {
        if let Some(column) = expr.as_column().filter(|c| self.input.produced().contains(*c)) {
            return column;
        }
        let alike = self.known.entry(fingerprint(&expr)).or_default();
        if let Some(at) = alike.iter().find(|at| self.items[**at].1 == expr) {
            return self.items[*at].0;
        }
        let column = names.column(name, expr.ty());
        alike.push(self.items.len());
        self.items.push((column, expr));
        column
    }

    /// Lets the expressions to come use the columns collected so far.
    pub fn settle(&mut self) {
        self.input = self.input.extend(std::mem::take(&mut self.items));
        self.known.clear();
    }

    /// The input with the collected columns added.
    pub fn finish(self) -> Plan {
        self.input.extend(self.items)
    }

    /// Those columns alone, each collected or the input's own.
    pub fn project(self, columns: impl Iterator<Item = Column>) -> Plan {
        let mut items: HashMap<Column, Expr> = self.items.into_iter().collect();
        let item = |column| items.remove_entry(&column).unwrap_or_else(|| pass(column));
        self.input.project(columns.map(item).collect())
    }
}

/// The same for equal expressions.
fn fingerprint(expr: &Expr) -> u64 {
    let mut hasher = DefaultHasher::new();
    expr.contains(&mut |part| {
        (std::mem::discriminant(part), part.as_column(), part.as_value()).hash(&mut hasher);
        false
    });
    hasher.finish()
}
