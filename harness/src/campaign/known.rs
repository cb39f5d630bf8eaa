//! `--known`: the causes of findings that a user has seen before.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::WalkDir;

use super::disputes;
use super::script::for_each_case;
use super::tester::{Fate, Tester};
use super::triage::Triaged;
use crate::slt;
use crate::summary::Cause;
use crate::support::files;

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

/// The bugs that a user knows of.
#[derive(Default)]
pub(super) struct Known(Vec<Bug>);

struct Bug {
    cause: Cause,
    /// The features of its shrunk case, if it is a wrong result.
    features: Option<BTreeSet<String>>,
}

impl Known {
    /// The bugs of the files' queries that still fail. One that passes is fixed, and must not
    /// hide a new one that looks like it.
    pub fn read(files: &[PathBuf], tester: &mut Tester) -> Result<Self> {
        let mut bugs = Vec::new();
        for file in files {
            let text = files::read_text(file)?;
            let stated =
                text.lines().filter_map(|line| line.strip_prefix("# ")?.strip_prefix(CAUSE_PREFIX));
            let stated: Vec<Cause> =
                stated.filter_map(|json| serde_json::from_str(json).ok()).collect();
            for_each_case(file, &tester.target.spec().labels(), |_, case| {
                let Fate::Failed(failing) = tester.test(&case)? else { return Ok(()) };
                bugs.extend(
                    stated.iter().map(|cause| Bug { cause: cause.clone(), features: None }),
                );
                // A file may be handwritten, or from a release with other mutants. But one that
                // reads Parquet no longer tells what is notable about its files.
                if stated.is_empty() || !case.setup.reads_parquet() {
                    let Triaged { failing, cause, .. } = tester.triage(failing)?;
                    let features = failing.reply.is_ok().then(|| tester.features_of(&failing));
                    bugs.push(Bug { cause, features });
                }
                Ok(())
            })?;
        }
        Ok(Self(bugs))
    }

    /// Whether a finding with this cause, and these features once shrunk, is one of them.
    pub fn has(&self, cause: &Cause, features: &BTreeSet<String>) -> bool {
        self.0.iter().any(|bug| match (&bug.cause, cause) {
            (Cause::Mutants(known), Cause::Mutants(new)) => !known.is_disjoint(new),
            // A mutant may explain some cases of a bug and not others.
            (Cause::Mutants(_), Cause::Features(_)) | (Cause::Features(_), Cause::Mutants(_)) => {
                bug.features.as_ref().is_some_and(|known| known.is_subset(features))
            }
            _ => bug.cause.covers(cause),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bug_that_no_mutant_explains_does_not_hide_one_that_a_mutant_does() {
        let set = |names: &[&str]| names.iter().map(ToString::to_string).collect::<BTreeSet<_>>();
        let cause = Cause::Features(set(&["scalar", "like no mutant"]));
        let known = Known(vec![Bug { cause, features: Some(set(&["scalar"])) }]);
        let features = set(&["scalar", "COUNT"]);
        assert!(!known.has(&Cause::Features(features.clone()), &features));
        let unexplained = Cause::Features(set(&["scalar", "COUNT", "like no mutant"]));
        assert!(known.has(&unexplained, &features));
    }
}
