//! Reads a file with sqllogictest's parser, and refuses what that parser lets through.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use itertools::Itertools;
use sqllogictest::{
    Condition, Connection, Control, QueryExpect, Record as Parsed, RetryConfig, SortMode,
    StatementExpect,
};

use super::cells::Letter;
use crate::support::files;

const MAX_INCLUDE_DEPTH: usize = 64;
/// Files that each include the next one twice would otherwise grow without bound.
const MAX_INCLUDES: usize = 10_000;

/// One step of a test file.
#[derive(Debug)]
pub struct Record {
    pub place: Place,
    /// Its own `skipif` and `onlyif` lines, and those of the `include`s that brought it in.
    conditions: Vec<Condition>,
    pub(super) retry: Option<RetryConfig>,
    pub action: Action,
}

#[derive(Debug)]
pub enum Action {
    /// SQL whose rows do not matter.
    Statement {
        sql: String,
        expected: StatementExpect,
    },
    /// SQL with its rows or its error.
    Query {
        sql: String,
        expected: QueryExpect<Letter>,
    },
    /// A shell command, and what it must print.
    System {
        command: String,
        stdout: Option<String>,
    },
    Sleep(Duration),
    /// Skips the rest of the file.
    Halt,
    /// The sort mode of the later queries that name none.
    SortMode(SortMode),
    /// How many values `--override` writes out before it hashes them.
    HashThreshold(usize),
}

/// A file, and a line counted from 1.
#[derive(Clone, Debug)]
pub struct Place {
    pub file: Arc<Path>,
    pub line: usize,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file.display(), self.line)
    }
}

impl Record {
    /// Whether its conditions let it run on an engine with these labels.
    pub fn applies_to(&self, labels: &[String]) -> bool {
        self.conditions.iter().all(|condition| match condition {
            Condition::OnlyIf { label } => labels.contains(label),
            Condition::SkipIf { label } => !labels.contains(label),
        })
    }
}

impl Action {
    /// The SQL or the command of a record that can pass or fail.
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Statement { sql, .. } | Self::Query { sql, .. } => Some(sql),
            Self::System { command, .. } => Some(command),
            _ => None,
        }
    }
}

/// The records of a file, with those of the files that it includes.
pub fn read(path: &Path) -> Result<Vec<Record>> {
    let mut reader = Reader::default();
    reader.read(path, &[])?;
    Ok(reader.records)
}

#[derive(Default)]
struct Reader {
    records: Vec<Record>,
    /// The files being read, outermost first.
    open: Vec<PathBuf>,
    includes: usize,
}

impl Reader {
    fn read(&mut self, path: &Path, inherited: &[Condition]) -> Result<()> {
        let text = files::read_text(path)?;
        let identity = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        ensure!(
            !self.open.contains(&identity),
            "include cycle: {} includes itself",
            path.display()
        );
        self.open.push(identity);

        let file: Arc<Path> = path.into();
        let at = |line: u32| Place { file: file.clone(), line: line as usize };
        let parsed = sqllogictest::parse::<Letter>(&tidied(&text, &at)?)
            .map_err(|error| anyhow!("{}: {}", at(error.location().line()), error.kind()))?;
        let mut conditions = inherited.to_vec();
        for record in parsed {
            let (line, retry, action) = match record {
                Parsed::Condition(condition) => {
                    conditions.push(condition);
                    continue;
                }
                Parsed::Include { loc, filename } => {
                    self.include(&at(loc.line()), &filename, &conditions)?;
                    conditions.truncate(inherited.len());
                    continue;
                }
                Parsed::Statement { loc, sql, expected, retry, .. } => {
                    (loc.line(), retry, Action::Statement { sql, expected })
                }
                Parsed::Query { loc, sql, expected, retry, .. } => {
                    (loc.line(), retry, Action::Query { sql, expected })
                }
                Parsed::System { loc, command, stdout, retry, .. } => {
                    (loc.line(), retry, Action::System { command, stdout })
                }
                Parsed::Sleep { loc, duration } => (loc.line(), None, Action::Sleep(duration)),
                Parsed::Halt { loc } => (loc.line(), None, Action::Halt),
                Parsed::HashThreshold { loc, threshold } => {
                    (loc.line(), None, Action::HashThreshold(threshold as usize))
                }
                Parsed::Control(Control::SortMode(mode)) => (0, None, Action::SortMode(mode)),
                // Both layouts of a result are always read.
                Parsed::Control(_)
                | Parsed::Subtest { .. }
                | Parsed::Connection(Connection::Default) => {
                    continue;
                }
                Parsed::Comment(_) | Parsed::Newline => continue,
                other => bail!("{}: `{other}` is not supported", path.display()),
            };
            let place = at(line);
            check(&action).with_context(|| place.to_string())?;
            let conditions = std::mem::replace(&mut conditions, inherited.to_vec());
            self.records.push(Record { place, conditions, retry, action });
        }
        self.open.pop();
        Ok(())
    }

