//! Makes views of PLAIN byte arrays where they lie, checking UTF-8 in bulk.

use lakebed_core::{Error, Result};

use crate::encoding::plain::LENGTH_BYTES;
use crate::encoding::{bitpack, too_few_values};

/// Values up to this long lie in the view itself.
pub(super) const INLINE: usize = 12;

/// By length: the bits of a view that come from the page. A long value gives its first four bytes.
static KEPT: [u128; INLINE + 2] = {
    let mut masks = [u64::MAX as u128; INLINE + 2];
    let mut length = 0;
    while length <= INLINE {
        masks[length] = u128::MAX >> (8 * (INLINE - length));
        length += 1;
    }
    masks
};

/// `head` is a value's length and the 12 bytes after it: just how PLAIN and inline views lay it out.
#[inline(always)]
pub(super) fn view(head: u128, buffer: usize, offset: usize) -> u128 {
    let length = head as u32 as usize;
    let place =
        std::hint::select_unpredictable(length > INLINE, buffer as u64 | (offset as u64) << 32, 0);
    head & KEPT[length.min(INLINE + 1)] | u128::from(place) << 64
}

// `parse` adds unchecked 32-bit lengths to a position, which must not wrap.
const _: () = assert!(usize::BITS == 64, "lakebed-parquet needs a 64-bit target");

/// Appends views of the `count` values from `position` in `data`, which is buffer number `buffer`.
/// Returns the position after them, and the longest length. After an error it has appended none.
pub(super) fn parse(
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
    views.reserve(count);
    let slots = &mut views.spare_capacity_mut()[..count];
    let head = |position| u128::from_le_bytes(bitpack::padded(data, position));
    let check = |range| {
        let bytes = data.get(range).ok_or_else(too_few_values)?;
        if utf8 { check_utf8(bytes) } else { Ok(()) }
    };
    let (mut filled, mut longest, mut checked) = (0, 0, position);

    // Each length says where the next is, and waiting for it is the main cost. Codes, hashes and
    // ids are all of one length, so while that holds nothing waits.
    let length = head(position) as u32 as usize;
    while filled < count && length < 0x80 {
        let Some(&bytes) = data.get(position..position + 16).and_then(<[u8]>::first_chunk) else {
            break;
        };
        let head = u128::from_le_bytes(bytes);
        if head as u32 as usize != length {
            break;
        }
        slots[filled].write(view(
            head >> 32 << 32 | length as u128,
            buffer,
            position + LENGTH_BYTES,
        ));
        (filled, longest, position) = (filled + 1, length, position + LENGTH_BYTES + length);
    }

    // Past the end, lengths read as zero, and the last check fails.
    for slot in &mut slots[filled..] {
        let head = head(position);
        let (start, length) = (position + LENGTH_BYTES, head as u32 as usize);
        // A length whose bytes are all ASCII parts its neighbours as a space would. So values are
        // checked together, lengths and all, up to a length that has another byte.
        if length & 0x8080_8080 != 0 {
            check(checked..position)?;
            checked = start;
        }
        slot.write(view(head, buffer, start));
        (longest, position) = (longest.max(length), start + length);
    }
    check(checked..position)?;
    // SAFETY: between them, the two loops wrote each of the `count` slots.
    unsafe { views.set_len(views.len() + count) };
    Ok((position, longest))
}

pub(super) fn check_utf8(bytes: &[u8]) -> Result<()> {
    simdutf8::basic::from_utf8(bytes)
        .map(drop)
        .map_err(|_| Error::corrupt("a string is not valid UTF-8"))
}
