//! The tasks as arrow-rs does them best: with string views, and skipping by statistics and index.

use std::fs::File;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, Int64Array, RecordBatch};
use arrow_schema::{DataType, Field, FieldRef, Schema};
use parquet::arrow::arrow_reader::statistics::StatisticsConverter;
use parquet::arrow::arrow_reader::{
    ArrowPredicateFn, ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader,
    ParquetRecordBatchReaderBuilder, RowFilter, RowSelection,
};
use parquet::arrow::{ArrowWriter, ProjectionMask};
use parquet::basic::{Compression, ZstdLevel};
use parquet::file::metadata::{PageIndexPolicy, ParquetStatisticsPolicy};
use parquet::file::properties::WriterProperties;
use parquet::file::reader::{FileReader, SerializedFileReader};

use crate::Result;

fn open(path: &str, options: ArrowReaderOptions) -> Result<ParquetRecordBatchReaderBuilder<File>> {
    let file = File::open(path)?;
    let mut metadata = ArrowReaderMetadata::load(&file, options.clone())?;
    let views = Schema::new(Vec::from_iter(metadata.schema().fields().iter().map(with_views)));
    if views.fields() != metadata.schema().fields() {
        metadata = ArrowReaderMetadata::try_new(
            metadata.metadata().clone(),
            options.with_schema(Arc::new(views)),
        )?;
    }
    Ok(ParquetRecordBatchReaderBuilder::new_with_metadata(file, metadata))
}

fn with_views(field: &FieldRef) -> FieldRef {
    let data_type = match field.data_type() {
        DataType::Utf8 | DataType::LargeUtf8 => DataType::Utf8View,
        DataType::List(item) => DataType::List(with_views(item)),
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(with_views).collect()),
        _ => return field.clone(),
    };
    Arc::new(Field::clone(field).with_data_type(data_type))
}

/// With no `columns`, reads all.
pub fn read(path: &str, columns: &[&str], batch_rows: usize) -> Result<ParquetRecordBatchReader> {
    let options = ArrowReaderOptions::new()
        .with_column_stats_policy(ParquetStatisticsPolicy::SkipAll)
        .with_encoding_stats_policy(ParquetStatisticsPolicy::SkipAll)
        .with_size_stats_policy(ParquetStatisticsPolicy::SkipAll);
    let builder = open(path, options)?;
    let mask = match columns {
        [] => ProjectionMask::all(),
        _ => ProjectionMask::columns(builder.parquet_schema(), columns.iter().copied()),
    };
    Ok(builder.with_projection(mask).with_batch_size(batch_rows).build()?)
}

pub fn find(path: &str, id: i64) -> Result<ParquetRecordBatchReader> {
    let builder =
        open(path, ArrowReaderOptions::new().with_page_index_policy(PageIndexPolicy::Required))?;
    let (metadata, schema) = (builder.metadata().clone(), builder.schema().clone());
    let statistics =
        StatisticsConverter::try_new("id", &schema, metadata.file_metadata().schema_descr())?;
    let holder = |maxes: ArrayRef| {
        maxes.as_primitive::<Int64Type>().values().partition_point(|&max| max < id)
    };
    let group = holder(statistics.row_group_maxes(metadata.row_groups())?);
    let index = metadata.page_index().ok_or("no page index")?.as_ref();
    let page = holder(statistics.data_page_maxes(index, &[group])?);
    let pages = index.page_locations(group, 0).ok_or("no offset index")?;
    let rows = metadata.row_group(group).num_rows() as usize;
    let start = |page: usize| pages.get(page).map_or(rows, |it| it.first_row_index as usize);
    let selection =
        RowSelection::from_consecutive_ranges(std::iter::once(start(page)..start(page + 1)), rows);
    let is_it =
        move |batch: RecordBatch| arrow_ord::cmp::eq(batch.column(0), &Int64Array::new_scalar(id));
    let predicate =
        ArrowPredicateFn::new(ProjectionMask::columns(builder.parquet_schema(), ["id"]), is_it);
    let builder = builder.with_row_groups(vec![group]).with_row_selection(selection);
    Ok(builder.with_row_filter(RowFilter::new(vec![Box::new(predicate)])).build()?)
}

pub fn write(batches: &[RecordBatch], codec: &str, output: &str) -> Result<usize> {
    let compression = match codec {
        "none" => Compression::UNCOMPRESSED,
        "snappy" => Compression::SNAPPY,
        _ => Compression::ZSTD(ZstdLevel::try_new(3)?),
    };
    let properties = WriterProperties::builder().set_compression(compression).build();
    let mut writer =
        ArrowWriter::try_new(File::create(output)?, batches[0].schema(), Some(properties))?;
    batches.iter().try_for_each(|batch| writer.write(batch))?;
    Ok(writer.close()?.file_metadata().num_rows() as usize)
}

/// Reads and decompresses every page, and decodes none. Returns their bytes.
pub fn decompress(path: &str) -> Result<usize> {
    let (reader, mut bytes) = (SerializedFileReader::new(File::open(path)?)?, 0);
    for group in 0..reader.num_row_groups() {
        let group = reader.get_row_group(group)?;
        for column in 0..group.num_columns() {
            for page in group.get_column_page_reader(column)? {
                bytes += page?.buffer().len();
            }
        }
    }
    Ok(bytes)
}
