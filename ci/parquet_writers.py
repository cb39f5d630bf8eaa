"""Writes Parquet files whose statistics are easy to get wrong, with the library that is named.

usage: parquet_writers.py pyarrow|duckdb|datafusion|polars FOLDER

Each file has one column, `a`. A type or an option that the release lacks is left out.
"""

from __future__ import annotations

import datetime
import importlib
import random
import sys
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import partial
from typing import Any

Job = tuple[str, Callable[[str], object]]
NAN, INFINITY = float("nan"), float("inf")
DAY, INSTANT = datetime.date.fromisoformat, datetime.datetime.fromisoformat
TEXTS = ["", "A", "b", "m", "z" * 70, "z" * 300 + "y", "é", "\U0010ffff" * 80]

# For each kind of column: its type in Arrow and in DuckDB, and values in ascending order.
KINDS: dict[str, tuple[tuple[Any, ...], str, list[Any]]] = {
    "boolean": (("bool_",), "BOOLEAN", [False, True]),
    "int8": (("int8",), "TINYINT", [-128, -1, 0, 1, 127]),
    "int64": (("int64",), "BIGINT", [-(2**63), -1, 0, 256, 2**63 - 1]),
    "uint32": (("uint32",), "UINTEGER", [0, 1, 2**31, 2**32 - 1]),
    "uint64": (("uint64",), "UBIGINT", [0, 1, 2**63, 2**64 - 1]),
    "float": (("float32",), "FLOAT", [-INFINITY, -1.5, 0.0, 2.5, INFINITY, NAN]),
    "double": (("float64",), "DOUBLE", [-INFINITY, -1.5, -0.0, 2.5, INFINITY, NAN]),
    "text": (("string",), "VARCHAR", TEXTS),
    "binary": (("binary",), "BLOB", [b"", b"\x00", b"a", b"\x80", b"\xff" * 300]),
    "date": (("date32",), "DATE", [DAY("1900-01-01"), DAY("1970-01-01"), DAY("2024-02-29")]),
    "time": (("time64", "us"), "TIME", [datetime.time(0), datetime.time(1), datetime.time(23)]),
    **{
        f"timestamp-{unit}": (
            ("timestamp", unit),
            f"TIMESTAMP_{unit}",
            [INSTANT("1900-01-01"), INSTANT("1970-01-01"), INSTANT("2024-02-29")],
        )
        for unit in ("s", "ms", "ns")
    },
    **{
        f"decimal-{digits}": (
            ("decimal128", digits, 2),
            f"DECIMAL({digits},2)",
            [Decimal(text) for text in ("-2.57", "-1.28", "0.00", "1.00", "1.28", "2.56")],
        )
        for digits in (4, 18, 38)
    },
}


def columns(values: list[Any]) -> Iterator[tuple[str, list[list[Any]]]]:
    """Columns as lists of chunks, in which an extreme or a NULL comes first, last or never."""
    dice = random.Random(1)
    yield "rising", [[value] * 700 for value in [*values, None]]
    yield "falling", [[value] * 700 for value in [None, *reversed(values)]]
    yield "inner", [values[1:-1] or values[:1]]
    yield "ends-first", [[values[0], values[-1]] * 700, values[1:2] * 1400]
    yield "greatest", [values[-1:]]
    yield "nulls", [[None, None]]
    drawn = (dice.sample([*values, None], 2) for _ in range(6))
    yield "mixed", [dice.choices(pair, k=500) for pair in drawn]


def arrow_tables() -> Iterator[tuple[str, Callable[[], Any]]]:
    arrow = importlib.import_module("pyarrow")

    def table(ty: Any, values: list[Any], chunks: list[list[Any]], form: str) -> Any:
        def array(chunk: list[Any]) -> Any:
            if form == "plain":
                return arrow.array(chunk, ty)
            if form == "dictionary":
                return arrow.array(chunk, ty).dictionary_encode()
            # A dictionary with members that no row has, and not in their order.
            members = values[::-1]
            keys = [None if value is None else members.index(value) for value in chunk]
            return arrow.DictionaryArray.from_arrays(
                arrow.array(keys, arrow.int32()), arrow.array(members, ty)
            )

        return arrow.table({"a": arrow.chunked_array([array(chunk) for chunk in chunks])})

    for kind, ((name, *arguments), _, values) in KINDS.items():
        ty = getattr(arrow, name)(*arguments)
        for shape, chunks in columns(values):
            for form in ("plain", "dictionary", "members"):
                yield f"{kind}.{form}.{shape}", partial(table, ty, values, chunks, form)


