//! The Arrow type of each primitive and logical type, and the builders of their values.

use std::mem;
use std::sync::Arc;

use arrow_array::builder::BinaryViewBuilder;
use arrow_array::types::{Decimal256Type, DecimalType};
use arrow_buffer::{BooleanBufferBuilder, Buffer, IntervalMonthDayNano, MutableBuffer, i256};
use arrow_data::ArrayData;
use arrow_schema::{DataType, IntervalUnit};
use lakebed_core::{Error, Result};
use uuid::Uuid;

use super::Budget;
use crate::cursor::Cursor;
use crate::{Enum, Logical, Schema};

const VIEW_BYTES: usize = 16;

pub(super) enum Leaf {
    Boolean(BooleanBufferBuilder),
    Views(Variable, Box<BinaryViewBuilder>),
    Flat { stored: Stored, width: usize, values: MutableBuffer },
}

/// How a value of varying width is stored.
pub(super) enum Variable {
    Bytes,
    String,
    Symbol(Arc<Enum>),
}

/// How a value that has one width in Arrow is stored.
#[derive(Clone, Copy)]
pub(super) enum Stored {
    Int,
    Long,
    Float,
    Double,
    Fixed,
    UuidText,
    Duration,
    /// `size` is that of the fixed, if it is one.
    Decimal {
        size: Option<usize>,
        precision: u8,
    },
}

impl Leaf {
    pub fn new(schema: &Schema) -> Result<(DataType, Self)> {
        let flat = |data_type: DataType, stored| {
            let width = match data_type {
                DataType::FixedSizeBinary(size) => size as usize,
                _ => data_type.primitive_width().unwrap_or_default(),
            };
            (data_type, Self::Flat { stored, width, values: MutableBuffer::new(0) })
        };
        let views = |data_type, stored| (data_type, Self::Views(stored, Box::default()));
        let decimal = |size, precision, scale| {
            let data_type = match precision {
                ..=38 => DataType::Decimal128(precision as u8, scale as i8),
                39..=76 => DataType::Decimal256(precision as u8, scale as i8),
                _ => return Err(Error::unsupported(format!("a decimal of {precision} digits"))),
            };
            Ok(flat(data_type, Stored::Decimal { size, precision: precision as u8 }))
        };
        Ok(match *schema {
            Schema::Boolean => (DataType::Boolean, Self::Boolean(BooleanBufferBuilder::new(0))),
            Schema::Int(Some(Logical::Date)) => flat(DataType::Date32, Stored::Int),
            Schema::Int(Some(Logical::Time(unit))) => flat(DataType::Time32(unit), Stored::Int),
            Schema::Int(_) => flat(DataType::Int32, Stored::Int),
            Schema::Long(Some(Logical::Time(unit))) => flat(DataType::Time64(unit), Stored::Long),
            Schema::Long(Some(Logical::Timestamp { unit, utc })) => {
                flat(DataType::Timestamp(unit, utc.then(|| "UTC".into())), Stored::Long)
            }
            Schema::Long(_) => flat(DataType::Int64, Stored::Long),
            Schema::Float => flat(DataType::Float32, Stored::Float),
            Schema::Double => flat(DataType::Float64, Stored::Double),
            Schema::Bytes(Some(Logical::Decimal { precision, scale })) => {
                decimal(None, precision, scale)?
            }
            Schema::Fixed {
                size, logical: Some(Logical::Decimal { precision, scale }), ..
            } => decimal(Some(size), precision, scale)?,
            Schema::Fixed { logical: Some(Logical::Duration), .. } => {
                flat(DataType::Interval(IntervalUnit::MonthDayNano), Stored::Duration)
            }
            Schema::Fixed { size, .. } => {
                flat(DataType::FixedSizeBinary(size as i32), Stored::Fixed)
            }
            Schema::String(Some(Logical::Uuid)) => {
                flat(DataType::FixedSizeBinary(16), Stored::UuidText)
            }
            Schema::String(_) => views(DataType::Utf8View, Variable::String),
            Schema::Enum(ref it) => views(DataType::Utf8View, Variable::Symbol(it.clone())),
            _ => views(DataType::BinaryView, Variable::Bytes),
        })
    }

