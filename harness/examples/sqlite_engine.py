"""Connects Python's own SQLite: recount fuzz --engine 'external:python3 sqlite_engine.py'"""

import json
import sqlite3
import sys

database = sqlite3.connect(":memory:")


def cell(value: object) -> str:
    return "NULL" if value is None else str(value)


for line in sys.stdin:
    try:
        rows = database.execute(json.loads(line)["sql"]).fetchall()
        reply = json.dumps({"result": [[cell(value) for value in row] for row in rows]})
    except sqlite3.Error as error:
        reply = json.dumps({"err": str(error)})
    print(reply, flush=True)