def pyarrow_jobs() -> Iterator[Job]:
    parquet = importlib.import_module("pyarrow.parquet")
    ways: dict[str, dict[str, object]] = {
        "default": {},
        "pages": {"data_page_size": 64, "row_group_size": 2000, "data_page_version": "2.0"},
        "undictionaried": {"data_page_size": 64, "use_dictionary": False},
    }

    def write(table: Callable[[], Any], options: dict[str, object], path: str) -> None:
        parquet.write_table(table(), path, **options)

    for name, table in arrow_tables():
        for way, options in ways.items():
            yield f"{name}.{way}", partial(write, table, options)


def datafusion_jobs() -> Iterator[Job]:
    context = importlib.import_module("datafusion").SessionContext()

    def write(table: Callable[[], Any], path: str) -> None:
        context.create_dataframe([table().to_batches()]).write_parquet(path)

    # Some releases abort on a dictionary of anything but text.
    tables = (pair for pair in arrow_tables() if ".plain." in pair[0] or "text." in pair[0])
    return ((name, partial(write, table)) for name, table in tables)


def polars_jobs() -> Iterator[Job]:
    polars = importlib.import_module("polars")

    def write(table: Callable[[], Any], path: str) -> None:
        polars.from_arrow(table(), rechunk=False).write_parquet(path, data_page_size=64)

    return ((name, partial(write, table)) for name, table in arrow_tables())


def duckdb_jobs() -> Iterator[Job]:
    database = importlib.import_module("duckdb").connect()
    database.execute("CREATE TYPE member AS ENUM ('z', 'b', 'm', 'a')")
    uuids = [f"{digit * 8}-0000-0000-0000-{digit * 12}" for digit in "078f"]
    kinds = {kind: (ty, values) for kind, (_, ty, values) in KINDS.items()}
    kinds["enum"] = ("member", ["a", "b", "m", "z"])
    kinds["uuid"] = ("UUID", uuids)
    kinds["hugeint"] = ("HUGEINT", [-(2**100), -1, 1, 2**100])
    kinds["timetz"] = ("TIMETZ", ["01:00:00+05", "02:00:00-05", "03:00:00+00", "23:00:00+09"])

    def write(ty: str, values: list[Any], chunks: list[list[Any]], path: str) -> None:
        arms = " ".join(f"WHEN {at} THEN CAST(? AS {ty})" for at in range(len(values)))
        keys = [-1 if value is None else values.index(value) for part in chunks for value in part]
        rows = f"SELECT UNNEST(STRING_SPLIT('{','.join(map(str, keys))}', ','))::INTEGER AS k"
        given = [value if isinstance(value, bytes) else str(value) for value in values]
        database.execute(
            f"CREATE OR REPLACE TABLE t AS SELECT CASE k {arms} END AS a FROM ({rows})", given
        )
        database.execute(f"COPY t TO '{path}' (FORMAT PARQUET, ROW_GROUP_SIZE 2048)")

    for kind, (ty, values) in kinds.items():
        for shape, chunks in columns(values):
            yield f"{kind}.plain.{shape}", partial(write, ty, values, chunks)


def main(library: str, folder: str) -> None:
    jobs = {
        "pyarrow": pyarrow_jobs,
        "duckdb": duckdb_jobs,
        "datafusion": datafusion_jobs,
        "polars": polars_jobs,
    }
    for name, write in jobs[library]():
        try:
            write(f"{folder}/{name}.parquet")
        except Exception as error:  # noqa: BLE001 - each library has exceptions of its own
            print(f"{name} is left out: {error}".splitlines()[0], file=sys.stderr)
        else:
            print(f"{folder}/{name}.parquet")


if __name__ == "__main__":
    main(*sys.argv[1:])
