"""Writes .slt files whose queries are spelt at random, to test how names are bound.

    respell.py URL SEED COUNT OUT [GENERATED...]

OUT/names.slt has COUNT queries whose few names shadow one another, with the answers of the
PostgreSQL at URL. Each GENERATED file is copied with other letter case, quotes and parentheses,
which change no answer.
"""

import random
import re
import sys
from dataclasses import dataclass
from pathlib import Path

import psycopg

SETUP = [
    "CREATE TABLE r (a INTEGER, B INTEGER)",
    "INSERT INTO r VALUES (1, 5), (2, 4), (NULL, 4), (2, NULL)",
    'CREATE TABLE s (a INTEGER, "B" INTEGER, x INTEGER)',
    "INSERT INTO s VALUES (2, 30, 7), (3, 10, 7), (NULL, 20, 8)",
]
TABLES = {"r": ["a", "b"], "s": ["a", "B", "x"]}
# Among them the names that PostgreSQL and other engines invent.
NAMES = ["a", "a", "b", "b", "x", "A", "B", "value", "count", "abs", "max", "int8", "column1"]
ALIASES = ["p", "q", "Q", "r", "s"]


@dataclass
class Source:
    """A table in FROM. Names are as PostgreSQL holds them, after folding."""

    name: str
    columns: list[str]


# A format with a place for each column, as (table, column), so that it can be spelt again.
Template = tuple[str, list[tuple[str, str]]]


