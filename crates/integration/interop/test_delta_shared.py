"""We read, and go on writing, Delta tables that other engines have written."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from decimal import Decimal

import deltalake
import engines
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from delta_tables import Table, by_id, orders, properties


@pytest.fixture
def table(lakebed, tmp_path):
    return Table(lakebed, tmp_path / "table")


def their_append(table, rows, **options):
    deltalake.write_deltalake(table.path, pa.Table.from_pylist(rows), mode="append", **options)


@pytest.mark.parametrize("first", ["lakebed", "deltalake"])
def test_we_take_turns_with_deltalake_across_checkpoints(table, first):
    if first == "lakebed":
        table.load(orders([0]), "--partition-by", "region", *properties(checkpointInterval=3))
    else:
        interval = {"delta.checkpointInterval": "3"}
        their_append(table, orders([0]), partition_by=["region"], configuration=interval)
    ids = [0]
    for version in range(1, 14):
        if (version % 2 == 0) == (first == "lakebed"):
            table.load(orders([version]))
        elif version in (7, 8):
            deltalake.DeltaTable(table.path).delete("id = 2")
            ids.remove(2)
            continue
        else:
            their_append(table, orders([version]))
        ids.append(version)
        # Each must build on the newest checkpoint, whoever wrote it.
        if checkpoints := table.log("*.checkpoint.parquet"):
            table.forget_commits(before=int(checkpoints[-1].name[:20]))
        assert table.read("lakebed") == table.read("deltalake") == orders(ids)
    writers = {
        pq.read_metadata(file).created_by.split()[0] for file in table.log("*.checkpoint.parquet")
    }
    assert len(writers) == 2


def test_we_race_deltalake_and_no_row_is_lost(table):
    table.load(orders([0]), *properties(checkpointInterval=4))
    patient = deltalake.CommitProperties(max_commit_retries=100)

    def theirs():
        for id_ in range(100, 115):
            their_append(table, orders([id_]), commit_properties=patient)

    with ThreadPoolExecutor() as pool:
        other = pool.submit(theirs)
        for id_ in range(1, 15):
            table.load(orders([id_]))
        other.result()
    assert (
        table.read("lakebed") == table.read("deltalake") == orders([*range(15), *range(100, 115)])
    )


def test_we_read_each_version_that_deltalake_makes(table):
    feed = {"delta.enableChangeDataFeed": "true"}
    their_append(table, orders(range(9)), partition_by=["region"], configuration=feed)
    theirs = deltalake.DeltaTable(table.path)
    theirs.delete("id = 4")
    theirs.update({"amount": "amount + 1"}, predicate="id > 6")
    source = pa.Table.from_pylist(orders([0, 20], amount=0.25))
    merge = theirs.merge(source, "s.id = t.id", source_alias="s", target_alias="t")
    merge.when_matched_update_all().when_not_matched_insert_all().execute()
    their_append(table, orders([30], note="x"), schema_mode="merge")
    theirs = deltalake.DeltaTable(table.path)
    theirs.optimize.compact()
    theirs.create_checkpoint()
    theirs.restore(2)
    theirs.compact_logs(1, 3)
    for version in range(theirs.version() + 1):
        theirs.load_as_version(version)
        expected = theirs.to_pyarrow_table(engine="datafusion")
        ours = table.lakebed.scan(table.path, "--version", version)
        assert by_id(ours.to_pylist()) == by_id(expected.to_pylist()), version


def test_deltalakes_statistics_and_partition_values_hide_no_row(table):
    row = {
        "id": 1,
        "big": 2**53 + 1,
        "price": Decimal("123456789012345678.91"),
        "instant": datetime(2024, 1, 1, 0, 0, 0, 456789, UTC),
        "label": "z" * 100 + "\U0010ffff",
        "p": "a%20b c/é+",
        "since": datetime(1969, 12, 31, 23, 59, 59, 5, UTC),
    }
    their_append(table, [row], partition_by=["p", "since"])
    for where in [
        "big = 9007199254740993",
        "price = 123456789012345678.91",
        "instant > '2024-01-01 00:00:00.4567'",
        f"label > '{'z' * 100}'",
        "p = 'a%20b c/é+' AND since = '1969-12-31 23:59:59.000005'",
    ]:
        assert table.read("lakebed", where) == [row], where
    assert table.lakebed.json("files", table.path, "--where", "price < 1") == []


def test_we_keep_deltalakes_constraints_and_transaction_ids(table):
    batch = deltalake.CommitProperties(app_transactions=[deltalake.Transaction("job", 7)])
    interval = {"delta.checkpointInterval": "2"}
    their_append(table, orders([1]), commit_properties=batch, configuration=interval)
    rule = "amount > 0 AND region IN ('north', 'south')"
    deltalake.DeltaTable(table.path).alter.add_constraint({"sane": rule})
    table.load(orders([3]))
    with pytest.raises(AssertionError, match="sane"):
        table.load(orders([4, 5]))
    table.forget_commits(before=2)
    assert deltalake.DeltaTable(table.path).transaction_version("job") == 7
    assert table.read("deltalake") == orders([1, 3])


@pytest.mark.parametrize("policy", ["classic", "v2"])
def test_we_take_turns_with_sails_deletion_vectors(table, policy):
    flags = properties(enableDeletionVectors="true", checkpointInterval=3, checkpointPolicy=policy)
    table.load(orders(range(30)), "--partition-by", "region", *flags)
    ids = list(range(30))
    for turn in range(1, 5):
        engines.sail(f"DELETE FROM delta.`{table.path}` WHERE id % 7 = {turn}")
        ids = [id_ for id_ in ids if id_ % 7 != turn]
        assert any("deletionVector" in add for add in table.actions(2 * turn - 1, "add"))
        table.load(orders([70 * turn]))
        ids.append(70 * turn)
        assert table.read("lakebed") == orders(ids)
    table.forget_commits(before=6)
    table.load(orders([28]), "--replace-where", "id BETWEEN 25 AND 29")
    expected = orders(id_ for id_ in ids if id_ not in (26, 27))
    for engine in ["lakebed", "deltalake", "duckdb", "sail"]:
        assert table.read(engine) == expected, engine


@pytest.mark.parametrize(
    ("rule", "breach"),
    [
        ("\"Full Name\" != ''", {"Full Name": ""}),
        ("since > '2000-01-01T00:00:00Z'", {"since": datetime(1999, 1, 1, tzinfo=UTC)}),
        ("wall > '2000-01-01'", {"wall": datetime(1999, 1, 1)}),
        ('box."Size" > 0', {"box": {"Size": 0}}),
        ("CAST(id AS DOUBLE) < 1e9", {"id": 2**40}),
    ],
)
def test_we_keep_constraints_that_deltalake_stores_in_its_own_sql(table, rule, breach):
    times = {"since": datetime(2020, 1, 1, tzinfo=UTC), "wall": datetime(2020, 1, 1)}
    row = {"id": 1, "Full Name": "Ada", "box": {"Size": 1}, **times}
    their_append(table, [row])
    deltalake.DeltaTable(table.path).alter.add_constraint({"sane": rule})
    table.load([row])
    with pytest.raises(AssertionError, match="breaks the constraint `sane`"):
        table.load([row | breach])
