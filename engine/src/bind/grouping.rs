//! GROUP BY: its sets, and what the clauses above it may then see.

use std::ops::ControlFlow;

use itertools::Itertools;
use sqlparser::ast::{self, GroupByExpr, GroupByWithModifier, Visit, Visitor};

use super::keys::{self, Key, untag};
use super::output_name::as_path;
use super::scope::{Reference, Scope, ambiguous};
use super::select::{Item, Listed};
use super::{Binder, Computed, Doubt, coerce, refuse, unnested, unsupported};
use crate::error::{Error, Result};
use crate::functions::aggregate;
use crate::limits;
use crate::plan::{Column, ColumnSet, Comparison, Expr, GroupingSets, Op, Plan};
use crate::types::Type;

/// Sets of keys, as positions in [`Scope::keys`].
pub type Sets = Vec<Vec<usize>>;

impl Binder<'_> {
    /// Binds the keys, ahead of the select list, and gives their sets.
    pub(super) fn group_by(
        &mut self,
        clause: &GroupByExpr,
        list: &[Listed],
    ) -> Result<Option<Sets>> {
        let (elements, modifiers) = match clause {
            GroupByExpr::Expressions(elements, modifiers) => (elements, modifiers),
            GroupByExpr::All(modifiers) => (&self.plain_items(list)?, modifiers),
        };
        let mut keys = Vec::new();
        let mut lists = |binder: &mut Self, lists: &[Vec<ast::Expr>]| -> Result<Sets> {
            let one = |written: &Vec<ast::Expr>| {
                flattened(written).into_iter().map(|key| binder.key(key, list, &mut keys)).collect()
            };
            lists.iter().map(one).collect()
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
        self.scope().keys = keys;
        Ok(Some(sets))
    }

    /// What GROUP BY ALL stands for: the position of each item without an aggregate.
    fn plain_items(&mut self, list: &[Listed]) -> Result<Vec<ast::Expr>> {
        let mut positions = Vec::new();
        for (position, item) in (1..).zip(list) {
            let mut found = Findings::default();
            let flow = item.written().map(|written| written.visit(&mut found));
            refuse([(
                flow == Some(ControlFlow::Break(())),
                "GROUP BY ALL with a subquery or a window",
            )])?;
            if found.aggregate {
                continue;
            }
            // Without another key, some engines group by a constant and some by nothing.
            self.doubts.note(Doubt::GroupingKey, flow.is_some() && !found.column);
            positions.push(ast::Expr::value(ast::Value::Number(format!("{position}"), false)));
        }
        Ok(positions)
    }

    /// The position among `keys` of an ordinal, an input column, an alias, or an expression.
    fn key(&mut self, written: &ast::Expr, list: &[Listed], keys: &mut Vec<Key>) -> Result<usize> {
        let items = self.named_items(written, list)?;
        let item = items.first().copied();
        if let Some(known) = item.and_then(|_| keys.iter().position(|key| key.item == item)) {
            return Ok(known);
        }
        let (source, expr) = match item {
            Some(at) => (list[at].written(), self.listed_value(&list[at])?),
            None => (Some(written), self.expr(written)?),
        };
        for other in items.iter().skip(1) {
            let other = self.listed_value(&list[*other])?;
            if let (ast::Expr::Identifier(ident), false) = (written, expr.is_same_as(&other)) {
                return Err(ambiguous("name in GROUP BY", ident));
            }
        }
        coerce::comparable(expr.ty())?;
        if item.is_none() {
            self.doubt_aliases_in(&expr);
        }
        let key = self.new_key(source, expr, item, keys);
        Ok(keys.iter().position(|known| known.repeats(&key)).unwrap_or_else(|| {
            keys.push(key);
            keys.len() - 1
        }))
    }

    /// The select items that a key names. An input column prevails over an alias.
    fn named_items(&mut self, written: &ast::Expr, list: &[Listed]) -> Result<Vec<usize>> {
        if let Some(at) = self.position(written, list.len(), "GROUP BY")? {
            return Ok(vec![at]);
        }
        let ast::Expr::Identifier(ident) = written else { return Ok(Vec::new()) };
        if self.scope().columns.iter().any(|named| Reference::bare(ident).means(named)) {
            return Ok(Vec::new());
        }
        let names: Vec<_> = list.iter().map(|item| self.listed_name(item)).try_collect()?;
        let is_outer = self.sees(ident);
        let items = self.labelled(ident, &names, !is_outer);
        self.doubts.note(Doubt::NameScope, is_outer && !items.is_empty());
        Ok(items)
    }

    /// Ties each key that names no select item to the first that equals it. Keys that come to have
    /// the same item are one key, and they end up in the order of their items.
    pub(super) fn tie_keys(&mut self, sets: &mut Sets, list: &[Listed], items: &[Item]) {
        let mut keys = std::mem::take(&mut self.scope().keys);
        for key in keys.iter_mut().filter(|key| key.item.is_none()) {
            let is_constant = key.is_constant();
            key.item = items.iter().zip(list).position(|(item, listed)| {
                let is_plain = listed
                    .written()
                    .is_none_or(|written| key.is_written_as(written) && key.is_negated_as(written));
                key.is(&item.expr) && is_plain
                    || is_constant && is_plain && key.expr.is_same_as(&item.expr)
            });
        }
        let place = |(at, key): (usize, &Key)| key.item.unwrap_or(items.len() + at);
        let places = keys.iter().enumerate().map(place).collect_vec();
        let kept = places.iter().copied().sorted().dedup().collect_vec();
        for set in sets {
            let renumbered = |at: &usize| kept.partition_point(|place| *place < places[*at]);
            *set = set.iter().map(renumbered).unique().collect();
        }
        let placed = places.into_iter().zip(keys).sorted_by_key(|(place, _)| *place);
        self.scope().keys = placed.dedup_by(|a, b| a.0 == b.0).map(|(_, key)| key).collect();
    }

    /// Aggregates `input`, and rewrites the expressions `above`, which start with the select list,
    /// to read the groups.
    pub(super) fn aggregate(
        &mut self,
        input: Plan,
        sets: Option<Sets>,
        scope: &mut Scope,
        mut above: Vec<&mut Expr>,
    ) -> Result<Plan> {
        let mut sets = sets.unwrap_or_else(|| vec![Vec::new()]);
        let mut keys = std::mem::take(&mut scope.keys);
        let mut ungrouped = input.produced().clone();
        if let [set] = &mut sets[..] {
            let columns = keys.iter().filter_map(|key| key.expr.as_column()).collect();
            let determined = determined_by(&input, &columns);
            set.extend(keys.len()..keys.len() + determined.len());
            keys.extend(determined.into_iter().map(Key::of_column));
        }
        let mut input = Computed::over(input);
        let column = |key: &Key| input.column(key.expr.clone(), "key", &mut self.names);
        let inputs = keys.iter().map(column).collect_vec();
        let mut calls = Vec::new();
        for mut call in std::mem::take(&mut scope.aggregates) {
            call.exprs_mut().for_each(|expr| untag(expr, &keys));
            calls.push(call.lower(&mut input, &mut self.names));
        }
        let input = input.finish();
        let (plan, outputs, set) = match sets.len() {
            1 if keys.is_empty() => {
                (Plan::new(Op::ScalarAggregate { input, calls }), inputs, Expr::literal(0))
            }
            1 => {
                let plan = input.aggregate(inputs.iter().copied().unique().collect(), calls);
                (plan, inputs, Expr::literal(0))
            }
            _ => {
                let outputs = inputs.iter().map(|key| self.names.copy(*key)).collect_vec();
                self.pin_items(&keys, &outputs, &mut above);
                let set = self.names.column("set", Type::Integer);
                let keys = inputs.into_iter().zip(outputs.iter().copied()).collect();
                let grouping = GroupingSets { input, keys, sets: sets.clone(), set, calls };
                (Plan::new(Op::GroupingSets(grouping)), outputs, set.into())
            }
        };
        // A subquery can refer to keys that are columns, and to calls of GROUPING.
        let renamed = keys.iter().zip(&outputs).filter_map(|(key, output)| {
            Some((key.tagged().as_column().filter(|own| own != output)?, (*output).into()))
        });
        let mut renamed = renamed.collect_vec();
        for (column, arguments) in &scope.groupings {
            renamed.push((*column, grouping(arguments, &keys, &sets, &set)?));
        }
        ungrouped.remove_all(plan.produced());
        let in_windows = scope.windows.iter_mut().flat_map(|window| window.exprs_mut());
        let arrays = scope.unnests.iter_mut().map(|(array, _)| array);
        for expr in above.into_iter().chain(in_windows).chain(arrays) {
            let by_form = keys::read_by_form(expr, &keys, &outputs);
            let by_meaning = keys::read_by_meaning(expr, &keys, &outputs);
            *expr = by_form.substituted(&renamed);
            if by_form != by_meaning {
                let is_refused = expr.columns().intersects(&ungrouped);
                self.doubts.note(Doubt::GroupingKey, is_refused || sets.len() > 1);
                if is_refused {
                    *expr = by_meaning.substituted(&renamed);
                }
            }
            let used = expr.columns();
            let mut columns = scope.columns.iter().filter(|named| used.contains(named.column));
            if let Some(named) = columns.find(|named| ungrouped.contains(named.column)) {
                let name = named.name.heading();
                return Err(Error::invalid(format!(
                    "column {name} must be in GROUP BY or in an aggregate"
                )));
            }
        }
        Ok(plan)
    }

    /// Has each key's own select item read it. An equal item reads the first equal key, unless it
    /// is a constant, which keeps its value in the totals. Dialects differ on both.
    fn pin_items(&mut self, keys: &[Key], outputs: &[Column], above: &mut [&mut Expr]) {
        for (key, output) in keys.iter().zip(outputs) {
            if let Some(item) = key.item {
                *above[item] = (*output).into();
            }
        }
        for (at, key) in keys.iter().enumerate() {
            let is_key = &mut |part: &Expr| part.is_same_as(&key.expr);
            let recurs = key.is_constant() && above.iter().any(|expr| expr.contains(is_key));
            let repeats = keys[..at].iter().any(|earlier| earlier.expr == key.expr);
            self.doubts.note(Doubt::GroupingKey, recurs || repeats);
        }
    }
}

