"""Other engines read our Delta tables after each kind of change.

A change is a function that makes it and returns the rows that the table then has.
"""

from datetime import UTC, date, datetime
from decimal import Decimal

import deltalake
import pyarrow as pa
import pytest
from delta_tables import Table, by_id, orders, properties

CHANGES = []
UPGRADE = "--upgrade-protocol"


def change(function):
    CHANGES.append(function)
    return function


@change
def append(table):
    table.load(orders(range(6)), "--partition-by", "region")
    table.load(orders(range(6, 9)))
    return orders(range(9))


@change
def overwrite_and_repartition(table):
    table.load(orders(range(6)))
    table.load(orders(range(4, 9)), "--mode", "overwrite", "--partition-by", "region")
    return orders(range(4, 9))


@change
def replace_where(table):
    table.load(orders(range(9)), "--partition-by", "region")
    table.load(orders([12]), "--replace-where", "region = 'north'")
    table.load(orders([20]), "--replace-where", "id > 6 AND id != 12")
    return orders([1, 2, 4, 5, 12, 20])


@change
def restore(table):
    table.load(orders(range(6)))
    table.load(orders([7], note="x"), "--mode", "overwrite", "--evolve-schema")
    table.lakebed("restore", table.path, "--version", 0)
    return orders(range(6))


@change
def add_columns(table):
    table.load(orders(range(3)))
    table.alter("add-column", "note", "string")
    table.load(orders([5], note="x", rank=2), "--evolve-schema")
    return orders(range(3), note=None, rank=None) + orders([5], note="x", rank=2)


@change
def rename_columns(table):
    table.load(orders(range(4)), "--partition-by", "region")
    table.alter("rename-column", "amount", "net total", UPGRADE)
    table.alter("rename-column", "region", "area")
    rows = [
        {"id": o["id"], "area": o["region"], "net total": o["amount"]} for o in orders(range(6))
    ]
    table.load(rows[4:])
    return rows


@change
def drop_a_column_and_add_it_again(table):
    table.load(orders(range(4)))
    table.alter("drop-column", "amount", UPGRADE)
    table.alter("add-column", "amount", "double")
    table.load(orders([5]))
    return orders(range(4), amount=None) + orders([5])


@change
def evolve_nested_fields(table):
    table.load([{"id": 1, "to": {"zip": 7, "city": "Rome", "floor": 2}}])
    table.alter("rename-column", "to.zip", "code", UPGRADE)
    table.alter("drop-column", "to.floor")
    table.alter("add-column", "to.street", "string")
    new = {"id": 5, "to": {"code": 8, "city": "Oslo", "street": "Storgata"}}
    table.load([new])
    return [{"id": 1, "to": {"code": 7, "city": "Rome", "street": None}}, new]


@change
def widen_columns(table):
    narrow = pa.schema({"id": pa.int32(), "x": pa.float32(), "price": pa.decimal128(4, 1)})
    old = {"id": 1, "x": 0.5, "price": Decimal("999.9")}
    table.load(pa.Table.from_pylist([old], narrow))
    for column, wider in [("id", "long"), ("x", "double"), ("price", "decimal(12,3)")]:
        table.alter("widen-column", column, wider, UPGRADE)
    new = {"id": 2**40, "x": 0.1, "price": Decimal("123456789.125")}
    table.load([new])
    return [old, new]


@change
def map_columns_by_id(table):
    table.load(orders(range(6)), "--partition-by", "region", *properties(columnMapping_mode="id"))
    table.alter("drop-column", "amount")
    return [{"id": o["id"], "region": o["region"]} for o in orders(range(6))]


@change
def describe_and_constrain(table):
    table.load(orders(range(3)))
    table.alter("comment", "Orders")
    table.alter("comment", "amount", "In euros")
    table.alter("set", "delta.constraints.positive=amount >= 0")
    table.alter("set", "delta.appendOnly=true")
    table.load(orders([5]))
    return orders([0, 1, 2, 5])


@change
def turn_features_on(table):
    table.load(orders(range(3)))
    for feature in ["ChangeDataFeed", "InCommitTimestamps", "DeletionVectors"]:
        table.alter("set", f"delta.enable{feature}=true")
    table.load(orders([5]), "--replace-where", "id > 1")
    return orders([0, 1, 5])


def across_checkpoints(table, **more):
    flags = properties(checkpointInterval=2, **more)
    table.load(orders(range(3)), "--partition-by", "region", *flags)
    table.load(orders([3]), "--replace-where", "region = 'north'")
    for id_ in range(4, 8):
        table.load(orders([id_]))
    table.forget_commits(before=4)
    return orders(range(1, 8))


@change
def classic_checkpoints(table):
    return across_checkpoints(table)


@change
def v2_checkpoints(table):
    return across_checkpoints(table, checkpointPolicy="v2")


@change
def checkpoints_with_struct_statistics(table):
    return across_checkpoints(
        table, checkpoint_writeStatsAsStruct="true", checkpoint_writeStatsAsJson="false"
    )


