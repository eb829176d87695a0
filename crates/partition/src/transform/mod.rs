//! Partition transforms, as the Iceberg specification defines them.

mod bucket;
mod field;
mod project;
mod relax;
mod time;
mod truncate;

use std::fmt;
use std::str::FromStr;

use arrow_array::{ArrayRef, new_null_array};
use arrow_schema::DataType;
use lakebed_core::{Error, Result, Scalar, cast_lossless, type_name};
use serde::{Deserialize, Serialize};

use crate::schema::value_type;
pub use field::PartitionField;
pub(crate) use field::{resolve_name, split_list};
pub use project::Projection;
pub(crate) use relax::{Outcome, join, relax};

/// A function from a column's values to partition values. Null always gives null.
///
/// It displays and parses as in Iceberg's metadata: `day`, `bucket[16]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Transform {
    /// The value itself.
    Identity,
    /// Years since 1970, in UTC.
    Year,
    /// Months since January 1970, in UTC.
    Month,
    /// The date in UTC.
    Day,
    /// Hours since 1970 began in UTC.
    Hour,
    /// The value's Murmur3 hash, modulo this many buckets.
    Bucket(u32),
    /// A number rounded down to a multiple of this width, or so many first characters or bytes.
    Truncate(u32),
    /// Always null.
    Void,
}

impl Transform {
    /// The type of the partition values: a date for `Day`, and `Int32` for other counts and buckets.
    ///
    /// # Errors
    /// `InvalidInput` if the transform is not defined on `source`, or its number is out of range.
    pub fn result_type(self, source: &DataType) -> Result<DataType> {
        use DataType::*;
        self.check_number()?;
        let source = match source {
            Dictionary(..) | RunEndEncoded(..) => value_type(source),
            plain => plain.clone(),
        };
        let is_instant = matches!(source, Date32 | Date64 | Timestamp(..));
        let has_width = source.is_integer()
            || matches!(source, Decimal32(..) | Decimal64(..) | Decimal128(..))
            || matches!(value_type(&source), Utf8View | BinaryView);
        let is_hashed = matches!(source, Time32(_) | Time64(_) | FixedSizeBinary(_));
        Ok(match self {
            Self::Identity if !source.is_nested() && !matches!(source, Interval(_)) => source,
            Self::Year | Self::Month if is_instant => Int32,
            Self::Day if is_instant => Date32,
            Self::Hour if matches!(source, Timestamp(..)) => Int32,
            Self::Bucket(_) if is_instant || has_width || is_hashed => Int32,
            Self::Truncate(_) if has_width => source,
            Self::Void => source,
            _ => {
                let source = type_name(&source);
                return Err(Error::invalid_input(format!("{self} is not defined on {source}")));
            }
        })
    }

    /// The partition value of each of `values`.
    ///
    /// ```
    /// use arrow_array::{Array, ArrayRef, Int64Array};
    /// use lakebed_partition::Transform;
    ///
    /// let values: ArrayRef = std::sync::Arc::new(Int64Array::from(vec![-1, 15]));
    /// let tens = Transform::Truncate(10).apply(&values)?;
    /// assert_eq!(tens.to_data(), Int64Array::from(vec![-10, 10]).to_data());
    /// # Ok::<(), lakebed_partition::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`result_type`](Self::result_type), and `InvalidInput` if a result does not fit that type.
    pub fn apply(self, values: &ArrayRef) -> Result<ArrayRef> {
        let to = self.result_type(values.data_type())?;
        let plain = || cast_lossless(values, &value_type(values.data_type()));
        let result = match self {
            Self::Identity => values.clone(),
            Self::Year | Self::Month | Self::Day | Self::Hour => time::apply(self, &plain()?)?,
            Self::Bucket(count) => bucket::apply(count, &plain()?)?,
            Self::Truncate(width) => truncate::apply(width, &plain()?)?,
            Self::Void => new_null_array(&to, values.len()),
        };
        cast_lossless(&result, &to)
    }

    /// A partition value as its folder shows it: `2024-03`, and not 650 months.
    pub fn label(self, value: &Scalar) -> Scalar {
        time::label(self, value).map_or_else(|| value.clone(), Scalar::String)
    }

    fn check_number(self) -> Result<()> {
        match self {
            Self::Bucket(n) | Self::Truncate(n) if n == 0 || n > i32::MAX as u32 => Err(
                Error::invalid_input(format!("{self}: the number must be from 1 to {}", i32::MAX)),
            ),
            _ => Ok(()),
        }
    }

    /// The name, and the number if it takes one.
    fn parts(self) -> (&'static str, Option<u32>) {
        match self {
            Self::Identity => ("identity", None),
            Self::Year => ("year", None),
            Self::Month => ("month", None),
            Self::Day => ("day", None),
            Self::Hour => ("hour", None),
            Self::Bucket(count) => ("bucket", Some(count)),
            Self::Truncate(width) => ("truncate", Some(width)),
            Self::Void => ("void", None),
        }
    }

    /// The inverse of `parts`, in either case. Spark's plurals, such as `days`, count too.
    fn from_parts(name: &str, number: Option<u32>) -> Option<Self> {
        Some(match (name.to_ascii_lowercase().as_str(), number) {
            ("identity", None) => Self::Identity,
            ("year" | "years", None) => Self::Year,
            ("month" | "months", None) => Self::Month,
            ("day" | "days", None) => Self::Day,
            ("hour" | "hours", None) => Self::Hour,
            ("bucket", Some(count)) => Self::Bucket(count),
            ("truncate", Some(width)) => Self::Truncate(width),
            ("void", None) => Self::Void,
            _ => return None,
        })
    }
}

impl fmt::Display for Transform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.parts() {
            (name, Some(number)) => write!(f, "{name}[{number}]"),
            (name, None) => f.write_str(name),
        }
    }
}

impl FromStr for Transform {
    type Err = Error;

    /// Fails with `Unsupported` for a name that no transform has.
    fn from_str(text: &str) -> Result<Self> {
        let transform = match text.strip_suffix(']').and_then(|text| text.split_once('[')) {
            Some((name, number)) => Self::from_parts(name, number.trim().parse().ok()),
            None => Self::from_parts(text, None),
        };
        let transform =
            transform.ok_or_else(|| Error::unsupported(format!("unknown transform `{text}`")))?;
        transform.check_number().map(|()| transform)
    }
}
