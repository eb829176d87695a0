"""Lakebed reads, and goes on with, the Iceberg tables that other engines write."""

import csv
import os
from pathlib import Path

import engines
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from iceberg_tables import Table, by_id, orders, typed_rows
from pyiceberg.catalog.memory import InMemoryCatalog
from pyiceberg.io.pyarrow import PyArrowFile, PyArrowFileIO
from pyiceberg.serializers import FromInputFile
from pyiceberg.table import StaticTable
from pyiceberg.types import LongType, StringType


class Relocated(PyArrowFileIO):
    """Reads a table's files from `folder`, whichever of `prefixes` they are recorded under."""

    def __init__(self, folder, prefixes):
        super().__init__()
        self.folder, self.prefixes = folder, prefixes

    def new_input(self, location) -> PyArrowFile:
        prefix = next(prefix for prefix in self.prefixes if prefix in location)
        return super().new_input(f"{self.folder}{location.split(prefix, 1)[1]}")


def read_by_pyiceberg():
    if "LAKEBED_CORPUS" not in os.environ:
        return []
    with Path(os.environ["LAKEBED_CORPUS"], "index.tsv").open() as index:
        rows = csv.DictReader(index, delimiter="\t", quoting=csv.QUOTE_NONE)
        readable = [row for row in rows if "read by pyiceberg" in row["how_established"]]
    return [pytest.param(row, id=row["path"]) for row in readable]


@pytest.mark.parametrize("listed", read_by_pyiceberg())
def test_the_corpus_has_pyicebergs_values(lakebed, corpus, listed):
    folder = corpus / listed["path"]
    file = str(folder / listed["metadata_file"])
    metadata = FromInputFile.table_metadata(PyArrowFileIO().new_input(file))
    io = Relocated(folder, listed["original_location"].split(" | "))
    theirs = StaticTable(("corpus",), metadata, file, io, catalog=None).scan().to_arrow()
    ours = lakebed.scan(folder)
    if folder.name == "v1_migrated_identity_types":
        # PyIceberg reads a partition's double as a float.
        assert set(ours["p_double"].to_pylist()) == {2.222}
        ours, theirs = ours.drop_columns("p_double"), theirs.drop_columns("p_double")
    assert ours.num_rows == int(listed["expected_rows"])
    assert sorted(map(repr, ours.cast(theirs.schema).to_pylist())) == sorted(
        map(repr, theirs.to_pylist())
    )


@pytest.fixture
def create(tmp_path):
    catalog = InMemoryCatalog("test", warehouse=tmp_path.as_uri())
    catalog.create_namespace("db")
    yield lambda schema, **more: catalog.create_table("db.t", schema, **more)
    catalog.close()


@pytest.mark.parametrize(
    ("name", "transform", "where"),
    [
        ("text", "identity", "text = 'a b/c=%41+#?'"),
        ("text", "truncate[2]", "text = 'a b/c=%41+#?'"),
        ("price", "identity", "price = -0.01"),
        ("price", "truncate[50]", "price < 0"),
        ("small", "truncate[10]", "small <= -11"),
        ("big", "bucket[64]", "big = -1099511627776"),
        ("born", "year", "born < '1970-01-01'"),
        ("born", "identity", "born < '1970-01-01'"),
        ("wall", "month", "wall < '1970-01-01'"),
        ("ts", "day", "ts = '1969-12-31 23:59:59'"),
        ("ts", "hour", "ts < '1970-01-01'"),
        ("ts", "identity", "ts < '1970-01-01'"),
    ],
)
def test_we_prune_by_pyicebergs_partitions(lakebed, create, name, transform, where):
    rows = typed_rows(name)
    theirs = create(rows.schema, properties={"write.metadata.metrics.default": "none"})
    with theirs.update_spec() as spec:
        spec.add_field(name, transform)
    theirs.append(rows)
    assert by_id(lakebed.scan(theirs.location()).to_pylist()) == rows.to_pylist()
    assert lakebed.scan(theirs.location(), "--where", where).to_pylist() == rows[:1].to_pylist()
    assert len(lakebed.json("files", theirs.location(), "--where", where)) == 1


