//! Restating a table's filter in the terms of one file, so that its decoder can skip by it.

use arrow_schema::{DataType, FieldRef, Schema};
use lakebed_core::{ColumnPath, Filter, Predicate, Result, Scalar};

use super::ScanTask;
use crate::schema::{Nesting, children, locate, value_type};
use crate::transform::join;

/// A filter in two parts, which a row must both satisfy.
#[derive(Default)]
pub(super) struct Split {
    /// On the file's columns.
    pub pushed: Option<Predicate>,
    /// On the table's.
    pub residual: Option<Filter>,
}

/// Where a column of the filter comes from.
enum Origin {
    /// The file, in the table's type or in one whose values compare alike.
    Stored {
        path: ColumnPath,
        is_same_type: bool,
    },
    Constant(Scalar),
    /// Its values are known only once they have the table's shape.
    Derived,
}

/// Gives `None` if no row of the file can match.
pub(super) fn split(task: &ScanTask, file: &Schema) -> Result<Option<Split>> {
    let Some(filter) = task.spec.filter().filter(|_| !task.all_match) else {
        return Ok(Some(Split::default()));
    };
    let (mut pushed, mut residual) = (Vec::new(), Vec::new());
    for conjunct in filter.conjuncts().iter().map(Filter::to_predicate) {
        match restate(&conjunct, task, file)? {
            Some(restated) => pushed.push(restated),
            None => residual.push(conjunct),
        }
    }
    let pushed = match join(true, pushed) {
        Predicate::Constant(Some(false)) => return Ok(None),
        Predicate::Constant(Some(true)) => None,
        pushed => Some(pushed),
    };
    let residual =
        (!residual.is_empty()).then(|| Predicate::And(residual).bind(task.spec.mapping.schema()));
    Ok(Some(Split { pushed, residual: residual.transpose()? }))
}

/// A predicate on the file's columns that matches the same rows, if there is one.
///
/// A bound filter negates only single tests and `IS TRUE`, so a test's null can count as false.
fn restate(predicate: &Predicate, task: &ScanTask, file: &Schema) -> Result<Option<Predicate>> {
    let each = |parts: &[Predicate]| -> Result<Option<Vec<_>>> {
        parts.iter().map(|part| restate(part, task, file)).collect()
    };
    Ok(match predicate {
        Predicate::And(parts) => each(parts)?.map(|parts| join(true, parts)),
        Predicate::Or(parts) => each(parts)?.map(|parts| join(false, parts)),
        Predicate::Not(negated) if let Predicate::IsTrue(inner) = &**negated => {
            restate(inner, task, file)?.map(|inner| match inner {
                Predicate::Constant(Some(value)) => (!value).into(),
                inner => !inner.is_true(),
            })
        }
        test => restate_test(test, task, file)?,
    })
}

fn restate_test(test: &Predicate, task: &ScanTask, file: &Schema) -> Result<Option<Predicate>> {
    let columns = test.columns();
    let origins: Vec<_> =
        columns.iter().map(|column| origin(column, task, file.fields())).collect();
    let of = |column: &ColumnPath| columns.iter().position(|c| c == column).map(|at| &origins[at]);
    if origins.iter().all(|origin| matches!(origin, Origin::Constant(_))) {
        let table = task.spec.mapping.schema();
        let matches = test.bind(table)?.evaluate_with(1, &|column| {
            let value =
                if let Some(Origin::Constant(value)) = of(column) { value } else { &Scalar::Null };
            value.to_array(column.field(table)?.data_type(), 1)
        })?;
        return Ok(Some(matches.value(0).into()));
    }
    if !origins.iter().all(|origin| matches!(origin, Origin::Stored { .. })) {
        return Ok(None);
    }
    let renamed = test.map_columns(&|column| match of(column) {
        Some(Origin::Stored { path, .. }) => path.clone(),
        _ => column.clone(),
    });
    // A test may not apply to the narrower type, as `isnan` does not to integers.
    let is_same =
        origins.iter().all(|origin| matches!(origin, Origin::Stored { is_same_type: true, .. }));
    Ok((is_same || renamed.bind(file).is_ok()).then_some(renamed))
}

fn origin(column: &ColumnPath, task: &ScanTask, file: &[FieldRef]) -> Origin {
    let is_top_level = column.parts().len() == 1;
    match task.constant(column.root()) {
        _ if task.fallbacks.iter().any(|(name, _)| name == column.root()) => {
            return Origin::Derived;
        }
        Some(value) if is_top_level || value.is_null() => return Origin::Constant(value.clone()),
        Some(_) => return Origin::Derived,
        None => {}
    }
    let (mut level, mut fields, mut path) = (&task.spec.filtered[..], file, Vec::new());
    let mut types = (&DataType::Null, &DataType::Null);
    for name in column.parts() {
        let Some(position) = level.iter().position(|wanted| wanted.name() == name) else {
            return Origin::Derived;
        };
        let wanted = &level[position];
        let Some(at) = locate(level, fields, task.spec.mapping.by_id)[position] else {
            // A nested default shows only where the struct around it is not null.
            let is_constant = is_top_level || wanted.default.is_null();
            return if is_constant {
                Origin::Constant(wanted.default.clone())
            } else {
                Origin::Derived
            };
        };
        types = (wanted.field.data_type(), fields[at].data_type());
        if Nesting::of(types.0) != Nesting::of(types.1) {
            return Origin::Derived;
        }
        path.push(fields[at].name());
        (level, fields) = (&wanted.children, children(types.1));
    }
    let (table, stored) = (value_type(types.0), value_type(types.1));
    match table == stored || compare_alike(&table, &stored) {
        true => Origin::Stored { path: ColumnPath::new(path), is_same_type: table == stored },
        false => Origin::Derived,
    }
}

/// Whether a literal of the table's type means the same against the stored one.
fn compare_alike(table: &DataType, stored: &DataType) -> bool {
    use DataType::*;
    match (table, stored) {
        (Date32 | Date64 | Timestamp(..), Date32 | Date64 | Timestamp(..)) => true,
        (Time32(_) | Time64(_), Time32(_) | Time64(_)) | (Utf8View, BinaryView) => true,
        _ if table.is_floating() => stored.is_floating() || stored.is_integer(),
        _ => table.is_numeric() && stored.is_numeric() && !stored.is_floating(),
    }
}
