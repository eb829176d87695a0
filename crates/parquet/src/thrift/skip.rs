//! Passes over values of the compact protocol, which is most of the work of opening a wide file.
//!
//! Each function returns the bytes after the value, so the position stays in registers.

use super::cursor::Kind;
use crate::encoding::varint;

/// Values may nest this deep. Those of `parquet.thrift` reach 8.
const MAX_DEPTH: u32 = 32;

/// `None` if the field's value is cut short, of an unknown type, or nested too deeply.
pub(super) fn value(bytes: &[u8], kind: Kind) -> Option<&[u8]> {
    field(bytes, kind, 0)
}

/// Tests in order of frequency predict better than a jump table.
#[inline(always)]
fn field(bytes: &[u8], kind: Kind, depth: u32) -> Option<&[u8]> {
    if (Kind::I16.0..=Kind::I64.0).contains(&kind.0) {
        integer(bytes)
    } else if kind == Kind::BINARY {
        let (length, rest) = count(bytes)?;
        rest.get(length..)
    } else if kind == Kind::STRUCT {
        fields(bytes, depth + 1)
    } else if kind == Kind::LIST {
        list(bytes, depth + 1)
    } else if kind == Kind::TRUE || kind == Kind::FALSE {
        Some(bytes)
    } else {
        rare(bytes, kind, depth + 1)
    }
}

/// Outside a field header, a boolean takes a byte of its own.
#[inline(always)]
fn element(bytes: &[u8], kind: Kind, depth: u32) -> Option<&[u8]> {
    if kind == Kind::TRUE || kind == Kind::FALSE {
        bytes.get(1..)
    } else {
        field(bytes, kind, depth)
    }
}

#[inline(always)]
fn integer(mut bytes: &[u8]) -> Option<&[u8]> {
    while *bytes.split_off_first()? >= 0x80 {}
    Some(bytes)
}

#[inline(always)]
fn count(bytes: &[u8]) -> Option<(usize, &[u8])> {
    let mut position = 0;
    let count = varint::read(bytes, &mut position)?;
    Some((count.try_into().ok()?, bytes.get(position..)?))
}

fn fields(mut bytes: &[u8], depth: u32) -> Option<&[u8]> {
    if depth > MAX_DEPTH {
        return None;
    }
    loop {
        let header = *bytes.split_off_first()?;
        if header == 0 {
            return Some(bytes);
        }
        if header >> 4 == 0 {
            bytes = integer(bytes)?;
        }
        bytes = field(bytes, Kind(header & 15), depth)?;
    }
}

/// Every element takes a byte at least, so a false count soon runs out of them.
fn list(mut bytes: &[u8], depth: u32) -> Option<&[u8]> {
    let header = *bytes.split_off_first().filter(|_| depth <= MAX_DEPTH)?;
    let mut length = usize::from(header >> 4);
    if length == 15 {
        (length, bytes) = count(bytes)?;
    }
    (0..length).try_fold(bytes, |bytes, _| element(bytes, Kind(header & 15), depth))
}

#[cold]
fn rare(bytes: &[u8], kind: Kind, depth: u32) -> Option<&[u8]> {
    match kind {
        Kind::BYTE => bytes.get(1..),
        Kind::DOUBLE => bytes.get(8..),
        Kind::UUID => bytes.get(16..),
        Kind::SET => list(bytes, depth),
        Kind::MAP if depth <= MAX_DEPTH => {
            let (length, mut bytes) = count(bytes)?;
            let kinds = if length > 0 { *bytes.split_off_first()? } else { 0 };
            (0..length).try_fold(bytes, |bytes, _| {
                element(element(bytes, Kind(kinds >> 4), depth)?, Kind(kinds & 15), depth)
            })
        }
        _ => None,
    }
}
