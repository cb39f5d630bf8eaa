"""Turso."""

from __future__ import annotations

import re
from collections.abc import Sequence
from importlib import metadata
from typing import Any

from protocol import Driver, Preset, Result, fetch, serve

IN_MEMORY = ":memory:"
# The command of its shell.
OPEN = re.compile(r"\.open '(.*)'")


class Turso(Driver):
    def __init__(self, _: Preset) -> None:
        import turso

        self.turso = turso
        self.version = metadata.version("pyturso")
        self.connections: dict[str | None, Any] = {}

    def reset(self) -> None:
        self.open(IN_MEMORY)

    def open(self, file: str) -> None:
        while self.connections:
            self.connections.popitem()[1].close()
        self.file = file
        self.use(None)

    def use(self, name: str | None) -> None:
        if name not in self.connections:
            try:
                self.connections[name] = self.turso.connect(self.file, isolation_level=None)
            except TypeError:  # Releases before 0.4 take only the path.
                self.connections[name] = self.turso.connect(self.file)
        self.connection = self.connections[name]

    def arrange(self, step: dict[str, Any]) -> bool:
        is_possible = step["step"] == "connection" and self.file != IN_MEMORY
        if is_possible:
            self.use(step["name"])
        return bool(is_possible)

    def run(self, sql: str) -> Result:
        if opening := OPEN.fullmatch(sql):
            self.open(opening[1].replace("''", "'"))
            return Result()
        return self.run_with(sql, ())

    def run_with(self, sql: str, parameters: Sequence[int]) -> Result:
        cursor = self.connection.cursor()
        cursor.execute(sql, parameters)
        names = [column[0] for column in cursor.description or ()]
        if names:
            return Result(names, fetch(cursor))
        # Releases before 0.4 describe no columns, and count no changes.
        rows = cursor.fetchall()
        return Result(rows=rows, changed=None if cursor.rowcount < 0 else cursor.rowcount)


if __name__ == "__main__":
    serve(Turso)
