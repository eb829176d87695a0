//! One column's statistics, reduced to what can be trusted.

use arrow_array::{Array, ArrayRef, UInt64Array, new_null_array};
use arrow_buffer::BooleanBuffer;
use arrow_schema::DataType;

use super::Operand;
use super::test::conform;
use crate::domain::Domain;
use crate::mask::{filled, is_nan, is_valid, mask};
use crate::{ColumnStatistics, Comparison, Context, Result, compare};

/// Each array and bitmap has an entry per container. A "value" is neither null nor NaN.
pub(super) struct Bounds {
    pub min: ArrayRef,
    pub max: ArrayRef,
    pub has_min: BooleanBuffer,
    pub has_max: BooleanBuffer,
    /// Every value equals `min`.
    pub is_single: BooleanBuffer,
    pub may_hold_value: BooleanBuffer,
    pub may_hold_nan: BooleanBuffer,
    pub may_hold_null: BooleanBuffer,
}

impl Bounds {
    pub fn new(statistics: &ColumnStatistics, column: &Operand, len: usize) -> Result<Self> {
        let domain = Domain::of(&column.data_type);
        let bound = |bound: &Option<ArrayRef>| match bound {
            _ if matches!(domain, Domain::Unordered | Domain::Null) => {
                Ok(new_null_array(&DataType::Null, len))
            }
            Some(bound) => {
                column.check_length(bound.len(), len)?;
                conform(bound, &column.data_type).context(|| column.label())
            }
            None => Ok(new_null_array(&column.data_type, len)),
        };
        let count = |count: &Option<UInt64Array>| match count {
            Some(count) => column.check_length(count.len(), len).map(|()| count.clone()),
            None => Ok(UInt64Array::new_null(len)),
        };

        let (min, max) = (bound(&statistics.min)?, bound(&statistics.max)?);
        let is_bound = |bound: &ArrayRef| &is_valid(bound) & &!&is_nan(bound);
        let has_both = &is_bound(&min) & &is_bound(&max);
        // A minimum above its maximum was found in another sort order, so neither holds in ours.
        let in_order = !&(&has_both & &compare::arrays(Comparison::Gt, &min, &max)?);

        let (rows, nulls) = (count(&statistics.row_count)?, count(&statistics.null_count)?);
        let nans = count(&statistics.nan_count)?;
        let may_hold_row = !&is_zero(&rows);
        let may_hold_some = match domain {
            Domain::Null => filled(len, false),
            _ => &may_hold_row & &!&accounts_for(&rows, &nulls, None),
        };
        let (may_hold_value, may_hold_nan) = match domain {
            Domain::Float => {
                let no_value =
                    &accounts_for(&rows, &nans, None) | &accounts_for(&rows, &nans, Some(&nulls));
                (&may_hold_some & &!&no_value, &may_hold_some & &!&is_zero(&nans))
            }
            _ => (may_hold_some, filled(len, false)),
        };
        Ok(Self {
            has_min: &is_bound(&min) & &in_order,
            has_max: &is_bound(&max) & &in_order,
            is_single: &has_both & &compare::arrays(Comparison::Eq, &min, &max)?,
            may_hold_null: &may_hold_row & &!&is_zero(&nulls),
            may_hold_value,
            may_hold_nan,
            min,
            max,
        })
    }

    /// Where a row may be other than null.
    pub fn may_hold_non_null(&self) -> BooleanBuffer {
        &self.may_hold_value | &self.may_hold_nan
    }
}

/// Where the count is known to be zero.
fn is_zero(count: &UInt64Array) -> BooleanBuffer {
    &is_valid(count) & &mask(count.values(), |count| count == 0)
}

/// Where the counts are known, and add up to all the rows.
fn accounts_for(rows: &UInt64Array, a: &UInt64Array, b: Option<&UInt64Array>) -> BooleanBuffer {
    let known = &is_valid(rows) & &is_valid(b.unwrap_or(a));
    let equal = BooleanBuffer::collect_bool(rows.len(), |i| {
        a.value(i).checked_add(b.map_or(0, |b| b.value(i))) == Some(rows.value(i))
    });
    &(&known & &is_valid(a)) & &equal
}
