//! Container files, read a block at a time.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read};

use lakebed_core::{Context, Error, Limits, Result};

use crate::codec::Decompressor;
use crate::cursor::Cursor;
use crate::{Batches, CODEC_KEY, Codec, Decoder, MAGIC, SCHEMA_KEY, Schema, Value};

/// Reads a container file from any stream of bytes, holding one block in memory.
pub struct Reader<R> {
    source: Source<R>,
    metadata: HashMap<Vec<u8>, Vec<u8>>,
    schema_json: String,
    schema: Schema,
    codec: Codec,
    sync: Vec<u8>,
    pub(crate) limits: Limits,
    decompressor: Decompressor,
    stored: Vec<u8>,
    /// The current block, decompressed.
    pub(crate) block: Vec<u8>,
    blocks_read: u64,
}

impl<R: Read> Reader<R> {
    /// Reads the file's header, under the default [`Limits`].
    ///
    /// # Errors
    /// Fails if the stream is not an Avro container, or has a codec or schema that we cannot read.
    pub fn new(source: R) -> Result<Self> {
        Self::with_limits(source, Limits::default())
    }

    /// Reads the file's header. `footer_bytes` limits the header and `page_bytes` each block;
    /// `columns`, `nesting_depth`, `expansion` and `row_bytes` apply as they do to Parquet.
    pub fn with_limits(source: R, limits: Limits) -> Result<Self> {
        let mut source = Source(BufReader::new(source));
        let mut magic = Vec::new();
        source.0.by_ref().take(MAGIC.len() as u64).read_to_end(&mut magic)?;
        if magic != MAGIC {
            return Err(Error::corrupt("not an Avro container file: it does not start with Obj"));
        }
        let metadata = source.metadata(limits.footer_bytes).context(|| "the header")?;
        let mut sync = Vec::new();
        source.fill(&mut sync, 16).context(|| "the header")?;

        let text = |key: &str| metadata.get(key.as_bytes()).map(|it| str::from_utf8(it));
        let Some(Ok(schema_json)) = text(SCHEMA_KEY) else {
            return Err(Error::corrupt("the header has no schema in UTF-8"));
        };
        let codec = text(CODEC_KEY).unwrap_or(Ok("null")).map_err(Error::corrupt)?.parse()?;
        Ok(Self {
            schema: Schema::parse_within(schema_json, &limits).context(|| "the schema")?,
            schema_json: schema_json.into(),
            source,
            metadata,
            codec,
            sync,
            limits,
            decompressor: Decompressor::default(),
            stored: Vec::new(),
            block: Vec::new(),
            blocks_read: 0,
        })
    }

    /// The schema that the file was written with.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The schema as the header spells it.
    pub fn schema_json(&self) -> &str {
        &self.schema_json
    }

    /// How the blocks are compressed.
    pub fn codec(&self) -> Codec {
        self.codec
    }

    /// The value that the header holds under `key`.
    pub fn metadata(&self, key: &str) -> Option<&[u8]> {
        self.metadata.get(key.as_bytes()).map(Vec::as_slice)
    }

