"""pyarrow, Polars, DuckDB and parquet-java read our files, and we read theirs."""

import json
import subprocess
import sys
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pyspark
import pytest
from parquet_data import assert_same, every_type, values
from pyspark.sql import SparkSession

TABLE = every_type()

# Our options, by the name that the footer gives their result.
ENCODINGS = {
    "RLE_DICTIONARY": None,
    "PLAIN": "Plain",
    "RLE": "Rle",
    "DELTA_BINARY_PACKED": "DeltaBinaryPacked",
    "DELTA_LENGTH_BYTE_ARRAY": "DeltaLengthByteArray",
    "DELTA_BYTE_ARRAY": "DeltaByteArray",
    "BYTE_STREAM_SPLIT": "ByteStreamSplit",
}
CODECS = {
    "UNCOMPRESSED": "None",
    "SNAPPY": "Snappy",
    "GZIP": {"Gzip": 6},
    "ZSTD": {"Zstd": 3},
    "LZ4": "Lz4",
    "BROTLI": {"Brotli": 4},
}
VARIANTS = [(encoding, "ZSTD", version) for encoding in ENCODINGS for version in ("V1", "V2")]
VARIANTS += [("PLAIN", it, version) for it in CODECS if it != "ZSTD" for version in ("V1", "V2")]


@pytest.fixture(scope="module")
def write(lakebed, tmp_path_factory):
    """Writes a table with our writer, in several row groups and pages, and gives the path."""
    program = lakebed.binary.parent / "examples/arrow_to_parquet"
    assert program.is_file(), f"no {program}: run `cargo build --examples`"

    def write(table, encoding="RLE_DICTIONARY", codec="ZSTD", version="V1"):
        column = {"encoding": ENCODINGS[encoding], "compression": CODECS[codec]}
        column |= {"page_rows": 200, "bloom_filter": 0.01}
        options = {"every_column": column, "page_version": version, "row_group_rows": 600}
        stream = pa.BufferOutputStream()
        with pa.ipc.new_stream(stream, table.schema) as writer:
            writer.write_table(table)
        path = tmp_path_factory.mktemp("ours") / "file.parquet"
        stream = stream.getvalue().to_pybytes()
        subprocess.run([program, path, json.dumps(options)], input=stream, check=True)
        return str(path)

    return write


@pytest.fixture(scope="module")
def spark():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("SPARK_HOME", str(Path(pyspark.__file__).parent))
        patch.setenv("SPARK_SCALA_VERSION", "2.13")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        settings = {
            "spark.ui.enabled": "false",
            "spark.driver.host": "127.0.0.1",
            "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
            "spark.sql.session.timeZone": "UTC",
            "spark.sql.codegen.wholeStage": "false",
            # Spark's own decoders are left out, so that it is parquet-java that reads.
            "spark.sql.parquet.enableVectorizedReader": "false",
            "spark.hadoop.parquet.page.verify-checksum.enabled": "true",
        }
        session = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
        yield session
        session.stop()


def variants(test):
    return pytest.mark.parametrize("variant", VARIANTS, ids="-".join)(test)


def supported(engine, encoding="PLAIN"):
    """The table, less the columns that an engine cannot read or changes."""
    fixed_length = ["fixed_binary", "uuid", "decimal25", "decimal38", "decimal60"]
    nanoseconds = ["time_ns", "local_ns", "zoned_ns"]
    lacking = {
        ("pyarrow", "DELTA_LENGTH_BYTE_ARRAY"): ["dictionary"],
        ("pyarrow", "DELTA_BYTE_ARRAY"): ["dictionary"],
        ("polars", None): ["decimal60"],
        ("polars", "DELTA_BYTE_ARRAY"): [*fixed_length, "float16"],
        ("polars", "BYTE_STREAM_SPLIT"): fixed_length,
        ("duckdb", None): ["decimal60", "duration"],
        ("duckdb", "BYTE_STREAM_SPLIT"): [*fixed_length, "float16"],
        ("spark", None): [*nanoseconds, "time_ms", "time_us", "null"],
    }
    lacking["spark", None] += ["decimal60", "duration", "float16", "uuid"]
    return TABLE.drop_columns(
        {*lacking.get((engine, None), []), *lacking.get((engine, encoding), [])}
    )


