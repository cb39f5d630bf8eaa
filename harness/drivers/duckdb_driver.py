"""DuckDB."""

from __future__ import annotations

import contextlib
import glob
import os
import pathlib
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from protocol import (
    CHANGES_ROWS,
    MOST_VALUES,
    Driver,
    Preset,
    Result,
    fetch,
    last_statement,
    quote,
    serve,
    types_in,
)
from values import Tagged

# Statements that leave no trace outside the current database and connection.
CONTAINED = re.compile(
    r"(SELECT|WITH|EXPLAIN|INSERT|UPDATE|DELETE|MERGE|ALTER TABLE|DROP|BEGIN|COMMIT|ROLLBACK"
    r"|PREPARE|EXECUTE|DEALLOCATE|ANALYZE|VACUUM|CREATE (TABLE|VIEW|INDEX|UNIQUE|MACRO)|\()"
    r"(?! EXTENSIONS| (PERSISTENT |TEMPORARY )?SECRET)[^;]*",
    re.IGNORECASE,
)
# Names through which even those can reach further.
REACHES_OUT = re.compile(r"\b(system|setseed|\w+_logging)\b", re.IGNORECASE)
# Settings of the optimizer and the executor, which RESET takes back whole.
SETTING = re.compile(
    r"SET (threads|disabled_optimizers|\w+_threshold|prefer_range_joins|preserve_insertion_order"
    r"|enable_caching_operators|delim_join_as_cte|debug_force_external) = [^;]*"
)
IS_QUERY = re.compile(r"(SELECT|WITH|FROM|VALUES|TABLE|(UN)?PIVOT)\b|\(", re.IGNORECASE)
# After these a query may change something, by way of `nextval`.
BRINGS_SEQUENCES = re.compile(r"\b(SEQUENCE|ATTACH|IMPORT)\b", re.IGNORECASE)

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


def parts_of(ty: Any) -> list[Any]:
    """The types of an element, a key and a value, or the fields. Before 0.8 a type is a name."""
    kind = getattr(ty, "id", None)
    if kind not in ("list", "array", "map", "struct", "tuple"):
        return []
    return [part for _, part in ty.children[: 1 if kind == "array" else None]]


def lossless(ty: Any) -> str:
    """The type with text in place of each part that Python would round or reword."""
    parts = [lossless(part) for part in parts_of(ty)]
    if not parts:
        return str(ty).replace('"NULL"', "INTEGER") if EXACT.fullmatch(str(ty)) else "VARCHAR"
    if ty.id in ("list", "array"):
        return f"{parts[0]}[]"
    if ty.id == "map":
        return f"MAP({parts[0]}, {parts[1]})"
    names = (name.replace('"', '""') or f"f{at}" for at, (name, _) in enumerate(ty.children))
    fields = (f'"{name}" {part}' for name, part in zip(names, parts, strict=True))
    return f"STRUCT({', '.join(fields)})"


def restored(value: Any, ty: Any) -> object:
    """A value of that type, from its `lossless` one."""
    parts = parts_of(ty)
    if value is None or not parts:
        tags = (tag for tag in ("timestamp", "time", "interval") if str(ty).lower().startswith(tag))
        tag = next(tags, None)
        return Tagged(tag, value) if tag and isinstance(value, str) else value
    if ty.id in ("list", "array"):
        return [restored(element, parts[0]) for element in value]
    if ty.id != "map":
        return tuple(map(restored, value.values(), parts))
    # Keys that Python cannot hash come apart from their values, and before 1.1 all do.
    is_apart = list(value) == ["key", "value"] and isinstance(value["key"], list)
    is_apart &= parts[0].id != "varchar" or parts[1].id != "list"
    entries = zip(value["key"], value["value"], strict=True) if is_apart else value.items()
    return Tagged("map", [tuple(map(restored, entry, parts)) for entry in entries])


def read(relation: Any) -> Result:
    """A value that Python has no exact type for comes with DuckDB's text for it."""
    if relation is None:
        return Result()
    names, types = relation.columns, relation.types
    inexact = [at for at, ty in enumerate(types) if not EXACT.fullmatch(str(ty))]
    if inexact:
        columns = [f"CAST(#{at + 1} AS {lossless(ty)})" for at, ty in enumerate(types)]
        texts = [f"CAST(#{at + 1} AS VARCHAR)" for at in inexact]
        relation = relation.project(", ".join(columns + texts))

    def rows() -> Iterator[Sequence[object]]:
        for fetched in relation.fetchall():
            row = list(fetched[: len(types)])
            for at, text in zip(inexact, fetched[len(types) :], strict=True):
                row[at] = Tagged("printed", [restored(row[at], types[at]), text or ""])
            yield row

    return Result(names, rows(), types=[str(ty) for ty in types])


