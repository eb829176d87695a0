//! One Parquet column: how it is stored, and the Arrow type that it means.

use std::sync::Arc;

use arrow_schema::{DataType, IntervalUnit, TimeUnit};
use lakebed_core::{Error, Result};

use super::Levels;
use crate::format::{self, DecimalType, IntType, LogicalType, SchemaElement, Type};

#[derive(Debug)]
pub(crate) struct Leaf {
    /// The column's place in each row group.
    pub index: usize,
    /// A group's name is shared by all the columns under it.
    pub path: Vec<Arc<str>>,
    pub physical: Type,
    /// The bytes of a PLAIN value. `None` for byte arrays, which vary, and 1 for booleans.
    pub width: Option<usize>,
    pub annotation: Option<LogicalType>,
    /// The type that it is read as, unless an Arrow schema says otherwise.
    pub data_type: DataType,
    pub levels: Levels,
}

/// How a column's values compare in statistics.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum SortOrder {
    Signed,
    Unsigned,
    Float,
    /// Bytewise, as unsigned numbers. Booleans too.
    Bytes,
    /// Big-endian two's complement, as decimals in byte arrays are.
    SignedBytes,
    Undefined,
}

impl Leaf {
    pub fn new(
        element: &SchemaElement,
        physical: Type,
        index: usize,
        path: Vec<Arc<str>>,
        levels: Levels,
    ) -> Result<Self> {
        let width = match physical {
            Type::BOOLEAN => Some(1),
            Type::INT32 | Type::FLOAT => Some(4),
            Type::INT64 | Type::DOUBLE => Some(8),
            Type::INT96 => Some(12),
            Type::BYTE_ARRAY => None,
            Type::FIXED_LEN_BYTE_ARRAY => match element.type_length {
                Some(length @ 1..) => Some(length as usize),
                _ => return Err(Error::corrupt("a fixed-length type needs a length above zero")),
            },
            other => return Err(Error::unsupported(format!("unknown physical type {other}"))),
        };
        let annotation = element.annotation();
        let data_type = match &annotation {
            None | Some(LogicalType::Unrecognized) => bare_type(physical, width.unwrap_or(0)),
            Some(annotation) => annotated_type(physical, width, annotation).ok_or_else(|| {
                Error::corrupt(format!("{physical} cannot be annotated as {annotation:?}"))
            })?,
        };
        Ok(Self { index, path, physical, width, annotation, data_type, levels })
    }

    /// The column's dotted path.
    pub fn name(&self) -> String {
        self.path.join(".")
    }

    pub fn is_byte_array(&self) -> bool {
        matches!(self.physical, Type::BYTE_ARRAY | Type::FIXED_LEN_BYTE_ARRAY)
    }

    pub fn sort_order(&self) -> SortOrder {
        use LogicalType::*;
        match &self.annotation {
            Some(Interval | Unknown | Unrecognized | Geometry(_) | Geography(_)) => {
                SortOrder::Undefined
            }
            Some(Decimal(_)) if self.is_byte_array() => SortOrder::SignedBytes,
            _ if self.physical == Type::INT96 => SortOrder::Undefined,
            _ if self.data_type.is_floating() => SortOrder::Float,
            _ if self.data_type.is_unsigned_integer() => SortOrder::Unsigned,
            _ if self.is_byte_array() || self.physical == Type::BOOLEAN => SortOrder::Bytes,
            _ => SortOrder::Signed,
        }
    }
}

fn bare_type(physical: Type, width: usize) -> DataType {
    match physical {
        Type::BOOLEAN => DataType::Boolean,
        Type::INT32 => DataType::Int32,
        Type::INT64 => DataType::Int64,
        // Nanoseconds would overflow on the far-off dates that warehouses use to mean "never".
        Type::INT96 => DataType::Timestamp(TimeUnit::Microsecond, None),
        Type::FLOAT => DataType::Float32,
        Type::DOUBLE => DataType::Float64,
        Type::BYTE_ARRAY => DataType::BinaryView,
        _ => DataType::FixedSizeBinary(width as i32),
    }
}

fn annotated_type(physical: Type, width: Option<usize>, logical: &LogicalType) -> Option<DataType> {
    use LogicalType as L;
    const FIXED: Type = Type::FIXED_LEN_BYTE_ARRAY;
    Some(match (physical, logical) {
        (_, L::Unknown) => DataType::Null,
        (Type::BYTE_ARRAY, L::String | L::Enum | L::Json) => DataType::Utf8View,
        (Type::BYTE_ARRAY, L::Bson | L::Geometry(_) | L::Geography(_)) => DataType::BinaryView,
        (Type::INT32 | Type::INT64 | Type::BYTE_ARRAY | FIXED, L::Decimal(it)) => decimal_type(it)?,
        (Type::INT32 | Type::INT64, L::Integer(it)) => integer_type(physical, it)?,
        (Type::INT32, L::Date) => DataType::Date32,
        (_, L::Time(time)) => match (physical, time_unit(&time.unit)?) {
            (Type::INT32, unit @ TimeUnit::Millisecond) => DataType::Time32(unit),
            (Type::INT64, unit) if unit != TimeUnit::Millisecond => DataType::Time64(unit),
            _ => return None,
        },
        (Type::INT64, L::Timestamp(time)) => {
            let zone = time.is_adjusted_to_utc.then(|| "UTC".into());
            DataType::Timestamp(time_unit(&time.unit)?, zone)
        }
        (Type::INT96, L::Timestamp(_)) => bare_type(physical, 12),
        (FIXED, L::Float16) if width == Some(2) => DataType::Float16,
        (FIXED, L::Interval) if width == Some(12) => DataType::Interval(IntervalUnit::MonthDayNano),
        (FIXED, L::Uuid) if width == Some(16) => DataType::FixedSizeBinary(16),
        _ => return None,
    })
}

fn decimal_type(&DecimalType { precision, scale }: &DecimalType) -> Option<DataType> {
    match precision {
        _ if !(0..=precision).contains(&scale) => None,
        1..=38 => Some(DataType::Decimal128(precision as u8, scale as i8)),
        39..=76 => Some(DataType::Decimal256(precision as u8, scale as i8)),
        _ => None,
    }
}

fn integer_type(physical: Type, integer: &IntType) -> Option<DataType> {
    let (signed, unsigned) = match (physical, integer.bit_width) {
        (Type::INT32, 8) => (DataType::Int8, DataType::UInt8),
        (Type::INT32, 16) => (DataType::Int16, DataType::UInt16),
        (Type::INT32, 32) => (DataType::Int32, DataType::UInt32),
        (Type::INT64, 64) => (DataType::Int64, DataType::UInt64),
        _ => return None,
    };
    Some(if integer.is_signed { signed } else { unsigned })
}

fn time_unit(unit: &format::TimeUnit) -> Option<TimeUnit> {
    match unit {
        format::TimeUnit::Millis => Some(TimeUnit::Millisecond),
        format::TimeUnit::Micros => Some(TimeUnit::Microsecond),
        format::TimeUnit::Nanos => Some(TimeUnit::Nanosecond),
        format::TimeUnit::Unrecognized => None,
    }
}
