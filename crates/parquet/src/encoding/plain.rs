//! PLAIN: values end to end, with a four-byte length before each byte array.

/// The bytes of the length before a byte array.
pub(crate) const LENGTH_BYTES: usize = 4;

/// Splits the byte array at the start of `bytes` from what follows it.
#[inline]
pub(crate) fn split_byte_array(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (length, rest) = bytes.split_first_chunk()?;
    rest.split_at_checked(u32::from_le_bytes(*length) as usize)
}

/// The values in `bytes`, which are of one `width` or else byte arrays.
pub(crate) fn values(mut bytes: &[u8], width: Option<usize>) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let value;
        (value, bytes) = match width {
            Some(width) => bytes.split_at_checked(width)?,
            None => split_byte_array(bytes)?,
        };
        Some(value)
    })
}

pub(crate) fn push_byte_array(value: &[u8], out: &mut Vec<u8>) {
    out.extend_from_slice(&(value.len() as u32).to_le_bytes());
    out.extend_from_slice(value);
}
