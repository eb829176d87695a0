"""The files of apache/parquet-testing, which many writers made."""

import csv
import hashlib
import subprocess

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from parquet_data import assert_same

BAD_CHECKSUMS = {
    "datapage_v1-corrupt-checksum.parquet",
    "rle-dict-uncompressed-corrupt-checksum.parquet",
}
BEYOND_PYARROW = {"incorrect_map_schema.parquet", "large_string_map.brotli.parquet"}
SPARK_INT96 = "int96_from_spark.parquet"


@pytest.fixture(scope="module")
def folder(corpus):
    return corpus / "parquet"


@pytest.fixture(scope="module")
def ordinary(folder):
    """The files whose values pyarrow gets right."""
    paths = sorted(folder.rglob("*.parquet"))
    assert len(paths) == 75
    return [it for it in paths if it.name not in BAD_CHECKSUMS | BEYOND_PYARROW | {SPARK_INT96}]


def test_we_read_what_pyarrow_reads(lakebed, ordinary, subtests):
    for path in ordinary:
        with subtests.test(path.name):
            assert_same(lakebed.scan(path), pq.read_table(path))


def test_an_imported_copy_reads_the_same_in_pyarrow(lakebed, ordinary, tmp_path, subtests):
    for path in ordinary:
        with subtests.test(path.name):
            lakebed("import", path, tmp_path / path.name)
            assert_same(pq.read_table(tmp_path / path.name), pq.read_table(path))


def test_inspect_describes_every_file(lakebed, folder, subtests):
    for path in sorted(folder.rglob("*.parquet")):
        with subtests.test(path.name):
            assert lakebed.json("inspect", path)["bytes"] == path.stat().st_size


def test_filters_give_the_rows_of_a_full_scan(lakebed, ordinary, subtests):
    """Each writer's statistics, page index and bloom filters are put to use."""
    for path in ordinary:
        table = pq.read_table(path)
        for field in list(filter(is_comparable, table.schema))[-3:]:
            column = table[field.name]
            present = [it for it in column.to_pylist() if it is not None and it == it]
            if not present:
                continue
            value, name = present[len(present) // 2], f'"{field.name}"'
            literal = "'{}'".format(str(value).replace("'", "''"))
            for operator, compare in (("=", pc.equal), ("<", pc.less), ("!=", pc.not_equal)):
                with subtests.test(f"{path.name}: {name} {operator} {literal}"):
                    found = lakebed.scan(path, "--where", f"{name} {operator} {literal}")
                    assert_same(found, table.filter(compare(column, pa.scalar(value, field.type))))


def is_comparable(field):
    kinds = (pa.types.is_integer, pa.types.is_float64, pa.types.is_string, pa.types.is_decimal)
    return any(is_kind(field.type) for is_kind in kinds)


def test_the_values_that_the_files_authors_state(lakebed, folder):
    expectations = sorted(folder.glob("*_expect.csv"))
    assert len(expectations) == 4
    for path in expectations:
        table = lakebed.scan(folder / path.name.replace("_expect.csv", ".parquet"))
        found = [
            ["" if it is None else str(it) for it in row.values()] for row in table.to_pylist()
        ]
        assert found == list(csv.reader(path.read_text().splitlines()))[1:], path.name


def test_sparks_far_off_int96_values(lakebed, folder, tmp_path):
    micros = [1704141296123456, 1704070800000000, 253402225200000000, 1735599600000000]
    micros += [None, 9089380393200000000]
    lakebed("import", folder / SPARK_INT96, tmp_path / "copy.parquet")
    for table in (lakebed.scan(folder / SPARK_INT96), pq.read_table(tmp_path / "copy.parquet")):
        assert table.schema.types == [pa.timestamp("us")]
        assert table.column(0).cast(pa.int64()).to_pylist() == micros


def test_a_map_with_optional_keys_reads_as_in_duckdb(lakebed, folder):
    path = folder / "incorrect_map_schema.parquet"
    assert_same(lakebed.scan(path), duckdb.read_parquet(str(path)).to_arrow_table())


def test_a_map_of_gigabyte_keys_reads_as_in_duckdb(lakebed, folder):
    path = folder / "large_string_map.brotli.parquet"
    entry = "unnest(map_entries(arr), recursive := true)"
    query = f"SELECT strlen(key), md5(key), value FROM (SELECT {entry} FROM read_parquet(?))"
    with duckdb.connect() as connection:
        expected = connection.execute(query, [str(path)]).fetchall()
    found = []
    command = [lakebed.binary, "scan", path, "--output", "arrow"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        for batch in pa.ipc.open_stream(process.stdout):
            for key, value in zip(batch["arr"].keys, batch["arr"].items, strict=True):
                key = key.as_buffer()
                found.append((len(key), hashlib.md5(key).hexdigest(), value.as_py()))
    assert (process.returncode, found) == (0, expected)


@pytest.mark.parametrize("name", sorted(BAD_CHECKSUMS))
def test_a_wrong_checksum_is_an_error(lakebed, folder, name):
    message = lakebed.fails("scan", folder / name, "--output", "null")
    assert all(word in message for word in (name, "column", "page", "CRC"))


def test_encrypted_files_are_refused_by_name(lakebed, folder):
    paths = sorted(folder.rglob("*.parquet.encrypted"))
    assert len(paths) == 13
    for path in paths:
        assert "modular encryption" in lakebed.fails("scan", path, "--output", "null"), path.name
