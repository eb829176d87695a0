"""A Delta table changed through the CLI, and each engine's reading of it."""

import json

import deltalake
import engines
import pyarrow as pa
import pyarrow.parquet as pq


class Table:
    """The table at `path`, which the first `load` creates."""

    def __init__(self, lakebed, path):
        self.lakebed = lakebed
        self.path = path

    def load(self, rows, *flags):
        source = self.path.with_name("source.parquet")
        pq.write_table(rows if isinstance(rows, pa.Table) else pa.Table.from_pylist(rows), source)
        self.lakebed("import", source, self.path, *flags)

    def alter(self, *args):
        self.lakebed("alter", self.path, *args)

    def log(self, pattern):
        return sorted((self.path / "_delta_log").glob(pattern))

    def forget_commits(self, before):
        """Leaves readers nothing but a checkpoint for the earlier versions."""
        for version in range(before):
            (self.path / "_delta_log" / f"{version:020}.json").unlink(missing_ok=True)

    def actions(self, version, kind):
        [commit] = self.log(f"{version:020}.json")
        lines = map(json.loads, commit.read_text().splitlines())
        return [line[kind] for line in lines if kind in line]

    def read(self, engine, where="true"):
        """The rows that match, by `id`."""
        match engine:
            case "lakebed":
                rows = self.lakebed.scan(self.path, "--where", where)
            case "deltalake":
                query = deltalake.QueryBuilder().register("t", deltalake.DeltaTable(self.path))
                rows = pa.table(query.execute(f"SELECT * FROM t WHERE {where}").read_all())
            case "duckdb":
                rows = engines.duckdb(f"SELECT * FROM delta_scan('{self.path}') WHERE {where}")
            case "sail":
                rows = engines.sail(f"SELECT * FROM delta.`{self.path}` WHERE {where}")
        return by_id(rows.to_pylist())


def by_id(rows):
    return sorted(rows, key=lambda row: row["id"])


def orders(ids, **more):
    """Rows in three regions."""
    regions = ["north", "south", "east"]
    return [{"id": i, "region": regions[i % 3], "amount": i * 1.5, **more} for i in ids]


def properties(**pairs):
    """The flags that set properties under `delta.`, with `_` for a dot."""
    return [f"--property=delta.{key.replace('_', '.')}={value}" for key, value in pairs.items()]
