//! Cuts the tree down to the columns that a scan wants.

use arrow_schema::{DataType, Schema};
use lakebed_core::{ColumnPath, Error, Result};

use super::{Node, Shape, fields};

/// The top-level fields that `paths` name, in the order first named, each holding only what some
/// path reaches. Paths pass through lists to the fields of their items.
pub(crate) fn project(roots: &[Node], paths: &[ColumnPath]) -> Result<Vec<Node>> {
    let mut by_name = foldhash::HashMap::default();
    for root in roots.iter().rev() {
        by_name.insert(root.field.name().as_str(), (root, Vec::new()));
    }
    let mut order = Vec::new();
    for path in paths {
        let rest = path.parts().get(1..).unwrap_or_default();
        let Some((_, wanted)) = by_name.get_mut(path.root()).filter(|it| reaches(it.0, rest))
        else {
            // `field` knows how to suggest the name that was meant.
            let error = path.field(&Schema::new(fields(roots))).err();
            return Err(error.unwrap_or_else(|| Error::invalid_input(format!("no column {path}"))));
        };
        if wanted.is_empty() {
            order.push(path.root());
        }
        wanted.push(rest);
    }
    Ok(order.into_iter().map(|name| keep(by_name[name].0, &by_name[name].1)).collect())
}

fn reaches(node: &Node, path: &[String]) -> bool {
    match (&node.shape, path.split_first()) {
        (_, None) => true,
        (Shape::Struct(children), Some((name, rest))) => {
            children.iter().any(|child| child.field.name() == name && reaches(child, rest))
        }
        (Shape::List(item), _) => {
            !matches!(node.field.data_type(), DataType::Map(..)) && reaches(item, path)
        }
        (Shape::Leaf(_), _) => false,
    }
}

fn keep(node: &Node, paths: &[&[String]]) -> Node {
    match &node.shape {
        _ if paths.iter().any(|path| path.is_empty()) => node.clone(),
        Shape::Leaf(_) => node.clone(),
        Shape::List(item) => node.with_shape(Shape::List(Box::new(keep(item, paths)))),
        Shape::Struct(children) => {
            let kept = children.iter().filter_map(|child| {
                let below = paths.iter().filter(|path| path[0] == *child.field.name());
                let below: Vec<_> =
                    below.map(|path| &path[1..]).filter(|path| reaches(child, path)).collect();
                (!below.is_empty()).then(|| keep(child, &below))
            });
            node.with_shape(Shape::Struct(kept.collect()))
        }
    }
}
