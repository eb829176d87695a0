//! `scan` and `files`.

use std::sync::Arc;

use arrow_array::builder::{ListBuilder, StringViewBuilder};
use arrow_array::cast::AsArray;
use arrow_array::{
    Date64Array, FixedSizeBinaryArray, Int32Array, RecordBatch, TimestampMicrosecondArray,
    record_batch,
};
use arrow_ipc::reader::StreamReader;
use arrow_schema::{DataType, Field, Schema};
use lakebed::{Format, Target, WriteOptions};
use serde_json::json;

use crate::common::Sandbox;

#[test]
fn rows_print_as_an_aligned_table() {
    let expected = "\
id  amount  region
──  ──────  ──────
 3    3100  north
 4    NULL  south
2 rows
";
    assert_eq!(Sandbox::with_orders().ok("scan orders.parquet --where 'id > 2'"), expected);
}

#[test]
fn rows_print_as_csv_json_lines_or_one_json_list() {
    let sandbox = Sandbox::with_orders();
    let scan = "scan orders.parquet --columns 'region, amount' --where 'id > 2'";
    assert_eq!(sandbox.ok(&format!("{scan} --output csv")), "region,amount\nnorth,3100\nsouth,\n");
    let line = sandbox.ok(&format!("{scan} --output jsonl --limit 1"));
    assert_eq!(line, "{\"region\":\"north\",\"amount\":3100}\n");
    let list = json!([{"region": "north", "amount": 3100}, {"region": "south", "amount": null}]);
    assert_eq!(sandbox.json(scan), list);
    assert_eq!(sandbox.ok(&format!("{scan} --output null")), "");
    assert_eq!(sandbox.json(&format!("{scan} --output null")), json!({"rows": 2}));
}

#[test]
fn no_rows_still_give_a_header_or_an_empty_list() {
    let sandbox = Sandbox::with_orders();
    let scan = "scan orders --columns id --where '-1 > id'";
    assert_eq!(sandbox.ok(scan), "id\n──\n0 rows\n");
    assert_eq!(sandbox.ok(&format!("{scan} --output csv")), "id\n");
    assert_eq!(sandbox.json(scan), json!([]));
}

#[test]
fn a_long_table_has_one_header_and_every_row() {
    let sandbox = Sandbox::new();
    let rows = RecordBatch::try_from_iter([("n", Arc::new(Int32Array::from(vec![7; 2000])) as _)])
        .unwrap();
    sandbox.store("long.parquet", rows, WriteOptions::default());
    assert_eq!(
        sandbox.ok("scan long.parquet"),
        format!("n\n─\n{}2,000 rows\n", "7\n".repeat(2000))
    );
}

#[test]
fn arrow_output_has_plain_strings_in_batches_of_bounded_size() {
    let sandbox = Sandbox::new();
    let long = "x".repeat(200_000);
    let mut notes = ListBuilder::new(StringViewBuilder::new().with_deduplicate_strings());
    (0..100).for_each(|n| notes.append_value([Some(long.clone()), Some(n.to_string())]));
    let rows = RecordBatch::try_from_iter([("notes", Arc::new(notes.finish()) as _)]).unwrap();
    sandbox.store("notes.parquet", rows, WriteOptions::default());

    let stream = sandbox.run("scan notes.parquet --output arrow").stdout;
    let mut count = 0;
    for batch in StreamReader::try_new(&stream[..], None).unwrap() {
        let notes = batch.unwrap().column(0).as_list::<i32>().clone();
        assert!(notes.values().as_string::<i32>().value_data().len() <= 16 << 20);
        for pair in notes.iter().flatten() {
            assert!(pair.as_string::<i32>().iter().eq([Some(&*long), Some(&*count.to_string())]));
            count += 1;
        }
    }
    assert_eq!(count, 100);
}

#[test]
fn a_json_list_runs_across_batches() {
    let ids = Sandbox::with_orders().ok("scan orders.parquet --columns id --json");
    assert_eq!(ids, "[\n{\"id\":1},\n{\"id\":2},\n{\"id\":3},\n{\"id\":4}\n]\n");
}

