//! The values of partition columns, which the log keeps as text.

use arrow_array::types::Decimal128Type;
use arrow_cast::parse::parse_decimal;
use lakebed_core::{Error, Result, Scalar};

use crate::schema::mapping::Mapping;
use crate::schema::{self, Field, Type};
use crate::text;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct PartitionColumn {
    pub name: String,
    /// Its key in `partitionValues`.
    pub key: String,
    pub data_type: Type,
}

impl PartitionColumn {
    pub fn new(name: &str, fields: &[Field], mapping: Mapping) -> Result<Self> {
        let field =
            schema::position(fields, name).map(|index| &fields[index]).ok_or_else(|| {
                Error::corrupt(format!("partition column `{name}` is not in the table's schema"))
            })?;
        Ok(Self {
            name: field.name.clone(),
            key: field.physical_name(mapping).into(),
            data_type: field.data_type.clone(),
        })
    }

    /// This column's value among the entries of a file's `partitionValues`.
    pub fn value<'a>(
        &self,
        entries: impl Iterator<Item = (&'a str, Option<&'a str>)>,
    ) -> Result<Scalar> {
        let mut entries = entries;
        match entries.find(|(key, _)| key.eq_ignore_ascii_case(&self.key)) {
            None | Some((_, None | Some(""))) => Ok(Scalar::Null),
            Some((_, Some(text))) => self.parse(text).ok_or_else(|| {
                Error::corrupt(format!(
                    "partition value {text:?} of column `{}` is not a valid {}",
                    self.name, self.data_type
                ))
            }),
        }
    }

    fn parse(&self, text: &str) -> Option<Scalar> {
        Some(match self.data_type {
            Type::String => Scalar::String(text.into()),
            Type::Binary => Scalar::Binary(text.into()),
            Type::Boolean => Scalar::Boolean(text.to_ascii_lowercase().parse().ok()?),
            Type::Byte => Scalar::Int(text.parse::<i8>().ok()?.into()),
            Type::Short => Scalar::Int(text.parse::<i16>().ok()?.into()),
            Type::Integer => Scalar::Int(text.parse::<i32>().ok()?.into()),
            Type::Long => Scalar::Int(text.parse::<i64>().ok()?.into()),
            Type::Float => Scalar::Float(text.parse::<f32>().ok()?.into()),
            Type::Double => Scalar::Float(text.parse().ok()?),
            Type::Decimal(precision, scale) => {
                let scale = scale as i8;
                let unscaled = parse_decimal::<Decimal128Type>(text, precision, scale).ok()?;
                Scalar::Decimal { unscaled, scale }
            }
            Type::Date => Scalar::Date(text::parse_date(text)?),
            Type::Timestamp | Type::TimestampNtz => {
                Scalar::Timestamp(i128::from(text::parse_timestamp(text)?) * 1000)
            }
            _ => return None,
        })
    }

    /// The text that reads back as `value`, or an error if the log has none.
    pub fn format(&self, value: &Scalar) -> Result<Option<String>> {
        let text = match value {
            Scalar::Null => return Ok(None),
            Scalar::String(text) => Some(text.clone()),
            Scalar::Binary(bytes) => String::from_utf8(bytes.clone()).ok(),
            Scalar::Boolean(flag) => Some(flag.to_string()),
            Scalar::Int(number) => Some(number.to_string()),
            Scalar::Float(number) => Some(
                match self.data_type {
                    Type::Float => format!("{:?}", *number as f32),
                    _ => format!("{number:?}"),
                }
                .replace("inf", "Infinity"),
            ),
            Scalar::Decimal { unscaled, scale } => Some(text::format_decimal(*unscaled, *scale)),
            Scalar::Date(days) => text::format_date(*days),
            Scalar::Timestamp(nanos) if self.data_type == Type::Timestamp => {
                text::format_micros(nanos / 1000, "%Y-%m-%dT%H:%M:%S%.6fZ")
            }
            Scalar::Timestamp(nanos) => text::format_micros(nanos / 1000, "%Y-%m-%d %H:%M:%S%.6f"),
            _ => None,
        };
        match text {
            Some(text) if text.is_empty() => Err(Error::invalid_input(format!(
                "partition column `{}` holds an empty string, which Delta would read back as \
                 null; to make it null, use --null '' on a source or nullif(x, '') in an expression",
                self.name
            ))),
            Some(text) => Ok(Some(text)),
            None => Err(Error::invalid_input(format!(
                "partition column `{}` holds {value}, which Delta's log cannot spell",
                self.name
            ))),
        }
    }
}
