//! Tests of a column's values against literals, which filters and expressions share.

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_buffer::BooleanBuffer;
use arrow_schema::DataType;

use super::pattern::Pattern;
use super::set::ValueSet;
use crate::cast::decoded;
use crate::domain::Domain;
use crate::mask::{filled, gather, is_nan};
use crate::scalar::{Place, build_array};
use crate::{Comparison, Error, Result, Scalar, cast_lossless, compare, type_name};

/// A test of values that are not null. NaN passes only [`Test::IsNan`].
#[derive(Debug)]
pub(crate) enum Test {
    Never,
    IsNan,
    /// `<`, `<=`, `>` or `>=`, against a one-row array.
    Order(Comparison, ArrayRef),
    In(ValueSet),
    Like(Pattern),
}

impl Test {
    /// The test for `op` against a typed literal, and whether `op` is that test's opposite.
    pub fn compare(op: Comparison, value: &Scalar, data_type: &DataType) -> Result<(Self, bool)> {
        use Comparison::*;
        if matches!(op, Eq | Ne) {
            return Ok((Self::one_of(std::slice::from_ref(value), data_type)?, op == Ne));
        }
        let is_less = matches!(op, Lt | Le);
        let (op, limit) = match value.place(data_type)? {
            Place::At(limit) => (op, limit),
            Place::After(limit) => (if is_less { Le } else { Gt }, limit),
            Place::Before(limit) => (if is_less { Lt } else { Ge }, limit),
            Place::Unordered | Place::Null => return Ok((Self::Never, false)),
        };
        let data_type = match data_type {
            DataType::FixedSizeBinary(_) if !limit.fits(data_type) => &DataType::LargeBinary,
            other => other,
        };
        Ok((Self::Order(op, build_array(&[Some(limit)], data_type)?), false))
    }

    /// The test for equality with any of these typed literals. Nulls among them equal nothing.
    pub fn one_of(values: &[Scalar], data_type: &DataType) -> Result<Self> {
        Ok(ValueSet::new(values, data_type)?.map_or(Self::Never, Self::In))
    }

    pub fn like(pattern: &str, ignore_case: bool, data_type: &DataType) -> Result<Self> {
        let pattern = Pattern::new(pattern, ignore_case);
        match (Domain::of(data_type), pattern.literal()) {
            (Domain::String, Some(text)) => Self::one_of(&[text.into()], data_type),
            (Domain::String, None) => Ok(Self::Like(pattern)),
            (Domain::Null, _) => Ok(Self::Never),
            _ => Err(needs("LIKE", "a string", data_type)),
        }
    }

    pub fn is_nan(data_type: &DataType) -> Result<Self> {
        match Domain::of(data_type) {
            Domain::Float => Ok(Self::IsNan),
            Domain::Exact { .. } | Domain::Null => Ok(Self::Never),
            _ => Err(needs("isnan()", "a number", data_type)),
        }
    }

    /// The rows that pass a test that was made for `data_type`. A null row gives any bit.
    pub fn passes(&self, array: &ArrayRef, data_type: &DataType) -> Result<BooleanBuffer> {
        // A dictionary much longer than its batch is cheaper to look up than to judge.
        if let Some(dictionary) = array.as_any_dictionary_opt()
            && dictionary.values().len() / 4 <= array.len()
        {
            return Ok(gather(&self.passes(dictionary.values(), data_type)?, dictionary.keys()));
        }
        let values = || conform(array, data_type);
        match self {
            Self::Never => Ok(filled(array.len(), false)),
            Self::IsNan => Ok(is_nan(&values()?)),
            Self::Order(op, limit) => compare::with_value(*op, &values()?, limit.clone()),
            Self::In(set) => set.contains(&values()?),
            Self::Like(pattern) => pattern.matches(&values()?),
        }
    }
}

/// The array in this plain type, though strings and bytes keep their layout.
pub(super) fn conform(array: &ArrayRef, data_type: &DataType) -> Result<ArrayRef> {
    match Domain::of(array.data_type()) {
        domain if domain.is_bytes() && domain == Domain::of(data_type) => decoded(array),
        _ => cast_lossless(array, data_type),
    }
}

fn needs(operator: &str, what: &str, found: &DataType) -> Error {
    Error::invalid_input(format!("{operator} needs {what}, not {}", type_name(found)))
}
