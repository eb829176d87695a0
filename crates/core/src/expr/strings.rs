//! Functions of strings. Lengths and positions count characters.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, Int64Array, StringViewArray};
use arrow_schema::DataType;
use arrow_string::concat_elements::concat_elements_string_view_array;
use arrow_string::like;

use super::Function;
use super::function::wrong_type;
use super::value::Value;
use crate::domain::Domain;
use crate::{Result, cast_lossless};

pub(super) fn apply(function: Function, args: &[Value], rows: usize) -> Result<ArrayRef> {
    // As in Spark, any value is taken as its text.
    let text = |i: usize| -> Result<StringViewArray> {
        let array = args[i].clone().into_array(rows)?;
        Ok(cast_lossless(&array, &DataType::Utf8View)?.as_string_view().clone())
    };
    let integers = |value: Value| -> Result<Int64Array> {
        Ok(value.into_type(&DataType::Int64, rows)?.as_primitive::<Int64Type>().clone())
    };
    if function == Function::Length && Domain::of(&args[0].data_type()) == Domain::Binary {
        let lengths = arrow_string::length::length(&args[0].clone().into_array(rows)?)?;
        return cast_lossless(&lengths, &DataType::Int64);
    }
    let first = text(0)?;
    Ok(match function {
        Function::Length => {
            let lengths = first.iter().map(|text| Some(text?.chars().count() as i64));
            Arc::new(lengths.collect::<Int64Array>())
        }
        Function::Lower => map(&first, str::to_lowercase),
        Function::Upper => map(&first, str::to_uppercase),
        Function::Trim => map(&first, |text| text.trim_matches(' ')),
        Function::LeftTrim => map(&first, |text| text.trim_start_matches(' ')),
        Function::RightTrim => map(&first, |text| text.trim_end_matches(' ')),
        Function::Contains => Arc::new(like::contains(&first, &text(1)?)?),
        Function::StartsWith => Arc::new(like::starts_with(&first, &text(1)?)?),
        Function::EndsWith => Arc::new(like::ends_with(&first, &text(1)?)?),
        Function::Concat => Arc::new((1..args.len()).try_fold(first, |all, i| -> Result<_> {
            Ok(concat_elements_string_view_array(&all, &text(i)?)?)
        })?),
        Function::Replace => {
            let (old, new) = (text(1)?, text(2)?);
            let replaced = first.iter().zip(&old).zip(&new).map(|((text, old), new)| {
                let (text, old, new) = (text?, old?, new?);
                Some(if old.is_empty() { text.to_owned() } else { text.replace(old, new) })
            });
            Arc::new(replaced.collect::<StringViewArray>())
        }
        Function::Substring => {
            let to_the_end = Value::Literal(i64::MAX.into());
            let starts = integers(args[1].clone())?;
            let lengths = integers(args.get(2).cloned().unwrap_or(to_the_end))?;
            let parts = first.iter().zip(&starts).zip(&lengths);
            let parts =
                parts.map(|((text, start), length)| Some(substring(text?, start?, length?)));
            Arc::new(parts.collect::<StringViewArray>())
        }
        _ => return Err(wrong_type("another type", &args[0].data_type())),
    })
}

fn map<'a, T: AsRef<str>>(texts: &'a StringViewArray, f: impl Fn(&'a str) -> T) -> ArrayRef {
    Arc::new(texts.iter().map(|text| text.map(&f)).collect::<StringViewArray>())
}

/// The first character is at 1 (or 0), and the last at -1.
fn substring(text: &str, start: i64, length: i64) -> &str {
    let first = if start < 0 { text.chars().count() as i64 + start } else { (start - 1).max(0) };
    let offset = |chars: i64| {
        text.char_indices().nth(chars.max(0) as usize).map_or(text.len(), |(offset, _)| offset)
    };
    &text[offset(first)..offset(first.saturating_add(length.max(0)))]
}
