//! Avro schemas, with the field ids that Iceberg adds.

mod logical;
mod parse;

use std::sync::Arc;

use lakebed_core::{Limits, Result};
pub use logical::Logical;

/// An Avro type. References to named types are resolved, so a schema is a tree.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Schema {
    /// No value.
    Null,
    /// A boolean.
    Boolean,
    /// A 32-bit integer.
    Int(Option<Logical>),
    /// A 64-bit integer.
    Long(Option<Logical>),
    /// A 32-bit float.
    Float,
    /// A 64-bit float.
    Double,
    /// Any number of bytes.
    Bytes(Option<Logical>),
    /// UTF-8 text.
    String(Option<Logical>),
    /// A set number of bytes.
    Fixed {
        /// The type's full name.
        name: Arc<str>,
        /// How many bytes a value has.
        size: usize,
        /// What the bytes mean.
        logical: Option<Logical>,
    },
    /// One of a list of symbols.
    Enum(Arc<Enum>),
    /// A list of values.
    Array(Arc<Schema>),
    /// Values under string keys.
    Map(Arc<Schema>),
    /// A value of one of several types.
    Union(Arc<[Schema]>),
    /// Named fields.
    Record(Arc<RecordSchema>),
}

/// An enum type.
#[derive(Debug, PartialEq)]
#[non_exhaustive]
pub struct Enum {
    /// The type's full name.
    pub name: String,
    /// The symbols, in the order of their indexes.
    pub symbols: Vec<String>,
}

/// A record type.
#[derive(Debug, PartialEq)]
#[non_exhaustive]
pub struct RecordSchema {
    /// The type's full name.
    pub name: String,
    /// The fields, in the order that they are stored.
    pub fields: Vec<Field>,
}

/// A field of a record.
#[derive(Debug, PartialEq)]
#[non_exhaustive]
pub struct Field {
    /// The field's name.
    pub name: String,
    /// The field's `field-id` attribute.
    pub id: Option<i32>,
    /// The field's type.
    pub schema: Schema,
}

impl Schema {
    /// Parses a schema from its JSON, under the default [`Limits`].
    ///
    /// # Errors
    /// Fails if the JSON is not a schema, or if a record contains itself.
    pub fn parse(json: &str) -> Result<Self> {
        parse::parse(json, &Limits::default())
    }

    pub(crate) fn parse_within(json: &str, limits: &Limits) -> Result<Self> {
        parse::parse(json, limits)
    }

    /// The name of a named type, or else the word for the type. It tells a union's branches apart.
    pub fn name(&self) -> &str {
        match self {
            Self::Null => "null",
            Self::Boolean => "boolean",
            Self::Int(_) => "int",
            Self::Long(_) => "long",
            Self::Float => "float",
            Self::Double => "double",
            Self::Bytes(_) => "bytes",
            Self::String(_) => "string",
            Self::Array(_) => "array",
            Self::Map(_) => "map",
            Self::Union(_) => "union",
            Self::Fixed { name, .. } => name,
            Self::Enum(it) => &it.name,
            Self::Record(it) => &it.name,
        }
    }
}
