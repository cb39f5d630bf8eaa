//! A step for the oracle, on the rows that the engine holds. What we cannot compute from those
//! rows, the engine works out first.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;
use recount_engine::{Type, Value};
use sqlparser::ast::{
    BinaryOperator, Expr, Ident, ObjectName, Query, SetExpr, TableAlias, TableFactor,
};

use super::excerpt::spelt;
use crate::check::oracle::Oracle;
use crate::check::target::Target;
use crate::engines::reading::{in_our_words, without_schema};
use crate::engines::tables::ParquetTable;
use crate::engines::{Answer, verbatim};
use crate::model::case::{Case, Column, Setup, Table};
use crate::model::sql::{Grammar, Sql};
use crate::model::syntax;
use crate::shrink::walk::{Step, walk};

/// A longer table is not fetched.
const MOST_ROWS: usize = 20_000;

pub(super) struct Given {
    /// In our words, and with plain tables.
    pub case: Case,
    /// The expressions whose values are taken from the engine.
    pub lent: Vec<String>,
}

/// The engine, on one case's database.
pub(super) struct Inputs<'a> {
    target: &'a mut Target,
    oracle: &'a mut Oracle,
    setup: &'a Arc<Setup>,
    fetched: HashMap<String, Option<Answer>>,
}

impl<'a> Inputs<'a> {
    pub fn new(target: &'a mut Target, oracle: &'a mut Oracle, case: &'a Case) -> Self {
        Self { target, oracle, setup: &case.setup, fetched: HashMap::new() }
    }

    pub fn run(&mut self, sql: &str) -> Result<Option<Answer>> {
        Ok(self.target.run_on(self.setup, sql)?.ok())
    }

    pub fn rows_of(&mut self, table: &str) -> Result<Option<Answer>> {
        if !self.fetched.contains_key(table) {
            let rows = self.few_rows(&format!("SELECT * FROM {table}"))?;
            self.fetched.insert(table.to_owned(), rows);
        }
        Ok(self.fetched[table].clone())
    }

    fn few_rows(&mut self, query: &str) -> Result<Option<Answer>> {
        let answer = self.run(&format!("{query} LIMIT {}", MOST_ROWS + 1))?;
        Ok(answer.filter(|answer| answer.rows.len() <= MOST_ROWS))
    }

    /// An error says why the oracle cannot have it.
    pub fn given(&mut self, mut query: Query) -> Result<Result<Given, String>> {
        let mut setup = Setup { settings: self.setup.settings.clone(), ..Setup::default() };
        for name in tables_in(&mut query) {
            let ours = without_schema(&name).to_string();
            let is_it = |sql: &String| {
                ParquetTable::written_in(sql).is_some_and(|it| it.name.eq_ignore_ascii_case(&ours))
            };
            let external =
                self.setup.statements.iter().filter(|sql| sql.text().contains("EXTERNAL"));
            let mut external =
                external.flat_map(|sql| in_our_words(self.setup.grammar, sql.text()));
            if let Some(sql) = external.find(is_it) {
                setup.statements.push(Sql::read(&sql, Grammar::Ours));
            } else if let Some(answer) = self.rows_of(&name.to_string())? {
                setup.tables.extend(table_of(&ours, answer));
            } else if self.run(&format!("SELECT * FROM {name} LIMIT 0"))?.is_some() {
                return Ok(Err(format!("{name} has more than {MOST_ROWS} rows")));
            }
        }
        let is_read = self.binds(&without_rows(&setup), &query.to_string());
        let lent = if is_read { Vec::new() } else { self.borrow(&mut query, &mut setup)? };
        Ok(self.in_our_words(setup.into(), &query.to_string()).map(|case| Given { case, lent }))
    }

    fn in_our_words(&self, setup: Arc<Setup>, sql: &str) -> Result<Case, String> {
        let sql = in_our_words(self.setup.grammar, sql).pop().unwrap_or_default();
        Case::new(setup, sql).map_err(|error| format!("{error:#}"))
    }

    fn binds(&mut self, empty: &Arc<Setup>, sql: &str) -> bool {
        self.in_our_words(empty.clone(), sql).is_ok_and(|case| self.oracle.types(&case).is_some())
    }

