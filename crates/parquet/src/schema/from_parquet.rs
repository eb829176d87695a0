//! Builds the tree from the footer's elements, following the rules for old lists and maps.

use std::sync::Arc;

use arrow_schema::{DataType, Field};
use lakebed_core::{Context, Error, Limits, Result};

use super::{FIELD_ID_KEY, Leaf, Levels, Node, Shape, extension, fields};
use crate::format::{LogicalType, Repetition, SchemaElement};

/// Levels are held in bytes, which bounds the depth whatever the limits say.
const MAX_PATH: usize = u8::MAX as usize;

/// Returns the top-level fields, and all Parquet columns in the order of their chunks.
pub(crate) fn from_parquet(
    elements: &[SchemaElement],
    limits: &Limits,
) -> Result<(Vec<Node>, Vec<Arc<Leaf>>)> {
    let mut walk = Walk { rest: elements, limits, path: Vec::new(), leaves: Vec::new() };
    let root = walk.next()?;
    let roots = walk.children(root, Levels::default())?;
    if !walk.rest.is_empty() {
        return Err(Error::corrupt("the schema has elements outside its root"));
    }
    if let Some(root) = roots.iter().find(|root| depth(root) > limits.nesting_depth) {
        return Err(too_deep(root.field.name(), limits.nesting_depth));
    }
    Ok((roots, walk.leaves))
}

/// The most lists, maps and structs around a leaf of `node`. A map's entries are part of the map.
fn depth(node: &Node) -> usize {
    match &node.shape {
        Shape::Leaf(_) => 0,
        Shape::Struct(children) => 1 + children.iter().map(depth).max().unwrap_or(0),
        Shape::List(entries) if matches!(node.field.data_type(), DataType::Map(..)) => {
            depth(entries)
        }
        Shape::List(item) => 1 + depth(item),
    }
}

fn too_deep(column: &str, limit: usize) -> Error {
    Error::limit_exceeded(format!("column {column:?} nests deeper than the limit of {limit}"))
}

struct Walk<'a> {
    rest: &'a [SchemaElement],
    limits: &'a Limits,
    path: Vec<Arc<str>>,
    leaves: Vec<Arc<Leaf>>,
}

