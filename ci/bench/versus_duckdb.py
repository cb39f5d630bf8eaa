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
from functools import cache
from multiprocessing import get_context
from pathlib import Path

import duckdb

THREADS = 2

# These make DuckDB sort NULLs and divide as recount does.
LIKE_ANSWERS = """
    SET default_null_order = 'nulls_first_on_asc_last_on_desc';
    SET integer_division = true;
    SET ieee_floating_point_ops = false"""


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
    # A lone NULL is an empty line.
    rows = [row or [""] for row in csv.reader(io.StringIO(output))]
    return Measurement(statistics.median(times), rows[1:], peak)


@cache
def peer_process() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, get_context("spawn"))


def on_duckdb(tables: Sequence[Path], sql: str, runs: int) -> Measurement:
    """In another process, since a child's peak memory starts at that of this one."""
    return peer_process().submit(time_duckdb, tables, sql, runs).result()


def time_duckdb(tables: Sequence[Path], sql: str, runs: int) -> Measurement:
    """The runs share a connection, after one run to warm it."""
    with duckdb.connect(config={"threads": THREADS}) as connection:
        connection.execute(LIKE_ANSWERS).execute("SET enable_progress_bar = false")
        for table in tables:
            connection.read_parquet(str(table)).create_view(table.stem)
        rows = connection.execute(sql).fetchall()
        times = []
        for _ in range(runs):
            start = time.perf_counter()
            connection.execute(sql).fetchall()
            times.append(time.perf_counter() - start)
    texts = [["" if value is None else str(value) for value in row] for row in rows]
    return Measurement(statistics.median(times), texts)


def same_value(ours: str, theirs: str, digits: int) -> bool:
    """Equal as text or, for fractions, to that many digits."""
    try:
        return (
            ours == theirs
            or "." in ours
            and math.isclose(float(ours), float(theirs), rel_tol=10**-digits)
        )
    except ValueError:
        return False


def check_rows(name: str, ours: Measurement, theirs: Measurement, digits: int = 12) -> None:
    """Exits unless both engines gave the same rows in the same order."""
    if not theirs.rows or len(ours.rows) != len(theirs.rows):
        sys.exit(f"{name}: recount gives {len(ours.rows)} rows and DuckDB {len(theirs.rows)}")
    for our_row, their_row in zip(ours.rows, theirs.rows, strict=True):
        same = (same_value(a, b, digits) for a, b in zip(our_row, their_row, strict=False))
        if len(our_row) != len(their_row) or not all(same):
            sys.exit(f"{name}: recount gives {our_row} and DuckDB {their_row}")
