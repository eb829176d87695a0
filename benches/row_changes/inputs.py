"""Orders with sequential ids, and a batch of changes to a hundredth of them."""

import random
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from benches.harness import DATA

REGIONS = ["north", "south", "east", "west", "centre"]
BATCH_ROWS = 500_000


def orders(ids: Sequence[int], dice: random.Random) -> pa.Table:
    columns = {
        "id": pa.array(ids, pa.int64()),
        "region": dice.choices(REGIONS, k=len(ids)),
        "customer": [f"cust-{key:09}" for key in ids],
        "amount": [dice.random() for _ in ids],
    }
    return pa.table(columns)


def make(rows: int) -> tuple[Path, Path]:
    """The Parquet files of the orders and of the changes, which are made once."""
    folder = DATA / "row-changes" / str(rows)
    table, changes = folder / "orders.parquet", folder / "changes.parquet"
    if not changes.exists():
        folder.mkdir(parents=True, exist_ok=True)
        dice = random.Random(0)
        with pq.ParquetWriter(table, orders([0], dice).schema) as writer:
            for start in range(0, rows, BATCH_ROWS):
                writer.write_table(orders(range(start, min(start + BATCH_ROWS, rows)), dice))
        pq.write_table(orders(dice.sample(range(rows), rows // 100), dice), changes)
    return table, changes
