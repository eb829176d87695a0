//! Output quotes correctly and imports again unchanged.

use std::sync::Arc;

use arrow_array::*;
use arrow_schema::{Field, Schema};
use lakebed_import::{ReadOptions, TextFormat, TextWriter};
use proptest::prelude::*;

use crate::common::*;

const FORMATS: [(TextFormat, &str); 2] =
    [(TextFormat::Csv, "out.csv"), (TextFormat::JsonLines, "out.jsonl")];

fn text(batch: &RecordBatch, format: TextFormat) -> String {
    let mut writer = TextWriter::new(Vec::new(), &batch.schema(), format);
    writer.write(batch).unwrap();
    String::from_utf8(writer.finish().unwrap()).unwrap()
}

fn batch<const N: usize>(columns: [(&str, ArrayRef); N]) -> RecordBatch {
    RecordBatch::try_from_iter_with_nullable(columns.map(|(name, array)| (name, array, true)))
        .unwrap()
}

fn strings<'a>(values: impl IntoIterator<Item = Option<&'a str>>) -> ArrayRef {
    Arc::new(StringViewArray::from_iter(values))
}

#[track_caller]
fn assert_round_trips(batch: &RecordBatch, known: &Schema) {
    for (format, name) in FORMATS {
        let text = text(batch, format);
        let read = read_paths(&[Folder::new().file(name, &text)], known, ReadOptions::default());
        assert_eq!(
            &read.unwrap_or_else(|error| panic!("{error} in {text:?}")).batch,
            batch,
            "{text:?}"
        );
    }
}

#[test]
fn csv_quotes_only_what_needs_it() {
    let values = [Some("plain"), Some("a,b"), Some("say \"hi\"\n"), Some(""), None, Some("42")];
    let batch =
        batch([("n", Arc::new(Int32Array::from_iter_values(0..6))), ("s", strings(values))]);
    let expected = "n,s\n0,plain\n1,\"a,b\"\n2,\"say \"\"hi\"\"\n\"\n3,\"\"\n4,\n5,\"42\"\n";
    assert_eq!(text(&batch, TextFormat::Csv), expected);
    assert_eq!(text(&batch.slice(0, 0), TextFormat::Csv), "n,s\n");
}

#[test]
fn json_lines_are_json() {
    let values = [Some("a\"\\\n\u{1}é"), Some("2026-03-14"), None];
    let floats = Float64Array::from(vec![1.0, f64::NAN, f64::NEG_INFINITY]);
    let batch = batch([("s\"", strings(values)), ("x", Arc::new(floats))]);
    let text = text(&batch, TextFormat::JsonLines);
    let lines = text.lines().map(|line| serde_json::from_str(line).unwrap());
    let expected = serde_json::json!([
        {"s\"": values[0], "x": 1.0},
        {"s\"": "2026-03-14", "x": "NaN"},
        {"s\"": null, "x": "-Infinity"},
    ]);
    assert_eq!(serde_json::Value::Array(lines.collect()), expected);
}

#[test]
fn formulas_are_escaped_on_request() {
    let values = ["=1+1", "+x", "-x", "@x", "\tx", " =x", "a=b"].map(Some);
    let batch = batch([("=n", Arc::new(Int32Array::from(vec![-1; 7]))), ("s", strings(values))]);
    let mut writer =
        TextWriter::new(Vec::new(), &batch.schema(), TextFormat::Csv).escape_formulas(true);
    writer.write(&batch).unwrap();
    let expected = "\"'=n\",s\n-1,\"'=1+1\"\n-1,\"'+x\"\n-1,\"'-x\"\n-1,\"'@x\"\n-1,\"'\tx\"\n-1,\"' =x\"\n-1,a=b\n";
    assert_eq!(String::from_utf8(writer.finish().unwrap()).unwrap(), expected);
    assert!(text(&batch, TextFormat::Csv).starts_with("=n,s\n-1,=1+1\n"));
}

