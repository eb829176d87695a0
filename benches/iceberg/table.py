"""An unpartitioned Iceberg table of 100,000 files in 50 manifests, which PyIceberg writes."""

import random
import shutil
import struct
import uuid
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.catalog.memory import InMemoryCatalog
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
from pyiceberg.typedef import Record

from benches.harness import DATA

FILES = 100_000
MANIFESTS = 50
ROWS = 1000
# Only the file of this id exists. No other is opened by an engine that prunes.
ID = 61_756 * ROWS

SCHEMA = pa.schema(
    {
        "id": pa.int64(),
        "ts": pa.timestamp("us", "UTC"),
        "customer": pa.string(),
        "quantity": pa.int32(),
        "amount": pa.float64(),
    }
)


def data_file(folder: Path, file: int, rng: random.Random) -> DataFile:
    lower, upper = (
        {
            1: struct.pack("<q", file * ROWS + end * (ROWS - 1)),
            2: struct.pack("<q", (1_640_995_200 + (file + end) * 432) * 10**6),
            3: f"customer-{end * 900_000 + rng.randrange(100_000):06}".encode(),
            4: struct.pack("<i", end * 90 + rng.randrange(10)),
            5: struct.pack("<d", end * 990 + rng.random() * 10),
        }
        for end in (0, 1)
    )
    path = folder / f"00000-0-{uuid.UUID(int=rng.getrandbits(128))}.parquet"
    size = rng.randrange(20_000, 30_000)
    if file * ROWS == ID:
        column = pa.field("id", pa.int64(), metadata={"PARQUET:field_id": "1"})
        pq.write_table(pa.table({"id": range(ID, ID + ROWS)}, pa.schema([column])), path)
        size = path.stat().st_size
    return DataFile.from_args(
        content=DataFileContent.DATA,
        file_path=path.as_uri(),
        file_format=FileFormat.PARQUET,
        partition=Record(),
        record_count=ROWS,
        file_size_in_bytes=size,
        column_sizes={column: rng.randrange(2000, 8000) for column in lower},
        value_counts=dict.fromkeys(lower, ROWS),
        null_value_counts=dict.fromkeys(lower, 0),
        nan_value_counts={5: 0},
        lower_bounds=lower,
        upper_bounds=upper,
        split_offsets=[4],
    )


def make() -> Path:
    """The table's last metadata file."""
    folder = DATA / "iceberg-files"
    last = f"metadata/{MANIFESTS:05}-*.metadata.json"
    if not any(folder.glob(last)):
        shutil.rmtree(folder, ignore_errors=True)
        (folder / "data").mkdir(parents=True)
        catalog, rng = InMemoryCatalog("bench", warehouse=folder.as_uri()), random.Random(1)
        catalog.create_namespace("bench")
        table = catalog.create_table("bench.files", SCHEMA, location=folder.as_uri())
        for first in range(0, FILES, FILES // MANIFESTS):
            with table.transaction() as commit, commit.update_snapshot().fast_append() as append:
                for file in range(first, first + FILES // MANIFESTS):
                    append.append_data_file(data_file(folder / "data", file, rng))
    return next(folder.glob(last))
