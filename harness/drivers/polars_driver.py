"""Polars, through its SQL interface."""

from __future__ import annotations

import os
import re
from typing import Any

from protocol import Driver, Result, Tagged, serve, without_comments

INSERT = re.compile(r"INSERT\s+INTO\s+(\w+)\s+(VALUES\b.*?)[\s;]*", re.IGNORECASE | re.DOTALL)
IS_QUERY = re.compile(r"(SELECT|WITH|FROM|VALUES|TABLE|EXPLAIN|SHOW)\b|\(", re.IGNORECASE)


class Polars(Driver):
    def __init__(self) -> None:
        os.environ.setdefault("POLARS_MAX_THREADS", "2")
        import polars

        self.polars = polars
        self.version = polars.__version__
        self.context: Any = None
        self.off: list[str] = []

    def reset(self) -> None:
        self.context = self.polars.SQLContext()
        self.off = []

    def run(self, sql: str) -> Result:
        statement = without_comments(sql)
        try:
            frame = self.collect(sql)
        except self.polars.exceptions.PolarsError:
            insert = INSERT.fullmatch(statement)
            if insert is None:
                raise
            self.append(*insert.groups())
            return Result()
        if not IS_QUERY.match(statement):
            return Result()
        return Result(frame.columns, zip(*map(self.values, frame.get_columns()), strict=True))

    def collect(self, sql: str) -> Any:
        plan = self.context.execute(sql, eager=False)
        if not self.off:
            return plan.collect()
        flags = self.polars.QueryOptFlags(**dict.fromkeys(self.off, False))
        return plan.collect(optimizations=flags)

    def append(self, table: str, values: str) -> None:
        """Its own INSERT takes no text for a date, and an old release has none."""
        old = self.collect(f"SELECT * FROM {table}")
        new = self.collect(f"SELECT * FROM ({values}) AS v ({', '.join(old.columns)})")
        for name, dtype in old.schema.items():
            if dtype.is_temporal() and new.schema[name] == self.polars.String:
                new = new.with_columns(new[name].str.strptime(dtype))
        self.context.register(table, self.polars.concat([old, new.cast(old.schema)]))

    def values(self, column: Any) -> list[object]:
        """Python's own times have no nanoseconds."""
        for dtype, tag, form in (
            (self.polars.Datetime, "timestamp", "%F %T%.f"),
            (self.polars.Time, "time", "%T%.f"),
        ):
            if column.dtype == dtype:
                return [text and Tagged(tag, text) for text in column.dt.to_string(form)]
        return list(column.to_list())

    def switches(self) -> list[str]:
        flags = self.polars.QueryOptFlags()
        return [name for name in dir(flags) if name[0] != "_" and getattr(flags, name) is True]

    def switch_off(self, names: list[str]) -> None:
        self.off = names

    def describe(self, error: BaseException) -> str:
        """The class and the cause, without the plan or the statement that follows."""
        cause = str(error).strip().partition("\n\n")[0]
        return f"{type(error).__name__}: {cause}"


if __name__ == "__main__":
    serve(Polars)
