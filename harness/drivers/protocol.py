"""The loop that every driver shares: one JSON request a line in, one reply a line out.

`src/engines/adapters/python.rs` is the other side.
"""

from __future__ import annotations

import itertools
import json
import os
import re
import resource
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from values import encode

# Some engines leak. A process that has grown this large is replaced at the next reset.
RECYCLE_BYTES = 700 << 20
# The most that an answer may hold, as in `src/engines/answer.rs`.
MOST_VALUES = 10_000_000
MOST_BYTES = 128 << 20
# Statements that come together are run for so many seconds, and the rest have to be sent again.
TOGETHER_TIME = 0.05

as_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode

# The value of each setting, by its name.
Preset = dict[str, str]

COMMENT_OR_QUOTED = re.compile(r"""--[^\n]*|/\*.*?\*/|('[^']*'|"[^"]*")""", re.DOTALL)
CHANGES_ROWS = re.compile(
    r"(WITH\b.*\)\s*)?(INSERT|UPDATE|DELETE|MERGE|TRUNCATE|CREATE|COPY)\b",
    re.IGNORECASE | re.DOTALL,
)
DROP_TABLE = re.compile(r"DROP\s+TABLE\s+(?:IF\s+EXISTS\s+)?(.+?)[\s;]*$", re.IGNORECASE)


def without_comments(sql: str) -> str:
    return COMMENT_OR_QUOTED.sub(lambda found: found[1] or " ", sql).strip()


def last_statement(sql: str) -> str:
    """Without its comments, or anything in quotes."""
    return COMMENT_OR_QUOTED.sub(" ", sql).rstrip("; \t\r\n").rpartition(";")[2].strip()


@dataclass
class Result:
    names: Sequence[str] = ()
    rows: Iterable[Sequence[object]] = ()
    changed: int | None = None
    types: Sequence[str] = ()

    def counting(self, sql: str) -> Result:
        """For engines that answer a change with one row that holds its count."""
        if len(self.names) != 1:
            return self
        statement = last_statement(sql)
        is_change = CHANGES_ROWS.match(statement) and "RETURNING" not in statement.upper().split()
        return self.as_count() if is_change else self

    def as_count(self) -> Result:
        """The same, of a statement that is known to be no query."""
        if [name.lower() for name in self.names] == ["count"]:
            return Result(changed=sum(int(str(row[0])) for row in self.rows))
        return self


def fetch(cursor: Any) -> Iterator[Sequence[object]]:
    """A cursor's rows, which may never end."""
    while rows := cursor.fetchmany(1024):
        yield from rows


def types_in(description: Sequence[Sequence[object]]) -> list[str]:
    """The names of a cursor's types, if it has one for each column."""
    types = [str(column[1]) for column in description]
    return [] if "None" in types else types


class Driver(ABC):
    """An engine.

    Its constructor takes the preset of the engine's description, imports the package and sets
    `version`.
    """

    version: str

    @abstractmethod
    def reset(self) -> None:
        """Moves to an empty database with the initial settings."""

    @abstractmethod
    def run(self, sql: str) -> Result:
        """Runs one statement."""

    def run_with(self, sql: str, parameters: Sequence[int]) -> Result:
        """Runs one that has `?1`, `?2` and so on."""
        raise NotImplementedError("recount cannot give this engine parameters")

    def close(self) -> None:  # noqa: B027
        """Lets go of a database that would outlive the process."""

    def add_parquet(self, name: str, location: str) -> None:
        """Makes a Parquet file, folder or glob readable as `name`."""
        raise NotImplementedError("this engine does not read Parquet")

    def drop_parquet(self, name: str) -> None:
        self.run(f"DROP VIEW {name}")

    def switches(self) -> list[str]:
        """The parts of the optimizer that can be turned off, unless a query lists them."""
        return []

    def switch_off(self, names: list[str]) -> None:
        """Turns these off until the next reset, unless a statement does."""
        raise NotImplementedError("this engine has no switches")

    def arrange(self, step: dict[str, Any]) -> bool:
        """Does what a file of the engine's own suite asks for beside SQL, if it can."""
        return False

    def blame(self, error: BaseException) -> str:
        """`internal`, `crash`, or `error` where only the message can tell."""
        return "error"

    def describe(self, error: BaseException) -> str:
        return str(error) or type(error).__name__


