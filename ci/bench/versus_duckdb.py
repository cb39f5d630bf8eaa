"""Times one query on recount and on DuckDB, over the same Parquet files, and compares the rows."""

import csv
import io
import math
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path

import duckdb

THREADS = 2


@dataclass
class Measurement:
    """The median of some runs of a query."""

    seconds: float
    rows: list[list[str]]
    peak_megabytes: float = 0.0


def on_recount(
    binary: str, tables: Sequence[Path], sql: str, runs: int, threads: int = THREADS
) -> Measurement:
    """Each run is a new process, which opens the tables and prints the rows."""
    command = [binary, "sql", "--format", "csv", "-c", sql]
    command += [f"--table={table.stem}={table}" for table in tables]
    environment = os.environ | {"RAYON_NUM_THREADS": str(threads)}
    times, peak, output = [], 0.0, ""
    for _ in range(runs):
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment, text=True) as child:
            assert child.stdout is not None
            output = child.stdout.read()
            _, status, usage = os.wait4(child.pid, 0)
        times.append(time.perf_counter() - start)
        if status != 0:
            sys.exit(f"recount failed on: {sql}")
        peak = max(peak, usage.ru_maxrss / 1024)
    return Measurement(statistics.median(times), list(csv.reader(io.StringIO(output)))[1:], peak)


def on_duckdb(tables: Sequence[Path], sql: str, runs: int) -> Measurement:
    """In another process, since a child's peak memory starts at that of this one."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(time_duckdb, tables, sql, runs).result()


def time_duckdb(tables: Sequence[Path], sql: str, runs: int) -> Measurement:
    """The runs share a connection, after one run to warm it."""
    with duckdb.connect(config={"threads": THREADS}) as connection:
        for table in tables:
            connection.read_parquet(str(table)).create_view(table.stem)
        rows = connection.execute(sql).fetchall()
        times = []
        for _ in range(runs):
            start = time.perf_counter()
            connection.execute(sql).fetchall()
            times.append(time.perf_counter() - start)
    return Measurement(statistics.median(times), [[str(value) for value in row] for row in rows])


def same_value(ours: str, theirs: str) -> bool:
    """Equal as text or, for fractions, to twelve digits."""
    try:
        return (
            ours == theirs
            or "." in ours
            and math.isclose(float(ours), float(theirs), rel_tol=1e-12)
        )
    except ValueError:
        return False


def check_rows(name: str, ours: Measurement, theirs: Measurement) -> None:
    """Exits unless both engines gave the same rows in the same order."""
    if not theirs.rows or len(ours.rows) != len(theirs.rows):
        sys.exit(f"{name}: recount gives {len(ours.rows)} rows and DuckDB {len(theirs.rows)}")
    for our_row, their_row in zip(ours.rows, theirs.rows, strict=True):
        if len(our_row) != len(their_row) or not all(map(same_value, our_row, their_row)):
            sys.exit(f"{name}: recount gives {our_row} and DuckDB {their_row}")
