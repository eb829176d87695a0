#![doc = include_str!("../README.md")]

mod arrow;
mod codec;
mod cursor;
mod decoder;
mod encoder;
#[doc(hidden)]
pub mod fuzzing;
mod reader;
mod schema;
mod value;
mod writer;

pub use arrow::Batches;
pub use codec::Codec;
pub use decoder::{Decoder, Select};
pub use encoder::Encoder;
pub use reader::Reader;
pub use schema::{Enum, Field, Logical, RecordSchema, Schema};
pub use value::{Items, Record, Value};
pub use writer::Writer;

/// The bytes that an Avro container file starts with.
pub const MAGIC: [u8; 4] = *b"Obj\x01";

const SCHEMA_KEY: &str = "avro.schema";
const CODEC_KEY: &str = "avro.codec";
