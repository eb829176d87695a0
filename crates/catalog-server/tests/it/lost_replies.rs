//! Appends through a proxy that loses the replies to commits.

use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, RecordBatch};
use lakebed::ErrorKind::CommitUnknown;
use lakebed::Result;
use lakebed::iceberg::catalog::{Catalog, CatalogOptions, connect};
use lakebed::iceberg::{Query, Table};

use crate::common::{Site, files, kind, make_namespace, name, new_table};
use crate::mock::{Mock, Reply, Request, forward};

/// Appends one row through `proxy`, which is given the real server's URL and each request.
async fn append(
    site: &Site,
    mut proxy: impl FnMut(&str, &Request) -> Reply + Send + 'static,
) -> Result<()> {
    make_namespace(&site.catalog(), "n").await;
    site.catalog().create_table(&name("n.t"), &new_table()).await?;
    let server = site.serve().await;
    let proxy = Mock::start(move |request| proxy(&server.url, request));
    let mut table =
        Table::load(connect(&proxy.url, CatalogOptions::default()).await?, name("n.t")).await?;
    let batch =
        RecordBatch::try_from_iter([("id", Arc::new(Int64Array::from(vec![7])) as ArrayRef)])?;
    table.append([batch]).await.map(drop)
}

async fn assert_one_snapshot_of_one_row(site: &Site) {
    let table = Table::load(Arc::new(site.catalog()), name("n.t")).await.unwrap();
    assert_eq!(table.metadata().snapshots.len(), 1);
    let rows = table.scan(&Query::default()).await.unwrap();
    let batches: Vec<RecordBatch> = futures::TryStreamExt::try_collect(rows).await.unwrap();
    assert_eq!(batches.iter().map(RecordBatch::num_rows).sum::<usize>(), 1);
}

fn is_commit(request: &Request) -> bool {
    request.line.starts_with("POST")
}

#[tokio::test]
async fn a_commit_recognises_itself_after_a_lost_reply() {
    let site = Site::new();
    let lossy = |server: &str, request: &Request| {
        Some(forward(server, request)).filter(|_| !is_commit(request)).unwrap_or(Reply::HANG_UP)
    };
    append(&site, lossy).await.unwrap();
    assert_one_snapshot_of_one_row(&site).await;
}

#[tokio::test]
async fn a_commit_that_a_proxy_repeats_makes_one_snapshot() {
    let site = Site::new();
    let stuttering = |server: &str, request: &Request| {
        forward(server, request);
        forward(server, request)
    };
    append(&site, stuttering).await.unwrap();
    assert_one_snapshot_of_one_row(&site).await;
}

#[tokio::test]
async fn a_commit_of_unknown_outcome_deletes_nothing_and_may_land_later() {
    let site = Site::new();
    let (sender, held) = std::sync::mpsc::channel();
    let delaying = move |server: &str, request: &Request| match is_commit(request) {
        true => sender.send((server.to_owned(), request.clone())).map(|()| Reply::HANG_UP).unwrap(),
        false => forward(server, request),
    };
    assert_eq!(kind(append(&site, delaying).await), CommitUnknown);
    lakebed::partition::wait_for_cleanup().await;
    assert_eq!(files(&site.path("warehouse/n/t/data")).await.len(), 1);

    let (server, request) = held.recv().unwrap();
    tokio::task::spawn_blocking(move || forward(&server, &request)).await.unwrap();
    assert_one_snapshot_of_one_row(&site).await;
}
