//! `--known`: the causes of findings that a user has seen before.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::WalkDir;

use super::inquiry::{Inquiry, Triaged};
use super::script::Script;
use super::tester::{Failing, Fate};
use super::{Event, Observer, disputes};
use crate::slt;
use crate::summary::{Cause, KnownFile};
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
pub(super) struct Known(Vec<Bug>, Vec<KnownFile>);

struct Bug {
    cause: Cause,
    /// The features of its shrunk case, if it is a wrong result.
    features: Option<BTreeSet<String>>,
}

impl Known {
    /// The bugs of the files' queries that still fail. One that passes is fixed, and must not
    /// hide a new one that looks like it.
    pub fn read(files: &[PathBuf], inquiry: &mut Inquiry, observer: Observer) -> Result<Self> {
        let mut known = Self::default();
        for path in files {
            let mut file = KnownFile { file: path.display().to_string(), ..KnownFile::default() };
            let mut cases = Vec::new();
            let script = Script::read(path, &inquiry.tester.target.spec().labels());
            let read = script.and_then(|script| {
                script.for_each_case(|_, case| {
                    cases.push(case);
                    Ok(())
                })
            });
            file.why_not_judged = read.err().map(|error| format!("{error:#}"));
            for case in cases {
                match inquiry.tester.test(&case)? {
                    Fate::Failed(failing) => {
                        let bugs = bugs_of(path, failing, inquiry)?;
                        file.causes.extend(bugs.iter().map(|bug| bug.cause.clone()));
                        known.0.extend(bugs);
                    }
                    fate => file.why_not_judged = file.why_not_judged.or(fate.why_not_compared()),
                }
            }
            if let Some(reason) = &file.why_not_judged {
                observer(Event::Note(&format!(
                    "Not all of --known {} counts: {reason}",
                    file.file
                )));
            }
            known.1.push(file);
        }
        Ok(known)
    }

    pub fn files(&self) -> Vec<KnownFile> {
        self.1.clone()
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

fn bugs_of(file: &Path, failing: Failing, inquiry: &mut Inquiry) -> Result<Vec<Bug>> {
    let text = files::read_text(file)?;
    let stated =
        text.lines().filter_map(|line| line.strip_prefix("# ")?.strip_prefix(CAUSE_PREFIX));
    let stated = stated.filter_map(|json| serde_json::from_str(json).ok());
    let mut bugs: Vec<_> = stated.map(|cause| Bug { cause, features: None }).collect();
    // A file may be handwritten, or from a release with other mutants. But one that reads Parquet
    // no longer tells what is notable about its files.
    if bugs.is_empty() || !failing.case.setup.reads_parquet() {
        let Triaged { failing, cause, .. } = inquiry.triage(failing)?;
        let features = failing.reply.is_ok().then(|| inquiry.features_of(&failing));
        bugs.push(Bug { cause, features });
    }
    Ok(bugs)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bug_that_no_mutant_explains_does_not_hide_one_that_a_mutant_does() {
        let set = |names: &[&str]| names.iter().map(ToString::to_string).collect::<BTreeSet<_>>();
        let cause = Cause::Features(set(&["scalar", "like no mutant"]));
        let known = Known(vec![Bug { cause, features: Some(set(&["scalar"])) }], Vec::new());
        let features = set(&["scalar", "COUNT"]);
        assert!(!known.has(&Cause::Features(features.clone()), &features));
        let unexplained = Cause::Features(set(&["scalar", "COUNT", "like no mutant"]));
        assert!(known.has(&unexplained, &features));
    }
}