@change
def log_clean_up(table):
    rows = across_checkpoints(table, logRetentionDuration="interval 0 seconds")
    assert len(table.log("*.checkpoint.parquet")) == 1
    return rows


PRIMITIVES = {
    "flag": (pa.bool_(), True),
    "tiny": (pa.int8(), -128),
    "small": (pa.int16(), 32767),
    "whole": (pa.int32(), -5),
    "big": (pa.int64(), 2**53 + 1),
    "single": (pa.float32(), 0.5),
    "wide": (pa.float64(), 1e-7),
    "price": (pa.decimal128(30, 2), Decimal("1234567890123456789012.05")),
    "label": (pa.string(), "a%20b c/é=+:"),
    "day": (pa.date32(), date(1969, 12, 31)),
    "instant": (pa.timestamp("us", "UTC"), datetime(2024, 2, 29, 1, 2, 3, 456789, UTC)),
    "wall": (pa.timestamp("us"), datetime(2024, 2, 29, 1, 2, 3, 456789)),
}


def values_and_nulls(columns):
    arrays = {name: pa.array([value, None], type_) for name, (type_, value) in columns.items()}
    return pa.table({"id": [5, 1], **arrays})


@change
def every_type(table):
    others = {
        "bytes": (pa.binary(), b"\x00\xff"),
        "items": (pa.list_(pa.struct({"n": pa.int32()})), [{"n": 1}, None]),
        "scores": (pa.map_(pa.string(), pa.list_(pa.int64())), [("a", [1]), ("b", None)]),
    }
    rows = values_and_nulls(PRIMITIVES | others)
    table.load(rows)
    return rows.to_pylist()


@change
def partitions_of_every_type(table):
    rows = values_and_nulls(PRIMITIVES)
    table.load(rows, "--partition-by", ",".join(PRIMITIVES))
    return rows.to_pylist()


@pytest.fixture(scope="module", params=CHANGES, ids=lambda function: function.__name__)
def changed(request, lakebed, tmp_path_factory):
    table = Table(lakebed, tmp_path_factory.mktemp("delta") / "table")
    return request.param, table, by_id(request.param(table))


@pytest.mark.parametrize("engine", ["lakebed", "deltalake", "duckdb", "sail"])
def test_an_engine_reads_the_rows_after_a_change(changed, engine):
    function, table, rows = changed
    if (function, engine) == (widen_columns, "deltalake"):
        pytest.skip("deltalake has no type widening")
    assert table.read(engine) == rows
    assert table.read(engine, "id >= 5") == [row for row in rows if row["id"] >= 5]


@pytest.mark.parametrize("engine", ["deltalake", "duckdb", "sail"])
def test_our_statistics_hide_no_row_from_an_engine(lakebed, tmp_path, engine):
    table = Table(lakebed, tmp_path / "table")
    table.load(values_and_nulls(PRIMITIVES))
    table.load(pa.table({"id": [8, 9], "wide": [float("inf"), -1.0], "label": ["z" * 999, "é"]}))
    for where, ids in {
        "big = 9007199254740993": [5],
        "price = CAST('1234567890123456789012.05' AS DECIMAL(30, 2))": [5],
        "instant > CAST('2024-02-29T01:02:03.4567Z' AS TIMESTAMP)": [5],
        "day < DATE '1970-01-01'": [5],
        "wide > 1e300": [8],
        "label > 'zz'": [8, 9],
        "tiny IS NULL": [1, 8, 9],
    }.items():
        assert [row["id"] for row in table.read(engine, where)] == ids, where


def test_deltalake_sees_our_history_descriptions_and_constraints(lakebed, tmp_path):
    table = Table(lakebed, tmp_path / "table")
    describe_and_constrain(table)
    theirs = deltalake.DeltaTable(table.path)
    assert theirs.metadata().description == "Orders"
    assert theirs.schema().fields[2].metadata == {"comment": "In euros"}
    assert (theirs.protocol().min_reader_version, theirs.protocol().min_writer_version) == (1, 3)
    ours = lakebed.json("history", table.path)
    assert [c["operation"] for c in theirs.history()] == [c["operation"] for c in ours]
    first = deltalake.DeltaTable(table.path, version=0).to_pyarrow_table(engine="datafusion")
    assert first.to_pylist() == orders(range(3))
    with pytest.raises(deltalake.exceptions.DeltaError, match="failed validation"):
        deltalake.write_deltalake(theirs, pa.Table.from_pylist(orders([-1])), mode="append")


def test_deltalake_reads_our_change_files(lakebed, tmp_path):
    table = Table(lakebed, tmp_path / "table")
    table.load(
        orders(range(6)), "--partition-by", "region", *properties(enableChangeDataFeed="true")
    )
    table.load(orders([9]), "--replace-where", "id > 3")
    assert table.actions(1, "cdc")
    feed = pa.table(deltalake.DeltaTable(table.path).load_cdf(starting_version=1).read_all())
    assert by_id(feed.drop(["_commit_version", "_commit_timestamp"]).to_pylist()) == (
        orders([4, 5], _change_type="delete") + orders([9], _change_type="insert")
    )
