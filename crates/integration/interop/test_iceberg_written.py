"""Other engines read the Iceberg tables that Lakebed writes."""

import re
import shutil
import subprocess

import engines
import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from iceberg_tables import COLUMNS, ENGINES, Table, by_id, orders, typed_rows
from pyiceberg.conversions import from_bytes
from pyiceberg.expressions import EqualTo, GreaterThan, IsNull, LessThanOrEqual, NotEqualTo

TRANSFORMS = [
    *COLUMNS,
    *(f"bucket(5,{column})" for column in COLUMNS if column not in ("flag", "real", "dbl")),
    *(f"truncate(10,{column})" for column in ["small", "big", "price", "wide"]),
    "truncate(2,text)",
    *(
        f"{unit}({column})"
        for unit in ["year", "month", "day"]
        for column in ["born", "wall", "ts"]
    ),
    "hour(wall)",
    "hour(ts)",
]


@pytest.fixture
def table(lakebed, tmp_path):
    return Table(lakebed, tmp_path / "table")


@pytest.mark.parametrize("version", [2, 3])
def test_every_type_has_its_values_and_true_metrics(table, version):
    rows = typed_rows(*COLUMNS)
    table.load(rows, f"--property=format-version={version}")
    table.check(rows.to_pylist(), by=["lakebed", "pyiceberg", "duckdb"])

    theirs = table.pyiceberg()
    [task] = theirs.scan().plan_files()
    file = task.file
    assert (file.record_count, file.split_offsets, file.sort_order_id) == (4, [4], 0)
    for field in theirs.schema().fields[1:]:
        id_ = field.field_id
        assert (file.value_counts[id_], file.null_value_counts[id_]) == (4, 1)
        assert file.column_sizes[id_] > 0
    for name in ["small", "price", "wide", "text", "real"]:
        field = theirs.schema().find_field(name)
        bounds = [side[field.field_id] for side in (file.lower_bounds, file.upper_bounds)]
        assert [from_bytes(field.field_type, bound) for bound in bounds] == COLUMNS[name][1][::2]


def test_nested_types(table):
    point = pa.struct({"x": pa.int32(), "tags": pa.list_(pa.string())})
    rows = pa.table(
        {
            "id": [0, 1, 2],
            "point": pa.array([{"x": 1, "tags": ["a", None]}, {"x": None}, None], point),
            "trail": pa.array([[{"x": 2, "tags": []}, None], [], None], pa.list_(point)),
            "scores": pa.array([[("a", 1.5)], [], None], pa.map_(pa.string(), pa.float64())),
        }
    )
    table.load(rows)
    table.check(rows.to_pylist(), by=["lakebed", "duckdb", "sail"])
    table.check(rows.to_pylist()[:1], "point.x = 1")


@pytest.mark.parametrize("transform", TRANSFORMS)
def test_each_transform_gives_the_values_that_others_prune_by(table, transform):
    name = re.findall(r"\w+", transform)[-1]
    rows = typed_rows(name)
    # With no metrics, it is the partitions and their summaries that are pruned by.
    flags = ["--partition-by", transform, "--property", "write.metadata.metrics.default=none"]
    table.load(rows[:2], *flags)
    table.load(rows[2:])
    expected = rows.to_pylist()
    table.check(expected, by=["lakebed", "duckdb"])

    theirs = table.pyiceberg()
    assert by_id(theirs.scan().to_arrow().to_pylist()) == expected
    if transform == "key":
        return  # PyIceberg compares a partition's UUID with bytes, and so prunes every file
    values = [row[name] for row in expected[:3]]
    cases = [(IsNull(name), [3])]
    for value in values:
        cases.append((EqualTo(name, value), [i for i in range(3) if values[i] == value]))
        cases.append((NotEqualTo(name, value), [i for i in range(3) if values[i] != value]))
        cases.append((GreaterThan(name, value), [i for i in range(3) if values[i] > value]))
        cases.append((LessThanOrEqual(name, value), [i for i in range(3) if values[i] <= value]))
    ids = {task.file.file_path: ids_in(task.file.file_path) for task in theirs.scan().plan_files()}
    for predicate, matching in cases:
        planned = [task.file.file_path for task in theirs.scan(predicate).plan_files()]
        assert set(matching) <= {id_ for path in planned for id_ in ids[path]}, predicate
    assert len(list(theirs.scan(IsNull(name)).plan_files())) == 1


def ids_in(location):
    with open(location.removeprefix("file://"), "rb") as file:
        return pq.read_table(file, columns=["id"])["id"].to_pylist()


@pytest.mark.parametrize("version", [2, 3])
def test_overwrites_merged_manifests_and_restore(table, lakebed, version):
    settings = [f"format-version={version}", "commit.manifest.min-count-to-merge=3"]
    table.load(orders(range(6)), "--partition-by", "region", *(f"--property={s}" for s in settings))
    for id_ in range(6, 10):
        table.load(orders([id_]))
    before = lakebed.json("history", table.path)[0]["version"]
    table.load(orders([4], amount=0.0), "--replace-where", "id BETWEEN 3 AND 7")
    table.check(orders([0, 1, 2, 8, 9]) + orders([4], amount=0.0))
    table.load(orders([20]), "--mode", "overwrite")
    table.check(orders([20]))
    lakebed("restore", table.path, "--version", before)
    table.check(orders(range(10)))

    theirs = table.pyiceberg()
    for snapshot in theirs.snapshots():
        files = [task.file for task in theirs.scan(snapshot_id=snapshot.snapshot_id).plan_files()]
        totals = [snapshot.summary[f"total-{it}"] for it in ["data-files", "records", "files-size"]]
        sizes = sum(file.file_size_in_bytes for file in files)
        assert list(map(int, totals)) == [len(files), sum(f.record_count for f in files), sizes]
    manifests = list((table.path / "metadata").glob("*.avro"))
    for manifest in manifests:
        with manifest.open("rb") as file:
            assert list(fastavro.reader(file))


