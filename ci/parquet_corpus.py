"""Checks every line of a Parquet corpus's expected.tsv.

usage: parquet_corpus.py FOLDER RECOUNT sql [OPTION]...
"""

from __future__ import annotations

import csv
import json
import subprocess
import sys
from decimal import Decimal
from pathlib import Path


def is_same(expected: str, got: object) -> bool:
    if isinstance(got, (int, Decimal)):
        return Decimal(expected) == got
    return expected == ("NULL" if got is None else got)


def check(folder: Path, command: list[str], line: dict[str, str]) -> str | None:
    """What is wrong, if anything."""
    column = '"' + line["column"].replace('"', '""') + '"'
    calls = {
        "rows": "COUNT(*)",
        "non_null": f"COUNT({column})",
        "min": f"MIN({column})",
        "max": f"MAX({column})",
    }
    wanted = {name: call for name, call in calls.items() if line[name] != ""}
    items = ", ".join(f'{call} AS "{name}"' for name, call in wanted.items())
    table = f"t={folder / line['file']}"
    options = ["--format", "json", "--table", table, "-c", f"SELECT {items} FROM t"]
    result = subprocess.run(command + options, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        return result.stderr.strip()
    row = json.loads(result.stdout, parse_float=Decimal)
    wrong = [name for name in wanted if not is_same(line[name], row[name])]
    return ", ".join(f"{name} is {row[name]}, not {line[name]}" for name in wrong) or None


def main(folder: Path, command: list[str]) -> bool:
    with open(folder / "expected.tsv", encoding="utf-8", newline="") as file:
        lines = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    failed = 0
    for line in lines:
        if fault := check(folder, command, line):
            print(f"{line['file']}, column {line['column']}: {fault}")
            failed += 1
    print(f"{len(lines) - failed} passed, {failed} failed")
    return bool(lines) and failed == 0


if __name__ == "__main__":
    sys.exit(0 if main(Path(sys.argv[1]), sys.argv[2:]) else 1)
