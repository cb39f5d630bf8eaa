"""Matches the museum's bugs with findings of the fuzzer, and prints a Markdown table.

A finding matches if it fails and passes on the releases that the bug does. Of several, the one
whose query is most like the bug's is shown. Whether the cause is the same takes a reader.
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


@dataclass
class Case:
    path: Path
    query: str
    wrong: set[str]
    right: set[str]

    def likeness(self, other: Case) -> float:
        own, others = (set(KEYWORD.findall(case.query)) for case in (self, other))
        return len(own & others) / len(own | others)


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
            alike = [
                case for case in findings if bug.wrong <= case.wrong and bug.right <= case.right
            ]
            best = max(alike, key=bug.likeness, default=None)
            print(f"| {bug.path.stem} | `{bug.query}` | {f'`{best.query}`' if best else 'none'} |")
            total += 1
            matched += best is not None
    print(f"\n{matched} of {total} have a finding that fails and passes on the same releases.")
    if matched < LEAST_SHARE * total:
        sys.exit(1)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]), sys.argv[4])
