//! Compression, formats, folders and patterns.

use std::io::Write;

use arrow_schema::Schema;
use lakebed_import::{ErrorKind, InputFormat, ReadOptions};

use crate::common::*;

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

fn zstd(text: &str) -> Vec<u8> {
    zstd::encode_all(text.as_bytes(), 1).unwrap()
}

#[test]
fn every_text_format_plain_or_compressed_and_by_name_or_content() {
    for (extension, text) in [
        ("csv", "a,b\n1,x\n"),
        ("TSV", "a\tb\n1\tx\n"),
        ("json", " [ {\"a\":1,\"b\":\"x\"}]"),
        ("jsonl", "\u{feff}{\"a\":1,\"b\":\"x\"}\n"),
    ] {
        for (suffix, bytes) in [("", text.into()), (".gz", gzip(text)), (".zst", zstd(text))] {
            assert_eq!(read(&format!("in.{extension}{suffix}"), &bytes).unwrap().rows(), ["1|x"]);
            assert_eq!(read("download", &bytes).unwrap().rows(), ["1|x"]);
        }
    }
    let options = ReadOptions::default().format(InputFormat::Json);
    assert_eq!(read_with("in.csv", "{\"a\":1}", options).unwrap().types(), "a bigint");
}

#[test]
fn compressed_parts_are_all_read_and_a_cut_one_is_an_error() {
    for (pack, codec) in [(gzip as fn(&str) -> Vec<u8>, "gzip"), (zstd, "zstd")] {
        let bytes = [pack("a\n1\n"), pack("2\n")].concat();
        assert_eq!(read("in.csv", &bytes).unwrap().rows(), ["1", "2"]);
        assert_fails(read("in.csv", &bytes[..bytes.len() - 2]), &["in.csv", codec]);
    }
}

#[test]
fn files_unite_their_columns() {
    let folder = Folder::new();
    let files = [
        folder.file("1.csv", "id,x\n1,2\n"),
        folder.file("2.csv", "X;ID;note\n2,5;2;hi\n"),
        folder.file("3.jsonl", "{\"id\":3,\"x\":0.5}"),
    ];
    let read = read_paths(&files[..2], &Schema::empty(), ReadOptions::default()).unwrap();
    assert_eq!(read.types(), "id bigint, x double, note string");
    let read = read_paths(&files, &Schema::empty(), ReadOptions::default()).unwrap();
    assert_eq!(read.rows(), ["1|2.0|∅", "2|2.5|hi", "3|0.5|∅"]);
}

#[test]
fn a_folder_gives_its_visible_files_and_its_partitions() {
    let folder = Folder::new();
    folder.file("in/city=a%2Fb/n=1/part.csv", "id\n1\n");
    folder.file("in/city=__HIVE_DEFAULT_PARTITION__/n=2/part.csv.gz", gzip("id\n2\n"));
    for other in ["in/_SUCCESS", "in/.part.csv.crc", "in/_temporary/part.csv", "in/README.md"] {
        folder.file(other, "id\n9\n");
    }
    let read = read_path(folder.path("in")).unwrap();
    assert_eq!(read.types(), "id bigint, city string, n bigint");
    assert_eq!(read.rows(), ["2|∅|2", "1|a/b|1"]);
    assert!(read.notes[0].contains("README.md"));
}

#[test]
fn patterns() {
    let folder = Folder::new();
    folder.file("a1.csv", "id\n1\n");
    folder.file("a2.csv", "id\n2\n");
    folder.file("a[1].csv", "id\n3\n");
    folder.file("deep/er/b.csv", "id\n4\n");
    let rows = |pattern| read_path(folder.path(pattern)).unwrap().rows();
    assert_eq!(rows("a?.csv"), ["1", "2"]);
    assert_eq!(rows("a[1].csv"), ["3"]);
    assert_eq!(rows("deep/**/*"), ["4"]);
    folder.file("hive/n=1/a.csv", "id\n5\n");
    folder.file("hive/_temporary/a.csv", "id\n6\n");
    assert_eq!(rows("hive/*/*.csv"), ["5|1"]);
    assert_eq!(rows("hive/*"), ["5|1"]);
    assert_fails(read_path(folder.path("*.json")), &["*.json", "no file matches"]);
}

#[test]
fn what_is_missing_or_of_another_format_is_named() {
    let error = read_path(Folder::new().path("gone.csv")).unwrap_err();
    assert!(error.kind() == ErrorKind::NotFound && error.to_string().contains("gone.csv"));
    for (name, text) in [("in.csv", ""), ("in.csv", "\n\n"), ("in.json", "[]"), ("in.jsonl", "{}")]
    {
        assert_fails(read(name, text), &[name, "is empty"]);
    }
    assert_fails(read("book.xlsx", "PK\x03\x04"), &["book.xlsx", "save the sheet as CSV"]);
    assert_fails(read("in.zip", "PK\x03\x04"), &["in.zip", "unpack it first"]);
}

#[cfg(unix)]
#[test]
fn a_pipe_is_read_twice_from_its_copy() {
    let folder = Folder::new();
    let pipe = folder.path("pipe");
    assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let text = long_csv(|row| if row + 1 == LONG_ROWS { "last".into() } else { "1".into() });
    let read = std::thread::scope(|scope| {
        scope.spawn(|| std::fs::write(&pipe, &text).unwrap());
        read_path(pipe.clone()).unwrap()
    });
    assert_eq!(read.batch, csv(&text).batch);
}