def run_duckdb(query, *parameters):
    with duckdb.connect(config={"arrow_lossless_conversion": True}) as connection:
        return connection.sql(query, params=parameters).to_arrow_table()


@variants
def test_pyarrow_reads_ours(write, variant):
    table = supported("pyarrow", variant[0])
    path = write(table, *variant)
    assert_same(pq.read_table(path, page_checksum_verification=True), table)
    group = pq.read_metadata(path).row_group(0)
    chunks = [group.column(index) for index in range(group.num_columns)]
    assert any(variant[0] in chunk.encodings for chunk in chunks)
    assert {chunk.compression for chunk in chunks} == {variant[1]}


def test_pyarrow_gets_the_types_that_its_own_file_gives(write, tmp_path):
    pq.write_table(TABLE, tmp_path / "theirs.parquet")
    ours, theirs = pq.read_schema(write(TABLE)), pq.read_schema(tmp_path / "theirs.parquet")
    # Views are recorded as plain strings, which more readers know.
    assert [a.name for a, b in zip(ours, theirs, strict=True) if a != b] == ["string_view"]


@variants
def test_polars_reads_ours(write, variant):
    table = supported("polars", variant[0])
    assert_same(pl.read_parquet(write(table, *variant)).to_arrow(), table)


@variants
def test_duckdb_reads_ours(write, variant):
    table = supported("duckdb", variant[0])
    assert_same(run_duckdb("FROM read_parquet(?)", write(table, *variant)), table)


def test_duckdb_reads_our_intervals(write):
    intervals = pa.array([(14, 3, 5_000_000), None], pa.month_day_nano_interval())
    table = pa.table({"interval": intervals})
    assert run_duckdb("FROM read_parquet(?)", write(table)).to_pydict() == table.to_pydict()


def test_parquet_java_reads_ours(write, spark, tmp_path):
    """Spark ships no Brotli codec. One job reads all the files, since each job is slow to start."""
    table, paths = supported("spark"), {}
    for variant in (it for it in VARIANTS if it[1] != "BROTLI"):
        paths[variant] = write(table, *variant)
    rows = spark.read.parquet(*paths.values()).selectExpr("*", "_metadata.file_path")
    rows.write.parquet(str(tmp_path / "copy"))
    copy = pq.read_table(tmp_path / "copy", coerce_int96_timestamp_unit="us")
    for path in paths.values():
        found = copy.filter(pc.ends_with(copy["file_path"], path))
        assert_same(found.drop_columns("file_path"), table)


def test_their_filters_can_rely_on_our_statistics_and_bloom_filters(write, spark):
    names = ["string", "int8", "uint32", "int64", "decimal9", "decimal25", "date", "id"]
    table = TABLE.select(names)
    path = write(table)
    frame = spark.read.parquet(path)
    for name in names:
        for value in pc.min_max(table[name]).as_py().values():
            ids = table.filter(pc.equal(table[name], pa.scalar(value, table[name].type)))["id"]
            found = {
                "pyarrow": pq.read_table(path, filters=[(name, "=", value)])["id"].to_pylist(),
                "polars": list(pl.scan_parquet(path).filter(pl.col(name) == value).collect()["id"]),
                "duckdb": values(
                    run_duckdb(f"FROM read_parquet(?) WHERE {name} = ?", path, value)["id"]
                ),
                "spark": [row.id for row in frame.where(frame[name] == value).collect()],
            }
            assert found == dict.fromkeys(found, ids.to_pylist()), name


def test_parquet_java_trusts_our_string_statistics(write, spark):
    java = spark._jvm.org.apache.parquet
    binary = getattr(java.schema, "PrimitiveType$PrimitiveTypeName").BINARY
    created_by = pq.read_metadata(write(TABLE)).created_by
    assert not java.CorruptStatistics.shouldIgnoreStatistics(created_by, binary)
    assert java.CorruptStatistics.shouldIgnoreStatistics("lakebed", binary)


