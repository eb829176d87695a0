//! A client of the Iceberg REST catalog protocol.

mod auth;
mod client;
mod reply;
mod transport;
mod vended;

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use lakebed_core::{Context, Error, ErrorKind, Result};
use lakebed_partition::StorageOptions;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Method;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::{Catalog, CatalogOptions, Commit, LoadedTable, Namespace, NewTable, TableName};
use crate::spec::{Properties, TableMetadata};
use client::Client;
use reply::Reply;
use vended::{Access, StorageCredential};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// A catalog behind the REST protocol.
///
/// Reads are retried through brief outages. A change is sent again only if the server cannot have
/// acted on it; if its reply is lost or is a 5xx, the error is `CommitUnknown`.
pub struct RestCatalog {
    client: Client,
    /// The server's URL with `/v1` and the prefix.
    base: String,
    /// The server's defaults, the caller's properties, then the server's overrides.
    config: Properties,
    storage: StorageOptions,
    /// How each table was last reached. The reply to a commit does not say it again.
    access: Mutex<HashMap<TableName, Access>>,
}

#[derive(Deserialize)]
struct CatalogConfig {
    defaults: Option<Properties>,
    overrides: Option<Properties>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Page<T> {
    #[serde(alias = "namespaces")]
    identifiers: Option<Vec<T>>,
    next_page_token: Option<String>,
}

#[derive(Deserialize)]
struct GetNamespaceResponse {
    properties: Option<Properties>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct LoadTableResult {
    metadata: Box<RawValue>,
    metadata_location: Option<String>,
    config: Option<Properties>,
    storage_credentials: Option<Vec<StorageCredential>>,
}

impl RestCatalog {
    /// Signs in, if the options say how, and fetches the server's configuration.
    ///
    /// # Errors
    /// `InvalidInput` for a bad URI, a refused sign-in or an unknown warehouse, and `Storage` if
    /// the server cannot be reached.
    pub async fn connect(uri: &str, options: CatalogOptions) -> Result<Self> {
        let uri = uri.trim_end_matches('/');
        let client = Client::new(uri, &options)?;
        let warehouse = options.properties.get("warehouse");
        let query =
            warehouse.map(|name| format!("?warehouse={}", escape(name))).unwrap_or_default();
        let reply = client.send(Method::GET, &format!("{uri}/v1/config{query}"), None, None).await;
        let served: CatalogConfig =
            reply.and_then(|reply| reply.json()).map_err(|error| match error.kind() {
                // To a caller, `NotFound` would mean a table that it may create.
                ErrorKind::NotFound => Error::invalid_input(error),
                _ => error,
            })?;
        let layers = [served.defaults, Some(options.properties), served.overrides];
        let config: Properties = layers.into_iter().flatten().flatten().collect();
        let uri = config.get("uri").map_or(uri, |uri| uri.trim_end_matches('/'));
        let base = match config.get("prefix").map_or("", |prefix| prefix.trim_matches('/')) {
            "" => format!("{uri}/v1"),
            prefix => format!("{uri}/v1/{prefix}"),
        };
        Ok(Self { client, base, config, storage: options.storage, access: Mutex::default() })
    }

    fn levels(&self, namespace: &Namespace) -> Result<String> {
        let separator = self.config.get("namespace-separator").map_or("%1F", String::as_str);
        let levels: Vec<_> = namespace.0.iter().map(|level| escape(level)).collect();
        segment(levels.join(separator))
    }

    fn namespace_path(&self, namespace: &Namespace) -> Result<String> {
        Ok(format!("namespaces/{}", self.levels(namespace)?))
    }

    fn table_path(&self, table: &TableName) -> Result<String> {
        Ok(format!(
            "{}/tables/{}",
            self.namespace_path(&table.namespace)?,
            segment(escape(&table.name))?
        ))
    }

    async fn send(&self, method: Method, path: &str, body: Option<Value>) -> Result<Reply> {
        self.client.send(method, &format!("{}/{path}", self.base), body, None).await
    }

    /// Every page of a listing. `path` ends in `?` or `&`.
    async fn list<T: DeserializeOwned + Ord>(&self, path: &str) -> Result<Vec<T>> {
        let (mut items, mut seen, mut token) = (Vec::new(), HashSet::new(), String::new());
        while seen.insert(token.clone()) {
            let path = format!("{path}pageToken={}", escape(&token));
            let page: Page<T> = self.send(Method::GET, &path, None).await?.json()?;
            items.extend(page.identifiers.into_iter().flatten());
            token = page.next_page_token.unwrap_or_default();
            if token.is_empty() {
                items.sort();
                return Ok(items);
            }
        }
        Err(Error::corrupt(format!("{}: the pages of a listing run in a circle", self.base)))
    }

    async fn create(&self, name: &TableName, table: &NewTable, stage: bool) -> Result<LoadedTable> {
        let mut body = json!(table);
        body["name"] = name.name.as_str().into();
        body["stage-create"] = stage.into();
        let path = format!("{}/tables", self.namespace_path(&name.namespace)?);
        self.loaded(name, &self.send(Method::POST, &path, Some(body)).await?, None)
    }

