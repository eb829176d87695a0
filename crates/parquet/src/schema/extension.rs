//! Annotations that no Arrow type carries. They travel in field metadata, as Arrow's extension
//! types where one exists.

use arrow_schema::extension::{EXTENSION_TYPE_METADATA_KEY, EXTENSION_TYPE_NAME_KEY};
use arrow_schema::{DataType, Field};
use serde_json::{Value, json};

use super::{same_values, value_type};
use crate::format::{GeospatialType, LogicalType, VariantType};

/// Holds `ENUM` or `BSON`, which have no extension type.
const ANNOTATION_KEY: &str = "PARQUET:logical_type";

const UUID: &str = "arrow.uuid";
const JSON: &str = "arrow.json";
const VARIANT: &str = "arrow.parquet.variant";
const WKB: &str = "geoarrow.wkb";

/// What Parquet means by no coordinate reference system. To GeoArrow, none means unknown.
const DEFAULT_CRS: &str = "OGC:CRS84";

/// GeoArrow's names for `EdgeInterpolationAlgorithm`, in its order.
const EDGES: [&str; 5] = ["spherical", "vincenty", "thomas", "andoyer", "karney"];

/// Notes `annotation` on `field`, if the field's type does not say it.
pub(super) fn record(annotation: &LogicalType, field: &mut Field) {
    let crs = |it: &GeospatialType| it.crs.clone().unwrap_or_else(|| DEFAULT_CRS.into());
    let (name, details) = match annotation {
        LogicalType::Enum | LogicalType::Bson => {
            let name = if *annotation == LogicalType::Enum { "ENUM" } else { "BSON" };
            field.metadata_mut().insert(ANNOTATION_KEY, name);
            return;
        }
        LogicalType::Uuid => (UUID, String::new()),
        LogicalType::Json => (JSON, String::new()),
        LogicalType::Variant(_) => (VARIANT, String::new()),
        LogicalType::Geometry(it) => (WKB, json!({ "crs": crs(it) }).to_string()),
        LogicalType::Geography(it) => {
            let edges = EDGES.get(it.algorithm.unwrap_or(0) as usize).unwrap_or(&"unknown");
            (WKB, json!({ "crs": crs(it), "edges": edges }).to_string())
        }
        _ => return,
    };
    field.metadata_mut().insert(EXTENSION_TYPE_NAME_KEY, name);
    field.metadata_mut().insert(EXTENSION_TYPE_METADATA_KEY, details);
}

/// The annotation that `field`'s metadata asks for, if its type can bear it.
pub(super) fn recorded(field: &Field) -> Option<LogicalType> {
    let stored = value_type(field.data_type());
    let text = same_values(stored, &DataType::Utf8View);
    let binary = same_values(stored, &DataType::BinaryView);
    let annotation = field.metadata().get(ANNOTATION_KEY).map(String::as_str);
    match annotation.or(field.extension_type_name())? {
        "ENUM" if text => Some(LogicalType::Enum),
        "BSON" if binary => Some(LogicalType::Bson),
        UUID if *stored == DataType::FixedSizeBinary(16) => Some(LogicalType::Uuid),
        JSON if text => Some(LogicalType::Json),
        VARIANT if matches!(stored, DataType::Struct(_)) => {
            Some(LogicalType::Variant(VariantType { specification_version: Some(1) }))
        }
        WKB if binary => geospatial(field.extension_type_metadata().unwrap_or_default()),
        _ => None,
    }
}

fn geospatial(details: &str) -> Option<LogicalType> {
    let details: Value = serde_json::from_str(details).unwrap_or_default();
    let crs = match &details["crs"] {
        Value::Null => None,
        Value::String(crs) => Some(crs.clone()).filter(|crs| crs != DEFAULT_CRS),
        projjson => Some(projjson.to_string()),
    };
    Some(match details["edges"].as_str() {
        None | Some("planar") => LogicalType::Geometry(GeospatialType { crs, algorithm: None }),
        Some(edges) => {
            let algorithm = EDGES.iter().position(|name| *name == edges)? as i32;
            LogicalType::Geography(GeospatialType { crs, algorithm: Some(algorithm) })
        }
    })
}
