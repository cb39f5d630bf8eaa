"""Usage: fuzz.py RECOUNT SCRATCH CASES [ENGINE...]

Times `recount fuzz` against a bare engine that only answers the generated queries.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import apsw
import duckdb

SEED = "1"
PROFILES = ("subquery", "query")


class Peer(NamedTuple):
    engine: str
    connect: Callable[[], Any]
    times_setup: bool
    slowness: int
    """It gets so many times fewer cases."""


SQLITE = Peer("sqlite", lambda: apsw.Connection(":memory:", statementcachesize=0), False, 1)
DUCKDB = Peer("duckdb@2.0.1", lambda: duckdb.connect(config={"threads": 1}), True, 25)
# For each engine under test, its peer and the share of that one's rate that we aim for.
AIMS = {"recount": (SQLITE, 0.2), "sqlite@3.55.0": (SQLITE, 0.2), "duckdb@2.0.1": (DUCKDB, 0.85)}


class Run(NamedTuple):
    per_second: float
    per_cpu_second: float
    peak_mb: float


def bare_rate(recount: str, peer: Peer, flags: list[str], folder: Path) -> float:
    """Queries a CPU second, over those that the peer takes."""
    generate = [recount, "generate", "--engine", peer.engine, "--out", str(folder), *flags]
    subprocess.run(generate, check=True, capture_output=True)
    count, seconds = 0, 0.0
    for file in folder.glob("*.slt"):
        connection = peer.connect()
        for record in file.read_text().split("\n\n"):
            lines = [line for line in record.splitlines() if not line.startswith("#")]
            is_query = bool(lines) and lines[0].startswith("query") and "error" not in lines[0]
            if is_query or lines[:1] == ["statement ok"]:
                began = time.process_time()
                connection.execute(lines[1]).fetchall()
                seconds += (time.process_time() - began) * (is_query or peer.times_setup)
                count += is_query
    return count / seconds


def fuzz(recount: str, flags: list[str], out: Path) -> Run:
    began = time.perf_counter()
    command = [recount, "fuzz", "--out", str(out), *flags]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - began
    if os.waitstatus_to_exitcode(status) not in (0, 1):
        sys.exit(f"{' '.join(command)} failed")
    compared = json.loads((out / "summary.json").read_text())["cases"]
    cpu_seconds = usage.ru_utime + usage.ru_stime
    return Run(compared / seconds, compared / cpu_seconds, usage.ru_maxrss / 1024)


def main(recount: str, scratch: Path, cases: int, engines: list[str]) -> None:
    print("| Engine | Profile | Cases a CPU second | Bare | Share | Aim | Two jobs | Peak MB |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for number, engine in enumerate(engines or AIMS):
        peer, aim = AIMS[engine]
        for profile in PROFILES:
            flags = ["--seed", SEED, "--profile", profile, "--cases"]
            sample = [*flags, str(cases // peer.slowness // 4)]
            bare = bare_rate(recount, peer, sample, scratch / f"{number}-{profile}")
            flags += [str(cases // peer.slowness), "--engine", engine, "--jobs"]
            one = fuzz(recount, [*flags, "1"], scratch / "out")
            both = "| |"
            if engine == "recount":
                two = fuzz(recount, [*flags, "2"], scratch / "out")
                both = f"{two.per_second / one.per_second:.1f} times | {two.peak_mb:.0f} |"
            rates = f"{one.per_cpu_second:.0f} | {bare:.0f} | {one.per_cpu_second / bare:.2f}"
            print(f"| {engine} | {profile} | {rates} | {aim} | {both}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]), sys.argv[4:])
