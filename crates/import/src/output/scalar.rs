//! The text of one value, the same in every format.

use std::fmt::Write;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, ArrayRef, StringViewArray};
use arrow_cast::cast;
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::{ArrowError, DataType, Field, TimeUnit};

use crate::values::calendar::{self, NANOS_PER_SECOND, SECONDS_PER_DAY};

pub(super) type Result<T = ()> = std::result::Result<T, ArrowError>;

/// Appends the text of a row's value.
pub(super) type Render<'a> = Box<dyn Fn(usize, &mut String) -> Result + 'a>;

const FORMAT: FormatOptions<'static> = FormatOptions::new().with_display_error(false);

/// The same values without dictionaries or runs, and with one layout for text and one for bytes.
pub(super) fn plain_layout(array: &ArrayRef) -> Result<ArrayRef> {
    match array.data_type() {
        DataType::Dictionary(_, values) => plain_layout(&cast(array, values)?),
        DataType::RunEndEncoded(_, values) => plain_layout(&cast(array, values.data_type())?),
        DataType::Utf8 | DataType::LargeUtf8 => cast(array, &DataType::Utf8View),
        DataType::Binary | DataType::LargeBinary => cast(array, &DataType::BinaryView),
        DataType::Float16 => cast(array, &DataType::Float32),
        _ => Ok(array.clone()),
    }
}

/// The values in their usual spelling, if `field` says that they are UUIDs.
pub(super) fn uuids(field: &Field, array: &ArrayRef) -> Option<ArrayRef> {
    let is_uuid = field.extension_type_name() == Some("arrow.uuid");
    let array = array.as_fixed_size_binary_opt().filter(|_| is_uuid)?;
    let spell = |bytes: &[u8]| {
        let mut text = String::with_capacity(36);
        for (at, byte) in bytes.iter().enumerate() {
            text.extend(matches!(at, 4 | 6 | 8 | 10).then_some('-'));
            let _ = write!(text, "{byte:02x}");
        }
        text
    };
    Some(Arc::new(array.iter().map(|bytes| bytes.map(spell)).collect::<StringViewArray>()))
}

/// Renders the non-null values of an array in its plain layout that is neither text nor nested.
pub(super) fn renderer(array: &dyn Array) -> Result<Render<'_>> {
    let integers =
        || Ok::<_, ArrowError>(cast(array, &DataType::Int64)?.as_primitive::<Int64Type>().clone());
    Ok(match *array.data_type() {
        DataType::Date32 | DataType::Date64 => {
            let per_day =
                if array.data_type() == &DataType::Date32 { 1 } else { SECONDS_PER_DAY * 1_000 };
            let values = integers()?;
            Box::new(move |row, out| {
                push_date(values.value(row).div_euclid(per_day), out);
                Ok(())
            })
        }
        DataType::Timestamp(unit, ref zone) => {
            let values = integers()?;
            Box::new(move |row, out| {
                push_timestamp(values.value(row), unit, out);
                out.extend(zone.as_ref().map(|_| 'Z'));
                Ok(())
            })
        }
        ref data_type => {
            let binary = matches!(data_type, DataType::BinaryView | DataType::FixedSizeBinary(_));
            let prefix = if binary { "\\x" } else { "" };
            let formatter = ArrayFormatter::try_new(array, &FORMAT)?;
            Box::new(move |row, out| {
                out.push_str(prefix);
                formatter.value(row).write(out)
            })
        }
    })
}

fn push_padded(value: i64, width: u32, out: &mut String) {
    out.extend(
        (0..width).rev().map(|place| char::from(b'0' + (value / 10_i64.pow(place) % 10) as u8)),
    );
}

fn push_date(days: i64, out: &mut String) {
    let (year, month, day) = calendar::date(days);
    if (0..10_000).contains(&year) {
        push_padded(year, 4, out);
    } else {
        let _ = write!(out, "{year:+05}");
    }
    for part in [month, day] {
        out.push('-');
        push_padded(part.into(), 2, out);
    }
}

fn push_timestamp(value: i64, unit: TimeUnit, out: &mut String) {
    let per_second = NANOS_PER_SECOND / calendar::nanos_in(unit);
    let seconds = value.div_euclid(per_second);
    push_date(seconds.div_euclid(SECONDS_PER_DAY), out);
    let time = seconds.rem_euclid(SECONDS_PER_DAY);
    for (separator, part) in [('T', time / 3600), (':', time / 60 % 60), (':', time % 60)] {
        out.push(separator);
        push_padded(part, 2, out);
    }
    let nanos = value.rem_euclid(per_second) * calendar::nanos_in(unit);
    if nanos != 0 {
        let width =
            [3, 6].into_iter().find(|width| nanos % 10_i64.pow(9 - width) == 0).unwrap_or(9);
        out.push('.');
        push_padded(nanos / 10_i64.pow(9 - width), width, out);
    }
}
