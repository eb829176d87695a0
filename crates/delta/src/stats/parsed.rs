//! Statistics as the struct `stats_parsed` of a checkpoint, to and from their JSON.

use std::sync::Arc;

use arrow_array::builder::StringViewBuilder;
use arrow_array::{Array, ArrayRef, BooleanArray, StringViewArray, StructArray};
use arrow_json::writer::{EncoderOptions, make_encoder};
use arrow_schema::{DataType, Field};
use lakebed_core::{Error, Result};

use super::bounds::{Bound, Recorded};
use super::scanner::Wanted;
use super::{Leaf, MAX, MIN, NULLS, ROWS};
use crate::reshape::reshape;

const TIGHT: &str = "tightBounds";

/// The struct form of `json`, for the given leaves.
pub(crate) fn from_json(json: &StringViewArray, leaves: &[Leaf]) -> Result<StructArray> {
    let recorded = Recorded::new(leaves, json.iter());
    let signed = |counts| arrow_cast::cast(&counts, &DataType::Int64);
    let mut columns: Vec<(Vec<&str>, ArrayRef)> = vec![(vec![ROWS], signed(recorded.rows())?)];
    for kind in [MIN, MAX, NULLS] {
        for (index, leaf) in leaves.iter().enumerate() {
            let column = match kind {
                NULLS => signed(recorded.nulls(index))?,
                _ if !leaf.has_bounds() => continue,
                // A float's bound gets a wider type here, and has to stay a bound.
                MIN if leaf.was_float => recorded.min(index, leaf, Bound::Lower),
                MAX if leaf.was_float => recorded.max(index, leaf, Bound::Upper),
                MIN => recorded.min(index, leaf, Bound::AsRecorded),
                _ => recorded.max(index, leaf, Bound::AsRecorded),
            };
            let path = [kind].into_iter().chain(leaf.physical.iter().map(String::as_str));
            columns.push((path.collect(), column));
        }
    }
    let mut wanted = Wanted::default();
    wanted.insert([TIGHT], 0);
    let tight = json.iter().map(|json| {
        let mut slot = [None];
        wanted.scan(json?, &mut slot);
        slot[0]?.parse().ok()
    });
    columns.push((vec![TIGHT], Arc::new(tight.collect::<BooleanArray>())));
    let (fields, columns, _) = nest(&columns, 0)?.into_parts();
    Ok(StructArray::try_new(fields, columns, json.nulls().cloned())?)
}

fn nest(columns: &[(Vec<&str>, ArrayRef)], depth: usize) -> Result<StructArray> {
    let (mut fields, mut arrays) = (Vec::new(), Vec::new());
    for group in
        columns.chunk_by(|a, b| a.0[depth] == b.0[depth] && a.0.len().min(b.0.len()) > depth + 1)
    {
        let (path, leaf) = &group[0];
        let array: ArrayRef =
            if path.len() > depth + 1 { Arc::new(nest(group, depth + 1)?) } else { leaf.clone() };
        fields.push(Field::new(path[depth], array.data_type().clone(), true));
        arrays.push(array);
    }
    Ok(StructArray::try_new(fields.into(), arrays, None)?)
}

/// `json`, with what it lacks taken from `parsed`.
pub(crate) fn fill_json(
    json: &StringViewArray,
    parsed: &StructArray,
    leaves: &[Leaf],
) -> Result<StringViewArray> {
    if (0..json.len()).all(|row| json.is_valid(row) || parsed.is_null(row)) {
        return Ok(json.clone());
    }
    // The table's types give INT96 timestamps their zone, and widen what has been widened.
    let typed = from_json(&StringViewArray::new_null(0), leaves)?;
    let parsed = reshape(parsed, typed.fields())?;
    let field = Arc::new(Field::new("stats", parsed.data_type().clone(), true));
    let options = EncoderOptions::default();
    let mut encoder = make_encoder(&field, &parsed, &options)?;
    let (mut filled, mut scratch) = (StringViewBuilder::with_capacity(json.len()), Vec::new());
    for (row, json) in json.iter().enumerate() {
        if json.is_none() && parsed.is_valid(row) {
            scratch.clear();
            encoder.encode(row, &mut scratch);
            filled.append_value(str::from_utf8(&scratch).map_err(Error::corrupt)?);
        } else {
            filled.append_option(json);
        }
    }
    Ok(filled.finish())
}
