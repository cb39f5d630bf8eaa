"""Apache DataFusion."""

from __future__ import annotations

import os
from importlib import metadata
from typing import Any

from protocol import Driver, Result, quote, serve


class DataFusion(Driver):
    def __init__(self) -> None:
        import datafusion

        self.datafusion = datafusion
        self.version = metadata.version("datafusion")
        self.context: Any = None

    def reset(self) -> None:
        self.context = self.datafusion.SessionContext()

    def run(self, sql: str) -> Result:
        frame = self.context.sql(sql)
        batches = frame.collect()
        rows: list[tuple[object, ...]] = []
        for batch in batches:
            rows.extend(zip(*(column.to_pylist() for column in batch.columns), strict=True))
        return Result((batches[0].schema if batches else frame.schema()).names, rows).counting(sql)

    def add_parquet(self, name: str, location: str) -> None:
        if os.path.isdir(location):
            location = os.path.join(location, "")
        self.run(f"CREATE EXTERNAL TABLE {name} STORED AS PARQUET LOCATION {quote(location)}")

    def drop_parquet(self, name: str) -> None:
        self.run(f"DROP TABLE {name}")

    def blame(self, error: BaseException) -> str:
        # Old releases print the error's Rust variant in place of its message.
        return "internal" if 'Internal("' in str(error) else "error"


if __name__ == "__main__":
    serve(DataFusion)
