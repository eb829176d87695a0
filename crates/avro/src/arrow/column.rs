//! The builder of one Arrow column: its nulls, and the nesting above its leaves.

use std::mem;
use std::sync::Arc;

use arrow_array::{ArrayRef, NullArray, make_array};
use arrow_buffer::{Buffer, NullBufferBuilder};
use arrow_data::ArrayData;
use arrow_schema::extension::EXTENSION_TYPE_NAME_KEY;
use arrow_schema::{DataType, Field, FieldRef};
use lakebed_core::{Context, Result};

use super::Budget;
use super::leaf::Leaf;
use crate::cursor::Cursor;
use crate::{Logical, Schema};

pub(super) struct Column {
    pub field: FieldRef,
    /// For a union, the member that each branch fills. The null branch fills none.
    branches: Option<Vec<Option<usize>>>,
    nulls: NullBufferBuilder,
    values: Values,
}

enum Values {
    Null,
    Leaf(Leaf),
    Struct(Vec<Column>),
    /// A union of several types: a struct with one member set.
    Members(Vec<Column>),
    /// A list, or a map, whose items are structs of a key and a value.
    List {
        offsets: Vec<i32>,
        items: Box<Column>,
    },
}

impl Column {
    pub fn new(name: &str, schema: &Schema) -> Result<Self> {
        Ok(match schema {
            Schema::Null => Self::of(name, DataType::Null, Values::Null).nullable(),
            Schema::Union(branches) => Self::union(name, branches)?,
            Schema::Record(record) => {
                let column =
                    |it: &crate::Field| Self::new(&it.name, &it.schema).context(|| &it.name);
                let columns = record.fields.iter().map(column).collect::<Result<_>>()?;
                Self::structure(name, columns, Values::Struct)
            }
            Schema::Array(item) => Self::list(name, Self::new("element", item)?, DataType::List),
            Schema::Map(value) => {
                let pair =
                    vec![Self::new("key", &Schema::String(None))?, Self::new("value", value)?];
                let entries = Self::structure("key_value", pair, Values::Struct);
                Self::list(name, entries, |entries| DataType::Map(entries, false))
            }
            _ => {
                let (data_type, leaf) = Leaf::new(schema)?;
                let mut column = Self::of(name, data_type, Values::Leaf(leaf));
                if let Schema::String(Some(Logical::Uuid))
                | Schema::Fixed { logical: Some(Logical::Uuid), .. } = schema
                {
                    let metadata = Arc::make_mut(&mut column.field).metadata_mut();
                    metadata.insert(EXTENSION_TYPE_NAME_KEY, "arrow.uuid");
                }
                column
            }
        })
    }

    fn of(name: &str, data_type: DataType, values: Values) -> Self {
        let field = Arc::new(Field::new(name, data_type, false));
        Self { field, branches: None, nulls: NullBufferBuilder::new(0), values }
    }

    fn structure(name: &str, columns: Vec<Self>, values: fn(Vec<Self>) -> Values) -> Self {
        let fields = columns.iter().map(|column| column.field.clone()).collect();
        Self::of(name, DataType::Struct(fields), values(columns))
    }

    fn list(name: &str, items: Self, data_type: fn(FieldRef) -> DataType) -> Self {
        let data_type = data_type(items.field.clone());
        Self::of(name, data_type, Values::List { offsets: vec![0], items: Box::new(items) })
    }

    fn union(name: &str, schemas: &[Schema]) -> Result<Self> {
        let mut members = Vec::new();
        let mut branches = Vec::new();
        for schema in schemas {
            branches.push((*schema != Schema::Null).then(|| {
                members.push(schema);
                members.len() - 1
            }));
        }
        let mut column = match members[..] {
            [] => Self::new(name, &Schema::Null)?,
            [only] => Self::new(name, only)?,
            _ => {
                let member = |it: &&Schema| Self::new(it.name(), it).map(Self::nullable);
                let members = members.iter().map(member).collect::<Result<_>>()?;
                Self::structure(name, members, Values::Members)
            }
        };
        if branches.contains(&None) {
            column = column.nullable();
        }
        column.branches = Some(branches);
        Ok(column)
    }

    fn nullable(mut self) -> Self {
        Arc::make_mut(&mut self.field).set_nullable(true);
        self
    }

    /// Appends the value at the cursor.
    pub fn push(&mut self, cursor: &mut Cursor, budget: &mut Budget) -> Result<()> {
        let member = match &self.branches {
            Some(branches) => *cursor.choose(branches)?,
            None => Some(0),
        };
        let Some(member) = member else { return self.push_null(budget) };
        budget.spend(1)?;
        self.nulls.append_non_null();
        match &mut self.values {
            Values::Null => Ok(()),
            Values::Leaf(leaf) => leaf.push(cursor, budget),
            Values::Struct(columns) => columns
                .iter_mut()
                .try_for_each(|column| column.push(cursor, budget).context(|| column.field.name())),
            Values::Members(columns) => {
                columns.iter_mut().enumerate().try_for_each(|(index, column)| {
                    if index == member {
                        column.push(cursor, budget)
                    } else {
                        column.push_null(budget)
                    }
                })
            }
            Values::List { offsets, items } => {
                while let count @ 1.. = cursor.block()?.items {
                    (0..count).try_for_each(|_| items.push(cursor, budget))?;
                }
                offsets.push(items.nulls.len() as i32);
                budget.spend(size_of::<i32>())
            }
        }
    }

    fn push_null(&mut self, budget: &mut Budget) -> Result<()> {
        budget.spend(1)?;
        self.nulls.append_null();
        match &mut self.values {
            Values::Null => Ok(()),
            Values::Leaf(leaf) => leaf.push_placeholder(budget),
            Values::Struct(columns) | Values::Members(columns) => {
                columns.iter_mut().try_for_each(|column| column.push_null(budget))
            }
            Values::List { offsets, items } => {
                offsets.push(items.nulls.len() as i32);
                budget.spend(size_of::<i32>())
            }
        }
    }

    /// Takes the values appended so far.
    pub fn finish(&mut self) -> Result<ArrayRef> {
        let rows = self.nulls.len();
        let data = ArrayData::builder(self.field.data_type().clone()).len(rows);
        let data = data.nulls(self.nulls.finish());
        let data = match &mut self.values {
            Values::Null => return Ok(Arc::new(NullArray::new(rows))),
            Values::Leaf(leaf) => data.buffers(leaf.finish()),
            Values::Struct(columns) | Values::Members(columns) => {
                let children = columns.iter_mut().map(|column| Ok(column.finish()?.to_data()));
                data.child_data(children.collect::<Result<_>>()?)
            }
            Values::List { offsets, items } => data
                .add_buffer(Buffer::from_vec(mem::replace(offsets, vec![0])))
                .add_child_data(items.finish()?.to_data()),
        };
        Ok(make_array(data.build()?))
    }
}
