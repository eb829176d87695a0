//! A table's columns at one point of its evolution.

use std::collections::HashSet;

use lakebed_core::{ColumnPath, Error, Result};
use serde::{Deserialize, Serialize};

use super::{Field, Type};

/// Higher ids belong to metadata columns.
const MAX_FIELD_ID: i32 = i32::MAX - 200;

/// One of a table's schemas.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename = "struct", rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Schema {
    /// Its number among the table's schemas.
    #[serde(default)]
    pub schema_id: i32,
    /// The fields that together identify a row.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub identifier_field_ids: Vec<i32>,
    /// The columns.
    pub fields: Vec<Field>,
}

impl Schema {
    /// Schema 0, with these columns.
    pub fn new(fields: Vec<Field>) -> Self {
        Self { fields, ..Self::default() }
    }

    /// Every field at any depth, each before its children.
    pub fn all_fields(&self) -> impl Iterator<Item = &Field> {
        let mut pending: Vec<_> = self.fields.iter().rev().collect();
        std::iter::from_fn(move || {
            let next = pending.pop()?;
            pending.extend(next.field_type.children().iter().rev());
            Some(next)
        })
    }

    /// The field with this id and the path to it, unless it lies in a list or a map.
    pub fn find(&self, id: i32) -> Option<(ColumnPath, &Field)> {
        fn search(fields: &[Field], id: i32) -> Option<Vec<&Field>> {
            fields.iter().find_map(|field| match &field.field_type {
                _ if field.id == id => Some(vec![field]),
                Type::Struct(inner) => Some([vec![field], search(inner, id)?].concat()),
                _ => None,
            })
        }
        let chain = search(&self.fields, id)?;
        Some((ColumnPath::new(chain.iter().map(|field| &field.name)), chain.last()?))
    }

    /// The field at `path`, by exact names.
    pub fn field(&self, path: &ColumnPath) -> Option<&Field> {
        path.parts().iter().try_fold(None, |parent: Option<&Field>, name| {
            let level = parent.map_or(&self.fields[..], |parent| parent.field_type.children());
            level.iter().find(|field| field.name == *name).map(Some)
        })?
    }

    pub(crate) fn highest_id(&self) -> i32 {
        self.all_fields().map(|field| field.id).max().unwrap_or(0)
    }

    /// Whether only the schemas' own ids differ.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        self.fields == other.fields && self.identifier_field_ids == other.identifier_field_ids
    }

    /// Checks that a table of this format version may have the schema.
    pub(crate) fn check(&self, format_version: u8) -> Result<()> {
        let mut ids = HashSet::new();
        check_names(&self.fields)?;
        for Field { id, name, field_type, .. } in self.all_fields() {
            if !ids.insert(id) || !(0..=MAX_FIELD_ID).contains(id) {
                let why = format!("column `{name}` has the id {id}, which is taken or reserved");
                return Err(Error::invalid_input(why));
            }
            if field_type.since() > format_version {
                return Err(Error::invalid_input(format!(
                    "column `{name}` is {field_type}, which needs the property format-version=3"
                )));
            }
            check_names(field_type.children())?;
        }
        match self.identifier_field_ids.iter().find(|id| !ids.contains(id)) {
            Some(id) => Err(Error::invalid_input(format!("there is no identifier field {id}"))),
            None => Ok(()),
        }
    }
}

fn check_names(siblings: &[Field]) -> Result<()> {
    let mut names = HashSet::new();
    match siblings.iter().find(|field| !names.insert(&field.name)) {
        Some(twin) => Err(Error::invalid_input(format!("two columns are named `{}`", twin.name))),
        None => Ok(()),
    }
}
