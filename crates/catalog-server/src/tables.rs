//! The endpoints of tables.

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::StatusCode;
use lakebed::iceberg::catalog::{Catalog, Commit, LoadedTable, NewTable, SqliteCatalog, TableName};
use lakebed::iceberg::spec::{Properties, TableMetadata};
use serde::{Deserialize, Serialize};

use crate::failure::{Answer, Failure, NO_TABLE};
use crate::request::{Json, Query, namespace, table};

type Names = Path<(String, String)>;

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) struct CreateTableRequest {
    name: String,
    stage_create: Option<bool>,
    #[serde(flatten)]
    table: NewTable,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) struct RegisterTableRequest {
    name: String,
    metadata_location: String,
    overwrite: Option<bool>,
}

#[derive(Deserialize)]
pub(crate) struct RenameTableRequest {
    source: TableName,
    destination: TableName,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) struct CommitTransactionRequest {
    table_changes: Vec<TableChange>,
}

#[derive(Deserialize)]
struct TableChange {
    identifier: TableName,
    #[serde(flatten)]
    commit: Commit,
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) struct LoadTableResult {
    #[serde(skip_serializing_if = "Option::is_none")]
    metadata_location: Option<String>,
    metadata: Arc<TableMetadata>,
    config: Properties,
}

type Loaded = Answer<Json<LoadTableResult>>;

fn loaded(LoadedTable { metadata, metadata_location, .. }: LoadedTable) -> Loaded {
    Ok(Json(LoadTableResult { metadata_location, metadata, config: Properties::new() }))
}

fn of_table(error: lakebed::Error) -> Failure {
    Failure::from(error).missing(NO_TABLE)
}

pub(crate) async fn list(
    State(catalog): State<SqliteCatalog>,
    Path(levels): Path<String>,
    query: Query,
) -> Answer {
    query.page("identifiers", &catalog.list_tables(&namespace(&levels)).await?, |table| &table.name)
}

pub(crate) async fn create(
    State(catalog): State<SqliteCatalog>,
    Path(levels): Path<String>,
    Json(request): Json<CreateTableRequest>,
) -> Loaded {
    let name = table((levels, request.name));
    if request.stage_create != Some(true) {
        return loaded(catalog.create_table(&name, &request.table).await?);
    }
    let staged = catalog.stage_table(&name, &request.table).await?;
    // DuckDB writes a staged table's manifests without making their folder.
    if let Some(root) = staged.root.local_path() {
        std::fs::create_dir_all(root.join("metadata")).map_err(lakebed::Error::storage)?;
    }
    loaded(staged)
}

pub(crate) async fn register(
    State(catalog): State<SqliteCatalog>,
    Path(levels): Path<String>,
    Json(request): Json<RegisterTableRequest>,
) -> Loaded {
    let name = table((levels, request.name));
    loaded(match request.overwrite {
        Some(true) => catalog.replace_table(&name, &request.metadata_location).await?,
        _ => catalog.register_table(&name, &request.metadata_location).await?,
    })
}

pub(crate) async fn load(State(catalog): State<SqliteCatalog>, Path(names): Names) -> Loaded {
    loaded(catalog.load_table(&table(names)).await.map_err(of_table)?)
}

pub(crate) async fn exists(
    State(catalog): State<SqliteCatalog>,
    Path(names): Names,
) -> Answer<StatusCode> {
    require(&catalog, &table(names)).await.map(|()| StatusCode::NO_CONTENT)
}

async fn require(catalog: &SqliteCatalog, name: &TableName) -> Answer<()> {
    let missing =
        || of_table(lakebed::Error::not_found(format!("the catalog has no table {name}")));
    catalog.metadata_location(name).await?.map(|_| ()).ok_or_else(missing)
}

pub(crate) async fn commit(
    State(catalog): State<SqliteCatalog>,
    Path(names): Names,
    Json(commit): Json<Commit>,
) -> Loaded {
    let committed = catalog.commit_table(&table(names), &commit).await;
    loaded(committed.map_err(|error| of_commit(error, commit.is_create()))?)
}

pub(crate) async fn commit_all(
    State(catalog): State<SqliteCatalog>,
    Json(request): Json<CommitTransactionRequest>,
) -> Answer<StatusCode> {
    let commits: Vec<_> =
        request.table_changes.iter().map(|change| (&change.identifier, &change.commit)).collect();
    let only_creates = commits.iter().all(|(_, commit)| commit.is_create());
    catalog.commit_tables(&commits).await.map_err(|error| of_commit(error, only_creates))?;
    Ok(StatusCode::NO_CONTENT)
}

fn of_commit(error: lakebed::Error, creates: bool) -> Failure {
    if creates { error.into() } else { of_table(error) }.conflict("CommitFailedException")
}

pub(crate) async fn drop(
    State(catalog): State<SqliteCatalog>,
    Path(names): Names,
    query: Query,
) -> Answer<StatusCode> {
    let name = table(names);
    match query.get("purgeRequested").map(str::to_ascii_lowercase).as_deref() {
        Some("true") => catalog.purge_table(&name).await.map_err(of_table)?,
        Some("false") | None => catalog.drop_table(&name).await.map_err(of_table)?,
        Some(_) => return Err(Failure::bad_request("purgeRequested must be true or false")),
    }
    Ok(StatusCode::NO_CONTENT)
}

pub(crate) async fn rename(
    State(catalog): State<SqliteCatalog>,
    Json(request): Json<RenameTableRequest>,
) -> Answer<StatusCode> {
    require(&catalog, &request.source).await?;
    catalog.rename_table(&request.source, &request.destination).await?;
    Ok(StatusCode::NO_CONTENT)
}
