"""Needs LAKEBED_ENGINES_PYTHON, as the interop suite does, for DuckDB's `iceberg` extension."""

import json
import os
import sys
from pathlib import Path

from benches.harness import binary, print_table, run
from benches.iceberg import table

PEERS = Path(__file__).with_name("peers.py")

metadata_file, where = table.make(), f"id = {table.ID}"
ours = run(binary("iceberg"), metadata_file, where)
planned = json.loads(ours.output)
assert (planned["files"], planned["total"]) == (1, table.FILES), planned
duckdb = run(os.environ["LAKEBED_ENGINES_PYTHON"], PEERS, "duckdb", metadata_file, where)
pyiceberg = run(sys.executable, PEERS, "pyiceberg", metadata_file, where)
results = {
    "Lakebed": (planned["ms"], ours),
    "DuckDB": (float(duckdb.output), duckdb),
    "PyIceberg": (float(pyiceberg.output), pyiceberg),
}
print_table(
    ["Open and plan 100,000 files in 50 manifests by statistics", "ms", "MiB", "Times Lakebed's"],
    (
        [name, f"{ms:.0f}", f"{process.peak_mib:.0f}", f"{ms / planned['ms']:.1f}"]
        for name, (ms, process) in results.items()
    ),
)
