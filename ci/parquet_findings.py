"""Checks a Parquet run on DuckDB or DataFusion for false alarms, in the engine's own client.

The engine has to be wrong on a finding's files, and right on the rows that pyarrow reads from them.
If it is wrong on those too, its bug is not about Parquet, and the other engine has to be right.
usage: parquet_findings.py OUT
"""

from __future__ import annotations

import importlib
import json
import sys
from collections import Counter
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Any

# Some of DataFusion's faults depend on which thread comes first.
TRIES = 30


def read_rows(folder: Path) -> Any:
    arrow, parquet = map(importlib.import_module, ("pyarrow", "pyarrow.parquet"))
    tables = []
    for path in sorted(folder.rglob("*.parquet")):
        table = parquet.ParquetFile(path).read()
        if path.parent != folder:
            key, value = path.parent.name.split("=")
            table = table.append_column(key, arrow.array([int(value)] * len(table)))
        tables.append(table)
    return arrow.concat_tables(tables, promote_options="permissive").combine_chunks()


def run(engine: str, finding: dict[str, Any], folder: Path, in_memory: bool) -> list[Any]:
    module = importlib.import_module(engine)
    settings = [sql for sql in finding["setup"] if sql.startswith("SET ")]
    if engine == "duckdb":
        connection = module.connect()
        for sql in settings:
            connection.execute(sql)
        if in_memory:
            connection.from_arrow(read_rows(folder)).create("t")
        else:
            merging = "different schemas" in json.dumps(finding["cause"])
            files = f"{folder}/**/*.parquet"
            connection.read_parquet(files, union_by_name=merging).create_view("t")
        return list(connection.execute(finding["query"]).fetchall())
    context = module.SessionContext()
    for sql in settings:
        context.sql(sql)
    if in_memory:
        context.from_arrow(read_rows(folder), "t")
    else:
        context.register_parquet("t", f"{folder}/")
    batches = context.sql(finding["query"]).collect()
    return [row for b in batches for row in zip(*(c.to_pylist() for c in b.columns), strict=True)]


def cell(value: object) -> str:
    text = {"None": "NULL", "true": "1", "false": "0"}.get(str(value), str(value))
    try:
        return str(Decimal(int(value) if isinstance(value, bool) else text).normalize() + 0)
    except InvalidOperation:
        return text


def is_right(engine: str, finding: dict[str, Any], out: Path, in_memory: bool) -> bool:
    try:
        rows = run(engine, finding, out / finding["folder"] / "t", in_memory)
    except BaseException:  # A panic in Rust is not an Exception.
        if in_memory or finding["kind"] == "wrong-result":
            raise
        return False
    got, due = (Counter(tuple(map(cell, row)) for row in r) for r in (rows, finding["expected"]))
    return got == due


def main(out: Path) -> bool:
    summary = json.loads((out / "summary.json").read_text(encoding="utf-8"))
    engine, findings = summary["engine"], summary["findings"]
    alarms = 0
    for finding in findings:
        reproduces = not all(is_right(engine, finding, out, False) for _ in range(TRIES))
        other = "datafusion" if engine == "duckdb" else "duckdb"
        judges = ((engine, finding), (other, finding | {"setup": []}))
        judge = next((name for name, case in judges if is_right(name, case, out, True)), None)
        print(f"{finding['file']}: wrong on files: {reproduces}, right in memory on: {judge}")
        alarms += not (reproduces and judge)
    return alarms == 0 and any(finding["kind"] == "wrong-result" for finding in findings)


if __name__ == "__main__":
    sys.exit(0 if main(Path(sys.argv[1])) else "a false alarm, or no wrong result at all")
