//! Choosing fields, and what the writer refuses.

use lakebed_avro::{Codec, Decoder, Encoder, Reader, Schema, Select, Value, Writer};
use lakebed_core::ErrorKind;

use crate::{batches, file_of, raw_file, record};

const ENTRY: &str = r#"{"type": "record", "name": "entry", "fields": [
    {"name": "status", "type": "int", "field-id": 0},
    {"name": "old", "type": "int"},
    {"name": "file", "field-id": 2, "type": ["null", {"type": "record", "name": "r2", "fields": [
        {"name": "bounds", "field-id": 125, "type": {"type": "array", "logicalType": "map", "items":
            {"type": "record", "name": "kv", "fields": [
                {"name": "key", "type": "int"}, {"name": "value", "type": "bytes"}]}}},
        {"name": "path", "type": "string", "field-id": 100}]}]}]}"#;

/// Two entries, of which the second has no file.
fn entries() -> Vec<u8> {
    file_of(ENTRY, 2, |e, row| {
        e.int(row as i32 + 1);
        e.int(-7);
        e.optional((row == 0).then_some("a.parquet"), |e, path| {
            e.array([(1, b"x"), (300, b"y")], |e, (key, value)| {
                e.int(key);
                e.bytes(value);
            });
            e.string(path);
        });
    })
}

fn map_rows<T>(file: &[u8], selects: Vec<Select>, f: impl Fn(&[Value]) -> T) -> Vec<T> {
    let mut reader = Reader::new(file).unwrap();
    let decoder = Decoder::new(reader.schema(), selects).unwrap();
    let mut rows = Vec::new();
    let push = |slots: &[Value]| {
        rows.push(f(slots));
        Ok(())
    };
    reader.for_each(&decoder, push).unwrap();
    rows
}

#[test]
fn fields_are_found_by_id_before_name() {
    let selects = vec![
        Select::id(2).then_id(100),
        Select::id(0).or_name("old"),
        Select::id(9).or_name("old"),
        Select::id(9).or_name("status"),
        Select::name("status").then_name("deeper"),
    ];
    let decoder = Decoder::new(&Schema::parse(ENTRY).unwrap(), selects.clone()).unwrap();
    assert_eq!([0, 1, 2, 3, 4].map(|slot| decoder.found(slot)), [true, true, true, false, false]);
    assert_eq!(
        map_rows(&entries(), selects, |slots| format!("{slots:?}")),
        [
            r#"[String("a.parquet"), Int(1), Int(-7), Null, Null]"#,
            "[Null, Int(2), Int(-7), Null, Null]"
        ]
    );
}

#[test]
fn views_decode_on_demand() {
    let rows = map_rows(&entries(), vec![Select::id(2), Select::id(2).then_id(125)], |slots| {
        let path = slots[0].record().unwrap().map(|file| file.get(100).unwrap());
        let bounds: Vec<_> = slots[1].entries().unwrap().map(Result::unwrap).collect();
        format!("{path:?} {bounds:?}")
    });
    let first = r#"Some(String("a.parquet")) [(Int(1), Bytes([120])), (Int(300), Bytes([121]))]"#;
    assert_eq!(rows, [first, "None []"]);
}

#[test]
fn accessors_widen_but_do_not_convert() {
    assert_eq!(Value::Int(-3).long().unwrap(), Some(-3));
    assert_eq!(Value::Null.string().unwrap(), None);
    assert_eq!(Value::Long(1).int().unwrap_err().to_string(), "a value's type is long, not int");
    assert!(Value::Int(1).items().is_err() && Value::Int(1).entries().is_err());
}

#[test]
fn arrays_may_come_in_blocks_that_give_their_size() {
    let schema = record(&[("list", r#"{"type":"array","items":"int"}"#), ("last", r#""int""#)]);
    let file = raw_file(&schema, "null", 1, &[3, 4, 2, 4, 2, 6, 0, 8]);
    let rows = map_rows(&file, vec![Select::name("list"), Select::name("last")], |slots| {
        let items: Vec<_> = slots[0].items().unwrap().map(Result::unwrap).collect();
        format!("{items:?} {:?}", slots[1])
    });
    assert_eq!(rows, ["[Int(1), Int(2), Int(3)] Int(4)"]);
    assert_eq!(crate::batches::shown(&batches(&file).unwrap()[0], 0), ["[1, 2, 3]"]);
}

#[test]
fn names_resolve_within_their_namespace() {
    let schema = r#"{"type": "record", "name": "a.top", "fields": [
        {"name": "w", "type": {"type": "fixed", "name": "id", "size": 1}},
        {"name": "x", "type": {"type": "fixed", "name": "id", "namespace": "b", "size": 2}},
        {"name": "y", "type": "id"}, {"name": "z", "type": {"type": "b.id"}}]}"#;
    let Schema::Record(top) = Schema::parse(schema).unwrap() else { panic!() };
    let names: Vec<_> = top.fields.iter().map(|field| field.schema.name()).collect();
    assert_eq!(names, ["a.id", "b.id", "a.id", "b.id"]);
}

#[test]
fn a_decoder_serves_only_its_own_schema() {
    let other = Schema::parse(&record(&[("status", r#""int""#)])).unwrap();
    let decoder = Decoder::new(&other, []).unwrap();
    let error = Reader::new(&entries()[..]).unwrap().for_each(&decoder, |_| Ok(())).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidInput);
}

#[test]
fn a_record_that_breaks_the_schema_leaves_the_file_whole() {
    let schema = record(&[("a", r#"["null","int"]"#)]);
    let mut writer = Writer::new(Vec::new(), &schema, Codec::Null, &[]).unwrap();
    assert!(writer.append(|_| ()).is_err());
    assert!(writer.append(|e| e.branch(2)).is_err());
    assert!(writer.append(|e| e.optional(Some(i64::MAX), Encoder::long)).is_err());
    assert!(writer.append(|e| e.optional(Some("text"), Encoder::string)).is_err());
    writer.append(Encoder::null).unwrap();
    assert_eq!(batches(&writer.finish().unwrap()).unwrap()[0].num_rows(), 1);
}

#[test]
fn the_writer_refuses_a_bad_header() {
    let kind = |schema, codec, key| {
        Writer::new(Vec::new(), schema, codec, &[(key, "")]).err().map(|error| error.kind())
    };
    assert_eq!(kind("\"int\"", Codec::Null, "k"), None);
    assert_eq!(kind("\"integer\"", Codec::Null, "k"), Some(ErrorKind::InvalidInput));
    assert_eq!(kind("\"int\"", Codec::Xz, "k"), Some(ErrorKind::Unsupported));
    assert_eq!(kind("\"int\"", Codec::Null, "avro.codec"), Some(ErrorKind::InvalidInput));
}
