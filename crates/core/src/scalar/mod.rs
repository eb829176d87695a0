//! Single values: literals, bounds and partition values.

mod array;
mod number;
mod place;
mod text;

use serde::{Deserialize, Serialize};

pub(crate) use array::build_array;
pub(crate) use place::{Place, Stored};
pub(crate) use text::parse_hex;

/// One value, free of any width, unit or layout. It displays as a SQL literal.
///
/// `==` on scalars is structural: `Int(1)` differs from `Float(1.0)`. Filters compare by value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Scalar {
    /// SQL's `NULL`.
    Null,
    /// `TRUE` or `FALSE`.
    Boolean(bool),
    /// An integer, signed or not.
    Int(#[serde(with = "as_text")] i128),
    /// `unscaled × 10^-scale`. Against a floating-point column it is the nearest float.
    Decimal {
        /// The digits.
        #[serde(with = "as_text")]
        unscaled: i128,
        /// How many of them follow the point.
        scale: i8,
    },
    /// A decimal with too many digits for [`Decimal`](Self::Decimal), as text such as `1e300`.
    BigDecimal(String),
    /// Exactly this float, whatever the width of the column that it meets.
    Float(#[serde(with = "as_text")] f64),
    /// Text. Against a column of another type it is read as that type.
    String(String),
    /// Bytes.
    Binary(Vec<u8>),
    /// Days since 1970-01-01.
    Date(i32),
    /// Nanoseconds since midnight.
    Time(i64),
    /// Nanoseconds since 1970 began in UTC.
    Timestamp(#[serde(with = "as_text")] i128),
    /// A length of time in nanoseconds.
    Duration(#[serde(with = "as_text")] i128),
}

impl Scalar {
    /// Whether this is [`Null`](Self::Null).
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }
}

/// JSON's numbers hold neither NaN nor, for most readers, more than 53 bits.
mod as_text {
    use std::fmt::Display;
    use std::str::FromStr;

    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(value: &impl Display, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(value)
    }

    pub fn deserialize<'de, T, D>(from: D) -> Result<T, D::Error>
    where
        T: FromStr<Err: Display>,
        D: Deserializer<'de>,
    {
        String::deserialize(from)?.parse().map_err(serde::de::Error::custom)
    }
}

macro_rules! from {
    ($($variant:ident: $($source:ty),+;)*) => {$($(
        impl From<$source> for Scalar {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )+)*};
}

from! {
    Boolean: bool;
    Int: i8, i16, i32, i64, i128, u8, u16, u32, u64;
    Float: f32, f64;
    String: &str, String, &String;
    Binary: &[u8], Vec<u8>;
}

impl From<usize> for Scalar {
    fn from(value: usize) -> Self {
        Self::Int(value as i128)
    }
}

impl<T: Into<Scalar>> From<Option<T>> for Scalar {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
