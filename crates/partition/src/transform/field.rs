//! A transform of one column, and the text that users write it as.

use std::fmt;

use arrow_schema::{DataType, Schema};
use lakebed_core::{ColumnPath, Context, Error, Result};
use serde::{Deserialize, Serialize};

use super::Transform;

/// One level of a table's partitioning. It displays as users write it: `region`, `day(ts)`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PartitionField {
    /// The column, or struct field, that the values come from.
    pub source: ColumnPath,
    /// What is done to them.
    pub transform: Transform,
    /// The name in folders and in [projections](crate::Projection).
    pub name: String,
}

impl PartitionField {
    /// Partitions by the column's own values.
    pub fn identity(source: impl Into<ColumnPath>) -> Self {
        Self::new(source, Transform::Identity)
    }

    /// A field with the customary name, such as `ts_day`, `id_bucket` or `zip_trunc`.
    pub fn new(source: impl Into<ColumnPath>, transform: Transform) -> Self {
        let source = source.into();
        let name = match transform {
            Transform::Identity => source.to_string(),
            Transform::Truncate(_) => format!("{source}_trunc"),
            Transform::Void => format!("{source}_null"),
            _ => format!("{source}_{}", transform.parts().0),
        };
        Self { source, transform, name }
    }

    /// Sets [`name`](Self::name).
    #[must_use]
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// Parses `region, day(ts), bucket(16, id)`. The number may also come last.
    ///
    /// # Errors
    /// `InvalidInput` for an unknown column or transform, or a transform that its column cannot take.
    pub fn parse_list(text: &str, schema: &Schema) -> Result<Vec<Self>> {
        let parse = |text| {
            let field = Self::parse(text, schema).context(|| format!("partition `{text}`"))?;
            field.result_type(schema).map(|_| field)
        };
        split_list(text, schema).map(parse).collect()
    }

    pub(crate) fn parse(text: &str, schema: &Schema) -> Result<Self> {
        let call = text.strip_suffix(')').and_then(|text| text.split_once('('));
        let (name, arguments) = match (resolve_name(text, schema), call) {
            (Err(_), Some(call)) => call,
            (column, _) => return column.map(Self::identity),
        };
        let number = |text: &str| text.trim().parse::<u32>().ok();
        let first =
            arguments.split_once(',').and_then(|(n, column)| Some((Some(number(n)?), column)));
        let last =
            arguments.rsplit_once(',').and_then(|(column, n)| Some((Some(number(n)?), column)));
        let (number, column) = first.or(last).unwrap_or((None, arguments));
        let transform = Transform::from_parts(name.trim(), number).ok_or_else(|| {
            Error::invalid_input(
                "expected a column, or year(c), month(c), day(c), hour(c), bucket(N,c), \
                 truncate(N,c) or void(c)",
            )
        })?;
        Ok(Self::new(resolve_name(column.trim(), schema)?, transform))
    }

    /// The type of the partition values in a table of `schema`.
    ///
    /// # Errors
    /// `InvalidInput` if the column is unknown, or the transform is not defined on it.
    pub fn result_type(&self, schema: &Schema) -> Result<DataType> {
        let source = self.source.field(schema);
        (source.and_then(|source| self.transform.result_type(source.data_type())))
            .context(|| format!("partition `{self}`"))
    }
}

impl fmt::Display for PartitionField {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.transform.parts() {
            _ if self.transform == Transform::Identity => self.source.fmt(f),
            (name, Some(number)) => write!(f, "{name}({number},{})", self.source),
            (name, None) => write!(f, "{name}({})", self.source),
        }
    }
}

/// The column that `text` names, bare or in double quotes or backticks.
pub(crate) fn resolve_name(text: &str, schema: &Schema) -> Result<ColumnPath> {
    let unquoted =
        ['"', '`'].iter().find_map(|&quote| text.strip_prefix(quote)?.strip_suffix(quote));
    ColumnPath::resolve(text, schema).or_else(|error| match unquoted {
        Some(name) => ColumnPath::resolve(name, schema),
        None => Err(error),
    })
}

/// Splits at the commas outside brackets and quotes, unless the whole text is a column's name.
pub(crate) fn split_list<'a>(
    text: &'a str,
    schema: &Schema,
) -> impl Iterator<Item = &'a str> + use<'a> {
    let is_one_name = schema.column_with_name(text).is_some();
    let (mut depth, mut quote) = (0_usize, None);
    let items = text.split(move |c| {
        match (quote, c) {
            (Some(open), _) => quote = quote.filter(|_| c != open),
            (None, '"' | '`') => quote = Some(c),
            (None, '(') => depth += 1,
            (None, ')') => depth = depth.saturating_sub(1),
            _ => {}
        }
        c == ',' && depth == 0 && quote.is_none() && !is_one_name
    });
    items
        .map(move |item| if is_one_name { item } else { item.trim() })
        .filter(|item| !item.is_empty())
}
