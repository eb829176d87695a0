//! A warehouse in a temporary folder, and a server over it.

use std::path::{Path, PathBuf};

use lakebed::iceberg::catalog::{
    Catalog, CatalogOptions, Commit, NewTable, SqliteCatalog, TableName,
};
use lakebed::partition::Location;
use lakebed::{ErrorKind, Result};
use lakebed_catalog_server::{Server, ServerOptions};
use reqwest::{Client, RequestBuilder};
use serde_json::{Value, json};
use tempfile::TempDir;

/// A folder that holds `warehouse/catalog.db`, with room beside the warehouse.
pub struct Site(TempDir);

impl Site {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(path)
    }

    pub fn url(&self, path: &str) -> String {
        format!("file://{}", self.path(path).display())
    }

    pub fn options(&self) -> CatalogOptions {
        CatalogOptions::default().warehouse(self.url("warehouse"))
    }

    pub fn catalog(&self) -> SqliteCatalog {
        self.catalog_with(self.options())
    }

    pub fn catalog_with(&self, options: CatalogOptions) -> SqliteCatalog {
        SqliteCatalog::new(self.path("warehouse/catalog.db"), options).unwrap()
    }

    pub async fn serve(&self) -> Http {
        serve(self.catalog(), ServerOptions::default()).await
    }
}

pub async fn serve(catalog: SqliteCatalog, options: ServerOptions) -> Http {
    let server = Server::bind(catalog, options.listen(([127, 0, 0, 1], 0).into())).await.unwrap();
    let url = server.url();
    tokio::spawn(server.run(std::future::pending()));
    Http { url, client: Client::builder().no_proxy().tls_certs_only([]).build().unwrap() }
}

/// Plain requests to a server. A `line` is a method and a path under `/v1`.
#[derive(Clone)]
pub struct Http {
    pub url: String,
    client: Client,
}

impl Http {
    pub fn request(&self, line: &str) -> RequestBuilder {
        let (method, path) = line.split_once(' ').unwrap();
        self.client.request(method.parse().unwrap(), format!("{}/v1/{path}", self.url))
    }

    pub async fn send(&self, line: &str, body: Value) -> (u16, Value) {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        answer(self.request(line).body(body)).await
    }

    pub async fn ok(&self, line: &str, body: Value) -> Value {
        let (status, reply) = self.send(line, body).await;
        assert!(matches!(status, 200 | 204), "{line}: {reply}");
        reply
    }

    pub async fn refuses(&self, line: &str, body: Value, expected: &str) {
        assert_eq!(refusal(self.send(line, body).await), expected, "{line}");
    }
}

pub async fn answer(request: RequestBuilder) -> (u16, Value) {
    let response = request.send().await.unwrap();
    let (status, body) = (response.status().as_u16(), response.bytes().await.unwrap());
    (status, if body.is_empty() { Value::Null } else { serde_json::from_slice(&body).unwrap() })
}

/// The status and type of a reply, once its body has been checked against `ErrorModel`.
pub fn refusal((status, body): (u16, Value)) -> String {
    assert_eq!(body["error"]["code"], status, "{body}");
    assert_ne!(body["error"]["message"].as_str().unwrap(), "");
    format!("{status} {}", body["error"]["type"].as_str().unwrap())
}

/// A `CreateTableRequest` with one column, `id`.
pub fn definition(name: &str) -> Value {
    let id = json!({ "id": 1, "name": "id", "type": "long", "required": false });
    json!({ "name": name, "schema": { "type": "struct", "fields": [id] } })
}

pub fn new_table() -> NewTable {
    serde_json::from_value(definition("")).unwrap()
}

pub fn name(text: &str) -> TableName {
    text.parse().unwrap()
}

pub fn set(key: &str, value: &str) -> Commit {
    let update = json!({ "action": "set-properties", "updates": { key: value } });
    serde_json::from_value(json!({ "updates": [update] })).unwrap()
}

pub async fn make_namespace(catalog: &dyn Catalog, namespace: &str) {
    catalog.create_namespace(&namespace.parse().unwrap(), &Default::default()).await.unwrap();
}

#[track_caller]
pub fn kind<T>(result: Result<T>) -> ErrorKind {
    result.err().expect("an error").kind()
}

/// The paths of all the files under a folder.
pub async fn files(folder: &Path) -> Vec<String> {
    let entries = Location::from_path(folder).unwrap().list_all().await.unwrap();
    entries.into_iter().map(|entry| entry.path).collect()
}
