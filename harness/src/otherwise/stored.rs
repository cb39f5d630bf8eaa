//! The same rows, stored otherwise.

use itertools::Itertools;
use recount_engine::{Type, Value};
use sqlparser::ast::Statement;

use super::Drawn;
use super::template::{fill, lot};
use crate::engines::{EngineSpec, SECOND, Statements, Way};
use crate::model::case::{Case, Column, Constraint, DATABASE_FILE, Setup, Table, literal};
use crate::model::change;
use crate::model::sql::{Grammar, Sql};
use crate::shrink::names_in;

/// Ways add ten times as much to a column, and take it off again.
const SMALL: u64 = 1_000_000;

pub(super) struct Stored {
    pub setup: Setup,
    /// Whether any of the ways fits any table.
    pub is_changed: bool,
    /// Pairs of queries with one answer, by which the engine checks itself.
    pub verifications: Vec<(String, String)>,
}

/// The case's database in the engine's own SQL. A history of changes comes last, as it was.
pub(super) fn store(case: &Case, ways: &[Drawn], spec: &EngineSpec) -> Stored {
    let setup = &*case.setup;
    let is_definition = |sql: &&Sql| {
        matches!(sql.tree(), Some(Statement::CreateIndex(_) | Statement::CreateView(_)))
    };
    let defined = setup.statements.iter().take_while(is_definition).count();
    let mut definitions = setup.statements.clone();
    definitions.retain(|sql| sql.tree().and_then(change::of).is_none());
    let named = names_in(&mut definitions);

    let (mut tables, mut then, mut verifications) = (Vec::new(), Vec::new(), Vec::new());
    let mut used = vec![false; ways.len()];
    for table in &setup.tables {
        let is_bare = !named.contains(&table.name.replace('"', "").to_lowercase());
        let mut steps = Steps::default();
        for (Drawn { way, salt }, is_used) in ways.iter().zip(&mut used) {
            let words = Words { table, spec, salt: lot(*salt, &table.name) };
            let fits =
                (is_bare || !way.is_for_bare_tables) && !(way.is_for_reading && case.has_changes());
            *is_used |= fits && steps.add(way, &words).is_some();
        }
        let plain = Words { table, spec, salt: 0 };
        tables.extend(steps.create.or_else(|| plain.all(&["CREATE TABLE {table} ({definition})"])));
        tables.extend(
            steps.fill.or_else(|| plain.all(&["INSERT INTO {table} ({columns}) VALUES {values}"])),
        );
        tables.push(steps.filled);
        then.extend(steps.then);
        verifications.extend(steps.verifications);
    }
    let once = |part: fn(&Way) -> Statements| {
        let used =
            ways.iter().zip(&used).filter(|(_, is_used)| **is_used || setup.tables.is_empty());
        used.flat_map(move |(it, _)| {
            part(&it.way).iter().filter_map(move |sql| fill(sql, it.salt, &general_word))
        })
    };
    let own = |sql: String| Sql::opaque(&sql);
    let respelled = |sql: &Sql| match spec.respell(sql.text()) {
        same if same == sql.text() => sql.clone(),
        text => Sql::read(&text, Grammar::Generic),
    };
    let statements = (once(|way| way.first).chain(tables.concat()).map(own))
        .chain(setup.statements[..defined].iter().map(respelled))
        .chain(then.into_iter().chain(once(|way| way.last)).map(own))
        .chain(setup.statements[defined..].iter().map(respelled));
    let setup = Setup {
        settings: setup.settings.iter().cloned().chain(once(|way| way.settings)).collect(),
        statements: statements.collect(),
        grammar: Grammar::Generic,
        ..Setup::default()
    };
    Stored {
        setup,
        is_changed: used.contains(&true),
        verifications: verifications.into_iter().unique().collect(),
    }
}

fn general_word(name: &str) -> Option<String> {
    match name {
        "file" => Some(DATABASE_FILE.to_owned()),
        "second" => Some(SECOND.to_owned()),
        _ => None,
    }
}

/// What the ways make of one table.
#[derive(Default)]
struct Steps {
    create: Option<Vec<String>>,
    fill: Option<Vec<String>>,
    filled: Vec<String>,
    then: Vec<String>,
    verifications: Vec<(String, String)>,
    is_reshaped: bool,
}

impl Steps {
    /// Takes all of a way's statements, or none if the table or an earlier way leaves no room.
    fn add(&mut self, way: &Way, words: &Words) -> Option<()> {
        words.one(way.needs).filter(|_| !words.hides_a_name_of(way))?;
        let [create, fill, filled, then] =
            [way.create, way.fill, way.filled, way.then].map(|it| words.all(it));
        let (create, fill, filled, then) = (create?, fill?, filled?, then?);
        let verification = match way.verify {
            Some((query, witness)) => Some((words.one(query)?, words.one(witness)?)),
            None => None,
        };
        let has_more =
            !(self.then.is_empty() && self.filled.is_empty() && self.verifications.is_empty());
        if self.create.is_some() && !create.is_empty()
            || self.fill.is_some() && !fill.is_empty()
            || self.is_reshaped && !(filled.is_empty() && then.is_empty() && create.is_empty())
            || way.is_reshaping() && (has_more || self.create.is_some())
        {
            return None;
        }
        self.is_reshaped |= way.is_reshaping();
        self.create = self.create.take().or(Some(create).filter(|it| !it.is_empty()));
        self.fill = self.fill.take().or(Some(fill).filter(|it| !it.is_empty()));
        self.filled.extend(filled);
        self.then.extend(then);
        self.verifications.extend(verification);
        Some(())
    }
}

