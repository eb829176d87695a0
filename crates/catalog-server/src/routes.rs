//! The endpoints, which `/v1/config` lists from the same table that routes them.

use std::sync::Arc;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::middleware::{from_fn_with_state, map_response};
use axum::routing::{MethodRouter, delete, get, head, post};
use lakebed::iceberg::catalog::SqliteCatalog;
use serde_json::json;

use crate::request::Json;
use crate::{ServerOptions, failure, guard, namespaces, tables};

pub(crate) fn router(catalog: SqliteCatalog, options: Arc<ServerOptions>) -> Router {
    let endpoints: [(&str, &str, MethodRouter<SqliteCatalog>); _] = [
        ("GET", "namespaces", get(namespaces::list)),
        ("POST", "namespaces", post(namespaces::create)),
        ("GET", "namespaces/{namespace}", get(namespaces::load)),
        ("HEAD", "namespaces/{namespace}", head(namespaces::exists)),
        ("DELETE", "namespaces/{namespace}", delete(namespaces::drop)),
        ("POST", "namespaces/{namespace}/properties", post(namespaces::update)),
        ("GET", "namespaces/{namespace}/tables", get(tables::list)),
        ("POST", "namespaces/{namespace}/tables", post(tables::create)),
        ("POST", "namespaces/{namespace}/register", post(tables::register)),
        ("GET", "namespaces/{namespace}/tables/{table}", get(tables::load)),
        ("HEAD", "namespaces/{namespace}/tables/{table}", head(tables::exists)),
        ("POST", "namespaces/{namespace}/tables/{table}", post(tables::commit)),
        ("DELETE", "namespaces/{namespace}/tables/{table}", delete(tables::drop)),
        // Reports are accepted and not kept.
        ("POST", "namespaces/{namespace}/tables/{table}/metrics", post(tables::exists)),
        ("POST", "tables/rename", post(tables::rename)),
        ("POST", "transactions/commit", post(tables::commit_all)),
    ];
    let listed: Vec<_> =
        endpoints.iter().map(|(verb, path, _)| format!("{verb} /v1/{{prefix}}/{path}")).collect();
    let config = json!({ "defaults": {}, "overrides": {}, "endpoints": listed });
    let router = Router::new().route("/v1/config", get(move || async { Json(config) }));
    endpoints
        .into_iter()
        .fold(router, |router, (_, path, handler)| router.route(&format!("/v1/{path}"), handler))
        // The guard has its own limit.
        .layer(DefaultBodyLimit::disable())
        .layer(from_fn_with_state(options, guard::guard))
        .layer(map_response(failure::in_protocol))
        .with_state(catalog)
}
