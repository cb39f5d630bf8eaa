"""ClickHouse, through chdb."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Sequence
from typing import Any

from protocol import Driver, Result, Tagged, serve

STORE = os.path.join(os.path.dirname(os.path.abspath(__file__)), "store")

# An old release lacks some of these.
SETTINGS = (
    "max_threads = 1",
    "output_format_parallel_formatting = 0",
    # It would compile what it has seen three times: that takes ten queries' time, and makes an
    # answer depend on what came before.
    "compile_expressions = 0",
    "compile_aggregate_expressions = 0",
    "compile_sort_description = 0",
    "log_queries = 0",
    "log_processors_profiles = 0",
    "memory_profiler_step = 0",
    "query_profiler_cpu_time_period_ns = 0",
    "query_profiler_real_time_period_ns = 0",
    "max_memory_usage = 2000000000",
    "max_result_rows = 10000000",
    "allow_experimental_correlated_subqueries = 1",
    "output_format_json_quote_64bit_integers = 1",
    "output_format_json_quote_64bit_floats = 1",
    "output_format_json_quote_decimals = 1",
    "output_format_json_quote_denormals = 1",
    "output_format_decimal_trailing_zeros = 1",
)

TAGS = (
    (re.compile(r"U?Int\d|Decimal"), "exact"),
    (re.compile(r"B?Float"), "double"),
    (re.compile(r"DateTime"), "timestamp"),
    (re.compile(r"Date"), "date"),
    (re.compile(r"Time"), "time"),
)
REACHES_OUT = re.compile(r"\b(database|default|function)\b", re.IGNORECASE)
WRAPPERS = re.compile(r"((Nullable|LowCardinality)\()*")


def tag_of(type_name: str) -> str | None:
    inner = WRAPPERS.sub("", type_name, count=1)
    return next((tag for pattern, tag in TAGS if pattern.match(inner)), None)


def typed(row: Sequence[object], tags: Sequence[str | None]) -> list[object]:
    return [
        Tagged(tag, str(value)) if tag and value is not None else value
        for value, tag in zip(row, tags, strict=True)
    ]


class ClickHouse(Driver):
    def __init__(self) -> None:
        import chdb
        from chdb import session

        self.connect = session.Session
        # Closing the last session stops the engine, which then takes long to start again.
        self.keeper = session.Session(STORE)
        self.session: Any = None
        self.has_reached_out = False
        engine = self.keeper.query("SELECT version()", "TSV").bytes().decode().strip()
        known = (
            self.keeper.query("SELECT name FROM system.settings", "TSV").bytes().decode().split()
        )
        self.settings = [setting for setting in SETTINGS if setting.split()[0] in known]
        self.version = f"{chdb.__version__} (ClickHouse {engine})"

    def reset(self) -> None:
        """Settings go with the session, and tables with their databases."""
        if self.session is not None:
            self.session.close()
        self.session = self.connect(STORE)
        if self.has_reached_out:
            self.drop_the_rest()
        self.run("DROP DATABASE IF EXISTS recount SYNC")
        self.run("CREATE DATABASE recount ENGINE = Memory")
        self.run("USE recount")
        self.run(f"SET {', '.join(self.settings)}")
        self.has_reached_out = False

    def drop_the_rest(self) -> None:
        built_in = "'system', 'information_schema', 'INFORMATION_SCHEMA', 'default'"
        for kind, query in (
            ("DATABASE ", f"SELECT name FROM system.databases WHERE name NOT IN ({built_in})"),
            ("TABLE default.", "SHOW TABLES FROM default"),
            ("FUNCTION ", "SELECT name FROM system.functions WHERE create_query != ''"),
        ):
            for (name,) in self.run(query).rows:
                self.run(f"DROP {kind}`{name}`")

    def run(self, sql: str) -> Result:
        self.has_reached_out |= bool(REACHES_OUT.search(sql))
        output = self.session.query(sql, "JSONCompactEachRowWithNamesAndTypes").bytes()
        if not output:
            return Result()
        names, types, *rows = (json.loads(line) for line in output.splitlines())
        tags = [tag_of(name) for name in types]
        return Result(names, (typed(row, tags) for row in rows))


if __name__ == "__main__":
    serve(ClickHouse)