#[test]
fn a_date_in_milliseconds_prints_as_a_date() {
    let sandbox = Sandbox::new();
    let days = Date64Array::from(vec![86_400_000]);
    let rows = RecordBatch::try_from_iter([("day", Arc::new(days) as _)]).unwrap();
    sandbox.store("days.parquet", rows, WriteOptions::default());
    assert_eq!(sandbox.ok("scan days.parquet").lines().nth(2), Some("1970-01-02"));
}

#[test]
fn a_uuid_prints_with_its_hyphens() {
    let sandbox = Sandbox::new();
    let ids = FixedSizeBinaryArray::try_from_iter([[0xAB; 16]].iter()).unwrap();
    let field = Field::new("id", DataType::FixedSizeBinary(16), false)
        .with_metadata([("ARROW:extension:name", "arrow.uuid")]);
    let rows = RecordBatch::try_new(Schema::new(vec![field]).into(), vec![Arc::new(ids)]).unwrap();
    sandbox.store("ids.parquet", rows, WriteOptions::default());
    let text = sandbox.ok("scan ids.parquet");
    assert_eq!(text.lines().nth(2), Some("abababab-abab-abab-abab-abababababab"));
}

#[test]
fn a_far_off_date_prints_in_a_table() {
    let sandbox = Sandbox::new();
    let times = TimestampMicrosecondArray::from(vec![9_089_380_393_200_000_000]);
    let rows = RecordBatch::try_from_iter([("ts", Arc::new(times) as _)]).unwrap();
    sandbox.store("far.parquet", rows, WriteOptions::default());
    assert_eq!(sandbox.ok("scan far.parquet").lines().nth(2), Some("+290000-12-30T23:00:00"));
}

#[test]
fn control_characters_never_reach_a_terminal() {
    let sandbox = Sandbox::new();
    let rows = record_batch!(("a\u{1b}[2Jb", Utf8, ["x\n\u{1b}]0;title\u{7}\u{202e}y"])).unwrap();
    sandbox.store("odd.parquet", rows, WriteOptions::default());
    for line in ["scan odd.parquet", "inspect odd.parquet --pages"] {
        let text = sandbox.ok(line);
        assert!(
            text.contains(r"a\u{1b}[2Jb") && text.contains(r"x\n\u{1b}]0;title\u{7}\u{202e}y"),
            "{text}"
        );
    }
}

#[test]
fn a_name_with_a_comma_is_quoted() {
    let sandbox = Sandbox::new();
    let rows = record_batch!(("a,b", Int32, [1]), ("c", Utf8, ["=1+1"])).unwrap();
    sandbox.store("odd.parquet", rows, WriteOptions::default());
    let csv = sandbox.ok("scan odd.parquet --columns 'c,\"a,b\"' --output csv --escape-formulas");
    assert_eq!(csv, "c,\"a,b\"\n\"'=1+1\",1\n");
}

#[test]
fn files_plans_without_opening_any() {
    let sandbox = Sandbox::with_orders();
    let files = sandbox.json("files orders --where 'amount > 2000'");
    let [file] = &files.as_array().unwrap()[..] else { panic!("{files}") };
    let path = file["path"].as_str().unwrap();
    assert_eq!(
        *file,
        json!({"path": path, "size": std::fs::metadata(path).unwrap().len(), "rows": 2})
    );

    std::fs::remove_file(path).unwrap();
    assert_eq!(sandbox.json("files orders --where 'amount > 2000'"), files);
    let text = sandbox.ok("files orders");
    assert!(text.contains("  region=north/") && text.ends_with(", 4 rows\n"), "{text}");
}

#[test]
fn a_partition_type_can_be_declared() {
    let sandbox = Sandbox::new();
    std::fs::create_dir_all(sandbox.path("lake/month=01")).unwrap();
    let file = Target::new(sandbox.path("lake/month=01/0")).unwrap().with_format(Format::Parquet);
    sandbox.store_as(file, record_batch!(("id", Int64, [1])).unwrap(), WriteOptions::default());
    assert_eq!(sandbox.json("scan lake"), json!([{"id": 1, "month": 1}]));
    assert_eq!(
        sandbox.json("scan lake --partition-type month:string"),
        json!([{"id": 1, "month": "01"}])
    );
}