    /// The table in a reply. `settings` are those to reach it with if the reply gives none.
    fn loaded(
        &self,
        name: &TableName,
        reply: &Reply,
        settings: Option<Properties>,
    ) -> Result<LoadedTable> {
        let result: LoadTableResult = reply.json()?;
        let metadata = TableMetadata::parse(result.metadata.get().as_bytes()).context(|| name)?;
        let mut settings = settings.unwrap_or_else(|| {
            self.config
                .iter()
                .filter(|(key, _)| *key != "token")
                .map(|(k, v)| (k.clone(), v.clone()))
                .collect()
        });
        settings.extend(result.config.into_iter().flatten());
        settings.extend(vended::choose(
            result.storage_credentials.unwrap_or_default(),
            &metadata.location,
        ));
        let known =
            self.access().get(name).filter(|it| it.serves(&metadata.location, &settings)).cloned();
        let access =
            known.map_or_else(|| Access::new(&metadata.location, settings, &self.storage), Ok);
        let access = access.context(|| name)?;
        let root = access.root.clone();
        self.access().insert(name.clone(), access);
        Ok(LoadedTable {
            metadata: Arc::new(metadata),
            metadata_location: result.metadata_location,
            root,
        })
    }

    fn access(&self) -> MutexGuard<'_, HashMap<TableName, Access>> {
        self.access.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl Catalog for RestCatalog {
    async fn list_namespaces(&self, parent: Option<&Namespace>) -> Result<Vec<Namespace>> {
        match parent {
            Some(parent) => {
                self.list(&format!("namespaces?parent={}&", self.levels(parent)?)).await
            }
            None => self.list("namespaces?").await,
        }
    }

    async fn create_namespace(&self, namespace: &Namespace, properties: &Properties) -> Result<()> {
        let body = json!({ "namespace": namespace, "properties": properties });
        self.send(Method::POST, "namespaces", Some(body)).await.map(drop)
    }

    async fn namespace_properties(&self, namespace: &Namespace) -> Result<Properties> {
        let reply = self.send(Method::GET, &self.namespace_path(namespace)?, None).await?;
        Ok(reply.json::<GetNamespaceResponse>()?.properties.unwrap_or_default())
    }

    async fn update_namespace(
        &self,
        namespace: &Namespace,
        set: &Properties,
        remove: &[String],
    ) -> Result<()> {
        let path = format!("{}/properties", self.namespace_path(namespace)?);
        self.send(Method::POST, &path, Some(json!({ "updates": set, "removals": remove })))
            .await
            .map(drop)
    }

    async fn drop_namespace(&self, namespace: &Namespace) -> Result<()> {
        self.send(Method::DELETE, &self.namespace_path(namespace)?, None).await.map(drop)
    }

    async fn list_tables(&self, namespace: &Namespace) -> Result<Vec<TableName>> {
        self.list(&format!("{}/tables?", self.namespace_path(namespace)?)).await
    }

    async fn load_table(&self, name: &TableName) -> Result<LoadedTable> {
        self.loaded(name, &self.send(Method::GET, &self.table_path(name)?, None).await?, None)
    }

    async fn stage_table(&self, name: &TableName, table: &NewTable) -> Result<LoadedTable> {
        self.create(name, table, true).await
    }

    async fn create_table(&self, name: &TableName, table: &NewTable) -> Result<LoadedTable> {
        self.create(name, table, false).await
    }

    async fn commit_table(&self, name: &TableName, commit: &Commit) -> Result<LoadedTable> {
        let mut body = json!(commit);
        body["identifier"] = json!(name);
        let settings = self.access().get(name).map(|access| access.settings.clone());
        let token =
            settings.as_ref().and_then(|settings| settings.get("token")).map(String::as_str);
        let url = format!("{}/{}", self.base, self.table_path(name)?);
        let reply = self.client.send(Method::POST, &url, Some(body), token).await?;
        // Any other kind of error would tell the writer to delete files that the table may now hold.
        self.loaded(name, &reply, settings).map_err(reply::unknown)
    }

    async fn register_table(
        &self,
        name: &TableName,
        metadata_location: &str,
    ) -> Result<LoadedTable> {
        let path = format!("{}/register", self.namespace_path(&name.namespace)?);
        let body = json!({ "name": name.name, "metadata-location": metadata_location });
        self.loaded(name, &self.send(Method::POST, &path, Some(body)).await?, None)
    }

    async fn rename_table(&self, from: &TableName, to: &TableName) -> Result<()> {
        let body = json!({ "source": from, "destination": to });
        self.access().remove(from);
        self.send(Method::POST, "tables/rename", Some(body)).await.map(drop)
    }

    async fn drop_table(&self, name: &TableName) -> Result<()> {
        self.access().remove(name);
        self.send(Method::DELETE, &self.table_path(name)?, None).await.map(drop)
    }
}

/// Shows no setting, since some are secrets.
impl fmt::Debug for RestCatalog {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "RestCatalog({})", self.base)
    }
}

fn escape(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}

/// Refuses the names that a URL would take for another path, escaped or not.
fn segment(name: String) -> Result<String> {
    match &*name {
        "" | "." | ".." => {
            Err(Error::invalid_input(format!("`{name}` cannot be a name in a REST catalog")))
        }
        _ => Ok(name),
    }
}
