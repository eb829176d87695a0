//! What a format lacks is refused by name, and never ignored.

use lakebed::ErrorKind::{Conflict, InvalidInput, Unsupported};
use lakebed::{Alter, At, Format, Mode, Table, WriteOptions};

use crate::common::{ORDERS, Place, assert_error, orders, rows};

#[tokio::test]
async fn files_and_folders_have_no_versions() {
    for format in [Format::Parquet, Format::Hive] {
        let place = Place::new(format);
        let create = Table::create(&place.target, orders().schema()).await;
        assert_error(create, InvalidInput, &["by writing rows"]);

        let mut table = place.filled().await;
        let noun = [format.noun()];
        assert_error(table.at(At::Version(0)).await, Unsupported, &noun);
        assert_error(table.history(None).await, Unsupported, &noun);
        assert_error(table.changes(0, None).collect().await, Unsupported, &noun);
        assert_error(table.restore(At::Version(0)).await, Unsupported, &noun);
        assert_error(table.alter(Alter::default().set("a", "b")).await, Unsupported, &noun);
        let numbered = WriteOptions::default().app_version("loader", 1);
        assert_error(table.write([orders()], numbered).await, Unsupported, &noun);
    }
}

#[tokio::test]
async fn transforms_and_refs_are_icebergs() {
    for format in [Format::Parquet, Format::Hive, Format::Delta] {
        let place = Place::new(format);
        let options = WriteOptions::default();
        for options in [options.clone().partition_by(["bucket(4,id)"]), options.branch("audit")] {
            assert_error(
                place.target.write([orders()], options).await,
                Unsupported,
                &["--format iceberg"],
            );
        }
        assert_eq!(place.listing().await, []);
        let tagged = place.filled().await.at(At::Ref("v1".into())).await;
        assert_error(tagged, Unsupported, &["--format iceberg"]);
    }
}

#[tokio::test]
async fn each_table_format_refuses_the_others_changes() {
    let delta = Place::new(Format::Delta);
    let alter = Alter::default;
    let mut table = delta.filled().await;
    for changes in
        [alter().partition_by(["id"]), alter().tag("v1", At::Latest), alter().make_optional("id")]
    {
        assert_error(table.alter(changes).await, Unsupported, &["--format iceberg"]);
    }

    let iceberg = Place::new(Format::Iceberg);
    let mut table = iceberg.filled().await;
    assert_error(table.alter(alter().add_constraint("c", "id > 0")).await, Unsupported, &["CHECK"]);
}

#[tokio::test]
async fn a_file_is_only_ever_replaced_whole() {
    let place = Place::new(Format::Parquet);
    let mut file = place.filled().await;
    assert_error(file.append([orders()]).await, Conflict, &["--mode overwrite"]);
    let overwrite = WriteOptions::default().mode(Mode::Overwrite);
    let partitioned = overwrite.clone().partition_by(["region"]);
    assert_error(file.write([orders()], partitioned).await, InvalidInput, &["--format hive"]);

    std::fs::write(place.path(), "damaged").unwrap();
    place.target.write([orders()], overwrite).await.unwrap();
    assert_eq!(rows(place.open().await.scan()).await, ORDERS);
}
