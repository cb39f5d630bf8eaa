//! Plans as text.

use std::fmt;

use itertools::Itertools;

use super::*;
use crate::types::{Type, Value};

/// Lines of text that print as a tree.
#[derive(Debug, Clone)]
pub struct Tree {
    pub label: String,
    pub children: Vec<Tree>,
}

impl Tree {
    pub fn new(label: impl Into<String>, children: Vec<Tree>) -> Tree {
        Tree { label: label.into(), children }
    }

    fn write(&self, indent: &mut String, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.label.replace('\n', "\\n"))?;
        for (at, child) in self.children.iter().enumerate() {
            let last = at + 1 == self.children.len();
            write!(f, "{indent}{}", if last { "+- " } else { ":- " })?;
            indent.push_str(if last { "   " } else { ":  " });
            child.write(indent, f)?;
            indent.truncate(indent.len() - 3);
        }
        Ok(())
    }
}

impl fmt::Display for Tree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(&mut String::new(), f)
    }
}

impl Names {
    pub fn show_plan(&self, plan: &Plan) -> Tree {
        let mut printer = Printer { names: self, outer: plan.outer(), subqueries: Vec::new() };
        let label = printer.operator(plan);
        let mut children = printer.subqueries;
        plan.for_each_input(|input| children.push(self.show_plan(input)));
        Tree { label, children }
    }

    pub fn show_column(&self, column: Column) -> String {
        self.show_id(column.id)
    }

    pub fn show_id(&self, id: u32) -> String {
        format!("{}#{id}", self.name(id))
    }

    pub fn show_columns(&self, columns: &[Column]) -> String {
        columns.iter().map(|column| self.show_column(*column)).join(", ")
    }

    pub fn show_expr(&self, expr: &Expr) -> String {
        Printer { names: self, outer: &ColumnSet::default(), subqueries: Vec::new() }.expr(expr)
    }

    pub fn show_join_kind(&self, kind: &JoinKind) -> String {
        Printer { names: self, outer: &ColumnSet::default(), subqueries: Vec::new() }
            .join_kind(kind)
    }

    pub fn show_call(&self, call: &AggregateCall) -> String {
        let function = format!("{:?}", call.function);
        let distinct = if call.distinct { "DISTINCT " } else { "" };
        let mut argument = call.arguments.iter().map(|column| self.show_column(*column)).join(", ");
        if argument.is_empty() {
            argument.push('*');
        } else if !call.order.is_empty() {
            argument += &format!(" ORDER BY {}", self.show_order(&call.order));
        }
        let filter = call
            .filter
            .map_or(String::new(), |column| format!(" FILTER {}", self.show_column(column)));
        format!("{function}({distinct}{argument}){filter} AS {}", self.show_column(call.output))
    }

    pub fn show_window_call(&self, call: &WindowCall) -> String {
        let function = match &call.function {
            WindowFunction::Own(OwnCall { function, arguments, ignore_nulls, output }) => {
                let (arguments, output) = (self.show_columns(arguments), self.show_column(*output));
                let nulls = if *ignore_nulls { " IGNORE NULLS" } else { "" };
                format!("{function:?}({arguments}){nulls} AS {output}")
            }
            WindowFunction::Aggregate(call) => self.show_call(call),
        };
        let Frame { start, end, exclude } = call.frame;
        let [start, end] = [start, end].map(|bound| match bound {
            Bound::Unbounded => "unbounded".into(),
            Bound::Rows(offset) => format!("{offset:+} rows"),
            Bound::Groups(offset) => format!("{offset:+} groups"),
            Bound::Value { limit, .. } => self.show_column(limit),
        });
        match exclude {
            _ if call.frame == Frame::default() => function,
            Exclude::NoOthers => format!("{function} over {start} to {end}"),
            _ => format!("{function} over {start} to {end} without {exclude:?}"),
        }
    }

    pub fn show_series(&self, Series { column, first, step, rows }: &Series) -> String {
        format!("Series [{}] from {first} by {step} rows={rows}", self.show_column(*column))
    }

    pub fn show_order(&self, order: &[SortKey]) -> String {
        let key = |key: &SortKey| {
            let nulls = key
                .stated_nulls_first
                .map_or("", |first| if first { " NULLS FIRST" } else { " NULLS LAST" });
            format!(
                "{}{}{nulls}",
                self.show_column(key.column),
                if key.descending { " DESC" } else { "" }
            )
        };
        order.iter().map(key).join(", ")
    }
}

