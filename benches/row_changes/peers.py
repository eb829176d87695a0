"""Upserts a Parquet file into a Delta table with deltalake, and prints the seconds that it took."""

import sys
import time

import deltalake
import pyarrow.parquet as pq

if __name__ == "__main__":
    table, source = sys.argv[1:]
    start = time.perf_counter()
    merge = deltalake.DeltaTable(table).merge(
        pq.read_table(source), "t.id = s.id", source_alias="s", target_alias="t"
    )
    merge.when_matched_update_all().when_not_matched_insert_all().execute()
    print(time.perf_counter() - start)
