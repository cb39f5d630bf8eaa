//! Cases from a user's `.sql` scripts and `.slt` files.

mod builder;
mod dump;
mod files;
mod history;
mod project;
mod steps;
mod suite;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use recount_engine::sql;
use walkdir::WalkDir;

use crate::engines::EngineSpec;
use crate::engines::tables::ParquetTable;
use crate::import::{self, Imported, Sources};
use crate::model::sql::Grammar;
use crate::slt;
use crate::support::files::{folder_of, read_text};
pub(crate) use builder::Builder;
use history::History;
pub(crate) use history::Question;
use project::Project;
use steps::{Role, Step};
pub(crate) use suite::Suite;

/// What a statement may take on a user's Parquet files, unless they say otherwise.
const TIME_ON_FILES: Duration = Duration::from_secs(60);

/// What a user hands to `shrink`.
#[derive(Default)]
pub(crate) struct Input<'a> {
    /// Files, and folders of them.
    pub paths: &'a [PathBuf],
    /// The statements, if they come from no file.
    pub sql: &'a str,
    /// Their locations are taken from the current folder.
    pub tables: &'a [ParquetTable],
    /// A file or a URL.
    pub database: Option<&'a str>,
}

pub(crate) struct Script {
    /// What makes the copies of the user's tables, before any file.
    imported: Vec<Step>,
    files: Vec<File>,
    /// The engine's.
    grammar: Grammar,
    /// What comes after the copies, and before a script in that grammar.
    own_mode: Vec<&'static str>,
}

#[derive(Default)]
struct File {
    steps: Vec<Step>,
    /// Whether it is read as our SQL, and respelled for the engine, as far as it can be.
    is_ours: bool,
    /// Its name in lower case, if it is one query.
    model: Option<String>,
}

impl File {
    fn read(path: &Path, spec: &EngineSpec, tables: &mut Vec<ParquetTable>) -> Result<Self> {
        if slt::is_test_file(path) {
            let steps = steps::of_test_file(path, &spec.labels())?;
            return Ok(Self { steps, is_ours: true, model: None });
        }
        let (text, prefix) = (read_text(path)?, format!("{}:", path.display()));
        let steps = steps::of_script(&text, &prefix, folder_of(path), spec, tables)
            .with_context(|| path.display().to_string())?;
        let own = steps.iter().filter(|step| ParquetTable::written_in(&step.sql).is_none());
        let is_a_model = own.map(|step| step.role).eq([Role::Query]);
        let name = path.file_stem().map(|stem| stem.to_string_lossy().to_lowercase());
        Ok(Self { steps, is_ours: spec.is_ours(), model: name.filter(|_| is_a_model) })
    }

    fn has_a_query(&self) -> bool {
        self.steps.iter().any(Step::is_asked)
    }
}

impl Script {
    pub fn read(path: &Path, spec: &EngineSpec) -> Result<Self> {
        Self::of(&Input { paths: &[path.to_owned()], ..Input::default() }, spec)
    }

    pub fn of(input: &Input, spec: &EngineSpec) -> Result<Self> {
        let (mut given, mut tables) = (File::default(), Vec::new());
        for table in input.tables.iter().filter(|table| !import::is_text(table)) {
            let table =
                ParquetTable { location: std::path::absolute(&table.location)?, ..table.clone() };
            given.steps.push(Step::declaring(&table, format!("--table {}", table.name)));
        }
        let mut files = Vec::from_iter((!given.steps.is_empty()).then_some(given));
        for path in input.paths {
            for path in scripts_in(path)? {
                files.push(File::read(&path, spec, &mut tables)?);
            }
        }
        if input.paths.is_empty() {
            let steps = steps::of_script(input.sql, "line ", ".".as_ref(), spec, &mut tables)?;
            files.push(File { steps, is_ours: spec.is_ours(), model: None });
        }
        let name = match input.paths {
            [path] => path.display().to_string(),
            _ => "the script".to_owned(),
        };
        ensure!(files.iter().any(File::has_a_query), "{name} has no query");
        Ok(Self {
            imported: Vec::new(),
            files,
            grammar: Grammar::of(&spec.labels()),
            own_mode: spec.own_mode(),
        })
    }