impl<'a> Walk<'a> {
    fn next(&mut self) -> Result<&'a SchemaElement> {
        self.rest.split_off_first().ok_or_else(|| Error::corrupt("the schema is cut short"))
    }

    /// Takes the next element and runs `visit` with it on the path.
    fn descend(
        &mut self,
        visit: impl FnOnce(&mut Self, &'a SchemaElement) -> Result<Node>,
    ) -> Result<Node> {
        if self.path.len() == MAX_PATH {
            return Err(too_deep(&self.path[0], self.limits.nesting_depth.min(MAX_PATH / 2)));
        }
        let element = self.next()?;
        self.path.push(element.name.as_str().into());
        let node = visit(self, element)?;
        self.path.pop();
        Ok(node)
    }

    fn children(&mut self, group: &SchemaElement, levels: Levels) -> Result<Vec<Node>> {
        let mut children = Vec::new();
        for _ in 0..child_count(group) {
            let child = self.descend(|walk, element| walk.field(element, levels))?;
            // A group without columns stores nothing, not even whether it is null.
            if !matches!(&child.shape, Shape::Struct(children) if children.is_empty()) {
                children.push(child);
            }
        }
        Ok(children)
    }

    /// An element, with its own repetition applied.
    fn field(&mut self, element: &'a SchemaElement, parent: Levels) -> Result<Node> {
        match element.repetition.unwrap_or_default() {
            Repetition::REQUIRED => self.value(element, parent, false),
            Repetition::OPTIONAL => {
                self.value(element, Levels { definition: parent.definition + 1, ..parent }, true)
            }
            Repetition::REPEATED => {
                let mut item = self.value(element, repeated(parent), false)?;
                // The id belongs to the list that the element stands for.
                Arc::make_mut(&mut item.field).metadata_mut().remove(FIELD_ID_KEY);
                self.list_of(item, element, parent, false)
            }
            other => Err(self.corrupt(&format!("has unknown repetition {other}"))),
        }
    }

    /// An element whose repetition is already counted in `levels`.
    fn value(
        &mut self,
        element: &'a SchemaElement,
        levels: Levels,
        nullable: bool,
    ) -> Result<Node> {
        if let Some(physical) = element.physical.filter(|_| child_count(element) == 0) {
            if self.leaves.len() == self.limits.columns {
                let message = format!("more columns than the limit of {}", self.limits.columns);
                return Err(Error::limit_exceeded(message));
            }
            let leaf = Leaf::new(element, physical, self.leaves.len(), self.path.clone(), levels)
                .context(|| format!("column {:?}", self.path.join(".")))?;
            let leaf = Arc::new(leaf);
            self.leaves.push(leaf.clone());
            return Ok(node(element, leaf.data_type.clone(), nullable, levels, Shape::Leaf(leaf)));
        }
        match element.annotation() {
            Some(LogicalType::List | LogicalType::Map) if !self.holds_one_repeated(element) => {
                Err(self.corrupt("is a list or map, but does not hold one repeated field"))
            }
            Some(LogicalType::List) => {
                let item =
                    self.descend(|walk, inner| walk.item(element, inner, repeated(levels)))?;
                self.list_of(item, element, levels, nullable)
            }
            Some(LogicalType::Map) => self.map(element, levels, nullable),
            _ => self.group(element, levels, nullable),
        }
    }

    fn group(&mut self, element: &SchemaElement, levels: Levels, nullable: bool) -> Result<Node> {
        let children = self.children(element, levels)?;
        let data_type = DataType::Struct(fields(&children));
        Ok(node(element, data_type, nullable, levels, Shape::Struct(children)))
    }

    fn holds_one_repeated(&self, group: &SchemaElement) -> bool {
        let first = self.rest.first().and_then(|child| child.repetition);
        child_count(group) == 1 && first == Some(Repetition::REPEATED)
    }

    /// The item of `list`, whose repeated field `inner` either is the item or wraps it.
    fn item(&mut self, list: &SchemaElement, inner: &'a SchemaElement, at: Levels) -> Result<Node> {
        let two_level = child_count(inner) != 1
            || self.holds_one_repeated(inner)
            || inner.name == "array"
            || inner.name.strip_suffix("_tuple") == Some(&list.name);
        if two_level {
            self.value(inner, at, false)
        } else {
            self.descend(|walk, item| walk.field(item, at))
        }
    }

    fn map(&mut self, element: &SchemaElement, levels: Levels, nullable: bool) -> Result<Node> {
        let entries = self.descend(|walk, inner| walk.group(inner, repeated(levels), false))?;
        match &entries.shape {
            // A map without values is a set of keys.
            Shape::Struct(children) if children.len() == 1 => {
                self.list_of(children[0].clone(), element, levels, nullable)
            }
            Shape::Struct(children) if children.len() == 2 => {
                // Some writers call keys optional. One that really is null fails when it is read.
                let mut children = children.clone();
                Arc::make_mut(&mut children[0].field).set_nullable(false);
                let entries = entries.with_shape(Shape::Struct(children));
                let data_type = DataType::Map(entries.field.clone(), false);
                Ok(node(element, data_type, nullable, levels, Shape::List(Box::new(entries))))
            }
            _ => Err(self.corrupt("is a map, but does not hold keys and values")),
        }
    }

    fn list_of(
        &self,
        item: Node,
        list: &SchemaElement,
        at: Levels,
        nullable: bool,
    ) -> Result<Node> {
        if item.leaves().is_empty() {
            return Err(self.corrupt("is a list of nothing"));
        }
        let data_type = DataType::List(item.field.clone());
        Ok(node(list, data_type, nullable, at, Shape::List(Box::new(item))))
    }

    fn corrupt(&self, problem: &str) -> Error {
        Error::corrupt(format!("column {:?} {problem}", self.path.join(".")))
    }
}

fn child_count(element: &SchemaElement) -> u32 {
    element.num_children.unwrap_or(0)
}

/// The levels inside a repeated field.
fn repeated(outer: Levels) -> Levels {
    let definition = outer.definition + 1;
    Levels { repetition: outer.repetition + 1, slot: definition, definition }
}

fn node(
    element: &SchemaElement,
    data_type: DataType,
    nullable: bool,
    levels: Levels,
    shape: Shape,
) -> Node {
    let mut field = Field::new(&element.name, data_type, nullable);
    if let Some(id) = element.field_id {
        field.metadata_mut().insert(FIELD_ID_KEY, id.to_string());
    }
    if let Some(annotation) = element.annotation().filter(|_| !matches!(shape, Shape::List(_))) {
        extension::record(&annotation, &mut field);
    }
    Node { field: Arc::new(field), levels, shape }
}
