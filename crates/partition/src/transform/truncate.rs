//! The truncate transform.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Decimal128Type;
use arrow_array::{ArrayRef, BinaryViewArray, StringViewArray};
use arrow_schema::DataType;
use lakebed_core::{Result, cast_lossless};

/// Integers come back as decimals, for the caller to fit to their type.
pub(super) fn apply(width: u32, values: &ArrayRef) -> Result<ArrayRef> {
    use DataType::*;
    let length = width as usize;
    let decimal = match *values.data_type() {
        Utf8View => {
            let cut = values.as_string_view().iter().map(|text| Some(first_chars(text?, length)));
            return Ok(Arc::new(cut.collect::<StringViewArray>()));
        }
        BinaryView => {
            let cut = values
                .as_binary_view()
                .iter()
                .map(|bytes| bytes.map(|b| &b[..length.min(b.len())]));
            return Ok(Arc::new(cut.collect::<BinaryViewArray>()));
        }
        Decimal32(precision, scale)
        | Decimal64(precision, scale)
        | Decimal128(precision, scale) => Decimal128(precision, scale),
        _ => Decimal128(38, 0),
    };
    let unscaled = cast_lossless(values, &decimal)?;
    let rounded = (unscaled.as_primitive::<Decimal128Type>())
        .unary::<_, Decimal128Type>(|value| value.wrapping_sub(value.rem_euclid(width.into())));
    Ok(Arc::new(rounded.with_data_type(decimal)))
}

pub(super) fn first_chars(text: &str, count: usize) -> &str {
    text.char_indices().nth(count).map_or(text, |(end, _)| &text[..end])
}
