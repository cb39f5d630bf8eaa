//! `--override`: replaces results in a file, and leaves every other line as it is.

use std::io::Read;
use std::path::Path;

use anyhow::Result;

use crate::support::files;

const BOM: &str = "\u{FEFF}";

pub(super) struct NewResult {
    /// The line of `query`, counted from 1.
    pub record_line: usize,
    pub lines: Vec<String>,
}

/// `results` are in the file's order.
pub(super) fn replace_results(path: &Path, results: &[NewResult]) -> Result<()> {
    if results.is_empty() {
        return Ok(());
    }
    let text = files::read_text(path)?;
    let mut start = [0; BOM.len()];
    std::fs::File::open(path)?.read_exact(&mut start)?;
    let mut new = String::from(if start == BOM.as_bytes() { BOM } else { "" });
    let ending = if text.contains("\r\n") { "\r\n" } else { "\n" };

    let mut lines = text.split_inclusive('\n').zip(1..).peekable();
    for result in results {
        let is_blank = |line: &str| line.trim().is_empty();
        let precedes_result = |(line, number): &(&str, usize)| {
            *number <= result.record_line || !(is_blank(line) || line.trim() == "----")
        };
        while let Some((line, _)) = lines.next_if(precedes_result) {
            new.push_str(line);
        }
        while lines.next_if(|(line, _)| !is_blank(line)).is_some() {}
        if !new.ends_with('\n') {
            new.push_str(ending);
        }
        for line in ["----"].into_iter().chain(result.lines.iter().map(String::as_str)) {
            new.extend([line, ending]);
        }
    }
    new.extend(lines.map(|(line, _)| line));
    files::write_atomically(path, new)
}
