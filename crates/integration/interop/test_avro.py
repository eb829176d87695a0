"""Avro files that fastavro reads or writes give its values when imported."""

import datetime as dt
import uuid
from decimal import Decimal

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

CORPUS_FILES = [
    "alltypes_nulls_plain",
    "alltypes_plain",
    "alltypes_plain.bzip2",
    "alltypes_plain.snappy",
    "alltypes_plain.zstandard",
    "duration_uuid",
    "fixed_length_decimal",
    "nested_records",
    "nullable.impala",
    "simple_enum",
    "simple_fixed",
    "timestamp_logical_types",
]


def as_fastavro(scalar):
    """An Arrow value as fastavro gives it: a month is 30 days, and nanoseconds a number."""
    kind = scalar.type
    if not scalar.is_valid:
        return None
    if pa.types.is_struct(kind):
        return {name: as_fastavro(value) for name, value in scalar.items()}
    if pa.types.is_map(kind):
        return {entry[0].as_py(): as_fastavro(entry[1]) for entry in scalar.values}
    if pa.types.is_list(kind):
        return [as_fastavro(item) for item in scalar.values]
    if pa.types.is_interval(kind):
        months, days, nanoseconds = scalar.as_py()
        return dt.timedelta(days=months * 30 + days, microseconds=nanoseconds // 1000)
    if pa.types.is_timestamp(kind) and kind.unit == "ns":
        return scalar.value
    return scalar.as_py()


def rows(table):
    return [as_fastavro(row) for row in table.to_struct_array()]


@pytest.mark.parametrize("name", CORPUS_FILES)
def test_corpus_file(lakebed, corpus, tmp_path, name):
    source = corpus / "avro" / f"{name}.avro"
    lakebed("import", source, tmp_path / "out.parquet")
    with source.open("rb") as file:
        expected = list(fastavro.reader(file))
    assert expected
    assert rows(lakebed.scan(tmp_path / "out.parquet")) == expected


def logical(kind, name, **more):
    return {"type": kind, "logicalType": name, **more}


COLUMNS = {
    "id": ("long", lambda n: n - 5),
    "text": (["null", "string"], lambda n: None if n % 3 else "é" * (n % 20)),
    "day": (logical("int", "date"), lambda n: dt.date(1969, 12, 25) + dt.timedelta(n)),
    "at": (
        logical("long", "timestamp-micros"),
        lambda n: dt.datetime(1900, 1, 1, microsecond=n, tzinfo=dt.UTC),
    ),
    "price": (logical("bytes", "decimal", precision=20, scale=2), lambda n: Decimal(-(n**4)) / 100),
    "key": (logical("string", "uuid"), lambda n: uuid.UUID(int=n << 100)),
    "tags": (
        {"type": "map", "values": {"type": "array", "items": ["double", "null"]}},
        lambda n: {str(k): [None, k / 2] for k in range(n % 3)},
    ),
}


def write(path, count, codec="null", columns=tuple(COLUMNS)):
    fields = [{"name": name, "type": COLUMNS[name][0]} for name in columns]
    records = [{name: COLUMNS[name][1](n) for name in columns} for n in range(count)]
    with path.open("wb") as file:
        fastavro.writer(file, {"type": "record", "name": "r", "fields": fields}, records, codec)
    return records


@pytest.mark.parametrize("codec", ["null", "deflate", "snappy", "zstandard", "bzip2", "xz"])
def test_every_codec(lakebed, tmp_path, codec):
    records = write(tmp_path / "in.avro", 2_000, codec)
    lakebed("import", tmp_path / "in.avro", tmp_path / "out.parquet")
    assert rows(pq.read_table(tmp_path / "out.parquet")) == records


@pytest.mark.parametrize("table_format", ["delta", "iceberg"])
def test_standard_input_into_a_table(lakebed, tmp_path, table_format):
    columns = [name for name in COLUMNS if (name, table_format) != ("key", "delta")]
    records = write(tmp_path / "in", 100, "deflate", columns)
    data = (tmp_path / "in").read_bytes()
    lakebed("import", "-", tmp_path / "table", "--format", table_format, stdin=data)
    assert rows(lakebed.scan(tmp_path / "table")) == records


def test_a_cut_file_is_named_and_imports_nothing(lakebed, tmp_path):
    source = tmp_path / "in.avro"
    write(source, 2_000)
    source.write_bytes(source.read_bytes()[:-20])
    message = lakebed.fails("import", source, tmp_path / "out.parquet")
    assert "in.avro: block " in message
    assert "cut short" in message
    assert not (tmp_path / "out.parquet").exists()
