//! Turning the columns at hand into the wanted ones: worked out once, applied to each batch.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch, StructArray, make_array};
use arrow_schema::{DataType, FieldRef, Schema, SchemaRef};
use lakebed_core::{Context, Error, Result, Scalar, cast_lossless, type_name};

use super::{Nesting, Wanted, batch_of, children, locate, with_children};

/// Makes batches of the wanted columns from batches of one schema.
pub(crate) struct Reshape {
    schema: SchemaRef,
    slots: Vec<Slot>,
}

/// One wanted column or field.
struct Slot {
    field: FieldRef,
    origin: Origin,
}

enum Origin {
    /// The child at this position, in which every nested field is already in its place.
    Child(usize),
    /// The child at this position, with other children of its own.
    Rearranged(usize, Vec<Slot>),
    Constant(Scalar),
}

impl Reshape {
    pub fn new(wanted: &[Wanted], have: &[FieldRef], by_id: bool) -> Self {
        let fields: Vec<_> = wanted.iter().map(|wanted| wanted.field.clone()).collect();
        Self { schema: Arc::new(Schema::new(fields)), slots: by_name(wanted, have, by_id) }
    }

    /// Gives the batches `schema`, which has the wanted fields, in place of an equal one.
    pub fn with_schema(self, schema: SchemaRef) -> Self {
        Self { schema, ..self }
    }

    /// Fills top-level columns with these values, whatever the batches hold.
    pub fn with_constants(mut self, constants: &[(String, Scalar)]) -> Self {
        for (name, value) in constants {
            if let Some(slot) = self.slots.iter_mut().find(|slot| slot.field.name() == name) {
                slot.origin = Origin::Constant(value.clone());
            }
        }
        self
    }

    pub fn apply(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        self.apply_checked(batch, |_, _| Ok(()))
    }

    /// Shows each column to `check` once its fields are in place, before it takes its type.
    pub fn apply_checked(
        &self,
        batch: &RecordBatch,
        check: impl Fn(&ArrayRef, &FieldRef) -> Result<()>,
    ) -> Result<RecordBatch> {
        let column = |slot: &Slot| {
            let (name, to) = (slot.field.name(), slot.field.data_type());
            let array = slot.arrange(batch.columns(), batch.num_rows());
            let array = array.context(|| format!("column `{name}`"))?;
            check(&array, &slot.field)?;
            cast_lossless(&array, to).context(|| {
                format!(
                    "column `{name}` is {}, not {}",
                    type_name(to),
                    type_name(array.data_type())
                )
            })
        };
        let columns = self.slots.iter().map(column).collect::<Result<_>>()?;
        batch_of(&self.schema, columns, batch.num_rows())
    }
}

fn by_name(wanted: &[Wanted], have: &[FieldRef], by_id: bool) -> Vec<Slot> {
    let found = locate(wanted, have, by_id);
    wanted.iter().zip(found).map(|(wanted, at)| Slot::new(wanted, have, at, by_id, false)).collect()
}

impl Slot {
    /// `is_entries` marks a map's struct of key and value, which writers name as they like.
    fn new(
        wanted: &Wanted,
        level: &[FieldRef],
        at: Option<usize>,
        by_id: bool,
        is_entries: bool,
    ) -> Self {
        let field = wanted.field.clone();
        let found = at.and_then(|at| Some((at, level.get(at)?.data_type())));
        let Some((at, have)) = found.filter(|_| !field.data_type().is_null()) else {
            return Self { field, origin: Origin::Constant(wanted.default.clone()) };
        };
        let inner = children(have);
        let slots = match Nesting::shared(have, field.data_type()) {
            None => return Self { field, origin: Origin::Child(at) },
            Some(Nesting::Struct) if !is_entries => by_name(&wanted.children, inner, by_id),
            Some(nesting) => (wanted.children.iter().enumerate())
                .map(|(at, child)| {
                    Self::new(child, inner, Some(at), by_id, nesting == Nesting::Map)
                })
                .collect(),
        };
        let in_place = |(position, (slot, have)): (usize, (&Self, &FieldRef))| {
            matches!(slot.origin, Origin::Child(at) if at == position)
                && slot.field.name() == have.name()
        };
        let unchanged =
            slots.len() == inner.len() && slots.iter().zip(inner).enumerate().all(in_place);
        let origin = if unchanged { Origin::Child(at) } else { Origin::Rearranged(at, slots) };
        Self { field, origin }
    }

    /// The values with the wanted names and order of nested fields, but still of their own types.
    fn arrange(&self, level: &[ArrayRef], rows: usize) -> Result<ArrayRef> {
        let child = |at: usize| {
            level.get(at).ok_or_else(|| Error::invalid_input("the batches differ in their columns"))
        };
        match &self.origin {
            Origin::Constant(value) => value.to_array(self.field.data_type(), rows),
            Origin::Child(at) => child(*at).cloned(),
            Origin::Rearranged(at, slots) => rearrange(child(*at)?, slots),
        }
    }

    /// The field for what `arrange` gave. It admits nulls, so that they are reported later, by name.
    fn field_for(&self, array: &ArrayRef) -> FieldRef {
        let field = self.field.as_ref().clone().with_data_type(array.data_type().clone());
        Arc::new(field.with_nullable(self.field.is_nullable() || array.logical_null_count() > 0))
    }
}

fn rearrange(array: &ArrayRef, slots: &[Slot]) -> Result<ArrayRef> {
    let arranged = |level: &[ArrayRef], rows| -> Result<(Vec<FieldRef>, Vec<ArrayRef>)> {
        let pair =
            |slot: &Slot| slot.arrange(level, rows).map(|array| (slot.field_for(&array), array));
        slots.iter().map(pair).collect()
    };
    if let DataType::Struct(_) = array.data_type() {
        let (fields, columns) = arranged(array.as_struct().columns(), array.len())?;
        let (nulls, rows) = (array.nulls().cloned(), array.len());
        return Ok(Arc::new(StructArray::try_new_with_length(
            fields.into(),
            columns,
            nulls,
            rows,
        )?));
    }
    let data = array.to_data();
    let items: Vec<_> = data.child_data().iter().cloned().map(make_array).collect();
    let (fields, items) = arranged(&items, items.first().map_or(0, |items| items.len()))?;
    let data = data.into_builder().data_type(with_children(array.data_type(), fields));
    Ok(make_array(data.child_data(items.iter().map(|items| items.to_data()).collect()).build()?))
}
