"""Matches the museum's bugs with findings of the fuzzer, and prints a Markdown table.

A finding matches if it fails and passes on the releases that the bug does, and has the constructs
that cause the bug. Of several, the one whose query is most like the bug's is shown.
"""

from __future__ import annotations

import json
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ENGINES = ("duckdb", "datafusion", "turso")
LEAST_SHARE = 0.8
KEYWORD = re.compile(r"\b[A-Z_]{2,}\b|<>|[<>]")

# Model-labelled: what a finding's script has to hold for its cause to be the bug's.
CAUSES = {
    "duckdb-9308": [r"NOT EXISTS", r"\w [<>]=? \w"],
    "duckdb-12582": [r"ROLLUP|CUBE|GROUPING SETS", r"\(SELECT"],
    "duckdb-pr15275": [r"CAST\(.* IN \(SELECT|NOT IN \(SELECT", r"SELECT.*SELECT.*WHERE"],
    "duckdb-pr15961": [r"JOIN \(\w+ .*JOIN LATERAL"],
    "duckdb-16803": [r"EXISTS", r"<>"],
    "duckdb-19680": [r"EXISTS", r"IS DISTINCT FROM"],
    "duckdb-21609": [r"LEFT JOIN LATERAL .*\) AS \w+ ON .* WHERE"],
    "duckdb-23979": [r"EXISTS", r" = ", r"<>"],
    "duckdb-24049": [r"REGR_COUNT"],
    "duckdb-24320": [r"\(\S+, \S+\) (NOT )?IN \(SELECT"],
    "datafusion-pr6457": [r"WHERE .*\(SELECT COUNT"],
    "datafusion-8241": [r"\w\.\w+ NOT IN \(SELECT"],
    "datafusion-pr21208": [r"\w\.\w+ IN \(SELECT (\w+\.\w+) FROM .*WHERE .*\1"],
    "datafusion-pr22530": [r"^query error.*\nSELECT .*\(SELECT"],
    "datafusion-24960": [r"EXISTS \(SELECT (COUNT|SUM|MIN|MAX)\("],
    "datafusion-pr25273": [r"FROM (\w) WHERE .*(ANY|ALL)\(SELECT \S+ FROM \1\)"],
    "datafusion-25283": [r"EXISTS .*OFFSET"],
    "datafusion-25340": [r" (\d|NULL|\(-\d\)) NOT IN \(SELECT"],
    "datafusion-25507": [r"(LEFT|RIGHT) JOIN", r"\(SELECT .*\(SELECT .*WHERE"],
    "turso-5906": [r"\(SELECT \w+\(DISTINCT"],
    "turso-8715": [r"PRIMARY KEY", r"\(SELECT .*(JOIN|FROM \w+( AS \w+)?, )"],
    "turso-8735": [r"\(SELECT .*(JOIN|FROM \w+( AS \w+)?, )"],
}


@dataclass
class Case:
    path: Path
    query: str
    wrong: set[str]
    right: set[str]

    def likeness(self, other: Case) -> float:
        own, others = (set(KEYWORD.findall(case.query)) for case in (self, other))
        return len(own & others) / len(own | others)

    def matches(self, bug: Case) -> bool:
        lines = self.path.read_text().splitlines()
        script = "\n".join(line for line in lines if not line.startswith("#"))
        has_cause = all(re.search(pattern, script, re.M) for pattern in CAUSES[bug.path.stem])
        return has_cause and bug.wrong <= self.wrong and bug.right <= self.right


def read_bug(path: Path) -> Case:
    text = path.read_text()

    def releases(verdict: str) -> set[str]:
        return set(", ".join(re.findall(rf"^# {verdict} on: (.*)", text, re.M)).split(", ")) - {""}

    query = re.findall(r"^query.*\n(.*)", text, re.M)[0]
    return Case(path, query, releases("wrong"), releases("right"))


def fuzz(recount: str, release: str, out: Path, time: str) -> list[Case]:
    if not (out / "summary.json").exists():
        flags = ["--engine", release, "--seed", "1", "--time", time, "--out", str(out)]
        subprocess.run([recount, "fuzz", *flags], stdout=subprocess.DEVNULL, check=False)
    findings = json.loads((out / "summary.json").read_text())["findings"]
    wrong = [finding for finding in findings if finding["kind"] == "wrong-result"]
    return [Case(out / finding["file"], finding["query"], set(), set()) for finding in wrong]


def replay(recount: str, release: str, findings: list[Case]) -> None:
    if not findings:
        return
    command = [recount, "run", "--engine", release, *(str(case.path) for case in findings)]
    log = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    for case in findings:
        path = re.escape(str(case.path))
        if re.search(rf"^ok +{path}$", log, re.M):
            case.right.add(release)
        elif re.search(rf"{path}:\d+: (wrong result|expected an error)", log):
            case.wrong.add(release)


def main(recount: str, museum: Path, runs: Path, time: str) -> None:
    print("| Bug | Its query | The closest finding on the same releases |\n|---|---|---|")
    total = matched = 0
    for engine in ENGINES:
        bugs = [read_bug(path) for path in sorted(museum.glob(f"{engine}-*.slt"))]
        releases = sorted(set().union(*(bug.wrong | bug.right for bug in bugs)))
        findings = [case for each in releases for case in fuzz(recount, each, runs / each, time)]
        for release in releases:
            replay(recount, release, findings)
        for bug in bugs:
            alike = [case for case in findings if case.matches(bug)]
            best = max(alike, key=bug.likeness, default=None)
            print(f"| {bug.path.stem} | `{bug.query}` | {f'`{best.query}`' if best else 'none'} |")
            total += 1
            matched += best is not None
    print(f"\n{matched} of {total} have a finding with the same constructs and releases.")
    if matched < LEAST_SHARE * total:
        sys.exit(1)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]), sys.argv[4])
