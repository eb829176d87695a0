//! Arrow and Parquet sources.

use std::sync::Arc;

use arrow_array::*;
use arrow_ipc::CompressionType;
use arrow_ipc::writer::{FileWriter, IpcWriteOptions, StreamWriter};
use arrow_schema::Schema;
use lakebed::{WriteOptions, parquet};
use lakebed_import::ReadOptions;

use crate::common::*;

fn arrow_file(batch: &RecordBatch, codec: Option<CompressionType>) -> Vec<u8> {
    let options = IpcWriteOptions::default().try_with_compression(codec).unwrap();
    let mut writer =
        FileWriter::try_new_with_options(Vec::new(), &batch.schema(), options).unwrap();
    writer.write(batch).unwrap();
    writer.into_inner().unwrap()
}

fn arrow_stream(batch: &RecordBatch) -> Vec<u8> {
    let mut writer = StreamWriter::try_new(Vec::new(), &batch.schema()).unwrap();
    writer.write(batch).unwrap();
    writer.into_inner().unwrap()
}

fn parquet_file(batch: &RecordBatch) -> Vec<u8> {
    let mut writer =
        parquet::Writer::new(Vec::new(), batch.schema(), parquet::WriteOptions::new()).unwrap();
    writer.write(batch).unwrap();
    writer.finish().unwrap().0
}

fn sample() -> RecordBatch {
    record_batch!(("id", Int32, [1, 2]), ("zip", Utf8, [Some("12345"), None])).unwrap()
}

#[test]
fn files_are_known_by_name_or_content_and_keep_their_types() {
    for (name, bytes) in [
        ("in.arrow", arrow_file(&sample(), None)),
        ("in.feather", arrow_file(&sample(), Some(CompressionType::LZ4_FRAME))),
        ("in.ipc", arrow_file(&sample(), Some(CompressionType::ZSTD))),
        ("in.arrows", arrow_stream(&sample())),
        ("in.parquet", parquet_file(&sample())),
    ] {
        let packed = zstd::encode_all(&bytes[..], 1).unwrap();
        for read in [read(name, &bytes), read("download", &bytes), read("download.zst", packed)] {
            let read = read.unwrap();
            assert_eq!(read.types(), "id int, zip string");
            assert_eq!(read.rows(), ["1|12345", "2|∅"]);
        }
        assert_fails(read(name, &bytes[..bytes.len() - 20]), &[name]);
        assert_fails(read(name, "id,zip\n1,12345\n"), &[name]);
    }
}

#[test]
fn a_damaged_arrow_file_is_read_or_named() {
    let bytes = arrow_file(&sample(), None);
    let failures = (0..bytes.len()).filter_map(|at| {
        let mut damaged = bytes.clone();
        damaged[at] ^= 0x80;
        read("in.arrow", damaged).err()
    });
    let messages: Vec<_> = failures.map(|error| error.to_string()).collect();
    assert!(
        !messages.is_empty() && messages.iter().all(|it| it.contains("in.arrow")),
        "{messages:?}"
    );
}

#[test]
fn a_long_batch_comes_whole_and_in_order() {
    let batch = RecordBatch::try_from_iter([(
        "n",
        Arc::new(Int32Array::from_iter_values(0..150_000)) as _,
    )])
    .unwrap();
    assert_eq!(read("in.arrows", arrow_stream(&batch)).unwrap().batch, batch);
}

#[test]
fn sources_of_different_kinds_unite() {
    let folder = Folder::new();
    let wider = record_batch!(("ID", Int64, [3]), ("x", Float64, [0.5])).unwrap();
    let sources = [
        folder.file("0.csv", "id,zip\n0,54321\n"),
        folder.file("1.parquet", parquet_file(&sample())),
        folder.file("2.arrow", arrow_file(&wider, None)),
    ];
    let read = read_paths(&sources, &Schema::empty(), ReadOptions::default()).unwrap();
    assert_eq!(read.types(), "id bigint, zip string, x double");
    assert_eq!(read.rows(), ["0|54321|∅", "1|12345|∅", "2|∅|∅", "3|∅|0.5"]);

    let clashing =
        folder.file("3.arrow", arrow_file(&record_batch!(("id", Utf8, ["a"])).unwrap(), None));
    let result = read_paths(
        &[sources[1].clone(), clashing.clone()],
        &Schema::empty(),
        ReadOptions::default(),
    );
    assert_fails(result, &["3.arrow", "`id`", "int", "string"]);
    import(&sources, &folder.path("t"), WriteOptions::default()).unwrap();
    assert_fails(
        import(&[clashing], &folder.path("t"), WriteOptions::default()),
        &["`id`", "bigint", "string"],
    );
}

#[test]
fn partition_folders_become_columns() {
    let folder = Folder::new();
    for path in ["n=1/code=01", "n=2/code=2"] {
        folder.file(&format!("arrow/{path}/part.arrow"), arrow_file(&sample().slice(0, 1), None));
        folder.file(&format!("parquet/{path}/part.parquet"), parquet_file(&sample().slice(0, 1)));
    }
    for source in ["arrow", "parquet/*/*/*.parquet"] {
        let read = read_path(folder.path(source)).unwrap();
        assert_eq!(read.types(), "id int, zip string, n bigint, code string");
        assert_eq!(read.rows(), ["1|12345|1|01", "1|12345|2|2"]);
    }
    assert_eq!(read_path(folder.path("parquet")).unwrap().rows(), ["1|12345|1|1", "1|12345|2|2"]);
    let as_text = ReadOptions::default().types("code:string").unwrap();
    let read = read_paths(&[folder.path("parquet")], &Schema::empty(), as_text).unwrap();
    assert_eq!(read.rows(), ["1|12345|1|01", "1|12345|2|2"]);
}

#[test]
fn declared_types_convert() {
    let nanos = TimestampNanosecondArray::from(vec![-1]).with_timezone("UTC");
    let list = ListArray::new(
        Arc::new(arrow_schema::Field::new("item", nanos.data_type().clone(), true)),
        arrow_buffer::OffsetBuffer::from_lengths([1]),
        Arc::new(nanos.clone()),
        None,
    );
    let columns: [(_, ArrayRef); _] = [
        ("ts", Arc::new(nanos)),
        ("all", Arc::new(list.clone())),
        ("json", Arc::new(list)),
        ("x", Arc::new(Float64Array::from(vec![0.1]))),
        ("big", Arc::new(UInt64Array::from(vec![u64::MAX]))),
    ];
    let bytes = arrow_stream(&RecordBatch::try_from_iter(columns).unwrap());
    let typed = |list| read_with("in.arrows", &bytes, ReadOptions::default().types(list).unwrap());
    let read =
        typed("ts:timestamp,all:array<timestamp>,json:string,x:float,big:decimal(20,0)").unwrap();
    let micros = "1969-12-31T23:59:59.999999Z";
    assert_eq!(
        read.rows(),
        [format!("{micros}|[{micros}]|[\"1969-12-31T23:59:59.999999999Z\"]|0.1|{}", u64::MAX)]
    );
    assert_fails(typed("big:bigint"), &["in.arrows", "column `big`", "does not fit"]);
    assert_fails(typed("x:int"), &["column `x`", "does not fit"]);
}
