"""Writes a shop's tables as data engineers have them: own_files_data.py FOLDER ROWS"""

from __future__ import annotations

import datetime
import decimal
import pathlib
import random
import sys
import uuid

import duckdb
import pyarrow
import pyarrow.parquet

REGIONS = ["North", "South", "East", "West", "Île-de-France", "n/a"]
STATUSES = ["paid", "paid", "paid", "shipped", "refunded", None]
START = datetime.datetime(2023, 1, 1)


def orders(count: int, customers: int, dice: random.Random) -> pyarrow.Table:
    rows = range(count)
    seconds = sorted(dice.randrange(730 * 86_400_000) / 1000 for _ in rows)
    placed = [START + datetime.timedelta(seconds=second) for second in seconds]
    cents = [None if dice.random() < 0.02 else int(dice.lognormvariate(8, 1)) for _ in rows]
    return pyarrow.table(
        {
            "order_id": pyarrow.array(range(1, count + 1), "int64"),
            "customer_id": pyarrow.array(
                [None if dice.random() < 0.01 else dice.randrange(customers) for _ in rows], "int32"
            ),
            "placed_at": pyarrow.array(placed, pyarrow.timestamp("ns")),
            "paid_at": pyarrow.array(placed, pyarrow.timestamp("us", "America/New_York")),
            "day": [moment.date() for moment in placed],
            "month": [f"{moment:%Y-%m}" for moment in placed],
            "region": pyarrow.array([dice.choice(REGIONS) for _ in rows]).dictionary_encode(),
            "status": [dice.choice(STATUSES) for _ in rows],
            "quantity": pyarrow.array([dice.randint(1, 12) for _ in rows], "int16"),
            "amount": pyarrow.array(
                [None if n is None else decimal.Decimal(n).scaleb(-2) for n in cents],
                pyarrow.decimal128(12, 2),
            ),
            "price": [round(dice.uniform(0.5, 400), 2) for _ in rows],
            "weight": [None if dice.random() < 0.05 else dice.expovariate(0.3) for _ in rows],
            "score": pyarrow.array([dice.random() for _ in rows], "float32"),
            "gift": [dice.random() < 0.1 for _ in rows],
            "ticket": [str(dice.randrange(1, 20_000)) for _ in rows],
            # One value is too long for pyarrow's statistics.
            "note": ["z" * 5000 if row == count * 2 // 3 else "ok" for row in rows],
            "token": pyarrow.array(
                [uuid.UUID(int=dice.getrandbits(128)).bytes for _ in rows], pyarrow.uuid()
            ),
            "tags": [["a", "b"][: dice.randrange(3)] for _ in rows],
            "address": [{"zip": dice.randrange(99_999), "city": "Oslo"} for _ in rows],
            "wait": pyarrow.array([dice.randrange(999) for _ in rows], pyarrow.duration("s")),
        }
    )


def main(folder: pathlib.Path, count: int) -> None:
    dice, people = random.Random(7), count // 15
    folder.mkdir(parents=True)
    table = orders(count, people, dice)
    pyarrow.parquet.write_table(table, folder / "orders.parquet", row_group_size=count // 6)
    pyarrow.parquet.write_table(
        table.select(["order_id", "customer_id", "price", "weight"]),
        folder / "indexed.parquet",
        row_group_size=count // 3,
        max_rows_per_page=count // 30,
        write_page_index=True,
        compression="zstd",
    )
    connection = duckdb.connect()
    connection.register("orders", table.select(["order_id", "day", "status", "amount", "ticket"]))
    connection.execute(
        f"""COPY (SELECT i::INTEGER AS id, 'Customer ' || i AS name,
                ['retail', 'trade', 'Staff'][i % 3 + 1] AS segment,
                CASE WHEN i > 0 THEN (i // 7)::INTEGER END AS referrer
            FROM range({people + 50}) AS r (i)) TO ? (FORMAT parquet)""",
        [str(folder / "customers.parquet")],
    )
    connection.execute(
        "COPY (SELECT *, year(day) AS year FROM orders) TO ? (FORMAT parquet, PARTITION_BY year)",
        [str(folder / "by_year")],
    )


if __name__ == "__main__":
    main(pathlib.Path(sys.argv[1]), int(sys.argv[2]))
