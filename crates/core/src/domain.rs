//! Arrow's types, grouped by which values they hold and so by what they compare with.

use arrow_buffer::i256;
use arrow_schema::{DataType, TimeUnit};

pub(crate) const NANOS_PER_SECOND: i128 = 1_000_000_000;
pub(crate) const NANOS_PER_DAY: i128 = 86_400 * NANOS_PER_SECOND;

/// The values of a type, apart from their width and layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Domain {
    Null,
    Boolean,
    /// Integers and decimals: whole multiples of `10^-scale`.
    Exact {
        precision: u8,
        scale: i8,
    },
    Float,
    String,
    Binary,
    /// Whole multiples of `tick` nanoseconds.
    Temporal {
        clock: Clock,
        tick: i128,
    },
    /// Nested types and calendar intervals, which have no order.
    Unordered,
}

/// What a temporal value counts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Clock {
    /// Dates and timestamps: since 1970 began in UTC.
    Instant,
    TimeOfDay,
    Duration,
}

impl Domain {
    pub(crate) fn of(data_type: &DataType) -> Self {
        use DataType::*;
        let integer = |precision| Self::Exact { precision, scale: 0 };
        let temporal = |clock, tick| Self::Temporal { clock, tick };
        match value_type(data_type) {
            Null => Self::Null,
            Boolean => Self::Boolean,
            Int8 | UInt8 => integer(3),
            Int16 | UInt16 => integer(5),
            Int32 | UInt32 => integer(10),
            Int64 => integer(19),
            UInt64 => integer(20),
            Decimal32(p, s) | Decimal64(p, s) | Decimal128(p, s) | Decimal256(p, s) => {
                Self::Exact { precision: *p, scale: *s }
            }
            Float16 | Float32 | Float64 => Self::Float,
            Utf8 | LargeUtf8 | Utf8View => Self::String,
            Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => Self::Binary,
            Date32 => temporal(Clock::Instant, NANOS_PER_DAY),
            Date64 => temporal(Clock::Instant, nanos(TimeUnit::Millisecond)),
            Timestamp(unit, _) => temporal(Clock::Instant, nanos(*unit)),
            Time32(unit) | Time64(unit) => temporal(Clock::TimeOfDay, nanos(*unit)),
            Duration(unit) => temporal(Clock::Duration, nanos(*unit)),
            _ => Self::Unordered,
        }
    }

    pub(crate) fn is_number(self) -> bool {
        matches!(self, Self::Exact { .. } | Self::Float)
    }

    pub(crate) fn is_bytes(self) -> bool {
        matches!(self, Self::String | Self::Binary)
    }
}

/// The type of the values, under any dictionary or run-end encoding.
pub(crate) fn value_type(data_type: &DataType) -> &DataType {
    match data_type {
        DataType::Dictionary(_, values) => value_type(values),
        DataType::RunEndEncoded(_, values) => value_type(values.data_type()),
        plain => plain,
    }
}

pub(crate) fn nanos(unit: TimeUnit) -> i128 {
    match unit {
        TimeUnit::Second => NANOS_PER_SECOND,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1_000,
        TimeUnit::Nanosecond => 1,
    }
}

/// The least and greatest integers that an exact or temporal type can store.
pub(crate) fn stored_range(data_type: &DataType) -> (i256, i256) {
    let (min, max) = match data_type.primitive_width().map(|bytes| bytes * 8) {
        Some(bits) if data_type.is_unsigned_integer() => (0, (1 << bits) - 1),
        Some(bits @ ..=128) => (i128::MIN >> (128 - bits), i128::MAX >> (128 - bits)),
        _ => return (i256::MIN, i256::MAX),
    };
    (i256::from_i128(min), i256::from_i128(max))
}
