//! Puts the shards of a campaign together, as if one run had done them all.

use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use walkdir::WalkDir;

use crate::campaign::{DISPUTED, Folder};
use crate::summary::{Groups, Shard, Summary};
use crate::support::files;

/// How many missing shards a message names.
const MOST_NAMED: usize = 20;

/// One shard's folder.
struct Run<'a> {
    folder: &'a Path,
    summary: Summary,
}

/// Writes the merged findings and summary into `out`. A refusal writes nothing.
pub fn merge(folders: &[PathBuf], out: &Path) -> Result<Summary> {
    let read = |folder| Summary::read(folder).map(|summary| Run { folder, summary });
    let runs: Vec<Run> = folders.iter().map(PathBuf::as_path).map(read).try_collect()?;
    let first = runs.first().context("there are no runs to merge")?;
    for run in &runs {
        check_same_campaign(first, run)?;
        let is_out = fs::canonicalize(out).ok() == Some(fs::canonicalize(run.folder)?);
        ensure!(!is_out, "--out {} is one of the runs to merge", out.display());
    }
    check_complete(&runs, first.summary.shard.count)?;

    let merged = combine(first, &runs);
    let mut copies = Vec::new();
    for finding in &merged.findings {
        let has_it = |run: &&Run| {
            let mut own = run.summary.findings.iter();
            own.any(|own| (&own.id, own.rank) == (&finding.id, finding.rank))
        };
        let run = runs.iter().find(has_it).context("a merged finding is from no shard")?;
        for name in finding.folder.iter().chain([&finding.file]) {
            copies.extend(run.files_under(name)?);
        }
    }
    for run in runs.iter().filter(|run| run.folder.join(DISPUTED).exists()) {
        copies.extend(run.files_under(DISPUTED)?);
    }
    Folder::open(out)?;
    for (source, name) in copies {
        copy(&source, &out.join(name))?;
    }
    merged.write(out)?;
    Ok(merged)
}

/// What decides the cases and their outcomes, by the name that a user knows it by.
fn identity(summary: &Summary) -> [(&'static str, String); 9] {
    let cases = summary.planned_cases.map_or("none".to_owned(), |cases| cases.to_string());
    let probe = &summary.probe;
    [
        ("release of recount", summary.recount.clone()),
        ("engine", summary.engine.clone()),
        ("engine's version", summary.version.clone()),
        ("engine's options", format!("{:?}", summary.options)),
        ("profile", summary.profile.clone()),
        ("seed", summary.seed.to_string()),
        ("--cases", cases),
        ("number of shards", summary.shard.count.to_string()),
        ("probe's outcome", format!("{:?}", [&probe.left_out, &probe.dialect, &probe.settings])),
    ]
}

fn check_same_campaign(first: &Run, other: &Run) -> Result<()> {
    let mut pairs = identity(&first.summary).into_iter().zip(identity(&other.summary));
    if let Some(((what, ours), (_, theirs))) = pairs.find(|(ours, theirs)| ours != theirs) {
        let (first, other) = (first.folder.display(), other.folder.display());
        bail!(
            "the runs do not belong together: the {what} is {ours} in {first}, but {theirs} in {other}"
        );
    }
    Ok(())
}

/// Names every shard that is missing, repeated or unfinished.
fn check_complete(runs: &[Run], count: u64) -> Result<()> {
    let by_index = runs.iter().into_group_map_by(|run| run.summary.shard.index);
    let mut faults = Vec::new();
    let mut missing = (0..count).filter(|index| !by_index.contains_key(index));
    let named = missing.by_ref().take(MOST_NAMED).map(|index| Shard { index, count }).collect_vec();
    match (&named[..], missing.next()) {
        ([], _) => {}
        ([only], _) => faults.push(format!("shard {only} is missing")),
        (_, more) => {
            let more = if more.is_some() { " and more" } else { "" };
            faults.push(format!("shards {}{more} are missing", named.iter().join(", ")));
        }
    }
    for (&index, same) in by_index.iter().sorted_by_key(|(index, _)| **index) {
        let folders = same.iter().map(|run| run.folder.display()).join(" and ");
        let fault = match &same[..] {
            _ if index >= count => "is out of range",
            [only] if only.summary.interrupted => "did not finish",
            [_] => continue,
            _ => "is repeated",
        };
        faults.push(format!("shard {} {fault}, in {folders}", Shard { index, count }));
    }
    ensure!(faults.is_empty(), "{}", faults.join("; "));
    Ok(())
}

fn combine(first: &Run, runs: &[Run]) -> Summary {
    let summaries = || runs.iter().map(|run| &run.summary);
    let groups: Groups = summaries().flat_map(|summary| summary.findings.clone()).collect();
    let mut merged =
        Summary { shard: Shard::default(), findings: groups.findings(), ..first.summary.clone() };
    for summary in summaries().skip(1) {
        merged.counts += summary.counts;
        // The shards are taken to have run side by side.
        merged.seconds = merged.seconds.max(summary.seconds);
        for (name, counts) in &summary.features {
            *merged.features.entry(name.clone()).or_default() += *counts;
        }
    }
    merged
}

impl Run<'_> {
    /// The file of that name, or those in the folder of that name, with their paths within the run.
    fn files_under(&self, name: &str) -> Result<Vec<(PathBuf, PathBuf)>> {
        let is_plain =
            matches!(Path::new(name).components().collect_vec()[..], [Component::Normal(_)]);
        ensure!(is_plain, "{} names a file outside itself: {name}", self.folder.display());
        let mut found = Vec::new();
        for entry in WalkDir::new(self.folder.join(name)) {
            let entry = entry.with_context(|| format!("{} lacks {name}", self.folder.display()))?;
            if entry.file_type().is_file() {
                let within = entry.path().strip_prefix(self.folder)?.to_owned();
                found.push((entry.into_path(), within));
            }
        }
        Ok(found)
    }
}

/// Leaves a file that is already there, which a user may have edited.
fn copy(source: &Path, target: &Path) -> Result<()> {
    if target.exists() {
        return Ok(());
    }
    let bytes = fs::read(source).with_context(|| format!("cannot read {}", source.display()))?;
    let folder = files::folder_of(target);
    fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    files::write_atomically(target, bytes)
}
