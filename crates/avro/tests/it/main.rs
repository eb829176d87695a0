//! Tests of the public API, with the `apache-avro` crate as the oracle.

mod batches;
mod damage;
mod decoding;
mod oracle;

use arrow_array::RecordBatch;
use lakebed_avro::{Codec, Encoder, Reader, Writer};
use lakebed_core::Result;

/// The schema of a record whose fields are these `(name, type)`.
fn record(fields: &[(&str, &str)]) -> String {
    let fields: Vec<_> =
        fields.iter().map(|(name, kind)| format!(r#"{{"name":"{name}","type":{kind}}}"#)).collect();
    format!(r#"{{"type":"record","name":"row","fields":[{}]}}"#, fields.join(","))
}

fn file_of(schema: &str, rows: usize, mut encode: impl FnMut(&mut Encoder, usize)) -> Vec<u8> {
    let mut writer = Writer::new(Vec::new(), schema, Codec::Null, &[]).unwrap();
    (0..rows).for_each(|row| writer.append(|encoder| encode(encoder, row)).unwrap());
    writer.finish().unwrap()
}

fn varint(value: i64) -> Vec<u8> {
    let mut zigzag = ((value << 1) ^ (value >> 63)) as u64;
    let mut bytes = Vec::new();
    while zigzag > 127 {
        bytes.push(zigzag as u8 | 128);
        zigzag >>= 7;
    }
    bytes.push(zigzag as u8);
    bytes
}

/// A file of one block, with none of the writer's checks.
fn raw_file(schema: &str, codec: &str, records: i64, block: &[u8]) -> Vec<u8> {
    let sized = |bytes: &[u8]| [&varint(bytes.len() as i64), bytes].concat();
    let header = ["avro.schema", schema, "avro.codec", codec].map(|text| sized(text.as_bytes()));
    let sync = [7; 16];
    [b"Obj\x01\x04", &header.concat()[..], &[0], &sync, &varint(records), &sized(block), &sync]
        .concat()
}

fn batches(file: &[u8]) -> Result<Vec<RecordBatch>> {
    Reader::new(file)?.into_batches()?.map(|batch| Ok(batch?)).collect()
}
