"""Usage: rediscovery.py RECOUNT RUNS PROFILE TIME SEED FILE...

Fuzzes the releases below, and prints a Markdown table of the past bugs in those files and the
findings that match them.

A finding matches if it has the constructs that cause the bug, passes where the bug is fixed, and
fails where it is not. Of several, the one whose query is most like the bug's is shown.
"""

from __future__ import annotations

import json
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

# Between them these have every bug, and for each that is fixed, the fix.
RELEASES = {
    "duckdb": "0.7.1 0.8.1 0.9.1 0.10.0 1.0.0 1.1.1 1.2.0 1.3.0 1.4.0 1.5.0 2.0.1",
    "datafusion": "25.0.0 33.0.0 42.0.0 48.0.0 53.0.0 54.0.0 55.0.0",
    "turso": "0.1.4 0.3.2 0.5.1 0.6.1 0.8.4",
    "sqlite": "3.51.0 3.55.0",
}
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
    "datafusion-11275": [r"FROM .*(, \w| JOIN ).*(, \w| JOIN )", r"DISTINCT FROM|[<>]| OR "],
    "datafusion-12980": [r"(GROUP BY|DISTINCT) .*UNION.*GROUP BY"],
    "datafusion-13885": [r"CASE WHEN (?!.*ELSE).* THEN [\w.]+ END"],
    "datafusion-16638": [r"(NOT EXISTS|ANTI JOIN|NOT IN \(SELECT|EXCEPT).*ORDER BY .*LIMIT"],
    "datafusion-21507": [r"UNIQUE", r"GROUP BY [\w.]+, "],
    "datafusion-22142": [r"CAST\([\w.]+ AS (TIMESTAMP\(\d\)|DATE)\)"],
    "datafusion-22441": [r"(LEFT|RIGHT|FULL) JOIN", r"NOT .*IS (TRUE|FALSE|NOT UNKNOWN)"],
    "datafusion-23818": [r"UNIQUE", r"ORDER BY .*, "],
    "datafusion-24654": [r"(DELETE|UPDATE) .*WHERE .*\(SELECT"],
    "datafusion-pr21057": [r"ORDER BY .*LIMIT .*\) AS \w+.* (WHERE|ON) "],
    "datafusion-pr21405": [r"[LR]PAD\(", "\u0301"],
    "datafusion-pr22132": [r"SELECT (\(?-?\d|'|TRUE|FALSE|DATE|CAST\(NULL).*GROUP BY 1"],
    "datafusion-pr22139": [r"AVG\(.*OVER .*(ROWS|RANGE|GROUPS) "],
    "datafusion-pr22571": [r"(DISTINCT|GROUP BY|UNION SELECT) .*ORDER BY .*LIMIT"],
    "datafusion-pr22697": [r"ROUND\(", r"\d{16}"],
    "duckdb-10122": [r"(LEFT|RIGHT|FULL) JOIN .*[<>].* AND .*[<>]"],
    "duckdb-11294": [r" (EXCEPT|UNION) SELECT", r"1 = 0|NULL|FALSE|false|LIMIT 0"],
    "duckdb-14398": [r"(LEAD|LAG)\(.*PARTITION BY"],
    "duckdb-15758": [r"LEAD\(.*OVER \(\)"],
    "duckdb-16074": [r"CREATE INDEX", r"WHERE .*(<|>|BETWEEN)"],
    "duckdb-19504": [r"\(WITH \w+ AS .* (IN|EXISTS|ANY|ALL) ?\(SELECT"],
    "duckdb-24307": [r"ROWS .*\d{19}"],
    "duckdb-25995": [r"LEAD\(.*OVER \(\)", r"UNION ALL"],
    "duckdb-8217": [r"(LEAD|LAG)\(.*(ROWS|RANGE) "],
    "duckdb-pr10915": [r"DELETE .*RETURNING"],
    "turso-3849": [r"INSERT INTO .*UNION"],
    "turso-3964": [r"INSERT INTO (\w) (?=.*UNION).*FROM \1\b"],
    "turso-5127": [r"INSERT INTO .*SELECT .*\(SELECT"],
    "parquet-datafusion-25221": ["EXTERNAL TABLE", r"(MIN|MAX)\(", r"CAST\("],
    "parquet-datafusion-25226": ["EXTERNAL TABLE", r"(MIN|MAX)\(\w+\)"],
    "parquet-datafusion-8335": ["EXTERNAL TABLE", "WHERE"],
    "parquet-datafusion-negative-zero": ["EXTERNAL TABLE", r"(MIN|MAX)\(", r"LIKE '-|1 / "],
    "parquet-duckdb-22515": ["EXTERNAL TABLE", r"(MIN|MAX)\("],
    "parquet-duckdb-25521": ["EXTERNAL TABLE", r"WHERE .*\d"],
    "sqlite-exists-offset": [r"EXISTS .*OFFSET"],
    "sqlite-exists-union": [r"EXISTS .*UNION"],
    "datafusion-10413": [r'"[^"]* [-+*/] [^"]*"'],
    "datafusion-16965": ["ROLLUP|CUBE|GROUPING SETS", "UNION ALL"],
    "datafusion-22247": ["SIMILAR TO"],
    "datafusion-24854": [r"NOT IN \(SELECT", r" OR |IS (NOT )?(TRUE|FALSE|NULL|UNKNOWN)|CASE"],
    "duckdb-14001": ["read_csv"],
    "duckdb-15141": [r"\bPIVOT\b", "ORDER BY"],
    "duckdb-16561": ["DOUBLE", r"AS DECIMAL\((19|[23]\d)"],
    "duckdb-16565": [r"\.\d{19}", "DOUBLE"],
    "duckdb-20006": [r"TRY\("],
    "duckdb-6804": [r"\d{9}", r"\w [-+] ", r"NOT |<>|DISTINCT FROM|IS (NOT )?(NULL|FALSE)"],
    "duckdb-7278": [r"(ON|WHERE) .*([<>].* AND .*[<>]|BETWEEN)", r"IN \(SELECT|EXISTS"],
    "duckdb-9416": [r"RANK\(\) OVER .*ROWS"],
    "turso-5907": [r"(?i)unicode\(", r"(?i)char\(|X'00"],
    "turso-6079": [r"(JOIN|FROM \w+( AS \w+)?, ).*OFFSET"],
    "turso-7918": [r"HAVING .*\w\(.*\(SELECT"],
    "turso-pr3422": [r"DEFAULT", r"INSERT INTO .*NULL"],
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

    def has_cause_of(self, bug: Case) -> bool:
        lines = self.path.read_text().splitlines()
        script = "\n".join(line for line in lines if not line.startswith("#"))
        return all(re.search(pattern, script, re.M) for pattern in CAUSES[bug.path.stem])

    def matches(self, bug: Case) -> bool:
        return self.has_cause_of(bug) and bug.wrong <= self.wrong and bug.right <= self.right


