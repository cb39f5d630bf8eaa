//! JUnit XML, with one test case for each file.

use anyhow::Result;
use itertools::Itertools;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::FileOutcome;

pub fn junit(engine: &str, outcomes: &[FileOutcome]) -> Result<String> {
    let mut suite = TestSuite::new(engine);
    for outcome in outcomes {
        let mut case = TestCase::new(outcome.path.display().to_string(), status(outcome));
        case.set_classname(engine).set_time(outcome.time);
        case.set_assertions(outcome.tally.passed + outcome.tally.failed);
        suite.add_test_case(case);
    }
    let mut report = Report::new("recount");
    report.set_time(outcomes.iter().map(|outcome| outcome.time).sum()).add_test_suite(suite);
    Ok(report.to_string()?)
}

fn status(outcome: &FileOutcome) -> TestCaseStatus {
    let tally = outcome.tally;
    let (kind, message) = match &outcome.error {
        Some(error) => (NonSuccessKind::Error, error.clone()),
        None if tally.failed > 0 => (NonSuccessKind::Failure, tally.to_string()),
        None if tally.passed == 0 => return TestCaseStatus::skipped(),
        None => return TestCaseStatus::success(),
    };
    let mut status = TestCaseStatus::non_success(kind);
    status.set_message(message).set_description(outcome.failures.iter().join("\n"));
    status
}
