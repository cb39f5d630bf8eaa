"""Any release of SQLite, through the apsw package of that version."""

from __future__ import annotations

from collections.abc import Sequence

from protocol import Driver, Preset, Result, serve


class SQLite(Driver):
    def __init__(self, _: Preset) -> None:
        import apsw

        self.apsw = apsw
        self.version = apsw.sqlitelibversion()

    def reset(self) -> None:
        self.connection = self.apsw.Connection(":memory:")

    def run(self, sql: str) -> Result:
        return self.run_with(sql, ())

    def run_with(self, sql: str, parameters: Sequence[int]) -> Result:
        before = self.connection.totalchanges()
        names: list[str] = []

        # Once a query with no rows has run, its columns can no longer be asked for.
        def note_names(cursor: object, *_: object) -> bool:
            names[:] = [column[0] for column in statement.getdescription()]
            return True

        statement = self.connection.cursor()
        statement.setexectrace(note_names)
        rows = statement.execute(sql, parameters)
        # The total has what triggers changed too, and the other count outlasts its statement.
        changed = self.connection.changes() if self.connection.totalchanges() > before else 0
        return Result(names, rows, None if names else changed)

    def blame(self, error: BaseException) -> str:
        faults = (self.apsw.InternalError, self.apsw.CorruptError)
        return "internal" if isinstance(error, faults) else "error"


if __name__ == "__main__":
    serve(SQLite)
