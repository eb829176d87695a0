//! Arrow schemas as hints: the one stored in a file, and the one that a caller asks for.
//!
//! A hint picks among the Arrow types that can hold a stored column. One that contradicts the
//! Parquet schema is ignored.

use std::sync::Arc;

use arrow_ipc::writer::{DictionaryTracker, IpcDataGenerator, IpcWriteOptions};
use arrow_schema::{DataType, Field, FieldRef, Fields, Schema, TimeUnit};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::{Leaf, Node, Shape, decimal, element, same_values, with_element};
use crate::format::Type;

/// The key-value entry that holds an Arrow schema: an IPC message, in base64.
pub(crate) const ARROW_SCHEMA_KEY: &str = "ARROW:schema";

/// Views are stored as ordinary strings, which is what other readers' users expect to get.
pub(crate) fn encode_arrow_schema(schema: &Schema) -> String {
    let fields = map_leaves(schema.fields(), &|data_type| match data_type {
        DataType::Utf8View => DataType::Utf8,
        DataType::BinaryView => DataType::Binary,
        other => other.clone(),
    });
    let message = IpcDataGenerator::default()
        .schema_to_bytes_with_dictionary_tracker(
            &Schema::new_with_metadata(fields, schema.metadata().clone()),
            &mut DictionaryTracker::new(false),
            &IpcWriteOptions::default(),
        )
        .ipc_message;
    let continuation = [0xFF; 4];
    STANDARD.encode([&continuation[..], &(message.len() as u32).to_le_bytes(), &message].concat())
}

/// Ordinary strings come back as views, as they do from a file with no Arrow schema.
pub(crate) fn decode_arrow_schema(text: &str) -> Option<Schema> {
    let bytes = STANDARD.decode(text).ok()?;
    let schema = arrow_ipc::convert::try_schema_from_ipc_buffer(&bytes).ok()?;
    let fields = map_leaves(schema.fields(), &|data_type| match data_type {
        DataType::Utf8 => DataType::Utf8View,
        DataType::Binary => DataType::BinaryView,
        other => other.clone(),
    });
    Some(Schema::new_with_metadata(fields, schema.metadata().clone()))
}

fn map_leaves(fields: &[FieldRef], map: &dyn Fn(&DataType) -> DataType) -> Fields {
    let mapped = |data_type: &DataType| match (data_type, element(data_type)) {
        (DataType::Struct(children), _) => DataType::Struct(map_leaves(children, map)),
        (DataType::RunEndEncoded(_, values), _) => {
            map_leaves(std::slice::from_ref(values), map)[0].data_type().clone()
        }
        (list, Some(item)) => {
            with_element(list, map_leaves(std::slice::from_ref(item), map)[0].clone())
        }
        (leaf, None) => map(leaf),
    };
    fields.iter().map(|it| Field::clone(it).with_data_type(mapped(it.data_type()))).collect()
}

/// Gives `nodes` the types and metadata of the `hints` of the same names.
pub(crate) fn apply_hints(nodes: &[Node], hints: &Fields) -> Vec<Node> {
    let hinted = |(position, node): (usize, &Node)| {
        let named = |hint: &&FieldRef| hint.name() == node.field.name();
        let hint = hints.get(position).filter(named).or_else(|| hints.iter().find(named));
        hint.map_or_else(|| node.clone(), |hint| apply(node, hint))
    };
    nodes.iter().enumerate().map(hinted).collect()
}

/// Takes the hint's name too, which is how list items and map entries get theirs back.
fn apply(node: &Node, hint: &Field) -> Node {
    let is_map = |data_type: &DataType| matches!(data_type, DataType::Map(..));
    let (own, wanted) = (node.field.data_type(), &in_stored_unit(node, hint.data_type()));
    let (data_type, shape) = match (&node.shape, wanted, element(wanted)) {
        (Shape::Leaf(leaf), ..) if can_hold(leaf, wanted) => (wanted, node.shape.clone()),
        (Shape::Leaf(leaf), DataType::Dictionary(_, values), _) if can_hold(leaf, values) => {
            (&**values, node.shape.clone())
        }
        (Shape::Struct(children), DataType::Struct(hints), _) => {
            (own, Shape::Struct(apply_hints(children, hints)))
        }
        (Shape::List(_), DataType::FixedSizeList(_, ..0), _) => return node.clone(),
        (Shape::List(item), _, Some(hint)) if is_map(own) == is_map(wanted) => {
            let item = if is_map(own) { apply_to_entries(item, hint) } else { apply(item, hint) };
            (wanted, Shape::List(Box::new(item)))
        }
        _ => return node.clone(),
    };
    let mut field = hint.clone().with_data_type(data_type.clone());
    field.set_nullable(node.field.is_nullable());
    // Ids tell which column this is, so only the Parquet schema may give them.
    field.metadata_mut().remove(super::FIELD_ID_KEY);
    for (key, value) in node.field.metadata() {
        if !field.metadata().contains_key(key) {
            field.metadata_mut().insert(key, value);
        }
    }
    Node { field: Arc::new(field), ..node.clone() }.with_shape(shape)
}

/// A writer that was told to change a timestamp's unit records the old one, beside the true zone.
fn in_stored_unit(node: &Node, hint: &DataType) -> DataType {
    match (&node.shape, hint) {
        (Shape::Leaf(leaf), DataType::Timestamp(_, zone @ Some(_)))
            if let DataType::Timestamp(unit, Some(_)) = leaf.data_type
                && !can_hold(leaf, hint) =>
        {
            DataType::Timestamp(unit, zone.clone())
        }
        _ => hint.clone(),
    }
}

/// A map's key and value go by position.
fn apply_to_entries(entries: &Node, hint: &Field) -> Node {
    match (&entries.shape, hint.data_type()) {
        (Shape::Struct(children), DataType::Struct(hints)) if hints.len() == children.len() => {
            let children = children.iter().zip(hints).map(|(child, hint)| apply(child, hint));
            let mut entries = entries.with_shape(Shape::Struct(children.collect()));
            Arc::make_mut(&mut entries.field).set_name(hint.name());
            entries
        }
        _ => entries.clone(),
    }
}

/// Whether `leaf` can be read as `wanted`.
fn can_hold(leaf: &Leaf, wanted: &DataType) -> bool {
    use DataType::*;
    use TimeUnit::{Millisecond, Second};
    match (&leaf.data_type, wanted) {
        (Null | Boolean | Float16 | Interval(_), Dictionary(..)) | (_, RunEndEncoded(..)) => false,
        (_, Dictionary(key, value)) => {
            key.is_dictionary_key_type()
                && !matches!(**value, Dictionary(..))
                && can_hold(leaf, value)
        }
        (_, Timestamp(..)) if leaf.physical == Type::INT96 => leaf.data_type != Null,
        // Seconds are stored as milliseconds.
        (Timestamp(Millisecond, stored), Timestamp(Second, zone)) => {
            stored.is_some() == zone.is_some()
        }
        (Time32(Millisecond), Time32(Second)) | (Date32, Date64) => true,
        (Int64, Duration(_) | Date64 | Timestamp(Second, _)) | (Int32, Time32(Second)) => {
            leaf.annotation.is_none()
        }
        (Interval(_), Interval(_)) => true,
        (BinaryView, Utf8 | LargeUtf8 | Utf8View) => leaf.annotation.is_none(),
        (_, Decimal32(10.., _) | Decimal64(19.., _) | Decimal128(39.., _)) => false,
        (stored, Decimal256(..)) => decimal(stored) == decimal(wanted),
        (stored, _) => same_values(stored, wanted),
    }
}
