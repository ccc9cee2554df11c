"""Time every feature beside its peer, on fresh simulated input. See docs/developers.md.

PYTHONPATH=Testing python Testing/benchmarks/speed [WORDS ...] [--sizes usual] [--seed N]
PYTHONPATH=Testing python Testing/benchmarks/speed --for-users
"""

import argparse
import multiprocessing
import os
import secrets
import sys
import tempfile
import traceback
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import commands  # noqa: F401 (each of these adds its rows)
import inputs
import library  # noqa: F401
import live_panels  # noqa: F401
import panels  # noqa: F401
import peers  # noqa: F401
import scoliosis_panels  # noqa: F401
from rows import ROWS, SIZES, measure
from table import FOR_USERS, tables, users_table
from threadpoolctl import threadpool_info


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("words", nargs="*", help="only rows whose name holds one of these")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=[*SIZES])
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    parser.add_argument("--but", nargs="+", default=[], metavar="WORDS", help="rows to leave out")
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a busy machine")
    parser.add_argument("--for-users", action="store_true", help="only the table of docs/speed.md")
    arguments = parser.parse_args()

    words = [word.lower() for word in arguments.words] or [""]
    chosen = [row for row in ROWS.values() if any(word in row.name.lower() for word in words)]
    chosen = [
        row for row in chosen if not any(w.lower() in row.name.lower() for w in arguments.but)
    ]
    if not chosen:
        parser.error(f"no such row; there are: {'; '.join(ROWS)}")
    names = {row.name for row in chosen} | {row.target.peer for row in chosen if row.target}
    sizes, write = arguments.sizes, tables
    if arguments.for_users:
        names, sizes, write = set(FOR_USERS), ["usual"], users_table
    blas = threadpool_info()[0]
    print(
        f"Seed {arguments.seed}, {os.cpu_count()} cores, {blas['num_threads']} BLAS threads",
        f"({blas.get('architecture', blas['internal_api'])} kernel)\n",
    )
    results, failed = {}, []
    with tempfile.TemporaryDirectory() as folder:
        for row in (row for row in ROWS.values() if row.name in names):
            for size in (size for size in row.sizes if size in sizes):
                path = row.needs and inputs.prepare(Path(folder), row.needs, size, arguments.seed)
                # A process of its own, so that no row inherits another's caches or memory.
                with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                    job = process.submit(measure, row, path, arguments.cpu)
                    if error := job.exception():
                        failed.append(f"{row.name}, {size}: {error!r}")
                        traceback.print_exception(error)
                        continue
                    results[row.name, size] = job.result()
                print(f"{row.name}, {size}: {results[row.name, size]}", file=sys.stderr)
    print(write(results))
    if failed:
        sys.exit("\n".join(["These rows failed:", *failed]))


if __name__ == "__main__":
    main()
