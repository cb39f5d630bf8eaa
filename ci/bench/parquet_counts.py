"""Times counts over 1,000 Parquet files on recount and its peers, and then over 10,000.

recount is timed as a whole process. A peer is timed on its query alone, in a process that has
imported it and not yet seen the files. Exits with 1 if an answer differs.
"""

from __future__ import annotations

import importlib
import os
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

FILES = 1_000
ROWS = 20_000
RUNS = 7
PEERS = ("duckdb", "datafusion", "polars")


class Query(NamedTuple):
    name: str
    where: str
    target: float
    """How many times as fast as the fastest peer recount has to be."""


QUERIES = (
    Query("`COUNT(*)`", "", 8),
    Query("range, two files undecided", "WHERE id BETWEEN 5010000 AND 15010000", 8),
    Query("full scan, integer", "WHERE quantity < 50", 0.8),
    Query("full scan, float", "WHERE amount < 500", 0.8),
    Query("full scan, text", "WHERE city = 'city-17'", 0.8),
)


class Run(NamedTuple):
    rows: int
    seconds: float
    megabytes: float = 0


def write_files(folder: str) -> None:
    """Files as pyarrow writes them by default: one row group, Snappy, dictionaries."""
    arrow, parquet, numpy = map(importlib.import_module, ("pyarrow", "pyarrow.parquet", "numpy"))
    random = numpy.random.default_rng(1)
    cities = arrow.array([f"city-{number}" for number in range(100)])
    for file in range(FILES):
        columns = {
            "id": numpy.arange(file * ROWS, (file + 1) * ROWS),
            "quantity": random.integers(0, 100, ROWS),
            "amount": random.integers(0, 100_000, ROWS) / 100,
            "city": cities.take(random.integers(0, 100, ROWS)),
        }
        parquet.write_table(arrow.table(columns), f"{folder}/part-{file:04}.parquet")


def connect(peer: str, folder: str, where: str) -> Callable[[], int]:
    """Starts a peer, warms it on a query without files, and gives the call to time."""
    module = importlib.import_module(peer)
    sql = f"SELECT COUNT(*) AS n FROM t {where}"
    if peer == "duckdb":
        connection = module.connect()
        connection.execute("SELECT COUNT(*) FROM range(9)").fetchall()
        sql = f"SELECT COUNT(*) FROM read_parquet(?) {where}"
        return lambda: int(connection.execute(sql, [f"{folder}/*.parquet"]).fetchone()[0])
    if peer == "datafusion":
        context = module.SessionContext()
        context.sql("SELECT COUNT(*) FROM (VALUES (1))").collect()[0][0][0].as_py()

        def count() -> int:
            context.register_parquet("t", f"{folder}/")
            return int(context.sql(sql).collect()[0][0][0].as_py())

        return count
    module.SQLContext(t=module.LazyFrame({"a": [1]})).execute("SELECT COUNT(*) FROM t").collect()
    return lambda: int(
        module.SQLContext(t=module.scan_parquet(f"{folder}/*.parquet"))
        .execute(sql)
        .collect()
        .item()
    )


def time_peer(peer: str, folder: str, where: str) -> None:
    count = connect(peer, folder, where)
    start = time.perf_counter()
    print(count(), time.perf_counter() - start)


def in_new_process(*arguments: str | Path) -> list[str]:
    return subprocess.check_output([sys.executable, __file__, *arguments], text=True).split()


def run_peer(peer: str, folder: Path, query: Query) -> Run:
    count, seconds = in_new_process("--time", peer, folder, query.where)
    return Run(int(count), float(seconds))


def run_recount(recount: str, folder: Path, query: Query) -> Run:
    sql = f"SELECT COUNT(*) FROM t {query.where}"
    return run_process(recount, "sql", "--table", f"t={folder}", "--format", "csv", "-c", sql)


def run_process(*command: str) -> Run:
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status != 0 or process.stdout is None:
            sys.exit(f"failed: {command}")
        return Run(int(process.stdout.read().split()[-1]), seconds, usage.ru_maxrss / 1024)


def milliseconds(runs: list[Run]) -> float:
    return 1000 * statistics.median(run.seconds for run in runs)


def compare(recount: str, folder: Path, query: Query) -> None:
    runs: dict[str, list[Run]] = {name: [] for name in ("recount", *PEERS)}
    for _ in range(RUNS):
        runs["recount"].append(run_recount(recount, folder, query))
        for peer in PEERS:
            runs[peer].append(run_peer(peer, folder, query))
    counts = {(name, run.rows) for name in runs for run in runs[name]}
    if len({count for _, count in counts}) > 1:
        sys.exit(f"the answers differ on {query.name}: {sorted(counts)}")
    ours, *theirs = (milliseconds(each) for each in runs.values())
    ratio = min(theirs) / ours
    times = " | ".join(f"{each:.1f}" for each in (ours, *theirs))
    print(f"| {query.name} | {times} | {ratio:.1f} | {query.target} |", flush=True)


def compare_with_floor(recount: str, floor: str, folder: Path) -> None:
    pairs = [
        (run_recount(recount, folder, QUERIES[0]), run_process(floor, str(folder)))
        for _ in range(10 * RUNS)
    ]
    ours, least = (milliseconds([pair[side] for pair in pairs]) for side in (0, 1))
    print(f"`COUNT(*)` takes {ours:.1f} ms, and only reading the files' ends {least:.1f} ms.")
    print(f"That is {ours / least:.2f} times as long. We aim for 1.5.\n", flush=True)


def scale(recount: str, small: Path, large: Path, query: Query) -> None:
    pairs = [[run_recount(recount, each, query) for each in (small, large)] for _ in range(3)]
    few, many = ([pair[side] for pair in pairs] for side in (0, 1))
    if many[0].rows != 10 * few[0].rows:
        sys.exit(f"ten times the files give {many[0].rows}, not 10 x {few[0].rows}")
    growth = milliseconds(many) / milliseconds(few)
    megabytes = max(run.megabytes for run in many)
    print(f"| {query.name} | {milliseconds(many):.0f} | {growth:.1f} | {megabytes:.0f} |")


def main(recount: str, floor: str, scratch: Path) -> None:
    small, large = scratch / "1000", scratch / "10000"
    if not large.exists():
        small.mkdir(parents=True, exist_ok=True)
        in_new_process("--write", small)
        large.mkdir()
        for file in small.iterdir():
            for copy in range(10):
                os.link(file, large / f"{copy}-{file.name}")
    compare_with_floor(recount, floor, small)
    print("| Query | recount, ms | DuckDB | DataFusion | Polars | Times as fast | Target |")
    print("|---|---|---|---|---|---|---|")
    for query in QUERIES:
        compare(recount, small, query)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
    print("\n| Query on 10,000 files | ms | Times as long as on 1,000 | Peak MB |")
    print("|---|---|---|---|")
    for query in QUERIES[:3]:
        scale(recount, small, large, query)
    print("\nWe aim for at most 13 times as long, and under 200 MB.")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--write", folder]:
            write_files(folder)
        case ["--time", peer, folder, where]:
            time_peer(peer, folder, where)
        case [recount, floor, scratch]:
            main(recount, floor, Path(scratch))
        case _:
            sys.exit("usage: parquet_counts.py RECOUNT FLOOR FOLDER")