class Suite:
    """The databases of one of DuckDB's own test files, which runs in `folder`."""

    def __init__(self, duckdb: Any, database: Any, folder: str, preset: Preset) -> None:
        self.preset = preset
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
        # Old releases lack some of these.
        with contextlib.suppress(self.duckdb.CatalogException):
            database.execute("SET python_enable_replacements = false")
            database.execute("SET autoinstall_known_extensions = false")
            database.execute(f"SET secret_directory = {quote(self.folder + '/secrets')}")

    def load(self, file: str | None, read_only: bool) -> None:
        self.close()
        self.file, self.read_only = file, read_only
        config = self.preset | {"temp_directory": os.path.join(self.folder, "spill")}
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
    def __init__(self, preset: Preset) -> None:
        import duckdb

        self.preset = preset
        self.has_sequences = False
        self.duckdb = duckdb
        self.version = duckdb.__version__
        self.instance: Any = None
        self.connection: Any = None
        self.connections: dict[str | None, Any] = {}
        self.reusable = False
        self.changed_settings: set[str] = set()
        self.suite: Suite | None = None

    def reset(self) -> None:
        """A new instance costs many queries' time, so one that is untouched is kept."""
        if self.suite:
            self.suite.close()
            self.suite = None
        while self.connections:
            self.connections.popitem()[1].close()
        if not (self.reusable and self.empty_instance()):
            if self.instance is not None:
                self.instance.close()
            spill = os.path.join(os.path.dirname(__file__), "spill")
            self.instance = self.duckdb.connect(config=self.preset | {"temp_directory": spill})
        self.connection = self.connections[None] = self.instance.cursor()
        self.reusable, self.has_sequences, self.changed_settings = True, False, set()

    def empty_instance(self) -> bool:
        """Old releases cannot take back every setting."""
        undoing = [
            f"SET {name} = {self.preset[name]};" if name in self.preset else f"RESET {name};"
            for name in self.changed_settings
        ]
        try:
            self.instance.execute(
                f"{''.join(undoing)} ATTACH ':memory:' AS spare; USE spare; DETACH memory;"
                " ATTACH ':memory:' AS memory; USE memory; DETACH spare"
            )
        except self.duckdb.Error:
            return False
        return True

    def run(self, sql: str) -> Result:
        if self.suite:
            return self.suite.run(sql)
        if setting := SETTING.fullmatch(sql):
            self.changed_settings.add(setting[1])
        else:
            self.reusable &= bool(CONTAINED.fullmatch(sql)) and not REACHES_OUT.search(sql)
        self.has_sequences |= bool(BRINGS_SEQUENCES.search(sql))
        statement = last_statement(sql)
        is_query = IS_QUERY.match(statement) and not CHANGES_ROWS.match(statement)
        # A relation tells its types before it runs, at the cost of binding it twice. So it is
        # tried first only where a second run could do harm.
        is_alone = ";" not in sql.rstrip("; \t\r\n")
        if RETURNING.search(statement) or (is_query and not is_alone):
            return read(self.connection.sql(sql))
        if is_query and self.has_sequences:
            relation = self.connection.sql(sql)
            if relation is None or not all(EXACT.fullmatch(str(ty)) for ty in relation.types):
                return read(relation)
        cursor = self.connection.execute(sql)
        columns = cursor.description or ()
        names, types = [column[0] for column in columns], types_in(columns)
        if is_query and not all(map(EXACT.fullmatch, types)):
            # Later releases take no other statement while a result is open.
            if hasattr(cursor, "abort"):
                cursor.abort()
            # Only another `execute` makes every release let go of the unread result.
            self.connection.execute("SELECT 1").fetchall()
            return read(self.connection.sql(sql))
        if is_query and columns and isinstance(columns[0][1], str):
            # Before 1.4 a cursor tells only a type's kind, such as NUMBER.
            rows = list(islice(fetch(cursor), MOST_VALUES + 1))
            return Result(names, rows, types=[str(ty) for ty in self.connection.sql(sql).types])
        return Result(names, fetch(cursor) if names else (), types=types).counting(sql)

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
            self.suite = Suite(self.duckdb, self.instance, step["folder"], self.preset)
        elif self.suite:
            self.suite.arrange(step)
        elif step["step"] == "connection":
            if step["name"] not in self.connections:
                self.connections[step["name"]] = self.instance.cursor()
            self.connection = self.connections[step["name"]]
            return True
        return self.suite is not None

    def blame(self, error: BaseException) -> str:
        faults = (self.duckdb.InternalException, self.duckdb.FatalException)
        self.reusable &= not isinstance(error, faults)
        return "internal" if isinstance(error, faults) else "error"

    def describe(self, error: BaseException) -> str:
        return str(error).partition("\nStack Trace:")[0].strip()


if __name__ == "__main__":
    serve(DuckDB)
