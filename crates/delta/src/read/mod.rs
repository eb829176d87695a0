//! From a predicate to scan tasks.

pub(crate) mod changes;
pub(crate) mod files;
pub(crate) mod plan;
pub(crate) mod prune;
pub(crate) mod replay;