/// Prints one operator, and collects the subqueries that go beneath its line.
struct Printer<'a> {
    names: &'a Names,
    outer: &'a ColumnSet,
    subqueries: Vec<Tree>,
}

/// ` name [items]`, or nothing if there are none.
fn listed(name: &str, items: String) -> String {
    if items.is_empty() { items } else { format!(" {name} [{items}]") }
}

impl Printer<'_> {
    fn operator(&mut self, plan: &Plan) -> String {
        let names = self.names;
        let calls =
            |calls: &[AggregateCall]| calls.iter().map(|call| names.show_call(call)).join(", ");
        let output = || names.show_columns(plan.columns());
        match plan.op() {
            Op::Scan(scan) => format!("Scan {} [{}]{}", scan.table.name, output(), scan.footers),
            Op::Values { rows, .. } => format!("Values [{}] rows={}", output(), rows.len()),
            Op::Filter { conditions, .. } => format!("Filter {}", self.conditions(conditions)),
            Op::Project { items, .. } => format!(
                "Project [{}]",
                items.iter().map(|(column, expr)| self.item(*column, expr)).join(", ")
            ),
            Op::Join(join) => format!(
                "Join {}{}",
                self.join_kind(&join.kind),
                listed("on", self.conditions(&join.on))
            ),
            Op::Apply(apply) => {
                let kind = match &apply.kind {
                    ApplyKind::Join(kind) => self.join_kind(kind),
                    ApplyKind::Domain => "Domain".into(),
                    ApplyKind::Scalar { output, value, unmatched } => {
                        format!(
                            "Scalar [{}] unmatched [{}]",
                            self.item(*output, value),
                            self.expr(unmatched)
                        )
                    }
                };
                let guard = listed("when", names.show_columns(apply.guard.as_slice()));
                format!("Apply {kind}{}{guard}", listed("on", self.conditions(&apply.on)))
            }
            Op::Aggregate { calls, .. } if calls.is_empty() => format!("Distinct [{}]", output()),
            Op::Aggregate { keys, calls: list, .. } => {
                format!("Aggregate [{}] by [{}]", calls(list), names.show_columns(keys))
            }
            Op::ScalarAggregate { calls: list, .. } => format!("ScalarAggregate [{}]", calls(list)),
            Op::GroupingSets(grouping) => {
                let keys = grouping
                    .keys
                    .iter()
                    .map(|(input, output)| self.item(*output, &(*input).into()))
                    .join(", ");
                let (list, sets, set) =
                    (calls(&grouping.calls), &grouping.sets, names.show_column(grouping.set));
                format!("GroupingSets [{list}] by [{keys}] in {sets:?} AS {set}")
            }
            Op::Window { partition, order, calls, .. } => {
                let calls = calls.iter().map(|call| names.show_window_call(call)).join(", ");
                format!(
                    "Window [{calls}]{}{}",
                    listed("partition", names.show_columns(partition)),
                    listed("order", names.show_order(order))
                )
            }
            Op::Sort { order, .. } => format!("Sort [{}]", names.show_order(order)),
            Op::Limit { order, offset, count, .. } => {
                let count = count.map_or("ALL".into(), |count| count.to_string());
                let offset = if *offset > 0 { format!(" offset {offset}") } else { String::new() };
                format!("Limit {count}{offset}{}", listed("order", names.show_order(order)))
            }
            Op::SetOperation { op, all, arms, .. } => {
                let arms = arms
                    .iter()
                    .map(|(_, columns)| format!("[{}]", names.show_columns(columns)))
                    .join(", ");
                format!("{op:?}{} [{}] of {arms}", if *all { "All" } else { "" }, output())
            }
            Op::Unnest { arrays, position, .. } => {
                let mut items =
                    arrays.iter().map(|(array, element)| self.item(*element, &(*array).into()));
                format!("Unnest [{}] at {}", items.join(", "), names.show_column(*position))
            }
            Op::Series(series) => names.show_series(series),
            Op::Recursive(Recursive { id, all, start, step, .. }) => {
                let (start, step) = (names.show_columns(&start.1), names.show_columns(&step.1));
                let (name, all) = (names.show_id(*id), if *all { "All" } else { "" });
                format!("RecursiveUnion{all} {name} [{}] of [{start}], [{step}]", output())
            }
            Op::LastStep { id, .. } => format!("LastStep {} [{}]", names.show_id(*id), output()),
            Op::With { id, .. } => format!("With {}", names.show_id(*id)),
            Op::Shared { id, columns, .. } => {
                let columns = columns
                    .iter()
                    .map(|(source, own)| self.item(*own, &(*source).into()))
                    .join(", ");
                format!("Shared {} [{columns}]", names.show_id(*id))
            }
        }
    }

    fn join_kind(&mut self, kind: &JoinKind) -> String {
        match kind {
            JoinKind::Mark { mark, test } => {
                let test = test.as_ref().map_or(String::new(), |test| self.expr(test));
                format!("Mark {}{}", self.names.show_column(*mark), listed("any", test))
            }
            plain => format!("{plain:?}"),
        }
    }

    fn item(&mut self, column: Column, expr: &Expr) -> String {
        match self.names.show_column(column) {
            name if expr.as_column() == Some(column) => name,
            name => format!("{} AS {name}", self.expr(expr)),
        }
    }

    fn conditions(&mut self, conditions: &[Expr]) -> String {
        let show = |condition: &Expr| {
            if matches!(condition, Expr::Or(_)) {
                self.operand(condition)
            } else {
                self.expr(condition)
            }
        };
        conditions.iter().map(show).join(" AND ")
    }

    fn list(&mut self, exprs: &[Expr]) -> String {
        exprs.iter().map(|expr| self.expr(expr)).join(", ")
    }

    /// An expression inside another, in parentheses if it needs them.
    fn operand(&mut self, expr: &Expr) -> String {
        match expr {
            Expr::Column(_)
            | Expr::Literal(_)
            | Expr::Case(..)
            | Expr::Coalesce(_)
            | Expr::Cast(..)
            | Expr::Call(..)
            | Expr::Held(..)
            | Expr::Subquery(..) => self.expr(expr),
            _ => format!("({})", self.expr(expr)),
        }
    }

    fn expr(&mut self, expr: &Expr) -> String {
        match expr {
            Expr::Column(column) if self.outer.contains(*column) => {
                format!("outer({})", self.names.show_column(*column))
            }
            Expr::Column(column) => self.names.show_column(*column),
            Expr::Literal(literal) => constant(&literal.value),
            Expr::Compare(op, left, right) => {
                format!("{} {} {}", self.operand(left), op.symbol(), self.operand(right))
            }
            Expr::Arithmetic(op, left, right, _) => {
                format!("{} {} {}", self.operand(left), op.symbol(), self.operand(right))
            }
            Expr::And(operands) => {
                operands.iter().map(|operand| self.operand(operand)).join(" AND ")
            }
            Expr::Or(operands) => operands.iter().map(|operand| self.operand(operand)).join(" OR "),
            Expr::Not(operand) => match &**operand {
                Expr::IsNull(tested) => format!("{} IS NOT NULL", self.operand(tested)),
                _ => format!("NOT {}", self.operand(operand)),
            },
            Expr::IsNull(tested) => format!("{} IS NULL", self.operand(tested)),
            Expr::Case(branches, otherwise) => {
                let branches = branches
                    .iter()
                    .map(|(when, then)| {
                        format!("WHEN {} THEN {}", self.expr(when), self.expr(then))
                    })
                    .join(" ");
                format!("CASE {branches} ELSE {} END", self.expr(otherwise))
            }
            Expr::Coalesce(operands) => format!("coalesce({})", self.list(operands)),
            Expr::InList(tested, list) => {
                format!("{} IN ({})", self.operand(tested), self.list(list))
            }
            Expr::Cast(operand, ty) => format!("CAST({} AS {ty})", self.expr(operand)),
            Expr::Held(operand, _) => self.operand(operand),
            Expr::Call(function, args, _) => {
                format!("{function:?}({})", self.list(args))
            }
            Expr::Let(column, value, body) => {
                format!("LET {} IN {}", self.item(*column, value), self.expr(body))
            }
            Expr::Subquery(kind, plan) => {
                let number = self.subqueries.len() + 1;
                self.subqueries.push(Tree::new(
                    format!("Subquery ${number}"),
                    vec![self.names.show_plan(plan)],
                ));
                match kind {
                    Subquery::Scalar(column) => {
                        format!("scalar({} of ${number})", self.names.show_column(*column))
                    }
                    Subquery::Exists => format!("exists(${number})"),
                    Subquery::Any(test) => format!("any({} over ${number})", self.expr(test)),
                }
            }
        }
    }
}

fn constant(value: &Value) -> String {
    match value.ty() {
        Type::Text => format!("'{}'", value.to_string().replace('\'', "''")),
        ty if ty.is_numeric() || matches!(ty, Type::Null | Type::Boolean) => value.to_string(),
        ty => format!("{ty} '{value}'"),
    }
}
