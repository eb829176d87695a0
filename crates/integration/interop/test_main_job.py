"""The real flights, from CSV into a partitioned Delta table and back."""

import shutil

import pyarrow.compute as pc
import pyarrow.csv
import pytest
from deltalake import DeltaTable

ROWS = 336_776


@pytest.fixture(scope="module")
def flights(lakebed, flights_csv, tmp_path_factory):
    table = tmp_path_factory.mktemp("main_job") / "flights"
    assert lakebed.json("import", flights_csv, table, "--partition-by", "month")["rows"] == ROWS
    return table


def by_month(rows, schema):
    """Sorting is stable, and each month's file keeps the order of the CSV."""
    return rows.select(schema.names).cast(schema).sort_by("month")


def test_deltalake_reads_every_value_as_pyarrow_reads_the_csv(lakebed, flights, flights_csv):
    expected = pyarrow.csv.read_csv(flights_csv).sort_by("month")
    assert expected.num_rows == ROWS
    assert by_month(DeltaTable(flights).to_pyarrow_table(), expected.schema).equals(expected)
    assert by_month(lakebed.scan(flights), expected.schema).equals(expected)


def test_one_column_of_one_month_reads_one_file_and_few_bytes(lakebed, flights, flights_csv):
    read = lakebed.json("explain", flights, "--columns", "dep_delay", "--where", "month = 7")
    assert read["rows"] == pyarrow.csv.read_csv(flights_csv).filter(pc.field("month") == 7).num_rows
    assert read["files"] == {"read": 1, "total": 12}
    assert read["bytes_total"] == sum(file.stat().st_size for file in flights.glob("month=*/*"))
    assert 0 < read["bytes_read"] < 0.03 * read["bytes_total"]


def test_version_0_outlives_a_second_import(lakebed, flights, flights_csv, tmp_path):
    table = shutil.copytree(flights, tmp_path / "flights")
    head = b"".join(flights_csv.read_bytes().splitlines(keepends=True)[:1001])
    lakebed("import", "-", table, "--input-format", "csv", stdin=head)
    assert lakebed.scan(table, "--columns", "day").num_rows == ROWS + 1000
    assert lakebed.scan(table, "--columns", "day", "--version", 0).num_rows == ROWS
