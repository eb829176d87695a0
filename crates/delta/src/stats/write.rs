//! The JSON statistics of a file that this crate wrote.

use std::collections::HashMap;

use arrow_schema::Schema;
use lakebed_core::{ColumnPath, Result, Scalar};
use lakebed_partition::{ColumnSummary, DataFile};
use serde_json::Value;

use super::{Leaf, MAX, MIN, NULLS, ROWS};
use crate::definition::Definition;
use crate::properties;
use crate::schema::Type;
use crate::text;

/// A longer string would bloat the log more than it helps to skip.
const LONGEST_STRING: usize = 256;

/// The leaves that the table wants statistics for.
pub(crate) fn indexed(table: &Definition) -> Vec<Leaf> {
    let mut leaves = Leaf::all(table);
    if let Some(names) = table.properties().text(properties::STATS_COLUMNS) {
        let named: Vec<_> = listed_columns(names, &table.schema).flatten().collect();
        leaves.retain(|leaf| named.iter().any(|name| leaf.path.starts_with(name.parts())));
    } else {
        let count = table.properties().integer(properties::INDEXED_COLUMNS).unwrap_or(32);
        leaves.truncate(count.try_into().unwrap_or(usize::MAX));
    }
    leaves
}

/// The columns of `schema` that a list such as ``id, `a b`.c`` names.
pub(crate) fn listed_columns(
    list: &str,
    schema: &Schema,
) -> impl Iterator<Item = Result<ColumnPath>> {
    let mut quoted = false;
    let names = list.split(move |c| {
        quoted ^= c == '`';
        c == ',' && !quoted
    });
    let names = names.map(str::trim).filter(|name| !name.is_empty());
    names.map(|name| ColumnPath::resolve(&name.replace('`', ""), schema))
}

/// The inverse of [`listed_columns`].
pub(crate) fn column_list(paths: impl Iterator<Item = Vec<String>>) -> String {
    let quote = |name: String| match name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        true => name,
        false => format!("`{name}`"),
    };
    let spell = |path: Vec<String>| path.into_iter().map(quote).collect::<Vec<_>>().join(".");
    paths.map(spell).collect::<Vec<_>>().join(",")
}

pub(crate) fn to_json(file: &DataFile, leaves: &[Leaf]) -> String {
    let summaries: HashMap<&[String], &ColumnSummary> =
        file.columns.iter().map(|summary| (summary.column.parts(), summary)).collect();
    let object = |value: &dyn Fn(&Leaf, &ColumnSummary) -> Option<String>| {
        let entry = |leaf| Some((leaf, value(leaf, summaries.get(&leaf.path[..])?)?));
        nest(&leaves.iter().filter_map(entry).collect::<Vec<_>>(), 0)
    };
    let min = object(&|leaf, summary| bound(summary.min.as_ref()?, leaf, false));
    // Spark orders NaN above all numbers, and the log has no place to say that there is one.
    let max = object(&|leaf, summary| {
        bound(summary.max.as_ref().filter(|_| summary.nan_count.unwrap_or(0) == 0)?, leaf, true)
    });
    let nulls = object(&|_, summary| summary.null_count.map(|count| count.to_string()));
    format!(r#"{{"{ROWS}":{},"{MIN}":{min},"{MAX}":{max},"{NULLS}":{nulls}}}"#, file.rows)
}

/// The JSON object of leaves that agree on their first `depth` names.
fn nest(entries: &[(&Leaf, String)], depth: usize) -> String {
    let members =
        entries.chunk_by(|a, b| a.0.physical[depth] == b.0.physical[depth]).map(|group| {
            let (leaf, text) = &group[0];
            let key = Value::from(leaf.physical[depth].as_str());
            match leaf.physical.len() > depth + 1 {
                true => format!("{key}:{}", nest(group, depth + 1)),
                false => format!("{key}:{text}"),
            }
        });
    format!("{{{}}}", members.collect::<Vec<_>>().join(","))
}

fn bound(value: &Scalar, leaf: &Leaf, upper: bool) -> Option<String> {
    let quoted = |text: String| Value::from(text).to_string();
    match value {
        Scalar::Int(number) => Some(number.to_string()),
        Scalar::Decimal { unscaled, scale } => Some(text::format_decimal(*unscaled, *scale)),
        Scalar::Float(number) if number.is_finite() => Some(Value::from(*number).to_string()),
        Scalar::String(text) if text.len() <= LONGEST_STRING => Some(quoted(text.clone())),
        Scalar::Date(days) => text::format_date(*days).map(quoted),
        Scalar::Timestamp(nanos) => {
            // Rounded outwards, so that it holds for readers that do not allow for the cut.
            let millis = (nanos + if upper { 999_999 } else { 0 }).div_euclid(1_000_000);
            let format = match leaf.data_type {
                Type::Timestamp => "%Y-%m-%dT%H:%M:%S%.3fZ",
                _ => "%Y-%m-%dT%H:%M:%S%.3f",
            };
            text::format_micros(millis * 1000, format).map(quoted)
        }
        _ => None,
    }
}

/// The statistics of a file of `rows` rows once some of them are deleted. The recorded values
/// are kept as text, so that no digit changes.
pub(crate) fn loosen(json: Option<&str>, rows: u64) -> String {
    type Members<'a> = HashMap<String, &'a serde_json::value::RawValue>;
    let members: Members =
        json.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
    let kept = [MIN, MAX, NULLS]
        .into_iter()
        .filter_map(|key| members.get(key).map(|value| format!(r#""{key}":{},"#, value.get())));
    format!(r#"{{"{ROWS}":{rows},{}"tightBounds":false}}"#, kept.collect::<String>())
}
