//! Logical types.

use arrow_schema::TimeUnit::{self, Microsecond, Millisecond, Nanosecond};
use serde_json::{Map, Value as Json};

use super::Schema;

/// What the values of a primitive or fixed type mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Logical {
    /// A big-endian two's-complement integer, divided by ten to the power of `scale`.
    Decimal {
        /// The most digits that a value has.
        precision: u32,
        /// How many of them follow the point.
        scale: u32,
    },
    /// A UUID, as text or as 16 bytes.
    Uuid,
    /// Days since 1970.
    Date,
    /// Time since midnight.
    Time(TimeUnit),
    /// Time since 1970.
    Timestamp {
        /// What is counted.
        unit: TimeUnit,
        /// Whether it is an instant, as opposed to the reading of a local clock.
        utc: bool,
    },
    /// Months, days and milliseconds.
    Duration,
}

/// Gives `schema` the logical type that its attributes name. As the specification asks, one that
/// is unknown or does not fit the type is ignored.
pub(super) fn annotate(mut schema: Schema, attributes: &Map<String, Json>) -> Schema {
    let found = logical(&schema, attributes);
    if let Schema::Int(slot)
    | Schema::Long(slot)
    | Schema::Bytes(slot)
    | Schema::String(slot)
    | Schema::Fixed { logical: slot, .. } = &mut schema
    {
        *slot = found.or(*slot);
    }
    schema
}

fn logical(schema: &Schema, attributes: &Map<String, Json>) -> Option<Logical> {
    // Iceberg marks zoneless timestamps with this attribute, not with the `local-` types.
    let utc = attributes.get("adjust-to-utc") != Some(&Json::Bool(false));
    let timestamp = |unit, utc| Logical::Timestamp { unit, utc };
    Some(match (attributes.get("logicalType")?.as_str()?, schema) {
        ("decimal", Schema::Bytes(_) | Schema::Fixed { .. }) => decimal(attributes)?,
        ("uuid", Schema::String(_) | Schema::Fixed { size: 16, .. }) => Logical::Uuid,
        ("duration", Schema::Fixed { size: 12, .. }) => Logical::Duration,
        ("date", Schema::Int(_)) => Logical::Date,
        ("time-millis", Schema::Int(_)) => Logical::Time(Millisecond),
        ("time-micros", Schema::Long(_)) => Logical::Time(Microsecond),
        ("timestamp-millis", Schema::Long(_)) => timestamp(Millisecond, utc),
        ("timestamp-micros", Schema::Long(_)) => timestamp(Microsecond, utc),
        ("timestamp-nanos", Schema::Long(_)) => timestamp(Nanosecond, utc),
        ("local-timestamp-millis", Schema::Long(_)) => timestamp(Millisecond, false),
        ("local-timestamp-micros", Schema::Long(_)) => timestamp(Microsecond, false),
        ("local-timestamp-nanos", Schema::Long(_)) => timestamp(Nanosecond, false),
        _ => return None,
    })
}

fn decimal(attributes: &Map<String, Json>) -> Option<Logical> {
    let number = |json: &Json| u32::try_from(json.as_u64()?).ok();
    let precision = number(attributes.get("precision")?)?;
    let scale = attributes.get("scale").map_or(Some(0), number)?;
    (precision > 0 && scale <= precision).then_some(Logical::Decimal { precision, scale })
}
