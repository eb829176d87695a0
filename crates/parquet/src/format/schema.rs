//! The schema: a tree of elements, flattened depth first, and their annotations.

use crate::thrift::{thrift_enum, thrift_struct, thrift_union};

thrift_enum! {
    /// How values are stored.
    Type {
        BOOLEAN = 0,
        INT32 = 1,
        INT64 = 2,
        INT96 = 3,
        FLOAT = 4,
        DOUBLE = 5,
        BYTE_ARRAY = 6,
        FIXED_LEN_BYTE_ARRAY = 7,
    }
}

thrift_enum! {
    Repetition {
        REQUIRED = 0,
        OPTIONAL = 1,
        REPEATED = 2,
    }
}

thrift_enum! {
    /// The annotations that came before [`LogicalType`].
    ConvertedType {
        UTF8 = 0,
        MAP = 1,
        MAP_KEY_VALUE = 2,
        LIST = 3,
        ENUM = 4,
        DECIMAL = 5,
        DATE = 6,
        TIME_MILLIS = 7,
        TIME_MICROS = 8,
        TIMESTAMP_MILLIS = 9,
        TIMESTAMP_MICROS = 10,
        UINT_8 = 11,
        UINT_16 = 12,
        UINT_32 = 13,
        UINT_64 = 14,
        INT_8 = 15,
        INT_16 = 16,
        INT_32 = 17,
        INT_64 = 18,
        JSON = 19,
        BSON = 20,
        INTERVAL = 21,
    }
}

thrift_union! {
    /// What stored values mean. `Interval` has an id reserved, but is only ever a converted type.
    LogicalType {
        1: String, 2: Map, 3: List, 4: Enum, 6: Date, 9: Interval, 11: Unknown, 12: Json,
        13: Bson, 14: Uuid, 15: Float16;
        5: Decimal(DecimalType),
        7: Time(TimeType),
        8: Timestamp(TimeType),
        10: Integer(IntType),
        16: Variant(VariantType),
        17: Geometry(GeospatialType),
        18: Geography(GeospatialType),
    }
}

thrift_union! {
    TimeUnit { 1: Millis, 2: Micros, 3: Nanos; }
}

thrift_struct! {
    DecimalType {
        1: scale: i32,
        2: precision: i32,
    }
}

thrift_struct! {
    /// `TimeType` and `TimestampType`, which have the same fields.
    TimeType {
        1: is_adjusted_to_utc: bool,
        2: unit: TimeUnit,
    }
}

thrift_struct! {
    IntType {
        1: bit_width: i8,
        2: is_signed: bool,
    }
}

thrift_struct! {
    VariantType {
        1: specification_version: Option<i8>,
    }
}

thrift_struct! {
    /// `GeographyType`, and `GeometryType`, which lacks the algorithm.
    GeospatialType {
        1: crs: Option<String>,
        2: algorithm: Option<i32>,
    }
}

thrift_struct! {
    SchemaElement {
        1: physical: Option<Type>,
        2: type_length: Option<i32>,
        3: repetition: Option<Repetition>,
        4: name: String,
        5: num_children: Option<u32>,
        6: converted_type: Option<ConvertedType>,
        7: scale: Option<i32>,
        8: precision: Option<i32>,
        9: field_id: Option<i32>,
        10: logical_type: Option<LogicalType>,
    }
}

/// The converted types that have no parameters, each with its meaning.
const EQUIVALENTS: [(ConvertedType, LogicalType); 21] = {
    use {ConvertedType as C, LogicalType as L};
    const fn utc(unit: TimeUnit) -> TimeType {
        TimeType { is_adjusted_to_utc: true, unit }
    }
    [
        (C::UTF8, L::String),
        (C::MAP, L::Map),
        (C::MAP_KEY_VALUE, L::Map),
        (C::LIST, L::List),
        (C::ENUM, L::Enum),
        (C::DATE, L::Date),
        (C::TIME_MILLIS, L::Time(utc(TimeUnit::Millis))),
        (C::TIME_MICROS, L::Time(utc(TimeUnit::Micros))),
        (C::TIMESTAMP_MILLIS, L::Timestamp(utc(TimeUnit::Millis))),
        (C::TIMESTAMP_MICROS, L::Timestamp(utc(TimeUnit::Micros))),
        (C::UINT_8, L::integer(8, false)),
        (C::UINT_16, L::integer(16, false)),
        (C::UINT_32, L::integer(32, false)),
        (C::UINT_64, L::integer(64, false)),
        (C::INT_8, L::integer(8, true)),
        (C::INT_16, L::integer(16, true)),
        (C::INT_32, L::integer(32, true)),
        (C::INT_64, L::integer(64, true)),
        (C::JSON, L::Json),
        (C::BSON, L::Bson),
        (C::INTERVAL, L::Interval),
    ]
};

impl LogicalType {
    pub const fn integer(bit_width: i8, is_signed: bool) -> Self {
        Self::Integer(IntType { bit_width, is_signed })
    }
}

impl SchemaElement {
    /// The annotation, in whichever of its two forms we understand.
    pub fn annotation(&self) -> Option<LogicalType> {
        let logical = self.logical_type.clone().map(|logical| match logical {
            LogicalType::Time(time) | LogicalType::Timestamp(time)
                if time.unit == TimeUnit::Unrecognized =>
            {
                LogicalType::Unrecognized
            }
            other => other,
        });
        let known = logical.clone().filter(|it| *it != LogicalType::Unrecognized);
        let known = known.or_else(|| match self.converted_type? {
            ConvertedType::DECIMAL => Some(LogicalType::Decimal(DecimalType {
                scale: self.scale.unwrap_or(0),
                precision: self.precision.unwrap_or(0),
            })),
            converted => EQUIVALENTS.into_iter().find(|it| it.0 == converted).map(|it| it.1),
        });
        known.or(logical)
    }

    /// Sets the annotation in both forms, as the format asks for the sake of old readers.
    pub fn annotate(&mut self, logical: LogicalType) {
        let mut old = logical.clone();
        if let LogicalType::Time(time) | LogicalType::Timestamp(time) = &mut old {
            time.is_adjusted_to_utc = true;
        }
        self.converted_type = EQUIVALENTS.into_iter().find(|it| it.1 == old).map(|it| it.0);
        if let LogicalType::Decimal(decimal) = &logical {
            self.converted_type = Some(ConvertedType::DECIMAL);
            (self.scale, self.precision) = (Some(decimal.scale), Some(decimal.precision));
        }
        self.logical_type = Some(logical).filter(|it| *it != LogicalType::Interval);
    }
}
