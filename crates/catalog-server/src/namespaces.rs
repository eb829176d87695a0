//! The endpoints of namespaces.

use std::collections::BTreeSet;

use axum::extract::{Path, State};
use axum::http::StatusCode;
use lakebed::ErrorKind;
use lakebed::iceberg::catalog::{Catalog, Namespace, SqliteCatalog};
use lakebed::iceberg::spec::Properties;
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde_json::json;

use crate::failure::{Answer, Failure};
use crate::request::{Json, Query, namespace};

#[derive(Deserialize)]
pub(crate) struct CreateNamespaceRequest {
    namespace: Namespace,
    properties: Option<Properties>,
}

#[derive(Deserialize)]
pub(crate) struct UpdateNamespacePropertiesRequest {
    removals: Option<BTreeSet<String>>,
    updates: Option<Properties>,
}

pub(crate) async fn list(State(catalog): State<SqliteCatalog>, query: Query) -> Answer {
    let parent = query.get("parent").filter(|parent| !parent.is_empty());
    let namespaces = match (catalog.list_namespaces(parent.map(namespace).as_ref()).await, parent) {
        // PyIceberg escapes this parameter twice.
        (Err(error), Some(parent)) if error.kind() == ErrorKind::NotFound => {
            let parent = namespace(&percent_decode_str(parent).decode_utf8_lossy());
            catalog.list_namespaces(Some(&parent)).await?
        }
        (namespaces, _) => namespaces?,
    };
    query.page("namespaces", &namespaces, |it| it.0.last().map_or("", String::as_str))
}

pub(crate) async fn create(
    State(catalog): State<SqliteCatalog>,
    Json(request): Json<CreateNamespaceRequest>,
) -> Answer {
    let properties = request.properties.unwrap_or_default();
    catalog.create_namespace(&request.namespace, &properties).await?;
    Ok(Json(json!({ "namespace": request.namespace, "properties": properties })))
}

pub(crate) async fn load(
    State(catalog): State<SqliteCatalog>,
    Path(levels): Path<String>,
) -> Answer {
    let namespace = namespace(&levels);
    let properties = catalog.namespace_properties(&namespace).await?;
    Ok(Json(json!({ "namespace": namespace, "properties": properties })))
}

pub(crate) async fn exists(
    catalog: State<SqliteCatalog>,
    levels: Path<String>,
) -> Answer<StatusCode> {
    load(catalog, levels).await.map(|_| StatusCode::NO_CONTENT)
}

pub(crate) async fn drop(
    State(catalog): State<SqliteCatalog>,
    Path(levels): Path<String>,
) -> Answer<StatusCode> {
    let dropped = catalog.drop_namespace(&namespace(&levels)).await;
    dropped.map_err(|error| Failure::from(error).conflict("NamespaceNotEmptyException"))?;
    Ok(StatusCode::NO_CONTENT)
}

pub(crate) async fn update(
    State(catalog): State<SqliteCatalog>,
    Path(levels): Path<String>,
    Json(request): Json<UpdateNamespacePropertiesRequest>,
) -> Answer {
    let (namespace, updates) = (namespace(&levels), request.updates.unwrap_or_default());
    let removals = Vec::from_iter(request.removals.unwrap_or_default());
    if let Some(key) = removals.iter().find(|key| updates.contains_key(*key)) {
        return Err(Failure::new(
            StatusCode::UNPROCESSABLE_ENTITY,
            format!("{key} is both updated and removed"),
        ));
    }
    let before = catalog.namespace_properties(&namespace).await?;
    catalog.update_namespace(&namespace, &updates, &removals).await?;
    let (removed, missing): (Vec<_>, Vec<_>) =
        removals.iter().partition(|key| before.contains_key(*key));
    Ok(Json(
        json!({ "updated": Vec::from_iter(updates.keys()), "removed": removed, "missing": missing }),
    ))
}
