"""Times `recount fuzz` against bare SQLite, of the release that recount bundles."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import apsw

SEED = "1"
SQLITE_CASES = 20_000


def sqlite_rate(recount: str, folder: Path) -> float:
    """Queries a second, over those that SQLite can run. Set-up is not timed."""
    generate = ["generate", "--seed", SEED, "--cases", str(SQLITE_CASES), "--out", str(folder)]
    subprocess.run([recount, *generate], check=True, stdout=subprocess.DEVNULL)
    count, seconds = 0, 0.0
    for file in folder.iterdir():
        cursor = apsw.Connection(":memory:", statementcachesize=0).cursor()
        records = [record.splitlines() for record in file.read_text().split("\n\n")]
        for lines in records:
            if lines[0] == "statement ok" and not lines[1].startswith("DROP"):
                try:
                    cursor.execute(lines[1])
                except apsw.SQLError:
                    break  # Then the file has no query for SQLite either.
        queries = [lines[1] for lines in records if lines[0].startswith("query")]
        began = time.perf_counter()
        for query in queries:
            cursor.execute(query).fetchall()
        seconds += time.perf_counter() - began
        count += len(queries)
    return count / seconds


def fuzz(recount: str, out: Path, cases: int, jobs: int) -> tuple[float, float]:
    """Compared cases a second, and the peak memory in MB."""
    flags = ["--seed", SEED, "--cases", str(cases), "--jobs", str(jobs), "--out", str(out)]
    began = time.perf_counter()
    process = subprocess.Popen([recount, "fuzz", *flags], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - began
    if status != 0:
        sys.exit(f"recount fuzz {' '.join(flags)} failed")
    compared = json.loads((out / "summary.json").read_text())["cases"]
    return compared / seconds, usage.ru_maxrss / 1024


def main(recount: str, scratch: Path, cases: int, long_run: int) -> None:
    one, _ = fuzz(recount, scratch / "out", cases, 1)
    two, memory = fuzz(recount, scratch / "out", cases, 2)
    _, long_memory = fuzz(recount, scratch / "out", long_run, 2)
    bare = sqlite_rate(recount, scratch / "generated")
    print(f"bare SQLite {apsw.sqlite_lib_version()}: {bare:.0f} queries a second")
    print(f"one job: {one:.0f} cases a second, {one / bare:.3f} of SQLite's")
    print(f"two jobs: {two:.0f} cases a second, {two / one:.2f} times one job's")
    print(f"peak memory: {memory:.0f} MB over {cases} cases, {long_memory:.0f} MB over {long_run}")
    if one < bare / 8 or two < 1.7 * one or long_memory > min(200, 1.5 * memory):
        sys.exit("a target was missed")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4]))
