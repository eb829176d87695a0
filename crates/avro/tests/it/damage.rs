//! Damaged and hostile files.

use lakebed_avro::{Codec, Reader, Schema, Writer, fuzzing};
use lakebed_core::{ErrorKind, Limits};

use crate::{batches, raw_file, record, varint};

#[track_caller]
fn refused(file: &[u8], kind: ErrorKind, words: &str) {
    let error = batches(file).unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(words), "{error:?}");
}

fn sample(codec: Codec) -> Vec<u8> {
    let schema =
        record(&[("a", r#"{"type":"map","values":["null","long"]}"#), ("b", r#""string""#)]);
    let mut writer = Writer::new(Vec::new(), &schema, codec, &[]).unwrap();
    for row in 0..20 {
        let encode = |e: &mut lakebed_avro::Encoder| {
            e.map([("k", Some(row << 20))], |e, it| e.optional(it, |e, it| e.long(it)));
            e.string("text");
        };
        writer.append(encode).unwrap();
    }
    writer.finish().unwrap()
}

#[test]
fn a_cut_file_is_an_error_unless_only_the_header_is_left() {
    let file = sample(Codec::Deflate);
    let whole: Vec<_> = (0..file.len()).filter_map(|size| batches(&file[..size]).ok()).collect();
    assert_eq!(whole, [vec![]]);
}

#[test]
fn no_changed_byte_causes_a_panic_or_passes_a_checksum() {
    for codec in [Codec::Null, Codec::Deflate, Codec::Snappy, Codec::Zstandard, Codec::Bzip2] {
        let file = sample(codec);
        let expected = batches(&file).unwrap();
        let header = file.windows(16).position(|it| file.ends_with(it)).unwrap();
        for (at, flip) in (0..file.len()).flat_map(|at| [(at, 0x01), (at, 0x80)]) {
            let mut changed = file.clone();
            changed[at] ^= flip;
            fuzzing::container(&changed);
            if codec == Codec::Snappy && at >= header {
                assert!(batches(&changed).ok().is_none_or(|read| read == expected), "byte {at}");
            }
        }
    }
}

#[test]
fn damage_is_named() {
    use ErrorKind::{Corrupt, LimitExceeded, Unsupported};
    let one = |kind: &str, block: &[u8]| raw_file(&record(&[("c", kind)]), "null", 1, block);
    refused(b"", Corrupt, "not an Avro container");
    refused(b"PAR1 and so on", Corrupt, "not an Avro container");
    refused(&raw_file("\"int\"", "lzo", 0, &[]), Unsupported, "codec lzo");
    refused(&raw_file("{", "null", 0, &[]), Corrupt, "the schema");
    refused(&raw_file("\"int\"", "null", 1, &[2, 2]), Corrupt, "1 bytes follow its last record");
    refused(&raw_file("\"int\"", "null", 3, &[2, 2]), Corrupt, "record 3");
    refused(&raw_file("\"null\"", "null", i64::MAX, &[]), Corrupt, "records in 0 bytes");
    refused(&raw_file("\"int\"", "deflate", 1, &[1, 9, 0]), Corrupt, "does not decompress");
    refused(&raw_file("\"int\"", "xz", 1, b"junk"), Corrupt, "does not decompress");
    let claim = [0xff, 0xff, 0xff, 0xff, 0x07, 0, 0, 0, 0];
    refused(&raw_file("\"int\"", "snappy", 1, &claim), LimitExceeded, "decompresses to over");
    refused(&one(r#""string""#, &[2, 0xff]), Corrupt, "record 1: c: a string is not UTF-8");
    refused(&one(r#""string""#, &[1]), Corrupt, "-1 is not a length");
    refused(&one(r#""boolean""#, &[2]), Corrupt, "not a boolean");
    refused(&one(r#""int""#, &varint(1 << 31)), Corrupt, "does not fit an int");
    refused(&one(r#""long""#, &[0xff; 11]), Corrupt, "more than 64 bits");
    refused(&one(r#"["null","int"]"#, &[4]), Corrupt, "no index 2");
    refused(&one(r#"{"type":"array","items":"null"}"#, &varint(1 << 60)), Corrupt, "too many");
}

#[test]
fn limits_bound_blocks_headers_and_rows() {
    let mut writer = Writer::new(Vec::new(), "\"bytes\"", Codec::Deflate, &[]).unwrap();
    writer.append(|e| e.bytes(&[0; 100_000])).unwrap();
    let file = writer.finish().unwrap();
    assert_eq!(batches(&file).unwrap().len(), 1);
    let all = Limits::default();
    for limits in [
        all.with_page_bytes(10),
        all.with_page_bytes(50_000),
        all.with_expansion(100),
        all.with_footer_bytes(20),
        all.with_row_bytes(50_000),
    ] {
        let read = Reader::with_limits(&file[..], limits)
            .and_then(|reader| Ok(reader.into_batches()?.next().unwrap()?));
        assert_eq!(read.unwrap_err().kind(), ErrorKind::LimitExceeded, "{limits:?}");
    }
}

#[test]
fn schemas_that_stand_for_endless_trees_are_refused() {
    let kind = |schema: &str| Schema::parse(schema).unwrap_err().kind();
    assert_eq!(kind(&record(&[("next", r#"["null","row"]"#)])), ErrorKind::Unsupported);

    let mut doubling = record(&[("a", r#""null""#)]).replace("row", "r0");
    for level in 1..30 {
        let again = format!("\"r{}\"", level - 1);
        doubling = record(&[("a", &doubling), ("b", &again)]).replace("row", &format!("r{level}"));
    }
    assert_eq!(kind(&doubling), ErrorKind::LimitExceeded);

    let deep = r#"{"type":"array","items":"#.repeat(65) + "\"int\"" + &"}".repeat(65);
    assert_eq!(kind(&deep), ErrorKind::LimitExceeded);
}