#[test]
fn inferred_types_come_back() {
    let micros = TimestampMicrosecondArray::from(vec![Some(-1), Some(i64::MAX), None]);
    let batch = batch([
        ("n", Arc::new(Int64Array::from(vec![Some(i64::MIN), Some(0), None]))),
        ("x", Arc::new(Float64Array::from(vec![Some(1.0), Some(f64::INFINITY), None]))),
        ("ok", Arc::new(BooleanArray::from(vec![Some(true), Some(false), None]))),
        ("day", Arc::new(Date32Array::from(vec![Some(i32::MIN), Some(20_000), None]))),
        ("local", Arc::new(micros.clone())),
        ("instant", Arc::new(micros.with_timezone("UTC"))),
        ("bytes", Arc::new(BinaryViewArray::from(vec![Some(&b"\0\xff"[..]), Some(b""), None]))),
        ("digits", strings([Some("1"), Some("2"), None])),
    ]);
    assert_round_trips(&batch, &Schema::empty());
}

#[test]
fn every_other_type_comes_back_into_its_table() {
    let table = schema(
        "i: tinyint, f: float, d: decimal(20,4), t: time, l: array<array<date>>, \
         s: struct<a: string, b: binary>, m: map<int, decimal(5,1)>",
    );
    let rows = r#"{"i":-128,"f":0.1,"d":-1.5,"t":"23:59:59.5","l":[["2026-03-14",null],[]],"s":{"a":"x,\"","b":"\\x00"},"m":{"1":2.5,"2":null}}
        {"l":[],"s":{},"m":{}}
        {}"#;
    let read = read_paths(&[Folder::new().file("in.jsonl", rows)], &table, ReadOptions::default())
        .unwrap();
    assert_eq!(
        read.rows()[0],
        "-128|0.1|-1.5000|23:59:59.500|[[2026-03-14, ∅], []]|{a: x,\", b: 00}|{1: 2.5, 2: ∅}"
    );
    assert_round_trips(&read.batch, &table);
    assert_round_trips(&read.batch.slice(1, 2), &table);
}

#[test]
fn durations_come_back_into_their_table() {
    let values = vec![Some(1), Some(-90_500), Some(0), Some(86_400_000), None];
    let batch = batch([("d", Arc::new(DurationMillisecondArray::from(values)))]);
    assert_round_trips(&batch, &batch.schema());
}

#[test]
fn uuids_have_their_usual_spelling() {
    let bytes = 0x00112233_4455_6677_8899_aabbccddeeff_u128.to_be_bytes();
    let values = [Some(bytes), None].into_iter();
    let ids = FixedSizeBinaryArray::try_from_sparse_iter_with_size(values, 16).unwrap();
    let field = Field::new("id", ids.data_type().clone(), true)
        .with_metadata([("ARROW:extension:name", "arrow.uuid")]);
    let batch = RecordBatch::try_new(Schema::new(vec![field]).into(), vec![Arc::new(ids)]).unwrap();
    let spelled = "00112233-4455-6677-8899-aabbccddeeff";
    assert_eq!(text(&batch.slice(0, 1), TextFormat::Csv), format!("id\n{spelled}\n"));
    assert!(text(&batch, TextFormat::JsonLines).starts_with(&format!(r#"{{"id":"{spelled}"}}"#)));
    assert_round_trips(&batch, &batch.schema());
}

/// CSV marks these as text by quoting their column's name, which takes a column without quotes.
const WITH_COMMAS: &str = "|1,234|1,5|March 3, 2026";

fn tricky_text(more: &str) -> impl Strategy<Value = Option<String>> + use<> {
    let words =
        format!(r"1|\+1|1\.5|007|true|NA|null|NaN|\\N|\\x00|2026-03-14|03/04/2026|# a|sep=;{more}");
    let text = proptest::string::string_regex(&format!(
        "{words}|[a1\",;|\t\r\n \u{a0}\u{feff}{{\\[]{{0,4}}"
    ));
    proptest::option::weighted(0.8, text.unwrap())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_text_comes_back(
        rows in prop::collection::vec([tricky_text(""), tricky_text(WITH_COMMAS), tricky_text(WITH_COMMAS)], 1..5),
        width in 1..=3_usize,
    ) {
        let column = |at: usize| strings(rows.iter().map(|row| row[at].as_deref()));
        let batch = batch([("a", column(0)), ("b c", column(1)), ("d", column(2))]);
        assert_round_trips(&batch.project(&[0, 1, 2][..width]).unwrap(), &Schema::empty());
    }

    #[test]
    fn any_double_comes_back(bits in prop::collection::vec(any::<u64>(), 1..20)) {
        let values = bits.into_iter().map(f64::from_bits).map(|x| if x.is_nan() { f64::NAN } else { x });
        assert_round_trips(&batch([("x", Arc::new(Float64Array::from_iter_values(values)))]), &Schema::empty());
    }
}
