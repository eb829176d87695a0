//! What is written comes back: the same values, of the same types.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{DataType, Field, Schema};
use fastrand::Rng;
use lakebed_parquet::{Compression, PageVersion, WriteOptions};

use crate::random::{self, ENCODINGS, for_seeds, pick};
use crate::value::{assert_same, rows};
use crate::{collect, open, read, try_write, write};

/// The type that a written one is read as.
fn read_back(field: &Field) -> Field {
    use DataType::*;
    let inner = |field: &Arc<Field>| Arc::new(read_back(field));
    let data_type = match field.data_type() {
        Utf8 => Utf8View,
        Binary => BinaryView,
        RunEndEncoded(_, values) => read_back(values).data_type().clone(),
        Dictionary(_, values) if matches!(**values, Boolean | Float16 | Interval(_)) => {
            *values.clone()
        }
        List(item) => List(inner(item)),
        LargeList(item) => LargeList(inner(item)),
        ListView(item) => ListView(inner(item)),
        LargeListView(item) => LargeListView(inner(item)),
        FixedSizeList(item, size) => FixedSizeList(inner(item), *size),
        Map(entries, sorted) => Map(inner(entries), *sorted),
        Struct(fields) => Struct(fields.iter().map(inner).collect()),
        other => other.clone(),
    };
    field.clone().with_data_type(data_type)
}

#[test]
fn random_tables_with_random_options() {
    for_seeds(300, |random| {
        let schema = random::schema(random);
        let batches = random::batches(random, &schema, 150);
        let reader = open(&try_write(&batches, random::write_options(random)).unwrap());

        let expected: Vec<_> = schema.fields().iter().map(|field| read_back(field)).collect();
        assert_eq!(reader.schema().fields(), Schema::new(expected).fields());
        let scan = reader.scan().batch_rows(pick(random, &[7, 64, 8192]));
        assert_same(&rows(&collect(scan).unwrap()), &rows(&batches));
    });
}

#[test]
fn every_type_in_every_encoding_and_page_version() {
    let random = &mut Rng::with_seed(1);
    let types = random::leaf_types().into_iter().enumerate();
    let fields: Vec<_> =
        types.map(|(index, it)| Field::new(format!("c{index}"), it, true)).collect();
    let schema = Arc::new(Schema::new(fields));
    for version in [PageVersion::V1, PageVersion::V2] {
        let options = WriteOptions::new().compression(Compression::None).page_version(version);
        let encoded = ENCODINGS.map(|it| options.clone().dictionary(false).encoding(it));
        for options in encoded.into_iter().chain([options]) {
            let batches = random::batches(random, &schema, 300);
            let file = try_write(&batches, options).unwrap();
            assert_same(&rows(&read(&file).unwrap()), &rows(&batches));
        }
    }
}

/// Long enough to cross every buffer size in the reader and the writer, and to use threads.
#[test]
fn long_columns() {
    for_seeds(3, |random| {
        let fields = vec![
            random::field(random, "flat", 0),
            Field::new_list("list", random::field(random, "item", 0), true),
        ];
        let columns = fields.iter().map(|field| random::array(random, field, 21_000)).collect();
        let batch = RecordBatch::try_new(Arc::new(Schema::new(fields)), columns).unwrap();
        let file = write(&batch, WriteOptions::new());
        assert_same(&rows(&collect(open(&file).scan()).unwrap()), &rows(&[batch]));
    });
}

#[test]
fn a_table_without_rows_keeps_its_schema() {
    let schema = Arc::new(Schema::new(vec![Field::new("x", DataType::Date64, true)]));
    let file = write(&RecordBatch::new_empty(schema.clone()), WriteOptions::new());
    assert_eq!(open(&file).schema().fields(), schema.fields());
    assert_eq!(read(&file).unwrap(), []);
}
