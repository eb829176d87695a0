//! The structures of `parquet.thrift`, under its names, with the fields that we use.

mod footer;
mod page;
mod schema;

pub(crate) use footer::*;
pub(crate) use page::*;
pub(crate) use schema::*;

/// Opens and closes every file.
pub(crate) const MAGIC: &[u8; 4] = b"PAR1";

/// Takes the place of [`MAGIC`] when the footer is encrypted.
pub(crate) const ENCRYPTED_MAGIC: &[u8; 4] = b"PARE";
