"""Hive folders, both ways, against pyarrow, Polars and DuckDB."""

import datetime

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

TEXTS = ["a b", "x/y", "é=1%", "p+q", "../x", "a%20b", None]
DAYS = [datetime.date(1969, 12, 31), datetime.date(2024, 2, 29), None]
TABLE = pa.Table.from_pylist(
    [
        {"id": id, "p": TEXTS[id % 7], "n": [-1, 10, None][id // 3 % 3], "day": DAYS[id % 3]}
        for id in range(126)
    ]
)
KEYS = ["p", "n", "day"]


def rows(table):
    return sorted(table.to_pylist(), key=lambda row: row["id"])


def write_pyarrow(table, folder):
    ds.write_dataset(table, folder, format="parquet", partitioning=KEYS, partitioning_flavor="hive")


def write_polars(table, folder):
    pl.DataFrame(table).write_parquet(folder, partition_by=KEYS)


def write_duckdb(table, folder):
    duckdb.from_arrow(table).write_parquet(str(folder), partition_by=KEYS)


def read_pyarrow(folder):
    # pyarrow infers only integers and strings.
    partitioning = ds.partitioning(TABLE.select(KEYS).schema, flavor="hive")
    return ds.dataset(folder, partitioning=partitioning).to_table()


def read_polars(folder):
    return pl.scan_parquet(folder, hive_partitioning=True).collect().to_arrow()


def read_duckdb(folder):
    return pa.table(duckdb.read_parquet(f"{folder}/**/*.parquet", hive_partitioning=True))


ENGINES = {
    "pyarrow": (write_pyarrow, read_pyarrow),
    "polars": (write_polars, read_polars),
    "duckdb": (write_duckdb, read_duckdb),
}
each_engine = pytest.mark.parametrize(("write", "read"), ENGINES.values(), ids=list(ENGINES))


@pytest.fixture
def load(lakebed, tmp_path):
    def load(table, *flags):
        pq.write_table(table, tmp_path / "source.parquet")
        lakebed("import", tmp_path / "source.parquet", tmp_path / "hive", *flags)
        return tmp_path / "hive"

    return load


@pytest.mark.parametrize("write", [write_pyarrow, write_polars, write_duckdb])
def test_we_read_their_folders_and_prune_them(lakebed, tmp_path, write):
    folder = tmp_path / "hive"
    write(TABLE, folder)
    assert rows(lakebed.scan(folder)) == rows(TABLE)
    for text in TEXTS:
        where = "n = 10 AND day < '2000-01-01' AND p " + (f"= '{text}'" if text else "IS NULL")
        wanted = (text, 10, DAYS[0])
        expected = [row for row in rows(TABLE) if (row["p"], row["n"], row["day"]) == wanted]
        assert len(expected) == 2
        assert rows(lakebed.scan(folder, "--where", where)) == expected
    assert lakebed.json("explain", folder, "--where", where)["files"] == {"read": 1, "total": 63}


@pytest.mark.parametrize("read", [read_pyarrow, read_polars, read_duckdb])
def test_they_read_our_folders(load, read):
    folder = load(TABLE, "--format", "hive", "--partition-by", ",".join(KEYS))
    assert rows(read(folder)) == rows(TABLE)


@each_engine
def test_we_append_to_and_overwrite_partitions_of_their_folders(load, tmp_path, write, read):
    write(TABLE.slice(0, 100), tmp_path / "hive")
    assert rows(read(load(TABLE.slice(100)))) == rows(TABLE)
    # Rows 63 apart share a partition, whichever way the other engine has spelled its folder.
    folder = load(TABLE.slice(0, 20), "--mode", "overwrite-partitions")
    assert rows(read(folder)) == [row for row in rows(TABLE) if not 63 <= row["id"] < 83]


def test_files_with_added_and_widened_columns_read_as_in_duckdb(lakebed, tmp_path):
    old = pa.table({"id": pa.array([1], pa.int32()), "x": pa.array([0.5], pa.float32())})
    new = pa.table({"note": ["a"], "id": [1 << 40], "x": [0.1]})
    for month, table in [("01", old), ("12", new)]:
        (tmp_path / f"month={month}").mkdir()
        pq.write_table(table, tmp_path / f"month={month}" / "0.parquet")
    theirs = duckdb.sql(
        f"FROM read_parquet('{tmp_path}/*/*', union_by_name=true, hive_types={{month: BIGINT}})"
    )
    assert rows(lakebed.scan(tmp_path)) == rows(pa.table(theirs))


@pytest.mark.parametrize("read", [read_polars, read_duckdb])
def test_they_read_a_partition_column_with_a_space_and_an_accent_in_its_name(load, read):
    table = pa.table({"id": [1, 2], "ship région": ["a", "b"]})
    folder = load(table, "--format", "hive", "--partition-by", "ship région")
    assert rows(read(folder)) == rows(table)
