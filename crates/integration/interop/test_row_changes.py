"""Random deletes, updates and merges, held against the same SQL in DuckDB and other readers."""

import random
from collections import Counter

import deltalake
import duckdb
import engines
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.table import StaticTable

SCHEMA = pa.schema(
    {"id": pa.int64(), "region": pa.string(), "amount": pa.int64(), "note": pa.string()}
)
REGIONS = ["north", "south", "a b/c", None]
STEPS = 14
VECTORS = "delta.enableDeletionVectors=true"
FEED = "delta.enableChangeDataFeed=true"
# Each kind of table: its format, its properties, and its partitioning.
KINDS = {
    "delta": ("delta", [VECTORS], "region"),
    "delta-feed": ("delta", [VECTORS, FEED], "region"),
    "iceberg-2": ("iceberg", ["format-version=2"], "region"),
    "iceberg-3": ("iceberg", ["format-version=3"], "bucket(3,id)"),
}
STRATEGIES = ["copy-on-write", "merge-on-read"]


def bag(rows, columns=SCHEMA.names):
    return Counter(tuple(row[name] for name in columns) for row in pa.table(rows).to_pylist())


def new_row(dice, key):
    amount = dice.choice([None, *range(9)])
    return {"id": key, "region": dice.choice(REGIONS), "amount": amount, "note": f"note {key}"}


class Twins:
    """A table, and one in DuckDB that gets the same changes."""

    def __init__(self, lakebed, folder, kind, strategy):
        self.lakebed, self.strategy = lakebed, strategy
        self.dice = random.Random(f"{kind} {strategy}")
        self.path, self.source = folder / "table", folder / "source.parquet"
        self.format, properties, partitioning = KINDS[kind]
        if (kind, strategy) == ("delta-feed", "copy-on-write"):
            properties = [FEED]
        rows = [new_row(self.dice, key) for key in range(150)]
        pq.write_table(pa.Table.from_pylist(rows, SCHEMA), self.source)
        flags = [f"--property={it}" for it in properties] + ["--partition-by", partitioning]
        self.first = lakebed.json("import", self.source, self.path, "--format", self.format, *flags)
        # For each version, how many rows a feed that knows updates must list.
        self.listed = {}
        self.model = duckdb.connect()
        self.model.execute(f"CREATE TABLE t AS FROM '{self.source}'")

    def rows(self):
        return bag(self.model.sql("FROM t").to_arrow_table())

    def step(self):
        """Makes a random change to both, and gives the table's version."""
        change = self.dice.choice([self.delete, self.update, self.update, self.upsert, self.feed])
        (command, *flags), sql = change()
        done = self.lakebed.json(command, self.path, *flags, "--strategy", self.strategy)
        [(count,)] = self.model.execute(sql).fetchall()
        assert sum(done[f"rows_{it}"] for it in ["inserted", "updated", "deleted"]) == count, sql
        assert done["changed"] == (count > 0), sql
        self.listed.setdefault(done["version"], count + done["rows_updated"])
        return done["version"]

    def condition(self):
        low = self.dice.randrange(180)
        return self.dice.choice(
            [
                f"id BETWEEN {low} AND {low + 25}",
                f"amount = {low % 9}",
                f"NOT (amount > 1) AND id > {low}",
                f"region IS NULL AND (amount IS NULL OR id < {low})",
                "region = 'south'",
                f"note LIKE '%{low % 10}'",
            ]
        )

    def delete(self):
        where = self.condition()
        return ["delete", "--where", where], f"DELETE FROM t WHERE {where}"

    def update(self):
        where = self.condition()
        values = self.dice.choice(
            [
                ["amount = amount + id"],
                ["amount = NULL", "note = 'a note longer than twelve bytes'"],
                ["region = 'south'", "amount = coalesce(amount, 0) * 2"],
                ["region = CASE WHEN amount > 4 THEN 'west' END", "note = region"],
            ]
        )
        flags = [f"--set={value}" for value in values]
        sql = f"UPDATE t SET {', '.join(values)} WHERE {where}"
        return ["update", "--where", where, *flags], sql

    def upsert(self):
        keys = [*self.dice.sample(range(200), 40), None]
        on, columns = self.dice.choice(
            [(["id"], SCHEMA.names), (["id"], ["amount", "id"]), (["region", "id"], SCHEMA.names)]
        )
        rows = pa.Table.from_pylist([new_row(self.dice, key) for key in keys], SCHEMA)
        pq.write_table(rows.select(columns), self.source)
        sql = merge_sql(f"'{self.source}'", on, columns, "false")
        return ["merge", self.source, "--on", ",".join(on)], sql

    def feed(self):
        rows = [
            {
                **new_row(self.dice, self.dice.randrange(200)),
                "seq": seq,
                "op": self.dice.choice("UUD"),
            }
            for seq in self.dice.sample(range(90), 90)
        ]
        pq.write_table(pa.Table.from_pylist(rows), self.source)
        last = "QUALIFY row_number() OVER (PARTITION BY id ORDER BY seq DESC) = 1"
        sql = merge_sql(f"(FROM '{self.source}' {last})", ["id"], SCHEMA.names, "s.op = 'D'")
        flags = ["--on", "id", "--order-by", "seq", "--delete-when", "op = 'D'"]
        return ["merge", self.source, *flags], sql

    def readings(self):
        """The table's rows as each other engine reads them."""
        if self.format == "delta":
            yield "deltalake", deltalake_rows(self.path)
            yield "sail", engines.sail(f"SELECT * FROM delta.`{self.path.as_uri()}`")
        else:
            yield "pyiceberg", StaticTable.from_metadata(self.path.as_uri()).scan().to_arrow()
        yield "duckdb", engines.duckdb(f"FROM {self.format}_scan('{self.path}')")


