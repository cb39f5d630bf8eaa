"""Any module that follows DB-API 2, and whose connections each have a database of their own."""

from __future__ import annotations

import contextlib
import importlib
import itertools
import os
import re
import sys
import uuid
from collections.abc import Sequence
from importlib import metadata
from typing import Any

from protocol import MOST_VALUES, Driver, Preset, Result, fetch, last_statement, serve, types_in

BEGINS = re.compile(r"BEGIN|START", re.IGNORECASE)
ENDS = re.compile(r"(COMMIT|END|ABORT|ROLLBACK)(?!.*\bTO\b)", re.IGNORECASE | re.DOTALL)


class Module(Driver):
    def __init__(self, _: Preset) -> None:
        name = sys.argv[1]
        sys.path.append(os.getcwd())
        self.module = importlib.import_module(name)
        packages = metadata.packages_distributions().get(name.partition(".")[0])
        own = getattr(self.module, "__version__", None) or getattr(self.module, "sqlite_version", 0)
        self.version = str(own or (metadata.version(packages[0]) if packages else "unknown"))
        self.connection: Any = None
        self.in_transaction = False
        self.refuse_if_shared()

    def refuse_if_shared(self) -> None:
        """A finding drops tables named `r`, so two connections must be able to make one table."""
        table = f"recount_{uuid.uuid4().hex}"
        self.reset()
        self.run(f"CREATE TABLE {table} (a INTEGER)")
        try:
            self.reset()
            self.run(f"CREATE TABLE {table} (a INTEGER)")
        except Exception as error:
            self.run(f"DROP TABLE {table}")
            raise RuntimeError(
                "its connections share one database, so your own tables would be at risk; use"
                " postgres:// or mysql://, or a module whose connect() makes an empty database"
            ) from error

    def reset(self) -> None:
        self.close()
        try:
            self.connection = self.module.connect()
        except TypeError:
            self.connection = self.module.connect(":memory:")
        self.in_transaction = False

    def close(self) -> None:
        connection, self.connection = self.connection, None
        if connection is not None:
            connection.close()

    def run(self, sql: str) -> Result:
        return self.run_with(sql, ())

    def run_with(self, sql: str, parameters: Sequence[int]) -> Result:
        """Each statement is a transaction of its own, unless the SQL has begun one."""
        statement = last_statement(sql)
        cursor = self.connection.cursor()
        # Some drivers' cursors are connections of their own, with their own settings.
        if type(cursor) is type(self.connection):
            cursor = self.connection
        try:
            cursor.execute(sql, *([parameters] if parameters else []))
            names = [column[0] for column in cursor.description or ()]
            types = types_in(cursor.description or ())
            rows = list(itertools.islice(fetch(cursor), MOST_VALUES + 1)) if names else []
        except Exception:
            if not self.in_transaction:
                with contextlib.suppress(Exception):
                    self.connection.rollback()
            raise
        changed = None if names or cursor.rowcount < 0 else cursor.rowcount
        if BEGINS.match(statement) or ENDS.match(statement):
            self.in_transaction = not ENDS.match(statement)
        if not self.in_transaction:
            self.connection.commit()
        return Result(names, rows, changed, types).counting(sql)


if __name__ == "__main__":
    serve(Module)
