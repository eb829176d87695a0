"""Prints the best time in which a peer opens a table and plans a filter, in milliseconds.

It stands alone, because DuckDB's `delta` extension needs the engines' own environment.
"""

import sys
import sysconfig
import time
from pathlib import Path


def duckdb_seconds(table: str, where: str) -> float:
    import duckdb

    packages = Path(sysconfig.get_path("purelib"))
    [extension] = packages.glob("duckdb_extension_delta/**/*.duckdb_extension")
    with duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1}) as database:
        database.load_extension(str(extension))
        start = time.perf_counter()
        database.execute(f"EXPLAIN SELECT id FROM delta_scan('{table}') WHERE {where}").fetchall()
        return time.perf_counter() - start


def deltalake_seconds(table: str, where: str) -> float:
    import deltalake

    start = time.perf_counter()
    query = deltalake.QueryBuilder().register("t", deltalake.DeltaTable(table))
    query.execute(f"EXPLAIN SELECT id FROM t WHERE {where}").read_all()
    return time.perf_counter() - start


if __name__ == "__main__":
    peer, table, where = sys.argv[1:]
    seconds = {"duckdb": duckdb_seconds, "deltalake": deltalake_seconds}[peer]
    print(min(seconds(table, where) for _ in range(3)) * 1000)
