"""PyIceberg and DuckDB share our SQLite catalog and use our REST server."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import engines
import pyarrow as pa
import pytest
from pyiceberg import exceptions
from pyiceberg.catalog import Catalog
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.transforms import BucketTransform
from pyiceberg.types import DoubleType

TOKEN = "a-test-token"
SIGNED_IN = {"LAKEBED_CATALOG_TOKEN": TOKEN}


@dataclass
class Shared:
    """One catalog, as PyIceberg reaches it and as our flags name it."""

    lakebed: object
    theirs: Catalog
    flags: list

    def run(self, *args, **options):
        return self.lakebed(*args, *self.flags, env=SIGNED_IN, **options)

    def append(self, table, *ids):
        text = "id,region\n" + "".join(f"{n},r{n % 2}\n" for n in ids)
        self.run("import", "-", table, stdin=text.encode())

    def scan(self, table):
        rows = self.lakebed.scan(table, *self.flags, env=SIGNED_IN).to_pylist()
        return sorted(rows, key=lambda row: row["id"])

    def ids(self, table):
        """The ids in a table, on which both sides must agree."""
        ours = [row["id"] for row in self.scan(table)]
        assert ours == sorted(self.theirs.load_table(table).scan().to_arrow()["id"].to_pylist())
        return ours


def orders(*ids):
    return pa.table({"id": pa.array(ids, pa.int64()), "region": [f"r{n % 2}" for n in ids]})


@pytest.fixture
def server(lakebed, tmp_path):
    command = [lakebed.binary, "catalog", "serve", "--warehouse", tmp_path / "lake"]
    with subprocess.Popen(
        [*command, "--listen", "127.0.0.1:0"],
        env=lakebed.env | SIGNED_IN,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            yield process.stdout.readline().split()[-1]
        finally:
            process.terminate()


@pytest.fixture
def rest(lakebed, server):
    return Shared(lakebed, RestCatalog("rest", uri=server, token=TOKEN), ["--catalog", server])


@pytest.fixture
def sqlite(lakebed, tmp_path):
    uri, warehouse = f"sqlite:///{tmp_path}/catalog.db", f"file://{tmp_path}/lake"
    theirs = SqlCatalog("shop", uri=uri, warehouse=warehouse)
    flags = ["--catalog", uri, "--catalog-name", "shop", "--warehouse", warehouse]
    return Shared(lakebed, theirs, flags)


@pytest.fixture(params=["sqlite", "rest"])
def shared(request):
    return request.getfixturevalue(request.param)


def test_pyiceberg_opens_a_database_that_we_made(lakebed, tmp_path):
    uri = f"sqlite:///{tmp_path}/catalog.db"
    flags = ["--catalog", uri, "--warehouse", tmp_path / "lake"]
    lakebed("import", "-", "sales.orders", *flags, stdin=b"id,region\n1,r1\n")
    table = SqlCatalog("default", uri=uri).load_table("sales.orders")
    assert table.scan().to_arrow().to_pylist() == orders(1).to_pylist()


def test_each_side_appends_to_the_others_table(shared):
    shared.append("sales.ours", 1, 2)
    shared.theirs.load_table("sales.ours").append(orders(3))
    shared.append("sales.ours", 4)
    assert shared.ids("sales.ours") == [1, 2, 3, 4]

    shared.theirs.create_table("sales.theirs", orders(0).schema).append(orders(5))
    shared.append("sales.theirs", 6)
    shared.theirs.load_table("sales.theirs").delete("id = 5")
    assert shared.ids("sales.theirs") == [6]


def test_each_side_sees_the_others_names(shared):
    theirs = shared.theirs
    shared.run("catalog", "create-namespace", "a b.c", "--property", "owner=me")
    assert theirs.list_namespaces("a b") == [("a b", "c")]
    assert theirs.list_namespaces("a b.c") == []
    assert theirs.load_namespace_properties("a b.c")["owner"] == "me"
    theirs.create_namespace("d")
    theirs.create_table("d.t", orders(0).schema).append(orders(1))
    shared.run("catalog", "rename", "d.t", "a b.c.t")
    assert theirs.list_tables("a b.c") == [("a b", "c", "t")]

    file = theirs.load_table("a b.c.t").metadata_location
    shared.run("catalog", "drop-table", "a b.c.t")
    assert not theirs.table_exists("a b.c.t")
    theirs.register_table("d.again", file)
    theirs.rename_table("d.again", "d.final")
    assert shared.ids("d.final") == [1]
    theirs.drop_namespace("a b.c")
    listed = json.loads(shared.run("catalog", "list", "d", "--json"))
    assert listed == [{"name": "d.final", "type": "table"}]


def test_both_sides_append_at_once(shared):
    shared.append("n.t", 0)

    def their_append(n):
        while True:
            try:
                return shared.theirs.load_table("n.t").append(orders(n))
            except exceptions.CommitFailedException:
                continue

    with ThreadPoolExecutor(4) as pool:
        work = [pool.submit(their_append, n) for n in range(1, 7)]
        work += [pool.submit(shared.append, "n.t", n) for n in range(7, 13)]
        for done in work:
            done.result()
    assert shared.ids("n.t") == list(range(13))


def test_pyiceberg_stages_evolves_tags_and_purges_through_the_server(rest, tmp_path):
    theirs = rest.theirs
    theirs.create_namespace("n")
    with theirs.create_table_transaction("n.t", orders(0).schema) as transaction:
        transaction.append(orders(1, 2))
        assert not theirs.table_exists("n.t")
    table = theirs.load_table("n.t")
    first = table.current_snapshot().snapshot_id
    table.manage_snapshots().create_tag(first, "start").commit()
    with table.update_schema() as update:
        update.add_column("price", DoubleType())
    with table.update_spec() as update:
        update.add_field("id", BucketTransform(4))
    table.append(orders(3).append_column("price", [[1.5]]))
    assert [row["price"] for row in rest.scan("n.t")] == [None, None, 1.5]
    assert rest.run("scan", "n.t", "--ref", "start", "--output", "csv").count("\n") == 3

    table.manage_snapshots().remove_tag("start").commit()
    table.maintenance.expire_snapshots().by_id(first).commit()
    assert len(theirs.load_table("n.t").snapshots()) == 1
    assert rest.ids("n.t") == [1, 2, 3]
    theirs.purge_table("n.t")
    assert [path.name for path in (tmp_path / "lake").rglob("*.*")] == ["catalog.db"]


def test_pyiceberg_raises_the_right_exceptions(rest, server, tmp_path):
    theirs, schema = rest.theirs, orders(0).schema
    rest.append("n.t", 1)
    stale = theirs.load_table("n.t")
    rest.run("alter", "n.t", "add-column", "a", "int")
    outside = f"file://{tmp_path}/outside"
    for error, action in [
        (exceptions.NoSuchTableError, lambda: theirs.load_table("n.x")),
        (exceptions.NoSuchNamespaceError, lambda: theirs.list_tables("x")),
        (exceptions.NamespaceAlreadyExistsError, lambda: theirs.create_namespace("n")),
        (exceptions.NamespaceNotEmptyError, lambda: theirs.drop_namespace("n")),
        (exceptions.TableAlreadyExistsError, lambda: theirs.create_table("n.t", schema)),
        (exceptions.BadRequestError, lambda: theirs.create_table("n.x", schema, outside)),
        (
            exceptions.CommitFailedException,
            lambda: stale.update_schema().add_column("b", DoubleType()).commit(),
        ),
        (exceptions.UnauthorizedError, lambda: RestCatalog("rest", uri=server, token="wrong")),
    ]:
        with pytest.raises(error):
            action()


def test_duckdb_creates_writes_and_reads_through_the_server(rest, server):
    rest.append("sales.ours", 1, 2)
    engines.duckdb(
        f"ATTACH OR REPLACE '' AS lake (TYPE iceberg, ENDPOINT '{server}', TOKEN '{TOKEN}')",
        "CREATE SCHEMA lake.duck",
        "CREATE TABLE lake.duck.empty (id BIGINT, region VARCHAR)",
        "CREATE TABLE lake.duck.copy AS SELECT id * 10 AS id, region FROM lake.sales.ours",
        "INSERT INTO lake.duck.empty VALUES (7, 'r1'), (8, 'r0'), (9, 'r1')",
        "DELETE FROM lake.duck.empty WHERE id = 8",
        "INSERT INTO lake.sales.ours VALUES (3, 'r1')",
        "UPDATE lake.sales.ours SET id = 4 WHERE id = 1",
    )
    assert rest.ids("duck.copy") == [10, 20]
    assert rest.ids("sales.ours") == [2, 3, 4]
    rest.append("duck.empty", 10)
    read = engines.duckdb("SELECT * FROM lake.duck.empty ORDER BY id")
    assert read.to_pylist() == rest.scan("duck.empty") == orders(7, 9, 10).to_pylist()

    engines.duckdb("DROP TABLE lake.duck.copy", "DETACH lake")
    assert rest.theirs.list_tables("duck") == [("duck", "empty")]
