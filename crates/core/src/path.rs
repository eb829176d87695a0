//! The names of columns and of the struct fields within them.

use std::fmt::{self, Display};

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_schema::{DataType, FieldRef, Fields, Schema};
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// A column, or a field of a struct column: the names from the top level down.
///
/// A string converts to one name, dots and all. [`resolve`](Self::resolve) reads users' text.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ColumnPath(Vec<String>);

impl ColumnPath {
    /// The path with these names, outermost first.
    pub fn new(parts: impl IntoIterator<Item: Into<String>>) -> Self {
        Self(parts.into_iter().map(Into::into).collect())
    }

    /// The names, outermost first.
    pub fn parts(&self) -> &[String] {
        &self.0
    }

    /// The name of the top-level column.
    pub fn root(&self) -> &str {
        self.0.first().map_or("", String::as_str)
    }

    /// The field with exactly this path.
    ///
    /// # Errors
    /// `InvalidInput` if there is none. The message suggests the nearest name.
    pub fn field<'a>(&self, schema: &'a Schema) -> Result<&'a FieldRef> {
        let steps = self.walk(schema, false)?;
        steps.last().map(|&(_, field)| field).ok_or_else(|| self.unknown(None))
    }

    /// The column that a user means by `text`: a top-level column of exactly that name, or else
    /// the struct field `a.b`, or else the only match in another case.
    ///
    /// # Errors
    /// `InvalidInput` if nothing matches, or several names match in another case.
    pub fn resolve(text: &str, schema: &Schema) -> Result<Self> {
        Self::from(text).resolve_in(schema)
    }

    /// This column's values in `batch`. A field is null wherever a struct around it is.
    ///
    /// # Errors
    /// `InvalidInput` if the batch has no such column.
    pub fn array(&self, batch: &RecordBatch) -> Result<ArrayRef> {
        let mut steps = self.walk(batch.schema_ref(), false)?.into_iter();
        let (root, _) = steps.next().ok_or_else(|| self.unknown(None))?;
        steps.try_fold(batch.column(root).clone(), |parent, (index, _)| {
            let child = parent.as_struct().column(index);
            if parent.null_count() == 0 {
                return Ok(child.clone());
            }
            Ok(arrow_select::nullif::nullif(child, &arrow_arith::boolean::is_null(&parent)?)?)
        })
    }

    /// The exact path that this one stands for, by the rules of [`resolve`](Self::resolve).
    ///
    /// # Errors
    /// As for [`resolve`](Self::resolve).
    pub fn resolve_in(&self, schema: &Schema) -> Result<Self> {
        let joined = Self::from(self.to_string());
        let split = Self::new(self.0.iter().flat_map(|part| part.split('.')));
        // A path of several names stays one if it can: binding must not move `a`.`b` to `a.b`.
        let attempt = |path: &Self, any_case| {
            let steps = path.walk(schema, any_case)?;
            Ok(Self::new(steps.iter().map(|(_, field)| field.name())))
        };
        attempt(self, false)
            .or_else(|_: Error| attempt(&joined, false))
            .or_else(|_| attempt(&split, false))
            .or_else(|_| attempt(&joined, true))
            .or_else(|_| attempt(self, true))
            .or_else(|_| attempt(&split, true))
    }

    /// The position and field that each name stands for.
    fn walk<'a>(&self, schema: &'a Schema, any_case: bool) -> Result<Vec<(usize, &'a FieldRef)>> {
        let mut steps: Vec<(usize, &FieldRef)> = Vec::with_capacity(self.0.len());
        for name in &self.0 {
            let fields = match steps.last().map(|(_, parent)| (parent.name(), parent.data_type())) {
                None => schema.fields(),
                Some((_, DataType::Struct(fields))) => fields,
                Some((parent, _)) => {
                    return Err(self.unknown(Some(format!("`{parent}` is not a struct"))));
                }
            };
            let step = match fields.find(name) {
                Some(step) => Some(step),
                None if any_case => self.find_in_any_case(fields, name)?,
                None => None,
            };
            steps.push(step.ok_or_else(|| {
                self.unknown(nearest(fields, name).map(|near| format!("did you mean `{near}`?")))
            })?);
        }
        if steps.is_empty() { Err(self.unknown(None)) } else { Ok(steps) }
    }

    fn find_in_any_case<'a>(
        &self,
        fields: &'a Fields,
        name: &str,
    ) -> Result<Option<(usize, &'a FieldRef)>> {
        let name = name.to_lowercase();
        let mut found = fields.iter().enumerate().filter(|(_, f)| f.name().to_lowercase() == name);
        match (found.next(), found.next()) {
            (Some((_, a)), Some((_, b))) => Err(Error::invalid_input(format!(
                "column `{self}` could be `{}` or `{}`",
                a.name(),
                b.name()
            ))),
            (only, _) => Ok(only),
        }
    }

    fn unknown(&self, hint: Option<String>) -> Error {
        let hint = hint.map(|hint| format!("; {hint}")).unwrap_or_default();
        Error::invalid_input(format!("no column `{self}`{hint}"))
    }
}

/// The paths without repeats, in order of first use.
pub(crate) fn distinct<'a>(paths: impl IntoIterator<Item = &'a ColumnPath>) -> Vec<ColumnPath> {
    let mut seen = hashbrown::HashSet::new();
    paths.into_iter().filter(|path| seen.insert(*path)).cloned().collect()
}

/// The name that `name` is most likely a misspelling of.
fn nearest<'a>(fields: &'a Fields, name: &str) -> Option<&'a str> {
    let name: String = name.to_lowercase().chars().take(128).collect();
    let scored = fields.iter().map(|field| {
        (strsim::jaro_winkler(&field.name().to_lowercase(), &name), field.name().as_str())
    });
    scored.filter(|(score, _)| *score > 0.7).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, n)| n)
}

impl Display for ColumnPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0.join("."))
    }
}

impl From<&str> for ColumnPath {
    fn from(name: &str) -> Self {
        Self::new([name])
    }
}

impl From<String> for ColumnPath {
    fn from(name: String) -> Self {
        Self::new([name])
    }
}

impl From<&String> for ColumnPath {
    fn from(name: &String) -> Self {
        Self::new([name])
    }
}

impl From<&ColumnPath> for ColumnPath {
    fn from(path: &ColumnPath) -> Self {
        path.clone()
    }
}

impl<const N: usize> From<[&str; N]> for ColumnPath {
    fn from(parts: [&str; N]) -> Self {
        Self::new(parts)
    }
}
