//! `--known`: the causes of findings that a user has seen before.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::WalkDir;

use super::disputes;
use super::tester::{Fate, Tester};
use crate::case::for_each_case;
use crate::summary::Cause;
use crate::{files, slt};

/// Begins the comment in which a finding's file states its cause.
pub(super) const CAUSE_PREFIX: &str = "Cause, for --known: ";

/// The test files in a folder, which may have none.
pub(super) fn files(folder: Option<&Path>) -> Result<Vec<PathBuf>> {
    let Some(folder) = folder else { return Ok(Vec::new()) };
    let entries = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    let mut files = Vec::new();
    for entry in
        entries.filter_entry(|entry| entry.depth() == 0 || entry.file_name() != disputes::FOLDER)
    {
        let entry = entry.with_context(|| format!("cannot read --known {}", folder.display()))?;
        if entry.file_type().is_file() && slt::is_test_file(entry.path()) {
            files.push(entry.into_path());
        }
    }
    Ok(files)
}

/// The causes of the files' queries that still fail. One that passes is a fixed bug, and must
/// not hide a new one that looks like it.
pub(super) fn causes(files: &[PathBuf], tester: &mut Tester) -> Result<Vec<Cause>> {
    let mut causes = Vec::new();
    for file in files {
        let text = files::read_text(file)?;
        let stated =
            text.lines().filter_map(|line| line.strip_prefix("# ")?.strip_prefix(CAUSE_PREFIX));
        let stated: Vec<Cause> =
            stated.filter_map(|json| serde_json::from_str(json).ok()).collect();
        for_each_case(file, &tester.target.spec().labels(), |_, case| {
            if let Fate::Failed(failing) = tester.test(&case)? {
                causes.extend(stated.iter().cloned());
                // A file may be handwritten, or from a release with other mutants. But one
                // that reads Parquet no longer tells what is notable about its files.
                if stated.is_empty() || !case.setup.reads_parquet() {
                    causes.push(tester.find_cause(failing)?.1);
                }
            }
            Ok(())
        })?;
    }
    Ok(causes)
}