    fn include(&mut self, place: &Place, pattern: &str, conditions: &[Condition]) -> Result<()> {
        ensure!(
            self.open.len() < MAX_INCLUDE_DEPTH,
            "{place}: includes are nested over {MAX_INCLUDE_DEPTH} deep"
        );
        let folder =
            glob::Pattern::escape(&place.file.parent().unwrap_or(Path::new("")).to_string_lossy());
        let matches = glob::glob(&Path::new(&folder).join(pattern).to_string_lossy());
        let paths: Vec<PathBuf> = matches.with_context(|| place.to_string())?.try_collect()?;
        ensure!(!paths.is_empty(), "{place}: no file matches `{pattern}`");
        for path in paths {
            self.includes += 1;
            ensure!(
                self.includes <= MAX_INCLUDES,
                "{place}: over {MAX_INCLUDES} files are included"
            );
            self.read(&path, conditions).with_context(|| place.to_string())?;
        }
        Ok(())
    }
}

/// The same lines as the parser needs them: no blanks on an empty line or after `----`, and
/// no comment after a condition.
fn tidied(text: &str, at: &impl Fn(u32) -> Place) -> Result<String> {
    let mut tidy = String::with_capacity(text.len() + 1);
    let mut in_record = false;
    for (line, number) in text.lines().zip(1..) {
        // A lone CR ends no line, so a file made of them could pass as one long comment.
        ensure!(
            !line.trim_end().contains('\r'),
            "{}: a carriage return stands inside the line; save the file with LF or CRLF line ends",
            at(number)
        );
        let words = line.split_whitespace().take(3).collect_vec();
        tidy.push_str(match words[..] {
            [] => {
                in_record = false;
                ""
            }
            ["----"] => "----",
            _ if in_record => line,
            [first, ..] if first.starts_with('#') => line.trim_start(),
            ["statement" | "query" | "system", ..] => {
                in_record = true;
                line
            }
            ["skipif" | "onlyif" | "halt", ..] => line.split('#').next().unwrap_or(line),
            ["let", ..] | ["control", "substitution", "on"] => {
                bail!("{}: variables are not supported, since SQL is sent as written", at(number))
            }
            ["connection", name] if name != "default" => {
                bail!("{}: a second connection is not supported", at(number))
            }
            _ => line,
        });
        tidy.push('\n');
    }
    Ok(tidy)
}

fn check(action: &Action) -> Result<()> {
    if let Some(text) = action.text() {
        let first = text.lines().next().unwrap_or_default();
        ensure!(!first.is_empty() && first != "----", "the next line should hold the record's SQL");
    }
    let Action::Query { expected: QueryExpect::Results { types, sort_mode, label, .. }, .. } =
        action
    else {
        return Ok(());
    };
    ensure!(!types.is_empty(), "`query` needs a type letter for each column, as in `query IT`");
    // The parser takes any word that is no sort mode for a label.
    if let (None, Some(label)) = (sort_mode, label) {
        let modes = ["nosort", "rowsort", "valuesort"];
        let word = label.to_lowercase();
        if let [mode] = similar::get_close_matches(word.as_str(), &modes, 1, 0.6)[..] {
            bail!("`{label}` is no sort mode; write `{mode}`, or `nosort {label}` for a label");
        }
    }
    Ok(())
}
