"""Prints the best time in which a peer opens a table and finds one file, in milliseconds.

It stands alone, because DuckDB's `iceberg` extension needs the engines' own environment.
"""

import sys
import sysconfig
import time
from pathlib import Path


def duckdb_seconds(metadata_file: str, where: str) -> float:
    import duckdb

    packages = Path(sysconfig.get_path("purelib"))
    with duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1}) as database:
        for name in ["avro", "iceberg"]:
            [extension] = packages.glob(f"duckdb_extension_{name}/**/*.duckdb_extension")
            database.load_extension(str(extension))
        start = time.perf_counter()
        # DuckDB lists files as it scans, so it has to read the one small file that is left.
        query = f"SELECT id FROM iceberg_scan('{metadata_file}') WHERE {where}"
        assert len(database.execute(query).fetchall()) == 1
        return time.perf_counter() - start


def pyiceberg_seconds(metadata_file: str, where: str) -> float:
    from pyiceberg.table import StaticTable

    start = time.perf_counter()
    assert len(list(StaticTable.from_metadata(metadata_file).scan(where).plan_files())) == 1
    return time.perf_counter() - start


if __name__ == "__main__":
    peer, metadata_file, where = sys.argv[1:]
    seconds = {"duckdb": duckdb_seconds, "pyiceberg": pyiceberg_seconds}[peer]
    print(min(seconds(metadata_file, where) for _ in range(2)) * 1000)