    /// Copies what the queries need of `--database` and of text files, for as long as the result
    /// lasts.
    pub fn import(
        &mut self,
        input: &Input,
        spec: &EngineSpec,
        tell: &dyn Fn(&str),
    ) -> Result<Imported> {
        let sources = Sources { database: input.database, tables: input.tables };
        let mut imported = sources.import(self.steps().map(|step| &*step.sql), spec, tell)?;
        let step = |sql: String| Step { role: steps::role_of(&sql), sql, place: "the copy".into() };
        self.imported = imported.statements.drain(..).map(step).collect();
        // A model that the database has built is read from there.
        for file in &mut self.files {
            file.model.take_if(|model| imported.relations.contains(model));
        }
        Ok(imported)
    }

    fn steps(&self) -> impl Iterator<Item = &Step> {
        self.imported.iter().chain(self.files.iter().flat_map(|file| &file.steps))
    }

    pub fn count_queries(&self) -> usize {
        self.steps().filter(|step| step.is_asked()).count()
    }

    /// The tables that are the user's Parquet files.
    fn tables(&self) -> impl Iterator<Item = ParquetTable> {
        self.steps().filter_map(|step| ParquetTable::written_in(&step.sql))
    }

    /// The engine, with time enough for this script's data.
    pub fn fitted(&self, spec: &EngineSpec) -> EngineSpec {
        match self.tables().next() {
            Some(_) => spec.clone().allowing(TIME_ON_FILES.max(spec.time_limit())),
            None => spec.clone(),
        }
    }

    /// Fails if what is written to `out` would lie among the files of a table.
    pub fn keep_out(&self, out: &Path) -> Result<()> {
        self.tables().try_for_each(|table| files::keep_out(&table, out))
    }

    pub fn for_each_question(&self, mut visit: impl FnMut(Question) -> Result<()>) -> Result<()> {
        let longest = self.steps().map(|step| step.sql.as_str()).max_by_key(|sql| sql.len());
        sql::with_stack_for(longest.unwrap_or_default(), || {
            let project = Project::new(&self.files);
            for (at, file) in self.files.iter().enumerate().filter(|(_, it)| it.has_a_query()) {
                let before = [self.imported.clone(), project.before(at, self.grammar)].concat();
                let grammar = if file.is_ours { Grammar::Ours } else { self.grammar };
                let mut history = History::new(grammar, before.len() + file.steps.len());
                for (at, step @ Step { sql, place, role }) in
                    before.iter().chain(&file.steps).enumerate()
                {
                    if at == self.imported.len() && !file.is_ours {
                        self.own_mode.iter().for_each(|sql| history.add_as_written_only(sql));
                    }
                    if step.is_asked() {
                        visit(history.question(place, sql, self.grammar)?)?;
                    }
                    match role {
                        Role::Query => {}
                        Role::Change | Role::Statement => history.add(sql),
                        Role::Setting => history.add_setting(sql),
                    }
                }
            }
            Ok(())
        })
    }
}

/// A file, or the `.sql` and `.slt` files in a folder. Hidden ones and findings are left out.
fn scripts_in(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let is_the_users = |entry: &walkdir::DirEntry| {
        let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        entry.depth() == 0 || !is_hidden && !entry.path().join(crate::summary::FILE_NAME).exists()
    };
    let mut scripts = Vec::new();
    let entries = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
    for entry in entries.filter_entry(is_the_users) {
        let path = entry?.into_path();
        let is_sql = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("sql"));
        if path.is_file() && (is_sql || slt::is_test_file(&path)) {
            scripts.push(path);
        }
    }
    Ok(scripts)
}
