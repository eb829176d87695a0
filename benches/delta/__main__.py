"""Needs LAKEBED_ENGINES_PYTHON, as the interop suite does, for DuckDB's `delta` extension."""

import json
import os
import sys
import tempfile
from pathlib import Path
from statistics import mean, median

from benches.delta import table
from benches.harness import DATA, binary, print_table, run

PEERS = Path(__file__).with_name("peers.py")
APPEND_RUNS = 5


def plan(by: str, where: str, files: int) -> list[str]:
    path = table.make()
    ours = run(binary("delta"), "plan", path, where)
    planned = json.loads(ours.output)
    assert (planned["files"], planned["total"]) == (files, table.FILES), planned
    duckdb = run(os.environ["LAKEBED_ENGINES_PYTHON"], PEERS, "duckdb", path, where)
    deltalake = run(sys.executable, PEERS, "deltalake", path, where)
    times = [planned["ms"], float(duckdb.output), float(deltalake.output)]
    runs = [ours, duckdb, deltalake]
    cells = [f"{ms:.0f} ms, {r.peak_mib:.0f} MiB" for ms, r in zip(times, runs, strict=True)]
    return [by, *cells, f"{times[1] / times[0]:.1f}"]


def appends(way: str, folder: str) -> list[list[str]]:
    tables = [f"{folder}/{way}-{number}" for number in range(APPEND_RUNS)]
    runs = [json.loads(run(binary("delta"), way, path).output) for path in tables]
    times = [median(times) for times in zip(*runs, strict=True)]
    # The first append creates the table, so the 11th and the 1,001st write checkpoints.
    pairs = {
        "one append": (times[9], times[999]),
        "mean of ten, with their checkpoint": (mean(times[1:11]), mean(times[991:1001])),
    }
    return [
        [f"{way}: {name}", f"{early:.2f} ms", f"{late:.2f} ms", f"{late / early:.2f}"]
        for name, (early, late) in pairs.items()
    ]


filters = [
    ("statistics", f"id = {table.ID}", 1),
    ("partition", f"day = DATE '{table.day(table.DAY)}'", table.FILES_A_DAY),
]
print_table(
    ["Open and plan 200,000 files by", "Lakebed", "DuckDB", "deltalake", "Times DuckDB's speed"],
    (plan(*case) for case in filters),
)
# No table is deleted before the end, since ext4 is slow to make files just after that.
with tempfile.TemporaryDirectory(dir=DATA) as scratch:
    print_table(
        ["Appends of 10 rows", "10th", "1,000th", "Ratio"],
        (row for way in ["append", "open-and-append"] for row in appends(way, scratch)),
    )
