//! The null type, whose stored values, if there are any, mean nothing.

use std::sync::Arc;

use arrow_array::{ArrayRef, NullArray};
use arrow_buffer::NullBuffer;
use bytes::Bytes;
use lakebed_core::Result;

use super::ValueDecoder;
use crate::format::Encoding;

#[derive(Default)]
pub(super) struct Nulls {
    count: usize,
}

impl ValueDecoder for Nulls {
    fn set_dictionary(&mut self, _: Bytes, _: usize) -> Result<()> {
        Ok(())
    }

    fn set_page(&mut self, _: Encoding, _: Bytes, _: usize) -> Result<usize> {
        Ok(0)
    }

    fn read(&mut self, count: usize) -> Result<()> {
        self.count += count;
        Ok(())
    }

    fn skip(&mut self, _: usize) -> Result<()> {
        Ok(())
    }

    fn finish(&mut self, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        let count = std::mem::take(&mut self.count);
        Ok(Arc::new(NullArray::new(nulls.map_or(count, |nulls| nulls.len()))))
    }
}
