//! Builds string and binary view arrays that point into pages, checking UTF-8 in bulk.
//!
//! Arrow would check every view again, one by one. The types here make only valid views, so they
//! may skip that.

use std::sync::Arc;

use arrow_array::{ArrayRef, BinaryViewArray, StringViewArray};
use arrow_buffer::{Buffer, NullBuffer};
use bytes::Bytes;
use lakebed_core::{Error, Result};

use crate::encoding::plain::LENGTH_BYTES;
use crate::encoding::{bitpack, too_few_values};
use crate::read::spread;

/// Values up to this long lie in the view itself.
const INLINE: usize = 12;

/// By length: the bits of a view that an inline value and its length fill.
static INLINE_MASKS: [u128; INLINE + 1] = {
    let mut masks = [0; INLINE + 1];
    let mut length = 0;
    while length <= INLINE {
        masks[length] = u128::MAX >> (8 * (INLINE - length));
        length += 1;
    }
    masks
};

/// A decoded dictionary page. Its views point into buffer 0.
#[derive(Clone)]
pub(crate) struct ViewDictionary {
    views: Arc<[u128]>,
    page: Bytes,
    utf8: bool,
    longest: usize,
}

impl ViewDictionary {
    pub fn new(page: Bytes, count: usize, utf8: bool) -> Result<Self> {
        let mut views = Vec::new();
        let (_, longest) = parse_plain(&page, 0, count, 0, utf8, &mut views)?;
        Ok(Self { views: views.into(), page, utf8, longest })
    }

    pub fn longest(&self) -> usize {
        self.longest
    }

    pub fn to_array(&self) -> ArrayRef {
        let mut builder = ViewBuilder::new(self.utf8);
        builder.use_dictionary(self);
        builder.views = self.views.to_vec();
        builder.finish(None)
    }
}

pub(crate) struct ViewBuilder {
    utf8: bool,
    views: Vec<u128>,
    /// What the views point into. The first is the dictionary's page, or empty.
    buffers: Vec<Bytes>,
    /// Where the last buffer starts in the page that it is a slice of, while that page is read.
    page_offset: Option<usize>,
    /// Copied values, which become the next buffer.
    copies: Vec<u8>,
    longest: usize,
}

impl ViewBuilder {
    pub fn new(utf8: bool) -> Self {
        let (views, buffers) = (Vec::new(), vec![Bytes::new()]);
        Self { utf8, views, buffers, page_offset: None, copies: Vec::new(), longest: 0 }
    }

    pub fn is_empty(&self) -> bool {
        self.views.is_empty()
    }

    pub fn reserve(&mut self, count: usize) {
        self.views.reserve(count);
    }

    /// No value so far is longer.
    pub fn longest(&self) -> usize {
        self.longest
    }

    /// The bytes of data pages and copies that the array will keep alive.
    pub fn held_bytes(&self) -> usize {
        self.copies.len() + self.buffers[1..].iter().map(Bytes::len).sum::<usize>()
    }

    /// Appends `count` PLAIN values from `position` in `page`, and returns the position after them.
    pub fn push_plain(&mut self, page: &Bytes, position: usize, count: usize) -> Result<usize> {
        self.close_copies();
        // Reads of one page share one buffer, which covers only the part that they touch.
        let continued = self.page_offset.filter(|&offset| {
            let last = self.buffers.last().map(|last| (last.as_ptr(), offset + last.len()));
            last.is_some_and(|(start, end)| end <= position && start == page[offset..].as_ptr())
        });
        let offset = continued.unwrap_or(position);
        let (index, before) =
            (self.buffers.len() - usize::from(continued.is_some()), self.views.len());
        let (end, longest) = parse_plain(
            &page[offset..],
            position - offset,
            count,
            index,
            self.utf8,
            &mut self.views,
        )
        .inspect_err(|_| self.views.truncate(before))?;
        self.buffers.truncate(index);
        self.buffers.push(page.slice(offset..offset + end));
        self.page_offset = Some(offset);
        self.longest = self.longest.max(longest);
        Ok(offset + end)
    }

