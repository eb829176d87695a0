"""A Delta table of 200,000 files: a checkpoint that deltalake wrote, and ten commits after it."""

import json
import random
import shutil
import uuid
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq

from benches.harness import DATA

FILES = 200_000
ROWS = 1000
FILES_A_DAY = 200
COMMITS = 10
FILES_A_COMMIT = 100
# Only the files of this day exist. No other is opened by an engine that prunes.
DAY = 617
ID = (DAY * FILES_A_DAY + 56) * ROWS

SCHEMA = pa.schema(
    {
        "day": pa.date32(),
        "id": pa.int64(),
        "ts": pa.timestamp("us", "UTC"),
        "customer": pa.string(),
        "quantity": pa.int32(),
        "amount": pa.float64(),
    }
)


def day(number: int) -> date:
    return date(2022, 1, 1) + timedelta(number)


def add_action(table: Path, file: int, rng: random.Random) -> str:
    partition = day(file // FILES_A_DAY)
    start = datetime(2022, 1, 1, tzinfo=UTC) + timedelta(file / FILES_A_DAY)
    low, high = (
        {
            "id": file * ROWS + end * (ROWS - 1),
            "ts": (start + timedelta(minutes=7 * end)).strftime("%Y-%m-%dT%H:%M:%S.000Z"),
            "customer": f"customer-{end * 900_000 + rng.randrange(100_000):06}",
            "quantity": end * 90 + rng.randrange(10),
            "amount": end * 990 + rng.random() * 10,
        }
        for end in (0, 1)
    )
    path = f"day={partition}/part-00000-{uuid.UUID(int=rng.getrandbits(128))}-c000.snappy.parquet"
    size = rng.randrange(20_000, 30_000)
    if partition == day(DAY):
        (table / path).parent.mkdir(exist_ok=True)
        pq.write_table(pa.table({"id": range(file * ROWS, (file + 1) * ROWS)}), table / path)
        size = (table / path).stat().st_size
    nulls = dict.fromkeys(low, 0)
    stats = {"numRecords": ROWS, "minValues": low, "maxValues": high, "nullCount": nulls}
    add = {
        "path": path,
        "partitionValues": {"day": str(partition)},
        "size": size,
        "modificationTime": int(start.timestamp() * 1000),
        "dataChange": True,
        "stats": json.dumps(stats, separators=(",", ":")),
    }
    return json.dumps({"add": add}) + "\n"


def make() -> Path:
    table = DATA / "delta-files"
    if table.exists():
        return table
    draft, rng = table.with_suffix(".draft"), random.Random(1)
    shutil.rmtree(draft, ignore_errors=True)
    deltalake.DeltaTable.create(draft, SCHEMA, partition_by=["day"])
    ends = range(FILES - COMMITS * FILES_A_COMMIT, FILES + 1, FILES_A_COMMIT)
    for version, (first, end) in enumerate(zip([0, *ends], ends, strict=False), start=1):
        with (draft / "_delta_log" / f"{version:020}.json").open("w") as commit:
            commit.writelines(add_action(draft, file, rng) for file in range(first, end))
        if version == 1:
            deltalake.DeltaTable(draft).create_checkpoint()
    return draft.rename(table)
