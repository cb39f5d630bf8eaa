//! The files that other teams' suites read and write, all moved into a temporary folder.

use std::fs;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Result, bail, ensure};
use itertools::Itertools;
use regex::Regex;
use tempfile::TempDir;
use walkdir::WalkDir;

use super::parse::Variables;
use super::record::{Action, QueryExpect};
use crate::support::{files, scratch};

/// How the suites' paths begin, wherever in a statement they stand.
const DATA_FOLDERS: [&str; 4] = ["data/", "test/", "../", "test_files/"];

/// A path that a suite gives from its root, which is some folder above the file.
pub fn in_suite(file: &Path, path: impl AsRef<Path>) -> Option<PathBuf> {
    let file = std::path::absolute(file).ok()?;
    let roots = file.ancestors().skip(1).filter(|root| root.parent().is_some());
    roots.map(|root| root.join(&path)).find(|found| found.exists())
}

/// The folder of one test file.
pub struct Sandbox {
    folder: TempDir,
    file: PathBuf,
    variables: Variables,
}

#[derive(PartialEq)]
enum Use {
    Writes,
    Reads,
    /// It may be no path at all.
    Unknown,
}

impl Sandbox {
    pub fn new(file: &Path) -> io::Result<Self> {
        let folder = scratch::folder()?;
        let (here, name) = (folder.path().display(), file.file_name().unwrap_or_default());
        fs::create_dir(folder.path().join("temp"))?;
        let named = [
            ("TEST_DIR", format!("{here}/temp")),
            ("TEMP_DIR", format!("{here}/temp")),
            ("DATA_DIR", format!("{here}/data")),
            ("WORKING_DIRECTORY", here.to_string()),
            ("WORKING_DIR", here.to_string()),
            ("TEST_NAME", name.display().to_string()),
            ("BASE_TEST_NAME", name.display().to_string()),
            ("UUID", "00000000-0000-4000-8000-000000000000".to_owned()),
        ];
        let named = named.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
        let variables = Variables { named, loops: Vec::new() };
        Ok(Self { folder, file: file.to_owned(), variables })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// The action with its paths in the folder, and the suite's files that it names copied there.
    /// An error says why it cannot be run.
    pub fn admit(&self, action: &Action) -> Result<Action> {
        let mut action = action.clone();
        for text in action.texts_mut() {
            for name in ["TEST_DIR", "WORKING_DIRECTORY"] {
                *text = text.replace(&format!("__{name}__"), &self.variables.named[name]);
            }
            self.variables.fill_in(text);
        }
        if let Action::Query { expected: QueryExpect::Results(results), .. } = &mut action
            && let Some(file) = results.text.strip_prefix("<FILE>:")
        {
            results.text = self.result_in(file.trim())?;
        }
        match &mut action {
            Action::Statement { sql, .. } | Action::Query { sql, .. } => *sql = self.moved(sql)?,
            Action::Load { file: Some(file), .. } => *file = self.place(file, Use::Writes)?,
            _ => {}
        }
        Ok(action)
    }

    /// The lines of a result that is kept in a file, with a header and `|` between values.
    fn result_in(&self, file: &str) -> Result<String> {
        let text = files::read_text(self.place(file, Use::Reads)?.as_ref())?;
        ensure!(!text.contains(['"', '\t']), "`{file}` has values in quotes or with tabs");
        let line = |row: &str| {
            row.split('|').map(|value| if value.is_empty() { "NULL" } else { value }).join("\t")
        };
        Ok(text.lines().skip(1).map(line).join("\n"))
    }

    fn moved(&self, sql: &str) -> Result<String> {
        static LITERAL: LazyLock<Regex> = LazyLock::new(|| {
            let passed_over = r#"--.*|/\*(?s:.*?)\*/|"[^"]*"|(?<copy>\bcopy\b)|(?<end>;)"#;
            let before = r"similar\s+to|to|attach|database|exists|location|into";
            let pattern = format!(r"(?i){passed_over}|(?:\b(?<word>{before})\s*)?'(?<text>[^']*)'");
            Regex::new(&pattern).expect("the pattern is valid")
        });
        let (mut moved, mut done, mut in_copy) = (String::new(), 0, false);
        for found in LITERAL.captures_iter(sql) {
            in_copy = found.name("copy").is_some() || (in_copy && found.name("end").is_none());
            let Some(text) = found.name("text") else { continue };
            let word = found.name("word").map(|word| word.as_str().to_lowercase());
            let purpose = match word.as_deref() {
                Some("to") if in_copy => Use::Writes,
                Some("attach" | "database" | "exists" | "into") => Use::Writes,
                Some("location") => Use::Reads,
                _ => Use::Unknown,
            };
            moved.extend([&sql[done..text.start()], &self.place(text.as_str(), purpose)?]);
            done = text.end();
        }
        Ok(moved + &sql[done..])
    }

    /// Where the file that a literal names is to be.
    fn place(&self, literal: &str, purpose: Use) -> Result<String> {
        let path = Path::new(literal);
        let inner = path.strip_prefix(self.path()).ok();
        let is_data = DATA_FOLDERS.iter().any(|start| literal.starts_with(start))
            && (path.extension().is_some() || literal.ends_with(['/', '*']));
        let is_ours = path.extension().is_some() && self.path().join(flattened(path)).exists();
        let is_path = purpose != Use::Unknown || inner.is_some() || is_data || is_ours;
        if !is_path || literal.is_empty() || literal.starts_with(":memory:") {
            return Ok(literal.to_owned());
        }
        if literal.contains("://") {
            bail!("`{literal}` is not a local file");
        }
        let path = inner.unwrap_or(path);
        let placed = self.path().join(flattened(path));
        let is_for_output = ["temp", "test_files/scratch"].iter().any(|out| path.starts_with(out));
        if !is_for_output && !placed.exists() && !self.fetch(path)? && purpose != Use::Writes {
            bail!("`{}` is not there", path.display());
        }
        if purpose != Use::Unknown && !path.starts_with("temp") {
            fs::create_dir_all(placed.parent().unwrap_or(self.path()))?;
        }
        Ok(match inner {
            Some(inner) if flattened(inner) == inner => literal.to_owned(),
            _ => format!("{}{}", placed.display(), if literal.ends_with('/') { "/" } else { "" }),
        })
    }

    /// Copies in what the suite has at a path or glob. Returns whether it has the folder at all.
    fn fetch(&self, path: &Path) -> Result<bool> {
        let is_plain =
            |part: &Component| !part.as_os_str().to_string_lossy().contains(['*', '?', '[']);
        let plain: PathBuf = path.components().take_while(is_plain).collect();
        let Some(source) = in_suite(&self.file, &plain) else {
            let folder = plain.parent().filter(|_| plain == path);
            return Ok(folder.is_some_and(|folder| in_suite(&self.file, folder).is_some()));
        };
        let rest = path.strip_prefix(&plain)?;
        let wanted = glob::Pattern::new(&rest.to_string_lossy()).ok().filter(|_| plain != path);
        // A glob is followed from a folder of data, and a folder is copied only if it is one.
        if !matches!(plain.components().next_back(), Some(Component::Normal(_))) {
            return Ok(true);
        }
        for entry in WalkDir::new(&source).follow_links(true) {
            let entry = entry?;
            let within = entry.path().strip_prefix(&source)?;
            let target: PathBuf =
                self.path().join(flattened(&plain)).iter().chain(within).collect();
            let is_wanted = wanted.as_ref().is_none_or(|pattern| pattern.matches_path(within));
            if entry.file_type().is_file() && is_wanted && !target.exists() {
                fs::create_dir_all(target.parent().unwrap_or(self.path()))?;
                io::copy(&mut fs::File::open(entry.path())?, &mut fs::File::create(target)?)?;
            }
        }
        Ok(true)
    }
}

/// A path that stays under the folder that it is joined to.
fn flattened(path: &Path) -> PathBuf {
    let parts = path.components().filter_map(|part| match part {
        Component::Normal(name) => Some(name),
        Component::ParentDir => Some("up".as_ref()),
        _ => None,
    });
    parts.collect()
}