def test_row_ids_are_those_that_duckdb_reads(table, lakebed):
    table.load(orders(range(6)), "--partition-by", "region", "--property", "format-version=3")
    table.load(orders(range(6, 9)))
    columns = "id,_row_id,_last_updated_sequence_number"
    before = by_id(lakebed.scan(table.path, "--columns", columns).to_pylist())
    table.load(orders([3]), "--replace-where", "id = 3")
    after = by_id(lakebed.scan(table.path, "--columns", columns).to_pylist())
    assert [old["id"] for old, new in zip(before, after, strict=True) if old != new] == [3]
    assert len({row["_row_id"] for row in before + after}) == 10
    theirs = engines.duckdb(f"SELECT {columns} FROM iceberg_scan('{table.path}')")
    assert by_id(theirs.to_pylist()) == after


def test_schema_evolution(table):
    first = {"id": [1], "n": pa.array([7], pa.int32()), "gone": ["old"], "at": [{"x": 1, "y": 2}]}
    table.load(pa.table(first), "--partition-by", "truncate(5,n)")
    for change in [
        ("rename-column", "n", "count"),
        ("widen-column", "count", "long"),
        ("drop-column", "gone"),
        ("add-column", "gone", "string"),
        ("rename-column", "at.x", "z"),
        ("drop-column", "at.y"),
        ("add-column", "at.y", "long"),
        ("move-column", "gone"),
        ("comment", "count", "how many"),
    ]:
        table.alter(*change)
    new = {"gone": "new", "id": 2, "count": 2**40, "at": {"z": 3, "y": 4}}
    table.load([new])
    old = {"gone": None, "id": 1, "count": 7, "at": {"z": 1, "y": None}}
    table.check([old, new])
    table.check([old], "count < 10")
    schema = table.pyiceberg().schema()
    assert [field.name for field in schema.fields] == list(old)
    assert schema.find_field("count").doc == "how many"


def test_partition_evolution(table, lakebed):
    table.load(orders(range(10)))
    for step, spec in enumerate(["region", "bucket(4,id),region", "truncate(10,id)", ""], start=1):
        table.alter("partition-by", spec)
        table.load(orders(range(10 * step, 10 * step + 10)))
    table.check(orders(range(50)))
    table.check(orders(range(1, 50, 3)), "region = 'south'")
    table.check(orders([23, 35]), "id IN (23, 35)")
    assert [spec.spec_id for spec in table.pyiceberg().specs().values()] == [0, 1, 2, 3]
    explained = lakebed.json("explain", table.path, "--where", "id = 45 AND region = 'west'")
    assert explained["manifests"] == {"read": 2, "total": 5}


def test_a_load_on_a_branch_is_invisible_until_it_is_fast_forwarded(table):
    table.load(orders(range(3)))
    table.alter("tag", "before")
    table.alter("branch", "audit")
    table.load(orders(range(3, 6)), "--branch", "audit")
    table.check(orders(range(3)))

    def at(name):
        theirs = table.pyiceberg()
        snapshot = theirs.snapshot_by_name(name).snapshot_id
        return by_id(theirs.scan(snapshot_id=snapshot).to_arrow().to_pylist())

    assert at("audit") == orders(range(6))
    table.alter("fast-forward", "audit")
    table.alter("drop-branch", "audit")
    table.check(orders(range(6)))
    assert at("before") == orders(range(3))
    assert set(table.pyiceberg().refs()) == {"main", "before"}


@pytest.mark.parametrize("engine", ENGINES)
def test_a_table_with_no_rows(table, engine):
    table.load(pa.Table.from_pylist(orders([1]))[:0])
    assert table.read(engine) == []


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_all_that_a_commit_names_is_synced_before_it_and_its_folder_after(lakebed, tmp_path):
    source, table, trace = tmp_path / "rows.csv", tmp_path / "table", tmp_path / "trace"
    source.write_text("id,p\n1,a\n2,b\n")
    strace = ["strace", "-f", "-y", "-o", trace, "-e", "trace=fsync,fdatasync,/link,/rename"]
    command = [lakebed.binary, "import", source, table, "--format=iceberg", "--partition-by=p"]
    subprocess.run([*strace, *command], env=lakebed.env, check=True)

    commit = table / "metadata" / "v1.metadata.json"
    calls = trace.read_text().split(f'"{commit}"', 1)
    # A file is synced under the name that it is staged with.
    before, after = (set(re.findall(r"sync\(\d+<(.*?)[#>]", part)) for part in calls)
    files = [*table.glob("data/*/*.parquet"), *table.glob("metadata/*.avro"), commit]
    assert len(files) == 5
    folders = {folder for file in files for folder in file.parents if tmp_path in folder.parents}
    assert before >= set(map(str, [*files, *folders, tmp_path]))
    assert str(commit.parent) in after
