//! Damaged copies of files with checksums: an error or the right rows, and never a panic.

use std::sync::Arc;

use arrow_array::types::Int32Type;
use arrow_array::{BooleanArray, Float64Array, Int64Array, ListArray, RecordBatch, StringArray};
use bytes::Bytes;
use fastrand::Rng;
use lakebed_parquet::{Compression, Encoding, PageVersion, Reader, Result, WriteOptions, col};

use crate::random::{CODECS, for_seeds, pick};
use crate::{NAME, batch, collect, raw, read, write};

fn table(rows: i32) -> RecordBatch {
    let mut random = Rng::with_seed(0);
    let regions =
        (0..rows).map(|_| pick(&mut random, &[Some("north"), Some("the far south-west"), None]));
    let regions = Arc::new(StringArray::from_iter(regions));
    let lists =
        (0..rows).map(|row| (row % 7 > 0).then(|| (0..row % 4).map(move |item| Some(row + item))));
    batch([
        ("id", Arc::new(Int64Array::from_iter_values(0..rows.into()))),
        ("region", regions),
        (
            "amount",
            Arc::new(Float64Array::from_iter(
                (0..rows).map(|row| (row % 5 > 0).then(|| random.f64())),
            )),
        ),
        (
            "paid",
            Arc::new(BooleanArray::from_iter(
                (0..rows).map(|row| (row % 9 > 0).then(|| random.bool())),
            )),
        ),
        ("items", Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>(lists))),
    ])
}

/// Runs all that reads a file. Returns the rows of a full scan.
fn exercise(file: Vec<u8>) -> Result<Vec<RecordBatch>> {
    let reader = Reader::new(NAME, Bytes::from(file))?;
    let filtered = collect(reader.scan().threads(1).filter(col("id").eq(70)));
    for error in [reader.anatomy().err(), filtered.err()].into_iter().flatten() {
        assert!(error.to_string().contains(NAME), "{error}");
    }
    collect(reader.scan().threads(1))
}

#[test]
fn three_hundred_damaged_copies() {
    let options = WriteOptions::new().row_group_rows(300).page_rows(100).bloom_filter(0.1);
    let files = CODECS.map(|codec| write(&table(500), options.clone().compression(codec)));
    let expected = read(&files[0]).unwrap();
    for_seeds(300, |random| {
        let mut file = pick(random, &files).to_vec();
        let footer = raw::footer_start(&file);
        let place =
            if random.bool() { random.usize(..footer) } else { random.usize(footer..file.len()) };
        let is_cut = random.u8(..3) == 0;
        if is_cut {
            file.truncate(place)
        } else {
            file[place] ^= random.u8(1..)
        }

        let mut result = None;
        let memory = allocation_counter::measure(|| result = Some(exercise(file)));
        assert!(memory.bytes_max < 32 << 20, "{memory:?}");
        match result.unwrap() {
            Err(error) => assert!(error.to_string().contains(NAME), "{error}"),
            // Nothing checks a footer, where a changed byte may be another name or type.
            Ok(batches) => assert!(!is_cut && (place >= footer || batches == expected)),
        }
    });
}

/// A CRC leaves out the page's header, so that needs checks of its own.
#[test]
fn no_changed_bit_of_a_page_header_gives_other_rows() {
    let plain = WriteOptions::new().compression(Compression::None).page_rows(20);
    let v2 = plain.clone().page_version(PageVersion::V2);
    let mut wrong = Vec::new();
    let delta = v2.clone().encoding(Encoding::DeltaBinaryPacked).compression(Compression::Snappy);
    for (variant, options) in [plain, v2, delta].into_iter().enumerate() {
        for column in 0..5 {
            let file =
                write(&table(40).project(&[column]).unwrap(), options.clone().arrow_schema(false));
            let expected = read(&file).unwrap();
            let chunk = crate::open(&file).anatomy().unwrap().row_groups.remove(0).chunks.remove(0);
            let ends = chunk.pages.iter().skip(1).map(|page| page.offset).chain([4 + chunk.bytes]);
            for place in
                chunk.pages.iter().zip(ends).flat_map(|(page, end)| page.offset..end - page.bytes)
            {
                for bit in 0..8 {
                    let mut copy = file.to_vec();
                    copy[place as usize] ^= 1 << bit;
                    if read(&copy.into()).is_ok_and(|batches| batches != expected) {
                        wrong.push((variant, column, place, bit));
                    }
                }
            }
        }
    }
    assert_eq!(wrong, []);
}

#[test]
fn a_footer_that_loses_the_codec_does_not_give_compressed_bytes_as_values() {
    let mut random = Rng::with_seed(0);
    let noise = crate::column(Int64Array::from_iter_values((0..40).map(|_| random.i64(..))));
    let file = write(&noise, WriteOptions::new().compression(Compression::Snappy));
    let file = raw::edit_footer(&file, |footer| _ = footer.at(raw::CHUNK_META).set(4, raw::I32(0)));
    crate::assert_error(read(&file), lakebed_parquet::ErrorKind::Corrupt, &["codec"]);
}
