"""DuckDB."""

from __future__ import annotations

import glob
import os
import re
from typing import Any

from protocol import Driver, Result, quote, serve

# Statements that leave no trace outside the current database.
CONTAINED = re.compile(
    r"(SELECT|WITH|EXPLAIN|INSERT|DROP|CREATE (TABLE|VIEW|INDEX|UNIQUE)|\()[^;]*", re.IGNORECASE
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
            self.connection.execute("USE memory; DETACH recount")
        else:
            if self.connection is not None:
                self.connection.close()
            spill = os.path.join(os.path.dirname(__file__), "spill")
            self.connection = self.duckdb.connect(config={"threads": "1", "temp_directory": spill})
        self.connection.execute("ATTACH ':memory:' AS recount; USE recount")
        self.reusable = True

    def run(self, sql: str) -> Result:
        self.reusable &= CONTAINED.fullmatch(sql) is not None
        cursor = self.connection.execute(sql)
        names = [column[0] for column in cursor.description or ()]
        return Result(names, cursor.fetchall() if names else ()).counting(sql)

    def add_parquet(self, name: str, location: str) -> None:
        self.reusable = False  # The instance caches files.
        if os.path.isdir(location):
            location = os.path.join(glob.escape(location), "**", "*.parquet")
        # Merging takes another path through the reader, so it is on only where it is needed.
        schemas = self.run(
            "SELECT DISTINCT list((name, type, converted_type, scale, precision))::TEXT"
            f" FROM parquet_schema({quote(location)}) GROUP BY file_name"
        )
        merging = ", union_by_name = true" if len(schemas.rows) > 1 else ""
        self.run(f"CREATE VIEW {name} AS SELECT * FROM read_parquet({quote(location)}{merging})")

    def blame(self, error: BaseException) -> str:
        faults = (self.duckdb.InternalException, self.duckdb.FatalException)
        self.reusable &= not isinstance(error, faults)
        return "internal" if isinstance(error, faults) else "error"

    def describe(self, error: BaseException) -> str:
        return str(error).partition("\nStack Trace:")[0].strip()


if __name__ == "__main__":
    serve(DuckDB)
