//! Cases from a user's `.sql` script or `.slt` file.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use recount_engine::internals::{self, Executor};
use recount_engine::{Database, Output, split_statements};
use sqllogictest::StatementExpect;
use sqlparser::ast::{CreateTable, SetExpr, Statement};

use crate::model::case::{Case, Column, Setup, Storage, Table};
use crate::slt::{self, Action};
use crate::support::files;

/// A statement or query of a file, and where it stands.
struct Step {
    sql: String,
    place: String,
    role: Role,
}

#[derive(PartialEq)]
enum Role {
    Query,
    Statement,
    /// A statement under a condition that leaves our own engines out.
    Setting,
}

/// Calls `visit` with each query's place and case: the query and the statements before it.
/// `labels` decide `skipif` and `onlyif`.
pub(crate) fn for_each_case(
    path: &Path,
    labels: &[String],
    mut visit: impl FnMut(&str, Case) -> Result<()>,
) -> Result<()> {
    let steps = read_steps(path, labels)?;
    ensure!(steps.iter().any(|step| step.role == Role::Query), "{} has no query", path.display());
    let longest = steps.iter().map(|step| step.sql.as_str()).max_by_key(|sql| sql.len());
    let folder = std::path::absolute(files::folder_of(path))?;
    internals::with_stack_for(longest.unwrap_or_default(), || {
        let mut builder = Builder::default();
        for Step { sql, place, role } in &steps {
            let keyword = sql.split_whitespace().next().unwrap_or_default().to_uppercase();
            if *role == Role::Setting || ["SET", "PRAGMA"].contains(&keyword.as_str()) {
                Arc::make_mut(&mut builder.setup).settings.push(sql.clone());
            } else if *role == Role::Query {
                let case = builder.setup().and_then(|setup| Case::new(setup, sql.clone()));
                visit(place, case.with_context(|| place.clone())?)?;
            } else {
                builder.add(sql, &folder).with_context(|| place.clone())?;
            }
        }
        Ok(())
    })
}

fn read_steps(path: &Path, labels: &[String]) -> Result<Vec<Step>> {
    if !slt::is_test_file(path) {
        let statements = split_statements(&files::read_text(path)?);
        let statements = statements.with_context(|| path.display().to_string())?;
        let step = |statement: recount_engine::ScriptStatement| Step {
            place: format!("{}:{}", path.display(), statement.line),
            role: if statement.is_query { Role::Query } else { Role::Statement },
            sql: statement.sql,
        };
        return Ok(statements.into_iter().map(step).collect());
    }
    let ours = ["recount".to_owned(), "reference".to_owned()];
    let records = slt::read(path)?.into_iter().filter(|record| record.applies_to(labels));
    let steps =
        records.take_while(|record| !matches!(record.action, Action::Halt)).filter_map(|record| {
            let for_target_alone = !record.applies_to(&ours[..1]) && !record.applies_to(&ours[1..]);
            let (sql, role) = match record.action {
                Action::Query { sql, .. } => (sql, Role::Query),
                Action::Statement { expected: StatementExpect::Error(_), .. } => return None,
                Action::Statement { sql, .. } if for_target_alone => (sql, Role::Setting),
                Action::Statement { sql, .. } => (sql, Role::Statement),
                _ => return None,
            };
            Some(Step { sql, place: record.place.to_string(), role })
        });
    Ok(steps.collect())
}

/// Gathers statements into a [`Setup`]. Plain tables become rows that can be shrunk one by
/// one. From the first statement that is anything else, statements are kept as they are.
#[derive(Default)]
struct Builder {
    setup: Arc<Setup>,
    /// Has run the statements that made `setup.tables`.
    database: Database,
    /// Whether `database` has rows that `setup.tables` lacks.
    stale: bool,
    verbatim: bool,
}

impl Builder {
    fn add(&mut self, sql: &str, folder: &Path) -> Result<()> {
        let mut statement = internals::parse(sql)?;
        match &mut statement {
            Statement::CreateTable(CreateTable {
                external: true,
                location: Some(location),
                ..
            }) => {
                *location = folder.join(&location).display().to_string();
                self.verbatim = true;
            }
            Statement::CreateTable(create) if !self.verbatim && is_plain(create) => {
                return self.create(sql, create);
            }
            Statement::Insert(insert)
                if !self.verbatim
                    && insert
                        .source
                        .as_ref()
                        .is_some_and(|q| matches!(*q.body, SetExpr::Values(_))) =>
            {
                self.stale = true;
                return self.run(sql).map(drop);
            }
            Statement::CreateView(_) | Statement::CreateIndex(_) => {}
            _ => self.verbatim = true,
        }
        Arc::make_mut(&mut self.setup).statements.push(statement);
        Ok(())
    }

    fn run(&mut self, sql: &str) -> Result<Output> {
        Ok(internals::execute(&mut self.database, sql, Executor::Reference)?)
    }

    fn create(&mut self, sql: &str, create: &CreateTable) -> Result<()> {
        self.run(sql)?;
        let mut table = declared(create);
        let empty = self.run(&format!("SELECT * FROM {}", table.name))?;
        table
            .columns
            .iter_mut()
            .zip(empty.fields())
            .for_each(|(column, field)| column.ty = field.ty);
        Arc::make_mut(&mut self.setup).tables.push(table);
        Ok(())
    }

    fn setup(&mut self) -> Result<Arc<Setup>> {
        if std::mem::take(&mut self.stale) {
            for index in 0..self.setup.tables.len() {
                let rows = self.run(&format!("SELECT * FROM {}", self.setup.tables[index].name))?;
                Arc::make_mut(&mut self.setup).tables[index].rows = rows.rows().collect();
            }
        }
        Ok(self.setup.clone())
    }
}

/// Whether a [`Table`] says all that the statement does.
fn is_plain(create: &CreateTable) -> bool {
    declared(create).sql(Storage::Memory) == [create.to_string()]
}

/// The empty table, with its columns' types yet to be found.
fn declared(create: &CreateTable) -> Table {
    let columns = create.columns.iter().map(|column| Column {
        name: column.name.to_string(),
        ty: recount_engine::Type::Null,
        declared: column.data_type.to_string(),
        constraints: column.options.iter().map(ToString::to_string).collect(),
    });
    let constraints = create.constraints.iter().map(ToString::to_string).collect();
    Table { constraints, ..Table::new(&create.name.to_string(), columns.collect(), Vec::new()) }
}
