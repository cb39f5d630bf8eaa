"""Usage: planted_engine.py BUG...

Python's SQLite behind the plain `external:` protocol, with no switches and no reset, and with the
named bugs planted in it. None of them is among recount's mutants.
"""

import json
import os
import re
import sqlite3
import sys
from collections.abc import Callable

Rows = list[tuple[object, ...]]


def closing(sql: str, start: int) -> int:
    """The position of the parenthesis that closes the one before `start`."""
    depth = 1
    for position in range(start, len(sql)):
        depth += {"(": 1, ")": -1}.get(sql[position], 0)
        if depth == 0:
            return position
    return len(sql)


def replace(pattern: str, by: str) -> Callable[[str], str]:
    return lambda sql: re.sub(pattern, by, sql)


def rewrap(opening: str, template: str) -> Callable[[str], str]:
    """Puts what stands in the parenthesis that `opening` ends with into a template."""

    def edit(sql: str) -> str:
        for match in reversed(list(re.finditer(opening, sql))):
            end = closing(sql, match.end())
            sql = sql[: match.start()] + template.format(sql[match.end() : end]) + sql[end + 1 :]
        return sql

    return edit


def crash_on(word: str) -> Callable[[str], str]:
    return lambda sql: os._exit(139) if word in sql else sql


OF_QUERIES = {
    "less-or-equal-is-less": replace(" <= ", " < "),
    "greater-is-greater-or-equal": replace(" > ", " >= "),
    "count-ignores-distinct": replace(r"COUNT\(DISTINCT ", "COUNT(ALL "),
    "count-counts-nulls": rewrap(r"\bCOUNT\((?!\*|DISTINCT|ALL)", "COUNT(IFNULL({}, 0))"),
    "max-is-min": replace(r"MAX\(", "MIN("),
    "sum-of-nothing-is-zero": replace(r"SUM\(", "TOTAL("),
    "union-all-drops-duplicates": replace("UNION ALL", "UNION"),
    "except-is-intersect": replace("EXCEPT", "INTERSECT"),
    "left-join-is-inner": replace("LEFT JOIN", "JOIN"),
    "full-join-is-left": replace("FULL JOIN", "LEFT OUTER JOIN"),
    "offset-is-ignored": replace(r" OFFSET \d+", ""),
    "descending-is-ignored": replace(" DESC", ""),
    "distinct-is-ignored": replace("SELECT DISTINCT", "SELECT"),
    "distinct-from-is-unequal": replace("IS DISTINCT FROM", "<>"),
    "between-excludes-its-start": replace(
        r"(?<!ROWS )(?<!RANGE )(?<!GROUPS )BETWEEN ", "BETWEEN 0.5 + "
    ),
    "filter-is-ignored": rewrap(r" FILTER \(", ""),
    "not-in-list-skips-nulls": rewrap(
        r"NOT IN \((?!SELECT|WITH|\(SELECT)",
        "NOT IN (SELECT value FROM json_each(json_array({})) WHERE value NOTNULL)",
    ),
    "coalesce-gives-its-first": rewrap(r"COALESCE\(", "json_extract(json_array({}), '$[0]')"),
    "crash-on-nullif": crash_on("NULLIF("),
    "crash-on-intersect": crash_on("INTERSECT"),
}

OF_RESULTS: dict[str, Callable[[str, Rows], Rows]] = {
    "exists-loses-a-row": lambda sql, rows: rows[1:] if "NOT EXISTS" in sql else rows,
    "exists-with-having-repeats-a-row": lambda sql, rows: (
        rows + rows[:1] * 2 if "NOT EXISTS" in sql and "HAVING" in sql else rows
    ),
}


def answer(database: sqlite3.Connection, sql: str, bugs: list[str]) -> dict[str, object]:
    edited = sql
    for bug in sorted(OF_QUERIES.keys() & bugs):
        edited = OF_QUERIES[bug](edited)
    try:
        rows = database.execute(edited).fetchall()
    except sqlite3.Error as error:
        return {"err": str(error)}
    for bug in sorted(OF_RESULTS.keys() & bugs, reverse=True):
        rows = OF_RESULTS[bug](sql, rows)
    return {"result": [["NULL" if v is None else str(v) or "(empty)" for v in row] for row in rows]}


def main(bugs: list[str]) -> None:
    if unknown := set(bugs) - OF_QUERIES.keys() - OF_RESULTS.keys():
        sys.exit(f"no such bugs: {unknown}")
    database = sqlite3.connect(":memory:", isolation_level=None)
    for line in sys.stdin:
        print(json.dumps(answer(database, json.loads(line)["sql"], bugs)), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
