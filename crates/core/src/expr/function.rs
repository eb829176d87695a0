//! The functions that expressions may call.

use std::ops::RangeInclusive;
use std::sync::Arc;

use arrow_arith::temporal::{DatePart, date_part};
use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{Array, ArrayRef, BooleanArray, new_null_array};
use arrow_schema::DataType;
use arrow_select::nullif::nullif;
use arrow_select::zip::zip;

use super::value::{Value, is_true};
use super::{Arithmetic, strings};
use crate::cast::{relabel, strict_cast};
use crate::compare::decimal_type;
use crate::domain::Domain;
use crate::mask::is_valid;
use crate::{Comparison, Context, Error, Result, Scalar, type_name};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Function {
    Abs,
    Ceil,
    Coalesce,
    Concat,
    Contains,
    Date,
    EndsWith,
    Floor,
    Greatest,
    IsNan,
    Least,
    Length,
    Lower,
    LeftTrim,
    NullIf,
    Part(DatePart),
    Replace,
    RightTrim,
    Round,
    StartsWith,
    Substring,
    Trim,
    Upper,
}

const MANY: usize = usize::MAX;

/// Each function, its names, and how many arguments it takes.
const FUNCTIONS: &[(Function, &[&str], RangeInclusive<usize>)] = &[
    (Function::Abs, &["abs"], 1..=1),
    (Function::Ceil, &["ceil", "ceiling"], 1..=1),
    (Function::Coalesce, &["coalesce", "ifnull", "nvl"], 1..=MANY),
    (Function::Concat, &["concat"], 1..=MANY),
    (Function::Contains, &["contains"], 2..=2),
    (Function::Date, &["date", "to_date"], 1..=1),
    (Function::EndsWith, &["ends_with", "endswith"], 2..=2),
    (Function::Floor, &["floor"], 1..=1),
    (Function::Greatest, &["greatest"], 1..=MANY),
    (Function::IsNan, &["isnan"], 1..=1),
    (Function::Least, &["least"], 1..=MANY),
    (Function::Length, &["length", "len", "char_length", "character_length"], 1..=1),
    (Function::Lower, &["lower", "lcase"], 1..=1),
    (Function::LeftTrim, &["ltrim"], 1..=1),
    (Function::NullIf, &["nullif"], 2..=2),
    (Function::Part(DatePart::Year), &["year"], 1..=1),
    (Function::Part(DatePart::Quarter), &["quarter"], 1..=1),
    (Function::Part(DatePart::Month), &["month"], 1..=1),
    (Function::Part(DatePart::Week), &["week", "weekofyear"], 1..=1),
    (Function::Part(DatePart::Day), &["day", "dayofmonth"], 1..=1),
    (Function::Part(DatePart::DayOfWeekSunday1), &["dayofweek"], 1..=1),
    (Function::Part(DatePart::DayOfYear), &["dayofyear"], 1..=1),
    (Function::Part(DatePart::Hour), &["hour"], 1..=1),
    (Function::Part(DatePart::Minute), &["minute"], 1..=1),
    (Function::Part(DatePart::Second), &["second"], 1..=1),
    (Function::Replace, &["replace"], 3..=3),
    (Function::RightTrim, &["rtrim"], 1..=1),
    (Function::Round, &["round"], 1..=2),
    (Function::StartsWith, &["starts_with", "startswith"], 2..=2),
    (Function::Substring, &["substring", "substr"], 2..=3),
    (Function::Trim, &["trim"], 1..=1),
    (Function::Upper, &["upper", "ucase"], 1..=1),
];

impl Function {
    pub(crate) fn named(name: &str) -> Result<Self> {
        let found = FUNCTIONS.iter().find(|(_, names, _)| names.contains(&name));
        let unknown = || Error::unsupported(format!("the function {name:.40}() is not supported"));
        found.map(|(function, ..)| *function).ok_or_else(unknown)
    }

