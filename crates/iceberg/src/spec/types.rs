//! Types and fields.

use std::fmt;
use std::str::FromStr;

use lakebed_core::{Error, Result};
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Value, json};

/// A column, a field of a struct, a list's `element`, or a map's `key` or `value`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Field {
    /// What identifies the field in data files, whatever it is named. It is never used again.
    pub id: i32,
    /// The name.
    pub name: String,
    /// Whether null is ruled out.
    pub required: bool,
    /// The type.
    #[serde(rename = "type")]
    pub field_type: Type,
    /// The description.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub doc: Option<String>,
    /// The value in rows that were written before the field was added.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub initial_default: Option<Value>,
    /// The value in new rows that lack the field.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub write_default: Option<Value>,
}

impl Field {
    /// A field with no description and no defaults.
    pub fn new(id: i32, name: impl Into<String>, field_type: Type, required: bool) -> Self {
        let name = name.into();
        Self {
            id,
            name,
            required,
            field_type,
            doc: None,
            initial_default: None,
            write_default: None,
        }
    }
}

/// An Iceberg type. It displays as its name in the specification.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the variants are the specification's names")]
pub enum Type {
    Unknown,
    Boolean,
    Int,
    Long,
    Float,
    Double,
    /// With its precision and scale.
    Decimal(u8, i8),
    Date,
    Time,
    Timestamp,
    Timestamptz,
    TimestampNs,
    TimestamptzNs,
    String,
    Uuid,
    Fixed(i32),
    Binary,
    Variant,
    /// With what stands between its parentheses, if anything.
    Geometry(String),
    /// With what stands between its parentheses, if anything.
    Geography(String),
    Struct(Vec<Field>),
    List(Box<[Field; 1]>),
    Map(Box<[Field; 2]>),
}

const NAMED: [(&str, Type); 16] = [
    ("unknown", Type::Unknown),
    ("boolean", Type::Boolean),
    ("int", Type::Int),
    ("long", Type::Long),
    ("float", Type::Float),
    ("double", Type::Double),
    ("date", Type::Date),
    ("time", Type::Time),
    ("timestamp", Type::Timestamp),
    ("timestamptz", Type::Timestamptz),
    ("timestamp_ns", Type::TimestampNs),
    ("timestamptz_ns", Type::TimestamptzNs),
    ("string", Type::String),
    ("uuid", Type::Uuid),
    ("binary", Type::Binary),
    ("variant", Type::Variant),
];

impl Type {
    /// The longest `fixed`. Each null of the type takes this much memory too.
    pub(crate) const MAX_FIXED: i32 = 1 << 16;

    /// A struct's fields, a list's element, or a map's key and value.
    pub fn children(&self) -> &[Field] {
        match self {
            Self::Struct(fields) => fields,
            Self::List(element) => &**element,
            Self::Map(entry) => &**entry,
            _ => &[],
        }
    }

    pub(crate) fn children_mut(&mut self) -> &mut [Field] {
        match self {
            Self::Struct(fields) => fields,
            Self::List(element) => &mut **element,
            Self::Map(entry) => &mut **entry,
            _ => &mut [],
        }
    }

    /// The format version that introduced this type, whatever it holds.
    pub(crate) fn since(&self) -> u8 {
        use Type::*;
        match self {
            Unknown | TimestampNs | TimestamptzNs | Variant | Geometry(_) | Geography(_) => 3,
            _ => 1,
        }
    }

    /// Whether a column of this type may become one of `wider` with its files left as they are.
    pub(crate) fn promotes_to(&self, wider: &Self, format_version: u8) -> bool {
        use Type::*;
        match (self, wider) {
            (Int, Long) | (Float, Double) | (Unknown, _) => true,
            (Decimal(precision, scale), Decimal(more, same)) => more > precision && scale == same,
            (Date, Timestamp | TimestampNs) => format_version >= 3,
            _ => false,
        }
    }
}

impl FromStr for Type {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (name, arguments) = text.split_once(['(', '[']).unwrap_or((text, ""));
        let arguments = arguments.trim_end().strip_suffix([')', ']']).unwrap_or(arguments).trim();
        let decimal = || {
            let (precision, scale) = arguments.split_once(',')?;
            let (precision, scale) = (precision.trim().parse().ok()?, scale.trim().parse().ok()?);
            let is_valid = (1..=38).contains(&precision) && scale <= precision as i8;
            is_valid.then_some(Self::Decimal(precision, scale))
        };
        let parsed = match name.trim().to_ascii_lowercase().as_str() {
            "decimal" => decimal(),
            "fixed" => arguments
                .parse()
                .ok()
                .filter(|len| (1..=Self::MAX_FIXED).contains(len))
                .map(Self::Fixed),
            "geometry" => Some(Self::Geometry(arguments.into())),
            "geography" => Some(Self::Geography(arguments.into())),
            name => NAMED.into_iter().find(|(known, _)| *known == name).map(|(_, found)| found),
        };
        parsed.ok_or_else(|| Error::unsupported(format!("unknown type `{text:.60}`")))
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Decimal(precision, scale) => write!(f, "decimal({precision}, {scale})"),
            Self::Fixed(len) => write!(f, "fixed[{len}]"),
            Self::Geometry(crs) if crs.is_empty() => f.write_str("geometry"),
            Self::Geography(crs) if crs.is_empty() => f.write_str("geography"),
            Self::Geometry(crs) => write!(f, "geometry({crs})"),
            Self::Geography(crs) => write!(f, "geography({crs})"),
            Self::Struct(_) => f.write_str("struct"),
            Self::List(_) => f.write_str("list"),
            Self::Map(_) => f.write_str("map"),
            other => {
                f.write_str(NAMED.iter().find(|(_, it)| it == other).map_or("", |(name, _)| name))
            }
        }
    }
}

impl Serialize for Type {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let nested = match (self, self.children()) {
            (Self::Struct(_), fields) => json!({ "type": "struct", "fields": fields }),
            (_, [element]) => json!({
                "type": "list",
                "element-id": element.id,
                "element": element.field_type,
                "element-required": element.required,
            }),
            (_, [key, value]) => json!({
                "type": "map",
                "key-id": key.id,
                "key": key.field_type,
                "value-id": value.id,
                "value": value.field_type,
                "value-required": value.required,
            }),
            _ => return to.collect_str(self),
        };
        nested.serialize(to)
    }
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase", rename_all_fields = "kebab-case")]
enum Nested {
    Struct { fields: Vec<Field> },
    List { element_id: i32, element: Type, element_required: bool },
    Map { key_id: i32, key: Type, value_id: i32, value: Type, value_required: bool },
}

struct TypeVisitor;

impl<'de> Visitor<'de> for TypeVisitor {
    type Value = Type;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an Iceberg type")
    }

    fn visit_str<E: de::Error>(self, name: &str) -> Result<Type, E> {
        name.parse().map_err(E::custom)
    }

    fn visit_map<A: MapAccess<'de>>(self, object: A) -> Result<Type, A::Error> {
        Ok(match Nested::deserialize(MapAccessDeserializer::new(object))? {
            Nested::Struct { fields } => Type::Struct(fields),
            Nested::List { element_id, element, element_required } => {
                Type::List(Box::new([Field::new(element_id, "element", element, element_required)]))
            }
            Nested::Map { key_id, key, value_id, value, value_required } => Type::Map(Box::new([
                Field::new(key_id, "key", key, true),
                Field::new(value_id, "value", value, value_required),
            ])),
        })
    }
}

impl<'de> Deserialize<'de> for Type {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(TypeVisitor)
    }
}
