//! Copies of a plan that can stand beside the original in one query.

use std::mem::discriminant;

use hashbrown::HashMap;

use super::*;

impl Plan {
    /// A copy whose own columns have new ids, and what `columns` are called in it.
    pub fn with_new_ids(&self, columns: &[Column], names: &mut Names) -> (Plan, Vec<Column>) {
        let copy = &mut |column| names.copy(column);
        let mut renumbering = Renumbering { outer: self.outer(), new: HashMap::new(), copy };
        let copy = renumbering.plan(self);
        let mut columns = columns.to_vec();
        renumbering.columns(&mut columns);
        (copy, columns)
    }
}

impl Expr {
    /// A copy whose columns, but for those `kept`, have new ids.
    pub fn with_new_ids(&self, kept: &ColumnSet, names: &mut Names) -> Expr {
        let mut copy = self.clone();
        Renumbering { outer: kept, new: HashMap::new(), copy: &mut |it| names.copy(it) }
            .expr(&mut copy);
        copy
    }

    /// Whether the two differ in nothing but the ids of the columns that they define themselves.
    pub fn is_same_as(&self, other: &Expr) -> bool {
        let defines = |expr: &Expr| {
            expr.contains(&mut |part| matches!(part, Expr::Subquery(..) | Expr::Let(..)))
        };
        if self == other || discriminant(self) != discriminant(other) || !defines(self) {
            return self == other;
        }
        let [a, b] = [self, other].map(|expr| {
            let (mut copy, mut ids) = (expr.clone(), (0..=u32::MAX).rev());
            let next = &mut |it: Column| Column { id: ids.next().unwrap_or(0), ..it };
            Renumbering { outer: &expr.columns(), new: HashMap::new(), copy: next }.expr(&mut copy);
            Plan::one_row().filter(vec![copy])
        });
        let hole = Plan::one_row();
        let shallow = |whole: &Plan| {
            let mut operators = Vec::new();
            whole.for_each_operator(|part| {
                operators.push(part.with_children(std::iter::repeat(hole.clone())).op().clone())
            });
            operators
        };
        shallow(&a) == shallow(&b)
    }
}

struct Renumbering<'a> {
    outer: &'a ColumnSet,
    new: HashMap<Column, Column>,
    copy: &'a mut dyn FnMut(Column) -> Column,
}

impl Renumbering<'_> {
    fn columns<'c>(&mut self, columns: impl IntoIterator<Item = &'c mut Column>) {
        for column in columns.into_iter().filter(|column| !self.outer.contains(**column)) {
            *column = *self.new.entry(*column).or_insert_with(|| (self.copy)(*column));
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
            Op::Values { columns, .. } | Op::LastStep { columns, .. } => self.columns(columns),
            Op::Unnest { arrays, position, .. } => self.columns(
                arrays.iter_mut().flat_map(|(array, element)| [array, element]).chain([position]),
            ),
            Op::Series(series) => self.columns([&mut series.column]),
            Op::Recursive(Recursive { start, step, columns, .. }) => {
                self.columns(start.1.iter_mut().chain(&mut step.1).chain(columns))
            }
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
                    self.columns(call.frame.operands_mut());
                    match &mut call.function {
                        WindowFunction::Own(call) => {
                            self.columns(call.arguments.iter_mut().chain([&mut call.output]))
                        }
                        WindowFunction::Aggregate(call) => self.calls([call]),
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
