//! Agreement with arrow-rs's `parquet` crate, in both directions.

use arrow_array::{RecordBatch, StructArray};
use arrow_schema::{DataType, IntervalUnit, SchemaRef};
use bytes::Bytes;
use fastrand::Rng;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::{
    ArrowReaderOptions, ParquetRecordBatchReaderBuilder, RowSelection, RowSelector,
};
use parquet::file::metadata::PageIndexPolicy;

use crate::random::{self, for_seeds, pick};
use crate::value::{assert_same, rows, values};
use crate::{collect, open, try_write};

/// Whether arrow-rs can write the type and read it back.
fn is_supported(data_type: &DataType) -> bool {
    use DataType::*;
    match data_type {
        Interval(IntervalUnit::MonthDayNano) | FixedSizeList(_, 0) => false,
        Dictionary(key, values) => {
            key.primitive_width() > Some(1) && matches!(**values, Utf8 | Binary | Int32 | Float64)
        }
        RunEndEncoded(_, values) => is_supported(values.data_type()),
        List(item) | LargeList(item) | ListView(item) | LargeListView(item) => {
            is_supported(item.data_type())
        }
        FixedSizeList(item, _) | Map(item, _) => is_supported(item.data_type()),
        Struct(fields) => fields.iter().all(|field| is_supported(field.data_type())),
        _ => true,
    }
}

fn schema(random: &mut Rng) -> SchemaRef {
    let mut schemas = std::iter::repeat_with(|| random::schema(random));
    schemas.find(|it| it.fields().iter().all(|field| is_supported(field.data_type()))).unwrap()
}

/// A random table, and the file that arrow-rs makes of it.
pub fn random_file(random: &mut Rng) -> (Vec<RecordBatch>, Bytes) {
    let schema = schema(random);
    let batches = random::batches(random, &schema, 150);
    let properties = random::arrow_rs_properties(random);
    let mut writer = ArrowWriter::try_new(Vec::new(), schema, Some(properties)).unwrap();
    batches.iter().for_each(|batch| writer.write(batch).unwrap());
    (batches, writer.into_inner().unwrap().into())
}

#[test]
fn we_read_what_it_writes() {
    for_seeds(150, |random| {
        let (batches, file) = random_file(random);
        let scan = open(&file).scan().batch_rows(pick(random, &[13, 8192]));
        assert_same(&rows(&collect(scan).unwrap()), &rows(&batches));
    });
}

/// It skips the first rows by our offset index, which checks that too.
#[test]
fn it_reads_what_we_write() {
    for_seeds(150, |random| {
        let schema = schema(random);
        let batches = random::batches(random, &schema, 150);
        let file = try_write(&batches, random::write_options(random)).unwrap();
        let expected = rows(&batches);
        let skipped = if random.bool() { 0 } else { random.usize(..=expected.len()) };

        let options = ArrowReaderOptions::new().with_page_index_policy(PageIndexPolicy::Optional);
        let selection =
            vec![RowSelector::skip(skipped), RowSelector::select(expected.len() - skipped)];
        let reader = ParquetRecordBatchReaderBuilder::try_new_with_options(file, options).unwrap();
        let reader = reader.with_row_selection(RowSelection::from(selection)).build().unwrap();
        // Not `rows`, since some of its fixed-size lists fail Arrow's validation.
        let found = reader.flat_map(|batch| values(&StructArray::from(batch.unwrap())));
        assert_same(&Vec::from_iter(found), &expected[skipped..]);
    });
}
