//! Types and values in Arrow.

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::DataType;
use lakebed_avro::{Encoder, Reader};

use crate::{batches, file_of, record};

pub fn shown(batch: &RecordBatch, column: usize) -> Vec<String> {
    let options = FormatOptions::new().with_null("null");
    let formatter = ArrayFormatter::try_new(batch.column(column), &options).unwrap();
    (0..batch.num_rows()).map(|row| formatter.value(row).to_string()).collect()
}

/// Checks a nullable column of `kind` that holds a null and then one value.
#[track_caller]
fn check(kind: &str, encode: impl Fn(&mut Encoder), data_type: &str, value: &str) {
    let schema = record(&[("c", &format!(r#"["null",{kind}]"#))]);
    let file =
        file_of(&schema, 2, |e, row| e.optional((row == 1).then_some(()), |e, ()| encode(e)));
    let batch = &batches(&file).unwrap()[0];
    assert_eq!(batch.column(0).data_type(), &data_type.parse::<DataType>().unwrap());
    assert_eq!(shown(batch, 0), ["null", value]);
}

fn logical(kind: &str, name: &str) -> String {
    format!(r#"{{"type":"{kind}","logicalType":"{name}"}}"#)
}

#[test]
fn times_keep_their_unit_and_zone() {
    check(&logical("int", "date"), |e| e.int(-1), "Date32", "1969-12-31");
    check(&logical("int", "time-millis"), |e| e.int(1), "Time32(ms)", "00:00:00.001");
    check(&logical("long", "time-micros"), |e| e.long(1), "Time64(µs)", "00:00:00.000001");
    let one = |e: &mut Encoder| e.long(1);
    for (name, unit, fraction) in
        [("millis", "ms", "001"), ("micros", "µs", "000001"), ("nanos", "ns", "000000001")]
    {
        let (zoned, local) = (format!("Timestamp({unit}, \"UTC\")"), format!("Timestamp({unit})"));
        let time = format!("1970-01-01T00:00:00.{fraction}");
        check(&logical("long", &format!("timestamp-{name}")), one, &zoned, &format!("{time}Z"));
        check(&logical("long", &format!("local-timestamp-{name}")), one, &local, &time);
    }
    let zoneless = r#"{"type":"long","logicalType":"timestamp-micros","adjust-to-utc":false}"#;
    check(zoneless, |e| e.long(0), "Timestamp(µs)", "1970-01-01T00:00:00");
    check(
        r#"{"type":"fixed","name":"d","size":12,"logicalType":"duration"}"#,
        |e| e.fixed(&[1, 0, 0, 0, 2, 0, 0, 0, 3, 0, 0, 0]),
        "Interval(MonthDayNano)",
        "1 mons 2 days 0.003000000 secs",
    );
}

#[test]
fn decimals_extend_their_sign() {
    let bytes = |precision| {
        format!(r#"{{"type":"bytes","logicalType":"decimal","precision":{precision},"scale":2}}"#)
    };
    check(&bytes(5), |e| e.bytes(&[0xff, 0x7f]), "Decimal128(5, 2)", "-1.29");
    check(&bytes(5), |e| e.bytes(&[0, 0x80]), "Decimal128(5, 2)", "1.28");
    check(&bytes(50), |e| e.bytes(&[0xff; 40]), "Decimal256(50, 2)", "-0.01");
    let fixed = r#"{"type":"fixed","name":"d","size":3,"logicalType":"decimal","precision":4}"#;
    check(fixed, |e| e.fixed(&[0, 1, 0]), "Decimal128(4, 0)", "256");

    let wide = file_of(&record(&[("price", &bytes(2))]), 1, |e, _| e.bytes(&[100]));
    let message = batches(&wide).unwrap_err().to_string();
    assert_eq!(message, "record 1: price: a decimal has over 2 digits");
    let message = batches(&file_of(&record(&[("price", &bytes(77))]), 0, |_, _| ())).unwrap_err();
    assert_eq!(message.to_string(), "price: a decimal of 77 digits");
}

#[test]
fn a_uuid_is_sixteen_bytes_however_it_is_stored() {
    let text = "00010203-0405-0607-0809-0a0b0c0d0e0f";
    let (kind, hex) = (logical("string", "uuid"), text.replace('-', ""));
    check(&kind, |e| e.string(text), "FixedSizeBinary(16)", &hex);
    let fixed = r#"{"type":"fixed","name":"u","size":16,"logicalType":"uuid"}"#;
    check(fixed, |e| e.fixed(&Vec::from_iter(0..16)), "FixedSizeBinary(16)", &hex);

    let file = file_of(&record(&[("id", &kind)]), 1, |e, _| e.string("nope"));
    let schema = Reader::new(&file[..]).unwrap().into_batches().unwrap().schema();
    assert_eq!(schema.field(0).extension_type_name(), Some("arrow.uuid"));
    assert_eq!(batches(&file).unwrap_err().to_string(), "record 1: id: nope is not a UUID");
}

#[test]
fn an_unknown_or_misplaced_logical_type_is_ignored() {
    check(&logical("long", "date"), |e| e.long(3), "Int64", "3");
    check(&logical("string", "json"), |e| e.string("{}"), "Utf8View", "{}");
    check(&logical("bytes", "decimal"), |e| e.bytes(&[1]), "BinaryView", "01");
}

#[test]
fn nested_values_and_unions() {
    let schema = record(&[
        ("tags", r#"{"type":"map","values":{"type":"array","items":["string","null"]}}"#),
        ("any", r#"["int","null",{"type":"enum","name":"suit","symbols":["hearts","clubs"]}]"#),
        ("point", &format!(r#"["null",{}]"#, record(&[("x", r#""float""#)]).replace("row", "p"))),
    ]);
    let file = file_of(&schema, 3, |e, row| {
        e.map([("k", row)], |e, items| {
            e.array(0..items, |e, item| {
                e.branch(item);
                (item == 0).then(|| e.string("a string too long to be inlined"));
            });
        });
        e.branch(row);
        (row != 1).then(|| e.int(1));
        e.optional((row == 1).then_some(1.5), Encoder::float);
    });
    let batch = &batches(&file).unwrap()[0];
    let long = "a string too long to be inlined";
    let tags = ["{k: []}".into(), format!("{{k: [{long}]}}"), format!("{{k: [{long}, null]}}")];
    assert_eq!(shown(batch, 0), tags);
    assert_eq!(shown(batch, 1), ["{int: 1, suit: null}", "null", "{int: null, suit: clubs}"]);
    assert_eq!(shown(batch, 2), ["null", "{x: 1.5}", "null"]);
    let nullable: Vec<_> = batch.schema().fields().iter().map(|it| it.is_nullable()).collect();
    assert_eq!(nullable, [false, true, true]);
}

#[test]
fn batches_are_bounded_in_rows_and_in_bytes() {
    let file = file_of("\"long\"", 5, |e, row| e.long(row as i64));
    let read = Reader::new(&file[..]).unwrap().into_batches().unwrap().batch_rows(2);
    assert_eq!(read.schema().field(0).name(), "value");
    let values: Vec<_> = read.map(|batch| shown(&batch.unwrap(), 0).join(" ")).collect();
    assert_eq!(values, ["0 1", "2 3", "4"]);

    let wide = r#"["null",{"type":"fixed","name":"f","size":9000000}]"#;
    let read = batches(&file_of(wide, 5, |e, _| e.null())).unwrap();
    assert_eq!(read.iter().map(RecordBatch::num_rows).collect::<Vec<_>>(), [2, 2, 1]);
}

#[test]
fn records_with_no_fields_are_still_rows() {
    assert_eq!(batches(&file_of(&record(&[]), 3, |_, _| ())).unwrap()[0].num_rows(), 3);
}
