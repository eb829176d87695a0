//! Entry points for the fuzz targets. Each takes any bytes, and must not panic.
//!
//! Those for a part of a file put a sound file around it, so that they run what a scan runs.

use std::sync::LazyLock;

use arrow_array::RecordBatch;
use arrow_schema::{DataType, Field, IntervalUnit, Schema};
use bytes::Bytes;
use lakebed_core::{ColumnPath, Limits, Result, Scalar, col};

use crate::format::{
    Codec, ColumnChunk, ColumnMetaData, DataPageHeader, DictionaryPageHeader, Encoding,
    FileMetaData, MAGIC, PageHeader, PageType, RowGroup,
};
use crate::thrift::Wire;
use crate::{Metadata, Reader, RowSelection, Scan, ScanOptions, ScanPlan, schema};

/// A few bytes can stand for any number of rows, which is no fault.
const MOST_BATCHES: usize = 8;

/// Enough to fill every buffer of the decoders. More would only slow the fuzzer down.
const MOST_ENTRIES: u16 = 5000;

/// The columns that a [`Case`] picks from. The flat ones are not nullable, so have no levels.
pub static FLAT: LazyLock<Vec<Field>> = LazyLock::new(|| {
    use DataType::*;
    let keyed = Dictionary(Box::new(Int8), Box::new(Utf8));
    let mut types = vec![Boolean, Int8, Int32, Int64, Float16, Float64, Utf8, Binary, keyed];
    types.extend([FixedSizeBinary(3), Interval(IntervalUnit::MonthDayNano)]);
    types.extend([Decimal128(9, 2), Decimal128(25, 2), Decimal256(50, 2)]);
    types.into_iter().map(|data_type| Field::new("x", data_type, false)).collect()
});

/// As [`FLAT`], for columns with levels.
pub static NESTED: LazyLock<Vec<Field>> = LazyLock::new(|| {
    let list = |item: &Field, nullable| Field::new_list("x", item.clone(), nullable);
    let group = |field: &Field| Field::new_struct("x", vec![field.clone()], true);
    let [number, text, flag, bytes] =
        [DataType::Int32, DataType::Utf8, DataType::Boolean, DataType::FixedSizeBinary(3)]
            .map(|data_type| Field::new("x", data_type, true));
    let mut fields = vec![group(&number), list(&text, true), list(&FLAT[0], false)];
    fields.push(list(&group(&list(&flag, true)), true));
    fields.push(Field::new_fixed_size_list("x", number.clone(), 2, true));
    fields.into_iter().chain([number, text, flag, bytes]).collect()
});

/// The input of a target for a part of a column chunk: six bytes of settings, then that part.
pub struct Case<'a> {
    /// Picks the column.
    pub column: u8,
    /// The codec of a chunk, or the encoding of levels.
    pub variant: u8,
    /// The number of rows.
    pub rows: u16,
    /// The number of values and nulls in a chunk, or of entries in a dictionary.
    pub entries: u16,
    /// The bytes under test.
    pub bytes: &'a [u8],
}

impl<'a> Case<'a> {
    /// The form that the entry points take.
    pub fn to_bytes(&self) -> Vec<u8> {
        let counts = [self.rows.to_le_bytes(), self.entries.to_le_bytes()];
        [&[self.column, self.variant], counts.as_flattened(), self.bytes].concat()
    }

    fn parse(input: &'a [u8]) -> Self {
        let (&[column, variant, a, b, c, d], bytes) =
            input.split_first_chunk().unwrap_or((&[0; 6], &[]));
        let [rows, entries] = [[a, b], [c, d]].map(|it| u16::from_le_bytes(it) % MOST_ENTRIES);
        Self { column, variant, rows, entries, bytes }
    }

    /// Scans a file whose one chunk is `pages`, in full and in part. Where both work, they agree.
    fn check(&self, fields: &[Field], codec: Codec, entries: u16, pages: &[u8]) -> Result<()> {
        let hints = Schema::new(vec![fields[usize::from(self.column) % fields.len()].clone()]);
        let (elements, num_rows) = (schema::to_parquet(&hints)?, self.rows.into());
        let meta = ColumnMetaData {
            physical: elements.iter().find_map(|it| it.physical).unwrap_or_default(),
            encodings: (0..10).map(Encoding).collect(),
            codec,
            num_values: entries.into(),
            total_compressed_size: pages.len() as u64,
            data_page_offset: MAGIC.len() as u64,
            ..ColumnMetaData::default()
        };
        let columns = vec![ColumnChunk { meta_data: Some(meta), ..ColumnChunk::default() }];
        let row_groups = vec![RowGroup { columns, num_rows, ..RowGroup::default() }];
        let footer = FileMetaData { schema: elements, num_rows, row_groups, ..Default::default() }
            .to_bytes()?;
        let file = [MAGIC, pages, &footer, &(footer.len() as u32).to_le_bytes(), MAGIC].concat();
        let scan = open(file)?.scan().read_as(hints.into());

        let skipped = usize::from(self.rows) / 2;
        let rest = RowSelection::except(0..skipped as u64, num_rows);
        let part = batches(scan.clone().rows(rest).batch_rows(50).batch_bytes(500));
        if let (Some(whole), Some(part)) =
            (batches(scan.batch_rows(usize::MAX))?.first(), part?.first())
            && skipped + part.num_rows() <= whole.num_rows()
        {
            assert_eq!(*part, whole.slice(skipped, part.num_rows()));
        }
        Ok(())
    }
}

