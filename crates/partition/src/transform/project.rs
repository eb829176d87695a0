//! From a filter on columns to one on the partitions made from them.

use arrow_schema::{DataType, Schema};
use foldhash::HashSet;
use lakebed_core::{ColumnPath, Comparison, Filter, Predicate, Scalar, col};

use super::time::{NANOS_PER_DAY, tick};
use super::truncate::first_chars;
use super::{Outcome, PartitionField, Transform, join, relax};
use crate::schema::value_type;

/// What a filter says of partitions, as predicates on columns named after the partition fields.
///
/// ```
/// use arrow_schema::{DataType, Field, Schema};
/// use lakebed_partition::{PartitionField, Projection, col};
///
/// let schema = Schema::new(vec![Field::new("id", DataType::Int64, true)]);
/// let fields = PartitionField::parse_list("truncate(10,id)", &schema)?;
/// let filter = col("id").lt(30).bind(&schema)?;
/// assert_eq!(Projection::new(&filter, &fields, &schema).inclusive.to_string(), "id_trunc <= 20");
/// # Ok::<(), lakebed_partition::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Projection {
    /// True of every partition that may hold a matching row.
    pub inclusive: Predicate,
    /// True only of partitions whose rows all match.
    pub strict: Predicate,
}

impl Projection {
    /// Projects a filter that was bound to `schema`. A field that `schema` cannot give says nothing.
    pub fn new(filter: &Filter, fields: &[PartitionField], schema: &Schema) -> Self {
        let test = |test: &Predicate, outcome| {
            join(
                true,
                fields.iter().filter_map(|field| project(test, outcome, field, schema)).collect(),
            )
        };
        let predicate = filter.to_predicate();
        let strict = match relax(&predicate, Outcome::NOT_TRUE, &test) {
            Predicate::Constant(Some(may_fail)) => (!may_fail).into(),
            may_fail => !may_fail.is_true(),
        };
        Self { inclusive: relax(&predicate, Outcome::TRUE, &test), strict }
    }
}

/// What holds of the field's value for a row on which `test` has `outcome`, if anything is known.
fn project(
    test: &Predicate,
    outcome: Outcome,
    field: &PartitionField,
    schema: &Schema,
) -> Option<Predicate> {
    if test.columns() != std::slice::from_ref(&field.source) || field.result_type(schema).is_err() {
        return None;
    }
    let source = value_type(field.source.field(schema).ok()?.data_type());
    let name = ColumnPath::from(&field.name);
    let loses_nothing = matches!(
        (field.transform, test, &source),
        (Transform::Identity, ..)
            | (_, Predicate::IsNull(_), _)
            | (Transform::Day, _, DataType::Date32)
    );
    match field.transform {
        Transform::Void => None,
        _ if loses_nothing => Some(outcome.of(test.map_columns(&|_| name.clone()))),
        transform => {
            let of_values =
                Lossy { transform, source, name: name.clone() }.project(test, outcome.value)?;
            Some(if outcome.or_null { of_values.or(col(name).is_null()) } else { of_values })
        }
    }
}

/// A transform that gives many values one partition.
struct Lossy {
    transform: Transform,
    source: DataType,
    name: ColumnPath,
}

impl Lossy {
    /// What holds of the partition of a value, not null, on which `test` gives `holds`.
    fn project(&self, test: &Predicate, holds: bool) -> Option<Predicate> {
        match test {
            Predicate::Compare { op, value, .. } if !value.is_null() => {
                self.compare(if holds { *op } else { opposite(*op) }, value)
            }
            Predicate::In { values, .. } if holds && !values.iter().any(Scalar::is_null) => {
                Some(col(&self.name).is_in(self.partitions(values)?))
            }
            Predicate::Like { pattern, ignore_case: false, .. } => self.like(pattern, holds),
            _ => None,
        }
    }

    fn compare(&self, op: Comparison, value: &Scalar) -> Option<Predicate> {
        let (op, bound) = match op {
            Comparison::Eq => (op, value.clone()),
            Comparison::Ne => return Some(col(&self.name).is_not_null()),
            _ if matches!(self.transform, Transform::Bucket(_)) => return None,
            Comparison::Lt => (Comparison::Le, self.next(value, -1)?),
            Comparison::Le => (op, self.next(value, 0)?),
            Comparison::Gt => (Comparison::Ge, self.next(value, 1)?),
            Comparison::Ge => (op, self.next(value, 0)?),
        };
        Some(col(&self.name).compare(op, self.partitions(&[bound])?.pop()?))
    }

    /// The column's nearest value below (-1) or above (1) `value`, or at or just below it (0).
    /// Where values have no neighbours, `value` itself is a sound bound.
    fn next(&self, value: &Scalar, step: i128) -> Option<Scalar> {
        let by_ticks = |at: i128, tick: i128| {
            let floor = at.checked_add(step.min(0))?.div_euclid(tick);
            floor.checked_add(step.max(0))?.checked_mul(tick)
        };
        let instant = |nanos| by_ticks(nanos, tick(&self.source).into()).map(Scalar::Timestamp);
        // In the column's own type a number has the scale that its neighbours differ in.
        let stored = || Scalar::from_array(&value.to_array(&self.source, 1).ok()?, 0).ok();
        match *value {
            Scalar::Timestamp(nanos) => instant(nanos),
            Scalar::Date(days) => instant(i128::from(days) * i128::from(NANOS_PER_DAY)),
            _ => match stored()? {
                Scalar::Int(value) => by_ticks(value, 1).map(Scalar::Int),
                Scalar::Decimal { unscaled, scale } => {
                    by_ticks(unscaled, 1).map(|unscaled| Scalar::Decimal { unscaled, scale })
                }
                other => Some(other),
            },
        }
    }

    fn like(&self, pattern: &str, holds: bool) -> Option<Predicate> {
        let Transform::Truncate(width) = self.transform else { return None };
        let (prefix, rest) =
            pattern.split_at(pattern.find(['%', '_', '\\']).unwrap_or(pattern.len()));
        let kept = first_chars(prefix, width as usize);
        let starts_alike = col(&self.name).like(format!("{kept}%"));
        match holds {
            true => Some(starts_alike),
            false => (kept == prefix && rest == "%").then(|| !starts_alike),
        }
    }

    /// The distinct partitions of `values`, unless the column cannot hold one of them.
    fn partitions(&self, values: &[Scalar]) -> Option<Vec<Scalar>> {
        let values = Scalar::collect(values.iter().cloned(), &self.source).ok()?;
        let partitions = self.transform.apply(&values).ok()?;
        let all = (0..partitions.len()).map(|row| Scalar::from_array(&partitions, row).ok());
        let (mut all, mut seen) = (all.collect::<Option<Vec<_>>>()?, HashSet::default());
        all.retain(|partition| seen.insert(partition.to_string()));
        Some(all)
    }
}

/// The operator that holds where `op` does not. No lossy transform takes floats, so NaN is no matter.
fn opposite(op: Comparison) -> Comparison {
    match op {
        Comparison::Eq => Comparison::Ne,
        Comparison::Ne => Comparison::Eq,
        Comparison::Lt => Comparison::Ge,
        Comparison::Le => Comparison::Gt,
        Comparison::Gt => Comparison::Le,
        Comparison::Ge => Comparison::Lt,
    }
}