def test_we_follow_pyiceberg_through_evolution_deletes_and_branches(lakebed, create, tmp_path):
    schema = pa.schema({"id": pa.int32(), "region": pa.string(), "amount": pa.float64()})
    theirs = create(schema)
    pq.write_table(pa.Table.from_pylist(orders(range(5)), schema), tmp_path / "no-ids.parquet")
    theirs.add_files([str(tmp_path / "no-ids.parquet")])
    with theirs.update_spec() as spec:
        spec.add_identity("region")
    theirs.append(pa.Table.from_pylist(orders(range(5, 10)), schema))
    theirs.manage_snapshots().create_tag(theirs.current_snapshot().snapshot_id, "ten").commit()
    theirs.delete("id = 8")
    with theirs.update_schema() as update:
        update.update_column("id", LongType()).rename_column("region", "area")
        update.delete_column("amount")
    with theirs.update_schema() as update:
        update.add_column("note", StringType())
    theirs.append(pa.table({"id": [2**40], "area": ["west"], "note": ["much"]}))
    theirs.manage_snapshots().create_branch(theirs.current_snapshot().snapshot_id, "dev").commit()
    theirs.append(pa.table({"id": [-1], "area": ["west"], "note": ["none"]}), branch="dev")

    def ours(*flags):
        return by_id(lakebed.scan(theirs.location(), *flags).to_pylist())

    assert ours() == by_id(theirs.scan().to_arrow().to_pylist())
    assert [row["id"] for row in ours("--where", "area = 'east' OR id > 9")] == [2, 5, 2**40]
    assert ours("--ref", "ten") == orders(range(10))
    assert ours("--ref", "dev")[1:] == ours()
    for entry in theirs.history():
        expected = theirs.scan(snapshot_id=entry.snapshot_id).to_arrow().to_pylist()
        assert ours("--version", entry.snapshot_id) == by_id(expected)
    assert "--catalog" in lakebed.fails("alter", theirs.location(), "set", "owner=me")


@pytest.mark.parametrize(
    ("version", "partitioning", "deletes"),
    [(2, "", "*delete*.parquet"), (3, "PARTITIONED BY (region, bucket(2, id))", "*.puffin")],
)
def test_we_take_turns_with_sails_deletes(lakebed, tmp_path, version, partitioning, deletes):
    table, name = Table(lakebed, tmp_path / "table"), f"iceberg_turns_{version}"
    engines.sail(
        f"""CREATE TABLE {name} (id BIGINT, region STRING, amount DECIMAL(9, 1))
        USING iceberg {partitioning} LOCATION '{table.path.as_uri()}'
        TBLPROPERTIES ('format-version'='{version}',
        'write.delete.mode'='merge-on-read', 'write.merge.mode'='merge-on-read')""",
        f"INSERT INTO {name} SELECT id, "
        "CASE id % 3 WHEN 0 THEN 'north' WHEN 1 THEN 'south' ELSE 'east' END, id * 1.5 "
        "FROM range(30)",
    )
    ids = set(range(30))
    for turn in range(1, 4):
        engines.sail(
            f"DELETE FROM {name} WHERE id % 7 = {turn}",
            f"MERGE INTO {name} t USING (SELECT {turn * 7}L id) s ON t.id = s.id "
            "WHEN MATCHED THEN DELETE",
        )
        table.load(orders([turn]))
        ids = {id_ for id_ in ids if id_ % 7 != turn and id_ != turn * 7} | {turn}
        table.check(orders(ids), by=["lakebed", "sail"])
    assert list(table.path.rglob(deletes))
    table.load(orders([26]), "--replace-where", "id BETWEEN 25 AND 27")
    table.check(orders(ids - {25, 27}), by=["lakebed", "duckdb", "sail"])


def test_we_read_what_duckdb_copies_out(lakebed, tmp_path):
    select = "SELECT range id, {'a': [range, NULL]} s, range::DECIMAL(20, 2) d FROM range(5)"
    engines.duckdb(f"COPY ({select}) TO '{tmp_path}/t' (FORMAT iceberg)")
    expected = engines.duckdb(select).to_pylist()
    assert lakebed.scan(tmp_path / "t").to_pylist() == expected
    assert lakebed.scan(tmp_path / "t", "--where", "d >= 3").to_pylist() == expected[3:]


def test_we_upgrade_a_table_of_version_1_and_go_on_with_it(lakebed, create):
    rows = pa.Table.from_pylist(orders(range(9)))
    theirs = create(rows.schema, properties={"format-version": "1"})
    for column in ["region", "id"]:
        with theirs.update_spec() as spec:
            spec.add_identity(column)
    # Version 1 keeps a dropped field, as `void`.
    theirs.update_spec().remove_field("id").commit()
    theirs.append(rows)
    table = Table(lakebed, Path(theirs.location().removeprefix("file://")))
    *older, last = sorted(table.path.glob("metadata/*.json"))
    last.rename(last.with_name("v1.metadata.json"))
    for file in older:
        file.unlink()

    assert "format-version=2" in lakebed.fails("alter", table.path, "set", "owner=me")
    for version, id_ in [(2, 4), (3, 5)]:
        table.alter("set", f"format-version={version}")
        table.load(orders([id_]), "--replace-where", f"id = {id_}", "--partition-by", "region")
        table.check(orders(range(9)))
        table.check(orders([1, 4, 7]), "region = 'south'")
