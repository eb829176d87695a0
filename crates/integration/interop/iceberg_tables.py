"""An Iceberg table changed through the CLI, and each engine's reading of it."""

import uuid
from datetime import UTC, date, datetime, time
from decimal import Decimal

import engines
import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.table import StaticTable

ENGINES = ["lakebed", "pyiceberg", "duckdb", "sail"]
INSTANTS = [(1969, 12, 31, 23, 59, 59), (1970, 1, 1), (2024, 2, 29, 13, 5, 7, 123456)]
# Each column's type, and three of its values in ascending order.
COLUMNS = {
    "flag": (pa.bool_(), [False, True, True]),
    "small": (pa.int32(), [-11, -1, 34]),
    "big": (pa.int64(), [-(2**40), 0, 2**40 + 5]),
    "real": (pa.float32(), [-1.5, 0.25, 8.0]),
    # PyIceberg reads a partition's double as a float.
    "dbl": (pa.float64(), [-(2.0**100), 0.125, 2.5]),
    "price": (pa.decimal128(9, 2), [Decimal("-0.01"), Decimal("1.28"), Decimal("14.20")]),
    "wide": (pa.decimal128(38, 3), [Decimal(n) for n in ["-1e24", "0.001", "1e24"]]),
    "text": (pa.string(), ["a b/c=%41+#?", "a longer text than sixteen characters", "émile"]),
    "raw": (pa.binary(), [b"\x00\x01\x02", b"abc", b"\xff" * 20]),
    "code": (pa.binary(3), [b"\x00\x00\x01", b"abc", b"\xff\xfe\xfd"]),
    "key": (pa.uuid(), [uuid.UUID(int=n).bytes for n in [1, 2**100, 2**127 + 9]]),
    "born": (pa.date32(), [date(*at[:3]) for at in INSTANTS]),
    "clock": (pa.time64("us"), [time(0, 0, 0, 1), time(12), time(23, 59, 59)]),
    "wall": (pa.timestamp("us"), [datetime(*at) for at in INSTANTS]),
    "ts": (pa.timestamp("us", "UTC"), [datetime(*at, tzinfo=UTC) for at in INSTANTS]),
}


class Table:
    """The table at `path`, which the first `load` creates."""

    def __init__(self, lakebed, path):
        self.lakebed = lakebed
        self.path = path

    def load(self, rows, *flags):
        source = self.path.with_name("source.parquet")
        pq.write_table(rows if isinstance(rows, pa.Table) else pa.Table.from_pylist(rows), source)
        self.lakebed("import", source, self.path, "--format", "iceberg", *flags)

    def alter(self, *args):
        self.lakebed("alter", self.path, *args)

    def pyiceberg(self):
        return StaticTable.from_metadata(self.path.as_uri())

    def read(self, engine, where="true"):
        """The rows that match, by `id`."""
        match engine:
            case "lakebed":
                rows = self.lakebed.scan(self.path, "--where", where)
            case "pyiceberg":
                rows = self.pyiceberg().scan(where).to_arrow()
            case "duckdb":
                rows = engines.duckdb(f"SELECT * FROM iceberg_scan('{self.path}') WHERE {where}")
                if "key" in rows.column_names:  # DuckDB gives a UUID as text
                    keys = [key and uuid.UUID(key).bytes for key in rows["key"].to_pylist()]
                    rows = rows.drop_columns("key").append_column("key", pa.array(keys, pa.uuid()))
            case "sail":
                rows = engines.sail(f"SELECT * FROM iceberg.`{self.path.as_uri()}` WHERE {where}")
        return by_id(rows.to_pylist())

    def check(self, expected, where="true", by=ENGINES):
        for engine in by:
            assert self.read(engine, where) == by_id(expected), f"{engine} where {where}"


def by_id(rows):
    return sorted(rows, key=lambda row: row["id"])


def orders(ids, **more):
    """Rows in three regions."""
    regions = ["north", "south", "east"]
    return [{"id": i, "region": regions[i % 3], "amount": i * 1.5, **more} for i in ids]


def typed_rows(*names):
    columns = {name: pa.array([*COLUMNS[name][1], None], COLUMNS[name][0]) for name in names}
    return pa.table({"id": range(4), **columns})
