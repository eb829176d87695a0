//! Lays a file out: row groups, each followed by its bloom filters, then the page index and footer.

use std::io::Write;

use lakebed_core::{Error, Result};

use super::chunk::EncodedChunk;
use super::sink::Sink;
use crate::format::{
    ColumnChunk, FileMetaData, MAGIC, OffsetIndex, PageLocation, RowGroup, SortingColumn,
};
use crate::thrift::Wire;

pub(super) struct FileLayout<W> {
    pub sink: Sink<W>,
    footer: FileMetaData<ColumnChunk>,
    sorting_columns: Vec<SortingColumn>,
    /// Of each chunk. They are written together, so that a reader gets them with one request.
    column_indexes: Vec<Option<Vec<u8>>>,
    offset_indexes: Vec<Vec<u8>>,
}

impl<W: Write> FileLayout<W> {
    /// `footer` has all but the row groups.
    pub fn start(
        sink: W,
        footer: FileMetaData<ColumnChunk>,
        sorting_columns: Vec<SortingColumn>,
    ) -> Result<Self> {
        let mut sink = Sink::new(sink);
        sink.put(MAGIC.into());
        sink.write_down_to(0)?;
        Ok(Self {
            sink,
            footer,
            sorting_columns,
            column_indexes: Vec::new(),
            offset_indexes: Vec::new(),
        })
    }

    pub fn rows(&self) -> u64 {
        self.footer.num_rows
    }

    /// Leaves its bytes waiting in the sink.
    pub fn add_row_group(&mut self, chunks: Vec<EncodedChunk>, rows: usize) -> Result<()> {
        let start = self.sink.position;
        let mut written = Vec::with_capacity(chunks.len());
        for EncodedChunk { dictionary, pages, bloom_filter, column_index, mut meta } in chunks {
            if let Some(page) = dictionary {
                meta.dictionary_page_offset = Some(self.sink.put(page.bytes) as i64);
            }
            meta.data_page_offset = self.sink.position;
            let (mut page_locations, mut first_row_index) = (Vec::new(), 0);
            for page in pages {
                let (compressed_page_size, offset) =
                    (page.bytes.len() as u32, self.sink.put(page.bytes));
                page_locations.push(PageLocation { offset, compressed_page_size, first_row_index });
                first_row_index += page.counts.rows as u64;
            }
            self.column_indexes.push(column_index);
            self.offset_indexes.push(OffsetIndex { page_locations }.to_bytes()?);
            written.push((meta, bloom_filter));
        }
        let mut row_group = RowGroup {
            columns: Vec::with_capacity(written.len()),
            total_byte_size: written.iter().map(|it| it.0.total_uncompressed_size).sum(),
            num_rows: rows as u64,
            sorting_columns: Some(self.sorting_columns.clone()).filter(|it| !it.is_empty()),
            file_offset: Some(start as i64),
            total_compressed_size: Some((self.sink.position - start) as i64),
        };
        for (mut meta, bloom_filter) in written {
            if let Some(filter) = bloom_filter {
                meta.bloom_filter_length = Some(filter.len() as i32);
                meta.bloom_filter_offset = Some(self.sink.put(filter) as i64);
            }
            row_group.columns.push(ColumnChunk {
                file_offset: Some(0),
                meta_data: Some(meta),
                ..ColumnChunk::default()
            });
        }
        self.footer.num_rows += rows as u64;
        self.footer.row_groups.push(row_group);
        Ok(())
    }

    /// Returns the sink, flushed, and the footer's bytes, of which there may be `footer_limit`.
    pub fn finish(mut self, footer_limit: usize) -> Result<(Sink<W>, Vec<u8>)> {
        let mut chunks: Vec<_> =
            self.footer.row_groups.iter_mut().flat_map(|it| &mut it.columns).collect();
        for (chunk, index) in chunks.iter_mut().zip(self.column_indexes) {
            chunk.column_index_length = index.as_ref().map(|index| index.len() as u32);
            chunk.column_index_offset = index.map(|index| self.sink.put(index));
        }
        for (chunk, index) in chunks.into_iter().zip(self.offset_indexes) {
            chunk.offset_index_length = Some(index.len() as u32);
            chunk.offset_index_offset = Some(self.sink.put(index));
        }
        let (footer, limit) = (self.footer.to_bytes()?, footer_limit.min(i32::MAX as usize));
        if footer.len() > limit {
            return Err(Error::limit_exceeded(format!(
                "the footer needs {} bytes, above the limit of {limit}: write fewer, larger row groups",
                footer.len()
            )));
        }
        self.sink.put([&footer[..], &(footer.len() as u32).to_le_bytes(), MAGIC].concat());
        self.sink.write_down_to(0)?;
        self.sink.inner.flush()?;
        Ok((self.sink, footer))
    }
}