    /// Appends a copy of `value`.
    #[inline]
    pub fn push_copy(&mut self, value: &[u8]) -> Result<()> {
        if self.utf8 && !value.is_ascii() {
            check_utf8(value)?;
        }
        if self.copies.len() + value.len() > i32::MAX as usize {
            self.close_copies();
        }
        let length = u32::try_from(value.len()).map_err(Error::limit_exceeded)?;
        let head = u128::from_le_bytes(bitpack::padded(value, 0)) << 32 | u128::from(length);
        self.views.push(view(head, self.buffers.len(), self.copies.len()));
        if value.len() > INLINE {
            self.copies.extend_from_slice(value);
        }
        self.longest = self.longest.max(value.len());
        Ok(())
    }

    /// Appends the entry for each index, or returns `None` if one is out of range.
    #[inline]
    pub fn push_indices(&mut self, dictionary: &ViewDictionary, indices: &[u32]) -> Option<()> {
        self.use_dictionary(dictionary);
        super::gather(&dictionary.views, indices, &mut self.views)
    }

    /// Appends one entry `count` times, or returns `None` if its index is out of range.
    pub fn push_repeat(
        &mut self,
        dictionary: &ViewDictionary,
        index: u32,
        count: usize,
    ) -> Option<()> {
        self.use_dictionary(dictionary);
        self.views.resize(self.views.len() + count, *dictionary.views.get(index as usize)?);
        Some(())
    }

    #[inline]
    fn use_dictionary(&mut self, dictionary: &ViewDictionary) {
        assert_eq!(self.utf8, dictionary.utf8, "a column's dictionary is of its own type");
        self.longest = self.longest.max(dictionary.longest);
        if dictionary.longest > INLINE
            && !std::ptr::eq::<[u8]>(&*self.buffers[0], &*dictionary.page)
        {
            assert!(self.buffers[0].is_empty(), "a column chunk has one dictionary");
            self.buffers[0] = dictionary.page.clone();
        }
    }

    fn close_copies(&mut self) {
        if !self.copies.is_empty() {
            self.buffers.push(std::mem::take(&mut self.copies).into());
            self.page_offset = None;
        }
    }

    /// Makes the array, with the values so far in the slots that `nulls` calls valid.
    pub fn finish(&mut self, nulls: Option<NullBuffer>) -> ArrayRef {
        self.close_copies();
        let Self { utf8, mut views, mut buffers, longest, .. } =
            std::mem::replace(self, Self::new(self.utf8));
        if let Some(nulls) = &nulls {
            spread(&mut views, 1, nulls);
            assert_eq!(views.len(), nulls.len());
        }
        if longest <= INLINE {
            buffers.clear();
        }
        let (views, buffers) = (views.into(), buffers.into_iter().map(Buffer::from).collect());
        // SAFETY: each view is zero, or was made by `view` from a value that lies within the buffer
        // that it names. If `utf8` is set, that value passed the check.
        unsafe {
            if utf8 {
                Arc::new(StringViewArray::new_unchecked(views, buffers, nulls))
            } else {
                Arc::new(BinaryViewArray::new_unchecked(views, buffers, nulls))
            }
        }
    }
}

/// `head` is a value's length and the 12 bytes after it: just how PLAIN and inline views lay it out.
#[inline(always)]
fn view(head: u128, buffer: usize, offset: usize) -> u128 {
    let length = head as u32 as usize;
    let pointer = u128::from(head as u64) | (buffer as u128) << 64 | (offset as u128) << 96;
    std::hint::select_unpredictable(
        length <= INLINE,
        head & INLINE_MASKS[length.min(INLINE)],
        pointer,
    )
}

