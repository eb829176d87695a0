//! Turns an Arrow schema into the footer's elements.

use arrow_schema::{DataType, Field, Schema, TimeUnit};
use lakebed_core::{Context, Error, Result};

use super::{FIELD_ID_KEY, decimal, element, extension, value_type};
use crate::format::{self, DecimalType, LogicalType, Repetition, SchemaElement, TimeType, Type};

pub(crate) fn to_parquet(schema: &Schema) -> Result<Vec<SchemaElement>> {
    let mut elements = vec![group("schema", None, schema.fields().len())];
    for field in schema.fields() {
        push_field(field, field.name(), &mut elements)
            .context(|| format!("column {:?}", field.name()))?;
    }
    Ok(elements)
}

fn group(name: &str, repetition: Option<Repetition>, children: usize) -> SchemaElement {
    let num_children = Some(children as u32);
    SchemaElement { name: name.into(), repetition, num_children, ..Default::default() }
}

/// Appends `field` and all below it. Lists and maps get the inner names that the format asks for.
fn push_field(field: &Field, name: &str, elements: &mut Vec<SchemaElement>) -> Result<()> {
    let data_type = value_type(field.data_type());
    let (mut own, annotation, wrapper, children) = match (data_type, element(data_type)) {
        (DataType::Struct(fields), _) if !fields.is_empty() => {
            let children = fields.iter().map(|field| (field, field.name().as_str())).collect();
            (group(name, None, fields.len()), None, None, children)
        }
        (DataType::Map(entries, _), _) => match entries.data_type() {
            DataType::Struct(pair) if pair.len() == 2 && !pair[0].is_nullable() => {
                let children = vec![(&pair[0], "key"), (&pair[1], "value")];
                (group(name, None, 1), Some(LogicalType::Map), Some("key_value"), children)
            }
            _ => return Err(Error::invalid_input("a map needs a non-nullable key and a value")),
        },
        (_, Some(item)) => {
            (group(name, None, 1), Some(LogicalType::List), Some("list"), vec![(item, "element")])
        }
        (_, None) => {
            let (physical, type_length, annotation) = stored_as(data_type)?;
            let (name, physical) = (name.into(), Some(physical));
            let leaf = SchemaElement { name, physical, type_length, ..Default::default() };
            (leaf, annotation, None, Vec::new())
        }
    };
    let optional = field.is_nullable() || data_type.is_null();
    own.repetition = Some(if optional { Repetition::OPTIONAL } else { Repetition::REQUIRED });
    own.field_id = field.metadata().get(FIELD_ID_KEY).map(|id| parse_id(id)).transpose()?;
    if let Some(annotation) = extension::recorded(field).or(annotation) {
        own.annotate(annotation);
    }
    elements.push(own);
    elements.extend(wrapper.map(|name| group(name, Some(Repetition::REPEATED), children.len())));
    children.into_iter().try_for_each(|(child, name)| push_field(child, name, elements))
}

fn parse_id(id: &str) -> Result<i32> {
    id.parse().map_err(|_| Error::invalid_input(format!("field id {id:?} is not a number")))
}

/// The physical type of a leaf, its length where that is fixed, and its annotation.
fn stored_as(data_type: &DataType) -> Result<(Type, Option<i32>, Option<LogicalType>)> {
    use {DataType::*, LogicalType as L};
    let bare = |physical| (physical, None, None);
    let annotated = |physical, logical| (physical, None, Some(logical));
    let fixed = |length, logical| (Type::FIXED_LEN_BYTE_ARRAY, Some(length), logical);
    Ok(match (data_type, decimal(data_type)) {
        (Null, _) => annotated(Type::INT32, L::Unknown),
        (Boolean, _) => bare(Type::BOOLEAN),
        (Int8, _) => annotated(Type::INT32, L::integer(8, true)),
        (Int16, _) => annotated(Type::INT32, L::integer(16, true)),
        (Int32, _) => bare(Type::INT32),
        (Int64 | Duration(_), _) => bare(Type::INT64),
        (UInt8, _) => annotated(Type::INT32, L::integer(8, false)),
        (UInt16, _) => annotated(Type::INT32, L::integer(16, false)),
        (UInt32, _) => annotated(Type::INT32, L::integer(32, false)),
        (UInt64, _) => annotated(Type::INT64, L::integer(64, false)),
        (Float16, _) => fixed(2, Some(L::Float16)),
        (Float32, _) => bare(Type::FLOAT),
        (Float64, _) => bare(Type::DOUBLE),
        (Date32 | Date64, _) => annotated(Type::INT32, L::Date),
        (Time32(unit), _) => annotated(Type::INT32, L::Time(time(unit, false))),
        (Time64(unit), _) => annotated(Type::INT64, L::Time(time(unit, false))),
        (Timestamp(unit, zone), _) => {
            annotated(Type::INT64, L::Timestamp(time(unit, zone.is_some())))
        }
        (Interval(_), _) => fixed(12, Some(L::Interval)),
        (Utf8 | LargeUtf8 | Utf8View, _) => annotated(Type::BYTE_ARRAY, L::String),
        (Binary | LargeBinary | BinaryView, _) => bare(Type::BYTE_ARRAY),
        (FixedSizeBinary(length @ 1..), _) => fixed(*length, None),
        (_, Some((precision @ 1..=76, scale @ 0..))) if scale as u8 <= precision => {
            let logical =
                L::Decimal(DecimalType { precision: precision.into(), scale: scale.into() });
            match precision {
                ..=9 => annotated(Type::INT32, logical),
                10..=18 => annotated(Type::INT64, logical),
                _ => {
                    let bits_with_sign = f64::from(precision) * 10f64.log2() + 1.0;
                    fixed((bits_with_sign / 8.0).ceil() as i32, Some(logical))
                }
            }
        }
        _ => return Err(Error::unsupported(format!("Parquet has no type for {data_type}"))),
    })
}

/// Parquet has no seconds, so they are stored as milliseconds.
fn time(unit: &TimeUnit, is_adjusted_to_utc: bool) -> TimeType {
    let unit = match unit {
        TimeUnit::Second | TimeUnit::Millisecond => format::TimeUnit::Millis,
        TimeUnit::Microsecond => format::TimeUnit::Micros,
        TimeUnit::Nanosecond => format::TimeUnit::Nanos,
    };
    TimeType { is_adjusted_to_utc, unit }
}