    #[inline]
    pub fn push(&mut self, cursor: &mut Cursor, budget: &mut Budget) -> Result<()> {
        match self {
            Self::Boolean(values) => values.append(cursor.boolean()?),
            Self::Views(stored, values) => {
                let value = match stored {
                    Variable::Bytes => cursor.bytes()?,
                    Variable::String => cursor.string()?.as_bytes(),
                    Variable::Symbol(it) => cursor.choose(&it.symbols)?.as_bytes(),
                };
                budget.spend(VIEW_BYTES + value.len())?;
                values.try_append_value(value)?;
            }
            Self::Flat { stored, width, values } => {
                budget.spend(*width)?;
                match *stored {
                    Stored::Int => values.push(cursor.int()?),
                    Stored::Long => values.push(cursor.long()?),
                    Stored::Float => values.push(f32::from_le_bytes(cursor.array()?)),
                    Stored::Double => values.push(f64::from_le_bytes(cursor.array()?)),
                    Stored::Fixed => values.extend_from_slice(cursor.take(*width)?),
                    Stored::UuidText => {
                        values.extend_from_slice(uuid(cursor.string()?)?.as_bytes())
                    }
                    Stored::Duration => values.push(duration(cursor)?),
                    Stored::Decimal { size, precision } => {
                        let size = size.map_or_else(|| cursor.length(), Ok)?;
                        let value = decimal(cursor.take(size)?, precision)?;
                        if *width == size_of::<i128>() {
                            values.push(value.as_i128());
                        } else {
                            values.push(value);
                        }
                    }
                }
            }
        }
        Ok(())
    }

    /// Fills the place of a null.
    pub fn push_placeholder(&mut self, budget: &mut Budget) -> Result<()> {
        match self {
            Self::Boolean(values) => values.append(false),
            Self::Views(_, values) => {
                budget.spend(VIEW_BYTES)?;
                values.append_value([]);
            }
            Self::Flat { width, values, .. } => {
                budget.spend(*width)?;
                values.extend_zeros(*width);
            }
        }
        Ok(())
    }

    /// Takes the buffers of the values appended so far.
    pub fn finish(&mut self) -> Vec<Buffer> {
        match self {
            Self::Boolean(values) => vec![values.finish().into_inner()],
            Self::Views(_, values) => ArrayData::from(values.finish()).buffers().to_vec(),
            Self::Flat { values, .. } => {
                vec![mem::replace(values, MutableBuffer::new(values.len())).into()]
            }
        }
    }
}

fn uuid(text: &str) -> Result<Uuid> {
    Uuid::try_parse(text).map_err(|_| Error::corrupt(format!("{text:.60} is not a UUID")))
}

fn duration(cursor: &mut Cursor) -> Result<IntervalMonthDayNano> {
    let mut part = || cursor.array().map(u32::from_le_bytes);
    let (months, days, millis) = (part()?, part()?, part()?);
    match (i32::try_from(months), i32::try_from(days)) {
        (Ok(months), Ok(days)) => {
            Ok(IntervalMonthDayNano::new(months, days, i64::from(millis) * 1_000_000))
        }
        _ => Err(Error::unsupported(format!("a duration of {months} months and {days} days"))),
    }
}

fn decimal(big_endian: &[u8], precision: u8) -> Result<i256> {
    let negative = big_endian.first().is_some_and(|byte| *byte >= 0x80);
    let sign = if negative { 0xff } else { 0 };
    let (padding, digits) = big_endian.split_at(big_endian.len().saturating_sub(32));
    let mut bytes = [sign; 32];
    bytes[32 - digits.len()..].copy_from_slice(digits);
    let value = i256::from_be_bytes(bytes);
    let fits = padding.iter().all(|byte| *byte == sign)
        && value.is_negative() == negative
        && Decimal256Type::is_valid_decimal_precision(value, precision);
    if fits {
        Ok(value)
    } else {
        Err(Error::corrupt(format!("a decimal has over {precision} digits")))
    }
}
