"""Runs the shards of one `recount fuzz` campaign as the tasks of a Spark job, and merges them.

    spark-submit --master URL fuzz_on_spark.py --shards 64 --out found --cases 1000000

Flags that are not listed here go to `recount fuzz`. The exit status is that of `recount merge`.
"""

import argparse
import io
import random
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from py4j.protocol import Py4JError
from pyspark import SparkContext, SparkFiles


def pack(folder: Path) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for path in folder.rglob("*"):
            archive.write(path, path.relative_to(folder))
    return buffer.getvalue()


def unpack(packed: bytes, folder: Path) -> Path:
    folder.mkdir()
    zipfile.ZipFile(io.BytesIO(packed)).extractall(folder)
    return folder


def run_shard(binary: str, flags: list[str], known: bytes | None) -> bytes:
    """Runs on an executor. Raising makes Spark try again, and a shard finds the same each time."""
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "out")
        command = [SparkFiles.get(binary), "fuzz", *flags, f"--out={out}"]
        if known is not None:
            command.append(f"--known={unpack(known, Path(scratch, 'known'))}")
        ended = subprocess.run(
            command, capture_output=True, text=True, errors="replace", check=False
        )
        if ended.returncode not in (0, 1):
            raise RuntimeError(f"recount ended with status {ended.returncode}: {ended.stderr}")
        return pack(out)


def parse_arguments() -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument(
        "--recount", default="recount", help="the binary to ship (default: from PATH)"
    )
    parser.add_argument("--shards", type=int, required=True, help="the number of tasks")
    parser.add_argument("--out", type=Path, required=True, help="the folder for the merged run")
    parser.add_argument("--seed", type=int, default=random.getrandbits(32), help="default: random")
    parser.add_argument("--known", type=Path, help="a folder of known findings to ship")
    parser.add_argument("--jobs", default="1", help="the threads of each task (default: 1)")
    args, fuzz_flags = parser.parse_known_args()
    args.recount = shutil.which(args.recount) or parser.error(f"cannot find {args.recount}")
    if args.shards < 1:
        parser.error("--shards must be at least 1")
    if args.known and not args.known.is_dir():
        parser.error(f"{args.known} is not a folder")
    return args, [*fuzz_flags, f"--seed={args.seed}", f"--jobs={args.jobs}"]


def main() -> int:
    args, flags = parse_arguments()
    binary, count = Path(args.recount).resolve(), args.shards
    known = pack(args.known) if args.known else None
    try:
        with SparkContext(appName="recount fuzz") as spark:
            spark.addFile(str(binary))
            tasks = spark.parallelize(
                [[*flags, f"--shard={index}/{count}"] for index in range(count)], count
            )
            shards = tasks.map(lambda own: run_shard(binary.name, own, known)).collect()
    except Py4JError as error:
        print(error, file=sys.stderr)
        return 2
    with tempfile.TemporaryDirectory() as scratch:
        folders = [unpack(shard, Path(scratch, str(index))) for index, shard in enumerate(shards)]
        return subprocess.run(
            [binary, "merge", *folders, f"--out={args.out}"], check=False
        ).returncode


if __name__ == "__main__":
    sys.exit(main())
