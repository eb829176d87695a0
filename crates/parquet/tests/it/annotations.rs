//! What a file says about its columns: annotations, field ids and key-value metadata.

use std::sync::Arc;

use arrow_array::{Int32Array, RecordBatch};
use arrow_schema::{DataType, Field, Schema, TimeUnit};
use bytes::Bytes;
use lakebed_parquet::{FIELD_ID_KEY, WriteOptions};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::schema::printer::print_schema;

use crate::raw::{self, binary, fields};
use crate::{column, open, show, write};

fn with(mut field: Field, metadata: &[(&str, &str)]) -> Field {
    metadata.iter().for_each(|&(key, value)| _ = field.metadata_mut().insert(key, value));
    field
}

fn extension(name: &str, data_type: DataType, extension: &str, details: &str) -> Field {
    let metadata = [("ARROW:extension:name", extension), ("ARROW:extension:metadata", details)];
    with(Field::new(name, data_type, true), &metadata)
}

/// Without the Arrow schema, so that only Parquet's own can carry anything.
fn bare_file(fields: &[Field]) -> Bytes {
    let table = RecordBatch::new_empty(Arc::new(Schema::new(fields.to_vec())));
    write(&table, WriteOptions::new().arrow_schema(false))
}

/// The Parquet schema as arrow-rs prints it, on one line.
fn printed(file: Bytes) -> String {
    let mut text = Vec::new();
    print_schema(
        &mut text,
        SerializedFileReader::new(file).unwrap().metadata().file_metadata().schema(),
    );
    String::from_utf8(text).unwrap().split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn annotations_without_an_arrow_type_are_kept() {
    use DataType::{BinaryView, FixedSizeBinary, Int64, Struct, Utf8View};
    let part = |name, data_type| Field::new(name, data_type, name != "metadata");
    let shredded =
        vec![part("metadata", BinaryView), part("value", BinaryView), part("typed_value", Int64)];
    let annotated =
        |name, data_type| with(Field::new("x", data_type, true), &[("PARQUET:logical_type", name)]);
    let cases = [
        (extension("x", FixedSizeBinary(16), "arrow.uuid", ""), "(UUID)"),
        (extension("x", Utf8View, "arrow.json", ""), "(JSON)"),
        (extension("x", Struct(shredded.into()), "arrow.parquet.variant", ""), "(VARIANT"),
        (
            extension("x", BinaryView, "geoarrow.wkb", r#"{"crs":"srid:5070"}"#),
            "(GEOMETRY(srid:5070",
        ),
        (
            extension("x", BinaryView, "geoarrow.wkb", r#"{"crs":"OGC:CRS84","edges":"karney"}"#),
            "(GEOGRAPHY(KARNEY",
        ),
        (annotated("ENUM", Utf8View), "(ENUM)"),
        (annotated("BSON", BinaryView), "(BSON)"),
    ];
    for (field, annotation) in cases {
        let file = bare_file(std::slice::from_ref(&field));
        assert_eq!(open(&file).schema().field(0), &field);
        let printed = printed(file);
        assert!(printed.contains(annotation), "{printed}");
    }
}

#[test]
fn field_ids_are_kept_at_every_level() {
    let id = |field, id| with(field, &[(FIELD_ID_KEY, id)]);
    let number = |name, own| id(Field::new(name, DataType::Int32, false), own);
    let list = id(Field::new_list("list", number("element", "2"), true), "1");
    let map = id(
        Field::new_map("map", "key_value", number("key", "4"), number("value", "5"), false, true),
        "3",
    );
    let fields = [id(Field::new_struct("group", vec![list, map], true), "-7")];
    let file = bare_file(&fields);
    assert_eq!(open(&file).schema().field(0), &fields[0]);
    let expected = "message schema { OPTIONAL group group [-7] { \
        OPTIONAL group list [1] (LIST) { REPEATED group list { REQUIRED INT32 element [2]; } } \
        OPTIONAL group map [3] (MAP) { REPEATED group key_value { REQUIRED INT32 key [4]; REQUIRED INT32 value [5]; } } } }";
    assert_eq!(printed(file), expected);
}

#[test]
fn metadata_of_the_file_and_its_fields_is_kept() {
    let field = with(Field::new("x", DataType::Int32, true), &[("unit", "€")]);
    let schema = Arc::new(Schema::new(vec![field.clone()]).with_metadata([("owner", "ops")]));
    let reader =
        open(&write(&RecordBatch::new_empty(schema), WriteOptions::new().key_value("job", "7")));
    assert_eq!(
        **reader.schema(),
        Schema::new(vec![field]).with_metadata([("owner", "ops"), ("job", "7")])
    );
}

#[test]
fn without_the_arrow_schema_types_are_those_stored() {
    let zoned = |unit, zone: &str| DataType::Timestamp(unit, Some(zone.into()));
    let cases = [
        (zoned(TimeUnit::Second, "Asia/Tokyo"), zoned(TimeUnit::Millisecond, "UTC")),
        (
            DataType::Dictionary(Box::new(DataType::Int8), Box::new(DataType::LargeUtf8)),
            DataType::Utf8View,
        ),
        (DataType::Date64, DataType::Date32),
    ];
    for (written, stored) in cases {
        assert_eq!(
            open(&bare_file(&[Field::new("x", written, true)])).schema().field(0).data_type(),
            &stored
        );
    }
}

#[test]
fn a_zone_is_kept_where_the_writer_changed_the_unit() {
    let zoned = |unit| DataType::Timestamp(unit, Some("Asia/Tokyo".into()));
    let [micros, nanos] = [TimeUnit::Microsecond, TimeUnit::Nanosecond].map(|unit| {
        write(&column(arrow_array::new_null_array(&zoned(unit), 1)), WriteOptions::new())
    });
    let hint = raw::footer(&nanos).at(&[5, 0, 2]).clone();
    let reader = open(&raw::edit_footer(&micros, |footer| *footer.at(&[5, 0, 2]) = hint));
    assert_eq!(reader.schema().field(0).data_type(), &zoned(TimeUnit::Microsecond));
}

#[test]
fn an_arrow_schema_that_is_unreadable_or_false_is_ignored() {
    let file = write(&column(Int32Array::from(vec![7])), WriteOptions::new());
    let of_strings = write(&column(arrow_array::StringArray::from(vec!["7"])), WriteOptions::new());
    for hint in
        [binary("not base64"), binary("AAAA"), raw::footer(&of_strings).at(&[5, 0, 2]).clone()]
    {
        let reader = open(&raw::edit_footer(&file, |footer| *footer.at(&[5, 0, 2]) = hint));
        assert_eq!(reader.schema().field(0).data_type(), &DataType::Int32);
        assert_eq!(show(reader.scan()), ["7"]);
    }
}

#[test]
fn an_annotation_from_a_later_format_leaves_the_stored_type() {
    let file = write(
        &column(arrow_array::Int64Array::from(vec![7])),
        WriteOptions::new().arrow_schema(false),
    );
    let unknown = || fields([(77, fields([]))]);
    let timestamp_in_unknown_unit = fields([(8, fields([(1, raw::Bool(true)), (2, unknown())]))]);
    for annotation in [unknown(), timestamp_in_unknown_unit] {
        let file = raw::edit_footer(&file, |footer| _ = footer.at(&[2, 1]).set(10, annotation));
        assert_eq!(show(open(&file).scan()), ["7"]);
        let bounds = open(&file).metadata().statistics(&"x".into()).unwrap();
        assert!(bounds.max.unwrap().is_null(0), "bounds in the order of an unknown type");
    }
}
