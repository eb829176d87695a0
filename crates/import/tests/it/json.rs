//! JSON and JSON Lines.

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use futures::TryStreamExt;
use lakebed_import::ReadOptions;

use crate::common::*;

#[track_caller]
fn json(text: impl AsRef<[u8]>) -> Read {
    read("in.json", text).unwrap()
}

#[test]
fn lines_arrays_and_indented_objects_read_alike() {
    for text in [
        "{\"a\":1,\"b\":\"x\"}\n{\"b\":null,\"a\":2}\n",
        "\u{feff}\r\n{\"a\":1,\"b\":\"x\"}\r\n\r\n  {\"a\":2}",
        "[{\"a\":1,\"b\":\"x\"},{\"a\":2}]",
        "[\n  {\n    \"a\": 1,\n    \"b\": \"\\u0078\"\n  },\n  {\"a\": 2}\n]\n",
        "{\n  \"a\": 1,\n  \"b\": \"x\"\n}\n{\n  \"a\": 2\n}\n",
    ] {
        let read = json(text);
        assert_eq!(read.types(), "a bigint, b string");
        assert_eq!(read.rows(), ["1|x", "2|∅"]);
    }
}

#[test]
fn nested_values_become_nested_columns() {
    let read = json(
        r#"{"user":{"id":1,"tags":["a",null]},"items":[{"n":1},{"n":2.5,"on":"2026-03-14"}],"grid":[[1],[]]}
           {"user":{"tags":[]},"items":null,"grid":[null]}
           {"user":null,"items":[null]}"#,
    );
    let types = "user: struct<id: bigint, tags: array<string>>, \
        items: array<struct<n: double, `on`: date>>, grid: array<array<bigint>>";
    assert_eq!(*read.batch.schema(), schema(types));
    let rows = [
        "{id: 1, tags: [a, ∅]}|[{n: 1.0, on: ∅}, {n: 2.5, on: 2026-03-14}]|[[1], []]",
        "{id: ∅, tags: []}|∅|[∅]",
        "∅|[∅]|∅",
    ];
    assert_eq!(read.rows(), rows);
}

#[test]
fn no_value_is_lost() {
    let read = json(
        r#"{"zip":"12345","big":18446744073709551616,"mixed":1,"exact":0.12345678901234567890123,"x":NaN}
           {"zip":"NA","big":1,"mixed":{"a": [1]},"exact":1,"x":-Infinity}"#,
    );
    assert_eq!(
        read.types(),
        "zip string, big string, mixed string, exact decimal(38,23), x double"
    );
    let rows = [
        "12345|18446744073709551616|1|0.12345678901234567890123|NaN",
        "NA|1|{\"a\": [1]}|1.00000000000000000000000|-inf",
    ];
    assert_eq!(read.rows(), rows);
}

#[test]
fn objects_whose_keys_are_data_become_maps() {
    let read =
        json((0..1500).map(|row| format!("{{\"m\":{{\"k{row}\":{row}}}}}\n")).collect::<String>());
    assert_eq!(read.types(), "m map<string, bigint>");
    assert_eq!(read.rows()[1499], "{k1499: 1499}");
}

#[test]
fn declared_types_reach_nested_values() {
    let text = r#"{"m":{"1":2},"s":{"zip":12345,"n":1},"raw":{"a":1}}"#;
    let options = ReadOptions::default().types("m:map<int,float>,s.zip:string,raw:string").unwrap();
    let read = read_with("in.json", text, options).unwrap();
    assert_eq!(read.types(), "m map<int, float>, s struct<zip: string, n: bigint>, raw string");
    assert_eq!(read.rows(), ["{1: 2.0}|{zip: 12345, n: 1}|{\"a\":1}"]);
}

#[test]
fn an_array_on_one_line_streams_in_blocks() {
    let pad = "]},\\\"".repeat(40);
    let records: Vec<_> =
        (0..LONG_ROWS).map(|row| format!(r#"{{"id":{row},"pad":"{pad}"}}"#)).collect();
    let limits = lakebed_import::Limits::default().with_line_bytes(1000);
    let options = ReadOptions::default().limits(limits);
    let read = read_with("in.json", format!("[{}]", records.join(",")), options).unwrap();
    let expected = (0..LONG_ROWS).map(|row| format!("{row}|{}", "]},\"".repeat(40)));
    assert_eq!(read.rows(), expected.collect::<Vec<_>>());
}

#[test]
fn sparse_records_come_in_small_batches() {
    let records: Vec<_> = (0..2700).map(|row| format!("{{\"k{}\":{row}}}", row % 900)).collect();
    for text in [records.join("\n"), format!("[{}]", records.join(","))] {
        let folder = Folder::new();
        let batches: Vec<_> = block_on(async {
            let (sources, known) = ([folder.file("in.json", text)], arrow_schema::Schema::empty());
            let rows = lakebed_import::read(sources, &known, ReadOptions::default()).await.unwrap();
            rows.try_collect().await.unwrap()
        });
        assert!(batches.iter().all(|batch| batch.get_array_memory_size() < 8 << 20));
        let last_key = batches.iter().flat_map(|batch| batch["k899"].as_primitive::<Int64Type>());
        let expected = (0..2700).map(|row| (row % 900 == 899).then_some(row));
        assert!(last_key.eq(expected));
    }
}
