//! Bugs that are planted where only free nesting, or a walk of special constants, goes.

use recount::Profile;

use crate::fuzz_native::planted;

fn is_found(pattern: &str, misreading: &'static str, culprit: &str) {
    let run = planted(pattern, misreading).fuzz().profile(Profile::Query).seed(1).cases(8000).run();
    let report = run.unwrap_err().to_string();
    let is_its_finding = |line: &str| line.contains("Query:") && line.contains(culprit);
    assert!(report.lines().any(is_its_finding), "{report}");
}

#[test]
fn a_subquery_in_an_aggregate_is_written() {
    is_found(r"(SUM|COUNT|MIN|MAX)\(\(SELECT", "$1(NULL + (SELECT", "((SELECT");
}

#[test]
fn an_empty_text_as_an_argument_is_written() {
    is_found(r"(REPLACE|INSTR|TRIM)\((\w+\.\w+), ''", "$1($2, $2", ", ''");
}
