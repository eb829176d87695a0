//! A file's schema as a tree of Arrow fields, with the levels that place values in that tree.

mod extension;
mod from_parquet;
mod hints;
mod leaf;
mod projection;
mod to_parquet;

use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef, Fields};
use lakebed_core::ColumnPath;

pub(crate) use from_parquet::from_parquet;
pub(crate) use hints::{ARROW_SCHEMA_KEY, apply_hints, decode_arrow_schema, encode_arrow_schema};
pub(crate) use leaf::{Leaf, SortOrder};
pub(crate) use projection::project;
pub(crate) use to_parquet::to_parquet;

/// The key of the Arrow field metadata that holds a Parquet field id, for reading and writing.
pub const FIELD_ID_KEY: &str = "PARQUET:field_id";

/// Where a field's values stand among a column's repetition and definition levels.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Levels {
    /// The number of lists around the field. An entry that repeats deeper is inside a value of it.
    pub repetition: u8,
    /// From this definition level, the field's array has a slot, null or not.
    pub slot: u8,
    /// From this definition level, the slot is not null.
    pub definition: u8,
}

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub field: FieldRef,
    pub levels: Levels,
    pub shape: Shape,
}

#[derive(Clone, Debug)]
pub(crate) enum Shape {
    Leaf(Arc<Leaf>),
    Struct(Vec<Node>),
    /// Any list, or a map as a list of key-value structs.
    List(Box<Node>),
}

impl Node {
    /// The nodes of the Parquet columns at or below this one, in order.
    pub fn leaves(&self) -> Vec<(&FieldRef, &Arc<Leaf>)> {
        match &self.shape {
            Shape::Leaf(leaf) => vec![(&self.field, leaf)],
            Shape::Struct(children) => children.iter().flat_map(Node::leaves).collect(),
            Shape::List(element) => element.leaves(),
        }
    }

    /// This node with other children, and its type changed to match.
    fn with_shape(&self, shape: Shape) -> Node {
        let data_type = match &shape {
            Shape::Leaf(_) => self.field.data_type().clone(),
            Shape::Struct(children) => DataType::Struct(fields(children)),
            Shape::List(element) => with_element(self.field.data_type(), element.field.clone()),
        };
        let field = Field::clone(&self.field).with_data_type(data_type);
        Node { field: Arc::new(field), levels: self.levels, shape }
    }
}

pub(crate) fn fields(nodes: &[Node]) -> Fields {
    nodes.iter().map(|node| node.field.clone()).collect()
}

/// The node that `path` reaches through structs.
pub(crate) fn find<'a>(roots: &'a [Node], path: &ColumnPath) -> Option<&'a Node> {
    let (mut children, mut found) = (roots, None);
    for name in path.parts() {
        let node = children.iter().find(|node| node.field.name() == name)?;
        children = if let Shape::Struct(children) = &node.shape { children } else { &[] };
        found = Some(node);
    }
    found
}

/// The Parquet column that `path` names, if it has one value for each row.
pub(crate) fn find_leaf<'a>(roots: &'a [Node], path: &ColumnPath) -> Option<&'a Arc<Leaf>> {
    if let Shape::Leaf(leaf) = &find(roots, path)?.shape { Some(leaf) } else { None }
}

/// The element of any kind of list, or the entries of a map.
pub(crate) fn element(data_type: &DataType) -> Option<&FieldRef> {
    use DataType::*;
    match data_type {
        List(element) | LargeList(element) | ListView(element) | LargeListView(element) => {
            Some(element)
        }
        FixedSizeList(element, _) | Map(element, _) => Some(element),
        _ => None,
    }
}

/// The same kind of list or map as `list`, of another element.
fn with_element(list: &DataType, element: FieldRef) -> DataType {
    use DataType::*;
    match list {
        LargeList(_) => LargeList(element),
        ListView(_) => ListView(element),
        LargeListView(_) => LargeListView(element),
        FixedSizeList(_, size) => FixedSizeList(element, *size),
        Map(_, sorted) => Map(element, *sorted),
        _ => List(element),
    }
}

/// The type of the values of a dictionary or run-end array, or else the type itself.
pub(crate) fn value_type(data_type: &DataType) -> &DataType {
    match data_type {
        DataType::Dictionary(_, values) => value_type(values),
        DataType::RunEndEncoded(_, values) => value_type(values.data_type()),
        other => other,
    }
}

/// Whether two leaf types hold the same values, however they lay them out.
pub(crate) fn same_values(left: &DataType, right: &DataType) -> bool {
    use DataType::*;
    match (value_type(left), value_type(right)) {
        (Utf8 | LargeUtf8 | Utf8View, Utf8 | LargeUtf8 | Utf8View) => true,
        (Binary | LargeBinary | BinaryView, Binary | LargeBinary | BinaryView) => true,
        (Timestamp(left, Some(_)), Timestamp(right, Some(_))) => left == right,
        (left, right) => {
            left == right || decimal(left).is_some_and(|it| Some(it) == decimal(right))
        }
    }
}

/// The precision and scale of a decimal of any width.
pub(crate) fn decimal(data_type: &DataType) -> Option<(u8, i8)> {
    use DataType::*;
    match *data_type {
        Decimal32(p, s) | Decimal64(p, s) | Decimal128(p, s) | Decimal256(p, s) => Some((p, s)),
        _ => None,
    }
}