/// What a way's words stand for on one table.
pub(super) struct Words<'a> {
    pub table: &'a Table,
    pub spec: &'a EngineSpec,
    pub salt: u64,
}

impl Words<'_> {
    fn one(&self, template: &str) -> Option<String> {
        fill(template, self.salt, &|name| self.word(name))
    }

    fn all(&self, templates: Statements) -> Option<Vec<String>> {
        templates.iter().map(|template| self.one(template)).collect()
    }

    /// Whether a column is called as something of the way's own is, such as `rowid`.
    fn hides_a_name_of(&self, way: &Way) -> bool {
        let columns = self.table.columns.iter().map(|it| it.name.replace('"', "").to_lowercase());
        let columns = columns.filter(|name| name.starts_with(char::is_alphabetic)).collect_vec();
        let templates = [way.create, way.fill, way.filled, way.then].into_iter().flatten().copied();
        let mut own = templates
            .chain(way.verify.into_iter().flat_map(<[_; 2]>::from))
            .filter_map(|template| fill(template, self.salt, &|_| Some("_".to_owned())));
        own.any(|sql| {
            let unquoted = sql.split('\'').step_by(2);
            unquoted
                .flat_map(|part| part.split(|c: char| !c.is_alphanumeric() && c != '_'))
                .any(|word| columns.iter().any(|column| column == word))
        })
    }

    pub fn word(&self, name: &str) -> Option<String> {
        let Table { columns, constraints, rows, .. } = self.table;
        let names = || columns.iter().map(|column| &column.name);
        let values = |at: usize| rows.iter().map(move |row| &row[at]);
        let is_small = |at: usize| {
            let fits =
                |value: &Value| !matches!(value, Value::Integer(n) if n.unsigned_abs() > SMALL);
            columns[at].declared == "INTEGER" && values(at).all(fits)
        };
        let drawn = |rank: usize, fits: &dyn Fn(usize) -> bool| {
            let fitting = (0..columns.len()).filter(|at| fits(*at)).map(|at| &columns[at]);
            fitting.sorted_by_key(|column| lot(self.salt, &column.name)).nth(rank)
        };
        let (column, (last, others)) = (drawn(0, &|_| true)?, columns.split_last()?);
        Some(match name {
            "table" => self.table.name.clone(),
            "id" => {
                format!("t_{}", self.table.name.replace(|c: char| !c.is_ascii_alphanumeric(), ""))
            }
            "definition" => self.definition(columns, constraints)?,
            "head" if constraints.is_empty() && !others.is_empty() => {
                self.definition(others, &[])?
            }
            "tail" if last.constraints.is_empty() => {
                self.definition(std::slice::from_ref(last), &[])?
            }
            "columns" => names().join(", "),
            "new" => names().map(|name| format!("new.{name}")).join(", "),
            "through g" => {
                let item = |name: &String| {
                    if *name == column.name { format!("g AS {name}") } else { name.clone() }
                };
                names().map(item).join(", ")
            }
            "values" if !rows.is_empty() => {
                let row = |row: &Vec<Value>| format!("({})", row.iter().map(literal).join(", "));
                let insert = format!("INSERT INTO t VALUES {}", rows.iter().map(row).join(", "));
                self.spec.respell(&insert).split_once(" VALUES ")?.1.to_owned()
            }
            "column" => column.name.clone(),
            "type" => {
                let unnamed =
                    Column { declared: column.declared.clone(), ..Column::new("g", column.ty) };
                self.definition(&[unnamed], &[])?.strip_prefix("g ")?.to_owned()
            }
            // A table that has shrunk to one column keeps its way.
            "other" => drawn(1, &|_| true).unwrap_or(column).name.clone(),
            "integer" => drawn(0, &is_small)?.name.clone(),
            "text" => drawn(0, &|at| columns[at].ty == Type::Text)?.name.clone(),
            "plain types"
                if columns.iter().all(|it| ["INTEGER", "TEXT"].contains(&&*it.declared)) =>
            {
                String::new()
            }
            "key" => self.key()?,
            "unique" if self.key().is_none() => {
                let is_unique = |at| values(at).all_unique() && !values(at).any(Value::is_null);
                drawn(0, &|at| is_small(at) && is_unique(at))?.name.clone()
            }
            _ => general_word(name)?,
        })
    }

    /// As the engine spells it.
    fn definition(&self, columns: &[Column], constraints: &[Constraint]) -> Option<String> {
        let parts = columns
            .iter()
            .map(Column::to_string)
            .chain(constraints.iter().map(Constraint::to_string));
        let create = format!("CREATE TABLE t ({})", parts.format(", "));
        Some(self.spec.respell(&create).split_once('(')?.1.rsplit_once(')')?.0.to_owned())
    }

    fn key(&self) -> Option<String> {
        let of_table = self.table.constraints.iter().find_map(|constraint| match constraint {
            Constraint::PrimaryKey(columns) => Some(columns.join(", ")),
            _ => None,
        });
        let is_key =
            |column: &&Column| column.constraints.contains(&Constraint::PrimaryKey(Vec::new()));
        of_table.or_else(|| Some(self.table.columns.iter().find(is_key)?.name.clone()))
    }
}
