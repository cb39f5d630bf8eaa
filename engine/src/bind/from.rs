//! FROM: tables, views, derived tables and joins.

use std::sync::Arc;

use itertools::Itertools;
use sqlparser::ast::{self, Ident, JoinConstraint, JoinOperator, TableFactor, TableWithJoins};

use super::coerce::{self, cast};
use super::scope::{self, Named, Scope};
use super::{Binder, Output, name, operator, refuse, unsupported};
use crate::catalog::{Relation, Table, View};
use crate::error::{Error, Result};
use crate::limits;
use crate::plan::{ApplyKind, ColumnSet, Comparison, Expr, JoinKind, Op, Plan, Scan};

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Inner,
    Left,
    Right,
    Full,
}

impl Binder<'_> {
    pub(super) fn from(&mut self, list: &[TableWithJoins]) -> Result<(Plan, Vec<Named>)> {
        let mut columns = Vec::new();
        let mut plan: Option<Plan> = None;
        for tables in list {
            let right = self.joined_tables(tables, &mut columns)?;
            plan = Some(match plan {
                Some(left) => self.within_limits(join(Side::Inner, left, right, Vec::new())?)?,
                None => right,
            });
        }
        Ok((plan.unwrap_or_else(Plan::one_row), columns))
    }

    /// `columns` has what stands to the left, which LATERAL may use, and gets these tables' too.
    fn joined_tables(&mut self, tables: &TableWithJoins, columns: &mut Vec<Named>) -> Result<Plan> {
        let start = columns.len();
        let mut plan = self.table_factor(&tables.relation, columns)?;
        for next in &tables.joins {
            let (side, constraint) = match &next.join_operator {
                _ if next.global => return Err(Error::unsupported("GLOBAL JOIN")),
                JoinOperator::Join(on) | JoinOperator::Inner(on) | JoinOperator::CrossJoin(on) => {
                    (Side::Inner, on)
                }
                JoinOperator::Left(on) | JoinOperator::LeftOuter(on) => (Side::Left, on),
                JoinOperator::Right(on) | JoinOperator::RightOuter(on) => (Side::Right, on),
                JoinOperator::FullOuter(on) => (Side::Full, on),
                _ => return Err(unsupported("the join", &next.to_string().trim())),
            };
            let middle = columns.len() - start;
            let right = self.table_factor(&next.relation, columns)?;
            let mut both = columns.split_off(start);
            plan = match constraint {
                JoinConstraint::None if side == Side::Inner => join(side, plan, right, Vec::new())?,
                JoinConstraint::On(on) => {
                    let (on, scope) =
                        self.inside(Scope::new(both, "ON"), |binder| binder.condition(on, "ON"))?;
                    both = scope.columns;
                    join(side, plan, right, on.into_conjuncts())?
                }
                JoinConstraint::Using(names) => {
                    let names: Vec<Ident> =
                        names.iter().map(|using| name::simple(using).cloned()).try_collect()?;
                    self.join_using(side, (plan, right), &names, &mut both, middle)?
                }
                JoinConstraint::Natural => {
                    let names = both[..middle]
                        .iter()
                        .filter(|named| !named.merged)
                        .map(|named| Ident::new(&*named.name));
                    let in_right = |ident: &Ident| {
                        both[middle..]
                            .iter()
                            .any(|named| !named.merged && name::matches(ident, &named.name))
                    };
                    let names = names.filter(in_right).collect_vec();
                    self.join_using(side, (plan, right), &names, &mut both, middle)?
                }
                _ => {
                    return Err(Error::invalid(
                        "an outer join needs ON, or USING without an alias",
                    ));
                }
            };
            plan = self.within_limits(plan)?;
            columns.extend(both);
        }
        Ok(plan)
    }

    /// Joins on equal names. Each pair becomes one column, and these come first.
    fn join_using(
        &mut self,
        side: Side,
        (left, right): (Plan, Plan),
        names: &[Ident],
        columns: &mut Vec<Named>,
        middle: usize,
    ) -> Result<Plan> {
        let (mut on, mut items, mut merged) = (Vec::new(), Vec::new(), Vec::new());
        for ident in names {
            let find = |columns| {
                scope::lookup(columns, None, ident)?
                    .cloned()
                    .ok_or_else(|| name::missing("column on both sides of the join", ident))
            };
            let (a, b) = (find(&columns[..middle])?, find(&columns[middle..])?);
            on.push(operator::compare(Comparison::Equal, a.column.into(), b.column.into())?);
            let ty = coerce::common_of([a.column.ty, b.column.ty], "USING")?;
            let [from_left, from_right] =
                [a.column, b.column].map(|column| cast(column.into(), ty));
            let value = match side {
                Side::Inner | Side::Left => from_left,
                Side::Right => from_right,
                Side::Full => Expr::Coalesce(vec![from_left, from_right]),
            };
            let column = value.as_column().unwrap_or_else(|| {
                let column = self.names.column(a.name.clone(), ty);
                items.push((column, value));
                column
            });
            columns
                .iter_mut()
                .filter(|named| name::matches(ident, &named.name))
                .for_each(|named| named.merged = true);
            merged.push(Named { table: None, name: a.name, column, merged: false });
        }
        columns.splice(..0, merged);
        Ok(join(side, left, right, on)?.extend(items))
    }

    fn table_factor(&mut self, factor: &TableFactor, columns: &mut Vec<Named>) -> Result<Plan> {
        let (output, own_name, alias) = match factor {
            TableFactor::Table {
                name,
                alias,
                args: None,
                with_hints,
                version: None,
                with_ordinality: false,
                partitions,
                json_path: None,
                sample: None,
                index_directives,
                inheritance: None,
            } if with_hints.is_empty() && partitions.is_empty() && index_directives.is_empty() => {
                let ident = name::simple(name)?;
                (self.named_relation(ident)?, Some(ident), alias)
            }
            TableFactor::Derived { lateral: false, subquery, alias, sample: None } => {
                (self.query(subquery)?, None, alias)
            }
            TableFactor::Derived { lateral: true, subquery, alias, sample: None } => {
                let left = Scope::new(std::mem::take(columns), "FROM");
                let (output, left) = self.inside(left, |binder| binder.query(subquery))?;
                *columns = left.columns;
                (output, None, alias)
            }
            TableFactor::NestedJoin { table_with_joins, alias } => {
                let start = columns.len();
                let plan = limits::with_stack(0, || self.joined_tables(table_with_joins, columns))?;
                if alias.is_none() {
                    return Ok(plan);
                }
                let inner = columns.drain(start..).filter(|named| !named.merged);
                (
                    Output {
                        plan,
                        columns: inner.map(|named| (named.name, named.column)).collect(),
                    },
                    None,
                    alias,
                )
            }
            _ => return Err(unsupported("in FROM,", factor)),
        };
        let Output { plan, columns: mut own } = self.without_repeats(output);
        if let Some(alias) = alias {
            rename(own.iter_mut().map(|(name, _)| name), alias)?;
        }
        let table = alias
            .as_ref()
            .map(|alias| &alias.name)
            .or(own_name)
            .map(|ident| Arc::from(ident.value.as_str()));
        columns.extend(own.into_iter().map(|(name, column)| Named {
            table: table.clone(),
            name,
            column,
            merged: false,
        }));
        if columns.len() > limits::COLUMNS {
            return Err(super::too_many_columns());
        }
        Ok(plan)
    }

    /// Gives each column an id of its own. `SELECT a AS x, a AS y` has one for both, but a grouping
    /// set above it may have `x` and lack `y`.
    fn without_repeats(&mut self, Output { plan, mut columns }: Output) -> Output {
        let (mut seen, mut copies) = (ColumnSet::default(), Vec::new());
        for (_, column) in &mut columns {
            if seen.contains(*column) {
                let original = std::mem::replace(column, self.names.copy(*column));
                copies.push((*column, original.into()));
            }
            seen.insert(*column);
        }
        Output { plan: plan.extend(copies), columns }
    }

    fn named_relation(&mut self, ident: &Ident) -> Result<Output> {
        if let Some(cte) = self.ctes.iter().rfind(|cte| name::matches(ident, &cte.name)) {
            return self.use_cte(cte.clone());
        }
        match name::relation(self.catalog, ident) {
            Some((_, Relation::Table(table))) => Ok(self.scan(&table.current()?)),
            Some((_, Relation::View(view))) => {
                self.view(view).map_err(|error| error.instead_at(ident.span.start))
            }
            None => Err(name::missing("table", ident)),
        }
    }

    pub(super) fn scan(&mut self, table: &Arc<Table>) -> Output {
        let columns = table
            .fields
            .iter()
            .map(|field| (field.name.clone(), self.names.column(field.name.clone(), field.ty)))
            .collect_vec();
        let scan = Scan::new(
            table.clone(),
            columns.iter().map(|(_, column)| *column).enumerate().collect(),
        );
        Output { plan: Plan::new(Op::Scan(scan)), columns }
    }

    /// A view sees neither the CTEs nor the outer queries around its use.
    fn view(&mut self, view: &View) -> Result<Output> {
        let around = (std::mem::take(&mut self.scopes), std::mem::take(&mut self.ctes));
        let query = view.query.as_ref().ok_or_else(|| Error::internal("a view without a query"))?;
        let output = limits::with_stack(view.stack_levels, || self.query(query));
        (self.scopes, self.ctes) = around;
        let mut output = output?;
        output
            .columns
            .iter_mut()
            .zip(&view.columns)
            .for_each(|((name, _), declared)| *name = declared.clone());
        Ok(output)
    }
}