    /// Makes a column of each expression on one table's rows that we cannot bind, and returns those.
    fn borrow(&mut self, query: &mut Query, setup: &mut Setup) -> Result<Vec<String>> {
        let with = query.with.as_ref().map_or(String::new(), |with| format!("{with} "));
        let SetExpr::Select(select) = &mut *query.body else { return Ok(Vec::new()) };
        let (empty, mut lent) = (without_rows(setup), Vec::new());
        // The expressions that each table gets, with their columns.
        let mut from = std::mem::take(&mut select.from);
        let mut tables = (from.iter_mut())
            .flat_map(|item| {
                [&mut item.relation]
                    .into_iter()
                    .chain(item.joins.iter_mut().map(|join| &mut join.relation))
            })
            .map(|relation| (relation, Vec::new()))
            .collect_vec();
        let ctes = query.with.take();
        let mut depth = 0;
        let mut outcome = Ok(());
        walk(query, |step| match step {
            Step::Query(_) => depth += 1,
            Step::AfterQuery(_) => depth -= 1,
            Step::Expr(expr) if depth == 1 && outcome.is_ok() && is_a_call_on_a_row(expr) => {
                let text = expr.to_string();
                for (relation, own) in
                    tables.iter_mut().filter(|_| !lent.contains(&text)).collect_vec()
                {
                    let sql = format!("{with}SELECT {text} FROM {relation}");
                    // An aggregate is refused beside `*`, or gives a row.
                    let is_theirs = !self.binds(&empty, &sql)
                        && self
                            .run(&format!("{with}SELECT *, {text} FROM {relation} WHERE 1 = 0"))
                            .map_err(|it| outcome = Err(it))
                            .is_ok_and(|it| it.is_some_and(|it| it.rows.is_empty()));
                    if is_theirs {
                        lent.push(text.clone());
                        own.push(format!("{text} AS recount_lent_{}", lent.len()));
                        break;
                    }
                }
                if let Some(at) = lent.iter().position(|own| *own == text) {
                    *expr = verbatim(format!("recount_lent_{}", at + 1));
                }
            }
            _ => {}
        });
        outcome?;
        for (number, (relation, own)) in
            tables.into_iter().filter(|it| !it.1.is_empty()).enumerate()
        {
            let name = format!("recount_given_{}", number + 1);
            let rows =
                self.few_rows(&format!("{with}SELECT *, {} FROM {relation}", own.join(", ")))?;
            setup.tables.extend(rows.and_then(|rows| table_of(&name, rows)));
            let alias =
                syntax::relation_name(relation).map_or(String::new(), |it| format!(" AS {it}"));
            *relation = named(verbatim_name(name + &alias));
        }
        query.with = ctes;
        if let SetExpr::Select(select) = &mut *query.body {
            select.from = from;
        }
        Ok(lent)
    }
}

fn verbatim_name(text: String) -> ObjectName {
    Ident::new(text).into()
}

fn named(name: ObjectName) -> TableFactor {
    let alias: Option<TableAlias> = None;
    let (args, with_hints, version, with_ordinality, partitions) = Default::default();
    let (json_path, sample, index_directives, inheritance) = Default::default();
    TableFactor::Table {
        name,
        alias,
        args,
        with_hints,
        version,
        with_ordinality,
        partitions,
        json_path,
        sample,
        index_directives,
        inheritance,
    }
}

/// Whether it is more than a name, a constant or logic, and has no window, aggregate or subquery.
fn is_a_call_on_a_row(expr: &Expr) -> bool {
    use BinaryOperator::*;
    let mut is_call = !matches!(
        expr,
        Expr::Identifier(_)
            | Expr::Value(_)
            | Expr::Nested(_)
            | Expr::Case { .. }
            | Expr::Interval(_)
            | Expr::BinaryOp { op: And | Or | Eq | NotEq | Lt | LtEq | Gt | GtEq, .. }
    );
    walk(&mut expr.clone(), |step| match step {
        Step::Query(_) => is_call = false,
        Step::Expr(Expr::Function(call)) => {
            is_call &=
                call.over.is_none() && call.within_group.is_empty() && !syntax::is_aggregate(call);
        }
        _ => {}
    });
    is_call
}

