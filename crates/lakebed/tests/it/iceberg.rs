//! What only Iceberg tables do.

use futures::TryStreamExt;
use lakebed::{Alter, At, ErrorKind, Format, Table, WriteOptions, col};

use crate::common::{ORDERS, Place, assert_error, lines, order, orders, rows};

#[tokio::test]
async fn partitioning_is_hidden_and_can_change() {
    let place = Place::new(Format::Iceberg);
    let create =
        Table::create(&place.target, orders().schema()).partition_by(["truncate(1000,amount)"]);
    let mut table = create.await.unwrap();
    table.append([orders()]).await.unwrap();
    table.alter(Alter::default().partition_by(["region"]).sort_by(["id desc"])).await.unwrap();
    table.append([order(5, 9000, "west"), order(6, 9000, "west")]).await.unwrap();
    assert_eq!(table.describe().await.unwrap().sort_order.len(), 1);

    let scan = table.scan().select(["id"]).filter(col("amount").gt(5000));
    let mut stream = scan.stream().await.unwrap();
    assert_eq!(lines(&(&mut stream).try_collect::<Vec<_>>().await.unwrap()), ["6", "5"]);
    let (manifests, files) = (stream.metrics().manifests.unwrap(), stream.metrics().files);
    assert_eq!([manifests.read, manifests.total, files.read, files.total], [1, 2, 1, 5]);
}

#[tokio::test]
async fn a_branch_is_unseen_until_main_is_fast_forwarded() {
    let place = Place::new(Format::Iceberg);
    let mut table = place.filled().await;
    let first = table.version().unwrap();
    table.alter(Alter::default().tag("v1", At::Latest)).await.unwrap();
    let to_audit = WriteOptions::default().branch("audit");
    let load = place.target.write([order(5, 7, "west")], to_audit).await.unwrap().version.unwrap();

    let (audit, v1) = (At::Ref("audit".into()), At::Ref("v1".into()));
    assert_eq!(rows(place.open().await.scan()).await, ORDERS);
    assert_eq!(rows(table.at(audit.clone()).await.unwrap().scan()).await.len(), 5);

    let mut table = place.open().await;
    table.alter(Alter::default().fast_forward("main", audit).drop_ref("audit")).await.unwrap();
    assert_eq!(rows(table.scan()).await.len(), 5);
    assert_eq!(rows(table.at(v1).await.unwrap().scan()).await, ORDERS);
    let about = table.describe().await.unwrap();
    assert_eq!(
        (about.branches, about.tags),
        ([("main".into(), load)].into(), [("v1".into(), first)].into())
    );
}

#[tokio::test]
async fn a_metadata_file_is_a_read_only_table() {
    let place = Place::new(Format::Iceberg);
    place.filled().await.overwrite([order(9, 5, "west")]).await.unwrap();
    let mut old = Table::open(place.path().join("metadata/v1.metadata.json")).await.unwrap();
    assert_eq!(rows(old.scan()).await, ORDERS);
    assert_error(old.append([orders()]).await, ErrorKind::Unsupported, &["read-only"]);
}