def merge_sql(source, on, columns, deletes):
    return f"""
        MERGE INTO t USING {source} s ON {" AND ".join(f"t.{key} = s.{key}" for key in on)}
        WHEN MATCHED AND {deletes} THEN DELETE
        WHEN MATCHED THEN UPDATE SET {", ".join(f"{name} = s.{name}" for name in columns)}
        WHEN NOT MATCHED AND NOT ({deletes}) THEN
            INSERT ({", ".join(columns)}) VALUES ({", ".join(f"s.{name}" for name in columns)})
    """


def deltalake_rows(path):
    return deltalake.DeltaTable(path).to_pyarrow_table(engine="datafusion")


def deltalake_feed(path, start):
    return deltalake.DeltaTable(path).load_cdf(starting_version=start).read_all()


def sides(changes, version):
    """The rows that a version took away, and those that it added."""
    rows = [row for row in changes.to_pylist() if row["_commit_version"] == version]
    return [
        Counter(
            tuple(row[it] for it in SCHEMA.names) for row in rows if row["_change_type"] in kinds
        )
        for kinds in [("delete", "update_preimage"), ("insert", "update_postimage")]
    ]


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("kind", KINDS)
def test_random_changes_agree_with_duckdb(lakebed, tmp_path, kind, strategy):
    twins = Twins(lakebed, tmp_path, kind, strategy)
    states = {twins.first["version"]: twins.rows()}
    for step in range(1, STEPS + 1):
        version = twins.step()
        states[version] = twins.rows()
        assert bag(lakebed.scan(twins.path)) == states[version]
        if step % 7 == 0:
            for engine, rows in twins.readings():
                assert bag(rows) == states[version], engine

    first, *later = states
    changes = lakebed.arrow("changes", twins.path, "--from", first)
    assert set(changes["_commit_version"].to_pylist()) <= set(later)
    has_identity = kind in ["delta-feed", "iceberg-3"]
    assert ("update_preimage" in changes["_change_type"].to_pylist()) == has_identity
    history = {it["version"]: it for it in lakebed.json("history", twins.path)}
    for before, version in zip(states, later, strict=False):
        gone, new = sides(changes, version)
        assert gone <= states[before]
        assert states[before] - gone + new == states[version], history[version]
        if has_identity:
            assert gone.total() + new.total() == twins.listed[version]
        else:
            assert not gone & new
    if kind == "delta-feed":
        columns = [*SCHEMA.names, "_change_type", "_commit_version"]
        assert bag(deltalake_feed(twins.path, 1), columns) == bag(changes, columns)


def test_duckdb_gives_each_file_its_own_deletion_vector(lakebed, tmp_path):
    source, table = tmp_path / "source.parquet", tmp_path / "table"
    pq.write_table(pa.table({"id": range(6), "p": [0, 0, 0, 1, 1, 1]}), source)
    flags = ["--format", "iceberg", "--property=format-version=3", "--partition-by", "p"]
    lakebed("import", source, table, *flags)
    lakebed("alter", table, "partition-by", "")
    pq.write_table(pa.table({"id": [6, 7, 8], "p": [2, 2, 2]}), source)
    lakebed("import", source, table)
    lakebed("delete", table, "--where", "id IN (0, 4, 8)", "--strategy", "merge-on-read")
    found = engines.duckdb(f"FROM iceberg_scan('{table}') ORDER BY id")
    assert found["id"].to_pylist() == [1, 2, 3, 5, 6, 7]


@pytest.mark.parametrize("has_feed", [True, False])
def test_the_changes_that_deltalake_makes_are_read(lakebed, tmp_path, has_feed):
    dice = random.Random(1)
    rows, source = (
        pa.Table.from_pylist([new_row(dice, key) for key in keys], SCHEMA)
        for keys in [range(60), range(50, 70)]
    )
    properties = {"delta.enableChangeDataFeed": str(has_feed).lower()}
    deltalake.write_deltalake(tmp_path, rows, partition_by="region", configuration=properties)
    table = deltalake.DeltaTable(tmp_path)
    table.delete("amount = 3")
    table.update({"amount": "amount + 1", "region": "'west'"}, predicate="id < 9")
    merge = table.merge(source, "t.id = s.id", source_alias="s", target_alias="t")
    merge.when_matched_update_all().when_not_matched_insert_all().execute()
    table.optimize.compact()

    changes = lakebed.arrow("changes", tmp_path, "--from", 0)
    if has_feed:
        columns = [*SCHEMA.names, "_change_type", "_commit_version"]
        assert bag(changes, columns) == bag(deltalake_feed(tmp_path, 1), columns)
    state = bag(rows)
    for version in range(1, table.version() + 1):
        gone, new = sides(changes, version)
        assert has_feed or not gone & new
        state = state - gone + new
    assert state == bag(deltalake_rows(tmp_path))
