"""Usage: tpch.py RECOUNT DATA_FOLDER. Fails on a wrong answer or a missed target."""

import re
import statistics
import sys
from pathlib import Path

import duckdb
from versus_duckdb import check_rows, on_duckdb, on_recount

RUNS = 5
MAX_RATIO = 3.0
MAX_MEGABYTES = 4000


def main(binary: str, folder: str) -> None:
    script = Path(__file__).with_suffix(".sql").read_text()
    ratios, peak = [], 0.0
    print(f"| Query | recount, ms | DuckDB {duckdb.__version__}, ms | Ratio | recount's peak, MB |")
    print("|---|--:|--:|--:|--:|")
    for name, sql in re.findall(r"^-- (Q\d+)\n(.*?);", script, re.MULTILINE | re.DOTALL):
        tables = [
            path for path in Path(folder).glob("*.parquet") if re.search(rf"\b{path.stem}\b", sql)
        ]
        ours, theirs = on_recount(binary, tables, sql, RUNS), on_duckdb(tables, sql, RUNS)
        check_rows(name, ours, theirs)
        ratios.append(ours.seconds / theirs.seconds)
        peak = max(peak, ours.peak_megabytes)
        times = f"{ours.seconds * 1000:.0f} | {theirs.seconds * 1000:.0f}"
        print(f"| {name} | {times} | {ratios[-1]:.2f} | {ours.peak_megabytes:.0f} |", flush=True)
    mean = statistics.geometric_mean(ratios)
    print(f"\nGeometric mean of the ratios: {mean:.2f}. Peak memory: {peak:.0f} MB.")
    if mean > MAX_RATIO or peak > MAX_MEGABYTES:
        sys.exit(f"the targets are a ratio of {MAX_RATIO} and {MAX_MEGABYTES} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])
