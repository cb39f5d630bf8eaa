"""Checks that each one-column file named on stdin gives the same answers with and without the
footer rules.

usage: parquet_footers.py RECOUNT
"""

from __future__ import annotations

import subprocess
import sys

RULES_OFF = ["--disable-rule", "answer_from_footers,skip_row_groups"]
CALLS = ["COUNT(*)", "COUNT(a)", "MIN(a)", "MAX(a)"]


def answers(command: list[str], files: list[str]) -> list[str]:
    script = "".join(
        f"CREATE OR REPLACE EXTERNAL TABLE t STORED AS PARQUET LOCATION '{file}';"
        + "".join(f"SELECT {call} AS answer FROM t;" for call in CALLS)
        for file in files
    )
    ended = subprocess.run(command, input=script, stdout=subprocess.PIPE, text=True, check=True)
    return ended.stdout.splitlines()


def main(recount: str) -> bool:
    files = sys.stdin.read().splitlines()
    command = [recount, "sql", "--format", "json"]
    questions = [f"{file}: {call}" for file in files for call in CALLS]
    compared = zip(
        questions, answers(command, files), answers(command + RULES_OFF, files), strict=True
    )
    wrong = [f"{asked} is {got}, not {right}" for asked, got, right in compared if got != right]
    print(*wrong, f"{len(files)} files, {len(wrong)} wrong answers", sep="\n")
    return bool(files) and not wrong


if __name__ == "__main__":
    sys.exit(0 if main(sys.argv[1]) else 1)