def read_bug(path: Path, among: list[str]) -> Case:
    text = path.read_text()

    def releases(verdict: str) -> set[str]:
        named = " ".join(re.findall(rf"^(?:#|--) {verdict} on: (.*)", text, re.M))
        return set(re.findall(r"\w+@[\d.]+", named.replace("==", "@").replace("pyturso", "turso")))

    queries = re.findall(r"^query.*\n(.*)", text, re.M) or text.strip().splitlines()[-1:]
    return Case(path, queries[0], releases("wrong") & {*among}, releases("right") & {*among})


def fuzz(recount: str, release: str, out: Path, flags: list[str]) -> list[Case]:
    if not (out / "summary.json").exists():
        flags = ["--engine", release, "--jobs", "1", "--out", str(out), *flags]
        subprocess.run([recount, "fuzz", *flags], capture_output=True, check=False)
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
        elif re.search(rf"{path}:\d+: (wrong |expected an error)", log):
            case.wrong.add(release)


def main(recount: str, runs: Path, flags: list[str], files: list[Path]) -> None:
    print("| Bug | Found on | Its query | The closest finding |\n|---|---|---|---|")
    found: dict[str, list[bool]] = {}
    for engine, numbers in RELEASES.items():
        releases = [f"{engine}@{number}" for number in numbers.split()]
        bugs = [read_bug(path, releases) for path in files if engine in path.stem.split("-")]
        having = sorted(set().union(*(bug.wrong for bug in bugs)))
        findings = [case for each in having for case in fuzz(recount, each, runs / each, flags)]
        for release in releases:
            telling = [bug for bug in bugs if release in bug.wrong | bug.right]
            replay(recount, release, [it for it in findings if any(map(it.has_cause_of, telling))])
        for bug in bugs:
            alike = [case for case in findings if bug.wrong and case.matches(bug)]
            best = max(alike, key=bug.likeness, default=None)
            found_on = bug.wrong & {case.path.parent.name for case in alike}
            share = f"{len(found_on)} of {len(bug.wrong)}"
            print(f"| {bug.path.stem} | {share} | `{bug.query}` | `{best and best.query}` |")
            found.setdefault(bug.path.parent.name, []).append(best is not None)
    print()
    for folder, each in found.items():
        print(f"{folder}: {sum(each)} of {len(each)} are found again.")


if __name__ == "__main__":
    recount, runs, profile, time, seed, *files = sys.argv[1:]
    flags = ["--profile", profile, "--time", time, "--seed", seed]
    main(recount, Path(runs), flags, [Path(file) for file in files])
