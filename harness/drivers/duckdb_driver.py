"""DuckDB."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator, Sequence
from typing import Any

from protocol import Driver, Result, Tagged, fetch, quote, serve, without_comments

# Statements that leave no trace outside the current database.
CONTAINED = re.compile(
    r"(SELECT|WITH|EXPLAIN|INSERT|DROP|CREATE (TABLE|VIEW|INDEX|UNIQUE)|\()[^;]*", re.IGNORECASE
)
# Names through which even those can reach further.
REACHES_OUT = re.compile(r"\b(temp|pg_temp|system|setseed|\w+_logging)\b", re.IGNORECASE)
IS_QUERY = re.compile(r"(SELECT|WITH|FROM|VALUES|\()[^;]*[;\s]*", re.IGNORECASE)

# Types that reach Python exactly, by their names in new and in old releases.
EXACT = re.compile(
    r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\([\d, ]*\)|BOOLEAN|VARCHAR|BLOB"
    r'|"?NULL"?|DATE|TIME|TIMESTAMP(_M?S)?|NUMBER|STRING|BINARY|BOOL',
    re.IGNORECASE,
)


class DuckDB(Driver):
    def __init__(self) -> None:
        import duckdb

        self.duckdb = duckdb
        self.version = duckdb.__version__
        self.connection: Any = None
        self.reusable = False

    def reset(self) -> None:
        """A new instance costs many queries' time, so one that is untouched is kept."""
        if self.reusable:
            self.connection.execute(
                "ATTACH ':memory:' AS spare; USE spare; DETACH memory;"
                " ATTACH ':memory:' AS memory; USE memory; DETACH spare"
            )
        else:
            if self.connection is not None:
                self.connection.close()
            spill = os.path.join(os.path.dirname(__file__), "spill")
            self.connection = self.duckdb.connect(config={"threads": "1", "temp_directory": spill})
        self.reusable = True

    def run(self, sql: str) -> Result:
        self.reusable &= bool(CONTAINED.fullmatch(sql)) and not REACHES_OUT.search(sql)
        cursor = self.connection.execute(sql)
        columns = cursor.description or ()
        names = [column[0] for column in columns]
        if not all(EXACT.fullmatch(str(column[1])) for column in columns):
            query = without_comments(sql)
            if IS_QUERY.fullmatch(query):
                return Result(names, self.printed_by_duckdb(query))
        return Result(names, fetch(cursor) if names else ()).counting(sql)

    def printed_by_duckdb(self, query: str) -> Iterator[Sequence[object]]:
        """Asks again, with each column that Python would round or reword cast to text."""
        relation = self.connection.sql(query)
        types = [str(ty) for ty in relation.types]
        columns = (
            f"#{number}" if EXACT.fullmatch(ty) else f"CAST(#{number} AS VARCHAR)"
            for number, ty in enumerate(types, 1)
        )
        for row in relation.project(", ".join(columns)).fetchall():
            yield [
                Tagged("timestamp" if ty.startswith("TIMESTAMP") else "time", value)
                if isinstance(value, str) and ty.startswith("TIME")
                else value
                for value, ty in zip(row, types, strict=True)
            ]

    def add_parquet(self, name: str, location: str) -> None:
        self.reusable = False  # The instance caches files.
        if os.path.isdir(location):
            location = os.path.join(glob.escape(location), "**", "*.parquet")
        # Merging takes another path through the reader, so it is on only where it is needed.
        schemas = self.run(
            "SELECT DISTINCT list((name, type, converted_type, scale, precision))::TEXT"
            f" FROM parquet_schema({quote(location)}) GROUP BY file_name"
        )
        merging = ", union_by_name = true" if len(list(schemas.rows)) > 1 else ""
        self.run(f"CREATE VIEW {name} AS SELECT * FROM read_parquet({quote(location)}{merging})")

    def blame(self, error: BaseException) -> str:
        faults = (self.duckdb.InternalException, self.duckdb.FatalException)
        self.reusable &= not isinstance(error, faults)
        return "internal" if isinstance(error, faults) else "error"

    def describe(self, error: BaseException) -> str:
        return str(error).partition("\nStack Trace:")[0].strip()


if __name__ == "__main__":
    serve(DuckDB)
