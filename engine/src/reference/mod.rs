//! The reference interpreter: the definition of our SQL.
//!
//! It runs any logical plan row by row with nested loops, and uses no rewrite, no Arrow kernel
//! and no statistic. As it goes it notes each [`Doubt`]: a reason why another engine may rightly
//! answer otherwise.
//!
//! Where a table has more than [`FEW_ROWS`] it takes four shortcuts, each in a file of its own:
//! [`narrow`], [`index`], [`memo`] and [`blocks`]. A small case is judged without them.

mod aggregate;
mod arithmetic;
mod blocks;
mod expr;
mod index;
mod inherited;
mod join;
mod memo;
mod narrow;
mod order;
mod recursion;
mod sets;
mod window;

use std::cell::OnceCell;
use std::rc::Rc;

use crate::catalog::Source;
use crate::doubt::{Doubt, Doubts};
use crate::error::{Error, Result};
use crate::limits::{self, REFERENCE_STEPS, REFERENCE_VALUES};
use crate::plan::{Analyzed, Column, ColumnSet, Demand, Expr, Op, Plan, Scan, Series};
use crate::types::Value;

const FEW_ROWS: u64 = 100;

/// Values in the order of their plan's columns.
type Row = Vec<Value>;
type Rows = Rc<Vec<Row>>;

/// What the reference interpreter makes of a query.
#[derive(Debug, Clone)]
pub struct Interpretation {
    pub rows: Result<Vec<Vec<Value>>>,
    /// Whether the query's own ORDER BY allows the rows in this order alone.
    pub ordered: bool,
    pub doubts: Doubts,
}

/// Runs a query as it was bound, within that budget.
pub fn interpret_query(query: &Analyzed, budget: u64) -> Interpretation {
    let result =
        interpret(&query.plan, &query.columns, query.names.count(), budget, query.doubts.clone());
    Interpretation { ordered: result.ordered && query.is_ordered, ..result }
}

/// Runs a plan whose column ids go up to `last_id`, and gives its `output` columns. It looks at no
/// more than `budget` rows, and no join gives more than `budget` values. It adds to the binder's
/// `doubts`.
pub fn interpret(
    plan: &Plan,
    output: &[Column],
    last_id: usize,
    budget: u64,
    mut doubts: Doubts,
) -> Interpretation {
    let used = inherited::note_plan(plan, output, &mut doubts);
    let takes_shortcuts = largest_table(plan) > FEW_ROWS;
    let narrowed =
        takes_shortcuts.then(|| narrow::narrowed(plan, &order::heeded_columns(plan, output)));
    let plan = narrowed.as_ref().unwrap_or(plan);
    let mut interpreter = Interpreter {
        current: vec![Value::Null; last_id + 1],
        scanned: Vec::new(),
        shared: Vec::new(),
        last_steps: Vec::new(),
        passing: Vec::new(),
        takes_shortcuts,
        memo: memo::Memo::default(),
        indexes: index::Indexes::default(),
        query: (plan, output),
        heeded: OnceCell::new(),
        steps: 0,
        budget: budget.min(REFERENCE_STEPS),
        doubts,
        used,
        demand: Demand::of(plan, output),
        final_order: order::final_order(plan),
        ordered: false,
    };
    let rows = interpreter.select(plan, output);
    rows.iter().flatten().flatten().for_each(|value| interpreter.doubts.shows(value));
    Interpretation { rows, ordered: interpreter.ordered, doubts: interpreter.doubts }
}

/// The rows of the largest table or series that the plan reads.
pub fn largest_table(plan: &Plan) -> u64 {
    let mut most = 0;
    plan.for_each_operator(|part| match part.op() {
        Op::Scan(scan) => most = scan.rows().max(most),
        Op::Series(Series { rows, .. }) => most = most.max(*rows as u64),
        _ => {}
    });
    most
}