    pub(crate) fn name(self) -> &'static str {
        FUNCTIONS.iter().find(|entry| entry.0 == self).map_or("", |(_, names, _)| names[0])
    }

    pub(crate) fn arity(self) -> RangeInclusive<usize> {
        FUNCTIONS.iter().find(|entry| entry.0 == self).map_or(1..=1, |(.., arity)| arity.clone())
    }

    /// Calls the function with as many arguments as its [arity](Self::arity) allows.
    pub(super) fn apply(self, args: &[Value], rows: usize) -> Result<ArrayRef> {
        let first = || args[0].clone().into_array(rows);
        let result = || match self {
            Self::Abs => abs(&args[0], rows),
            Self::Ceil | Self::Floor | Self::Round => self.round(first()?, args.get(1)),
            Self::Greatest => extreme(Comparison::Gt, args, rows),
            Self::Least => extreme(Comparison::Lt, args, rows),
            Self::NullIf => {
                Ok(nullif(&first()?, &args[0].compare(Comparison::Eq, &args[1], rows)?)?)
            }
            Self::Date => args[0].clone().cast(&DataType::Date32, rows),
            Self::Part(part) => part_in_utc(first()?, part),
            _ => strings::apply(self, args, rows),
        };
        result().context(|| format!("{}()", self.name()))
    }

    fn round(self, array: ArrayRef, digits: Option<&Value>) -> Result<ArrayRef> {
        let digits = match digits {
            None => 0,
            Some(Value::Literal(Scalar::Int(digits @ -38..=38))) => *digits as i8,
            Some(_) => return Err(Error::invalid_input("the digits must be from -38 to 38")),
        };
        match Domain::of(array.data_type()) {
            Domain::Null => Ok(array),
            Domain::Exact { scale, .. } if scale <= digits => Ok(array),
            Domain::Exact { precision, scale } => {
                // Arrow's cast from a decimal rounds halves away from zero.
                let precision = i16::from(precision).max(scale.into()) + 1;
                let array = strict_cast(&array, &decimal_type(precision, scale))?;
                let nearest = strict_cast(&array, &decimal_type(precision, digits))?;
                let (overshot, back) = match self {
                    Self::Floor => (Comparison::Gt, Arithmetic::Subtract),
                    Self::Ceil => (Comparison::Lt, Arithmetic::Add),
                    _ => return Ok(nearest),
                };
                let (rows, nearest) = (array.len(), Value::Array(nearest));
                let overshot = nearest.compare(overshot, &Value::Array(array), rows)?;
                back.apply(nearest, Value::Array(strict_cast(&overshot, &DataType::Int8)?), rows)
            }
            Domain::Float => {
                let floats = strict_cast(&array, &DataType::Float64)?;
                let factor = 10_f64.powi(digits.into());
                let round = |value: f64| match self {
                    Self::Floor => value.floor(),
                    Self::Ceil => value.ceil(),
                    _ if (value * factor).abs() >= 2_f64.powi(53) => value,
                    _ => (value * factor).round() / factor,
                };
                Ok(Arc::new(floats.as_primitive::<Float64Type>().unary::<_, Float64Type>(round)))
            }
            _ => Err(wrong_type("a number", array.data_type())),
        }
    }
}

fn abs(value: &Value, rows: usize) -> Result<ArrayRef> {
    let is_negative = value.compare(Comparison::Lt, &Value::Literal(Scalar::Int(0)), rows)?;
    let signs =
        is_true(&is_negative).iter().map(|bit| if bit { -1 } else { 1 }).collect::<Vec<_>>();
    let signs = Value::Array(Arc::new(arrow_array::Int8Array::from(signs)));
    Arithmetic::Multiply.apply(value.clone(), signs, rows)
}

/// The greatest or least of the values that are not null.
fn extreme(beats: Comparison, args: &[Value], rows: usize) -> Result<ArrayRef> {
    let common = Value::common_type(args.iter())?;
    args.iter().try_fold(new_null_array(&common, rows), |best, arg| {
        let next = arg.clone().into_type(&common, rows)?;
        let wins = Value::Array(next.clone()).compare(beats, &Value::Array(best.clone()), rows)?;
        let wins = BooleanArray::new(&is_true(&wins) | &!&is_valid(&best), None);
        Ok(zip(&wins, &next, &best)?)
    })
}

fn part_in_utc(array: ArrayRef, part: DatePart) -> Result<ArrayRef> {
    let array = match array.data_type() {
        DataType::Null => return Ok(new_null_array(&DataType::Int32, array.len())),
        DataType::Timestamp(unit, _) => relabel(&array, &DataType::Timestamp(*unit, None))?,
        DataType::Date32 | DataType::Date64 | DataType::Time32(_) | DataType::Time64(_) => array,
        other => return Err(wrong_type("a date or a time", other)),
    };
    let parts = date_part(&array, part)?;
    match parts.null_count() == array.null_count() {
        true => Ok(parts),
        false => Err(Error::invalid_input("a value is beyond the calendar")),
    }
}

pub(super) fn wrong_type(wanted: &str, found: &DataType) -> Error {
    Error::invalid_input(format!("expected {wanted}, found {}", type_name(found)))
}
