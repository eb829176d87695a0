//! Iceberg's types and values in Avro.

use lakebed_avro::{Encoder, Value};
use lakebed_core::{Error, Result, Scalar};
use serde_json::{Value as Json, json};

use crate::spec::Type;

pub(super) fn required(id: i32, name: &str, avro_type: impl Into<Json>) -> Json {
    json!({ "name": name, "type": avro_type.into(), "field-id": id })
}

pub(super) fn optional(id: i32, name: &str, avro_type: impl Into<Json>) -> Json {
    json!({ "name": name, "type": ["null", avro_type.into()], "default": null, "field-id": id })
}

pub(super) fn record(name: &str, fields: Vec<Json>) -> Json {
    json!({ "type": "record", "name": name, "fields": fields })
}

pub(super) fn list(element_id: i32, items: impl Into<Json>) -> Json {
    json!({ "type": "array", "items": items.into(), "element-id": element_id })
}

/// A map from field ids to `values`. The values' id follows the keys'.
pub(super) fn by_column(key_id: i32, values: &str) -> Json {
    let entry = vec![required(key_id, "key", "int"), required(key_id + 1, "value", values)];
    json!({ "type": "array", "logicalType": "map", "items": record(&format!("k{key_id}_v{}", key_id + 1), entry) })
}

/// `name` with what Avro's names cannot hold spelled as the reference implementation spells it.
pub(super) fn sanitized(name: &str) -> String {
    let spelled = name.chars().enumerate().map(|(at, c)| match c {
        '0'..='9' if at == 0 => format!("_{c}"),
        'a'..='z' | 'A'..='Z' | '0'..='9' | '_' => c.into(),
        _ => format!("_x{:X}", u32::from(c)),
    });
    spelled.collect()
}

/// The bytes that a decimal of this precision needs.
fn decimal_bytes(precision: u8) -> usize {
    (10_u128.pow(precision.into()).ilog2() as usize + 2).div_ceil(8)
}

/// The type of the partition field `id`.
pub(super) fn partition_type(id: i32, value_type: &Type) -> Json {
    let name = format!("fixed_{}", id.unsigned_abs());
    let instant = |unit, utc| json!({ "type": "long", "logicalType": unit, "adjust-to-utc": utc });
    match value_type {
        Type::Boolean | Type::Long | Type::Float | Type::Double | Type::String => {
            value_type.to_string().into()
        }
        Type::Binary => "bytes".into(),
        Type::Date => json!({ "type": "int", "logicalType": "date" }),
        Type::Time => json!({ "type": "long", "logicalType": "time-micros" }),
        Type::Timestamp => instant("timestamp-micros", false),
        Type::Timestamptz => instant("timestamp-micros", true),
        Type::TimestampNs => instant("timestamp-nanos", false),
        Type::TimestamptzNs => instant("timestamp-nanos", true),
        Type::Uuid => json!({ "type": "fixed", "name": name, "size": 16, "logicalType": "uuid" }),
        Type::Fixed(size) => json!({ "type": "fixed", "name": name, "size": size }),
        Type::Decimal(precision, scale) => json!({
            "type": "fixed",
            "name": name,
            "size": decimal_bytes(*precision),
            "logicalType": "decimal",
            "precision": precision,
            "scale": scale,
        }),
        // The other types can only be the source of `void`.
        _ => "int".into(),
    }
}

/// Writes an optional partition value. One that is not of the type leaves a record that the
/// writer refuses.
pub(super) fn write_value(to: &mut Encoder, value_type: &Type, value: &Scalar) {
    to.optional(Some(value).filter(|value| !value.is_null()), |to, value| {
        match (value_type, value) {
            (Type::Boolean, Scalar::Boolean(value)) => to.boolean(*value),
            (Type::Float, Scalar::Float(value)) => to.float(*value as f32),
            (Type::Double, Scalar::Float(value)) => to.double(*value),
            (Type::String, Scalar::String(text)) => to.string(text),
            (Type::Binary, Scalar::Binary(bytes)) => to.bytes(bytes),
            (Type::Uuid | Type::Fixed(_), Scalar::Binary(bytes)) => to.fixed(bytes),
            (Type::Decimal(precision, _), Scalar::Decimal { unscaled, .. }) => {
                to.fixed(&unscaled.to_be_bytes()[16 - decimal_bytes(*precision)..]);
            }
            _ => value_type.integer_of(value).into_iter().for_each(|number| to.long(number)),
        }
    });
}

/// Reads a partition value. With no type it is kept as it is stored, to tell partitions apart.
pub(super) fn read_value(value: Value, value_type: Option<&Type>) -> Result<Scalar> {
    let integer =
        |number: i64| value_type.map_or(Some(number.into()), |it| it.integer_value(number));
    let read = match (value, value_type) {
        (Value::Null, _) => Some(Scalar::Null),
        (Value::Boolean(value), None | Some(Type::Boolean)) => Some(value.into()),
        (Value::Int(number), _) => integer(number.into()),
        (Value::Long(number), _) => integer(number),
        (Value::Float(number), None | Some(Type::Float | Type::Double)) => Some(number.into()),
        (Value::Double(number), None | Some(Type::Double)) => Some(number.into()),
        (Value::String(text), None | Some(Type::String)) => Some(text.into()),
        (Value::String(text), Some(Type::Uuid)) => {
            uuid::Uuid::parse_str(text).ok().map(|it| Vec::from(it).into())
        }
        (Value::Bytes(bytes), None) => Some(bytes.into()),
        (Value::Bytes(bytes), Some(value_type)) => value_type.decode(bytes),
        _ => None,
    };
    read.ok_or_else(|| Error::corrupt("a partition value is not of its field's type"))
}

/// A value that the specification requires.
pub(super) fn present<T>(value: Result<Option<T>>, name: &str) -> Result<T> {
    value?.ok_or_else(|| Error::corrupt(format!("an entry lacks `{name}`")))
}

/// A count or a size that the specification requires.
pub(super) fn amount(value: Value, name: &str) -> Result<u64> {
    let number = present(value.long(), name)?;
    number.try_into().map_err(|_| Error::corrupt(format!("an entry's `{name}` is {number}")))
}