PYARROW_OPTIONS = [{"compression": it} for it in ("none", "gzip", "zstd", "lz4", "brotli")]
PYARROW_OPTIONS += [
    {"use_dictionary": False, "write_page_index": True},
    {"use_dictionary": False, "data_page_version": "2.0", "write_page_checksum": True},
    {"data_page_version": "2.0", "dictionary_pagesize_limit": 100, "write_batch_size": 20},
    {"store_decimal_as_integer": True, "use_compliant_nested_type": False},
]
for encoding, names in {
    "RLE": ["bool"],
    "DELTA_BINARY_PACKED": ["int8", "int32", "uint32", "int64", "uint64", "list.list.element"],
    "DELTA_LENGTH_BYTE_ARRAY": ["string", "binary", "large_list.list.element"],
    "DELTA_BYTE_ARRAY": ["string", "binary", "fixed_binary", "decimal25"],
    "BYTE_STREAM_SPLIT": ["float16", "float32", "float64", "int32", "int64", "decimal25"],
}.items():
    encodings = dict.fromkeys(names, encoding)
    PYARROW_OPTIONS.append({"use_dictionary": False, "column_encoding": encodings})


@pytest.mark.parametrize("options", PYARROW_OPTIONS)
def test_we_read_pyarrows(lakebed, tmp_path, options):
    pq.write_table(TABLE, tmp_path / "theirs.parquet", 600, max_rows_per_page=200, **options)
    assert_same(lakebed.scan(tmp_path / "theirs.parquet"), TABLE)


@pytest.mark.parametrize("codec", ["uncompressed", "snappy", "gzip", "zstd", "lz4", "brotli"])
def test_we_read_those_of_polars(lakebed, tmp_path, codec):
    table, path = supported("polars"), tmp_path / "theirs.parquet"
    pl.from_arrow(table).write_parquet(
        path, compression=codec, row_group_size=600, data_page_size=500
    )
    assert_same(lakebed.scan(path), table)


@pytest.mark.parametrize(
    "options",
    [f"COMPRESSION {it}" for it in ("uncompressed", "snappy", "gzip", "zstd", "lz4_raw", "brotli")]
    + [f"PARQUET_VERSION {it}, DICTIONARY_SIZE_LIMIT 1" for it in ("v1", "v2")],
)
def test_we_read_duckdbs(lakebed, tmp_path, options):
    table, path = supported("duckdb").drop_columns("float16"), tmp_path / "theirs.parquet"
    with duckdb.connect() as connection:
        connection.register("source", table).execute(f"COPY source TO ? ({options})", [str(path)])
    assert_same(lakebed.scan(path), table)


@pytest.mark.parametrize(
    ("version", "codec", "legacy"),
    [("v1", "snappy", False), ("v2", "zstd", False), ("v2", "lz4_raw", True), ("v1", "lz4", True)],
)
def test_we_read_parquet_javas(lakebed, spark, tmp_path, version, codec, legacy):
    """Spark's timestamps are INT96. Its legacy format has old lists, and decimals in bytes."""
    table = supported("spark")
    pq.write_table(table, tmp_path / "source.parquet")
    spark.conf.set("spark.sql.parquet.writeLegacyFormat", legacy)
    options = {"parquet.writer.version": version, "parquet.page.row.count.limit": 200}
    options |= {"parquet.enable.dictionary": not legacy, "compression": codec}
    rows = spark.read.parquet(str(tmp_path / "source.parquet"))
    rows.write.options(**options).parquet(str(tmp_path / "theirs"))
    spark.conf.unset("spark.sql.parquet.writeLegacyFormat")
    [path] = (tmp_path / "theirs").glob("*.parquet")
    assert_same(lakebed.scan(path), table)
    assert_same(lakebed.scan(path, "--where", "id >= 650"), table.slice(650))


def test_a_filter_skips_row_groups_of_a_sorted_file_from_pyarrow(lakebed, tmp_path):
    table = pa.table({"amount": [it / 100 for it in range(100_000)]})
    path = tmp_path / "sorted.parquet"
    pq.write_table(table, path, row_group_size=10_000)
    explained = lakebed.json("explain", path, "--where", "amount > 990")
    assert (explained["rows"], explained["row_groups"]) == (999, {"read": 1, "total": 10})
    assert_same(lakebed.scan(path, "--where", "amount > 990"), table.slice(99_001))
