//! Booleans, which both formats keep as bits.

use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray};
use arrow_buffer::{BooleanBufferBuilder, NullBuffer};
use bytes::Bytes;
use lakebed_core::{Error, Result};

use super::{ValueDecoder, wrong_encoding};
use crate::encoding::hybrid::{Bits, split_prefixed};
use crate::format::{Encoding, Type};

pub(super) struct Booleans {
    page: Bits,
    values: BooleanBufferBuilder,
}

impl Default for Booleans {
    fn default() -> Self {
        Self { page: Bits::plain(Bytes::new()), values: BooleanBufferBuilder::new(0) }
    }
}

impl ValueDecoder for Booleans {
    fn set_dictionary(&mut self, _: Bytes, _: usize) -> Result<()> {
        Err(Error::unsupported("a dictionary of booleans is not supported"))
    }

    fn set_page(&mut self, encoding: Encoding, mut data: Bytes, _: usize) -> Result<usize> {
        self.page = match encoding {
            Encoding::PLAIN => Bits::plain(data),
            Encoding::RLE if data.is_empty() => Bits::new(data),
            Encoding::RLE => Bits::new(split_prefixed(&mut data)?),
            other => return Err(wrong_encoding(other, Type::BOOLEAN)),
        };
        Ok(0)
    }

    fn read(&mut self, count: usize) -> Result<()> {
        self.page.read(count, Some(&mut self.values)).map(drop)
    }

    fn skip(&mut self, count: usize) -> Result<()> {
        self.page.read(count, None).map(drop)
    }

    fn finish(&mut self, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        let mut values = self.values.finish();
        if let Some(nulls) = &nulls {
            let mut slots = BooleanBufferBuilder::new(nulls.len());
            slots.append_n(nulls.len(), false);
            nulls.valid_indices().zip(&values).for_each(|(slot, value)| slots.set_bit(slot, value));
            values = slots.finish();
        }
        Ok(Arc::new(BooleanArray::new(values, nulls)))
    }
}