/// Appends views of the `count` values from `position` in `data`, which is buffer number `buffer`.
/// Returns the position after them, and the longest length.
fn parse_plain(
    data: &[u8],
    mut position: usize,
    count: usize,
    buffer: usize,
    utf8: bool,
    views: &mut Vec<u128>,
) -> Result<(usize, usize)> {
    if count > data.len().saturating_sub(position) / LENGTH_BYTES || data.len() > u32::MAX as usize
    {
        return Err(too_few_values());
    }
    let (first, mut longest) = (position, 0);
    // Past the end, lengths read as zero. So the loop needs no exit, and one check follows it.
    views.extend((0..count).map(|_| {
        let head = u128::from_le_bytes(bitpack::padded(data, position));
        let (start, length) = (position + LENGTH_BYTES, head as u32 as usize);
        position = start + length;
        longest = longest.max(length);
        view(head, buffer, start)
    }));
    let values = data.get(first..position).ok_or_else(too_few_values)?;
    if utf8 {
        check_plain_utf8(values, longest, &views[views.len() - count..])?;
    }
    Ok((position, longest))
}

/// A length whose bytes are all ASCII parts its neighbours as a space would, so values are checked
/// together, lengths and all, up to a length that has another byte.
fn check_plain_utf8(values: &[u8], longest: usize, views: &[u128]) -> Result<()> {
    let (mut checked, mut position) = (0, 0);
    for length in views.iter().map(|&view| view as u32).take_while(|_| longest >= 0x80) {
        if length & 0x8080_8080 != 0 {
            check_utf8(&values[checked..position])?;
            checked = position + LENGTH_BYTES;
        }
        position += LENGTH_BYTES + length as usize;
    }
    check_utf8(&values[checked..])
}

fn check_utf8(bytes: &[u8]) -> Result<()> {
    simdutf8::basic::from_utf8(bytes)
        .map(drop)
        .map_err(|_| Error::corrupt("a string is not valid UTF-8"))
}

#[cfg(test)]
mod tests {
    use arrow_array::Array;
    use arrow_array::cast::AsArray;
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::encoding::plain::push_byte_array;

    /// Text of lengths around the limits, now and then cut in the middle of a character.
    fn value() -> impl Strategy<Value = Vec<u8>> {
        ("[aé€]{0,7}|[aé]{80,140}", 0..30usize).prop_map(|(text, cut)| {
            text.as_bytes()[..text.len().saturating_sub(usize::from(cut == 0))].to_vec()
        })
    }

    proptest! {
        #[test]
        fn agrees_with_its_twin(values in vec(value(), 1..20), split in 0..20usize) {
            let mut page = Vec::new();
            values.iter().for_each(|value| push_byte_array(value, &mut page));
            let (page, split) = (Bytes::from(page), split.min(values.len()));
            let mut builder = ViewBuilder::new(true);
            let built = (|| {
                let dictionary = ViewDictionary::new(page.clone(), values.len(), true)?;
                builder.push_indices(&dictionary, &Vec::from_iter(0..values.len() as u32));
                let position = builder.push_plain(&page, 0, split)?;
                builder.push_plain(&page, position, values.len() - split)?;
                values.iter().try_for_each(|value| builder.push_copy(value))?;
                builder.push_plain(&page, 0, values.len())
            })();
            let twin: Result<Vec<_>, _> = values.iter().map(|it| std::str::from_utf8(it)).collect();
            prop_assert_eq!(built.is_ok(), twin.is_ok());
            if let Ok(twin) = twin {
                let array = builder.finish(None);
                array.to_data().validate_full().unwrap();
                prop_assert_eq!(array.as_string_view(), &StringViewArray::from(twin.repeat(4)));
            }
        }
    }

    #[test]
    fn a_length_cannot_finish_a_character() {
        // 0xC3 then the length 0xA9 would read as "é".
        let mut page = Vec::new();
        push_byte_array(&[0xC3], &mut page);
        push_byte_array(&[b'a'; 0xA9], &mut page);
        assert!(ViewDictionary::new(page.into(), 2, true).is_err());
    }
}
