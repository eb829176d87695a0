//! Partitioning and sort order: by field ids in the metadata, and by names for users and writers.

use arrow_schema::Schema as ArrowSchema;
use lakebed_core::{ColumnPath, Error, Result};
use lakebed_partition::{PartitionField as Partition, SortKey, Transform};

use super::draft::Draft;
use crate::spec::*;
use crate::{Table, arrow};

fn partition(schema: &Schema, field: &PartitionField) -> Option<Partition> {
    let (source, transform) = field.known()?;
    // A `void` may outlive its column, and gives null for any other as well.
    let any = || {
        schema
            .fields
            .iter()
            .find(|it| transform == Transform::Void && it.field_type.children().is_empty())
    };
    let path = schema
        .find(source)
        .map(|(path, _)| path)
        .or_else(|| Some(ColumnPath::new([&any()?.name])))?;
    Some(Partition::new(path, transform).named(&field.name))
}

fn sort_key(schema: &Schema, field: &SortField) -> Option<SortKey> {
    let (source, transform) = field.known()?;
    let (path, _) = schema.find(source)?;
    let key = if field.direction == Direction::Asc {
        SortKey::ascending(path)
    } else {
        SortKey::descending(path)
    };
    let key = key.with_transform(transform);
    Some(if field.null_order == NullOrder::NullsFirst { key.with_nulls_first() } else { key })
}

pub(super) fn parse_sort_keys(texts: &[String], schema: &ArrowSchema) -> Result<Vec<SortKey>> {
    Ok(texts
        .iter()
        .map(|text| SortKey::parse_list(text, schema))
        .collect::<Result<Vec<_>>>()?
        .concat())
}

impl Table {
    /// How new files are partitioned, such as `region` and `day(ts)`.
    pub fn partitioning(&self) -> Vec<String> {
        let (Ok(schema), Ok(spec)) =
            (self.fields(), self.metadata.spec(self.metadata.default_spec_id))
        else {
            return Vec::new();
        };
        let shown = |field: &PartitionField| match partition(schema, field) {
            Some(known) => known.to_string(),
            None => format!("{}({})", field.transform, field.name),
        };
        spec.fields.iter().filter(|field| field.transform != "void").map(shown).collect()
    }

    /// How new files are sorted, such as `ts desc`.
    pub fn sort_order(&self) -> Vec<String> {
        self.sort_keys().iter().flatten().map(SortKey::to_string).collect()
    }

    pub(crate) fn partition_fields(&self) -> Result<Vec<Partition>> {
        let schema = self.fields()?;
        let known = |field: &PartitionField| {
            let why = || {
                format!(
                    "cannot write files partitioned by the unknown transform `{}`",
                    field.transform
                )
            };
            partition(schema, field).ok_or_else(|| Error::unsupported(why()))
        };
        self.metadata.spec(self.metadata.default_spec_id)?.fields.iter().map(known).collect()
    }

    /// `None` if the order has a transform that this crate does not know.
    pub(crate) fn sort_keys(&self) -> Option<Vec<SortKey>> {
        let (schema, order) = (
            self.fields().ok()?,
            self.metadata.sort_order(self.metadata.default_sort_order_id).ok()?,
        );
        order.fields.iter().map(|field| sort_key(schema, field)).collect()
    }
}

impl Draft {
    fn source(&self, path: &ColumnPath) -> Result<i32> {
        use Type::*;
        match self.schema.field(path) {
            Some(Field {
                field_type:
                    Struct(_) | List(_) | Map(_) | Variant | Geometry(_) | Geography(_) | Unknown,
                ..
            })
            | None => Err(Error::invalid_input(format!(
                "cannot partition or sort by `{path}`: it has no order"
            ))),
            Some(field) => Ok(field.id),
        }
    }

    pub fn partition_by(&mut self, texts: &[String]) -> Result<()> {
        let schema = arrow::schema(&self.schema.fields);
        let fields = texts.iter().map(|text| Partition::parse_list(text, &schema));
        self.set_partitions(fields.collect::<Result<Vec<_>>>()?.concat())
    }

    fn set_partitions(&mut self, partitions: Vec<Partition>) -> Result<()> {
        let earlier: Vec<_> =
            self.base.partition_specs.iter().rev().flat_map(|spec| &spec.fields).collect();
        let mut last_id = self.base.last_partition_id.max(FIRST_PARTITION_ID - 1);
        let mut fields = Vec::<PartitionField>::new();
        let is_time = |transform| {
            matches!(
                transform,
                Transform::Year | Transform::Month | Transform::Day | Transform::Hour
            )
        };
        for new in partitions {
            let source = self.source(&new.source)?;
            let repeats = |(id, other)| {
                id == source && (other == new.transform || is_time(other) && is_time(new.transform))
            };
            if fields.iter().filter_map(PartitionField::known).any(repeats) {
                return Err(Error::invalid_input(format!(
                    "partitioning by `{new}` repeats an earlier field"
                )));
            }
            if let Some(same) =
                earlier.iter().find(|field| field.known() == Some((source, new.transform)))
            {
                fields.push((*same).clone());
                continue;
            }
            last_id = last_id.saturating_add(1);
            let is_taken =
                earlier.iter().copied().chain(&fields).any(|field| field.name == new.name)
                    || self
                        .schema
                        .fields
                        .iter()
                        .any(|column| column.name == new.name && column.id != source);
            let name = if is_taken { format!("{}_{last_id}", new.name) } else { new.name };
            fields.push(PartitionField::new(source, last_id, name, new.transform));
        }
        self.spec.fields = fields;
        Ok(())
    }

    pub fn sort_by(&mut self, texts: &[String]) -> Result<()> {
        self.set_order(parse_sort_keys(texts, &arrow::schema(&self.schema.fields))?)
    }

    fn set_order(&mut self, keys: Vec<SortKey>) -> Result<()> {
        let field = |key: SortKey| {
            let direction = if key.descending { Direction::Desc } else { Direction::Asc };
            let nulls = if key.nulls_first { NullOrder::NullsFirst } else { NullOrder::NullsLast };
            Ok(SortField::new(self.source(&key.column)?, key.transform, direction, nulls))
        };
        self.order.fields = keys.into_iter().map(field).collect::<Result<_>>()?;
        Ok(())
    }

    /// After the schema `before` was replaced, partitions and sorts by the same columns, or else
    /// by those of the same names, as far as there still are such.
    pub fn carry_layout(&mut self, before: &Schema) -> Result<()> {
        let now = arrow::schema(&self.schema.fields);
        let fits = |path: &ColumnPath, transform| {
            Partition::new(path.clone(), transform).result_type(&now).is_ok()
        };
        let partitions = self.spec.fields.iter().filter_map(|field| {
            partition(&self.schema, field).or_else(|| partition(before, field))
        });
        let keys =
            self.order.fields.iter().filter_map(|field| {
                sort_key(&self.schema, field).or_else(|| sort_key(before, field))
            });
        let partitions = partitions
            .filter(|it| it.transform != Transform::Void && fits(&it.source, it.transform));
        let (partitions, keys) =
            (partitions.collect(), keys.filter(|it| fits(&it.column, it.transform)).collect());
        self.set_partitions(partitions)?;
        self.set_order(keys)
    }
}
