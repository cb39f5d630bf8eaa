//! GROUP BY: its keys and sets, and what the clauses above it may then see.

use itertools::Itertools;
use sqlparser::ast::{self, GroupByExpr, GroupByWithModifier};

use super::scope::{self, Scope};
use super::select::{Item, ordinal, written_like};
use super::{Binder, Computed, coerce, name, unsupported};
use crate::error::{Error, Result};
use crate::limits;
use crate::plan::{Column, ColumnSet, Comparison, Expr, GroupingSets, Op, Plan};
use crate::types::Type;

/// Sets of keys, as positions in [`GroupBy::keys`].
type Sets = Vec<Vec<usize>>;

/// A bound GROUP BY. A query without one has no keys and one empty set.
pub struct GroupBy {
    keys: Vec<Expr>,
    sets: Sets,
    /// Each constant of the select list that a key names, by position, with that key's position.
    /// An equal constant elsewhere is not the key, and keeps its value in the totals.
    constant_items: Vec<(usize, usize)>,
}

impl Default for GroupBy {
    fn default() -> Self {
        GroupBy { keys: Vec::new(), sets: vec![Vec::new()], constant_items: Vec::new() }
    }
}

impl Binder<'_> {
    /// Binds ahead of the select list the keys with a subquery in them, so that the same text
    /// there becomes the same expression.
    pub(super) fn bind_keys_once(&mut self, clause: &GroupByExpr) -> Result<()> {
        use ast::Expr as Sql;
        let GroupByExpr::Expressions(elements, _) = clause else { return Ok(()) };
        let keys = elements.iter().flat_map(|element| match element {
            Sql::Rollup(lists) | Sql::Cube(lists) | Sql::GroupingSets(lists) => {
                lists.iter().flatten().collect()
            }
            Sql::Tuple(list) => list.iter().collect(),
            key => vec![key],
        });
        for key in
            keys.filter(|key| !matches!(key, Sql::Identifier(_) | Sql::CompoundIdentifier(_)))
        {
            let bound = self.expr(key)?;
            if bound.contains(&mut |part| matches!(part, Expr::Subquery(..) | Expr::Let(..))) {
                self.scope().bound_keys.push((key.clone(), bound));
            }
        }
        Ok(())
    }

    pub(super) fn group_by(
        &mut self,
        clause: &GroupByExpr,
        items: &[Item],
    ) -> Result<Option<GroupBy>> {
        let GroupByExpr::Expressions(elements, modifiers) = clause else {
            return Err(Error::unsupported("GROUP BY ALL"));
        };
        let mut bound = GroupBy::default();
        let mut lists = |binder: &mut Self, lists: &[Vec<ast::Expr>]| -> Result<Sets> {
            let list = |list: &Vec<ast::Expr>| {
                list.iter().map(|key| binder.key(key, items, &mut bound)).collect()
            };
            lists.iter().map(list).collect()
        };
        let singly = || elements.iter().map(|key| vec![key.clone()]).collect();
        let modified = match &modifiers[..] {
            [] if elements.is_empty() => return Ok(None),
            [] => None,
            [GroupByWithModifier::Rollup] => Some(ast::Expr::Rollup(singly())),
            [GroupByWithModifier::Cube] => Some(ast::Expr::Cube(singly())),
            _ => return Err(unsupported("the clause", clause)),
        };
        let mut sets = vec![Vec::new()];
        for element in modified.as_ref().map_or(&elements[..], std::slice::from_ref) {
            let choices: Sets = match element {
                ast::Expr::GroupingSets(listed) => lists(self, listed)?,
                ast::Expr::Rollup(listed) => {
                    let listed = lists(self, listed)?;
                    (0..=listed.len())
                        .rev()
                        .map(|kept| listed[..kept].concat())
                        .take(limits::GROUPING_SETS + 1)
                        .collect()
                }
                ast::Expr::Cube(listed) => {
                    let subsets = lists(self, listed)?.into_iter().powerset();
                    subsets.map(|subset| subset.concat()).take(limits::GROUPING_SETS + 1).collect()
                }
                ast::Expr::Tuple(listed) => lists(self, std::slice::from_ref(listed))?,
                key => lists(self, &[vec![key.clone()]])?,
            };
            if sets.len() * choices.len() > limits::GROUPING_SETS {
                let most = limits::GROUPING_SETS;
                return Err(Error::limit(format!(
                    "GROUP BY has more than the limit of {most} sets"
                )));
            }
            let product = sets.iter().cartesian_product(&choices);
            sets = product
                .map(|(set, more)| set.iter().chain(more).copied().unique().collect())
                .collect();
        }
        Ok(Some(GroupBy { sets, ..bound }))
    }

    /// The position of a key: an ordinal, an input column, an alias, or an expression.
    fn key(&mut self, key: &ast::Expr, items: &[Item], so_far: &mut GroupBy) -> Result<usize> {
        let mut item = ordinal(key, items.len(), "GROUP BY")?;
        if let ast::Expr::Identifier(ident) = key
            && scope::lookup(&self.scope().columns, None, ident)?.is_none()
        {
            item = name::find(ident, items.iter().enumerate().map(|(at, item)| (&*item.name, at)));
        }
        let bound = match item {
            Some(at) => items[at].expr.clone(),
            None => self.expr(key)?,
        };
        if self.scope().computes_any(&bound.columns()) {
            return Err(Error::invalid(
                "an aggregate or window function is not allowed in GROUP BY",
            ));
        }
        coerce::comparable(bound.ty())?;
        let GroupBy { keys, constant_items, .. } = so_far;
        let position = keys.iter().position(|known| *known == bound).unwrap_or(keys.len());
        if bound.as_value().is_some() {
            let item = item.or_else(|| written_like(key, items));
            constant_items.extend(item.map(|at| (at, position)));
        }
        if position == keys.len() {
            keys.push(bound);
        }
        Ok(position)
    }

    /// Aggregates `input`, and rewrites the expressions `above`, which start with the select list,
    /// to read the groups.
    pub(super) fn aggregate(
        &mut self,
        input: Plan,
        group_by: Option<GroupBy>,
        scope: &mut Scope,
        mut above: Vec<&mut Expr>,
    ) -> Result<Plan> {
        let GroupBy { mut keys, mut sets, constant_items } = group_by.unwrap_or_default();
        let mut ungrouped = input.produced().clone();
        if let [set] = &mut sets[..] {
            let determined =
                determined_by(&input, &keys.iter().filter_map(Expr::as_column).collect());
            set.extend(keys.len()..keys.len() + determined.len());
            keys.extend(determined.into_iter().map(Expr::from));
        }
        let mut input = Computed::over(input);
        let inputs =
            keys.iter().map(|key| input.column(key.clone(), "key", &mut self.names)).collect_vec();
        let pending = std::mem::take(&mut scope.aggregates);
        let calls =
            pending.into_iter().map(|call| call.lower(&mut input, &mut self.names)).collect();
        let input = input.finish();
        let (plan, outputs, set) = match sets.len() {
            1 if keys.is_empty() => {
                (Plan::new(Op::ScalarAggregate { input, calls }), inputs, Expr::literal(0))
            }
            1 => (input.aggregate(inputs.clone(), calls), inputs, Expr::literal(0)),
            _ => {
                let outputs = inputs.iter().map(|key| self.names.copy(*key)).collect_vec();
                for (item, key) in constant_items {
                    *above[item] = outputs[key].into();
                }
                let set = self.names.column("set", Type::Integer);
                let keys = inputs.into_iter().zip(outputs.iter().copied()).collect();
                let grouping = GroupingSets { input, keys, sets: sets.clone(), set, calls };
                (Plan::new(Op::GroupingSets(grouping)), outputs, set.into())
            }
        };
        let mut groupings = Vec::new();
        for (column, arguments) in &scope.groupings {
            groupings.push((*column, grouping(arguments, &keys, &sets, &set)?));
        }
        let keys = keys.into_iter().zip(outputs).collect_vec();
        ungrouped.remove_all(plan.produced());
        let in_windows = scope.windows.iter_mut().flat_map(|window| window.exprs_mut());
        for expr in above.into_iter().chain(in_windows) {
            read_keys(expr, &keys);
            expr.substitute(&groupings);
            let used = expr.columns();
            if let Some(named) = scope
                .columns
                .iter()
                .find(|named| used.contains(named.column) && ungrouped.contains(named.column))
            {
                let name = &named.name;
                return Err(Error::invalid(format!(
                    "column {name} must be in GROUP BY or in an aggregate"
                )));
            }
        }
        Ok(plan)
    }
}

