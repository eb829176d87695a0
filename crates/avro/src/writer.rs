//! Container files, written a block at a time.

use std::io::Write;

use lakebed_core::{Context, Error, Result};
use uuid::Uuid;

use crate::cursor::Cursor;
use crate::{CODEC_KEY, Codec, Encoder, MAGIC, SCHEMA_KEY, Schema};

/// A block is closed once it has this many bytes before compression.
const BLOCK_BYTES: usize = 256 << 10;

/// It is also closed at this many records, as records of nulls have no bytes.
const BLOCK_RECORDS: i64 = 1 << 18;

/// Writes a container file. The last block reaches the sink only in [`finish`](Self::finish).
pub struct Writer<W> {
    sink: W,
    schema: Schema,
    codec: Codec,
    sync: [u8; 16],
    block: Encoder,
    records: i64,
    written: u64,
}

impl<W: Write> Writer<W> {
    /// Writes the header: the schema's JSON as it is given, the codec, and `metadata`.
    ///
    /// # Errors
    /// Refuses a malformed schema, [`Codec::Xz`], and keys that start with `avro.`.
    pub fn new(mut sink: W, schema: &str, codec: Codec, metadata: &[(&str, &str)]) -> Result<Self> {
        let parsed =
            Schema::parse(schema).map_err(Error::invalid_input).context(|| "the schema")?;
        if codec == Codec::Xz {
            return Err(Error::unsupported("the xz codec is read but not written"));
        }
        if let Some((key, _)) = metadata.iter().find(|(key, _)| key.starts_with("avro.")) {
            return Err(Error::invalid_input(format!("the metadata key {key} is reserved")));
        }
        let sync = Uuid::new_v4().into_bytes();
        let mut header = Encoder(MAGIC.to_vec());
        let entries = [&[(SCHEMA_KEY, schema), (CODEC_KEY, codec.name())], metadata].concat();
        header.map(entries, Encoder::string);
        header.fixed(&sync);
        sink.write_all(&header.0)?;
        let (block, written) = (Encoder(Vec::new()), header.0.len() as u64);
        Ok(Self { sink, schema: parsed, codec, sync, block, records: 0, written })
    }

    /// Adds the record that `encode` writes.
    ///
    /// # Errors
    /// Refuses a record whose bytes do not parse as one value of the schema, and leaves the file as
    /// it was. Also fails if the sink does.
    pub fn append(&mut self, encode: impl FnOnce(&mut Encoder)) -> Result<()> {
        let start = self.block.0.len();
        encode(&mut self.block);
        let mut record = Cursor(&self.block.0[start..]);
        if record.skip(&self.schema).is_err() || !record.0.is_empty() {
            self.block.0.truncate(start);
            return Err(Error::invalid_input("the record does not match the Avro schema"));
        }
        self.records += 1;
        if self.block.0.len() >= BLOCK_BYTES || self.records >= BLOCK_RECORDS {
            self.write_block()?;
        }
        Ok(())
    }

    /// The file's size so far, counting the open block uncompressed.
    pub fn estimated_size(&self) -> u64 {
        self.written + self.block.0.len() as u64
    }

    /// Writes the last block and returns the sink.
    pub fn finish(mut self) -> Result<W> {
        if self.records > 0 {
            self.write_block()?;
        }
        self.sink.flush()?;
        Ok(self.sink)
    }

    fn write_block(&mut self) -> Result<()> {
        let mut frame = Encoder(Vec::new());
        frame.long(self.records);
        frame.bytes(&self.codec.compress(&self.block.0)?);
        frame.fixed(&self.sync);
        self.sink.write_all(&frame.0)?;
        self.written += frame.0.len() as u64;
        self.block.0.clear();
        self.records = 0;
        Ok(())
    }
}
