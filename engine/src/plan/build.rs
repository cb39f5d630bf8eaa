//! Short ways to put one operator on another.

use super::*;

impl Plan {
    /// One row of no columns.
    pub fn one_row() -> Plan {
        Plan::new(Op::Values { columns: Vec::new(), rows: Arc::new([Vec::new()]) })
    }

    /// No rows of those columns.
    pub fn no_rows(columns: &[Column]) -> Plan {
        Plan::new(Op::Values { columns: columns.to_vec(), rows: Arc::new([]) })
    }

    /// A filter, or the plan itself if there are no conditions.
    pub fn filter(&self, conditions: Vec<Expr>) -> Plan {
        if conditions.is_empty() {
            return self.clone();
        }
        Plan::new(Op::Filter { input: self.clone(), conditions })
    }

    pub fn project(&self, items: Vec<(Column, Expr)>) -> Plan {
        Plan::new(Op::Project { input: self.clone(), items })
    }

    /// Those columns alone.
    pub fn keep(&self, columns: impl IntoIterator<Item = Column>) -> Plan {
        self.project(columns.into_iter().map(pass).collect())
    }

    /// All the plan's columns and some more.
    pub fn extend(&self, items: Vec<(Column, Expr)>) -> Plan {
        if items.is_empty() {
            return self.clone();
        }
        self.project(self.columns().iter().copied().map(pass).chain(items).collect())
    }

    pub fn join(&self, kind: JoinKind, right: &Plan, on: Vec<Expr>) -> Plan {
        Plan::new(Op::Join(Join { kind, left: self.clone(), right: right.clone(), on }))
    }

    pub fn apply(&self, kind: ApplyKind, right: &Plan, on: Vec<Expr>) -> Plan {
        let (left, right) = (self.clone(), right.clone());
        Plan::new(Op::Apply(Apply { kind, left, right, on, guard: None }))
    }

    pub fn aggregate(&self, keys: Vec<Column>, calls: Vec<AggregateCall>) -> Plan {
        Plan::new(Op::Aggregate { input: self.clone(), keys, calls })
    }

    /// The distinct values of those columns.
    pub fn distinct(&self, keys: Vec<Column>) -> Plan {
        self.aggregate(keys, Vec::new())
    }
}

/// The projection item that passes a column through.
pub fn pass(column: Column) -> (Column, Expr) {
    (column, Expr::Column(column))
}
