//! `--override`: replaces results in a file, and leaves every other line as it is.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::parse;
use super::read::Script;
use crate::support::files;

const BOM: &str = "\u{FEFF}";

pub(super) struct NewResult {
    /// The line of `query`, counted from 1.
    pub record_line: usize,
    /// How many lines the old result has.
    pub old_length: usize,
    pub lines: Vec<String>,
}

/// `results` are in the file's order. Nothing is written unless the file is still the script.
pub(super) fn replace_results(path: &Path, script: &Script, results: &[NewResult]) -> Result<()> {
    if results.is_empty() {
        return Ok(());
    }
    let new = rewritten(path, script.text(), results)?;
    let revised = script.revised(new).context("the new results cannot be read back")?;
    let changed = || format!("{} changed while it ran, so nothing was written", path.display());
    let old = std::fs::read(path).with_context(changed)?;
    let bom = if old.starts_with(BOM.as_bytes()) { BOM } else { "" };
    let is_written = files::read_text_from(&old[..]).is_ok_and(|text| text == script.text())
        && files::write_if(path, [bom, revised.text()].concat(), |now| now == old)?;
    ensure!(is_written, changed());
    Ok(())
}

fn rewritten(path: &Path, text: &str, results: &[NewResult]) -> Result<String> {
    let ending = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let (mut new, mut lines) = (String::new(), text.split_inclusive('\n').zip(1..).peekable());
    for result in results {
        let refuse =
            |line, why: &str| bail!("{}:{line}: {why}; nothing was written", path.display());
        let precedes_result = |(line, number): &(&str, usize)| {
            *number <= result.record_line || !matches!(line.trim(), "" | "----")
        };
        while let Some((line, _)) = lines.next_if(precedes_result) {
            new.push_str(line);
        }
        lines.next_if(|(line, _)| line.trim() == "----");
        for (line, number) in lines.by_ref().take(result.old_length) {
            let line = line.trim_end();
            if is_no_value(line) && !result.lines.iter().any(|kept| kept == line) {
                return refuse(number, "this may be no result, so put a blank line before it");
            }
        }
        if result.lines.iter().any(|line| line.trim().is_empty() || line.contains(['\n', '\r'])) {
            return refuse(result.record_line, "the result has a line that would end the record");
        }
        if !new.ends_with('\n') {
            new.push_str(ending);
        }
        for line in ["----"].into_iter().chain(result.lines.iter().map(String::as_str)) {
            new.extend([line, ending]);
        }
    }
    new.extend(lines.map(|(line, _)| line));
    Ok(new)
}

/// Whether a line under `----` looks like a comment or a part of the next record.
fn is_no_value(line: &str) -> bool {
    let first_word = line.split_whitespace().next().unwrap_or_default();
    let is_opener = ["statement", "query", "system", "endloop", "----"].contains(&first_word);
    is_opener || first_word.starts_with('#') || parse::is_directive(line)
}
