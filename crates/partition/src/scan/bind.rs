//! Binding a task to its file's schema: what to decode, and how that becomes the table's rows.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::{BooleanArray, RecordBatch};
use arrow_schema::{DataType, Field, FieldRef, Schema, SchemaRef};
use arrow_select::filter::filter_record_batch;
use lakebed_core::{ColumnPath, Context, Filter, Result};
use lakebed_parquet::{Metadata, ScanOptions, ScanPlan};

use super::equality::KeySet;
use super::pushdown::{self, Split};
use super::view::View;
use super::{Fallback, ScanTask};
use crate::Location;
use crate::schema::{Wanted, batch_of, locate, refuse_shredded, value_type};

/// The decoder's name for the row positions, which must not be that of any column in the file.
const POSITIONS: &str = "\0positions";

pub(super) struct Binding {
    pub plan: ScanPlan,
    output: View,
    /// The part of the filter that the decoder cannot apply exactly, and the columns that it needs.
    residual: Option<(Filter, View)>,
    /// The equality deletes, grouped by their key columns.
    keys: Vec<(Vec<Arc<KeySet>>, View)>,
    /// The schema of the batches, if they end in row positions.
    with_positions: Option<SchemaRef>,
}

impl Binding {
    /// Gives `None` if the task's constants, or the columns that the file lacks, rule every row out.
    pub fn new(
        task: &ScanTask,
        metadata: Arc<Metadata>,
        mut options: ScanOptions,
        key_sets: Vec<Arc<KeySet>>,
        location: &Location,
    ) -> Result<Option<Self>> {
        let (spec, file) = (&task.spec, metadata.schema().clone());
        let by_id = spec.mapping.by_id;
        for wanted in [&spec.output, &spec.filtered] {
            refuse_shredded(wanted, file.fields(), by_id).context(|| location)?;
        }
        let Some(Split { pushed, residual }) = pushdown::split(task, &file).context(|| location)?
        else {
            return Ok(None);
        };
        let residual = residual.map(|filter| {
            let columns = filter.columns();
            let paths: Vec<_> = columns.iter().map(ColumnPath::parts).collect();
            (filter, Wanted::select(&spec.filtered, &paths))
        });

        let mut needed = Needed::default();
        let is_stored = |wanted: &Wanted| task.constant(wanted.name()).is_none();
        needed.add(&spec.output, file.fields(), by_id, &is_stored);
        if let Some((_, wanted)) = &residual {
            needed.add(wanted, file.fields(), by_id, &is_stored);
        }
        let keys = by_key_columns(key_sets);
        for (sets, wanted) in &keys {
            needed.add(wanted, file.fields(), sets[0].mapping.by_id, &is_stored);
        }
        if !needed.covers(file.fields()) {
            options = options.select(needed.paths(file.fields(), &[]));
        }
        if let Some(layouts) = layouts(&spec.output, file.fields(), by_id) {
            options = options.read_as(layouts);
        }
        if let Some(predicate) = pushed {
            options = options.filter(predicate);
        }
        let counts_rows =
            task.fallbacks.iter().any(|(_, it)| matches!(it, Fallback::Position { .. }));
        if spec.query.row_positions.is_some() || counts_rows {
            options = options.row_positions(POSITIONS);
        }

        let plan = ScanPlan::new(metadata, &options)?;
        let view =
            |wanted: &[Wanted], by_id| View::new(task, wanted, plan.schema().fields(), by_id);
        let residual = residual.map(|(filter, wanted)| (filter, view(&wanted, by_id)));
        let keys = keys.into_iter().map(|(sets, wanted)| {
            let columns = view(&wanted, sets[0].mapping.by_id);
            (sets, columns)
        });
        let keys = keys.collect();
        let (output, with_positions) = match spec.query.row_positions {
            Some(_) => (view(&spec.output, by_id), Some(spec.schema().clone())),
            None => (view(&spec.output, by_id).with_schema(spec.schema().clone()), None),
        };
        Ok(Some(Self { plan, output, residual, keys, with_positions }))
    }

