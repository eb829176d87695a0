//! Small Parquet files of random data, whole and cut into their parts.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{DataType, Field, Schema, TimeUnit};
use bytes::Bytes;
use fastrand::Rng;
use lakebed_parquet::anatomy::Chunk;
use lakebed_parquet::fuzzing::{self, Case, FLAT, NESTED};
use lakebed_parquet::{Compression, Encoding, PageVersion, Reader, WriteOptions, Writer};

use crate::{Corpus, Result, arrays};

const ROWS: u16 = 140;

/// Each with its number in the format.
const CODECS: [(Compression, u8); 7] = [
    (Compression::None, 0),
    (Compression::Snappy, 1),
    (Compression::Gzip(1), 2),
    (Compression::Brotli(1), 4),
    (Compression::Lz4, 5),
    (Compression::Zstd(1), 6),
    (Compression::Lz4, 7),
];

const ENCODINGS: [(Encoding, &str); 6] = [
    (Encoding::Plain, "PLAIN"),
    (Encoding::Rle, "RLE"),
    (Encoding::DeltaBinaryPacked, "DELTA_BINARY_PACKED"),
    (Encoding::DeltaLengthByteArray, "DELTA_LENGTH_BYTE_ARRAY"),
    (Encoding::DeltaByteArray, "DELTA_BYTE_ARRAY"),
    (Encoding::ByteStreamSplit, "BYTE_STREAM_SPLIT"),
];

pub fn write(corpus: &mut Corpus) -> Result {
    let random = &mut Rng::with_seed(0);
    for _ in 0..3 {
        values(corpus, random)?;
        levels(corpus, random)?;
        pages_and_files(corpus, random)?;
    }
    Ok(())
}

fn values(corpus: &mut Corpus, random: &mut Rng) -> Result {
    let options = WriteOptions::new().compression(Compression::None);
    for (column, field) in (0..).zip(&*FLAT) {
        let case = |entries, bytes: &[u8]| {
            Case { column, variant: 0, rows: ROWS, entries, bytes }.to_bytes()
        };
        for (encoding, name) in ENCODINGS {
            let (file, chunks) =
                file(random, vec![field.clone()], options.clone().encoding(encoding))?;
            if chunks[0].encodings == [name] {
                let target = format!("parquet_{}", name.to_lowercase());
                corpus.add(&target, &case(0, &file[body(&chunks[0], 0)]))?;
            }
        }
        let (file, chunks) = file(random, vec![field.clone()], options.clone())?;
        if let [dictionary, _] = &chunks[0].pages[..] {
            let [entries, indices] = [0, 1].map(|page| &file[body(&chunks[0], page)]);
            let both = [&(entries.len() as u16).to_le_bytes(), entries, indices].concat();
            corpus.add("parquet_dictionary", &case(dictionary.values as u16, &both))?;
        }
    }
    Ok(())
}

fn levels(corpus: &mut Corpus, random: &mut Rng) -> Result {
    let options = WriteOptions::new().compression(Compression::None).dictionary(false);
    for (column, field) in (0..).zip(&*NESTED) {
        let (file, chunks) = file(random, vec![field.clone()], options.clone())?;
        let (entries, bytes) = (chunks[0].values as u16, &file[body(&chunks[0], 0)]);
        let input = Case { column, variant: 0, rows: ROWS, entries, bytes }.to_bytes();
        fuzzing::levels(&input)?;
        corpus.add("parquet_levels", &input)?;
    }
    Ok(())
}

fn pages_and_files(corpus: &mut Corpus, random: &mut Rng) -> Result {
    let zoned = DataType::Timestamp(TimeUnit::Second, Some("UTC".into()));
    let key = Field::new("key", DataType::Int8, false);
    let others = [
        Field::new("y", zoned, true),
        Field::new_map("y", "entries", key, NESTED[0].clone(), false, true),
    ];
    for (column, field) in (0..).zip(FLAT.iter().chain(&*NESTED)) {
        let (codec, variant) = CODECS[random.usize(..CODECS.len())];
        let options = WriteOptions::new()
            .page_version([PageVersion::V1, PageVersion::V2][random.usize(..2)])
            .encoding(ENCODINGS[random.usize(..ENCODINGS.len())].0)
            .dictionary(random.bool())
            .page_rows(50)
            .truncate_statistics(Some(8))
            .bloom_filter(0.2)
            .arrow_schema(random.bool());

        let (whole, chunks) =
            file(random, vec![field.clone()], options.clone().compression(codec))?;
        let chunk = &chunks[0];
        for file in [without_crcs(&whole, &chunks), whole.to_vec()] {
            let bytes = &file[chunk.pages[0].offset as usize..][..chunk.bytes as usize];
            let input = Case { column, variant, rows: ROWS, entries: chunk.values as u16, bytes }
                .to_bytes();
            fuzzing::pages(&input)?;
            corpus.add("parquet_pages", &input)?;
        }

        let fields = [field].into_iter().chain(others.get(random.usize(..4))).cloned().collect();
        let options = options.compression(CODECS[random.usize(..2)].0);
        let (whole, chunks) = file(random, fields, options)?;
        let input = without_crcs(&whole, &chunks);
        fuzzing::file(&input)?;
        corpus.add("parquet_file", &input)?;
        let footer_bytes = Reader::new("seed", whole.clone())?.metadata().footer_size() as usize;
        corpus.add("parquet_footer", &whole[whole.len() - 8 - footer_bytes..whole.len() - 8])?;
    }
    Ok(())
}

/// A file of one row group, and its chunks.
fn file(
    random: &mut Rng,
    fields: Vec<Field>,
    options: WriteOptions,
) -> Result<(Bytes, Vec<Chunk>)> {
    let columns = fields.iter().map(|field| arrays::array(random, field, ROWS.into())).collect();
    let batch = RecordBatch::try_new(Arc::new(Schema::new(fields)), columns)?;
    let mut writer = Writer::new(Vec::new(), batch.schema(), options.threads(1))?;
    writer.write(&batch)?;
    let file = Bytes::from(writer.finish()?.0);
    let chunks = Reader::new("seed", file.clone())?.anatomy()?.row_groups.remove(0).chunks;
    Ok((file, chunks))
}

/// Where a page is, without its header.
fn body(chunk: &Chunk, page: usize) -> Range<usize> {
    let end =
        chunk.pages.get(page + 1).map_or(chunk.pages[0].offset + chunk.bytes, |next| next.offset);
    (end - chunk.pages[page].bytes) as usize..end as usize
}

/// A CRC would stop every changed page at the door. Each becomes a binary field of the same size,
/// which readers pass over.
fn without_crcs(file: &[u8], chunks: &[Chunk]) -> Vec<u8> {
    const NEXT_FIELD_IS_BINARY: u8 = 0x18;
    let mut file = file.to_vec();
    for page in chunks.iter().flat_map(|chunk| &chunk.pages) {
        // A header starts with four integers, each a tag and a varint. The CRC is the last.
        let mut ends = (page.offset as usize..).filter(|&at| file[at] < 0x80);
        let (tag, last) = (ends.nth(6).unwrap_or_default(), ends.next().unwrap_or_default());
        (file[tag], file[tag + 1]) = (NEXT_FIELD_IS_BINARY, (last - tag - 1) as u8);
    }
    file
}
