//! A partition spec, with the types of its values.

use lakebed_core::Result;
use lakebed_partition::Transform;

use crate::spec::{Field, PartitionSpec, TableMetadata, Type};

#[derive(Clone, Debug)]
pub(crate) struct Partitioning {
    pub spec: PartitionSpec,
    /// One for each field; `None` where the transform, or the column, is unknown.
    pub types: Vec<Option<Type>>,
}

impl Partitioning {
    pub fn new(table: &TableMetadata, spec_id: i32) -> Result<Self> {
        let spec = table.spec(spec_id)?.clone();
        let types = spec.fields.iter().map(|field| {
            let (source, transform) = field.known()?;
            let source = table.widest(source).map(|source| source.field_type.clone());
            match transform {
                Transform::Identity | Transform::Truncate(_) => source,
                Transform::Void => source.or(Some(Type::Int)),
                Transform::Day => Some(Type::Date),
                _ => Some(Type::Int),
            }
        });
        Ok(Self { types: types.collect(), spec })
    }

    /// Whether manifests of this spec can be written.
    pub fn is_known(&self) -> bool {
        self.types.iter().all(Option::is_some)
    }
}

impl TableMetadata {
    /// A field with the widest type that it has had, even if it has been dropped.
    pub(crate) fn widest(&self, id: i32) -> Option<&Field> {
        let found = self.schemas.iter().filter_map(|schema| Some(schema.find(id)?.1));
        found.reduce(|a, b| {
            if a.field_type.promotes_to(&b.field_type, self.format_version) { b } else { a }
        })
    }
}
