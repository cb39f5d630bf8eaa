"""Runs `recount shrink` on each query of fixtures/own-files.

Usage: own_files.py RECOUNT DATA OUT [KIND...]
"""

from __future__ import annotations

import hashlib
import json
import pathlib
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator

DATAFUSION, DUCKDB = "datafusion@55.0.0", "duckdb@2.0.1"
MOST_SECONDS, MOST_BYTES = 60, 10_000
RUNS = [
    ("ordinary", DATAFUSION, "right"),
    ("ordinary", DUCKDB, "right"),
    ("open", DATAFUSION, "quiet"),
    ("open", DUCKDB, "quiet"),
    ("buried", DATAFUSION, "wrong"),
    ("buried", DUCKDB, "right"),
]


def queries(kind: str) -> list[str]:
    text = (pathlib.Path(__file__).parent / "fixtures/own-files" / f"{kind}.sql").read_text()
    return text.split("\n\n")[1:]


def files(folder: pathlib.Path) -> list[pathlib.Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def digests(folder: pathlib.Path) -> dict[pathlib.Path, str]:
    return {path: hashlib.md5(path.read_bytes()).hexdigest() for path in files(folder)}


def faults_of_findings(recount: str, data: pathlib.Path, out: pathlib.Path) -> Iterator[str]:
    """Each is small, names no file of the user's, and replays from anywhere."""
    for finding in json.loads((out / "summary.json").read_text())["findings"]:
        moved = out / "moved" / finding["id"]
        moved.mkdir(parents=True)
        shutil.move(out / finding["file"], moved)
        if finding["folder"]:
            shutil.move(out / finding["folder"], moved)
        size = sum(path.stat().st_size for path in files(moved))
        print(f"    {size} bytes: {finding['query']}")
        if size >= MOST_BYTES:
            yield "the finding is too large"
        for engine, status in [(DATAFUSION, 1), ("reference", 0)]:
            command = [recount, "run", str(moved / finding["file"]), "--engine", engine]
            if subprocess.run(command, capture_output=True, check=False).returncode != status:
                yield f"the finding does not replay on {engine}"
    if any(bytes(data) in path.read_bytes() for path in files(out)):
        yield "the user's path was written"


def main(recount: str, data: pathlib.Path, scratch: pathlib.Path, kinds: list[str]) -> int:
    before, failed = digests(data), False
    tables = [f"--table={path.stem}={path}" for path in data.iterdir()]
    for kind, engine, due in (run for run in RUNS if run[0] in kinds or not kinds):
        for number, sql in enumerate(queries(kind), 1):
            out, began = scratch / f"{kind}-{number}-{engine}", time.monotonic()
            command = [recount, "shrink", *tables, "-c", sql, "-e", engine, "--out", str(out)]
            ended = subprocess.run(command, capture_output=True, text=True, check=False)
            seconds, summary = time.monotonic() - began, out / "summary.json"
            verdicts = [line for line in ended.stdout.splitlines() if ": line " in line]
            print(f"{kind} {number}, {engine}, {seconds:.1f} s: {verdicts[-1:]}", flush=True)
            statuses = {"right": [0], "quiet": [0, 2], "wrong": [1]}[due]
            faults = ["too slow"] * (seconds > MOST_SECONDS)
            faults += [f"it should be {due}"] * (ended.returncode not in statuses or not verdicts)
            faults += faults_of_findings(recount, data, out) if summary.exists() else []
            if faults:
                print(f"FAILED: {faults}\n{sql}\n{ended.stdout}{ended.stderr}", flush=True)
                failed = True
    if digests(data) != before:
        sys.exit("the user's files have changed")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], pathlib.Path(sys.argv[2]), pathlib.Path(sys.argv[3]), sys.argv[4:]))