/// Low enough that the fuzzer's own limits on memory and time mean a fault.
fn limits() -> Limits {
    Limits::default().with_page_bytes(1 << 20).with_row_bytes(1 << 20)
}

fn open(file: Vec<u8>) -> Result<Reader> {
    Reader::with_limits("input", Bytes::from(file), &limits())
}

/// Arrow's full validation checks what the `unsafe` kernels promised it.
fn batches(scan: Scan) -> Result<Vec<RecordBatch>> {
    let batches: Vec<_> = scan.threads(1).into_iter().take(MOST_BATCHES).collect::<Result<_>>()?;
    for column in batches.iter().flat_map(RecordBatch::columns) {
        column.to_data().validate_full().expect("a scan gives valid arrays");
    }
    Ok(batches)
}

fn page(mut header: PageHeader, body: &[u8]) -> Result<Vec<u8>> {
    (header.compressed_page_size, header.uncompressed_page_size) =
        (body.len() as u32, body.len() as u32);
    Ok([&header.to_bytes()?, body].concat())
}

fn data_page(entries: u16, encoding: Encoding, levels: Encoding, body: &[u8]) -> Result<Vec<u8>> {
    let own = DataPageHeader {
        num_values: entries.into(),
        encoding,
        definition_level_encoding: levels,
        repetition_level_encoding: levels,
    };
    page(PageHeader { data_page_header: Some(own), ..PageHeader::default() }, body)
}

/// A footer, without its length and magic: parsed, and its statistics decoded and pruned by.
pub fn footer(input: &[u8]) -> Result<()> {
    let metadata = Metadata::parse("input", input.to_vec().into(), 1 << 20, &limits())?;
    let metadata = std::sync::Arc::new(metadata);
    for leaf in metadata.leaves.iter().take(8) {
        let column = ColumnPath::new(leaf.path.iter().map(|name| &**name));
        let min =
            metadata.statistics(&column).ok().and_then(|it| Scalar::from_array(&it.min?, 0).ok());
        let filter = col(&column).le(min).or(col(&column).is_null());
        drop(ScanPlan::new(metadata.clone(), &ScanOptions::default().filter(filter).threads(1)));
    }
    metadata.row_group_offsets().map(drop)
}

/// A [`Case`] of a whole chunk: page headers, CRCs and compressed pages.
pub fn pages(input: &[u8]) -> Result<()> {
    let case = Case::parse(input);
    case.check(&[&FLAT[..], &NESTED].concat(), Codec(case.variant.into()), case.entries, case.bytes)
}

/// A [`Case`] of one page's values, in the encoding that has this number in the format.
pub fn values(encoding: i32, input: &[u8]) -> Result<()> {
    let case = Case::parse(input);
    let page = data_page(case.rows, Encoding(encoding), Encoding::RLE, case.bytes)?;
    case.check(&FLAT, Codec::UNCOMPRESSED, case.rows, &page)
}

/// A [`Case`] of a dictionary's length in two bytes, the dictionary, and a page of indices.
pub fn dictionary(input: &[u8]) -> Result<()> {
    let case = Case::parse(input);
    let (&length, rest) = case.bytes.split_first_chunk().unwrap_or((&[0; 2], &[]));
    let (entries, indices) = rest.split_at(rest.len().min(u16::from_le_bytes(length).into()));
    let own = DictionaryPageHeader { num_values: case.entries.into(), encoding: Encoding::PLAIN };
    let header = PageHeader {
        page_type: PageType::DICTIONARY_PAGE,
        dictionary_page_header: Some(own),
        ..PageHeader::default()
    };
    let indices = data_page(case.rows, Encoding::RLE_DICTIONARY, Encoding::RLE, indices)?;
    case.check(&FLAT, Codec::UNCOMPRESSED, case.rows, &[page(header, entries)?, indices].concat())
}

/// A [`Case`] of one page with levels. Zeros follow it, so that any levels find their values.
pub fn levels(input: &[u8]) -> Result<()> {
    let case = Case::parse(input);
    let encoding =
        if case.variant.is_multiple_of(2) { Encoding::RLE } else { Encoding::BIT_PACKED };
    let body = [case.bytes, &vec![0; 4 * usize::from(case.entries)]].concat();
    let page = data_page(case.entries, Encoding::PLAIN, encoding, &body)?;
    case.check(&NESTED, Codec::UNCOMPRESSED, case.entries, &page)
}

/// A whole file: scanned, described, and filtered by its indexes, bloom filters and dictionaries.
pub fn file(input: &[u8]) -> Result<()> {
    let reader = open(input.to_vec())?;
    let scan = reader.scan().batch_rows(512).batch_bytes(1 << 20);
    drop(reader.anatomy());
    drop(batches(scan.clone().rows(RowSelection::from_positions([1, 50, 99]))));
    let Some(first) = batches(scan.clone())?.pop() else { return Ok(()) };
    // Without a bound on the rows, a filter could pass over billions of them.
    let scan = scan.rows(RowSelection::except([], 4096)).row_positions("position");
    for (field, array) in first.schema_ref().fields().iter().zip(first.columns()).take(3) {
        let value = Scalar::from_array(array, array.len() / 2).unwrap_or(Scalar::Null);
        drop(batches(
            scan.clone().filter(col(field.name()).eq(value).or(col(field.name()).is_null())),
        ));
    }
    Ok(())
}
