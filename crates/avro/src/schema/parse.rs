//! Schemas from their JSON.

use std::collections::HashMap;
use std::sync::Arc;

use lakebed_core::{Context, Error, Limits, Result};
use serde_json::{Map, Value as Json};

use super::logical::annotate;
use super::{Enum, Field, RecordSchema, Schema};

type Attributes = Map<String, Json>;

pub(super) fn parse(json: &str, limits: &Limits) -> Result<Schema> {
    let json: Json = serde_json::from_str(json).map_err(Error::corrupt)?;
    Ok(Parser { named: HashMap::new(), limits }.schema(&json, "")?.0)
}

/// The size of a type with its references written out. A few lines that name one type twice at
/// every level stand for a tree of any size, so the limits apply to this and not to the text.
#[derive(Clone, Copy, Default)]
struct Extent {
    types: usize,
    depth: usize,
}

impl Extent {
    const LEAF: Self = Self { types: 1, depth: 0 };

    fn beside(self, other: Self) -> Self {
        Self { types: self.types.saturating_add(other.types), depth: self.depth.max(other.depth) }
    }

    fn nested(self) -> Self {
        Self { types: self.types.saturating_add(1), depth: self.depth + 1 }
    }
}

struct Parser<'a> {
    /// Types by full name. A record is `None` while its fields are being parsed.
    named: HashMap<String, Option<(Schema, Extent)>>,
    limits: &'a Limits,
}

impl Parser<'_> {
    fn schema(&mut self, json: &Json, namespace: &str) -> Result<(Schema, Extent)> {
        let (schema, extent) = match json {
            Json::String(name) => self.reference(name, namespace)?,
            Json::Array(branches) => self.union(branches, namespace)?,
            Json::Object(attributes) => self.declaration(attributes, namespace)?,
            _ => return Err(Error::corrupt(format!("{json} is not a type"))),
        };
        let Limits { nesting_depth, columns, .. } = *self.limits;
        if extent.depth > nesting_depth {
            return Err(Error::limit_exceeded(format!("types nest over {nesting_depth} deep")));
        }
        if extent.types > columns {
            return Err(Error::limit_exceeded(format!("there are over {columns} fields")));
        }
        Ok((schema, extent))
    }

    fn reference(&self, name: &str, namespace: &str) -> Result<(Schema, Extent)> {
        let primitive = match name {
            "null" => Schema::Null,
            "boolean" => Schema::Boolean,
            "int" => Schema::Int(None),
            "long" => Schema::Long(None),
            "float" => Schema::Float,
            "double" => Schema::Double,
            "bytes" => Schema::Bytes(None),
            "string" => Schema::String(None),
            _ => {
                let found = self.named.get(&full_name(name, namespace)).or(self.named.get(name));
                let found = found.ok_or_else(|| Error::corrupt(format!("unknown type {name}")))?;
                return found.clone().ok_or_else(|| {
                    Error::unsupported(format!("{name} contains itself, as no column's type can"))
                });
            }
        };
        Ok((primitive, Extent::LEAF))
    }

    fn union(&mut self, json: &[Json], namespace: &str) -> Result<(Schema, Extent)> {
        let mut branches = Vec::new();
        let mut extent = Extent::default();
        for branch in json {
            let (schema, size) = self.schema(branch, namespace)?;
            if matches!(schema, Schema::Union(_)) {
                return Err(Error::corrupt("a union holds a union"));
            }
            branches.push(schema);
            extent = extent.beside(size);
        }
        Ok((Schema::Union(branches.into()), extent.beside(Extent::LEAF)))
    }

    fn declaration(&mut self, json: &Attributes, namespace: &str) -> Result<(Schema, Extent)> {
        let kind = attribute(json, "type", Some)?;
        match kind.as_str() {
            Some("array") => {
                let (items, extent) = self.schema(attribute(json, "items", Some)?, namespace)?;
                Ok((Schema::Array(Arc::new(items)), extent.nested()))
            }
            Some("map") => {
                let (values, extent) = self.schema(attribute(json, "values", Some)?, namespace)?;
                Ok((Schema::Map(Arc::new(values)), extent.nested()))
            }
            Some(kind @ ("record" | "error" | "enum" | "fixed")) => {
                let namespace = json.get("namespace").and_then(Json::as_str).unwrap_or(namespace);
                let name = full_name(attribute(json, "name", Json::as_str)?, namespace);
                let declared = match kind {
                    "enum" => (enumeration(&name, json)?, Extent::LEAF),
                    "fixed" => (fixed(&name, json)?, Extent::LEAF),
                    _ => self.record(&name, json)?,
                };
                self.named.insert(name, Some(declared.clone()));
                Ok(declared)
            }
            _ => self.schema(kind, namespace).map(|(it, extent)| (annotate(it, json), extent)),
        }
    }

    fn record(&mut self, name: &str, json: &Attributes) -> Result<(Schema, Extent)> {
        self.named.insert(name.into(), None);
        let namespace = name.rsplit_once('.').map_or("", |(namespace, _)| namespace);
        let mut fields = Vec::new();
        let mut extent = Extent::default();
        for field in attribute(json, "fields", Json::as_array)? {
            let field = field.as_object().ok_or_else(|| malformed("fields"))?;
            let name = attribute(field, "name", Json::as_str)?;
            let (schema, size) = attribute(field, "type", Some)
                .and_then(|it| self.schema(it, namespace))
                .context(|| format!("field {name}"))?;
            let id = field.get("field-id").and_then(|id| i32::try_from(id.as_i64()?).ok());
            fields.push(Field { name: name.into(), id, schema });
            extent = extent.beside(size);
        }
        Ok((Schema::Record(Arc::new(RecordSchema { name: name.into(), fields })), extent.nested()))
    }
}

fn enumeration(name: &str, json: &Attributes) -> Result<Schema> {
    let symbols = attribute(json, "symbols", |symbols| {
        symbols.as_array()?.iter().map(|symbol| symbol.as_str().map(String::from)).collect()
    })?;
    Ok(Schema::Enum(Arc::new(Enum { name: name.into(), symbols })))
}

fn fixed(name: &str, json: &Attributes) -> Result<Schema> {
    let size =
        attribute(json, "size", |size| usize::try_from(i32::try_from(size.as_i64()?).ok()?).ok())?;
    Ok(annotate(Schema::Fixed { name: name.into(), size, logical: None }, json))
}

fn full_name(name: &str, namespace: &str) -> String {
    if name.contains('.') || namespace.is_empty() {
        name.into()
    } else {
        format!("{namespace}.{name}")
    }
}

fn attribute<'a, T>(
    json: &'a Attributes,
    key: &str,
    convert: impl FnOnce(&'a Json) -> Option<T>,
) -> Result<T> {
    json.get(key).and_then(convert).ok_or_else(|| malformed(key))
}

fn malformed(key: &str) -> Error {
    Error::corrupt(format!("the attribute \"{key}\" is missing or malformed"))
}
