//! Refusing shredded variants, whose `value` holds only what `typed_value` has left over.

use arrow_schema::{Field, FieldRef};
use lakebed_core::{Error, Result};

use super::{Nesting, Wanted, child_path, children, locate};

const EXTENSION: &str = "arrow.parquet.variant";

pub(super) fn is_unshredded(field: &Field) -> bool {
    field.extension_type_name() == Some(EXTENSION) && !has_typed_value(field)
}

fn has_typed_value(field: &Field) -> bool {
    children(field.data_type()).iter().any(|part| part.name() == "typed_value")
}

/// Fails if a variant that is wanted whole is stored shredded, at any depth.
pub(crate) fn refuse_shredded(wanted: &[Wanted], stored: &[FieldRef], by_id: bool) -> Result<()> {
    check_fields(wanted, stored, by_id, "")
}

fn check_fields(wanted: &[Wanted], stored: &[FieldRef], by_id: bool, parent: &str) -> Result<()> {
    if wanted.iter().all(|wanted| wanted.children.is_empty()) {
        return Ok(());
    }
    wanted.iter().zip(locate(wanted, stored, by_id)).try_for_each(|(wanted, found)| {
        let Some(at) = found else { return Ok(()) };
        check(wanted, &stored[at], by_id, &child_path(parent, wanted.name()), false)
    })
}

/// `is_entries` marks a map's struct of key and value, which pair by position.
fn check(wanted: &Wanted, stored: &Field, by_id: bool, path: &str, is_entries: bool) -> Result<()> {
    if wanted.is_unshredded_variant && has_typed_value(stored) {
        return Err(Error::unsupported(format!(
            "column `{path}` is stored as a shredded variant, which is not supported"
        )));
    }
    let inner = children(stored.data_type());
    match Nesting::shared(wanted.field.data_type(), stored.data_type()) {
        None => Ok(()),
        Some(Nesting::Struct) if !is_entries => check_fields(&wanted.children, inner, by_id, path),
        Some(nesting) => wanted.children.iter().zip(inner).try_for_each(|(wanted, stored)| {
            check(wanted, stored, by_id, path, nesting == Nesting::Map)
        }),
    }
}