def quote(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def encode_rows(rows: Iterable[Sequence[object]]) -> str:
    """As JSON. Rows past the limit are never asked for."""
    parts: list[str] = []
    size = values = 0
    rest = iter(rows)
    while batch := [list(map(encode, row)) for row in itertools.islice(rest, 64)]:
        parts.append(as_json(batch)[1:-1])
        size += len(parts[-1]) + 1
        values += len(batch) * max(len(batch[0]), 1)
        if size > MOST_BYTES - (1 << 20) or values > MOST_VALUES:
            raise OverflowError(
                f"the answer is past the limit of {MOST_VALUES} values or {MOST_BYTES >> 20} MiB"
            )
    return f"[{','.join(parts)}]"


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

    def answer(self, request: dict[str, Any]) -> str:
        if request["do"] == "reset" and memory_in_use() > RECYCLE_BYTES:
            return json.dumps({"spent": {}})
        if request["do"] in ("start", "reset"):
            self.driver.reset()
            self.parquet_tables.clear()
            return json.dumps({"ready": {"version": self.driver.version}})
        if request["do"] == "run_together":
            return f'{{"each": [{",".join(self.run_together(request["statements"]))}]}}'
        result = self.carry_out(request) or Result()
        rows = encode_rows(result.rows)
        rest = {"names": list(result.names), "types": result.types, "changed": result.changed}
        return f'{{"rows": {{"rows": {rows}, {as_json(rest)[1:]}}}'

    def run_together(self, statements: list[str]) -> Iterator[str]:
        """Ends after a failure, and after a long answer."""
        end = time.monotonic() + TOGETHER_TIME
        for sql in statements:
            try:
                reply = self.answer({"do": "run", "sql": sql})
            except BaseException as error:  # noqa: BLE001
                yield json.dumps(self.failure(error))
                return
            yield reply
            if time.monotonic() > end or len(reply) > 1 << 16:
                return

    def carry_out(self, request: dict[str, Any]) -> Result | None:
        if request["do"] == "run_with":
            return self.driver.run_with(request["sql"], request["parameters"])
        if request["do"] == "switches":
            return Result(self.driver.switches())
        if request["do"] == "arrange":
            return Result(changed=int(self.driver.arrange(request)))
        if request["do"] == "switch_off":
            self.driver.switch_off(request["names"])
        elif request["do"] == "parquet":
            self.driver.add_parquet(request["name"], request["location"])
            self.parquet_tables.add(request["name"].lower())
        elif table := self.parquet_table_dropped_by(request["sql"]):
            self.driver.drop_parquet(table)
            self.parquet_tables.remove(table.lower())
        else:
            return self.driver.run(request["sql"])
        return None

    def parquet_table_dropped_by(self, sql: str) -> str | None:
        drop = DROP_TABLE.match(without_comments(sql)) if self.parquet_tables else None
        return drop[1] if drop and drop[1].lower() in self.parquet_tables else None

    def failure(self, error: BaseException) -> dict[str, Any]:
        # A Rust panic reaches Python as an exception that is no `Exception`.
        kind = self.driver.blame(error) if isinstance(error, Exception) else "internal"
        return {"failed": {"message": self.driver.describe(error), "kind": kind}}


def serve(start: Callable[[Preset], Driver]) -> None:
    # Whatever the engine prints goes to stderr, clear of the replies.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)

    def send(reply: dict[str, Any]) -> None:
        print(json.dumps(reply), file=replies, flush=True)

    try:
        server = Server(start(json.loads(os.environ["RECOUNT_PRESET"])))
    except ModuleNotFoundError as error:
        return send({"missing": {"message": str(error)}})
    except Exception as error:  # noqa: BLE001
        return send({"failed": {"message": str(error), "kind": "error"}})
    for line in sys.stdin.buffer:
        try:
            replies.write(server.answer(json.loads(line.decode())) + "\n")
            replies.flush()
        except BaseException as error:  # noqa: BLE001
            send(server.failure(error))
    server.driver.close()
