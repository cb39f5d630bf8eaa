//! `recount report`. ci/checks/report opens the page in a browser.

use serde_json::json;

use crate::workspace::Workspace;

/// A summary with only the fields that every release writes.
fn summary(text: &str) -> String {
    let finding = json!({
        "id": text, "kind": "wrong-result", "file": text, "known": false, "setup": [text],
        "query": text, "expected": [["1", text]], "got": [["1", "NULL"]], "message": text,
        "first_case": 60, "duplicates": 14, "diagnosis": text,
    });
    let summary = json!({
        "format": 1, "engine": text, "version": text, "profile": text, "seed": u64::MAX,
        "cases": 9600, "correlated": 8900, "unsupported": 120, "ambiguous": 3, "disputed": 0,
        "seconds": 31.2, "findings": [finding],
    });
    summary.to_string()
}

#[test]
fn text_stays_text() {
    let workspace = Workspace::new();
    workspace.write("run/summary.json", summary("\"><marquee>{{ 6 * 7 }}"));
    workspace.run(&["report", "run"]).expect(0, "run/report.html");
    let page = workspace.read("run/report.html");
    assert!(page.contains("&quot;&gt;&lt;marquee&gt;{{ 6 * 7 }}") && !page.contains("<marquee"));
    assert!(page.contains("seed 18446744073709551615") && page.contains("9,600"));
}

#[test]
fn fuzz_writes_the_page_that_report_does() {
    let workspace = Workspace::new();
    workspace.run(&["fuzz", "--cases", "50", "--out", "run"]).expect(0, "No findings");
    let page = workspace.read("run/report.html");
    assert!(page.contains("no findings") && page.contains("scalar subquery"));
    workspace.write("run/report.html", "").run(&["report", "run"]).expect(0, "report.html");
    assert_eq!(workspace.read("run/report.html"), page);
}

#[test]
fn a_folder_without_a_summary_is_named() {
    let workspace = Workspace::new();
    workspace.run(&["report", "run"]).expect(2, "cannot read run/summary.json");
    workspace.write("run/summary.json", &summary("a")[..40]);
    workspace.run(&["report", "run"]).expect(2, "run/summary.json is not a summary");
}