    /// Calls `visit` with the decoder's slots for each record, allocating nothing for a record.
    ///
    /// # Errors
    /// Stops at damage to the file or at the first error from `visit`. Refuses a decoder that was
    /// compiled for another schema.
    pub fn for_each(
        &mut self,
        decoder: &Decoder,
        mut visit: impl FnMut(&[Value<'_>]) -> Result<()>,
    ) -> Result<()> {
        if decoder.schema != self.schema {
            return Err(Error::invalid_input("the decoder was compiled for another schema"));
        }
        let mut record = 0_u64;
        while let Some(records) = self.next_block()? {
            let mut slots = vec![Value::Null; decoder.slots()];
            let mut cursor = Cursor(&self.block);
            for _ in 0..records {
                record += 1;
                decoder.decode(&mut cursor, &mut slots).context(|| format!("record {record}"))?;
                visit(&slots)?;
            }
            self.end_block(cursor.0.len())?;
        }
        Ok(())
    }

    /// The file's records as Arrow batches.
    ///
    /// # Errors
    /// Fails on a decimal of more than 76 digits, which Arrow cannot hold.
    pub fn into_batches(self) -> Result<Batches<R>> {
        Batches::new(self)
    }

    /// Loads the next block, and returns how many records it has.
    pub(crate) fn next_block(&mut self) -> Result<Option<usize>> {
        if self.source.0.fill_buf()?.is_empty() {
            return Ok(None);
        }
        self.blocks_read += 1;
        self.load_block().map(Some).context(|| format!("block {}", self.blocks_read))
    }

    fn load_block(&mut self) -> Result<usize> {
        let Limits { page_bytes, expansion, .. } = self.limits;
        let records = self.source.varint(|it| it.length())?;
        let size = self.source.varint(|it| it.length())?;
        if size > page_bytes {
            return Err(Error::limit_exceeded(format!("it has {size} bytes, over {page_bytes}")));
        }
        self.source.fill(&mut self.stored, size.saturating_add(self.sync.len()))?;
        if !self.stored.ends_with(&self.sync) {
            return Err(Error::corrupt("it does not end with the file's sync marker"));
        }
        self.stored.truncate(size);
        let limit = page_bytes.min(size.saturating_mul(expansion));
        self.decompressor.decompress(self.codec, &mut self.stored, &mut self.block, limit)?;
        // Only records of nulls take no bytes.
        if records > self.block.len().saturating_add(expansion) {
            let size = self.block.len();
            return Err(Error::corrupt(format!("it declares {records} records in {size} bytes")));
        }
        Ok(records)
    }

    /// Checks that the records filled their block. If not, its count is wrong and rows are lost.
    pub(crate) fn end_block(&self, unread: usize) -> Result<()> {
        match unread {
            0 => Ok(()),
            _ => Err(Error::corrupt(format!(
                "block {}: {unread} bytes follow its last record",
                self.blocks_read
            ))),
        }
    }
}

/// The stream around the blocks.
struct Source<R>(BufReader<R>);

impl<R: Read> Source<R> {
    fn varint<T>(&mut self, decode: impl FnOnce(&mut Cursor) -> Result<T>) -> Result<T> {
        let mut bytes = [0; 10];
        for byte in &mut bytes {
            *byte = self.0.by_ref().bytes().next().ok_or_else(cut_short)??;
            if *byte < 0x80 {
                break;
            }
        }
        decode(&mut Cursor(&bytes))
    }

    /// The buffer grows as bytes arrive, so a false size allocates nothing.
    fn fill(&mut self, buffer: &mut Vec<u8>, size: usize) -> Result<()> {
        buffer.clear();
        let read = self.0.by_ref().take(size as u64).read_to_end(buffer)?;
        if read < size { Err(cut_short()) } else { Ok(()) }
    }

    fn metadata(&mut self, limit: usize) -> Result<HashMap<Vec<u8>, Vec<u8>>> {
        let mut metadata = HashMap::new();
        let mut total = 0_usize;
        loop {
            let count = self.varint(|it| it.long())?;
            match count {
                0 => return Ok(metadata),
                ..0 => drop(self.varint(|it| it.length())?),
                _ => {}
            }
            for _ in 0..count.unsigned_abs() {
                let (mut key, mut value) = (Vec::new(), Vec::new());
                for part in [&mut key, &mut value] {
                    let size = self.varint(|it| it.length())?;
                    total = total.saturating_add(size).saturating_add(1);
                    if total > limit {
                        return Err(Error::limit_exceeded(format!("it has over {limit} bytes")));
                    }
                    self.fill(part, size)?;
                }
                metadata.insert(key, value);
            }
        }
    }
}

fn cut_short() -> Error {
    Error::corrupt("the file is cut short")
}
