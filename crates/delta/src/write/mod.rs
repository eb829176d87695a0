//! The operations that change a table.

pub(crate) mod alter;
mod constraints;
pub(crate) mod create;
mod dialect;
mod draft;
pub(crate) mod options;
mod replace;
mod restore;
pub(crate) mod spec;
pub(crate) mod writer;
