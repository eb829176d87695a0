//! Avro's binary encoding, read from a borrowed slice.

use lakebed_core::{Error, Result};

use crate::Schema;

/// How many items an array's block may declare beyond the bytes left. Only nulls and the like
/// take no bytes, so only they can use this allowance.
const EMPTY_ITEMS: usize = 1 << 16;

/// The bytes that have not been read yet.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cursor<'a>(pub &'a [u8]);

/// The start of one block of an array or map.
pub(crate) struct Block {
    /// Zero ends the array or map.
    pub items: usize,
    /// The size of the items, if the writer gave it.
    pub bytes: Option<usize>,
}

#[cold]
fn truncated() -> Error {
    Error::corrupt("a value runs past the end of its block")
}

impl<'a> Cursor<'a> {
    #[inline]
    pub fn take(&mut self, size: usize) -> Result<&'a [u8]> {
        self.0.split_off(..size).ok_or_else(truncated)
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (head, rest) = self.0.split_first_chunk().ok_or_else(truncated)?;
        self.0 = rest;
        Ok(*head)
    }

    #[inline]
    pub fn boolean(&mut self) -> Result<bool> {
        match self.array()? {
            [0] => Ok(false),
            [1] => Ok(true),
            [byte] => Err(Error::corrupt(format!("{byte} is not a boolean"))),
        }
    }

    #[inline]
    pub fn long(&mut self) -> Result<i64> {
        let [first] = self.array()?;
        let zigzag = if first < 0x80 { u64::from(first) } else { self.rest_of_varint(first)? };
        Ok((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
    }

    fn rest_of_varint(&mut self, first: u8) -> Result<u64> {
        let mut value = u64::from(first & 0x7f);
        for shift in (7..64).step_by(7) {
            let [byte] = self.array()?;
            if shift == 63 && byte > 1 {
                break;
            }
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(Error::corrupt("an integer has more than 64 bits"))
    }

    #[inline]
    pub fn int(&mut self) -> Result<i32> {
        let long = self.long()?;
        i32::try_from(long).map_err(|_| Error::corrupt(format!("{long} does not fit an int")))
    }

    #[inline]
    pub fn length(&mut self) -> Result<usize> {
        let long = self.long()?;
        usize::try_from(long).map_err(|_| Error::corrupt(format!("{long} is not a length")))
    }

    #[inline]
    pub fn bytes(&mut self) -> Result<&'a [u8]> {
        let size = self.length()?;
        self.take(size)
    }

    #[inline]
    pub fn string(&mut self) -> Result<&'a str> {
        str::from_utf8(self.bytes()?).map_err(|_| Error::corrupt("a string is not UTF-8"))
    }

    /// Reads the index of a union's branch or an enum's symbol, and returns that one of `choices`.
    #[inline]
    pub fn choose<'b, T>(&mut self, choices: &'b [T]) -> Result<&'b T> {
        let index = self.long()?;
        usize::try_from(index).ok().and_then(|index| choices.get(index)).ok_or_else(|| {
            Error::corrupt(format!("a union or enum of {} has no index {index}", choices.len()))
        })
    }

    #[inline]
    pub fn block(&mut self) -> Result<Block> {
        let count = self.long()?;
        let bytes = if count < 0 { Some(self.length()?) } else { None };
        match usize::try_from(count.unsigned_abs()) {
            Ok(items) if items <= self.0.len() + EMPTY_ITEMS => Ok(Block { items, bytes }),
            _ => Err(Error::corrupt(format!("an array or map declares {count} items, too many"))),
        }
    }

    /// Passes over integers by counting their last bytes, eight bytes at a time.
    #[inline]
    pub fn skip_varints(&mut self, mut count: usize) -> Result<()> {
        while let Some((word, rest)) = self.0.split_first_chunk() {
            let mut ends = !u64::from_le_bytes(*word) & 0x8080_8080_8080_8080;
            let found = ((ends >> 7).wrapping_mul(0x0101_0101_0101_0101) >> 56) as usize;
            if found >= count {
                (1..count).for_each(|_| ends &= ends - 1);
                let size = if count == 0 { 0 } else { ends.trailing_zeros() as usize / 8 + 1 };
                return self.take(size).map(drop);
            }
            count -= found;
            self.0 = rest;
        }
        while count > 0 {
            count -= usize::from(self.array::<1>()?[0] < 0x80);
        }
        Ok(())
    }

    /// Passes over an array or map, given how to pass over a number of its items.
    #[inline]
    pub fn skip_blocks(
        &mut self,
        mut skip_items: impl FnMut(&mut Self, usize) -> Result<()>,
    ) -> Result<()> {
        loop {
            match self.block()? {
                Block { items: 0, .. } => return Ok(()),
                Block { bytes: Some(bytes), .. } => drop(self.take(bytes)?),
                Block { items, .. } => skip_items(self, items)?,
            }
        }
    }

    /// Passes over one value.
    pub fn skip(&mut self, schema: &Schema) -> Result<()> {
        match schema {
            Schema::Null => Ok(()),
            Schema::Boolean => self.boolean().map(drop),
            Schema::Int(_) => self.int().map(drop),
            Schema::Long(_) => self.long().map(drop),
            Schema::Float => self.take(4).map(drop),
            Schema::Double => self.take(8).map(drop),
            Schema::Bytes(_) | Schema::String(_) => self.bytes().map(drop),
            Schema::Fixed { size, .. } => self.take(*size).map(drop),
            Schema::Enum(it) => self.choose(&it.symbols).map(drop),
            Schema::Union(branches) => self.choose(branches).and_then(|it| self.skip(it)),
            Schema::Record(it) => it.fields.iter().try_for_each(|field| self.skip(&field.schema)),
            Schema::Array(item) => self.skip_blocks(|cursor, items| {
                let before = cursor.0.len();
                cursor.skip(item)?;
                let others = if cursor.0.len() == before { 0 } else { items - 1 };
                (0..others).try_for_each(|_| cursor.skip(item))
            }),
            Schema::Map(value) => self.skip_blocks(|cursor, items| {
                (0..items).try_for_each(|_| cursor.bytes().and_then(|_| cursor.skip(value)))
            }),
        }
    }
}