    /// The table's rows from a decoded batch.
    pub fn apply(&self, mut batch: RecordBatch) -> Result<RecordBatch> {
        if let Some((filter, columns)) = &self.residual {
            let keep = filter.evaluate(&columns.apply(&batch)?)?;
            batch = filter_record_batch(&batch, &BooleanArray::from(keep))?;
        }
        for (sets, columns) in &self.keys {
            let keep = KeySet::survivors(sets, &columns.apply(&batch)?)?;
            batch = filter_record_batch(&batch, &BooleanArray::from(keep))?;
        }
        let output = self.output.apply(&batch)?;
        let Some(schema) = &self.with_positions else { return Ok(output) };
        let columns = output.columns().iter().chain(batch.columns().last()).cloned().collect();
        batch_of(schema, columns, batch.num_rows())
    }
}

/// Groups the sets, none of the groups empty, each with the columns of its keys.
fn by_key_columns(sets: Vec<Arc<KeySet>>) -> Vec<(Vec<Arc<KeySet>>, Vec<Wanted>)> {
    let mut groups: Vec<(Vec<Arc<KeySet>>, _)> = Vec::new();
    for set in sets {
        match groups.iter_mut().find(|(group, _)| group[0].mapping == set.mapping) {
            Some((group, _)) => group.push(set),
            None => groups.push((vec![set.clone()], set.mapping.wanted())),
        }
    }
    groups
}

/// The file's fields to decode, by position. A field with none of its own listed is decoded whole.
#[derive(Default)]
struct Needed(BTreeMap<usize, Needed>);

impl Needed {
    fn add(
        &mut self,
        wanted: &[Wanted],
        fields: &[FieldRef],
        by_id: bool,
        is_stored: &dyn Fn(&Wanted) -> bool,
    ) {
        for (wanted, found) in wanted.iter().zip(locate(wanted, fields, by_id)) {
            let Some(at) = found.filter(|_| is_stored(wanted)) else { continue };
            let inner = self.0.entry(at).or_default();
            if let DataType::Struct(fields) = fields[at].data_type() {
                inner.add(&wanted.children, fields, by_id, &|_| true);
                // Any one field tells which of the structs are null.
                if inner.0.is_empty() && !fields.is_empty() {
                    inner.0.insert(0, Self::whole(&fields[0]));
                }
            }
        }
    }

    fn whole(field: &Field) -> Self {
        match field.data_type() {
            DataType::Struct(fields) => {
                Self(fields.iter().map(|f| Self::whole(f)).enumerate().collect())
            }
            _ => Self::default(),
        }
    }

    fn covers(&self, fields: &[FieldRef]) -> bool {
        self.0.len() == fields.len()
            && self.0.iter().all(|(&at, inner)| inner.is_whole(&fields[at]))
    }

    fn is_whole(&self, field: &Field) -> bool {
        match field.data_type() {
            DataType::Struct(fields) => self.covers(fields),
            _ => true,
        }
    }

    fn paths(&self, fields: &[FieldRef], parent: &[&str]) -> Vec<ColumnPath> {
        let paths = self.0.iter().flat_map(|(&at, inner)| {
            let path = [parent, &[fields[at].name().as_str()]].concat();
            match fields[at].data_type() {
                DataType::Struct(fields) if !inner.covers(fields) => inner.paths(fields, &path),
                _ => vec![ColumnPath::new(path)],
            }
        });
        paths.collect()
    }
}

/// The columns that the table wants in another layout, which the decoder makes without a copy.
fn layouts(wanted: &[Wanted], fields: &[FieldRef], by_id: bool) -> Option<SchemaRef> {
    let layout = |(wanted, found): (&Wanted, Option<usize>)| {
        let stored = &fields[found?];
        let (from, to) = (stored.data_type(), wanted.field.data_type());
        (from != to && value_type(from) == value_type(to))
            .then(|| stored.as_ref().clone().with_data_type(to.clone()))
    };
    let layouts: Vec<_> =
        wanted.iter().zip(locate(wanted, fields, by_id)).filter_map(layout).collect();
    (!layouts.is_empty()).then(|| Arc::new(Schema::new(layouts)))
}