struct Interpreter<'a> {
    /// By id, each column's value in the row at hand, for this query and those around it.
    current: Vec<Value>,
    /// The tables read so far, which a subquery would otherwise decode for every outer row.
    scanned: Vec<(&'a Plan, Rows)>,
    /// The definition of each enclosing [`Op::With`], and what it gave.
    shared: Vec<(u32, &'a Plan, Result<Rows>)>,
    /// The latest rows of each enclosing [`Op::Recursive`].
    last_steps: Vec<(u32, Rows)>,
    /// The ids of those of the two whose rows may be others the next time.
    passing: Vec<u32>,
    takes_shortcuts: bool,
    memo: memo::Memo,
    indexes: index::Indexes<'a>,
    /// The whole plan with its result's columns, and all the columns that bear on that result.
    query: (&'a Plan, &'a [Column]),
    heeded: OnceCell<ColumnSet>,
    steps: u64,
    budget: u64,
    doubts: Doubts,
    /// The columns that some operator reads.
    used: ColumnSet,
    demand: Demand<'a>,
    /// The operator that orders the result, and whether it left no choice.
    final_order: Option<&'a Plan>,
    ordered: bool,
}

impl<'a> Interpreter<'a> {
    fn rows(&mut self, plan: &'a Plan) -> Result<Rows> {
        self.rows_for(plan, &[])
    }

    /// An inner join may leave out rows that the `filter` above it would drop.
    fn compute(&mut self, plan: &'a Plan, filter: &'a [Expr]) -> Result<Rows> {
        let rows = match plan.op() {
            Op::Scan(scan) => return self.scan(plan, scan),
            Op::Values { rows, .. } => rows.to_vec(),
            Op::Series(series) => {
                check_size(series.rows, 1)?;
                (0..series.rows).map(|at| vec![series.at(at).into()]).collect()
            }
            Op::Recursive(recursive) => self.recursive(recursive)?,
            Op::LastStep { id, columns } => self.last_step(*id, columns.len())?,
            Op::Filter { input, conditions } => {
                let rows = self.rows_for(input, conditions)?;
                let index = self.index((input, &rows), conditions.iter(), 1);
                let kept = self.matches((input, &rows), conditions, index.as_deref())?;
                kept.into_iter().map(|(_, row)| row.clone()).collect()
            }
            Op::Project { input, items } => {
                let mut computed = Vec::new();
                for row in self.rows(input)?.iter() {
                    self.load(input, row)?;
                    let row = items.iter().map(|(_, expr)| self.evaluate(expr));
                    push(&mut computed, row.collect::<Result<_>>()?)?;
                }
                computed
            }
            Op::Unnest { input, arrays, .. } => self.unnest(input, arrays)?,
            Op::Join(join) => self.join(join, filter)?,
            Op::Apply(apply) => self.apply(apply)?,
            Op::Aggregate { input, keys, calls } => self.aggregate(input, keys, calls)?,
            Op::ScalarAggregate { input, calls } => self.scalar_aggregate(input, calls)?,
            Op::GroupingSets(sets) => self.grouping_sets(sets)?,
            Op::Window { input, partition, order, calls } => {
                self.window(input, partition, order, calls)?
            }
            Op::Sort { input, order } => self.limit(plan, input, order, 0, None)?,
            Op::Limit { input, order, offset, count } => {
                self.limit(plan, input, order, *offset, *count)?
            }
            Op::SetOperation { op, all, arms, .. } => self.set_operation(*op, *all, arms)?,
            Op::With { id, definition, body } => {
                let rows = self.rows(definition);
                self.shared.push((*id, definition, rows));
                self.passing.extend((!self.is_fixed(definition)).then_some(id));
                let result = self.rows(body);
                self.passing.retain(|other| other != id);
                self.shared.pop();
                return result;
            }
            Op::Shared { id, columns, .. } => {
                let found = self.shared.iter().rfind(|(own, ..)| own == id);
                let (_, definition, rows) = found.ok_or_else(|| Error::internal("no such rows"))?;
                let columns: Vec<Column> = columns.iter().map(|(theirs, _)| *theirs).collect();
                let (definition, rows) = (*definition, rows.clone()?);
                self.pick(definition, &rows, &columns)?
            }
        };
        Ok(Rc::new(rows))
    }

    fn unnest(&mut self, input: &'a Plan, arrays: &[(Column, Column)]) -> Result<Vec<Row>> {
        let mut result = Vec::new();
        for row in self.rows(input)?.iter() {
            self.load(input, row)?;
            let arrays = || arrays.iter().map(|(array, _)| self.get(*array).parts());
            for at in 0..arrays().map(<[_]>::len).max().unwrap_or(0) {
                let elements = arrays().map(|array| array.get(at).cloned().into());
                let position = Value::Integer(at as i64 + 1);
                push(&mut result, row.iter().cloned().chain(elements).chain([position]).collect())?;
            }
        }
        Ok(result)
    }

    fn scan(&mut self, plan: &'a Plan, scan: &Scan) -> Result<Rows> {
        if let Some((_, rows)) = self.scanned.iter().find(|(scanned, _)| *scanned == plan) {
            return Ok(rows.clone());
        }
        let positions: Vec<usize> = scan.columns.iter().map(|(position, _)| *position).collect();
        let batches = match &scan.table.source {
            Source::Memory(table) => {
                table.batches().iter().map(|all| all.select(positions.iter().copied())).collect()
            }
            Source::Parquet(table) => {
                check_size(usize::try_from(table.rows()).unwrap_or(usize::MAX), positions.len())?;
                table.read_all(&positions)?
            }
        };
        let mut rows = Vec::new();
        for batch in batches {
            for at in 0..batch.rows {
                push(&mut rows, batch.row(plan.columns().iter().map(|column| column.ty), at))?;
            }
        }
        inherited::note_rows(scan, &self.used, &rows, &mut self.doubts);
        let rows = Rc::new(rows);
        self.scanned.push((plan, rows.clone()));
        Ok(rows)
    }

    /// Counts so many rows as looked at.
    fn spend(&mut self, rows: usize) -> Result<()> {
        self.steps += rows as u64;
        if self.steps > self.budget {
            return Err(Error::limit(format!(
                "the reference interpreter looks at no more than {} rows in a query",
                self.budget
            )));
        }
        Ok(())
    }

    /// Makes one of the plan's rows the row at hand.
    fn load(&mut self, plan: &Plan, row: &[Value]) -> Result<()> {
        self.spend(1)?;
        for (column, value) in plan.columns().iter().zip(row) {
            self.current[column.id as usize].clone_from(value);
        }
        Ok(())
    }

    fn get(&self, column: Column) -> &Value {
        &self.current[column.id as usize]
    }

    /// A column's value in one of the plan's rows, or else in the outer row at hand.
    fn cell<'v>(&'v self, plan: &Plan, row: &'v [Value], column: Column) -> &'v Value {
        let position = plan.columns().iter().position(|own| own.id == column.id);
        position.map_or_else(|| self.get(column), |position| &row[position])
    }

    fn cells(&self, plan: &Plan, row: &[Value], columns: &[Column]) -> Row {
        columns.iter().map(|column| self.cell(plan, row, *column).clone()).collect()
    }

    /// Some columns of each of the plan's `rows`.
    fn pick(&mut self, plan: &Plan, rows: &[Row], columns: &[Column]) -> Result<Vec<Row>> {
        self.spend(rows.len())?;
        Ok(rows.iter().map(|row| self.cells(plan, row, columns)).collect())
    }

    /// Runs a plan, and keeps some of its columns.
    fn select(&mut self, plan: &'a Plan, columns: &[Column]) -> Result<Vec<Row>> {
        let rows = limits::with_stack(0, || self.rows(plan))?;
        self.pick(plan, &rows, columns)
    }
}

fn push(rows: &mut Vec<Row>, row: Row) -> Result<()> {
    check_size(rows.len(), row.len())?;
    rows.push(row);
    Ok(())
}

fn check_size(rows: usize, columns: usize) -> Result<()> {
    check_size_within(REFERENCE_VALUES, rows, columns)
}

fn check_size_within(values: usize, rows: usize, columns: usize) -> Result<()> {
    // A row costs about as much as two values more.
    if rows.saturating_mul(columns + 2) > values {
        return Err(Error::limit(format!(
            "the reference interpreter holds no more than {values} values in one step"
        )));
    }
    Ok(())
}