class Writer:
    def __init__(self, seed: int) -> None:
        self.dice = random.Random(seed)

    def chance(self, percent: int) -> bool:
        return self.dice.randrange(100) < percent

    def name(self, name: str) -> str:
        if name != name.lower() or self.chance(25):
            return f'"{name}"'
        return name.upper() if self.chance(30) else name

    def wrapped(self, sql: str) -> str:
        return f"({sql})" if self.chance(20) else sql

    def column(self, table: str, name: str) -> str:
        # Where q has no such column, PostgreSQL reads q.count as count(q).
        is_qualified = name not in ("count", "max") and self.chance(40)
        prefix = f"{self.name(table)}." if is_qualified else ""
        return self.wrapped(prefix + self.name(name))

    def pick(self, sources: list[Source]) -> tuple[str, str]:
        source = self.dice.choice(sources)
        return source.name, self.dice.choice(source.columns)

    def spelt(self, template: Template) -> str:
        return self.wrapped(template[0].format(*(self.column(*it) for it in template[1])))

    def key(self, columns: list[tuple[str, str]]) -> Template:
        form = self.dice.choice(
            ["{}"] * 4
            + ["{} + 1", "{} + {}", "ABS({})", "+{}", "NULLIF({}, 2)"]
            + [f"CASE WHEN {test} THEN 1 ELSE 0 END" for test in ("{} IS NULL", "{} <> 2")]
            + [f"CASE WHEN {test} THEN 1 ELSE 0 END" for test in ("{} NOTNULL", "NOT {} = 2")]
        )
        return form, [self.dice.choice(columns) for _ in range(form.count("{}"))]

    def value(self, own: list[Source], outer: list[Source], depth: int) -> str:
        column = self.column(*self.pick(outer if outer and self.chance(35) else own))
        if depth > 0 and self.chance(35):
            seen = own + outer
            tables, inner = self.tables(seen, depth - 1)
            argument = f"{self.value(inner, seen, 0)} + 0 * {self.column(*self.pick(inner))}"
            return f"(SELECT MAX({argument}){self.alias()[0]} FROM {tables})"
        forms = ["{}"] * 4 + ["{} + 1", "+{}", "abs({})", "(SELECT {})", "CAST({} AS BIGINT)"]
        forms += ["CAST({} + 1 AS BIGINT)", "CASE WHEN 1 = 2 THEN 0 ELSE {} END", "{}::BIGINT"]
        return self.wrapped(self.dice.choice(forms).format(column))

    def alias(self) -> tuple[str, str | None]:
        name = self.dice.choice(NAMES)
        return (f" AS {self.name(name)}", name) if self.chance(55) else ("", None)

    def table(self, outer: list[Source], depth: int, alias: str) -> tuple[str, Source]:
        if depth > 0 and self.chance(65):
            sql, names = self.select(outer, depth - 1)
            return f"({sql}) AS {self.name(alias)}", Source(alias, names)
        table = self.dice.choice(list(TABLES))
        return f"{self.name(table)} AS {self.name(alias)}", Source(alias, TABLES[table])

    def tables(self, outer: list[Source], depth: int) -> tuple[str, list[Source]]:
        first, second = self.dice.sample(ALIASES, 2)
        left_sql, left = self.table(outer, depth, first)
        if self.chance(70):
            return left_sql, [left]
        right_sql, right = self.table(outer, depth, second)
        using = self.name(self.dice.choice(left.columns))
        join = self.dice.choice([", {}", " NATURAL JOIN {}", f" FULL JOIN {{}} USING ({using})"])
        return left_sql + join.format(right_sql), [left, right]

    def select(self, outer: list[Source], depth: int) -> tuple[str, list[str]]:
        """A query, and guesses at the names of its columns."""
        tables, own = self.tables(outer, depth)
        aliases = [self.alias() for _ in range(self.dice.randint(1, 3))]
        tail = ""
        if self.chance(25):
            tail = f" WHERE {self.value(own, outer, depth)} IS DISTINCT FROM 2"
        if self.chance(35):
            items, clause = self.grouped(own, [name for _, name in aliases])
            tail += clause
        else:
            items = [self.value(own, outer, depth) for _ in aliases]
        names = [name or self.guess(item) for item, (_, name) in zip(items, aliases, strict=True)]
        if self.chance(25):
            # Every column is a key in the end, so that no rows tie.
            keys = [self.name(self.dice.choice(names)), self.value(own, outer, 0)]
            keys = [self.dice.choice(keys), *(str(at + 1) for at in range(len(items)))]
            order = ", ".join(f"{self.wrapped(key)} DESC NULLS LAST" for key in keys)
            tail += f" ORDER BY {order} LIMIT 2"
        listed = ", ".join(item + alias for item, (alias, _) in zip(items, aliases, strict=True))
        return f"SELECT {listed} FROM {tables}{tail}", names

    def guess(self, item: str) -> str:
        words = [word for word in re.findall(r"\w+", item.lower()) if word in NAMES]
        return self.dice.choice(words or NAMES)

    def grouped(self, own: list[Source], aliases: list[str | None]) -> tuple[list[str], str]:
        columns = [self.pick(own), self.pick(own)]
        templates = [self.key(columns) for _ in aliases]
        items = [self.spelt(template) for template in templates]
        keys = []
        for at, (template, alias) in enumerate(zip(templates, aliases, strict=True)):
            ways = [self.spelt(template), str(at + 1), self.name(alias) if alias else str(at + 1)]
            if self.chance(15):
                items[at] = self.dice.choice(["COUNT(*)", f"MAX({items[at]})"])
            elif self.chance(80):
                keys.append(self.dice.choice(ways))
        keys += [self.column(*column) for column in columns if not keys or self.chance(60)]
        listed = ", ".join(f"({self.wrapped(key)})" for key in keys)
        form = self.dice.choice(["{}", "ROLLUP ({})", "GROUPING SETS ({})"])
        return items, f" GROUP BY {form.format(listed)}"

    def respelt(self, sql: str) -> str:
        """A generated query, all of whose names are in lower case, with the same meaning."""

        def token(found: re.Match[str]) -> str:
            text = found.group()
            if text.startswith("'") or text[0].isdigit() or text in ("true", "false"):
                return text
            if text.isupper():
                return self.dice.choice([text, text.lower()])
            path = ".".join(map(self.name, text.split(".")))
            return self.wrapped(path) if "." in text else path

        return re.sub(r"'[^']*'|\d[\w.]*|[A-Z_]+\b|[a-z]\w*(\.[a-z]\w*)?\b(?!\.)", token, sql)


def answered(url: str, writer: Writer, count: int) -> str:
    records = [f"statement ok\n{statement}\n" for statement in SETUP]
    with psycopg.connect(url, autocommit=True) as server:
        for statement in SETUP:
            server.execute(statement.replace("TABLE", "TEMPORARY TABLE"))
        while len(records) < len(SETUP) + count:
            sql, names = writer.select([], 2)
            try:
                rows = server.execute(sql).fetchall()
            except psycopg.ProgrammingError:
                # A guess at a name was wrong, or a name has become ambiguous.
                continue
            lines = [" ".join("NULL" if it is None else str(it) for it in row) for row in rows]
            header = f"query {'I' * len(names)} rowsort"
            records.append("\n".join([header, sql, "----", *sorted(lines), ""]))
    return "\n".join(records)


def main() -> None:
    url, seed, count, out, *generated = sys.argv[1:]
    writer = Writer(int(seed))
    Path(out).mkdir(parents=True, exist_ok=True)
    Path(out, "names.slt").write_text(answered(url, writer, int(count)))
    for path in map(Path, generated):
        text = re.sub(
            r"(?m)^(query .*\n)(.*)",
            lambda record: record[1] + writer.respelt(record[2]),
            path.read_text(),
        )
        Path(out, path.name).write_text(text)


if __name__ == "__main__":
    main()
