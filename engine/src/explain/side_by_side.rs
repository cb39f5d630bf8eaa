//! Two plans in two columns, with the lines that differ marked.

use itertools::Itertools;
use similar::{Algorithm, DiffTag, capture_diff_slices};

/// `before` on the left and `after` on the right. A changed line starts with `!`.
pub fn compare(before: &str, after: &str) -> String {
    let [before, after] = [before, after].map(|plan| plan.lines().collect_vec());
    // An operator that merely moved deeper into the tree has not changed.
    let [old, new] = [&before, &after].map(|lines| {
        lines.iter().map(|line| line.trim_start_matches([' ', ':', '+', '-'])).collect_vec()
    });
    let width = before.iter().map(|line| line.chars().count()).max().unwrap_or(0);
    let mut text = String::new();
    for operation in capture_diff_slices(Algorithm::Myers, &old, &new) {
        let (tag, old, new) = operation.as_tag_tuple();
        let mark = if tag == DiffTag::Equal { ' ' } else { '!' };
        for pair in before[old].iter().zip_longest(&after[new]) {
            let (left, right) = pair.or(&"", &"");
            let padding = " ".repeat(width - left.chars().count());
            text += format!("{mark} {left}{padding} | {right}").trim_end();
            text.push('\n');
        }
    }
    text
}