/// The names after FROM that are no CTE's.
fn tables_in(query: &mut Query) -> Vec<ObjectName> {
    let (mut names, mut ctes) = (Vec::new(), HashSet::new());
    walk(query, |step| match step {
        Step::Query(part) => {
            let own = part.with.iter().flat_map(|with| &with.cte_tables);
            ctes.extend(own.map(|cte| cte.alias.name.to_string().to_lowercase()));
        }
        Step::AfterRelation(TableFactor::Table { name, args: None, .. }) => {
            names.push(name.clone())
        }
        _ => {}
    });
    names.retain(|name| !ctes.contains(&name.to_string().to_lowercase()));
    let plain =
        |name: &ObjectName| without_schema(name).to_string().to_lowercase().replace('"', "");
    names.into_iter().unique_by(plain).collect()
}

fn without_rows(setup: &Setup) -> Arc<Setup> {
    let empty = |table: &Table| Table::new(&table.name, table.columns.clone(), Vec::new());
    let tables = setup.tables.iter().map(empty).collect_vec();
    Setup { tables, statements: setup.statements.clone(), ..Setup::default() }.into()
}

/// The columns that we have a type for. One of another type is text, as the engine prints it.
fn table_of(name: &str, answer: Answer) -> Option<Table> {
    let column = |(at, name): (usize, &String)| {
        let told = answer.types.get(at).map(|ty| ty.to_lowercase()).unwrap_or_default();
        let values = answer.rows.iter().filter_map(|row| row.get(at)).filter(|it| !it.is_null());
        let types: Option<Vec<_>> = values.map(type_of).dedup().collect();
        let ty = types?.into_iter().map(Some).reduce(|a, b| common(a?, b?));
        let mut column = Column::new(&spelt(name), ty.unwrap_or_else(|| Some(type_named(&told)))?);
        let is_narrow = ["integer", "int4", "int32", "int"].contains(&&*told);
        if column.ty == Type::Integer && !is_narrow {
            column.declared = "BIGINT".to_owned();
        }
        Some((at, column))
    };
    let (kept, columns): (Vec<_>, Vec<_>) =
        answer.names.iter().enumerate().filter_map(column).unzip();
    let row = |row: &Vec<Value>| kept.iter().map(|at| row.get(*at).cloned()).collect();
    let rows = answer.rows.iter().map(row).collect::<Option<_>>()?;
    (!columns.is_empty() && !answer.untyped)
        .then(|| Table::new(&name.replace('`', "\""), columns, rows))
}

fn type_of(value: &Value) -> Option<Type> {
    Some(match value {
        Value::Boolean(_) => Type::Boolean,
        Value::Integer(_) => Type::Integer,
        Value::Double(_) => Type::Double,
        Value::Decimal(x) => {
            let digits = x.mantissa().unsigned_abs().checked_ilog10().unwrap_or(0) as u8 + 1;
            Type::Decimal { precision: digits.max(x.scale()).max(12), scale: x.scale() }
        }
        Value::Text(_) => Type::Text,
        Value::Date(_) => Type::Date,
        Value::Time(_) => Type::Time,
        Value::Timestamp(_) => Type::Timestamp,
        Value::Interval(_) => Type::Interval,
        _ => return None,
    })
}

/// PostgreSQL's NUMERIC has a scale for each value, and SQLite a type.
fn common(a: Type, b: Type) -> Option<Type> {
    let digits = |ty| match ty {
        Type::Integer => Some((19, 0)),
        Type::Decimal { precision, scale } => Some((precision - scale, scale)),
        _ => None,
    };
    let wider = digits(a).zip(digits(b)).map(|(a, b)| (a.0.max(b.0), a.1.max(b.1)));
    let wider =
        wider.map(|(whole, scale)| Type::Decimal { precision: (whole + scale).min(38), scale });
    match (a, b) {
        _ if a == b => Some(a),
        (Type::Integer, Type::Double) | (Type::Double, Type::Integer) => Some(Type::Double),
        _ => wider,
    }
}

/// For a column without values.
fn type_named(name: &str) -> Type {
    let types = [
        ("timestamp", Type::Timestamp),
        ("datetime", Type::Timestamp),
        ("date", Type::Date),
        ("interval", Type::Interval),
        ("int", Type::Integer),
        ("bool", Type::Boolean),
        ("dec", Type::Decimal { precision: 18, scale: 4 }),
        ("num", Type::Decimal { precision: 18, scale: 4 }),
        ("float", Type::Double),
        ("double", Type::Double),
    ];
    types.into_iter().find(|(word, _)| name.contains(word)).map_or(Type::Text, |(_, ty)| ty)
}
