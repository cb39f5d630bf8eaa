"""Usage: tpc.py tpch|tpcds RECOUNT DATA_FOLDER QUERIES [NUMBER...].

Fails on a wrong answer.
"""

import re
import statistics
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import duckdb
from versus_duckdb import check_rows, on_duckdb, on_recount

MAX_MEAN_RATIO = 0.5
MAX_RATIO = 1.5
MAX_MEGABYTES = 2000


class Suite(NamedTuple):
    queries: int
    runs: int
    digits: int
    """To how many digits fractions have to agree."""


SUITES = {"tpch": Suite(10, 5, 12), "tpcds": Suite(99, 3, 5)}


def read_queries(source: Path) -> dict[int, str]:
    """From a folder of numbered files, or from one file with a `-- Q1` above each query."""
    if source.is_dir():
        return {int(path.stem): path.read_text() for path in sorted(source.glob("*.sql"))}
    found = re.findall(r"^-- Q(\d+)\n(.*?);", source.read_text(), re.MULTILINE | re.DOTALL)
    return {int(number): sql for number, sql in found}


def main(name: str, binary: str, folder: str, source: str, *numbers: str) -> None:
    suite, queries = SUITES[name], read_queries(Path(source))
    if len(queries) != suite.queries or not {*map(int, numbers)} <= queries.keys():
        sys.exit(f"{source} has the queries {sorted(queries)}")
    # It leaves the files that exist.
    generate = [str(Path(sys.executable).with_name("tpcgen-cli")), name, "parquet", "--quiet"]
    subprocess.run([*generate, "--scale-factor", "1", "--output-dir", folder], check=True)
    files = sorted(Path(folder).glob("*.parquet"))

    ratios, peak = {}, 0.0
    print(f"| Query | recount, ms | DuckDB {duckdb.__version__}, ms | Ratio | recount's peak, MB |")
    print("|---|--:|--:|--:|--:|")
    for number in [*map(int, numbers)] or queries:
        sql = queries[number]
        tables = [path for path in files if re.search(rf"\b{path.stem}\b", sql)]
        ours = on_recount(binary, tables, sql, suite.runs)
        theirs = on_duckdb(tables, sql, suite.runs)
        check_rows(f"Q{number}", ours, theirs, suite.digits)
        ratios[number] = ours.seconds / theirs.seconds
        peak = max(peak, ours.peak_megabytes)
        times = f"{ours.seconds * 1000:.0f} | {theirs.seconds * 1000:.0f} | {ratios[number]:.2f}"
        print(f"| Q{number} | {times} | {ours.peak_megabytes:.0f} |", flush=True)
    mean, slowest = statistics.geometric_mean(ratios.values()), max(ratios, key=ratios.__getitem__)
    print(f"\nGeometric mean of the ratios: {mean:.2f}.", end=" ")
    print(f"Greatest: {ratios[slowest]:.2f}, on Q{slowest}. Peak memory: {peak:.0f} MB.")
    print(f"We aim for a mean of {MAX_MEAN_RATIO}, at most {MAX_RATIO}, and {MAX_MEGABYTES} MB.")


if __name__ == "__main__":
    main(*sys.argv[1:])
