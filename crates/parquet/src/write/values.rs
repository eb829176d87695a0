//! The values of a column that are not null, in its physical type.

use std::ops::Range;

use arrow_array::BinaryViewArray;
use arrow_buffer::ScalarBuffer;

use crate::encoding::plain::{self, LENGTH_BYTES};

/// The longest value that lies in its view.
pub(super) const INLINE: usize = 12;

/// Floats are held as their bits.
pub(super) enum Values {
    /// A byte for each, which is how pages hold them until they are encoded.
    Booleans(Vec<u8>),
    Four(ScalarBuffer<i32>),
    Eight(ScalarBuffer<i64>),
    /// Byte arrays, of fixed length or not: some of the views of an array.
    Views(ScalarBuffer<u128>, BinaryViewArray),
}

impl Values {
    pub fn len(&self) -> usize {
        match self {
            Self::Booleans(flags) => flags.len(),
            Self::Four(values) => values.len(),
            Self::Eight(values) => values.len(),
            Self::Views(views, _) => views.len(),
        }
    }

    /// The size of `range` as PLAIN. `width` is the column's.
    pub fn plain_bytes(&self, range: Range<usize>, width: Option<usize>) -> usize {
        match self {
            Self::Views(views, _) if width.is_none() => {
                views[range].iter().map(|&view| LENGTH_BYTES + view as u32 as usize).sum()
            }
            _ => range.len() * width.unwrap_or(0),
        }
    }

    /// The values that `bytes` holds as PLAIN, in the physical type of these.
    pub fn like(&self, bytes: &[u8], width: Option<usize>) -> Self {
        match self {
            Self::Booleans(_) => Self::Booleans(bytes.to_vec()),
            Self::Four(_) => Self::Four(bytemuck::pod_collect_to_vec(bytes).into()),
            Self::Eight(_) => Self::Eight(bytemuck::pod_collect_to_vec(bytes).into()),
            Self::Views(..) => {
                let array = BinaryViewArray::from_iter_values(plain::values(bytes, width));
                Self::Views(array.views().clone(), array)
            }
        }
    }

    pub fn append_plain(&self, range: Range<usize>, width: Option<usize>, out: &mut Vec<u8>) {
        match self {
            Self::Booleans(flags) => out.extend_from_slice(&flags[range]),
            Self::Four(values) => out.extend_from_slice(bytemuck::cast_slice(&values[range])),
            Self::Eight(values) => out.extend_from_slice(bytemuck::cast_slice(&values[range])),
            Self::Views(views, array) if width.is_some() => {
                views[range].iter().for_each(|view| out.extend_from_slice(bytes_of(view, array)));
            }
            Self::Views(views, array) => {
                let (start, bytes) = (out.len(), self.plain_bytes(range.clone(), width));
                out.resize(start + bytes + size_of::<u128>(), 0);
                append_views(&views[range], array, &mut out[start..]);
                out.truncate(start + bytes);
            }
        }
    }
}

/// Copies are of a fixed size where they can be. What overshoots is overwritten by the next value,
/// so `out` has 16 bytes to spare.
fn append_views(views: &[u128], array: &BinaryViewArray, out: &mut [u8]) {
    let (buffers, mut position) = (array.data_buffers(), 0);
    for &view in views {
        // A short view is laid out just as PLAIN is.
        out[position..position + 16].copy_from_slice(&view.to_le_bytes());
        let (start, length) = (position + LENGTH_BYTES, view as u32 as usize);
        if length > INLINE {
            let from = &buffers[(view >> 64) as u32 as usize][(view >> 96) as usize..];
            match (from.first_chunk::<48>(), out[start..].first_chunk_mut()) {
                (Some(from), Some(to)) if length <= 48 => *to = *from,
                _ => out[start..start + length].copy_from_slice(&from[..length]),
            }
        }
        position = start + length;
    }
}

/// The value that `view`, one of `array`'s, stands for.
#[inline(always)]
pub(super) fn bytes_of<'a>(view: &'a u128, array: &'a BinaryViewArray) -> &'a [u8] {
    let length = *view as u32 as usize;
    if length <= INLINE {
        &bytemuck::bytes_of(view)[LENGTH_BYTES..LENGTH_BYTES + length]
    } else {
        &array.data_buffers()[(view >> 64) as u32 as usize][(view >> 96) as usize..][..length]
    }
}
