"""The loop that every driver shares: one JSON request a line in, one reply a line out.

`src/engines/python/mod.rs` is the other side.
"""

from __future__ import annotations

import datetime
import decimal
import json
import os
import re
import resource
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

# Some engines leak. A process that has grown this large is replaced at the next reset.
RECYCLE_BYTES = 700 << 20
EPOCH = datetime.date(1970, 1, 1)
CHANGES_ROWS = re.compile(r"\s*(INSERT|UPDATE|DELETE|CREATE)\b", re.IGNORECASE)
DROP_TABLE = re.compile(r"\s*DROP\s+TABLE\s+(?:IF\s+EXISTS\s+)?(.+?)[\s;]*$", re.IGNORECASE)


@dataclass
class Result:
    names: Sequence[str] = ()
    rows: Sequence[Sequence[object]] = ()
    changed: int | None = None

    def counting(self, sql: str) -> Result:
        """For engines that answer a change with one row that holds its count."""
        if CHANGES_ROWS.match(sql) and [name.lower() for name in self.names] == ["count"]:
            return Result(changed=sum(int(str(row[0])) for row in self.rows))
        return self


class Driver(ABC):
    """An engine. Its constructor imports the package and sets `version`."""

    version: str

    @abstractmethod
    def reset(self) -> None:
        """Moves to an empty database with the initial settings."""

    @abstractmethod
    def run(self, sql: str) -> Result:
        """Runs one statement."""

    def add_parquet(self, name: str, location: str) -> None:
        """Makes a Parquet file, folder or glob readable as `name`."""
        raise NotImplementedError("this engine does not read Parquet")

    def drop_parquet(self, name: str) -> None:
        self.run(f"DROP VIEW {name}")

    def blame(self, error: BaseException) -> str:
        """`internal`, `crash`, or `error` where only the message can tell."""
        return "error"

    def describe(self, error: BaseException) -> str:
        return str(error) or type(error).__name__


def quote(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def encode(value: object) -> object:
    if value is None or isinstance(value, (bool, str)):
        return value
    if isinstance(value, int):
        return value if -(2**63) <= value < 2**63 else {"exact": str(value)}
    if isinstance(value, float):
        return {"double": repr(value)}
    if isinstance(value, decimal.Decimal):
        return {"exact": format(value, "f")}
    if isinstance(value, datetime.date) and not isinstance(value, datetime.datetime):
        return {"date": (value - EPOCH).days}
    if isinstance(value, (bytes, bytearray)):
        return value.decode(errors="replace")
    return str(value)


def memory_in_use() -> int:
    """In bytes. On Linux `getrusage` would count what the parent held when it started us."""
    if sys.platform != "linux":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    with open("/proc/self/statm") as figures:
        return int(figures.read().split()[1]) * resource.getpagesize()


class Server:
    def __init__(self, driver: Driver) -> None:
        self.driver = driver
        self.parquet_tables: set[str] = set()

    def answer(self, request: dict[str, str]) -> dict[str, Any]:
        if request["do"] == "reset" and memory_in_use() > RECYCLE_BYTES:
            return {"spent": {}}
        if request["do"] in ("start", "reset"):
            self.driver.reset()
            self.parquet_tables.clear()
            return {"ready": {"version": self.driver.version}}
        result = Result()
        if request["do"] == "parquet":
            self.driver.add_parquet(request["name"], request["location"])
            self.parquet_tables.add(request["name"].lower())
        elif (drop := DROP_TABLE.match(request["sql"])) and drop[1].lower() in self.parquet_tables:
            self.driver.drop_parquet(drop[1])
            self.parquet_tables.remove(drop[1].lower())
        else:
            result = self.driver.run(request["sql"])
        rows = [[encode(value) for value in row] for row in result.rows]
        return {"rows": {"names": list(result.names), "rows": rows, "changed": result.changed}}

    def failure(self, error: BaseException) -> dict[str, Any]:
        # A Rust panic reaches Python as an exception that is no `Exception`.
        kind = self.driver.blame(error) if isinstance(error, Exception) else "internal"
        return {"failed": {"message": self.driver.describe(error), "kind": kind}}


def serve(start: Callable[[], Driver]) -> None:
    # Whatever the engine prints goes to stderr, clear of the replies.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)

    def send(reply: dict[str, Any]) -> None:
        print(json.dumps(reply), file=replies, flush=True)

    try:
        server = Server(start())
    except ModuleNotFoundError as error:
        return send({"missing": {"message": str(error)}})
    except Exception as error:  # noqa: BLE001
        return send({"failed": {"message": str(error), "kind": "error"}})
    for line in sys.stdin.buffer:
        try:
            send(server.answer(json.loads(line)))
        except BaseException as error:  # noqa: BLE001
            send(server.failure(error))
