//! Copies of a plan that can stand beside the original in one query.

use hashbrown::HashMap;

use super::*;

impl Plan {
    /// A copy whose own columns have new ids, and what `columns` are called in it.
    pub fn with_new_ids(&self, columns: &[Column], names: &mut Names) -> (Plan, Vec<Column>) {
        let mut renumbering = Renumbering { outer: self.outer(), new: HashMap::new(), names };
        let copy = renumbering.plan(self);
        let mut columns = columns.to_vec();
        renumbering.columns(&mut columns);
        (copy, columns)
    }
}

struct Renumbering<'a> {
    outer: &'a ColumnSet,
    new: HashMap<Column, Column>,
    names: &'a mut Names,
}

impl Renumbering<'_> {
    fn columns<'c>(&mut self, columns: impl IntoIterator<Item = &'c mut Column>) {
        for column in columns.into_iter().filter(|column| !self.outer.contains(**column)) {
            *column = *self.new.entry(*column).or_insert_with(|| self.names.copy(*column));
        }
    }

    fn plan(&mut self, plan: &Plan) -> Plan {
        plan.edited(|op| {
            op.for_each_input_mut(|input| *input = self.plan(input));
            op.for_each_expr_mut(|expr| self.expr(expr));
            self.operator(op);
        })
    }

    fn expr(&mut self, expr: &mut Expr) {
        expr.for_each_operand_mut(|operand| self.expr(operand));
        if let Expr::Column(column)
        | Expr::Let(column, ..)
        | Expr::Subquery(Subquery::Scalar(column), _) = expr
        {
            self.columns([column]);
        }
        if let Expr::Subquery(_, plan) = expr {
            *plan = self.plan(plan);
        }
    }

    fn calls<'c>(&mut self, calls: impl IntoIterator<Item = &'c mut AggregateCall>) {
        for call in calls {
            self.columns(call.order.iter_mut().map(|key| &mut key.column));
            self.columns(
                call.arguments.iter_mut().chain(&mut call.filter).chain([&mut call.output]),
            );
        }
    }

    fn operator(&mut self, op: &mut Op) {
        match op {
            Op::Filter { .. } | Op::With { .. } => {}
            Op::Scan(scan) => self.columns(scan.columns.iter_mut().map(|(_, column)| column)),
            Op::Shared { columns, .. } => {
                self.columns(columns.iter_mut().map(|(_, column)| column))
            }
            Op::Values { columns, .. } => self.columns(columns),
            Op::Project { items, .. } => self.columns(items.iter_mut().map(|(column, _)| column)),
            Op::Join(join) => self.join_kind(&mut join.kind),
            Op::Apply(apply) => {
                self.columns(&mut apply.guard);
                match &mut apply.kind {
                    ApplyKind::Join(kind) => self.join_kind(kind),
                    ApplyKind::Scalar { output, .. } => self.columns([output]),
                    ApplyKind::Domain => {}
                }
            }
            Op::Aggregate { keys, calls, .. } => {
                self.columns(keys);
                self.calls(calls);
            }
            Op::ScalarAggregate { calls, .. } => self.calls(calls),
            Op::GroupingSets(GroupingSets { keys, set, calls, .. }) => {
                self.columns(
                    keys.iter_mut().flat_map(|(input, output)| [input, output]).chain([set]),
                );
                self.calls(calls);
            }
            Op::Window { partition, order, calls, .. } => {
                self.columns(
                    partition.iter_mut().chain(order.iter_mut().map(|key| &mut key.column)),
                );
                for call in calls {
                    match call {
                        WindowCall::Ranking(_, output) => self.columns([output]),
                        WindowCall::Aggregate(call) => self.calls([call]),
                    }
                }
            }
            Op::Sort { order, .. } | Op::Limit { order, .. } => {
                self.columns(order.iter_mut().map(|key| &mut key.column))
            }
            Op::SetOperation { arms, columns, .. } => {
                self.columns(arms.iter_mut().flat_map(|(_, own)| own).chain(columns))
            }
        }
    }

    fn join_kind(&mut self, kind: &mut JoinKind) {
        if let JoinKind::Mark { mark, .. } = kind {
            self.columns([mark]);
        }
    }
}