/// What an item of the select list has in it. The search breaks off at a subquery or a window.
#[derive(Default)]
struct Findings {
    aggregate: bool,
    column: bool,
}

impl Visitor for Findings {
    type Break = ();

    fn pre_visit_query(&mut self, _: &ast::Query) -> ControlFlow<()> {
        ControlFlow::Break(())
    }

    fn pre_visit_expr(&mut self, part: &ast::Expr) -> ControlFlow<()> {
        self.column |= as_path(part).is_some();
        let ast::Expr::Function(call) = part else { return ControlFlow::Continue(()) };
        self.aggregate |= aggregate::find(&call.name.to_string()).is_some();
        if call.over.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}

/// The keys in a list, where parentheses mean nothing: `(a, (b, c))` is three keys.
fn flattened(list: &[ast::Expr]) -> Vec<&ast::Expr> {
    let keys = list.iter().flat_map(|written| match unnested(written) {
        ast::Expr::Tuple(inner) => flattened(inner),
        name @ ast::Expr::Identifier(_) => vec![name],
        _ => vec![written],
    });
    keys.collect()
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

/// `GROUPING(arguments)`: a bit for each argument, set where the row's set lacks it.
fn grouping(arguments: &[Expr], keys: &[Key], sets: &Sets, set: &Expr) -> Result<Expr> {
    let position = |argument: &Expr| {
        let by_meaning = || keys.iter().position(|key| key.expr == *argument);
        keys.iter().position(|key| key.is(argument)).or_else(by_meaning)
    };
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
