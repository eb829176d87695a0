"""Imports agree with pyarrow's readers, and other parsers read our text output."""

import csv
import gzip
import io
import json

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.feather
import pyarrow.json
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable

FLIGHT_KEY = ["month", "day", "carrier", "flight", "origin", "sched_dep_time"]
TEXTS = ["plain", "a,b", 'say "hi"', "two\r\nlines", "", " padded ", "NA", "007", "2026-03-14", "é"]


def assert_same_flights(ours, theirs):
    assert ours.column_names == theirs.column_names
    # The layouts and units differ, but the kinds must not.
    for is_kind in (pa.types.is_int64, pa.types.is_timestamp):
        assert [is_kind(it) for it in ours.schema.types] == [
            is_kind(it) for it in theirs.schema.types
        ]
    order = [(name, "ascending") for name in FLIGHT_KEY]
    assert ours.cast(theirs.schema).sort_by(order).equals(theirs.sort_by(order))


def test_the_real_flights_are_what_pyarrow_reads(lakebed, flights_csv, tmp_path):
    table = tmp_path / "flights"
    report = lakebed.json("import", flights_csv, table, "--partition-by", "month")
    assert (report["rows"], report["files"]) == (336_776, 12)
    delta = DeltaTable(table)
    assert delta.metadata().partition_columns == ["month"]
    assert_same_flights(delta.to_pyarrow_table(), pyarrow.csv.read_csv(flights_csv))


@pytest.mark.parametrize("output", ["csv", "jsonl"])
def test_flights_survive_text_output_and_a_pipe(lakebed, flights_csv, tmp_path, output):
    head = b"".join(flights_csv.read_bytes().splitlines(keepends=True)[:20_000])
    first, second = tmp_path / "first.parquet", tmp_path / "second.parquet"
    lakebed("import", "-", first, "--null", "NA", stdin=gzip.compress(head))
    nulls = pyarrow.csv.ConvertOptions(strings_can_be_null=True)
    expected = pyarrow.csv.read_csv(io.BytesIO(head), convert_options=nulls)
    assert expected["tailnum"].null_count > 0
    assert_same_flights(pq.read_table(first), expected)

    lakebed("import", "-", second, stdin=lakebed("scan", first, "--output", output).encode())
    assert pq.read_table(second).equals(pq.read_table(first))


def test_nested_json_is_what_pyarrow_reads(lakebed, tmp_path):
    rows = [
        {"id": 1, "user": {"name": "é", "tags": ["a", None]}, "items": [{"n": 1}, {"n": 2.5}]},
        {"id": 2, "user": {"tags": []}, "items": None},
        {"id": 3, "user": None, "items": [{"gift": True}]},
    ]
    source = tmp_path / "in.jsonl"
    source.write_text("".join(json.dumps(row) + "\n" for row in rows))
    lakebed("import", source, tmp_path / "t")
    ours = DeltaTable(tmp_path / "t").to_pyarrow_table()
    assert ours.to_pylist() == pyarrow.json.read_json(source).to_pylist()


WRITERS = {
    "pyarrow.feather": pyarrow.feather.write_feather,
    "polars.arrow": lambda table, path: pl.DataFrame(table).write_ipc(path, compression="zstd"),
    "polars.arrows": lambda table, path: pl.DataFrame(table).write_ipc_stream(path),
    "pyarrow.parquet": pq.write_table,
    "polars.json": lambda table, path: pl.DataFrame(table).write_json(path),
    "pyarrow.csv": pyarrow.csv.write_csv,
}


@pytest.mark.parametrize("name", WRITERS)
def test_files_of_other_writers(lakebed, tmp_path, name):
    table = pa.table({"id": range(len(TEXTS) + 1), "text": [*TEXTS, None]})
    WRITERS[name](table, tmp_path / name)
    lakebed("import", tmp_path / name, tmp_path / "t")
    assert DeltaTable(tmp_path / "t").to_pyarrow_table().to_pylist() == table.to_pylist()


def test_other_parsers_read_our_text(lakebed, tmp_path):
    source = tmp_path / "in.parquet"
    table = pa.table({"id": range(len(TEXTS)), "text": TEXTS})
    pq.write_table(table, source)

    lines = lakebed("scan", source, "--output", "jsonl").splitlines()
    assert [json.loads(line) for line in lines] == table.to_pylist()
    text = lakebed("scan", source, "--output", "csv")
    assert [row["text"] for row in csv.DictReader(io.StringIO(text, newline=""))] == TEXTS
    (tmp_path / "out.csv").write_bytes(text.encode())
    rows = duckdb.read_csv(str(tmp_path / "out.csv"), allow_quoted_nulls=False).fetchall()
    assert rows == list(enumerate(TEXTS))
