//! A schema and a choice of fields, compiled to the steps that read one record.

use lakebed_core::{Error, Result};

use crate::cursor::Cursor;
use crate::{Field, Schema, Value};

/// The path to a field, through records and unions that hold them.
#[derive(Clone, Debug)]
pub struct Select(Vec<Key>);

#[derive(Clone, Debug)]
struct Key {
    id: Option<i32>,
    name: Option<String>,
}

impl Select {
    /// The top-level field with this id.
    pub fn id(id: i32) -> Self {
        Self(Vec::new()).then_id(id)
    }

    /// The top-level field with this name.
    pub fn name(name: impl Into<String>) -> Self {
        Self(Vec::new()).then_name(name)
    }

    /// The field with this id, inside the field selected so far.
    #[must_use]
    pub fn then_id(mut self, id: i32) -> Self {
        self.0.push(Key { id: Some(id), name: None });
        self
    }

    /// The field with this name, inside the field selected so far.
    #[must_use]
    pub fn then_name(mut self, name: impl Into<String>) -> Self {
        self.0.push(Key { id: None, name: Some(name.into()) });
        self
    }

    /// If no field has the last id given, takes the field with this name and no id.
    #[must_use]
    pub fn or_name(mut self, name: impl Into<String>) -> Self {
        if let Some(key) = self.0.last_mut() {
            key.name = Some(name.into());
        }
        self
    }
}

impl Key {
    fn position(&self, fields: &[Field]) -> Option<usize> {
        let named = |field: &Field| self.name.as_ref() == Some(&field.name);
        match self.id {
            None => fields.iter().position(named),
            id => (fields.iter().position(|field| field.id == id))
                .or_else(|| fields.iter().position(|field| field.id.is_none() && named(field))),
        }
    }
}

/// Reads chosen fields from the records of one schema, and passes over the rest without decoding
/// them. Compile it once, and give it to [`Reader::for_each`](crate::Reader::for_each) for every
/// file of that schema.
#[derive(Clone, Debug)]
pub struct Decoder {
    pub(crate) schema: Schema,
    steps: Vec<Step>,
    found: Vec<bool>,
}

#[derive(Clone, Debug)]
enum Step {
    /// Puts the value that comes next in a slot, without moving past it.
    Keep(usize, Schema),
    SkipVarints(usize),
    SkipFixed(usize),
    SkipBytes,
    /// Passes over an array or map whose items take these steps.
    SkipBlocks(Vec<Step>),
    Union(Vec<Vec<Step>>),
}

/// A slot, and what remains of the path to its field.
type Wanted<'a> = (usize, &'a [Key]);

impl Decoder {
    /// Compiles a decoder. Each [`Select`] fills the slot at its own position.
    ///
    /// # Errors
    /// Fails if the schema is not a record.
    pub fn new(schema: &Schema, selects: impl IntoIterator<Item = Select>) -> Result<Self> {
        if !matches!(schema, Schema::Record(_)) {
            let found = schema.name();
            return Err(Error::corrupt(format!("the values are of type {found}, not records")));
        }
        let selects: Vec<Select> = selects.into_iter().collect();
        let wanted: Vec<Wanted> = selects.iter().map(|it| it.0.as_slice()).enumerate().collect();
        let mut found = vec![false; selects.len()];
        let steps = steps_of(schema, &wanted, &mut found);
        Ok(Self { schema: schema.clone(), steps, found })
    }

    /// Whether the schema has the field that the slot asks for.
    pub fn found(&self, slot: usize) -> bool {
        self.found.get(slot) == Some(&true)
    }

    pub(crate) fn slots(&self) -> usize {
        self.found.len()
    }

    pub(crate) fn decode<'a>(&'a self, at: &mut Cursor<'a>, slots: &mut [Value<'a>]) -> Result<()> {
        slots.fill(Value::Null);
        run(&self.steps, at, slots)
    }
}

fn steps_of(schema: &Schema, wanted: &[Wanted], found: &mut [bool]) -> Vec<Step> {
    let mut steps = Vec::new();
    compile(schema, wanted, found, &mut steps);
    steps
}

fn compile(schema: &Schema, wanted: &[Wanted], found: &mut [bool], steps: &mut Vec<Step>) {
    let (here, deeper): (Vec<Wanted>, Vec<Wanted>) = wanted.iter().partition(|it| it.1.is_empty());
    for (slot, _) in here {
        found[slot] = true;
        steps.push(Step::Keep(slot, schema.clone()));
    }
    let step = match schema {
        Schema::Null | Schema::Fixed { size: 0, .. } => return,
        Schema::Boolean => Step::SkipFixed(1),
        Schema::Float => Step::SkipFixed(4),
        Schema::Double => Step::SkipFixed(8),
        Schema::Fixed { size, .. } => Step::SkipFixed(*size),
        Schema::Int(_) | Schema::Long(_) | Schema::Enum(_) => Step::SkipVarints(1),
        Schema::Bytes(_) | Schema::String(_) => Step::SkipBytes,
        Schema::Array(item) => Step::SkipBlocks(steps_of(item, &[], found)),
        Schema::Map(value) => {
            let mut entry = vec![Step::SkipBytes];
            compile(value, &[], found, &mut entry);
            Step::SkipBlocks(entry)
        }
        Schema::Union(branches) => {
            Step::Union(branches.iter().map(|it| steps_of(it, &deeper, found)).collect())
        }
        Schema::Record(record) => {
            let mut by_field = vec![Vec::new(); record.fields.len()];
            for (slot, path) in deeper {
                if let Some(position) = path[0].position(&record.fields) {
                    by_field[position].push((slot, &path[1..]));
                }
            }
            for (field, wanted) in record.fields.iter().zip(by_field) {
                compile(&field.schema, &wanted, found, steps);
            }
            return;
        }
    };
    match (steps.last_mut(), step) {
        (Some(Step::SkipVarints(total)), Step::SkipVarints(more))
        | (Some(Step::SkipFixed(total)), Step::SkipFixed(more)) => {
            *total = total.saturating_add(more);
        }
        (_, step) => steps.push(step),
    }
}

fn run<'a>(steps: &'a [Step], cursor: &mut Cursor<'a>, slots: &mut [Value<'a>]) -> Result<()> {
    for step in steps {
        match step {
            Step::Keep(slot, schema) => slots[*slot] = Value::peek(schema, *cursor)?,
            Step::SkipVarints(count) => cursor.skip_varints(*count)?,
            Step::SkipFixed(size) => drop(cursor.take(*size)?),
            Step::SkipBytes => drop(cursor.bytes()?),
            Step::SkipBlocks(item) => {
                cursor.skip_blocks(|at, items| skip_items(item, items, at))?
            }
            Step::Union(branches) => run(cursor.choose(branches)?, cursor, slots)?,
        }
    }
    Ok(())
}

/// Most of an Iceberg manifest is maps from an int to a long or to bytes, so those have loops of
/// their own.
#[inline]
fn skip_items<'a>(item: &'a [Step], items: usize, cursor: &mut Cursor<'a>) -> Result<()> {
    match item {
        [] => Ok(()),
        [Step::SkipVarints(count)] => cursor.skip_varints(items.saturating_mul(*count)),
        [Step::SkipVarints(1), Step::SkipBytes] => {
            (0..items).try_for_each(|_| cursor.long().and_then(|_| cursor.bytes()).map(drop))
        }
        _ => (0..items).try_for_each(|_| run(item, cursor, &mut [])),
    }
}
