//! The geometry of the plot of findings over cases. Coordinates are percentages of its area.

use serde::Serialize;

use crate::summary::Summary;

#[derive(Serialize)]
pub struct Plot {
    /// Where the count steps up: one point for each finding, in the summary's order.
    points: Vec<Point>,
    cases: Vec<Tick>,
    findings: Vec<Tick>,
}

#[derive(Serialize)]
struct Point {
    x: f64,
    /// From the top, as in SVG.
    y: f64,
}

#[derive(Serialize)]
struct Tick {
    value: u64,
    at: f64,
}

pub fn findings_over_cases(summary: &Summary) -> Plot {
    let first_cases = summary.findings.iter().map(|finding| finding.first_case);
    // Cases are numbered over all shards.
    let generated = summary.counts.generated.saturating_mul(summary.shard.count);
    let cases = first_cases.clone().fold(generated, u64::max).max(1);
    let findings = (summary.findings.len() as u64).max(1);
    let point =
        |(case, found)| Point { x: percent(case, cases), y: 100.0 - percent(found, findings) };
    Plot {
        points: first_cases.zip(1..).map(point).collect(),
        cases: ticks(cases),
        findings: ticks(findings),
    }
}

fn percent(part: u64, whole: u64) -> f64 {
    (10_000.0 * part as f64 / whole as f64).round() / 100.0
}

/// At most six round values from 0 to `end`.
fn ticks(end: u64) -> Vec<Tick> {
    let mut steps = (0..19).flat_map(|power| [1, 2, 5].map(|digit| digit * 10u64.pow(power)));
    let step = steps.find(|step| end / step <= 5).unwrap_or(end);
    (0..=end / step).map(|n| Tick { value: n * step, at: percent(n * step, end) }).collect()
}
