"""Apache DataFusion."""

from __future__ import annotations

import itertools
import os
from importlib import metadata
from typing import Any

from protocol import Driver, Result, arrow_rows, quote, serve


class DataFusion(Driver):
    def __init__(self) -> None:
        import datafusion

        self.datafusion = datafusion
        self.version = metadata.version("datafusion")
        self.context: Any = None

    def reset(self) -> None:
        self.context = self.datafusion.SessionContext()

    def run(self, sql: str) -> Result:
        frame = self.context.sql(sql)
        batches = frame.collect()
        names = (batches[0].schema if batches else frame.schema()).names
        return Result(names, arrow_rows(batches)).counting(sql)

    def add_parquet(self, name: str, location: str) -> None:
        if os.path.isdir(location):
            location = os.path.join(location, "")
        self.run(f"CREATE EXTERNAL TABLE {name} STORED AS PARQUET LOCATION {quote(location)}")

    def drop_parquet(self, name: str) -> None:
        self.run(f"DROP TABLE {name}")

    def switches(self) -> list[str]:
        stages = [str(row[0]) for row in self.run("EXPLAIN VERBOSE SELECT 1").rows]
        # The analyzer's rules come before this stage, and cannot be taken out.
        later = itertools.dropwhile(lambda stage: stage != "analyzed_logical_plan", stages)
        rules = [stage.split()[-1] for stage in later if stage.startswith("logical_plan after")]
        settings = self.run(
            "SELECT name FROM information_schema.df_settings WHERE value = 'true'"
            " AND name LIKE 'datafusion.optimizer.%' ORDER BY name"
        )
        removable = dict.fromkeys(rules) if hasattr(self.context, "remove_optimizer_rule") else {}
        return [*removable, *(str(row[0]) for row in settings.rows)]

    def switch_off(self, names: list[str]) -> None:
        for name in names:
            if name.startswith("datafusion."):
                self.run(f"SET {name} = false")
            elif not self.context.remove_optimizer_rule(name):
                raise LookupError(f"there is no rule {name}")


if __name__ == "__main__":
    serve(DataFusion)