/// Gives the first columns the names that an alias lists.
pub fn rename<'a>(
    names: impl ExactSizeIterator<Item = &'a mut Arc<str>>,
    alias: &ast::TableAlias,
) -> Result<()> {
    refuse([
        (alias.at.is_some(), "AT in an alias"),
        (alias.columns.iter().any(|column| column.data_type.is_some()), "types in an alias"),
    ])?;
    if alias.columns.len() > names.len() {
        let (table, has, named) = (&alias.name, names.len(), alias.columns.len());
        return Err(Error::invalid(format!("{table} has {has} columns, but {named} are named"))
            .at(table.span.start));
    }
    names.zip(&alias.columns).for_each(|(name, column)| *name = column.name.value.as_str().into());
    Ok(())
}

fn join(side: Side, left: Plan, right: Plan, on: Vec<Expr>) -> Result<Plan> {
    let lateral = right.outer().intersects(left.produced());
    let kind = match side {
        Side::Right | Side::Full if lateral => {
            return Err(Error::invalid(
                "LATERAL cannot refer to the left side of a RIGHT or FULL join",
            ));
        }
        Side::Right => return Ok(right.join(JoinKind::Left, &left, on)),
        Side::Inner => JoinKind::Inner,
        Side::Left => JoinKind::Left,
        Side::Full => JoinKind::Full,
    };
    Ok(match lateral {
        // For these two kinds ON is a filter on the right side, where its subqueries have a home.
        true => left.apply(ApplyKind::Join(kind), &right.filter(on), Vec::new()),
        false => left.join(kind, &right, on),
    })
}
