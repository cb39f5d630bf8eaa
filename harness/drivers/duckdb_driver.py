"""DuckDB."""

from __future__ import annotations

import contextlib
import glob
import os
import pathlib
import re
from collections.abc import Iterator, Sequence
from typing import Any

from protocol import Driver, Result, Tagged, fetch, last_statement, quote, serve, without_comments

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
# Types whose values a test file gives in more than one way.
PLAIN = re.compile(
    r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|DOUBLE|DECIMAL\([\d, ]*\)|BOOLEAN|VARCHAR"
)
RETURNING = re.compile(r"\bRETURNING\b", re.IGNORECASE)
PREPARE = re.compile(r"prepare\s+(\w+)\b.*?\bas\s+(insert|update|delete|merge|copy)?", re.DOTALL)


class Suite:
    """The databases of one of DuckDB's own test files, which reach no file outside `folder`."""

    def __init__(self, duckdb: Any, database: Any, folder: str) -> None:
        self.duckdb = duckdb
        self.folder = folder
        self.file: str | None = None
        self.read_only = False
        self.version: str | None = None
        # What the first connection has set, which outlasts a restart.
        self.settings: list[Any] = []
        self.prepared_changes: set[str] = set()
        self.enter(database)

    def enter(self, database: Any) -> None:
        self.database = self.current = database
        self.connections: dict[str | None, Any] = {None: database}
        # Releases before 1.2 cannot leave one folder open.
        with contextlib.suppress(self.duckdb.CatalogException):
            database.execute("SET python_enable_replacements = false")
            database.execute("SET autoinstall_known_extensions = false")
            database.execute(f"SET secret_directory = {quote(self.folder + '/secrets')}")
            database.execute(f"SET allowed_directories = [{quote(self.folder)}]")
            database.execute("SET enable_external_access = false")

    def load(self, file: str | None, read_only: bool) -> None:
        self.close()
        self.file, self.read_only = file, read_only
        config = {"threads": "1", "temp_directory": os.path.join(self.folder, "spill")}
        if self.version:
            config["storage_compatibility_version"] = self.version
        self.enter(self.duckdb.connect(file or ":memory:", read_only, config))

    def close(self) -> None:
        for connection in (*self.connections.values(), self.database):
            connection.close()

    def arrange(self, step: dict[str, Any]) -> None:
        if step["step"] == "load":
            self.close()
            if (step["file"] or "").startswith(self.folder) and not step["read_only"]:
                for old in (step["file"], step["file"] + ".wal"):
                    pathlib.Path(old).unlink(missing_ok=True)
            self.version = step.get("version")
            self.load(step["file"], step["read_only"])
        elif step["step"] == "restart":
            self.load(self.file, self.read_only)
            for setting in self.settings:
                # It may name a database that is no longer attached.
                with contextlib.suppress(self.duckdb.Error):
                    self.database.execute(setting)
        elif step["step"] == "reconnect":
            with contextlib.suppress(self.duckdb.TransactionException):
                self.connections[None].execute("ROLLBACK")
            self.current = self.connections[None] = self.database.cursor()
        else:
            if step["name"] not in self.connections:
                self.connections[step["name"]] = self.database.cursor()
            self.current = self.connections[step["name"]]

    def run(self, sql: str) -> Result:
        """Each statement runs once, and the first query among them gives the answer."""
        answer, last = None, Result()
        for statement in self.current.extract_statements(sql):
            if self.gives_rows(statement):
                last = self.ask(statement)
                answer = answer or last
            else:
                last = self.execute(statement).as_count()
                self.remember(statement)
        return answer or last

    def gives_rows(self, statement: Any) -> bool:
        kind, words = statement.type.name, last_statement(statement.query).lower()
        if kind == "EXECUTE":
            return not self.prepared_changes.intersection(re.findall(r"\w+", words)[1:2])
        return kind in ("SELECT", "CALL", "EXPLAIN") or bool(RETURNING.search(words))

    def remember(self, statement: Any) -> None:
        words = last_statement(statement.query).lower()
        if statement.type.name == "SET" and self.current is self.connections[None]:
            self.settings.append(statement)
        elif prepared := PREPARE.match(words):
            self.prepared_changes.discard(prepared[1])
            if prepared[2] and not RETURNING.search(words):
                self.prepared_changes.add(prepared[1])

    def ask(self, statement: Any) -> Result:
        """Only a relation can have its values cast."""
        kind = statement.type.name
        if kind == "EXPLAIN":
            return self.execute(statement)
        try:
            relation = self.current.sql(statement)
        except (self.duckdb.BinderException, self.duckdb.CatalogException):
            if kind != "SELECT":
                raise
            # A relation words these errors otherwise, and leaves a transaction standing.
            return self.execute(statement)
        return Result() if relation is None else Result(relation.columns, self.printed(relation))

    def execute(self, statement: Any) -> Result:
        cursor = self.current.execute(statement)
        names = [column[0] for column in cursor.description or ()]
        return Result(names, cursor.fetchall() if names else ())

    def printed(self, relation: Any) -> list[Sequence[object]]:
        """Numbers and booleans are compared by value, and all else as DuckDB's text for it."""
        types = [str(ty) for ty in relation.types]
        if not all(PLAIN.fullmatch(ty) for ty in types):
            columns = (
                f"#{number}" if PLAIN.fullmatch(ty) else f"CAST(#{number} AS VARCHAR)"
                for number, ty in enumerate(types, 1)
            )
            relation = relation.project(", ".join(columns))
        return [
            [
                v and Tagged("double", v) if ty == "FLOAT" else v
                for v, ty in zip(row, types, strict=True)
            ]
            for row in relation.fetchall()
        ]


class DuckDB(Driver):
    def __init__(self) -> None:
        import duckdb

        self.duckdb = duckdb
        self.version = duckdb.__version__
        self.connection: Any = None
        self.reusable = False
        self.suite: Suite | None = None

    def reset(self) -> None:
        """A new instance costs many queries' time, so one that is untouched is kept."""
        if self.suite:
            self.suite.close()
            self.suite = None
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
        if self.suite:
            return self.suite.run(sql)
        self.reusable &= bool(CONTAINED.fullmatch(sql)) and not REACHES_OUT.search(sql)
        cursor = self.connection.execute(sql)
        columns = cursor.description or ()
        names = [column[0] for column in columns]
        if not all(EXACT.fullmatch(str(column[1])) for column in columns):
            query = without_comments(sql)
            if IS_QUERY.fullmatch(query):
                # Later releases take no other statement while a result is open.
                if hasattr(cursor, "abort"):
                    cursor.abort()
                return Result(names, self.printed_by_duckdb(query))
        return Result(names, fetch(cursor) if names else ()).counting(sql)

    def printed_by_duckdb(self, query: str) -> Iterator[Sequence[object]]:
        """Asks again, with each column that Python would round or reword cast to text."""
        # Only another `execute` makes every release let go of the unread result.
        self.connection.execute("SELECT 1").fetchall()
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

    def arrange(self, step: dict[str, Any]) -> bool:
        if step["step"] == "suite":
            self.reusable = False
            self.suite = Suite(self.duckdb, self.connection, step["folder"])
        elif self.suite:
            self.suite.arrange(step)
        return self.suite is not None

    def blame(self, error: BaseException) -> str:
        faults = (self.duckdb.InternalException, self.duckdb.FatalException)
        self.reusable &= not isinstance(error, faults)
        return "internal" if isinstance(error, faults) else "error"

    def describe(self, error: BaseException) -> str:
        return str(error).partition("\nStack Trace:")[0].strip()


if __name__ == "__main__":
    serve(DuckDB)