/// The other columns of each table whose primary key is among `keys`.
fn determined_by(input: &Plan, keys: &ColumnSet) -> Vec<Column> {
    match input.op() {
        Op::Scan(scan) => {
            let primary_key = scan.table.primary_key();
            let (grouped, others): (Vec<_>, Vec<_>) =
                scan.columns.iter().partition(|(_, column)| keys.contains(*column));
            let whole = primary_key.iter().all(|part| grouped.iter().any(|(at, _)| at == part));
            others
                .into_iter()
                .filter(|_| whole && !primary_key.is_empty())
                .map(|(_, column)| column)
                .collect()
        }
        Op::Filter { .. } | Op::Join(_) | Op::Apply(_) => {
            let mut determined = Vec::new();
            input.for_each_input(|side| determined.extend(determined_by(side, keys)));
            determined
        }
        _ => Vec::new(),
    }
}

/// Puts each key's column in the place of its expression.
fn read_keys(expr: &mut Expr, keys: &[(Expr, Column)]) {
    if let Some((_, column)) = keys.iter().find(|(key, _)| key == expr && key.as_value().is_none())
    {
        *expr = (*column).into();
        return;
    }
    if let Expr::Subquery(_, plan) = expr {
        let renamed = keys.iter().filter_map(|(key, column)| {
            Some((key.as_column().filter(|key| key != column)?, (*column).into()))
        });
        *plan = plan.substitute_outer(&renamed.collect_vec());
    }
    expr.for_each_operand_mut(|operand| read_keys(operand, keys));
}

/// `GROUPING(arguments)`: a bit for each argument, set where the row's set lacks it.
fn grouping(arguments: &[Expr], keys: &[Expr], sets: &Sets, set: &Expr) -> Result<Expr> {
    let position = |argument| keys.iter().position(|key| key == argument);
    let positions: Option<Vec<usize>> = arguments.iter().map(position).collect();
    let positions =
        positions.ok_or_else(|| Error::invalid("the arguments of GROUPING must be in GROUP BY"))?;
    let branch = |(number, present): (usize, &Vec<usize>)| {
        let bits =
            positions.iter().fold(0, |bits, key| bits << 1 | i64::from(!present.contains(key)));
        (
            Expr::compare(Comparison::Equal, set.clone(), Expr::literal(number as i64)),
            Expr::literal(bits),
        )
    };
    Ok(Expr::Case(
        sets.iter().enumerate().map(branch).collect(),
        Box::new(Expr::null(Type::Integer)),
    ))
}
